"""From CIRs of any length and scale to the fixed window that the network reads."""

from functools import partial

import numpy as np

from uwabench.cirs.taps import LEAD_TAPS, by_batches, lead_of, measured_span, placed_taps, tap_power
from uwabench.models.cnn.settings import CnnSettings
from uwadata.arrays import Array, Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.arrivals import rolled

_WIDTH_STEP = 256
_MOST_TAPS = 1024
_LEAST_FLOOR = 1e-2  # of the rms tap, so that a noiseless CIR stays in range


def window_width(X: Rows) -> int:
    """The longest CIR, rounded up so that few shapes are ever compiled."""
    return min(-(-int(X.n_taps.max()) // _WIDTH_STEP) * _WIDTH_STEP, _MOST_TAPS)


def windows(X: Rows, width: int, settings: CnnSettings, place: bool = True) -> Floats:
    """Rows by `width` by (real, imaginary), each row placed and scaled by itself alone."""
    return by_batches(partial(_windows, width=width, settings=settings, place=place), X)


def augmented(batch: Floats, rng: np.random.Generator, settings: CnnSettings) -> Floats:
    """Windows with a random phase and a small cyclic delay each, neither of which alters a BER."""
    n_rows, width, _ = batch.shape
    delay = rng.integers(-settings.jitter_taps, settings.jitter_taps + 1, size=(n_rows,))
    cir = rolled(batch.view(np.complex64)[..., 0], -delay, width)
    if settings.random_phase:
        cir *= np.exp(2j * np.pi * rng.random((n_rows, 1))).astype(np.complex64)
    return np.asarray(cir.view(np.float32).reshape(batch.shape))


def _windows(cir: Array, n_taps: Ints, width: int, settings: CnnSettings, place: bool) -> Floats:
    taps = _window_taps(tap_power(cir, n_taps), n_taps, width, place)
    window = np.take_along_axis(cir, taps, axis=1).astype(np.complex128)
    window /= _scale(np.abs(window), settings.scaling)
    return np.stack([window.real, window.imag], axis=-1, dtype=np.float32)


def _window_taps(power: Floats, n_taps: Ints, width: int, place: bool) -> Ints:
    """Put the first arrival at the usual place. Extend a short CIR by repeating its last quarter.

    Padding with zeros would show the network a stretch without noise, which it has never seen.
    """
    order, length = placed_taps(power, n_taps)
    added_lead = LEAD_TAPS - lead_of(length)
    if not place:
        stored = measured_span(power, n_taps)[0] + np.arange(power.shape[1])
        order, added_lead = np.where(length > width, order, stored), 0 * added_lead
    taps = np.arange(width) - added_lead
    tail = np.maximum(length // 4, 1)
    repeated = length - tail + (taps - length) % tail
    return np.take_along_axis(order, np.where((taps >= 0) & (taps < length), taps, repeated), 1)


def _scale(magnitude: Floats, scaling: str) -> Floats:
    """The rms tap, or five times the median tap, which in a sparse CIR is noise."""
    rms = np.sqrt(np.mean(magnitude**2, axis=1, keepdims=True)) + 1e-60
    floor = np.maximum(np.median(magnitude, axis=1, keepdims=True), _LEAST_FLOOR * rms)
    return np.asarray(rms if scaling == "rms" else 5 * floor)
