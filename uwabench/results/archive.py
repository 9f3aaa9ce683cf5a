"""The results file: an NPZ of one JSON document, and of the arrays that it refers to."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from uwabench.scoring.records import Record
from uwadata.arrays import Array
from uwadata.errors import UserError
from uwadata.output import whole_file

RESULTS_FILE = "results.npz"
FORMAT = "uwabench-results"
FORMAT_VERSION = 1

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
    document = json.dumps({"format_version": FORMAT_VERSION, "suites": dumped}).encode()
    members: dict[str, Any] = {FORMAT: np.frombuffer(document, np.uint8)}
    members |= {kind: np.concatenate(arrays) for kind, arrays in pools.items()}
    with whole_file(path) as scratch, scratch.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(file, **members)


def read_records(path: Path, kind: type[Kept]) -> list[Kept]:
    if not path.is_file():
        raise UserError(f"There is no {path}. Name a folder that 'uwabench run' wrote.")

    def fetch(reference: tuple[str, int, list[int]]) -> Array:
        dtype, start, shape = reference
        return np.reshape(pools[dtype][start : start + math.prod(shape)], shape)

    try:
        with path.open("rb") as raw, np.load(raw) as file:
            pools = dict(file)
        document = json.loads(pools[FORMAT].tobytes())
        if document["format_version"] <= FORMAT_VERSION:
            return [kind.model_validate(each, context=fetch) for each in document["suites"]]
    except Exception as error:  # damage shows as any of a dozen errors
        raise UserError(f"{path} is corrupt, or holds no results. Run the tasks again.") from error
    raise UserError(f"{path} was written by a newer uwabench. Upgrade to read it.")
