"""What was sent, from the transmitted waveform: its preamble, its blocks' times and its symbols."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from scipy import ndimage

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwadata.errors import UserError
from uwadata.formats.audio import Audio
from uwasim.campaigns.decoding.constellation import (
    FEW_SYMBOLS,
    are_points,
    closeness,
    gains_of,
    nearest_points,
    rough_gains,
)
from uwasim.campaigns.decoding.passband import RecordedStream, check_rate, in_band
from uwasim.campaigns.decoding.sent import Sent, preamble_search
from uwasim.campaigns.decoding.sent_symbols import payloads_of, with_blocks
from uwasim.campaigns.sounding.detection import find_arrivals
from uwasim.link.carriers import Role
from uwasim.link.layout import Layout
from uwasim.link.modem import Modem, band_text
from uwasim.link.preamble import preamble
from uwasim.link.stream import Clock, Starts
from uwasim.support.numerics import mean_power, parabola_top, phasors

MAX_SYMBOLS = 2**25
_OPENING_S = 15.0  # from the first sound, within which a block must end
_MOST_EDGES = 24  # that are tried for a block
_QUIET = 0.02  # of the power beside it
_EDGE = 8  # samples over which an edge may be blurred
_STEPS = 16  # in a sample, at which a block's start is tried
_SILENT = 0.003  # of the peak amplitude
_MOST_PREAMBLES = 32
_SAME = 0.9  # the correlation of two copies of a preamble


def read_waveform(audio: Audio, modem: Modem) -> Sent:
    """The packets in a transmitted waveform.

    `modem` gives the band, the subcarriers, the guard and any training blocks. The preamble and
    the times are the waveform's, and so is whatever else the modem does not state.
    """
    check_rate(audio.rate_hz, modem, "it")
    waveform = _Waveform.of(audio, modem)
    blocks, period = waveform.first_blocks()
    prefix = (period - modem.subcarriers) * (modem.guard == "cyclic")
    own = dict.fromkeys(["chirp_s", "chirp_hz", "preamble_interval_s"])
    own |= {"preamble": waveform.preamble_before(blocks[0] - prefix)}
    own |= {"guard_s": max(period - modem.subcarriers, 0) / modem.bandwidth_hz}
    waveform = replace(waveform, modem=with_blocks(modem.model_copy(update=own), len(blocks)))
    layout, starts = waveform.packets(blocks, prefix, period)
    if len(starts) * len(blocks) * modem.subcarriers > MAX_SYMBOLS:
        raise UserError(f"it holds more than {MAX_SYMBOLS:,} symbols. Give a shorter file.")
    symbols = np.stack([waveform.subcarriers(np.add(layout.blocks, t).tolist()) for t in starts])
    fitted, payloads = payloads_of(symbols, waveform.modem)
    interval_s = float(np.median(np.diff(starts))) / modem.bandwidth_hz if starts[1:] else None
    return Sent(fitted, layout, payloads, "waveform", interval_s)


@dataclass(frozen=True)
class _Waveform:
    """Times are in samples at the modem's rate, from a little before the first sound."""

    stream: RecordedStream
    modem: Modem
    least_power: float  # of a sample that counts as sound
    bits_per_symbol: int  # that a block is tried for

    @classmethod
    def of(cls, audio: Audio, modem: Modem) -> "_Waveform":
        chunk = 2**20 // audio.n_channels
        firsts = range(0, audio.n_samples, chunk)
        n_samples = min(chunk, audio.n_samples)
        peaks = np.array([abs(audio.read(first, n_samples)).max(axis=1) for first in firsts])
        if not peaks.any():
            raise UserError("it is silent.")
        channel, quiet = int(peaks.max(axis=0).argmax()), 0.01 * peaks.max()
        first = firsts[(peaks[:, channel] > quiet).argmax()]
        first += (abs(audio.read(first, n_samples)[channel]) > quiet).argmax()
        origin_s = first / audio.rate_hz - 4 * _EDGE / modem.bandwidth_hz
        return cls(
            RecordedStream(audio, modem, [channel], [origin_s]),
            modem,
            (_SILENT * peaks.max()) ** 2,
            modem.bits_per_symbol,
        )

    @property
    def _opening(self) -> int:
        audio = self.stream.audio
        length_s = audio.n_samples / audio.rate_hz - self.stream.origins_s[0]
        return int(min(length_s, _OPENING_S + 3 * self.modem.period_s) * self.modem.bandwidth_hz)

    @property
    def guard(self) -> float:
        return self.modem.guard_s * self.modem.bandwidth_hz

    def subcarriers(self, starts: Starts) -> Complexes:
        """The FFT of the blocks that start at these times, taken as a receiver takes it."""
        n, spare = self.modem.subcarriers, int(min(self.guard / 2, _EDGE))
        sooner, n_after = (self.guard / 2, 0) if self.modem.guard == "cyclic" else (0.25, spare)
        samples = self.stream.oversampled(Clock(), [t - sooner for t in starts], n + n_after)[0]
        samples[:, : 2 * n_after] += samples[:, 2 * n :]
        spectra = in_band(scipy.fft.fft(samples[:, : 2 * n]))
        return spectra * phasors(sooner * np.fft.fftfreq(n))

    def _power(self, subcarriers: Complexes) -> float:
        return float(mean_power(subcarriers)) / (4 * self.modem.subcarriers)

    def block_near(self, time: float, reach: int) -> float | None:
        """The start, within `reach` and a half samples, at which the subcarriers hold symbols."""
        n, bits = self.modem.subcarriers, self.bits_per_symbol
        reach = min(reach, (n - 4) // 8)  # a shift by a quarter of a block also leaves symbols
        wholes = time + np.arange(-reach, reach + 1)
        spectra = self.subcarriers(wholes.tolist())
        amplitude = abs(spectra[reach])
        used = np.flatnonzero(amplitude > 0.2 * np.sum(amplitude**2) / (amplitude.sum() + 1e-30))
        if self.modem.carrier_map is not None:
            used = used[scipy.fft.ifftshift(self.modem.carrier_map)[used] == Role.DATA]
        if len(used) < 4 or self._power(spectra[reach]) < self.least_power:
            return None
        used = np.random.default_rng(0).permutation(used)[:FEW_SYMBOLS]  # a comb may be all pilots
        frequency, parts = np.fft.fftfreq(n)[used], np.linspace(-0.5, 0.5, _STEPS + 1)
        _, fits = rough_gains(spectra[:, None, used] * phasors(np.outer(parts, frequency)), bits)
        whole, part = np.unravel_index(fits.argmax(), fits.shape)
        start = float(wholes[whole] + parts[part])
        for _ in range(2):  # what is left of the delay turns the symbols in proportion to frequency
            symbols = self.subcarriers([start])[0, used]
            symbols = symbols / gains_of(symbols, bits)
            is_point = are_points(symbols, bits)
            if is_point.sum() < 4:
                return None
            errors = np.angle(symbols * nearest_points(symbols, bits).conj())
            start -= np.polyfit(frequency[is_point], errors[is_point], 1)[0] / (2 * np.pi)
        by_chance = min(0.22 + 2 / np.sqrt(len(used)), 0.85)
        return start if closeness(symbols, bits) > by_chance else None

    def first_blocks(self) -> tuple[Floats, float]:
        """The start of each block of the first packet, and their period."""
        modem, edges = self.modem, self._edges()
        for bits in dict.fromkeys([modem.bits_per_symbol, 2, 4]):
            reader = replace(self, bits_per_symbol=bits)
            found = (reader.block_near(edge, _EDGE - 2) for edge in edges)
            starts = (start for start in found if start is not None)
            if (anchor := next(starts, None)) is not None:
                # The edge of a neighbouring burst is an impulse, whose subcarriers are all alike.
                least_power = self._power(self.subcarriers([anchor])[0]) / 10
                return replace(reader, least_power=least_power)._run_through(anchor, starts)
        raise UserError(
            f"it has no block of {modem.subcarriers} subcarriers from "
            f"{band_text(modem.carrier_hz, modem.bandwidth_hz)}. Check its sample rate, and "
            "modem.carrier_hz, modem.bandwidth_hz, modem.subcarriers and modem.guard."
        )

    def _edges(self) -> Floats:
        """Where blocks may start: a block before the sound stops, or after a cyclic prefix."""
        n = 2 * self.modem.subcarriers
        samples = self.stream.oversampled(Clock(), [0], self._opening + n)[0, 0].astype(complex)

        def mean_after(values: Floats, width: int) -> Floats:
            return ndimage.uniform_filter1d(values, width, origin=-(width // 2), mode="constant")

        power, n_quiet = abs(samples) ** 2, 2 * int(np.clip(self.guard - 1, 3, _EDGE))
        level = mean_after(power, n)[:-n]
        is_block = (level > self.least_power) & (mean_after(power, n // 4)[:-n] > level / 10)
        stops = is_block & (mean_after(power, n_quiet)[n:] < _QUIET * level)
        repeats = mean_after(abs(samples[n:] - samples[:-n]) ** 2, n_quiet) < 3 * _QUIET * level
        edges = np.append(_runs(stops)[:, 0], _runs(is_block & repeats)[:, 1] + n_quiet) / 2
        edges.sort()
        return edges[np.diff(edges, prepend=-np.inf) > 2][:_MOST_EDGES]

    def _run_through(self, anchor: float, others: Iterator[float]) -> tuple[Floats, float]:
        """The blocks of the packet in which one starts at `anchor`."""
        modem, n = self.modem, self.modem.subcarriers
        period, found = n + self.guard, {0: anchor}
        for side in (1, -1):
            last, steps = 0, (1, 2) if modem.training_interval else (1,)  # it may hold anything
            while True:
                reach = 0 if len(found) > 1 else _EDGE - 2
                tried = (
                    (last + side * k, self.block_near(found[last] + side * k * period, reach))
                    for k in steps
                )
                if (hit := next(((b, t) for b, t in tried if t is not None), None)) is None:
                    break
                last, found[hit[0]] = hit[0], hit[1]
                period = (found[max(found)] - found[min(found)]) / (max(found) - min(found))
        if len(found) == 1:
            after = next((start - anchor for start in others if start > anchor + n - 1), np.inf)
            if after < 2 * n:
                raise UserError(
                    f"its blocks are {(after - n) / modem.bandwidth_hz:.4g} s apart, but "
                    f"modem.guard_s is {modem.guard_s:g}."
                )
        self._check_guard(found[max(found)], period - n)
        n_found, in_row = max(found) - min(found) + 1, modem.training_interval + 1
        n_blocks = n_found + (n_found % in_row == in_row - 1 and in_row > 1)
        if "blocks" in modem.model_fields_set:
            n_blocks = len(modem.layout.blocks)
            if not n_blocks - (in_row > 1) <= n_found <= n_blocks + 1:  # a preamble may be a block
                raise UserError(
                    f"its packet has {n_found} blocks, and the modem's has {n_blocks}. Check "
                    "modem.blocks, modem.training_interval and modem.guard_s."
                )
        numbers = range(max(found) + 1 - n_blocks, max(found) + 1)
        return np.array([found.get(b, anchor + b * period) for b in numbers]), period

    def _check_guard(self, start: float, guard: float) -> None:
        n, width = self.modem.subcarriers, int(guard / 2)
        if width < 2:
            return
        opens = [start - 0.75 * guard, start - 0.75 * guard + n]
        before, end = self.stream.oversampled(Clock(), opens, width)[0]
        is_cyclic = mean_power(before - end) < mean_power(end) / 4
        if is_cyclic != (self.modem.guard == "cyclic"):
            held = "a cyclic prefix" if is_cyclic else "no cyclic prefix"
            raise UserError(f"its blocks have {held}, but modem.guard is '{self.modem.guard}'.")

    def preamble_before(self, end: float) -> list[list[float]]:
        """Of the bursts before the blocks, the first that fills nearly the most time and band."""
        samples = self.stream.oversampled(Clock(), [0], max(int(end), 1))[0, 0].astype(complex)
        power, gap = abs(samples) ** 2, 2 * _EDGE
        is_loud = np.pad(power > max(power.max() / 200, self.least_power), gap)
        bursts = _runs(ndimage.binary_closing(is_loud, np.ones(gap, bool))[gap:-gap])
        spectra = [abs(scipy.fft.fft(samples[start:stop])) ** 2 for start, stop in bursts]
        sizes = np.array([each.sum() ** 2 / np.sum(each**2) for each in spectra])
        if sizes.max(initial=0) < _EDGE:
            raise UserError("it has no preamble before its blocks, by which to find a packet.")
        start, stop = bursts[np.argmax(sizes > 0.8 * sizes.max())] // 2
        burst = self.stream(Clock(), [start], stop - start)[0, 0]
        burst /= abs(burst).max()
        pairs: list[list[float]] = np.c_[burst.real, burst.imag].round(4).tolist()
        return pairs

    def packets(self, blocks: Floats, prefix: float, period: float) -> tuple[Layout, list[float]]:
        """The first packet's layout, and the start of each packet that has it."""
        copies = self._preambles()
        starts, times = [copies[0]], blocks - copies[0]
        checked = times[[min(self.modem.training_interval, 1), -1]]
        for copy in copies:
            if copy > starts[-1] + times[-1] and self._has_blocks(copy + checked):
                starts.append(copy)
        own = [copy - starts[0] for copy in copies if copy < min([*starts[1:], np.inf])]
        own = [t for t in own if not times[0] <= t <= times[-1]][:_MOST_PREAMBLES]
        n_preamble, n = self.modem.preamble_samples, self.modem.subcarriers
        return Layout(tuple(own), n_preamble, tuple(times.tolist()), n, prefix, period), starts

    def _has_blocks(self, times: Floats) -> bool:
        readers = [replace(self, bits_per_symbol=self.modem.bits_per_symbol)]
        readers += [] if self.modem.bits_per_symbol > 2 else [replace(self, bits_per_symbol=4)]
        return any(all(r.block_near(t, 0) is not None for t in times) for r in readers)

    def _preambles(self) -> list[float]:
        """The start of each copy of the preamble, to a small fraction of a sample."""
        modem, stream = self.modem, self.stream
        n_preamble, sent = modem.preamble_samples, preamble(modem)
        n_samples = n_preamble + 4
        matched = scipy.fft.fft(sent, n_samples).conj() / np.linalg.norm(sent)
        copies: list[float] = []
        for arrival in find_arrivals(stream.audio, preamble_search(modem))[stream.channels[0]]:
            opens = (arrival.time_s - stream.origins_s[0]) * modem.bandwidth_hz - n_preamble / 2 - 2
            samples = stream(Clock(), [opens], n_samples)[0, 0]
            spectrum = scipy.fft.fftshift(scipy.fft.fft(samples) * matched)
            likeness = _STEPS * abs(scipy.fft.ifft(spectrum, _STEPS * n_samples))
            lag = 1 + likeness[1 : 4 * _STEPS].argmax()
            start = opens + (lag + parabola_top(likeness, lag, 0.5)) / _STEPS
            is_new = not copies or start > copies[-1] + n_preamble / 2
            if is_new and likeness[lag] > _SAME * np.linalg.norm(samples[2:-2]):
                copies.append(float(start))
        if not copies:
            raise UserError("what comes before its blocks is too plain to serve as a preamble.")
        return copies


def _runs(flags: Bools) -> Ints:
    """Where each run of true values starts and stops, as (run, end)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
