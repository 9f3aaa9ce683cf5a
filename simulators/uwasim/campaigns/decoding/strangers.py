"""Packets that have the modem's preamble and are not what was sent. They must not become rows.

A packet that merely fails is no stranger, so each rule here needs a sign of something else.
"""

from collections.abc import Sequence
from itertools import compress, pairwise
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Bools, Complexes, Floats
from uwasim.campaigns.decoding.arrival import Arrival
from uwasim.campaigns.decoding.evidence import CLEAR, PROVEN, Examiner
from uwasim.campaigns.decoding.sent import Sent
from uwasim.link.preamble import preamble
from uwasim.support.numerics import decibels

_ENOUGH_SYMBOLS = 256  # with which clear pilots are sure to prove the right payload
_SOON_S = 0.5
_SUB_BANDS = 6
_LEAKAGE = 0.02  # into the empty subcarriers of a block
_LOUD_DB, _AS_LOUD_DB, _QUIET_DB = 3.0, -3.0, -10.0


class _Outline(NamedTuple):
    """How a packet's power is spread over time and frequency, beside that of the one sent."""

    spills: bool  # it goes on after its end, or fills the nulls
    level_db: float  # of the blocks over the preamble
    misfit_db: float


def without_strangers(arrivals: Sequence[Arrival], sent: Sent) -> list[Arrival]:
    rules = [_hold_other_bits]
    if sent.source == "symbols":
        rules.append(_are_postambles)
    if sent.source != "seed":
        rules += [_lack_preambles, _have_other_outlines]
    kept = list(arrivals)
    for are_strangers in rules:
        kept = list(compress(kept, ~are_strangers(kept, sent))) if kept else []
    return kept


def _hold_other_bits(arrivals: Sequence[Arrival], sent: Sent) -> Bools:
    """If clear packets match no payload, then nothing can be said of the unclear ones either."""
    is_other = [a.clarity > CLEAR and a.matches.max() < PROVEN - 1 for a in arrivals]
    is_unproven = np.array([a.is_whole and not a.is_proven for a in arrivals])
    return np.asarray(is_unproven & (any(is_other) and Examiner(sent).n_symbols >= _ENOUGH_SYMBOLS))


def _are_postambles(arrivals: Sequence[Arrival], sent: Sent) -> Bools:
    """Those that the modem leaves out: what follows most packets closely, and holds nothing."""
    soon_s = sent.packet_s + sent.layout.blocks[0] / sent.modem.bandwidth_hz + _SOON_S
    follows = [
        later.start_s - earlier.start_s < soon_s and later.matches.max() < PROVEN - 2
        for earlier, later in pairwise(arrivals)
    ]
    is_proven = np.array([arrival.is_proven for arrival in arrivals])
    is_usual = 2 * np.sum(is_proven[:-1] & follows) > is_proven.sum() if follows else False
    return np.asarray(np.array([False, *follows]) & is_usual)


def _lack_preambles(arrivals: Sequence[Arrival], sent: Sent) -> Bools:
    """One or two may have lost a preamble to noise, but not half of all."""
    lacks = np.array([a.is_whole and not (a.is_complete or a.is_proven) for a in arrivals])
    return np.asarray(lacks & (0.5 <= lacks.mean() < 1))


def _have_other_outlines(arrivals: Sequence[Arrival], sent: Sent) -> Bools:
    """The same bits in another band match as well as the right packet does, but last longer."""
    is_stranger = np.zeros(len(arrivals), bool)
    whole = [number for number, arrival in enumerate(arrivals) if arrival.is_whole]
    if sent.layout.closing or len(whole) < 2:
        return is_stranger
    spills, level_db, misfit_db = np.transpose([_outline(arrivals[number]) for number in whole])
    if spills.mean() >= 0.5 and np.ptp(level_db) > -_AS_LOUD_DB:
        best, usual = np.quantile(misfit_db, 0.1, method="lower"), np.quantile(misfit_db, 0.6)
        is_as_loud = abs(level_db - level_db[misfit_db == best][0]) < -_AS_LOUD_DB
        is_stranger[whole] = ~is_as_loud | (misfit_db > best + 0.3 * (usual - best))
    return is_stranger


def _outline(arrival: Arrival) -> _Outline:
    modem, layout = arrival.sent.modem, arrival.sent.layout
    ends = arrival.read(
        [layout.blocks[0], layout.blocks[-1], layout.blocks[-1] + layout.period], modem.subcarriers
    )
    first, last, after = _by_sub_band(scipy.fft.fft(ends, norm="ortho")).swapaxes(0, 1)
    noise = _by_sub_band(scipy.fft.fft(arrival.silence()[:, 0], norm="ortho"))
    blocks, channel = (first + last) / 2, _channel_by_sub_band(arrival)
    share = _by_sub_band(arrival.sent.payloads[0].symbols[-1])

    expected = channel * (share + _LEAKAGE)
    gain = np.maximum(blocks - noise, 0).sum(axis=1) / expected.sum(axis=1)
    shape_db = decibels(blocks / (gain[:, None] * expected + noise)).std(axis=1)
    after_db, loud_db = (decibels(a.sum(1) / b.sum(1)) for a, b in ((after, last), (blocks, noise)))
    is_empty = share < _LEAKAGE
    fills = is_empty.any() & (blocks @ is_empty > 0.2 * blocks.sum(1))
    spills = (loud_db > _LOUD_DB) & ((after_db > _AS_LOUD_DB) | fills)
    heard = np.array([find.place.n_heard > 0 for find in arrival.finds])
    level_db = decibels(blocks.sum(axis=1) / channel.sum(axis=1))
    misfit_db = np.maximum(after_db, _QUIET_DB) + shape_db
    return _Outline(bool(spills[heard].any()), level_db[heard].mean(), misfit_db[heard].mean())


def _channel_by_sub_band(arrival: Arrival) -> Floats:
    """Its power as the preamble measures it, within the CIR's span."""
    modem = arrival.sent.modem
    n_taps = max(modem.n_pilots, 8 * _SUB_BANDS)
    n_samples = modem.preamble_samples + n_taps
    sent = scipy.fft.fft(preamble(modem), n_samples)
    inverse = sent.conj() / (abs(sent) ** 2 + 0.01 * np.mean(abs(sent) ** 2))
    taps = scipy.fft.ifft(scipy.fft.fft(arrival.read([0], n_samples)[:, 0]) * inverse)
    return _by_sub_band(scipy.fft.fft(taps[:, :n_taps]))


def _by_sub_band(spectra: Complexes) -> Floats:
    power = abs(scipy.fft.fftshift(spectra, axes=-1)).astype(float) ** 2
    return np.stack([part.mean(-1) + 1e-30 for part in np.array_split(power, _SUB_BANDS, -1)], -1)
