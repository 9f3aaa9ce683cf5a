"""The textbook view of a link: an SNR for each subcarrier, and the error rate at an SNR."""

import numpy as np
from scipy.special import ndtr

from uwabench.cirs.conversion import as_received
from uwabench.cirs.spectra import TINY, abs_squared, carrying_data
from uwabench.models.physics.equalisation import Equalised, by_equalised
from uwabench.models.physics.former import former_snr
from uwabench.models.physics.link import by_link, processing_gain
from uwabench.models.sharing import shared
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.constellations import neighbours_a_bit, qam_geometry

_STEP_DB = 0.5
SNR_DB = np.arange(-40, 45 + _STEP_DB, _STEP_DB)


@shared
def snr_shares(X: Rows, is_former: bool = False) -> Floats:
    """The share of each row's subcarriers at each of `SNR_DB`."""
    if not is_former:
        return by_equalised(lambda batch: _shares(_effective_snr(batch)), X)
    X = as_received(X)
    gain = processing_gain(X).astype(np.float32)[:, None]
    return by_link(lambda cir, link, rows: _shares(former_snr(cir, link, gain[rows])), X, is_former)


def _effective_snr(batch: Equalised) -> Floats:
    """A wrong phase in the estimate disturbs all but BPSK, and a wrong size the levels of QAM."""
    data, bits = carrying_data(batch.link.n_taps), batch.link.bits_per_symbol
    size, gain = batch.landing.size[..., data], batch.landing.gain[..., data]
    if bits > 2:
        return np.asarray(size**2 / (1 + abs_squared(gain - size)))
    return np.asarray(np.maximum(gain.real, 0) ** 2 / (1 + (bits > 1) * gain.imag**2))


def _shares(snr: Floats) -> Floats:
    place = (10 * np.log10(snr + TINY) - np.float32(SNR_DB[0])) / _STEP_DB
    return histogram(place.reshape(len(snr), 3 * snr.shape[-1]), len(SNR_DB))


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
