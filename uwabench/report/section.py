"""What the page shows of one suite."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from uwabench.report import figures, rankings, transfers
from uwabench.report.paper_tables import paper_tables
from uwabench.report.plots import scales
from uwabench.report.plots.looks import Looks
from uwabench.report.sheet import Sheet
from uwabench.report.standings import Standings
from uwabench.scoring.records import DataRecord
from uwadata.errors import counted

_LONGEST_BAR = 3  # times the median


@dataclass(frozen=True)
class View:
    """One tab. `panels` has the HTML for each option of its menu, which the URL calls `choice`."""

    key: str
    title: str
    panels: Mapping[str, str]
    hint: str = ""
    choice: str = ""
    is_plot: bool = False


@dataclass(frozen=True)
class Section:
    standings: Standings
    looks: Looks
    parts: Any  # the macros of parts.html

    @cached_property
    def ranking(self) -> Sheet:
        return rankings.overall(self.standings)

    @property
    def featured(self) -> list[str]:
        return figures.featured(self.standings)

    @property
    def bars(self) -> dict[str, list[float]]:
        """Each model's lower limit, score and upper limit, in per cent of a common scale."""
        name = "gain" if self.standings.headline.column == "goodput" else "mae"
        limited = attrgetter(f"{name}_low", name, f"{name}_high")
        rows = [row for row in self.standings.shown if not np.isnan(limited(row)).any()]
        if not rows:
            return {}
        values = np.array([*map(limited, rows)])
        scale = scales.linear("", values.ravel())
        if name == "mae":  # from zero, and one wild model must not flatten the rest
            most = min(values.max(), _LONGEST_BAR * np.median(values[:, 1]))
            scale = scales.Scale("", 0, most or 1, {})
        places = (100 * scale.share(values)).round(1).tolist()
        return {row.model: each for row, each in zip(rows, places, strict=True)}

    @property
    def gaps(self) -> dict[str, str]:
        """Why a model has no overall score."""
        return {
            row.model: f"No overall score, as it lacks {counted(row.tasks_missing, 'task')}"
            for row in self.standings.shown
            if row.tasks_missing
        }

    @property
    def families(self) -> list[str]:
        return list(dict.fromkeys(task.spec.family for task in self.standings.suite.tasks))

    @property
    def tested(self) -> list[DataRecord]:
        names = {task.data[0].name for task in self.standings.suite.tasks}
        return [data for data in self.standings.datasets if data.name in names]

    @cached_property
    def views(self) -> list[View]:
        """All but the ranking."""
        data = View("data", "Data", {"": self.parts.datasets(self.standings.datasets)})
        return [view for view in (*self._tables(), *self._plots(), data) if view.panels]

    def _tables(self) -> Iterator[View]:
        standings, table = self.standings, self.parts.table
        if sheet := rankings.breakdown(standings):
            hint = f"{sheet.title}. {sheet.legend}"
            title = "By kind of task" if rankings.BY_KIND in sheet.title else "All tasks"
            yield View("breakdown", title, {"": table(sheet)}, hint)
        tasks = {
            task.name: self.parts.task(sheet, task)
            for task, sheet in zip(
                standings.suite.tasks, rankings.each_task(standings), strict=True
            )
        }
        yield View("tasks", "Each task", tasks, choice="task")
        if sheets := paper_tables(standings):
            panels = {sheet.title: table(sheet) for sheet in sheets}
            yield View("paper", "The paper's tables", panels, sheets[0].legend, "table")
        panels = {
            model: table(sheet, is_map=True)
            for model, sheet in transfers.transfer_sheets(standings).items()
        }
        hint = f"A row is what a model trained on, and a column is the test. {transfers.LEGEND}"
        yield View("transfer", "Transfer heat map", panels, hint, "model")

    def _plots(self) -> Iterator[View]:
        for key, kind in figures.KINDS.items():
            if kind.title:
                panels = {
                    figure.choice: self.parts.figure(
                        figure.draw(self.standings.models), figure.caption
                    )
                    for figure in kind.make(self.standings, self.looks)
                }
                yield View(key, kind.title, panels, kind.hint, kind.choice, is_plot=True)
