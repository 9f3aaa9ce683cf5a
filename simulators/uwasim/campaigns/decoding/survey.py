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
from uwasim.link.synchronisation import OVERSAMPLING, first_peak, synchronise

_MOST_PLACES = 6
_SHIFTS = (0, 0.5, -0.5, 1, -1)  # in blocks, by which the pause may be wrong
_CLEAR_PEAK = 20.0  # times the mean tap, which one in 500 million taps of noise reaches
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
    clarity: float

    def rank(self) -> tuple[bool, float]:
        """The pilots decide between readings whose bits do not show."""
        return self.is_proven, self.agreement + self.clarity * (not self.is_proven)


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
        clarity = max((each.clarity for each in evidence), default=0.0)
        return _Trial(sent, shown, agreement, is_proven, clarity)

    def best_at(shift: float) -> _Trial:
        trials = [trial(_moved(reading, shift), places) for reading in readings]
        return max(trials, key=_Trial.rank)

    places = places_of(preambles[channel], _moved(readings[0], 0))[:_MOST_PLACES]
    places = [place for place in places if place.n_heard == places[0].n_heard]
    best, modem = best_at(0), readings[0].modem
    streams = [RecordedStream(audio, modem, [channel], [place.start_s]) for place in places]
    if abs(lag := _lag(streams, readings)) > max(modem.opening_taps / 4, 3):
        moved = best_at(lag)  # which also gives the CIR its lead, so a tie goes to it
        best = moved if moved.finds and moved.agreement >= _TIE * best.agreement else best
    stated = next(reading for reading in readings if reading.payloads is best.sent.payloads)
    if not best.finds:
        return Survey(stated, best.is_proven, [])
    remarks = []
    if late := best.sent.layout.blocks[0] - stated.layout.blocks[0]:
        remarks.append(
            f"The blocks begin {abs(late) / stated.modem.bandwidth_hz * 1e3:.1f} ms "
            f"{'later' if late > 0 else 'sooner'} than the modem says, and were read there."
        )
    if stated.layout.closing:
        whole = replace(stated, layout=stated.layout._replace(blocks=best.sent.layout.blocks))
        starts_s = {find.place.start_s for find in best.finds}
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


def _lag(streams: Sequence[RecordedStream], readings: Sequence[Sent]) -> float:
    """How many samples late the first block is. All its symbols give a CIR with no aliases."""
    for shift in np.multiply(_SHIFTS, readings[0].modem.subcarriers):
        moved = [_moved(reading, shift) for reading in readings]
        moved = [sent for sent in moved if sent.layout.blocks[0] > sent.layout.leading[-1]]
        if lags := [lag for sent in moved for stream in streams for lag in _lags(stream, sent)]:
            return float(shift + np.quantile(lags, 0.5, method="lower"))
    return 0.0


def _lags(stream: RecordedStream, sent: Sent) -> list[float]:
    """The lag, if the first block of some payload shows clearly."""
    modem, n = sent.modem, sent.modem.subcarriers
    clock = synchronise(
        stream, modem, sent.layout, sent.payloads[0].symbols, sent.payloads[0].turns
    )
    windows = stream(clock, sent.layout.blocks[:1], modem.window_samples)
    heard = demodulate(windows, modem, sent.payloads[0].symbols[:1]).values[0]
    symbols = np.array([payload.symbols[0] for payload in sent.payloads])
    rising = scipy.fft.fftshift(heard * symbols.conj(), axes=-1)
    power = abs(scipy.fft.ifft(rising, OVERSAMPLING * n)).astype(float) ** 2
    peaks = power.max(axis=1) / power.mean(axis=1)
    lag = first_peak(power[[peaks.argmax()]], modem)[0] / OVERSAMPLING - modem.lead_taps
    return [(lag + n / 2) % n - n / 2] * bool(peaks.max() > _CLEAR_PEAK)
