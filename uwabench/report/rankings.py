"""A suite's rankings as sheets: overall, on each task, and side by side."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from uwabench.report.columns import RANK, SCORES, SEEDS, SIZE, Score
from uwabench.report.sheet import Cell, Cells, Column, Sheet
from uwabench.report.standings import LEAGUE_TITLES, Standings
from uwabench.report.text import BLANK, number_text
from uwabench.scoring.records import TaskRecord
from uwabench.scoring.tables import Row
from uwadata.errors import counted

MODEL = Column("Model", is_text=True)
MAIN_LEAGUE = LEAGUE_TITLES["CIR only"]
BY_KIND = "by kind of task"
_TIES = (
    "Models that share a rank, marked =, cannot be told apart at the 5% level once the test allows "
    "for comparing every pair."
)
_OVERALL = {
    "mae": "MAE is the mean absolute error of the predicted BER, and lower is better. Overall it "
    "is a geometric mean, in which each kind of task weighs the same.",
    "goodput": "Goodput is in bit/s, and higher is better. Overall it is a geometric mean over "
    "tasks. Gain is over eesm-olla, on the same episodes.",
}


def overall(standings: Standings) -> Sheet:
    scores = _scores_in(standings, standings.shown)
    legend = f"{_OVERALL[standings.headline.column]} {_TIES}"
    if SIZE in scores:
        legend += " Size counts the numbers that a fitted model holds."
    title = f"Overall, on {standings.data_text}"
    return _ranking(standings, standings.shown, scores, title, legend)


def each_task(standings: Standings) -> list[Sheet]:
    scores = _scores_in(standings, standings.task_rows)
    return [
        _ranking(standings, standings.by_task[t.name].values(), scores, t.name, _task_text(t))
        for t in standings.suite.tasks
    ]


def by_kind(standings: Standings) -> Sheet:
    kinds: dict[str, set[str]] = defaultdict(set)
    for task in standings.suite.tasks:
        kinds[task.spec.group].add(task.data[0].kind)
    return _side_by_side(standings, standings.group_scores, kinds, BY_KIND)


def by_task(standings: Standings) -> Sheet:
    kinds: dict[str, set[str]] = {task.name: {task.data[0].kind} for task in standings.suite.tasks}
    return _side_by_side(standings, standings.task_scores, kinds, "by task")


def breakdown(standings: Standings) -> Sheet | None:
    """By task where that is short or there is one kind of task, and otherwise by kind."""
    n_tasks = len(standings.suite.tasks)
    if n_tasks <= 6 or len(standings.group_scores) == 1 or standings.suite.name == "augment":
        return by_task(standings) if n_tasks > 1 else None
    return by_kind(standings)


def _task_text(task: TaskRecord) -> str:
    n_units = len(set(task.unit.tolist()))
    return (
        f"Trained on {' and '.join(task.trained_on)} data and tested on {task.data[0].kind} data, "
        f"in {counted(task.n_folds, 'fold')} and {counted(n_units, 'run')} of packets."
    )


def _scores_in(standings: Standings, rows: Sequence[Row]) -> list[Score]:
    first, *others = SCORES[standings.headline.column]
    known = [s for s in others if any(s.text(row) != BLANK for row in rows)]
    has_seeds = any((row.seeds or 0) > 1 for row in rows)
    return [first, *(score for score in known if score != SEEDS or has_seeds)]


def _ranking(
    standings: Standings, rows: Iterable[Row], scores: Sequence[Score], title: str, legend: str
) -> Sheet:
    blocks: dict[str, list[Cells]] = defaultdict(list)
    for row in rows:
        entry = standings.entries[row.model]
        cells = [Cell(score.text(row), entry.is_own) for score in (RANK, *scores)]
        cells.insert(1, Cell(entry.name, entry.is_own, entry))
        blocks[LEAGUE_TITLES[row.league]].append(cells)
    return Sheet(title, [RANK.column, MODEL, *(score.column for score in scores)], blocks, legend)


def _side_by_side(
    standings: Standings,
    scores: Mapping[str, Sequence[float]],
    kinds: Mapping[str, set[str]],
    how: str,
) -> Sheet:
    """Where the columns differ in the kind of data that they test, each says its own."""
    headline, is_mixed = standings.headline, len(standings.tested_kinds) > 1
    blocks: dict[str, list[Cells]] = defaultdict(list)
    for row, *values in zip(standings.shown, *scores.values(), strict=True):
        entry = standings.entries[row.model]
        cells = [Cell(number_text(value, headline.form), entry.is_own) for value in values]
        blocks[LEAGUE_TITLES[row.league]].append([Cell(entry.name, entry.is_own, entry), *cells])
    columns = [Column(n + f" ({' and '.join(sorted(kinds[n]))})" * is_mixed) for n in scores]
    title = f"{headline.title} {how}, on {standings.data_text}"
    return Sheet(title, [MODEL, *columns], blocks, f"{headline.direction.capitalize()}.")
