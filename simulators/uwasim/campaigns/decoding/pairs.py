"""From the packets of some recordings to one dataset, or to the reason why there is none."""

from collections.abc import Sequence
from itertools import accumulate, compress
from pathlib import Path

import numpy as np
import scipy.fft

from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.provenance import Kind, Provenance
from uwasim.campaigns.decoding.evidence import CLEAR
from uwasim.campaigns.decoding.labelling import Heard
from uwasim.campaigns.sounding.clipping import without_clipping
from uwasim.link.modem import band_text
from uwasim.link.packet import to_dataset

_SIGNIFICANT = 4.0  # standard deviations by which the errors are fewer than chance would make
_POOR_BER, _LOST_BER = 0.42, 0.45
_FLAT = 0.02  # the ripple across the band of a file that never left the computer
_SOURCES = {
    "seed": "The seed is probably not the one that 'waveform' had, or else one of the modem's keys "
    "differs, such as modem.blocks, modem.constellation or modem.guard_s.",
    "waveform": "The file given as --sent is probably that of another transmission.",
    "symbols": "The symbols given as --sent are probably those of another transmission.",
}


def as_dataset(
    recordings: Sequence[Heard], *, kind: Kind = "measured", keep_clipped: bool = False
) -> Dataset:
    """One row for each packet, channel and estimate, once it is clear that the labels are true.

    The recordings are taken to follow one another without gaps.
    """
    name = (
        Path(recordings[0].name).name if len(recordings) == 1 else f"{len(recordings)} recordings"
    )
    for heard in recordings:
        if heard.n_strangers and not heard.packets:
            raise _mismatch(heard, heard.name, heard.n_strangers, is_clear=True)
    starts_s = accumulate((heard.duration_s for heard in recordings), initial=0.0)
    found = [(h, t, p) for h, t in zip(recordings, starts_s, strict=False) for p in h.packets]
    if not found:
        raise _nothing_found(recordings, name)
    clipped = np.zeros((len(found), max(len(packet.clipped) for *_, packet in found)), bool)
    for row, (*_, packet) in zip(clipped, found, strict=True):
        row[: len(packet.clipped)] = packet.clipped
    places = [f"{p.start_s:.2f} s" + f" in {h.name}" * (len(recordings) > 1) for h, _, p in found]
    whole = name if len(recordings) == 1 else f"The set of {name}"
    is_kept, clipping = without_clipping(clipped, places, whole, keep_clipped)
    kept = list(compress(found, is_kept))

    receptions = [p.reception.placed(n, start_s) for n, (_, start_s, p) in enumerate(kept)]
    data = to_dataset(receptions, Provenance(kind))
    channels = sorted(set.union(*(heard.channels for heard in recordings)))
    deaf = np.setdiff1d(data.columns["hydrophone"], channels)
    data = data[np.isin(data.columns["hydrophone"], channels)] if len(deaf) else data
    _check_labels(data, recordings[0], name, float(np.median([p.clarity for *_, p in kept])))

    remarks = [f"{_count(len(kept), 'packet')} found in {name}{clipping}."]
    remarks += _left_out(recordings, deaf.tolist())
    remarks += dict.fromkeys(remark for heard in recordings for remark in heard.remarks)
    if kind != "simulated" and _met_no_channel(data):
        kind = "simulated"
        remarks.append("They met no echo and next to no noise, so they count as simulated.")
    return data.replace(provenance=Provenance(kind, " ".join(remarks)))


def _left_out(recordings: Sequence[Heard], deaf: list[int]) -> list[str]:
    n_cut, n_strangers = np.sum([(heard.n_cut, heard.n_strangers) for heard in recordings], axis=0)
    n_empty = sum(not heard.packets for heard in recordings)
    parts = {
        f"{_count(n_cut, 'packet')} cut by a recording's start or end": n_cut,
        f"{_count(n_strangers, 'preamble')} followed by something other than was sent": n_strangers,
        f"{_count(n_empty, 'recording')} with no packet": n_empty,
        f"hydrophone {', '.join(map(str, deaf))} (counting from 0), which heard none": deaf,
    }
    stated = [text for text, is_so in parts.items() if is_so]
    return [f"Left out: {'; '.join(stated)}."] if stated else []


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * int(number != 1)}"


def _check_labels(data: Dataset, first: Heard, name: str, clarity: float) -> None:
    """A few bits of a poor link cannot prove themselves, but clear pilots would disprove them."""
    ber, block = data.columns["ber"], data.columns["block"]
    n_packets = len(np.unique(data.columns["packet"]))
    n_bits = data.columns["n_bits"] / data.columns.get("n_combined", 1)
    lead = np.sum((1 - 2 * ber) * n_bits) / np.sqrt(n_bits.sum())
    if lead < _SIGNIFICANT and (ber.mean() > _POOR_BER or clarity > 2 * CLEAR):
        raise _mismatch(first, name, n_packets, clarity > CLEAR)
    by_block = np.bincount(block, ber) / np.bincount(block)
    is_lost = np.logical_and.accumulate(by_block[::-1] > _LOST_BER)
    is_habit = (
        is_lost.sum() >= (0.5 if n_packets == 1 else 0.2) * len(by_block) and len(by_block) > 3
    )
    if first.sent.source == "symbols" and is_habit:
        raise UserError(
            f"Only the first {len(by_block) - is_lost.sum()} of {len(by_block)} blocks in {name} "
            "hold what was sent. Check modem.guard_s, modem.blocks and the sample rate."
        )


def _mismatch(heard: Heard, name: str, n_packets: int, is_clear: bool) -> UserError:
    found = f"The preamble was found {_count(n_packets, 'time')} in {name}"
    if is_clear:
        return UserError(
            f"{found} and the pilots fit, but the bits are not those that were sent. "
            f"{_SOURCES[heard.sent.source]}"
        )
    return UserError(
        f"{found}, but neither the pilots nor the bits that follow it fit. The modem is probably "
        "not the one that was played: check modem.subcarriers, modem.guard_s, modem.pause_s and "
        "the pilots, and the sample rate. Otherwise the link is too poor to tell."
    )


def _nothing_found(recordings: Sequence[Heard], name: str) -> UserError:
    sent = recordings[0].sent
    if any(heard.n_cut for heard in recordings):
        return UserError(
            f"No whole packet is in {name}: the recording's start or end cuts each one that was "
            f"found. The modem's packet lasts {sent.packet_s:.3g} s. Check modem.blocks."
        )
    return UserError(
        f"No packet was found in {name}. The preamble was sought from "
        f"{band_text(sent.modem.carrier_hz, sent.modem.bandwidth_hz)}, and lasts "
        f"{sent.layout.preamble_samples / sent.modem.bandwidth_hz:.2g} s. Check that this is the "
        "modem that was played, and the recording's sample rate."
    )


def _met_no_channel(data: Dataset) -> bool:
    """Water, a tank and even a speaker leave the band far from flat."""
    some = data[:: 1 + len(data) // 100]
    gains = [abs(scipy.fft.fft(cir[:n])) for cir, n in zip(some.cir, some.n_taps, strict=True)]
    ripples = [np.median(abs(gain / np.median(gain) - 1)) for gain in gains]
    return bool(np.median(ripples) < _FLAT and np.median(some.columns["ber"]) == 0)
