"""The paired ratio of two entries' scores, over a suite and over its parts."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from uwabench.scoring.bootstrap import StudentT, holm, on_one_thread
from uwabench.scoring.estimates import mean_log_scores
from uwabench.scoring.records import SuiteRecord, TaskRecord

COLUMNS = [
    *("suite", "level", "name", "tasks", "metric", "first", "second"),
    *("ratio", "ratio_low", "ratio_high", "p_value", "p_holm"),
]


def comparison_table(suite: SuiteRecord, first: str, second: str) -> pd.DataFrame:
    """A row for the suite, for each kind of task and for each task. Each level is one Holm family.

    A row has no numbers if either entry lacks one of its tasks.
    """
    kinds = defaultdict(list)
    for task in suite.tasks:
        kinds[task.spec.group].append(task)
    levels = {
        "overall": {"overall": suite.tasks},
        "kind": kinds,
        "task": {task.name: [task] for task in suite.tasks},
    }
    with on_one_thread():
        rows = [
            {"suite": suite.name, "level": level, "name": name, **_compared(tasks, first, second)}
            for level, parts in levels.items()
            for name, tasks in parts.items()
        ]
    table = pd.DataFrame(rows, columns=COLUMNS)
    tests = table.dropna(subset="p_value").groupby("level")["p_value"]
    return table.assign(p_holm=tests.transform(lambda each: holm(each.to_numpy())))


def _compared(tasks: Sequence[TaskRecord], *models: str) -> dict[str, Any]:
    metric = tasks[0].spec.metric.name
    row = {"tasks": len(tasks), "metric": metric}
    scores = mean_log_scores(tasks, metric)
    if not set(models) <= set(scores.models):
        return row
    student = StudentT.of([task.unit for task in tasks])
    pair = scores.estimate[[scores.models.index(model) for model in models]]
    gap = pair[[0]] - pair[[1]]
    logs = [*pair.value, *gap.value, *student.limits(gap).ravel()]
    names = ("first", "second", "ratio", "ratio_low", "ratio_high")
    return row | dict(zip(names, np.exp(logs), strict=True), p_value=student.p_values(pair)[0])
