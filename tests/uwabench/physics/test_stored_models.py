"""Model files that release 0.2.0 saved, and what that release answered with them."""

from pathlib import Path

import numpy as np
import pytest

from uwabench import Inputs, load_model
from uwabench.models.base import unprefixed

FILES = Path(__file__).with_name("files")
CASES = ("lake", "sea", "duct", "early", "short", "shortest", "probe")


@pytest.mark.parametrize("name", ["eesm", "boosted", "hybrid", "pretrained"])
def test_they_give_the_same_answers(name):
    stored, model = (
        dict(np.load(FILES / "answers-0.2.npz")),
        load_model(FILES / f"{name}-0.2.model"),
    )
    for case in CASES:
        answers = model.predictor.answers(Inputs(**unprefixed(case, stored)))
        expected = stored[f"{name}/{case}"][:, :-1]  # the last column is `unfamiliar`
        # Another kind of processor rounds float32 differently, by just over 1e-5 in one case.
        assert np.column_stack([*answers.values()]) == pytest.approx(expected, abs=3e-5)


def test_they_can_be_tuned_further_and_saved_again(sea, mae, tmp_path):
    model = load_model(FILES / "hybrid-0.2.model")
    worse = sea.replace(ber=np.minimum(2 * sea.ber, 0.5), n_errors=None)
    before = mae(model.predictor, worse)
    model.predictor.adapt(Inputs.of(worse, packets=True), worse.ber)
    model.save(tmp_path / "tuned")
    assert mae(load_model(tmp_path / "tuned").predictor, worse) < 0.6 * before
