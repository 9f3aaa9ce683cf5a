"""A suite's tables, and the wording that every kind of report shares."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from uwabench.report.entries import Entry, entry_of
from uwabench.scoring import tables
from uwabench.scoring.bootstrap import FEWEST_UNITS
from uwabench.scoring.records import DataRecord, SuiteRecord
from uwabench.scoring.seeds import seed_notes

LEAGUE_TITLES = {
    "CIR only": "Models that see the CIR",
    "waveform features": "Ranked apart: models that use waveform features",
    "own training data": "Ranked apart: models that bring their own training data",
    "reference": "References, not ranked",
}


@dataclass(frozen=True)
class Headline:
    """The column that a suite's reports lead with, and how they write it."""

    column: str = "mae"
    title: str = "MAE"
    form: str = "#.3g"
    higher_is_better: bool = False

    @property
    def direction(self) -> str:
        return f"{'higher' if self.higher_is_better else 'lower'} is better"


# By the metric that ranks. The others lead with the MAE.
HEADLINES = {"goodput": Headline("goodput", "Goodput (bit/s)", ".0f", higher_is_better=True)}
FEWEST_TO_CORRELATE = 4


@dataclass(frozen=True)
class Standings:
    suite: SuiteRecord

    @property
    def headline(self) -> Headline:
        return HEADLINES.get(self.suite.metric.name, Headline())

    @cached_property
    def by_task(self) -> pd.DataFrame:
        return tables.task_table(self.suite)

    @cached_property
    def overall(self) -> pd.DataFrame:
        return tables.overall_table(self.suite, self.by_task)

    @cached_property
    def by_group(self) -> pd.DataFrame:
        return tables.group_table(self.suite, self.headline.column)

    @cached_property
    def by_name(self) -> pd.DataFrame:
        """The headline figure, models by tasks."""
        table = self.by_task.pivot(index="model", columns="task", values=self.headline.column)
        return table[[task.name for task in self.suite.tasks]]

    @cached_property
    def shown(self) -> pd.DataFrame:
        """The overall rows of models that have any result."""
        return self.overall[self.overall["model"].isin(self.by_group.index)]

    @cached_property
    def rows(self) -> list[Any]:
        """Those of `shown`, as tuples, which are far quicker to read than a data frame."""
        return list(self.shown.itertuples())

    @cached_property
    def task_rows(self) -> list[Any]:
        return list(self.by_task.itertuples())

    @cached_property
    def models(self) -> list[str]:
        """Those with any result, in the order of the overall table."""
        return list(self.shown["model"])

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {str(row.model): entry_of(row, self.suite) for row in self.overall.itertuples()}

    @property
    def data_text(self) -> str:
        """Such as "simulated data"."""
        return f"{self.suite.kinds} {'development ' * self.suite.dev}data"

    @cached_property
    def tested_kinds(self) -> list[str]:
        return sorted({task.data[0].kind for task in self.suite.tasks})

    @cached_property
    def datasets(self) -> list[DataRecord]:
        """One for each name: that of the first task, where later ones are variations on it."""
        first: dict[str, DataRecord] = {}
        for task in self.suite.tasks:
            for data in task.data:
                first.setdefault(data.name, data)
        return list(first.values())

    @cached_property
    def caveats(self) -> list[str]:
        """The notes that a reader needs before the ranks."""
        notes = list(self.suite.notes)
        if self.suite.kinds != (tested := " and ".join(self.tested_kinds)):
            notes.append(f"Every task tests on {tested} data. The others serve only for training.")
        if (self.by_task["units"] < FEWEST_UNITS).any():
            notes.append(
                f"Where a test set has fewer than {FEWEST_UNITS} runs of packets there are no "
                "intervals and no tests for ties, so the order may be chance."
            )
        return notes

    @cached_property
    def notes(self) -> list[str]:
        notes = [*self.caveats, *seed_notes(self.suite)]
        if (self.by_task["origin"] == "shipped").any():
            notes.append(
                "Baseline scores come with the package. Their timings were measured on another "
                "machine."
            )
        return notes + self._agreement()

    def _agreement(self) -> list[str]:
        """How far MAE and goodput put the models that have both in the same order."""

        def alike(table: pd.DataFrame) -> float:
            both = table[["mae", "goodput"]].dropna()
            return -float(both.corr("spearman", FEWEST_TO_CORRELATE).to_numpy()[0, 1])

        if pd.isna(overall := alike(self.overall)):
            return []
        each = pd.Series([alike(rows) for _, rows in self.by_task.groupby("task")])
        span = f", and from {each.min():z.2f} to {each.max():z.2f} by site" * (len(each) > 1)
        return [
            f"The {self.overall['mae'].count()} predictors' ranks by MAE and by goodput have a "
            f"correlation of {overall:z.2f}{span}."
        ]

    @cached_property
    def problems(self) -> list[str]:
        """Which models have no result, where and why."""
        absent = self.by_task[self.by_task["status"] != "ok"]
        models = defaultdict(list)
        for (model, status, reason), rows in absent.groupby(["model", "status", "reason"]):
            where = ", ".join(rows["task"]) if len(rows) <= 2 else f"{len(rows)} tasks"
            models[f"{status} on {where}. {reason}"].append(str(model))
        return [f"{', '.join(names)} {problem}" for problem, names in models.items()]


def rank_text(row: Any) -> str:
    """Such as 3, or 3= for a tie."""
    return "" if pd.isna(row.rank) else f"{row.rank}{'=' if row.tied else ''}"
