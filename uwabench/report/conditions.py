"""Each model's score over the packets that share a condition, such as a range of wind speeds."""

import csv
import io
import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from uwabench.report.standings import Standings
from uwabench.report.text import inert
from uwabench.scoring.estimates import per_packet
from uwabench.scoring.records import MEANS, TaskRecord
from uwadata.arrays import Floats
from uwasim.support.settings import parse_value

N_GROUPS = 5
CSV_COLUMNS = ["suite", "task", "kind", "score", "condition", "low", "median", "high", "packets"]


@dataclass(frozen=True)
class Groups:
    """A task's packets, grouped by one condition. Each field has an item for each group."""

    spans: list[tuple[float, float, float]]  # the condition's least, median and greatest value
    packets: list[int]
    scores: Floats  # results by groups
    ber: Floats

    @property
    def sway(self) -> float:
        """How much the BER differs between the groups."""
        return float(np.std(self.ber))


def mean_scores(task: TaskRecord, column: str) -> dict[str, float]:
    means = (
        per_packet(task, task.results.values(), MEANS[column]).sum(axis=1) / task.sums["rows"].sum()
    )
    return dict(zip(task.results, means.tolist(), strict=True))


def by_condition(task: TaskRecord, column: str) -> dict[str, Groups]:
    """For each condition that varies."""
    by_model = per_packet(task, task.results.values(), MEANS[column])
    sums, found = np.vstack([by_model, task.sums["rows"], task.conditions["ber"]]), {}
    for name, values in task.conditions.items():
        order = values.argsort()[: np.count_nonzero(np.isfinite(values))]
        ordered = values[order].tolist()
        # A mean over a packet's rows leaves a constant with some rounding.
        if not ordered or math.isclose(ordered[0], ordered[-1], rel_tol=1e-6):
            continue
        starts = _starts(ordered)
        parts = [ordered[start:end] for start, end in pairwise([*starts, len(ordered)])]
        sizes = [len(part) for part in parts]
        totals = np.add.reduceat(sums[:, order], starts, axis=1)
        spans = [(part[0], median(part), part[-1]) for part in parts]
        found[name] = Groups(spans, sizes, totals[:-2] / totals[-2], totals[-1] / sizes)
    return found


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
    lines = [_quoted([*CSV_COLUMNS, *standings.models])]
    for task in standings.suite.tasks:
        lines += _lines(task, standings)
    return "\n".join(lines) + "\n"


def _lines(task: TaskRecord, standings: Standings) -> Iterator[str]:
    column, models = standings.headline.column, list(task.results)
    about = _quoted([standings.suite.name, task.name, task.data[0].kind, column])
    # One format for a whole line is several times as fast as one for each number.
    scores = "".join(",%.4g" if model in models else "," for model in standings.models)
    order = [models.index(model) for model in standings.models if model in models]
    if setting := swept(task):
        key, value = setting
        means = list(mean_scores(task, column).values())
        span = _quoted([key, *[value if isinstance(value, int | float) else str(value)] * 3])
        yield f"{about},{span},{len(task.unit)}" + scores % tuple(means[k] for k in order)
    numbers = f",%.6g,%.6g,%.6g,%d{scores}"
    for name, groups in by_condition(task, column).items():
        start, by_group = f"{about},{_quoted([name])}", groups.scores[order].T.tolist()
        for limits, packets, values in zip(groups.spans, groups.packets, by_group, strict=True):
            yield start + numbers % (*limits, packets, *values)


def _quoted(cells: Iterable[object]) -> str:
    text = io.StringIO()
    csv.writer(text).writerow(inert(cell) if isinstance(cell, str) else cell for cell in cells)
    return text.getvalue().removesuffix("\r\n")
