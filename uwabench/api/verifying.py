"""Checking a submitted entry, by running its code on tasks that are drawn at random."""

import contextlib
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib import metadata
from operator import attrgetter
from pathlib import Path

import numpy as np
import pandas as pd

from uwabench.report.text import printable
from uwabench.results.merging import changes_by_seed, on_same_data
from uwabench.results.shipped import standard_suites
from uwabench.results.submissions import SOURCE, Entry, mark, read_entry
from uwabench.running.cache import library_versions, open_cache
from uwabench.running.entrants import Model, resolve_model
from uwabench.running.evaluation import evaluate
from uwabench.running.lineup import Lineup
from uwabench.scoring.records import MEANS, Result, SuiteRecord, TaskRecord
from uwabench.scoring.tables import Rows, ranked_rows
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.suites import build_suites
from uwadata.errors import UserError
from uwadata.output import PathLike

_CHANCE = random.SystemRandom()  # which no file of the entry can steer
_SHARES = ["pearson", "coverage", "failed_share"]  # whose changes are not taken as relative


def verify(
    folder: PathLike,
    *,
    yes: bool = False,
    tasks: int = 3,
    tolerance: float = 0.01,
    record: bool = False,
    jobs: int | None = None,
) -> pd.DataFrame:
    """Check an entry's files and data, then RUN ITS CODE, with your rights, on some of its tasks.

    It raises a `UserError` if a check fails.

    Parameters
    ----------
    folder
        The folder that `submit` wrote.
    yes
        Run the code without asking. Where there is no terminal to ask on, this is needed.
    tasks
        How many tasks of each suite to draw.
    tolerance
        The share by which a score may differ. Networks may need more on another processor.
    record
        For maintainers: store the outcome, so that the leaderboard shows the entry as verified.
    jobs
        The number of processes. The default is one for each core.

    Returns
    -------
    A data frame with a row for each task that was recomputed. It has the `submitted` and the
    `recomputed` score, and the largest relative `change` in any score.

    Examples
    --------
    >>> list(uwabench.verify("net", yes=True))  # doctest: +SKIP
    ['task', 'metric', 'submitted', 'recomputed', 'change']
    """
    if tasks < 1 or not 0 <= tolerance <= 0.25:
        raise UserError("Verify at least one task, with a tolerance from 0 to 0.25.")
    entry = read_entry(Path(folder))
    sample = [
        task
        for suite in _claimed_suites(entry)
        for task in _CHANCE.sample(suite.tasks, min(tasks, len(suite.tasks)))
    ]
    sample = list({task.identity: task for task in sample}.values())
    _ask(entry, Path(folder), len(sample), yes)
    with _loaded(entry, Path(folder)) as model:
        table = pd.DataFrame([_recomputed(entry, model, task, jobs) for task in sample])
    differing = table[~(table["change"] <= tolerance)]
    if record:
        how = {"tasks": list(table["task"]), "tolerance": tolerance, "versions": library_versions()}
        mark(entry, how if differing.empty else None)
    if not differing.empty:
        raise UserError(
            f"Not verified: the entry's code does not give its scores to within {tolerance:.1%}.\n"
            f"{table_text(differing)}{_other_versions(entry)}"
        )
    return table


def table_text(table: pd.DataFrame) -> str:
    formats = dict.fromkeys(["submitted", "recomputed"], "{:#.4g}".format)
    return table.to_string(index=False, formatters={**formats, "change": "{:.2%}".format})


def _claimed_suites(entry: Entry) -> list[SuiteRecord]:
    """Each is complete and on the right data, as far as its files can show."""
    standard = {suite.name: suite for suite in standard_suites()}
    for name in entry.manifest.suites:
        if name not in standard:
            raise UserError(f"The entry is for {name!r}, which is not a standard suite.")
        entry.results(standard[name])
    return [standard[name] for name in entry.manifest.suites]


def _ask(entry: Entry, folder: Path, n_tasks: int, yes: bool) -> None:
    print(
        f"{entry.manifest.name} by {entry.manifest.author} is complete, and on the right data.\n"
        f"To recompute {n_tasks} of its tasks, verify runs the entry's code, in {folder / SOURCE}. "
        "That code can do anything that you can, so read it first, or use a throwaway machine.",
        file=sys.stderr,
    )
    if yes:
        return
    if not (sys.stdin and sys.stdin.isatty()):
        raise UserError("Nothing was run, as there is no terminal to ask on. To agree, give --yes.")
    print("Run it? [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise UserError("Nothing was run, and the entry is not verified.")


@contextlib.contextmanager
def _loaded(entry: Entry, folder: Path) -> Iterator[Model]:
    """From a copy of the files that were hashed, so that the model cannot litter the entry."""
    with tempfile.TemporaryDirectory(prefix="uwabench-") as name:
        copy = Path(name, "entry")
        shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("__pycache__"))
        if read_entry(copy).digest != entry.digest:
            raise UserError("The entry changed while it was being checked.")
        try:
            with contextlib.chdir(copy / SOURCE):
                model = resolve_model(
                    f"{copy / SOURCE / entry.manifest.file}:{entry.manifest.call}"
                )
        except UserError as error:
            cause = printable(str(error).replace(str(copy), str(folder)))
            raise UserError(f"Not verified: {cause}{_other_versions(entry)}") from error
        yield replace(model, deterministic=False)


def _recomputed(
    entry: Entry, model: Model, task: TaskRecord, jobs: int | None
) -> dict[str, object]:
    claimed = entry.scores[task.identity]
    # A model that claims to need no seed must give its scores with any.
    seeds: Sequence[int] = [_CHANCE.randrange(2**31)] if claimed.deterministic else claimed.seeds
    (suite,) = build_suites([task.name], Catalogue({}, jobs=jobs), {})
    with open_cache() as cache:
        record = evaluate(suite, Lineup((model,), alone=True), lambda _: {}, cache, seeds, jobs)
    (done,) = record.tasks
    if not on_same_data(task, done):
        raise UserError(f"This copy of uwabench gives other data for {task.name} than it ships.")
    if model.name not in done.results:
        reason = printable(done.absences[model.name].reason)
        if "FileNotFoundError" in reason:
            reason += " Submit any file that it reads with --include."
        raise UserError(f"Not verified: it failed on {task.name}. {reason}{_other_versions(entry)}")
    again = done.results[model.name].model_copy(update={"seeds": claimed.seeds})
    if again.league != claimed.league:
        raise UserError(
            f"Not verified: it is ranked as '{claimed.league}', but is '{again.league}'."
        )
    both = record.with_tasks([task.with_entries({"submitted": claimed, "recomputed": again})])
    (rows,), _ = ranked_rows(both)
    metric = task.spec.metric.name
    return {
        "task": task.name,
        "metric": metric,
        **{name: getattr(rows[name], metric) for name in ("submitted", "recomputed")},
        "change": max(*changes_by_seed(task, again, claimed), *_changes(rows, claimed, again)),
    }


def _changes(rows: Rows, claimed: Result, again: Result) -> Iterator[float]:
    """Of every other score that a table shows, but for the timings."""
    columns = list(dict.fromkeys([*MEANS, *_SHARES, "size"]))
    scores = np.array([attrgetter(*columns)(rows[n]) for n in ("submitted", "recomputed")], float)
    before, now = (dict(zip(columns, row, strict=True)) for row in scores)
    scales = {**now, "bias": now["mae"], **dict.fromkeys(_SHARES, 1.0)}
    triples = [(before[name], now[name], scales[name]) for name in columns]
    triples += zip(claimed.fold_mae, again.fold_mae, again.fold_mae, strict=True)
    for old, new, scale in triples:
        if np.isnan(old) or np.isnan(new):
            yield 0.0 if np.isnan(old) and np.isnan(new) else np.inf
        else:
            yield abs(old - new) / max(scale, 1e-9)


def _other_versions(entry: Entry) -> str:
    here = {each.name.lower(): each.version for each in metadata.distributions() if each.name}
    others = [
        f"{name} {version} (here {here.get(name.lower(), 'missing')})"
        for name, version in entry.manifest.versions.items()
        if name != "python" and here.get(name.lower()) != version
    ]
    return f"\nIt was run with {', '.join(others)}." if others else ""
