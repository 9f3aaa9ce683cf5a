"""Opening a file as variables, with the readers of NumPy files and of tables of text."""

import re
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from typing import IO

import h5py
import numpy as np
from numpy.lib import format as npy

from uwadata.arrays import Array
from uwadata.errors import UserError, existing_file, reading
from uwadata.formats.archive import members_of
from uwadata.formats.storage import check_size, open_hdf5
from uwadata.formats.tables import read_table
from uwadata.formats.variables.hdf5 import hdf5_variables
from uwadata.formats.variables.mat5 import mat5_variables
from uwadata.formats.variables.variable import Variable, fields
from uwadata.output import PathLike

BINARY_SUFFIXES = (".mat", ".npz", ".npy", ".h5", ".hdf5")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")
_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_LEAST_TAPS = 3


@contextmanager
def open_variables(path: PathLike, *, as_matlab: bool = False) -> Iterator[dict[str, Variable]]:
    """The variables in a MAT (v5 to v7.3), HDF5, NPZ, NPY or text file, by dotted name.

    HDF5, MAT v7.3 and NPY are read by the slice, NPZ by the variable, and the others at once.
    `as_matlab` takes any HDF5 file for MAT v7.3, whose axes are reversed, even if it is unmarked.
    """
    path = existing_file(path)
    with ExitStack() as files:
        with reading(path):
            variables = {v.name: v for v in _variables(path, files, as_matlab)}
        yield variables


def _variables(path: Path, files: ExitStack, as_matlab: bool) -> Iterator[Variable]:
    with path.open("rb") as file:
        start = file.read(128)
    suffix = path.suffix.lower()
    if start.startswith(b"PK") and suffix == ".npz":
        return _npz_variables(path, files)
    if start.startswith(b"\x93NUMPY"):
        return _npy_variables(path)
    if h5py.is_hdf5(path):
        is_matlab = as_matlab or start.startswith(b"MATLAB")
        return hdf5_variables(path, files.enter_context(open_hdf5(path)), is_matlab)
    if start[124:] in (b"\x00\x01IM", b"\x01\x00MI"):
        return mat5_variables(path, "<" if start.endswith(b"IM") else ">")
    if suffix in TEXT_SUFFIXES:
        return _text_variables(path)
    if suffix in BINARY_SUFFIXES:
        mend = "save it with -v7 or -v7.3" if suffix == ".mat" else "save it again"
        raise UserError(
            f"{path} does not begin as a {suffix} file does: it is empty, corrupt or of another "
            f"kind. Copy it again, or {mend}."
        )
    raise UserError(
        f"{path} is not a kind of file that holds arrays. "
        f"Give one of: {', '.join(BINARY_SUFFIXES + TEXT_SUFFIXES)}."
    )


def _npy_variables(path: Path) -> Iterator[Variable]:
    """The file's one array, named after the file."""
    with path.open("rb") as file:
        whole = partial(np.load, path, mmap_mode="r", allow_pickle=False)
        yield from _npy_member(path, path.stem, file, path.stat().st_size, whole)


def _npz_variables(path: Path, files: ExitStack) -> Iterator[Variable]:
    archive = files.enter_context(zipfile.ZipFile(path))

    def read(member: zipfile.ZipInfo) -> Array:
        check_size(f"{path}: '{member.filename}'", member.file_size)
        with archive.open(member) as file:
            values = npy.read_array(file, allow_pickle=False)
            if file.read(1):  # only the member's end triggers the check of its CRC
                raise ValueError(f"'{member.filename}' is longer than its header says")
        return values

    for member in members_of(archive):
        if member.filename.endswith(".npy"):
            name = member.filename.removesuffix(".npy").replace("/", ".")
            with archive.open(member) as file:
                whole = cache(partial(read, member))
                yield from _npy_member(path, name, file, member.file_size, whole)


def _npy_member(
    path: Path, name: str, file: IO[bytes], n_bytes: int, whole: Callable[[], Array]
) -> Iterator[Variable]:
    is_first_version = npy.read_magic(file) == (1, 0)
    read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        yield Variable.opaque(path, name, "pickled Python objects, which could run code")
        return
    read_as = np.dtype(f"U{dtype.itemsize}") if dtype.kind == "S" else dtype
    variable = Variable(path, name, shape, read_as, lambda index: np.array(whole()[index], read_as))
    n_stated = variable.size * dtype.itemsize
    if file.tell() + n_stated > n_bytes:
        raise ValueError(f"{variable} needs {n_stated} bytes, and {n_bytes} are there")
    yield from fields(variable)


def _text_variables(path: Path) -> Iterator[Variable]:
    """Columns re_0, re_1, ... become the matrix 're'. A table with no header is one variable."""
    table = read_table(path)
    for name, words in table.text.items():
        yield Variable.of(path, name, words, has_row_axis=True)
    if table.names is None:
        yield from _unnamed(path, table.values)
        return
    if repeated := [name for name, n in Counter(table.names).items() if name and n > 1]:
        raise UserError(f"{path} has two columns called '{repeated[0]}'. Rename or remove one.")
    gathered: set[int] = set()
    for stem, members in _series(table.names).items():
        numbers, columns = zip(*sorted(members), strict=True)
        if gap := next((a + 1 for a, b in pairwise(numbers) if b != a + 1), None):
            yield Variable.opaque(path, stem, f"its column number {gap} is missing")
        else:
            yield Variable.of(path, stem, _plainest(table.values[:, columns]), has_row_axis=True)
        gathered.update(columns)
    for k, name in enumerate(table.names):
        if k not in gathered:  # one without a name may be an index, in another order
            values = _plainest(table.values[:, k])
            yield Variable.of(path, name or f"column_{k + 1}", values, has_row_axis=True)


def _series(names: list[str]) -> dict[str, list[tuple[int, int]]]:
    """The number and the position of each column whose name differs from others by a number."""
    series: dict[str, list[tuple[int, int]]] = {}
    for k, name in enumerate(names):
        if match := _NUMBERED.fullmatch(name.lower()):
            stem = "_".join(re.findall(r"[^\W_]+", f"{match[1]} {match[3]}")) or "taps"
            series.setdefault(stem, []).append((int(match[2]), k))
    return {stem: members for stem, members in series.items() if len(members) >= _LEAST_TAPS}


def _unnamed(path: Path, values: Array) -> Iterator[Variable]:
    """The matrix, named after the file, and apart too if real columns beside it may be labels."""
    is_complex = values.imag.any(axis=0)
    if not is_complex.any():
        yield Variable.of(path, path.stem, values.real)
        return
    # A column of zeros is a silent tap or padding.
    is_tap = np.asarray(is_complex | ~values.any(axis=0))
    first, last = is_tap.argmax(), len(is_tap) - is_tap[::-1].argmax()
    beside = [*range(first), *range(last, len(is_tap))] if len(values) > 1 else []
    yield Variable.of(path, path.stem, values)
    if beside:
        yield Variable.of(path, "complex_columns", values[:, first:last], has_row_axis=True)
    for k in beside:
        yield Variable.of(path, f"column_{k + 1}", values[:, k].real, has_row_axis=True)


def _plainest(values: Array) -> Array:
    return values if values.imag.any() else values.real
