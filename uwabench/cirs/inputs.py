"""X: all that a predictor is shown of a dataset."""

from typing import Any

from uwadata.columns import LINK_FACTS, WAVEFORM_FEATURES
from uwadata.dataset import Dataset, RowIndex, Rows, select


class Inputs(Rows):
    """`X.cir` and the link facts, with one value a row, or None where they are unknown.

    It has no place for a label, a condition or a recipe.
    """

    @classmethod
    def of(cls, data: Dataset, *, packets: bool = False, waveform: bool = False) -> "Inputs":
        """The inputs in `data`. Packets are for `fit`; waveform features for models that ask."""
        names = [*LINK_FACTS, *(["packet"] if packets else []), *(WAVEFORM_FEATURES * waveform)]
        return cls(data.cir, **{name: data.columns.get(name) for name in names})

    def __repr__(self) -> str:
        return f"<Inputs: {len(self)} rows of {self.cir.shape[1]} taps>"

    def __getitem__(self, rows: RowIndex) -> "Inputs":
        return Inputs(**select({"cir": self.cir, **self.columns}, rows))

    def replace(self, **changes: Any) -> "Inputs":
        """A copy with another `cir` or other columns. None drops a column."""
        return Inputs(**{"cir": self.cir, **self.columns, **changes})
