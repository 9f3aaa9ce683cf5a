"""Sheets as Markdown and LaTeX, and their rows as HTML. Whatever a user wrote stays text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from uwabench.report.entries import OWN_TAG, Entry
from uwabench.report.plots.heat_map import shade
from uwabench.report.sheet import Cell, Cells, Sheet, tagged
from uwabench.report.text import printable

_MD = str.maketrans({mark: rf"\{mark}" for mark in "\\`*_[]<>|&$~!#"})
_TEX_WORDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
_TEX_WORDS |= {"<": "less", ">": "greater"}
_TEX = str.maketrans(
    {mark: rf"\text{word}{{}}" for mark, word in _TEX_WORDS.items()}
    | {mark: rf"\{mark}" for mark in "&%$#_{}"}
)
_DASH_BEFORE_DASH = re.compile("-(?=-)")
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


def html_row(
    row: Cells, roles: Sequence[str], bars: Mapping[str, Sequence[float]], is_map: bool
) -> str:
    """An open <tr>. `roles` are the columns' classes, and the "key" names the row.

    A page has tens of thousands of cells, so no template makes them, and they go unclosed.
    """
    name, _, entry, _ = row[roles.index("key")]
    whose = "" if is_map else f' data-model="{escape(name)}"'
    parts = [f'<tr{whose} class="own">' if entry and entry.is_own else f"<tr{whose}>"]
    for (text, bold, _, skill), role in zip(row, roles, strict=True):
        if role == "key":
            parts.append(_html_name(name, entry))
        elif skill is not None:
            parts.append(f'<td style="background: {shade(skill)}">{escape(text)}')
        else:
            start = '<td class="detail">' if role == "detail" else "<td>"
            parts.append(f"{start}<b>{escape(text)}</b>" if bold else start + escape(text))
            if role == "over-bars":
                parts.append(_html_bar(bars.get(name)))
    return "".join(parts)


def heading_lines(heading: str) -> list[str]:
    """A task's long name, broken after each of its parts."""
    return re.sub(r"/|\.(?=[a-z])| (?=\()", "\\g<0>\n", printable(heading)).splitlines() or [""]


def _html_name(name: str, entry: Entry | None) -> str:
    title = f' title="{escape(entry.description)}"' if entry and entry.description else ""
    tag = entry and entry.tag
    label = f' <span class="tag {tag.replace(" ", "-")}">{tag}</span>' if tag else ""
    return f'<th scope="row"{title}><span class="name">{escape(name)}{label}</span></th>'


def _html_bar(places: Sequence[float] | None) -> str:
    style = ' style="--low: {}%; --at: {}%; --high: {}%"'.format(*places) if places else ""
    return f'<span class="bar"{style}></span>'


def _md(text: str) -> str:
    return printable(text).translate(_MD)


def _md_paragraph(text: str) -> str:
    """Its start must not make a list, a rule or a block of code."""
    return re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _md(text).lstrip())


def _md_row(row: Cells) -> str:
    texts = ((_md(tagged(cell)).strip(), cell.bold) for cell in row)
    return f"| {' | '.join(f'**{text}**' if bold and text else text for text, bold in texts)} |"


def _tex(text: str) -> str:
    return _DASH_BEFORE_DASH.sub("-{}", printable(text).translate(_TEX))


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
