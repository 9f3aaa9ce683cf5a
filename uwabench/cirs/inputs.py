"""X: all that a predictor is shown of a dataset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.columns import LINK_FACTS, WAVEFORM_FEATURES
from uwadata.dataset import Dataset, RowIndex, Rows, select

Extras = dict[str, Array]  # what a row shows beyond its own CIR and columns
_EXTRAS = ("other_cirs", "past_cirs", "past_ber", "past_age_s")


class Inputs(Rows):
    """`X.cir` and the link facts, with one value a row, or None where they are unknown.

    It has no place for a row's label, a condition or a recipe. The four arrays below are None
    unless the model asks for them and the task has them.
    """

    other_cirs: Complexes | None  # (row, other hydrophone, tap), of the same block
    past_cirs: Complexes | None  # (row, block, tap), from the row's own block backwards
    past_ber: Floats | None  # (row, block), likewise, and NaN before the link began
    past_age_s: Floats | None

    def __init__(self, cir: ArrayLike, **columns: ArrayLike | None) -> None:
        extras = {name: columns.pop(name, None) for name in _EXTRAS}
        super().__init__(cir, **columns)
        vars(self).update(extras)

    @classmethod
    def of(
        cls,
        data: Dataset,
        *,
        packets: bool = False,
        waveform: bool = False,
        hydrophones: bool = False,
    ) -> "Inputs":
        """The inputs in `data`. Packets are for `fit`, and the others for models that ask."""
        names = [*LINK_FACTS, *(["packet"] if packets else []), *(WAVEFORM_FEATURES * waveform)]
        extras = other_hydrophones(data, np.arange(len(data))) if hydrophones else {}
        return cls(data.cir, **{name: data.columns.get(name) for name in names}, **extras)

    @property
    def extras(self) -> Extras:
        return {name: vars(self)[name] for name in _EXTRAS if vars(self)[name] is not None}

    def __repr__(self) -> str:
        return f"<Inputs: {len(self)} rows of {self.cir.shape[1]} taps>"

    def __getitem__(self, rows: RowIndex) -> "Inputs":
        return Inputs(**select({"cir": self.cir, **self.columns, **self.extras}, rows))

    def replace(self, **changes: Any) -> "Inputs":
        """A copy with another `cir` or other columns. None drops a column."""
        return Inputs(**{"cir": self.cir, **self.columns, **self.extras, **changes})


def is_combined(data: Dataset) -> bool:
    """Whether a label of `data` depends on more hydrophones than its row's own."""
    return data.n_combined is not None and bool((data.n_combined > 1).any())


def other_hydrophones(data: Dataset, rows: Ints) -> Extras:
    """`other_cirs` of these rows, if `data` say which rows are of one block."""
    if data.packet is None or data.block is None or data.hydrophone is None or not len(data):
        return {}
    _, block = np.unique([data.packet, data.block], axis=1, return_inverse=True)
    numbers, hydrophone = np.unique(data.hydrophone, return_inverse=True)
    row_at = np.full((block.max() + 1, len(numbers)), -1)
    row_at[block, hydrophone] = np.arange(len(data))
    # A replay sends a block several times, and then nothing says which rows were heard together.
    if len(numbers) < 2 or np.count_nonzero(row_at >= 0) < len(data):
        return {}
    in_turn = (hydrophone[rows, None] + np.arange(1, len(numbers))) % len(numbers)
    return {"other_cirs": cirs_at(data, row_at[block[rows, None], in_turn])}


def cirs_at(data: Dataset, rows: Ints) -> Complexes:
    """The CIRs of an array of rows, with zeros where a row is -1."""
    cirs = data.cir[rows]
    cirs[rows < 0] = 0
    return cirs


def joined_extras(parts: Sequence[tuple[int, Mapping[str, Array]]]) -> Extras:
    """The extras of several parts, each with its number of rows. Zeros stand for missing CIRs."""
    joined = {}
    for name in {name for _, extras in parts for name in extras}:
        known = [extras[name] for _, extras in parts if name in extras]
        shape = np.max([each.shape[1:] for each in known], axis=0)
        joined[name] = np.zeros((sum(n_rows for n_rows, _ in parts), *shape), known[0].dtype)
        first = 0
        for n_rows, extras in parts:
            if name in extras:
                place = (slice(first, first + n_rows), *map(slice, extras[name].shape[1:]))
                joined[name][place] = extras[name]
            first += n_rows
    return joined
