"""The modes that a modem may send in: how each fares on one channel, and its chance of failing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import lru_cache

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from uwadata.arrays import Bools, Floats
from uwasim.link.coding import Code, Codewords, code_of, distance_spectrum, in_batches
from uwasim.link.constellations import BITS_PER_SYMBOL
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.packet import send_alike
from uwasim.link.reception import Reception
from uwasim.link.stream import Channel

# By how many decibels a sea's codewords fare better than those in white noise at the same BER, as
# a mean and a standard deviation. `benchmarks/fit_modes.py` fits them.
SOFT_GAIN_DB = {
    ("bpsk", "1/2"): (1.75, 1.48),
    ("bpsk", "2/3"): (1.25, 1.07),
    ("bpsk", "3/4"): (1.13, 1.02),
    ("qpsk", "1/2"): (1.26, 1.07),
    ("qpsk", "2/3"): (1.07, 0.91),
    ("qpsk", "3/4"): (0.81, 0.71),
    ("16qam", "1/2"): (0.9, 0.8),
    ("16qam", "2/3"): (0.55, 0.5),
    ("16qam", "3/4"): (0.49, 0.43),
}
_MOST_DISTANCE = {"1/2": 18, "2/3": 11, "3/4": 9}  # further terms make the bound loose
_SPREAD_NODES, _SPREAD_WEIGHTS = hermegauss(15)


@dataclass(frozen=True)
class Mode:
    """A constellation, such as "qpsk", with a code rate, such as "3/4"."""

    constellation: str
    code_rate: str

    @property
    def name(self) -> str:
        return f"{self.constellation}-{self.code_rate}"

    @property
    def bits_per_symbol(self) -> int:
        return BITS_PER_SYMBOL[self.constellation]

    @property
    def rate(self) -> float:
        """The code rate as a number."""
        return float(Fraction(self.code_rate))

    def n_bits(self, modem: Modem) -> int:
        """The channel bits in one of `modem`'s rows, if it sent in this mode."""
        return modem.n_bits // modem.bits_per_symbol * self.bits_per_symbol

    def code(self, modem: Modem) -> Code:
        return code_of(self.code_rate, self.n_bits(modem))

    def information_bits(self, modem: Modem) -> int:
        """What a row delivers."""
        return self.code(modem).n_information_bits

    def bit_rate(self, modem: Modem) -> float:
        """Information bits a second, over a whole packet with its preambles and pauses."""
        return modem.n_rows * self.information_bits(modem) / modem.packet_s


MODES = (
    Mode("bpsk", "1/2"),
    Mode("qpsk", "1/2"),
    Mode("qpsk", "3/4"),
    Mode("16qam", "1/2"),
    Mode("16qam", "3/4"),
)


def failure_chance(ber: ArrayLike, mode: Mode, n_bits: ArrayLike) -> Floats:
    """The chance that a block of `n_bits` channel bits fails, given its expected uncoded `ber`.

    `ber` is that of the mode's own constellation. The two arrays broadcast.

    >>> failure_chance([0.01, 0.2], Mode("qpsk", "1/2"), 1344).round(1)
    array([0., 1.])
    """
    return union_estimate(ber, mode, n_bits, *SOFT_GAIN_DB[mode.constellation, mode.code_rate])


def union_estimate(
    ber: ArrayLike, mode: Mode, n_bits: ArrayLike, gain_db: float = 0, spread_db: float = 0
) -> Floats:
    """`failure_chance`, for soft bits that are better than white noise's by a Gaussian gain.

    In white noise, a bit is wrong with the chance Q(x), and an error event of distance d happens
    with the chance Q(x sqrt(d)). The first terms of the union bound give the rate of such events,
    and a block survives if none happens. Fading does less harm at the same BER, because the
    decoder knows which bits have faded.
    """
    events = distance_spectrum(mode.code_rate, _MOST_DISTANCE[mode.code_rate])
    distances = np.flatnonzero(events)
    x = -ndtri(np.clip(ber, 0, 0.5))[..., None] * 10 ** ((gain_db + spread_db * _SPREAD_NODES) / 20)
    events_a_step = ndtr(-x[..., None] * np.sqrt(distances)) @ events[distances]
    failure = -np.expm1(-events_a_step * mode.rate * np.asarray(n_bits)[..., None])
    return np.asarray(np.minimum(failure @ _SPREAD_WEIGHTS / _SPREAD_WEIGHTS.sum(), 1))


def send_modes(
    channel: Channel,
    modem: Modem,
    noise: NoiseSource,
    rng: np.random.Generator,
    *,
    snr_db: float | None = None,
    modes: Sequence[Mode] = MODES,
) -> list[Reception]:
    """One packet in each of `modes`, all with the same channel, synchronisation and noise.

    The arguments are those of `send_packet`. `failed_blocks` or `to_dataset` decodes the result.
    Modes of one constellation share their channel bits, as they could with a scrambler, so each
    constellation is sent and equalised only once.
    """
    senders = {mode.constellation: _sending(modem, mode) for mode in modes}
    receptions = send_alike(channel, list(senders.values()), noise, rng, snr_db=snr_db)
    heard = dict(zip(senders, receptions, strict=True))
    packets = []
    for mode in modes:
        packet = heard[mode.constellation].labelled(code_rate=mode.rate)
        codewords = _codewords(packet)._replace(code=mode.code(modem))
        packets.append(replace(packet, codewords=codewords))
    return packets


def failed_blocks(trials: Sequence[Sequence[Reception]]) -> Bools:
    """Which blocks fail, in the results of many calls of `send_modes` with one modem.

    The axes are (trial, mode, hydrophone, row). Combined hydrophones count as one. It is fastest
    on a thousand rows or more of each mode.
    """
    failed = in_batches(Code.fails, [_codewords(packet) for trial in trials for packet in trial])
    return np.reshape(failed, (len(trials), -1, *failed[0].shape))


def _codewords(packet: Reception) -> Codewords:
    if packet.codewords is None:
        raise ValueError("The packet has no code, or has been decoded already.")
    return packet.codewords


@lru_cache(maxsize=32)
def _sending(modem: Modem, mode: Mode) -> Modem:
    return modem.model_copy(
        update={"constellation": mode.constellation, "code_rate": mode.code_rate}
    )
