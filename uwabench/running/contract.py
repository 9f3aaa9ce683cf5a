"""A check, in seconds, that a predictor keeps the benchmark's contract."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.answers import predicted_ber, predicted_interval
from uwabench.running.entrants import Model, resolve_model
from uwabench.running.fitting import agree, check_rows_are_independent, reason_for, training_pair
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwasim.scenario.sites import TWINS

_TRAINING_PACKETS = 6


def check_predictor(predictor: object) -> None:
    """Check in seconds that a predictor keeps the benchmark's contract.

    A copy is fitted on six simulated packets, in a process of its own. It must give one finite
    number for each row, give the same answers again, answer each row from that row alone, and
    train the same from the same seed. The first breach raises a `UserError` that names it.

    Parameters
    ----------
    predictor
        Anything that `run` takes as a model: a class, an object, a function that returns one, or a
        name such as `"model.py:MyModel"`. It is left as it was.

    Examples
    --------
    >>> class Median:
    ...     def fit(self, X, y):
    ...         self.ber = np.median(y)
    ...
    ...     def predict(self, X):
    ...         return np.full(len(X), self.ber)
    >>> uwabench.check_predictor(Median)
    """
    from uwabench.tasks.data import load_data  # which the model's own process can do without

    model = resolve_model(predictor)
    if model.is_policy:
        raise UserError(
            f"{model.name} is a policy, and this checks predictors. To try it quickly, use: "
            "uwabench run adaptation/kwaug14-sim --packets 2 --model file.py:Class"
        )
    train = load_data(TWINS[0], packets=_TRAINING_PACKETS, jobs=1)
    model.call(partial(_check, model, train, load_data(TWINS[1], packets=2, jobs=1)))


def _check(model: Model, train: Dataset, elsewhere: Dataset) -> None:
    X = Inputs.of(elsewhere, waveform=model.uses_waveform_features)

    @contextmanager
    def rule(text: str) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise UserError(f"{model.name} must {text}. {reason_for(error)}") from error

    def fitted() -> Any:
        fresh = model.build(0)
        fresh.fit(*training_pair(model, train))
        return fresh

    with rule("fit on X and y, without writing to X"):
        first = fitted()
    with rule("predict one finite number for each row, without X.packet"):
        ber = predicted_ber(first, X)
        predicted_interval(first, X)

    def expect(other: Any, rows: Any, otherwise: str) -> None:
        if not agree(predicted_ber(other, X[rows]), ber[rows]):
            raise UserError(otherwise)

    with rule("predict the same again"):
        expect(first, slice(None), "Turn off dropout and any other randomness in predict.")
    with rule("predict each row from that row alone"):
        expect(first, np.random.default_rng(0).permutation(len(X)), "The rows' order matters.")
        check_rows_are_independent(first, X, ber)
        expect(first, [0], "One row by itself gets another answer.")
    with rule("train the same again from the same seed"):
        expect(fitted(), slice(None), "Take 'seed' in the constructor, and draw only from that.")
    if hasattr(first, "adapt"):
        with rule("adapt to a single packet"):
            packet = elsewhere.columns["packet"]
            first.adapt(*training_pair(model, elsewhere[packet == packet[0]]))
            predicted_ber(first, X)
