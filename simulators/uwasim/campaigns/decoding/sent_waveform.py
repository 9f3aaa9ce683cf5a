"""What was sent, from the transmitted waveform: its preamble, its packets and their symbols."""

from dataclasses import replace

import numpy as np
import scipy.fft
from scipy import ndimage

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.formats.audio import Audio
from uwasim.campaigns.decoding.passband import RecordedStream, check_rate
from uwasim.campaigns.decoding.sent import Sent, preamble_search
from uwasim.campaigns.decoding.sent_blocks import EDGE, STEPS, BlockReader, bins_filled, runs
from uwasim.campaigns.decoding.sent_symbols import payloads_of, with_blocks
from uwasim.campaigns.sounding.detection import find_arrivals
from uwasim.link.layout import Layout
from uwasim.link.modem import Modem
from uwasim.link.preamble import preamble
from uwasim.link.stream import Clock
from uwasim.support.numerics import parabola_top

MAX_SYMBOLS = 2**25
_MOST_PREAMBLES = 32
_SAME = 0.9  # the correlation of two copies of a preamble


def read_waveform(audio: Audio, modem: Modem) -> Sent:
    """The packets in a transmitted waveform.

    `modem` gives the band, the subcarriers, the guard and any training blocks. The preamble and
    the times are the waveform's, and so is whatever else the modem does not state.
    """
    check_rate(audio.rate_hz, modem, "it")
    reader = BlockReader.of(audio, modem)
    blocks, period = reader.first_packet()
    guard = max(period - modem.subcarriers, 0)
    prefix = guard * (modem.guard == "cyclic")
    own = dict.fromkeys(["chirp_s", "chirp_hz", "preamble_interval_s"])
    own |= {"preamble": _preamble_before(reader, blocks[0] - prefix)}
    own |= {"guard_s": guard / modem.bandwidth_hz}
    modem = with_blocks(modem.model_copy(update=own), len(blocks))
    reader = replace(reader, stream=replace(reader.stream, modem=modem))

    copies = _preambles(reader.stream)
    times = blocks - copies[0]
    starts = _packet_starts(reader, copies, times)
    if len(starts) * len(blocks) * modem.subcarriers > MAX_SYMBOLS:
        raise UserError(f"it holds more than {MAX_SYMBOLS:,} symbols. Give a shorter file.")
    in_first = [copy - copies[0] for copy in copies if copy < min(starts[1:], default=np.inf)]
    preambles = tuple(t for t in in_first if not times[0] <= t <= times[-1])[:_MOST_PREAMBLES]
    layout = Layout(
        preambles, modem.preamble_samples, tuple(times.tolist()), modem.subcarriers, prefix, period
    )
    symbols = np.stack([reader.subcarriers((start + times).tolist()) for start in starts])
    fitted, payloads = payloads_of(symbols, modem)
    interval_s = float(np.median(np.diff(starts))) / modem.bandwidth_hz if starts[1:] else None
    return Sent(fitted, layout, payloads, "waveform", interval_s)


def _preamble_before(reader: BlockReader, end: float) -> list[list[float]]:
    """Of the bursts before the blocks, the first that fills nearly the most time and band."""
    samples = reader.stream.oversampled(Clock(), [0], max(int(end), 1))[0, 0].astype(complex)
    power, gap = abs(samples) ** 2, 2 * EDGE
    is_loud = np.pad(power > max(power.max() / 200, reader.least_power), gap)
    bursts = runs(ndimage.binary_closing(is_loud, np.ones(gap, bool))[gap:-gap])
    sizes = np.array([bins_filled(samples[start:stop]) for start, stop in bursts])
    if sizes.max(initial=0) < EDGE:
        raise UserError("it has no preamble before its blocks, by which to find a packet.")
    start, stop = bursts[np.argmax(sizes > 0.8 * sizes.max())] // 2
    burst = reader.stream(Clock(), [start], stop - start)[0, 0]
    burst /= abs(burst).max()
    pairs: list[list[float]] = np.c_[burst.real, burst.imag].round(4).tolist()
    return pairs


def _preambles(stream: RecordedStream) -> list[float]:
    """The start of each copy of the preamble, to a small fraction of a sample."""
    modem = stream.modem
    n_preamble, sent = modem.preamble_samples, preamble(modem)
    n_samples = n_preamble + 4
    matched = scipy.fft.fft(sent, n_samples).conj() / np.linalg.norm(sent)
    copies: list[float] = []
    for arrival in find_arrivals(stream.audio, preamble_search(modem))[stream.channels[0]]:
        opens = (arrival.time_s - stream.origins_s[0]) * modem.bandwidth_hz - n_preamble / 2 - 2
        samples = stream(Clock(), [opens], n_samples)[0, 0]
        spectrum = scipy.fft.fftshift(scipy.fft.fft(samples) * matched)
        likeness = STEPS * abs(scipy.fft.ifft(spectrum, STEPS * n_samples))
        lag = 1 + likeness[1 : 4 * STEPS].argmax()
        start = opens + (lag + parabola_top(likeness, lag, 0.5)) / STEPS
        is_new = not copies or start > copies[-1] + n_preamble / 2
        if is_new and likeness[lag] > _SAME * np.linalg.norm(samples[2:-2]):
            copies.append(float(start))
    if not copies:
        raise UserError("what comes before its blocks is too plain to serve as a preamble.")
    return copies


def _packet_starts(reader: BlockReader, copies: list[float], times: Floats) -> list[float]:
    """Those copies of the preamble that blocks follow at the first packet's `times`."""
    starts, checked = copies[:1], times[[min(reader.modem.training_interval, 1), -1]]
    for copy in copies:
        are_blocks = (reader.block_near(t, 0) or reader.may_be_qam(t) for t in copy + checked)
        if copy > starts[-1] + times[-1] and all(are_blocks):
            starts.append(copy)
    return starts
