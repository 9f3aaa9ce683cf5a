"""Equalised symbols with their reliability: from one tap a subcarrier, and across hydrophones."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Complexes, Floats
from uwasim.link.spectra import TINY, Spectra, local_mean, misfit, pilot_noise, response
from uwasim.link.waveform import soft_symbols
from uwasim.support.numerics import mean_power

_LEAST_TRUST = 0.01
_MOST_SNR = 1e6
_NOISE_PASSES = 2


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
    noise = noise.take(np.searchsorted(carriers.pilots, carriers.data), axis=-1, mode="clip")
    error = noise * (np.maximum(absorbed, 0) / mean_power(spectra.pilot_symbols)[..., None])
    trust = np.maximum(1 - error / local_mean(power_gain), _LEAST_TRUST)
    unbiased, signal = values * (1 / trust), power_gain * trust**2
    noise += trust * error
    least_noise = signal / _MOST_SNR
    for _ in range(_NOISE_PASSES):
        snr = signal / (noise + least_noise)
        mean, variance = soft_symbols(unbiased, snr, spectra.bits_per_symbol)
        noise = local_mean(signal * (abs(unbiased - mean) ** 2 + variance))
    return np.asarray(trust * power_gain / (noise + least_noise))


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
