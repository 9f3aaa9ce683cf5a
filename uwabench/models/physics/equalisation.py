"""What a receiver makes of a channel: the formula that all the physics models share.

The equaliser divides by its estimate G, so a symbol x lands at x H / G, where H is the true
channel. Both follow from the CIR. Arrays of subcarriers have the axes (row, place between two
pilots, pilot), and are in units of the noise's rms on that subcarrier.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from uwabench.cirs.conversion import USUAL_FILL, Fill, as_received, states_noise
from uwabench.cirs.inputs import Inputs
from uwabench.cirs.spectra import N_BANDS, TINY, abs_squared, at_pilots, between_pilots
from uwabench.cirs.taps import LEAD_TAPS
from uwabench.models.physics.alignment import Placed, aligned, in_place
from uwabench.models.physics.link import Link, by_link, processing_gain, receiver_fact, scaled
from uwabench.models.physics.separation import (
    FORMER_SEARCH,
    ON_PILOTS,
    ON_PROBES,
    Separation,
    separate,
    separate_short,
)
from uwadata.arrays import Array, Bools, Complexes, Floats, Ints
from uwadata.dataset import Rows

_EARLY = 0.8  # of the lead: the rest may hold the first arrival's skirt
_PATH_THRESHOLD = 2.5  # times the noise: a sparse estimator keeps the taps above it
_USUAL_INTERFERENCE = 0.007  # between subcarriers, over the signal
_MOST_INTERFERENCE = 0.6  # of all that disturbs a symbol
_MOST_COMBINED = 64
_FILL = Fill(stated=0.96, own=1.02)


class Branch(NamedTuple):
    """What one hydrophone hears."""

    placed: Placed
    parts: Separation
    n_early: int  # the taps before the first arrival that hold none of it
    channel: Complexes  # the best guess at H
    estimate: Complexes  # G
    noise: Floats  # the power of all that is random in H x + n, the doubt about H included
    doubt: Floats  # the power of that doubt in each row


class Landing(NamedTuple):
    """A symbol x lands at x `gain` in noise of unit power, and is expected at x `size`."""

    size: Floats
    gain: Complexes


class Equalised(NamedTuple):
    """A batch of rows that have one link in common."""

    link: Link
    rows: Ints
    processing_gain: Floats  # as rows by 1
    branches: list[Branch]  # the row's own first
    n_guessed: Ints  # of the combined hydrophones, whose CIRs are not given
    landing: Landing


def by_equalised(
    function: Callable[[Equalised], Array],
    X: Rows,
    lead_taps: int = LEAD_TAPS,
    is_former: bool = False,
) -> Array:
    """Join the results of `function` on small batches of the rows.

    `lead_taps` is how long before the first arrival the equaliser's window usually opens.
    """
    is_own = ~states_noise(X) & (X.probe_duration_s is None) & (not is_former)
    others, X = _other_hydrophones(X), as_received(X, USUAL_FILL if is_former else _FILL)
    gains = processing_gain(X).astype(np.float32)[:, None]

    def read(cir: Complexes, link: Link, rows: Ints) -> Array:
        given = others[: link.n_combined - 1]
        cirs = [cir, *(scaled(other[rows, : link.n_taps], link.n_taps) for other, _ in given)]
        branches = [_branch(each, link, lead_taps, gains[rows], is_own[rows]) for each in cirs]
        is_known = np.zeros((min(link.n_combined, _MOST_COMBINED), len(rows)), bool)
        is_known[: len(cirs)] = [np.ones(len(rows), bool), *(known[rows] for _, known in given)]
        landing = _combined(branches, is_known) if link.n_combined > 1 else _alone(branches[0])
        return function(Equalised(link, rows, gains[rows], branches, (~is_known).sum(0), landing))

    return by_link(read, X, is_former)


def _other_hydrophones(X: Rows) -> list[tuple[Complexes, Bools]]:
    """The CIRs of each that is combined, and which rows have one. The others get their own."""
    n_others = min(receiver_fact(X, "n_combined").max(initial=1), _MOST_COMBINED) - 1
    if not n_others or not isinstance(X, Inputs) or X.other_cirs is None:
        return []
    is_given = np.asarray(X.other_cirs.any(axis=2))
    rows, others = np.arange(len(X)), []
    for place in np.argsort(~is_given, kind="stable").T[:n_others]:
        known = is_given[rows, place]
        cir = X.cir * ~known[:, None]
        cir[:, : X.other_cirs.shape[2]] += X.other_cirs[rows, place, : cir.shape[1]]
        others.append((as_received(X.replace(cir=cir), _FILL).cir, known))
    return others


def _branch(cir: Complexes, link: Link, lead_taps: int, gain: Floats, is_own: Bools) -> Branch:
    """`gain` is a subcarrier's noise over a tap's."""
    if link.is_short or lead_taps > link.window * 3 // 4:  # no receiver spends so much on the lead
        lead_taps = link.window // 4
    n_early, unit = int(_EARLY * lead_taps), 1 / np.sqrt(gain)
    if link.is_short:
        placed = in_place(cir, link, is_own)
        parts, response, doubt = separate_short(placed.cir, link.window)
        channel = _thrice(response * (unit / np.sqrt(parts.noise)))
    else:
        placed = aligned(cir, link, lead_taps, is_own)
        search = FORMER_SEARCH if link.is_former else ON_PROBES if link.sounded else ON_PILOTS
        parts = separate(placed.cir, n_early, search)
        channel = _on_data(parts.white * (unit * parts.signal), link)
        doubt = parts.signal.sum(axis=1, keepdims=True)
    doubt = doubt / gain

    if link.sounded:
        estimate, error = _estimate_to_come(parts.white * (unit * parts.signal), placed.used, link)
    else:
        kept = placed.used * _paths(parts.white) if link.sparse_estimator else placed.used
        whitening = (unit / np.sqrt(parts.noise))[:, None]
        estimate, error = _on_data(placed.cir * kept, link) * whitening, doubt
    noise = 1 + error[:, None]
    if link.banded_depth:
        noise = noise * _left_by_band(channel, link.banded_depth)
    return Branch(placed, parts, n_early, channel, estimate, noise, doubt.mean(axis=1))


def _estimate_to_come(taps: Complexes, used: Bools, link: Link) -> tuple[Complexes, Floats]:
    """The mean of a modem's estimate of the `taps` that a probe found, and its noise."""
    share = np.full((len(taps), 1), link.estimation_share, np.float32)
    if link.sparse_estimator:
        n_paths = (_paths(taps * link.n_pilots**0.5) * used).sum(axis=1, keepdims=True)
        share = np.minimum(n_paths / link.n_pilots, share)
    return _on_data(taps * used, link), share


def _on_data(taps: Complexes, link: Link) -> Complexes:
    """A short CIR's last taps may be early or late, so its response is not interpolated."""
    return _thrice(at_pilots(taps)) if link.has_training or link.is_short else between_pilots(taps)


def _thrice(response: Complexes) -> Complexes:
    return np.repeat(response[:, None], 3, axis=1)


def _paths(white: Complexes) -> Floats:
    """A soft mask of the taps that a sparse estimator keeps."""
    over = np.square(np.square(np.minimum(abs_squared(white) / _PATH_THRESHOLD, 1e3)))
    return np.asarray(over / (1 + over))


def _left_by_band(channel: Complexes, depth: int) -> Floats:
    """The share of the noise that is left once `depth` neighbours on each side are cancelled.

    A steady change leaks power as 1 / d^2 to the dth neighbour. One block does not show how much of
    its noise is such interference, but the clearer the signal, the more of it must be.
    """
    cancelled = sum(d**-2.0 for d in range(1, min(depth, 100) + 1)) / (np.pi**2 / 6)
    interference = _USUAL_INTERFERENCE * abs_squared(channel).mean(axis=(1, 2), keepdims=True)
    return np.asarray(1 - cancelled * interference / (1 + interference / _MOST_INTERFERENCE))


def _alone(branch: Branch) -> Landing:
    size, unit = np.abs(branch.estimate) + TINY, 1 / np.sqrt(branch.noise)
    return Landing(size * unit, branch.channel * branch.estimate.conj() * (unit / size))


def _combined(branches: Sequence[Branch], is_known: Bools) -> Landing:
    """Maximum-ratio combining: each hydrophone counts by its SNR, so the SNRs add.

    One whose CIR is not known is taken to be like the row's own, but to fade elsewhere.
    """
    sums = np.zeros((3, *branches[0].channel.shape), np.complex64)
    for number, known in enumerate(is_known):
        *_, channel, estimate, noise, _ = branches[number if number < len(branches) else 0]
        power = abs_squared(estimate)
        heard = abs_squared(channel).sum(axis=(1, 2)) / (power.sum(axis=(1, 2)) + TINY)
        weight = np.minimum(heard, 1)[:, None, None] / noise
        terms = np.stack([power, channel * estimate.conj(), weight * noise * power]) * weight
        if not known.all():
            terms[:, ~known] = terms[:, ~known][..., _shuffled(power.shape[-1], number)]
        sums += terms
    unit = 1 / np.sqrt(sums[2].real + TINY)
    return Landing(sums[0].real * unit, sums[1] * unit)


@lru_cache(maxsize=64)
def _shuffled(n_pilots: int, seed: int) -> Ints:
    """The pilots in a fixed random order that keeps each within its sub-band."""
    band = np.arange(n_pilots) * min(N_BANDS, n_pilots // 8) // n_pilots
    return np.lexsort([np.random.default_rng(seed).random(n_pilots), band])
