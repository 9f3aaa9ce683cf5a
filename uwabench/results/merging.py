"""Putting results from several runs together, where they are on the same data."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np

from uwabench.scoring.estimates import least_mean
from uwabench.scoring.records import MEANS, Absence, DataRecord, Result, SuiteRecord, TaskRecord
from uwabench.scoring.seeds import by_unit, pooled
from uwadata.errors import UserError

# Rounding flips a few bits, and now and then a synchroniser's choice, which alters a whole packet.
BER_TOLERANCE = 1e-3
ENERGY_TOLERANCE_DB = 0.05
SHARE_THAT_MUST_AGREE = 0.97
_SAME_ANSWERS = 1e-4


def on_same_data(first: TaskRecord, second: TaskRecord) -> bool:
    """Whether two tasks have the same recipes and splits, and the same packets but for rounding."""
    return first.identity == second.identity and all(map(_alike, first.data, second.data))


def merge(suites: Iterable[SuiteRecord]) -> list[SuiteRecord]:
    """One suite of each name.

    The seeds of one model are pooled. A model that changed appears once for each version.
    """
    is_dev: dict[str, bool] = {}
    notes: dict[str, dict[str, None]] = {}
    tasks: dict[str, dict[str, TaskRecord]] = {}
    absences: dict[tuple[str, str], list[Absence]] = defaultdict(list)
    for suite in suites:
        if is_dev.setdefault(suite.name, suite.dev) != suite.dev:
            raise UserError(
                f"One run of {suite.name} is on development data and another is not. Results on "
                "different data cannot be ranked together, so show each by itself."
            )
        notes.setdefault(suite.name, {}).update(dict.fromkeys(suite.notes))
        known = tasks.setdefault(suite.name, {})
        for task in suite.tasks:
            if not on_same_data(known.setdefault(task.name, task.with_entries({})), task):
                raise UserError(
                    f"These runs did {task.name} on different data, so they cannot be ranked "
                    "together. Run them again on the same data, or show each by itself."
                )
        names = _names(suite, list(known.values()))
        for task in suite.tasks:
            before = known[task.name]
            results = dict(before.results)
            for model, result in task.results.items():
                earlier = results.get(names[model], result)
                results[names[model]] = pooled(task, [result, earlier])
            fuller = task if before.ber is None else before
            known[task.name] = fuller.with_entries({**before.absences, **task.absences, **results})
            absences[suite.name, task.name] += task.absences.values()
    for (name, task_name), absent in absences.items():
        tasks[name][task_name] = _with_failed_seeds(tasks[name][task_name], absent)
    return [
        SuiteRecord(name=s, notes=[*notes[s]], tasks=[*tasks[s].values()], dev=is_dev[s])
        for s in tasks
    ]


def _with_failed_seeds(task: TaskRecord, absences: Sequence[Absence]) -> TaskRecord:
    """A seed that failed in one run fails the entry, unless another run completed that seed."""
    failed = {
        model: absence
        for model, result in task.results.items()
        for absence in absences
        if absence.fingerprint == result.fingerprint and absence.seed not in result.seeds
    }
    return task.with_entries({**task.absences, **task.results, **failed})


def _names(suite: SuiteRecord, known: Sequence[TaskRecord]) -> dict[str, str]:
    """The entry that each of the suite's models joins: its own name, or that name numbered."""
    names: dict[str, str] = {}
    for model in dict.fromkeys(model for task in suite.tasks for model in task.results):
        numbered = chain([model], (f"{model} ({number})" for number in count(2)))
        names[model] = next(
            name
            for name in numbered
            if name not in names.values()
            and _is_one_model(known, _results(known, name), _results(suite.tasks, model))
        )
    return names


def _results(tasks: Sequence[TaskRecord], model: str) -> dict[str, Result]:
    return {task.name: task.results[model] for task in tasks if model in task.results}


def _is_one_model(
    tasks: Sequence[TaskRecord], earlier: Mapping[str, Result], later: Mapping[str, Result]
) -> bool:
    """No hash covers all that a user's model depends on, so it is known by its answers.

    Where the runs share no task and seed, only the hash is left to go by.
    """
    if not earlier:
        return True
    first, second = (next(iter(results.values())) for results in (earlier, later))
    if len({(each.league, each.own, bool(each.seeds)) for each in (first, second)}) > 1:
        return False
    same_code = (
        first.fingerprint == second.fingerprint or first.origin == second.origin == "external"
    )
    shared = [task for task in tasks if task.name in earlier and task.name in later]
    changes = [
        change
        for task in shared
        for change in changes_by_seed(task, earlier[task.name], later[task.name])
    ]
    if (same_code and not first.own) or not changes:
        return same_code
    return max(changes) <= _SAME_ANSWERS


def changes_by_seed(task: TaskRecord, before: Result, after: Result) -> list[float]:
    """For each seed that both have, how far the units' scores have moved, as a share of the sum."""
    name = MEANS[task.spec.metric.name]
    if name not in before.sums.keys() & after.sums.keys():
        name = "absolute"
    old, new = (
        dict(zip(each.seeds or [-1], by_unit(task, each, name).astype(float), strict=True))
        for each in (before, after)
    )
    least = task.sums["rows"].sum() * least_mean(task)
    return [np.abs(new[s] - old[s]).sum() / max(old[s].sum(), least) for s in old if s in new]


def _alike(first: DataRecord, second: DataRecord) -> bool:
    ours, theirs = first.packet_statistics, second.packet_statistics
    if ours.shape != theirs.shape:
        return False
    close = np.abs(ours - theirs) <= [BER_TOLERANCE, ENERGY_TOLERANCE_DB]
    return bool(close.all(axis=1).mean() >= SHARE_THAT_MUST_AGREE)
