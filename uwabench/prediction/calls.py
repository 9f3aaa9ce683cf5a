"""The calls that the benchmark makes on a predictor, and the checks on what comes back."""

import copy
import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from uwabench.inputs import Inputs
from uwabench.models.registry import Model
from uwabench.models.sharing import training_clock_s
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError

_SPOT_CHECK_ROWS = 16
LARGEST_ANSWER = 1e15  # whose square, summed over a packet, still fits a float32


@dataclass(frozen=True)
class Prediction:
    """A model's answers for a fold's test rows."""

    ber: Floats
    interval: Floats | None = None
    fit_s: float | None = None
    predict_s: float | None = None

    def take(self, rows: Ints) -> "Prediction":
        interval = None if self.interval is None else self.interval[rows]
        return replace(self, ber=self.ber[rows], interval=interval)


Outcome = Prediction | str  # or the reason why there is none


class Question(NamedTuple):
    """All that a model is shown of a fold: the test inputs, and any rows to adapt to first."""

    X: Inputs
    shots: tuple[Inputs, Floats] | None


def fit_and_answer(
    model: Model, seed: int, train: tuple[Inputs, Floats], questions: Sequence[Question]
) -> list[Outcome]:
    """Fit once. Where there are several questions, each adapts a copy of the fitted model."""
    try:
        fitted = model.build(seed)
        fit_s = _timed(fitted.fit, train)
    except (Exception, SystemExit) as error:
        return [reason_for(error)] * len(questions)

    def answer(X: Inputs, shots: tuple[Inputs, Floats] | None) -> Outcome:
        try:
            predictor = copy.deepcopy(fitted) if shots and len(questions) > 1 else fitted
            adapt_s = _timed(predictor.adapt, shots) if shots else 0.0
            start = time.perf_counter()
            ber = predicted_ber(predictor, X)
            predict_s = time.perf_counter() - start
            if not model.is_built_in:
                check_rows_are_independent(predictor, X, ber)
            return Prediction(ber, predicted_interval(predictor, X), fit_s + adapt_s, predict_s)
        except (Exception, SystemExit) as error:
            return reason_for(error)

    return [answer(*question) for question in questions]


def _timed(learn: Any, pair: tuple[Inputs, Floats]) -> float:
    start = training_clock_s()
    learn(*pair)
    return training_clock_s() - start


def training_pair(model: Model, data: Dataset, target: str = "ber") -> tuple[Inputs, Floats]:
    X = Inputs.of(data, packets=True, waveform=model.uses_waveform_features)
    return X, data.columns[target].copy()


def predicted_ber(predictor: Any, X: Inputs) -> Floats:
    return _checked("predict", predictor.predict(X), (len(X),))


def predicted_interval(predictor: Any, X: Inputs) -> Floats | None:
    if not hasattr(predictor, "predict_interval"):
        return None
    interval = _checked("predict_interval", predictor.predict_interval(X), (len(X), 2))
    if (interval[:, 0] > interval[:, 1]).any():
        raise UserError("predict_interval returned a lower end above its upper end.")
    return interval


def check_rows_are_independent(predictor: Any, X: Inputs, ber: Floats) -> None:
    """Refuse a predictor whose answers for a few rows change when the other rows are withheld."""
    few, before = X[:_SPOT_CHECK_ROWS], ber[:_SPOT_CHECK_ROWS]
    alone = predicted_ber(predictor, few)
    # Answers that never repeat are noise, which gains a model nothing.
    if not agree(alone, before) and agree(alone, predicted_ber(predictor, few)):
        raise UserError(
            "Its prediction for a row depends on the other test rows. Take any scale or "
            "statistic from the training rows in fit, or from each row alone."
        )


def agree(first: Floats, second: Floats) -> bool:
    """Equal but for rounding, which may also tip a few rows into another leaf of a tree."""
    return bool(np.isclose(first, second, rtol=5e-3, atol=1e-6).mean() >= 0.8)


def reason_for(error: BaseException) -> str:
    """One line on why a model failed, with the last place outside any library."""
    if isinstance(error, UserError):
        return str(error)
    ours = str(Path(__file__).parents[1])
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if "-packages" not in f.filename and not f.filename.startswith(ours)]
    place = f" ({Path(own[-1].filename).name}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}{place}"


def _checked(method: str, answer: object, shape: tuple[int, ...]) -> Floats:
    values = np.asarray(answer)
    if values.dtype.kind not in "biuf":
        kind = values.dtype.name if values.ndim else type(answer).__name__
        raise UserError(f"{method} must return real numbers, but returned {kind}.")
    if values.shape != shape:
        raise UserError(f"{method} returned shape {values.shape}, where {shape} is needed.")
    values = values.astype(np.float64)
    if n_bad := np.count_nonzero(~(np.abs(values) < LARGEST_ANSWER)):
        raise UserError(f"{method} returned {n_bad} NaN, infinite or overflowing values.")
    return values
