"""Forecasts: the CIR of one block is the input, and the BER of a later block is the label.

No target is an input or part of a history, or a model could look up the answer among its inputs.
"""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from uwabench.cirs.inputs import Extras, Inputs, cirs_at
from uwabench.tasks import splits
from uwabench.tasks.adaptation import frames_in_own_mode
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.task import Fold, TaskData
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError

HORIZON_TOLERANCE = 0.33  # as a share of the horizon
HISTORY_BLOCKS = 64
HISTORY_CIRS = 8

# It gives the input rows, each with the packet, step and hydrophone of its target.
Pairing = Callable[[pd.DataFrame], pd.DataFrame]


def forecast(catalogue: Catalogue, data: str, horizon: str) -> tuple[Fold, ...]:
    pairing = _pairing(horizon)
    return _folds(catalogue.source(data), horizon, pairing, link="hydrophone")


def episode_forecast(catalogue: Catalogue, data: str, horizon: str) -> tuple[Fold, ...]:
    """On links that keep one channel for minutes, so that the horizon may outlast a packet."""
    pairing = None if horizon == "round-trip" else _pairing(horizon)
    source = frames_in_own_mode(catalogue, data)
    if pairing is None:
        waits_s = source.data.conditions["lag_frames"] * source.data.conditions["interval_s"]
        pairing = partial(_seconds_apart, horizon_s=float(np.median(waits_s)))
    return _folds(source, horizon, pairing, link="packet")


def _folds(source: TaskData, horizon: str, pairing: Pairing, link: str) -> tuple[Fold, ...]:
    """A history keeps to the rows that agree in the column `link`."""
    data = source.name
    if source.data.packet is None or source.data.time_s is None:
        raise UserError(f"A forecast needs 'packet' and 'time_s', and '{data}' lacks one or both.")
    blocks = _blocks(source)
    pairs = pairing(blocks).merge(blocks, on=["packet", "step", "hydrophone"])
    if pairs["unit"].nunique() < 2:
        raise UserError(f"'{data}' has too few blocks that far apart for the forecast '{horizon}'.")
    pairs = pairs.sort_values("row")
    inputs, targets = pairs["input"].to_numpy(), pairs["row"].to_numpy()
    history = partial(_history, source.data, _past_rows(blocks, link, inputs, targets))
    paired = replace(_paired(source, horizon, inputs, targets), history=history)
    past, later = splits.past_and_future(paired)
    return (Fold((past,), later),)


def _pairing(horizon: str) -> Pairing:
    named = {"block": _a_block_apart, "second": _seconds_apart, "packet": _a_packet_apart}
    if horizon in named:
        return named[horizon]
    if not (re.fullmatch(r"\d+(\.\d+)?s", horizon) and float(horizon[:-1])):
        raise UserError(
            f"The horizon '{horizon}' is not block, second, packet, or a time as in 2.5s."
        )
    return partial(_seconds_apart, horizon_s=float(horizon[:-1]))


def _blocks(source: TaskData) -> pd.DataFrame:
    """Where each row is. `step` counts the blocks of its packet, alike on every hydrophone."""
    columns = source.data.columns
    blocks = pd.DataFrame(
        {
            "row": np.arange(len(source.data)),
            "unit": source.unit,
            "packet": source.packet,
            "hydrophone": columns.get("hydrophone", 0),
            "time_s": columns["time_s"],
            "order": columns.get("block", columns["time_s"]),
        }
    )
    blocks["step"] = blocks.groupby("packet")["order"].rank(method="dense").astype(int)
    return blocks.drop_duplicates(["packet", "step", "hydrophone"])


def _a_block_apart(blocks: pd.DataFrame) -> pd.DataFrame:
    inputs = blocks[blocks["step"] % 2 == 1]
    return _aimed(inputs, inputs["packet"], inputs["step"] + 1)


def _seconds_apart(blocks: pd.DataFrame, horizon_s: float = 1.0) -> pd.DataFrame:
    steps = []
    for packet, times in blocks.groupby(["packet", "step"])["time_s"].min().groupby("packet"):
        time_s = times.to_numpy()
        targets: set[int] = set()
        for now in range(len(time_s)):
            miss_s = np.abs(time_s - time_s[now] - horizon_s)
            later = int(miss_s.argmin())
            if miss_s[later] <= HORIZON_TOLERANCE * horizon_s and not {now, later} & targets:
                targets.add(later)
                steps.append((packet, now + 1, later + 1))
    inputs = blocks.merge(pd.DataFrame(steps, columns=["packet", "step", "later"], dtype=int))
    return _aimed(inputs, inputs["packet"], inputs["later"])


def _a_packet_apart(blocks: pd.DataFrame) -> pd.DataFrame:
    """Packets pair off within a unit, so that no pair straddles a split."""
    in_unit = blocks.groupby("unit")["packet"]
    is_first = (blocks["packet"] - in_unit.transform("min")) % 2 == 0
    inputs = blocks[is_first & (blocks["packet"] < in_unit.transform("max"))]
    return _aimed(inputs, inputs["packet"] + 1, inputs["step"])


def _aimed(inputs: pd.DataFrame, packet: "pd.Series[int]", step: "pd.Series[int]") -> pd.DataFrame:
    return pd.DataFrame(
        {"input": inputs["row"], "packet": packet, "step": step, "hydrophone": inputs["hydrophone"]}
    )


def _paired(source: TaskData, horizon: str, inputs: Ints, targets: Ints) -> TaskData:
    """The target rows, each with what a model sees of its input row in place of its own."""
    seen = Inputs.of(source.data[inputs], waveform=True)
    data = source.data[targets].replace(cir=seen.cir, **seen.columns)
    redraw = source.oracle

    def oracle() -> Floats:
        assert redraw
        return redraw()[targets]

    return replace(
        source.altered(f"a {horizon} ahead", data),
        packet=source.packet[targets],
        unit=source.unit[targets],
        row=source.row[targets],
        oracle=oracle if redraw else None,
        last_ber=source.ber[inputs],
    )


def _past_rows(blocks: pd.DataFrame, link: str, inputs: Ints, targets: Ints) -> Ints:
    """Each input row, then those before it on its link that are no targets, and then -1."""
    blocks = blocks[~blocks["row"].isin(targets)].sort_values([link, "packet", "step"])
    rows, n_before = blocks["row"].to_numpy(), blocks.groupby(link).cumcount().to_numpy()
    place, back = pd.Index(rows).get_indexer(pd.Index(inputs))[:, None], np.arange(HISTORY_BLOCKS)
    return np.where(back <= n_before[place], rows[np.maximum(place - back, 0)], -1)


def _history(data: Dataset, past_rows: Ints, rows: Ints) -> Extras:
    past, time_s = past_rows[rows], data.columns["time_s"]
    return {
        "past_cirs": cirs_at(data, past[:, :HISTORY_CIRS]),
        "past_ber": np.where(past < 0, np.nan, data.columns["ber"][past]),
        "past_age_s": np.where(past < 0, np.nan, time_s[past[:, :1]] - time_s[past]),
    }
