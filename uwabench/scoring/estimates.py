"""Every entry's score over one task or many, with all that its interval needs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from uwabench.scoring.bootstrap import N_DRAWS, Estimate, resampled, unit_weights
from uwabench.scoring.records import MEANS, Result, TaskRecord
from uwadata.arrays import Floats, Ints

Key = TypeVar("Key")


@dataclass(frozen=True)
class LogScores:
    """The logarithms of some models' scores. Along a row, a value is followed by its draws.

    `values` has a row for each of `models`. `deviations` has one for each of `fits`, which are
    the seeds of those models that have several: how far that seed lies from the model's mean.
    """

    models: list[str]
    values: Floats
    fits: list[tuple[str, int]]
    deviations: Floats
    n_seeds: Mapping[str, int]

    @cached_property
    def estimate(self) -> Estimate:
        owner = np.array([self.models.index(model) for model, _ in self.fits], int)
        n_seeds = np.array([self.n_seeds.get(model, 1) for model in self.models])
        return Estimate.of(self.values, self.deviations, owner, n_seeds)


def log_scores(task: TaskRecord, column: str) -> LogScores:
    """For each model that has the score `column` on the task."""
    name = MEANS[column]
    results = {model: result for model, result in task.results.items() if name in result.sums}
    totals = resampled(per_packet(task, results.values(), name), task.unit)
    totals /= resampled(task.sums["rows"], task.unit)
    values = np.log(np.maximum(totals, least_mean(task), out=totals), out=totals)

    seeded = {model: result for model, result in results.items() if name in result.by_seed}
    weights = unit_weights(task.unit)
    by_unit = _stacked([row for r in seeded.values() for row in r.by_seed[name]], len(weights))
    means, gaps, owner = _about_means(by_unit, np.array([r.n_seeds for r in seeded.values()], int))
    # Relative deviations are, to first order, those of the logarithm.
    deviations = gaps @ weights
    deviations /= np.maximum(means @ weights, task.sums["rows"].sum() * least_mean(task))[owner]
    fits = [(model, seed) for model, result in seeded.items() for seed in result.seeds]
    return LogScores(list(results), values, fits, deviations, Counter(model for model, _ in fits))


class GeometricMean:
    """Of the scores of tasks, which are added one by one, as all their draws would fill memory.

    One fit may serve many tasks. So each seed's deviations are summed over the tasks first, and
    only then compared with those of the other seeds.
    """

    def __init__(self) -> None:
        self._tasks: list[list[str]] = []
        self._values: dict[str, Floats] = {}
        self._deviations: dict[tuple[str, int], Floats] = {}
        self._n_seeds: dict[str, int] = {}

    def add(self, scores: LogScores, weight: float) -> None:
        self._tasks.append(scores.models)
        _add_rows(self._values, scores.models, weight * scores.values)
        _add_rows(self._deviations, scores.fits, weight * scores.deviations)
        for model, count in scores.n_seeds.items():
            self._n_seeds[model] = min(count, self._n_seeds.get(model, count))

    def result(self) -> LogScores:
        """For the models that have every task."""
        models = [model for model in self._values if all(model in each for each in self._tasks)]
        fits = [fit for fit in self._deviations if fit[0] in models]
        values = _stacked([self._values[model] for model in models], 1 + N_DRAWS)
        deviations = _stacked([self._deviations[fit] for fit in fits], 1 + N_DRAWS)
        return LogScores(models, values, fits, deviations, self._n_seeds)


def mean_log_scores(tasks: Sequence[TaskRecord], column: str) -> LogScores:
    """The logarithm of each model's geometric mean of `column` over `tasks`."""
    mean = GeometricMean()
    for task, weight in zip(tasks, task_weights(tasks), strict=True):
        mean.add(log_scores(task, column), weight)
    return mean.result()


def task_weights(tasks: Sequence[TaskRecord]) -> Floats:
    """Each kind of task weighs the same."""
    sizes = Counter(task.spec.group for task in tasks)
    return np.array([1 / (len(sizes) * sizes[task.spec.group]) for task in tasks])


def correlation(task: TaskRecord) -> tuple[Floats, Estimate]:
    """Each result's Pearson r, and its Fisher transform, on which the interval is made."""
    results = list(task.results.values())
    rows, y, yy = resampled(np.array([task.sums[name] for name in ("rows", "y", "yy")]), task.unit)
    p, pp, py = (resampled(per_packet(task, results, n), task.unit) for n in ("p", "pp", "py"))
    with np.errstate(divide="ignore", invalid="ignore"):
        py -= p * (y / rows)
        pp -= np.square(p, out=p) / rows
        pp *= yy - y**2 / rows
        py /= np.sqrt(pp, out=pp)
    # A constant that differs from fold to fold would show a correlation that is not there.
    py[np.isnan(_stacked([r.fold_pearson for r in results], task.n_folds)).all(axis=1)] = np.nan
    by_seed = [result.by_seed.get("pearson", np.empty(0)) for result in results]
    n_seeds = np.array([len(each) for each in by_seed], int)
    _, gaps, owner = _about_means(_fisher(np.concatenate([[], *by_seed]))[:, None], n_seeds)
    return py[:, 0].clip(-1, 1), Estimate.of(_fisher(py), gaps, owner, n_seeds)


def per_packet(task: TaskRecord, results: Iterable[Result], name: str) -> Floats:
    """One of the results' sums, as results by packets."""
    return _stacked([result.sums[name] for result in results], len(task.unit))


def least_mean(task: TaskRecord) -> float:
    """Errors far below what a count can show are all alike, so that a zero has a logarithm."""
    return task.ber_floor / 10


def _about_means(values: Floats, n_seeds: Ints) -> tuple[Floats, Floats, Ints]:
    """Each model's mean over its next `n_seeds` rows, and each row's deviation and model.

    The deviations are scaled so that their squares sum to the variance of the model's mean.
    """
    owner = np.repeat(np.arange(len(n_seeds)), n_seeds)
    n = n_seeds[owner, None]
    means = np.zeros((len(n_seeds), values.shape[1]))
    np.add.at(means, owner, values / n)
    return means, (values - means[owner]) / np.sqrt(n * (n - 1)), owner


def _fisher(pearson: Floats) -> Floats:
    within = pearson.clip(-1 + 1e-12, 1 - 1e-12)
    return np.asarray(np.arctanh(within, out=within))


def _stacked(rows: Sequence[Floats], width: int) -> Floats:
    return np.array(rows, float).reshape(-1, width)


def _add_rows(totals: dict[Key, Floats], keys: Sequence[Key], rows: Floats) -> None:
    for key, row in zip(keys, rows, strict=True):
        if key in totals:
            totals[key] += row
        else:
            totals[key] = row
