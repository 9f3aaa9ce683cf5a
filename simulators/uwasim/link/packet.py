"""One simulated packet, from random bits through a channel and its noise to a receiver."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.preamble import preamble_energy
from uwasim.link.receiver import Receiver
from uwasim.link.reception import (
    Reception,
    count_errors,
    label_rows,
    mean_by_row,
)
from uwasim.link.stream import Channel, Clock, Starts, Stream
from uwasim.link.synchronisation import synchronise
from uwasim.link.waveform import random_bits, transmit
from uwasim.support.numerics import decibels, mean_power, phasors

ORACLE_DRAWS = 21


@dataclass
class _NoisyStream:
    """A channel's stream with noise of unit power, drawn afresh at each reading.

    If `snr_db` is given, the source's level is set for each reading to make that its mean SNR.
    """

    clean: Stream
    noise: NoiseSource
    rng: np.random.Generator
    snr_db: float | None
    energy: float  # that was sent in each window
    snr: Floats = field(init=False)  # the truth, for each window that was last read

    def __call__(self, clock: Clock, starts: Starts, n_samples: int) -> Complexes:
        clean = self.clean(clock, starts, n_samples)
        signal = mean_power(clean) * (n_samples / self.energy)
        level = 1.0
        if self.snr_db is not None and signal.any():
            level = float(np.sqrt(10 ** (self.snr_db / 10) / signal.mean(dtype=np.float64)))
        self.snr = level**2 * signal
        heard = level * phasors(self.rng.random(1)) * clean  # the two ends share no phase
        heard += self.noise.draw(self.rng, clean.shape)
        return heard


@dataclass
class _SameNoise:
    """A source that gives the same draws again, in the same order, each time it is rewound."""

    source: NoiseSource
    drawn: list[Complexes] = field(default_factory=list)
    n_given: int = 0

    def rewound(self) -> "_SameNoise":
        return replace(self, n_given=0)

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        if self.n_given == len(self.drawn):
            self.drawn.append(self.source.draw(rng, shape))
        self.n_given += 1
        return self.drawn[self.n_given - 1]


def send_packet(
    channel: Channel,
    modem: Modem,
    noise: NoiseSource,
    rng: np.random.Generator,
    *,
    snr_db: float | None = None,
    oracle: bool = False,
    receiver: Receiver | None = None,
) -> Reception:
    """Send random bits through `channel`, add `noise`, and decode every hydrophone.

    The noise has unit power, so the channel's gain sets the SNR, unless `snr_db` is given: then
    the source's level is set to make that the packet's mean SNR in band. A packet that the
    receiver fails to find is decoded all the same, and comes out with a BER near one half.
    The `receiver` is by default the one that the modem's keys describe.
    """
    receiver = receiver or Receiver.of(modem)
    bits, stream = _send(channel, modem, noise, rng, snr_db)
    clock = _synchronised(stream, modem)
    heard = _hear(stream, clock, bits, modem, receiver)

    def errors_again() -> Ints:
        """With fresh bits and noise, on the same channel and the same clock."""
        bits, stream = _send(channel, modem, noise, rng, snr_db)
        windows = stream(clock, modem.layout.blocks, modem.window_samples)
        return count_errors(receiver.decode(windows, modem), bits, modem)

    if not oracle:
        return heard
    counts = [errors_again() for _ in range(ORACLE_DRAWS)]  # last, so they change nothing else
    return heard.labelled(ber_oracle=np.median(counts, axis=0) / modem.n_bits)


def send_alike(
    channel: Channel,
    modems: Sequence[Modem],
    noise: NoiseSource,
    rng: np.random.Generator,
    *,
    snr_db: float | None = None,
) -> list[Reception]:
    """As `send_packet` for each of `modems`, but with one synchronisation and one draw of noise.

    The modems may differ only in their constellation, code and receiver.
    """
    sent = [_send(channel, modem, noise, rng, snr_db) for modem in modems]
    clock = _synchronised(sent[0][1], modems[0])
    same_noise, seed = _SameNoise(noise), rng.integers(2**63)
    receptions = []
    for modem, (bits, stream) in zip(modems, sent, strict=True):
        stream.noise, stream.rng = same_noise.rewound(), np.random.default_rng(seed)
        receptions.append(_hear(stream, clock, bits, modem, Receiver.of(modem)))
    return receptions


def _send(
    channel: Channel,
    modem: Modem,
    noise: NoiseSource,
    rng: np.random.Generator,
    snr_db: float | None,
) -> tuple[Bools, _NoisyStream]:
    bits = random_bits(rng, modem)
    clean = channel.receive(transmit(bits, modem))
    return bits, _NoisyStream(clean, noise, rng, snr_db, energy=modem.subcarriers)


def _synchronised(stream: _NoisyStream, modem: Modem) -> Clock:
    return synchronise(replace(stream, energy=preamble_energy(modem)), modem, blocks=stream)


def _hear(
    stream: _NoisyStream, clock: Clock, bits: Bools, modem: Modem, receiver: Receiver
) -> Reception:
    windows = stream(clock, modem.layout.blocks, modem.window_samples)
    silence = stream.noise.draw(stream.rng, (len(windows), 1, modem.subcarriers))
    heard = label_rows(windows, silence, receiver.decode(windows, modem), bits, modem)
    return replace(heard, conditions={"snr_db": decibels(mean_by_row(stream.snr, modem))})
