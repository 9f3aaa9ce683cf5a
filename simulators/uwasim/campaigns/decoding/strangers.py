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
_LOUD_DB = 5.0  # over the noise
_AS_LOUD_DB, _STOPPED_DB, _QUIET_DB = -3.0, -8.0, -10.0  # beside the block before
_UNEVEN_DB, _SAME_LEVEL_DB = 2.0, 3.0
_SHAPE_WEIGHT = 1.5
_WHOLE_MATCH = 0.75  # a correlation that the same bits in half of the band cannot have


class _Outline(NamedTuple):
    """How a packet's power is spread over time and frequency, beside that of the one sent."""

    is_odd: bool  # it goes on after its end, stops before it, or fills the nulls
    level_db: float  # of the blocks over the preamble
    misfit_db: float


def without_strangers(arrivals: Sequence[Arrival], sent: Sent) -> list[Arrival]:
    rules = [_hold_other_bits]
    if sent.source == "symbols":
        rules.append(_are_postambles)
    if sent.source != "seed":
        rules.append(_lack_preambles)
    if sent.source == "waveform":  # symbols may be known for only the first part of a packet
        rules.append(_have_other_outlines)
    kept = list(arrivals)
    for are_strangers in rules:
        kept = list(compress(kept, ~are_strangers(kept, sent))) if kept else []
    return kept


def _hold_other_bits(arrivals: Sequence[Arrival], sent: Sent) -> Bools:
    """Clear packets that match no payload. If they are many, the unclear ones are suspect too."""
    is_other = np.array([a.clarity > CLEAR and a.matches.max() < PROVEN - 1 for a in arrivals])
    if not is_other.any() or Examiner(sent).n_symbols < _ENOUGH_SYMBOLS:
        return np.zeros_like(is_other)
    if 4 * is_other.sum() < sum(arrival.is_proven for arrival in arrivals):
        return is_other
    return np.array([arrival.is_whole and not arrival.is_proven for arrival in arrivals])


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
    is_odd, level_db, misfit_db = np.transpose([_outline(arrivals[number]) for number in whole])
    # If an odd packet holds all that was sent, it is the channel that makes packets odd.
    if any(arrivals[number].agreement > _WHOLE_MATCH for number in compress(whole, is_odd)):
        return is_stranger
    best = np.argsort(misfit_db)[len(whole) // 10]
    # Fading and reverberation treat like packets alike, so those keep one level to their preamble.
    louder_db = abs(level_db - level_db[best])
    if is_odd.mean() >= 0.5 and np.quantile(louder_db, 0.75) > _UNEVEN_DB:
        most_db = 0.8 * misfit_db[best] + 0.2 * np.quantile(misfit_db, 0.6)
        is_stranger[whole] = (louder_db > _SAME_LEVEL_DB) | (misfit_db > most_db + 1e-9)
    return is_stranger


def _outline(arrival: Arrival) -> _Outline:
    """Arrays have the axes (channel that heard it, sub-band)."""
    modem, layout = arrival.sent.modem, arrival.sent.layout
    heard = [find.place.n_heard > 0 for find in arrival.finds]
    starts = [layout.blocks[0], layout.blocks[-1], layout.blocks[-1] + layout.period]
    windows = np.hstack([arrival.silence(), arrival.read(starts, modem.subcarriers)])[heard]
    noise, first, last, after = _by_sub_band(scipy.fft.fft(windows, norm="ortho")).swapaxes(0, 1)
    blocks, channel = (first + last) / 2, _channel_by_sub_band(arrival)[heard]
    share = _by_sub_band(arrival.sent.payloads[0].symbols[-1])

    is_odd = (decibels(after / last) > _AS_LOUD_DB) | (decibels(last / first) < _STOPPED_DB)
    is_odd = (is_odd | (share < _LEAKAGE)) & (decibels(blocks / noise) > _LOUD_DB)
    where_clearest = np.take_along_axis(is_odd, (blocks / noise).argmax(axis=1)[:, None], axis=1)

    expected = channel * (share + _LEAKAGE)
    expected *= (np.maximum(blocks - noise, 0).sum(axis=1) / expected.sum(axis=1))[:, None]
    shape_db = decibels(blocks / (expected + noise)).std(axis=1)
    after_db = np.maximum(decibels(after.sum(axis=1) / last.sum(axis=1)), _QUIET_DB)
    level_db = decibels(blocks.sum(axis=1) / channel.sum(axis=1))
    misfit_db = after_db + _SHAPE_WEIGHT * shape_db
    return _Outline(bool(where_clearest.any()), level_db.mean(), misfit_db.mean())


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
