"""How a channel changes from one CIR to the next."""

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwadata.dataset import Dataset

_STEPS_A_TAP = 4  # at which a drift in delay is looked for
_MOST_DRIFT_TAPS = 2  # from one CIR to the next; a greater one would be another arrival


def series_of(data: Dataset, row: int) -> Ints:
    """The rows of `row`'s packet on its hydrophone, in the order of their blocks."""
    rows = rows_like(data, row, "packet", "hydrophone")
    if data.block is None or len(np.unique(data.block[rows])) < len(rows):
        return np.array([row])  # nothing says which CIR follows which
    return np.asarray(rows[data.block[rows].argsort()])


def rows_like(data: Dataset, row: int, *names: str) -> Ints:
    """Those with `row`'s taps, and its value in each of these columns that the data have."""
    columns = [data.columns.get(name) for name in ("sample_rate_hz", "n_taps", *names)]
    alike = [values == values[row] for values in columns if values is not None]
    return np.flatnonzero(np.all(alike, axis=0))


def likeness(cirs: Complexes) -> float:
    """The median correlation of neighbouring CIRs, apart from any common phase and delay."""
    spectra = scipy.fft.fftshift(scipy.fft.fft(cirs.astype(complex)), axes=-1)
    spectra /= np.linalg.norm(spectra, axis=-1, keepdims=True) + 1e-300
    by_lag = scipy.fft.fft(spectra[1:] * spectra[:-1].conj(), _STEPS_A_TAP * cirs.shape[-1])
    return float(np.median(abs(by_lag).max(axis=-1)))


def scattering_function(cirs: Complexes, n_bins: int) -> tuple[Floats, Floats]:
    """The Doppler shifts in cycles a CIR, and the power of evenly spaced CIRs as (shift, tap).

    A receiver turns each block by a phase of its own, so the phase that all taps share is taken
    out. Zero is then the shift of the channel as a whole. Their common drift in delay goes too, as
    an arrival that passes from tap to tap would seem to change fast in each.
    """
    cirs = _without_drift(cirs.astype(complex))
    turns = np.append(0, np.angle(np.vecdot(cirs[:-1], cirs[1:])).cumsum())
    taper = np.hanning(len(cirs) + 2)[1:-1]
    spectrum = scipy.fft.fft(cirs * (taper * np.exp(-1j * turns))[:, None], n_bins, axis=0)
    return np.fft.fftshift(np.fft.fftfreq(n_bins)), np.fft.fftshift(abs(spectrum) ** 2, axes=0)


def _without_drift(cirs: Complexes) -> Complexes:
    """Each CIR is moved until its magnitudes best match those before it. The mean delay stays."""
    n_taps, reach = cirs.shape[-1], _STEPS_A_TAP * _MOST_DRIFT_TAPS
    spectra = scipy.fft.fft(cirs)
    profiles = abs(scipy.fft.ifft(scipy.fft.fftshift(spectra, axes=-1), _STEPS_A_TAP * n_taps))
    lags, so_far = [0], profiles[0]
    for profile in profiles[1:]:
        trials = sorted(range(-reach, reach + 1), key=abs)  # a tie goes to the least move
        moved = {lags[-1] + step: np.roll(profile, -lags[-1] - step) for step in trials}
        lags.append(max(moved, key=lambda lag: moved[lag] @ so_far))
        so_far = so_far + moved[lags[-1]]
    taps = np.subtract(lags, round(np.mean(lags))) / _STEPS_A_TAP
    return scipy.fft.ifft(spectra * np.exp(2j * np.pi * np.outer(taps, np.fft.fftfreq(n_taps))))
