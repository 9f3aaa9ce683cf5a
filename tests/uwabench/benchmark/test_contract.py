from pathlib import Path

import numpy as np
import pytest

from uwabench.running.contract import check_predictor
from uwadata import UserError

EXAMPLES = Path(__file__).parents[3] / "examples"


@pytest.mark.parametrize(
    "example",
    [
        "ten_lines.py:PeakToMedian",
        "with_sklearn.py:forest",
        "with_flax.py:FlaxNetwork",
        "with_torch.py:TorchNetwork",
    ],
)
def test_the_examples_keep_the_contract(example):
    if "torch" in example:
        pytest.importorskip("torch")
    assert check_predictor(f"{EXAMPLES}/{example}") is None


class Answering:
    def __init__(self, answer):
        self.answer = answer

    def fit(self, X, y):
        self.luck = np.random.default_rng().uniform(1, 2, 256) ** 20

    def predict(self, X):
        return self.answer(self, X, np.abs(X.cir) / np.abs(X.cir).max(axis=1, keepdims=True))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (lambda self, X, level: level, "shape"),
        (lambda self, X, level: X.packet * 0.0, "without X.packet"),
        (lambda self, X, level: np.random.default_rng().random(len(X)), "predict the same"),
        (lambda self, X, level: level.mean(axis=1).cumsum(), "order matters"),
        (lambda self, X, level: level.mean(axis=1) / level.sum(), "other test rows"),
        (lambda self, X, level: level.mean(axis=1).squeeze(), "shape"),
        (lambda self, X, level: level[:, :256] * self.luck[0] @ self.luck, "same seed"),
    ],
)
def test_each_breach_is_named(answer, message):
    with pytest.raises(UserError, match=message):
        check_predictor(Answering(answer))
