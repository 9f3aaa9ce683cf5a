"""A stretch of a measurement, as the channel that one packet meets."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwadata.formats.channels.measured import MeasuredChannel
from uwasim.campaigns.replay.filtering import Interpolator, Upsampler, VaryingFilter
from uwasim.link.channel import Carry, Clock
from uwasim.link.modem import Modem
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
        self._measured, self._modem, self._n_hydrophones = measured, modem, len(hydrophones)
        n_samples = stretch_samples(measured, modem)
        self._filter = VaryingFilter(measured, hydrophones, first, n_samples)
        strongest = abs(self._filter.taps_at(0)).argmax(axis=1, keepdims=True)
        self.origin_s: Floats = strongest / measured.tap_rate_hz
        # A delayed packet outlasts its stretch a little.
        self._phase = measured.phase(hydrophones, slice(first, first + math.ceil(1.02 * n_samples)))
        if self._phase is not None and measured.phase_is_delay:
            self._phase = self._phase - self._phase[:, :1]
        self._shift = (modem.carrier_hz - measured.carrier_hz) / measured.tap_rate_hz

    def snapshot(self, time_s: float, n_fft: int) -> Complexes:
        measured, modem = self._measured, self._modem
        position, cycles = self._path(self.origin_s + time_s, np.array([time_s]))
        taps = self._filter.taps_at(position)
        delay_s = np.arange(measured.n_taps) / measured.tap_rate_hz - self.origin_s
        in_earshot = abs(delay_s) < n_fft / 2 / modem.bandwidth_hz
        ratio = measured.tap_rate_hz / modem.bandwidth_hz
        response = (taps * in_earshot) @ _fourier(measured.n_taps, n_fft, ratio, self._shift)
        advance = position / ratio - time_s * modem.bandwidth_hz
        cycles = cycles + self._shift * position + advance * scipy.fft.fftfreq(n_fft)
        return np.asarray(response * phasors(cycles))

    def seen_on(self, clock: Clock) -> Carry:
        modem = self._modem
        starts = modem.period_samples * np.arange(modem.blocks)[:, None]
        times_s = (starts + np.arange(modem.window_samples)).ravel() / modem.bandwidth_hz
        position, cycles = self._path(self.origin_s + clock.true_time_s(times_s), times_s)
        taps = Interpolator(position, self._n_hydrophones, self._filter.n_samples)
        rotation = phasors(cycles)
        ratio = self._measured.tap_rate_hz / modem.bandwidth_hz
        upsample = _upsampler(modem.blocks * modem.period_samples, ratio, self._shift)

        def carry(blocks: Complexes) -> Complexes:
            stream = np.zeros((modem.blocks, modem.period_samples), np.complex64)
            stream[:, : modem.subcarriers] = blocks
            sent = upsample(stream.ravel())
            if self._shift:
                sent = sent * phasors(self._shift * np.arange(len(sent)))
            received = taps.read(self._filter(sent)) * rotation
            return received.reshape(self._n_hydrophones, modem.blocks, modem.window_samples)

        return carry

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
    before = rows.take(index)
    return np.asarray(before + (positions - whole) * (rows.take(index + 1) - before))


@lru_cache(maxsize=2)
def _fourier(n_taps: int, n_fft: int, ratio: float, shift: float) -> Complexes:
    """The matrix from the measurement's taps to the bins of the modem's band."""
    return phasors(-np.outer(np.arange(n_taps), scipy.fft.fftfreq(n_fft) / ratio + shift))
