"""From the arrivals of a preamble to the packets that one channel heard."""

import bisect
from typing import NamedTuple

import numpy as np

from uwadata.formats.audio import Audio
from uwadata.progress import track
from uwasim.campaigns.decoding.evidence import CLEAR, Evidence, Examiner
from uwasim.campaigns.decoding.passband import RecordedStream
from uwasim.campaigns.decoding.sent import Sent
from uwasim.campaigns.sounding.detection import ECHO_POWER, Detection, nearest_of
from uwasim.link.doppler import MAX_STRETCH

_ECHO_S = 0.5  # less than the gap in a played file
_OFF_BEAT_ECHO_S = 5.0
_LEAST_SPREAD_S = 0.02  # by which the strongest path may differ from one preamble to the next


class Place(NamedTuple):
    """Where a packet would start if an arrival were one of its preambles or postambles."""

    start_s: float
    power: float = 0.0
    heard: frozenset[int] = frozenset()  # the arrivals that are its preambles and postambles
    has_postamble: bool = True

    @property
    def n_heard(self) -> int:
        return len(self.heard)


class Find(NamedTuple):
    place: Place
    evidence: Evidence | None  # None if the recording's start or end cuts the packet


def places_of(arrivals: list[Detection], sent: Sent) -> list[Place]:
    """The likeliest first: by the preambles that are there, and then by their power."""
    if not arrivals:
        return []
    layout, rate_hz = sent.layout, sent.modem.bandwidth_hz
    times_s = np.array([a.time_s for a in arrivals]) - layout.preamble_samples / 2 / rate_hz
    powers = np.array([a.power for a in arrivals])
    offsets_s = np.array(layout.preambles) / rate_hz
    ranked = []
    for number, offset_s in enumerate(offsets_s):
        due_s = np.add.outer(times_s, offsets_s - offset_s)
        nearest = nearest_of(due_s, times_s)
        leeway_s = _spread_s(sent) + MAX_STRETCH * abs(offsets_s - offset_s)
        is_heard = abs(times_s[nearest] - due_s) < leeway_s
        heard = (
            frozenset(each[flags].tolist()) for each, flags in zip(nearest, is_heard, strict=True)
        )
        closes = is_heard[:, len(layout.leading) :].all(axis=1)
        places = map(Place, times_s - offset_s, powers, heard, closes)
        ranked += [(-place.n_heard, number, -place.power, place) for place in places]
    return [place for *_, place in sorted(ranked, key=lambda each: each[:3])]


def find_packets(
    audio: Audio, channel: int, arrivals: list[Detection], examine: Examiner
) -> list[Find]:
    """The packets on one channel, in order. No two overlap, and none is an echo of another.

    Those whose payload shows come first, so a postamble is never taken for a packet's start.
    """
    sent = examine.sent
    taken, doubtful, seen_s = _Taken(sent), [], [-np.inf, np.inf]
    for place in track(places_of(arrivals, sent), "Synchronising"):
        after = bisect.bisect(seen_s, place.start_s)
        apart_s = min(place.start_s - seen_s[after - 1], seen_s[after] - place.start_s)
        if apart_s < _spread_s(sent) or not taken.has_room(place):
            continue
        seen_s.insert(after, place.start_s)
        find = look_at(audio, channel, place, examine)
        if find.evidence and find.evidence.is_proven:
            taken.add(find)
        else:
            doubtful.append(find)
    for find in sorted(doubtful, key=_doubt):
        if taken.has_room(find.place, is_doubtful=True):
            taken.add(find)
    return taken.finds


def _doubt(find: Find) -> tuple[bool, int, bool]:
    """A lone postamble at the very start is best explained by a packet that was cut."""
    is_clear = find.evidence is not None and find.evidence.clarity > CLEAR
    return not is_clear, -find.place.n_heard, find.evidence is not None


def look_at(audio: Audio, channel: int, place: Place, examine: Examiner) -> Find:
    """A packet is whole if the recording holds half of its first preamble and all its blocks."""
    modem, layout = examine.sent.modem, examine.sent.layout
    stream = RecordedStream(audio, modem, [channel], [place.start_s])
    last = layout.blocks[-1] + 0.98 * modem.subcarriers
    if not stream.holds(layout.preamble_samples / 2, (1 - MAX_STRETCH) * last):
        return Find(place, None)
    evidence = examine(stream, place.has_postamble)
    is_whole = stream.holds(
        layout.preamble_samples / 2, last * float(np.max(1 + evidence.clock.stretch))
    )
    return Find(place, evidence if is_whole else None)


def _spread_s(sent: Sent) -> float:
    modem, layout = sent.modem, sent.layout
    least_apart = np.diff(layout.preambles).min(initial=layout.end)
    spread = max(modem.n_pilots, _LEAST_SPREAD_S * modem.bandwidth_hz)
    return float(min(spread, 0.4 * least_apart) / modem.bandwidth_hz)


class _Taken:
    """The packets so far, in order."""

    def __init__(self, sent: Sent) -> None:
        self.finds: list[Find] = []
        self._sent = sent

    def add(self, find: Find) -> None:
        bisect.insort(self.finds, find, key=lambda each: each.place.start_s)

    def has_room(self, place: Place, is_doubtful: bool = False) -> bool:
        sent = self._sent
        after = bisect.bisect(self.finds, place.start_s, key=lambda each: each.place.start_s)
        least_s = (1 - MAX_STRETCH) * sent.packet_s - _spread_s(sent)
        is_partial = place.n_heard < len(sent.layout.preambles)
        for other, _ in self.finds[max(after - 1, 0) : after + 1]:
            lag_s = place.start_s - other.start_s
            is_faint = place.power < ECHO_POWER * other.power
            is_echo = 0 < lag_s < _ECHO_S and is_faint
            # A postamble's echo may come seconds late, but it is off the played file's beat.
            is_off_beat = sent.source == "seed" and not sent.steps_in(lag_s, _LEAST_SPREAD_S)
            latest_s = least_s + (_OFF_BEAT_ECHO_S if is_faint and is_off_beat else _ECHO_S)
            is_late_echo = is_doubtful and is_partial and 0 < lag_s < latest_s
            borrows = (is_doubtful or is_partial) and place.heard & other.heard
            if abs(lag_s) < least_s or is_echo or is_late_echo or borrows:
                return False
        return True
