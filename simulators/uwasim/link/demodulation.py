"""From the windows of a packet's blocks to their subcarriers."""

from functools import lru_cache

import numpy as np
import scipy.fft
from scipy import special

from uwadata.arrays import Bools, Complexes, Floats
from uwasim.link.carriers import Carriers
from uwasim.link.modem import Modem
from uwasim.link.spectra import Spectra, has_nulls, last_taps
from uwasim.support.numerics import chebyshev_nodes, chebyshev_weights, phasors, tones

_OFFSET_STEP = 0.005  # subcarrier spacings; half a step of error leaks -47 dB
_FALSE_SHIFTS = 1e-4  # of the rows that have none


def demodulate(windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Spectra:
    """Remove each block's residual frequency offset, overlap-add any zeros, and transform."""
    has_reference = _shows_offset(modem.carriers) or not modem.training_interval
    if modem.offset_search and has_reference:
        offset = residual_offset(windows, modem, sent)
        windows = windows * _unshift(offset, windows.shape[-1], modem.subcarriers)
        if modem.training_interval:  # an estimate must last, so the phase runs on between blocks
            steps = (offset + np.roll(offset, 1, axis=-1)) * (modem.period_samples / 2)
            windows *= phasors(-np.cumsum(steps, axis=-1) / modem.subcarriers)[..., None]
    else:
        windows = windows.copy()
    values = to_subcarriers(windows, modem.subcarriers)
    if late := modem.lead_taps - modem.opening_taps:  # the CIR gets its lead all the same
        values *= phasors(-late * np.fft.fftfreq(modem.subcarriers))
    return Spectra.of(values, modem.carriers, sent, modem.bits_per_symbol)


def residual_offset(windows: Complexes, modem: Modem, sent: Complexes | None = None) -> Floats:
    """The offset, in subcarrier spacings, whose removal leaves the least energy on the nulls.

    Without nulls, the CIR's last taps stand in for them. Both vary smoothly with the offset, so a
    few FFTs interpolate a fine search.
    """
    trials, offsets, products = _search(modem.offset_search, windows.shape[-1], modem.subcarriers)
    spectra = to_subcarriers(windows[..., None, :] * trials, modem.subcarriers)
    if _shows_offset(modem.carriers):
        empty = spectra.take(modem.carriers.nulls, axis=-1)
    else:
        empty = last_taps(
            Spectra.of(spectra, modem.carriers, sent if sent is None else sent[:, None])
        )
    parts = empty.view(np.float32)
    gram = parts @ parts.swapaxes(-1, -2)
    energy = gram.reshape(*gram.shape[:-2], -1) @ products
    best = offsets[energy.argmin(axis=-1)]
    return np.asarray(
        best * _is_shifted(energy, empty.shape[-1], modem) if modem.training_interval else best
    )


def _is_shifted(energy: Floats, n_nulls: int, modem: Modem) -> Bools:
    """Whether the offsets in each block's row empty the nulls more than chance would.

    They add up to a phase, so those that are only noise would lose the training block's estimate.
    """
    in_row = min(modem.training_interval + 1, energy.shape[-2])
    by_row = energy.reshape(*energy.shape[:-2], -1, in_row, energy.shape[-1])
    before, after = by_row[..., by_row.shape[-1] // 2].sum(-1), by_row.min(-1).sum(-1)
    by_chance = special.betainccinv(in_row / 2, in_row * (n_nulls - 0.5), _FALSE_SHIFTS)
    return np.repeat(after < (1 - by_chance) * before, in_row, axis=-1)


@lru_cache(maxsize=16)
def _shows_offset(carriers: Carriers) -> bool:
    """Nulls that lie only beyond the band's edges catch too little leakage to go by."""
    inside = (carriers.data[0] < carriers.nulls) & (carriers.nulls < carriers.data[-1])
    return has_nulls(carriers) and bool(inside.sum() >= 2)


def to_subcarriers(windows: Complexes, n_subcarriers: int) -> Complexes:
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
