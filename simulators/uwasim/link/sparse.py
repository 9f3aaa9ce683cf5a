"""A sparse estimate of the channel, by orthogonal matching pursuit (OMP).

On the pilots' subcarriers k, the channel is taken to be

    H(k) = A(k) sum over paths of gain exp(-2j pi k delay / span)

where A is the smooth shape that the transducers give the band.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.spectra import TINY, Spectra, null_ratio, pilot_noise, random_share
from uwasim.support.numerics import every_window, phasors

OVERSAMPLING = 4  # delays in each tap
MAX_PATHS = 256
_EARLY_DELAYS = 8  # before the window, where taking out A can spread a path
_FEWEST_TAPS = 8  # with fewer, a greedy choice between the taps cannot be made good
_CAUTION = 2.5  # the nth strongest of N taps of noise has about ln(N / n) times their mean power
_MOST_SNR = 1e4  # on a pilot; single precision could not pursue the paths much further
_LEAST_NEW = 1e-3  # the share of a path's energy that those before it must leave unexplained
_SUB_BANDS, _FEWEST_IN_SUB_BAND = 8, 16
_VALUES_AT_ONCE = 2**21


class WholeCir(NamedTuple):
    """An estimate that needs no window. Its `span` taps can hold delays between the taps."""

    taps: Complexes


def matching_pursuit(spectra: Spectra) -> WholeCir:
    """The few paths within the equaliser's window that explain each block's pilots.

    Each pilot counts by its SNR. Paths are added, strongest first, while they stand out from the
    noise. The threshold falls as more are found, so a channel that is not sparse keeps nearly all
    of its taps, as it would with least squares.
    """
    carriers, gains = spectra.carriers, spectra.pilot_gains
    n_taps = carriers.equaliser_taps
    oversampling, n_early = (OVERSAMPLING, _EARLY_DELAYS) if n_taps >= _FEWEST_TAPS else (1, 0)
    n_grid = oversampling * carriers.span
    delays = np.arange(-n_early, min(oversampling * n_taps, n_grid - n_early))
    margin = (carriers.span - np.ptp(carriers.pilots)) // 2
    band = np.arange(carriers.span) + carriers.pilots[0] - margin
    places = carriers.pilots - band[0]

    noise = pilot_noise(spectra)
    noise = noise * random_share(null_ratio(spectra, noise)) / abs(spectra.pilot_symbols) ** 2
    shape = _band_shape(abs(gains) ** 2, noise, places, carriers.span)
    flat = gains / shape[..., places]
    noise = noise / shape[..., places] ** 2
    weights = 1 / (noise + (abs(flat) ** 2).mean(axis=-1, keepdims=True) / _MOST_SNR + TINY)
    total = weights.sum(axis=-1, keepdims=True)

    def at(delays: Ints, on_pilots: Complexes | Floats) -> Complexes:
        spread = np.zeros((gains[..., 0].size, n_grid), np.complex64)
        spread[:, places] = on_pilots.reshape(len(spread), -1)
        return scipy.fft.ifft(spread, norm="forward", overwrite_x=True).take(delays, axis=1)

    correlation = at(delays, flat * (weights / np.sqrt(total)))
    kernel = at(delays + n_early, weights / total)
    thresholds = np.maximum(_CAUTION * np.log(n_taps / np.arange(1, n_taps + 1)[:MAX_PATHS]), 1)
    step = max(1, _VALUES_AT_ONCE // (len(thresholds) * kernel.shape[1]))
    paths = np.concatenate(
        [
            pursue(correlation[row : row + step], kernel[row : row + step], thresholds)
            for row in range(0, len(kernel), step)
        ]
    )
    across_band = scipy.fft.fft(paths, n_grid)[:, : carriers.span].reshape(*gains.shape[:-1], -1)
    across_band *= shape / np.sqrt(total) * phasors(n_early * np.arange(carriers.span) / n_grid)
    return WholeCir(scipy.fft.ifft(np.roll(across_band, band[0] - carriers.middle_pilot, axis=-1)))


def pursue(correlation: Complexes, kernel: Complexes, thresholds: Floats) -> Complexes:
    """OMP on many signals at once, for atoms of unit energy whose Gram matrix is Toeplitz.

    `correlation`, (signal, atom), is each atom's inner product with the signal, and `kernel` its
    inner product with the first atom. A signal stops at the nth atom if that would explain less
    energy than `thresholds[n]`. The result is every atom's coefficient, most of them zero.
    """
    (n_signals, n_atoms), signals = correlation.shape, np.arange(len(correlation))
    gram = every_window(np.hstack([kernel[:, :0:-1].conj(), kernel]), n_atoms)
    # Gram-Schmidt on the chosen atoms, kept as every atom's inner product with each new direction.
    directions = np.empty((n_signals, len(thresholds), n_atoms), np.complex64)
    left, is_open = correlation.copy(), np.ones(n_signals, bool)
    steps: list[tuple[Ints, Complexes, Floats]] = []
    for n, threshold in enumerate(thresholds.tolist()):
        best = abs(left).argmax(axis=1)
        explained = directions[signals, :n, best].conj()[:, None] @ directions[:, :n]
        direction = gram[signals, n_atoms - 1 - best] - explained[:, 0]
        new, found = direction[signals, best].real, left[signals, best]
        is_open &= (new > _LEAST_NEW) & (abs(found) ** 2 > threshold * new)
        if not is_open.any():
            break
        scale = is_open / np.sqrt(np.maximum(new, _LEAST_NEW))
        np.multiply(direction, scale[:, None], out=directions[:, n])
        left -= np.multiply(direction, (found * scale**2)[:, None], out=direction)
        steps.append((best, found * scale, scale))

    coefficients = np.zeros_like(correlation)
    if steps:
        chosen, amounts, scales = (np.array(each) for each in zip(*steps, strict=True))
        for n in reversed(range(len(steps))):  # back-substitution
            coefficient = amounts[n] * scales[n]
            amounts[:n] -= directions[signals, :n, chosen[n]].conj().T * coefficient
            coefficients[signals, chosen[n]] += coefficient
    return coefficients


def _band_shape(power: Floats, noise: Floats, places: Ints, span: int) -> Floats:
    """A, as (hydrophone, 1, subcarrier): a parabola through the signal's level in decibels."""
    if len(places) < _SUB_BANDS * _FEWEST_IN_SUB_BAND:
        return np.ones(span, np.float32)
    starts = np.arange(_SUB_BANDS) * len(places) // _SUB_BANDS
    counts = np.diff(starts, append=len(places))
    signal, floor = (np.add.reduceat(each, starts, -1) / counts for each in (power - noise, noise))
    level = np.log(np.maximum(signal, floor / 4) + TINY).mean(axis=-2, keepdims=True) / 2
    middles = np.add.reduceat(places, starts) / counts
    fit = np.vander(np.arange(span) / span, 3) @ np.linalg.pinv(np.vander(middles / span, 3))
    return np.asarray(np.exp((level - level.mean(axis=-1, keepdims=True)) @ fit.T), np.float32)
