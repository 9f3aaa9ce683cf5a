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
    """What a predictor is shown of a dataset: the CIRs and the facts of the link.

    This is the `X` of `fit(X, y)` and `predict(X)`. It is read-only, and it holds no row's label,
    no condition and no recipe. `len(X)` and `X[rows]` work as they do for an array.

    Parameters
    ----------
    cir
        The complex CIRs, with shape (rows, taps).
    columns
        Any of the attributes below, each as one value or as one value for each row. Only
        `sample_rate_hz` is required.

    Attributes
    ----------
    cir
        The CIRs as complex64, with shape (rows, taps).
    sample_rate_hz, n_taps
        The rate of the taps in Hz, and how many taps are not padding. Like every column, each has
        shape (rows,). The other columns are None where they are unknown.
    carrier_hz, n_pilots, equaliser_taps, n_bits, bits_per_symbol
        The carrier in Hz, the pilots in a block, the taps that the equaliser uses, the bits over
        which a row's BER is counted, and the bits in a symbol.
    estimate_age_s, sparse_estimator, banded_depth, n_combined, code_rate
        Which receiver is in use, as in `Dataset`. None means the usual one.
    bandwidth_hz, link_snr_db, link_sir_db, erased_noise_power
        The form of CIRs that are not the receiver's raw estimates, as in `Dataset`.
    probe_bandwidth_hz, probe_duration_s
        The probe's band in Hz and its length in seconds, for CIRs from `sound`.
    packet
        The packet of each row. A run gives it to `fit`, and not to `predict`.
    time_snr_db, pilot_snr_db, rms_delay_spread_s
        The waveform features, for a model that sets `uses_waveform_features`.
    other_cirs
        The same block's CIRs on the other hydrophones, with shape (rows, other hydrophones, taps),
        for a model that sets `uses_other_hydrophones`. It is None in tasks that have none.
    past_cirs, past_ber, past_age_s
        The link's history, from the row's own block backwards, for a model that sets
        `uses_history`. The shapes are (rows, 8, taps), (rows, 64) and (rows, 64). Before the link
        began, a CIR is zeros and the others are NaN. They are None except in forecasts.

    Examples
    --------
    >>> X = uwabench.Inputs(np.ones((3, 64), complex), sample_rate_hz=4000)
    >>> X[:2].cir.shape, X.carrier_hz
    ((2, 64), None)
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
        """Take the inputs out of a dataset.

        Parameters
        ----------
        data
            The dataset.
        packets
            Whether to keep the column `packet`, as `fit` needs it to hold out whole packets.
        waveform
            Whether to keep the waveform features.
        hydrophones
            Whether to add `other_cirs`, where the data say which rows are of one block.

        Examples
        --------
        >>> uwabench.Inputs.of(uwabench.load_data("kwaug14-sim", packets=2))
        <Inputs: 40 rows of 256 taps>
        """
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
