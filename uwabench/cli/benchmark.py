"""run, leaderboard, export and score."""

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from uwabench.cli.options import Cluster, Jobs, Settings
from uwadata.errors import UserError

if TYPE_CHECKING:
    from uwabench.report.board import Leaderboard


RESULTS = Path("results")
Task = Annotated[str, typer.Argument(help="A task, such as in-domain/space08-sim.")]
Out = Annotated[Path, typer.Option("--out", "-o", metavar="DIR", help="The folder to write.")]
Data = Annotated[
    list[str] | None,
    typer.Option("--data", metavar="DATA", help="A built-in name or a file. Repeatable."),
]
Packets = Annotated[
    int | None, typer.Option(min=2, help="Shrink each simulated dataset to this many packets.")
]
Waveform = Annotated[bool, typer.Option("--waveform", help="The model uses waveform features.")]
Dev = Annotated[bool, typer.Option("--dev", help="Use development data, on which to tune.")]


def run(
    tasks: Annotated[
        list[str] | None,
        typer.Argument(metavar="SUITE|TASK", help="See 'uwabench list'.", show_default="quick"),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|file.py:Class",
            help="A model to rank, with any parameters: 'file.py:Class(width=64)'. Repeatable.",
            show_default="all built in",
        ),
    ] = None,
    data: Data = None,
    out: Out = RESULTS,
    sweep: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=V1,V2,...", help="What stress sweeps. Repeatable."),
    ] = None,
    settings: Settings = None,
    packets: Packets = None,
    seed: Annotated[int, typer.Option(min=0, max=2**32 - 1, help="The models' first seed.")] = 0,
    seeds: Annotated[
        int, typer.Option(min=1, help="Train with this many seeds, for one entry with their mean.")
    ] = 1,
    dev: Dev = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Continue an interrupted run of your own models.")
    ] = False,
) -> None:
    """Train and rank models, and write the leaderboard."""
    from uwabench.api import benchmark
    from uwasim.support.settings import parse_settings

    board = benchmark.run(
        tasks or (),
        models=model or (),
        data=tuple(data or ()),
        out=out,
        seed=seed,
        seeds=seeds,
        dev=dev,
        packets=packets,
        sweeps=_parse_sweeps(sweep or []),
        settings=parse_settings(settings or []),
        jobs=jobs,
        cluster=cluster,
        resume=resume,
    )
    _show(board, out)


def leaderboard(
    runs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="RUN", help="Folders of runs.", show_default="shipped results"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="DIR",
            help="The folder to write.",
            show_default="results, or leaderboard if results holds another run",
        ),
    ] = None,
) -> None:
    """Show the shipped results, or rank finished runs together."""
    from uwabench.api import benchmark
    from uwabench.report.folder import holds_another_run

    runs = runs or []
    out = out or (Path("leaderboard") if holds_another_run(RESULTS, runs) else RESULTS)
    _show(benchmark.leaderboard(*runs, out=out), out)


def export(
    task: Task,
    out: Out = Path("export"),
    data: Data = None,
    packets: Packets = None,
    waveform: Waveform = False,
    dev: Dev = False,
) -> None:
    """Write a task's training and test files, for a model in any language."""
    from uwabench.api import exchange

    exchange.export(task, out, data=tuple(data or ()), packets=packets, waveform=waveform, dev=dev)
    print(f"Wrote {out}. Its README.txt says what to do next.")


def score(
    task: Task,
    predictions: Annotated[list[Path], typer.Argument(help="One CSV, or one for each fold.")],
    name: Annotated[str | None, typer.Option(help="The model's name.")] = None,
    out: Out = RESULTS,
    data: Data = None,
    packets: Packets = None,
    waveform: Waveform = False,
    own_training_data: Annotated[
        bool, typer.Option("--own-training-data", help="The model saw other data too.")
    ] = False,
    dev: Dev = False,
) -> None:
    """Rank predictions for an exported task beside the baselines."""
    from uwabench.api import exchange

    board = exchange.score(
        task,
        predictions,
        name=name,
        data=tuple(data or ()),
        packets=packets,
        waveform=waveform,
        own_training_data=own_training_data,
        dev=dev,
        out=out,
    )
    _show(board, out)


def _parse_sweeps(texts: list[str]) -> dict[str, list[str]]:
    sweeps: dict[str, list[str]] = {}
    for text in texts:
        key, _, listed = (part.strip() for part in text.partition("="))
        if not (values := re.findall(r"\[.*?\]|[^,\s][^,]*", listed)):
            raise UserError(
                f"--sweep takes a key and values, as in sea.wind_m_s=2,8, not '{text}'."
            )
        sweeps.setdefault(key, []).extend(map(str.strip, values))
    return sweeps


def _show(board: "Leaderboard", out: Path) -> None:
    board.print()
    print(f"Wrote {out / 'index.html'} and {out / 'leaderboard.csv'}")
