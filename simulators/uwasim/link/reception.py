"""A packet that was heard, in a simulation or a recording: its rows, labels and features."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from uwadata.arrays import Array, Bools, Complexes, Floats, Ints
from uwadata.columns import USUAL_RECEIVER
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.provenance import Provenance
from uwasim.link.arrivals import ARRIVAL_THRESHOLD
from uwasim.link.coding import Code, Codewords, code_of, in_batches, margins_of
from uwasim.link.modem import Modem
from uwasim.link.receiver import Decoded, Receiver
from uwasim.link.waveform import hard_bits, soft_bits
from uwasim.support.numerics import decibels, mean_power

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


def to_dataset(
    packets: Sequence[Reception], provenance: Provenance, stated_elsewhere: Iterable[str] = ()
) -> Dataset:
    """One row for each packet, hydrophone and block. Shorter CIRs are padded with zeros.

    A packet gets the usual receiver's value in a column that only other packets state, whether
    those are here or in another part of the same dataset.
    """
    packets = decode_codewords(packets)

    def by_row(tables: list[Mapping[str, Array | float]]) -> dict[str, Array]:
        pairs = list(zip(packets, tables, strict=True))
        return {
            name: np.concatenate([np.full(p.cir.shape[:2], t[name]) for p, t in pairs], axis=None)
            for name in tables[0]
        }

    stated = {name for packet in packets for name in packet.columns}.union(stated_elsewhere)
    usual = {name: value for name, value in USUAL_RECEIVER.items() if name in stated}
    columns = by_row([{**usual, **packet.columns} for packet in packets])
    is_tap = np.arange(columns["n_taps"].max()) < columns["n_taps"][:, None]
    cir = np.zeros(is_tap.shape, np.complex64)
    cir[is_tap] = np.concatenate([packet.cir for packet in packets], axis=None)
    conditions = by_row([packet.conditions for packet in packets])
    return Dataset(cir, provenance=provenance, conditions=conditions, **columns)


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
    return label_rows(windows, silence, decoded, bits, modem)


def label_rows(
    windows: Complexes, silence: Complexes, decoded: Decoded, bits: Bools, modem: Modem
) -> Reception:
    """The rows of a packet that has been `decoded`. The other arguments are those of `receive`."""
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


def mean_by_row(by_block: Floats, modem: Modem) -> Floats:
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
    on_nulls = mean_by_row(decoded.spectra.noise_power, modem)
    taps = np.abs(decoded.cir[..., : modem.equaliser_taps]) ** 2
    noise = on_nulls[..., None] / modem.n_pilots
    threshold = np.minimum(ARRIVAL_THRESHOLD * noise, taps.max(axis=-1, keepdims=True))
    spread = _rms_spread(np.where(taps >= threshold, taps, 0))
    return {
        "time_snr_db": _snr_db(mean_by_row(mean_power(windows), modem), mean_power(silence)),
        "pilot_snr_db": _snr_db(on_pilots, on_nulls),
        "rms_delay_spread_s": spread / modem.bandwidth_hz,
    }


def _snr_db(total: Floats, noise: Floats) -> Floats:
    return decibels(np.maximum(total / noise - 1, _LEAST_SNR))


def _rms_spread(profile: Floats) -> Floats:
    delay = np.arange(profile.shape[-1], dtype=np.float64)
    share = profile / profile.sum(axis=-1, keepdims=True, dtype=np.float64)
    return np.asarray(np.sqrt(np.maximum(share @ delay**2 - (share @ delay) ** 2, 0)))
