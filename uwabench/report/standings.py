"""A suite's tables, and the wording that every kind of report shares."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import filterfalse

import numpy as np

from uwabench.report.entries import Entry, entry_of
from uwabench.report.text import number_text
from uwabench.scoring.bootstrap import FEWEST_UNITS
from uwabench.scoring.estimates import least_mean
from uwabench.scoring.records import DataRecord, SuiteRecord
from uwabench.scoring.seeds import seed_notes
from uwabench.scoring.tables import Row, Rows, ranked_rows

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
_SHIPPED = "Baseline scores come with the package. Their timings were measured on another machine."
# A sentence that tells the user what to do. Results files store their notes with such sentences.
_ADVICE = re.compile(r"(Give|Name|Report|Run|Use) |.* --[a-z]")


@dataclass(frozen=True)
class Standings:
    suite: SuiteRecord

    @property
    def headline(self) -> Headline:
        return HEADLINES.get(self.suite.metric.name, Headline())

    @cached_property
    def _ranked(self) -> tuple[list[Rows], Rows]:
        return ranked_rows(self.suite)

    @cached_property
    def by_task(self) -> dict[str, Rows]:
        return dict(zip((task.name for task in self.suite.tasks), self._ranked[0], strict=True))

    @cached_property
    def task_rows(self) -> list[Row]:
        return [row for rows in self.by_task.values() for row in rows.values()]

    @cached_property
    def overall(self) -> list[Row]:
        return list(self._ranked[1].values())

    @cached_property
    def shown(self) -> list[Row]:
        """The overall rows of models that have any result."""
        return [row for row in self.overall if row.tasks_missing < len(self.suite.tasks)]

    @cached_property
    def ranked(self) -> list[Row]:
        return [row for row in self.shown if rank_text(row)]

    @property
    def leaders(self) -> list[Row]:
        """Those who share the first rank of the first league."""
        return [row for row in self.ranked if (row.rank, row.league) == (1, self.ranked[0].league)]

    def score_text(self, row: Row) -> str:
        return number_text(getattr(row, self.headline.column), self.headline.form)

    def place_text(self, row: Row) -> str:
        rivals = sum(other.league == row.league for other in self.ranked)
        apart = ", among the models ranked apart" * (row.league != "CIR only")
        return f"{'ties for' if row.tied else 'takes'} rank {row.rank} of {rivals}{apart}"

    @cached_property
    def models(self) -> list[str]:
        """Those with any result, in the order of the overall table."""
        return [row.model for row in self.shown]

    @cached_property
    def task_scores(self) -> dict[str, list[float]]:
        """For each task, the headline figure of each of `models`, or NaN."""
        return {
            task: [
                getattr(rows.get(model), self.headline.column, math.nan) for model in self.models
            ]
            for task, rows in self.by_task.items()
        }

    @cached_property
    def group_scores(self) -> dict[str, list[float]]:
        """The same for each kind of task: a geometric mean, or NaN where a task is missing."""
        logs = defaultdict(list)
        for task in self.suite.tasks:
            scores = np.maximum(self.task_scores[task.name], least_mean(task))
            logs[task.spec.group].append(np.log(scores))
        return {group: np.exp(np.mean(each, axis=0)).tolist() for group, each in logs.items()}

    @cached_property
    def entries(self) -> dict[str, Entry]:
        return {row.model: entry_of(row, self.suite) for row in self.overall}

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
        if any(row.units < FEWEST_UNITS for row in self.task_rows):
            notes.append(
                f"Where a test set has fewer than {FEWEST_UNITS} runs of packets there are no "
                "intervals and no tests for ties, so the order may be chance."
            )
        return notes

    @cached_property
    def notes(self) -> list[str]:
        shipped = [_SHIPPED] * any(row.origin == "shipped" for row in self.task_rows)
        return [*self.caveats, *seed_notes(self.suite), *shipped, *self._agreement()]

    @cached_property
    def problems(self) -> list[str]:
        """Which models have no result, where and why."""
        tasks, models = defaultdict(list), defaultdict(list)
        for row in self.task_rows:
            if row.status != "ok":
                tasks[row.model, row.status, row.reason].append(row.task)
        for (model, status, reason), names in sorted(tasks.items()):
            where = ", ".join(names) if len(names) <= 2 else f"{len(names)} tasks"
            models[f"{status} on {where}. {reason}"].append(model)
        return [f"{', '.join(names)} {problem}" for problem, names in models.items()]

    @cached_property
    def footnotes(self) -> list[str]:
        """For a paper: the notes and problems, without what speaks to the user of a command."""
        notes = (note for note in (*self.notes, *self.problems) if note != _SHIPPED)
        by_sentence = (re.split(r"(?<=\.) (?=[A-Z])", note) for note in notes)
        return [
            " ".join([first, *filterfalse(_ADVICE.match, rest)]) for first, *rest in by_sentence
        ]

    def _agreement(self) -> list[str]:
        """How far MAE and goodput put the models that have both in the same order."""
        if math.isnan(overall := _rank_correlation(self.overall)):
            return []
        each = [_rank_correlation(rows.values()) for rows in self.by_task.values()]
        low, high = np.fmin.reduce(each), np.fmax.reduce(each)
        span = f", and from {low:z.2f} to {high:z.2f} by site" * (len(each) > 1)
        n_predictors = sum(not math.isnan(row.mae) for row in self.overall)
        return [
            f"The {n_predictors} predictors' ranks by MAE and by goodput have a correlation of "
            f"{overall:z.2f}{span}."
        ]


def rank_text(row: Row) -> str:
    """Such as 3, or 3= for a tie."""
    return "" if row.rank is None else f"{row.rank}{'=' if row.tied else ''}"


def _rank_correlation(rows: Iterable[Row]) -> float:
    """Spearman's, of a low MAE with a high goodput. `scipy.stats` would take a second to import."""
    pairs = np.array([(-r.mae, r.goodput) for r in rows if not math.isnan(r.mae + r.goodput)])
    if len(pairs) < FEWEST_TO_CORRELATE or not np.ptp(pairs, axis=0).all():
        return math.nan
    centred_ranks = np.sign(pairs[:, None] - pairs).sum(axis=1)
    return float(np.corrcoef(centred_ranks.T)[0, 1])
