"""The baselines' results that come with the package.

`baselines/` holds the tasks and their references in `tasks.npz`. Each model has its scores in
NAME.npz, and in NAME.code the fingerprint of the code that is known to give those scores.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property, reduce
from pathlib import Path

from uwabench.models.policies.registry import ENTRIES
from uwabench.results.archive import read_records, write_records
from uwabench.results.compact import compact, read_scores, write_scores
from uwabench.results.merging import on_same_data
from uwabench.results.submissions import Entry, submitted_entries
from uwabench.scoring.records import Result, SuiteRecord, TaskRecord
from uwadata.errors import UserError

FOLDER = Path(__file__).with_name("baselines")
_TASKS = "tasks.npz"


def shipped_suites() -> list[SuiteRecord]:
    """Every shipped suite with its submitted entries, less any model whose code has changed."""
    models = shipped_models()
    outdated = [name for name in models if is_outdated(name)]
    current = [name for name in models if name not in outdated]
    with ThreadPoolExecutor(2) as pool:  # one decompresses while the other parses
        scores = dict(zip(current, pool.map(scores_of, current), strict=True))
    note = f"Not shown, as the code has changed since the scores: {', '.join(outdated)}."
    entries, unreadable = submitted_entries()
    notes = [note] * bool(outdated) + unreadable

    def scored(suite: SuiteRecord) -> SuiteRecord:
        """Two suites may share a task, so a model belongs to one only if it did all of it."""
        whole = sorted(m for m in scores if all(t.identity in scores[m] for t in suite.tasks))
        tasks = [
            task.with_entries(
                {model: scores[model][task.identity] for model in whole} | task.results
            )
            for task in suite.tasks
        ]
        return reduce(_with_entry, entries, suite.with_tasks(tasks, *notes))

    return [*map(scored, _bare_suites())]


def standard_suites() -> list[SuiteRecord]:
    """The tasks of the suites that take entries, with no model's results."""
    return [suite for suite in _bare_suites() if not suite.dev]


def _with_entry(suite: SuiteRecord, entry: Entry) -> SuiteRecord:
    name = entry.manifest.name
    if suite.dev or suite.name not in entry.manifest.suites:
        return suite
    try:
        pairs = zip(suite.tasks, entry.results(suite), strict=True)
    except UserError as error:
        return suite.with_tasks(suite.tasks, f"The entry {name!r} is not shown. {error}")
    return suite.with_tasks([task.with_entries(task.results | {name: r}) for task, r in pairs])


def shipped_models() -> list[str]:
    return [name for name in ENTRIES if (FOLDER / f"{name}.npz").exists()]


def scores_of(model: str) -> dict[str, Result]:
    """By the identity of their tasks."""
    stamped = {
        "fingerprint": _stamp_of(model),
        "description": ENTRIES[model].description,
        "deterministic": ENTRIES[model].deterministic,
    }
    scores = read_scores(FOLDER / f"{model}.npz")
    return {task: result.model_copy(update=stamped) for task, result in scores.items()}


def is_outdated(model: str) -> bool:
    return _stamp_of(model) != ENTRIES[model].fingerprint


def stamp(model: str, fingerprint: str) -> None:
    """Record that the code with this fingerprint gives the model's shipped scores."""
    _stamp_file(model).write_text(f"{fingerprint}\n", "utf-8")


class ShippedResults:
    """Called with a task, it gives those on its very data and splits, whatever it is named."""

    @cached_property
    def _tasks(self) -> list[TaskRecord]:
        return [task for suite in shipped_suites() for task in suite.tasks]

    @cached_property
    def _identities(self) -> set[str]:
        return {task.identity for suite in _bare_suites() for task in suite.tasks}

    def __call__(self, task: TaskRecord) -> dict[str, Result]:
        if task.identity not in self._identities:  # then the scores need not be read
            return {}
        same = (each for each in self._tasks if on_same_data(each, task))
        return {model: result for each in same for model, result in each.results.items()}


def ship(suites: Sequence[SuiteRecord], order: Sequence[str] = ()) -> None:
    """Store the built-in models' scores in `suites`, and the tasks of any suite that is new.

    A model keeps its scores in the other suites if its code has not changed. `order`, if given,
    names all the suites that are to stay.
    """
    tasks = [task for suite in suites for task in suite.tasks]
    for task in tasks:
        for model, absence in task.absences.items():
            if model in ENTRIES and absence.status == "failed":
                raise UserError(f"{model} failed on {task.name}: {absence.reason}")
    stored = _bare_suites()
    known = {suite.name: suite for suite in stored}
    for suite in suites:
        old = known[suite.name].tasks if suite.name in known else []
        if len(old) != len(suite.tasks) or not all(map(on_same_data, suite.tasks, old)):
            known[suite.name] = suite.with_tasks([*map(_bare, suite.tasks)])
    kept = [known[name] for name in order or known if name in known]
    if [*map(id, kept)] != [*map(id, stored)]:
        write_records(kept, FOLDER / _TASKS, compress=True)

    current = {task.identity for suite in kept for task in suite.tasks}
    for model in ENTRIES:
        if fresh := {t.identity: t.results[model] for t in tasks if model in t.results}:
            stands = model in shipped_models() and not is_outdated(model)
            results = (scores_of(model) if stands else {}) | fresh
            scores = {task: result for task, result in results.items() if task in current}
            write_scores(scores, FOLDER / f"{model}.npz")
            stamp(model, next(iter(fresh.values())).fingerprint)


def _bare_suites() -> list[SuiteRecord]:
    """The shipped tasks and their references, without any model."""
    return read_records(FOLDER / _TASKS, SuiteRecord) if (FOLDER / _TASKS).exists() else []


def _stamp_of(model: str) -> str:
    return _stamp_file(model).read_text("utf-8").strip()


def _stamp_file(model: str) -> Path:
    return FOLDER / f"{model}.code"


def _bare(task: TaskRecord) -> TaskRecord:
    """The task and its references, without their rows."""
    references = {name: compact(r) for name, r in task.results.items() if r.league == "reference"}
    rowless = task.model_copy(update={"fold": None, "row": None, "ber": None, "columns": {}})
    return rowless.with_entries(references)
