"""A table as it is shown, before it becomes HTML, Markdown, LaTeX or lines in a terminal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from uwabench.report.entries import Entry


class Column(NamedTuple):
    """A column that `is_detail` is left out unless the reader asks for it."""

    heading: str
    meaning: str = ""
    is_text: bool = False
    is_detail: bool = False


class Cell(NamedTuple):
    text: str
    bold: bool = False
    entry: Entry | None = None  # of the model that the cell names
    shade: float | None = None  # the skill, in a heat map


Cells = Sequence[Cell]


@dataclass(frozen=True)
class Sheet:
    """`blocks` holds the rows under each subheading. `legend` says how to read them."""

    title: str
    columns: Sequence[Column]
    blocks: Mapping[str, Sequence[Cells]]
    legend: str = ""

    def only(self, kept: Sequence[int]) -> "Sheet":
        """With just the columns of these numbers."""
        blocks = {
            name: [[row[k] for k in kept] for row in rows] for name, rows in self.blocks.items()
        }
        return Sheet(self.title, [self.columns[k] for k in kept], blocks, self.legend)

    def without_details(self) -> "Sheet":
        return self.only([k for k, column in enumerate(self.columns) if not column.is_detail])

    def in_parts(self, most: int) -> list["Sheet"]:
        """Narrower sheets, each with the first column and at most `most` of the others."""
        others = range(1, len(self.columns))
        return [self.only([0, *others[k : k + most]]) for k in range(0, len(others), most)]


def tagged(cell: Cell) -> str:
    """The cell's text, with the tag of any model that it names."""
    return f"{cell.text} ({cell.entry.tag})" if cell.entry and cell.entry.tag else cell.text
