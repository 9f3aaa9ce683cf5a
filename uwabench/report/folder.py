"""A run's folder. Each file that goes there bears a mark, and no unmarked file is replaced."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from uwabench.report import paper_tables
from uwabench.report.board import Leaderboard
from uwabench.report.page import render_page
from uwabench.results.archive import RESULTS, RESULTS_FILE, write_records
from uwabench.scoring.tables import OVERALL_COLUMNS, TASK_COLUMNS
from uwadata.errors import UserError
from uwadata.output import whole_files

_MARKS = {
    RESULTS_FILE: RESULTS.member,
    "index.html": '<meta name="generator" content="uwabench">',
    "leaderboard.csv": ",".join(TASK_COLUMNS[:6]),
    "overall.csv": ",".join(OVERALL_COLUMNS[:6]),
    "paper-tables.md": paper_tables.MARK,
    "paper-tables.tex": paper_tables.MARK,
}


def check_folder(folder: Path) -> None:
    """Refuse, before any work, a folder that cannot be written or where something would be lost."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise UserError(f"{nearest} is not a folder that can be written. Name another with --out.")
    for name, mark in _MARKS.items():
        if (folder / name).exists() and not _bears(folder / name, mark):
            raise UserError(
                f"{folder / name} was not written by uwabench, and would be replaced. "
                "Move it, or name another folder with --out."
            )


def holds_another_run(folder: Path, runs: Sequence[Path]) -> bool:
    """Whether the page and tables of `runs` would disagree with the results in `folder`."""
    is_redrawn = {run.resolve() for run in runs} == {folder.resolve()}
    return (folder / RESULTS_FILE).exists() and not is_redrawn


def write_folder(board: Leaderboard, folder: Path, *, with_results: bool = True) -> None:
    """Replace all that an earlier run left in `folder`, or on any failure none of it."""
    check_folder(folder)  # again, as hours may have passed
    texts = {
        "leaderboard.csv": _csv(board.table),
        "overall.csv": _csv(board.overall),
        "index.html": render_page(board),
    }
    for standings in board.standings:
        if standings.suite.name == "paper":
            texts["paper-tables.md"] = paper_tables.markdown(standings)
            texts["paper-tables.tex"] = paper_tables.latex(standings)
    outdated = [name for name in _MARKS if with_results or name != RESULTS_FILE]
    with whole_files(folder, outdated) as scratch:
        if with_results:
            write_records(board.suites, scratch / RESULTS_FILE)
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8", errors="replace")


def _bears(path: Path, mark: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return mark.encode() in file.read(300)


def _csv(table: pd.DataFrame) -> str:
    """An apostrophe goes before any text that a spreadsheet would take for a formula."""
    inert = table.replace(r"^(\s*[=+\-@])", r"'\1", regex=True)
    return inert.to_csv(index=False, float_format="%.6g", lineterminator="\n")
