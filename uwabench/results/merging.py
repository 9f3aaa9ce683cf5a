"""Putting results from several runs together, where they are on the same data."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count

import numpy as np

from uwabench.models.policies.registry import ENTRIES
from uwabench.scoring.records import DataRecord, Result, SuiteRecord, TaskRecord
from uwadata.errors import UserError

# Rounding flips a few bits, and now and then a synchroniser's choice, which alters a whole packet.
BER_TOLERANCE = 1e-3
ENERGY_TOLERANCE_DB = 0.05
SHARE_THAT_MUST_AGREE = 0.97


def on_same_data(first: TaskRecord, second: TaskRecord) -> bool:
    """Whether two tasks have the same recipes and splits, and the same packets but for rounding."""
    return first.identity == second.identity and all(map(_alike, first.data, second.data))


def merge(suites: Iterable[SuiteRecord]) -> list[SuiteRecord]:
    """One suite of each name. A model that changed between runs appears once for each version."""
    notes: dict[str, dict[str, None]] = {}
    tasks: dict[str, dict[str, TaskRecord]] = {}
    for suite in suites:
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
            results = before.results | {names[model]: r for model, r in task.results.items()}
            fuller = task if before.ber is None else before
            known[task.name] = fuller.with_entries({**before.absences, **task.absences, **results})
    return [SuiteRecord(name=s, notes=[*notes[s]], tasks=[*tasks[s].values()]) for s in tasks]


def _names(suite: SuiteRecord, known: Sequence[TaskRecord]) -> dict[str, str]:
    """The entry that each of the suite's models joins: its own name, or that name numbered."""
    names: dict[str, str] = {}
    for model in dict.fromkeys(model for task in suite.tasks for model in task.results):
        numbered = chain([model], (f"{model} ({number})" for number in count(2)))
        names[model] = next(
            name
            for name in numbered
            if name not in names.values()
            and _is_one_model(model, _results(known, name), _results(suite.tasks, model))
        )
    return names


def _results(tasks: Sequence[TaskRecord], model: str) -> dict[str, Result]:
    return {task.name: task.results[model] for task in tasks if model in task.results}


def _is_one_model(model: str, earlier: Mapping[str, Result], later: Mapping[str, Result]) -> bool:
    """No hash covers all that a user's model depends on, so it is known by its answers."""
    if not earlier:
        return True
    first, second = (next(iter(results.values())) for results in (earlier, later))
    if (first.seed, first.league) != (second.seed, second.league):
        return False
    same_code = (
        first.fingerprint == second.fingerprint or first.origin == second.origin == "external"
    )
    is_ours = model in ENTRIES or first.league == "reference"
    if (same_code and is_ours) or not (shared := earlier.keys() & later.keys()):
        return same_code
    return all(
        np.allclose(earlier[task].sums[name], later[task].sums[name], rtol=1e-4, equal_nan=True)
        for task in shared
        for name in earlier[task].sums.keys() & {"absolute", "goodput"}
    )


def _alike(first: DataRecord, second: DataRecord) -> bool:
    ours, theirs = first.packet_statistics, second.packet_statistics
    if ours.shape != theirs.shape:
        return False
    close = np.abs(ours - theirs) <= [BER_TOLERANCE, ENERGY_TOLERANCE_DB]
    return bool(close.all(axis=1).mean() >= SHARE_THAT_MUST_AGREE)
