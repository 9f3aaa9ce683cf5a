"""A figure: panels, which the page sets out itself, and which a file sets out with a legend."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from uwabench.report.plots.looks import KEY_HEIGHT, KEY_WIDTH, Looks
from uwabench.report.plots.shapes import (
    LETTER_WIDTH,
    PAPER,
    SOFT,
    Box,
    Group,
    Label,
    Picture,
    Shape,
    text_width,
)
from uwabench.report.text import shortened

_LINE_HEIGHT = 17
_MARGIN = 6


@dataclass(frozen=True)
class Panel:
    title: str
    picture: Picture
    model: str | None = None  # if it shows just one


@dataclass(frozen=True)
class Figure:
    """`draw` makes the panels for some of the models. `caption` says which data they show.

    Where a suite has several figures of a kind, `choice` is the task or dataset of this one.
    """

    draw: Callable[[Sequence[str]], list[Panel]]
    caption: str
    choice: str = ""
    has_legend: bool = True


def whole_picture(figure: Figure, models: Sequence[str], looks: Looks) -> Picture:
    """The panels in a grid, then the legend, then the caption."""
    pictures = [panel.picture for panel in figure.draw(models)]
    width, height = max(p.width for p in pictures), max(p.height for p in pictures)
    most = 1 if width > 400 else 2 if len(pictures) == 4 else 3
    columns = min(most, len(pictures))
    shapes: list[Shape] = [
        Group(each.shapes, width * (k % columns), height * (k // columns))
        for k, each in enumerate(pictures)
    ]
    width, y = width * columns, height * math.ceil(len(pictures) / columns)
    if figure.has_legend:
        legend = _legend(models, looks, width - 2 * _MARGIN)
        shapes.append(Group(legend.shapes, _MARGIN, y))
        y += legend.height
    for line in textwrap.wrap(figure.caption, int(1.05 * width / LETTER_WIDTH)):
        y += _LINE_HEIGHT
        shapes.append(Label(_MARGIN, y - 2, line, "start", SOFT))
    return Picture(width, y + _MARGIN, [Box(0, 0, width, y + _MARGIN, PAPER), *shapes])


def _legend(models: Sequence[str], looks: Looks, width: float) -> Picture:
    shapes, x, y = [], 0.0, 2.0
    for model in models:
        name = shortened(model, int((width - KEY_WIDTH) / LETTER_WIDTH))
        length = KEY_WIDTH + 6 + text_width(name)
        if x and x + length > width:
            x, y = 0, y + _LINE_HEIGHT
        label = Label(KEY_WIDTH + 5, KEY_HEIGHT - 2, name, "start")
        shapes.append(Group([*looks[model].key().shapes, label], x, y))
        x += length + 12
    return Picture(width, y + _LINE_HEIGHT, shapes)
