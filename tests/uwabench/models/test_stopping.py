import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwabench.cirs.inputs import Inputs
from uwabench.models.training import stop_early, validation_rows


def held_of(packet, n_rows=None):
    cir = np.ones((n_rows or len(packet), 1))
    return validation_rows(Inputs(cir, sample_rate_hz=1, packet=packet))


@given(n_packets=st.integers(2, 600), seed=st.integers(0, 9))
def test_validation_keeps_packets_whole(n_packets, seed):
    packet = np.random.default_rng(seed).permutation(np.repeat(3 * np.arange(n_packets), 3))
    held = held_of(packet)
    assert not set(packet[held]) & set(packet[~held])
    assert 0 < held.mean() <= 0.5


@pytest.mark.parametrize("packet", [np.arange(640), None])
def test_validation_is_an_eighth_in_contiguous_runs(packet):
    held = held_of(packet, 640)
    assert held.sum() == 80
    assert (np.diff(held.astype(int)) == 1).sum() == 8


def test_one_packet_is_not_split():
    assert not held_of(np.zeros(20)).any()


def stopped(errors, held):
    """The state chosen, as (round, rows trained on), for these validation errors."""

    def train(rows):
        yield from ((number, len(rows)) for number in range(len(errors)))

    def predict(state, rows):
        return np.full(len(rows), errors[state[0]])

    return stop_early(train, predict, np.zeros(len(held)), held, patience=2)


def test_the_best_round_is_kept_once_patience_runs_out():
    assert stopped([0.5, 0.3, 0.4, 0.2, 0.3, 0.3, 0.1], np.arange(10) == 0) == (3, 9)


def test_scarce_rows_are_all_used_for_the_best_number_of_rounds():
    assert stopped([0.5, 0.3, 0.4, 0.4], np.arange(10) < 5) == (1, 10)
