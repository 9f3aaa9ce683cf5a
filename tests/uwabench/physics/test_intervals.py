import numpy as np
import pytest

from uwabench.models.physics.hybrid import widen, widening_needed

ROOTS = np.random.default_rng(0).normal(0.3, 0.02, 20_000)


def quantiles(reach):
    return np.tile(np.square([0.3, 0.3 - reach, 0.3 + reach]), (len(ROOTS), 1))


def test_a_narrow_interval_is_widened_to_the_normal_quantiles():
    factor = widening_needed(quantiles(0.02), ROOTS**2)
    assert factor == pytest.approx(1.645, abs=0.03)
    assert widen(quantiles(0.02), factor) == pytest.approx(quantiles(0.02 * factor))


def test_a_wide_interval_or_one_with_nothing_to_judge_it_by_is_left_alone():
    assert widening_needed(quantiles(0.1), ROOTS**2) == 1
    assert widening_needed(np.empty((0, 3)), np.empty(0)) == 1
