"""What to look for in a recording: the probe, at which speeds, and with how long an echo."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft, ndimage, signal

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError, unknown_name
from uwadata.formats.audio import open_audio
from uwadata.output import PathLike

SWEEPS = ("linear", "hyperbolic", "logarithmic")
MAX_SAMPLES = 2**24
# Below this product of bandwidth and duration, noise resembles the probe too often.
MIN_GAIN = 30
MAX_GAIN = 200_000
_WIDEST_STEP = 0.04  # of the Doppler scale: 30 m/s each way
_CODE_CYCLES = 1.2  # gained over one step of scale: up to 0.9 for a code, from 1.6 for a sweep
_SILENCE = 0.01  # of the peak amplitude
_TABLE_DENSITY = 32  # points in 1 / duration, at which linear interpolation is good to -60 dB
SOUND_SPEED_M_S = 1500.0
MAX_SPEED_M_S = 30.0
MIN_TAPS, MAX_TAPS = 64, 4096
# At least 32 taps before the first arrival, whose time is known to within a few.
PROBE_LEAD_TAPS = 36
# The share of a probe's duration within which no other transmission can begin.
_EXCLUSIVE = 0.75
# Doppler only spreads a sweep out in time, as transducers and multipath also do. So a sweep
# measures a speed only if its matched filters are this close, or the speed is this many apart.
_FINE_STEP_M_S = 1.5
_CLEAR_STEPS = 2


@dataclass(frozen=True, eq=False)
class Probe:
    """A known signal, whose transmissions `sound` finds in a recording.

    Make one with `Probe.chirp`, `Probe.read` or `Probe.of`. Its bandwidth times its duration must
    be from 30 to 200,000.

    Parameters
    ----------
    samples
        One transmission as real passband samples, of shape (samples,).
    rate_hz
        Their sample rate, which need not be the recording's.
    low_hz, high_hz
        The edges of the band in which CIRs are estimated.

    Attributes
    ----------
    bandwidth_hz, carrier_hz
        The width and the middle of that band.
    duration_s
        The length of one transmission.

    Examples
    --------
    >>> probe = uwabench.Probe.chirp(10_000, 14_000, 0.1)
    >>> probe.bandwidth_hz, probe.carrier_hz, probe.samples.shape
    (4000, 12000.0, (5600,))
    """

    samples: Floats
    rate_hz: float
    low_hz: float
    high_hz: float

    def __post_init__(self) -> None:
        _check_samples(self.samples, self.rate_hz)
        if not 0 <= self.low_hz < self.high_hz <= self.rate_hz / 2:
            raise UserError(
                f"The probe's band, {self.low_hz:g} to {self.high_hz:g} Hz, must rise and lie "
                f"below half of its sample rate of {self.rate_hz:g} Hz."
            )
        _check_gain(self.bandwidth_hz, self.duration_s)

    def __str__(self) -> str:
        return f"a probe of {self.duration_s:.3g} s from {self.low_hz:.0f} to {self.high_hz:.0f} Hz"

    @classmethod
    def chirp(
        cls, start_hz: float, stop_hz: float, duration_s: float, sweep: str = "linear"
    ) -> "Probe":
        """Make a sweep of amplitude 1, upwards or downwards.

        Parameters
        ----------
        start_hz, stop_hz
            Its first and its last frequency.
        duration_s
            Its length.
        sweep
            "linear", "hyperbolic" or "logarithmic".

        Returns
        -------
        Probe
            The sweep, sampled at four times its highest frequency.

        Examples
        --------
        >>> print(uwabench.Probe.chirp(4000, 1000, 0.1, "hyperbolic"))
        a probe of 0.1 s from 1000 to 4000 Hz
        """
        if sweep not in SWEEPS:
            raise unknown_name("sweep", sweep, SWEEPS)
        if not all(0 < value < math.inf for value in (start_hz, stop_hz, duration_s)):
            raise UserError("A chirp's two frequencies (Hz) and its duration (s) must be positive.")
        low_hz, high_hz = sorted((start_hz, stop_hz))
        _check_gain(high_hz - low_hz, duration_s)
        n_samples = _checked_length(math.ceil(4 * high_hz * duration_s), "The chirp")
        times_s = np.linspace(0, duration_s, n_samples, endpoint=False)
        samples = signal.chirp(times_s, start_hz, duration_s, stop_hz, sweep)  # type: ignore[call-overload]
        return cls(samples, n_samples / duration_s, low_hz, high_hz)

    @classmethod
    def read(cls, path: PathLike) -> "Probe":
        """Read a probe from a sound file, and drop the silence around it.

        Parameters
        ----------
        path
            A WAV, FLAC or other lossless file at any sample rate, which holds one transmission.

        Returns
        -------
        Probe
            The signal, whose band ends where its spectrum is 6 dB down.

        Examples
        --------
        >>> import soundfile
        >>> chirp = uwabench.Probe.chirp(8000, 12_000, 0.1)
        >>> soundfile.write("probe.wav", np.pad(chirp.samples, 1000), 48_000)
        >>> round(uwabench.Probe.read("probe.wav").duration_s, 3)
        0.1
        """
        with open_audio(path) as audio:
            _checked_length(audio.n_samples * audio.n_channels, f"The probe {path}")
            channels, rate_hz = audio.read(0, audio.n_samples), audio.rate_hz
        peaks = abs(channels).max(axis=1)
        if not peaks.any():
            raise UserError(f"The probe {path} is silent.")
        quiet = _SILENCE * peaks.max()
        samples, *others = channels[peaks > quiet]
        if any(abs(other - samples).max() > quiet for other in others):
            raise UserError(f"The channels of the probe {path} differ. Save the one that was sent.")
        loud = np.flatnonzero(abs(samples) > quiet)
        return cls.of(samples[loud[0] : loud[-1] + 1].astype(np.float64), rate_hz)

    @classmethod
    def of(cls, samples: Floats, rate_hz: float) -> "Probe":
        """Make a probe of any samples, and measure the band that they fill.

        Parameters
        ----------
        samples
            One transmission as real passband samples, of shape (samples,).
        rate_hz
            Their sample rate.

        Returns
        -------
        Probe
            The signal, whose band ends where its spectrum is 6 dB down.

        Examples
        --------
        >>> time_s = np.arange(4800) / 48_000
        >>> samples = np.cos(2 * np.pi * (8000 + 20_000 * time_s) * time_s)
        >>> round(uwabench.Probe.of(samples, 48_000).bandwidth_hz, -2)
        4000.0
        """
        _check_samples(samples, rate_hz)
        return cls(samples, rate_hz, *_occupied_band(samples, rate_hz))

    @property
    def bandwidth_hz(self) -> float:
        return self.high_hz - self.low_hz

    @property
    def carrier_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.rate_hz

    def spectrum(self, frequencies_hz: Floats, scale: float = 1.0) -> Complexes:
        """The Fourier transform of p(scale t), where t = 0 is the middle of the probe."""
        values: Complexes = np.interp(frequencies_hz / scale, *self._table, left=0, right=0)
        return values / scale

    def bins(self, n_fft: int, rate_hz: float, reach: float) -> tuple[slice, Floats]:
        """The band's bins in a real FFT, and their frequencies, for scales of 1 +- `reach`."""
        frequencies_hz = fft.rfftfreq(n_fft, 1 / rate_hz)
        edges_hz = self.low_hz * (1 - reach), self.high_hz * (1 + reach)
        bins = slice(*np.searchsorted(frequencies_hz, edges_hz))
        return bins, frequencies_hz[bins]

    @cached_property
    def scale_step(self) -> float:
        """The spacing of Doppler scales at which a matched filter loses under 1 dB between two.

        A chirp tolerates far more than a noise-like probe.
        """
        step = _WIDEST_STEP
        while self._match(1 + step / 2) < 0.9:
            step *= 0.8
        return step

    @property
    def is_sweep(self) -> bool:
        """Whether it bears more Doppler than a code can, which must keep within a cycle."""
        return self.scale_step * self.high_hz * self.duration_s > _CODE_CYCLES

    def _match(self, scale: float) -> float:
        """The correlation coefficient with a scaled copy, at the best delay."""
        frequencies_hz = np.arange(self.low_hz, self.high_hz, 0.5 / self.duration_s)
        sent, heard = self.spectrum(frequencies_hz), self.spectrum(frequencies_hz, scale)
        peak = abs(fft.ifft(heard * sent.conj(), 8 * len(sent), norm="forward")).max()
        return float(peak / (np.linalg.norm(heard) * np.linalg.norm(sent)))

    @cached_property
    def _table(self) -> tuple[Floats, Complexes]:
        margin_hz = min(0.05 * self.high_hz, self.bandwidth_hz)
        low_hz, high_hz = self.low_hz - margin_hz, self.high_hz + margin_hz
        count = math.ceil(_TABLE_DENSITY * self.duration_s * (high_hz - low_hz))
        frequencies_hz = np.linspace(low_hz, high_hz, count, endpoint=False)
        values = signal.zoom_fft(self.samples, [low_hz, high_hz], count, fs=self.rate_hz)
        centring = np.exp(1j * np.pi * frequencies_hz * self.duration_s)
        return frequencies_hz, values * centring / self.rate_hz


def _occupied_band(samples: Floats, rate_hz: float) -> tuple[float, float]:
    """Where the spectrum falls 6 dB below its plateau, as a linear chirp's does at its ends."""
    n_fft = fft.next_fast_len(max(2 * len(samples), 2**15), real=True)
    power = abs(fft.rfft(samples, n_fft)) ** 2
    n_occupied = power.sum() ** 2 / (power**2).sum()
    power = ndimage.uniform_filter1d(power, 2 * int(n_occupied / 128) + 1)
    plateau = (power**2).sum() / power.sum()
    inside = np.flatnonzero(power >= plateau / 4)
    return float(inside[0] * rate_hz / n_fft), float(inside[-1] * rate_hz / n_fft)


def _check_samples(samples: Floats, rate_hz: float) -> None:
    is_real = np.ndim(samples) == 1 and np.isrealobj(samples) and np.isfinite(samples).all()
    if not (is_real and np.any(samples) and 0 < rate_hz < math.inf):
        raise UserError(
            "A probe needs one vector of real, finite passband samples that are not all zero, and "
            "a sample rate above zero."
        )


def _check_gain(bandwidth_hz: float, duration_s: float) -> None:
    if not MIN_GAIN <= bandwidth_hz * duration_s <= MAX_GAIN:
        raise UserError(
            f"The probe spans {bandwidth_hz:g} Hz for {duration_s:g} s. The product of the two "
            f"must be between {MIN_GAIN} and {MAX_GAIN:,}: give one whole probe, in Hz and seconds."
        )


def _checked_length(n_samples: int, what: str) -> int:
    if n_samples > MAX_SAMPLES:
        raise UserError(
            f"{what} has {n_samples:,} samples, and the limit is {MAX_SAMPLES:,}. "
            "Give a single transmission."
        )
    return n_samples


@dataclass(frozen=True)
class Search:
    """The settings of `sound`, checked, and what follows from them."""

    probe: Probe
    taps: int | None = None
    max_speed_m_s: float = 5.0
    min_interval_s: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.max_speed_m_s <= MAX_SPEED_M_S:
            raise UserError(f"The greatest speed must be between 0 and {MAX_SPEED_M_S:g} m/s.")
        if not MIN_TAPS <= self.n_taps <= MAX_TAPS:
            raise UserError(f"The number of taps must be between {MIN_TAPS} and {MAX_TAPS}.")
        if self.min_interval_s is not None and not 0 < self.min_interval_s < math.inf:
            raise UserError("The least interval between transmissions must be positive.")

    @cached_property
    def n_taps(self) -> int:
        """By default as many as end before the next of a train of probes, up to 100 ms."""
        if self.taps is not None:
            return self.taps
        span_s = min(_EXCLUSIVE * self.probe.duration_s, 0.1)
        return int(np.clip(span_s * self.probe.bandwidth_hz // 64 * 64, 256, MAX_TAPS))

    @property
    def response_s(self) -> float:
        """How long the response lasts after its first arrival."""
        return (self.n_taps - PROBE_LEAD_TAPS) / self.probe.bandwidth_hz

    @property
    def exclusive_s(self) -> float:
        """Arrivals closer together than this belong to one transmission."""
        if self.min_interval_s is not None:
            return _EXCLUSIVE * max(self.min_interval_s, self.probe.duration_s)
        return max(_EXCLUSIVE * self.probe.duration_s, self.response_s)

    @property
    def overlap_s(self) -> float:
        """A probe that begins within this of another shows in that one's response."""
        return self.probe.duration_s + self.n_taps / self.probe.bandwidth_hz

    @property
    def reach(self) -> float:
        """The furthest that the Doppler scale may be from 1."""
        return self.max_speed_m_s / SOUND_SPEED_M_S

    @property
    def least_doppler(self) -> float:
        """The smallest departure of the Doppler scale from 1 that the probe can measure."""
        step = self.probe.scale_step
        is_coarse = self.probe.is_sweep and step * SOUND_SPEED_M_S > _FINE_STEP_M_S
        return _CLEAR_STEPS * step if is_coarse else 0.0

    @cached_property
    def scales(self) -> Floats:
        """The Doppler scales of the bank of matched filters."""
        step = self.probe.scale_step
        n_each_side = math.ceil(self.reach / step - 0.5)
        return 1 + step * np.arange(-n_each_side, n_each_side + 1)
