"""`uwabench fetch`, `replay` and `sound`: data from recordings."""

from pathlib import Path
from typing import Annotated

import typer

from uwabench.cli.options import (
    Jobs,
    Output,
    RecordingKind,
    SampleRate,
    Seed,
    Settings,
    VariableName,
)
from uwadata.errors import UserError


def fetch(
    name: Annotated[
        str | None, typer.Argument(help="Such as aquaapp or blue_1. Leave it out to list them.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="FOLDER", help="A path or URL that holds a copy.")
    ] = None,
) -> None:
    """Download the AquaApp recordings and decode them, or a public channel for replay."""
    from uwabench.api.fetching import fetch, overview

    if name is None:
        print(overview())
        return
    for path in fetch(name, mirror=mirror, report=lambda line: print(line, flush=True)):
        print(path)


def replay(
    channel: Annotated[
        str, typer.Argument(help="A uwa-channels or Watermark file or folder, or a fetched name.")
    ],
    output: Output,
    snr: Annotated[
        tuple[float, float], typer.Option(metavar="LOW HIGH", help="The range of SNRs, in dB.")
    ] = (5.0, 25.0),
    passes: Annotated[int, typer.Option(min=1, help="SNRs for each stretch of the recording.")] = 5,
    noise: Annotated[
        str | None,
        typer.Option(
            help="A uwa-channels noise file, 'ambient' or 'white'.",
            show_default="a fetched channel's own, else ambient",
        ),
    ] = None,
    hydrophone: Annotated[
        list[int] | None,
        typer.Option(help="One to replay, counting from 0. Repeatable.", show_default="all"),
    ] = None,
    packets: Annotated[int | None, typer.Option(min=1, help="Use only the first so many.")] = None,
    settings: Settings = None,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Send the modem's waveform through a measured channel, for CIR and BER pairs."""
    from uwadata.files import dataset_file, save
    from uwasim.campaigns.replay.replay import replay, replay_inputs
    from uwasim.support.settings import parse_settings

    dataset_file("replayed").check(output, replay_inputs(channel, noise))
    data = replay(
        channel,
        noise=noise,
        snr_db=snr,
        passes=passes,
        hydrophones=hydrophone,
        settings=parse_settings(settings),
        packets=packets,
        seed=seed,
        jobs=jobs,
    )
    save(data, output)
    print(data.provenance.description)
    print(
        f"Wrote {len(data):,} replayed rows in {data.columns['packet'][-1] + 1} packets to {output}"
    )


def sound(
    recording: Annotated[
        Path, typer.Argument(help="WAV, FLAC, or an array in a MAT, NumPy or text file.")
    ],
    output: Output,
    probe: Annotated[Path | None, typer.Option(help="A WAV file of one transmission.")] = None,
    chirp: Annotated[
        tuple[float, float, float] | None,
        typer.Option(metavar="START_HZ STOP_HZ SECONDS", help="The probe, if it is a chirp."),
    ] = None,
    sweep: Annotated[str, typer.Option(help="linear, hyperbolic or logarithmic.")] = "linear",
    taps: Annotated[
        int | None, typer.Option(help="Length of each CIR.", show_default="by the probe")
    ] = None,
    max_speed: Annotated[
        float, typer.Option(help="The highest closing speed to search, in m/s.")
    ] = 5.0,
    min_interval: Annotated[
        float | None, typer.Option(help="Least seconds between transmissions, if known.")
    ] = None,
    keep_clipped: Annotated[
        bool, typer.Option("--keep-clipped", help="Store clipped transmissions too.")
    ] = False,
    kind: RecordingKind = "measured",
    sample_rate: SampleRate = None,
    variable: VariableName = None,
) -> None:
    """Find each transmission of a probe in a recording, and estimate its CIR on every channel."""
    from uwadata.files import dataset_file, save
    from uwasim.campaigns.sounding.probe import Probe
    from uwasim.campaigns.sounding.sound import sound

    sent = Probe.chirp(*chirp, sweep) if chirp else probe
    if sent is None or (probe and chirp):
        raise UserError("Give either --probe FILE.wav or --chirp START_HZ STOP_HZ SECONDS.")
    dataset_file(kind).check(output, [recording, probe or recording])
    data = sound(
        recording,
        sent,
        taps=taps,
        max_speed_m_s=max_speed,
        min_interval_s=min_interval,
        keep_clipped=keep_clipped,
        kind=kind,
        sample_rate_hz=sample_rate,
        variable=variable,
    )
    save(data, output)
    print(data.provenance.description)
    print(f"Wrote {len(data):,} {kind} rows of {data.cir.shape[1]} taps to {output}")
