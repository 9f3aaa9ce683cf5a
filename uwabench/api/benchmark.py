"""Running the benchmark, and showing the results of runs."""

import contextlib
import logging
import re
from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

from uwabench.report.board import Leaderboard
from uwabench.report.folder import check_folder, holds_another_run, write_folder
from uwabench.report.text import printable
from uwabench.results.archive import read_run
from uwabench.results.merging import merge
from uwabench.results.shipped import ShippedResults, shipped_suites
from uwabench.scoring.records import SuiteRecord, TaskRecord
from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike, as_paths

if TYPE_CHECKING:
    from uwabench.tasks.catalogue import DataChoice
    from uwabench.tasks.stress import Sweeps

Runs = Leaderboard | PathLike | Sequence[PathLike]

_log = logging.getLogger("uwabench")


def run(
    tasks: str | Sequence[str] = (),
    *,
    models: object = (),
    data: "DataChoice" = (),
    out: PathLike | None = None,
    seed: int = 0,
    seeds: int = 1,
    dev: bool = False,
    packets: int | None = None,
    sweeps: "Sweeps | None" = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
) -> Leaderboard:
    """Train models on suites or tasks, and rank them.

    Parameters
    ----------
    tasks
        The name of a suite or a task, or a list of them; `uwabench list` shows the names. The
        default is the suite `quick`, or with `data` their in-domain and transfer tasks.
    models
        One model, a list, or a dictionary that names them. A model is a built-in name,
        "file.py:Class", a class or an object, and a name may end in parameters: "cnn(kernel=7)".
        By default every built-in model runs. If you give only your own, they are ranked beside
        the baselines.
    data
        Data to use in place of the suite's own: a built-in name, a file or a `Dataset`, a list of
        them, or a dictionary that names them.
    out
        The folder for the page, the tables, the figures and the results file. Without it, no
        files are written.
    seed, seeds
        The models' first seed, and how many seeds to train with. Each model is one entry, with
        the mean of its seeds' scores. The seeds change neither the data nor the splits.
    dev
        Use development data, on which to tune. `quick` always does.
    packets
        Shrink each simulated dataset to this many packets.
    sweeps
        For `stress`: the values to try for each key, such as `{"sea.wind_m_s": [2, 8]}`.
    settings
        For `stress`: the scenario keys that set the nominal conditions, with their values.
    jobs
        The number of processes. The default is one for each core.
    cluster
        The address of a Dask scheduler, whose workers then do the work.
    resume
        Continue an interrupted run into `out`. Otherwise your own models are fitted afresh.

    Returns
    -------
    A `Leaderboard`, with the scores and ranks on each task and overall.

    Examples
    --------
    >>> data = {"sea": uwabench.simulate("space08-sim", packets=2, jobs=1)}
    >>> board = uwabench.run("future/sea", models="dummy", data=data, jobs=1)
    >>> board.overall[["model", "rank", "tasks_missing"]]
       model  rank  tasks_missing
    0  dummy     1              0
    """
    # These bring the simulator, which `leaderboard` and `compare` should not wait for.
    from uwabench.running.cache import open_cache
    from uwabench.running.evaluation import evaluate
    from uwabench.running.lineup import Lineup
    from uwabench.tasks.catalogue import Catalogue, by_name
    from uwabench.tasks.suites import build_suites

    if out is not None:
        check_folder(Path(out))
    elif resume:
        raise UserError("A run is known by its folder: give 'resume' the same 'out' as before.")
    if not isinstance(seeds, Integral) or seeds < 1:
        raise UserError(f"'seeds' is how many seeds to train with, such as 3, not {seeds!r}.")
    lineup = Lineup.of(models)
    catalogue = Catalogue(
        by_name(data), packets, settings=settings or {}, jobs=jobs, cluster=cluster, dev=dev
    )
    suites = build_suites([tasks] if isinstance(tasks, str) else tasks, catalogue, sweeps or {})
    with open_cache(out, resume) as cache:
        shipped, chosen = ShippedResults(), range(int(seed), int(seed) + int(seeds))
        board = Leaderboard(
            [evaluate(suite, lineup, shipped, cache, chosen, jobs, cluster) for suite in suites]
        )
        if out is not None:
            write_folder(board, Path(out))
    return board


def leaderboard(*runs: PathLike | Sequence[PathLike], out: PathLike | None = None) -> Leaderboard:
    """Rank the results of finished runs together, or give the shipped results.

    Runs of one model that differ only in their seeds are pooled. Runs that did a task on
    different data cannot be ranked together, and are refused.

    Parameters
    ----------
    runs
        The folders that `run` or `score` wrote, one by one or in a list. With none, the result is
        the shipped leaderboard: the baselines and the submitted entries.
    out
        The folder for the page, the tables and the figures. Without it, no files are written.

    Returns
    -------
    A `Leaderboard`.

    Examples
    --------
    >>> board = uwabench.leaderboard()
    >>> [suite.name for suite in board.suites]
    ['core', ...]
    """
    folders = [folder for each in runs for folder in as_paths(each)]
    if runs and not folders:
        raise UserError("The list of runs is empty. For the shipped results, give no list.")
    if out is not None:
        check_reports_folder(Path(out), folders)
    board = Leaderboard(suites_of(folders) if folders else shipped_suites())
    if not board.suites:
        raise UserError("No results are shipped with this copy. Name the folder of a run.")
    if out is not None:
        write_folder(board, Path(out), with_results=False)
    return board


def suites_of(runs: Runs) -> list[SuiteRecord]:
    if isinstance(runs, Leaderboard):
        return runs.suites
    return merge(suite for folder in as_paths(runs) for suite in read_run(folder))


def entry_named(name: str, suites: Sequence[SuiteRecord]) -> str:
    """The entry with results that `name` means, which may be spelt as it was for `--model`."""
    tasks = [task for suite in suites for task in suite.tasks]
    known = {model: None for task in tasks for model in task.results}
    spelt, file = name, ""
    if name not in known:
        from uwabench.running.calls import parse_model
        from uwabench.running.entrants import own_name

        with contextlib.suppress(UserError):
            file, call = parse_model(name)
            spelt = own_name(str(call)) if file else str(call)
    versions = [each for each in known if re.fullmatch(rf"{re.escape(spelt)}( \(\d+\))?", each)]
    if file and len(versions) > 1:
        return _version_from(Path(file).expanduser().resolve(), versions, tasks)
    if spelt in known:
        if others := ", ".join(printable(each) for each in versions if each != spelt):
            _log.warning(f"{printable(spelt)} is the first of its name. There is also {others}.")
        return spelt
    for task in tasks:
        if absence := task.absences.get(spelt):
            raise UserError(f"{spelt} has no result. On {task.name}: {printable(absence.reason)}")
    raise unknown_name("model in these results", name, map(printable, known))


def _version_from(file: Path, versions: Sequence[str], tasks: Sequence[TaskRecord]) -> str:
    """Of several entries with one name, the one that was run from this file."""
    sources = {m: t.results[m].source for t in tasks for m in versions if m in t.results}
    found = [model for model, source in sources.items() if source and Path(source.file) == file]
    if len(found) != 1:
        names = ", ".join(map(printable, versions))
        raise UserError(f"{file} may mean any of {names}, in the order given. Name one of those.")
    return found[0]


def check_reports_folder(out: Path, runs: Sequence[Path]) -> None:
    check_folder(out)
    if holds_another_run(out, runs):
        raise UserError(
            f"{out} holds a run, whose page and tables would be replaced by others. "
            "Name another folder with --out."
        )
