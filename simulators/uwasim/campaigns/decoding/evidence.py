"""A look at one place on one channel: the receiver's clock, and which payload the blocks hold."""

import heapq
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Complexes, Floats, Ints
from uwasim.campaigns.decoding.passband import RecordedStream
from uwasim.campaigns.decoding.sent import Payload, Sent
from uwasim.link.doppler import sharpness
from uwasim.link.layout import Layout
from uwasim.link.receiver import Receiver
from uwasim.link.stream import Clock
from uwasim.link.synchronisation import synchronise

PROVEN = 5.5  # standard deviations, which chance gives one payload in 50 million
CLEAR = 0.8  # a sharpness that pilots have from an SNR of about 0 dB
_SAMPLED_SYMBOLS, _SAMPLED_PILOTS = 2000, 200


class Evidence(NamedTuple):
    clock: Clock
    clarity: float  # the pilots' sharpness
    matches: Floats  # each payload's correlation with what was heard, in standard deviations
    agreement: float  # the best correlation coefficient

    @property
    def is_proven(self) -> bool:
        return bool(self.matches.max() > PROVEN)


class _Kind(NamedTuple):
    """Payloads that have the same pilots, so that one decoding serves to test them all."""

    payload: Payload
    numbers: Ints
    data: Floats  # (payload, real and imaginary part of each sampled symbol)


@dataclass(frozen=True)
class Examiner:
    """Decodes a few rows of a packet with the plain receiver."""

    sent: Sent
    _shown: dict[float, int] = field(default_factory=dict)  # the payload that each time proved

    def __call__(self, stream: RecordedStream, has_postamble: bool) -> Evidence:
        """The clock is chosen by the pilots alone, as a receiver would have to choose it."""
        layout = self.sent.layout
        layouts = [layout] if has_postamble and layout.closing else []
        looks: list[Evidence] = []
        for each in (*layouts, layout._replace(preambles=layout.leading)):
            looks += self._looks(stream, each)
            if max(look.clarity for look in looks) > CLEAR:
                break
        # Without clear pilots, chance must not overrule a postamble that was heard.
        best = max(looks, key=lambda look: look.clarity)
        return best if best.clarity > 1.5 * looks[0].clarity or len(self._kinds) > 1 else looks[0]

    @property
    def n_symbols(self) -> int:
        return len(self._kinds[0].data.T) // 2

    def _looks(self, stream: RecordedStream, layout: Layout) -> list[Evidence]:
        modem, blocks, looks = self.sent.modem, self._blocks, []
        windows = None
        for kind in self._likeliest_first(stream.origins_s[0]):
            if windows is None or not layout.closing:  # the pilots then set the clock
                clock = synchronise(stream, modem, layout, kind.payload.symbols, kind.payload.turns)
                starts = np.take(layout.blocks, blocks).tolist()
                windows = stream(clock, starts, modem.window_samples)
            turned = windows * kind.payload.turns[blocks, None]
            decoded = Receiver().decode(turned, modem, kind.payload.symbols[blocks])
            soft = self._sampled(decoded.symbols.values * decoded.symbols.snr())
            matches = np.zeros(len(self.sent.payloads))
            in_phase, across = _correlations(soft, kind.data, modem.bits_per_symbol)
            # A packet whose channel has run away from its training block is still that packet.
            whole = np.hypot(in_phase, across)
            if modem.training_interval:
                whole = np.maximum(whole, _correlations_of_steps(soft, kind.data))
            matches[kind.numbers] = np.where(whole > PROVEN + 1, whole, in_phase)
            clarity = sharpness(decoded.spectra.pilot_gains, modem.carriers.pilots).mean()
            agreement = in_phase.max() / np.sqrt(len(soft) * min(modem.bits_per_symbol, 2))
            looks.append(Evidence(clock, float(clarity), matches, float(agreement)))
            if looks[-1].is_proven:
                self._shown[stream.origins_s[0]] = int(matches.argmax())
                return looks[-1:]
        return looks

    def _likeliest_first(self, time_s: float) -> list[_Kind]:
        """By the packets nearby, or else every packet would be tried with every other's pilots."""
        if len(self._kinds) < 2 or len(self._shown) < 2:
            return self._kinds
        near_s, next_s = heapq.nsmallest(2, self._shown, key=lambda each: abs(each - time_s))
        steps, n = self._shown[next_s] - self._shown[near_s], len(self.sent.payloads)
        due = self._shown[near_s] + steps * (time_s - near_s) / (next_s - near_s)
        return sorted(self._kinds, key=lambda k: abs((k.numbers[0] - due + n / 2) % n - n / 2))

    @cached_property
    def _blocks(self) -> Ints:
        """Those of a few rows, spread through the packet."""
        modem = self.sent.modem
        wanted = max(-(-_SAMPLED_SYMBOLS * modem.bits_per_symbol // modem.n_bits), 3)
        rows = np.unique(np.linspace(0, modem.n_rows - 1, wanted).round().astype(int))
        return (
            np.arange(len(self.sent.layout.blocks)).reshape(modem.n_rows, -1).take(rows, 0).ravel()
        )

    def _sampled(self, symbols: Complexes) -> Complexes:
        return symbols.ravel()[:: -(-symbols.size // (4 * _SAMPLED_SYMBOLS))].astype(np.complex64)

    @cached_property
    def _kinds(self) -> list[_Kind]:
        modem, payloads = self.sent.modem, self.sent.payloads
        in_row, carriers = modem.training_interval + 1, modem.carriers
        data_blocks = self._blocks[self._blocks % in_row > 0] if in_row > 1 else self._blocks
        data = np.array([self._sampled(p.symbols[data_blocks][:, carriers.data]) for p in payloads])
        pilots = np.array([p.symbols[::in_row, carriers.pilots].ravel() for p in payloads])
        pilots = pilots[:, np.linspace(0, pilots.shape[1] - 1, _SAMPLED_PILOTS, dtype=int)]
        turns = np.array([payload.turns for payload in payloads])
        kinds, left = [], np.arange(len(payloads))
        while len(left):
            is_alike = abs(pilots[left] - pilots[left[0]]).mean(axis=1) < 0.1
            is_alike &= abs(turns[left] - turns[left[0]]).max(axis=1) < 0.2
            numbers, left = left[is_alike], left[~is_alike]
            kinds.append(_Kind(payloads[numbers[0]], numbers, data[numbers].view(np.float32)))
        return kinds


def _correlations(soft: Complexes, data: Floats, bits_per_symbol: int) -> Floats:
    """Of soft symbols with each row of `data`, in phase and across. Noise gives unit variance."""
    size = abs(soft)
    upper_quartile = np.sort(size)[len(size) * 3 // 4]
    soft = soft / np.maximum(size, 2 * upper_quartile + 1e-30)  # so that no tone rules
    turned = np.stack([soft, -1j * soft]).astype(np.complex64).view(np.float32)
    on_axes = turned[:, ::2] if bits_per_symbol == 1 else turned * 0.5**0.5
    return np.asarray(turned @ data.T / np.sqrt(np.vecdot(on_axes, on_axes) + 1e-30)[:, None])


def _correlations_of_steps(soft: Complexes, data: Floats) -> Floats:
    """Of the steps in phase from one subcarrier to the next, which outlast a channel's estimate."""
    heard, sent = (np.sign(z[..., 1:] * z[..., :-1].conj()) for z in (soft, data.view(soft.dtype)))
    agreements = (heard * sent.conj()).real
    return np.asarray(agreements.sum(axis=1) / np.sqrt(np.vecdot(agreements, agreements) + 1e-30))
