"""`uwabench waveform` and `decode`: CIR and BER pairs from a trial of one's own."""

from pathlib import Path
from typing import Annotated

import typer

from uwabench.cli.options import Output, RecordingKind, SampleRate, Seed, Settings, VariableName

_MODEM = "A site, or a .toml file with a modem table."


def waveform(
    modem: Annotated[str, typer.Argument(help=_MODEM)],
    output: Output,
    rate: Annotated[
        int | None,
        typer.Option(
            metavar="HZ",
            help="The file's sample rate.",
            show_default="48, 96 or 192 kHz, as the band needs",
        ),
    ] = None,
    packets: Annotated[int, typer.Option(min=1, help="How many to send.")] = 50,
    seed: Seed = 0,
    settings: Settings = None,
) -> None:
    """Write a modem's packets as a WAV file, to play under water and then decode."""
    from uwasim.campaigns.decoding.playback import waveform
    from uwasim.support.settings import parse_settings

    keys = parse_settings(settings)
    written = waveform(modem, output, rate_hz=rate, packets=packets, seed=seed, settings=keys)
    print(f"Wrote {written} to {output}")


def decode(
    recordings: Annotated[
        list[Path], typer.Argument(help="WAV, FLAC, MAT, NumPy or text files, or folders of them.")
    ],
    modem: Annotated[str, typer.Option(help=_MODEM)],
    output: Output,
    seed: Annotated[
        int | None,
        typer.Option(min=0, help="The seed that 'waveform' was given.", show_default="0"),
    ] = None,
    sent: Annotated[
        list[Path] | None,
        typer.Option(
            help="In place of a seed, the transmitted waveform or symbols. For one to each "
            "recording, repeat it or give a folder."
        ),
    ] = None,
    settings: Settings = None,
    sample_rate: SampleRate = None,
    variable: VariableName = None,
    sent_sample_rate: Annotated[
        float | None, typer.Option(metavar="HZ", help="The sample rate of the --sent file.")
    ] = None,
    sent_variable: Annotated[
        str | None, typer.Option(metavar="NAME", help="The array to read in the --sent file.")
    ] = None,
    keep_clipped: Annotated[
        bool, typer.Option("--keep-clipped", help="Store clipped packets too.")
    ] = False,
    kind: RecordingKind = "measured",
) -> None:
    """Find a modem's packets in recordings, and decode them into CIR and BER pairs."""
    from uwadata.files import dataset_file, save
    from uwasim.campaigns.decoding.decode import decode, paired_files
    from uwasim.support.settings import parse_settings

    paths, sources = paired_files(recordings, sent)
    dataset_file().check(output, [*paths, *sources])  # the kind is not yet certain
    data = decode(
        recordings,
        modem,
        seed=seed,
        sent=sources or None,
        settings=parse_settings(settings),
        rate_hz=sample_rate,
        variable=variable,
        sent_rate_hz=sent_sample_rate,
        sent_variable=sent_variable,
        keep_clipped=keep_clipped,
        kind=kind,
    )
    save(data, output)
    print(data.provenance.description)
    print(
        f"Wrote {len(data):,} {data.provenance.kind} rows with a mean BER of "
        f"{data.columns['ber'].mean():.4f} to {output}"
    )
