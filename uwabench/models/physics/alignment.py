"""Placing a CIR in time by its own content, so that nothing depends on where it was."""

import numpy as np

from uwabench.cirs.conversion import as_received
from uwabench.cirs.spectra import abs_squared, at_pilots, tapered, to_taps
from uwabench.cirs.taps import LEAD_TAPS, first_arrival_on_circle
from uwabench.models.physics.link import Link, by_link
from uwadata.arrays import Array, Complexes, Ints
from uwadata.dataset import Rows
from uwasim.link.synchronisation import first_arrival_in_span
from uwasim.support.numerics import phasors

_MISPLACED = 1.2  # times the energy that a well-placed window leaves out
_LEAST_LEAD = 4  # with less, an arrival's skirt wraps round to the last taps


def aligned(cir: Complexes, window: int, lead_taps: int) -> Complexes:
    """The tapered CIR, turned in a circle until its first arrival is tap `lead_taps`.

    A delay of d taps, whole or not, adds exactly d to the centroid of the power. Taking the
    centroid out first therefore leaves the same taps whatever d was.
    """
    n_taps = cir.shape[1]
    response = tapered(at_pilots(cir))
    cycles_a_bin = np.angle(np.vecdot(response[:, 1:], response[:, :-1])) / np.float32(2 * np.pi)
    bins = np.arange(n_taps, dtype=np.float32) - n_taps // 2
    centred = to_taps(response * phasors(cycles_a_bin[:, None] * bins))
    first = first_arrival_in_span(abs_squared(centred), window - lead_taps)
    return _rolled(centred, first - lead_taps, n_taps)


def in_window(cir: Complexes, window: int) -> Complexes:
    """The CIR, turned in a circle if that brings clearly more of it into the first `window` taps.

    A receiver sets its window on the arrivals, wherever they lie in the CIR that was stored.
    """
    tap_power, n_taps = abs_squared(cir), cir.shape[1]
    first = first_arrival_on_circle(tap_power, n_taps)[:, 0]
    opening = first - _typical_lead(window)
    least = _rolled(tap_power, opening + window, n_taps - window).sum(axis=1)
    is_misplaced = (tap_power[:, window:].sum(axis=1) > _MISPLACED * least) | (first < _LEAST_LEAD)
    return _rolled(cir, opening * is_misplaced, n_taps)


def usual_lead(X: Rows) -> int:
    """The tap on which the first arrival usually falls, if a receiver would have put it there."""

    def firsts(cir: Complexes, link: Link, rows: Ints) -> Ints:
        return np.column_stack(
            [first_arrival_in_span(abs_squared(cir), link.window), np.full(len(cir), link.window)]
        )

    first, window = by_link(firsts, as_received(X)).T
    lead, usual_window = int(np.median(first)), int(np.median(window))
    is_likely = (
        _LEAST_LEAD <= lead <= max(usual_window // 2, min(LEAD_TAPS + 2, usual_window * 3 // 4))
    )
    return lead if is_likely else _typical_lead(usual_window)


def _typical_lead(window: int) -> int:
    return min(LEAD_TAPS, window // 2)


def _rolled(values: Array, first: Ints, length: int) -> Array:
    n_taps = values.shape[1]
    twice = np.concatenate([values, values], axis=1)
    windows = np.lib.stride_tricks.sliding_window_view(twice, length, axis=1)
    return np.asarray(windows[np.arange(len(values)), first % n_taps])
