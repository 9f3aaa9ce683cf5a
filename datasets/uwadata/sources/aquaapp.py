"""The AquaApp recordings: which files there are, and how to get them from their authors.

aquaapp.csv has a row for each transmission, with each file's size and the first 16 digits of its
hash, as `git ls-tree -l` gives them. It leaves out the harbour's numbers 92 to 103, which are
copies of 69 to 80. Only `gather` uses the network.
"""

import csv
import os
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.output import PathLike, cache_folder, whole_file
from uwadata.provenance import digest

if TYPE_CHECKING:  # reports read SITES, and should not wait for h5py and requests
    from uwadata.sources.transfer import Contents

COMMIT = "4b00d92949abc80de95b989c435c2532408ed5f8"
CREDIT = (
    'T. Chen, J. Chan and S. Gollakota, "Underwater Messaging Using Mobile Devices", SIGCOMM 2022, '
    "github.com/uw-x/watercomms"
)
DECODING_VERSION = 1  # raise it with any change to the datasets that the recordings give
_GITHUB = f"https://raw.githubusercontent.com/uw-x/watercomms/{COMMIT}"
_MANIFEST = Path(__file__).with_suffix(".csv")
_DATA = ("Matlab_Decoder", "raw_data")  # the folders above the sites' own


class Site(NamedTuple):
    folder: str
    description: str


SITES = {
    "aquaapp-bridge": Site("bridge", "Phones 5 m apart, at a bridge on Lake Washington"),
    "aquaapp-lake": Site("lake", "Phones 5 m apart, at a fishing platform on Green Lake"),
    "aquaapp-lake-20m": Site("lake_20m", "Phones 20 m apart, at a fishing platform on Green Lake"),
    "aquaapp-harbour": Site("harbor", "Phones 5 m apart, in a busy harbour near Lake Union"),
}


@dataclass(frozen=True)
class Transmission:
    """Four packets in a row, and what two microphones heard of them."""

    number: int
    files: dict[str, "Contents"]  # by their paths in raw_data: the microphones', then the packets'

    @property
    def n_bytes(self) -> int:
        return sum(contents.n_bytes for contents in self.files.values())


def transmissions(name: str) -> list[Transmission]:
    """Those of one of `SITES`, in the order of their numbers."""
    from uwadata.sources.transfer import Contents

    (_, _, *patterns), *rows = csv.reader(_MANIFEST.read_text("utf-8").splitlines())

    def of(folder: str, number: str, *cells: str) -> Transmission:
        files = {
            f"{folder}/{pattern.format(number)}": Contents(int(n_bytes), "git", sha)
            for pattern, (n_bytes, sha) in zip(patterns, map(str.split, cells), strict=True)
        }
        return Transmission(int(number), files)

    return [of(*row) for row in rows if row[0] == SITES[name].folder]


def identity_of(name: str) -> str:
    return digest(COMMIT, SITES[name].folder, DECODING_VERSION)


def dataset_path(name: str) -> Path:
    return cache_folder() / "aquaapp" / f"{name}.h5"


def load_site(name: str) -> Dataset:
    """The dataset that `uwabench fetch` made. Never downloads."""
    from uwadata.formats.storage import read_dataset

    state = "is damaged" if dataset_path(name).exists() else "has not been fetched"
    with suppress(UserError):
        data = read_dataset(dataset_path(name))
        if data.provenance.recipe_identity == identity_of(name):
            return data
        state = "was decoded by another release"
    raise UserError(f"'{name}' {state}. Run 'uwabench fetch aquaapp'.")


def gather(transmission: Transmission, mirror: PathLike | None) -> list[Path]:
    """Where its files are, once each has been checked and, if need be, downloaded.

    `mirror` is the path or address of a copy of the repository, or of a folder in it that leads to
    the sites. Its files are read in place where they can be.
    """
    return [_checked(name, contents, mirror) for name, contents in transmission.files.items()]


def _checked(name: str, contents: "Contents", mirror: PathLike | None) -> Path:
    from uwadata.sources.transfer import address_in, download

    place = cache_folder() / "aquaapp" / _DATA[-1] / name
    if contents.are_in(place):
        return place
    root = os.fspath(mirror or _GITHUB)
    last = Path(root).resolve().name
    below = _DATA[_DATA.index(last) + 1 :] if last in _DATA else _DATA
    source = address_in(root, "/".join([*below, name]))
    if isinstance(source, Path):
        if contents.are_in(source):
            return source
        if _from_history(Path(address_in(root, "")), name, place) and contents.are_in(place):
            return place
        if not source.exists():
            raise UserError(
                f"{mirror} has no {'/'.join([*below, name])}, and git finds no commit "
                f"{COMMIT[:8]} there. Give --mirror a full clone of github.com/uw-x/watercomms, or "
                "a copy of that commit's files."
            )
    download(source, place, contents)
    return place


def _from_history(clone: Path, name: str, place: Path) -> bool:
    """Later commits lack the recordings, and a checkout on Windows may alter their line ends."""
    command = ["git", "-C", str(clone), "cat-file", "blob", f"{COMMIT}:{'/'.join(_DATA)}/{name}"]
    try:
        blob = subprocess.run(command, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError):
        return False
    with whole_file(place) as scratch:
        scratch.write_bytes(blob)
    return True
