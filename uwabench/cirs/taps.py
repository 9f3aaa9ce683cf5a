"""Which of a row's taps hold a measurement, and where among them the arrivals begin."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import uniform_filter1d

from uwadata.arrays import Array, Bools, Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.arrivals import clear_taps

NOISE_TAPS = 24
LEAD_TAPS = 32  # how long before the first arrival a receiver's window usually opens
_SLACK_TAPS = 3
_LOUD = 4.0  # times the power of the quietest stretch
_SKIRT = 1e-3  # of the strongest tap: what an arrival spreads to the taps round it
_BATCH_TAPS = 2**18


def by_batches(function: Callable[[Array, Ints], Array], X: Rows) -> Array:
    """Join `function(cir, n_taps)` over batches of rows small enough to stay in the cache."""
    size = max(1, _BATCH_TAPS // X.cir.shape[1])
    batches = [slice(first, first + size) for first in range(0, max(1, len(X)), size)]
    return np.concatenate([function(X.cir[rows], X.n_taps[rows]) for rows in batches])


def tap_power(cir: Array, n_taps: Ints) -> Floats:
    """|h|^2 relative to each row's strongest tap, and zero in the padding."""
    magnitude = np.abs(cir).astype(np.float64) * (np.arange(cir.shape[1]) < n_taps[:, None])
    peak = magnitude.max(axis=1, keepdims=True)
    relative: Floats = magnitude / np.where(peak > 0, peak, 1)
    return relative**2


def measured_span(power: Floats, n_taps: Ints) -> tuple[Ints, Ints]:
    """The first tap and the number of taps that hold a measurement, each as rows by 1.

    Noise is never exactly zero, so zeros round a noisy CIR are padding, whatever `n_taps` says.
    """
    filled = power > 0
    first, last = first_and_last(filled)
    noisy = filled.sum(axis=1) > 2 * NOISE_TAPS
    return np.where(noisy, first, 0)[:, None], np.where(noisy, last + 1 - first, n_taps)[:, None]


def first_and_last(chosen: Bools) -> tuple[Ints, Ints]:
    return chosen.argmax(axis=1), chosen.shape[1] - 1 - chosen[:, ::-1].argmax(axis=1)


def first_arrival_on_circle(power: Floats, length: Ints | int) -> Ints:
    """Each row's first clear tap, as rows by 1. The first `length` taps are read as a circle.

    The circle is cut where that leaves the least mean delay, so the answer follows any shift.
    """
    taps = np.arange(power.shape[1])
    length = np.broadcast_to(length, (len(power), 1))
    excess = np.cumsum(power - power.sum(axis=1, keepdims=True) / length, axis=1)
    cut = np.where(taps < length, excess, np.inf).argmin(axis=1, keepdims=True)
    median = np.take_along_axis(np.sort(power), len(taps) - (length + 1) // 2, axis=1)
    clear = clear_taps(power, median)
    later = clear & (taps > cut) & (taps < length)
    first: Ints = np.where(later.any(axis=1), later.argmax(axis=1), clear.argmax(axis=1))
    return first[:, None]


def lead_of(length: Ints) -> Ints:
    """The taps to keep before the first arrival. A short CIR cannot spare many."""
    return np.minimum(LEAD_TAPS, length // 3)


def placed_taps(power: Floats, n_taps: Ints) -> tuple[Ints, Ints]:
    """The order in which to read each row's taps so that its arrivals begin at the usual place,
    and the number of those taps that are measured."""
    start, length = measured_span(power, n_taps)
    taps = np.arange(power.shape[1])
    if start.any():
        power = np.take_along_axis(power, (start + taps) % len(taps), axis=1)
    first = first_arrival_on_circle(power, length)
    shift = first - lead_of(length)
    moves = np.abs(shift[:, 0]) > _SLACK_TAPS
    moves[moves] = ~_may_be_in_place(power[moves], first[moves], length[moves])
    turned = taps + moves[:, None] * (shift % length)
    turned -= length * (turned >= length)
    return (start + np.where(taps < length, turned, taps)) % len(taps), length


def _may_be_in_place(power: Floats, first: Ints, length: Ints) -> Bools:
    """Whether arrivals build up, with no clear first one, to a peak where a receiver could put it.

    Such a row shows where its receiver began only by where it lies, so moving it would lose that.
    """
    taps, peak = np.arange(power.shape[1]), power.argmax(axis=1, keepdims=True)
    nearby = uniform_filter1d(np.take_along_axis(power, taps % length, axis=1), 16, mode="wrap")
    loud = nearby > _LOUD * nearby.min(axis=1, keepdims=True) + _SKIRT
    is_vague = np.take_along_axis(loud, (first - 12) % length, axis=1)
    is_vague |= (loud & (taps < length)).sum(axis=1, keepdims=True) > length // 2
    builds_up = (peak - first) % length > 8
    is_inside = (peak >= lead_of(length) - _SLACK_TAPS) & (peak < 0.72 * length)
    return np.asarray((is_vague & builds_up & is_inside)[:, 0])
