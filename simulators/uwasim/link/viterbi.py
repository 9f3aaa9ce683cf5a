"""The convolutional code of constraint length 7, with generators 133 and 171, and its decoder."""

import numpy as np

from uwadata.arrays import Bools, Ints

MEMORY = 6
# Bit n is set if the output takes the input of n steps ago, so these are 133 and 171 reversed.
GENERATORS = (0o155, 0o117)
MOST_SOFT = 255  # the largest soft bit with which 16-bit metrics cannot overflow
# The two outputs for each register. Its lowest bit is the input, and its others the state.
OUTPUTS = np.bitwise_count(np.arange(2 << MEMORY)[:, None] & GENERATORS) % 2 > 0

_N_STATES, _HALF = 1 << MEMORY, 1 << MEMORY - 1
_UNREACHED = -8192
_STEPS_A_RESET = 32
_MOST_ROWS, _MOST_DECISIONS = 512, 2**26  # at once


def convolve(message: Bools) -> Bools:
    """Encode (..., bit) into (..., step, 2). Six more steps bring the state back to zero."""
    n_bits = message.shape[-1]
    coded = np.zeros((2, *message.shape[:-1], n_bits + MEMORY), bool)
    for output, generator in zip(coded, GENERATORS, strict=True):
        for delay in range(MEMORY + 1):
            if generator >> delay & 1:
                output[..., delay : delay + n_bits] ^= message
    return np.stack(list(coded), axis=-1)


def viterbi(soft: Ints) -> Bools:
    """The likeliest messages, (row, bit), for soft bits with axes (row, step, 2).

    A soft bit is in proportion to ln P(1) / P(0), and at most `MOST_SOFT` in size.
    """
    n_rows, n_steps, _ = soft.shape
    at_once = max(1, min(_MOST_ROWS, _MOST_DECISIONS // (_N_STATES * n_steps)))
    messages = np.empty((n_rows, n_steps - MEMORY), bool)
    n_batches = -(-n_rows // at_once)
    for batch in range(n_batches):
        rows = slice(batch * n_rows // n_batches, (batch + 1) * n_rows // n_batches)
        messages[rows] = _trace_back(_decisions(soft[rows]))
    return messages


def _decisions(soft: Ints) -> Bools:
    """For each step, input, pair of states and row: did the better path come from the upper state?

    The states j and j + 32 both lead to 2j and 2j + 1. Rows lie along the last axis, so that each
    step is a few long vector operations.
    """
    n_rows, n_steps, _ = soft.shape
    first, second = np.ascontiguousarray(soft.transpose(2, 1, 0), np.int16)
    by_outputs = np.stack([-first - second, second - first, first - second, first + second], 1)
    outputs = (OUTPUTS[:_N_STATES] @ [2, 1]).reshape(_HALF, 2).T.copy()

    metrics = np.full((_N_STATES, n_rows), _UNREACHED, np.int16)
    metrics[0] = 0
    lower, upper = metrics.reshape(2, _HALF, n_rows)
    successors = metrics.reshape(_HALF, 2, n_rows).swapaxes(0, 1)
    from_lower, from_upper = np.empty((2, 2, _HALF, n_rows), np.int16)
    decisions = np.empty((n_steps, 2, _HALF, n_rows), bool)
    for step, (gains, decision) in enumerate(zip(by_outputs, decisions, strict=True)):
        gains.take(outputs, axis=0, out=from_lower, mode="clip")
        np.subtract(upper, from_lower, out=from_upper)  # the oldest bit flips both outputs
        from_lower += lower
        np.greater(from_upper, from_lower, out=decision)
        np.maximum(from_lower, from_upper, out=successors)
        if step % _STEPS_A_RESET == 0:
            metrics -= metrics[0].copy()
    return decisions


def _trace_back(decisions: Bools) -> Bools:
    """Each decision is the input of six steps before, which was then leaving the register."""
    n_steps, n_rows = len(decisions), decisions.shape[-1]
    states, rows = np.arange(_N_STATES), np.arange(n_rows)
    place_of = ((states & 1) * _HALF + (states >> 1)) * n_rows
    message, state = np.empty((n_steps - MEMORY, n_rows), bool), np.zeros(n_rows, np.intp)
    for decision, bits in zip(decisions[::-1], message[::-1], strict=False):
        decision.take(place_of.take(state) + rows, out=bits, mode="clip")
        state >>= 1
        state += bits * _HALF
    return message.T
