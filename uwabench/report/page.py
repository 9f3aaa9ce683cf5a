"""The leaderboard as one HTML file that needs no other."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from itertools import cycle

import jinja2
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.colors import to_hex

from uwabench.models.policies.registry import POLICIES
from uwabench.models.registry import MODELS
from uwabench.report import figures, paper_tables, published, standings, text
from uwabench.report.board import Leaderboard
from uwabench.report.standings import Standings
from uwabench.scoring.records import TaskRecord

_PALETTE = [
    to_hex(colormaps["tab20"](k)) for k in (0, 2, 4, 6, 8, 10, 12, 18, 16, *range(1, 14, 2))
]
_YARDSTICKS = {"dummy": "#8a94a0", "oracle": "#16202b", "last-ber": "#16202b"}
_N_FEATURED = 4
_MOST_DATASETS_PLOTTED = 8


def render_page(board: Leaderboard) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uwabench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {
        "number_text": text.number_text,
        "limits": text.limits,
        "rank_text": standings.rank_text,
        "league_titles": standings.LEAGUE_TITLES,
        "known": pd.notna,
        "shade": _shade,
        "descriptions": MODELS | POLICIES,
        "paper": paper_tables,
    }
    in_order = sorted(board.standings, key=lambda each: each.suite.name != "core")
    return environment.get_template("page.html").render(
        sections=[Section(each) for each in in_order],
        version=version("uwabench"),
        citation=published.CITATION,
    )


@dataclass(frozen=True)
class Section:
    """What the page shows of one suite, beyond its tables."""

    standings: Standings

    @cached_property
    def colours(self) -> dict[str, str]:
        palette = cycle(_PALETTE)
        models = sorted(self.standings.shown["model"], key=lambda m: m not in self.featured)
        return {model: _YARDSTICKS.get(model) or next(palette) for model in models}

    @cached_property
    def featured(self) -> set[str]:
        """The lines that are drawn at first: the leaders, any newcomer, and the yardsticks."""
        models = list(self.standings.shown["model"])
        newcomers = set(models) - MODELS.keys() - POLICIES.keys()
        return {*models[:_N_FEATURED], "cnn", "eesm-olla", "fixed", *_YARDSTICKS, *newcomers}

    def bar(self, value: float) -> float:
        """Where a value lies along the log scale of the overall intervals, in per cent."""
        column = self.standings.headline.column
        values = self.standings.shown[[column, f"{column}_low", f"{column}_high"]]
        low, high = np.log(values.min().min() / 1.1), np.log(values.max().max() * 1.1)
        return round(float(100 * (np.log(value) - low) / (high - low)), 1)

    @cached_property
    def transfers(self) -> dict[str, dict[str, TaskRecord]]:
        """Tasks by what was trained on and then by what was tested, if any is a transfer."""
        matrix: dict[str, dict[str, TaskRecord]] = defaultdict(dict)
        tasks = self.standings.suite.tasks
        for task in tasks:
            if task.spec.group in ("in-domain", "transfer", "paper/whole"):
                matrix[task.data[-1].name][task.data[0].name] = task
            elif task.spec.family == "from-simulation":
                matrix[f"simulated {task.spec.parameters['training']}"][task.data[0].name] = task
            elif task.spec.family in ("receiver", "receiver-transfer"):
                receiver = task.spec.parameters["receiver"]
                origin = task.spec.parameters.get("origin", receiver)
                matrix[f"{task.data[0].name}, {origin}"][receiver] = task
        matrix.pop("combined", None)
        if unseen := {task.data[0].name: task for task in tasks if task.spec.group == "unseen"}:
            matrix["all other sites"] = unseen
        crosses = any(origin != to for origin in matrix for to in matrix[origin])
        return dict(matrix) if crosses else {}

    @cached_property
    def cells(self) -> dict[tuple[str, str], object]:
        return {(str(r.task), str(r.model)): r for r in self.standings.by_task.itertuples()}

    def stress_curves(self) -> dict[str, str]:
        return self._by_dataset("stress", figures.stress_curves)

    def augmentation_curves(self) -> dict[str, str]:
        return self._by_dataset("augment", figures.augmentation_curves)

    @property
    def first_group(self) -> list[TaskRecord]:
        """The tasks whose rows are plotted: in-domain ones, in most suites."""
        tasks = self.standings.suite.tasks
        return [task for task in tasks if task.spec.group == tasks[0].spec.group]

    def scatter(self) -> str:
        return figures.predicted_against_true(self.first_group, self.standings.shown["model"])

    def goodput_against_mae(self) -> str:
        return figures.goodput_against_mae(self.standings.by_task, self.colours)

    def conditions(self) -> dict[str, str]:
        tasks = self.first_group[:_MOST_DATASETS_PLOTTED]
        n_panels = 8 if len(tasks) <= 2 else 4  # as drawing is most of a cached run's time
        how = (self.colours, n_panels, self.standings.headline)
        drawn = {task.name: figures.scores_by_condition(task, *how) for task in tasks}
        return {name: svg for name, svg in drawn.items() if svg}

    def _by_dataset(
        self, family: str, draw: Callable[[Sequence[TaskRecord], figures.Colours], str]
    ) -> dict[str, str]:
        groups = defaultdict(list)
        for task in self.standings.suite.tasks:
            if task.spec.family == family:
                groups[task.data[0].name].append(task)
        return {name: svg for name, tasks in groups.items() if (svg := draw(tasks, self.colours))}


def _shade(skill: float) -> str:
    """Blue where a model beats the dummy, and red where it loses."""
    return to_hex(colormaps["RdBu"](0.5 + 0.3 * float(np.clip(np.nan_to_num(skill), -1, 1))))
