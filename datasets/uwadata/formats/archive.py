"""An NPZ archive of plain arrays and one JSON document. Reading one runs nothing in it."""

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile, ZipInfo

import numpy as np
from numpy.lib.npyio import NpzFile

from uwadata.arrays import Array
from uwadata.errors import UserError
from uwadata.output import OutputKind, PathLike, whole_file

Document = dict[str, Any]


def members_of(archive: ZipFile) -> list[ZipInfo]:
    """Those of an NPZ file. Its directory has no checksum, and damage there would hide arrays."""
    for member in archive.infolist():
        if b"PK\1\2" in member.comment + member.extra:  # the mark of the directory's next entry
            raise ValueError("its list of arrays is damaged")
        archive.open(member).close()  # which compares the name with the member's own
    return archive.infolist()


@dataclass(frozen=True)
class Archive:
    """One such format. `member` holds the document, and `name` and `remedy` are for messages."""

    format: str
    version: int
    member: str
    name: str
    remedy: str = ""
    max_bytes: float = math.inf

    @property
    def output(self) -> OutputKind:
        return OutputKind(f"a {self.name}", lambda path: bool(self.read(path)))

    def write(
        self, path: PathLike, document: Document, arrays: Mapping[str, Array], compress: bool = True
    ) -> None:
        """Write the file under exactly this name, whole or not at all."""
        text = json.dumps({"format": self.format, "format_version": self.version, **document})
        members: dict[str, Any] = {self.member: text, **arrays}
        with whole_file(path) as scratch, scratch.open("wb") as file:
            (np.savez_compressed if compress else np.savez)(file, allow_pickle=False, **members)

    def read(self, path: PathLike) -> tuple[Document, dict[str, Array]]:
        if not Path(path).is_file():
            raise UserError(f"There is no {self.name} {path}. {self.remedy}")
        try:
            with Path(path).open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
                return self._read(archive, path)
        except UserError:
            raise
        except Exception as error:  # damage shows as any of a dozen errors
            raise self.damaged(path, error) from error

    def damaged(self, path: PathLike, cause: object) -> UserError:
        return UserError(
            f"{path} is not a uwabench {self.name}, or is truncated or corrupt ({cause}). "
            f"{self.remedy}"
        )

    def _read(self, archive: Any, path: PathLike) -> tuple[Document, dict[str, Array]]:
        if sum(member.file_size for member in members_of(archive.zip)) > self.max_bytes:
            most = f"{self.max_bytes / 2**30:g} GiB"
            raise UserError(f"{path} holds over {most}, the most for a {self.name}.")
        document = json.loads(archive[self.member].tobytes())  # JSON knows UTF-32 from UTF-8
        if document.pop("format", self.format) != self.format:
            raise self.damaged(path, "it names another format")
        if document.pop("format_version") > self.version:
            raise UserError(f"{path} needs a newer uwabench. Upgrade to read it.")
        return document, {name: archive[name] for name in archive if name != self.member}
