"""An equaliser for the interference between subcarriers that a changing channel causes.

Each path's gain is taken to change at a steady rate while a block lasts. With S(k) the channel's
change over the block, and X what was sent, subcarrier k then receives

    Y(k) = H(k) X(k) + S(k) sum over d other than 0 of j X(k - d) / (2 pi d)

That holds for zero padding. With a cyclic prefix, S is that of the subcarrier k - d which leaks.
"""

import cmath
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes
from uwasim.link.modem import Modem
from uwasim.link.spectra import TINY, Spectra, on_subcarriers, pilot_noise, response
from uwasim.link.symbols import Symbols, zero_forcing
from uwasim.link.waveform import soft_symbols
from uwasim.support.numerics import mean_power

_PASSES = 3
_SIGNIFICANCE = 3  # standard deviations by which a tap's change must exceed the noise
_SLIGHT = 0.01  # interference below this share of the noise is left alone


@dataclass(frozen=True)
class Banded:
    """Equalises each subcarrier together with `modem.banded_depth` neighbours on each side.

    Each pass makes soft decisions, fits S to what they leave unexplained, and subtracts the
    interference from all the subcarriers at once. That cleans the pilots too, so `estimate` is
    asked for new taps. Last, each symbol gets back what it leaked, which matters most in a fade.
    """

    modem: Modem
    estimate: Callable[[Spectra], Complexes]

    def __call__(self, spectra: Spectra, taps: Complexes) -> Symbols:
        carriers, n = spectra.carriers, self.modem.subcarriers
        every = np.fft.ifftshift(np.arange(n) - n // 2)
        is_data = np.isin(every, carriers.data)
        is_read = is_data | np.isin(every, np.concatenate([carriers.pilots, carriers.nulls]))
        known = np.zeros(spectra.values.shape[-2:], np.complex64)
        known[:, carriers.pilots] = spectra.pilot_symbols
        noise = on_subcarriers(pilot_noise(spectra), carriers, every)
        noise *= 1 + carriers.equaliser_share  # with the estimate's own

        heard = cleaned = spectra.values * is_read
        gains, slope = response(taps, carriers, every), np.zeros_like(heard)
        power = abs(gains) ** 2 + TINY
        values = heard * gains.conj() * (1 / power)
        for number in range(_PASSES):
            decided = soft_symbols(values, power / noise, spectra.bits_per_symbol)
            sent = np.where(is_data, decided, known)
            left = cleaned - gains * sent
            slope = self._refitted(slope, sent, left)
            if number == 0:
                matters = self._leaked_share * mean_power(slope) > _SLIGHT * mean_power(left)
                if not matters.any():
                    return zero_forcing(spectra, taps)
            slope[~matters] = 0
            cleaned = heard - self._interference(slope, sent)
            cleaned[..., ~is_read] = 0
            spectra = spectra._replace(values=cleaned)
            if not self.modem.training_interval:
                on_pilots = cleaned.take(carriers.pilots, axis=-1) / spectra.pilot_symbols
                spectra = spectra._replace(pilot_gains=on_pilots)
                taps = self.estimate(spectra)
                gains = response(taps, carriers, every)
            left = cleaned - gains * sent
            power = abs(gains) ** 2 + self._leaked_share * abs(slope) ** 2 + TINY
            values = sent + (gains.conj() * left + self._gathered(slope, left)) * (1 / power)
        # No SNR is claimed for the leaks: decisions that lean on each other flatter the noise.
        return Symbols(values.take(carriers.data, -1), lambda: zero_forcing(spectra, taps).snr())

    def _interference(self, slope: Complexes, sent: Complexes) -> Complexes:
        if self.modem.guard == "cyclic":
            return self._leak(slope * sent)
        return slope * self._leak(sent)

    def _gathered(self, slope: Complexes, left: Complexes) -> Complexes:
        """The filter that is matched to `_interference`."""
        if self.modem.guard == "cyclic":
            return slope.conj() * self._leak(left)
        return self._leak(slope.conj() * left)

    def _refitted(self, slope: Complexes, sent: Complexes, left: Complexes) -> Complexes:
        """S, moved towards the least-squares fit of what is `left`."""
        modem = self.modem
        if modem.guard == "cyclic":
            step = self._leak(left) * sent.conj()
        else:
            step = left * self._leak(sent).conj()
        n_taps = -(-modem.equaliser_taps * modem.subcarriers // modem.carriers.span)
        return _denoised(slope + step * (1 / self._leaked_share), n_taps)

    def _leak(self, values: Complexes) -> Complexes:
        """What a ramp in time leaks to the neighbours. As a matrix, it is its own adjoint."""
        modem, depth, n = self.modem, self.modem.banded_depth, values.shape[-1]
        # `demodulate` turns a block whose window opened late, and a prefix's ramp turns with it.
        late = (modem.lead_taps - modem.opening_taps) * (modem.guard == "cyclic")
        wrapped = np.concatenate([values[..., -depth:], values, values[..., :depth]], axis=-1)
        leaks = []
        for d in range(1, depth + 1):
            below, above = wrapped[..., depth - d :][..., :n], wrapped[..., depth + d :][..., :n]
            if late:
                turn = cmath.exp(2j * np.pi * d * late / n)
                below, above = below / turn, above * turn
            leaks.append((below - above) * (1j / (2 * np.pi * d)))
        return reduce(np.add, leaks)

    @property
    def _leaked_share(self) -> float:
        """Of |S|^2, over the neighbours within the band."""
        return sum(2 / (2 * np.pi * d) ** 2 for d in range(1, self.modem.banded_depth + 1))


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
