"""What a matrix of symbols leaves open, settled on the strongest packets of a recording."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwadata.formats.audio import Audio
from uwasim.campaigns.decoding.evidence import PROVEN, Examiner
from uwasim.campaigns.decoding.finding import Find, Place, look_at, places_of
from uwasim.campaigns.decoding.passband import RecordedStream
from uwasim.campaigns.decoding.sent import Sent
from uwasim.campaigns.sounding.detection import Detection
from uwasim.link.demodulation import demodulate
from uwasim.link.synchronisation import first_arrival_in_span

_MOST_PLACES = 6
_SHIFTS = (1, -1, 2, -2, 3, -3, 4, -4)  # quarters of a block, by which the pause may be wrong
_GOOD = 0.5  # an agreement that no misplaced block reaches
_TIE = 0.99


class Survey(NamedTuple):
    sent: Sent
    is_proven: bool
    remarks: list[str]


class _Trial(NamedTuple):
    sent: Sent
    finds: list[Find]
    agreement: float
    is_proven: bool


def survey(readings: Sequence[Sent], audio: Audio, preambles: Sequence[list[Detection]]) -> Survey:
    """The reading whose bits the recording holds, with its blocks where they really are.

    A pause that was read off a plot is seldom exact, and postambles are easily misplaced.
    """
    channel = int(np.argmax([sum(each.power for each in heard) for heard in preambles]))

    def trial(sent: Sent, places: Sequence[Place]) -> _Trial:
        examine = Examiner(sent)
        finds = [look_at(audio, channel, place, examine) for place in places]
        shown = [find for find in finds if find.evidence and find.evidence.is_proven]
        evidence = [find.evidence for find in shown or finds if find.evidence]
        agreement = float(np.mean([each.agreement for each in evidence] or 0))
        together = sum(each.matches.max() for each in evidence) / np.sqrt(len(evidence) or 1)
        is_proven = bool(shown) or (len(sent.payloads) == 1 and together > PROVEN)
        return _Trial(sent, shown, agreement, is_proven)

    def best_of(sents: Sequence[Sent]) -> _Trial:
        return max(
            (trial(sent, places) for sent in sents), key=lambda t: (t.is_proven, t.agreement)
        )

    places = places_of(preambles[channel], _moved(readings[0], 0))[:_MOST_PLACES]
    best = best_of([_moved(reading, 0) for reading in readings])
    for shift in np.multiply(_SHIFTS, readings[0].modem.subcarriers / 4):
        if (
            best.agreement > _GOOD
            or readings[0].layout.blocks[0] + shift <= readings[0].layout.leading[-1]
        ):
            continue
        other = best_of([_moved(reading, shift) for reading in readings])
        best = other if other.finds and other.agreement > best.agreement else best
    stated = next(reading for reading in readings if reading.payloads is best.sent.payloads)
    if not best.finds:
        return Survey(stated, best.is_proven, [])

    places = [find.place for find in best.finds]
    lag = np.median([_lag(audio, channel, find, best.sent) for find in best.finds])
    if abs(lag) > max(stated.modem.opening_taps / 4, 2):
        other = trial(_moved(best.sent, float(lag)), places)
        best = other if other.agreement > best.agreement else best
    remarks = []
    if late := best.sent.layout.blocks[0] - stated.layout.blocks[0]:
        remarks.append(
            f"The blocks begin {abs(late) / stated.modem.bandwidth_hz * 1e3:.1f} ms "
            f"{'later' if late > 0 else 'sooner'} than the modem says, and were read there."
        )
    if stated.layout.closing:
        whole = replace(stated, layout=stated.layout._replace(blocks=best.sent.layout.blocks))
        starts_s = {place.start_s for place in places}
        closed = [p for p in places_of(preambles[channel], whole) if p.start_s in starts_s]
        closed = [place for place in closed if place.has_postamble]
        if closed and trial(whole, closed).agreement >= _TIE * trial(best.sent, closed).agreement:
            return Survey(whole, True, remarks)
        remarks.append("No postambles are where the modem says, so the pilots gave the Doppler.")
    return Survey(best.sent, True, remarks)


def _moved(sent: Sent, shift: float) -> Sent:
    """Without postambles, and with the blocks so many samples later."""
    blocks = tuple(start + shift for start in sent.layout.blocks)
    return replace(sent, layout=sent.layout._replace(preambles=sent.layout.leading, blocks=blocks))


def _lag(audio: Audio, channel: int, find: Find, sent: Sent) -> float:
    """How many samples late the first block is. All its symbols give a CIR with no aliases."""
    assert find.evidence
    modem, n = sent.modem, sent.modem.subcarriers
    stream = RecordedStream(audio, modem, [channel], [find.place.start_s])
    windows = stream(find.evidence.clock, sent.layout.blocks[:1], modem.window_samples)
    symbols = sent.payloads[int(find.evidence.matches.argmax())].symbols[:1]
    gains = demodulate(windows, modem, symbols).values[0] * symbols.conj()
    power = abs(scipy.fft.ifft(gains)) ** 2
    first = first_arrival_in_span(power, modem.equaliser_taps - modem.lead_taps)[0]
    return float((first - modem.lead_taps + n // 2) % n - n // 2)
