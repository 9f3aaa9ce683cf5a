"""A forecast from a link's history, as a second stage after any estimate of its present BER.

    sqrt(BER ahead) = level + sum over j of weight[j] (average[j] - its median in training)

The averages are the present estimate and the past BERs, smoothed over several time scales. The
weights are not negative and sum to less the further ahead it is, until only the median is left.
"""

from collections.abc import Callable

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.base import Arrays, prefixed, unprefixed
from uwadata.arrays import Floats
from uwadata.dataset import Rows
from uwadata.errors import UserError

_TIME_SCALES_S = (0.01, 0.5, 5.0, 100.0, 1e4)  # from the last block alone to the last few packets
_ROUNDING = 0.02  # of the median's error: the corner of |error| is rounded, for the optimiser
_ENDS = (0.05, 0.95)


def present_labels(X: Rows, ber: Floats) -> Floats:
    """What the first stage learns: in a forecast, the BER of each row's own block."""
    return X.past_ber[:, 0] if isinstance(X, Inputs) and X.past_ber is not None else ber


def fit_forecast(estimate: Callable[[], Floats], X: Rows, ber: Floats) -> Arrays:
    """The weights that give the least MAE, after the first stage's `estimate` of the present.

    Rows that have no history need none.
    """
    if not isinstance(X, Inputs) or X.past_ber is None:
        return {}
    from scipy.optimize import minimize  # which predicting can do without

    averages, median = _averages(estimate(), X), np.median(ber)
    middles, scale = np.median(averages, axis=0), np.abs(ber - median).mean() + 1e-9
    terms = np.column_stack([np.ones(len(ber)), averages - middles])

    def loss(weights: Floats) -> tuple[float, Floats]:
        root = np.maximum(terms @ weights, 0)
        error = (root**2 - ber) / scale
        size = np.hypot(error, _ROUNDING)
        return size.mean(), (2 * root * error / size) @ terms / (scale * len(ber))

    start = np.append(np.sqrt(median), np.full(len(middles), 0.5 / len(middles)))
    weights = minimize(loss, start, jac=True, bounds=[(0, 2)] * len(start)).x
    root = np.maximum(terms @ weights, 0)
    misses = (np.sqrt(ber) - root) / _spread(root, weights)
    learnt = {"middles": middles, "weights": weights, "misses": np.quantile(misses, _ENDS)}
    return prefixed("forecast", learnt)


def forecast(learnt: Arrays, present: Floats, X: Rows) -> Floats | None:
    """Each row's median BER and the two ends of its 90% interval, if a forecast was `learnt`."""
    if not (arrays := unprefixed("forecast", learnt)):
        return None
    weights = arrays["weights"]
    root = np.maximum(weights[0] + (_averages(present, X) - arrays["middles"]) @ weights[1:], 0)
    misses = np.array([0, min(arrays["misses"][0], 0), max(arrays["misses"][1], 0)])
    return np.asarray(np.clip(root[:, None] + np.outer(_spread(root, weights), misses), 0, 1) ** 2)


def _spread(root: Floats, weights: Floats) -> Floats:
    """Forecasts miss by more where the BER is high."""
    return np.asarray(root + weights[0] + 1e-3)


def _averages(present: Floats, X: Rows) -> Floats:
    if not isinstance(X, Inputs) or X.past_ber is None or X.past_age_s is None:
        raise UserError("This model was trained to forecast, and needs the link's history.")
    roots, age_s = np.nan_to_num(np.sqrt(X.past_ber)), np.nan_to_num(X.past_age_s, nan=1e30)
    shares = np.exp(-np.maximum(age_s, 0) / np.reshape(_TIME_SCALES_S, (-1, 1, 1)))
    return np.column_stack([np.sqrt(present), (np.vecdot(shares, roots) / shares.sum(axis=-1)).T])
