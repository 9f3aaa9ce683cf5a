"""A packet as all the channels heard it, and which payload each one carries."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from uwadata.arrays import Complexes, Floats, Ints
from uwadata.formats.audio import Audio
from uwasim.campaigns.decoding.evidence import PROVEN, Examiner
from uwasim.campaigns.decoding.finding import Find, Place, find_packets, look_at
from uwasim.campaigns.decoding.passband import RecordedStream
from uwasim.campaigns.decoding.sent import Sent
from uwasim.campaigns.sounding.detection import MAX_LAG_S, Detection, across_channels
from uwasim.link.stream import Clock, Starts

_JUMP = 10.0  # the log of the odds against any one payload that does not follow from the last
_BY_CHANCE = 0.25  # the mean log-likelihood that a wrong payload gets


@dataclass(frozen=True)
class Arrival:
    """One packet, with a find for each channel of its `stream`."""

    sent: Sent
    stream: RecordedStream
    finds: Sequence[Find]

    @property
    def start_s(self) -> float:
        return self.stream.origins_s[0]

    @property
    def is_whole(self) -> bool:
        return all(find.evidence for find in self.finds)

    @property
    def is_complete(self) -> bool:
        """Whether some channel heard every preamble and postamble."""
        return any(find.place.n_heard == len(self.sent.layout.preambles) for find in self.finds)

    @property
    def matches(self) -> Floats:
        """All channels together, or the best alone if the others add only noise."""
        each = [f.evidence.matches for f in self.finds if f.evidence and f.place.n_heard]
        each = each or [np.zeros(len(self.sent.payloads))]
        together, best = np.sum(each, axis=0) / np.sqrt(len(each)), np.max(each, axis=0)
        return np.asarray(np.where(best > PROVEN, np.maximum(together, best), together))

    @property
    def is_proven(self) -> bool:
        return bool(self.matches.max() > PROVEN)

    @property
    def clarity(self) -> float:
        return max((find.evidence.clarity for find in self.finds if find.evidence), default=0.0)

    @property
    def agreement(self) -> float:
        return max((find.evidence.agreement for find in self.finds if find.evidence), default=0.0)

    @property
    def clock(self) -> Clock:
        clocks = [find.evidence.clock if find.evidence else Clock() for find in self.finds]
        return Clock(np.hstack([c.start_s for c in clocks]), np.hstack([c.stretch for c in clocks]))

    def read(self, starts: Starts, n_samples: int) -> Complexes:
        return self.stream(self.clock, starts, n_samples)

    def silence(self) -> Complexes:
        """A block's length of noise from before the packet, or else from where it is quietest."""
        layout, n = self.sent.layout, self.sent.modem.subcarriers
        room = n + self.sent.modem.equaliser_taps
        if self.stream.holds(-room, 0):
            return self.read([-room], n)
        windows = self.read([layout.blocks[0] - layout.prefix - room, layout.end + room], n)
        is_later = self.stream.holds(layout.end, layout.end + 2 * room) and bool(
            np.linalg.norm(windows[:, 1]) < np.linalg.norm(windows[:, 0])
        )
        return windows[:, [int(is_later)]]


def find_on_channels(
    audio: Audio, channels: Sequence[int], preambles: Sequence[list[Detection]], sent: Sent
) -> list[Arrival]:
    """The packets in order. A channel that missed one is read at the time when it was due."""
    examine = Examiner(sent)
    finds = [find_packets(audio, channel, preambles[channel], examine) for channel in channels]
    lags_s = [_lag_s(each, max(finds, key=len)) for each in finds]
    heard_s = [np.array([find.place.start_s for find in each]) for each in finds]
    due_s, which = across_channels([*map(np.subtract, heard_s, lags_s)])
    arrivals = []
    for times_s, indices in zip(due_s + lags_s, which, strict=True):
        own = [
            each[index] if index >= 0 else look_at(audio, c, Place(time_s), examine)
            for c, each, time_s, index in zip(channels, finds, times_s, indices, strict=True)
        ]
        stream = RecordedStream(audio, sent.modem, channels, [f.place.start_s for f in own])
        arrivals.append(Arrival(sent, stream, own))
    return arrivals


def _lag_s(finds: list[Find], others: list[Find]) -> float:
    """How much later one channel hears the same payloads, which may be longer than a packet."""

    def proven(finds: list[Find]) -> list[tuple[float, int]]:
        shown = [(f.place.start_s, f.evidence) for f in finds]
        return [(t, int(e.matches.argmax())) for t, e in shown if e and e.is_proven]

    known = proven(others)
    lags_s = [
        min((time_s - t for t, other in known if other == payload), key=abs, default=np.inf)
        for time_s, payload in proven(finds)[:16]
    ]
    near_s = [lag_s for lag_s in lags_s if abs(lag_s) <= MAX_LAG_S]
    return float(np.quantile(near_s, 0.5, method="lower")) if near_s else 0.0


def payload_numbers(arrivals: Sequence[Arrival], sent: Sent) -> Ints:
    """The likeliest payload of each packet, by Viterbi's algorithm.

    The best match alone would flatter a packet that failed. So payloads follow one another at the
    file's rhythm unless the evidence says otherwise, and a guess is made without seeing the bits.
    """
    n_payloads = len(sent.payloads)
    states = np.arange(n_payloads + 1)  # the last is that nothing is known
    jumps = np.where(states < n_payloads, _JUMP, 0.0)
    score, sources, last_s = np.where(states < n_payloads, -np.inf, 0.0), [], -np.inf
    for arrival in arrivals:
        best, source = score.max() - jumps, np.full_like(states, score.argmax())
        if steps := sent.steps_in(arrival.start_s - last_s):
            before = np.append((states[:-1] - steps) % n_payloads, n_payloads)
            best -= _JUMP / 2
            source = np.where(score[before] >= best, before, source)
            best = np.maximum(score[before], best)
        matches = np.maximum(arrival.matches, 0)
        score = best + np.append(matches**2 / 2 + 4 * _JUMP * (matches > PROVEN), _BY_CHANCE)
        sources.append(source)
        last_s = arrival.start_s
    path = [int(score.argmax())]
    for source in sources[:0:-1]:
        path.append(source[path[-1]])
    numbers = np.array(path[::-1][: len(arrivals)], int)
    return np.where(numbers < n_payloads, numbers, np.arange(len(numbers)) % n_payloads)
