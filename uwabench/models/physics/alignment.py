"""Where a CIR's arrivals begin, and where the equaliser's window lies on them."""

from typing import NamedTuple

import numpy as np

from uwabench.cirs.conversion import as_received
from uwabench.cirs.spectra import abs_squared, at_pilots, tapered, to_taps
from uwabench.cirs.taps import LEAD_TAPS
from uwabench.models.physics.link import Link, by_link
from uwadata.arrays import Bools, Complexes, Ints
from uwadata.dataset import Rows
from uwasim.link.arrivals import first_arrival_in_span, rolled
from uwasim.support.numerics import phasors

MISPLACED = 1.2  # times the energy that a well-placed window leaves out
LEAST_LEAD = 4  # with less, an arrival's skirt wraps round to the last taps
_SMALL_SHIFT = 1 / 8  # of the window


class Placed(NamedTuple):
    cir: Complexes
    used: Bools  # (row, tap): the equaliser's window
    lead: Ints  # how long before each row's first arrival it opens


def aligned(cir: Complexes, link: Link, lead_taps: int, is_own: Bools) -> Placed:
    """The tapered CIR, turned in a circle until its first arrival is tap `lead_taps`.

    A delay of d taps, whole or not, adds exactly d to the centroid of the power. Taking the
    centroid out first therefore leaves the same taps whatever d was.

    The window opens at tap 0 of that. But a row that `is_own`, the receiver's own estimate, keeps
    the window where it was if that lies clearly elsewhere and a receiver could have put it there.
    """
    n_taps, window = cir.shape[1], link.window
    response = tapered(at_pilots(cir))
    cycles_a_bin = np.angle(np.vecdot(response[:, 1:], response[:, :-1])) / np.float32(2 * np.pi)
    taps = np.arange(n_taps, dtype=np.int32)
    centred = to_taps(response * phasors(cycles_a_bin[:, None] * (taps - n_taps // 2).astype("f4")))
    first = first_arrival_in_span(abs_squared(centred), window - lead_taps)
    cir = rolled(centred, first - lead_taps, n_taps)

    own = np.rint(first + n_taps * cycles_a_bin).astype(int) % n_taps
    moves = is_own & (abs(own - lead_taps) > _SMALL_SHIFT * window) & (own > 1) & (own < window)
    used = np.tile(taps < window, (len(cir), 1))
    if moves.any():
        power, as_it_was = abs_squared(cir), rolled(used, own - lead_taps, n_taps)
        loses_little = np.vecdot(power, ~as_it_was) <= MISPLACED * np.vecdot(power, ~used)
        moves &= (own <= window // 2) | loses_little
        used[moves] = as_it_was[moves]
    return Placed(cir, used, np.where(moves, own, lead_taps))


def in_place(cir: Complexes, link: Link, is_own: Bools) -> Placed:
    """A short CIR, in which every tap's place counts. It is turned, by whole taps, only if it is
    not the receiver's own or if its window would miss most of what it could hold."""
    power, window = abs_squared(cir), link.window
    first = first_arrival_in_span(power, window - window // 4)
    opening = first - window // 4
    stays = is_own & (
        2 * power[:, :window].sum(axis=1) > rolled(power, opening, window).sum(axis=1)
    )
    used = np.tile(np.arange(link.n_taps) < window, (len(cir), 1))
    lead = np.where(stays, first * (first < window), window // 4)
    return Placed(rolled(cir, opening * ~stays, link.n_taps), used, lead)


def usual_lead(X: Rows) -> int:
    """The tap on which the first arrival usually falls, if a receiver would have put it there."""

    def firsts(cir: Complexes, link: Link, rows: Ints) -> Ints:
        return np.column_stack(
            [first_arrival_in_span(abs_squared(cir), link.window), np.full(len(cir), link.window)]
        )

    first, window = by_link(firsts, as_received(X)).T
    lead, usual_window = int(np.median(first)), int(np.median(window))
    is_likely = (
        LEAST_LEAD <= lead <= max(usual_window // 2, min(LEAD_TAPS + 2, usual_window * 3 // 4))
    )
    return lead if is_likely else typical_lead(usual_window)


def typical_lead(window: int) -> int:
    return min(LEAD_TAPS, window // 2)
