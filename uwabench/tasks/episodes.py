"""Episodes as a policy trains on them. A user's process imports this, so it stays light."""

from dataclasses import dataclass

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwadata.arrays import Bools, Floats, Ints
from uwadata.dataset import Dataset

# Predictors learn the BER of 16-QAM, which is neither zero where the fastest mode works nor a half
# where only the slowest does.
FITTED_BITS = 4


@dataclass(frozen=True)
class Episodes:
    """Every mode's outcome in every frame of some episodes.

    `delivered` and `ber` have the axes (episode, frame, mode), and `X` has a row for each of their
    values, in that order. `rate_bps` (episode, mode) is the goodput of a mode that never fails.
    Frames are `interval_s` apart, and the report on one is first known `lag` frames later.
    """

    X: Inputs
    delivered: Bools
    ber: Floats
    rate_bps: Floats
    lag: Ints
    interval_s: Floats

    @classmethod
    def of(cls, data: Dataset, waveform: bool = False) -> "Episodes":
        shape = (len(np.unique(data.columns["packet"])), data.columns["block"].max() + 1, -1)
        values = {**data.columns, **data.conditions}
        failed, ber, rate_bps, lag, interval_s = (
            values[name].reshape(shape)
            for name in ("block_failed", "ber", "rate_bps", "lag_frames", "interval_s")
        )
        facts = (rate_bps[:, 0].copy(), lag[:, 0, 0].astype(int), interval_s[:, 0, 0].copy())
        return cls(Inputs.of(data, waveform=waveform), failed == 0, ber, *facts)

    @property
    def n_frames(self) -> int:
        return int(self.delivered.shape[1])

    @property
    def reported(self) -> Ints:
        """The newest frame whose report is known, else the first, with axes (episode, frame)."""
        return np.asarray(np.maximum(np.arange(self.n_frames) - self.lag[:, None], 0))

    @property
    def goodput(self) -> Floats:
        """In bit/s, with axes (episode, frame, mode)."""
        return self.delivered * self.rate_bps[:, None]


def as_fitted(X: Inputs) -> Inputs:
    """The same CIRs, with the link facts of the uncoded mode on which predictors are fitted."""
    n_symbols = X.columns["n_bits"] // X.columns["bits_per_symbol"]
    return X.replace(bits_per_symbol=FITTED_BITS, n_bits=FITTED_BITS * n_symbols, code_rate=None)
