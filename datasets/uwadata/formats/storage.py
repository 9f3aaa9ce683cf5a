"""The dataset file: plain HDF5 that h5py and MATLAB read without uwabench."""

import logging
import re
import struct
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uwadata.arrays import Array
from uwadata.columns import COLUMNS
from uwadata.dataset import Dataset
from uwadata.errors import UserError, about, existing_file, reading
from uwadata.output import PathLike, whole_file
from uwadata.provenance import PROVENANCE_FIELDS, Provenance

FORMAT = "uwabench-dataset"
FORMAT_VERSION = 1
NOTES = ("format", "format_version", "checksum", *PROVENANCE_FIELDS)  # kept beside the arrays
MAX_LOADED_BYTES = 8 * 2**30
_CHECKSUMMED = ("v108", "v108")  # the oldest layout with checksums on its headers: MATLAB reads it
_CHUNK_VALUES = 2**12
_HEAD_BYTES = 2**20  # within which our own files keep their text

_log = logging.getLogger(__name__)


@contextmanager
def new_hdf5_file(path: PathLike) -> Iterator[h5py.File]:
    """Yield an HDF5 file that appears under `path` once it is complete."""
    with whole_file(path) as scratch:
        # With a cache of chunks, HDF5 meets a full disk only as it closes them, and crashes.
        file = h5py.File(scratch, "w", libver=_CHECKSUMMED, rdcc_nbytes=0)
        try:
            with file:
                yield file
        except (OSError, RuntimeError) as error:
            if "errno = " not in str(error):
                raise
            raise OSError(f"Cannot write {path}: the disk is full or failing.") from error


def open_hdf5(path: PathLike) -> h5py.File:
    """Open a file to read, unless its text is so damaged that HDF5 would never return.

    Text lies in heaps that have no checksum, and HDF5 can loop for ever on a wrong size in one.
    """
    with Path(path).open("rb") as file:
        head = file.read(_HEAD_BYTES)
    for heap in re.finditer(rb"GCOL\x01\0\0\0(.{4})", head, re.DOTALL):
        place, end = heap.start() + 16, heap.start() + int.from_bytes(heap[1], "little")
        while place + 16 <= min(end, len(head)):
            index, size = struct.unpack_from("<H6xI", head, place)
            step = 16 + size + -size % 8 if index else size  # number 0 is the free space
            if not 0 < step <= end - place:
                raise ValueError("a heap of text is damaged")
            place += step
    return h5py.File(path, "r")


def write_dataset(data: Dataset, path: PathLike) -> None:
    """Write `data` to `path`, whole or not at all."""
    write_parts([data], path, data.provenance)


def write_parts(parts: Iterable[Dataset], path: PathLike, provenance: Provenance) -> int:
    """Stream `parts`, which have the same columns, into one file. Returns the number of rows."""
    n_rows = 0
    with new_hdf5_file(path) as file:
        file.attrs.update(format=FORMAT, format_version=FORMAT_VERSION)
        file.attrs.update(provenance.stated())
        conditions = file.create_group("conditions", track_order=True)
        for part in parts:
            check_conditions(part)
            _append(file, {"cir": part.cir, **part.columns}, n_rows)
            _append(conditions, part.conditions, n_rows)
            n_rows += len(part)
    return n_rows


def check_conditions(data: Dataset) -> None:
    """Refuse a name that a file would take for a path."""
    for name in data.conditions:
        if "/" in name or name in ("", "."):
            raise UserError(
                f"A file cannot hold a condition called '{name}'. Give it a name with no slash, "
                "such as 'wind_m_s'."
            )


def is_dataset_file(path: PathLike) -> bool:
    """Whether `path` is an HDF5 file that says it is a uwabench dataset."""
    if not h5py.is_hdf5(path):
        return False
    with reading(path), open_hdf5(path) as file:
        return str(file.attrs.get("format")) == FORMAT


def read_dataset(path: PathLike) -> Dataset:
    """Read a file written by `write_dataset` or `write_parts`."""
    if not is_dataset_file(existing_file(path)):
        raise UserError(f"{path} is not a uwabench dataset. Convert it with 'uwabench import'.")
    with about(path), reading(path), open_hdf5(path) as file:
        notes = {name: np.asarray(file.attrs[name]).item() for name in NOTES if name in file.attrs}
        check_version(notes)
        arrays = {name: file[name] for name in ("cir", *COLUMNS) if name in file}
        conditions = dict(file["conditions"])
        warn_of_unknown(path, file.keys() - {*arrays, "conditions"})
        n_bytes = sum(array.nbytes for array in (*arrays.values(), *conditions.values()))
        check_size("its arrays", n_bytes, "Read it in slices with h5py.")
        return Dataset(
            provenance=noted_provenance(notes),
            conditions={name: array[()] for name, array in conditions.items()},
            **{name: array[()] for name, array in arrays.items()},
        )


def noted_provenance(notes: Mapping[str, Any]) -> Provenance:
    return Provenance(**{name: notes[name] for name in PROVENANCE_FIELDS if name in notes})


def check_version(notes: Mapping[str, Any]) -> None:
    if notes.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise UserError("its format version needs a newer uwabench. Upgrade to read it.")


def check_size(
    what: str, n_bytes: int, mend: str = "Save a part of the data and use that."
) -> None:
    if n_bytes > MAX_LOADED_BYTES:
        raise UserError(
            f"{what} would take {n_bytes / 2**30:.1f} GiB, and the limit is "
            f"{MAX_LOADED_BYTES // 2**30} GiB. {mend}"
        )


def warn_of_unknown(path: PathLike, arrays: Collection[str]) -> None:
    """Say which arrays of a dataset file, added by a user or a later release, are not loaded."""
    if arrays:
        _log.warning(
            "%s: these arrays are left out, as this version of uwabench has no such columns: %s. "
            "To keep one, move it into 'conditions', or import the file with --condition NAME.",
            Path(path).name,
            ", ".join(sorted(arrays)),
        )


def _append(group: h5py.Group, arrays: Mapping[str, Array], first_row: int) -> None:
    for name, values in arrays.items():
        taps = values.shape[1:]
        if name not in group:
            group.create_dataset(
                name,
                shape=(0, *taps),
                dtype=values.dtype,
                maxshape=(None,) * values.ndim,
                chunks=(max(1, _CHUNK_VALUES // taps[0]), *taps) if taps else (_CHUNK_VALUES // 8,),
                fletcher32=True,
            )
        stored = group[name]
        stored.resize((first_row + len(values), *map(max, stored.shape[1:], taps)))
        stored[(slice(first_row, None), *map(slice, taps))] = values
