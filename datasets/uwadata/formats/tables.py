"""Delimited numeric text, as programs and spreadsheets save it."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, about, existing_file
from uwadata.output import PathLike

MAX_TEXT_BYTES = 2**29

_COMMENT_MARKS = ("#", "%", "!", "*", "//")
_LABEL = re.compile(r'[ "]*[#%!*]\w')
_FAULT = re.compile(r"#N/A|#[A-Z/0]+[!?]|###+[,;\t]")  # as a spreadsheet shows one
_NO_VALUE = {"na", "n/a", "#n/a", "null", "none"}
_MISSING = {"", "-", *_NO_VALUE}
_UNIT = re.compile(
    r"[(\[].*[)\]]|m|met(er|re)s|ft|feet|\w+/\w+|s|ms|utc|k?hz|db|dbar|psu|ppt|1e-3|c|celsius"
    r"|(°|deg(rees?)?)[ _]?([cf]|north|east)|%|-|",
    re.I,
)
_COUNTS = re.compile(r"(?:-?[0-9]{1,15}+\n)++")
_RULE = re.compile(r"\s*[-=_]{3}[-=_\s,;|]*")
# Thousands that cannot be taken for decimals: 1,500.5 or 1.500,5 or 1 500.
_GROUPED = re.compile(r"-?[1-9]\d{0,2}((,\d{3})+\.\d+|(\.\d{3})+,\d+|([\s']\d{3})+([.,]\d+)?)")
_GROUP_MARK = re.compile(r"[\s']|[.,](?=.*[.,])")


@dataclass(frozen=True)
class Table:
    """The columns of numbers in a file. An empty cell is NaN."""

    names: list[str] | None  # of the columns of `values`, if there is a header
    values: Array  # rows x columns, float64 or complex128
    places: Sequence[int]  # of the columns of `values` among all the file's, from 0
    text: Mapping[str, list[str]] = field(default_factory=dict)  # the columns of words, by name


@dataclass(frozen=True)
class _Line:
    number: int
    text: str

    @property
    def is_comment(self) -> bool:
        text = self.text.lstrip(' "')
        return text.startswith(_COMMENT_MARKS) and not _FAULT.match(text)

    def cells(self, delimiter: str | None) -> list[str]:
        if delimiter is None:
            return self.text.split()
        cells = next(csv.reader([self.text], delimiter=delimiter, skipinitialspace=True))
        return [cell.strip() for cell in cells]


def read_table(path: PathLike) -> Table:
    """Read UTF-8 text whose cells are parted by commas, semicolons, tabs or runs of spaces.

    A header is optional. Titles above it, comments and empty rows are passed over. Numbers may
    have decimal commas, and complex ones are spelled 1+2j or 1+2i.
    """
    with about(path):
        return parse_table(read_text(path))


def parse_table(text: str) -> Table:
    with _csv_errors():
        return _table(*_layout(_filled_lines(text)))


def parse_parts(head: str, rest: Iterable[str]) -> Iterator[Table]:
    """A long table, part by part. `head` settles its layout, and every part is whole lines."""
    with _csv_errors():
        names, rows, delimiter = _layout(_filled_lines(head))
        yield (first := _table(names, rows, delimiter))
        number, width = head.count("\n") + 1, first.values.shape[1]
        for text in rest:
            values = _clean_values(text, delimiter)
            if values is not None and values.shape[1] == width:
                yield replace(first, values=values)
            elif more := [line for line in _filled_lines(text, number) if not line.is_comment]:
                part = _table(names, [rows[-1], *more], delimiter)  # which must be like that row
                yield replace(part, values=part.values[1:])
            number += text.count("\n")


def _clean_values(text: str, delimiter: str | None) -> Array | None:
    """The values of lines that need no care, or None."""
    if _COUNTS.fullmatch(text):  # as a converter gives them; this is five times as fast
        return np.fromstring(text, np.int64, sep="\n")[:, None]
    # Among semicolons a point may mark thousands, which NumPy would take for decimals.
    return None if delimiter == ";" or text.isspace() else _loaded(text.split("\n"), delimiter)


@contextmanager
def _csv_errors() -> Iterator[None]:
    try:
        yield
    except csv.Error as error:
        raise UserError(str(error)) from error


def _filled_lines(text: str, first_number: int = 1) -> list[_Line]:
    return [
        _Line(number, line)
        for number, line in enumerate(text.split("\n"), start=first_number)
        if line.strip(' \t\xa0,;"') and not _RULE.fullmatch(line)
    ]


def _table(names: list[str] | None, rows: Sequence[_Line], delimiter: str | None) -> Table:
    values = _plain_values([row.text for row in rows], delimiter)
    if values is not None and (names is None or len(names) == values.shape[1]):
        return Table(names, values, range(values.shape[1]))
    return _cell_by_cell(rows, delimiter, names)


def read_text(path: PathLike) -> str:
    """A byte that is not UTF-8, such as an instrument's degree sign, becomes a placeholder."""
    path = existing_file(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(
            f"{path} is larger than {MAX_TEXT_BYTES // 2**20} MiB, the limit for text. "
            "Save it as MAT, NPZ or HDF5."
        )
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text. If it is a table, save it as CSV in UTF-8.")
    return text


def _layout(lines: list[_Line]) -> tuple[list[str] | None, list[_Line], str | None]:
    """The names, the rows and the delimiter. The last row is the model of what a row looks like."""
    content = [line for line in lines if not line.is_comment]
    if len(content) == 1 and not any(map(_is_number, re.split(r"[\s,;|]", content[0].text))):
        below = lines[lines.index(content[0]) + 1 :]
        content += [line for line in below if re.match(r'[ "]*#\d', line.text)]  # #1, #2, ...
    if not (upwards := [line for line in reversed(content) if re.search(r"\d", line.text)]):
        raise UserError("it holds no numbers.")
    delimiter = _delimiter(upwards[0], content)
    model = next((c for line in upwards if not _is_unfilled(c := line.cells(delimiter))), [])
    if not any(map(_is_number, model)):
        raise UserError(f"it does not end in a row of numbers: see line {upwards[0].number}.")
    plain = {line.number for line in content}

    def is_labelled(line: _Line) -> bool:  # as the row "#2,10,1500" is, which is no comment
        cells = line.cells(delimiter) if _LABEL.match(line.text) else []
        return len(cells) == len(model) and not _is_number(model[0]) and _is_row(cells, model)

    def rows_below(number: int) -> list[_Line]:
        return [x for x in lines if x.number > number and (x.number in plain or is_labelled(x))]

    k = next(k for k, line in enumerate(content) if _is_row(line.cells(delimiter), model))
    for line in content[:-1][max(k - 1, 0) : k + 1]:
        if _counts_columns(line.cells(delimiter), model):
            return line.cells(delimiter), rows_below(line.number), delimiter
    while k and _has_like_label(content[k - 1].cells(delimiter), model):
        k -= 1
    rows = rows_below(content[k - 1].number if k else 0)
    names, end = _header(lines[: lines.index(rows[0])], delimiter, rows[0].cells(delimiter))
    return names, rows_below(end) if end else rows, delimiter


def _delimiter(last: _Line, content: Sequence[_Line]) -> str | None:
    """What parts the cells. None stands for runs of spaces, and for a single column."""
    for mark in ";\t|":
        if len(last.cells(mark)) > 1:
            aligned = mark == "\t" and re.search(r"\d +[-\d.]+(\s|$)", last.text)
            return None if aligned and all(map(_is_number, last.text.split())) else mark
    words = last.text.split()
    if "," not in last.text or (len(words) > 1 and all(map(_is_number, words))):
        return None if '"' not in last.text or len(words) > 1 else ","
    # "0,25" is one number if no line has more cells and a header or a leading zero says so.
    if all(re.fullmatch(r"[^,]*|\s*-?\d+,\d+([eE][-+]?\d+)?\s*", line.text) for line in content):
        has_header = not _is_number(content[0].text) and len(content[0].text.split()) <= 2
        if has_header or any(re.search(r",0\d", line.text) for line in content):
            return None
    return ","


def _is_unfilled(cells: Sequence[str]) -> bool:
    """Whether this is a row without its numbers, such as "tx9.wav,n/a"."""
    return not any(map(_is_number, cells)) and any(cell.lower() in _MISSING for cell in cells)


def _is_row(cells: Sequence[str], model: Sequence[str]) -> bool:
    """Whether most of the cells that hold numbers in the model row hold one, or stand for one."""
    numeric = [k for k, cell in enumerate(model) if _is_number(cell)]
    found = [cells[k] for k in numeric if k < len(cells)]
    gaps = _MISSING if any(map(_is_number, found)) else _NO_VALUE  # a title has empty cells too
    fitting = [c for c in found if _is_number(c) or c.lower() in gaps or _FAULT.match(c)]
    return 2 * len(fitting) > len(numeric)


def _has_like_label(cells: Sequence[str], model: Sequence[str]) -> bool:
    """Whether a line without its numbers is a row all the same: tx1.wav above tx2.wav."""
    ours, theirs = ([re.sub(r"\d+", "0", cell) for cell in row] for row in (cells, model))
    labels = [k for k, cell in enumerate(model) if "0" in theirs[k] and not _is_number(cell)]
    return len(ours) == len(theirs) and any(ours[k] == theirs[k] for k in labels)


def _counts_columns(cells: Sequence[str], model: Sequence[str]) -> bool:
    """Whether this is a header such as pandas writes for a matrix: 0, 1, 2 and so on."""
    numbers = [cell for cell in cells if _is_number(cell)]
    least = 2 if any(isinstance(_number(cell), complex) for cell in model) else 8
    counts = ([str(first + k) for k in range(len(numbers))] for first in (0, 1))
    return len(numbers) >= least and numbers in counts


def _header(
    above: Sequence[_Line], delimiter: str | None, row: list[str]
) -> tuple[list[str] | None, int]:
    """The nearest line above `row` with a name for each column, and the last line of the header."""
    units: list[str] = []
    n_filled, end = _n_filled(row), 0
    # A comment can be the header, as NumPy writes it, but an ordinary line comes first.
    for line in sorted(above, key=lambda line: (line.is_comment, -line.number)):
        cells = _names(line, delimiter, len(row))
        filled = [cell for cell in cells if cell]
        has_numbers = any(_is_number(cell) and not _UNIT.fullmatch(cell) for cell in filled)
        if has_numbers and not line.is_comment and line is above[-1]:
            fits = len(filled) == n_filled and not filled[0][0].isalpha()
            if fits or all(map(_is_number, filled)) or (delimiter and len(filled) == n_filled):
                raise UserError(
                    f"line {line.number}, '{line.text[:40]}', is neither a header nor a whole "
                    "row of numbers. Mend it, or start it with # if it is a comment."
                )
        if has_numbers or len(cells) < n_filled or (delimiter is None and len(cells) != len(row)):
            continue
        if not units and all(map(_UNIT.fullmatch, cells)):
            units, end = cells, line.number
        elif len(filled) >= n_filled - 1 and cells[n_filled - 1]:
            named = zip(cells, units + [""] * len(cells), strict=False)
            names = [f"{name} ({unit.strip('()[]')})" if unit else name for name, unit in named]
            return names, 0 if line.is_comment else end or line.number
    return units or None, end


def _names(line: _Line, delimiter: str | None, width: int) -> list[str]:
    text = line.text.lstrip("#%!*/ ") if line.is_comment else line.text
    if delimiter is not None:
        return _Line(line.number, text).cells(delimiter) or [""]
    words = re.findall(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]])?', text)
    phrases = re.split(r"\s{2,}|\t", text.strip())
    return [name.strip('"') for name in (phrases if len(phrases) == width else words)]


def _plain_values(texts: Sequence[str], delimiter: str | None) -> Array | None:
    """The values by NumPy's parser, which is ten times faster, if every cell is a plain number."""
    is_complex = any("j" in text or "i" in text for text in texts)
    if delimiter != "," and not any("." in text for text in texts):
        texts = texts if _may_group(",", texts, delimiter) else [t.replace(",", ".") for t in texts]
    elif _may_group(".", texts, delimiter):
        return None
    spelled = (text.replace("i", "j") for text in texts)
    return _loaded(spelled, delimiter, complex if is_complex else float)


def _loaded(texts: Iterable[str], delimiter: str | None, dtype: type = float) -> Array | None:
    try:
        return np.loadtxt(texts, dtype, None, delimiter, quotechar='"', ndmin=2)
    except ValueError:
        return None


def _cell_by_cell(rows: Sequence[_Line], delimiter: str | None, names: list[str] | None) -> Table:
    grid = [[*map(_ungrouped, row.cells(delimiter))] for row in rows]
    width = max(len(names or ()), *map(len, grid))
    _check_widths(rows, grid, names)
    columns = list(zip(*(cells + [""] * (width - len(cells)) for cells in grid), strict=True))
    labels = (names or []) + [""] * width
    numbers: dict[int, Array] = {}
    text = {}
    for k, cells in enumerate(columns):
        if not any(cells) and not labels[k]:
            continue
        plain = _plain_values([(delimiter or " ").join(cells)], delimiter) if all(cells) else None
        if plain is not None and plain.size == len(rows):
            numbers[k] = plain[0]
            continue
        filled = [cell for cell in cells if cell.lower() not in _MISSING]
        if filled and not any(map(_is_number, filled)):
            text[labels[k] or f"column {k + 1}"] = list(cells)
            continue
        numbers[k] = _column(rows, cells)
        if filled and filled[0].endswith("%"):
            labels[k] = re.sub(r"%|percent|pct", "", labels[k], flags=re.I)  # now a fraction
    _check_decimal_marks(rows, [columns[k] for k in numbers], delimiter)
    values = np.column_stack([*numbers.values()])
    return Table(names and [labels[k] for k in numbers], values, [*numbers], text)


def _check_widths(rows: Sequence[_Line], grid: list[list[str]], names: list[str] | None) -> None:
    width, least = len(names or grid[0]), _n_filled(names or grid[0])
    for row, cells in zip(rows, grid, strict=True):
        if len(cells) < least or any(cells[width:]):
            raise UserError(
                f"line {row.number}, '{row.text[:40]}', has {len(cells)} cells where {least} are "
                "expected. If the file was cut short, copy it again; else mend that line."
            )


def _n_filled(cells: Sequence[str]) -> int:
    """The number of cells, less the empty ones at the end."""
    return max((k + 1 for k, cell in enumerate(cells) if cell), default=1)


def _column(rows: Sequence[_Line], cells: Sequence[str]) -> Array:
    values = []
    for row, cell in zip(rows, cells, strict=True):
        value = np.nan if cell.lower() in _MISSING else _number(cell)
        if value is None:
            raise UserError(f"line {row.number} has '{cell[:40]}' where a number belongs. Mend it.")
        values.append(value)
    return np.array(values)


def _check_decimal_marks(
    rows: Sequence[_Line], columns: Sequence[Sequence[str]], delimiter: str | None
) -> None:
    """Refuse numbers in which a comma or a point may mark thousands."""
    examples = []
    for mark in ",.":
        marked = (column for column in columns if mark in "".join(column))
        cells = (pair for column in marked for pair in zip(rows, column, strict=True))
        examples += [next((f"'{c}' in line {row.number}" for row, c in cells if mark in c), "")]
    if all(examples):
        raise UserError(
            f"it mixes commas and points in numbers ({' and '.join(examples)}). "
            "Save it with one decimal mark and no thousands separator."
        )
    texts = [*map(" ".join, columns)]
    # Three decimals throughout are a fixed format. Thousands show as 500 beside 1.000.
    is_uneven = any(len({"." in cell for cell in column if cell}) > 1 for column in columns)
    if _may_group(",", texts, delimiter) or (is_uneven and _may_group(".", texts, delimiter)):
        raise UserError(
            f"the mark in {''.join(examples)} could be for decimals or thousands. "
            "Save it with commas between cells, decimal points and no thousands separator."
        )


def _may_group(mark: str, texts: Sequence[str], delimiter: str | None) -> bool:
    """Whether `mark` could always be for thousands: a point among semicolons, or else a comma."""
    decimal = re.compile(rf"(?<!\d)0[{mark}]|\d{{4}}[{mark}]|[{mark}](?!\d{{3}}(?!\d))")
    marked = [text for text in texts if mark in text] if (mark == ".") == (delimiter == ";") else []
    return bool(marked) and not any(map(decimal.search, marked))


def _is_number(cell: str) -> bool:
    return _number(cell) is not None


def _ungrouped(cell: str) -> str:
    return _GROUP_MARK.sub("", cell) if _GROUPED.fullmatch(cell) else cell


def _number(cell: str) -> float | complex | None:
    text = _ungrouped(cell).replace(",", ".").replace("\N{MINUS SIGN}", "-")
    if "_" in text or cell.startswith(",") or cell.endswith(","):
        return None
    try:
        return float(text[:-1]) / 100 if text.endswith("%") else float(text)
    except ValueError:
        spelled = re.sub(r"\s*([-+])\s*", r"\1", text).replace("+-", "-")
    if not re.search(r"(\d\.?|nan|inf)[ij]\)?$", spelled, re.I):
        return None
    try:
        return complex(re.sub(r"[iI](?=\)?$)", "j", spelled))
    except ValueError:
        return None
