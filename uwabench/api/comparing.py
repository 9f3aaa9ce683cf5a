"""Comparing two entries from their stored scores."""

from collections.abc import Sequence

from uwabench.api.benchmark import Runs, entry_named, suites_of
from uwabench.report.comparison import Comparison
from uwabench.results.shipped import ShippedResults, shipped_suites
from uwabench.scoring.records import SuiteRecord, TaskRecord, on_every_task
from uwadata.errors import UserError


def compare(run: Runs | None, first: str, second: str) -> Comparison:
    """Test whether two models differ, from their stored scores. Nothing is trained.

    The scores are compared on the same test rows, so the test is sharper than a look at two
    intervals.

    Parameters
    ----------
    run
        A run's folder, a list of them, or what `run` returned. With None, the shipped results.
    first, second
        The models' names. A baseline or a submitted entry that the run lacks is taken from the
        shipped results, if those are on the same data.

    Returns
    -------
    A `Comparison`, with the ratio of the two scores, its 95% interval and its p-value.

    Examples
    --------
    >>> data = {"sea": uwabench.simulate("space08-sim", packets=2, jobs=1)}
    >>> board = uwabench.run("future/sea", models=["q-function", "dummy"], data=data, jobs=1)
    >>> uwabench.compare(board, "q-function", "dummy").table["level"].tolist()
    ['overall', 'kind', 'task']
    """
    suites = shipped_suites() if run is None else _completed(suites_of(run))
    pair = [_found(name, suites) for name in (first, second)]
    if pair[0] == pair[1]:
        raise UserError(f"Name two different models, not {pair[0]} twice.")
    shared = [
        suite.with_tasks([_only(task, pair) for task in suite.tasks])
        for suite in suites
        if any(task.results.keys() >= set(pair) for task in suite.tasks)
    ]
    if not shared:
        raise UserError(f"There is no task on which both {' and '.join(pair)} have a result.")
    return Comparison(shared, *pair)


def _completed(suites: Sequence[SuiteRecord]) -> list[SuiteRecord]:
    """Each with the shipped entries that have all of its tasks."""
    shipped, completed = ShippedResults(), []
    for suite in suites:
        pairs = zip(suite.tasks, on_every_task([*map(shipped, suite.tasks)]), strict=True)
        tasks = [
            task.with_entries({**more, **task.absences, **task.results}) for task, more in pairs
        ]
        completed.append(suite.with_tasks(tasks))
    return completed


def _only(task: TaskRecord, models: Sequence[str]) -> TaskRecord:
    return task.with_entries({name: task.results[name] for name in models if name in task.results})


def _found(name: str, suites: Sequence[SuiteRecord]) -> str:
    try:
        return entry_named(name, suites)
    except UserError:
        is_absent = all(name not in task.absences for suite in suites for task in suite.tasks)
        if is_absent and any(name in suite.tasks[0].results for suite in shipped_suites()):
            raise UserError(
                f"{name} is not in this run, and its shipped scores are on other data. Run it on "
                "the same data, and give both folders."
            ) from None
        raise
