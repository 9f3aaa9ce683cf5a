"""Finding the OFDM blocks in a transmitted waveform, each to a small fraction of a sample."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple, Self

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
from uwasim.campaigns.decoding.passband import RecordedStream, in_band
from uwasim.campaigns.sounding.probe import MIN_GAIN
from uwasim.link.carriers import Role
from uwasim.link.modem import Modem, band_text
from uwasim.link.stream import Clock, Starts
from uwasim.support.numerics import mean_power, phasors

EDGE = 8  # samples over which an edge may be blurred
STEPS = 16  # in a sample, at which a start is tried
_OPENING_S = 15.0  # from the first sound, within which a block must end
_MOST_EDGES = 24  # that are tried for a block
_QUIET = 0.02  # of the power beside it
_SILENT = 0.003  # of the peak amplitude
_SURE = 0.6  # a closeness that the wrong constellation cannot have
_LIKELY = 0.3  # one that no preamble has


class _Fit(NamedTuple):
    start: float
    bits_per_symbol: int
    closeness: float


@dataclass(frozen=True)
class BlockReader:
    """Times are in samples at the modem's rate, from a little before the first sound."""

    stream: RecordedStream
    least_power: float  # of a sample that counts as sound

    @classmethod
    def of(cls, audio: Audio, modem: Modem) -> Self:
        """For the loudest channel."""
        chunk = 2**20 // audio.n_channels
        firsts = range(0, audio.n_samples, chunk)
        n_samples = min(chunk, audio.n_samples)
        peaks = np.array([abs(audio.read(first, n_samples)).max(axis=1) for first in firsts])
        if not peaks.any():
            raise UserError("it is silent.")
        channel, quiet = int(peaks.max(axis=0).argmax()), 0.01 * peaks.max()
        first = firsts[(peaks[:, channel] > quiet).argmax()]
        first += (abs(audio.read(first, n_samples)[channel]) > quiet).argmax()
        origin_s = first / audio.rate_hz - 4 * EDGE / modem.bandwidth_hz
        return cls(
            RecordedStream(audio, modem, [channel], [origin_s]), (_SILENT * peaks.max()) ** 2
        )

    @property
    def modem(self) -> Modem:
        return self.stream.modem

    @property
    def guard(self) -> float:
        return self.modem.guard_s * self.modem.bandwidth_hz

    def subcarriers(self, starts: Starts) -> Complexes:
        """The FFT of the blocks that start at these times, taken as a receiver takes it."""
        n, spare = self.modem.subcarriers, int(min(self.guard / 2, EDGE))
        sooner, n_after = (self.guard / 2, 0) if self.modem.guard == "cyclic" else (0.25, spare)
        samples = self.stream.oversampled(Clock(), [t - sooner for t in starts], n + n_after)[0]
        samples[:, : 2 * n_after] += samples[:, 2 * n :]
        spectra = in_band(scipy.fft.fft(samples[:, : 2 * n]))
        return spectra * phasors(sooner * np.fft.fftfreq(n))

    def first_packet(self) -> tuple[Floats, float]:
        """The start of each of its blocks, and their period."""
        modem, fits = self.modem, filter(None, map(self.block_near, self._edges()))
        if (anchor := next(fits, None)) is None:
            raise UserError(
                f"it has no block of {modem.subcarriers} subcarriers from "
                f"{band_text(modem.carrier_hz, modem.bandwidth_hz)}. Check its sample rate, and "
                "modem.carrier_hz, modem.bandwidth_hz, modem.subcarriers and modem.guard. "
                "If those are right, give --sent its symbols."
            )
        # The edge of a neighbouring burst is an impulse, whose subcarriers are all alike.
        least_power = self._power(self.subcarriers([anchor.start])[0]) / 10
        found, period = replace(self, least_power=least_power)._run_through(anchor)
        if len(found) == 1:
            gaps = (fit.start - anchor.start - modem.subcarriers for fit in fits)
            if (gap := next((gap for gap in gaps if gap > -1), np.inf)) < modem.subcarriers:
                raise UserError(
                    f"its blocks are {gap / modem.bandwidth_hz:.4g} s apart, but modem.guard_s is "
                    f"{modem.guard_s:g}."
                )
        last = max(found)
        self._check_guard(found[last], period - modem.subcarriers)
        n = modem.subcarriers
        middle = found[min(found)] - period + n / 4  # of the block before, if there is one
        before = mean_power(self.stream.oversampled(Clock(), [middle], n // 2)[0, 0])
        may_be_training = modem.training_interval > 0 and bool(before > least_power)
        n_blocks = self._n_blocks(last + 1 - min(found), may_be_training)
        numbers = range(last + 1 - n_blocks, last + 1)
        starts = np.array([found.get(b, anchor.start + b * period) for b in numbers])
        if n < FEW_SYMBOLS and n_blocks > 2:  # too few symbols to time a block well by itself
            half = n_blocks // 2
            period = float(np.median(starts[half:] - starts[:-half])) / half
            even = period * np.arange(n_blocks)
            starts = even + np.median(starts - even)
        return starts, period

    def block_near(self, time: float, reach: int = EDGE - 2, likeliest: int = 0) -> _Fit | None:
        """One that starts within `reach` and a half samples, whatever its constellation."""
        best = None
        for bits in dict.fromkeys([likeliest or self.modem.bits_per_symbol, 2, 4]):
            fit = self._fit_near(time, reach, bits)
            if fit and (best is None or fit.closeness > best.closeness + 0.1):
                best = fit
            if best and best.closeness > _SURE:
                break
        return best

    def may_be_qam(self, start: float) -> bool:
        """Where a block is due, less proof will do. Few points of 16-QAM give little of it."""
        symbols = self.subcarriers([start])[0]
        if self._power(symbols) < self.least_power or not self._has_guard(start):
            return False
        symbols = symbols[abs(symbols) ** 2 > mean_power(symbols) / 20]
        is_too_short = self.modem.subcarriers < MIN_GAIN  # to be a preamble
        return bool(is_too_short or closeness(symbols / gains_of(symbols, 4), 4, 2) > _LIKELY)

    def _has_guard(self, start: float) -> bool:
        n, width = self.modem.subcarriers, max(int(self.guard / 2), 1)
        opens = [
            start - 0.75 * self.guard,
            start - 0.75 * self.guard + n,
            start + n + self.guard / 4,
        ]
        before, end, after = self.stream.oversampled(Clock(), opens, width)[0]
        left = before - end if self.modem.guard == "cyclic" else after
        return bool(mean_power(left) < self._power(self.subcarriers([start])[0]) / 10)

    def _fit_near(self, time: float, reach: int, bits: int) -> _Fit | None:
        n = self.modem.subcarriers
        reach = min(reach, max((n - 4) // 8, 1))  # a quarter of a block away, symbols fit again
        wholes = time + np.arange(-reach, reach + 1)
        spectra = self.subcarriers(wholes.tolist())
        amplitude = abs(spectra[reach])
        used = np.flatnonzero(amplitude > 0.2 * np.sum(amplitude**2) / (amplitude.sum() + 1e-30))
        if self.modem.carrier_map is not None:
            used = used[scipy.fft.ifftshift(self.modem.carrier_map)[used] == Role.DATA]
        if len(used) < 4 or self._power(spectra[reach]) < self.least_power:
            return None
        used = np.random.default_rng(0).permutation(used)[:FEW_SYMBOLS]  # a comb may be all pilots
        frequency, parts = np.fft.fftfreq(n)[used], np.linspace(-0.5, 0.5, STEPS + 1)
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
        # Many symbols leave small errors, so a stricter test sets them further from chance.
        fit = float(closeness(symbols, bits, strictness=2 if len(used) >= 16 else 1))
        by_chance = min(0.16 + 1.9 / np.sqrt(len(used)), 0.85)
        return _Fit(start, bits, fit) if fit > by_chance else None

    def _power(self, subcarriers: Complexes) -> float:
        return float(mean_power(subcarriers)) / (4 * self.modem.subcarriers)

    def _edges(self) -> Iterator[float]:
        """Where blocks may start: a block before the sound stops, or after a cyclic prefix."""
        modem, audio, n = self.modem, self.stream.audio, 2 * self.modem.subcarriers
        length_s = audio.n_samples / audio.rate_hz - self.stream.origins_s[0]
        length = int(min(length_s, _OPENING_S + 3 * modem.period_s) * modem.bandwidth_hz)
        samples = self.stream.oversampled(Clock(), [0], length + n)[0, 0].astype(complex)

        def mean_after(values: Floats, width: int) -> Floats:
            return ndimage.uniform_filter1d(values, width, origin=-(width // 2), mode="constant")

        power, n_quiet = abs(samples) ** 2, 2 * int(np.clip(self.guard - 1, 3, EDGE))
        level = mean_after(power, n)[:-n]
        is_block = (level > self.least_power) & (mean_after(power, n // 4)[:-n] > level / 10)
        stops = is_block & (mean_after(power, n_quiet)[n:] < _QUIET * level)
        repeats = mean_after(abs(samples[n:] - samples[:-n]) ** 2, n_quiet) < 3 * _QUIET * level
        edges = np.sort(np.append(runs(stops)[:, 0], runs(is_block & repeats)[:, 1] + n_quiet))
        edges = edges[np.diff(edges, prepend=-np.inf) > 4]
        # A slow chirp repeats itself too, but is a tone while it does.
        wide = (edge / 2 for edge in edges if bins_filled(samples[edge : edge + n]) > 2.5)
        return islice(wide, _MOST_EDGES)

    def _run_through(self, anchor: _Fit) -> tuple[dict[int, float], float]:
        """The blocks on either side of `anchor`, numbered from it, and their period."""
        period, found = self.modem.subcarriers + self.guard, {0: anchor.start}
        most_apart = 2 if self.modem.training_interval else 1  # a training block may hold anything
        for side in (1, -1):
            last, number = 0, side
            while abs(number - last) <= most_apart:
                due, reach = found[last] + (number - last) * period, (EDGE - 2) * (len(found) == 1)
                if fit := self.block_near(due, reach, anchor.bits_per_symbol):
                    last, found[number] = number, fit.start
                    period = (found[max(found)] - found[min(found)]) / (max(found) - min(found))
                elif self.may_be_qam(due):
                    last, found[number] = number, due
                number += side
        return found, period

    def _n_blocks(self, n_found: int, may_lack_one: bool) -> int:
        """The first training block may not have been found, and a preamble may look like one."""
        modem = self.modem
        if "blocks" not in modem.model_fields_set:
            return n_found + (may_lack_one and (n_found + 1) % (modem.training_interval + 1) == 0)
        n_blocks = len(modem.layout.blocks)
        if not n_blocks - may_lack_one <= n_found <= n_blocks + 1:
            raise UserError(
                f"its packet has {n_found} blocks, and the modem's has {n_blocks}. Check "
                "modem.blocks, modem.training_interval and modem.guard_s."
            )
        return n_blocks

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


def bins_filled(samples: Complexes) -> float:
    """Their duration times their bandwidth."""
    power = abs(scipy.fft.fft(samples)) ** 2
    return float(power.sum() ** 2 / (np.sum(power**2) + 1e-300))


def runs(flags: Bools) -> Ints:
    """Where each run of true values starts and stops, as (run, end)."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
