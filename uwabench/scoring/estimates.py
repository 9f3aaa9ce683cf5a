"""An entry's score over one task or many, with all that its interval needs."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from uwabench.scoring.bootstrap import Estimate, resampled
from uwabench.scoring.records import MEANS, Result, TaskRecord
from uwabench.scoring.seeds import by_unit
from uwadata.arrays import Floats


def task_weights(tasks: Sequence[TaskRecord]) -> Floats:
    """Each kind of task weighs the same."""
    sizes = Counter(task.spec.group for task in tasks)
    return np.array([1 / (len(sizes) * sizes[task.spec.group]) for task in tasks])


def log_score(tasks: Sequence[TaskRecord], model: str, column: str) -> Estimate:
    """The logarithm of the model's geometric mean of `column` over `tasks`.

    One fit may serve many tasks. So each seed's deviations are summed over the tasks first, and
    only then compared with those of the other seeds.
    """
    name, logs, counts = MEANS[column], [], []
    deviations: dict[int, list[Floats]] = defaultdict(list)
    for task, weight in zip(tasks, task_weights(tasks), strict=True):
        result = task.results[model]
        logs.append(weight * log_mean(task, result.sums[name]))
        if name in result.by_seed:
            counts.append(len(result.seeds))
            for seed, deviation in zip(result.seeds, _deviations(task, result, name), strict=True):
                deviations[seed].append(weight * deviation)
    values = np.sum(logs, axis=0)
    if not counts:
        return Estimate(values)
    summed = np.array([np.sum(each, axis=0) for each in deviations.values()])
    return Estimate.with_seeds(values, summed, min(counts))


def has_score(tasks: Sequence[TaskRecord], model: str, column: str) -> bool:
    return all(model in t.results and MEANS[column] in t.results[model].sums for t in tasks)


def log_mean(task: TaskRecord, sums: Floats) -> Floats:
    """Errors far below what a count can show are all alike, so that a zero has a logarithm."""
    error, rows = resampled(np.stack([sums, task.sums["rows"]]), task.unit)
    return np.asarray(np.log(np.maximum(error / rows, task.ber_floor / 10)))


def _deviations(task: TaskRecord, result: Result, name: str) -> Floats:
    """Relative ones, which to first order are those of the logarithm."""
    totals = resampled(by_unit(task, result, name), np.unique(task.unit))
    least = task.sums["rows"].sum() * task.ber_floor / 10
    return np.asarray(Estimate.deviations(totals) / np.maximum(totals.mean(axis=0), least))
