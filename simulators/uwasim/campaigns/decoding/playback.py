"""The sound file to play: a modem's packets with known bits."""

import math
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import soundfile

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.output import OutputKind, PathLike
from uwadata.progress import track
from uwasim.campaigns.decoding.passband import at_passband, check_rate, passband_preamble
from uwasim.campaigns.decoding.sent import Payload, Sent, preamble_search, seeded
from uwasim.link.modem import Modem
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
    """Write a modem's packets as a WAV file to play, and return a line that describes it.

    Args:
        modem: A `Modem`, a site's name, or a .toml file with a [modem] table.
        rate_hz: By default the lowest of 48, 96, 192 kHz and so on that holds the modem's band.
        seed: Chooses the bits. `decode` needs the same seed and modem.
        settings: Keys to override, such as {"modem.blocks": 4}.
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
    peak = max(abs(_packet(sent, payload, rate_hz, n_samples)).max() for payload in payloads)
    with (
        WAVEFORM_FILE.writing(output) as scratch,
        soundfile.SoundFile(scratch, "w", int(rate_hz), 1, "PCM_16", format="WAV") as file,
    ):
        file.software = _AUTHOR
        for packet in track(range(packets), "Writing"):
            samples = _packet(sent, payloads[packet % len(payloads)], rate_hz, n_samples)
            file.write(samples * (_PEAK / peak))
    return (
        f"{packets:,} packets of {sent.packet_s:.3g} s with seed {seed}, "
        f"{packets * n_samples / rate_hz:.1f} s at {rate_hz:g} Hz"
    )


def _packet(sent: Sent, payload: Payload, rate_hz: float, n_samples: int) -> Floats:
    """With half of the gap on each side, so that a file that is looped keeps its rhythm."""
    modem, layout = sent.modem, sent.layout
    samples = np.zeros(n_samples, np.float32)
    ratio, silent = rate_hz / modem.bandwidth_hz, (n_samples - round(sent.packet_s * rate_hz)) // 2

    def add(start: float, burst: np.ndarray, first: int) -> None:
        carrier = phasors(np.array([start * modem.carrier_hz / modem.bandwidth_hz]))
        samples[silent + first :][: len(burst)] += (burst * carrier).real

    for start in layout.preambles:
        first = math.ceil(start * ratio)
        add(start, passband_preamble(modem, rate_hz, (first - start * ratio) / rate_hz), first)
    level = modem.subcarriers * modem.carriers.block_energy**-0.5
    for start, symbols in zip(layout.blocks, level * payload.symbols, strict=True):
        first, stop = (math.ceil((start + n) * ratio) for n in (-layout.prefix, modem.subcarriers))
        first_s = (first - start * ratio) / rate_hz
        add(start, at_passband(symbols, modem, rate_hz, first_s, stop - first), first)
    return samples
