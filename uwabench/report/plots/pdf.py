"""A picture as a PDF of one page. Letters are outlines, so no font can be missing in print."""

import warnings
import zlib
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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

if TYPE_CHECKING:
    from matplotlib.ft2font import FT2Font

_POINTS_A_PIXEL = 0.62  # three panels then span the 7 inches of a journal's page
_EM = 1000
_FONT_SCALE = 0.92  # DejaVu is larger than Helvetica of the same size
_ANCHORS = {"start": 0, "middle": 0.5, "end": 1}
_MOVE, _LINE, _CURVE = 1, 2, 3  # Matplotlib's codes for the steps of a path


class _Letter(NamedTuple):
    advance: float
    outline: bytes  # as a PDF object


def pdf(picture: Picture, comment: str) -> bytes:
    """`comment` goes at the head of the file."""
    width, height = picture.width * _POINTS_A_PIXEL, picture.height * _POINTS_A_PIXEL
    page = _Page()
    turned_over = f"{_POINTS_A_PIXEL} 0 0 -{_POINTS_A_PIXEL} 0 {height:.2f} cm 1 j"
    content = f"{turned_over}\n{page.draw(Group(picture.shapes))}"
    letters = " ".join(f"/{name} {number} 0 R" for number, name in enumerate(page.letters, 5))
    opacities = " ".join(f"/O{each} <</CA {each}>>" for each in sorted(page.opacities))
    objects = [
        b"<</Type /Catalog /Pages 2 0 R>>",
        b"<</Type /Pages /Kids [3 0 R] /Count 1>>",
        f"<</Type /Page /Parent 2 0 R /MediaBox [0 0 {width:.2f} {height:.2f}] /Contents 4 0 R "
        f"/Resources <</XObject <<{letters}>> /ExtGState <<{opacities}>>>>>>".encode(),
        _stream(content),
        *(letter.outline for letter in page.letters.values()),
    ]
    return _file(objects, comment)


class _Page:
    """Turns shapes into drawing commands, and notes the resources that those need."""

    def __init__(self) -> None:
        self.letters: dict[str, _Letter] = {}
        self.opacities: set[float] = set()

    def draw(self, shape: Shape) -> str:
        colour = "" if isinstance(shape, Group) else _colour(shape.colour)
        return f"q {colour} {self._commands(shape)} Q\n"

    def _commands(self, shape: Shape) -> str:
        match shape:
            case Group(shapes, x, y):
                return f"1 0 0 1 {x:.2f} {y:.2f} cm\n{''.join(map(self.draw, shapes))}"
            case Line(points, _, width, dashes):
                return f"{width} w [{' '.join(map(str, dashes))}] 0 d {_polyline(points)} S"
            case Marks(points, _, outline, is_filled):
                mark = f"{_polyline(outline)} {'b' if is_filled else 's'}"
                return written(f"q 1 0 0 1 %.2f %.2f cm {mark} Q ", points)
            case Dots(points, _, width, opacity):
                self.opacities.add(opacity)
                dots = written(
                    "%.1f %.1f m %.1f %.1f l S ", [(x, y, x + 0.1, y) for x, y in points]
                )
                return f"/O{opacity} gs {width} w 1 J {dots}"
            case Box(x, y, width, height):
                return f"{x:.2f} {y:.2f} {width:.2f} {height:.2f} re f"
            case Label():
                return self._text(shape)

    def _text(self, label: Label) -> str:
        steps, width, letters = _spelt(label.text, label.is_bold)
        self.letters |= letters
        size = f"{_FONT_SCALE * TEXT_SIZE / _EM:.5f}"
        axes = f"0 -{size} -{size} 0" if label.is_turned else f"{size} 0 0 -{size}"
        start = f"1 0 0 1 {-width * _ANCHORS[label.anchor]:.0f} 0 cm"
        return f"{axes} {label.x:.2f} {label.y:.2f} cm {start} {steps}"


@cache
def _colour(code: str) -> str:
    levels = " ".join(f"{level / 255:.3f}" for level in bytes.fromhex(code[1:]))
    return f"{levels} rg {levels} RG"


def _polyline(points: Sequence[Point]) -> str:
    return written("%.2f %.2f l ", points).replace("l", "m", 1)


@lru_cache(maxsize=1024)
def _spelt(text: str, is_bold: bool) -> tuple[str, float, dict[str, _Letter]]:
    """The commands that draw a text, its width, and the letters that they name."""
    names = [(f"{'B' if is_bold else 'R'}{ord(m)}", _letter(m, is_bold)) for m in printable(text)]
    steps = " ".join(f"/{name} Do 1 0 0 1 {letter.advance:.0f} 0 cm" for name, letter in names)
    return steps, sum(letter.advance for _, letter in names), dict(names)


@cache
def _font(is_bold: bool) -> "FT2Font":
    import matplotlib
    from matplotlib.ft2font import FT2Font

    name = "DejaVuSans-Bold.ttf" if is_bold else "DejaVuSans.ttf"
    font = FT2Font(str(Path(matplotlib.get_data_path(), "fonts", "ttf", name)))
    font.set_size(_EM, 72)
    return font


@cache
def _letter(mark: str, is_bold: bool) -> _Letter:
    font = _font(is_bold)
    with warnings.catch_warnings(action="ignore"):  # a letter that the font lacks becomes a box
        advance = font.load_char(ord(mark)).linearHoriAdvance / 2**16
    vertices, codes = font.get_path()
    points = [complex(x, y) for x, y in vertices.tolist()]
    steps = iter(enumerate(codes.tolist()))
    commands = []
    for k, code in steps:
        if code == _CURVE:  # TrueType's curves are quadratic, and those of PDF are cubic
            start, control, end = points[k - 1 : k + 2]
            next(steps)
            commands.append(_step("c", (start + 2 * control) / 3, (end + 2 * control) / 3, end))
        elif code in (_MOVE, _LINE):
            commands.append(_step("m" if code == _MOVE else "l", points[k]))
    form = f"/Type /XObject /Subtype /Form /BBox [-{_EM} -{_EM} {2 * _EM} {2 * _EM}]"
    return _Letter(advance, _stream(" ".join([*commands, "f"]) if commands else "", form))


def _step(command: str, *points: complex) -> str:
    return " ".join([*(f"{point.real:.0f} {point.imag:.0f}" for point in points), command])


def _stream(content: str, entries: str = "") -> bytes:
    packed = zlib.compress(content.encode(), level=3)
    head = f"<<{entries} /Filter /FlateDecode /Length {len(packed)}>>\nstream\n"
    return head.encode() + packed + b"\nendstream"


def _file(objects: Sequence[bytes], comment: str) -> bytes:
    body, offsets = bytearray(b"%PDF-1.4\n%\xe2\xe3\xcf\xd3\n" + f"% {comment}\n".encode()), []
    for number, each in enumerate(objects, 1):
        offsets.append(f"{len(body):010} 00000 n \n")
        body += b"%d 0 obj\n%b\nendobj\n" % (number, each)
    size = len(objects) + 1
    index = f"xref\n0 {size}\n0000000000 65535 f \n{''.join(offsets)}"
    trailer = f"trailer\n<</Size {size} /Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF\n"
    return bytes(body) + (index + trailer).encode()
