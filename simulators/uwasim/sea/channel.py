"""The simulated channel's frequency response, at the instants that the link asks for."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError
from uwasim.link.channel import Carry, Clock, block_instants_s, carry
from uwasim.link.modem import Modem
from uwasim.sea.paths import MovingPaths
from uwasim.sea.reverberation import Tail
from uwasim.support.numerics import fft_size, phasors, sum_of_paths, to_chebyshev

MAX_RESPONSE_BYTES = 2**29
_RINGING_TAPS = 24  # room for a fractional delay's sinc, either side of the arrivals
_INTERPOLATION_ERROR = 3e-5  # of the channel's energy, at the top of the band
_VALUES_IN_CACHE = 2**15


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

    @property
    def origin_s(self) -> Floats:
        """Each hydrophone's zero delay: how long after the array's middle the main path comes."""
        main_s = self.paths.delay_s[:, self._main_path, None]
        return np.asarray(main_s - main_s.mean())

    def snapshot(self, time_s: float, n_fft: int) -> Complexes:
        times = np.array([time_s])
        delays_s = self._delays_s(Clock(), times)
        in_earshot = np.abs(delays_s) < n_fft / 2 / self.modem.bandwidth_hz
        return self._response(times, delays_s, self.paths.gain * in_earshot, n_fft)[:, 0]

    def seen_on(self, clock: Clock) -> Carry:
        early, n_fft = self._extent(clock)
        early_s = early / self.modem.bandwidth_hz
        n_instants = self._instants_needed(clock, early_s, n_fft)
        times = block_instants_s(self.modem, n_instants, n_fft).ravel() - early_s
        response = self._response(
            times, self._delays_s(clock, times), self.paths.gain, n_fft, early
        )
        by_block = response.reshape(len(response), -1, n_instants, n_fft)
        return partial(carry, responses=by_block, modem=self.modem, early=early)

    def _delays_s(self, clock: Clock, times: Floats) -> Floats:
        """The delays that are left once the receiver has shifted and stretched its time."""
        true_times = self.origin_s + clock.true_time_s(times)
        return self.paths.delays_s(true_times) - (true_times - times)[..., None]

    def _extent(self, clock: Clock) -> tuple[int, int]:
        """How many samples arrivals come before the window, and the FFT that holds a block."""
        times = np.arange(self.modem.blocks + 1) * self.modem.period_s
        taps = self._delays_s(clock, times) * self.modem.bandwidth_hz
        last = max(taps.max(), taps[..., self._main_path].max() + self.tail.taps.shape[-1])
        early = max(0, _RINGING_TAPS - int(taps.min()))
        n_samples = early + int(last) + _RINGING_TAPS + self.modem.subcarriers
        return early, fft_size(n_samples)

    def _instants_needed(self, clock: Clock, early_s: float, n_fft: int) -> int:
        """The fewest instants a block that follow the paths, by their Chebyshev coefficients."""
        top_hz = self.modem.carrier_hz + self.modem.bandwidth_hz / 2
        path_energy = np.abs(self.paths.gain) ** 2
        line_energy = (np.abs(self.tail.taps[0]) ** 2).sum(axis=-1)
        energy = np.concatenate([path_energy, line_energy])
        n_trial = 12
        while True:
            self._check_size(n_trial - 2, n_fft)
            times = block_instants_s(self.modem, n_trial, n_fft).ravel() - early_s
            cycles = -top_hz * self._delays_s(clock, times)
            rotation = phasors(np.dstack([cycles, self._tail_cycles(times, cycles)]))
            series = to_chebyshev(n_trial) @ rotation.reshape(len(cycles), -1, n_trial, len(energy))
            by_order = (np.abs(series) ** 2 @ energy).mean(axis=1).max(axis=0)
            beyond = np.cumsum(by_order[::-1])[::-1]
            enough = np.flatnonzero(beyond[1:-1] <= _INTERPOLATION_ERROR * energy.sum())
            if enough.size:
                return int(enough[0]) + 1
            n_trial *= 2

    def _check_size(self, n_instants: int, n_fft: int) -> None:
        if (
            8 * len(self.paths.delay_s) * self.modem.blocks * n_instants * n_fft
            > MAX_RESPONSE_BYTES
        ):
            raise UserError(
                f"One packet's channel needs more than {MAX_RESPONSE_BYTES // 2**20} MiB, as it is "
                f"{n_fft / self.modem.bandwidth_hz:.2g} s long with a block and changes fast. Use "
                "fewer hydrophones, blocks or subcarriers, or less wind, motion or reverberation."
            )

    def _tail_cycles(self, times: Floats, path_cycles: Floats) -> Floats:
        """The phase of the tail's lines (hydrophone, time, line), centred on the main path's."""
        return path_cycles[..., self._main_path, None] + times[:, None] * self.tail.doppler_hz

    @property
    def _main_path(self) -> int:
        return int(np.abs(self.paths.gain).argmax())

    def _response(
        self, times: Floats, delays_s: Floats, gain: Complexes, n_fft: int, early: int = 0
    ) -> Complexes:
        """H, with axes (hydrophone, time, FFT bin), and `early` more samples of baseband delay."""
        frequency = np.fft.fftfreq(n_fft).astype(np.float32)
        band_gain = self.band_gain(frequency).astype(np.complex64)
        carrier_cycles = -self.modem.carrier_hz * delays_s
        path_gain = gain * phasors(carrier_cycles)
        delay_taps = self.modem.bandwidth_hz * delays_s + early
        line_gain = phasors(self._tail_cycles(times, carrier_cycles))
        lines = scipy.fft.fft(self.tail.taps, n_fft)
        onset_taps = delay_taps[..., self._main_path, None].astype(np.float32)

        response = np.empty((len(delays_s), len(times), n_fft), np.complex64)
        step = max(1, _VALUES_IN_CACHE // (len(delays_s) * n_fft))
        for first in range(0, len(times), step):
            few = slice(first, first + step)
            part = sum_of_paths(path_gain[:, few], delay_taps[:, few], n_fft)
            tail = line_gain[:, few] @ lines
            tail *= phasors(-onset_taps[:, few] * frequency)
            part += tail
            np.multiply(part, band_gain, out=response[:, few])
        return response
