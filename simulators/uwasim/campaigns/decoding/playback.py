"""The sound file to play: a modem's packets with known bits."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
import soundfile

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError, counted
from uwadata.output import OutputKind, PathLike
from uwadata.progress import track
from uwasim.campaigns.decoding.passband import at_passband, check_rate, preamble_spectrum
from uwasim.campaigns.decoding.sent import Payload, Sent, preamble_search, seeded
from uwasim.link.modem import Modem
from uwasim.link.stream import Starts
from uwasim.scenario.reading import load_modem
from uwasim.support.numerics import phasors

USUAL_PACKETS = 50
MAX_RATE_HZ = 10**7
MAX_SAMPLES = 2**31 - 2**10  # that a WAV file holds
MAX_PACKET_SAMPLES = 2**27
_RATES_HZ = 48_000 * 2 ** np.arange(8)
_USABLE = 0.42  # of its rate, up to which a sound card is flat
_PEAK = 0.8  # of full scale, as the converter's output peaks between the samples
_AUTHOR = "uwabench waveform"


def _is_ours(path: Path) -> bool:
    try:
        with soundfile.SoundFile(path) as file:
            return bool(file.software.startswith(_AUTHOR))
    except soundfile.LibsndfileError:
        return False


WAVEFORM_FILE = OutputKind("a waveform", _is_ours, (".wav",))


def waveform(
    modem: Modem | PathLike,
    output: PathLike,
    *,
    rate_hz: int | None = None,
    packets: int = USUAL_PACKETS,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
) -> str:
    """Write a modem's packets as a WAV file, to play under water and then `decode`.

    The file is mono and has 16 bits a sample. Packets are 0.7 s apart, or three blocks if that is
    longer, and their bits repeat after at most 100 packets. It may be played in a loop.

    Parameters
    ----------
    modem
        A `Modem`, a site's name, or a `.toml` file with a `[modem]` table.
    output
        The `.wav` file to write. It replaces only a file that this function wrote.
    rate_hz
        The file's sample rate. By default it is the lowest of 48, 96, 192 kHz and so on that holds
        the modem's band.
    packets
        How many packets to write.
    seed
        Chooses the bits. `decode` needs the same seed and the same modem.
    settings
        Keys of the modem to override, such as `{"modem.blocks": 4}`.

    Returns
    -------
    str
        A line that describes the file.

    Examples
    --------
    >>> uwabench.waveform("space08-sim", "tx.wav", packets=2, settings={"modem.blocks": 4})
    '2 packets of ... s with seed 0, ... s at 48000 Hz'
    """
    WAVEFORM_FILE.check(output)
    sent = seeded(load_modem(modem, settings or {}), seed)
    preamble_search(sent.modem)  # so that nothing is played that could not be found
    top_hz = sent.modem.carrier_hz + sent.modem.bandwidth_hz / 2
    rate_hz = int(_RATES_HZ[top_hz <= _USABLE * _RATES_HZ][0]) if rate_hz is None else rate_hz
    if not (0 < rate_hz <= MAX_RATE_HZ and rate_hz == int(rate_hz) and packets >= 1):
        raise UserError(
            f"The rate must be a whole number of Hz up to {MAX_RATE_HZ:,}, and there must be at "
            "least one packet."
        )
    check_rate(rate_hz, sent.modem, "the file")
    n_samples = round((sent.interval_s or 0) * rate_hz)
    if n_samples > MAX_PACKET_SAMPLES or n_samples * packets > MAX_SAMPLES:
        raise UserError(
            f"{packets:,} packets of {n_samples:,} samples are too many for a WAV file. Lower "
            "--packets, --rate or modem.blocks, and play the file in a loop."
        )
    payloads = sent.payloads[:packets]
    peak = max(bursts.peak for payload in payloads for bursts in _bursts(sent, payload))
    try:
        with (
            WAVEFORM_FILE.writing(output) as scratch,
            soundfile.SoundFile(scratch, "w", int(rate_hz), 1, "PCM_16", format="WAV") as file,
        ):
            file.software = _AUTHOR
            for packet in track(range(packets), "Writing"):
                samples = _packet(sent, payloads[packet % len(payloads)], rate_hz, n_samples)
                file.write(samples * (_PEAK / peak))
    except soundfile.LibsndfileError as error:  # which says only "System error"
        raise OSError(f"Cannot write {output}: the disk is full, failing or read-only.") from error
    return (
        f"{counted(packets, 'packet')} of {sent.packet_s:.3g} s with seed {seed}, "
        f"{packets * n_samples / rate_hz:.1f} s at {rate_hz:g} Hz"
    )


class _Bursts(NamedTuple):
    """Periodic signals, each of which is sent from `before` its start to `after` it."""

    spectra: Complexes
    starts: Starts
    before: float
    after: float

    @property
    def peak(self) -> float:
        rising = scipy.fft.fftshift(self.spectra, axes=-1)
        return 4 * float(abs(scipy.fft.ifft(rising, 4 * rising.shape[-1])).max())


def _bursts(sent: Sent, payload: Payload) -> tuple[_Bursts, _Bursts]:
    """The preambles and the blocks, at the levels that a simulation gives them."""
    modem, layout = sent.modem, sent.layout
    blocks = payload.symbols * (modem.subcarriers * modem.carriers.block_energy**-0.5)
    return (
        _Bursts(preamble_spectrum(modem), layout.preambles, 0, layout.preamble_samples),
        _Bursts(blocks, layout.blocks, layout.prefix, layout.symbol_samples),
    )


def _packet(sent: Sent, payload: Payload, rate_hz: float, n_samples: int) -> Floats:
    """With half of the gap on each side, so that a file that is looped keeps its rhythm."""
    modem, samples = sent.modem, np.zeros(n_samples, np.float32)
    silent = (n_samples - round(sent.packet_s * rate_hz)) // 2
    for spectra, starts, before, after in _bursts(sent, payload):
        starts_s = np.array(starts) / modem.bandwidth_hz
        ends_s = np.add.outer([-before / modem.bandwidth_hz, after / modem.bandwidth_hz], starts_s)
        firsts, stops = np.ceil(ends_s * rate_hz).astype(int)
        running = spectra * phasors(modem.carrier_hz * starts_s)[:, None]  # the carrier's phase
        firsts_s = firsts / rate_hz - starts_s
        bursts = at_passband(running, modem, rate_hz, firsts_s, int(np.max(stops - firsts)))
        for first, stop, burst in zip(silent + firsts, silent + stops, bursts.real, strict=True):
            samples[first:stop] += burst[: stop - first]
    return samples
