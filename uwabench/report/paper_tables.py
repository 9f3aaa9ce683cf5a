"""The paper's six tables, with our figures beside the published ones."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy import special

from uwabench.report import published
from uwabench.report.entries import Entry
from uwabench.report.rankings import MODEL
from uwabench.report.sheet import Cell, Cells, Column, Sheet
from uwabench.report.standings import Standings
from uwabench.report.text import BLANK, number_text
from uwabench.scoring.records import TaskRecord
from uwadata.arrays import Floats

Pair = tuple[str | None, str]  # the data trained on, if they are others, and those tested on

_COLUMNS = [
    MODEL,
    *(Column(f"{m}, {how}") for m in ("MAE", "r") for how in ("random", "whole", "published")),
]
LEGEND = (
    "Cells are the mean (standard deviation) over the folds. Random is the paper's protocol. "
    "Whole keeps runs of packets on one side, and gives the change in MAE. Bold marks the best "
    "model and any that a one-sided, two-sample t-test does not find worse at 5%. Published is "
    f"from {published.CITATION}, on other data: the authors' own recordings."
)


def paper_tables(standings: Standings) -> list[Sheet]:
    """Each has a block of rows for each dataset. Other suites than `paper` have none."""
    if standings.suite.name != "paper":
        return []
    tasks = {
        tuple(map(task.spec.parameters.get, ("protocol", "origin", "data"))): task
        for task in standings.suite.tasks
    }
    names = [task.data[0].name for task in standings.suite.tasks[:2]]
    first, second = sorted(names, key=lambda name: ("space08" in name) - ("kwaug14" in name))
    at_home: list[Pair] = [(None, first), (None, second), (None, "combined")]
    across: list[Pair] = [(first, second), (second, first)]
    in_domain = dict(zip(at_home, published.IN_DOMAIN_COLUMNS, strict=True))
    transfer = dict(zip(across, published.TRANSFER_COLUMNS, strict=True))

    def table(
        title: str, columns: Mapping[Pair, str], theirs: Mapping[str, Sequence[Sequence[float]]]
    ) -> Sheet:
        blocks = {}
        for index, (column, trial) in enumerate(columns.items()):
            random, whole = tasks["random", *column], tasks["whole", *column]
            data = " to ".join(f"{each.name} ({each.kind})" for each in reversed(random.data))
            beside = {model: rows[index] for model, rows in theirs.items() if rows}
            line = f"Ours: {data}. Published: {trial} (measured)." if beside else data
            blocks[line] = _rows(
                {m: standings.entries.get(m) for m in theirs}, random, whole, beside
            )
        return Sheet(title, _COLUMNS, blocks, LEGEND)

    tables = []
    for number, theirs in published.PUBLISHED.items():
        columns = transfer if number >= 5 else in_domain
        columns = dict([*columns.items()][: len(next(iter(theirs.values())))])
        tables.append(table(f"Table {number}. {published.TITLES[number]}", columns, theirs))
    covered = {model for theirs in published.PUBLISHED.values() for model in theirs}
    entries = [row.model for row in standings.shown if row.league != "reference"]
    if others := [model for model in entries if model not in covered]:
        title = "Models that the paper does not have"
        tables.append(table(title, in_domain | transfer, dict.fromkeys(others, ())))
    return tables


def not_worse_than_best(losses: Mapping[str, Floats]) -> set[str]:
    """The paper's rule for bold type, on each model's losses by fold. Lower is better."""
    known = {model: folds for model, folds in losses.items() if np.isfinite(folds).all()}
    if len(losses) < 2 or not known:
        return set()
    best = min(known.values(), key=np.mean)
    return {model for model, folds in known.items() if not _chance_of_gap(folds, best) <= 0.05}


def _chance_of_gap(folds: Floats, best: Floats) -> float:
    """As `scipy.stats.ttest_ind` gives it, which is slow to import. Folds that agree give NaN."""
    freedom = len(folds) + len(best) - 2
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = (len(folds) * folds.var() + len(best) * best.var()) / freedom
        t = (folds.mean() - best.mean()) / np.sqrt(variance * (1 / len(folds) + 1 / len(best)))
    return float(special.stdtr(freedom, -t))


def _rows(
    models: Mapping[str, Entry | None],
    random: TaskRecord,
    whole: TaskRecord,
    theirs: Mapping[str, Sequence[float]],
) -> list[Cells]:
    rows = {model: [Cell(model, entry=entry)] for model, entry in models.items()}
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
