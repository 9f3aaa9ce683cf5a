"""What trained models share: held-out packets, and early stopping on them."""

import itertools
from collections.abc import Callable, Iterator
from typing import TypeVar

import numpy as np

from uwadata.arrays import Bools, Floats, Ints
from uwadata.dataset import Rows

State = TypeVar("State")
_HOLD_ONE_IN = 8
_MOST_RUNS = 64
_PACKETS_A_RUN = 4
_LEAST_GAIN = 0.005


def validation_rows(X: Rows) -> Bools:
    """Every eighth contiguous run of packets (of rows, where packets are unknown).

    Runs are spread evenly, so that pooled sites all have some. One packet has none to spare.
    """
    packets, rank = np.unique(
        np.arange(len(X)) if X.packet is None else X.packet, return_inverse=True
    )
    if len(packets) < _HOLD_ONE_IN:
        return np.asarray((rank == len(packets) // 2) & (len(packets) > 1))
    n_runs = int(np.clip(len(packets) // _PACKETS_A_RUN, _HOLD_ONE_IN, _MOST_RUNS))
    run = rank * (n_runs - n_runs % _HOLD_ONE_IN) // len(packets)
    return np.asarray(run % _HOLD_ONE_IN == _HOLD_ONE_IN // 2)


def stop_early(
    train: Callable[[Ints], Iterator[State]],
    predict: Callable[[State, Ints], Floats],
    y: Floats,
    held: Bools,
    patience: int,
) -> State:
    """The state with the least MAE on the `held` rows, once `patience` rounds have gained nothing.

    `train(rows)` yields a state after each round on those rows, for ever. With no rows held, the
    training error stands in. If so few packets leave over a fifth of the rows held, the network is
    trained again on all of them, for the best number of rounds.
    """
    every_row = np.arange(len(y))
    checked = every_row[held] if held.any() else every_row
    negligible = 1e-3 * _LEAST_GAIN * max(float(y.mean()), 1e-3)
    least = to_beat = np.inf
    best_round = last_gain = 0
    for number, state in enumerate(train(every_row[~held])):
        error = np.abs(predict(state, checked) - y[checked]).mean()
        if number == 0 or error < least:
            least, best, best_round = error, state, number
        if error < to_beat:
            to_beat, last_gain = error * (1 - _LEAST_GAIN) - negligible, number
        if number - last_gain >= patience:
            break
    if held.mean() > 1 / 5:
        return next(itertools.islice(train(every_row), best_round, None))
    return best
