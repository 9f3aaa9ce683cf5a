"""Finding the training packets that would give away something of a test set."""

import numpy as np
import pandas as pd

from uwabench.tasks.task import Subset
from uwadata.arrays import Bools, Complexes, Ints
from uwadata.dataset import Dataset

_PLACE = ("packet", "block", "hydrophone")
_NOISE_TAPS = 32
_SAME_NOISE = 0.6  # independent noise gives 0


def leaking(train: Subset, test: Subset) -> Ints:
    """The packets of `train` that hold a CIR of `test`, or come from the same random draws."""
    known = np.setdiff1d(test.source.row_hashes[test.rows], np.uint64(0))
    leaks = np.isin(train.source.row_hashes[train.rows], known)
    ours, theirs = train.source.data.provenance, test.source.data.provenance
    if train.source is test.source or "measured" in (ours.kind, theirs.kind):
        return train.packet[leaks]
    if set(ours.draws) & set(theirs.draws):
        leaks |= _drawn_together(train.data, test.data)
    elif not (ours.draws and theirs.draws):
        leaks |= _met_the_same_noise(train.data[~leaks], test.data)
    return train.packet[leaks]


def _drawn_together(train: Dataset, test: Dataset) -> Bools:
    """For data with draws in common, the rows of `train` that share theirs with one of `test`."""
    pair = (train, test)
    if any(data.packet is None or data.time_s is None for data in pair):
        return np.ones(len(train), bool)
    our_s, their_s = (data.columns["time_s"] for data in pair)
    if train.provenance.kind == "replayed":  # another modem cuts the recording elsewhere
        return np.asarray((their_s.min() <= our_s) & (our_s <= their_s.max()))
    if all(len(data.provenance.draws) == 1 for data in pair):
        return np.isin(train.columns["packet"], test.columns["packet"])
    return np.isin(our_s, their_s)  # a mixture has numbered its packets afresh


def _met_the_same_noise(train: Dataset, test: Dataset) -> bool:
    """All that shows of shared draws in a selection that version 0.1.0 saved without its recipe."""
    if not all(name in data.columns for data in (train, test) for name in _PLACE):
        return False
    ours, theirs = (
        pd.DataFrame({name: data.columns[name] for name in _PLACE})[data.n_taps >= _NOISE_TAPS]
        .drop_duplicates()
        .reset_index()
        for data in (train, test)
    )
    alike = ours.merge(theirs, on=_PLACE)
    if len(alike) < 2:
        return False
    first = _noise_phases(train, alike["index_x"].to_numpy())
    second = _noise_phases(test, alike["index_y"].to_numpy())
    return bool(np.median(np.vecdot(first, second).real) > _SAME_NOISE * _NOISE_TAPS)


def _noise_phases(data: Dataset, rows: Ints) -> Complexes:
    """The spectrum of the change from row to row in the last taps, each bin at unit size."""
    last = data.cir[rows[:, None], data.n_taps[rows, None] + np.arange(-_NOISE_TAPS, 0)]
    return np.asarray(np.sign(np.fft.fft(np.diff(last, axis=0) * np.hanning(_NOISE_TAPS))))
