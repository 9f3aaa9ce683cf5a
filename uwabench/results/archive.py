"""The results file: an NPZ of one JSON document, and of the arrays that it refers to."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import numpy as np

from uwabench.results.soundness import is_whole
from uwabench.scoring.records import Record, SuiteRecord
from uwadata.arrays import Array
from uwadata.formats.archive import Archive

RESULTS_FILE = "results.npz"
RESULTS = Archive(
    format="uwabench-results",
    version=2,
    member="uwabench-results",
    name="results file",
    remedy="Name a folder that 'uwabench run' wrote.",
)

Kept = TypeVar("Kept", bound=Record)


def write_records(records: Sequence[Record], path: Path, *, compress: bool = False) -> None:
    """Arrays of one type lie end to end, and the document has [type, start, shape] for each."""
    pools: dict[str, list[Array]] = defaultdict(list)
    lengths: dict[str, int] = defaultdict(int)

    def stow(array: Array) -> tuple[str, int, tuple[int, ...]]:
        kind = array.dtype.name
        pools[kind].append(array.ravel())
        lengths[kind] += array.size
        return kind, lengths[kind] - array.size, array.shape

    dumped = [record.model_dump(context=stow) for record in records]
    arrays = {kind: np.concatenate(arrays) for kind, arrays in pools.items()}
    RESULTS.write(path, {"suites": dumped}, arrays, compress)


def read_run(folder: Path) -> list[SuiteRecord]:
    suites = read_records(folder / RESULTS_FILE, SuiteRecord)
    if not suites or not all(map(is_whole, suites)):
        raise RESULTS.damaged(folder / RESULTS_FILE, "its parts do not fit together")
    return suites


def read_records(path: Path, kind: type[Kept], max_bytes: float = math.inf) -> list[Kept]:
    document, pools = replace(RESULTS, max_bytes=max_bytes).read(path)

    def fetch(reference: tuple[str, int, list[int]]) -> Array:
        dtype, start, shape = reference
        return pools[dtype][start : start + math.prod(shape)].reshape(shape)

    try:
        return [kind.model_validate(each, context=fetch) for each in document["suites"]]
    except (LookupError, ValueError, TypeError, AttributeError, RecursionError) as error:
        raise RESULTS.damaged(path, type(error).__name__) from error
