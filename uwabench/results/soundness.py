"""What can be told of a stranger's scores without running anything."""

import numpy as np

from uwabench.scoring.records import MEANS, Result, TaskRecord
from uwabench.scoring.seeds import by_unit

_ALWAYS = {"absolute", "signed", "log", "p", "pp", "py"}
_SIGNED = {"signed", "p", "py", "pearson"}
_ROUNDING = 1e-3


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


def _is_well_formed(result: Result, task: TaskRecord) -> bool:
    ranked, n_seeds = MEANS[task.spec.metric.name], len(result.seeds)
    played = {ranked, "failed"} if ranked == "goodput" else set()
    if result.sums.keys() - {"covered", "interval"} != _ALWAYS | played:
        return False
    shapes = dict.fromkeys(["absolute", ranked], (n_seeds, len(np.unique(task.unit))))
    by_seed = {**shapes, "pearson": (n_seeds,)} if n_seeds > 1 else {}
    if {name: values.shape for name, values in result.by_seed.items()} != by_seed:
        return False
    expected = [
        *((sums, task.unit.shape) for sums in result.sums.values()),
        *((each, (task.n_folds,)) for each in (result.fold_mae, result.fold_pearson)),
        *((each, each.shape) for each in result.by_seed.values()),
        (result.sample, task.sample.shape),
    ]
    if any(a.shape != shape or a.dtype.kind != "f" or np.isinf(a).any() for a, shape in expected):
        return False
    named = [*result.sums.items(), *result.by_seed.items()]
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
