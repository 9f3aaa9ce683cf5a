"""The impulse response of one transmission, with each channel on its own clock."""

import math
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, signal

from uwadata.arrays import Complexes, Floats
from uwadata.formats.audio import Audio
from uwasim.campaigns.sounding.clipping import is_clipped
from uwasim.campaigns.sounding.detection import Detection
from uwasim.campaigns.sounding.probe import PROBE_LEAD_TAPS, SOUND_SPEED_M_S, Search
from uwasim.support.numerics import parabola_top, phasors

_OVERSAMPLING = 4
_ABOVE_NOISE = 14.0  # Gaussian noise exceeds this multiple of its power once in a million taps
_BELOW_PEAK = 1e-3  # just above the side lobes of a Hann window
_FAR_BELOW_PEAK = 0.03  # half a CIR before the strongest arrival, anything less may be a snap
_RIDGE = 1e-4  # bounds the noise where the probe leaves a gap in its band
_FAINTEST_NEIGHBOUR = 0.2  # in amplitude: a code's own side lobes are below this
_TRIALS_PER_STEP = 4
# One step from the true speed, the log of a sweep's sharpness falls by 0.9 for distinct paths. If
# it falls by much less, the response is diffuse, and its sharpest speed is a matter of chance.
_LEAST_CONTRAST = 0.3


class Sounding(NamedTuple):
    cir: Complexes
    time_s: float  # when the first arrival begins
    speed_m_s: float  # NaN if the probe cannot measure it
    first_tap: float  # of the first arrival, after the detected one
    clipped: bool


class Estimator:
    """Least squares in the probe's band, after resampling to the transmitter's clock.

    With P the probe's spectrum and Y the recording's, the taps h minimise
    sum_f |Y(f) - P(f) sum_k h[k] exp(-2 pi j (f - carrier) k / bandwidth)|^2.
    If the probes are `crowded`, the matched filter also sees the one before and the one after,
    and the equations allow for them. In a steady train that amounts to circular correlation.
    """

    def __init__(self, audio: Audio, search: Search, crowded: bool) -> None:
        self._audio, self._search, self._crowded = audio, search, crowded
        probe = search.probe
        # A channel's strongest arrival is sought within this many taps of the detection.
        self._spread = math.ceil(
            min(search.exclusive_s, search.response_s) * probe.bandwidth_hz / 2
        )
        n_half = self._spread + search.n_taps + 0.52 * probe.duration_s * probe.bandwidth_hz
        n_half += crowded * search.overlap_s * probe.bandwidth_hz
        self._n_bins = 2 * fft.next_fast_len(math.ceil(n_half))
        self._n_samples = fft.next_fast_len(
            math.ceil(2 * n_half / probe.bandwidth_hz * audio.rate_hz), real=True
        )
        self._cycles = np.arange(self._n_bins) / self._n_bins - 0.5  # of each bin, in one tap
        self._frequencies_hz = probe.carrier_hz + probe.bandwidth_hz * self._cycles
        self._shading = np.hanning(self._n_bins).astype(np.float32)
        sent = probe.spectrum(self._frequencies_hz)
        self._matched = (sent.conj() / np.mean(abs(sent) ** 2)).astype(np.complex64)
        self._power = np.asarray(self._matched * sent, complex)
        correlation = _lags(self._power + _RIDGE)[: search.n_taps]
        self._unmixing = linalg.inv(linalg.toeplitz(correlation.astype(np.complex64))).T
        self._band, self._band_hz = probe.bins(
            self._n_samples, audio.rate_hz, 2 * search.reach + 0.01
        )
        self._n_baseband = 2 * fft.next_fast_len(len(self._band_hz) // 2 + 1)
        self._filter = lru_cache(32)(self._filter_at)
        self._zoom = lru_cache(1)(self._zoom_at)

    def __call__(self, arrivals: list[Detection]) -> list[Sounding]:
        """One for each channel. Those that heard nothing follow the one that heard most."""
        middles = np.rint([arrival.time_s * self._audio.rate_hz for arrival in arrivals])
        starts = middles.astype(int) - self._n_samples // 2
        span = self._audio.read(starts.min(), np.ptp(starts) + self._n_samples)
        soundings: dict[int, Sounding] = {}
        for channel in sorted(range(len(arrivals)), key=lambda c: -arrivals[c].power):
            samples = span[channel, starts[channel] - starts.min() :][: self._n_samples]
            arrival = arrivals[channel]._replace(time_s=middles[channel] / self._audio.rate_hz)
            guide = None if arrival.power else next(iter(soundings.values()))
            soundings[channel] = self._sounding(samples, arrival, guide)
        return [soundings[channel] for channel in range(len(arrivals))]

    def _sounding(self, samples: Floats, arrival: Detection, guide: Sounding | None) -> Sounding:
        probe = self._search.probe
        heard = fft.rfft(fft.ifftshift(samples))[self._band]
        speed_m_s = guide.speed_m_s if guide else self._speed(heard, arrival.scale)
        scale = 1.0 if math.isnan(speed_m_s) else 1 + speed_m_s / SOUND_SPEED_M_S
        transform, weights = self._zoom(scale)
        baseband = fft.fftshift(fft.ifft(heard, self._n_baseband))
        matched = transform(baseband).astype(np.complex64) * weights
        first, level = self._first_arrival(matched) or (guide.first_tap if guide else 0.0, 0.0)
        cir = self._taps(matched, first)
        # What seemed the first arrival may have been a side lobe of a code, which is now gone.
        power = abs(np.convolve(cir, [1, 2, 1], "same")[PROBE_LEAD_TAPS:]) ** 2
        if (n_empty := int((power >= level / 4 * power.max()).argmax())) > 1:
            first += n_empty
            cir = self._taps(matched, first)
        begins_s = arrival.time_s + (first / probe.bandwidth_hz - probe.duration_s / 2) / scale
        n_around = round(len(samples) - probe.duration_s * self._audio.rate_hz) // 2
        clipped = not guide and is_clipped(samples[n_around:-n_around])
        return Sounding(cir, begins_s, speed_m_s, first, clipped)

    def _delay(self, taps: float) -> Complexes:
        return phasors(-taps * self._cycles)

    def _zoom_at(self, scale: float) -> tuple[signal.ZoomFFT, Complexes]:
        """From baseband to the transmitter's frequencies, and the matched filter that follows."""
        probe, rate_hz = self._search.probe, self._audio.rate_hz
        window_s, lowest_hz = self._n_samples / rate_hz, self._band_hz[0]
        band_hz = [scale * probe.low_hz - lowest_hz, scale * probe.high_hz - lowest_hz]
        transform = signal.ZoomFFT(
            self._n_baseband, band_hz, self._n_bins, fs=self._n_baseband / window_s
        )
        centring = phasors((scale * self._frequencies_hz - lowest_hz) * window_s / 2)
        return transform, centring * self._matched * np.float32(scale / rate_hz)

    def _filter_at(self, scale: float) -> Complexes:
        sent = self._search.probe.spectrum(self._band_hz, scale)
        return (sent.conj() / np.linalg.norm(sent)).astype(np.complex64)

    def _speed(self, heard: Complexes, coarse: float) -> float:
        """The speed near the scale `coarse` at which the response is sharpest, or NaN."""
        step, reach = self._search.probe.scale_step, self._search.reach
        least = self._search.least_doppler
        if reach <= least:
            return math.nan
        heard = heard / abs(heard).max()
        n_lags, fine = fft.next_fast_len(2 * len(heard)), step / _TRIALS_PER_STEP

        @cache
        def sharpness(trial: int) -> float:
            taps = fft.ifft(heard * self._filter(1 + fine * trial), n_lags, norm="forward")
            return math.log(np.square(abs(taps) ** 2).sum())

        best = round((coarse - 1) / fine)
        while (better := max(best, best - 1, best + 1, key=sharpness)) != best:
            best = better
            if abs(best * fine) > 2 * reach + step:
                return math.nan
        if self._search.probe.is_sweep:
            beside = max(sharpness(best - _TRIALS_PER_STEP), sharpness(best + _TRIALS_PER_STEP))
            if sharpness(best) - beside < _LEAST_CONTRAST:
                return math.nan
        values = np.array([sharpness(trial) for trial in range(best - 1, best + 2)])
        doppler = fine * (best + parabola_top(values, 1, limit=1))
        return doppler * SOUND_SPEED_M_S if abs(doppler) >= least else math.nan

    def _first_arrival(self, matched: Complexes) -> tuple[float, float] | None:
        """Its tap after the detection, and the share of the strongest one's power that it passed.

        It is so placed that the strongest falls on a tap. None if there is only noise.
        """
        n_after = _OVERSAMPLING * (self._search.n_taps - PROBE_LEAD_TAPS)
        n_before = n_after // 2 if self._crowded else n_after  # or the last probe's echoes count
        n_spread = _OVERSAMPLING * self._spread
        lags = np.arange(-n_spread - n_before, n_spread + n_after)
        power = _fine_power(matched * self._shading)[lags]
        by_tap = np.sort(power[::_OVERSAMPLING])
        floor = _ABOVE_NOISE * by_tap[len(by_tap) // 2] / math.log(2)  # from the median
        strongest = n_before + power[n_before:-n_after].argmax()
        if power[strongest] <= floor:
            return None
        level = max(floor, _BELOW_PEAK * power[strongest])
        arrivals = np.where(power >= level, power, 0)[
            strongest - n_before : strongest + n_after + 1
        ]
        # Of the arrivals up to the strongest, begin at the one that lets the CIR hold most energy.
        starts = np.flatnonzero(arrivals[: n_before + 1])
        is_near = n_before - starts <= n_after // 2
        starts = starts[is_near | (arrivals[starts] > _FAR_BELOW_PEAK * power[strongest])]
        before = np.cumsum(arrivals) - arrivals
        n_earlier = n_before - starts[(before[starts + n_after] - before[starts]).argmax()]
        lag = lags[strongest] + parabola_top(power, strongest, limit=1)
        return float(lag / _OVERSAMPLING - n_earlier // _OVERSAMPLING), level / power[strongest]

    def _taps(self, matched: Complexes, first: float) -> Complexes:
        matched = matched * self._delay(PROBE_LEAD_TAPS - first)
        if self._crowded:
            return self._among_neighbours(matched)
        return _lags(matched)[: self._search.n_taps] @ self._unmixing

    def _among_neighbours(self, matched: Complexes) -> Complexes:
        """The taps, given that the probes on each side met nearly the same channel."""
        search, n_taps = self._search, self._search.n_taps
        taps = _lags(matched)[:n_taps]
        paths = taps * (abs(taps) >= abs(taps).max() / 3)
        if not paths.any():
            return taps
        likeness = matched * fft.fftshift(fft.fft(paths, self._n_bins)).conj()
        power = _fine_power(likeness)
        span_s = np.array([max(search.exclusive_s, search.response_s), search.overlap_s])
        lags = np.arange(*(span_s * search.probe.bandwidth_hz * _OVERSAMPLING).astype(int))
        sides = []
        for side in (-lags, lags):
            lag = side[power[side].argmax()]
            delay = self._delay((lag + parabola_top(power, lag, limit=1)) / _OVERSAMPLING)
            gain = np.vdot(delay, likeness) / likeness.sum()
            sides.append(delay * gain * (abs(gain) > _FAINTEST_NEIGHBOUR))
        weaker, stronger = sorted(sides, key=lambda side: abs(side[0]))
        trains = [1 + weaker + stronger]
        if abs(weaker[0]) < 0.9 * abs(stronger[0]) and abs(stronger[0]) > 0.5:
            trains.append(1 + 1 / stronger + stronger)  # the recording may begin or end in that one

        def solved(train: Complexes) -> Complexes:
            correlation = _lags(self._power * train + _RIDGE)
            column, row = correlation[:n_taps], correlation[-np.arange(n_taps)]
            return np.asarray(linalg.solve_toeplitz((column, row), taps), np.complex64)

        return min(map(solved, trains), key=lambda cir: abs(cir).sum())


def _lags(spectrum: Complexes) -> Complexes:
    lags = fft.ifft(spectrum)
    lags[1::2] *= -1  # as the carrier is in the middle bin
    return lags


def _fine_power(spectrum: Complexes) -> Floats:
    lags = fft.ifft(spectrum, _OVERSAMPLING * len(spectrum))
    return np.square(abs(lags), dtype=float)
