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
from uwabench.cirs.taps import (
    by_batches,
    first_arrival_on_circle,
    lead_of,
    measured_span,
    tap_power,
)
from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwadata.columns import LINK_FACTS, NO_NOISE_LACKING, UNSTATED_SNR_DB
from uwadata.dataset import Rows

BLANK = 1e-11  # of the strongest tap's power: what rounding leaves of a zero
_BATCH_TAPS = 2**17
_STRETCH_TAPS = 25
_QUIET = 2.0  # times the power of the quietest stretch
_RUN_TAPS = 16
_EVENNESS = 0.93  # the models look for lulls, so noise that has none seems louder to them
_TAIL_TAPS = 65
_TAIL_SHARE = 0.6  # of the weak taps that survive denoising: the rest are strong arrivals' skirts
_USUAL_INTERFERENCE = 0.6  # of the erased noise, where no SNR shows how much of it is ambient
_MOST_INTERFERENCE = 0.8
_HIGHEST_THRESHOLD = 200.0  # times the noise: a weakest tap above it is an arrival by itself


class Batch(NamedTuple):
    """Rows of one link, at the rate of its bandwidth and without padding."""

    rows: Ints
    cir: Complexes
    n_pilots: int
    noise: Floats  # what is stated for one tap, as rows by 1, and 0 for a raw row
    ambient: Floats  # the part of it that is white; the rest comes from the signal itself
    is_denoised: bool


class OwnNoise(NamedTuple):
    bands: Floats  # its power in one tap, as rows by sub-bands
    n_quiet: Ints  # the taps that it was measured on
    tap_power: Floats  # with the band's ends faded out, which keeps each arrival narrow

    @property
    def level(self) -> Floats:
        return np.asarray(self.bands.mean(axis=1))


class Fill(NamedTuple):
    """Factors on the added noise, which make a model take it for the noise that is meant."""

    stated: float = 1.0  # in a modelled row
    own: float = 1.0  # in a row that was cut short


USUAL_FILL = Fill()


def as_received(X: Rows, fill: Fill = USUAL_FILL) -> Rows:
    """`X` in the receiver's own form. Each row is converted by itself, and the same every time."""
    todo = ~_is_received(X)
    if not todo.any():
        return X
    n_taps, batches = X.n_taps.copy(), list(in_band(X, todo))
    for batch in batches:
        n_taps[batch.rows] = batch.n_pilots
    cir = np.zeros((len(X), n_taps.max()), np.complex64)
    cir[~todo, : X.cir.shape[1]] = X.cir[~todo, : cir.shape[1]]
    for batch in batches:
        cir[batch.rows, : batch.n_pilots] = _with_noise(batch, fill)
    unstated = dict.fromkeys(("bandwidth_hz", *NO_NOISE_LACKING))
    facts = {name: X.columns.get(name) for name in LINK_FACTS} | unstated
    return Inputs(cir, **facts | {"n_taps": n_taps, "sample_rate_hz": bandwidth_hz(X)})


def bandwidth_hz(X: Rows) -> Floats:
    """The sample rate, where no bandwidth is stated or the two differ only by rounding."""
    if X.bandwidth_hz is None:
        return X.sample_rate_hz
    return np.where(X.bandwidth_hz * 1.001 < X.sample_rate_hz, X.bandwidth_hz, X.sample_rate_hz)


def states_noise(X: Rows) -> Bools:
    """Which rows lack the receiver's noise, and say how strong it is."""
    if all(getattr(X, name) is None for name in NO_NOISE_LACKING):
        return np.zeros(len(X), bool)
    return np.asarray(np.any(_noise_facts(X), axis=0))


def in_band(X: Rows, chosen: Bools) -> Iterator[Batch]:
    """The chosen rows, resampled to their bandwidth. Each row's largest tap is near 1."""
    span = by_batches(lambda cir, n: np.hstack(measured_span(tap_power(cir, n), n)), X)
    # A CIR that is not the receiver's may be silent for long, so its zeros are not padding.
    start, length = np.where(states_noise(X), [0 * X.n_taps, X.n_taps], span.T)
    ratio, (ambient, motion, erased) = X.sample_rate_hz / bandwidth_hz(X), _noise_facts(X)
    n_kept = np.maximum(np.round(length / ratio), 1)
    n_pilots = n_kept if X.n_pilots is None else X.n_pilots
    links = np.column_stack([start, length, n_kept, n_pilots, erased > 0, ratio, band_centre(X)])
    distinct, which = np.unique(links[chosen], axis=0, return_inverse=True)
    for number, (*counts, row_ratio, centre) in enumerate(distinct):
        first, n_taps, kept, pilots, is_denoised = map(int, counts)
        alike = np.flatnonzero(chosen)[which == number]
        for rows in np.array_split(alike, min(len(alike), -(-len(alike) * n_taps // _BATCH_TAPS))):
            cir: Complexes = X.cir[rows, first : first + n_taps].astype(np.complex128)
            peak = np.abs(cir).max(axis=1) + 1e-100
            cir /= peak[:, None]
            if row_ratio != 1:
                cir = _resampled(cir, row_ratio, centre, kept)
            signal = abs_squared(cir).sum(axis=1) / pilots
            white, noise = signal * ambient[rows], signal * (ambient[rows] + motion[rows])
            if is_denoised:  # resampling sums `row_ratio` taps into one
                noise = np.minimum(erased[rows] * (row_ratio / peak) ** 2, 1e6)
                white = np.where(white > 0, white, (1 - _USUAL_INTERFERENCE) * noise)
                white = np.clip(white, (1 - _MOST_INTERFERENCE) * noise, noise)
            cir = cir.astype(np.complex64)
            yield Batch(rows, cir, pilots, noise[:, None], white[:, None], bool(is_denoised))


def cut_to(cir: Complexes, n_pilots: int) -> Complexes:
    """No more taps than there are pilots, from a little before the first arrival."""
    n_taps = cir.shape[1]
    if n_taps <= n_pilots:
        return cir
    opening = first_arrival_on_circle(abs_squared(cir), n_taps) - lead_of(np.asarray(n_pilots))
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


def weakest_taps(cir: Complexes) -> Floats:
    """The power of each row's weakest tap that is not blank, as rows by 1."""
    return np.asarray(np.where(blank_taps(cir), 1, abs_squared(cir)).min(axis=1, keepdims=True))


def _noise_facts(X: Rows) -> list[Floats]:
    """The noise and the interference over the signal, and the erased power. Unstated, each is 0."""
    *ratios_db, erased = (
        X.columns.get(name, np.full(len(X), none)) for name, none in NO_NOISE_LACKING.items()
    )
    return [*(10 ** (-db / 10) * (db < UNSTATED_SNR_DB) for db in ratios_db), erased]


def _is_received(X: Rows) -> Bools:
    if X.probe_duration_s is not None:  # the models read a sounding as it is
        return np.ones(len(X), bool)
    is_raw = ~states_noise(X) & (bandwidth_hz(X) == X.sample_rate_hz)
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


def _with_noise(batch: Batch, fill: Fill) -> Complexes:
    """A tap for each pilot. A modelled row gets its stated noise in every tap. Any other row gets
    noise in its blank taps alone: the noise that was erased, or noise like that in its other taps.
    """
    n_pilots, noise = batch.n_pilots, batch.noise
    cir = cut_to(batch.cir, n_pilots)
    if cir.shape[1] == n_pilots and not noise.any():
        return cir
    whole = np.pad(cir, ((0, 0), (0, n_pilots - cir.shape[1])))
    # Echoes and the interference that motion causes are as strong in a sub-band as the signal is.
    bands = band_means(abs_squared(at_pilots(whole))) + TINY
    signal = across_band(bands / bands.mean(axis=1, keepdims=True), n_pilots)
    stated = batch.ambient + (noise - batch.ambient) * signal
    if batch.is_denoised:
        echoes = _noise_like(signal, seed=1) * np.sqrt(_erased_echoes(whole, noise))
        return np.asarray(whole + (_noise_like(stated) + echoes) * blank_taps(whole))
    own = across_band(own_noise(cir).bands, n_pilots)
    colour = np.where(noise > 0, fill.stated * stated, fill.own * own)
    return np.asarray(whole + _noise_like(colour) * (blank_taps(whole) | (noise > 0)))


def _erased_echoes(cir: Complexes, noise: Floats) -> Floats:
    """The power in each tap of the weak arrivals that a threshold T erased along with the noise.

    Taps of mean power P pass T with the chance q = exp(-T / P). So q, which is also the number
    between T and 2 T over the number erased, shows how much the erased ones held.
    """
    erased, threshold = blank_taps(cir), weakest_taps(cir)
    barely = ~erased & (abs_squared(cir) < 2 * threshold) & (threshold < _HIGHEST_THRESHOLD * noise)
    n_barely, n_erased = _TAIL_TAPS * uniform_filter1d(
        [barely, erased], _TAIL_TAPS, output=float, mode="wrap"
    )
    chance = np.clip((n_barely - 0.5) / (n_erased + 1), 1e-9, 0.95)
    held = threshold * (-1 / np.log(chance) - chance / (1 - chance)) * (n_barely > 1.5)
    return np.asarray(np.maximum(_TAIL_SHARE * held - noise, 0))


def _noise_like(colour: Floats, seed: int = 0) -> Complexes:
    """Taps of noise. `colour` is the power of one, were it white at each pilot's level."""
    return to_taps(_unit_noise(colour.shape[1], seed) * np.sqrt(_EVENNESS * colour))


@lru_cache(maxsize=16)
def _unit_noise(n_taps: int, seed: int) -> Complexes:
    """The response at the pilots of noise with unit power in each tap.

    Each short run of taps has a flat spectrum, so that no answer hangs on the luck of the draw.
    """
    turns = np.random.default_rng(seed).random((-(-n_taps // _RUN_TAPS), _RUN_TAPS))
    taps = np.fft.ifft(np.exp(2j * np.pi * turns), norm="ortho")
    return at_pilots(taps.reshape(1, -1)[:, :n_taps])
