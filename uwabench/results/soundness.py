"""What can be told of stored scores without running anything: a run's, or a stranger's."""

from collections.abc import Iterable

import numpy as np

from uwabench.scoring.records import MEANS, Result, SuiteRecord, TaskRecord
from uwabench.scoring.seeds import by_unit
from uwadata.arrays import Array

_ALWAYS = {"absolute", "signed", "log", "p", "pp", "py"}
_SIGNED = {"signed", "p", "py", "pearson"}
_ROUNDING = 1e-3


def is_whole(suite: SuiteRecord) -> bool:
    """Whether it has all that the reports read, in arrays that fit each other."""
    names, metrics = {task.name for task in suite.tasks}, {task.spec.metric for task in suite.tasks}
    return (
        len(names) == len(suite.tasks) and len(metrics) == 1 and all(map(_task_fits, suite.tasks))
    )


def flaw_in(result: Result, task: TaskRecord) -> str | None:
    """Why no run of `task` could have given `result`. Without a flaw, every table can show it."""
    n_seeds = len(result.seeds)
    if result.seed != 0 or not n_seeds or result.seeds != list(range(n_seeds)):
        return "its seeds must count from 0, so that none is chosen for its score"
    if result.league == "reference":
        return "an entry cannot be a reference"
    costs = (result.fit_s, result.predict_s_a_row, result.size)
    if not all(0 <= (cost or 0) < 1e15 for cost in costs):
        return "its size or its times are impossible"
    if not _is_well_formed(result, task):
        return "some are missing, negative or of the wrong shape"
    return None if _adds_up(result, task) else "they contradict each other"


def _task_fits(task: TaskRecord) -> bool:
    rows = [each for each in (task.fold, task.row, task.ber) if each is not None]
    statistics = [data.packet_statistics for data in task.data]
    return (
        task.spec.metric.name in MEANS
        and task.sums.keys() == {"rows", "y", "yy", "dummy"}
        and "ber" in task.conditions
        and task.unit.dtype.kind in "iu"
        and task.unit.ndim == task.sample.ndim == 1
        and min(task.n_folds, len(task.unit), len(task.sample), len(task.data)) > 0
        and bool(task.unit.min() >= 0 and 0 < task.ber_floor <= 1)
        and _are_floats([*task.sums.values(), *task.conditions.values()], *task.unit.shape)
        and bool(task.sums["rows"].min() >= 1)
        and len({each.shape for each in (*rows, *task.columns.values())}) <= 1
        and all(_are_floats([each], each.size // 2, 2) for each in statistics)
        and all(_result_fits(result, task) for result in task.results.values())
    )


def _result_fits(result: Result, task: TaskRecord) -> bool:
    n_seeds, n_rows = len(set(result.seeds)), 0 if task.ber is None else task.ber.size
    ranked = MEANS[task.spec.metric.name]
    needed = {"absolute", "pearson"} if n_seeds > 1 else set()
    totals = [values for name, values in result.by_seed.items() if name != "pearson"]
    return (
        result.sums.keys() >= _ALWAYS
        and n_seeds == len(result.seeds)
        and all(abs(number or 0) < 2**63 for number in (result.size, result.seed))
        and result.by_seed.keys() - {ranked} <= needed <= {*result.by_seed}
        and (n_seeds > 1) == bool(result.by_seed)
        and _are_floats(result.sums.values(), *task.unit.shape)
        and bool(np.all(result.sums.get(ranked, 0) >= 0))  # which NaN is not
        and _are_floats([result.fold_mae, result.fold_pearson], task.n_folds)
        and _are_floats([result.sample], *task.sample.shape)
        and _are_floats(totals, n_seeds, len(np.unique(task.unit)))
        and (n_seeds < 2 or _are_floats([result.by_seed["pearson"]], n_seeds))
        and (result.predicted is None or _are_floats([result.predicted], n_rows))
        and (result.interval is None or _are_floats([result.interval], n_rows, 2))
        and all(values.shape == (n_rows,) for values in result.frames.values())
        and all(_result_fits(each, task) for each in result.repeats)
    )


def _are_floats(arrays: Iterable[Array], *shape: int) -> bool:
    return all(each.shape == shape and each.dtype.kind == "f" for each in arrays)


def _is_well_formed(result: Result, task: TaskRecord) -> bool:
    """An entry has just the sums that a run gives, and they are numbers of the right sign."""
    ranked = MEANS[task.spec.metric.name]
    played = {ranked, "failed"} if ranked == "goodput" else set()
    if result.sums.keys() - {"covered", "interval"} != _ALWAYS | played:
        return False
    if not _result_fits(result, task) or (result.by_seed and ranked not in result.by_seed):
        return False
    named = [*result.sums.items(), *result.by_seed.items()]
    arrays = [result.fold_mae, result.fold_pearson, result.sample, *(a for _, a in named)]
    if any(np.isinf(each).any() for each in arrays):
        return False
    # A policy predicts no BER, so only the sums of its play must be numbers.
    has_gaps = any(np.isnan(a).any() for name, a in named if name in played or not played)
    return not has_gaps and not any((a < 0).any() for name, a in named if name not in _SIGNED)


def _adds_up(result: Result, task: TaskRecord) -> bool:
    """The seeds' totals, the folds' errors and the bias must all fit the packets' errors."""
    mean = result.model_copy(update={"by_seed": {}})
    absolute, slack = result.sums["absolute"], 1 + _ROUNDING
    mae = absolute.sum() / task.sums["rows"].sum()
    return not (
        (np.abs(result.sums["signed"]) > absolute * slack).any()
        or mae * slack < result.fold_mae.min()
        or mae > result.fold_mae.max() * slack
    ) and all(
        np.allclose(totals.mean(axis=0), by_unit(task, mean, name), _ROUNDING, equal_nan=True)
        for name, totals in result.by_seed.items()
        if name != "pearson"
    )
