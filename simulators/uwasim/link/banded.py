"""An equaliser for the interference between subcarriers that a changing channel causes.

Each path's gain is taken to change at a steady rate while a block lasts. With S(k) the channel's
change over the block, and X what was sent, subcarrier k then receives

    Y(k) = H(k) X(k) + S(k) sum over d other than 0 of j X(k - d) / (2 pi d)

That holds for zero padding. With a cyclic prefix, S is that of the subcarrier k - d which leaks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes
from uwasim.link.modem import Modem
from uwasim.link.spectra import TINY, Spectra, response
from uwasim.link.symbols import Symbols, zero_forcing
from uwasim.link.waveform import soft_symbols
from uwasim.support.numerics import mean_power

_PASSES = 3
_SIGNIFICANCE = 3  # standard deviations by which a tap's change must exceed the noise
_SLIGHT = 0.01  # interference below this share of the noise is not worth another pass


@dataclass(frozen=True)
class Banded:
    """Cancels what `modem.banded_depth` subcarriers on each side leak into each subcarrier.

    Each pass makes soft decisions, fits S to what they leave unexplained, and subtracts the
    interference from all the subcarriers at once. That cleans the pilots too, so `estimate` is then
    asked for new taps. Only the pilots are known to it.
    """

    modem: Modem
    estimate: Callable[[Spectra], Complexes]

    def __call__(self, spectra: Spectra, taps: Complexes) -> Symbols:
        carriers, cleaned = spectra.carriers, spectra
        used = np.union1d(carriers.pilots, carriers.data)
        slope = np.zeros_like(spectra.values)
        symbols = zero_forcing(spectra, taps)
        for _ in range(_PASSES):
            sent, left = self._decided(spectra, symbols), np.zeros_like(slope)
            left[..., used] = cleaned.values.take(used, -1)
            left[..., used] -= response(taps, carriers, used) * sent.take(used, -1)
            slope = self._refitted(slope, sent, left)
            values = spectra.values - self._interference(slope, sent)
            if (mean_power(values - cleaned.values) <= _SLIGHT * mean_power(left)).all():
                break
            cleaned = spectra._replace(values=values)
            if not self.modem.training_interval:
                gains = values.take(carriers.pilots, axis=-1) / spectra.pilot_symbols
                cleaned = cleaned._replace(pilot_gains=gains)
                taps = self.estimate(cleaned)
            symbols = zero_forcing(cleaned, taps)
        return symbols

    def _decided(self, spectra: Spectra, symbols: Symbols) -> Complexes:
        """X, as far as the receiver knows it."""
        carriers, sent = spectra.carriers, np.zeros_like(spectra.values)
        sent[..., carriers.pilots] = spectra.pilot_symbols
        sent[..., carriers.data] = soft_symbols(
            symbols.values, symbols.snr(), spectra.bits_per_symbol
        )[0]
        return sent

    def _interference(self, slope: Complexes, sent: Complexes) -> Complexes:
        if self.modem.guard == "cyclic":
            return self._leak(slope * sent)
        return slope * self._leak(sent)

    def _leak(self, values: Complexes) -> Complexes:
        """What a ramp in time leaks to the neighbours. As a matrix, it is its own adjoint."""
        modem, depth, n = self.modem, self.modem.banded_depth, values.shape[-1]
        # `demodulate` turns a block whose window opened late, and a prefix's ramp turns with it.
        late = (modem.lead_taps - modem.opening_taps) * (modem.guard == "cyclic")
        wrapped = np.concatenate([values[..., -depth:], values, values[..., :depth]], axis=-1)
        leaked = np.zeros_like(values)
        for d in (*range(-depth, 0), *range(1, depth + 1)):
            share = 1j * np.exp(-2j * np.pi * d * late / n) / (2 * np.pi * d)
            leaked += complex(share) * wrapped[..., depth - d :][..., :n]
        return leaked

    def _refitted(self, slope: Complexes, sent: Complexes, left: Complexes) -> Complexes:
        """S, moved towards the least-squares fit of what is `left`."""
        modem = self.modem
        if modem.guard == "cyclic":
            step = self._leak(left) * sent.conj()
        else:
            step = left * self._leak(sent).conj()
        leaked_share = sum(2 / (2 * np.pi * d) ** 2 for d in range(1, modem.banded_depth + 1))
        step *= 1 / leaked_share
        n_taps = -(-modem.equaliser_taps * modem.subcarriers // modem.carriers.span)
        return _denoised(slope + step, n_taps)


def _denoised(slope: Complexes, n_taps: int) -> Complexes:
    """Wiener-filter the first `n_taps` by the packet's delay profile, and drop the rest.

    In a still channel no tap stands out from the noise, so nothing is left.
    """
    taps = scipy.fft.ifft(slope)
    power = abs(taps) ** 2
    middle = power.shape[-1] // 2
    noise = np.partition(power, middle)[..., middle, None] / np.float32(np.log(2)) + TINY
    excess = (power[..., :n_taps] / noise).mean(axis=-2, keepdims=True) - 1
    excess *= excess > _SIGNIFICANCE / power.shape[-2] ** 0.5
    signal = excess / (1 / noise).mean(axis=-2, keepdims=True)
    return scipy.fft.fft(taps[..., :n_taps] * (signal / (signal + noise)), slope.shape[-1])
