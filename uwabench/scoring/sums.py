"""Reducing a task's rows to sums over each packet, from which every metric follows."""

from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uwabench.models.answers import Prediction
from uwabench.models.policies.playing import Played
from uwabench.scoring.records import DataRecord, Result, TaskRecord
from uwabench.tasks.task import Task, TaskData
from uwadata.arrays import Array, Floats
from uwadata.columns import POSITIONS

MISS_RATE = 0.1  # of a 90% interval
SAMPLE_ROWS = 150


def describe_task(task: Task) -> TaskRecord:
    """All that scoring needs to know of `task`, with no results yet."""
    tested, target = task.tested, task.spec.target
    ber = tested.column(target)
    sizes = [len(fold.test) for fold in task.folds]
    medians = [
        np.median(np.concatenate([p.column(target) for p in fold.labelled])) for fold in task.folds
    ]
    centred = ber - ber.mean()
    per_row = {"rows": np.ones(len(ber)), "y": centred, "yy": centred**2}
    sums = _by_packet(task, per_row | {"dummy": np.abs(np.repeat(medians, sizes) - ber)})
    conditions = {
        name: values[tested.rows] for name, values in task.tested_on.data.conditions.items()
    }
    totals = _by_packet(task, {**conditions, "ber": ber})
    return TaskRecord(
        name=task.name,
        spec=task.spec,
        identity=task.identity,
        data=[_describe_source(source) for source in task.sources],
        trained_on=sorted({part.source.data.provenance.kind for part in task.folds[0].labelled}),
        trained_range=task.folds[0].trained_range,
        n_folds=len(task.folds),
        ber_floor=_half_an_error(task.tested_on),
        unit=task.tested_on.unit[tested.rows][np.unique(tested.packet, return_index=True)[1]],
        sums=sums,
        conditions={name: total / sums["rows"] for name, total in totals.items()},
        sample=_sample(ber),
        fold=np.repeat(np.arange(1, len(sizes) + 1), sizes).astype(np.int16),
        row=task.tested_on.row[tested.rows].astype(np.int32),
        ber=ber,
        columns={name: values[tested.rows] for name, values in _positions(task).items()}
        | conditions,
    )


def score_predictions(task: Task, folds: Sequence[Prediction], **about: Any) -> Result:
    """The result of one prediction for each fold. `about` are the fields that name the model."""
    target = task.spec.target
    ber, floor = task.tested.column(target), _half_an_error(task.tested_on)
    predicted = np.concatenate([fold.ber for fold in folds])
    centred = predicted - predicted.mean()
    per_row = {
        "absolute": np.abs(predicted - ber),
        "signed": predicted - ber,
        "log": np.abs(np.log10((predicted.clip(0, 1) + floor) / (ber + floor))),
        "p": centred,
        "pp": centred**2,
        "py": centred * (ber - ber.mean()),
    }
    intervals = [fold.interval for fold in folds if fold.interval is not None]
    interval = np.concatenate(intervals) if len(intervals) == len(folds) else None
    if interval is not None:
        low, high = interval.T
        outside = np.maximum(low - ber, 0) + np.maximum(ber - high, 0)
        per_row |= {"covered": outside == 0, "interval": high - low + 2 / MISS_RATE * outside}
    played = [fold.frames for fold in folds if isinstance(fold, Played)]
    frames = {name: np.concatenate([each[name] for each in played]) for name in ChainMap(*played)}
    per_row |= {name: values for name, values in frames.items() if name != "mode"}
    pairs = [
        (ours.ber, fold.test.column(target)) for ours, fold in zip(folds, task.folds, strict=True)
    ]
    timed = folds[0].fit_s is not None
    return Result(
        **about,
        fit_s=sum(fold.fit_s or 0 for fold in folds) / len(folds) if timed else None,
        predict_s_a_row=sum(fold.predict_s or 0 for fold in folds) / len(ber) if timed else None,
        size=max((fold.size for fold in folds if fold.size is not None), default=None),
        fold_mae=np.array([np.abs(p - y).mean() for p, y in pairs]),
        fold_pearson=np.array([_pearson(p, y) for p, y in pairs]),
        sums=_by_packet(task, per_row),
        sample=_sample(predicted),
        predicted=predicted.astype(np.float32),
        interval=None if interval is None else interval.astype(np.float32),
        frames=frames,
    )


def _positions(task: Task) -> dict[str, Array]:
    return {name: v for name, v in task.tested_on.data.columns.items() if name in POSITIONS}


def _describe_source(source: TaskData) -> DataRecord:
    provenance = source.data.provenance
    return DataRecord(
        name=source.name,
        kind=provenance.kind,
        identity=source.identity,
        seed=provenance.seed,
        simulator_version=provenance.simulator_version,
        n_rows=len(source.data),
        packet_statistics=source.packet_statistics.astype(np.float32),
    )


def _half_an_error(source: TaskData) -> float:
    """What is added to a BER before its logarithm, so that a count of zero has one."""
    if source.data.n_bits is not None:
        return 0.5 / float(source.data.n_bits.max())
    return 0.5 * float(source.ber[source.ber > 0].min(initial=1e-3))


def _by_packet(task: Task, per_row: Mapping[str, Array]) -> dict[str, Floats]:
    packet = np.unique(task.tested.packet, return_inverse=True)[1]
    return {name: np.bincount(packet, row).astype(np.float32) for name, row in per_row.items()}


def _sample(values: Floats) -> Floats:
    """The same rows for every model, and enough precision for a plot."""
    rows = np.linspace(0, len(values) - 1, min(SAMPLE_ROWS, len(values))).astype(int)
    return np.asarray(values[rows].clip(0, 1), np.float16)


def _pearson(predicted: Floats, ber: Floats) -> float:
    if np.ptp(predicted) == 0 or np.ptp(ber) == 0:
        return np.nan
    return float(np.corrcoef(predicted, ber)[0, 1])
