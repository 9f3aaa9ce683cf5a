"""Turning a CIR whose form is stated into the estimate that the receiver itself would have made.

That estimate has one tap for each pilot, at the rate of the bandwidth, and noise in every tap.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import minimum_filter1d, uniform_filter1d

from uwabench.cirs.inputs import Inputs
from uwabench.cirs.spectra import (
    TINY,
    abs_squared,
    across_band,
    at_pilots,
    band_means,
    tapered,
    to_taps,
)
from uwabench.cirs.taps import by_batches, first_arrivals, lead_of, measured_span, tap_power
from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwadata.columns import LINK_FACTS, UNSTATED_SNR_DB
from uwadata.dataset import Rows

BLANK = 1e-11  # of the strongest tap's power: what rounding leaves of a zero
_BATCH_TAPS = 2**17
_STRETCH_TAPS = 25
_QUIET = 2.0  # times the power of the quietest stretch
_AS_STATED = 2 / 3  # of the stated noise: a floor so high is that noise, roughly measured
_RUN_TAPS = 16
_EVENNESS = 0.93  # the models look for lulls, so noise that has none seems louder to them
_TAIL_TAPS = 49
_HIGHEST_THRESHOLD = 25.0  # times the noise: zeros round stronger taps come from a model


class Batch(NamedTuple):
    """Rows of one link, at the rate of its bandwidth and without padding."""

    rows: Ints
    cir: Complexes
    n_pilots: int


class OwnNoise(NamedTuple):
    bands: Floats  # its power in one tap, as rows by sub-bands
    n_quiet: Ints  # the taps that it was measured on
    tap_power: Floats  # with the band's ends faded out, which keeps each arrival narrow

    @property
    def level(self) -> Floats:
        return np.asarray(self.bands.mean(axis=1))


def as_received(X: Rows) -> Rows:
    """`X` in the receiver's own form. Each row is converted by itself, and the same every time."""
    snr_db, todo = stated_snr_db(X), ~_is_received(X)
    if not todo.any():
        return X
    n_taps, batches = X.n_taps.copy(), list(in_band(X, todo))
    for batch in batches:
        n_taps[batch.rows] = batch.n_pilots
    cir = np.zeros((len(X), n_taps.max()), np.complex64)
    cir[~todo, : X.cir.shape[1]] = X.cir[~todo, : cir.shape[1]]
    for rows, taps, n_pilots in batches:
        cir[rows, :n_pilots] = _with_noise(cut_to(taps, n_pilots), n_pilots, snr_db[rows, None])
    facts = {name: X.columns.get(name) for name in LINK_FACTS}
    changes = {"n_taps": n_taps, "sample_rate_hz": bandwidth_hz(X)}
    return Inputs(cir, **facts | changes | {"bandwidth_hz": None, "link_snr_db": None})


def bandwidth_hz(X: Rows) -> Floats:
    """The sample rate, where no bandwidth is stated or the two differ only by rounding."""
    if X.bandwidth_hz is None:
        return X.sample_rate_hz
    return np.where(X.bandwidth_hz * 1.001 < X.sample_rate_hz, X.bandwidth_hz, X.sample_rate_hz)


def stated_snr_db(X: Rows) -> Floats:
    return np.full(len(X), UNSTATED_SNR_DB) if X.link_snr_db is None else X.link_snr_db


def in_band(X: Rows, chosen: Bools) -> Iterator[Batch]:
    """The chosen rows, resampled to their bandwidth. Each row's largest tap is near 1."""
    span = by_batches(lambda cir, n: np.hstack(measured_span(tap_power(cir, n), n)), X)
    # A CIR that is not the receiver's may be silent for long, so its zeros are not padding.
    start, length = np.where(stated_snr_db(X) < UNSTATED_SNR_DB, [0 * X.n_taps, X.n_taps], span.T)
    ratio = X.sample_rate_hz / bandwidth_hz(X)
    n_kept = np.maximum(np.round(length / ratio), 1)
    n_pilots = n_kept if X.n_pilots is None else X.n_pilots
    links = np.column_stack([start, length, n_kept, n_pilots, ratio, band_centre(X)])[chosen]
    distinct, which = np.unique(links, axis=0, return_inverse=True)
    for number, (*counts, row_ratio, centre) in enumerate(distinct):
        first, n_taps, kept, pilots = map(int, counts)
        alike = np.flatnonzero(chosen)[which == number]
        for rows in np.array_split(alike, min(len(alike), -(-len(alike) * n_taps // _BATCH_TAPS))):
            cir: Complexes = X.cir[rows, first : first + n_taps].astype(np.complex128)
            cir /= np.abs(cir).max(axis=1, keepdims=True) + 1e-300
            if row_ratio != 1:
                cir = _resampled(cir, row_ratio, centre, kept)
            yield Batch(rows, cir.astype(np.complex64), pilots)


def cut_to(cir: Complexes, n_pilots: int) -> Complexes:
    """No more taps than there are pilots, from a little before the first arrival."""
    n_taps = cir.shape[1]
    if n_taps <= n_pilots:
        return cir
    opening = first_arrivals(abs_squared(cir), n_taps) - lead_of(np.asarray(n_pilots))
    return np.take_along_axis(cir, (opening + np.arange(n_pilots)) % n_taps, axis=1)


def own_noise(cir: Complexes) -> OwnNoise:
    """The noise in each row's quietest stretches. Blank taps hold none, and are passed over."""
    filled = ~blank_taps(cir)
    smooth = to_taps(tapered(at_pilots(cir))) * filled
    unbroken = minimum_filter1d(filled, _STRETCH_TAPS, mode="wrap")
    nearby = np.where(
        unbroken, uniform_filter1d(abs_squared(smooth), _STRETCH_TAPS, mode="wrap"), np.inf
    )
    quiet = unbroken & (nearby <= _QUIET * np.abs(nearby).min(axis=1, keepdims=True))
    n_quiet = quiet.sum(axis=1)
    bands = band_means(abs_squared(at_pilots(smooth * quiet))) / np.maximum(n_quiet, 1)[:, None]
    return OwnNoise(bands + TINY, n_quiet, abs_squared(smooth))


def blank_taps(cir: Complexes) -> Bools:
    return np.asarray(abs_squared(cir) <= BLANK * abs_squared(cir).max(axis=1, keepdims=True))


def _is_received(X: Rows) -> Bools:
    if X.probe_duration_s is not None:  # the models read a sounding as it is
        return np.ones(len(X), bool)
    is_raw = (stated_snr_db(X) >= UNSTATED_SNR_DB) & (bandwidth_hz(X) == X.sample_rate_hz)
    if X.n_pilots is None:
        return np.asarray(is_raw)
    is_padded = X.cir[np.arange(len(X)), X.n_taps - 1] == 0
    return np.asarray(is_raw & (X.n_taps == X.n_pilots) & ~is_padded)


def band_centre(X: Rows) -> Floats:
    """In cycles a tap: the carrier for a real CIR whose taps can hold the passband, or else 0."""
    if X.carrier_hz is None:
        return np.zeros(len(X))
    fits = X.carrier_hz + bandwidth_hz(X) / 2 <= X.sample_rate_hz / 2
    return np.where(fits & ~X.cir.imag.any(axis=1), X.carrier_hz / X.sample_rate_hz, 0)


def _resampled(cir: Complexes, ratio: float, centre: float, n_taps: int) -> Complexes:
    """The `n_taps` taps, `ratio` times further apart, that have the same response in the band."""
    from scipy.signal import czt  # slow to import, and few data need it

    step = 1 / (ratio * n_taps)
    lowest = centre - n_taps // 2 * step
    response = czt(cir, n_taps + 1, np.exp(-2j * np.pi * step), np.exp(2j * np.pi * lowest))
    if n_taps % 2 == 0:  # the band's two edges fall on one bin
        response[:, 0] += response[:, -1]
    return to_taps(response[:, :-1])


def _with_noise(cir: Complexes, n_pilots: int, snr_db: Floats) -> Complexes:
    """`n_pilots` taps. Where an SNR is stated, every tap gets what it lacks of that white noise.
    Otherwise the missing taps get noise like that in the others.
    """
    is_stated = snr_db < UNSTATED_SNR_DB
    if cir.shape[1] == n_pilots and not is_stated.any():
        return cir
    whole, own = np.pad(cir, ((0, 0), (0, n_pilots - cir.shape[1]))), own_noise(cir)
    blank, held = blank_taps(whole), own.level[:, None]
    energy, n_filled = (
        abs_squared(cir).sum(axis=1, keepdims=True),
        (~blank).sum(axis=1, keepdims=True),
    )
    gain = n_pilots * 10 ** (snr_db / 10)
    # A floor above the stated noise is taken for the channel's own tail.
    level = np.maximum((energy - n_filled * held) / gain, energy / (gain + n_filled)) + TINY
    is_too_clean = is_stated & (own.n_quiet[:, None] > 0) & (held < _AS_STATED * level)
    lacking = np.where(is_too_clean, 1 - held / level, 0)
    colour = np.where(is_stated, level, across_band(own.bands, n_pilots))
    noise = to_taps(_unit_noise(n_pilots) * np.sqrt(_EVENNESS * colour))
    whole += noise * np.sqrt(np.where(blank, 1, lacking))
    whole[:, : cir.shape[1]] += is_stated * _erased_tail(cir, level)
    return whole


def _erased_tail(cir: Complexes, noise: Floats) -> Complexes:
    """A stand-in for the weak arrivals that a denoising threshold T erased along with the noise.

    Taps of mean power P pass T with the chance q = exp(-T / P). So q, which is also the number
    between T and 2 T over the number erased, shows how much the erased ones held.
    """
    tap_power, erased = abs_squared(cir), blank_taps(cir)
    threshold = np.where(erased, 1, tap_power).min(axis=1, keepdims=True)
    barely = ~erased & (tap_power < 2 * threshold) & (threshold < _HIGHEST_THRESHOLD * noise)
    n_barely, n_erased = _TAIL_TAPS * uniform_filter1d(
        [barely, erased], _TAIL_TAPS, output=float, mode="wrap"
    )
    chance = np.clip((n_barely - 1) / (n_erased + 1), 1e-9, 0.95)
    held = threshold * (-1 / np.log(chance) - chance / (1 - chance)) * (n_barely > 1.5)
    bands = band_means(abs_squared(at_pilots(cir))) + TINY
    colour = across_band(bands / bands.mean(axis=1, keepdims=True), cir.shape[1])
    tail = to_taps(_unit_noise(cir.shape[1], seed=1) * np.sqrt(colour))
    return np.asarray(tail * erased * np.sqrt(np.maximum(held - noise, 0)))


@lru_cache(maxsize=16)
def _unit_noise(n_taps: int, seed: int = 0) -> Complexes:
    """The response at the pilots of noise with unit power in each tap.

    Each short run of taps has a flat spectrum, so that no answer hangs on the luck of the draw.
    """
    turns = np.random.default_rng(seed).random((-(-n_taps // _RUN_TAPS), _RUN_TAPS))
    taps = np.fft.ifft(np.exp(2j * np.pi * turns), norm="ortho")
    return at_pilots(taps.reshape(1, -1)[:, :n_taps])
