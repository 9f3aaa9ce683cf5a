"""A suite's rankings as sheets: overall, on each task, and side by side."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import pandas as pd

from uwabench.report.columns import RANK, SCORES, SEEDS, SIZE, Score
from uwabench.report.sheet import Cell, Column, Row, Sheet
from uwabench.report.standings import LEAGUE_TITLES, Standings
from uwabench.report.text import counted, number_text
from uwabench.scoring.records import TaskRecord

MODEL = Column("Model", is_text=True)
MAIN_LEAGUE = LEAGUE_TITLES["CIR only"]
BY_KIND = "by kind of task"
_TIES = "Models that share a rank, marked =, cannot be told apart at the 5% level."
_OVERALL = {
    "mae": "MAE is the mean absolute error of the predicted BER, and lower is better. Overall it "
    "is a geometric mean, in which each kind of task weighs the same.",
    "goodput": "Goodput is in bit/s, and higher is better. Overall it is a geometric mean over "
    "tasks. Gain is over eesm-olla, on the same episodes.",
}


def overall(standings: Standings) -> Sheet:
    scores = _scores_in(standings, standings.shown)
    legend = f"{_OVERALL[standings.headline.column]} {_TIES}"
    if SIZE in scores:
        legend += " Size counts the numbers that a fitted model holds."
    title = f"Overall, on {standings.data_text}"
    return _ranking(standings, standings.rows, scores, title, legend)


def each_task(standings: Standings) -> list[Sheet]:
    scores, rows = _scores_in(standings, standings.by_task), defaultdict(list)
    for row in standings.task_rows:
        rows[row.task].append(row)
    return [
        _ranking(standings, rows[task.name], scores, task.name, _task_text(task))
        for task in standings.suite.tasks
    ]


def by_kind(standings: Standings) -> Sheet:
    tasks = standings.suite.tasks
    kinds = {
        str(group): {task.data[0].kind for task in tasks if task.spec.group == group}
        for group in standings.by_group
    }
    return _side_by_side(standings, standings.by_group, kinds, BY_KIND)


def by_task(standings: Standings) -> Sheet:
    kinds = {task.name: {task.data[0].kind} for task in standings.suite.tasks}
    return _side_by_side(standings, standings.by_name, kinds, "by task")


def breakdown(standings: Standings) -> Sheet | None:
    """By task where that is short or there is one kind of task, and otherwise by kind."""
    n_tasks = len(standings.suite.tasks)
    if n_tasks <= 6 or standings.by_group.shape[1] == 1 or standings.suite.name == "augment":
        return by_task(standings) if n_tasks > 1 else None
    return by_kind(standings)


def _task_text(task: TaskRecord) -> str:
    return (
        f"Trained on {' and '.join(task.trained_on)} data and tested on {task.data[0].kind} data, "
        f"in {counted(task.n_folds, 'fold')} and {counted(len(set(task.unit)), 'run')} of packets."
    )


def _scores_in(standings: Standings, table: pd.DataFrame) -> list[Score]:
    first, *others = SCORES[standings.headline.column]
    known = [score for score in others if score.name in table and table[score.name].notna().any()]
    return [first, *(score for score in known if score != SEEDS or (table["seeds"] > 1).any())]


def _ranking(
    standings: Standings, rows: Iterable[Any], scores: Sequence[Score], title: str, legend: str
) -> Sheet:
    def cells(row: Any) -> Row:
        entry = standings.entries[row.model]
        return [
            Cell(RANK.text(row), entry.is_own),
            Cell(entry.name, entry.is_own, entry),
            *(Cell(score.text(row), entry.is_own) for score in scores),
        ]

    columns = [RANK.column, MODEL, *(score.column for score in scores)]
    return Sheet(title, columns, _by_league(rows, cells), legend)


def _side_by_side(
    standings: Standings, scores: pd.DataFrame, kinds: dict[str, set[Any]], how: str
) -> Sheet:
    """Where the columns differ in the kind of data that they test, each says its own."""
    headline, is_mixed = standings.headline, len(standings.tested_kinds) > 1
    values = dict(zip(scores.index, scores.to_numpy(float).tolist(), strict=True))

    def cells(row: Any) -> Row:
        entry = standings.entries[row.model]
        texts = (number_text(value, headline.form) for value in values[row.model])
        return [Cell(entry.name, entry.is_own, entry), *(Cell(t, entry.is_own) for t in texts)]

    columns = [
        Column(name + f" ({' and '.join(sorted(kinds[name]))})" * is_mixed)
        for name in map(str, scores)
    ]
    title = f"{headline.title} {how}, on {standings.data_text}"
    blocks = _by_league(standings.rows, cells)
    return Sheet(title, [MODEL, *columns], blocks, f"{headline.direction.capitalize()}.")


def _by_league(rows: Iterable[Any], cells: Callable[[Any], Row]) -> dict[str, list[Row]]:
    blocks = defaultdict(list)
    for row in rows:
        blocks[LEAGUE_TITLES[row.league]].append(cells(row))
    return dict(blocks)
