"""The baselines' results that come with the package.

`baselines/` holds the tasks and their references in `tasks.npz`. Each model has its scores in
NAME.npz, and in NAME.code the fingerprint of the code that is known to give those scores.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

import numpy as np

from uwabench.models.policies.registry import ENTRIES
from uwabench.results.archive import read_records, write_records
from uwabench.results.merging import on_same_data
from uwabench.scoring.records import Record, Result, SuiteRecord, TaskRecord
from uwadata.arrays import Floats
from uwadata.errors import UserError

FOLDER = Path(__file__).with_name("baselines")
_TASKS = "tasks.npz"


class _Score(Record):
    task_identity: str
    result: Result


def shipped_suites() -> list[SuiteRecord]:
    """Every shipped suite, without the models whose code has changed since."""
    models = shipped_models()
    outdated = [name for name in models if is_outdated(name)]
    scores = {name: scores_of(name) for name in models if name not in outdated}
    note = f"Not shown, as the code has changed since the scores: {', '.join(outdated)}."
    notes = [note] if outdated else []

    def scored(suite: SuiteRecord) -> SuiteRecord:
        """Two suites may share a task, so a model belongs to one only if it did all of it."""
        whole = sorted(m for m in scores if all(t.identity in scores[m] for t in suite.tasks))
        tasks = [
            task.with_entries(
                {model: scores[model][task.identity] for model in whole} | task.results
            )
            for task in suite.tasks
        ]
        return suite.model_copy(update={"notes": suite.notes + notes, "tasks": tasks})

    return [*map(scored, _bare_suites())]


def shipped_models() -> list[str]:
    return [name for name in ENTRIES if (FOLDER / f"{name}.npz").exists()]


def scores_of(model: str) -> dict[str, Result]:
    """By the identity of their tasks."""
    stamped = {"fingerprint": _stamp_of(model), "description": ENTRIES[model].description}
    scores = read_records(FOLDER / f"{model}.npz", _Score)
    return {score.task_identity: score.result.model_copy(update=stamped) for score in scores}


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

    def __call__(self, task: TaskRecord) -> dict[str, Result]:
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
            known[suite.name] = suite.model_copy(update={"tasks": [*map(_bare, suite.tasks)]})
    kept = [known[name] for name in order or known if name in known]
    if [*map(id, kept)] != [*map(id, stored)]:
        write_records(kept, FOLDER / _TASKS, compress=True)

    current = {task.identity for suite in kept for task in suite.tasks}
    for model in ENTRIES:
        if fresh := {t.identity: _compact(t.results[model]) for t in tasks if model in t.results}:
            stands = model in shipped_models() and not is_outdated(model)
            results = (scores_of(model) if stands else {}) | fresh
            scores = [_Score(task_identity=k, result=r) for k, r in results.items() if k in current]
            write_records(scores, FOLDER / f"{model}.npz", compress=True)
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
    references = {name: _compact(r) for name, r in task.results.items() if r.league == "reference"}
    rowless = task.model_copy(update={"fold": None, "row": None, "ber": None, "columns": {}})
    return rowless.with_entries(references)


def _compact(result: Result) -> Result:
    sums = {name: _shortened(values) for name, values in result.sums.items()}
    by_seed = {name: _shortened(values) for name, values in result.by_seed.items()}
    rowless: dict[str, object] = {"predicted": None, "interval": None, "frames": {}, "repeats": []}
    return result.model_copy(
        update={"origin": "shipped", "sums": sums, "by_seed": by_seed, **rowless}
    )


def _shortened(sums: Floats) -> Floats:
    """Rounded to 16 significant bits, which leaves a byte of each number for the compressor."""
    fraction, exponent = np.frexp(sums)
    return np.asarray(np.ldexp(np.round(fraction * 2**16), exponent - 16))
