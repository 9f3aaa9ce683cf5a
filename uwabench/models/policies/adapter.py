"""Any fitted predictor as a policy. Every model gets this same rule, tuned in the same way.

A predicted BER is read as a quality: the SNR, in decibels, at which QPSK would have that BER.

    P(mode m is delivered) = Phi(a[m] + b mean + c (latest - mean) + offset[m])

`mean` is the running mean of the quality. Training gives a, b and c. The offsets are a link's own,
and Gaussian: they start at zero and learn from the acknowledgements, neighbouring modes together.
"""

from collections.abc import Callable
from typing import ClassVar

import numpy as np
from scipy.special import ndtr, ndtri

from uwabench.cirs.inputs import Inputs
from uwabench.models.policies.playing import Links
from uwabench.models.policies.tuning import (
    Grid,
    RunningMean,
    Settings,
    TunedPolicy,
    probit,
    probit_slopes,
)
from uwabench.tasks.episodes import Episodes, as_fitted
from uwadata.arrays import Bools, Floats, Ints
from uwasim.support.numerics import decibels

_SMOOTHING = 0.1
_NEIGHBOURS = 0.6  # the correlation of two neighbouring modes' offsets
_FORGETTING = 0.01  # a frame, as a link may change
_OPTIMISM = 0.5  # in standard deviations of an offset, so that a doubtful mode gets tried
_LEAST_BER, _MOST_BER = 1e-4, 0.45


class PredictorPolicy(TunedPolicy):
    """It sends the mode with the highest expected goodput."""

    # The offsets' standard deviation, before any acknowledgement.
    GRID: ClassVar[Grid] = {"doubt": (0.5, 1, 2, 4)}

    def __init__(self, predict: Callable[[Inputs], Floats]) -> None:
        self.predicted_ber = predict

    def measure(self, X: Inputs) -> Floats:
        ber = self.predicted_ber(as_fitted(X)).clip(_LEAST_BER, _MOST_BER)
        return decibels(ndtri(ber[:, None]) ** 2)

    def calibrate(self, episodes: Episodes, seen: Floats) -> None:
        n_episodes, _, n_modes = episodes.delivered.shape
        every, mean = np.arange(n_episodes), RunningMean(np.full(n_episodes, _SMOOTHING), 1)
        self.middle = seen.mean()
        quality = seen[:, :, self.first_mode]
        known = np.stack([self._terms(mean, every, now) for now in quality.swapaxes(0, 1)], axis=1)
        terms = known[every[:, None], episodes.reported].reshape(-1, 2)
        terms = np.c_[np.tile(np.eye(n_modes), (len(terms), 1)), terms.repeat(n_modes, axis=0)]
        firmness = np.r_[np.full(n_modes, 0.01), 1, 1]
        weights, _ = probit(terms, episodes.delivered.ravel(), 0 * firmness, firmness)
        self.intercepts, self.slopes = np.split(weights, [n_modes])

    def _terms(self, mean: RunningMean, link: Ints, quality: Floats) -> Floats:
        level = mean.add(link, quality)
        return np.hstack([level - self.middle, quality - level])

    def steer(self, links: Links, mode: Ints, settings: Settings) -> None:
        offsets = _Offsets(settings["doubt"], len(self.intercepts))
        mean = RunningMean(np.full(len(links), _SMOOTHING), 1)
        scale = np.hypot(1, settings["doubt"])[:, None]  # as training averaged over the offsets
        for _ in range(links.n_frames):
            link, sent, delivered, seen = links.send(mode)
            if not len(link):
                continue
            shift = self._terms(mean, link, seen) @ self.slopes
            z = scale[link] * (self.intercepts + shift[:, None])
            offsets.learn(link, sent, z[np.arange(len(link)), sent], delivered)
            variance = offsets.covariance[link].diagonal(axis1=1, axis2=2)
            z += offsets.mean[link] + _OPTIMISM * np.sqrt(variance)
            mode[link] = (links.rate_bps[link] * ndtr(z / np.sqrt(1 + variance))).argmax(axis=1)


class _Offsets:
    def __init__(self, doubt: Floats, n_modes: int) -> None:
        apart = abs(np.subtract.outer(range(n_modes), range(n_modes)))
        self.prior = doubt[:, None, None] ** 2 * _NEIGHBOURS**apart
        self.mean, self.covariance = np.zeros((len(doubt), n_modes)), self.prior.copy()

    def learn(self, link: Ints, mode: Ints, z: Floats, delivered: Bools) -> None:
        """The Gaussian with the mean and covariance of the exact posterior."""
        sign, spread = 2 * delivered - 1, np.sqrt(1 + self.covariance[link, mode, mode])
        pull, bend = probit_slopes(sign * (z + self.mean[link, mode]) / spread)
        gain = self.covariance[link, mode] / spread[:, None]
        self.mean[link] += gain * (sign * pull)[:, None]
        self.covariance[link] -= bend[:, None, None] * gain[:, None] * gain[..., None]
        self.mean[link] *= np.sqrt(1 - _FORGETTING)
        self.covariance[link] += _FORGETTING * (self.prior[link] - self.covariance[link])
