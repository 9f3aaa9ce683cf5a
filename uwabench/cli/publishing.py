"""compare, submit and verify."""

from pathlib import Path
from typing import Annotated

import typer

from uwabench.cli.benchmark import Out
from uwabench.cli.options import Jobs

Model = Annotated[str, typer.Argument(metavar="MODEL", help="Its name on the leaderboard.")]


def compare(
    names: Annotated[
        list[str],
        typer.Argument(
            metavar="[RUN]... MODEL MODEL",
            help="The folders of runs, and two models. With no folder, the shipped results.",
        ),
    ],
    by_task: Annotated[bool, typer.Option("--by-task", help="Show every task too.")] = False,
) -> None:
    """Give the paired ratio of two models' errors, with its interval and p-value."""
    from uwabench.api import comparing

    if len(names) < 2 or (len(names) == 2 and Path(names[0], "results.npz").exists()):
        raise typer.BadParameter("Name two models, as in: uwabench compare results MyModel hybrid")
    *runs, first, second = names
    comparing.compare(runs or None, first, second).print(by_task=by_task)


def submit(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="The folders of runs.")],
    model: Model,
    out: Out,
    author: Annotated[
        str | None, typer.Option(help="Who made it.", show_default="Git's user.name")
    ] = None,
    link: Annotated[str | None, typer.Option(metavar="URL", help="A paper or a page.")] = None,
    name: Annotated[str | None, typer.Option(help="Another name for the leaderboard.")] = None,
    description: Annotated[
        str | None, typer.Option(help="One line.", show_default="from the class's docstring")
    ] = None,
    include: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Another file that the model reads. Repeatable."),
    ] = None,
    source: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model's file, if it has moved.")
    ] = None,
) -> None:
    """Make an entry for the leaderboard: a model's scores, source, versions, author and link."""
    from uwabench.api import submitting

    entry = submitting.submit(
        runs,
        model,
        out,
        author=author,
        link=link,
        name=name,
        description=description,
        include=include or (),
        source=source,
    )
    print(f"Wrote {out}: {entry.name} by {entry.author}, on {', '.join(entry.suites)}. It holds")
    print(*(f"  {file}" for file in ("entry.json", *entry.hashes)), sep="\n")
    print("All of it will be public. Check it with 'uwabench verify', then add the folder to")
    print("uwabench/results/entries/ in the repository, as CONTRIBUTING.md describes.")


def verify(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder that 'submit' wrote.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Run its code without asking.")] = False,
    tasks: Annotated[int, typer.Option(min=1, help="How many tasks of each suite to draw.")] = 3,
    tolerance: Annotated[float, typer.Option(help="The share by which a score may differ.")] = 0.01,
    record: Annotated[
        bool, typer.Option("--record", help="For maintainers: mark the entry as verified.")
    ] = False,
    jobs: Jobs = None,
) -> None:
    """Check an entry, and RUN ITS CODE to recompute a random sample of its tasks."""
    from uwabench.api import verifying

    table = verifying.verify(
        folder, yes=yes, tasks=tasks, tolerance=tolerance, record=record, jobs=jobs
    )
    print(verifying.table_text(table))
    print(f"Verified: every recomputed score is within {tolerance:.1%} of the entry's.")
    if record:
        print("The mark is in uwabench/results/verified.json. Commit that file.")
    else:
        print("The leaderboard shows it as verified once a maintainer repeats this with --record.")
