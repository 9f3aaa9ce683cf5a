"""The figures that plot a line for each model: against a shift, a share or a condition."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from uwabench.report import conditions, glossary
from uwabench.report.glossary import Quantity
from uwabench.report.plots import panels, scales
from uwabench.report.plots.figure import Figure, Panel
from uwabench.report.plots.looks import Looks
from uwabench.report.plots.panels import Axes
from uwabench.report.standings import Standings
from uwabench.scoring.records import TaskRecord

_MOST_TASKS_PLOTTED = 12
_SHARE = "Share of the training data (%)"


@dataclass(frozen=True)
class _Curves:
    """What one panel plots. `scores` has a value at each `x` for each model."""

    quantity: Quantity
    x: Sequence[Any]
    scores: Mapping[str, Sequence[float]]
    shaded: tuple[float, float] | None = None


def stress(standings: Standings, looks: Looks) -> Iterator[Figure]:
    for data, tasks in _by_dataset(standings, "stress").items():
        sweeps: dict[str, list[tuple[Any, TaskRecord]]] = defaultdict(list)
        for task in tasks:
            if setting := conditions.swept(task):
                sweeps[setting[0]].append((setting[1], task))
        plots = [_sweep(glossary.quantity(key), points) for key, points in sweeps.items()]
        caption = f"{data_text(tasks)} Each model was trained once, at the shaded conditions."
        yield from _line_figure(standings, looks, plots, caption, data)


def augmentation(standings: Standings, looks: Looks) -> Iterator[Figure]:
    arms = {"The data alone": ("alone",), "With simulation": ("simulation", "both")}
    for data, tasks in _by_dataset(standings, "augment").items():
        plots = [
            _by_share(title, chosen)
            for title, groups in arms.items()
            if (chosen := [task for task in tasks if task.spec.group in groups])
        ]
        caption = f"{data_text(tasks)} At 0% a model has seen simulation alone."
        yield from _line_figure(standings, looks, plots, caption, data)


def learning(standings: Standings, looks: Looks) -> Iterator[Figure]:
    groups = _by_dataset(standings, "learning-curve")
    plots = [
        _by_share(f"{data} ({tasks[0].data[0].kind})", tasks) for data, tasks in groups.items()
    ]
    caption = "Every point of a panel is tested on the same packets."
    yield from _line_figure(standings, looks, plots, caption)


def by_condition(standings: Standings, looks: Looks) -> Iterator[Figure]:
    tasks = plotted_tasks(standings)[:_MOST_TASKS_PLOTTED]
    n_panels = 8 if len(tasks) <= 2 else 4
    for task in tasks:
        found = conditions.by_condition(task, standings.headline.column).items()
        plots = [
            _Curves(
                glossary.quantity(name),
                [median for _, median, _ in groups.spans],
                dict(zip(task.results, groups.scores.tolist(), strict=True)),
            )
            for name, groups in sorted(found, key=lambda each: -each[1].sway)[:n_panels]
        ]
        caption = f"{task.name}, tested on {task.data[0].kind} data."
        yield from _line_figure(standings, looks, plots, caption, task.name)


def plotted_tasks(standings: Standings) -> list[TaskRecord]:
    """The tasks whose rows are plotted: in-domain ones, in most suites, or a curve's last."""
    tasks = standings.suite.tasks
    group = tasks[-1 if standings.suite.name == "learning-curve" else 0].spec.group
    return [task for task in tasks if task.spec.group == group]


def _by_dataset(standings: Standings, family: str) -> dict[str, list[TaskRecord]]:
    groups = defaultdict(list)
    for task in standings.suite.tasks:
        if task.spec.family == family:
            groups[task.data[0].name].append(task)
    return groups


def data_text(tasks: Sequence[TaskRecord]) -> str:
    names = {task.data[0].name for task in tasks}
    kinds = " and ".join(sorted({task.data[0].kind for task in tasks}))
    return f"Tested on {names.pop()} ({kinds})." if len(names) == 1 else f"The data are {kinds}."


def _by_share(title: str, tasks: Sequence[TaskRecord]) -> _Curves:
    points = [(float(task.spec.parameters.get("percent", 0)), task) for task in tasks]
    return _sweep(Quantity(title, _SHARE), points)


def _sweep(quantity: Quantity, points: Sequence[tuple[Any, TaskRecord]]) -> _Curves:
    """The MAE of tasks that each have a value of one quantity."""
    if is_numeric := all(isinstance(value, int | float) for value, _ in points):
        points = sorted(points, key=lambda point: point[0])
    means = [conditions.mean_scores(task, "mae") for _, task in points]
    scores = {
        model: [each.get(model, math.nan) for each in means]
        for model in {model for each in means for model in each}
    }
    x = [value if is_numeric else str(value) for value, _ in points]
    return _Curves(quantity, x, scores, points[0][1].trained_range if is_numeric else None)


def _line_figure(
    standings: Standings, looks: Looks, plots: Sequence[_Curves], caption: str, choice: str = ""
) -> Iterator[Figure]:
    """Panels that share their vertical scale, or no figure if there are none."""

    def draw(models: Sequence[str]) -> list[Panel]:
        chosen = [{m: plot.scores[m] for m in models if m in plot.scores} for plot in plots]
        every = (value for scores in chosen for values in scores.values() for value in values)
        y, drawn = score_scale(standings, list(every), standings.headline.title), []
        for plot, scores in zip(plots, chosen, strict=True):
            title, label = plot.quantity
            if isinstance(plot.x[0], str):
                x, places = scales.categories(label, plot.x), list(range(len(plot.x)))
            else:
                x, places = scales.linear(label, [*plot.x, *(plot.shaded or ())]), list(plot.x)
            picture = panels.curves(Axes(x, y, title), places, scores, looks, plot.shaded)
            drawn.append(Panel(title, picture))
        return drawn

    if any(plot.scores for plot in plots):
        yield Figure(draw, caption, choice)


def score_scale(standings: Standings, values: Sequence[float], label: str) -> scales.Scale:
    """Errors span decades, and goodput does not."""
    is_linear = standings.headline.higher_is_better
    return (scales.linear if is_linear else scales.logarithmic)(label, values)
