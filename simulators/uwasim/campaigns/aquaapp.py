"""Decoding the AquaApp recordings.

A transmission is four packets, each in a band of its own. A packet is a chirp, a pause, one
training block and a few blocks of BPSK.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import scipy.fft
from scipy.ndimage import uniform_filter1d
from threadpoolctl import threadpool_limits

from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset
from uwadata.formats.audio import Audio
from uwadata.formats.recordings import open_recording
from uwadata.provenance import Provenance
from uwasim.campaigns.decoding.labelling import decode_recording
from uwasim.campaigns.decoding.sent import Payload, Sent
from uwasim.campaigns.sounding.detection import Detection
from uwasim.link.carriers import Role
from uwasim.link.modem import Modem
from uwasim.link.reception import Reception, to_dataset
from uwasim.support.numerics import phasors

RATE_HZ = 48_000
FEWEST_SUBCARRIERS = 8
_CHIRP, _PAUSE, _BLOCK, _GUARD = 4800, 960, 960, 67  # samples
_BUFFER = 960  # the phone plays its packets a whole number of these apart
_LEAST_GAP = 5  # buffers between two packets
_CHIRP_HZ = (1000, 4000)
_SPACING_HZ = RATE_HZ / _BLOCK
_BINS = range(18, 82)  # of a block's FFT: 1 to 4 kHz, and two more on each side
_SUB_BANDS = 6
_N_MICROPHONES = 2


def decode_site(transmissions: Iterable[tuple[int, Sequence[Path]]]) -> Dataset:
    """One row for each packet and microphone. The description counts what was left out.

    Each transmission comes as its number and its files: the microphones', then the packets'. It
    is the dataset's `packet`, and its four packets are the `block`s. There is no `time_s`, as the
    files do not say how far apart the transmissions were.
    """
    kept: list[Reception] = []
    left_out: Counter[str] = Counter()
    with threadpool_limits(1, "blas"):  # the products are small
        for number, paths in transmissions:
            for block, outcome in enumerate(_packets([*map(_samples, paths)])):
                if isinstance(outcome, str):
                    left_out[outcome] += 1
                else:
                    columns = {**outcome.columns, "packet": number, "block": block}
                    kept.append(replace(outcome, columns=columns, conditions={}))
    reasons = "".join(f", less {count} {reason}" for reason, count in sorted(left_out.items()))
    provenance = Provenance("measured", f"{len(kept) + left_out.total()} packets{reasons}")
    return to_dataset(kept, provenance).replace(time_s=None)


def _samples(path: Path) -> Floats:
    with open_recording(path, rate_hz=RATE_HZ) as audio:
        return np.asarray(audio.read(0, audio.n_samples)[0])


def _packets(signals: Sequence[Floats]) -> Iterator[Reception | str]:
    """Each packet's reception, or why it has none."""
    heard, played = np.array(signals[:_N_MICROPHONES]), signals[_N_MICROPHONES:]
    audio = Audio("AquaApp", RATE_HZ, heard.shape[1], len(heard), lambda i, j: heard[:, i:j])
    for samples, start in zip(played, packet_starts(heard, played), strict=True):
        if (sent := sent_in(samples)) is None:
            yield f"with fewer than {FEWEST_SUBCARRIERS} subcarriers"
            continue
        chirp = Detection((start + _CHIRP / 2) / RATE_HZ, scale=1.0, power=1.0)
        packets = decode_recording(audio, sent, [[chirp]] * len(heard)).packets
        if not packets:
            yield "cut short"
        else:
            yield "clipped" if packets[0].clipped.any() else packets[0].reception


def packet_starts(heard: Floats, played: Sequence[Floats]) -> Ints:
    """The sample at which each packet arrives, to within a few milliseconds.

    All have the same chirp, so only their order tells them apart. These are the places, in that
    order and on the phone's grid of buffers, at which the chirps are strongest together. No bit
    has a say in it, so a packet that fails is found like any other.
    """
    strength = _chirp_strength(heard, played[0][:_CHIRP])
    steps = [-(-len(samples) // _BUFFER) + _LEAST_GAP for samples in played[:-1]]
    totals = [strength]  # of the best way to have each packet start in each place
    for step in steps:
        earlier = np.pad(np.maximum.accumulate(totals[-1]), ((step, 0), (0, 0)))
        totals.append(strength + earlier[:-step])
    last, phase = np.unravel_index(totals.pop().argmax(), strength.shape)
    buffers = [last]
    for total, step in zip(totals[::-1], steps[::-1], strict=True):
        buffers.insert(0, total[: buffers[0] - step + 1, phase].argmax())
    return np.asarray(np.array(buffers) * _BUFFER + phase * _BUFFER // strength.shape[1])


def _chirp_strength(heard: Floats, chirp: Floats) -> Floats:
    """A matched filter's power over that around it, with the axes (buffer, place in the buffer).

    Every sub-band has an equal say, or a narrow band of data would outdo a distant chirp.
    """
    n_buffers = -(-heard.shape[1] // _BUFFER)
    band = slice(*(hz * n_buffers * _BUFFER // RATE_HZ for hz in _CHIRP_HZ))
    spectra, sent = (scipy.fft.rfft(x, n_buffers * _BUFFER)[..., band] for x in (heard, chirp))
    whitened = spectra / np.sqrt(uniform_filter1d(abs(spectra) ** 2, n_buffers))
    matched = (whitened * np.sign(sent).conj()).reshape(len(heard), _SUB_BANDS, -1)
    power = abs(scipy.fft.ifft(matched)) ** 2
    contrast = power / uniform_filter1d(power, 60, mode="wrap")  # over 0.12 s
    return np.asarray(uniform_filter1d(contrast.mean(axis=(0, 1)), 3).reshape(n_buffers, -1))


def sent_in(samples: Floats) -> Sent | None:
    """The packet in a transmitted waveform, or None if its band is too narrow for a CIR."""
    periods = samples[_CHIRP + _PAUSE :].reshape(-1, _BLOCK + _GUARD)
    has_prefix = periods[:, _BLOCK:].any()
    spectra = scipy.fft.rfft(periods[:, _GUARD:] if has_prefix else periods[:, :_BLOCK]).real
    band = np.flatnonzero(abs(spectra[0]) > abs(spectra[0]).max() / 2)
    if len(band) < FEWEST_SUBCARRIERS:
        return None
    modem = packet_modem(int(band[0]), len(band), len(periods) - 1, bool(has_prefix))
    layout, symbols = modem.exact_layout, np.zeros((len(periods), modem.subcarriers), np.complex64)
    symbols[:, modem.carriers.data] = signs = np.sign(spectra[:, band])
    # The carrier's phase starts afresh with every block.
    turns = phasors(np.array(layout.blocks) * modem.carrier_hz / modem.bandwidth_hz)
    return Sent(modem, layout, [Payload(signs[1:].reshape(1, -1) > 0, symbols, turns)], "waveform")


@cache
def packet_modem(lowest: int, n_used: int, blocks: int, has_prefix: bool) -> Modem:
    """That of a packet on `n_used` subcarriers, of which the first is at `lowest` times 50 Hz.

    Its band holds the whole chirp, and its map picks out the packet's own subcarriers.

    A modem as narrow as the packet would time it on a scrap of the chirp, in samples that are
    longer than the guard, and make errors where the water made none.
    """
    is_used = np.isin(_BINS, lowest + np.arange(n_used))
    return Modem.build(
        {
            "carrier_hz": _BINS[len(_BINS) // 2] * _SPACING_HZ,
            "bandwidth_hz": len(_BINS) * _SPACING_HZ,
            "subcarriers": len(_BINS),
            "carrier_map": np.where(is_used, Role.DATA, Role.OTHER).tolist(),
            "guard": "cyclic" if has_prefix else "zeros",
            "guard_s": _GUARD / RATE_HZ,
            "training_interval": blocks,
            "blocks": blocks,
            "constellation": "bpsk",
            "chirp_s": _CHIRP / RATE_HZ,
            "chirp_hz": _CHIRP_HZ,
            "pause_s": _PAUSE / RATE_HZ,
            "postambles": 0,
            "offset_search": 0,  # the training block's estimate serves the data as it is
            "lead_taps": FEWEST_SUBCARRIERS - 1,
            "equaliser_share": max(0.5, FEWEST_SUBCARRIERS / n_used),
        }
    )
