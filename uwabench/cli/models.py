"""train and predict."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from uwabench.cli.options import Jobs, Output, Seed, Settings
from uwadata.output import OutputKind

if TYPE_CHECKING:
    import pandas as pd


Data = Annotated[str, typer.Argument(metavar="DATA", help="A built-in name or a file.")]
_HEADER = re.compile(
    rb"row(,packet)?(,block)?(,hydrophone)?(,time_s)?,ber_predicted(,ber_low,ber_high)?"
    rb"(,unfamiliar)?(,ber)?(,ber_\w+,failure_\w+,goodput_\w+)*(,best_mode,best_goodput)?\r?\n"
)


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_HEADER.match(file.read(1000)))


PREDICTIONS_FILE = OutputKind("a table of predictions", _holds_predictions)


def _fact(text: str, metavar: str | None = None, *names: str) -> Any:
    return typer.Option(
        *names, help=text, metavar=metavar, rich_help_panel="How the CIRs were measured"
    )


def _number_or_name(text: str | None) -> float | str | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        return text


def train(
    data: Data,
    model: Annotated[str, typer.Option(metavar="NAME", help="See 'uwabench list'.")],
    output: Output,
    seed: Seed = 0,
    jobs: Jobs = None,
) -> None:
    """Train a built-in model on every row of DATA, and write it to a file.

    The model 'pretrained' is fine-tuned, for which a few packets are enough.
    """
    from uwabench.models.base import MODEL_FILE

    MODEL_FILE.output.check(output, [data])
    from uwabench.prediction import trained

    result = trained.train(data, model, seed=seed, jobs=jobs)
    result.save(output)
    seen = result.trained_on
    print(f"Wrote {model}, trained on {seen['rows']:,} {seen['kind']} rows, to {output}")


def predict(
    data: Data,
    output: Output,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|MODEL", help="A file from 'train', or a model that needs none."),
    ] = "pretrained",
    mode: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|all",
            help="Add the BER, failures and goodput of a mode such as 16qam-3/4. May be repeated.",
        ),
    ] = None,
    block_s: Annotated[
        float | None,
        typer.Option(help="For the goodput of --mode: the seconds of a block and its guard."),
    ] = None,
    earlier_blocks: Annotated[
        bool, typer.Option(help="Let the model read the blocks before each one in its packet.")
    ] = True,
    bandwidth_hz: Annotated[float | None, _fact("The band that the modem fills.")] = None,
    carrier_hz: Annotated[float | None, _fact("The carrier, for real CIRs at passband.")] = None,
    pilots: Annotated[int | None, _fact("The pilots in a block.")] = None,
    equaliser_taps: Annotated[int | None, _fact("The taps that the equaliser uses.")] = None,
    constellation: Annotated[str | None, _fact("bpsk, qpsk or 16qam.", "NAME")] = None,
    raw: Annotated[
        bool, _fact("Each row is the receiver's estimate from one block.", None, "--raw")
    ] = False,
    noise_power: Annotated[
        str | None,
        _fact("For denoised rows: mean |h|^2 of the quietest taps, before that.", "POWER|NAME"),
    ] = None,
    averaged: Annotated[int | None, _fact("Each row is the mean of so many blocks.")] = None,
    modelled: Annotated[bool, _fact("The rows never held noise.", None, "--modelled")] = False,
    snr_db: Annotated[
        str | None, _fact("For rows that are not raw: signal over ambient noise.", "DB|NAME")
    ] = None,
    sir_db: Annotated[
        str | None, _fact("For modelled rows: signal over interference, or inf.", "DB|NAME")
    ] = None,
    spectrum: Annotated[
        str | None, _fact("The rows are frequency responses, in this order.", "fft|rising|no")
    ] = None,
    modem: Annotated[
        str | None, _fact("A site or .toml file, whose modem is predicted for.", "SITE|FILE")
    ] = None,
    settings: Settings = None,
    probe_level_db: Annotated[
        float | None, _fact("For CIRs from 'sound': the probe's power over the modem's.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Predict the BER of each row of DATA, and write a CSV file.

    Where DATA does not say how its CIRs were measured, the command asks.
    """
    PREDICTIONS_FILE.check(output, [data, model, modem or data])
    from uwabench.prediction import predicting
    from uwasim.support.settings import parse_settings

    table = predicting.predict(
        data,
        model,
        modes=mode,
        block_s=block_s,
        earlier_blocks=earlier_blocks,
        jobs=jobs,
        bandwidth_hz=bandwidth_hz,
        carrier_hz=carrier_hz,
        pilots=pilots,
        equaliser_taps=equaliser_taps,
        constellation=constellation,
        raw=raw,
        modelled=modelled,
        averaged=averaged,
        snr_db=_number_or_name(snr_db),
        sir_db=_number_or_name(sir_db),
        noise_power=_number_or_name(noise_power),
        spectrum=spectrum,
        modem=modem,
        settings=parse_settings(settings),
        probe_level_db=probe_level_db,
    )
    with PREDICTIONS_FILE.writing(output) as scratch:
        table.to_csv(scratch, index=False)
    print(f"Wrote {len(table):,} predictions to {output}")
    _print_summary(table)


def _print_summary(table: "pd.DataFrame") -> None:
    if "ber" in table and len(table):
        ber = table["ber"]
        mae, plain = (
            (ber - guess).abs().mean() for guess in (table["ber_predicted"], ber.median())
        )
        print(f"The MAE is {mae:.3g}. Answering with the data's own median would give {plain:.3g}.")
    if "best_mode" in table and len(table):
        shares = table["best_mode"].value_counts(normalize=True)
        listed = ", ".join(f"{mode} in {share:.0%}" for mode, share in shares.items())
        print(f"The best mode is {listed} of the rows.")
        if len(means := table.filter(regex="^goodput_").mean().dropna()):
            print("With one mode for all the rows, the mean goodput in bit/s is:")
            print(*(f"  {column:<20}{mean:>8,.0f}" for column, mean in means.items()), sep="\n")
    if "unfamiliar" in table and (n_flagged := table["unfamiliar"].sum()):
        print(
            f"{n_flagged:,} of the rows are unlike anything that the model was trained on, "
            "so trust them less. The column 'unfamiliar' marks them."
        )
