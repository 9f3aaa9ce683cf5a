"""The policies that modems use today: `fixed`, `snr-thresholds` and `eesm-olla`."""

from typing import ClassVar

import numpy as np
from scipy.special import ndtri

from uwabench.cirs.inputs import Inputs
from uwabench.models.physics.subcarriers import SNR_DB, snr_shares
from uwabench.models.policies.playing import Links
from uwabench.models.policies.tuning import (
    SMOOTHINGS,
    Grid,
    RunningMean,
    Settings,
    TunedPolicy,
    probit,
)
from uwabench.tasks.episodes import Episodes
from uwadata.arrays import Bools, Floats, Ints
from uwasim.support.numerics import decibels

_SNR = 10 ** (SNR_DB / 10)
_BETAS = 2 ** np.arange(0, 9.5, 0.5)
_MOST_BACK_OFF_DB = 20.0


class Fixed(TunedPolicy):
    def steer(self, links: Links, mode: Ints, settings: Settings) -> None:
        for _ in range(links.n_frames):
            links.send(mode)


class SnrThresholds(TunedPolicy):
    """A mode for each span of the mean SNR. The thresholds are the best ones for training."""

    GRID: ClassVar[Grid] = {"smoothing": SMOOTHINGS}

    def measure(self, X: Inputs) -> Floats:
        return decibels(snr_shares(X) @ _SNR[:, None])

    def calibrate(self, episodes: Episodes, seen: Floats) -> None:
        snr_db = np.take_along_axis(seen.mean(axis=(2, 3)), episodes.reported, axis=1)
        self.thresholds_db = best_thresholds(snr_db.ravel(), np.vstack(list(episodes.goodput)))

    def steer(self, links: Links, mode: Ints, settings: Settings) -> None:
        snr_db = RunningMean(settings["smoothing"], 1)
        for _ in range(links.n_frames):
            link, _sent, _delivered, seen = links.send(mode)
            if len(link):
                mode[link] = (snr_db.add(link, seen) >= self.thresholds_db).sum(axis=1)


def best_thresholds(snr: Floats, goodput: Floats) -> Floats:
    """Where each mode but the first takes over, for the most `goodput` (frame, mode) in all."""
    order = np.argsort(snr)
    below = np.vstack([np.zeros(goodput.shape[1]), goodput[order].cumsum(axis=0)]).T
    # By dynamic programming: the most that the lowest k frames give with the modes so far.
    most, handovers = below[0], []
    for own in below[1:]:
        handovers.append(most - own)
        most = np.maximum.accumulate(most - own) + own
    cuts = [len(snr)]
    for gain in reversed(handovers):
        cuts.append(int(gain[: cuts[-1] + 1].argmax()))
    return np.asarray(np.r_[-np.inf, snr[order][1:], np.inf][cuts[:0:-1]])


class EesmOlla(TunedPolicy):
    """Exponential effective-SNR mapping, with outer-loop link adaptation.

    The effective SNR is -beta ln mean exp(-snr / beta), with the beta that best explains each
    mode's failures. The fastest mode is sent whose chance of failing, at that SNR less a back-off,
    is within the target. A failure raises the back-off by a step, and a success lowers it by
    target / (1 - target) steps.
    """

    GRID: ClassVar[Grid] = {
        "target": (0.1,),
        "smoothing": (1.0,),
        "step_db": (0.03, 0.1, 0.3, 1),
        "back_off_db": (-5, -4, -3, -2, -1.5, -1, -0.5, 0, 1, 2),
    }

    def measure(self, X: Inputs) -> Floats:
        mean = snr_shares(X) @ np.exp(-np.minimum(_SNR[:, None] / _BETAS, 60))
        return decibels(-_BETAS * np.log(mean))

    def calibrate(self, episodes: Episodes, seen: Floats) -> None:
        modes = range(episodes.delivered.shape[-1])
        curves = [_best_curve(seen[:, :, m], episodes.delivered[:, :, m]) for m in modes]
        beta, self.middle_db, self.width_db = np.transpose(curves)
        self.beta = beta.astype(int)

    def steer(self, links: Links, mode: Ints, settings: Settings) -> None:
        target, step_db = settings["target"], settings["step_db"]
        needed_db = self.middle_db - self.width_db * ndtri(target)[:, None]
        back_off_db = settings["back_off_db"].copy()
        effective_db = RunningMean(settings["smoothing"], len(self.beta))
        for _ in range(links.n_frames):
            link, _sent, delivered, seen = links.send(mode)
            if not len(link):
                continue
            steps = np.where(delivered, -target[link] / (1 - target[link]), 1)
            back_off_db[link] += step_db[link] * steps
            back_off_db = back_off_db.clip(-_MOST_BACK_OFF_DB, _MOST_BACK_OFF_DB)
            spare_db = effective_db.add(link, seen[:, self.beta]) - needed_db[link]
            is_safe = spare_db >= back_off_db[link, None]
            mode[link] = (is_safe * np.arange(len(self.beta))).max(axis=1)


class TunedEesmOlla(EesmOlla):
    GRID: ClassVar[Grid] = {
        **EesmOlla.GRID,
        "target": (0.02, 0.05, 0.1, 0.2, 0.3),
        "smoothing": SMOOTHINGS,
    }


class TextbookEesmOlla(EesmOlla):
    GRID: ClassVar[Grid] = {**EesmOlla.GRID, "step_db": (1,), "back_off_db": (0,)}


def _best_curve(effective_db: Floats, delivered: Bools) -> tuple[int, float, float]:
    """The index of a mode's best beta, and the middle and width of its curve of success."""
    fits = []
    for beta, snr_db in enumerate(effective_db.reshape(delivered.size, -1).T):
        terms = np.column_stack([np.ones(len(snr_db)), snr_db - snr_db.mean()])
        prior, firmness = np.array([0, 1.0]), np.array([0.01, 4])
        (offset, slope), likelihood = probit(terms, delivered.ravel(), prior, firmness)
        width_db = 1 / max(slope, 0.01)
        fits.append((likelihood, (beta, snr_db.mean() - offset * width_db, width_db)))
    return max(fits)[1]
