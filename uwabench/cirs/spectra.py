"""From taps to subcarriers and sub-bands. Frequency rises along the last axis."""

from functools import lru_cache

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats

N_BANDS = 8
TINY = np.float32(1e-12)  # a power, beside a largest tap of 1
UNUSED_EDGE = 1 / 32  # of the band, at each end, where modems send no data
_TAPERED_EDGE = 1 / 24
_BETWEEN_PILOTS = np.array([0.25, 0.5, 0.75])


def abs_squared(values: Complexes) -> Floats:
    return np.square(np.abs(values))


def at_pilots(taps: Complexes) -> Complexes:
    """The response at as many frequencies as there are taps, from the bottom of the band."""
    return scipy.fft.fft(taps * _ramps(taps.shape[1])[0], overwrite_x=True)


def to_taps(response: Complexes) -> Complexes:
    """The inverse of `at_pilots`."""
    return np.asarray(scipy.fft.ifft(response) * _ramps(response.shape[1])[0].conj())


def between_pilots(taps: Complexes) -> Complexes:
    """The response where data are sent, with axes (row, place between two pilots, pilot)."""
    return scipy.fft.fft(taps[:, None] * _ramps(taps.shape[1])[1:], overwrite_x=True)


def tapered(response: Complexes) -> Complexes:
    """The response, faded out at both ends of the band.

    The jump from one end to the other would spread signal into every tap, and pass for noise.
    """
    return response * _taper(response.shape[1])


def carrying_data(n_pilots: int) -> slice:
    edge = int(UNUSED_EDGE * n_pilots)
    return slice(edge, n_pilots - edge)


def band_means(values: Floats) -> Floats:
    """Means over `N_BANDS` triangular sub-bands, each of which overlaps half of its neighbours."""
    return values @ _band_weights(values.shape[-1])[0]


def across_band(levels: Floats, n_pilots: int) -> Floats:
    """Positive levels of the sub-bands, interpolated in decibels to every pilot."""
    return np.asarray(np.exp(np.log(levels) @ _band_weights(n_pilots)[1]))


@lru_cache(maxsize=64)
def _ramps(n_taps: int) -> Complexes:
    first_bin = np.append(0, _BETWEEN_PILOTS)[:, None] - n_taps // 2
    return np.asarray(np.exp(-2j * np.pi * first_bin * np.arange(n_taps) / n_taps), np.complex64)


def _taper(n_pilots: int) -> Floats:
    return fading_ends(n_pilots, _TAPERED_EDGE * n_pilots)


@lru_cache(maxsize=128)
def fading_ends(n_pilots: int, n_faded: float) -> Floats:
    """Ones, but for a raised cosine over `n_faded` pilots at each end."""
    inwards = (n_pilots / 2 - np.abs(np.arange(n_pilots) + 0.5 - n_pilots / 2)) / n_faded
    return np.asarray(np.sin(np.pi / 2 * np.minimum(inwards, 1)) ** 2, np.float32)


@lru_cache(maxsize=64)
def _band_weights(n_pilots: int) -> tuple[Floats, Floats]:
    """The matrices that average and that interpolate. The tapered ends count for little."""
    place = (np.arange(n_pilots) + 0.5) / n_pilots
    centres = (np.arange(N_BANDS) + 0.5) / N_BANDS
    triangles = np.array([np.interp(place, centres, one) for one in np.eye(N_BANDS)], np.float32)
    inner = triangles * _taper(n_pilots) ** 4
    return np.ascontiguousarray((inner / (inner.sum(axis=1, keepdims=True) + TINY)).T), triangles
