"""Each suite's tables and figures, as files for a paper."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePath, PurePosixPath

from uwabench.report import conditions, figures, markup, rankings
from uwabench.report.plots.figure import whole_picture
from uwabench.report.plots.looks import Looks
from uwabench.report.plots.pdf import pdf
from uwabench.report.plots.svg import svg
from uwabench.report.standings import Standings
from uwabench.tasks.families import CUSTOM, SUITES
from uwadata.provenance import digest

FOLDERS = ("tables", "figures")
WRITTEN_BY = "Written by uwabench"
_MOST_COLUMNS = 6
_SUITE = "|".join(map(re.escape, [*SUITES, CUSTOM]))
# Which of these a run will write is not known until it ends.
POSSIBLE_NAME = re.compile(
    rf"tables/({_SUITE})-((overall|by-kind|by-task)\.(md|tex)|by-condition\.csv)"
    rf"|figures/({_SUITE})-({'|'.join(figures.KINDS)})(_.*)?\.(pdf|svg)"
)


def mark_of(path: PurePath) -> str:
    """What one of these files holds near its start. A copy under another name is not ours."""
    if path.suffix == ".csv" and POSSIBLE_NAME.fullmatch(f"{path.parent.name}/{path.name}"):
        return ",".join(conditions.CSV_COLUMNS)
    return f"{WRITTEN_BY}, whose next run replaces it ({digest(path.name)[:12]})"


def suite_files(standings: Standings, looks: Looks) -> dict[str, str | bytes]:
    """By their paths in the run's folder."""
    return dict([*_tables(standings), *_figures(standings, looks)])


def _tables(standings: Standings) -> Iterator[tuple[str, str]]:
    suite = standings.suite
    tables = {"overall": [rankings.overall(standings).without_details()]}
    if len(standings.group_scores) > 1:
        tables["by-kind"] = rankings.by_kind(standings).in_parts(_MOST_COLUMNS)
    if len(suite.tasks) > 1:
        tables["by-task"] = rankings.by_task(standings).in_parts(_MOST_COLUMNS)
    stem = f"tables/{_slug(suite.name)}"
    for name, sheets in tables.items():
        titled = [replace(sheet, title=f"{sheet.title} (suite {suite.name})") for sheet in sheets]
        for suffix, write in ((".md", markup.markdown), (".tex", markup.latex)):
            path = f"{stem}-{name}{suffix}"
            yield path, write(titled, standings.footnotes, mark_of(PurePosixPath(path)))
    yield f"{stem}-by-condition.csv", conditions.conditions_csv(standings)


def _figures(standings: Standings, looks: Looks) -> Iterator[tuple[str, str | bytes]]:
    models, taken = figures.featured(standings), set()
    for name, kind in figures.KINDS.items():
        for figure in kind.make(standings, looks):
            stem = f"figures/{_slug(standings.suite.name)}-{name}"
            stem += f"_{_slug(figure.choice)}" * bool(figure.choice)
            stem += f"-{digest(figure.choice)[:6]}" * (stem in taken)
            taken.add(stem)
            caption = figure.caption + " These are development data." * standings.suite.dev
            picture = whole_picture(replace(figure, caption=caption), models, looks)
            as_pdf, as_svg = (PurePosixPath(stem + suffix) for suffix in (".pdf", ".svg"))
            yield str(as_pdf), pdf(picture, mark_of(as_pdf))
            yield str(as_svg), f"<!-- {mark_of(as_svg)} -->\n{svg(picture, caption)}\n"


def _slug(name: str) -> str:
    """A name that every file system and LaTeX take."""
    return re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:80] or "x"
