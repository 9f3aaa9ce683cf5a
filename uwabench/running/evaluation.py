"""One suite from end to end: task, prediction, score."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache as remembered
from functools import partial
from typing import Any

from uwabench.cirs.forms import why_unreadable
from uwabench.models.answers import Prediction
from uwabench.models.policies.playing import hindsight
from uwabench.models.policies.registry import ENTRIES
from uwabench.running.cache import Cache, Fit, library_versions
from uwabench.running.entrants import Model
from uwabench.running.fitting import Outcome
from uwabench.running.lineup import LAST_BER, ORACLE, Lineup, league_of
from uwabench.running.schedule import predict_cells
from uwabench.scoring.records import Absence, Result, SuiteRecord, TaskRecord, on_every_task
from uwabench.scoring.seeds import pooled
from uwabench.scoring.sums import describe_task, score_predictions
from uwabench.tasks.adaptation import EpisodeFold
from uwabench.tasks.episodes import Episodes
from uwabench.tasks.families import REPORTS, WAVEFORM
from uwabench.tasks.suites import Suite
from uwabench.tasks.task import Fold, Task, TaskData
from uwadata.arrays import Floats
from uwadata.progress import track

Entries = dict[str, Result | Absence]


def evaluate(
    suite: Suite,
    lineup: Lineup,
    shipped: Callable[[TaskRecord], dict[str, Result]],
    cache: Cache,
    seeds: Sequence[int] = (0,),
    jobs: int | None = None,
    cluster: str | None = None,
) -> SuiteRecord:
    """Score the lineup on every task. Shipped results stand in for baselines beside a newcomer."""
    records = {task: describe_task(task) for task in suite.tasks}
    ready = {task: shipped(record) if lineup.newcomer else {} for task, record in records.items()}
    entries: dict[Task, Entries] = {task: {} for task in suite.tasks}
    pairs, untrained = [], []
    flaw = remembered(lambda source: why_unreadable(source.data))
    for model in lineup.models(suite.name):
        for task in suite.tasks:
            result = ready[task].get(model.name)
            if result and model.is_built_in:
                entries[task][model.name] = result
            elif obstacle := _obstacle(task, model, flaw):
                entries[task][model.name] = obstacle
            elif lineup.may_train(model) or all(
                cache.load(Fit(model, fold, task.spec.target, seed))
                for seed in model.seeds(seeds)
                for fold in task.folds
            ):
                pairs.append((task, model))
            else:
                untrained.append(model.name)
    cells = [(task, model, seed) for task, model in pairs for seed in model.seeds(seeds)]
    outcomes = dict(zip(cells, predict_cells(cells, cache, jobs, cluster), strict=True))
    for task, model in pairs:
        by_seed = {seed: outcomes.pop((task, model, seed)) for seed in model.seeds(seeds)}
        entries[task][model.name] = _scored(task, records[task], model, by_seed)
    if not lineup.chose_baselines:
        _add_submitted(entries, ready)
    for task in track(suite.tasks, "Reference rows"):
        entries[task] |= _references(task, lineup, ready[task])

    notes = list(suite.notes)
    if untrained:
        notes.append(
            f"Not trained, to save time: {', '.join(dict.fromkeys(untrained))}. Run once without "
            "--model, and they will come from the cache."
        )
    tasks = [
        records[task].with_entries(dict(sorted(entries[task].items()))) for task in suite.tasks
    ]
    return SuiteRecord(name=suite.name, notes=notes, tasks=tasks, dev=suite.dev)


def _add_submitted(
    entries: Mapping[Task, Entries], ready: Mapping[Task, dict[str, Result]]
) -> None:
    """Those that have every task. An author's own run of one keeps the plain name."""
    for task, results in zip(ready, on_every_task([*ready.values()]), strict=True):
        for name, result in results.items():
            if result.origin == "submitted":
                entries[task][f"{name} (submitted)" if name in entries[task] else name] = result


def _about(model: Model) -> dict[str, Any]:
    league = league_of(model.uses_waveform_features, model.brings_training_data)
    return {"league": league, "own": model.name not in ENTRIES}


def _obstacle(task: Task, model: Model, flaw: Callable[[TaskData], str | None]) -> Absence | None:
    reason, is_played = None, REPORTS in task.spec.inputs
    if model.uses_waveform_features and WAVEFORM not in task.spec.inputs:
        reason = "It needs waveform features, and the task's data have none."
    elif model.is_policy and not is_played:
        reason = "It is a policy, and predicts no BER. Use: uwabench run adaptation"
    elif model.needs_raw_cirs and not is_played:
        # Episodes are raw, though a frame's CIR repeats among the modes of one constellation.
        causes = (
            f"It cannot read '{data.name}'. {flaw(data)}" for data in task.sources if flaw(data)
        )
        reason = next(causes, None)
    return Absence(**_about(model), status="cannot run", reason=reason) if reason else None


def _scored(
    task: Task, record: TaskRecord, model: Model, by_seed: Mapping[int, Sequence[Outcome]]
) -> Result | Absence:
    """One failure fails the task, as a mean over the luckier seeds would flatter the model."""
    made_by = {"fingerprint": model.fingerprint, "versions": library_versions()}
    about = {name: getattr(model, name) for name in ("description", "deterministic", "source")}
    results: list[Result] = []
    for seed, folds in by_seed.items():
        if reasons := [fold for fold in folds if isinstance(fold, str)]:
            reason = f"With seed {seed}: {reasons[0]}" if results else reasons[0]
            failed: dict[str, Any] = {
                "fingerprint": model.fingerprint,
                "seed": seed,
                "reason": reason,
            }
            return Absence(**_about(model), status="failed", **failed)
        answers = [fold for fold in folds if not isinstance(fold, str)]
        results += [
            score_predictions(task, answers, seed=seed, **_about(model), **made_by, **about)
        ]
    return pooled(record, results)


def _references(task: Task, lineup: Lineup, ready: dict[str, Result]) -> Entries:
    entries: Entries = {}
    if lineup.oracle_asked:
        reason = "It needs simulated data that hold ber_oracle."
        entries[ORACLE] = Absence(league="reference", status="cannot run", reason=reason)
    by_fold = [_reference_answers(fold) for fold in task.folds]
    for name in filter(lineup.shows, by_fold[0] if task.spec.target == "ber" else ()):
        entries[name] = ready.get(name) or score_predictions(
            task, [answers[name]() for answers in by_fold], league="reference", fingerprint=name
        )
    return entries


def _reference_answers(fold: Fold) -> dict[str, Callable[[], Prediction]]:
    """Calls, because an oracle's redraws are dear."""
    data = fold.test.source
    if isinstance(fold, EpisodeFold):
        return {ORACLE: lambda: hindsight(Episodes.of(data.data))}

    def answer(labels: Callable[[], Floats]) -> Prediction:
        return Prediction(labels()[fold.test.rows])

    known = {ORACLE: data.oracle, LAST_BER: None if data.last_ber is None else data.last_ber.copy}
    return {name: partial(answer, labels) for name, labels in known.items() if labels}
