"""The model file: a NumPy archive of plain arrays and one JSON text. Loading runs nothing in it."""

import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.npyio import NpzFile

from uwabench.models.base import Arrays
from uwadata.errors import UserError
from uwadata.output import OutputKind, PathLike

FORMAT = "uwabench-model"
FORMAT_VERSION = 1
MAX_BYTES = 2**30
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)

MODEL_FILE = OutputKind("a model file", lambda path: bool(read_model_file(path)))


def write_model_file(path: PathLike, about: dict[str, Any], arrays: Arrays) -> None:
    """Write the file under exactly this name, whole or not at all."""
    text = json.dumps({"format": FORMAT, "format_version": FORMAT_VERSION, **about})
    with MODEL_FILE.writing(path) as scratch, scratch.open("wb") as file:
        np.savez_compressed(file, about=text, allow_pickle=False, **arrays)


def read_model_file(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    """What `write_model_file` was given."""
    if not Path(path).is_file():
        raise UserError(f"There is no model file {path}. Make one with 'uwabench train'.")
    try:
        with Path(path).open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            return _read(archive, path)
    except UserError:
        raise
    except (*_DAMAGE, MemoryError) as error:
        raise damaged(path, error) from error


def damaged(path: PathLike, cause: object) -> UserError:
    return UserError(
        f"{path} is not a uwabench model file, or is truncated or corrupt ({cause}). "
        "Make one with 'uwabench train'."
    )


def _read(archive: Any, path: PathLike) -> tuple[dict[str, Any], Arrays]:
    if sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
        raise UserError(f"{path} holds over {MAX_BYTES // 2**30} GiB, the most for a model file.")
    about = json.loads(str(archive["about"]))
    if about["format"] != FORMAT:
        raise damaged(path, "it names another format")
    if about["format_version"] > FORMAT_VERSION:
        raise UserError(f"{path} needs a newer uwabench. Upgrade to read it.")
    return about, {name: archive[name] for name in archive if name != "about"}
