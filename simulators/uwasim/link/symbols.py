"""Equalised symbols with their reliability: from one tap a subcarrier, and across hydrophones."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Complexes, Floats
from uwasim.link.spectra import (
    TINY,
    Spectra,
    absorbed_share,
    local_mean,
    median_block,
    null_ratio,
    on_subcarriers,
    pilot_noise,
    random_share,
    response,
    smoothed,
)
from uwasim.link.waveform import by_axis, soft_levels
from uwasim.support.numerics import mean_power

_LEAST_TRUST = 0.01
_MOST_SNR = 1e6


class Symbols(NamedTuple):
    """Equalised data symbols and their reliability, `snr`, from which soft bits follow.

    It is a function because counting errors does not need it.
    """

    values: Complexes
    snr: Callable[[], Floats]


def zero_forcing(spectra: Spectra, taps: Complexes) -> Symbols:
    """Divide each data subcarrier by the response of `taps`, (hydrophone, block, tap)."""
    carriers = spectra.carriers
    gains = response(taps, carriers, carriers.data)
    power_gain = np.abs(gains) ** 2
    values = spectra.values.take(carriers.data, axis=-1) * gains.conj()
    values *= 1 / (power_gain + TINY)
    return Symbols(values, lambda: _reliability(spectra, taps, values, power_gain))


def _reliability(
    spectra: Spectra, taps: Complexes, values: Complexes, power_gain: Floats
) -> Floats:
    """Each symbol's SNR, against noise, interference and the estimate's own error.

    Given an estimate G, the channel is expected to be only `trust` G, as the rest of G is noise.
    So a hydrophone that hears nothing else gets no weight. The pilots give a first measure of the
    noise, and the data's scatter about their soft decisions refines it (expectation-maximisation).
    """
    carriers, noise = spectra.carriers, pilot_noise(spectra)
    ratio = null_ratio(spectra, noise)
    absorbed = absorbed_share(spectra, taps, noise) * random_share(ratio)
    noise = on_subcarriers(noise, carriers, carriers.data)
    error = noise * (absorbed / mean_power(spectra.pilot_symbols)[..., None])
    trust = _trust(power_gain, error)
    unbiased, weight = by_axis(values), trust * power_gain
    unbiased /= trust
    signal = trust * weight
    power, least_noise = _dot(unbiased, unbiased), signal * (1 / _MOST_SNR)
    noise *= np.maximum(ratio, 1)  # a snap may hit a data block and spare its training block
    noise += trust * error
    is_trained = carriers.data[0] in carriers.pilots  # then the pilots are another block's
    for _ in range(2 if is_trained else 1):
        snr = signal / (noise + least_noise)
        means, sent_power = soft_levels(unbiased, snr, spectra.bits_per_symbol)
        scatter = abs(power + sent_power - 2 * _dot(means, unbiased))
        noise = local_mean(np.multiply(scatter, signal, out=scatter))
    return np.asarray(weight / (noise + least_noise))


def _dot(first: Floats, second: Floats) -> Floats:
    """Over the axes that `first` has."""
    return np.asarray(np.einsum("a...,a...->...", first, second[: len(first)]))


def _trust(power_gain: Floats, error: Floats) -> Floats:
    """The channel's share of an estimate's power. The quiet blocks give the channel's own."""
    level = error.mean(axis=-1, keepdims=True) + TINY
    weights = np.minimum(median_block(level) / level, 1) ** 2
    weights /= weights.sum(axis=-2, keepdims=True)
    estimate = smoothed(weights.mT @ power_gain, n_blocks=power_gain.shape[-2])
    channel = np.maximum(estimate - weights.mT @ error, TINY)
    return np.asarray(np.maximum(channel / (channel + error), _LEAST_TRUST))


def each_alone(symbols: Symbols) -> Symbols:
    """No combining: every hydrophone keeps its own symbols."""
    return symbols


def maximum_ratio(symbols: Symbols) -> Symbols:
    """One row of symbols: the hydrophones' mean, with each symbol weighted by its SNR.

    The SNRs add. That is the best that can be done if the hydrophones' noises are independent.
    """
    snr = symbols.snr()
    total = snr.sum(axis=0, keepdims=True)
    values = (snr * symbols.values).sum(axis=0, keepdims=True)
    return Symbols(values * (1 / (total + TINY)), lambda: total)
