"""What `hybrid` reads in a CIR: each decision's margin, and features that correct it.

All of it comes from the aligned CIR and is a ratio of powers, so the CIR's timing, phase and
gain drop out here, before any network sees it.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from uwabench.cirs.conversion import as_received
from uwabench.cirs.spectra import (
    N_BANDS,
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    between_pilots,
    carrying_data,
)
from uwabench.models.physics.alignment import aligned
from uwabench.models.physics.link import Link, bits_per_block, by_link, processing_gain
from uwabench.models.physics.separation import Separation, separate
from uwabench.models.physics.subcarriers import histogram
from uwadata.arrays import Complexes, Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.waveform import neighbours_a_bit, qam_geometry

N_BAND_FEATURES = 6
N_ROW_FEATURES = 23
_KNEE, _STEP, _FIRST = 2.0, 0.1, -10
# In standard deviations of the noise: close together near zero, and ever wider apart up to 18.
MARGINS = (_KNEE * np.sinh(_STEP * (np.arange(40) + _FIRST))).astype(np.float32)
_EARLY = 0.8  # of the lead: the rest may hold the first arrival's skirt
_LEAST_RATE = 1e-4
_RATES = ndtr(-MARGINS[:, None] * np.array([1, 0.7], np.float32))  # as the noise is, and 3 dB up


class HybridInputs(NamedTuple):
    """Arrays whose first axis is the row."""

    margins: Any  # (row, sub-band, margin): the share of the block's bits at each of MARGINS
    band_features: Any  # (row, sub-band, feature)
    row_features: Any  # (row, feature)
    n_bits: Any
    gate: Any  # from 1 for a row like those of training down to 0

    def take(self, rows: Ints | slice) -> "HybridInputs":
        return HybridInputs(*(values[rows] for values in self))


def hybrid_inputs(X: Rows, lead_taps: int) -> HybridInputs:
    """`lead_taps` is how long before the first arrival the equaliser's window opens."""
    X = as_received(X)
    gain = processing_gain(X).astype(np.float32)[:, None]
    table = by_link(lambda cir, link, rows: _read(cir, link, lead_taps, gain[rows]), X)
    row_features, bands = table[:, :N_ROW_FEATURES], table[:, N_ROW_FEATURES:]
    bands = bands.reshape(len(X), N_BANDS, N_BAND_FEATURES + len(MARGINS))
    n_bits = bits_per_block(X).astype(np.float32)
    band_features, margins = bands[..., :N_BAND_FEATURES], bands[..., N_BAND_FEATURES:]
    return HybridInputs(margins, band_features, row_features, n_bits, np.ones_like(n_bits))


def _read(cir: Complexes, link: Link, lead_taps: int, gain: Floats) -> Floats:
    """One batch's inputs, flattened. `gain` is a subcarrier's noise over a tap's."""
    if lead_taps > link.window * 3 // 4:  # no receiver spends so much of a short window on it
        lead_taps = link.window // 4
    n_early = int(_EARLY * lead_taps)
    cir = aligned(cir, link.window, lead_taps)
    parts = separate(cir, n_early)
    used, unit = np.arange(link.n_taps) < link.window, 1 / np.sqrt(gain)
    taps = parts.white * (unit * parts.signal)
    channel = between_pilots(taps)
    channel_error = parts.signal.sum(axis=1) / gain[:, 0]
    if link.sounded:  # the error that the modem's own estimate will have is yet to be drawn
        estimate, noise = between_pilots(taps * used), np.float32(1 + link.estimation_share)
    else:
        estimate = between_pilots(cir * used) * (unit / np.sqrt(parts.noise))[:, None]
        noise = 1 + channel_error
    margins = _margin_shares(channel, estimate, np.reshape(noise, (-1, 1, 1)), link.bits_per_symbol)

    band_features, row_features = _features(parts, abs_squared(channel[:, 1]), link, n_early, gain)
    rates = np.log(margins.sum(axis=1) @ _RATES + _LEAST_RATE).T
    textbook_gap = _textbook_rate(abs_squared(estimate[:, 1]), band_features[-1], link) - rates[0]
    row_features += [*rates, np.minimum(channel_error, 2), textbook_gap]
    bands = np.concatenate([np.stack(band_features, axis=-1), margins], axis=-1)
    flat = bands.reshape(len(cir), N_BANDS * bands.shape[-1])
    return np.concatenate([np.transpose(row_features), flat], axis=1, dtype=np.float32)


def _margin_shares(channel: Complexes, estimate: Complexes, noise: Floats, bits: int) -> Floats:
    """How far each noiseless symbol lands from a decision boundary, as a histogram a sub-band.

    The equaliser divides by `estimate`, so a symbol x lands at x channel / estimate. Each of the
    three places between two pilots stands for another x.
    """
    n_rows, _, n_pilots = channel.shape
    n_levels, half_step = map(float, qam_geometry(bits))
    own_axis = np.linspace(3 - n_levels, n_levels - 1, 3, dtype=np.float32)[:, None]
    other_axis = (bits > 1) * ((n_levels**2 - 1) / 3) ** 0.5
    size, turned = np.abs(estimate) + TINY, channel * estimate.conj()
    scale = half_step * np.sqrt(2 / noise) / _KNEE
    along = (size + own_axis * (turned.real / size - size)) * scale
    across = turned.imag / size * (other_axis * scale)

    data = carrying_data(n_pilots)
    margin = np.concatenate([along + across, along - across], axis=1)[..., data]
    place = np.clip(np.arcsinh(margin) / _STEP - _FIRST, 0, len(MARGINS) - 1.001)
    place += (np.arange(n_pilots)[data] * N_BANDS // n_pilots * len(MARGINS)).astype(np.float32)
    shares = histogram(place.reshape(n_rows, 6 * place.shape[-1]), N_BANDS * len(MARGINS))
    return float(neighbours_a_bit(bits)) * shares.reshape(n_rows, N_BANDS, len(MARGINS))


def _features(
    parts: Separation, snr: Floats, link: Link, n_early: int, gain: Floats
) -> tuple[list[Floats], list[Floats]]:
    """Those of each sub-band, and those of the row. Most are logarithms of a power over the noise.

    They tell apart what the separation cannot: a diffuse tail from noise, and interference that
    fades with the signal from noise that does not.
    """
    ignored_taps = np.arange(link.n_taps) >= link.window
    residual = abs_squared(at_pilots(parts.white * parts.quiet))
    residual /= np.vecdot(parts.quiet, parts.quiet)[:, None]
    ignored = abs_squared(at_pilots(parts.white * ignored_taps)) / max(link.n_taps - link.window, 1)
    band_snr, colour = _log(band_means(snr)), np.log(band_means(parts.noise))
    colour -= colour.mean(axis=1, keepdims=True)
    mirrored = np.concatenate([colour[:, 1:2], colour, colour[:, -2:-1]], axis=1)
    band_features = [
        band_snr,
        band_snr - band_snr.mean(axis=1, keepdims=True),
        colour,
        (mirrored[:, 2:] + mirrored[:, :-2]) / 2 - colour,
        _log(band_means(residual)),
        _log(band_means(ignored)),
    ]
    faded = 1 / (1 + 4 * snr / across_band(np.exp(band_snr), link.n_taps))
    faded /= faded.sum(axis=1, keepdims=True)
    tap_power, ones = abs_squared(parts.white), np.ones(len(snr))
    row_features = [
        *_log(tap_power @ _zones(link.n_taps, link.window, n_early)).T,
        _log(np.vecdot(faded, residual)),
        _log(np.vecdot(faded, ignored)),
        np.log1p(np.vecdot(tap_power * parts.signal, ignored_taps) / gain[:, 0]),
        parts.quiet.mean(axis=1),
        band_snr.mean(axis=1),
        colour.std(axis=1),
        np.log(gain[:, 0] / link.n_pilots),
        ones * link.sounded,
        ones * link.estimation_share,
        ones * np.log2(link.bits_per_symbol),
    ]
    return band_features, row_features


def _textbook_rate(signal: Floats, log_noise: Floats, link: Link) -> Floats:
    """Roughly the logarithm of `q-function`'s answer, which is biased but often less noisy."""
    noise = across_band(np.exp(log_noise), link.n_taps) * (1 + link.estimation_share)
    snr = np.minimum(signal / noise, 50)[:, carrying_data(link.n_taps)]
    return np.asarray(np.log(np.exp(-0.6 * snr).mean(axis=1) + _LEAST_RATE))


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
