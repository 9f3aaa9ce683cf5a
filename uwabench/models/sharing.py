"""Doing once what several models would each do with the same rows, such as training one CNN."""

import copy
import hashlib
import inspect
import pickle
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from types import SimpleNamespace
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


@dataclass
class SharedWork:
    """Each result by its call, with the seconds that it took."""

    results: dict[bytes, tuple[Any, float]] = field(default_factory=dict, repr=False)
    seconds_saved: float = 0.0


_current: ContextVar[SharedWork | None] = ContextVar("shared_work", default=None)


@contextmanager
def sharing() -> Iterator[SharedWork]:
    """Within this, a `shared` function runs only once for the same arguments."""
    work = SharedWork()
    token = _current.set(work)
    try:
        yield work
    finally:
        _current.reset(token)


def unshared_clock_s() -> float:
    """A clock that also runs for the work that is spared, so each model is timed as if alone."""
    return time.perf_counter() + (_current.get() or SharedWork()).seconds_saved


def shared(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a pure function that takes much longer than hashing its arguments does."""

    @wraps(function)
    def once(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        if (work := _current.get()) is None:
            return function(*arguments, **keywords)
        call = inspect.signature(function).bind(*arguments, **keywords)
        call.apply_defaults()
        key = _hash(once, call.arguments)
        if key in work.results:
            work.seconds_saved += work.results[key][1]
        else:
            start = unshared_clock_s()
            work.results[key] = function(*arguments, **keywords), unshared_clock_s() - start
        result: Result = copy.deepcopy(work.results[key][0])
        return result

    return once


def _hash(*values: object) -> bytes:
    digest = hashlib.sha256()
    pickler = pickle.Pickler(SimpleNamespace(write=digest.update), pickle.HIGHEST_PROTOCOL)
    pickler.fast = True  # or equal values would differ by which of their parts are one object
    pickler.dump(values)
    return digest.digest()
