"""train and predict."""

import re
from pathlib import Path
from typing import Annotated

import typer

from uwabench.cli.options import Jobs, Output, Seed, Settings
from uwadata.errors import UserError
from uwadata.output import OutputKind

commands = typer.Typer()

Data = Annotated[str, typer.Argument(metavar="DATA", help="A built-in name or a file.")]
_HEADER = re.compile(
    rb"row(,packet)?(,block)?(,hydrophone)?(,time_s)?,ber_predicted(,ber_low,ber_high)?"
    rb"(,unfamiliar)?\r?\n"
)


def _holds_predictions(path: Path) -> bool:
    with path.open("rb") as file:
        return bool(_HEADER.match(file.read(200)))


PREDICTIONS_FILE = OutputKind("a table of predictions", _holds_predictions)


@commands.command()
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
    from uwabench.models.model_file import MODEL_FILE

    MODEL_FILE.check(output, [data])
    from uwabench.models import trained

    result = trained.train(data, model, seed=seed, jobs=jobs)
    result.save(output)
    seen = result.trained_on
    print(f"Wrote {model}, trained on {seen['rows']:,} {seen['kind']} rows, to {output}")


@commands.command()
def predict(
    data: Data,
    output: Output,
    model: Annotated[
        str,
        typer.Option(metavar="NAME|MODEL", help="A file from 'train', or a model that needs none."),
    ] = "pretrained",
    probe_level_db: Annotated[
        float | None,
        typer.Option(help="For CIRs from 'sound': the probe's power over the modem's."),
    ] = None,
    modem: Annotated[
        str | None,
        typer.Option(
            metavar="SITE|FILE",
            help="For CIRs from 'sound': a site or .toml file, whose modem is predicted for.",
            show_default="the default modem, in the probe's band",
        ),
    ] = None,
    settings: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Predict the BER of each row of DATA, and write a CSV file."""
    PREDICTIONS_FILE.check(output, [data, model, modem or data])
    if probe_level_db is None and (modem or settings):
        raise UserError("A modem needs --probe-level-db: the probe's power over the modem's.")
    from uwabench.data import load_data
    from uwabench.models import trained
    from uwabench.models.physics.soundings import for_modem
    from uwasim.support.settings import parse_settings

    predictor, dataset = trained.load_model(model), load_data(data, jobs=jobs)
    if probe_level_db is not None:
        changes = parse_settings(settings)
        dataset = for_modem(dataset, modem, probe_level_db=probe_level_db, settings=changes)
    table = trained.predict(dataset, predictor)
    with PREDICTIONS_FILE.writing(output) as scratch:
        table.to_csv(scratch, index=False)
    print(f"Wrote {len(table):,} predictions to {output}")
    if "unfamiliar" in table and (n_flagged := table["unfamiliar"].sum()):
        print(
            f"{n_flagged:,} of the rows are unlike anything that the model was trained on, "
            "so trust them less. The column 'unfamiliar' marks them."
        )
