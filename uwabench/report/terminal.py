"""A suite's tables in the terminal."""

import sys
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from uwabench.report import rankings
from uwabench.report.markup import heading_lines
from uwabench.report.sheet import Sheet, tagged
from uwabench.report.standings import Standings
from uwabench.report.text import printable

_LOG_WIDTH = 160
_GAP = "  "
_OWN_STYLE = "bold cyan"


def console(**options: Any) -> Console:
    """One that takes no markup, as names come from users, and that does not fold a log's lines."""
    width = None if sys.stdout.isatty() else _LOG_WIDTH
    return Console(markup=False, emoji=False, highlight=False, width=width, **options)


def print_standings(standings: Standings, to: Console) -> None:
    to.print(Text("\n").join(_lines(standings, to.width)), soft_wrap=True)


def _lines(standings: Standings, width: int) -> Iterator[Text]:
    suite, n_tasks = standings.suite, len(standings.suite.tasks)
    data = ", ".join(f"{data.name} ({data.kind})" for data in standings.datasets)
    tasks = f"{n_tasks} tasks" if n_tasks > 1 else suite.tasks[0].name
    yield Text(printable(f"{suite.name}: {tasks} on {data}"))
    overall = rankings.overall(standings).without_details()
    for sheet in filter(None, [overall, rankings.breakdown(standings)]):
        for part in _parts_that_fit(sheet, width):
            yield from _table(part)
    for line in ("", overall.legend, *standings.notes, *standings.problems, ""):
        yield Text(printable(line))
    if own := [row for row in standings.ranked if row.own]:  # last, where the eye lands
        for row in own:
            yield Text(printable(f"Your {row.model} {standings.place_text(row)}."), _OWN_STYLE)
        yield Text()


def _widths(sheet: Sheet) -> list[int]:
    rows = [row for block in sheet.blocks.values() for row in block]
    return [
        max(
            map(
                cell_len, [*heading_lines(column.heading), *(printable(tagged(r[k])) for r in rows)]
            )
        )
        for k, column in enumerate(sheet.columns)
    ]


def _parts_that_fit(sheet: Sheet, width: int) -> list[Sheet]:
    """Each part repeats the columns up to the models' names."""
    widths = [each + len(_GAP) for each in _widths(sheet)]
    repeated = list(range(sheet.columns.index(rankings.MODEL) + 1))
    parts = [[*repeated]]
    for k in range(len(repeated), len(widths)):
        if parts[-1] != repeated and sum(widths[j] for j in (*parts[-1], k)) > width + len(_GAP):
            parts.append([*repeated])
        parts[-1].append(k)
    return [sheet.only(part) for part in parts]


def _table(sheet: Sheet) -> Iterator[Text]:
    widths = _widths(sheet)

    def line(texts: Sequence[str], style: str = "") -> Text:
        cells = []
        for text, width, column in zip(texts, widths, sheet.columns, strict=True):
            space = " " * (width - cell_len(text))
            cells.append(text + space if column.is_text else space + text)
        return Text(_GAP.join(cells).rstrip(), style)

    yield from (Text(), Text(printable(sheet.title), "bold"), Text())
    from_below = (reversed(heading_lines(column.heading)) for column in sheet.columns)
    yield from map(line, reversed([*zip_longest(*from_below, fillvalue="")]))
    yield Text(_GAP.join("-" * width for width in widths), "dim")
    for number, (heading, rows) in enumerate(sheet.blocks.items()):
        if heading != rankings.MAIN_LEAGUE:
            yield Text("\n" * bool(number) + heading, "dim")
        for row in rows:
            yield line([printable(tagged(cell)) for cell in row], _OWN_STYLE * row[0].bold)
