"""What `hybrid`'s network is told of a row. Most are logarithms of a power over the noise.

They tell apart what the formula cannot: a diffuse tail from noise, and interference that fades with
the signal from noise that does not. New ones go last, as older model files read only the first.
"""

from functools import lru_cache

import numpy as np

from uwabench.cirs.spectra import (
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    carrying_data,
)
from uwabench.models.physics.equalisation import Branch, Equalised
from uwabench.models.physics.link import Link
from uwadata.arrays import Floats
from uwadata.dataset import Rows

N_BAND_FEATURES = 6
N_GATING_FEATURES = 23  # the first of a row's: those that close its gate when they are unfamiliar
LEAST_RATE = 1e-4
_SLOW_CYCLES = 100  # of the carrier, in which no sea changes


def branch_features(branch: Branch, batch: Equalised, rates: Floats) -> tuple[Floats, Floats]:
    """One hydrophone's, as (row, sub-band, feature) and (row, feature).

    `rates` are the logarithms of the formula's BER, as the noise is and 3 dB up.
    """
    link, gain, parts = batch.link, batch.processing_gain[:, 0], branch.parts
    snr, ignored_taps = abs_squared(branch.channel[:, 1]), ~branch.placed.used
    residual = abs_squared(at_pilots(parts.white * parts.quiet))
    residual /= np.vecdot(parts.quiet, parts.quiet)[:, None]
    n_ignored = max(link.n_taps - link.window, 1)
    ignored = abs_squared(at_pilots(parts.white * ignored_taps)) / n_ignored
    band_snr, colour = _log(band_means(snr)), np.log(band_means(parts.noise))
    mean_snr, band_ignored = band_snr.mean(axis=1), _log(band_means(ignored))
    colour -= colour.mean(axis=1, keepdims=True)
    mirrored = np.concatenate([colour[:, 1:2], colour, colour[:, -2:-1]], axis=1)
    of_bands = [
        band_snr,
        band_snr - mean_snr[:, None],
        colour,
        (mirrored[:, 2:] + mirrored[:, :-2]) / 2 - colour,
        _log(band_means(residual)),
        band_ignored,
    ]
    faded = 1 / (1 + 4 * snr / across_band(np.exp(band_snr), link.n_taps))
    faded /= faded.sum(axis=1, keepdims=True)
    tap_power, ones = abs_squared(parts.white), np.ones(len(snr), np.float32)
    signal = tap_power * parts.signal
    energy = signal.sum(axis=1) + 1
    of_row = [
        *_log(tap_power @ _zones(link.n_taps, link.window, branch.n_early)).T,
        _log(np.vecdot(faded, residual)),
        _log(np.vecdot(faded, ignored)),
        np.log1p(np.vecdot(signal, ignored_taps) / gain),
        parts.quiet.mean(axis=1),
        mean_snr,
        np.sqrt(np.vecdot(colour, colour) / colour.shape[1]),
        np.log(gain / link.n_pilots),
        ones * link.sounded,
        ones * link.estimation_share,
        ones * np.log2(link.bits_per_symbol),
        *rates.T,
        np.minimum(branch.doubt, 2),
        _textbook_rate(abs_squared(branch.estimate[:, 1]), band_ignored, link) - rates[:, 0],
        branch.placed.lead / link.window,
        np.sqrt(np.vecdot(of_bands[1], of_bands[1]) / colour.shape[1]),
        np.vecdot(of_bands[1], colour) / colour.shape[1],
        _log(signal.max(axis=1) / energy) / 2,
        np.log(np.minimum(signal, 10).sum(axis=1) / energy + 1e-4) / 2,  # the diffuse share
        band_ignored.mean(axis=1),
    ]
    return np.stack(of_bands, axis=-1), np.array(of_row, np.float32).T


def link_features(batch: Equalised, X: Rows) -> Floats:
    """Those of the waveform and the receiver, as (row, feature)."""
    link, rows = batch.link, batch.rows
    carrier_hz = 2 * X.sample_rate_hz[rows] if X.carrier_hz is None else X.carrier_hz[rows]
    age_s = X.estimate_age_s[rows] if X.estimate_age_s is not None else 0
    # A probe does not show the channel changing, which matters more the longer the block.
    unseen_s = link.sounded * link.n_pilots / X.sample_rate_hz[rows]
    table = np.empty((len(rows), 10), np.float32)
    table[:, :7] = [
        np.log(link.n_taps) / 2,
        np.log(link.n_pilots) / 2,
        link.is_short,
        link.has_training,
        link.sparse_estimator,
        np.log1p(link.banded_depth),
        np.log(link.n_combined),
    ]
    table[:, 7] = batch.n_guessed / link.n_combined
    table[:, 8] = np.log1p(age_s * carrier_hz / _SLOW_CYCLES) / 2
    table[:, 9] = np.log1p(unseen_s * carrier_hz / _SLOW_CYCLES) / 2
    return table


def _textbook_rate(signal: Floats, log_noise: Floats, link: Link) -> Floats:
    """Roughly the logarithm of the BER, were all that lies past the window noise."""
    noise = across_band(np.exp(log_noise), link.n_taps) * (1 + link.estimation_share)
    snr = np.minimum(signal / noise, 50)[:, carrying_data(link.n_taps)]
    return np.asarray(np.log(np.exp(-0.6 * snr).mean(axis=1) + LEAST_RATE))


@lru_cache(maxsize=64)
def _zones(n_taps: int, window: int, n_early: int) -> Floats:
    """The matrix of means over the early taps, and over quarters of the window and of the rest."""
    end = min(window, n_taps * 7 // 8)
    edges = np.r_[0, np.linspace(n_early, end, 5), np.linspace(end, n_taps, 5)[1:]]
    taps = np.arange(n_taps)[:, None]
    inside = (taps >= np.floor(edges[:-1])) & (taps <= edges[1:])
    return np.asarray(inside / np.maximum(inside.sum(axis=0), 1), np.float32)


def _log(ratio: Floats) -> Floats:
    return np.asarray(np.log(ratio + 0.01))
