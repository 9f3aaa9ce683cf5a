"""A paired bootstrap over units, and the intervals, ties and ranks that follow from it.

It is a Bayesian bootstrap: a draw gives each unit an exponential weight. A unit has the same
weights for every model and in every task that tests it, so comparisons are paired, and tasks that
share packets do not pass for independent evidence. Weather does not stop at a unit's edge, so
neighbours' weights overlap, as they do in a moving-block bootstrap.

Seeds are a second random factor, crossed with the units. Their variance is added to the
bootstrap's, less the part that both have counted, and Satterthwaite's rule gives the freedom.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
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
    membership, weights = _design(unit.astype(np.int64).tobytes())
    return np.asarray(per_packet @ membership @ weights)


@lru_cache(maxsize=64)
def _design(unit: bytes) -> tuple[Floats, Floats]:
    """Packets by units, and units by draws. Every model on a task has the same."""
    units, index = np.unique(np.frombuffer(unit, np.int64), return_inverse=True)
    return np.eye(len(units))[index], np.stack([_weights(int(each)) for each in units])


@dataclass(frozen=True)
class Estimate:
    """Along the last axis, `values` has an estimate and then its draws.

    `training` has three terms, each of which adds up over independent entries: the variance that
    is due to the seeds, the part of it that the draws show too, and its square over its freedom.
    """

    values: Floats
    training: Floats = field(default_factory=lambda: np.zeros(3))

    @staticmethod
    def deviations(by_seed: Floats) -> Floats:
        """From the mean over seeds, scaled so that their squares sum to that mean's variance."""
        n_seeds = len(by_seed)
        return np.asarray((by_seed - by_seed.mean(axis=0)) / np.sqrt(n_seeds * (n_seeds - 1)))

    @classmethod
    def with_seeds(cls, values: Floats, deviations: Floats, n_seeds: int) -> "Estimate":
        """Each seed's deviation is followed by its draws, if there are any."""
        variance, draws = np.square(deviations[:, 0]).sum(), deviations[:, 1:]
        shared = draws.var(axis=1).sum() if draws.size else 0
        return cls(values, np.array([variance, shared, variance**2 / (n_seeds - 1)]))

    @classmethod
    def stack(cls, each: Sequence["Estimate"]) -> "Estimate":
        return cls(np.stack([e.values for e in each]), np.stack([e.training for e in each]))

    @property
    def value(self) -> Floats:
        return self.values[..., 0]

    def __getitem__(self, index: Ints) -> "Estimate":
        return Estimate(self.values[index], self.training[index])

    def __neg__(self) -> "Estimate":
        return Estimate(-self.values, self.training)

    def __sub__(self, other: "Estimate") -> "Estimate":
        """Paired in the units, but not in the seeds: one number starts two models differently."""
        return Estimate(self.values - other.values, self.training + other.training)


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

    def margin(self, estimate: Estimate) -> Floats:
        """What to add to one estimate for its 95% limits."""
        error, freedom = self._spread(estimate)
        return np.asarray(special.stdtrit(freedom, [ALPHA / 2, 1 - ALPHA / 2]) * error)

    def p_value(self, gap: Estimate) -> Floats:
        """Two-sided, for a true gap of zero."""
        error, freedom = self._spread(gap)
        # The least standard error keeps a gap of mere rounding from counting.
        return np.asarray(2 * special.stdtr(freedom, -np.abs(gap.value) / np.maximum(error, 1e-6)))

    def _spread(self, estimate: Estimate) -> tuple[Floats, Floats]:
        """The standard error and its degrees of freedom."""
        of_seeds, shared, doubt = estimate.training.T
        of_units = np.maximum(estimate.values[..., 1:].var(axis=-1) - shared, 0) * self.widening**2
        variance = of_units + of_seeds
        with np.errstate(invalid="ignore", divide="ignore"):
            freedom = variance**2 / (of_units**2 / self.freedom + doubt)
        return np.sqrt(variance), np.where(doubt > 0, freedom, self.freedom)


@dataclass(frozen=True)
class Ranks:
    """Tied models share a `rank`. The data allow each model any place from `best` to `worst`."""

    rank: Ints
    tied: Bools
    best: Floats
    worst: Floats


def ranks(errors: Estimate, student: StudentT) -> Ranks:
    """Rank models by `errors`, which has one estimate for each.

    Going down the order, a model ties with the group above unless one of them beats it.
    With too few units to test, any difference counts and there are no limits on a place.
    """
    estimate = errors.value
    tested = np.isfinite(student.freedom)
    beats = estimate[:, None] < estimate[None, :]
    if tested:
        beats &= _differ(errors, student)
    rank = np.zeros(len(estimate), int)
    group: list[int] = []
    for place, model in enumerate(np.argsort(estimate, kind="stable"), start=1):
        if beats[group, model].any():
            group = []
        rank[model] = place - len(group)
        group.append(model)
    known = 1.0 if tested else np.nan
    tied = np.bincount(rank)[rank] > 1
    return Ranks(rank, tied, known * (1 + beats.sum(0)), known * (len(rank) - beats.sum(1)))


def holm(p_values: Floats) -> Floats:
    """Adjusted, so that the chance of any true hypothesis falling below a level is that level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(raised, 1)[np.argsort(order)])


def _differ(errors: Estimate, student: StudentT) -> Bools:
    """A t-test of every pair, with Holm's correction."""
    n_models = len(errors.values)
    first, second = np.triu_indices(n_models, k=1)
    differ = np.zeros((n_models, n_models), bool)
    differ[first, second] = holm(student.p_value(errors[first] - errors[second])) <= ALPHA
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
