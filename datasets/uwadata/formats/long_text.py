"""Samples in text of any length. They are parsed once, into a scratch file that can be sliced."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, TextIO, cast

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, about
from uwadata.formats.tables import Table, parse_parts
from uwadata.formats.variables.variable import Index, Variable

COMPLEX_SAMPLES = (
    "its samples are complex, as at baseband. Give the real passband samples that the "
    "hydrophone recorded. For CIRs, use 'uwabench import'."
)
_PART_CHARS = 2**18
_LONG_LINE_CHARS = 2**13  # a line of this length holds a channel, and not one instant
_HEAD_LINES = 500
_BYTES_IN_MEMORY = 2**24


@contextmanager
def open_long_text(path: Path) -> Iterator[tuple[Variable, list[str] | None]]:
    """The numbers in `path`, with a line in each row, and the names of the columns if any."""
    with SpooledTemporaryFile(_BYTES_IN_MEMORY) as scratch:
        with about(path), path.open(encoding="utf-8-sig", errors="replace") as file:
            head = [file.readline(_LONG_LINE_CHARS) for _ in range(_HEAD_LINES)]
            if "\0" in "".join(head):
                raise UserError("it is not UTF-8 text. Save it as WAV, MAT, NPY, or CSV in UTF-8.")
            if max(map(len, head)) < _LONG_LINE_CHARS:
                parts = parse_parts("".join(head), _whole_lines(file))
                first = next(parts)
                shape = _store(chain([first], parts), scratch), first.values.shape[1]
                names = first.names
            else:
                file.seek(0)
                shape, names = _store_long_lines(file, scratch), None
        yield _stored(path, scratch, shape), names


def _whole_lines(file: TextIO) -> Iterator[str]:
    while text := file.read(_PART_CHARS):
        yield text + file.readline(_PART_CHARS)


def _store(parts: Iterator[Table], scratch: IO[bytes]) -> int:
    """Append the rows of `parts`, and count them."""
    n_rows = 0
    for part in parts:
        if np.iscomplexobj(part.values):
            raise UserError(COMPLEX_SAMPLES)
        scratch.write(part.values.astype(np.float64, copy=False).tobytes())
        n_rows += len(part.values)
    return n_rows


def _store_long_lines(file: TextIO, scratch: IO[bytes]) -> tuple[int, int]:
    """Short lines among the long ones are titles or comments."""
    lengths = []
    while start := file.readline(_LONG_LINE_CHARS):
        if len(start) == _LONG_LINE_CHARS or len(re.findall(r"\d\W+\d", start)) > 100:
            cells = _cells_as_lines(start, file)
            lengths.append(_store(parse_parts(next(cells), cells), scratch))
    if len(set(lengths)) > 1:
        raise UserError(
            f"its lines hold from {min(lengths):,} to {max(lengths):,} samples. Each channel "
            "must have the same number. If the file was cut short, copy it again."
        )
    return len(lengths), lengths[0]


def _cells_as_lines(text: str, file: TextIO) -> Iterator[str]:
    """The line that begins with `text`, in parts, with each of its cells on a line of its own."""
    mark = next((mark for mark in (";", "\t", ", ", " ") if text.count(mark) > 8), ",")
    while not text.endswith("\n") and (more := file.readline(_PART_CHARS)):
        whole, _, cut = text.rpartition(mark)
        yield whole.replace(mark, "\n") + "\n"
        text = cut + more
    yield text.replace(mark, "\n")


def _stored(path: Path, scratch: IO[bytes], shape: tuple[int, int]) -> Variable:
    def values(first: int, count: int) -> Array:
        scratch.seek(8 * first)
        return np.frombuffer(scratch.read(8 * count))

    def fetch(index: Index) -> Array:
        """Each index is a slice without a step."""
        rows, columns = (range(n)[cast(slice, i)] for n, i in zip(shape, index, strict=True))
        if len(columns) == shape[1]:
            return values(rows.start * shape[1], len(rows) * shape[1]).reshape(len(rows), -1)
        return np.stack([values(row * shape[1] + columns.start, len(columns)) for row in rows])

    return Variable(path, path.stem, shape, np.dtype(np.float64), fetch)
