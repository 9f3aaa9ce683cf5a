"""Training a network once for all the models that are built on it."""

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

Trained = TypeVar("Trained")


@dataclass
class SharedTraining:
    seconds_saved: float = 0.0
    _trained: dict[Hashable, tuple[Any, float]] = field(default_factory=dict, repr=False)


_current: ContextVar[SharedTraining | None] = ContextVar("shared_training", default=None)


@contextmanager
def shared_training() -> Iterator[SharedTraining]:
    """Within this, models fitted on the same rows with the same seed train one network only."""
    shared = SharedTraining()
    token = _current.set(shared)
    try:
        yield shared
    finally:
        _current.reset(token)


def training_clock_s() -> float:
    """A clock that also runs for the training that `train_once` spares."""
    return time.perf_counter() + (_current.get() or SharedTraining()).seconds_saved


def train_once(key: Hashable, train: Callable[[], Trained]) -> Trained:
    """`train()`, or within `shared_training` what it gave before for the same `key`."""
    shared = _current.get() or SharedTraining()
    if key in shared._trained:
        shared.seconds_saved += shared._trained[key][1]
    else:
        start = time.perf_counter()
        shared._trained[key] = train(), time.perf_counter() - start
    trained: Trained = shared._trained[key][0]
    return trained
