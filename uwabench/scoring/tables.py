"""The two tables of a suite: every model on every task, and every model overall."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from math import nan
from operator import attrgetter
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from uwabench.scoring import bootstrap
from uwabench.scoring.bootstrap import StudentT
from uwabench.scoring.estimates import (
    GeometricMean,
    LogScores,
    correlation,
    least_mean,
    log_scores,
    per_packet,
    task_weights,
)
from uwabench.scoring.records import MEANS, League, Result, SuiteRecord, TaskRecord
from uwabench.tasks.families import Metric
from uwadata.arrays import Array, Floats

if TYPE_CHECKING:
    import pandas as pd

LEAGUES = get_args(League)
AVERAGED = ["pearson", "log_error", "bias", "coverage", "interval_score", "fit_s", "predict_us"]
GEOMETRIC = {"mae", "goodput"}  # these have intervals, and a geometric mean over tasks
RANK_COLUMNS = ["rank", "tied", "rank_best", "rank_worst"]
POLICY_COLUMNS = [
    *("goodput", "goodput_low", "goodput_high", "gain", "gain_low", "gain_high", "failed_share")
]
ENTRY_COLUMNS = ["seeds", "size", "own", "author", "link", "verified"]
TASK_COLUMNS = [
    *("task", "model", "mae", "mae_low", "mae_high", "pearson", "pearson_low", "pearson_high"),
    *("skill", *AVERAGED[1:], *RANK_COLUMNS, "league", "status", "reason", "suite", "family"),
    *("kind", "trained_on_kind", "data_identity", "folds", "units", "seed", "origin"),
    *POLICY_COLUMNS,
    "dev",
    *ENTRY_COLUMNS,
]
OVERALL_COLUMNS = [
    *("suite", "league", *RANK_COLUMNS, "model", "mae", "mae_low", "mae_high", "skill"),
    *("worst_site_mae", *AVERAGED, "tasks_missing", "kind", *POLICY_COLUMNS),
    *("dev", "origin", *ENTRY_COLUMNS),
]


@dataclass(slots=True)
class Row:
    """A model on a task, or overall. The fields are the columns of both tables.

    The reports read rows, as pandas would take longer to import than the ranking takes.
    """

    suite: str
    dev: bool
    kind: str
    model: str
    league: League
    own: bool
    # Only on a task
    task: str = ""
    family: str = ""
    trained_on_kind: str = ""
    data_identity: str = ""
    folds: int = 0
    units: int = 0
    status: str = "ok"
    reason: str | None = None
    seed: int | None = None
    pearson_low: float = nan
    pearson_high: float = nan
    # Only overall
    tasks_missing: int = 0
    worst_site_mae: float = nan
    # In both
    rank: int | None = None
    tied: bool | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    mae: float = nan
    mae_low: float = nan
    mae_high: float = nan
    skill: float = nan
    pearson: float = nan
    log_error: float = nan
    bias: float = nan
    coverage: float = nan
    interval_score: float = nan
    fit_s: float = nan
    predict_us: float = nan
    goodput: float = nan
    goodput_low: float = nan
    goodput_high: float = nan
    gain: float = nan
    gain_low: float = nan
    gain_high: float = nan
    failed_share: float = nan
    origin: str | None = None
    seeds: int | None = None
    size: int | None = None
    author: str | None = None
    link: str | None = None
    verified: bool | None = None


Rows = Mapping[str, Row]  # by model


def ranked_rows(suite: SuiteRecord) -> tuple[list[Rows], Rows]:
    """Those of each task, and the overall ones, each in the order of the ranking.

    A model with no result on a task has its status and reason there, and no overall score or rank.
    """
    by_task, means = [], {name: GeometricMean() for name in ("mae", suite.metric.name)}
    with bootstrap.on_one_thread():
        for task, weight in zip(suite.tasks, task_weights(suite.tasks), strict=True):
            logs = {name: log_scores(task, name) for name in means}
            by_task.append(_task_rows(suite, task, logs))
            for name, mean in means.items():
                mean.add(logs[name], weight)
        return by_task, _overall_rows(suite, by_task, {n: m.result() for n, m in means.items()})


def data_frame(rows: Iterable[Row], columns: Sequence[str]) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(map(attrgetter(*columns), rows), columns=list(columns))
    whole = table.columns.intersection(["rank", "rank_best", "rank_worst", "seed", "seeds", "size"])
    return table.astype(dict.fromkeys(whole, "Int64") | {"tied": "boolean", "verified": "boolean"})


def _task_rows(suite: SuiteRecord, task: TaskRecord, logs: Mapping[str, LogScores]) -> Rows:
    about: dict[str, Any] = {
        "task": task.name,
        "family": task.spec.group,
        "trained_on_kind": " and ".join(task.trained_on),
        "data_identity": task.data[0].identity,
        "folds": task.n_folds,
        "units": len(set(task.unit.tolist())),
    }
    rows = {
        model: Row(suite.name, suite.dev, task.data[0].kind, model, each.league, each.own, **about)
        for model, each in (task.absences | task.results).items()
    }
    for model in task.absences.keys() - task.results.keys():
        row, absence = rows[model], task.absences[model]
        row.status, row.reason, row.seed = absence.status, absence.reason, absence.seed
    for model, result in task.results.items():
        row = rows[model]
        _describe(row, [result])
        row.seed = result.seed
        if result.fit_s is not None:
            row.fit_s = result.fit_s
        if result.predict_s_a_row is not None:
            row.predict_us = 1e6 * result.predict_s_a_row

    student, n_rows = StudentT.of([task.unit]), task.sums["rows"].sum(dtype=float)
    for column, name in MEANS.items():
        if scored := {m: result for m, result in task.results.items() if name in result.sums}:
            means = per_packet(task, scored.values(), name).sum(axis=1) / n_rows
            _fill(rows, scored, column, means)
            if column in GEOMETRIC & logs.keys():
                factor = np.exp(student.margin(logs[column].estimate))
                _fill_limits(rows, scored, column, means / factor, means * factor)
            if column == "mae" and (dummy := _dummy_mae(task)):
                _fill(rows, scored, "skill", 1 - means / dummy)
    pearson, fisher = correlation(task)
    _fill(rows, task.results, "pearson", pearson)
    _fill_limits(rows, task.results, "pearson", *np.tanh(student.limits(fisher)))
    return _ranked(rows, logs[suite.metric.name], student, suite.metric)


def _overall_rows(
    suite: SuiteRecord, by_task: Sequence[Rows], logs: Mapping[str, LogScores]
) -> Rows:
    rows, kinds = {}, suite.kinds
    for model, first in ((m, row) for each in by_task for m, row in each.items()):
        if model not in rows:
            rows[model] = Row(suite.name, suite.dev, kinds, model, first.league, first.own)
    for model, row in rows.items():
        results = [task.results[model] for task in suite.tasks if model in task.results]
        row.tasks_missing = len(suite.tasks) - len(results)
        if results:
            _describe(row, results)

    student, weights = StudentT.of([task.unit for task in suite.tasks]), task_weights(suite.tasks)
    for column in GEOMETRIC & logs.keys():
        models, estimate = logs[column].models, logs[column].estimate
        _fill(rows, models, column, np.exp(estimate.value))
        _fill_limits(rows, models, column, *np.exp(student.limits(estimate)))
    whole = logs["mae"].models

    def on_tasks(column: str) -> Floats:
        return np.array([[getattr(each[model], column) for model in whole] for each in by_task])

    for column in (*AVERAGED, "failed_share"):
        _fill(rows, whole, column, weights @ on_tasks(column))
    dummy = weights @ np.log([max(_dummy_mae(task), least_mean(task)) for task in suite.tasks])
    _fill(rows, whole, "skill", 1 - np.exp(logs["mae"].values[:, 0] - dummy))
    sites = np.array([t.name if t.spec.family == "stress" else t.data[0].name for t in suite.tasks])
    mae = on_tasks("mae")
    by_site = [mae[sites == site].mean(axis=0) for site in set(sites)]
    _fill(rows, whole, "worst_site_mae", np.max(by_site, axis=0))
    return _ranked(rows, logs[suite.metric.name], student, suite.metric)


def _dummy_mae(task: TaskRecord) -> float:
    return float(task.sums["dummy"].sum(dtype=float) / task.sums["rows"].sum(dtype=float))


def _describe(row: Row, results: Sequence[Result]) -> None:
    """Whose an entry is. Over several tasks it has its largest size and its fewest seeds."""
    first = results[0]
    row.origin, row.own, row.verified = first.origin, first.own, first.verified
    row.author, row.link = first.author, first.link
    row.seeds = min([len(each.seeds) for each in results if each.seeds], default=None)
    row.size = max([each.size for each in results if each.size is not None], default=None)


def _ranked(rows: Rows, scores: LogScores, student: StudentT, metric: Metric) -> Rows:
    """The rows in order, with their ranks and their gains over the metric's baseline, if any."""
    models, losses = scores.models, -scores.estimate if metric.higher_is_better else scores.estimate
    if metric.baseline in models:
        lead = losses[[models.index(metric.baseline)]] - losses
        _fill(rows, models, "gain", np.expm1(lead.value))
        _fill_limits(rows, models, "gain", *np.expm1(student.limits(lead)))
    leagues = defaultdict(list)
    for number, model in enumerate(models):
        leagues[rows[model].league].append(number)
    leagues.pop("reference", None)
    for numbers in leagues.values():
        for column, values in bootstrap.ranks(losses[numbers], student).items():
            _fill(rows, [models[number] for number in numbers], column, values)
    loss = dict(zip(models, losses.value.tolist(), strict=True))
    order = sorted(rows, key=lambda m: (LEAGUES.index(rows[m].league), loss.get(m, np.inf)))
    return {model: rows[model] for model in order}


def _fill(rows: Rows, models: Iterable[str], column: str, values: Array) -> None:
    for model, value in zip(models, values.tolist(), strict=True):
        setattr(rows[model], column, value)


def _fill_limits(rows: Rows, models: Iterable[str], column: str, low: Floats, high: Floats) -> None:
    _fill(rows, models, f"{column}_low", low)
    _fill(rows, models, f"{column}_high", high)
