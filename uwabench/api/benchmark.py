"""Running the benchmark, and showing the results of runs."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from uwabench.report.board import Leaderboard
from uwabench.report.folder import check_folder, holds_another_run, write_folder
from uwabench.results.archive import RESULTS_FILE, read_records
from uwabench.results.merging import merge
from uwabench.results.shipped import ShippedResults, shipped_suites
from uwabench.running.cache import open_cache
from uwabench.running.evaluation import evaluate
from uwabench.running.lineup import Lineup
from uwabench.scoring.records import SuiteRecord
from uwabench.tasks.catalogue import Catalogue, DataChoice, by_name
from uwabench.tasks.stress import Sweeps
from uwabench.tasks.suites import build_suites
from uwadata.errors import UserError
from uwadata.output import PathLike


def run(
    tasks: str | Sequence[str] = (),
    *,
    models: object = (),
    data: DataChoice = (),
    out: PathLike | None = None,
    seed: int = 0,
    packets: int | None = None,
    sweeps: Sweeps | None = None,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
) -> Leaderboard:
    """Rank models on suites or tasks: `quick`, or the in-domain and transfer tasks of `data`.

    `models` and `data` are each one item, a list, or a dictionary that names its items. A model is
    a built-in name, "file.py:Class", a class or an object. With none, every built-in model runs;
    with only your own, they are set beside the baselines. `seed` is the models', as the data and
    splits are fixed. `packets` shrinks simulated data. `sweeps` (key to values) and `settings`
    (the nominal conditions) are for `stress`. Files are written only if `out` names a folder.
    Your own models are fitted afresh, unless `resume` continues an interrupted run into `out`.
    """
    if out is not None:
        check_folder(Path(out))
    elif resume:
        raise UserError("A run is known by its folder: give 'resume' the same 'out' as before.")
    lineup = Lineup.of(models)
    catalogue = Catalogue(
        by_name(data), packets, settings=settings or {}, jobs=jobs, cluster=cluster
    )
    suites = build_suites([tasks] if isinstance(tasks, str) else tasks, catalogue, sweeps or {})
    with open_cache(out, resume) as cache:
        how = (lineup, ShippedResults(), cache, int(seed), jobs, cluster)
        board = Leaderboard([evaluate(suite, *how) for suite in suites])
        if out is not None:
            write_folder(board, Path(out))
    return board


def leaderboard(*runs: PathLike | Sequence[PathLike], out: PathLike | None = None) -> Leaderboard:
    """The results in the folders `runs`, ranked together, or with no folder the shipped ones.

    The folders may come one by one or in a list. `out` gets the page and the tables.
    """
    lists = ([each] if isinstance(each, str | os.PathLike) else each for each in runs)
    folders = [Path(folder) for listed in lists for folder in listed]
    if runs and not folders:
        raise UserError("The list of runs is empty. For the shipped results, give no list.")
    if out is not None:
        check_reports_folder(Path(out), folders)
    suites = [suite for run in folders for suite in read_records(run / RESULTS_FILE, SuiteRecord)]
    board = Leaderboard(merge(suites) if suites else shipped_suites())
    if not board.suites:
        raise UserError("No results are shipped with this copy. Name the folder of a run.")
    if out is not None:
        write_folder(board, Path(out), with_results=False)
    return board


def check_reports_folder(out: Path, runs: Sequence[Path]) -> None:
    check_folder(out)
    if holds_another_run(out, runs):
        raise UserError(
            f"{out} holds a run, whose page and tables would be replaced by others. "
            "Name another folder with --out."
        )
