"""Sheets as Markdown and as LaTeX. Whatever a user wrote stays text."""

import re
from collections.abc import Iterator, Sequence

from uwabench.report.entries import OWN_TAG
from uwabench.report.sheet import Cell, Row, Sheet, tagged
from uwabench.report.text import printable

_TEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
_TEX_WORDS |= {"<": "less", ">": "greater"}
_TEX = str.maketrans(
    {mark: rf"\text{word}{{}}" for mark, word in _TEX_WORDS.items()}
    | {mark: rf"\{mark}" for mark in "&%$#_{}"}
)
_AT_MOST_A_LINE = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}"


def markdown(sheets: Sequence[Sheet], notes: Sequence[str], mark: str) -> str:
    legends = dict.fromkeys(sheet.legend for sheet in sheets)
    parts = [f"<!-- {mark} -->"]
    for sheet in sheets:
        parts.append(f"## {_md(sheet.title)}")
        head = _md_row([Cell(column.heading) for column in sheet.columns])
        rule = "".join("|---" if column.is_text else "|--:" for column in sheet.columns) + "|"
        for heading, rows in sheet.blocks.items():
            parts += [_md_paragraph(heading), "\n".join([head, rule, *map(_md_row, rows)])]
    return "\n\n".join([*parts, *map(_md_paragraph, [*legends, *notes])]) + "\n"


def latex(sheets: Sequence[Sheet], notes: Sequence[str], mark: str) -> str:
    lines = [f"% {mark}", "% It needs booktabs and graphicx, and LuaLaTeX for other alphabets."]
    for sheet in sheets:
        lines += _tex_table(sheet, " ".join([sheet.legend, *notes]))
    return "\n".join(lines) + "\n"


def heading_lines(heading: str) -> list[str]:
    """A task's long name, broken after each of its parts."""
    return re.sub(r"/|\.(?=[a-z])| (?=\()", "\\g<0>\n", printable(heading)).splitlines() or [""]


def _md(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&$~!#])", r"\\\1", printable(text))


def _md_paragraph(text: str) -> str:
    """Its start must not make a list, a rule or a block of code."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _md(text).lstrip())


def _md_row(row: Row) -> str:
    texts = ((_md(tagged(cell)).strip(), cell.bold) for cell in row)
    return f"| {' | '.join(f'**{text}**' if bold and text else text for text, bold in texts)} |"


def _tex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_TEX))


def _tex_table(sheet: Sheet, legend: str) -> Iterator[str]:
    alignment = "".join("l" if column.is_text else "r" for column in sheet.columns)
    caption = re.sub(r"^Table \d+\. ", "", sheet.title)  # LaTeX numbers its own tables
    yield from ("", r"\begin{table*}", r"\centering", rf"\caption{{{_tex(caption)}.}}\smallskip")
    yield rf"\label{{tab:{'-'.join(re.findall('[a-z0-9]+', sheet.title.lower()))}}}"
    yield from (rf"{_AT_MOST_A_LINE}{{\begin{{tabular}}{{{alignment}}}", r"\toprule")
    yield _tex_line([_tex_heading(column.heading) for column in sheet.columns])
    for heading, rows in sheet.blocks.items():
        yield r"\midrule"
        yield rf"\multicolumn{{{len(alignment)}}}{{l}}{{\emph{{{_tex(heading)}}}}} \\"
        yield from (_tex_line([_tex_cell(cell) for cell in row]) for row in rows)
    yield from (r"\bottomrule", r"\end{tabular}}")
    yield from (
        rf"\par\smallskip\parbox{{\linewidth}}{{\footnotesize {_tex(legend)}}}",
        r"\end{table*}",
    )


def _tex_heading(heading: str) -> str:
    lines = [_tex(line) for line in heading_lines(heading)]
    return lines[0] if len(lines) == 1 else r"\shortstack[r]{" + r"\\{}".join(lines) + "}"


def _tex_cell(cell: Cell) -> str:
    is_own = cell.entry and cell.entry.tag == OWN_TAG
    text = _tex(f"{cell.text} (ours)" if is_own else tagged(cell))  # as a paper would put it
    return rf"\textbf{{{text}}}" if cell.bold else text


def _tex_line(texts: Sequence[str]) -> str:
    return "{}" + " & ".join(texts) + r" \\"  # the braces stop [ or * from binding to \\
