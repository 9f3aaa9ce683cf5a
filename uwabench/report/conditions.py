"""Each model's score over the packets that share a condition, such as a range of wind speeds."""

import csv
import io
import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from uwabench.report.standings import Standings
from uwabench.report.text import inert
from uwabench.scoring.records import MEANS, TaskRecord
from uwadata.arrays import Floats
from uwasim.support.settings import parse_value

N_GROUPS = 5
CSV_COLUMNS = ["suite", "task", "kind", "score", "condition", "low", "median", "high", "packets"]


@dataclass(frozen=True)
class Groups:
    """A task's packets, grouped by one condition. Each list has an item for each group."""

    spans: list[tuple[float, float, float]]  # the condition's least, median and greatest value
    packets: list[int]
    scores: dict[str, list[float]]  # by model
    sway: float  # how much the BER differs between the groups


def mean_scores(task: TaskRecord, column: str) -> dict[str, float]:
    means = _sums(task, column).sum(axis=1) / task.sums["rows"].sum()
    return dict(zip(task.results, means.tolist(), strict=True))


def by_condition(task: TaskRecord, column: str) -> dict[str, Groups]:
    """For each condition that varies."""
    sums, found = _sums(task, column), {}
    for name, values in task.conditions.items():
        order = np.argsort(values)[: np.isfinite(values).sum()]
        ordered = values[order].tolist()
        # A mean over a packet's rows leaves a constant with some rounding.
        if not ordered or math.isclose(ordered[0], ordered[-1], rel_tol=1e-6):
            continue
        starts = _starts(ordered)
        parts = [ordered[start:end] for start, end in pairwise([*starts, len(ordered)])]
        sizes = [len(part) for part in parts]
        scores, rows, ber = (
            np.add.reduceat(each[..., order], starts, axis=-1)
            for each in (sums, task.sums["rows"], task.conditions["ber"])
        )
        found[name] = Groups(
            spans=[(part[0], median(part), part[-1]) for part in parts],
            packets=sizes,
            scores=dict(zip(task.results, (scores / rows).tolist(), strict=True)),
            sway=float((ber / sizes).std()),
        )
    return found


def _sums(task: TaskRecord, column: str) -> Floats:
    """Models by packets."""
    sums = [result.sums[MEANS[column]] for result in task.results.values()]
    return np.array(sums, float).reshape(-1, len(task.unit))


def _starts(ordered: list[float]) -> list[int]:
    """Where each group begins. They are of about equal size, and equal values stay together."""
    firsts = set(ordered)
    if len(firsts) > N_GROUPS:
        firsts = {ordered[k * len(ordered) // N_GROUPS] for k in range(N_GROUPS)}
    return [bisect_left(ordered, first) for first in sorted(firsts)]


def swept(task: TaskRecord) -> tuple[str, object] | None:
    """The setting that a task of a sweep changes, and its value there."""
    parameters = task.spec.parameters
    if task.spec.family == "stress" and "value" in parameters:
        return parameters["key"], parse_value(parameters["value"])
    return ("percent", parse_value(parameters["percent"])) if "percent" in parameters else None


def conditions_csv(standings: Standings) -> str:
    """A row for each group of each task's packets, and a column for each model."""
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow([*CSV_COLUMNS, *map(inert, standings.models)])
    for task in standings.suite.tasks:
        about = [standings.suite.name, task.name, task.data[0].kind, standings.headline.column]
        start = list(map(inert, about))
        writer.writerows([*start, *row] for row in _rows(task, standings))
    return text.getvalue()


def _rows(task: TaskRecord, standings: Standings) -> Iterator[list[object]]:
    column, models = standings.headline.column, standings.models
    if setting := swept(task):
        key, value = setting
        span = [value if isinstance(value, int | float) else inert(str(value))] * 3
        means = mean_scores(task, column)
        scores = (f"{means[model]:.4g}" if model in means else "" for model in models)
        yield [inert(key), *span, len(task.unit), *scores]
    for name, groups in by_condition(task, column).items():
        columns = [groups.scores.get(model) for model in models]
        for k, (limits, packets) in enumerate(zip(groups.spans, groups.packets, strict=True)):
            scores = (f"{each[k]:.4g}" if each else "" for each in columns)
            yield [inert(name), *(f"{limit:.6g}" for limit in limits), packets, *scores]
