"""Which axis of an array is delay, and how the other axes become rows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np

from uwadata.arrays import Array
from uwadata.columns import COLUMNS
from uwadata.errors import UserError
from uwadata.formats.variables import Variable
from uwadata.formats.variables.opening import TEXT_SUFFIXES
from uwadata.importing import names
from uwadata.importing.names import POSITIONS
from uwadata.importing.options import Decisions


@dataclass(frozen=True)
class CirAxes:
    """The length and the meaning of each axis of the CIRs."""

    shape: tuple[int, ...]
    axes: tuple[str, ...]

    @classmethod
    def of(cls, shape: tuple[int, ...], tap: int) -> "CirAxes":
        others = ["row" if len(shape) == 2 else f"axis-{k + 1} value" for k in range(len(shape))]
        return cls(shape, (*others[:tap], "tap", *others[tap + 1 :]))

    @property
    def row_axes(self) -> dict[str, int]:
        return {axis: n for axis, n in zip(self.axes, self.shape, strict=True) if axis != "tap"}

    @property
    def row_shape(self) -> tuple[int, ...]:
        return tuple(self.row_axes.values())

    @property
    def n_rows(self) -> int:
        return math.prod(self.row_shape)

    def __str__(self) -> str:
        return " x ".join(f"{n} {axis}s" for n, axis in zip(self.shape, self.axes, strict=True))

    def as_rows(self, cir: Array) -> Array:
        taps_last = np.moveaxis(cir.reshape(self.shape), self.axes.index("tap"), -1)
        return taps_last.reshape(self.n_rows, taps_last.shape[-1])

    def positions(self) -> dict[str, Array]:
        """Each row's place along the axes that count packets, blocks or hydrophones."""
        places = zip(self.row_axes, np.indices(self.row_shape), strict=True)
        return {axis: place.ravel() for axis, place in places if axis in POSITIONS}

    def per_row(self, variable: Variable, column: str) -> Array:
        """One value of `variable` for each row. Only a label cannot stand for several rows."""
        shape, axes = self.row_shape, [*self.row_axes]
        long_axes = tuple(k for k, n in enumerate(shape) if n != 1)
        ways = [
            way
            for way in permutations(long_axes, len(variable.lengths))
            if variable.lengths == tuple(shape[k] for k in way)
        ]
        ways = [w for w in ways if w == long_axes or [axes[k] for k in w] == [column]] or ways
        is_label = column in COLUMNS and COLUMNS[column].role == "label"
        if not ways or (is_label and variable.size != self.n_rows):
            raise UserError(
                f"the lengths do not match: {variable} does not give one value for each of the "
                f"{self.n_rows} rows. Save it in the shape {shape}."
            )
        if len(ways) > 1:
            raise UserError(
                f"{variable} could lie along more than one axis of the CIRs ({self}). "
                "Save it with one value for each CIR, in the CIRs' own order of axes."
            )
        values = variable.read().reshape(variable.lengths).transpose(np.argsort(ways[0]))
        spread = [n if k in ways[0] else 1 for k, n in enumerate(shape)]
        return np.broadcast_to(values.reshape(spread), shape).ravel()


def fits_rows(variable: Variable, lengths: tuple[int, ...]) -> list[int]:
    """The axes that could be delay, if `variable` has a value for each CIR of such an array."""
    wanted = sorted(variable.lengths)
    return [k for k in range(len(lengths)) if sorted(_without(lengths, k)) == wanted]


def stated_axes(cir: Variable, shape: tuple[int, ...], axes: tuple[str, ...]) -> CirAxes:
    """The axes of an array of `shape`, as the user named them, with or without the short ones."""
    lengths = tuple(n for n in shape if n != 1)
    if len(axes) >= len(shape) and "part" not in axes:  # MATLAB drops trailing axes of length 1
        padded = shape + (1,) * (len(axes) - len(shape))
        if padded[axes.index("tap")] > 1 or len(axes) == len(shape):
            return CirAxes(padded, axes)
    if len(axes) == len(lengths) and "part" not in axes:
        return CirAxes(lengths, axes)
    raise UserError(f"--axes {','.join(axes)} does not fit {cir}. Name each of its axes, in order.")


def infer_axes(
    cir: Variable,
    shape: tuple[int, ...],
    columns: Mapping[str, Variable],
    n_labels: int | None,
    decisions: Decisions,
) -> CirAxes:
    """The only layout that agrees with the columns beside the CIRs, or with `n_labels`."""
    if len(shape) < 2:
        return CirAxes((math.prod(shape),), ("tap",))
    layout = CirAxes.of(shape, _tap_axis(cir, shape, columns, n_labels))
    if len(shape) > 2 and "packet" not in columns:
        raise _axes_question(cir, shape, layout.axes.index("tap"))
    if layout.axes != ("row", "tap") or not names.is_called(cir, "cir"):
        decisions.add(f"'{cir.name}' is {layout}.")
    return layout


def _tap_axis(
    cir: Variable, shape: tuple[int, ...], columns: Mapping[str, Variable], n_labels: int | None
) -> int:
    label = columns.get("ber") or columns.get("n_errors")
    witnesses = [label] if label else [v for v in columns.values() if fits_rows(v, shape)]
    possible = [k for k in range(len(shape)) if all(k in fits_rows(v, shape) for v in witnesses)]
    if label and len(in_order := [k for k in possible if _without(shape, k) == label.lengths]) == 1:
        return in_order[0]
    if len(possible) == 1:
        return possible[0]
    if not possible:
        raise UserError(
            f"the lengths do not match: {witnesses[-1]} does not give one value for each CIR in "
            f"{cir}, whichever axis is delay. Save it in the shape of the CIRs without their taps."
        )
    if len(shape) > 2:
        raise _axes_question(cir, shape, possible[-1])
    # The numbered columns of a table could each be a CIR, unless its other columns say otherwise.
    if cir.has_row_axis and (witnesses or cir.path.suffix.lower() not in TEXT_SUFFIXES):
        return 1
    if shape.count(n_labels) == 1:
        return 1 - shape.index(n_labels)
    problem = "has no labels beside it to show which axis is delay. Name any with --ber NAME, or"
    if shape[0] == shape[1]:
        problem = "is square, so either axis could be delay. To say which,"
    raise UserError(
        f"{cir} {problem} pass --axes row,tap if each row is a CIR, or --axes tap,row if each "
        "column is."
    )


def _axes_question(cir: Variable, shape: tuple[int, ...], tap: int) -> UserError:
    example = list(POSITIONS[: len(shape) - 1])
    example.insert(tap, "tap")
    return UserError(
        f"{cir} has extra axes, and nothing says which counts packets, blocks or hydrophones. "
        f"Name them in order, as in --axes {','.join(example)}."
    )


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]
