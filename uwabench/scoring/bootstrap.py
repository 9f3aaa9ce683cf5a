"""A paired bootstrap over units, and the intervals, ties and ranks that follow from it.

It is a Bayesian bootstrap: a draw gives each unit an exponential weight. A unit has the same
weights for every model and in every task that tests it, so comparisons are paired, and tasks that
share packets do not pass for independent evidence. Weather does not stop at a unit's edge, so
neighbours' weights overlap, as they do in a moving-block bootstrap.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from uwabench.tasks.task import MAX_UNITS
from uwadata.arrays import Bools, Floats, Ints

N_DRAWS = 2000
BLOCK_UNITS = 3
FEWEST_UNITS = 10
ALPHA = 0.05


def resampled(per_packet: Floats, unit: Ints) -> Floats:
    """Weighted totals of `per_packet` (... x packets), as ... x (1 + draws). The first is plain."""
    units, index = np.unique(unit, return_inverse=True)
    weights = np.stack([_weights(int(each)) for each in units])
    return np.asarray(per_packet @ np.eye(len(units))[index] @ weights)


@dataclass(frozen=True)
class StudentT:
    """How to read the spread of draws over so few units. Both are NaN if they are too few.

    `widening` removes the bias of the spread, and `freedom` is for Student's t.
    """

    widening: float
    freedom: float

    @classmethod
    def of(cls, tasks: Sequence[Ints]) -> "StudentT":
        """From the units of each task that is averaged. The least informative dataset decides."""
        fewest = min(len(np.unique(unit)) for unit in tasks)
        if fewest < FEWEST_UNITS:
            return cls(np.nan, np.nan)
        by_dataset = np.unique(np.unique(np.concatenate(tasks)) // MAX_UNITS, return_counts=True)[1]
        overlap = _centred_overlap(max(fewest, by_dataset.min()))
        return cls(
            widening=np.sqrt((fewest + BLOCK_UNITS) / np.trace(_centred_overlap(fewest))),
            freedom=np.trace(overlap) ** 2 / np.trace(overlap @ overlap),  # Satterthwaite's
        )

    def standard_error(self, values: Floats) -> Floats:
        """Of an estimate that is followed, along the last axis, by its draws."""
        return np.asarray(values[..., 1:].std(axis=-1) * self.widening)

    def margin(self, values: Floats) -> Floats:
        """What to add to the estimate for its 95% limits."""
        t = special.stdtrit(self.freedom, [ALPHA / 2, 1 - ALPHA / 2])
        return np.asarray(t * self.standard_error(values))


@dataclass(frozen=True)
class Ranks:
    """Tied models share a `rank`. The data allow each model any place from `best` to `worst`."""

    rank: Ints
    tied: Bools
    best: Floats
    worst: Floats


def ranks(errors: Floats, student: StudentT) -> Ranks:
    """Rank models by `errors`, models x (1 + draws).

    Going down the order, a model ties with the group above unless one of them beats it.
    With too few units to test, any difference counts and there are no limits on a place.
    """
    estimate = errors[:, 0]
    tested = np.isfinite(student.freedom)
    beats = estimate[:, None] < estimate[None, :]
    if tested:
        beats &= _differ(errors, student)
    rank = np.zeros(len(errors), int)
    group: list[int] = []
    for place, model in enumerate(np.argsort(estimate, kind="stable"), start=1):
        if beats[group, model].any():
            group = []
        rank[model] = place - len(group)
        group.append(model)
    known = 1.0 if tested else np.nan
    tied = np.bincount(rank)[rank] > 1
    return Ranks(rank, tied, known * (1 + beats.sum(0)), known * (len(rank) - beats.sum(1)))


def holm(p_values: Floats) -> Bools:
    """Which hypotheses fall, with at most an ALPHA chance that any true one does."""
    order = np.argsort(p_values)
    passed = p_values[order] <= ALPHA / np.arange(len(order), 0, -1)
    return np.asarray(np.logical_and.accumulate(passed)[np.argsort(order)])


def _differ(errors: Floats, student: StudentT) -> Bools:
    """A t-test of every pair on the bootstrap's standard error, with Holm's correction."""
    first, second = np.triu_indices(len(errors), k=1)
    gaps = errors[first] - errors[second]
    # The least standard error keeps a gap of mere rounding from counting.
    t = np.abs(gaps[:, 0]) / np.maximum(student.standard_error(gaps), 1e-6)
    differ = np.zeros((len(errors), len(errors)), bool)
    differ[first, second] = holm(2 * special.stdtr(student.freedom, -t))
    return differ | differ.T


def _centred_overlap(n_units: int) -> Floats:
    """The correlation of the units' weights, after the mean over units is taken out."""
    apart = np.abs(np.subtract.outer(np.arange(n_units), np.arange(n_units)))
    correlation = np.maximum(0, 1 - apart / BLOCK_UNITS)
    return np.asarray(correlation - correlation.mean(axis=0))


@lru_cache(maxsize=1024)
def _weights(unit: int) -> Floats:
    blocks = (np.random.default_rng(block) for block in range(unit, unit + BLOCK_UNITS))
    shares = [rng.gamma(1 / BLOCK_UNITS, size=N_DRAWS) for rng in blocks]
    return np.concatenate([[1.0], np.sum(shares, axis=0)])
