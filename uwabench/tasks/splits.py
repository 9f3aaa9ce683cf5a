"""Ways to cut a dataset into training and test rows, and to pool training rows.

Draws use RandomState, whose stream NumPy has frozen: a split must never change between releases.
"""

from collections.abc import Sequence

import numpy as np

from uwabench.tasks.leaks import leaking
from uwabench.tasks.task import Fold, Subset, TaskData
from uwadata.arrays import Bools, Ints
from uwadata.errors import UserError

PAST_SHARE = 0.6
MAX_POOLED_ROWS = 16_000


def whole_packet_folds(source: TaskData, n_folds: int) -> tuple[Fold, ...]:
    """Consecutive stretches of units: `n_folds` of them, or as many as there are units."""
    position, n_units = _unit_positions(source)
    folds = _folds(source, position * min(n_folds, n_units) // n_units)
    return tuple(Fold(_apart(fold.train, fold.test), fold.test) for fold in folds)


def random_folds(source: TaskData, n_folds: int) -> tuple[Fold, ...]:
    """The paper's folds, which put rows of one packet on both sides."""
    if len(source.data) < n_folds:
        raise UserError(f"'{source.name}' has too few rows for {n_folds} folds.")
    return _folds(source, np.random.RandomState(0).permutation(len(source.data)) % n_folds)


def past_and_future(source: TaskData) -> tuple[Subset, Subset]:
    position, n_units = _unit_positions(source)
    past, later = _either_side(source, position < round(PAST_SHARE * n_units))
    return _apart([past], later)[0], later


def drawn_packets(part: Subset, n_packets: int, draw: int = 0) -> Subset:
    """Packets at random. For one `draw`, a larger choice contains every smaller one."""
    packets = np.random.RandomState(draw).permutation(np.unique(part.packet))
    return part.of_packets(packets[:n_packets])


def capped(parts: Sequence[Subset], max_rows: int = MAX_POOLED_ROWS) -> tuple[Subset, ...]:
    """At most `max_rows` of `parts`, in whole packets and in shares as equal as sizes allow."""
    kept: dict[Subset, Subset] = {}
    for part in sorted(parts, key=len):
        share = (max_rows - sum(map(len, kept.values()))) // (len(parts) - len(kept))
        packets, sizes = np.unique(part.packet, return_counts=True)
        order = np.random.RandomState(0).permutation(len(packets))
        kept[part] = part.of_packets(packets[order][sizes[order].cumsum() <= share])
    if not any(kept.values()):
        raise UserError(f"Every packet has more rows than the {max_rows:,} that may be pooled.")
    return tuple(kept[part] for part in parts if kept[part])


def apart_from(target: TaskData, sources: Sequence[TaskData]) -> tuple[Subset, ...]:
    """`sources`, less any packet that `target` holds too or that was made from the same draws."""
    return _apart([*map(Subset.whole, sources)], Subset.whole(target))


def _apart(train: Sequence[Subset], test: Subset) -> tuple[Subset, ...]:
    parts = [part.of_packets(np.setdiff1d(part.packet, leaking(part, test))) for part in train]
    if not any(parts):
        names = ", ".join(f"'{part.source.name}'" for part in train)
        raise UserError(
            f"The training packets of {names} are copies of the test packets of "
            f"'{test.source.name}', or share their random draws or their recorded channel, so a "
            "model would be tested on rows that it was trained on. Remove the copies, "
            "simulate one of them with another seed, or replay another recording."
        )
    return tuple(part for part in parts if part)


def _unit_positions(source: TaskData) -> tuple[Ints, int]:
    units, position = np.unique(source.unit, return_inverse=True)
    if len(units) < 2:
        raise UserError(
            f"'{source.name}' has only one packet to split, and a packet stays on one side. "
            "Give at least two, or use it as the target of a transfer task."
        )
    return position, len(units)


def _folds(source: TaskData, fold_of_row: Ints) -> tuple[Fold, ...]:
    sides = (_either_side(source, fold_of_row != fold) for fold in np.unique(fold_of_row))
    return tuple(Fold((train,), test) for train, test in sides)


def _either_side(source: TaskData, first: Bools) -> tuple[Subset, Subset]:
    return Subset(source, np.flatnonzero(first)), Subset(source, np.flatnonzero(~first))
