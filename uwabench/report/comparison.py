"""The Comparison: what `compare` returns, and how it is printed."""

import io
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd
from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

from uwabench.report.terminal import console
from uwabench.report.text import limits, number_text, printable
from uwabench.scoring.bootstrap import ALPHA, FEWEST_UNITS
from uwabench.scoring.comparison import comparison_table
from uwabench.scoring.records import SuiteRecord
from uwabench.scoring.seeds import seed_notes

_LEAST_P = 1e-4  # below which the tail of Student's t is not to be trusted
_METRICS = {"mae": ("MAE", "#.3g"), "goodput": ("goodput", ".0f")}


class Comparison:
    """The result of `compare`. Printing it shows the table and the verdict, as the command does.

    Parameters
    ----------
    suites
        The record of each suite, with the results of these two models alone.
    first, second
        The models' names.

    Attributes
    ----------
    table
        A data frame with a row for each suite, kind of task and task, as its column `level` says.
        `first` and `second` are the two scores. `ratio` is the first over the second, and
        `ratio_low` and `ratio_high` are its 95% limits. `p_value` is two-sided, and `p_holm`
        allows for testing every row of that level.
    """

    def __init__(self, suites: Sequence[SuiteRecord], first: str, second: str) -> None:
        self.suites, self.first, self.second = list(suites), first, second
        tables = [comparison_table(suite, first, second) for suite in suites]
        self.table = pd.concat(tables, ignore_index=True)

    def print(self, *, by_task: bool = False) -> None:
        """Show the table and the verdict in the terminal.

        Parameters
        ----------
        by_task
            Add a row for every task.
        """
        self._print(console(), by_task)

    def __repr__(self) -> str:
        text = io.StringIO()
        self._print(console(file=text, force_jupyter=False), by_task=False)
        return text.getvalue()

    def _print(self, to: Console, by_task: bool) -> None:
        for suite in self.suites:
            for part in self._parts(suite, by_task):
                to.print(
                    printable(part) if isinstance(part, str) else part,
                    soft_wrap=isinstance(part, str),
                )

    def _parts(self, suite: SuiteRecord, by_task: bool) -> Iterator[RenderableType]:
        rows = self.table[self.table["suite"] == suite.name]
        title, form = _METRICS.get(suite.metric.name, (suite.metric.name, "#.3g"))
        side = "Above" if suite.metric.higher_is_better else "Below"
        yield f"{suite.name}, on {suite.kinds} data: {title} of A over {title} of B"
        yield from (f"A is {self.first}", f"B is {self.second}")
        has_kinds = (rows["level"] == "kind").sum() > 1
        levels = ["overall", *["kind"] * int(has_kinds), *["task"] * by_task]
        yield _table(rows[rows["level"].isin(levels)], form)
        yield f"{side} 1, A is better. {self._verdict(suite, next(rows.itertuples()))}"
        if len(levels) > 1:
            yield (
                "Overall is the main test. Holm's p-values allow for testing every kind of task, "
                "or every task. The intervals do not."
            )
        yield "Nothing allows for other models or suites that you tried."
        leagues = {result.league: None for task in suite.tasks for result in task.results.values()}
        if len(leagues) > 1:
            yield f"These two are not ranked together: {' and '.join(map(repr, leagues))}."
        if any(task.results[m].origin == "external" for task in suite.tasks for m in task.results):
            yield "The variation of training is unknown for predictions that came from a file."
        yield from (*suite.notes, *seed_notes(suite), "")

    def _verdict(self, suite: SuiteRecord, overall: Any) -> str:
        if pd.isna(overall.ratio):
            lacking = [task.name for task in suite.tasks if len(task.results) < 2]
            return f"There is no overall ratio, as one of them has no result on {lacking[0]}."
        if pd.isna(overall.p_value):
            return f"A test set has fewer than {FEWEST_UNITS} runs of packets, so there is no test."
        if overall.p_value > ALPHA:
            return f"Overall, the data show no difference at the {ALPHA:.0%} level."
        better = self.first if (overall.ratio > 1) == suite.metric.higher_is_better else self.second
        return f"Overall, {better} is better at the {ALPHA:.0%} level."


def _table(rows: pd.DataFrame, form: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    table.add_column("", overflow="fold")
    for heading in ("Tasks", "A", "B", "A / B", "95% interval", "p", "Holm's p" * (len(rows) > 1)):
        table.add_column(heading, justify="right", no_wrap=True)
    for _, level in rows.groupby("level", sort=False):
        for row in level.to_dict("records"):
            table.add_row(
                printable(row["name"]),
                str(row["tasks"]),
                *(number_text(row[name], form) for name in ("first", "second")),
                number_text(row["ratio"], ".3f"),
                limits(row["ratio_low"], row["ratio_high"], ".3f"),
                _p_text(row["p_value"]),
                "" if row["level"] == "overall" else _p_text(row["p_holm"]),
            )
        table.add_section()
    return table


def _p_text(p_value: float) -> str:
    return f"<{_LEAST_P:g}" if p_value < _LEAST_P else number_text(p_value, "#.2g")
