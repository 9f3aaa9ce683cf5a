"""Finding the probe on each channel with matched filters, and matching the channels' finds."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, signal, special

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwadata.errors import UserError
from uwadata.formats.audio import Audio
from uwadata.progress import track
from uwasim.campaigns.sounding.probe import MIN_TAPS, Search

FALSE_ALARM_INTERVAL_S = 100 * 3600.0  # on one channel of noise
MAX_VALUES = 2**26
_CLUSTER_TAPS = (1, 8, 32)  # the widths over which the energy of arrivals is summed
_SUB_BANDS = 32
_FRAME_WINDOW = signal.windows.cosine(_SUB_BANDS).astype(np.float32)
_LEVELLING_WINDOW = np.hanning(13) / np.hanning(13).sum()  # about six taps
ECHO_HORIZON_S = 0.25
ECHO_POWER = 0.25
MAX_LAG_S = 2.0  # from one channel to another: 3 km of water
# The share of a repeating probe's period that its CIR fills. Towards 1 the taps grow noisy.
_USUAL_FILL, _MOST_FILL = 0.75, 0.95


class Detection(NamedTuple):
    """The middle of a probe on one channel, its Doppler scale and its power."""

    time_s: float
    scale: float
    power: float


def find_arrivals(audio: Audio, search: Search) -> list[list[Detection]]:
    """The arrivals that stand out on each channel, in order. Some may be echoes."""
    bank = _Bank(audio, search)
    starts = range(-bank.overlap, audio.n_samples, bank.n_fft - 2 * bank.overlap)
    arrivals: list[list[Detection]] = [[] for _ in range(audio.n_channels)]
    for first in track(starts, "Searching"):
        for channel, arrival in bank.peaks(audio.read(first, bank.n_fft), first / audio.rate_hz):
            arrivals[channel].append(arrival)
    return [sorted(heard) for heard in arrivals]


class _Bank:
    """One filter for each Doppler scale. Each undoes the probe's phase and is flat in its band."""

    def __init__(self, audio: Audio, search: Search) -> None:
        probe = search.probe
        self._search, self._rate_hz = search, audio.rate_hz
        self.overlap = math.ceil(
            (0.52 * probe.duration_s + 64 / probe.bandwidth_hz) * audio.rate_hz
        )
        self.n_fft = fft.next_fast_len(max(10 * self.overlap, 2**16), real=True)
        n_bins = self.n_fft * probe.bandwidth_hz / audio.rate_hz
        if max(self.n_fft * audio.n_channels, n_bins * len(search.scales)) > MAX_VALUES:
            raise UserError(
                f"Searching {audio.n_channels} channels at {len(search.scales)} speeds for a "
                f"probe of {probe.duration_s:g} s needs more than {MAX_VALUES:,} values at once. "
                "Lower --max-speed, or use a shorter probe or fewer channels."
            )
        self._bins, frequencies_hz = probe.bins(self.n_fft, audio.rate_hz, search.reach)
        self._n_taps = _SUB_BANDS * fft.next_fast_len(math.ceil(len(frequencies_hz) / _SUB_BANDS))
        self._n_lags = 2 * self._n_taps
        self._taper = signal.windows.tukey(len(frequencies_hz), 0.05).astype(np.float32)
        self._filters = []
        for scale in search.scales:
            in_band = abs(frequencies_hz / scale - probe.carrier_hz) <= probe.bandwidth_hz / 2
            response = in_band * np.exp(-1j * np.angle(probe.spectrum(frequencies_hz, scale)))
            self._filters.append((response / np.sqrt(in_band.mean())).astype(np.complex64))
        # Of the energy in n + k - 1 samples of noise, k taps match a share that is Beta(k, n - 1).
        n = probe.bandwidth_hz * probe.duration_s
        chance = 1 / (2 * probe.bandwidth_hz * FALSE_ALARM_INTERVAL_S * len(search.scales))
        self._thresholds = {
            k: (n + k - 1) * float(special.betainccinv(k, n - 1, chance))
            for k in _CLUSTER_TAPS
            if k <= n / 8
        }

    def peaks(self, samples: Floats, start_s: float) -> Iterator[tuple[int, Detection]]:
        """The arrivals of one chunk, each with its channel.

        Levelled samples decide whether there is an arrival, and the plain ones how strong it is.
        """
        plain = fft.rfft(samples)[:, self._bins] * self._taper
        levelled = self._levelled(plain)
        powers, scales = np.zeros((2, len(plain), self._n_lags))
        for scale, response in zip(self._search.scales, self._filters, strict=True):
            matches = self._stands_out(abs(fft.ifft(levelled * response, self._n_lags)) ** 2)
            for channel in np.flatnonzero(matches.any(axis=1)).tolist():
                amplitude = abs(fft.ifft(plain[channel] * response, self._n_lags))
                found = (amplitude * matches[channel]).astype(np.float64) ** 2
                scales[channel, found > powers[channel]] = scale
                powers[channel] = np.maximum(powers[channel], found)
        lag_s = self.n_fft / self._n_lags / self._rate_hz
        edge = int(self.overlap / self._rate_hz / lag_s) - 2
        apart = self._search.probe.duration_s / 2 / lag_s
        for channel, (power, scale) in enumerate(zip(powers, scales, strict=True)):
            for lag in signal.find_peaks(power[edge:-edge], distance=apart)[0] + edge:
                yield channel, Detection(start_s + lag * lag_s, scale[lag], power[lag])

    def _stands_out(self, power: Floats) -> Bools:
        """Where one tap, or a cluster of taps as in dense multipath, holds more than noise can."""
        matches: Bools = power > self._thresholds[1]
        energy, width = power / 2, 1  # there are two lags to a tap, so two sums span `width` taps
        while width < max(self._thresholds):
            energy, width = energy[:, ::2] + energy[:, 1::2], 2 * width
            if width in self._thresholds:
                cluster = energy + np.roll(energy, -1, axis=1) > self._thresholds[width]
                if cluster.any():
                    matches |= np.repeat(cluster | np.roll(cluster, 1, axis=1), width, axis=1)
        return matches

    def _levelled(self, spectra: Complexes) -> Complexes:
        """White, and of unit power at each instant.

        After this no tone, snap, data packet or ship can look like a probe by being loud.
        """
        n_bins = spectra.shape[1]
        spectra = spectra * (1 / _floored(abs(spectra).max(axis=1, keepdims=True)))
        colour = abs(spectra) ** 2
        for _ in range(4):  # a less smooth filter would ring, and make ghosts of strong probes
            colour = ndimage.uniform_filter1d(colour, n_bins // 64 + 1)
        white = spectra * (self._taper / np.sqrt(_floored(colour)))
        samples = _of_unit_power(fft.ifft(white, self._n_taps))
        probe = self._search.probe
        samples = _locally_white(samples, max(probe.bandwidth_hz * probe.duration_s, 256))
        return 2 * fft.fft(_of_unit_power(samples))[:, :n_bins]  # for twice as many lags


def _locally_white(samples: Complexes, n_taps: float) -> Complexes:
    """Each sub-band at unit power over `n_taps`, for sounds whose colour changes.

    A short-time Fourier transform in two sets of frames, half a frame apart.
    """
    white = np.zeros_like(samples)
    for shift in (0, _SUB_BANDS // 2):
        frames = np.roll(samples, shift, axis=1).reshape(len(samples), -1, _SUB_BANDS)
        spectra = fft.fft(frames * _FRAME_WINDOW)
        colour = ndimage.uniform_filter1d(abs(spectra) ** 2, int(n_taps / _SUB_BANDS) | 1, axis=1)
        frames = fft.ifft(spectra * (1 / np.sqrt(abs(colour) + 1e-6))) * _FRAME_WINDOW
        white += np.roll(frames.reshape(samples.shape), -shift, axis=1)
    return white


def _of_unit_power(samples: Complexes) -> Complexes:
    loudness = ndimage.convolve1d(abs(samples) ** 2, _LEVELLING_WINDOW, mode="wrap")
    levelled: Complexes = samples * (1 / np.sqrt(_floored(loudness)))
    return levelled


def _floored(values: Floats) -> Floats:
    """Safe to divide by, even in digital silence."""
    floored: Floats = np.maximum(values, 1e-8 * values.max(axis=1, keepdims=True) + 1e-30)
    return floored


def within_period(search: Search, arrivals: list[list[Detection]]) -> Search:
    """The search, with a CIR that ends before the next probe of a steady train begins."""
    period_s = search.min_interval_s or _period_s(max(arrivals, key=len), search)
    period = max(period_s, search.probe.duration_s) * search.probe.bandwidth_hz
    if search.taps is None and MIN_TAPS <= _USUAL_FILL * period < search.n_taps:
        return replace(search, taps=int(_USUAL_FILL * period))
    if search.n_taps > _MOST_FILL * period:
        raise UserError(
            f"The probe repeats every {period:.0f} taps, which is too soon for a CIR of "
            f"{search.n_taps}. Lower --taps, or send a longer probe or leave gaps."
        )
    return search


def _period_s(arrivals: list[Detection], search: Search) -> float:
    """The usual interval, if a fair share of them are as long as the one before."""
    probes = _distinct(arrivals, replace(search, taps=MIN_TAPS))
    intervals_s = np.diff([probe.time_s for probe in probes])
    steady_s = intervals_s[1:][abs(np.diff(intervals_s)) * search.probe.bandwidth_hz < 2]
    return float(np.median(steady_s)) if len(steady_s) > len(intervals_s) / 4 else np.inf


def transmissions(arrivals: list[list[Detection]], search: Search) -> list[list[Detection]]:
    """Each transmission's strongest arrival on every channel, in order.

    A channel that missed one gets an arrival of no power, at the time when it was due.
    """
    heard = [_distinct(channel, search) for channel in arrivals]
    due_s, which = across_channels([np.array([a.time_s for a in each]) for each in heard])
    return [
        [
            heard[channel][index] if index >= 0 else Detection(times_s[channel], 1.0, 0.0)
            for channel, index in enumerate(indices)
        ]
        for times_s, indices in zip(due_s, which, strict=True)
    ]


def across_channels(heard_s: list[Floats]) -> tuple[Floats, Ints]:
    """Match the times at which each channel heard a transmission.

    Both answers have the axes (transmission, channel): when it was due, and which of the channel's
    times it is, or -1.
    """
    times_s = np.empty(0)  # of the transmissions, by the clock of the channel that heard most
    which = np.empty((0, len(heard_s)), int)
    lags_s = np.zeros(len(heard_s))
    for channel in sorted(range(len(heard_s)), key=lambda c: -len(heard_s[c])):
        own_s = heard_s[channel]
        matches = np.full(len(own_s), -1)
        if len(times_s) and len(own_s):
            lags_s[channel], matches = _matched(own_s, times_s)
        new = np.flatnonzero(matches < 0)
        matches[new] = len(times_s) + np.arange(len(new))
        times_s = np.append(times_s, own_s[new] - lags_s[channel])
        which = np.pad(which, ((0, len(new)), (0, 0)), constant_values=-1)
        which[matches, channel] = np.arange(len(own_s))
    order = np.argsort(times_s)
    return times_s[order, None] + lags_s, which[order]


def _matched(own_s: Floats, known_s: Floats) -> tuple[float, Ints]:
    """How much later a channel hears, and which known transmission each arrival is, or -1."""
    lags_s = own_s - known_s[nearest_of(own_s, known_s)]
    lag_s = np.clip(np.quantile(lags_s, 0.5, method="lower"), -MAX_LAG_S, MAX_LAG_S)
    nearest = nearest_of(own_s - lag_s, known_s)
    mutual = nearest_of(known_s, own_s - lag_s)[nearest] == np.arange(len(own_s))
    leeway_s = np.diff(np.sort(known_s)).min(initial=MAX_LAG_S) / 2
    return lag_s, np.where(mutual & (abs(own_s - lag_s - known_s[nearest]) < leeway_s), nearest, -1)


def nearest_of(times_s: Floats, among_s: Floats) -> Ints:
    """The index in `among_s` of the nearest to each time."""
    order = np.argsort(among_s)
    return order[np.searchsorted((among_s[order][:-1] + among_s[order][1:]) / 2, times_s)]


def _distinct(arrivals: list[Detection], search: Search) -> list[Detection]:
    """The strongest arrival of each transmission on one channel, without its echoes."""
    times_s = np.array([arrival.time_s for arrival in arrivals])
    powers = np.array([arrival.power for arrival in arrivals])
    horizon_s = 0 if search.min_interval_s else max(ECHO_HORIZON_S, 1.1 * search.probe.duration_s)

    def near(span_s: float) -> list[slice]:
        return list(map(slice, *np.searchsorted(times_s, [times_s - span_s, times_s + span_s])))

    echoing, exclusive = near(horizon_s), near(search.exclusive_s)
    kept = np.zeros(len(arrivals), bool)
    for index in np.argsort(-powers):
        is_echo = (ECHO_POWER * powers[echoing[index]] > powers[index]).any()
        kept[index] = not (is_echo or kept[exclusive[index]].any())
    return [arrivals[index] for index in np.flatnonzero(kept)]
