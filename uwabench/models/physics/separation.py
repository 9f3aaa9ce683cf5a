"""Splitting a CIR into channel and noise, with no knowledge of either."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from uwabench.cirs.spectra import (
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    to_taps,
)
from uwadata.arrays import Complexes, Floats

_NEIGHBOURHOOD_TAPS = 9
_QUIET = 1.7  # times the lower quartile of the neighbourhoods' power
_FEWEST_QUIET = 1 / 5  # of the taps
_BOUND_ERRORS = 1.0  # standard errors
_OWN_SHARE = 0.15  # a tap's own power, beside its neighbourhood's, in what is expected of it
_ARRIVAL_CLEARANCE = 2.2  # times the noise
_TAIL_TAPS = 25
_STRONGEST_TAIL = 8.0


class Separation(NamedTuple):
    """Every array has the axes (row, tap) or (row, pilot)."""

    noise: Floats  # the power of the noise in a tap, were it white at this pilot's level
    white: Complexes  # the taps, filtered so that their noise is white and of unit power
    quiet: Floats  # near 1 on the taps that hold only noise, and near 0 elsewhere
    signal: Floats  # the share of each tap that is taken for the channel: a Wiener filter


def separate(cir: Complexes, n_early: int) -> Separation:
    """Take the noise's colour from the quiet taps, whiten, and then take its level.

    The first `n_early` taps come before any arrival.
    """
    quiet, _ = _quiet_taps(abs_squared(cir))
    colour = band_means(abs_squared(at_pilots(cir * quiet))) / np.vecdot(quiet, quiet)[:, None]
    noise = across_band(colour + TINY, cir.shape[1])
    white = to_taps(at_pilots(cir) * (1 / np.sqrt(noise)))
    own = abs_squared(white) + np.float32(1e-3)
    quiet, nearby = _quiet_taps(own)
    level = _floor(own, quiet, n_early)
    # An arrival is narrow and must stand well clear of the noise. A tail is broad, and need not.
    arrival = _OWN_SHARE * own + (1 - _OWN_SHARE) * nearby
    tail = uniform_filter1d(np.minimum(own, _STRONGEST_TAIL * level), _TAIL_TAPS, mode="wrap")
    expected = np.maximum(arrival / _ARRIVAL_CLEARANCE, tail)
    signal = np.maximum(1 - level / expected, 0)
    return Separation(noise * level, white * (1 / np.sqrt(level)), quiet, signal)


def _quiet_taps(tap_power: Floats) -> tuple[Floats, Floats]:
    """A soft mask of the taps whose neighbourhood is weak, and the neighbourhoods' mean power."""
    nearby = np.maximum(uniform_filter1d(tap_power, _NEIGHBOURHOOD_TAPS, mode="wrap"), TINY)
    quartile = np.sort(nearby)[:, nearby.shape[1] // 4, None]
    over = np.minimum(nearby / (_QUIET * quartile), 1e4)
    return 1 / (1 + np.square(np.square(over))), nearby


def _floor(tap_power: Floats, quiet: Floats, n_early: int) -> Floats:
    """The level of the noise under a decaying tail, as rows by 1.

    The window is a circle, so the tail is weakest just before the first arrival. Going back from
    there, the mean grows surer but takes in more of the tail: keep its lowest upper bound.
    """
    stretches = _stretches(tap_power.shape[1], n_early)
    count = quiet @ stretches + np.float32(1e-6)
    bound = (quiet * tap_power) @ stretches / count * (1 + _BOUND_ERRORS / np.sqrt(count))
    enough = count >= np.minimum(count[:, -1:], _FEWEST_QUIET * quiet.shape[1])
    return np.asarray(np.where(enough, bound, np.inf).min(axis=1, keepdims=True))


@lru_cache(maxsize=64)
def _stretches(n_taps: int, n_early: int) -> Floats:
    """The matrix of sums over ever more taps, going back from tap `n_early`."""
    back = (n_early - 1 - np.arange(n_taps)) % n_taps
    return np.asarray(back[:, None] < np.linspace(0, n_taps, 13)[1:], np.float32)
