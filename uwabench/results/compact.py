"""Scores without their rows, as the package holds them for baselines and submitted entries."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from uwabench.results.archive import read_records, write_records
from uwabench.scoring.records import Record, Result
from uwadata.arrays import Floats


class _Score(Record):
    task_identity: str
    result: Result


def write_scores(results: Mapping[str, Result], path: Path) -> None:
    """`results` go by the identity of their tasks."""
    scores = [_Score(task_identity=task, result=compact(each)) for task, each in results.items()]
    write_records(scores, path, compress=True)


def read_scores(path: Path) -> dict[str, Result]:
    scores = read_records(path, _Score, max_bytes=2**28)
    return {score.task_identity: score.result for score in scores}


def compact(result: Result) -> Result:
    """All that tables and intervals need, and no path of the machine that computed it."""
    shortened = {
        field: {name: _shortened(values) for name, values in getattr(result, field).items()}
        for field in ("sums", "by_seed")
    }
    rowless: dict[str, object] = {"predicted": None, "interval": None, "frames": {}, "repeats": []}
    placed = {"origin": "shipped", "own": False, "source": None}
    return result.model_copy(update={**shortened, **rowless, **placed})


def _shortened(sums: Floats) -> Floats:
    """Rounded to 16 significant bits, which leaves a byte of each number for the compressor."""
    fraction, exponent = np.frexp(sums)
    return np.asarray(np.ldexp(np.round(fraction * 2**16), exponent - 16))
