"""The public files of the Underwater Acoustic Channel Library (uwa-channels), by name.

Only `fetch` uses the network.
"""

import csv
import functools
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike, cache_folder
from uwadata.sources.transfer import Contents, address_in, download

LICENCE = "CC BY 4.0"
CITATION = (
    "Z. Li, M. Chitre, D. A. Cuji, J. Preisig, A. C. Singer, M. Stojanovic and P. van Walree, "
    '"Underwater Acoustic Channel Library", arXiv:2609.03207 (2026), doi:10.5281/zenodo.21287414'
)
# The channel that each ready replay is made from.
REPLAYED_CHANNELS = {"space08-replay": "purple_3"}
_SITES = {
    "black": "Mariana Trench, 2024: 8.7 km vertical, 18 kHz",
    "blue": "North Atlantic, 2010: 3-7 km, moving, 13 kHz",
    "brown": "Pacific, 1994: 3250 km, 75 Hz",
    "green": "Norway, 2024: 270 m, 6 kHz",
    "pink": "Japan, 2022: 14 km, 6 kHz",
    "purple": "North Atlantic, October 2008: 60 m to 1 km, 12.5 kHz",
    "red": "Singapore, 2024: 100-400 m, drifting, 25 kHz",
    "yellow": "Hawaii, 2011: 3 and 7 km, 13 kHz",
}
_ALSO_CREDIT = {
    "black": "JAMSTEC",
    "brown": "the ATOC Acoustic Engineering Test",
    "green": "SFI Smart Ocean",
    "pink": "JAMSTEC",
}
_ZENODO = "https://zenodo.org/api/records/21287414/files/{}/content"


@dataclass(frozen=True)
class PublicFile:
    """A channel, with the name of the noise model that goes with it, or a noise model."""

    name: str
    n_bytes: int
    md5: str
    noise: str = ""

    @property
    def file_name(self) -> str:
        return f"{self.name}.mat"

    @property
    def site(self) -> str:
        return self.name.partition("_")[0]

    @property
    def size(self) -> str:
        return f"{self.n_bytes / 1e6:,.{0 if self.n_bytes > 1e7 else 2}f} MB"

    @property
    def credit(self) -> str:
        also = f"; and {_ALSO_CREDIT[self.site]}" if self.site in _ALSO_CREDIT else ""
        return f"Licence: {LICENCE}. Credit: {CITATION}{also}."


@functools.cache
def public_files() -> Mapping[str, PublicFile]:
    """Every file of the library's version 1.0."""
    _, *rows = csv.reader(Path(__file__).with_suffix(".csv").read_text("utf-8").splitlines())
    return {name: PublicFile(name, int(size), md5, noise) for name, size, md5, noise in rows}


def overview() -> str:
    """A table of the channels, one line for each site."""
    lines = [f"{name:<22}the same as {channel}" for name, channel in REPLAYED_CHANNELS.items()]
    for site, description in _SITES.items():
        files = [f for f in public_files().values() if f.site == site and "noise" not in f.name]
        names = " to ".join(dict.fromkeys([files[0].name, files[-1].name]))
        largest = max(files, key=lambda file: file.n_bytes)
        lines.append(f"{names:<22}{description}; up to {largest.size}")
    return "\n".join(lines)


def is_public(name: str) -> bool:
    return name in REPLAYED_CHANNELS or name in public_files()


def files_named(name: str) -> list[PublicFile]:
    """The file called `name`, or a ready replay's channel, followed by its noise model if any."""
    files = public_files()
    stem = name.lower().removesuffix(".mat")
    found = files.get(REPLAYED_CHANNELS.get(stem, stem))
    if found is None:
        raise unknown_name("public file", name, [*REPLAYED_CHANNELS, *files])
    return [found, files[found.noise]] if found.noise else [found]


def fetch(
    name: str, *, mirror: PathLike | None = None, report: Callable[[str], object] = print
) -> list[Path]:
    """Download a channel of the Underwater Acoustic Channel Library, with its noise model.

    Files that are in the cache are not fetched again. A download that was interrupted continues
    where it stopped, and each file is checked against its published checksum.

    Parameters
    ----------
    name
        A channel, such as "blue_1". The command `uwabench fetch` lists them.
    mirror
        The path or address of a folder that holds the files under their own names. The default is
        `UWABENCH_MIRROR` if that is set, or else Zenodo.
    report
        Is called with each line about the sizes, the licence and the credit, before any download.

    Returns
    -------
    list of Path
        The channel's file, followed by its noise model's if it has one.

    Examples
    --------
    >>> channel, noise = uwadata.fetch("blue_1")  # doctest: +SKIP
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
