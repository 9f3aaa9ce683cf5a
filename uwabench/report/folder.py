"""A run's folder. Each file that goes there bears a mark, and no unmarked file is replaced."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from uwabench.report import markup, suite_files
from uwabench.report.board import Leaderboard
from uwabench.report.page import render_page
from uwabench.report.paper_tables import paper_tables
from uwabench.report.suite_files import WRITTEN_BY
from uwabench.report.text import inert
from uwabench.results.archive import RESULTS, RESULTS_FILE, write_records
from uwabench.scoring.tables import OVERALL_COLUMNS, TASK_COLUMNS
from uwadata.errors import UserError
from uwadata.output import whole_files

_MARKS = {
    RESULTS_FILE: RESULTS.member,
    "index.html": '<meta name="generator" content="uwabench">',
    "leaderboard.csv": ",".join(TASK_COLUMNS[:6]),
    "overall.csv": ",".join(OVERALL_COLUMNS[:6]),
    "paper-tables.md": WRITTEN_BY,
    "paper-tables.tex": WRITTEN_BY,
}


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder that cannot be written or where something would be lost."""
    for place in (folder, *(folder / name for name in suite_files.FOLDERS)):
        nearest = next(path for path in (place, *place.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise UserError(
                f"{nearest} is not a folder that can be written. Name another with --out."
            )
    _refuse_others(folder, [*_MARKS, *filter(suite_files.POSSIBLE_NAME.fullmatch, _inner(folder))])


def holds_another_run(folder: Path, runs: Sequence[Path]) -> bool:
    """Whether the page and tables of `runs` would disagree with the results in `folder`."""
    is_redrawn = {run.resolve() for run in runs} == {folder.resolve()}
    return (folder / RESULTS_FILE).exists() and not is_redrawn


def write_folder(board: Leaderboard, folder: Path, *, with_results: bool = True) -> None:
    """Replace all that an earlier run left in `folder`, or on any failure none of it."""
    check_folder(folder)  # again, as hours may have passed
    files: dict[str, str | bytes] = {
        "leaderboard.csv": _csv(board.table),
        "overall.csv": _csv(board.overall),
        "index.html": render_page(board),
    }
    for standings in board.standings:
        files |= suite_files.suite_files(standings, board.looks)
        if sheets := paper_tables(standings):
            files["paper-tables.md"] = markup.markdown(sheets, standings.notes, WRITTEN_BY)
            files["paper-tables.tex"] = markup.latex(sheets, standings.notes, WRITTEN_BY)
    _refuse_others(folder, files)
    outdated = [name for name in _MARKS if with_results or name != RESULTS_FILE]
    outdated += [name for name in _inner(folder) if _is_ours(folder, name)]
    with whole_files(folder, outdated) as scratch:
        if with_results:
            write_records(board.suites, scratch / RESULTS_FILE)
        for name, content in files.items():
            (scratch / name).parent.mkdir(exist_ok=True)
            data = content.encode(errors="replace") if isinstance(content, str) else content
            (scratch / name).write_bytes(data)


def _inner(folder: Path) -> list[str]:
    """Whatever lies among the suites' tables and figures."""
    return [f"{sub}/{path.name}" for sub in suite_files.FOLDERS for path in folder.glob(f"{sub}/*")]


def _refuse_others(folder: Path, names: Iterable[str]) -> None:
    for name in names:
        if (folder / name).exists() and not _is_ours(folder, name):
            raise UserError(
                f"{folder / name} was not written by uwabench, and would be replaced. "
                "Move it, or name another folder with --out."
            )


def _is_ours(folder: Path, name: str) -> bool:
    path = folder / name
    mark = _MARKS.get(name) or suite_files.mark_of(path)
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return mark.encode() in file.read(300)


def _csv(table: pd.DataFrame) -> str:
    texts = table.select_dtypes(exclude=["number", "bool"])
    safe = texts.map(lambda value: inert(value) if isinstance(value, str) else value)
    return table.assign(**safe).to_csv(index=False, float_format="%.6g", lineterminator="\n")
