"""A paired bootstrap over units, and the intervals, ties and ranks that follow from it.

It is a Bayesian bootstrap: a draw gives each unit an exponential weight. A unit has the same
weights for every model and in every task that tests it, so comparisons are paired, and tasks that
share packets do not pass for independent evidence. Weather does not stop at a unit's edge, so
neighbours' weights overlap, as they do in a moving-block bootstrap.

Seeds are a second random factor, crossed with the units. Their variance is added to the
bootstrap's, less the part that both have counted, and Satterthwaite's rule gives the freedom.
"""

from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from scipy import special
from threadpoolctl import ThreadpoolController

from uwabench.tasks.families import MAX_UNITS
from uwadata.arrays import Array, Bools, Floats, Ints

N_DRAWS = 2000
BLOCK_UNITS = 3
FEWEST_UNITS = 10
ALPHA = 0.05


def on_one_thread() -> AbstractContextManager[object]:
    """The products of a ranking are small, and on a busy machine BLAS's threads would only wait."""
    limit: AbstractContextManager[object] = _thread_pools().limit(limits=1, user_api="blas")
    return limit


def resampled(per_packet: Floats, unit: Ints) -> Floats:
    """Weighted totals of `per_packet` (... x packets), as ... x (1 + draws). The first is plain."""
    membership, weights = _design(unit.astype(np.int64).tobytes())
    return np.asarray(per_packet @ membership @ weights)


def unit_weights(unit: Ints) -> Floats:
    """Those of the distinct units in rising order, as units x (1 + draws)."""
    return _design(unit.astype(np.int64).tobytes())[1]


@dataclass(frozen=True)
class Estimate:
    """A row for each model. In `values`, it has an estimate and then that estimate's draws.

    `training` has three terms, each of which adds up over independent entries: the variance that
    is due to the seeds, the part of it that the draws show too, and its square over its freedom.
    """

    values: Floats
    training: Floats

    @classmethod
    def of(cls, values: Floats, deviations: Floats, owner: Ints, n_seeds: Ints) -> "Estimate":
        """`deviations` has a row for each seed of any model with several, and `owner` says whose.

        Each deviation is followed by its draws, if there are any.
        """
        variance = np.bincount(owner, deviations[:, 0] ** 2, len(values))
        shared = np.bincount(owner, _variance(deviations[:, 1:]), len(values))
        doubt = variance**2 / np.maximum(n_seeds - 1, 1)
        return cls(values, np.column_stack([variance, shared, doubt]))

    @property
    def value(self) -> Floats:
        return self.values[:, 0]

    def __getitem__(self, rows: Sequence[int]) -> "Estimate":
        return Estimate(self.values[list(rows)], self.training[list(rows)])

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
        units = [set(unit.tolist()) for unit in tasks]
        fewest = min(map(len, units))
        if fewest < FEWEST_UNITS:
            return cls(np.nan, np.nan)
        by_dataset = Counter(unit // MAX_UNITS for unit in set().union(*units))
        overlap = _centred_overlap(max(fewest, min(by_dataset.values())))
        return cls(
            widening=np.sqrt((fewest + BLOCK_UNITS) / np.trace(_centred_overlap(fewest))),
            freedom=np.trace(overlap) ** 2 / np.trace(overlap @ overlap),  # Satterthwaite's
        )

    def margin(self, estimate: Estimate) -> Floats:
        """How far each estimate is from its 95% limits."""
        error, freedom = self._spread(_variance(estimate.values[:, 1:]), estimate.training)
        return np.asarray(special.stdtrit(freedom, 1 - ALPHA / 2) * error)

    def limits(self, estimate: Estimate) -> Floats:
        """The lower ones, and then the upper ones."""
        return np.asarray(estimate.value + np.outer([-1, 1], self.margin(estimate)))

    def p_values(self, estimate: Estimate) -> Floats:
        """Two-sided, for each pair of models to be equal, in the order of `np.triu_indices`."""
        first, second = _pairs(len(estimate.values))
        draws = estimate.values[:, 1:]
        centred = draws - draws.mean(axis=1, keepdims=True)
        covariance = centred @ centred.T / N_DRAWS
        error, freedom = self._spread(
            covariance[first, first] + covariance[second, second] - 2 * covariance[first, second],
            estimate.training[first] + estimate.training[second],
        )
        gap = np.abs(estimate.value[first] - estimate.value[second])
        # The least standard error keeps a gap of mere rounding from counting.
        return np.asarray(2 * special.stdtr(freedom, -gap / np.maximum(error, 1e-6)))

    def _spread(self, of_draws: Floats, training: Floats) -> tuple[Floats, Floats]:
        """The standard error and its degrees of freedom, from the variance of the draws."""
        of_seeds, shared, doubt = training.T
        of_units = np.maximum(of_draws - shared, 0) * self.widening**2
        variance = of_units + of_seeds
        with np.errstate(invalid="ignore", divide="ignore"):
            freedom = variance**2 / (of_units**2 / self.freedom + doubt)
        return np.sqrt(variance), np.where(doubt > 0, freedom, self.freedom)


def ranks(errors: Estimate, student: StudentT) -> dict[str, Array]:
    """Each model's `rank`, whether it is `tied`, and the best and worst place that the data allow.

    Going down the order, a model ties with the group above unless one of them beats it.
    With too few units to test, any difference counts and there are no limits on a place.
    """
    estimate = errors.value
    tested = np.isfinite(student.freedom)
    beats = estimate[:, None] < estimate[None, :]
    if tested and len(estimate) > 1:
        beats &= _differ(errors, student)
    rank = np.zeros(len(estimate), int)
    group: list[int] = []
    beaten_by = beats.T.tolist()
    for place, model in enumerate(np.argsort(estimate, kind="stable").tolist(), start=1):
        if any(beaten_by[model][other] for other in group):
            group = []
        rank[model] = place - len(group)
        group.append(model)
    limits = {"rank_best": 1 + beats.sum(axis=0), "rank_worst": len(rank) - beats.sum(axis=1)}
    return {"rank": rank, "tied": np.bincount(rank)[rank] > 1} | (limits if tested else {})


def holm(p_values: Floats) -> Floats:
    """Adjusted, so that the chance of any true hypothesis falling below a level is that level."""
    order = np.argsort(p_values)
    raised = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.asarray(np.minimum(raised, 1)[np.argsort(order)])


def _differ(errors: Estimate, student: StudentT) -> Bools:
    """A t-test of every pair, with Holm's correction."""
    n_models = len(errors.values)
    differ = np.zeros((n_models, n_models), bool)
    differ[_pairs(n_models)] = holm(student.p_values(errors)) <= ALPHA
    return differ | differ.T


@cache
def _thread_pools() -> Any:
    return ThreadpoolController()


@cache
def _pairs(n_models: int) -> tuple[Ints, Ints]:
    return np.triu_indices(n_models, k=1)


def _variance(draws: Floats) -> Floats:
    """Of each row, or zero where there are no draws. `np.var` takes twice as long."""
    n_draws = draws.shape[1] or 1
    centred = draws - draws.sum(axis=1, keepdims=True) / n_draws
    return np.asarray(np.vecdot(centred, centred) / n_draws)


@cache
def _centred_overlap(n_units: int) -> Floats:
    """The correlation of the units' weights, after the mean over units is taken out."""
    apart = np.abs(np.subtract.outer(np.arange(n_units), np.arange(n_units)))
    correlation = np.maximum(0, 1 - apart / BLOCK_UNITS)
    return np.asarray(correlation - correlation.mean(axis=0))


@lru_cache(maxsize=64)
def _design(unit: bytes) -> tuple[Floats, Floats]:
    """Packets by units, and units by draws. Every model on a task has the same."""
    units, index = np.unique(np.frombuffer(unit, np.int64), return_inverse=True)
    weights = np.ones((len(units), 1 + N_DRAWS))
    for row, first in zip(weights, units.tolist(), strict=True):
        row[1:] = sum(map(_share, range(first, first + BLOCK_UNITS)))
    return np.eye(len(units))[index], weights


@lru_cache(maxsize=1024)
def _share(block: int) -> Floats:
    """What a block adds to the weight of each of its units, in every draw."""
    return np.random.default_rng(block).standard_gamma(1 / BLOCK_UNITS, N_DRAWS)
