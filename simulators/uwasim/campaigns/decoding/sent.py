"""What the decoder knows of a transmission, and the payloads that a seed stands for."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from uwadata.arrays import Bools, Complexes
from uwadata.errors import UserError
from uwasim.campaigns.decoding.passband import at_passband, preamble_spectrum
from uwasim.campaigns.sounding.probe import MAX_GAIN, MIN_GAIN, SOUND_SPEED_M_S, Probe, Search
from uwasim.link.doppler import MAX_STRETCH
from uwasim.link.layout import Layout
from uwasim.link.modem import Modem
from uwasim.link.waveform import random_bits, sent_symbols

MAX_PAYLOADS = 100  # after which a played file begins again with its first
MAX_SPEED_M_S = 5.2
_PAYLOAD_SYMBOLS = 2**22  # in all of them together
_PLAYED_CHIRP = 256  # samples, at least. A simulated receiver is told when to listen
_LEAST_GAP_S, _GAP_BLOCKS = 0.7, 3
_OFF_BEAT = 0.05  # of the interval, within which a packet keeps the played file's rhythm


class Payload(NamedTuple):
    """One packet's contents."""

    bits: Bools  # (row, bit)
    symbols: Complexes  # (block, subcarrier), in the order of an FFT
    turns: Complexes  # (block): undoes any step in the carrier's phase since a training block


@dataclass(frozen=True, eq=False)
class Sent:
    """Packets of one `layout`, which carry the `payloads` in turn, one every `interval_s`."""

    modem: Modem
    layout: Layout
    payloads: Sequence[Payload]
    source: Literal["seed", "waveform", "symbols"]
    interval_s: float | None = None

    @property
    def packet_s(self) -> float:
        return self.layout.end / self.modem.bandwidth_hz

    def steps_in(self, lag_s: float, leeway_s: float | None = None) -> int:
        """How many packets later this is, or 0 if it is off the beat."""
        if not np.isfinite(lag_s):
            return 0
        if self.interval_s is None:
            return 1
        steps = lag_s / self.interval_s
        leeway = _OFF_BEAT if leeway_s is None else leeway_s / self.interval_s
        return round(steps) * bool(abs(steps - round(steps)) < leeway + MAX_STRETCH * steps)


def seeded(modem: Modem, seed: int) -> Sent:
    """What `waveform` plays."""
    if seed < 0:
        raise UserError(f"The seed is {seed}, and must be 0 or more.")
    if modem.has_default_chirp and modem.preamble_samples < _PLAYED_CHIRP:
        room = (modem.preamble_interval_s or np.inf) * modem.bandwidth_hz
        modem = modem.model_copy(update={"chirp_s": min(_PLAYED_CHIRP, room) / modem.bandwidth_hz})
    layout = modem.exact_layout
    fingerprint = _fingerprint(modem)
    count = np.clip(_PAYLOAD_SYMBOLS // (len(layout.blocks) * modem.subcarriers), 2, MAX_PAYLOADS)
    turns = np.ones(len(layout.blocks), np.complex64)
    draws = (
        random_bits(np.random.default_rng([seed, n, fingerprint]), modem) for n in range(count)
    )
    payloads = [Payload(bits, sent_symbols(bits, modem), turns) for bits in draws]
    gap_s = max(_LEAST_GAP_S, _GAP_BLOCKS * modem.period_s)
    return Sent(modem, layout, payloads, "seed", layout.end / modem.bandwidth_hz + gap_s)


def _fingerprint(modem: Modem) -> int:
    """Of what is played. With this in the seed, a modem that is only nearly right matches no bits.

    Otherwise its mistakes would be counted as the channel's errors.
    """
    layout, carriers = modem.exact_layout, modem.carriers
    band_hz = [modem.carrier_hz, modem.bandwidth_hz, *np.multiply(modem.chirp_sweep, 100)]
    times = [layout.preamble_samples, layout.prefix, *layout.preambles, *layout.blocks]
    pilots = 10 * np.append(carriers.pilot_symbols.real, carriers.pilot_symbols.imag)
    contents = [modem.subcarriers, modem.n_bits, *carriers.pilots, *carriers.data, *pilots]
    # The offset keeps halves, which are common, clear of the edge at which rounding could differ.
    rounded = np.floor(np.add([*band_hz, *times, *contents], 0.47))
    return zlib.crc32(rounded.astype("<i8").tobytes())


def preamble_search(modem: Modem) -> Search:
    """How to look for the modem's preamble in a recording."""
    keys = {"carrier_hz", "bandwidth_hz", "preamble", "chirp_hz"}
    length = {} if modem.preamble else {"chirp_s": modem.preamble_samples / modem.bandwidth_hz}
    return _search(Modem(**modem.model_dump(include=keys), **length))


@lru_cache(maxsize=4)
def _search(modem: Modem) -> Search:
    rate_hz = 4 * (modem.carrier_hz + modem.bandwidth_hz / 2)
    n_samples = round(modem.preamble_samples / modem.bandwidth_hz * rate_hz)
    samples = at_passband(preamble_spectrum(modem), modem, rate_hz, np.zeros(1), n_samples)[0]
    try:
        probe = Probe.of(samples.real.astype(float), rate_hz)
    except UserError:
        raise UserError(
            f"A preamble of {modem.preamble_samples / modem.bandwidth_hz:.2g} s cannot be searched "
            "for. Its duration times the width of its part in the modem's band must be between "
            f"{MIN_GAIN} and {MAX_GAIN:,}. See modem.chirp_s, modem.chirp_hz and modem.preamble."
        ) from None
    # A sweep's last filter serves a little beyond its share, and one often serves for all speeds.
    spare_m_s = probe.is_sweep * probe.scale_step / 4 * SOUND_SPEED_M_S
    return Search(probe, max_speed_m_s=max(MAX_SPEED_M_S - spare_m_s, 0))
