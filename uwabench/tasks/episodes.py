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
    """The outcome of every mode in every frame of some episodes, as `Policy.fit` is given them.

    Parameters
    ----------
    X
        An `Inputs` with a row for each episode, frame and mode, in that order.
    delivered
        Whether the frame was delivered, with shape (episodes, frames, modes).
    ber
        The frame's BER before decoding, with shape (episodes, frames, modes).
    rate_bps
        The goodput of each mode in bit/s if no frame fails, with shape (episodes, modes).
    lag
        How many frames pass before the report on a frame is known, with shape (episodes,).
    interval_s
        The seconds from one frame to the next, with shape (episodes,).

    Attributes
    ----------
    n_frames
        The number of frames in each episode.
    goodput
        The mode's rate in bit/s where the frame was delivered and 0 elsewhere, with shape
        (episodes, frames, modes).
    reported
        The newest frame whose report is known when each frame is sent, with shape
        (episodes, frames). It is 0 until the first report comes back.

    Examples
    --------
    >>> class BestOnAverage(uwabench.Policy):
    ...     def fit(self, episodes):
    ...         self.mode = episodes.goodput.mean(axis=(0, 1)).argmax()
    ...
    ...     def choose(self, history):
    ...         return self.mode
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
