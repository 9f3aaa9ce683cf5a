import numpy as np

from uwabench.models.sharing import shared, sharing, unshared_clock_s

CALLS = []


@shared
def scaled(values, factor=2):
    CALLS.append(factor)
    return factor * values


def test_equal_calls_run_once_and_none_sees_what_another_does_to_the_result():
    CALLS.clear()
    with sharing() as work:
        scaled(np.ones(3))[0] = -1
        assert scaled(np.ones(3), factor=2).tolist() == [2, 2, 2]
        assert CALLS == [2]
        assert scaled(np.arange(3.0)).tolist() == [0, 2, 4]
        assert scaled(np.ones(3), 3).tolist() == [3, 3, 3]
        assert work.seconds_saved > 0
    scaled(np.ones(3))
    assert CALLS == [2, 2, 3, 2]


def test_the_clock_runs_for_work_that_is_spared():
    with sharing() as work:
        start = unshared_clock_s()
        work.seconds_saved = 1000
        assert unshared_clock_s() - start >= 1000
