"""An array in a file, whose size is known before it is read."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import reading
from uwadata.formats.storage import check_size

_MAX_COLUMN_VALUES = 2**24
Index = tuple[int | slice, ...]


@dataclass(frozen=True, eq=False)
class Variable:
    """Index it with integers and slices to read a part, or call `read` for the whole.

    Axes are in the order that the file's author saw, so MATLAB's order for every MAT version.
    """

    path: Path
    name: str  # with the structs or groups around it, such as "params.fs_delay"
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    fetch: Callable[[Index], Array]  # given an index for every axis
    has_row_axis: bool = False  # the file itself says that the first axis counts rows
    unreadable: str = ""  # why, for something that is listed but never read
    elements: tuple["Variable", ...] = ()  # of a cell or struct array that cannot be stacked

    @classmethod
    def of(cls, path: Path, name: str, values: Any, has_row_axis: bool = False) -> "Variable":
        """A variable for values that are in memory."""
        array = np.asarray(values)
        return cls(path, name, array.shape, array.dtype, array.__getitem__, has_row_axis)

    @classmethod
    def opaque(cls, path: Path, name: str, reason: str) -> "Variable":
        return replace(cls.of(path, name, np.empty(0, object)), unreadable=reason)

    def holding(self, values: Any) -> "Variable":
        """The same variable with other values, which are in memory."""
        array = np.asarray(values)
        return replace(self, shape=array.shape, fetch=array.__getitem__)

    def loaded(self) -> "Variable":
        """The variable without its file, unless it is too large to be a column."""
        if self.size > _MAX_COLUMN_VALUES:
            return self.opaque(self.path, self.name, "too many values for a column")
        return self.holding(self.read())

    def __str__(self) -> str:
        content = {"c": "complex", "U": "text"}.get(self.dtype.kind, "real")
        size = " x ".join(map(str, self.shape)) if self.size != 1 else "one value,"
        return f"'{self.name}' ({self.unreadable or f'{size} {content}'})"

    def __getitem__(self, index: int | slice | Index) -> Array:
        index = index if isinstance(index, tuple) else (index,)
        index += (slice(None),) * (len(self.shape) - len(index))
        n_values = math.prod(
            len(range(n)[part])
            for n, part in zip(self.shape, index, strict=True)
            if isinstance(part, slice)
        )
        check_size(f"{self.path}: {self}", n_values * max(self.dtype.itemsize, 8))
        with reading(self.path):
            return np.asarray(self.fetch(index))

    def read(self) -> Array:
        return self[()]

    @property
    def own_name(self) -> str:
        """Without the structs around it. The point in a table's 'Packet No.' parts nothing."""
        return re.split(r"\.(?=\w)", self.name)[-1]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def lengths(self) -> tuple[int, ...]:
        """The shape without the axes of length one, which MATLAB adds and drops freely."""
        return tuple(n for n in self.shape if n != 1)

    @property
    def is_real(self) -> bool:
        return self.dtype.kind in "biuf"

    @property
    def is_number(self) -> bool:
        return self.is_real and self.size == 1

    @property
    def is_complex(self) -> bool:
        return self.dtype.kind == "c"

    @property
    def is_numeric(self) -> bool:
        return self.is_real or self.is_complex

    @property
    def is_text(self) -> bool:
        return self.dtype.kind == "U"


def matching(variables: Sequence[Variable], name: str) -> list[Variable]:
    """The variables that the user may mean by `name`, a whole dotted name or its end."""
    folded = name.lower().replace("/", ".").lstrip(".")
    return (
        [v for v in variables if v.name == name]
        or [v for v in variables if v.name.lower() == folded]
        or [v for v in variables if v.name.lower().endswith(f".{folded}")]
    )


def stacked(elements: Sequence[Sequence[Variable]], shape: tuple[int, ...]) -> Iterator[Variable]:
    """The variables of a cell or struct array, each with the array's axes before its own."""
    by_name: dict[str, list[Variable]] = {}
    for element in elements:
        for variable in element:
            by_name.setdefault(variable.name, []).append(variable)
    outer = tuple(n for n in shape if n != 1)
    for name, parts in by_name.items():
        forms = {(part.lengths, part.is_text, part.unreadable) for part in parts}
        if len(parts) != len(elements) or len(forms) > 1:
            ragged = Variable.opaque(parts[0].path, name, "its elements differ in shape")
            yield replace(ragged, elements=tuple(parts)) if len(parts) == len(elements) else ragged
        else:
            yield _stack(parts, outer) if outer and not parts[0].unreadable else parts[0]


def _stack(parts: Sequence[Variable], outer: tuple[int, ...]) -> Variable:
    shape = outer + parts[0].lengths

    def fetch(index: Index) -> Array:
        return np.stack([part.read().squeeze() for part in parts]).reshape(shape)[index]

    dtype = np.result_type(*{part.dtype for part in parts})
    return Variable(parts[0].path, parts[0].name, shape, dtype, fetch, len(outer) == 1)


def fields(record: Variable) -> Iterator[Variable]:
    """Each field of a structured array, or the array itself if it has none."""
    if record.dtype.names is None:
        yield record
        return
    for name in record.dtype.names:
        yield from fields(_field(record, name))


def _field(record: Variable, name: str) -> Variable:
    n_axes, dtype = len(record.shape), record.dtype[name]

    def fetch(index: Index) -> Array:
        values: Array = record.fetch(index[:n_axes])[name]
        return values[..., *index[n_axes:]]

    shape = record.shape + dtype.shape
    return Variable(record.path, f"{record.name}.{name}", shape, dtype.base, fetch, n_axes == 1)
