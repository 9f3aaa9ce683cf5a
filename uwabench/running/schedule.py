"""Getting the predictions of many models on many tasks from as few fits as possible."""

import os
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass, field
from functools import partial

import joblib
import numpy as np
from joblib.externals.loky import process_executor

from uwabench.cirs.inputs import Inputs
from uwabench.models.training import shared_training
from uwabench.running.adapting import play_fold
from uwabench.running.cache import Cache, Fit
from uwabench.running.entrants import Model
from uwabench.running.fitting import Outcome, Question, fit_and_answer, training_pair
from uwabench.tasks.adaptation import EpisodeFold
from uwabench.tasks.task import Fold, Subset, Task, extras_of
from uwadata.arrays import Complexes, Floats
from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.progress import track
from uwasim.support.workers import parallel_map

Cell = tuple[Task, Model, int]  # with the seed
Place = tuple[int, int]  # the numbers of a cell and of a fold in it

_MAX_WORKER_GROWTH_BYTES = 2 * 2**30
_FAINT = 1e-6  # of a row's largest tap


@dataclass(frozen=True)
class Job:
    """Models to fit on one training set, each with the folds that it is to answer."""

    train: tuple[Subset, ...]
    target: str
    seed: int
    work: dict[Model, dict[Place, Fold]] = field(default_factory=dict)

    @property
    def uses_jax(self) -> bool:
        return any(model.uses_jax for model in self.work)


def predict_cells(
    cells: Sequence[Cell], cache: Cache, jobs: int | None, cluster: str | None
) -> list[list[Outcome]]:
    """For each cell, the outcome of each of its task's folds. A failure is never cached."""
    fits = {
        (cell, number): Fit(model, fold, task.spec.target, seed)
        for cell, (task, model, seed) in enumerate(cells)
        for number, fold in enumerate(task.folds)
    }
    found = {place: cache.load(fit) for place, fit in fits.items()}
    outcomes: dict[Place, Outcome] = {place: each for place, each in found.items() if each}
    todo = _jobs({place: fit for place, fit in fits.items() if place not in outcomes})
    try:
        for done in track(_done(todo, jobs, cluster), "Fitting", len(todo)):
            outcomes |= done
            for place, outcome in done.items():
                if not isinstance(outcome, str):
                    cache.save(fits[place], outcome)
    except BrokenExecutor as error:
        raise UserError(
            "A worker died, most likely for want of memory. Run again with --jobs 1 --resume."
        ) from error
    return [[outcomes[cell, n] for n in range(len(t.folds))] for cell, (t, *_) in enumerate(cells)]


def _jobs(missing: dict[Place, Fit]) -> list[Job]:
    """Longest first. Built-in models share a job, as some share a CNN, and a user's never does.

    Nor does a user's model adapt twice in one job, since a copy would share its class's state.
    """
    jobs: dict[object, Job] = {}
    for place, (model, fold, target, seed) in missing.items():
        adapts = model.adapts and fold.shots is not None
        train = fold.train if adapts else fold.labelled
        company = model.uses_jax if model.is_built_in else (model.name, adapts and place)
        key = (company, target, seed, *(part.checksum for part in train))
        job = jobs.setdefault(key, Job(train, target, seed))
        job.work.setdefault(model, {})[place] = fold
    return sorted(jobs.values(), key=lambda job: (not job.uses_jax, -sum(map(len, job.train))))


def _done(
    todo: Sequence[Job], jobs: int | None, cluster: str | None
) -> Iterator[dict[Place, Outcome]]:
    here = [job for job in todo if not all(model.can_be_sent for model in job.work)]
    if cluster or (len(todo) > 1 and (jobs or joblib.cpu_count()) != 1):
        sent = [job for job in todo if all(model.can_be_sent for model in job.work)]
        yield from parallel_map(_do_in_worker, sent, jobs, cluster, in_order=False)
    else:
        here = list(todo)
    for job in here:
        if job.uses_jax:  # asked for one process, joblib would stay in this one
            yield from joblib.Parallel(2, "loky")([joblib.delayed(_do_in_worker)(job)])
        else:
            yield _do(job)


def _do_in_worker(job: Job) -> dict[Place, Outcome]:
    if job.uses_jax:
        # JAX's rounding follows its number of threads, which it reads when it first computes.
        os.environ["PJRT_NPROC"] = "1"
    # Loky takes growth of 300 MB for a leak. JAX alone is more, and a new worker compiles again.
    process_executor._MAX_MEMORY_LEAK_SIZE = _MAX_WORKER_GROWTH_BYTES
    return _do(job)


def _do(job: Job) -> dict[Place, Outcome]:
    parts = [part.data for part in job.train]
    train = concatenate(parts) if len(parts) > 1 else parts[0]
    outcomes: dict[Place, Outcome] = {}
    with shared_training():
        for model, folds in job.work.items():
            played = {place: f for place, f in folds.items() if isinstance(f, EpisodeFold)}
            outcomes |= {place: play_fold(model, job.seed, train, f) for place, f in played.items()}
            if asked := {place: fold for place, fold in folds.items() if place not in played}:
                answers = _answers(job, model, train, list(asked.values()))
                outcomes |= dict(zip(asked, answers, strict=True))
    return outcomes


def _answers(job: Job, model: Model, train: Dataset, folds: Sequence[Fold]) -> list[Outcome]:
    """The model gets the test rows shuffled, and nothing of them but its inputs."""

    def completed(X: Inputs, parts: Sequence[Subset]) -> Inputs:
        cir = X.cir if model.is_built_in else _faintly_padded(X)
        return X.replace(cir=cir, **extras_of(parts, model.extra_inputs))

    def labelled(data: Dataset, parts: Sequence[Subset]) -> tuple[Inputs, Floats]:
        X, y = training_pair(model, data, job.target)
        return completed(X, parts), y

    def question(fold: Fold) -> Question:
        shown = fold.shuffled_test()
        X = Inputs.of(shown.data, waveform=model.uses_waveform_features)
        shots = fold.shots and model.adapts and labelled(fold.shots.data, [fold.shots])
        return Question(completed(X, [shown]), shots or None)

    pair, questions = labelled(train, job.train), [*map(question, folds)]
    try:
        answers = model.call(partial(fit_and_answer, model, job.seed, pair, questions))
    except UserError as crash:
        return [str(crash)] * len(folds)
    return [
        answer if isinstance(answer, str) else answer.take(np.argsort(fold.shuffle()))
        for answer, fold in zip(answers, folds, strict=True)
    ]


def _faintly_padded(X: Inputs) -> Complexes:
    """A row that is half zeros has a median of zero, by which a simple model would divide."""
    width, n_taps = X.cir.shape[1], X.n_taps[:, None]
    is_filled = (np.arange(width) >= n_taps) & (2 * n_taps <= width)
    if not is_filled.any():
        return X.cir
    return np.where(is_filled, _FAINT * np.abs(X.cir).max(axis=1, keepdims=True), X.cir)
