"""One pair of axes, and the kinds of thing that are drawn between them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import Any

from numpy.typing import ArrayLike

from uwabench.report.plots.looks import Looks
from uwabench.report.plots.scales import Scale
from uwabench.report.plots.shapes import (
    BAND,
    GRID,
    INK,
    LETTER_WIDTH,
    SOFT,
    Box,
    Dots,
    Group,
    Label,
    Line,
    Picture,
    Point,
    Shape,
    text_width,
)
from uwabench.report.text import shortened

_TOP, _RIGHT, _BOTTOM, _LEAST_LEFT = 26, 14, 44, 58
_ROW_HEIGHT = 17
_MOST_NAME_LETTERS = 40


@dataclass(frozen=True)
class Axes:
    x: Scale
    y: Scale
    title: str = ""
    width: float = 200
    height: float = 160

    @cached_property
    def left(self) -> float:
        return max([_LEAST_LEFT, *(round(24 + text_width(t)) for t in self.y.ticks.values())])

    def across(self, values: ArrayLike) -> Any:
        """Where the values lie in pixels, as lists of the same shape."""
        return (self.width * self.x.share(values)).tolist()

    def down(self, values: ArrayLike) -> Any:
        return (self.height * (1 - self.y.share(values))).tolist()

    def picture(self, over: Sequence[Shape], under: Sequence[Shape] = ()) -> Picture:
        """The shapes go `over` and `under` the grid."""
        shapes = [Group([*under, *self._grid(), *self._labels(), *over], self.left, _TOP)]
        return Picture(self.left + self.width + _RIGHT, _TOP + self.height + _BOTTOM, shapes)

    def _grid(self) -> Iterator[Shape]:
        last_end = -math.inf
        for x, text in zip(self.across([*self.x.ticks]), self.x.ticks.values(), strict=True):
            half = text_width(text) / 2 + 1
            yield Line([(x, 0), (x, self.height)], GRID)
            if x - half >= last_end:
                yield Label(x, self.height + 15, text, colour=SOFT)
                last_end = x + half
        for y, text in zip(self.down([*self.y.ticks]), self.y.ticks.values(), strict=True):
            yield Line([(0, y), (self.width, y)], GRID)
            yield Label(-6, y + 4, text, "end", SOFT)
        yield Line([(0, 0), (0, self.height), (self.width, self.height)], SOFT)

    def _labels(self) -> Iterator[Shape]:
        letters = int((self.width + 2 * _RIGHT) / LETTER_WIDTH) + 4
        yield Label(0, -9, shortened(self.title, letters - 5), "start", is_bold=True)
        yield Label(self.width / 2, self.height + 32, shortened(self.x.label, letters))
        yield Label(12 - self.left, self.height / 2, self.y.label, is_turned=True)


def curves(
    axes: Axes,
    x: Sequence[float],
    scores: Mapping[str, Sequence[float]],
    looks: Looks,
    shaded: tuple[float, float] | None = None,
) -> Picture:
    """A line for each model, with the first on top and a gap where a score is missing."""
    lines, across = [], axes.across(x)
    for model, down in zip(scores, axes.down([*scores.values()]), strict=True):
        look, points = looks[model], list(zip(across, down, strict=True))
        runs = [points]
        if math.isnan(sum(down)):
            stretches = groupby(points, lambda point: math.isnan(point[1]))
            runs = [list(run) for is_gap, run in stretches if not is_gap]
            points = [point for run in runs for point in run]
        shapes = [look.line(run) for run in runs if len(run) > 1]
        lines.append(Group([*shapes, look.marks(points)], model=model))
    band = []
    if shaded:
        left, right = axes.across(shaded)
        band.append(Box(left - 3, 0, right - left + 6, axes.height, BAND))
    return axes.picture(lines[::-1], under=band)


def points_and_levels(axes: Axes, points: Mapping[str, Point], looks: Looks) -> Picture:
    """A marker for each model, or a level line for one that has no x."""
    shapes = []
    for model, (x, y) in reversed([*points.items()]):
        look, down, is_level = looks[model], axes.down(y), math.isnan(x)
        mark = look.marks([(axes.width if is_level else axes.across(x), down)])
        line = look.line([(0, down), (axes.width, down)])
        shapes.append(Group([line, mark] if is_level else [mark], model=model))
    return axes.picture(shapes)


def cloud(axes: Axes, x: ArrayLike, y: ArrayLike, colour: str) -> Picture:
    """Dots about the diagonal on which x equals y."""
    diagonal = Line([(0, axes.height), (axes.width, 0)], INK, 0.7)
    points = list(zip(axes.across(x), axes.down(y), strict=True))
    return axes.picture([Dots(points, colour), diagonal])


def intervals(
    x: Scale, rows: Sequence[tuple[str, Sequence[float] | None]], looks: Looks, title: str
) -> Picture:
    """A row for each model's value and its two limits. A row with none of them is a heading."""
    width, height = 320, _ROW_HEIGHT * len(rows)
    axes = Axes(x, Scale("", 0, 1, {}), title, width, height)
    names = [shortened(name, _MOST_NAME_LETTERS) for name, _ in rows]
    shapes: list[Shape] = []
    for row, ((model, values), name) in enumerate(zip(rows, names, strict=True), 1):
        level = _ROW_HEIGHT * (row - 0.5)
        shapes.append(Label(-8, level + 4, name, "end", is_bold=values is None))
        if values is not None:
            value, *limits = [(at, level) for at in axes.across(values) if not math.isnan(at)]
            look = looks[model]
            shapes += [Line(limits, look.colour, 1.6)] * bool(limits) + [look.marks([value])]
    drawn, shift = axes.picture(shapes), max(map(text_width, names)) + 24 - axes.left
    return Picture(drawn.width + shift, drawn.height, [Group(drawn.shapes, shift)])
