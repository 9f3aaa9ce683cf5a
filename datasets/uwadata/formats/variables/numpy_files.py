"""Variables in NPY and NPZ files. A pickled object is listed and never loaded."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy

from uwadata.arrays import Array
from uwadata.formats.storage import check_size
from uwadata.formats.variables.variable import Variable, fields


def npy_variables(path: Path) -> Iterator[Variable]:
    """The file's one array, named after the file."""
    with path.open("rb") as file:
        whole = partial(np.load, path, mmap_mode="r", allow_pickle=False)
        yield from _variables(path, path.stem, file, path.stat().st_size, whole)


def npz_variables(path: Path, files: ExitStack) -> Iterator[Variable]:
    archive = files.enter_context(zipfile.ZipFile(path))

    def read(member: zipfile.ZipInfo) -> Array:
        check_size(f"{path}: '{member.filename}'", member.file_size)
        with archive.open(member) as file:
            values = npy.read_array(file, allow_pickle=False)
            if file.read(1):  # only the member's end triggers the check of its CRC
                raise ValueError(f"'{member.filename}' is longer than its header says")
        return values

    for member in archive.infolist():
        if member.filename.endswith(".npy"):
            name = member.filename.removesuffix(".npy").replace("/", ".")
            with archive.open(member) as file:
                whole = cache(partial(read, member))
                yield from _variables(path, name, file, member.file_size, whole)


def _variables(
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
