"""From the packets of some recordings to one dataset, or to the reason why there is none."""

from collections.abc import Sequence
from itertools import accumulate, compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Bools
from uwadata.dataset import Dataset
from uwadata.errors import UserError, counted, listed
from uwadata.provenance import Kind, Provenance
from uwasim.campaigns.decoding.evidence import CLEAR
from uwasim.campaigns.decoding.labelling import Heard, Packet
from uwasim.campaigns.sounding.clipping import without_clipping
from uwasim.link.modem import band_text
from uwasim.link.reception import to_dataset

_SIGNIFICANT = 4.0  # standard deviations by which the errors are fewer than chance would make
_POOR_BER, _LOST_BER = 0.42, 0.45
_SOURCES = {
    "seed": "The seed or one of the modem's keys is probably not what 'waveform' had. Give both "
    "commands the same modem, --set and --seed. Only the receiver's keys may differ.",
    "waveform": "The file given as --sent is probably that of another transmission.",
    "symbols": "The symbols given as --sent are probably those of another transmission.",
}


class _Placed(NamedTuple):
    heard: Heard
    packet: Packet
    start_s: float  # of its recording
    wired: set[int]  # the channels that must not pass for measured


def as_dataset(
    recordings: Sequence[Heard],
    *,
    kind: Kind = "measured",
    keep_clipped: bool = False,
    unread: Sequence[str] = (),
) -> Dataset:
    """One row for each packet, channel and estimate, once it is clear that the labels are true.

    The recordings are taken to follow one another without gaps. `unread` names the files beside
    them that were passed over.
    """
    name = _name(recordings)
    for heard in recordings:
        if heard.n_strangers and not heard.packets:
            raise _mismatch(heard, heard.name, heard.n_strangers, is_clear=True)
    if not any(heard.packets for heard in recordings):
        raise _nothing_found(recordings, name)
    remarks = [remark for heard in recordings for remark in heard.remarks]
    if kind != "simulated" and all(heard.channels <= heard.wired for heard in recordings):
        kind = "simulated"
        remarks.append("They met no echo and next to no noise, so they count as simulated.")
    unwanted = [heard.wired if kind != "simulated" else set() for heard in recordings]

    found = [
        _Placed(heard, packet, start_s, wired)
        for heard, start_s, wired in zip(recordings, _starts_s(recordings), unwanted, strict=True)
        for packet in heard.packets
        if heard.channels - wired
    ]
    is_kept, clipping = _without_clipping(found, keep_clipped)
    kept = list(compress(found, is_kept))
    data = to_dataset(
        [each.packet.reception.placed(n, each.start_s) for n, each in enumerate(kept)],
        Provenance(kind),
    )
    packet, hydrophone = data.columns["packet"], data.columns["hydrophone"]
    live = set.union(*(each.heard.channels | each.wired for each in found))
    deaf = sorted(set(hydrophone.tolist()) - live)
    is_wanted = [[c in live - each.wired for c in range(hydrophone.max() + 1)] for each in kept]
    if not (rows := np.array(is_wanted)[packet, hydrophone]).all():
        data = data[rows]
    _check_labels(data, recordings[0], name, float(np.median([k.packet.clarity for k in kept])))

    found_text = f"{counted(len(kept), 'packet')} found in {name}{clipping}."
    remarks = [found_text, *_left_out(recordings, deaf, sum(map(len, unwanted))), *remarks]
    if unread:
        remarks.append(f"Not read: {listed(unread, 5)}.")
    return data.replace(provenance=Provenance(kind, " ".join(dict.fromkeys(remarks))))


def _name(recordings: Sequence[Heard]) -> str:
    return f"{len(recordings)} recordings" if recordings[1:] else Path(recordings[0].name).name


def _starts_s(recordings: Sequence[Heard]) -> list[float]:
    return list(accumulate((heard.duration_s for heard in recordings[:-1]), initial=0.0))


def _without_clipping(found: Sequence[_Placed], keep: bool) -> tuple[Bools, str]:
    clipped = np.zeros((len(found), max(len(each.packet.clipped) for each in found)), bool)
    for row, each in zip(clipped, found, strict=True):
        row[: len(each.packet.clipped)] = each.packet.clipped
    is_one = all(each.heard is found[0].heard for each in found)
    places = [f"{k.packet.start_s:.2f} s" + f" in {k.heard.name}" * (not is_one) for k in found]
    return without_clipping(clipped, places, found[0].heard.name if is_one else "The set", keep)


def _left_out(recordings: Sequence[Heard], deaf: list[int], n_wired: int) -> list[str]:
    n_cut, n_strangers = np.sum([(heard.n_cut, heard.n_strangers) for heard in recordings], axis=0)
    n_empty = sum(not heard.packets for heard in recordings)
    parts = {
        f"{counted(n_cut, 'packet')} cut by a recording's start or end": n_cut,
        f"{counted(n_strangers, 'preamble')} followed by a signal that was not sent": n_strangers,
        f"{counted(n_empty, 'recording')} with no packet": n_empty,
        f"hydrophone {', '.join(map(str, deaf))} (counting from 0), which heard none": deaf,
        f"{counted(n_wired, 'track')} with the signal as it was played, and no echo": n_wired,
    }
    stated = [text for text, is_so in parts.items() if is_so]
    return [f"Left out: {'; '.join(stated)}."] if stated else []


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
    found = f"The preamble was found {counted(n_packets, 'time')} in {name}"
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
