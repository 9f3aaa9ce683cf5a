"""Getting the predictions of many models on many tasks from as few fits as possible."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

import joblib
import numpy as np
from joblib.externals.loky import process_executor

from uwabench.cirs.inputs import Inputs
from uwabench.models.sharing import sharing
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
from uwasim.support.orphans import end_with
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
    network: str | None
    work: dict[Model, dict[Place, Fold]] = field(default_factory=dict)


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
    """Built-in models share a job, as they share features and a CNN, and a user's never does.

    Nor does a user's model adapt twice in one job, since a copy would share its class's state.
    """
    jobs: dict[object, Job] = {}
    for place, (model, fold, target, seed) in missing.items():
        adapts = model.adapts and fold.shots is not None
        train = fold.train if adapts else fold.labelled
        company = model.network if model.is_built_in else (model.name, adapts and place)
        key = (company, target, seed, *(part.checksum for part in train))
        job = jobs.setdefault(key, Job(train, target, seed, model.network))
        job.work.setdefault(model, {})[place] = fold
    return _in_order(jobs.values())


def _in_order(jobs: Iterable[Job]) -> list[Job]:
    """Longest first, but the other workers train `hybrid` while the first one compiles the CNN."""
    longest = sorted(jobs, key=lambda job: -sum(map(len, job.train)))
    cnns, hybrids, others = (
        [job for job in longest if job.network == network] for network in ("cnn", "hybrid", None)
    )
    return [*cnns[:1], *hybrids, *cnns[1:], *others]


def _done(
    todo: Sequence[Job], jobs: int | None, cluster: str | None
) -> Iterator[dict[Place, Outcome]]:
    # Compiled code is not kept, as it suits only the processor that it was made on.
    with tempfile.TemporaryDirectory(prefix="uwabench-", ignore_cleanup_errors=True) as folder:
        do_in_worker = partial(_do_in_worker, compiled=None if cluster else folder)
        here = [job for job in todo if not all(model.can_be_sent for model in job.work)]
        if cluster or (len(todo) > 1 and (jobs or joblib.cpu_count()) != 1):
            sent = [job for job in todo if all(model.can_be_sent for model in job.work)]
            yield from parallel_map(do_in_worker, sent, jobs, cluster, in_order=False)
        else:
            here = list(todo)
        for job in here:
            if job.network:  # asked for one process, joblib would stay in this one
                workers = joblib.Parallel(2, "loky", initializer=end_with, initargs=[os.getpid()])
                yield from workers([joblib.delayed(do_in_worker)(job)])
            else:
                yield _do(job)


def _do_in_worker(job: Job, compiled: str | None) -> dict[Place, Outcome]:
    """`compiled` is the folder through which the workers of one machine share what JAX compiles."""
    # Loky takes growth of 300 MB for a leak. JAX alone is more, and a new worker compiles again.
    process_executor._MAX_MEMORY_LEAK_SIZE = _MAX_WORKER_GROWTH_BYTES
    if not job.network:
        return _do(job)
    # JAX's rounding follows its number of threads, which it reads when it first computes.
    os.environ["PJRT_NPROC"] = "1"
    # On some Intel processors, XLA logs a false error for all the compiled code that it loads.
    os.environ["TF_CPP_MIN_LOG_LEVEL"] = "3"
    from uwabench.models.flax_state import sharing_compiled

    with sharing_compiled(compiled) if compiled else nullcontext():
        return _do(job)


def _do(job: Job) -> dict[Place, Outcome]:
    parts = [part.data for part in job.train]
    train = concatenate(parts) if len(parts) > 1 else parts[0]
    outcomes: dict[Place, Outcome] = {}
    with sharing():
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
