"""Downloading public channels. Nothing else in uwabench uses the network."""

import os
from collections.abc import Callable
from pathlib import Path

from uwadata.errors import UserError
from uwadata.output import PathLike, cache_folder
from uwadata.sources.catalogue import PublicFile, files_named
from uwadata.sources.transfer import Contents, address_in, download

_ZENODO = "https://zenodo.org/api/records/21287414/files/{}/content"


def fetch(
    name: str, *, mirror: PathLike | None = None, report: Callable[[str], object] = print
) -> list[Path]:
    """Download a public channel and its noise model, unless they are cached. Returns their paths.

    `mirror`, by default `UWABENCH_MIRROR`, is the path or address of a folder that holds the files
    under their own names. `report` is told the sizes, licence and credit before any download.
    """
    mirror = mirror or os.environ.get("UWABENCH_MIRROR")
    files = files_named(name)
    missing = [file for file in files if not _contents(file).are_in(_place(file))]
    for file in files:
        report(f"{file.file_name}: {file.size}, {'to download' if file in missing else 'cached'}")
    report(files[0].credit)
    for file in missing:
        source = address_in(mirror, file.file_name) if mirror else _ZENODO.format(file.file_name)
        download(source, _place(file), _contents(file))
    return [_place(file) for file in files]


def fetched(name: str) -> list[Path]:
    """The paths that `fetch(name)` gave, checked again. Never downloads."""
    files = files_named(name)
    for file in files:
        if not _contents(file).are_in(_place(file)):
            state = "is damaged" if _place(file).exists() else "has not been downloaded"
            raise UserError(
                f"'{name}' needs {file.file_name} ({file.size}), which {state}. "
                f"Run 'uwabench fetch {name}', or copy the file to {_place(file)}."
            )
    return [_place(file) for file in files]


def _place(file: PublicFile) -> Path:
    """The library's own tools keep their copies in `UWA_CHANNELS_CACHE`, and we share them."""
    folder = os.environ.get("UWA_CHANNELS_CACHE") or cache_folder() / "uwa-channels"
    return Path(folder, file.file_name)


def _contents(file: PublicFile) -> Contents:
    return Contents(file.n_bytes, "md5", file.md5)
