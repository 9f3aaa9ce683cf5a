"""An axis: the values at its ends, and its ticks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from uwabench.report.text import shortened
from uwadata.arrays import Floats

_MARGIN = 0.06  # of the data's span, at each end
_MOST_TICKS = 7
_LETTERS_THAT_FIT, _LETTERS_AT_EASE = 28, 22  # in all the ticks of an axis
_MANTISSAS = ((1, 1.5, 2, 3, 5, 7), (1, 2, 5), (1, 3), (1,))


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    ticks: Mapping[float, str]
    is_log: bool = False

    def share(self, values: ArrayLike) -> Floats:
        """How far along the axis each value lies, from 0 to 1."""
        within = np.minimum(np.maximum(values, self.low), self.high)
        if self.is_log:
            return np.asarray(np.log(within / self.low) / math.log(self.high / self.low))
        return np.asarray((within - self.low) / (self.high - self.low))


def linear(label: str, values: Iterable[float]) -> Scale:
    low, high = _span(values)
    margin = _MARGIN * ((abs(high) or 1) if math.isclose(low, high) else high - low)
    low, high = low - margin, high + margin
    return Scale(label, low, high, _round_ticks(low, high))


def logarithmic(label: str, values: Iterable[float]) -> Scale:
    """Where it spans little of a decade, its ticks are evenly spaced values."""
    low, high = _span(value for value in values if value > 0)
    margin = max(high / low, 2) ** _MARGIN
    low, high = low / margin, high * margin
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for mantissas in _MANTISSAS:
        every = (mantissa * 10.0**decade for decade in decades for mantissa in mantissas)
        ticks = [tick for tick in every if low <= tick <= high]
        if _have_room(_written(ticks), _LETTERS_THAT_FIT):
            break
    ticks = ticks[:: math.ceil(len(ticks) / _MOST_TICKS) or 1]
    written = _written(ticks) if len(ticks) >= 3 else _round_ticks(low, high)
    return Scale(label, low, high, written, is_log=True)


def categories(label: str, names: Sequence[str]) -> Scale:
    """The names stand at 0, 1, 2 and so on."""
    letters = max(5, _LETTERS_THAT_FIT // len(names))
    ticks = {float(place): shortened(name, letters) for place, name in enumerate(names)}
    return Scale(label, -0.5, len(names) - 0.5, ticks)


def _span(values: Iterable[float]) -> tuple[float, float]:
    known = [value for value in values if math.isfinite(value)]
    return min(known, default=1.0), max(known, default=1.0)


def _round_ticks(low: float, high: float) -> dict[float, str]:
    """The finest round steps whose labels have room, and never fewer than three ticks."""
    unit = 10.0 ** math.floor(math.log10((high - low) / _MOST_TICKS))
    choices = [
        _written(k * step for k in range(math.ceil(low / step), int(high // step) + 1))
        for step in (unit * multiple for multiple in (1, 2, 5, 10, 20))
    ]
    enough = [ticks for ticks in choices if len(ticks) >= 3]
    return next((ticks for ticks in enough if _have_room(ticks, _LETTERS_AT_EASE)), enough[-1])


def _have_room(ticks: Mapping[float, str], most_letters: int) -> bool:
    return len(ticks) <= _MOST_TICKS and sum(map(len, ticks.values())) <= most_letters


def _written(ticks: Iterable[float]) -> dict[float, str]:
    return {tick: f"{tick:z.10g}".replace("-", "\N{MINUS SIGN}") for tick in ticks}
