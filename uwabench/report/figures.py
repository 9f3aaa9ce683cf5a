"""The page's plots, as SVG. Each model's lines bear its number, so that the page can hide them."""

import io
import math
import re
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from uwabench.report.standings import Headline
from uwabench.report.text import printable
from uwabench.scoring.records import TaskRecord
from uwabench.scoring.tables import MEANS
from uwasim.support.settings import parse_value

Colours = Mapping[str, str]  # by model, in the order that numbers them
Panels = Mapping[str, Callable[[Axes], None]]

N_BINS = 5
_DASHES = {"oracle": "--", "last-ber": ":"}
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "uwabench",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#8a94a0",
    "axes.grid": True,
    "grid.color": "#e8ebef",
    "xtick.color": "#56616e",
    "ytick.color": "#56616e",
}


def stress_curves(tasks: Sequence[TaskRecord], colours: Colours) -> str:
    """MAE against each swept key."""
    sweeps: dict[str, dict[str, TaskRecord]] = defaultdict(dict)
    for task in tasks:
        if value := task.spec.parameters.get("value"):
            sweeps[task.spec.parameters["key"]][value] = task

    def panel(points: Mapping[str, TaskRecord]) -> Callable[[Axes], None]:
        x: list[Any] = [parse_value(text) for text in points]
        numeric = all(isinstance(value, int | float) for value in x)
        order = np.argsort(x) if numeric else range(len(x))
        shifts = [x[k] if numeric else printable([*points][k]) for k in order]
        rows = [_means([*points.values()][k]) for k in order]
        trained = next(iter(points.values())).trained_range

        def draw(axes: Axes) -> None:
            if numeric and trained:
                axes.axvspan(*trained, color="#dbe9f4", lw=4, zorder=0)
            _lines(axes, shifts, rows, colours)

        return draw

    return _draw({key: panel(points) for key, points in sweeps.items()}, "", "MAE")


def augmentation_curves(tasks: Sequence[TaskRecord], colours: Colours) -> str:
    """MAE against the share of the user's data, where 0% with simulation is simulation alone."""

    def panel(*groups: str) -> Callable[[Axes], None]:
        shares = {
            int(t.spec.parameters.get("percent", 0)): t for t in tasks if t.spec.group in groups
        }
        rows = [_means(shares[share]) for share in sorted(shares)]

        def draw(axes: Axes) -> None:
            _lines(axes, sorted(shares), rows, colours)
            axes.set_xlim(-4, 104)

        return draw

    panels = {"Your data alone": panel("alone"), "With simulation": panel("simulation", "both")}
    return _draw(panels, "Share of your training data (%)", "MAE", n_columns=2)


def scores_by_condition(task: TaskRecord, colours: Colours, n_panels: int, shown: Headline) -> str:
    """The score of packets in groups of equal size, by the conditions that move the BER most."""
    groups = {}
    for name, values in task.conditions.items():
        known = np.flatnonzero(np.isfinite(values))
        if len(set(values[known])) > 1:
            groups[name] = np.array_split(known[np.argsort(values[known])], min(N_BINS, len(known)))

    def sway(name: str) -> float:
        return float(np.std([task.conditions["ber"][group].mean() for group in groups[name]]))

    def panel(name: str) -> Callable[[Axes], None]:
        x = [np.median(task.conditions[name][group]) for group in groups[name]]
        rows = [_means(task, shown.column, each) for each in groups[name]]
        return lambda axes: _lines(axes, x, rows, colours)

    chosen = sorted(groups, key=sway, reverse=True)[:n_panels]
    return _draw({name: panel(name) for name in chosen}, "", shown.title, scale=shown.scale)


def goodput_against_mae(by_task: pd.DataFrame, colours: Colours) -> str:
    """A dot for each predictor and a level line for each policy, as shares of a task's best."""

    def panel(rows: pd.DataFrame) -> Callable[[Axes], None]:
        shares = 100 * rows["goodput"] / rows["goodput"].max()

        def draw(axes: Axes) -> None:
            for model, mae, share in zip(rows["model"], rows["mae"], shares, strict=True):
                style: Any = {"color": colours[model], "gid": f"model-{[*colours].index(model)}"}
                if np.isnan(mae):
                    axes.axhline(share, ls=_DASHES.get(model, "-"), lw=1, **style)
                else:
                    axes.semilogx(mae, share, "o", **style)
            _log_ticks(axes.xaxis)

        return draw

    scored = by_task[by_task["status"] == "ok"].groupby("task", sort=False)
    panels = {str(task): panel(rows) for task, rows in scored if (rows["mae"] > 0).any()}
    return _draw(panels, "MAE", "Goodput (% of the best)", scale="linear")


def predicted_against_true(tasks: Sequence[TaskRecord], models: Iterable[str]) -> str:
    """A sample of every task's rows. Values too small to count lie along the edges."""
    floor = min(task.ber_floor for task in tasks)
    step = math.ceil(len(tasks) / 3)

    def panel(model: str) -> Callable[[Axes], None]:
        pairs = [(t.sample, t.results[model].sample) for t in tasks if model in t.results]
        true, predicted = np.hstack(pairs)[:, ::step].astype(float).clip(floor, 1)

        def draw(axes: Axes) -> None:
            # One path of dots is a tenth the size of as many markers.
            dots = np.stack([true, true * 1.001, true * np.nan], axis=1).ravel()
            style: Any = {"lw": 2.8, "solid_capstyle": "round", "alpha": 0.55, "snap": False}
            axes.semilogx(dots, predicted.repeat(3), color="#1f77b4", **style)
            axes.plot([floor, 1], [floor, 1], color="#56616e", lw=0.6)
            axes.set(xlim=(0.7 * floor, 1), ylim=(0.7 * floor, 1))
            _log_ticks(axes.xaxis)

        return draw

    models = [model for model in models if any(model in task.results for task in tasks)]
    return _draw({model: panel(model) for model in models}, "True BER", "Predicted", n_columns=5)


def _means(task: TaskRecord, column: str = "mae", packets: Any = slice(None)) -> dict[str, float]:
    rows, least = task.sums["rows"][packets].sum(), task.ber_floor / 10
    return {
        m: max(r.sums[MEANS[column]][packets].sum() / rows, least) for m, r in task.results.items()
    }


def _lines(axes: Axes, x: Any, rows: Sequence[Mapping[str, float]], colours: Colours) -> None:
    for number, (model, colour) in reversed([*enumerate(colours.items())]):
        mae = [row.get(model, np.nan) for row in rows]
        (line,) = axes.plot(x, mae, _DASHES.get(model, "-"), color=colour, marker=".", lw=1.6)
        line.set_gid(f"model-{number}")
    if not any(isinstance(value, str) for value in x):
        axes.xaxis.set_major_locator(MaxNLocator(4))


def _log_ticks(axis: Axis) -> None:
    low, high = axis.get_view_interval()
    sparse = LogLocator(subs=(1,) if high > 200 * low else (1, 2, 5), numticks=12)
    axis.set_major_locator(sparse if high > 4 * low else MaxNLocator(4, steps=[1, 2, 5]))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axis.set_minor_locator(NullLocator())


def _draw(
    panels: Panels, x_label: str, y_label: str, n_columns: int = 4, scale: str = "log"
) -> str:
    """A grid of panels that share one vertical scale."""
    if not panels:
        return ""
    text = io.StringIO()
    # The browser sets the text, so a glyph that Matplotlib's font lacks is no loss.
    with mpl.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        n_rows = math.ceil(len(panels) / n_columns)
        row_in = 2.2 if n_columns > 4 else 2.8
        figure = Figure(figsize=(11, row_in * n_rows))
        grid = _grid(figure, n_rows, n_columns)
        for place, (title, draw) in enumerate(panels.items()):
            first = figure.axes[0] if place else None
            draw(axes := figure.add_subplot(grid[place], sharey=first, yscale=scale))
            axes.tick_params(labelleft=place % n_columns == 0)
            axes.set_title(printable(title)[:40])
            axes.set_xlabel(x_label if place // n_columns == n_rows - 1 else "")
            axes.set_ylabel("" if place % n_columns else y_label)
        if scale == "log":
            _log_ticks(axes.yaxis)
        figure.savefig(
            text, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    svg = text.getvalue()
    svg = re.sub(r'<g id="(model-\d+)"', r'<g class="\1"', svg[svg.index("<svg") :])
    return re.sub(
        r"\s*\n\s*", " ", re.sub(r"(?m)^([ML] -?\d+\.\d)\d* (-?\d+\.\d)\d*", r"\1 \2", svg)
    )


def _grid(figure: Figure, n_rows: int, n_columns: int) -> GridSpec:
    """Fixed margins, as a layout engine would triple the time."""
    height_in = figure.get_figheight()
    margins = {"top": 1 - 0.3 / height_in, "bottom": 0.5 / height_in, "left": 0.07, "right": 0.985}
    return figure.add_gridspec(n_rows, n_columns, wspace=0.12, hspace=0.36, **margins)
