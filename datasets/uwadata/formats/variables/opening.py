"""Choosing the reader for a file."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import h5py

from uwadata.errors import UserError, existing_file, reading
from uwadata.formats.variables.hdf5 import hdf5_variables
from uwadata.formats.variables.mat5 import mat5_variables
from uwadata.formats.variables.numpy_files import npy_variables, npz_variables
from uwadata.formats.variables.text import text_variables
from uwadata.formats.variables.variable import Variable
from uwadata.output import PathLike

BINARY_SUFFIXES = (".mat", ".npz", ".npy", ".h5", ".hdf5")
TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".dat")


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
        return npz_variables(path, files)
    if start.startswith(b"\x93NUMPY"):
        return npy_variables(path)
    if h5py.is_hdf5(path):
        is_matlab = as_matlab or start.startswith(b"MATLAB")
        return hdf5_variables(path, files.enter_context(h5py.File(path, "r")), is_matlab)
    if start[124:] in (b"\x00\x01IM", b"\x01\x00MI"):
        return mat5_variables(path, "<" if start.endswith(b"IM") else ">")
    if suffix in TEXT_SUFFIXES:
        return text_variables(path)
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
