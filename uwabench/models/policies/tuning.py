"""What the built-in policies share: one search for their settings, and two small estimators."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import ClassVar

import numpy as np
from scipy.special import log_ndtr

from uwabench.cirs.inputs import Inputs
from uwabench.models.policies.playing import Links, Referee
from uwabench.models.policies.policy import Policy
from uwabench.tasks.episodes import Episodes
from uwadata.arrays import Bools, Floats, Ints

Grid = Mapping[str, Sequence[float]]
Settings = Mapping[str, Floats]  # each with a value for every link

SMOOTHINGS = (0.05, 0.15, 0.4, 1.0)
_NEWTON_STEPS = 25


class TunedPolicy(Policy):
    """It plays the training episodes with every combination of `GRID`, and keeps the best.

    Until a report comes back, a link sends the mode that is best throughout those episodes.
    """

    GRID: ClassVar[Grid] = {}

    def measure(self, X: Inputs) -> Floats:
        """All that the policy takes from each CIR, with axes (row, number)."""
        return np.empty((len(X), 0))

    def calibrate(self, episodes: Episodes, seen: Floats) -> None:
        """Learn what needs no playing, from the `measure` of every (episode, frame, mode)."""

    def steer(self, links: Links, mode: Ints, settings: Settings) -> None:
        """Send every frame, starting in `mode`."""
        raise NotImplementedError

    def fit(self, episodes: Episodes) -> None:
        self.first_mode = episodes.goodput.sum(axis=(0, 1)).argmax()
        seen, n_episodes = self.measure(episodes.X), len(episodes.lag)
        self.calibrate(episodes, seen.reshape(*episodes.delivered.shape, seen.shape[-1]))
        trials = np.array(list(product(*self.GRID.values())))
        referee = Referee(episodes, seen, np.tile(np.arange(n_episodes), len(trials)))
        self._steer(referee.links, trials.repeat(n_episodes, axis=0))
        goodput = referee.frames()["goodput"].reshape(len(trials), -1).mean(axis=1)
        self.best = trials[goodput.argmax()]

    def play_links(self, links: Links) -> None:
        self._steer(links.measured(self.measure), np.tile(self.best, (len(links), 1)))

    def _steer(self, links: Links, values: Floats) -> None:
        settings = dict(zip(self.GRID, values.T, strict=True))
        self.steer(links, np.full(len(links), self.first_mode), settings)


class RunningMean:
    """For each link, the plain mean at first, and then one that gives `smoothing` to the latest."""

    def __init__(self, smoothing: Floats, width: int) -> None:
        self._smoothing, self._count = smoothing, np.zeros(len(smoothing))
        self._mean = np.zeros((len(smoothing), width))

    def add(self, link: Ints, values: Floats) -> Floats:
        """The means of these links, with axes (link, number)."""
        self._count[link] += 1
        weight = np.maximum(1 / self._count[link], self._smoothing[link])
        self._mean[link] += weight[:, None] * (values - self._mean[link])
        return np.asarray(self._mean[link])


def probit(terms: Floats, success: Bools, prior: Floats, firmness: Floats) -> tuple[Floats, float]:
    """The weights of P(success) = Phi(terms @ weights), and their log-likelihood.

    They are held near `prior` with the precision `firmness`, as a mode may never fail in training.
    """
    signed, weights = terms * (2 * success[:, None] - 1), prior.astype(float)
    for _ in range(_NEWTON_STEPS):
        pull, bend = probit_slopes(signed @ weights)
        gradient = pull @ signed - firmness * (weights - prior)
        step = np.linalg.solve((signed.T * bend) @ signed + np.diag(firmness), gradient)
        weights += step
        if abs(step).max() < 1e-3:
            break
    return weights, float(log_ndtr(signed @ weights).sum())


def probit_slopes(z: Floats) -> tuple[Floats, Floats]:
    """The first derivative of ln Phi(z), and minus the second."""
    pull = np.exp(-(z**2) / 2 - log_ndtr(z)) / np.sqrt(2 * np.pi)
    return pull, np.clip(pull * (pull + z), 0, 1)
