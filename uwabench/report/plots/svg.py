"""A picture as SVG. Every colour is a `color` attribute, which the page's dark theme can change."""

from functools import cache
from html import escape
from itertools import pairwise

from uwabench.report.plots.shapes import (
    TEXT_SIZE,
    Box,
    Dots,
    Group,
    Label,
    Line,
    Marks,
    Picture,
    Point,
    Shape,
    written,
)
from uwabench.report.text import printable

_FONTS = "Helvetica, Arial, sans-serif"


def svg(picture: Picture, title: str = "") -> str:
    width, height = picture.width, picture.height
    role = f'role="img" aria-label="{escape(printable(title))}"' if title else 'aria-hidden="true"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height:g}" '
        f'viewBox="0 0 {width:g} {height:g}" {role} font-family="{_FONTS}" '
        f'font-size="{TEXT_SIZE}" fill="currentColor" stroke-linejoin="round">'
        f"{''.join(map(_element, picture.shapes))}</svg>"
    )


def _element(shape: Shape) -> str:
    match shape:
        case Group(shapes, x, y, model):
            moved = f' transform="translate({x:g} {y:g})"' if x or y else ""
            whose = "" if model is None else f' data-model="{escape(model)}"'
            return f"<g{moved}{whose}>{''.join(map(_element, shapes))}</g>"
        case Line(points, colour, width, dashes):
            dashed = f' stroke-dasharray="{" ".join(map(str, dashes))}"' if dashes else ""
            return _path(
                "M" + written(" %.1f %.1f", points),
                colour,
                f'fill="none" stroke-width="{width}"{dashed}',
            )
        case Marks(points, colour, outline, is_filled):
            steps = written("M%.1f %.1f@", points).replace("@", _around(outline))
            return _path(steps, colour, "" if is_filled else 'fill="none"')
        case Dots(points, colour, width, opacity):
            steps = written("M%.0f %.0fh0", sorted(points))
            style = f'stroke-width="{width}" stroke-linecap="round" opacity="{opacity}"'
            return _path(steps, colour, style)
        case Box(x, y, width, height, colour):
            size = f'width="{width:.1f}" height="{height:.1f}"'
            return f'<rect x="{x:.1f}" y="{y:.1f}" {size} color="{colour}"/>'
        case Label(x, y, text, anchor, colour, is_bold, is_turned):
            style = f'text-anchor="{anchor}" color="{colour}"' + ' font-weight="bold"' * is_bold
            style += f' transform="rotate(-90 {x:.1f} {y:.1f})"' * is_turned
            return f'<text x="{x:.1f}" y="{y:.1f}" {style}>{escape(printable(text))}</text>'


def _path(steps: str, colour: str, style: str) -> str:
    return f'<path d="{steps}" color="{colour}" stroke="currentColor" {style}/>'


@cache
def _around(outline: tuple[Point, ...]) -> str:
    steps = ((x - x0, y - y0) for (x0, y0), (x, y) in pairwise(((0, 0), *outline)))
    return f"m{' '.join(f'{round(x, 2):g} {round(y, 2):g}' for x, y in steps)}z"
