"""From one recording to its labelled packets."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.arrays import Bools
from uwadata.formats.audio import Audio
from uwadata.formats.storage import check_size
from uwadata.progress import track
from uwasim.campaigns.decoding.arrival import Arrival, find_on_channels, payload_numbers
from uwasim.campaigns.decoding.passband import check_rate
from uwasim.campaigns.decoding.sent import Payload, Sent, preamble_search
from uwasim.campaigns.decoding.strangers import without_strangers
from uwasim.campaigns.sounding.clipping import is_clipped
from uwasim.campaigns.sounding.detection import Detection, find_arrivals
from uwasim.campaigns.sounding.probe import SOUND_SPEED_M_S
from uwasim.link.reception import Reception, receive

_FLAT = 0.01  # the ripple across the band, which noise alone exceeds below an SNR of 33 dB
_CLIPPING_PIECES, _PIECE_SAMPLES = 3, 2**13  # of a packet's blocks, in which to look for it


class Packet(NamedTuple):
    reception: Reception
    start_s: float
    clarity: float  # of its pilots, on the best channel
    clipped: Bools  # on each of the recording's channels


@dataclass(frozen=True)
class Heard:
    """What one recording holds."""

    name: str
    duration_s: float
    sent: Sent
    packets: list[Packet]
    channels: set[int]  # that heard a packet's preamble
    wired: set[int]  # those of them that met no channel, as the played file or a cable does
    n_cut: int  # by the recording's start or end
    n_strangers: int
    remarks: list[str] = field(default_factory=list)


def find_preambles(audio: Audio, sent: Sent) -> list[list[Detection]]:
    """Their arrivals on each channel."""
    check_rate(audio.rate_hz, sent.modem, audio.name)
    arrivals = find_arrivals(audio, preamble_search(sent.modem))
    # The search makes faint ghosts of a loud preamble, but only in digital silence.
    return [
        [a for a in heard if audio.read(round(a.time_s * audio.rate_hz) - 64, 128)[channel].any()]
        for channel, heard in enumerate(arrivals)
    ]


def decode_recording(audio: Audio, sent: Sent, preambles: list[list[Detection]]) -> Heard:
    """Synchronise and label the packets of `sent`, given each channel's `preambles`."""
    # A combiner would only be misled by a channel that hears nothing.
    channels = [c for c, each in enumerate(preambles) if each or sent.modem.combiner == "none"]
    found = find_on_channels(audio, channels, preambles, sent) if any(preambles) else []
    own = without_strangers(found, sent)
    whole = [arrival for arrival in own if arrival.is_whole]
    n_bytes = 8 * len(whole) * len(channels) * sent.modem.n_rows * sent.modem.n_pilots
    check_size(f"The {len(whole):,} packets in {audio.name}", n_bytes, "Split the recording.")
    pairs = list(zip(whole, payload_numbers(whole, sent), strict=True))
    packets = [labelled(arrival, sent.payloads[n]) for arrival, n in track(pairs, "Decoding")]
    heard = {c for a in whole for c, f in zip(channels, a.finds, strict=True) if f.place.n_heard}
    n_cut, n_strangers = len(own) - len(whole), len(found) - len(own)
    wired = {c for row, c in enumerate(channels) if c in heard and _is_wired(packets, row)}
    duration_s = audio.n_samples / audio.rate_hz
    return Heard(audio.name, duration_s, sent, packets, heard, wired, n_cut, n_strangers)


def _is_wired(packets: list[Packet], row: int) -> bool:
    """Water, a tank and even a speaker leave the band far from flat."""
    cirs = [packet.reception.cir[row, -1] for packet in packets[:: 1 + len(packets) // 20]]
    gains = abs(scipy.fft.fft(np.array(cirs)))
    return bool(np.median(abs(gains / np.median(gains, axis=1, keepdims=True) - 1)) < _FLAT)


def labelled(arrival: Arrival, payload: Payload) -> Packet:
    """The simulator's receiver, on a clock that the preambles and pilots have set."""
    modem, layout = arrival.sent.modem, arrival.sent.layout
    windows = arrival.read(layout.blocks, modem.window_samples) * payload.turns[:, None]
    heard = receive(windows, arrival.silence(), payload.bits, modem, sent=payload.symbols)
    first_block_s = layout.blocks[0] / modem.bandwidth_hz
    columns = {
        **heard.columns,
        "hydrophone": np.array(arrival.stream.channels)[:, None],
        "time_s": heard.columns["time_s"] + arrival.start_s + first_block_s,
    }
    speeds = SOUND_SPEED_M_S * (1 / (1 + np.reshape(arrival.clock.stretch, (-1, 1))) - 1)
    reception = replace(heard, columns=columns, conditions={"closing_speed_m_s": speeds})
    return Packet(reception, arrival.start_s, arrival.clarity, _clipped(arrival))


def _clipped(arrival: Arrival) -> Bools:
    """Only the blocks count, as a label owes nothing to the shape of the preamble."""
    audio, layout = arrival.stream.audio, arrival.sent.layout
    ends = np.array([layout.blocks[0], layout.blocks[-1] + layout.symbol_samples])
    ends = ends * audio.rate_hz / arrival.sent.modem.bandwidth_hz
    length = int(min(_PIECE_SAMPLES, np.ptp(ends) / _CLIPPING_PIECES))
    offsets = np.linspace(ends[0], ends[1] - length, _CLIPPING_PIECES)
    clipped = np.zeros(audio.n_channels, bool)
    for channel, find in zip(arrival.stream.channels, arrival.finds, strict=True):
        if find.place.n_heard:
            firsts = (find.place.start_s * audio.rate_hz + offsets).astype(int)
            clipped[channel] = is_clipped(
                np.hstack([audio.read(k, length)[channel] for k in firsts])
            )
    return clipped
