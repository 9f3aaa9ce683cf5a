"""A suite's tables in the terminal."""

import re
import sys
from collections.abc import Callable, Iterator
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

from uwabench.report.standings import LEAGUE_TITLES, Standings, rank_text
from uwabench.report.text import limits, number_text, printable

MOST_TASK_COLUMNS = 6
_LOG_WIDTH = 160
_GAP = 3

Columns = dict[str, Callable[[Any], str]]

# For each headline, the columns of the overall table and the sentence that explains them.
_OVERALL: dict[str, tuple[Columns, str]] = {
    "mae": (
        {
            "MAE": lambda row: number_text(row.mae),
            "95% interval": lambda row: limits(row.mae_low, row.mae_high),
            "Pearson r": lambda row: number_text(row.pearson, "z.2f"),
            "Skill": lambda row: number_text(row.skill, "z.2f"),
        },
        "Overall MAE is a geometric mean over tasks.",
    ),
    "goodput": (
        {
            "Goodput": lambda row: number_text(row.goodput, ".0f"),
            "Gain": lambda row: number_text(row.gain, "+z.1%"),
            "95% interval": lambda row: limits(row.gain_low, row.gain_high, "+z.1%"),
            "Failed": lambda row: number_text(row.failed_share, ".0%"),
            "MAE": lambda row: number_text(row.mae, ".4f"),
        },
        "Goodput is in bit/s, as a geometric mean over tasks. Gain is over eesm-olla, on the same "
        "episodes.",
    ),
}


def console(**options: Any) -> Console:
    """One that takes no markup, as names come from users, and that does not fold a log's lines."""
    width = None if sys.stdout.isatty() else _LOG_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width, **options)


def print_standings(standings: Standings, to: Console) -> None:
    for part in _parts(standings, to.width):
        to.print(part, soft_wrap=isinstance(part, str))


def _parts(standings: Standings, width: int) -> Iterator[RenderableType]:
    suite, n_tasks = standings.suite, len(standings.suite.tasks)
    data = ", ".join(f"{data.name} ({data.kind})" for data in standings.datasets)
    tasks = f"{n_tasks} tasks" if n_tasks > 1 else suite.tasks[0].name
    yield printable(f"{suite.name}: {tasks} on {data}")
    headline = standings.headline
    overall, legend = _OVERALL[headline.column]
    yield _table(standings, f"Overall, on {suite.kinds} data", {"Rank": rank_text, **overall})
    if n_tasks <= MOST_TASK_COLUMNS or suite.name in ("augment", "adaptation"):
        scores, title = standings.by_name, f"{headline.title} by task"
    else:
        scores, title = standings.by_group, f"{headline.title} by kind of task"
    step = _columns_that_fit(scores, width)
    for first in range(0, scores.shape[1] if n_tasks > 1 else 0, step):
        some = scores.iloc[:, first : first + step]
        columns = {str(name): _lookup(values, headline.form) for name, values in some.items()}
        yield _table(standings, f"{title}, on {suite.kinds} data", columns)
    yield f"{legend} = marks a tie at the 5% level."
    yield from map(printable, (*standings.notes, *standings.problems))
    yield ""


def _columns_that_fit(scores: pd.DataFrame, width: int) -> int:
    names = max(map(len, [*scores.index, "(waveform features)"]))
    lines = [line for name in scores for line in _heading(str(name)).splitlines()]
    column = max(map(len, [*lines, "0.000123"])) + _GAP
    return max(1, (width - names - _GAP) // column)


def _heading(name: str) -> str:
    return re.sub(r"/|\.(?=[a-z])", "\\g<0>\n", printable(name))


def _lookup(values: "pd.Series[float]", form: str) -> Callable[[Any], str]:
    return lambda row: number_text(values[row.model], form)


def _table(standings: Standings, title: str, columns: Columns) -> Table:
    table = Table(title=f"\n{title}", title_justify="left", box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("Model", overflow="fold")
    for name in columns:
        table.add_column(_heading(name), justify="right", overflow="fold")
    for league, rows in standings.shown.groupby("league", sort=False):
        if league != next(iter(LEAGUE_TITLES)):
            table.add_section()
            table.add_row(f"({league})", style="dim")
        for row in rows.itertuples():
            cells = (cell(row) for cell in columns.values())
            table.add_row(printable(str(row.model)), *cells)
    return table
