"""The two tables of a suite: every model on every task, and every model overall."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
import pandas as pd

from uwabench.models.policies.registry import ENTRIES
from uwabench.scoring import bootstrap
from uwabench.scoring.bootstrap import StudentT
from uwabench.scoring.records import League, Result, SuiteRecord, TaskRecord
from uwadata.arrays import Floats

LEAGUES = get_args(League)
AVERAGED = ["pearson", "log_error", "bias", "coverage", "interval_score", "fit_s", "predict_us"]
GEOMETRIC = ["mae", "goodput"]  # these have intervals, and a geometric mean over tasks
MEANS = {  # the columns that are means over rows, and the sums that they come from
    "mae": "absolute",
    "log_error": "log",
    "bias": "signed",
    "coverage": "covered",
    "interval_score": "interval",
    "goodput": "goodput",
    "failed_share": "failed",
}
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
    *ENTRY_COLUMNS,
]
OVERALL_COLUMNS = [
    *("suite", "league", *RANK_COLUMNS, "model", "mae", "mae_low", "mae_high", "skill"),
    *("worst_site_mae", *AVERAGED, "tasks_missing", "kind", *POLICY_COLUMNS),
    *("origin", *ENTRY_COLUMNS),
]

Row = dict[str, Any]


def task_table(suite: SuiteRecord) -> pd.DataFrame:
    """A row for each task and model. A model with no result there has its status and reason."""
    rows = [{"suite": suite.name, **row} for task in suite.tasks for row in _task_rows(task)]
    return _typed(pd.DataFrame(rows, columns=TASK_COLUMNS))


def overall_table(suite: SuiteRecord, by_task: pd.DataFrame) -> pd.DataFrame:
    """A row for each model. Its `mae` and `goodput` are geometric means, with families alike.

    A model that lacks any task has no mean and no rank.
    """
    sizes = Counter(task.spec.group for task in suite.tasks)
    weights = np.array([1 / (len(sizes) * sizes[task.spec.group]) for task in suite.tasks])
    student = StudentT.of([task.unit for task in suite.tasks])
    dummy = weights @ [_log_mean(task, task.sums["dummy"])[0] for task in suite.tasks]
    sites = [
        task.name if task.spec.family == "stress" else task.data[0].name for task in suite.tasks
    ]
    rows, losses, averaged = {}, {}, [*AVERAGED, "failed_share"]
    for model, own in by_task.groupby("model", sort=False):
        scored = own[own["status"] == "ok"]
        row = {"suite": suite.name, "kind": suite.kinds, "league": own["league"].iloc[0]}
        rows[str(model)] = row | {"model": model, "tasks_missing": len(suite.tasks) - len(scored)}
        rows[str(model)] |= _about(
            [t.results[m] for t in suite.tasks if (m := str(model)) in t.results]
        )
        if len(scored) < len(suite.tasks):
            continue
        results = [(task, task.results[str(model)]) for task in suite.tasks]
        logs = {
            name: weights @ np.stack([_log_mean(task, r.sums[MEANS[name]]) for task, r in results])
            for name in GEOMETRIC
            if all(MEANS[name] in result.sums for _, result in results)
        }
        for name, log in logs.items():
            rows[str(model)] |= _limited(name, np.exp(log[0]), np.exp(log[0] + student.margin(log)))
        if all(_can_rank(task, result) for task, result in results):
            losses[str(model)] = weights @ np.stack([_loss(*each) for each in results])
        rows[str(model)] |= {
            **dict(zip(averaged, weights @ scored[averaged].to_numpy(float), strict=True)),
            "skill": 1 - np.exp(logs["mae"][0] - dummy),
            "worst_site_mae": scored["mae"].groupby(np.array(sites)).mean().max(),
        }
    ranked = _ranked(rows, losses, student, suite.metric.baseline)
    return _typed(pd.DataFrame(ranked, columns=OVERALL_COLUMNS))


def group_table(suite: SuiteRecord, column: str) -> pd.DataFrame:
    """The geometric mean of a column, models by families, and NaN where a task is missing."""
    models = dict.fromkeys(model for task in suite.tasks for model in task.results)
    logs = pd.DataFrame(
        [
            {m: _log_mean(t, r.sums[MEANS[column]])[0] for m, r in t.results.items()}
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
    rows |= {model: _metrics(task, result, student) for model, result in task.results.items()}
    rows = {model: {**about, "model": model, **row} for model, row in rows.items()}
    losses = {model: _loss(task, r) for model, r in task.results.items() if _can_rank(task, r)}
    return _ranked(rows, losses, student, task.spec.metric.baseline)


def _metrics(task: TaskRecord, result: Result, student: StudentT) -> Row:
    sums = task.sums | result.sums
    totals = bootstrap.resampled(np.stack(list(sums.values())), task.unit)
    mean = dict(zip(sums, totals / totals[list(sums).index("rows")], strict=True))
    mae, dummy = mean["absolute"][0], mean["dummy"][0]
    with np.errstate(divide="ignore", invalid="ignore"):
        variances = (mean["pp"] - mean["p"] ** 2) * (mean["yy"] - mean["y"] ** 2)
        pearson = ((mean["py"] - mean["p"] * mean["y"]) / np.sqrt(variances)).clip(-1, 1)
    # A constant that differs from fold to fold would show a correlation that is not there.
    pearson *= np.nan if np.isnan(result.fold_pearson).all() else 1
    fisher = np.arctanh(pearson * (1 - 1e-12))
    row = {metric: mean[name][0] for metric, name in MEANS.items() if name in mean}
    for name in row.keys() & GEOMETRIC:
        margin = student.margin(_log_mean(task, sums[MEANS[name]]))
        row |= _limited(name, row[name], row[name] * np.exp(margin))
    return {
        **row,
        **_limited("pearson", pearson[0], np.tanh(fisher[0] + student.margin(fisher))),
        **result.model_dump(include={"league", "seed", "fit_s"}),
        **_about([result]),
        "skill": 1 - mae / dummy if dummy else np.nan,
        "predict_us": result.predict_s_a_row and 1e6 * result.predict_s_a_row,
        "status": "ok",
    }


def _about(results: Sequence[Result]) -> Row:
    """Whose an entry is. Over several tasks it has its largest size and its fewest seeds."""
    if not results:
        return {}
    return {
        **results[0].model_dump(include={"origin", "own", "author", "link", "verified"}),
        "seeds": min((each.n_seeds for each in results if each.n_seeds), default=None),
        "size": max((each.size for each in results if each.size is not None), default=None),
    }


def _can_rank(task: TaskRecord, result: Result) -> bool:
    return MEANS[task.spec.metric.name] in result.sums


def _loss(task: TaskRecord, result: Result) -> Floats:
    """The logarithm of the task's own metric and its draws, turned so that lower is better."""
    metric = task.spec.metric
    return _log_mean(task, result.sums[MEANS[metric.name]]) * (-1 if metric.higher_is_better else 1)


def _log_mean(task: TaskRecord, sums: Floats) -> Floats:
    """Errors far below what a count can show are all alike, so that a zero has a logarithm."""
    error, rows = bootstrap.resampled(np.stack([sums, task.sums["rows"]]), task.unit)
    return np.asarray(np.log(np.maximum(error / rows, task.ber_floor / 10)))


def _ranked(
    rows: Mapping[str, Row], losses: Mapping[str, Floats], student: StudentT, baseline: str | None
) -> list[Row]:
    """The rows in order, with their ranks and their gains over any `baseline`."""
    leagues = defaultdict(list)
    for model, loss in losses.items():
        leagues[rows[model]["league"]].append(model)
        if baseline and baseline in losses:
            lead = losses[baseline] - loss
            limits = np.expm1(lead[0] + student.margin(lead))
            rows[model].update(_limited("gain", np.expm1(lead[0]), limits))
    leagues.pop("reference", None)
    for models in leagues.values():
        ranks = bootstrap.ranks(np.stack([losses[model] for model in models]), student)
        for model, *values in zip(models, *vars(ranks).values(), strict=True):
            rows[model].update(zip(RANK_COLUMNS, values, strict=True))

    def place(model: str) -> tuple[int, float]:
        return LEAGUES.index(rows[model]["league"]), losses[model][0] if model in losses else np.inf

    return [rows[model] for model in sorted(rows, key=place)]


def _limited(name: str, value: float, limits: Floats) -> Row:
    return {name: value, f"{name}_low": limits[0], f"{name}_high": limits[1]}


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    whole = [
        "rank",
        "rank_best",
        "rank_worst",
        "seeds",
        "size",
        *table.columns.intersection(["seed"]),
    ]
    types = dict.fromkeys(whole, "Int64") | dict.fromkeys(AVERAGED + POLICY_COLUMNS, "float64")
    typed = table.astype(types | dict.fromkeys(["tied", "verified"], "boolean"))
    # A row with no result has only its model's name to go by.
    unknown = ~table["model"].isin(list(ENTRIES)) & (table["league"] != "reference")
    return typed.assign(own=table["own"].astype("boolean").fillna(unknown).astype(bool))
