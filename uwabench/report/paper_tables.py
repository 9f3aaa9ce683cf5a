"""The paper's six tables, with our figures beside the published ones, in Markdown and LaTeX."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from uwabench.report import published
from uwabench.report.standings import Standings
from uwabench.report.text import BLANK, number_text, printable
from uwabench.scoring.records import TaskRecord
from uwadata.arrays import Floats

Column = tuple[str | None, str]  # the data trained on, if they are others, and those tested on

MARK = "Written by uwabench"
HEADINGS = [
    "Model",
    *(f"{metric}, {how}" for metric in ("MAE", "r") for how in ("random", "whole", "published")),
]
LEGEND = (
    "Cells are the mean (standard deviation) over the folds. Random is the paper's protocol. "
    "Whole keeps runs of packets on one side, and gives the change in MAE. Bold marks the best "
    "model and any that a one-sided, two-sample t-test does not find worse at 5%. Published is "
    f"from {published.CITATION}, on other data: the authors' own recordings."
)


@dataclass(frozen=True)
class Cell:
    text: str
    bold: bool = False


@dataclass(frozen=True)
class PaperTable:
    """`blocks` has the rows for each dataset, under a line that says what the data are."""

    title: str
    blocks: dict[str, list[list[Cell]]]


def paper_tables(standings: Standings) -> list[PaperTable]:
    tasks = {
        tuple(map(task.spec.parameters.get, ("protocol", "origin", "data"))): task
        for task in standings.suite.tasks
    }
    names = [task.data[0].name for task in standings.suite.tasks[:2]]
    first, second = sorted(names, key=lambda name: ("space08" in name) - ("kwaug14" in name))
    at_home: list[Column] = [(None, first), (None, second), (None, "combined")]
    across: list[Column] = [(first, second), (second, first)]
    in_domain = dict(zip(at_home, published.IN_DOMAIN_COLUMNS, strict=True))
    transfer = dict(zip(across, published.TRANSFER_COLUMNS, strict=True))

    def table(
        title: str, columns: Mapping[Column, str], theirs: Mapping[str, Sequence[Sequence[float]]]
    ) -> PaperTable:
        blocks = {}
        for index, (column, trial) in enumerate(columns.items()):
            random, whole = tasks["random", *column], tasks["whole", *column]
            data = " to ".join(f"{each.name} ({each.kind})" for each in reversed(random.data))
            beside = {model: rows[index] for model, rows in theirs.items() if rows}
            line = f"Ours: {data}. Published: {trial} (measured)." if beside else data
            blocks[line] = _rows(list(theirs), random, whole, beside)
        return PaperTable(title, blocks)

    tables = []
    for number, theirs in published.PUBLISHED.items():
        columns = transfer if number >= 5 else in_domain
        columns = dict([*columns.items()][: len(next(iter(theirs.values())))])
        tables.append(table(f"Table {number}. {published.TITLES[number]}", columns, theirs))
    covered = {model for theirs in published.PUBLISHED.values() for model in theirs}
    entries = standings.shown[standings.shown["league"] != "reference"]["model"]
    if others := [model for model in entries if model not in covered]:
        title = "Models that the paper does not have"
        tables.append(table(title, in_domain | transfer, dict.fromkeys(others, ())))
    return tables


def not_worse_than_best(losses: Mapping[str, Floats]) -> set[str]:
    """The paper's rule for bold type, on each model's losses by fold. Lower is better."""
    from scipy.stats import ttest_ind

    known = {model: folds for model, folds in losses.items() if np.isfinite(folds).all()}
    if len(losses) < 2 or not known:
        return set()
    best = min(known.values(), key=np.mean)
    with warnings.catch_warnings(action="ignore"):  # folds that all agree give NaN: not worse
        tests = {m: ttest_ind(folds, best, alternative="greater") for m, folds in known.items()}
    return {model for model, test in tests.items() if not test.pvalue <= 0.05}


def markdown(standings: Standings) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&$~!#])", r"\\\1", printable(text))

    def line(cells: Sequence[Cell]) -> str:
        texts = (f"**{escaped(c.text)}**" if c.bold else escaped(c.text) for c in cells)
        return f"| {' | '.join(texts)} |"

    lines = [f"<!-- {MARK} -->", "", LEGEND, *(f"\n{escaped(note)}" for note in standings.notes)]
    for table in paper_tables(standings):
        lines += ["", f"## {table.title}"]
        for data, rows in table.blocks.items():
            lines += ["", escaped(data), "", line([*map(Cell, HEADINGS)]), "|---" * 7 + "|"]
            lines += map(line, rows)
    return "\n".join(lines) + "\n"


def latex(standings: Standings) -> str:
    lines = [f"% {MARK}. Needs booktabs and graphicx, and LuaLaTeX for names in other alphabets."]
    for table in paper_tables(standings):
        lines += _latex_table(table, " ".join([LEGEND, *standings.notes]))
    return "\n".join(lines) + "\n"


def _latex_table(table: PaperTable, legend: str) -> Iterator[str]:
    def line(cells: Sequence[Cell]) -> str:
        texts = (rf"\textbf{{{_tex(c.text)}}}" if c.bold else _tex(c.text) for c in cells)
        return "{}" + " & ".join(texts) + r" \\"  # the braces stop [ or * from binding to \\

    yield from ("", r"\begin{table*}", rf"\caption{{{table.title.split('. ')[-1]}.}}")
    yield from (r"\resizebox{\linewidth}{!}{\begin{tabular}{lrrrrrr}", r"\toprule")
    yield line([*map(Cell, HEADINGS)])
    for data, rows in table.blocks.items():
        yield from (r"\midrule", rf"\multicolumn{{7}}{{l}}{{\emph{{{_tex(data)}}}}} \\")
        yield from map(line, rows)
    yield from (r"\bottomrule", r"\end{tabular}}", rf"\par\footnotesize {_tex(legend)}")
    yield r"\end{table*}"


def _tex(text: str) -> str:
    words = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
    words |= {"<": "less", ">": "greater"}
    escapes = {mark: rf"\text{word}{{}}" for mark, word in words.items()}
    return printable(text).translate(str.maketrans(escapes | {m: rf"\{m}" for m in "&%$#_{}"}))


def _rows(
    models: Sequence[str],
    random: TaskRecord,
    whole: TaskRecord,
    theirs: Mapping[str, Sequence[float]],
) -> list[list[Cell]]:
    rows = {model: [Cell(model)] for model in models}
    for metric, sign, at, form in (("fold_mae", 1, 0, "#.2g"), ("fold_pearson", -1, 2, ".2f")):
        for task in (random, whole):
            folds = {m: getattr(task.results[m], metric) for m in models if m in task.results}
            bold = not_worse_than_best({model: sign * each for model, each in folds.items()})
            for model in models:
                text = BLANK
                if model in folds:
                    text = _mean_sd(folds[model].mean(), folds[model].std(ddof=1), form)
                    text += _change(model, random, whole) if task is whole and sign > 0 else ""
                rows[model].append(Cell(text, model in bold))
        for model in models:
            figures = theirs.get(model)
            rows[model].append(
                Cell(_mean_sd(figures[at], figures[at + 1], form) if figures else BLANK)
            )
    return list(rows.values())


def _mean_sd(mean: float, deviation: float, form: str) -> str:
    return "NaN" if np.isnan(mean) else f"{number_text(mean, form)} ({deviation:.1e})"


def _change(model: str, random: TaskRecord, whole: TaskRecord) -> str:
    """Over all rows, as folds of whole packets differ in size."""
    before = random.results[model].sums["absolute"].sum() if model in random.results else 0
    return f" {whole.results[model].sums['absolute'].sum() / before - 1:+z.0%}" if before else ""
