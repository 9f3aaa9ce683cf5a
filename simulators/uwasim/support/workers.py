"""Spreading independent work over cores or machines."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

import joblib

from uwadata.errors import UserError

Item = TypeVar("Item")
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int | None = None,
    cluster: str | None = None,
    in_order: bool = True,
) -> Iterator[Result]:
    """Yield `function(item)` for each item as the results come, in order unless told not to.

    `jobs` is the number of processes, by default one for each core; 1 stays in this process.
    `cluster` is the address of a Dask scheduler, whose workers then take the place of processes.
    """
    if jobs is not None and jobs < 1:
        raise UserError(f"The number of jobs must be at least 1, not {jobs}.")
    n_processes = max(1, min(jobs or joblib.cpu_count(), len(items)))
    with _dask(cluster) if cluster else joblib.parallel_config("loky", n_jobs=n_processes):
        results = "generator" if in_order else "generator_unordered"
        parallel = joblib.Parallel(return_as=results, batch_size=1)
        yield from parallel(joblib.delayed(function)(item) for item in items)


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
