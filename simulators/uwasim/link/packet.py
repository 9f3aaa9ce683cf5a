"""One packet, from bits through a channel to CIRs and counted errors."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import scipy.fft

from uwadata.arrays import Array, Bools, Complexes, Floats, Ints
from uwadata.dataset import Dataset
from uwadata.provenance import Provenance
from uwasim.link.channel import Channel, Clock
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.receiver import DEFAULT_RECEIVER, Decoded, Receiver
from uwasim.link.synchronisation import probe_bins, synchronise
from uwasim.link.waveform import hard_bits, modulate, random_bits
from uwasim.support.numerics import decibels, mean_power, phasors

ORACLE_DRAWS = 21
_LEAST_SNR = 0.01  # an estimate by subtraction can come out negative
_ARRIVAL_OVER_NOISE = 9.0


@dataclass(frozen=True)
class Reception:
    """A decoded packet. Every array has the axes (hydrophone, block); `cir` has taps too."""

    modem: Modem
    cir: Complexes  # in units of the noise's rms
    snr_db: Floats  # the truth, which the receiver does not know
    columns: Mapping[str, Array]

    def to_dataset(
        self,
        provenance: Provenance,
        packet: int,
        start_s: float,
        conditions: Mapping[str, float],
        scale: float = 1.0,
    ) -> Dataset:
        """One row for each hydrophone and block, with `cir` multiplied by `scale`.

        Hydrophones that were combined all get the combined block's label.
        """
        hydrophone, block = np.indices(self.snr_db.shape).reshape(2, -1)
        return Dataset(
            scale * self.cir.reshape(len(block), -1),
            provenance=provenance,
            conditions={"snr_db": self.snr_db.ravel(), **conditions},
            packet=packet,
            block=block,
            hydrophone=hydrophone,
            time_s=start_s + block * self.modem.period_s,
            **self.modem.link_facts,
            **{name: np.resize(values, len(block)) for name, values in self.columns.items()},
        )


def send_packet(
    channel: Channel,
    modem: Modem,
    noise: NoiseSource,
    rng: np.random.Generator,
    *,
    snr_db: float | None = None,
    oracle: bool = False,
    receiver: Receiver = DEFAULT_RECEIVER,
) -> Reception:
    """Send random bits through `channel`, add `noise`, and decode every hydrophone.

    The noise has unit power, so the channel's gain sets the SNR, unless `snr_db` is given: then
    the source's level is set to make that the packet's mean SNR in band. A packet that the
    receiver fails to find is decoded all the same, and comes out with a BER near one half.
    """
    clock, silence = _listen(channel, modem, noise, rng, snr_db)
    carry = channel.seen_on(clock)
    bits = random_bits(rng, modem)
    clean = carry(modulate(bits, modem))
    signal = mean_power(clean) * (modem.window_samples / modem.subcarriers)
    level = _source_level(signal, snr_db)
    gain = level * phasors(rng.random(1))  # the two ends' oscillators share no phase
    windows = gain * clean + noise.draw(rng, clean.shape)
    decoded = receiver.decode(windows, modem)
    n_errors = count_errors(decoded, bits, modem)
    columns = {
        "n_errors": n_errors,
        "ber": n_errors / modem.n_bits,
        **_waveform_columns(windows, silence, decoded, modem),
    }

    def errors_again() -> Ints:
        """With fresh bits and noise, on the same channel and the same clock."""
        bits = random_bits(rng, modem)
        windows = gain * carry(modulate(bits, modem)) + noise.draw(rng, clean.shape)
        return count_errors(receiver.decode(windows, modem), bits, modem)

    if oracle:  # drawn last, so that asking for it changes nothing else
        counts = [errors_again() for _ in range(ORACLE_DRAWS)]
        columns["ber_oracle"] = np.median(counts, axis=0) / modem.n_bits
    return Reception(modem, decoded.cir, decibels(level**2 * signal), columns)


def count_errors(decoded: Decoded, bits: Bools, modem: Modem) -> Ints:
    """How many of each block's hard decisions differ from the `bits` that were sent."""
    wrong = hard_bits(decoded.symbols.values, modem.bits_per_symbol) != bits
    return np.asarray(np.bitwise_count(np.packbits(wrong, axis=-1)).sum(-1, dtype=np.int32))


def _listen(
    channel: Channel,
    modem: Modem,
    noise: NoiseSource,
    rng: np.random.Generator,
    snr_db: float | None,
) -> tuple[Clock, Complexes]:
    """Hear the silence before a packet and the probes around it, each with one block's energy."""
    n_bins = probe_bins(modem)
    probes = np.stack([channel.snapshot(t, n_bins) for t in (0.0, modem.packet_s)], axis=1)
    ambient = noise.draw(rng, (len(probes), 3, n_bins))
    heard = _source_level(mean_power(probes), snr_db) * probes
    heard += scipy.fft.fft(ambient[:, 1:]) / modem.subcarriers**0.5
    return synchronise(heard[:, 0], heard[:, 1], modem), ambient[:, :1]


def _source_level(signal: Floats, snr_db: float | None) -> float:
    if snr_db is None or not signal.any():
        return 1.0
    return float(np.sqrt(10 ** (snr_db / 10) / signal.mean(dtype=np.float64)))


def _waveform_columns(
    windows: Complexes, silence: Complexes, decoded: Decoded, modem: Modem
) -> dict[str, Floats]:
    """The features that need more than a CIR (the paper's Table 1). `silence` precedes a packet."""
    on_pilots, on_nulls = mean_power(decoded.cir) * modem.n_pilots, decoded.spectra.noise_power
    taps = np.abs(decoded.cir[..., : modem.equaliser_taps]) ** 2
    noise = on_nulls[..., None] / modem.n_pilots
    threshold = np.minimum(_ARRIVAL_OVER_NOISE * noise, taps.max(axis=-1, keepdims=True))
    spread = _rms_spread(np.where(taps >= threshold, taps, 0))
    return {
        "time_snr_db": _snr_db(mean_power(windows), mean_power(silence)),
        "pilot_snr_db": _snr_db(on_pilots, on_nulls),
        "rms_delay_spread_s": spread / modem.bandwidth_hz,
    }


def _snr_db(total: Floats, noise: Floats) -> Floats:
    return decibels(np.maximum(total / noise - 1, _LEAST_SNR))


def _rms_spread(profile: Floats) -> Floats:
    delay = np.arange(profile.shape[-1], dtype=np.float64)
    share = profile / profile.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(np.sqrt(np.maximum(share @ delay**2 - (share @ delay) ** 2, 0)))
