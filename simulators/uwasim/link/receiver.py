"""The block-by-block receiver of Li, Zhou, Stojanovic, Freitag and Willett (2008).

Arrays have the axes (hydrophone, block, ...). Only a combiner looks across hydrophones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwasim.link.modem import Carriers, Modem
from uwasim.support.numerics import chebyshev_nodes, chebyshev_weights, mean_power, phasors, tones

_OFFSET_STEP = 0.005  # subcarrier spacings; half a step of error leaks -47 dB


class Spectra(NamedTuple):
    """Demodulated blocks: every subcarrier in the order of an FFT, and what each one holds."""

    values: Complexes
    carriers: Carriers

    @property
    def noise_power(self) -> Floats:
        """Each block's noise and interference on a subcarrier, as the nulls show it."""
        return mean_power(self.values.take(self.carriers.nulls, axis=-1))


class Symbols(NamedTuple):
    """Equalised data symbols and their reliability, `snr`, from which soft bits follow.

    It is a function because counting errors does not need it.
    """

    values: Complexes
    snr: Callable[[], Floats]


class Decoded(NamedTuple):
    spectra: Spectra
    cir: Complexes
    symbols: Symbols


def least_squares(spectra: Spectra) -> Complexes:
    """The CIR from the pilots: as many taps as pilots, noise and all."""
    pilots, sent = spectra.carriers.pilots, spectra.carriers.pilot_symbols
    order = np.arange(len(pilots)) - (len(pilots) + 1) // 2  # the middle first
    gains = spectra.values.take(pilots[order], axis=-1) / sent[order]
    return scipy.fft.ifft(gains, overwrite_x=True)


def zero_forcing(spectra: Spectra, taps: Complexes) -> Symbols:
    """Divide each data subcarrier by the response of `taps`, which it takes to be exact."""
    carriers = spectra.carriers
    response = scipy.fft.fft(taps, len(carriers.pilots) * carriers.pilot_spacing)
    gains = response.take(carriers.data - carriers.middle_pilot, axis=-1)
    power_gain = np.abs(gains) ** 2 + 1e-30
    values = spectra.values.take(carriers.data, axis=-1) * gains.conj()
    values *= 1 / power_gain
    return Symbols(values, lambda: power_gain / spectra.noise_power[..., None])


def each_alone(symbols: Symbols) -> Symbols:
    """No combining: every hydrophone keeps its own symbols."""
    return symbols


@dataclass(frozen=True)
class Receiver:
    """Three parts, each of which can be swapped: `Receiver(estimator=mine)`.

    The estimator gives a CIR of `n_pilots` taps about the middle pilot, and the equaliser gets its
    first `equaliser_taps`. A combiner may leave a single row in place of the hydrophones'.
    """

    estimator: Callable[[Spectra], Complexes] = least_squares
    equaliser: Callable[[Spectra, Complexes], Symbols] = zero_forcing
    combiner: Callable[[Symbols], Symbols] = each_alone

    def decode(self, windows: Complexes, modem: Modem) -> Decoded:
        """From the `window_samples` of each block, read on a synchronised clock."""
        spectra = demodulate(windows, modem)
        cir = self.estimator(spectra)
        symbols = self.equaliser(spectra, cir[..., : modem.equaliser_taps])
        return Decoded(spectra, cir, self.combiner(symbols))


DEFAULT_RECEIVER = Receiver()


def demodulate(windows: Complexes, modem: Modem) -> Spectra:
    """Remove each block's residual frequency offset, overlap-add, and transform."""
    if modem.offset_search:
        offset = residual_offset(windows, modem)
        windows = windows * _unshift(offset, windows.shape[-1], modem.subcarriers)
    values = _subcarriers(windows if modem.offset_search else windows.copy(), modem.subcarriers)
    if late := modem.lead_taps - modem.opening_taps:  # the CIR gets its lead all the same
        values *= phasors(-late * np.fft.fftfreq(modem.subcarriers))
    return Spectra(values, modem.carriers)


def residual_offset(windows: Complexes, modem: Modem) -> Floats:
    """The offset, in subcarrier spacings, whose removal leaves the least energy on the nulls.

    The nulls vary smoothly with the offset, so a few FFTs interpolate a fine search.
    """
    trials, offsets, products = _search(modem.offset_search, windows.shape[-1], modem.subcarriers)
    spectra = _subcarriers(windows[..., None, :] * trials, modem.subcarriers)
    nulls = spectra.take(modem.carriers.nulls, axis=-1).view(np.float32)
    gram = nulls @ nulls.swapaxes(-1, -2)
    energy = gram.reshape(*gram.shape[:-2], -1) @ products
    return np.asarray(offsets[energy.argmin(axis=-1)])


def _subcarriers(windows: Complexes, n_subcarriers: int) -> Complexes:
    """Overlap-add folds the guard onto the symbol's start, which makes the channel circular.

    It works in place, and so spoils `windows`.
    """
    folded = windows[..., :n_subcarriers]
    folded[..., : windows.shape[-1] - n_subcarriers] += windows[..., n_subcarriers:]
    return scipy.fft.fft(folded, norm="ortho", overwrite_x=True)


def _unshift(offset: Floats, n_samples: int, n_subcarriers: int) -> Complexes:
    """The tones that undo each offset. They leave the phase in mid-window as it was."""
    return tones(-offset, (np.arange(n_samples) - n_samples / 2) / n_subcarriers)


@lru_cache(maxsize=8)
def _search(limit: float, n_samples: int, n_subcarriers: int) -> tuple[Complexes, Floats, Floats]:
    """The trial tones, the fine offsets, and the matrix from the trials' Gram matrix to energy."""
    n_trials = 2 + int(np.ceil(4 * limit * max(1, 0.8 * n_samples / n_subcarriers)))
    trials = _unshift(limit * (2 * chebyshev_nodes(n_trials) - 1), n_samples, n_subcarriers)
    offsets = np.linspace(-limit, limit, 2 * round(limit / _OFFSET_STEP) + 1)
    weights = chebyshev_weights(n_trials, len(offsets))
    return trials, offsets, (weights[:, None] * weights).reshape(n_trials**2, -1)
