"""Between real samples at any rate and the modem's complex baseband."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft

from uwadata.arrays import Complexes, Floats, Ints
from uwadata.errors import UserError
from uwadata.formats.audio import Audio
from uwasim.link.modem import Modem, band_text
from uwasim.link.preamble import preamble
from uwasim.link.stream import Clock, Starts
from uwasim.support.numerics import complex_normal, phasors, tones

_PASS, _STOP = 0.55, 0.75  # the filter's edges, in bandwidths from the carrier
_MARGIN = 24  # samples at the modem's rate, within which that filter has stopped ringing
_FAINT = 1e-8  # the noise that stands in for digital silence
_MOST_VALUES = 2**21  # that are read at once, unless one window needs more


def check_rate(rate_hz: float, modem: Modem, what: str) -> None:
    if modem.carrier_hz + modem.bandwidth_hz / 2 >= rate_hz / 2:
        raise UserError(
            f"The modem spans {band_text(modem.carrier_hz, modem.bandwidth_hz)}, but {what} is "
            f"sampled at {rate_hz:g} Hz and holds nothing above {rate_hz / 2:g} Hz."
        )


def sum_of_tones(amplitudes: Complexes, step: float, n_points: int) -> Complexes:
    """The sum over the last axis of amplitudes[k] exp(2j pi k n step), for n up to `n_points`.

    This is Bluestein's algorithm. SciPy's is in double precision, and slow to set up.
    """
    n_tones = amplitudes.shape[-1]
    n_fft = scipy.fft.next_fast_len(n_tones + n_points - 1)
    chirp = phasors(step / 2 * np.arange(max(n_tones, n_points)) ** 2)
    kernel = np.zeros(n_fft, np.complex64)
    kernel[:n_points], kernel[: n_fft - n_tones : -1] = chirp[:n_points], chirp[1:n_tones]
    spectrum = scipy.fft.fft(amplitudes * chirp[:n_tones], n_fft)
    spectrum *= scipy.fft.fft(kernel.conj())
    return np.asarray(scipy.fft.ifft(spectrum, overwrite_x=True)[..., :n_points] * chirp[:n_points])


def at_passband(
    spectra: Complexes, modem: Modem, rate_hz: float, firsts_s: Floats, n_samples: int
) -> Complexes:
    """The periodic baseband signals with these FFTs, on their carrier, from `firsts_s` on."""
    n_fft = spectra.shape[-1]
    spacing_hz = modem.bandwidth_hz / n_fft
    frequencies_hz = modem.carrier_hz + spacing_hz * (np.arange(n_fft) - n_fft // 2)
    rising = scipy.fft.fftshift(spectra, axes=-1) * tones(firsts_s, frequencies_hz)
    lowest = phasors(frequencies_hz[0] / rate_hz * np.arange(n_samples)) / n_fft
    return np.asarray(sum_of_tones(rising, spacing_hz / rate_hz, n_samples) * lowest)


def preamble_spectrum(modem: Modem) -> Complexes:
    """With as much silence again, so that its end does not wrap round to its start."""
    return scipy.fft.fft(preamble(modem), 2 * modem.preamble_samples)


@dataclass(frozen=True)
class RecordedStream:
    """The link's `Stream` for some `channels` of a recording, each with its own time zero."""

    audio: Audio
    modem: Modem
    channels: Sequence[int]
    origins_s: Sequence[float]

    def __call__(self, clock: Clock, starts: Starts, n_samples: int) -> Complexes:
        dense, n = self.oversampled(clock, starts, n_samples), self.modem.subcarriers
        windows, n_guard = _decimated(dense), n_samples - n
        if n_guard > 0 and n_samples == self.modem.window_samples:
            # A block's outer subcarriers spill over the band's edge until its guard is added on.
            dense[..., : 2 * n_guard] += dense[..., 2 * n :]
            windows[..., :n] = _decimated(dense[..., : 2 * n])
            windows[..., :n_guard] -= windows[..., n:]
        if (is_silent := ~windows.any(axis=-1)).any():  # a receiver divides by the noise
            windows[is_silent] = _FAINT * complex_normal(np.random.default_rng(0), (n_samples,))
        return windows

    def holds(self, start: float, stop: float) -> bool:
        """Whether these samples lie inside the recording on every channel."""
        first_s = min(self.origins_s) + start / self.modem.bandwidth_hz
        last_s = max(self.origins_s) + stop / self.modem.bandwidth_hz
        return first_s >= 0 and last_s <= self.audio.n_samples / self.audio.rate_hz

    def oversampled(self, clock: Clock, starts: Starts, n_samples: int) -> Complexes:
        """The same windows at twice the modem's rate, with some of what lies beside its band."""
        audio, own_s = self.audio, np.array(starts) / self.modem.bandwidth_hz
        opens_s = np.reshape(self.origins_s, (-1, 1)) + clock.stream_time_s(own_s)
        scales = np.broadcast_to(1 + clock.stretch, len(opens_s))
        ratio = audio.rate_hz / self.modem.bandwidth_hz
        n_read = math.ceil((n_samples * scales.max() + 2 * _MARGIN) * ratio)
        n_read = scipy.fft.next_fast_len(n_read, real=True)
        firsts = np.floor(opens_s * audio.rate_hz - _MARGIN * ratio).astype(int)
        windows = np.empty((*firsts.shape, 2 * n_samples), np.complex64)
        batch = max(_MOST_VALUES // (audio.n_channels * n_read), 1)
        for few in (slice(first, first + batch) for first in range(0, len(own_s), batch)):
            leads_s = opens_s[:, few] - firsts[:, few] / audio.rate_hz
            for row, samples in enumerate(self._cut_out(firsts[:, few], n_read)):
                windows[row, few] = self._baseband(
                    samples, leads_s[row], scales[row], 2 * n_samples
                )
        windows *= phasors(-self.modem.carrier_hz * own_s)[:, None]
        return windows

    def _cut_out(self, firsts: Ints, count: int) -> Floats:
        """`count` samples from each of `firsts`, (channel, window). Neighbours share one read."""
        samples = np.empty((*firsts.shape, count), np.float32)
        is_apart = firsts.min(axis=0)[1:] > firsts.max(axis=0)[:-1] + 1.5 * count
        for near in np.split(np.arange(firsts.shape[1]), np.flatnonzero(is_apart) + 1):
            begin = int(firsts[:, near].min())
            span = self.audio.read(begin, int(firsts[:, near].max()) - begin + count)
            for row, channel in enumerate(self.channels):
                for window, first in zip(near, firsts[row, near] - begin, strict=True):
                    samples[row, window] = span[channel, first : first + count]
        return samples

    def _baseband(self, samples: Floats, lead_s: Floats, scale: float, n_points: int) -> Complexes:
        """Each row from its `lead_s` on, with the carrier's phase counted from there."""
        carrier_hz, bandwidth_hz = self.modem.carrier_hz, self.modem.bandwidth_hz
        n_read = samples.shape[-1]
        step_hz, step_s = self.audio.rate_hz / n_read, 0.5 / bandwidth_hz
        edges = (carrier_hz + np.array([-_STOP, _STOP]) * bandwidth_hz) / (scale * step_hz)
        low, high = np.clip(edges.astype(int), 1, n_read // 2)
        frequencies_hz = step_hz * np.arange(low, high)
        outwards = abs(frequencies_hz * scale - carrier_hz) / bandwidth_hz
        gain = np.cos(np.pi / 2 * np.clip((outwards - _PASS) / (_STOP - _PASS), 0, 1)) ** 2
        amplitudes = scipy.fft.rfft(samples)[:, low:high] * tones(lead_s, frequencies_hz)
        amplitudes *= (gain * np.sqrt(2) / n_read).astype(np.float32)
        lowest = phasors((frequencies_hz[0] * scale - carrier_hz) * step_s * np.arange(n_points))
        return sum_of_tones(amplitudes, step_hz * step_s * scale, n_points) * lowest


def in_band(spectra: Complexes) -> Complexes:
    """The half of an oversampled window's FFT that is the modem's band, in the same order."""
    n_bins = spectra.shape[-1] // 2
    return spectra.take(scipy.fft.ifftshift(np.arange(n_bins) - n_bins // 2), axis=-1)


def _decimated(dense: Complexes) -> Complexes:
    """The band is cut out after the window is, which leaves a block's subcarriers orthogonal."""
    spectra = in_band(scipy.fft.fft(dense, norm="forward"))
    return scipy.fft.ifft(spectra, norm="forward", overwrite_x=True)
