"""One packet, from bits through a channel to CIRs and counted errors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uwadata.arrays import Array, Bools, Complexes, Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.provenance import Provenance
from uwasim.link.coding import Code, Codewords, code_of, in_batches, margins_of
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.preamble import preamble
from uwasim.link.receiver import Decoded, Receiver
from uwasim.link.stream import Channel, Clock, Starts, Stream
from uwasim.link.synchronisation import ARRIVAL_THRESHOLD, synchronise
from uwasim.link.waveform import hard_bits, random_bits, soft_bits, transmit
from uwasim.support.numerics import decibels, mean_power, phasors

ORACLE_DRAWS = 21
_LEAST_SNR = 0.01  # an estimate by subtraction can come out negative


@dataclass(frozen=True)
class Reception:
    """A decoded packet. `cir` has the axes (hydrophone, row, tap), and the rest broadcast to the
    first two. So hydrophones that were combined all get the combined block's label.

    Any `codewords` wait for `decode_codewords`, which is far faster on many packets at once.
    """

    cir: Complexes  # in units of the noise's rms
    columns: Mapping[str, Array | float]
    conditions: Mapping[str, Array | float]  # the truth, which the receiver does not know
    codewords: Codewords | None = None

    def labelled(self, **columns: Array | float) -> "Reception":
        """With these columns too."""
        return replace(self, columns={**self.columns, **columns})

    def placed(
        self, packet: int, start_s: float, scale: float = 1.0, **conditions: float
    ) -> "Reception":
        """As one packet of a campaign, with `cir` multiplied by `scale`."""
        placed = self.labelled(packet=packet, time_s=start_s + self.columns["time_s"])
        return replace(placed, cir=scale * self.cir, conditions={**self.conditions, **conditions})


def decode_codewords(packets: Sequence[Reception]) -> list[Reception]:
    """The packets, with `decoded_ber` and `block_failed` in place of any `codewords`."""
    waiting = {n: packet.codewords for n, packet in enumerate(packets) if packet.codewords}
    counts = in_batches(Code.count_errors, list(waiting.values()))
    done = list(packets)
    for (n, (code, _)), n_errors in zip(waiting.items(), counts, strict=True):
        done[n] = replace(done[n], codewords=None).labelled(
            decoded_ber=n_errors / code.n_information_bits, block_failed=np.sign(n_errors)
        )
    return done


def to_dataset(packets: Sequence[Reception], provenance: Provenance) -> Dataset:
    """One row for each packet, hydrophone and block. Shorter CIRs are padded with zeros."""
    packets = decode_codewords(packets)

    def by_row(tables: list[Mapping[str, Array | float]]) -> dict[str, Array]:
        pairs = list(zip(packets, tables, strict=True))
        return {
            name: np.concatenate([np.full(p.cir.shape[:2], t[name]) for p, t in pairs], axis=None)
            for name in tables[0]
        }

    columns = by_row([packet.columns for packet in packets])
    is_tap = np.arange(columns["n_taps"].max()) < columns["n_taps"][:, None]
    cir = np.zeros(is_tap.shape, np.complex64)
    cir[is_tap] = np.concatenate([packet.cir for packet in packets], axis=None)
    conditions = by_row([packet.conditions for packet in packets])
    return Dataset(cir, provenance=provenance, conditions=conditions, **columns)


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
    preamble_energy = round(float(np.sum(abs(preamble(modem)) ** 2)))
    return synchronise(replace(stream, energy=preamble_energy), modem)


def _hear(
    stream: _NoisyStream, clock: Clock, bits: Bools, modem: Modem, receiver: Receiver
) -> Reception:
    windows = stream(clock, modem.layout.blocks, modem.window_samples)
    silence = stream.noise.draw(stream.rng, (len(windows), 1, modem.subcarriers))
    heard = _reception(windows, silence, receiver.decode(windows, modem), bits, modem)
    return replace(heard, conditions={"snr_db": decibels(_by_row(stream.snr, modem))})


def receive(
    windows: Complexes,
    silence: Complexes,
    bits: Bools,
    modem: Modem,
    *,
    sent: Complexes | None = None,
    receiver: Receiver | None = None,
) -> Reception:
    """Decode a packet's `windows`, and label each row with its errors against `bits`.

    `silence` is one window of the noise before the packet. `sent` is as in `Receiver.decode`.
    If the modem has a code, each row of `bits` must be one of its codewords.
    """
    if modem.code_rate and not code_of(modem.code_rate, modem.n_bits).is_codeword(bits).all():
        raise UserError(
            f"modem.code_rate is {modem.code_rate}, but what was sent is not made of that code's "
            "codewords, in the order that uwabench interleaves them. Leave modem.code_rate unset "
            "to count the errors before decoding."
        )
    decoded = (receiver or Receiver.of(modem)).decode(windows, modem, sent)
    return _reception(windows, silence, decoded, bits, modem)


def _reception(
    windows: Complexes, silence: Complexes, decoded: Decoded, bits: Bools, modem: Modem
) -> Reception:
    n_errors = count_errors(decoded, bits, modem)
    hydrophone, row = np.arange(len(windows))[:, None], np.arange(modem.n_rows)
    columns: dict[str, Array | float] = {
        "hydrophone": hydrophone,
        "block": row,
        "time_s": row * (windows.shape[1] // modem.n_rows * modem.period_s),
        "n_taps": decoded.cir.shape[-1],
        **modem.link_facts,
        "n_errors": n_errors,
        "ber": n_errors / modem.n_bits,
        **_waveform_columns(windows, silence, decoded, modem),
    }
    if len(n_errors) < len(windows):
        columns["n_combined"] = len(windows)
    if not modem.code_rate:
        return Reception(decoded.cir, columns, {})
    soft = soft_bits(decoded.symbols.values, decoded.symbols.snr(), modem.bits_per_symbol)
    codewords = Codewords(code_of(modem.code_rate, modem.n_bits), margins_of(soft, bits))
    return Reception(decoded.cir, columns, {}, codewords)


def _by_row(by_block: Floats, modem: Modem) -> Floats:
    """The mean over the blocks that share an estimate."""
    return np.asarray(by_block.reshape(len(by_block), modem.n_rows, -1).mean(axis=-1))


def count_errors(decoded: Decoded, bits: Bools, modem: Modem) -> Ints:
    """How many of each block's hard decisions differ from the `bits` that were sent."""
    wrong = hard_bits(decoded.symbols.values, modem.bits_per_symbol) != bits
    return np.asarray(np.bitwise_count(np.packbits(wrong, axis=-1)).sum(-1, dtype=np.int32))


def _waveform_columns(
    windows: Complexes, silence: Complexes, decoded: Decoded, modem: Modem
) -> dict[str, Floats]:
    """The features that need more than a CIR (the paper's Table 1). `silence` precedes a packet."""
    on_pilots = mean_power(decoded.cir) * modem.n_pilots
    on_nulls = _by_row(decoded.spectra.noise_power, modem)
    taps = np.abs(decoded.cir[..., : modem.equaliser_taps]) ** 2
    noise = on_nulls[..., None] / modem.n_pilots
    threshold = np.minimum(ARRIVAL_THRESHOLD * noise, taps.max(axis=-1, keepdims=True))
    spread = _rms_spread(np.where(taps >= threshold, taps, 0))
    return {
        "time_snr_db": _snr_db(_by_row(mean_power(windows), modem), mean_power(silence)),
        "pilot_snr_db": _snr_db(on_pilots, on_nulls),
        "rms_delay_spread_s": spread / modem.bandwidth_hz,
    }


def _snr_db(total: Floats, noise: Floats) -> Floats:
    return decibels(np.maximum(total / noise - 1, _LEAST_SNR))


def _rms_spread(profile: Floats) -> Floats:
    delay = np.arange(profile.shape[-1], dtype=np.float64)
    share = profile / profile.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(np.sqrt(np.maximum(share @ delay**2 - (share @ delay) ** 2, 0)))
