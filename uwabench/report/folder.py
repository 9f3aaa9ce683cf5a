"""A run's folder. Each file that goes there bears a mark, and no unmarked file is replaced."""

import csv
import io
import os
import shutil
from collections.abc import Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from uwabench.report import markup, suite_files
from uwabench.report.board import Leaderboard
from uwabench.report.figures import looks_in
from uwabench.report.page import render_page
from uwabench.report.paper_tables import paper_tables
from uwabench.report.suite_files import WRITTEN_BY
from uwabench.report.text import inert
from uwabench.results.archive import RESULTS, RESULTS_FILE, write_records
from uwabench.scoring.tables import OVERALL_COLUMNS, TASK_COLUMNS, Row
from uwadata.errors import UserError
from uwadata.output import SCRATCH_FOLDER, PathLike, whole_files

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


def new_folder(out: PathLike) -> Path:
    """For an export or an entry. It may hold only what a writer left that was killed outright."""
    folder = Path(out)
    abandoned = {each for each in folder.glob(".*/") if SCRATCH_FOLDER.fullmatch(each.name)}
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - abandoned):
        raise UserError(f"{folder} already holds something. Name a new folder.")
    for scratch in abandoned:
        shutil.rmtree(scratch)
    return folder


def holds_another_run(folder: Path, runs: Sequence[Path]) -> bool:
    """Whether the page and tables of `runs` would disagree with the results in `folder`."""
    is_redrawn = {run.resolve() for run in runs} == {folder.resolve()}
    return (folder / RESULTS_FILE).exists() and not is_redrawn


def write_folder(board: Leaderboard, folder: Path, *, with_results: bool = True) -> None:
    """Replace all that an earlier run left in `folder`, or on any failure none of it."""
    check_folder(folder)  # again, as hours may have passed
    files: dict[str, str | bytes] = {
        "leaderboard.csv": _csv(
            [r for each in board.standings for r in each.task_rows], TASK_COLUMNS
        ),
        "overall.csv": _csv([r for each in board.standings for r in each.overall], OVERALL_COLUMNS),
        "index.html": render_page(board),
    }
    looks = looks_in(board.standings)
    for standings in board.standings:
        files |= suite_files.suite_files(standings, looks)
        if sheets := paper_tables(standings):
            files["paper-tables.md"] = markup.markdown(sheets, standings.footnotes, WRITTEN_BY)
            files["paper-tables.tex"] = markup.latex(sheets, standings.footnotes, WRITTEN_BY)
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


def _csv(rows: Sequence[Row], names: Sequence[str]) -> str:
    columns = [_csv_cells([*map(attrgetter(name), rows)]) for name in names]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([names, *zip(*columns, strict=True)])
    return text.getvalue()


def _csv_cells(column: list[Any]) -> list[Any]:
    if column and isinstance(column[0], float):
        return [f"{value:.6g}" if value == value else "" for value in column]
    safe = {value: inert(value) for value in set(column) if isinstance(value, str)}
    return [*map(safe.get, column, column)]
