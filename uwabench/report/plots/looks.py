"""Each model's colour, marker and line, which are the same in every figure."""

import cmath
import colorsys
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from uwabench.report.plots.shapes import INK, Line, Marks, Picture, Point, Shape


def _polygon(corners: int, *radii: float, turn: float = 0) -> tuple[Point, ...]:
    """The corners take the `radii` in turn, from the top."""
    points = (
        cmath.rect(radii[k % len(radii)], math.tau * (k / corners + turn - 0.25))
        for k in range(corners)
    )
    return tuple((point.real, point.imag) for point in points)


CIRCLE, SQUARE, DIAMOND = _polygon(14, 2.5), _polygon(4, 3.1, turn=1 / 8), _polygon(4, 3.3)
UP, DOWN = _polygon(3, 3.4), _polygon(3, 3.4, turn=1 / 2)
LEFT, RIGHT = _polygon(3, 3.4, turn=3 / 4), _polygon(3, 3.4, turn=1 / 4)
PLUS, CROSS = _polygon(8, 4, 0.6), _polygon(8, 4, 0.6, turn=1 / 8)
STAR, SPARK, BURST = _polygon(10, 5, 2.1), _polygon(8, 5, 1.9), _polygon(12, 4.6, 2.5)
KEY_WIDTH, KEY_HEIGHT = 28, 12


@dataclass(frozen=True)
class Look:
    colour: str
    marker: tuple[Point, ...]
    is_filled: bool = True
    dashes: tuple[float, ...] = ()
    width: float = 1.4

    def line(self, points: Sequence[Point]) -> Line:
        return Line(points, self.colour, self.width, self.dashes)

    def marks(self, points: Sequence[Point]) -> Marks:
        return Marks(points, self.colour, self.marker, self.is_filled)

    def key(self) -> Picture:
        """What stands for the model in a legend."""
        y = KEY_HEIGHT / 2
        shapes: list[Shape] = [
            self.line([(0, y), (KEY_WIDTH, y)]),
            self.marks([(KEY_WIDTH / 2, y)]),
        ]
        return Picture(KEY_WIDTH, KEY_HEIGHT, shapes)


Looks = Mapping[str, Look]

# Markers and dashes differ too, for readers who cannot tell the colours apart and for grey print.
# The paper's regressors have a marker for the method and a dash for the features.
_ON_CNN, _ON_CIR, _ON_WAVEFORM, _POLICY = (6, 2), (3, 2), (7, 2, 1.5, 2), (10, 3)
_BUILT_IN = {
    "hybrid": Look("#0b6bcb", CIRCLE),
    "boosted": Look("#12936a", SQUARE),
    "q-function": Look("#8250df", DIAMOND),
    "eesm": Look("#17a9c9", UP),
    "cnn": Look("#e8820c", DOWN),
    "pretrained": Look("#27408b", RIGHT, dashes=(9, 2, 2, 2)),
    "dummy": Look("#8a949e", CROSS),
    "oracle": Look(INK, PLUS, dashes=(4, 3), width=1.1),
    "last-ber": Look("#5c5346", PLUS, dashes=(1.5, 2.5)),
    "linear-cnn": Look("#b5530f", CIRCLE, False, _ON_CNN),
    "mlp-cnn": Look("#c7a008", SQUARE, False, _ON_CNN),
    "knn-cnn": Look("#f2745f", DIAMOND, False, _ON_CNN),
    "tree-cnn": Look("#7d4e24", UP, False, _ON_CNN),
    "linear-cir": Look("#5d9e1e", CIRCLE, False, _ON_CIR),
    "mlp-cir": Look("#0d6b6b", SQUARE, False, _ON_CIR),
    "knn-cir": Look("#3cc29e", DIAMOND, False, _ON_CIR),
    "tree-cir": Look("#6b7014", UP, False, _ON_CIR),
    "linear-waveform": Look("#b884e0", CIRCLE, False, _ON_WAVEFORM),
    "mlp-waveform": Look("#722a82", SQUARE, False, _ON_WAVEFORM),
    "knn-waveform": Look("#e884b5", DIAMOND, False, _ON_WAVEFORM),
    "tree-waveform": Look("#7c93ee", UP, False, _ON_WAVEFORM),
    "fixed": Look("#946b5a", LEFT, True, _POLICY),
    "snr-thresholds": Look("#a3b018", DOWN, False, _POLICY),
    "eesm-olla": Look("#b03a9c", LEFT, False, _POLICY),
    "eesm-olla-1db": Look("#d69a78", RIGHT, False, _POLICY),
    "eesm-olla-tuned": Look("#4d7a94", CROSS, True, _POLICY),
}
_NEW_COLOURS = ("#d6103c", "#cf2fd6", "#8a9400", "#8a4a12", "#00767f", "#f0609a")
_GOLDEN_TURN = 0.381966  # of the colour wheel, which keeps any number of further hues apart


def looks_of(models: Iterable[str]) -> Looks:
    """Other models than the built-in ones get heavier lines and stars, in the order given."""
    others = [model for model in dict.fromkeys(models) if model not in _BUILT_IN]
    return _BUILT_IN | {model: _newcomer(number) for number, model in enumerate(others)}


def _newcomer(number: int) -> Look:
    levels = colorsys.hls_to_rgb(number * _GOLDEN_TURN % 1, 0.42, 0.6)
    spare = f"#{bytes(round(255 * level) for level in levels).hex()}"
    colour = _NEW_COLOURS[number] if number < len(_NEW_COLOURS) else spare
    dashes = ((), (8, 3), (3, 3))[number // 6 % 3]
    return Look(colour, (STAR, SPARK, BURST)[number % 3], number % 6 < 3, dashes, width=2.3)
