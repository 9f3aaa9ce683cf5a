import numpy as np
import pytest

from uwabench import Inputs
from uwabench.models.physics.pretrained import Pretrained
from uwadata.errors import UserError


def previous_of(data):
    return np.where(data.block > 0, np.arange(len(data)) - 1, -1)


def with_earlier(data, model=None):
    return (model or Pretrained()).answers(Inputs.of(data), previous_of(data))["ber_predicted"]


def test_they_lower_the_error(lake, mae):
    assert np.abs(with_earlier(lake) - lake.ber).mean() < 0.985 * mae(Pretrained(), lake)


def test_no_answer_depends_on_a_later_block(sea):
    early, first = sea.block < 3, sea.block == 0
    assert with_earlier(sea)[early] == pytest.approx(with_earlier(sea[early]), rel=1e-4)
    alone = Pretrained().predict(Inputs.of(sea))
    assert with_earlier(sea)[first] == pytest.approx(alone[first], rel=1e-4)


def test_rows_may_come_in_any_order(sea):
    order, previous = np.random.default_rng(0).permutation(len(sea)), previous_of(sea)
    moved = np.where(previous[order] < 0, -1, order.argsort()[previous[order]])
    answers = Pretrained().answers(Inputs.of(sea[order]), moved)
    assert answers["ber_predicted"] == pytest.approx(with_earlier(sea)[order], rel=1e-4)


@pytest.mark.parametrize("size", [np.max, np.linalg.norm])
def test_cirs_that_were_each_scaled_by_themselves_do_not_mislead(lake, mae, size):
    scaled = lake.replace(cir=lake.cir / size(np.abs(lake.cir), axis=1, keepdims=True))
    assert np.abs(with_earlier(scaled) - lake.ber).mean() < 1.03 * mae(Pretrained(), lake)


def test_a_model_that_never_saw_them_ignores_them(hybrid, sea):
    assert np.array_equal(with_earlier(sea, hybrid), hybrid.predict(Inputs.of(sea)))


@pytest.mark.parametrize("previous", [[-1], [-1, 2], [-1.0, 0.0]])
def test_wrong_indices_are_refused(sea, previous):
    with pytest.raises(UserError, match="a row's index or -1"):
        Pretrained().answers(Inputs.of(sea[:2]), previous)
