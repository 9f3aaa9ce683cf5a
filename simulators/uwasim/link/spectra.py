"""Demodulated blocks, and what their pilots say of the channel and the noise.

Arrays have the axes (hydrophone, block, ...).
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.carriers import Carriers
from uwasim.support.numerics import mean_power

TINY = 1e-30  # a power that keeps silence from dividing by zero
_FEWEST_NULLS = 4  # on which to measure noise
_RIDGE = 1e-4  # keeps the noise in bounds where uneven pilots leave a gap
_LEAST_LEFT = 0.05  # of a late tap, below which it cannot be told from the early ones
_ENOUGH_PILOTS = 1024
_FEWEST_AVERAGED, _MOST_AVERAGED = 32, 160  # values, for the power at one frequency
_USUAL_LEVEL_WEIGHT = 4  # in subcarriers, so it steadies only a block that has few


class Spectra(NamedTuple):
    """Demodulated blocks: every subcarrier in the order of an FFT, and what each one holds."""

    values: Complexes
    carriers: Carriers
    pilot_symbols: Complexes  # (pilot), or (block, pilot) where they change
    pilot_gains: Complexes  # the channel on each pilot, noise and all
    bits_per_symbol: int

    @classmethod
    def of(
        cls,
        values: Complexes,
        carriers: Carriers,
        sent: Complexes | None = None,
        bits_per_symbol: int = 2,
    ) -> "Spectra":
        """Only the pilots of `sent`, (block, subcarrier), are read. None is the modem's own."""
        symbols = carriers.pilot_symbols if sent is None else sent.take(carriers.pilots, axis=-1)
        gains = values.take(carriers.pilots, axis=-1) / symbols
        return cls(values, carriers, symbols, gains, bits_per_symbol)

    @property
    def noise_power(self) -> Floats:
        """Each block's noise and interference on a subcarrier, from the nulls or the last taps."""
        carriers = self.carriers
        if has_nulls(carriers):
            return mean_power(self.values.take(carriers.nulls, axis=-1)) + TINY
        pilot_energy = mean_power(self.pilot_symbols) * len(carriers.pilots)
        return np.asarray(mean_power(last_taps(self)) * pilot_energy + TINY)


def has_nulls(carriers: Carriers) -> bool:
    """Whether there are enough of them to measure noise on."""
    return len(carriers.nulls) >= _FEWEST_NULLS


def least_squares(spectra: Spectra) -> Complexes:
    """The CIR from the pilots: as many taps as pilots, noise and all."""
    if not spectra.carriers.is_comb:
        return spectra.pilot_gains @ _uneven_estimator(spectra.carriers)
    gains, middle = spectra.pilot_gains, len(spectra.carriers.pilots) // 2
    from_middle = np.concatenate([gains[..., middle:], gains[..., :middle]], axis=-1)
    return scipy.fft.ifft(from_middle, overwrite_x=True)


@lru_cache(maxsize=4)
def _uneven_estimator(carriers: Carriers) -> Complexes:
    """The (pilot, tap) matrix that fits the equaliser's taps, and gives the others what is left.

    For pilots on a comb it would be the inverse FFT.
    """
    n_pilots, n_used = len(carriers.pilots), carriers.equaliser_taps
    frequency = (carriers.pilots - carriers.middle_pilot) / carriers.span
    used, others = np.split(np.exp(-2j * np.pi * np.outer(frequency, range(n_pilots))), [n_used], 1)
    gram = used.conj().T @ used + _RIDGE * n_pilots * np.eye(n_used)
    fit = np.linalg.solve(gram, used.conj().T)
    left = (others.conj().T - others.conj().T @ used @ fit) / n_pilots
    # The fit takes some of each one's noise, and a level of noise is read from them.
    left /= np.sqrt(np.maximum(n_pilots**2 * mean_power(left), _LEAST_LEFT))[:, None]
    return np.asarray(np.vstack([fit, left]).T, np.complex64)


def last_taps(spectra: Spectra) -> Complexes:
    """Those past the equaliser's window, and at least the last quarter."""
    return least_squares(spectra)[..., _first_noise_tap(spectra.carriers) :]


def _first_noise_tap(carriers: Carriers) -> int:
    return min(carriers.equaliser_taps, len(carriers.pilots) * 3 // 4)


def response(taps: Complexes, carriers: Carriers, subcarriers: Ints) -> Complexes:
    """The gain of a CIR's `taps` on these subcarriers."""
    across_span = scipy.fft.fft(taps, carriers.span)
    return across_span.take((subcarriers - carriers.middle_pilot) % carriers.span, axis=-1)


def _misfit(spectra: Spectra, taps: Complexes) -> Floats:
    """The power on each pilot that `taps` do not explain."""
    carriers = spectra.carriers
    if carriers.is_comb and taps.shape[-1] <= len(carriers.pilots):  # a shorter FFT will do
        fitted: Complexes = scipy.fft.fftshift(scipy.fft.fft(taps, len(carriers.pilots)), axes=-1)
    else:
        fitted = response(taps, carriers, carriers.pilots)
    return np.asarray(abs((spectra.pilot_gains - fitted) * spectra.pilot_symbols) ** 2)


def pilot_noise(spectra: Spectra) -> Floats:
    """The noise and interference on each pilot, from what the CIR's first taps leave there.

    Where the channel may fill nearly all the taps, the nulls give one level for the whole band.
    """
    carriers, n_fitted = spectra.carriers, _first_noise_tap(spectra.carriers)
    if n_fitted < carriers.equaliser_taps and has_nulls(carriers):
        return np.broadcast_to(spectra.noise_power[..., None], spectra.pilot_gains.shape)
    left = _misfit(spectra, least_squares(spectra)[..., :n_fitted])
    return local_mean(left) / (1 - n_fitted / len(carriers.pilots))


def absorbed_share(spectra: Spectra, taps: Complexes, noise: Floats) -> Floats:
    """How much of each hydrophone's `pilot_noise` has gone into `taps`, whatever estimated them.

    That much is missing from their misfit. A few blocks are enough to tell.
    """
    few = np.s_[..., :: max(1, math.prod(noise.shape[-2:]) // _ENOUGH_PILOTS), :]
    symbols = np.broadcast_to(spectra.pilot_symbols, noise.shape[-2:])
    sample = spectra._replace(pilot_symbols=symbols[few], pilot_gains=spectra.pilot_gains[few])
    left = (_misfit(sample, taps[few]) / noise[few]).mean(axis=(-2, -1), keepdims=True)
    return np.asarray(np.maximum(1 - left, 0))


def on_subcarriers(on_pilots: Floats, carriers: Carriers, subcarriers: Ints) -> Floats:
    """A smooth function of frequency, from its value on the next pilot up."""
    return on_pilots.take(np.searchsorted(carriers.pilots, subcarriers), axis=-1, mode="clip")


def null_ratio(spectra: Spectra, noise: Floats) -> Floats:
    """Each block's power on the nulls over its `pilot_noise`, as (hydrophone, block, 1)."""
    carriers = spectra.carriers
    if not has_nulls(carriers):
        return np.ones_like(noise[..., :1])
    on_nulls = abs(spectra.values.take(carriers.nulls, axis=-1)) ** 2
    ratios = on_nulls / on_subcarriers(noise, carriers, carriers.nulls)
    return np.asarray(ratios.mean(axis=-1, keepdims=True))


def random_share(ratio: Floats) -> Floats:
    """From `null_ratio`, how much of a hydrophone's `pilot_noise` is random, and in every tap.

    The rest is late multipath, which harms the data but leaves the equaliser's taps clean.
    """
    return np.asarray(np.minimum(ratio.mean(axis=-2, keepdims=True), 1))


def local_mean(power: Floats) -> Floats:
    """The mean of `power`, (..., block, subcarrier), as each block's level times one spectrum.

    A snap raises one block's level, while coloured noise and tones shape the spectrum.
    """
    n_blocks, n_subcarriers = power.shape[-2:]
    level = power @ np.full((n_subcarriers, 1), 1 / n_subcarriers, power.dtype) + TINY
    shape = (1 / (n_blocks * level)).mT @ power
    shape = np.maximum(smoothed(shape, n_blocks), 1e-7)
    total = power @ (1 / shape).mT
    usual = median_block(total) / n_subcarriers
    level = (total + _USUAL_LEVEL_WEIGHT * usual) / (n_subcarriers + _USUAL_LEVEL_WEIGHT)
    return np.asarray(level * shape + TINY)


def smoothed(spectrum: Floats, n_blocks: int) -> Floats:
    """A running mean of a `spectrum` of power. The more blocks it rests on, the finer it stays."""
    n_averaged = min(max(n_blocks * spectrum.shape[-1] // 8, _FEWEST_AVERAGED), _MOST_AVERAGED)
    return np.asarray(uniform_filter1d(spectrum, n_averaged // n_blocks | 1))


def median_block(levels: Floats) -> Floats:
    """The middle one of `levels`, (..., block, 1)."""
    return np.sort(levels, axis=-2)[..., levels.shape[-2] // 2, None, :]
