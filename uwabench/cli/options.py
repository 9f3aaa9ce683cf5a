"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from uwadata.provenance import Kind

Output = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Seed = Annotated[int, typer.Option(min=0, max=2**63 - 1, help="Seed of every random draw.")]
Jobs = Annotated[
    int | None, typer.Option(min=1, help="How many processes to use.", show_default="one a core")
]
Cluster = Annotated[
    str | None, typer.Option(help="Address of a Dask scheduler to work on.", metavar="ADDRESS")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Override a scenario's key. Repeatable."),
]
SampleRate = Annotated[
    float | None, typer.Option(metavar="HZ", help="The sample rate, if the file does not state it.")
]
VariableName = Annotated[
    str | None, typer.Option(metavar="NAME", help="The array to read, if the file has several.")
]
RecordingKind = Annotated[
    Kind, typer.Option(help="What the data are, if not a recording made in water.")
]
