"""Splitting a CIR into channel and noise, with no knowledge of either."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from uwabench.cirs.spectra import (
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    fading_ends,
    to_taps,
)
from uwadata.arrays import Complexes, Floats

_NEIGHBOURHOOD_TAPS = 9
_OWN_SHARE = 0.15  # a tap's own power, beside its neighbourhood's, in what is expected of it
_ARRIVAL_CLEARANCE = 2.2  # times the noise
_TAIL_TAPS = 25
_STRONGEST_TAIL = 8.0
_NOISE_TAPS_A_BAND = 8  # in a short CIR
_SHORT_EDGE_PILOTS = 2.5
_LEAST_SIGNAL = 0.05  # of the power in a short CIR's window


class Search(NamedTuple):
    """How far to go in search of the lowest floor."""

    quiet: float  # times the lower quartile of the neighbourhoods' power
    fewest_quiet: float  # of the taps
    bound_errors: float  # standard errors


ON_PILOTS = Search(2.0, 1 / 5, 1.0)
# A probe's floor is multiplied by its gain, so a tail that is taken for noise costs far more there.
ON_PROBES = Search(1.7, 1 / 10, 0.0)
FORMER_SEARCH = Search(1.7, 1 / 5, 1.0)


class Separation(NamedTuple):
    """Every array has the axes (row, tap) or (row, pilot)."""

    noise: Floats  # the power of the noise in a tap, were it white at this pilot's level
    white: Complexes  # the taps, filtered so that their noise is white and of unit power
    quiet: Floats  # near 1 on the taps that hold only noise, and near 0 elsewhere
    signal: Floats  # the share of each tap that is taken for the channel: a Wiener filter


def separate(cir: Complexes, n_early: int, search: Search = ON_PILOTS) -> Separation:
    """Take the noise's colour from the quiet taps, whiten, and then take its level.

    The first `n_early` taps come before any arrival.
    """
    quiet, _ = _quiet_taps(abs_squared(cir), search)
    colour = band_means(abs_squared(at_pilots(cir * quiet))) / np.vecdot(quiet, quiet)[:, None]
    noise = across_band(colour + TINY, cir.shape[1])
    white = to_taps(at_pilots(cir) * (1 / np.sqrt(noise)))
    own = abs_squared(white) + np.float32(1e-3)
    quiet, nearby = _quiet_taps(own, search)
    level = _floor(own, quiet, n_early, search)
    # An arrival is narrow and must stand well clear of the noise. A tail is broad, and need not.
    arrival = _OWN_SHARE * own + (1 - _OWN_SHARE) * nearby
    tail = uniform_filter1d(np.minimum(own, _STRONGEST_TAIL * level), _TAIL_TAPS, mode="wrap")
    expected = np.maximum(arrival / _ARRIVAL_CLEARANCE, tail)
    signal = np.maximum(1 - level / expected, 0)
    return Separation(noise * level, white * (1 / np.sqrt(level)), quiet, signal)


def separate_short(cir: Complexes, window: int) -> tuple[Separation, Complexes, Floats]:
    """The textbook's way: the noise is what lies past the window once the band's ends are faded.

    With it come the channel at each pilot, and how many taps' worth of noise that still holds.
    """
    n_taps, taps, response = cir.shape[1], np.arange(cir.shape[1]), at_pilots(cir)
    n_quiet = n_taps - min(window, n_taps * 3 // 4)
    quiet, smoothing = taps >= n_taps - n_quiet, _smoothing(n_taps, n_quiet)
    taper = fading_ends(n_taps, _SHORT_EDGE_PILOTS)
    inside = at_pilots(cir * (taps < window))
    views = [cir * quiet, to_taps(response * taper) * quiet]
    plain, faded, held, missed = (
        abs_squared(np.array([*map(at_pilots, views), inside, response - inside])) @ smoothing
        + TINY
    )
    noise = np.minimum(plain, faded / (taper**2 @ smoothing)) / n_quiet
    of_held = np.maximum(1 - window * noise / held, _LEAST_SIGNAL)
    of_missed = np.maximum(1 - (n_taps - window) * noise / missed, 0)
    signal = np.where(taps < window, *(s.mean(axis=1, keepdims=True) for s in (of_held, of_missed)))
    white = to_taps(response * (1 / np.sqrt(noise)))
    return (
        Separation(noise, white, np.ones_like(signal) * quiet, signal),
        of_held * inside + of_missed * (response - inside),
        of_held * window + of_missed * (n_taps - window),
    )


@lru_cache(maxsize=64)
def _smoothing(n_pilots: int, n_quiet: int) -> Floats:
    """The matrix of Gaussian means over the band, each of which rests on a few taps' worth."""
    width = _NOISE_TAPS_A_BAND * n_pilots / n_quiet / np.sqrt(4 * np.pi)
    return np.asarray(gaussian_filter1d(np.eye(n_pilots, dtype=np.float32), width))


def _quiet_taps(tap_power: Floats, search: Search) -> tuple[Floats, Floats]:
    """A soft mask of the taps whose neighbourhood is weak, and the neighbourhoods' mean power."""
    nearby = np.maximum(uniform_filter1d(tap_power, _NEIGHBOURHOOD_TAPS, mode="wrap"), TINY)
    quartile = np.sort(nearby)[:, nearby.shape[1] // 4, None]
    over = np.minimum(nearby / (search.quiet * quartile), 1e4)
    return 1 / (1 + np.square(np.square(over))), nearby


def _floor(tap_power: Floats, quiet: Floats, n_early: int, search: Search) -> Floats:
    """The level of the noise under a decaying tail, as rows by 1.

    The window is a circle, so the tail is weakest just before the first arrival. Going back from
    there, the mean grows surer but takes in more of the tail: keep its lowest upper bound.
    """
    stretches = _stretches(tap_power.shape[1], n_early)
    count = quiet @ stretches + np.float32(1e-6)
    bound = (quiet * tap_power) @ stretches / count * (1 + search.bound_errors / np.sqrt(count))
    enough = count >= np.minimum(count[:, -1:], search.fewest_quiet * quiet.shape[1])
    return np.asarray(np.where(enough, bound, np.inf).min(axis=1, keepdims=True))


@lru_cache(maxsize=64)
def _stretches(n_taps: int, n_early: int) -> Floats:
    """The matrix of sums over ever more taps, going back from tap `n_early`."""
    back = (n_early - 1 - np.arange(n_taps)) % n_taps
    return np.asarray(back[:, None] < np.linspace(0, n_taps, 13)[1:], np.float32)
