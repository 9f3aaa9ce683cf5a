"""The simulated channel, worked out for just those windows that the receiver reads."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwadata.errors import UserError
from uwasim.link.modem import Modem
from uwasim.link.stream import Clock, Starts, Stream, carry
from uwasim.sea.paths import MovingPaths
from uwasim.sea.reverberation import Tail
from uwasim.support.numerics import (
    bin_frequencies,
    chebyshev_nodes,
    fft_size,
    phasors,
    sum_of_paths,
    to_chebyshev,
    tones,
)

MAX_RESPONSE_BYTES = 2**29
_RINGING_TAPS = 24  # room for a fractional delay's sinc, either side of the arrivals
_INTERPOLATION_ERROR = 3e-5  # of the channel's energy, at the top of the band
_TRIAL_BURSTS, _TRIAL_INSTANTS = 8, 12  # on which the number of instants is chosen
_SLIGHT_TURN = 0.1  # cycles a burst, which cost the interpolation less than a rotation would
_VALUES_IN_CACHE = 2**16


class _Passage(NamedTuple):
    """The arguments of `carry` for the bursts that reach some windows."""

    bursts: Ints
    responses: Complexes
    firsts: Ints
    doppler_hz: float  # a shift that the responses leave out, so that they change slowly


@dataclass(frozen=True)
class SeaChannel:
    """Moving paths and a diffuse tail, behind the transducers' response.

        H(f, t) = G(f) [sum over paths of gain exp(-2j pi (f_c + f) delay(t)) + tail(f, t)]

    `band_gain` is G, of frequency in bandwidths from the carrier.
    """

    paths: MovingPaths
    tail: Tail
    band_gain: Callable[[Floats], Floats]
    modem: Modem
    # The oracle sends many payloads and reads the same windows of each.
    _last: dict[object, _Passage | None] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def origin_s(self) -> Floats:
        """Each hydrophone's zero delay: how long after the array's middle the main path comes."""
        main_s = self.paths.delay_s[:, self._main_path, None]
        return np.asarray(main_s - main_s.mean())

    def snapshot(self, time_s: float, n_fft: int) -> Complexes:
        """The frequency response at one instant, with axes (hydrophone, FFT bin)."""
        times = np.array([time_s])
        delays_s = self._delays_s(Clock(), times)
        taps, cycles = delays_s * self.modem.bandwidth_hz, -delays_s * self.modem.carrier_hz
        gain = self.paths.gain * (abs(taps) < n_fft / 2)
        return self._response(times, gain, taps, cycles, n_fft)[:, 0]

    def later(self, elapsed_s: float) -> "SeaChannel":
        """The channel whose time zero is this one's `elapsed_s`, but for any change of range."""
        return replace(self, paths=self.paths.later(elapsed_s), tail=self.tail.later(elapsed_s))

    def receive(self, sent: Complexes) -> Stream:
        return partial(self._read, sent)

    def _read(self, sent: Complexes, clock: Clock, starts: Starts, n_samples: int) -> Complexes:
        if (key := (clock, tuple(starts), n_samples)) not in self._last:
            self._last.clear()
            self._last[key] = self._passage(*key)
        if (passage := self._last[key]) is None:
            return np.zeros((len(self.origin_s), len(starts), n_samples), np.complex64)
        bursts = np.zeros((len(passage.bursts), passage.responses.shape[-1]), np.complex64)
        for row, (start, stop) in zip(bursts, passage.bursts.tolist(), strict=True):
            row[: stop - start] = sent[start:stop]
        heard = carry(bursts, passage.responses, passage.firsts, starts, n_samples)
        if not passage.doppler_hz:
            return heard
        times = np.add.outer(starts, np.arange(n_samples)) / self.modem.bandwidth_hz
        return heard * phasors(passage.doppler_hz * times)

    def _passage(self, clock: Clock, starts: Starts, n_samples: int) -> _Passage | None:
        modem, bursts = self.modem, self.modem.layout.bursts
        firsts, lasts, delay_rate = self._extents(clock, bursts)
        opens = np.array(starts)[:, None]
        is_heard = ((firsts < opens + n_samples) & (opens < lasts)).any(axis=0)
        if not is_heard.any():
            return None
        bursts, firsts = bursts[is_heard], firsts[is_heard]
        n_fft = fft_size(int((lasts[is_heard] - firsts).max()))
        doppler_hz = -modem.carrier_hz * delay_rate
        doppler_hz *= abs(doppler_hz) * n_fft / modem.bandwidth_hz > _SLIGHT_TURN

        def at(firsts: Ints, n_instants: int) -> tuple[Floats, Floats, Floats]:
            """The instants, and at each the paths' delays in taps and their carrier's phase."""
            samples = np.add.outer(firsts, chebyshev_nodes(n_instants) * (n_fft - 1))
            times = samples.ravel() / modem.bandwidth_hz
            delays_s = self._delays_s(clock, times)
            cycles = -modem.carrier_hz * delays_s - doppler_hz * times[:, None]
            return times, modem.bandwidth_hz * delays_s, cycles

        some = firsts[:: 1 + len(firsts) // _TRIAL_BURSTS]
        n_trial, n_instants = _TRIAL_INSTANTS, None
        while n_instants is None:
            self._check_size(len(bursts) * (n_trial - 2), n_fft)
            n_instants = self._instants_needed(n_trial, *at(some, n_trial))
            n_trial *= 2
        times, taps, cycles = at(firsts, n_instants)
        taps += np.repeat(bursts[:, 0] - firsts, n_instants)[:, None]
        responses = self._response(times, self.paths.gain, taps, cycles, n_fft)
        by_burst = responses.reshape(-1, len(bursts), n_instants, n_fft)
        return _Passage(bursts, by_burst, firsts, doppler_hz)

    def _delays_s(self, clock: Clock, times: Floats) -> Floats:
        """The delays that are left once the receiver has shifted and stretched its time."""
        true_times = self.origin_s + clock.stream_time_s(times)
        return self.paths.delays_s(true_times) - (true_times - times)[..., None]

    def _extents(self, clock: Clock, bursts: Ints) -> tuple[Ints, Ints, float]:
        """The samples between which each burst arrives, and the rate of the main path's delay."""
        sent = bursts.ravel()
        taps = self._delays_s(clock, sent / self.modem.bandwidth_hz) * self.modem.bandwidth_hz
        main = taps[..., self._main_path]
        delay_rate = (main[:, sent.argmax(), None] - main[:, :1]) / sent.max()
        earliest, latest = taps.min(-1), np.maximum(taps.max(-1), main + self.tail.taps.shape[-1])
        # A delay is a function of the time of arrival, and these were taken at that of sending.
        firsts = (sent + earliest / (1 - delay_rate)).min(0)[::2] - _RINGING_TAPS
        lasts = (sent + latest / (1 - delay_rate)).max(0)[1::2] + _RINGING_TAPS
        return firsts.astype(int), lasts.astype(int), float(delay_rate.mean())

    def _instants_needed(
        self, n_trial: int, times: Floats, taps: Floats, cycles: Floats
    ) -> int | None:
        """The fewest a burst that follow the paths, by their Chebyshev series at `n_trial`."""
        energy, at_top = self._energy, cycles - taps / 2
        rotation = phasors(np.concatenate([at_top, self._tail_cycles(times, at_top)], axis=-1))
        series = to_chebyshev(n_trial) @ rotation.reshape(len(cycles), -1, n_trial, len(energy))
        by_order = (np.abs(series) ** 2 @ energy).mean(axis=1).max(axis=0)
        beyond = np.cumsum(by_order[::-1])[::-1]
        enough = np.flatnonzero(beyond[1:-1] <= _INTERPOLATION_ERROR * energy.sum())
        return int(enough[0]) + 1 if enough.size else None

    def _check_size(self, n_instants: int, n_fft: int) -> None:
        if 8 * len(self.origin_s) * n_instants * n_fft > MAX_RESPONSE_BYTES:
            raise UserError(
                f"One packet's channel needs more than {MAX_RESPONSE_BYTES // 2**20} MiB, as it is "
                f"{n_fft / self.modem.bandwidth_hz:.2g} s long with a block and changes fast. Use "
                "fewer hydrophones, blocks or subcarriers, or less wind, motion or reverberation."
            )

    def _tail_cycles(self, times: Floats, path_cycles: Floats) -> Floats:
        """The phase of the tail's lines (hydrophone, time, line), centred on the main path's."""
        return path_cycles[..., self._main_path, None] + times[:, None] * self.tail.doppler_hz

    @cached_property
    def _energy(self) -> Floats:
        """Of each path, and then of each of the tail's lines."""
        line_energy = (np.abs(self.tail.taps[0]) ** 2).sum(axis=-1)
        return np.concatenate([np.abs(self.paths.gain) ** 2, line_energy])

    @cached_property
    def _main_path(self) -> int:
        return int(np.abs(self.paths.gain).argmax())

    def _response(
        self, times: Floats, gain: Complexes, taps: Floats, cycles: Floats, n_fft: int
    ) -> Complexes:
        """H, with axes (hydrophone, time, FFT bin), from the paths' delays and phases."""
        frequency = bin_frequencies(n_fft)
        band_gain = self.band_gain(frequency).astype(np.complex64)
        path_gain = gain * phasors(cycles)
        line_gain = phasors(self._tail_cycles(times, cycles))
        lines = scipy.fft.fft(self.tail.taps, n_fft)

        response = np.empty((len(taps), len(times), n_fft), np.complex64)
        step = max(1, _VALUES_IN_CACHE // (len(taps) * n_fft))
        for first in range(0, len(times), step):
            few = slice(first, first + step)
            part = sum_of_paths(path_gain[:, few], taps[:, few], n_fft)
            tail = line_gain[:, few] @ lines
            tail *= tones(-taps[:, few, self._main_path], frequency)
            part += tail
            np.multiply(part, band_gain, out=response[:, few])
        return response
