"""The block-by-block receiver of Li, Zhou, Stojanovic, Freitag and Willett (2008).

Arrays have the axes (hydrophone, block, ...). Only a combiner looks across hydrophones.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.link.carriers import Carriers
from uwasim.link.modem import Modem
from uwasim.support.numerics import chebyshev_nodes, chebyshev_weights, mean_power, phasors, tones

_OFFSET_STEP = 0.005  # subcarrier spacings; half a step of error leaks -47 dB
_FEWEST_NULLS = 4  # on which to measure noise
_RIDGE = 1e-4  # keeps the noise in bounds where uneven pilots leave a gap


class Spectra(NamedTuple):
    """Demodulated blocks: every subcarrier in the order of an FFT, and what each one holds."""

    values: Complexes
    carriers: Carriers
    pilot_symbols: Complexes  # (pilot), or (block, pilot) where they change
    pilot_gains: Complexes  # the channel on each pilot, noise and all

    @classmethod
    def of(cls, values: Complexes, carriers: Carriers, sent: Complexes | None = None) -> "Spectra":
        """Only the pilots of `sent`, (block, subcarrier), are read. None is the modem's own."""
        symbols = carriers.pilot_symbols if sent is None else sent.take(carriers.pilots, axis=-1)
        return cls(values, carriers, symbols, values.take(carriers.pilots, axis=-1) / symbols)

    @property
    def noise_power(self) -> Floats:
        """Each block's noise and interference on a subcarrier, from the nulls or the last taps."""
        carriers = self.carriers
        if len(carriers.nulls) >= _FEWEST_NULLS:
            return mean_power(self.values.take(carriers.nulls, axis=-1))
        pilot_energy = mean_power(self.pilot_symbols) * len(carriers.pilots)
        return np.asarray(mean_power(_last_taps(self)) * pilot_energy + 1e-30)


class Symbols(NamedTuple):
    """Equalised data symbols and their reliability, `snr`, from which soft bits follow.

    It is a function because counting errors does not need it.
    """

    values: Complexes
    snr: Callable[[], Floats]


class Decoded(NamedTuple):
    """`cir` is the least-squares estimate, whichever one the equaliser had. It and the `symbols`
    have a row for each estimate, which with training blocks serves several of the `spectra`."""

    spectra: Spectra
    cir: Complexes
    symbols: Symbols


def least_squares(spectra: Spectra) -> Complexes:
    """The CIR from the pilots: as many taps as pilots, noise and all."""
    if not spectra.carriers.is_comb:
        return spectra.pilot_gains @ _uneven_estimator(spectra.carriers)
    return scipy.fft.ifft(scipy.fft.ifftshift(spectra.pilot_gains, axes=-1), overwrite_x=True)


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
    return np.asarray(np.vstack([fit, left]).T, np.complex64)


def _last_taps(spectra: Spectra) -> Complexes:
    """Those past the equaliser's window, and at least the last quarter."""
    carriers = spectra.carriers
    return least_squares(spectra)[
        ..., min(carriers.equaliser_taps, len(carriers.pilots) * 3 // 4) :
    ]


def response(taps: Complexes, carriers: Carriers, subcarriers: Ints) -> Complexes:
    """The gain of a CIR's `taps` on these subcarriers."""
    across_span = scipy.fft.fft(taps, carriers.span)
    return across_span.take((subcarriers - carriers.middle_pilot) % carriers.span, axis=-1)


def zero_forcing(spectra: Spectra, taps: Complexes) -> Symbols:
    """Divide each data subcarrier by the response of `taps`, which it takes to be exact."""
    carriers = spectra.carriers
    gains = response(taps, carriers, carriers.data)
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

    def decode(self, windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Decoded:
        """From the `window_samples` of each block, read on a synchronised clock.

        `sent`, with axes (block, subcarrier), gives the pilots if they are not the modem's own.
        """
        spectra = piloted = demodulate(windows, modem, sent)
        if modem.training_interval:
            piloted, spectra = _training_and_data(spectra, modem.training_interval)
        cir = least_squares(piloted)
        estimate = cir if self.estimator is least_squares else self.estimator(piloted)
        taps = estimate[..., : modem.equaliser_taps]
        if not modem.training_interval:
            return Decoded(spectra, cir, self.combiner(self.equaliser(spectra, taps)))
        taps = np.repeat(taps, modem.training_interval, axis=1)
        values, snr = self.combiner(self.equaliser(_in_phase(spectra, taps), taps))
        by_row = (len(values), cir.shape[1], -1)
        return Decoded(spectra, cir, Symbols(values.reshape(by_row), lambda: snr().reshape(by_row)))


DEFAULT_RECEIVER = Receiver()


def _training_and_data(spectra: Spectra, interval: int) -> tuple[Spectra, Spectra]:
    """The training blocks, and the data blocks with the gains that those measured."""
    values, carriers, symbols, gains = spectra
    symbols = np.broadcast_to(symbols, gains.shape[1:])
    is_data = np.arange(len(symbols)) % (interval + 1) > 0
    training = Spectra(values[:, ~is_data], carriers, symbols[~is_data], gains[:, ~is_data])
    measured = np.repeat(training.pilot_gains, interval, axis=1)
    return training, Spectra(values[:, is_data], carriers, symbols[is_data], measured)


def _in_phase(spectra: Spectra, taps: Complexes) -> Spectra:
    """Data blocks, turned so that any pilots of their own agree with the channel's estimate."""
    carriers = spectra.carriers
    if not len(carriers.tracking):
        return spectra
    sent = spectra.pilot_symbols[:, np.searchsorted(carriers.pilots, carriers.tracking)]
    expected = response(taps, carriers, carriers.tracking) * sent
    turn = np.vecdot(spectra.values.take(carriers.tracking, axis=-1), expected)
    return spectra._replace(values=spectra.values * np.sign(turn)[..., None])


def demodulate(windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Spectra:
    """Remove each block's residual frequency offset, overlap-add any zeros, and transform."""
    has_reference = len(modem.carriers.nulls) >= _FEWEST_NULLS or not modem.training_interval
    if modem.offset_search and has_reference:
        offset = residual_offset(windows, modem, sent)
        windows = windows * _unshift(offset, windows.shape[-1], modem.subcarriers)
        if modem.training_interval:  # an estimate must last, so the phase runs on between blocks
            steps = (offset + np.roll(offset, 1, axis=-1)) * (modem.period_samples / 2)
            windows *= phasors(-np.cumsum(steps, axis=-1) / modem.subcarriers)[..., None]
    else:
        windows = windows.copy()
    values = _subcarriers(windows, modem.subcarriers)
    if late := modem.lead_taps - modem.opening_taps:  # the CIR gets its lead all the same
        values *= phasors(-late * np.fft.fftfreq(modem.subcarriers))
    return Spectra.of(values, modem.carriers, sent)


def residual_offset(windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Floats:
    """The offset, in subcarrier spacings, whose removal leaves the least energy on the nulls.

    Without nulls, the CIR's last taps stand in for them. Both vary smoothly with the offset, so a
    few FFTs interpolate a fine search.
    """
    trials, offsets, products = _search(modem.offset_search, windows.shape[-1], modem.subcarriers)
    spectra = _subcarriers(windows[..., None, :] * trials, modem.subcarriers)
    if len(modem.carriers.nulls) >= _FEWEST_NULLS:
        empty = spectra.take(modem.carriers.nulls, axis=-1)
    else:
        empty = _last_taps(
            Spectra.of(spectra, modem.carriers, sent if sent is None else sent[:, None])
        )
    parts = empty.view(np.float32)
    gram = parts @ parts.swapaxes(-1, -2)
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
