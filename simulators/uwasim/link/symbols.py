"""Equalised symbols with their reliability: from one tap a subcarrier, and across hydrophones."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Complexes, Floats
from uwasim.link.spectra import (
    TINY,
    Spectra,
    local_mean,
    median_block,
    misfit,
    null_ratio,
    on_subcarriers,
    pilot_noise,
    random_share,
    response,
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
    return Symbols(values, cache(lambda: _reliability(spectra, taps, values, power_gain)))


def _reliability(
    spectra: Spectra, taps: Complexes, values: Complexes, power_gain: Floats
) -> Floats:
    """Each symbol's SNR, against noise, interference and the estimate's own error.

    Given an estimate G, the channel is expected to be only `trust` G, as the rest of G is noise.
    So a hydrophone that hears nothing else gets no weight. The pilots give a first measure of the
    noise, and the data's scatter about their soft decisions refines it (expectation-maximisation).
    """
    carriers, noise = spectra.carriers, pilot_noise(spectra)
    # Any noise that is missing from the pilots' misfit has gone into the estimate.
    absorbed = 1 - (misfit(spectra, taps) / noise).mean(axis=(-2, -1), keepdims=True)
    ratio = null_ratio(spectra, noise)
    absorbed = np.maximum(absorbed, 0) * random_share(ratio)
    noise = on_subcarriers(noise, carriers, carriers.data)
    error = noise * (absorbed / mean_power(spectra.pilot_symbols)[..., None])
    trust = _trust(power_gain, error)
    unbiased, signal = by_axis(values) / trust, power_gain * trust**2
    power, least_noise = _dot(unbiased, unbiased), signal / _MOST_SNR
    noise *= np.maximum(ratio, 1)  # a snap may hit a data block and spare its training block
    noise += trust * error
    is_trained = carriers.data[0] in carriers.pilots  # then the pilots are another block's
    for _ in range(2 if is_trained else 1):
        snr = signal / (noise + least_noise)
        means, sent_power = soft_levels(unbiased, snr, spectra.bits_per_symbol)
        noise = local_mean(signal * abs(power + sent_power - 2 * _dot(means, unbiased)))
    return np.asarray(trust * power_gain / (noise + least_noise))


def _dot(first: Floats, second: Floats) -> Floats:
    """Over the axes that `first` has."""
    return np.asarray(np.einsum("a...,a...->...", first, second[: len(first)]))


def _trust(power_gain: Floats, error: Floats) -> Floats:
    """The channel's share of an estimate's power. The quiet blocks give the channel's own."""
    level = error.mean(axis=-1, keepdims=True) + TINY
    weights = np.minimum(median_block(level) / level, 1) ** 2
    weights /= weights.sum(axis=-2, keepdims=True)
    channel = np.maximum(weights.mT @ (local_mean(power_gain) - error), TINY)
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
