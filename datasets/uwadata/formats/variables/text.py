"""Variables in a table of text: a vector for each column, and a matrix for numbered columns."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError
from uwadata.formats.tables import read_table
from uwadata.formats.variables.variable import Variable

_NUMBERED = re.compile(r"(\D*)(\d+)(\D*)")
_LEAST_TAPS = 3


def text_variables(path: Path) -> Iterator[Variable]:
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
