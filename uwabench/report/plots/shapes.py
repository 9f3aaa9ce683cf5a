"""What a picture is made of. Lengths are in CSS pixels, and y runs down from the top."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Literal, NamedTuple

Point = tuple[float, float]

# The page's dark theme knows these four by their values.
INK, SOFT, GRID, BAND = "#17212b", "#5b6773", "#e3e8ed", "#dcecf7"
PAPER = "#ffffff"
TEXT_SIZE = 11.5
LETTER_WIDTH = 0.6 * TEXT_SIZE  # on the safe side, as the reader's font is not known
_WIDTHS = dict.fromkeys("fijlrt-.,()/ ", 0.6) | dict.fromkeys("mwMW", 1.5)  # in usual letters


def written(form: str, points: Sequence[Sequence[float]]) -> str:
    """`form` filled in with each point in turn. One format for all is far faster than a loop."""
    return form * len(points) % (*chain.from_iterable(points),)


@lru_cache(maxsize=1024)
def text_width(text: str) -> float:
    return LETTER_WIDTH * sum(_WIDTHS.get(mark, 1.15 if mark.isupper() else 1) for mark in text)


class Line(NamedTuple):
    points: Sequence[Point]
    colour: str
    width: float = 1
    dashes: Sequence[float] = ()


class Marks(NamedTuple):
    """The polygon `outline` about each of the `points`."""

    points: Sequence[Point]
    colour: str
    outline: tuple[Point, ...]
    is_filled: bool = True


class Dots(NamedTuple):
    """Many small, translucent points."""

    points: Sequence[Point]
    colour: str
    width: float = 3.5
    opacity: float = 0.5


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    colour: str


class Label(NamedTuple):
    """`y` is the baseline. A label that `is_turned` reads upwards."""

    x: float
    y: float
    text: str
    anchor: Literal["start", "middle", "end"] = "middle"
    colour: str = INK
    is_bold: bool = False
    is_turned: bool = False


class Group(NamedTuple):
    """Shapes that are moved together. The page hides those of a `model` that is not chosen."""

    shapes: Sequence["Shape"]
    x: float = 0
    y: float = 0
    model: str | None = None


Shape = Line | Marks | Dots | Box | Label | Group


class Picture(NamedTuple):
    width: float
    height: float
    shapes: Sequence[Shape]
