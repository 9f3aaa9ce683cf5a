"""What the physics needs to know of a link, and rows gathered by it."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from uwabench.cirs.taps import NOISE_TAPS
from uwabench.models import CORES_GIVEN
from uwadata.arrays import Array, Complexes, Ints
from uwadata.columns import USUAL_RECEIVER
from uwadata.dataset import Rows
from uwadata.errors import UserError

_BATCH_TAPS = 2**15
_FEWEST_FOR_THREADS, _MOST_THREADS = 16, 4  # more would only wait for the interpreter
_DATA_A_PILOT = 2.625  # one pilot in four subcarriers, and 96 nulls in 1024
_FEWEST_TAPS, _FORMER_FEWEST_TAPS = 8, 32
_SHORT_TAPS = 80


# A model's arrays hold this, unless they come from releases 0.1 and 0.2, whose formulas differed.
FORMULA = {"formula": np.asarray(2)}


class Link(NamedTuple):
    """A row's link facts, with those of a common modem in place of any that are unknown."""

    n_taps: int
    n_pilots: int
    equaliser_taps: int
    bits_per_symbol: int
    sounded: bool = False
    has_training: bool = False  # its data lie on the very subcarriers that were measured
    sparse_estimator: bool = False
    banded_depth: int = 0
    n_combined: int = 1
    is_former: bool = False  # to be read as releases 0.1 and 0.2 did, for their model files

    @property
    def is_short(self) -> bool:
        """Whether a receiver's CIR has too few taps to show where its channel ends."""
        return self.n_taps < _SHORT_TAPS and not (self.sounded or self.is_former)

    @property
    def window(self) -> int:
        """How many of the CIR's taps the equaliser uses."""
        return min(self.equaliser_taps, self.n_taps)

    @property
    def estimation_share(self) -> float:
        """The noise in the equaliser's estimate of a subcarrier, over that on the subcarrier."""
        return min(self.equaliser_taps / self.n_pilots, 1)


def by_link(
    function: Callable[[Complexes, Link, Ints], Array], X: Rows, is_former: bool = False
) -> Array:
    """Join `function(cir, link, rows)` over small batches of rows that have one link in common.

    `cir` has no padding, and the largest real or imaginary part of each row is 1.
    """
    fewest = _FORMER_FEWEST_TAPS if is_former else _FEWEST_TAPS
    if len(X) == 0:
        link = Link(fewest, fewest, fewest // 2, 2)._replace(is_former=is_former)
        return function(np.ones((0, fewest), np.complex64), link, np.arange(0))
    facts = _facts(X)
    order = np.lexsort(facts.T)
    changes = np.flatnonzero((facts[order[1:]] != facts[order[:-1]]).any(axis=1)) + 1
    batches = []
    for alike in np.split(order, changes):
        n_taps, *others = facts[alike[0]].tolist()
        link = Link._make([max(n_taps, fewest), *others, is_former])
        size = max(1, _BATCH_TAPS // link.n_taps)
        batches += [(alike[n : n + size], n_taps, link) for n in range(0, len(alike), size)]

    def answer(batch: tuple[Ints, int, Link]) -> Array:
        rows, n_taps, link = batch
        return function(scaled(X.cir[rows, :n_taps], link.n_taps), link, rows)

    n_threads = min(CORES_GIVEN or os.cpu_count() or 1, _MOST_THREADS)
    if n_threads == 1 or len(batches) < _FEWEST_FOR_THREADS:
        return np.concatenate([*map(answer, batches)])[np.argsort(order)]
    with ThreadPoolExecutor(n_threads) as pool:
        return np.concatenate([*pool.map(answer, batches)])[np.argsort(order)]


def is_former(arrays: Mapping[str, Array]) -> bool:
    return "formula" not in arrays


def bits_per_symbol(X: Rows) -> Ints:
    """QPSK's two, where it is unknown."""
    return np.full(len(X), 2) if X.bits_per_symbol is None else X.bits_per_symbol


def receiver_fact(X: Rows, name: str) -> Array:
    """One of the columns in `USUAL_RECEIVER`, which gives its value where it is absent."""
    values = getattr(X, name)
    return np.full(len(X), USUAL_RECEIVER[name]) if values is None else values


def bits_per_block(X: Rows) -> Array:
    """The number of bits over which each BER is counted, or a typical one where it is unknown."""
    if X.n_bits is not None:
        return X.n_bits
    return _DATA_A_PILOT * _facts(X)[:, 1] * bits_per_symbol(X)


def processing_gain(X: Rows) -> Array:
    """The noise on one of the modem's subcarriers, over the noise in one tap of the CIR."""
    if X.probe_duration_s is None:
        return _facts(X)[:, 1] if X.n_pilots is None else X.n_pilots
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
    has_training = receiver_fact(X, "estimate_age_s") > 0
    receiver = [receiver_fact(X, n) for n in ("sparse_estimator", "banded_depth", "n_combined")]
    return np.array(
        [n_taps, n_pilots, equaliser_taps, bits_per_symbol(X), sounded, has_training, *receiver]
    ).T


def scaled(cir: Complexes, n_taps: int) -> Complexes:
    """Safe to square in single precision, whatever the unit."""
    parts = np.ascontiguousarray(cir).view(np.float32)
    peak = np.abs(parts).max(axis=1, keepdims=True)
    scaled = np.zeros((len(cir), n_taps), np.complex64)
    scaled[:, : cir.shape[1]] = (parts / np.where(peak > 0, peak, 1)).view(np.complex64)
    return scaled
