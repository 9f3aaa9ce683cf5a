"""What any predictor declares and answers, and the checks on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from uwadata.arrays import Floats, Ints
from uwadata.dataset import Rows
from uwadata.errors import UserError

LARGEST_ANSWER = 1e15  # whose square, summed over a packet, still fits a float32


@dataclass(frozen=True)
class Prediction:
    """A model's answers for a fold's test rows."""

    ber: Floats
    interval: Floats | None = None
    fit_s: float | None = None
    predict_s: float | None = None
    size: int | None = None  # the numbers that the fitted model holds

    def take(self, rows: Ints) -> "Prediction":
        interval = None if self.interval is None else self.interval[rows]
        return replace(self, ber=self.ber[rows], interval=interval)


def declares(predictor: object, name: str) -> bool:
    """Whether it sets this attribute. A scikit-learn composite does so if any step inside does."""
    parts = [predictor, *getattr(predictor, "get_params", dict)().values()]
    return any(getattr(part, name, False) for part in parts)


def predicted_ber(predictor: Any, X: Rows) -> Floats:
    return _checked("predict", predictor.predict(X), (len(X),))


def predicted_interval(predictor: Any, X: Rows) -> Floats | None:
    if not hasattr(predictor, "predict_interval"):
        return None
    interval = _checked("predict_interval", predictor.predict_interval(X), (len(X), 2))
    if (interval[:, 0] > interval[:, 1]).any():
        raise UserError("predict_interval returned a lower end above its upper end.")
    return interval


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
