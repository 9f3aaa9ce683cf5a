"""A model's errors on each pair of training and test data, as a grid of shaded cells."""

from uwabench.report.plots.shapes import LETTER_WIDTH, SOFT, Box, Label, Picture, Shape, text_width
from uwabench.report.sheet import Sheet
from uwabench.report.text import shortened

_ROW_HEIGHT, _TOP, _MOST_LETTERS = 26, 72, 36
_BETTER, _WORSE = (33, 125, 200), (214, 69, 49)
_DEEPEST, _EMPTY = 0.6, "#f5f7f9"
_KEY = (-1, -0.5, 0, 0.5, 1)


def heat_map(sheet: Sheet) -> Picture:
    """From the table that the page shows."""
    rows = [row for block in sheet.blocks.values() for row in block]
    origins = [shortened(row[0].text, _MOST_LETTERS) for row in rows]
    targets = [column.heading.replace(" (", "\n(").split("\n") for column in sheet.columns[1:]]
    left = 36 + max(map(text_width, origins))
    width = 6 + LETTER_WIDTH * min(max(9, *(len(lines[0]) for lines in targets)), _MOST_LETTERS)
    right, bottom = left + width * len(targets), _TOP + _ROW_HEIGHT * len(rows)
    shapes: list[Shape] = [
        Label(6, 16, sheet.title, "start", is_bold=True),
        Label((left + right) / 2, 35, "Tested on"),
        Label(16, (_TOP + bottom) / 2, "Trained on", is_turned=True),
    ]
    for column, lines in enumerate(targets):
        for k, line in enumerate(reversed(lines[:2])):
            x, text = left + width * (column + 0.5), shortened(line, _MOST_LETTERS)
            shapes.append(Label(x, _TOP - 6 - 14 * k, text, colour=SOFT))
    for k, (origin, row) in enumerate(zip(origins, rows, strict=True)):
        y = _TOP + _ROW_HEIGHT * k
        shapes.append(Label(left - 6, y + 17, origin, "end", SOFT))
        for column, cell in enumerate(row[1:]):
            shapes += _cell(left + width * column, y, width, cell.text, cell.shade)
    shapes.append(Label(54, bottom + 29, "Skill", "end"))
    for k, skill in enumerate(_KEY):
        shapes += _cell(60 + 44 * k, bottom + 12, 44, f"{skill:g}", skill)
    return Picture(max(right + 6, 420), bottom + 44, shapes)


def shade(skill: float) -> str:
    """Blue where a model beats the dummy, and red where it loses. The alpha says by how much."""
    alpha = round(255 * _DEEPEST * min(abs(skill), 1))
    return f"#{bytes([*(_BETTER if skill > 0 else _WORSE), alpha]).hex()}"


def _cell(x: float, y: float, width: float, text: str, skill: float | None) -> list[Shape]:
    colour = _EMPTY
    if skill is not None:
        *levels, alpha = bytes.fromhex(shade(skill)[1:])
        colour = f"#{bytes(255 - (255 - level) * alpha // 255 for level in levels).hex()}"
    box = Box(x + 1, y + 1, width - 2, _ROW_HEIGHT - 2, colour)
    return [box, Label(x + width / 2, y + 17, text)]
