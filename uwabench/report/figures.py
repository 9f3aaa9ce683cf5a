"""What each of a suite's figures shows."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from uwabench.report import curves, transfers
from uwabench.report.plots import panels, scales
from uwabench.report.plots.figure import Figure, Panel
from uwabench.report.plots.heat_map import heat_map
from uwabench.report.plots.looks import Looks, looks_of
from uwabench.report.plots.panels import Axes
from uwabench.report.plots.shapes import Picture, Point
from uwabench.report.standings import Standings

_N_LEADERS = 4
_YARDSTICKS = {"cnn", "dummy", "oracle", "eesm-olla", "fixed"}
_MOST_DOTS = 400


def featured(standings: Standings) -> list[str]:
    """Those that a figure shows unless the reader chooses: leaders, yardsticks and the user's."""
    return [
        model
        for place, model in enumerate(standings.models)
        if place < _N_LEADERS or model in _YARDSTICKS or standings.entries[model].is_own
    ]


def looks_in(suites: Sequence[Standings]) -> Looks:
    """Each model's colour and marker, in every suite. The user's own choose first."""
    entries = [entry for each in suites for entry in each.entries.values()]
    return looks_of(e.name for e in sorted(entries, key=lambda e: (not e.is_own, e.name)))


def _ranking(standings: Standings, looks: Looks) -> Iterator[Figure]:
    name, headline = standings.headline.column, standings.headline
    rows: list[tuple[str, Sequence[float] | None]] = []
    limited = attrgetter(name, f"{name}_low", f"{name}_high")
    scored = [row for row in standings.shown if not math.isnan(getattr(row, name))]
    for league, members in groupby(scored, attrgetter("league")):
        rows += [(league[0].upper() + league[1:], None)]
        rows += [(row.model, limited(row)) for row in members]
    every = [value for _, values in rows for value in values or ()]
    x = curves.score_scale(standings, every, f"{headline.title}, {headline.direction}")
    if rows:
        picture = panels.intervals(x, rows, looks, standings.suite.name)
        has_bars = any(not math.isnan(limited(row)[1]) for row in scored)
        caption = f"Markers are overall scores on {standings.suite.kinds} data."
        yield _lone_panel(picture, caption + " Bars are 95% intervals." * has_bars)


def _transfer(standings: Standings, _: Looks) -> Iterator[Figure]:
    sheets = transfers.transfer_sheets(standings)
    caption = f"{transfers.LEGEND} The data are {standings.suite.kinds}."
    for place, (model, sheet) in enumerate(sheets.items()):
        if place == 0 or standings.entries[model].is_own:
            yield _lone_panel(heat_map(sheet), caption, model)


def _lone_panel(picture: Picture, caption: str, choice: str = "") -> Figure:
    """It names its models itself."""
    return Figure(lambda _: [Panel("", picture)], caption, choice, has_legend=False)


def _predictions(standings: Standings, looks: Looks) -> Iterator[Figure]:
    tasks = curves.plotted_tasks(standings)
    floor = min(task.ber_floor for task in tasks)
    top = max(0.5, *(float(task.sample.max()) for task in tasks))
    x, y = (scales.logarithmic(f"{which} BER", [floor, top]) for which in ("True", "Predicted"))

    def panel(model: str) -> Panel:
        pairs = np.hstack(
            [(t.sample, t.results[model].sample) for t in tasks if model in t.results]
        )
        step = math.ceil(pairs.shape[1] / _MOST_DOTS)
        true, predicted = np.nan_to_num(pairs[:, ::step].astype(float)).clip(floor)
        cloud = panels.cloud(Axes(x, y, model), true, predicted, looks[model].colour)
        return Panel(model, cloud, model)

    scored = {model for task in tasks for model in task.results}
    if standings.headline.column == "mae" and scored & {*featured(standings)}:
        caption = (
            f"A sample of the rows of the {tasks[0].spec.group} tasks. {curves.data_text(tasks)} "
            "Values below half an error in a block lie along the edges."
        )
        yield Figure(lambda models: [panel(m) for m in models if m in scored], caption, "", False)


def _goodput_against_mae(standings: Standings, looks: Looks) -> Iterator[Figure]:
    sites: list[tuple[str, dict[str, Point]]] = []
    for task in standings.suite.tasks:
        if rows := [row for row in standings.by_task[task.name].values() if row.goodput > 0]:
            best = max(row.goodput for row in rows)
            points = {row.model: (row.mae, 100 * row.goodput / best) for row in rows}
            sites.append((task.data[0].name, points))

    def draw(models: Sequence[str]) -> list[Panel]:
        chosen = [(site, {m: p for m, p in each.items() if m in models}) for site, each in sites]
        every = [point for _, points in chosen for point in points.values()]
        x = scales.logarithmic("MAE of the predicted BER", (mae for mae, _ in every))
        y = scales.linear("Goodput (% of the best)", (share for _, share in every))
        return [
            Panel(site, panels.points_and_levels(Axes(x, y, site), points, looks))
            for site, points in chosen
            if points
        ]

    if any(mae > 0 for _, points in sites for mae, _ in points.values()):
        caption = "A marker is a predictor. A level line is a policy, which predicts no BER."
        yield Figure(draw, f"{caption} The data are {standings.suite.kinds}.")


class Kind(NamedTuple):
    """A kind of figure. `choice` names what tells a suite's figures of that kind apart.

    One with no `title` is only a file, as the page has a table in its place.
    """

    title: str
    make: Callable[[Standings, Looks], Iterator[Figure]]
    hint: str = ""
    choice: str = "data"


KINDS = {
    "ranking": Kind("", _ranking),
    "transfer": Kind("", _transfer),
    "stress": Kind(
        "Stress curves",
        curves.stress,
        "One condition changes in each panel. Errors of phase, gain and timing alter the CIR and "
        "leave the BER alone, so a sound model's curve is flat there.",
    ),
    "augmentation": Kind(
        "Augmentation",
        curves.augmentation,
        "These show whether simulation helps where data are few.",
    ),
    "learning-curves": Kind(
        "Learning curves",
        curves.learning,
        "These show how the error falls with more training data.",
    ),
    "goodput": Kind(
        "Goodput against MAE",
        _goodput_against_mae,
        "These show whether a lower error delivers more data.",
    ),
    "conditions": Kind(
        "By condition",
        curves.by_condition,
        "Packets are grouped by their BER, and by the conditions that move it most.",
        choice="task",
    ),
    "predictions": Kind(
        "Predicted against true", _predictions, "A perfect model's dots would lie on the diagonal."
    ),
}
