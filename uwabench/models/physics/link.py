"""What the physics needs to know of a link, and rows gathered by it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from uwabench.cirs.taps import NOISE_TAPS
from uwadata.arrays import Array, Complexes, Ints
from uwadata.dataset import Rows
from uwadata.errors import UserError

_BATCH_TAPS = 2**15
_DATA_A_PILOT = 2.625  # one pilot in four subcarriers, and 96 nulls in 1024
_FEWEST_TAPS = 32


class Link(NamedTuple):
    """A row's link facts, with those of a common modem in place of any that are unknown."""

    n_taps: int
    n_pilots: int
    equaliser_taps: int
    bits_per_symbol: int
    sounded: bool

    @property
    def window(self) -> int:
        """How many of the CIR's taps the equaliser uses."""
        return min(self.equaliser_taps, self.n_taps)

    @property
    def estimation_share(self) -> float:
        """The noise in the equaliser's estimate of a subcarrier, over that on the subcarrier."""
        return min(self.equaliser_taps / self.n_pilots, 1)


def by_link(function: Callable[[Complexes, Link, Ints], Array], X: Rows) -> Array:
    """Join `function(cir, link, rows)` over small batches of rows that have one link in common.

    `cir` has no padding, and the largest real or imaginary part of each row is 1.
    """
    if len(X) == 0:
        link = Link(_FEWEST_TAPS, _FEWEST_TAPS, _FEWEST_TAPS // 2, 2, False)
        return function(np.ones((0, link.n_taps), np.complex64), link, np.arange(0))
    facts = _facts(X)
    order = np.lexsort(facts.T)
    changes = np.flatnonzero((facts[order[1:]] != facts[order[:-1]]).any(axis=1)) + 1
    results = []
    for alike in np.split(order, changes):
        n_taps, *others = facts[alike[0]].tolist()
        link = Link(max(n_taps, _FEWEST_TAPS), *others)
        size = max(1, _BATCH_TAPS // link.n_taps)
        for first in range(0, len(alike), size):
            rows = alike[first : first + size]
            results.append(function(_scaled(X.cir[rows, :n_taps], link.n_taps), link, rows))
    return np.concatenate(results)[np.argsort(order)]


def bits_per_symbol(X: Rows) -> Ints:
    """QPSK's two, where it is unknown."""
    return np.full(len(X), 2) if X.bits_per_symbol is None else X.bits_per_symbol


def bits_per_block(X: Rows) -> Array:
    """The number of bits over which each BER is counted, or a typical one where it is unknown."""
    if X.n_bits is not None:
        return X.n_bits
    return _DATA_A_PILOT * _facts(X)[:, 1] * bits_per_symbol(X)


def processing_gain(X: Rows) -> Array:
    """The noise on one of the modem's subcarriers, over the noise in one tap of the CIR."""
    if X.probe_duration_s is None:
        return _facts(X)[:, 1]
    if X.n_pilots is None:
        raise UserError(
            "These CIRs come from a probe, and the BER depends on the modem. Give the probe's "
            "level over the modem's with --probe-level-db, and the modem with --modem or --set. "
            "In Python, use uwabench.for_modem."
        )
    return np.maximum(X.probe_duration_s * X.sample_rate_hz, 1)


def _facts(X: Rows) -> Ints:
    """The fields of each row's `Link`. Noise is never zero, so zeros after it are padding."""
    n_taps = X.n_taps.copy()
    for row in np.flatnonzero(X.cir[np.arange(len(X)), n_taps - 1] == 0):
        filled = np.flatnonzero(X.cir[row, : n_taps[row]])
        if len(filled) > 2 * NOISE_TAPS:
            n_taps[row] = filled[-1] + 1
    n_pilots = n_taps if X.n_pilots is None else X.n_pilots
    equaliser_taps = (n_pilots + 1) // 2 if X.equaliser_taps is None else X.equaliser_taps
    sounded = np.full(len(X), X.probe_duration_s is not None)
    return np.column_stack([n_taps, n_pilots, equaliser_taps, bits_per_symbol(X), sounded])


def _scaled(cir: Complexes, n_taps: int) -> Complexes:
    """Safe to square in single precision, whatever the unit."""
    parts = np.ascontiguousarray(cir).view(np.float32)
    peak = np.abs(parts).max(axis=1, keepdims=True)
    scaled = np.zeros((len(cir), n_taps), np.complex64)
    scaled[:, : cir.shape[1]] = (parts / np.where(peak > 0, peak, 1)).view(np.complex64)
    return scaled
