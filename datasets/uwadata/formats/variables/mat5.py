"""Variables in MAT v5 to v7 files.

SciPy parses them, but it trusts the sizes and types that a file states, and a wrong one can
exhaust memory or end the process. So each variable's tags are checked before SciPy sees it.
"""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from uwadata.formats.storage import check_size
from uwadata.formats.variables.variable import Variable, stacked

_HEADER_BYTES = 128
_MATRIX, _COMPRESSED = 14, 15
_DATA_TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 12, 13, 16, 17, 18}
_NAME_TYPES = (1, 16)
_CELL, _STRUCT, _CHAR = 1, 2, 4
_NUMERIC_CLASSES = range(6, 16)
_COMPLEX_FLAG = 0x800


def mat5_variables(path: Path, order: str) -> Iterator[Variable]:
    """`order` is that of the file's bytes, '<' or '>'."""
    files = _one_file_each(path, order)
    while files:
        alone = files.pop(0)
        body = alone.getbuffer()[_HEADER_BYTES + 8 :]
        texts = [bytes(data) for kind, data in _elements(body, order) if kind in _NAME_TYPES]
        if (name := texts[0].decode("latin-1")) and _check_matrix(body, order):
            yield from _flatten(path, name, scipy.io.loadmat(alone)[name])  # type: ignore[arg-type]
        elif name:  # the one with no name is MATLAB's own workspace for objects
            yield Variable.opaque(path, name, "a MATLAB object or sparse matrix")


def _one_file_each(path: Path, order: str) -> list[io.BytesIO]:
    stored = np.memmap(path, mode="r").data
    elements = [*_elements(stored[_HEADER_BYTES:], order)]
    sizes = [_inflated_size(kind, data, order) for kind, data in elements]
    check_size(str(path), sum(sizes))
    files = [io.BytesIO() for _ in elements]
    for file, (kind, data), size in zip(files, elements, sizes, strict=True):
        body = _inflate(data, size) if kind == _COMPRESSED else data
        file.writelines([stored[:_HEADER_BYTES], struct.pack(f"{order}II", _MATRIX, size), body])
    return files


def _inflated_size(kind: int, data: memoryview, order: str) -> int:
    if kind == _COMPRESSED:
        return int(struct.unpack(f"{order}II", zlib.decompressobj().decompress(data[:1024], 8))[1])
    if kind != _MATRIX:
        raise ValueError("a variable is not an array")
    return len(data)


def _inflate(data: memoryview, size: int) -> memoryview:
    stream = zlib.decompressobj()
    element = stream.decompress(data, size + 16)
    if not stream.eof:
        raise ValueError("a compressed variable does not end where it should")
    return memoryview(element)[8:]


def _elements(body: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    """The type and data of each element in `body`. Up to four bytes of data share the tag."""
    start = 0
    while start < len(body):
        kind, size = struct.unpack_from(f"{order}II", body, start)
        if kind >> 16:
            yield kind & 0xFFFF, body[start + 4 : start + 4 + min(kind >> 16, 4)]
            size = 0
        elif start + 8 + size > len(body):
            raise ValueError("an array is cut short")
        else:
            yield kind, body[start + 8 : start + 8 + size]
        start += 8 + size + (0 if kind == _COMPRESSED else -size % 8)


def _check_matrix(body: memoryview, order: str) -> bool:
    """Whether a matrix is plain data. Objects within one are blanked, so that none is parsed."""
    (flags_type, flags), (_, dims), _, *content = _elements(body, order)
    if flags_type != 6 or len(flags) != 8:
        raise ValueError("an array has no flags")
    word = struct.unpack_from(f"{order}I", flags)[0]
    matlab_class = word & 0xFF
    if matlab_class not in (_CELL, _STRUCT, _CHAR, *_NUMERIC_CLASSES):
        return False
    shape = np.frombuffer(dims, f"{order}u4").tolist()
    if len(shape) < 2 or math.prod(n or 1 for n in shape) > max(len(body), 2**20):
        raise ValueError("an array states more values than it holds")
    if matlab_class in (_CELL, _STRUCT):
        members = content[2:] if matlab_class == _STRUCT else content
        if any(kind != _MATRIX for kind, _ in members):
            raise ValueError("a struct or cell holds something that is not an array")
        for _, member in members:
            if len(member) and not _check_matrix(member, order):
                _blank(member, order)
    else:
        n_parts = 2 if word & _COMPLEX_FLAG else 1
        if len(content) != n_parts or any(kind not in _DATA_TYPES for kind, _ in content):
            raise ValueError("an array's values are not of a known type")
    return True


def _blank(body: memoryview, order: str) -> None:
    """Rewrite a matrix, at the same length, as an empty one whose name is all the rest."""
    flags, dims, name = (6, 8, 6, 0), (5, 8, 0, 0), (1, len(body) - 48)
    struct.pack_into(f"{order}10I", body, 0, *flags, *dims, *name)
    struct.pack_into(f"{order}2I", body, len(body) - 8, 9, 0)


def _flatten(path: Path, name: str, value: Any) -> Iterator[Variable]:
    array = np.asarray(value)
    if array.dtype.names:
        for field in array.dtype.names:
            yield from _flatten(path, f"{name}.{field}", array[field])
    elif array.dtype == object:
        cells = [[*_flatten(path, name, cell)] for cell in array.flat if cell is not None]
        yield from stacked(cells, array.shape)
    else:
        yield Variable.of(path, name, array)
