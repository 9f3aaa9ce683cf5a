"""The textbook view of a CIR: an SNR for each subcarrier, and the error rate at an SNR."""

import numpy as np
from scipy.special import ndtr

from uwabench.cirs.conversion import as_received
from uwabench.cirs.spectra import (
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    between_pilots,
    carrying_data,
    tapered,
    to_taps,
)
from uwabench.models.physics.alignment import in_window
from uwabench.models.physics.link import Link, by_link, processing_gain
from uwadata.arrays import Complexes, Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.waveform import neighbours_a_bit, qam_geometry

_STEP_DB = 0.5
SNR_DB = np.arange(-20, 45 + _STEP_DB, _STEP_DB)


def snr_shares(X: Rows) -> Floats:
    """The share of each row's subcarriers at each of `SNR_DB`."""
    X = as_received(X)
    gain = processing_gain(X).astype(np.float32)[:, None]

    def shares(cir: Complexes, link: Link, rows: Ints) -> Floats:
        snr_db = 10 * np.log10(subcarrier_snr(cir, link, gain[rows]) + TINY)
        place = (snr_db - np.float32(SNR_DB[0])) / _STEP_DB
        return histogram(place.reshape(len(cir), 3 * place.shape[-1]), len(SNR_DB))

    return by_link(shares, X)


def subcarrier_snr(cir: Complexes, link: Link, gain: Floats) -> Floats:
    """The SNR after a one-tap equaliser, with axes (row, place between two pilots, pilot).

    The taps past the equaliser's window give the noise N of each sub-band. Whatever they hold
    beyond the level of the last taps is channel that the equaliser misses, M. Its estimate G of a
    subcarrier holds noise E = N equaliser_taps / n_pilots, so the true gain is r G give or take
    r E, with r = 1 - E / mean |G|^2. The SNR is r^2 |G|^2 / (N + r E + M).
    """
    first_unused, taps = min(link.window, link.n_taps * 7 // 8), np.arange(link.n_taps)
    cir = in_window(to_taps(tapered(at_pilots(cir))), first_unused)
    unused = band_means(abs_squared(at_pilots(cir * (taps >= first_unused)))) + TINY
    tail = abs_squared(cir[:, first_unused:]) + TINY
    last = tail[:, -link.n_taps // 4 :]
    noisy = np.minimum(last.mean(axis=1) / tail.mean(axis=1), 1)[:, None]
    noise, missed = unused * noisy * (gain / tail.shape[1]), unused * (1 - noisy)

    signal = abs_squared(between_pilots(cir * (taps < link.window)))
    error = link.estimation_share * noise
    shrinkage = np.maximum(1 - error / (band_means(signal[:, 1]) + TINY), 0.05)
    snr = (
        signal
        * across_band(shrinkage**2 / (noise + shrinkage * error + missed), link.n_taps)[:, None]
    )
    return snr[..., carrying_data(link.n_taps)]


def error_rate(snr: Floats, bits_per_symbol: Ints) -> Floats:
    """The BER of Gray-coded QAM in Gaussian noise, counting errors to the nearest neighbours.

    It is exact for BPSK and QPSK: Q(sqrt(2 snr)) and Q(sqrt(snr)).
    """
    neighbours, half_step = neighbours_a_bit(bits_per_symbol), qam_geometry(bits_per_symbol)[1]
    return np.asarray(neighbours * ndtr(-half_step * np.sqrt(2 * snr)))


def histogram(place: Floats, n_bins: int) -> Floats:
    """The share of each row's values in each bin. A value is split between the two nearest."""
    n_rows, n_values = place.shape
    place = np.clip(place, 0, n_bins - 1.001)
    below = np.floor(place)
    index = (below + n_bins * np.arange(n_rows, dtype=np.float32)[:, None]).astype(np.intp).ravel()
    upper = np.bincount(index, (place - below).ravel(), n_rows * n_bins)
    counts = np.bincount(index, minlength=n_rows * n_bins) - upper
    counts[1:] += upper[:-1]
    return np.asarray(counts / n_values, np.float32).reshape(n_rows, n_bins)
