"""Spreading independent work over cores or machines."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import TypeVar

import joblib
from joblib.externals.loky import ProcessPoolExecutor
from threadpoolctl import ThreadpoolController
from tqdm import TMonitor

from uwadata.errors import UserError
from uwasim.support.orphans import end_with

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_AHEAD = 2  # for each worker; with more, loky cannot kill its workers cleanly


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None = None,
    cluster: str | None = None,
    in_order: bool = True,
    may_fork: bool = False,
) -> Iterator[Result]:
    """Yield `function(item)` for each item as the results come, in order unless told not to.

    `jobs` is the number of processes, by default one for each core; 1 stays in this process.
    `cluster` is the address of a Dask scheduler, whose workers then take the place of processes.
    `may_fork` says that `function` needs only NumPy and SciPy, on one thread. Where it is safe, the
    workers are then copies of this process, which spares them half a second of imports.
    """
    n_processes = max(1, min(count_jobs(jobs), len(items)))
    if may_fork and n_processes > 1 and not cluster and _is_safe_to_fork():
        yield from _map_in_forks(function, items, n_processes)
        return
    with _dask(cluster) if cluster else _new_processes(n_processes):
        results = "generator" if in_order else "generator_unordered"
        parallel = joblib.Parallel(return_as=results, batch_size=1)
        yield from parallel(joblib.delayed(function)(item) for item in items)


def count_jobs(jobs: int | None) -> int:
    """`jobs`, or by default the number of cores."""
    if jobs is not None and jobs < 1:
        raise UserError(f"The number of jobs must be at least 1, not {jobs}.")
    return jobs or int(joblib.cpu_count())


def one_thread() -> AbstractContextManager[object]:
    """Our matrix products are too small to share, and threads would change their rounding."""
    pools = _thread_pools()
    if all(pool.num_threads == 1 for pool in pools.lib_controllers):
        return nullcontext()  # in a fork, setting any limit would start the pools' threads again
    limit: AbstractContextManager[object] = pools.limit(limits=1)
    return limit


_thread_pools = cache(ThreadpoolController)


def _is_safe_to_fork() -> bool:
    """A fork copies the locks that other threads hold, but not the threads that would free them."""
    threads = [each for each in threading.enumerate() if not isinstance(each, TMonitor)]
    is_alone = len(threads) == 1 and multiprocessing.parent_process() is None
    return sys.platform == "linux" and is_alone and "jax" not in sys.modules


def _map_in_forks(
    function: Callable[[Item], Result], items: Sequence[Item], n_processes: int
) -> Iterator[Result]:
    context = multiprocessing.get_context("fork")
    pool = ProcessPoolExecutor(
        n_processes, context=context, initializer=_start_fork, initargs=(os.getpid(),)
    )
    pending: deque[Future[Result]] = deque()
    with one_thread():
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) == _ITEMS_AHEAD * n_processes:
                    yield pending.popleft().result()
            while pending:
                yield pending[0].result()
                pending.popleft()
        finally:
            pool.shutdown(kill_workers=bool(pending))


def _start_fork(parent: int) -> None:
    gc.freeze()  # the parent's objects, such as its open files, are not ours to finalise
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # on Ctrl-C, the parent ends its workers
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    end_with(parent)


def _new_processes(n_processes: int) -> AbstractContextManager[object]:
    config: AbstractContextManager[object] = joblib.parallel_config(
        "loky", n_jobs=n_processes, initializer=end_with, initargs=(os.getpid(),)
    )
    return config


@contextmanager
def _dask(address: str) -> Iterator[None]:
    try:
        from distributed import Client
    except ImportError as error:
        raise UserError("A cluster needs Dask: install uwabench with its 'dask' extra.") from error
    try:
        client = Client(address, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UserError(f"No Dask scheduler answers at {address}: {error}") from error
    with client, joblib.parallel_config("dask", n_jobs=-1), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # a fit must be sent its rows
        yield
