"""A stretch of a measurement, as the channel that one packet meets."""

import math
from collections.abc import Sequence
from functools import lru_cache, partial

import numpy as np

from uwadata.arrays import Complexes, Floats
from uwadata.formats.channels import MeasuredChannel
from uwasim.campaigns.replay.filtering import Interpolator, Upsampler, VaryingFilter
from uwasim.link.modem import Modem
from uwasim.link.stream import Clock, Starts, Stream
from uwasim.support.numerics import phasors

_upsampler = lru_cache(maxsize=2)(Upsampler)


def stretch_samples(measured: MeasuredChannel, modem: Modem) -> int:
    """How much of the measurement, at its tap rate, a packet and its echoes take."""
    return math.ceil(modem.packet_s * measured.tap_rate_hz) + measured.n_taps


class ReplayedChannel:
    """The link's `Channel` for a packet that is sent at sample `first` of `measured`.

    A measurement's zero delay is arbitrary, so each hydrophone's strongest tap is taken for it.
    """

    def __init__(
        self, measured: MeasuredChannel, modem: Modem, hydrophones: Sequence[int], first: int
    ) -> None:
        self._measured, self._modem = measured, modem
        n_samples = stretch_samples(measured, modem)
        self._filter = VaryingFilter(measured, hydrophones, first, n_samples)
        strongest = abs(self._filter.first_taps).argmax(axis=1, keepdims=True)
        self.origin_s: Floats = strongest / measured.tap_rate_hz
        # A delayed packet outlasts its stretch a little.
        self._phase = measured.phase(hydrophones, slice(first, first + math.ceil(1.02 * n_samples)))
        if self._phase is not None and measured.phase_is_delay:
            self._phase = self._phase - self._phase[:, :1]
        self._shift = (modem.carrier_hz - measured.carrier_hz) / measured.tap_rate_hz

    def receive(self, sent: Complexes) -> Stream:
        ratio = self._measured.tap_rate_hz / self._modem.bandwidth_hz
        sent = _upsampler(len(sent), ratio, self._shift)(sent)
        if self._shift:
            sent = sent * phasors(self._shift * np.arange(len(sent)))
        return partial(self._read, self._filter(sent))

    def _read(self, filtered: Complexes, clock: Clock, starts: Starts, n_samples: int) -> Complexes:
        times_s = np.add.outer(starts, np.arange(n_samples)).ravel() / self._modem.bandwidth_hz
        position, cycles = self._path(self.origin_s + clock.stream_time_s(times_s), times_s)
        heard = Interpolator(position, len(filtered), self._filter.n_samples).read(filtered)
        heard *= phasors(cycles)
        return heard.reshape(len(filtered), len(starts), n_samples)

    def _path(self, true_s: Floats, receiver_s: Floats) -> tuple[Floats, Floats]:
        """Which sample of the filter's output arrives at each instant, and its turn in cycles.

        Both have the axes (hydrophone, instant), as `true_s` has.
        """
        measured = self._measured
        played_s = measured.playback_speed * true_s
        position = played_s * measured.tap_rate_hz
        cycles = measured.carrier_hz * played_s - self._modem.carrier_hz * receiver_s
        if self._phase is None:
            return position, cycles
        if measured.phase_is_delay:
            drift_s = _between(self._phase, position) / (2 * np.pi * measured.carrier_hz)
            position = position + drift_s * measured.tap_rate_hz
        return position, cycles + _between(self._phase, position) / (2 * np.pi)


def _between(rows: Floats, positions: Floats) -> Floats:
    """Linear interpolation of each row at its own positions, holding the values at the ends."""
    n_rows, n_samples = rows.shape
    positions = np.clip(positions, 0, n_samples - 1.001)
    whole = positions.astype(np.intp)
    index = whole + n_samples * np.arange(n_rows)[:, None]
    flat = rows.ravel()
    before = flat.take(index)
    return np.asarray(before + (positions - whole) * (flat[1:].take(index) - before))
