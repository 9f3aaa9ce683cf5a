"""The two tables of a suite: every model on every task, and every model overall."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from uwabench.scoring import bootstrap
from uwabench.scoring.bootstrap import Estimate, StudentT
from uwabench.scoring.estimates import has_score, log_mean, log_score, task_weights
from uwabench.scoring.records import MEANS as MEANS
from uwabench.scoring.records import League, Result, SuiteRecord, TaskRecord
from uwadata.arrays import Floats

LEAGUES = get_args(League)
AVERAGED = ["pearson", "log_error", "bias", "coverage", "interval_score", "fit_s", "predict_us"]
GEOMETRIC = ["mae", "goodput"]  # these have intervals, and a geometric mean over tasks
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

Row = dict[str, Any]


def task_table(suite: SuiteRecord) -> pd.DataFrame:
    """A row for each task and model. A model with no result there has its status and reason."""
    rows = [
        {"suite": suite.name, "dev": suite.dev, **row}
        for task in suite.tasks
        for row in _task_rows(task)
    ]
    return _typed(pd.DataFrame(rows, columns=TASK_COLUMNS))


def overall_table(suite: SuiteRecord, by_task: pd.DataFrame) -> pd.DataFrame:
    """A row for each model. Its `mae` and `goodput` are geometric means, with families alike.

    A model that lacks any task has no mean and no rank.
    """
    weights = task_weights(suite.tasks)
    student = StudentT.of([task.unit for task in suite.tasks])
    dummy = weights @ [log_mean(task, task.sums["dummy"])[0] for task in suite.tasks]
    sites = [
        task.name if task.spec.family == "stress" else task.data[0].name for task in suite.tasks
    ]
    rows, losses, averaged = {}, {}, [*AVERAGED, "failed_share"]
    for model, own in by_task.groupby("model", sort=False):
        scored = own[own["status"] == "ok"]
        row = {"suite": suite.name, "kind": suite.kinds, "dev": suite.dev}
        row |= {name: own[name].iloc[0] for name in ("league", "own")}
        rows[str(model)] = row | {"model": model, "tasks_missing": len(suite.tasks) - len(scored)}
        rows[str(model)] |= _about(
            [t.results[m] for t in suite.tasks if (m := str(model)) in t.results]
        )
        if len(scored) < len(suite.tasks):
            continue
        logs = {
            name: log_score(suite.tasks, str(model), name)
            for name in GEOMETRIC
            if has_score(suite.tasks, str(model), name)
        }
        for name, log in logs.items():
            limits = np.exp(log.value + student.margin(log))
            rows[str(model)] |= _limited(name, np.exp(log.value), limits)
        if has_score(suite.tasks, str(model), suite.metric.name):
            losses[str(model)] = _loss(suite.tasks, str(model))
        rows[str(model)] |= {
            **dict(zip(averaged, weights @ scored[averaged].to_numpy(float), strict=True)),
            "skill": 1 - np.exp(logs["mae"].value - dummy),
            "worst_site_mae": scored["mae"].groupby(np.array(sites)).mean().max(),
        }
    ranked = _ranked(rows, losses, student, suite.metric.baseline)
    return _typed(pd.DataFrame(ranked, columns=OVERALL_COLUMNS))


def group_table(suite: SuiteRecord, column: str) -> pd.DataFrame:
    """The geometric mean of a column, models by families, and NaN where a task is missing."""
    models = dict.fromkeys(model for task in suite.tasks for model in task.results)
    logs = pd.DataFrame(
        [
            {m: log_mean(t, r.sums[MEANS[column]])[0] for m, r in t.results.items()}
            for t in suite.tasks
        ],
        index=[task.spec.group for task in suite.tasks],
        columns=list(models),
        dtype=float,
    )
    families = logs.groupby(level=0, sort=False)
    return families.mean().where(families.count().eq(families.size(), axis=0)).apply(np.exp).T


def _task_rows(task: TaskRecord) -> list[Row]:
    about = {
        "task": task.name,
        "family": task.spec.group,
        "kind": task.data[0].kind,
        "trained_on_kind": " and ".join(task.trained_on),
        "data_identity": task.data[0].identity,
        "folds": task.n_folds,
        "units": len(np.unique(task.unit)),
    }
    student = StudentT.of([task.unit])
    rows = {model: absence.model_dump() for model, absence in task.absences.items()}
    rows |= {model: _metrics(task, model, student) for model in task.results}
    rows = {model: {**about, "model": model, **row} for model, row in rows.items()}
    metric = task.spec.metric
    losses = {m: _loss([task], m) for m in task.results if has_score([task], m, metric.name)}
    return _ranked(rows, losses, student, metric.baseline)


def _metrics(task: TaskRecord, model: str, student: StudentT) -> Row:
    result = task.results[model]
    sums = task.sums | result.sums
    totals = bootstrap.resampled(np.stack(list(sums.values())), task.unit)
    mean = dict(zip(sums, totals / totals[list(sums).index("rows")], strict=True))
    mae, dummy = mean["absolute"][0], mean["dummy"][0]
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = (mean["pp"] - mean["p"] ** 2) * (mean["yy"] - mean["y"] ** 2)
        pearson = ((mean["py"] - mean["p"] * mean["y"]) / np.sqrt(variances)).clip(-1, 1)
    # A constant that differs from fold to fold would show a correlation that is not there.
    pearson *= np.nan if np.isnan(result.fold_pearson).all() else 1
    fisher = Estimate(_fisher(pearson))
    if "pearson" in result.by_seed:
        deviations = Estimate.deviations(_fisher(result.by_seed["pearson"])[:, None])
        fisher = Estimate.with_seeds(fisher.values, deviations, len(deviations))
    row = {metric: mean[name][0] for metric, name in MEANS.items() if name in mean}
    for name in row.keys() & GEOMETRIC:
        margin = student.margin(log_score([task], model, name))
        row |= _limited(name, row[name], row[name] * np.exp(margin))
    return {
        **row,
        **_limited("pearson", pearson[0], np.tanh(fisher.value + student.margin(fisher))),
        **result.model_dump(include={"league", "seed", "fit_s"}),
        **_about([result]),
        "skill": 1 - mae / dummy if dummy else np.nan,
        "predict_us": result.predict_s_a_row and 1e6 * result.predict_s_a_row,
        "status": "ok",
    }


def _fisher(pearson: Floats) -> Floats:
    return np.asarray(np.arctanh(pearson.astype(float).clip(-1, 1) * (1 - 1e-12)))


def _about(results: Sequence[Result]) -> Row:
    """Whose an entry is. Over several tasks it has its largest size and its fewest seeds."""
    if not results:
        return {}
    return {
        **results[0].model_dump(include={"origin", "own", "author", "link", "verified"}),
        "seeds": min((each.n_seeds for each in results if each.n_seeds), default=None),
        "size": max((each.size for each in results if each.size is not None), default=None),
    }


def _loss(tasks: Sequence[TaskRecord], model: str) -> Estimate:
    """The logarithm of the tasks' own metric, turned so that lower is better."""
    metric = tasks[0].spec.metric
    log = log_score(tasks, model, metric.name)
    return -log if metric.higher_is_better else log


def _ranked(
    rows: Mapping[str, Row], losses: Mapping[str, Estimate], student: StudentT, baseline: str | None
) -> list[Row]:
    """The rows in order, with their ranks and their gains over any `baseline`."""
    leagues = defaultdict(list)
    for model, loss in losses.items():
        leagues[rows[model]["league"]].append(model)
        if baseline and baseline in losses:
            lead = losses[baseline] - loss
            limits = np.expm1(lead.value + student.margin(lead))
            rows[model].update(_limited("gain", np.expm1(lead.value), limits))
    leagues.pop("reference", None)
    for models in leagues.values():
        ranks = bootstrap.ranks(Estimate.stack([losses[model] for model in models]), student)
        for model, *values in zip(models, *vars(ranks).values(), strict=True):
            rows[model].update(zip(RANK_COLUMNS, values, strict=True))

    def place(model: str) -> tuple[int, float]:
        loss = float(losses[model].value) if model in losses else np.inf
        return LEAGUES.index(rows[model]["league"]), loss

    return [rows[model] for model in sorted(rows, key=place)]


def _limited(name: str, value: float | Floats, limits: Floats) -> Row:
    return {name: value, f"{name}_low": limits[0], f"{name}_high": limits[1]}


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    whole = table.columns.intersection(["rank", "rank_best", "rank_worst", "seed", "seeds", "size"])
    types = dict.fromkeys(whole, "Int64") | dict.fromkeys(AVERAGED + POLICY_COLUMNS, "float64")
    return table.astype(types | {"tied": "boolean", "verified": "boolean", "own": bool})
