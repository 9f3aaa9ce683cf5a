"""The physics baselines: `q-function`, `eesm` and `boosted`."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.utils.validation import check_is_fitted
from threadpoolctl import threadpool_limits

from uwabench.models.base import Arrays, BuiltInPredictor, checked_labels, prefixed, unprefixed
from uwabench.models.features import cir_features
from uwabench.models.forecasting import fit_forecast, forecast, present_labels
from uwabench.models.physics.link import FORMULA, bits_per_symbol, is_former
from uwabench.models.physics.subcarriers import SNR_DB, error_rate, snr_shares
from uwabench.models.training import validation_rows
from uwabench.models.trees import tree_values
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Rows
from uwasim.link.constellations import qam_geometry

_MOST_DB = 15.0
_EXTRA_DB = (0, -6, -3, 3, 6)
_QUANTILES = (0.01, 0.05, 0.25, 0.5, 0.9)
_MOST_TREES = 150


class QFunction(BuiltInPredictor):
    """The mean over subcarriers of the Gaussian error rate at each one's SNR: `q-function`.

    It is a scikit-learn regressor. In `fit(X, y)` and `predict(X)`, `X` is an `Inputs` or a
    `Dataset`, and `y` and the answer are BERs with shape (rows,). It learns nothing, so it can
    predict without `fit`.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.QFunction().predict(data).shape
    (40,)
    """

    needs_training = False
    is_former = False  # for a file from release 0.1, whose formula differed
    uses_other_hydrophones = True

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        self.arrays_ = {}
        return self

    def predict(self, X: Rows) -> Floats:
        return mean_error_rate(snr_shares(X, self.is_former), bits_per_symbol(X))


def mean_error_rate(shares: Floats, bits: Ints, extra_db: float = 0.0) -> Floats:
    """Each row's BER from its `snr_shares`, were every SNR higher by `extra_db`."""
    kinds, kind = np.unique(bits, return_inverse=True)
    rates = error_rate(10 ** ((SNR_DB[:, None] + extra_db) / 10), kinds)
    return np.asarray((shares @ rates)[np.arange(len(shares)), kind])


class Eesm(BuiltInPredictor):
    """Exponential effective-SNR mapping, which is the model `eesm`.

    The BER is the Gaussian error rate at the effective SNR, `-a ln mean exp(-snr / b)`. Chernoff's
    bound makes both constants 2 for QPSK and 10 for 16-QAM. Training moves each by a number of
    decibels, the same for every constellation, to minimise the MAE.

    It is a scikit-learn regressor. In `fit(X, y)` and `predict(X)`, `X` is an `Inputs` or a
    `Dataset`, and `y` and the answer are BERs with shape (rows,).

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.Eesm().fit(data, data.ber).predict(data).shape
    (40,)
    """

    arrays_version = 2
    uses_other_hydrophones = True

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        ber, shares, bits = checked_labels(X, y), snr_shares(X), bits_per_symbol(X)

        def error(offsets_db: Floats) -> float:
            return float(np.abs(_mapped(shares, bits, offsets_db) - ber).mean())

        simplex = np.array([[0.0, 0.0], [-2.0, 0.0], [0.0, -2.0]])
        found = minimize(
            error,
            np.zeros(2),
            method="Nelder-Mead",
            bounds=[(-_MOST_DB, _MOST_DB)] * 2,
            options={"initial_simplex": simplex, "xatol": 0.01},
        )
        self.arrays_ = {"offsets_db": found.x, **FORMULA}
        return self

    def predict(self, X: Rows) -> Floats:
        check_is_fitted(self)
        shares = snr_shares(X, is_former(self.arrays_))
        return _mapped(shares, bits_per_symbol(X), self.arrays_["offsets_db"])


def _mapped(shares: Floats, bits: Ints, offsets_db: Floats) -> Floats:
    kinds, kind = np.unique(bits, return_inverse=True)
    inner, outer = 10 ** (offsets_db[:, None] / 10) / qam_geometry(kinds)[1] ** 2
    terms = np.exp(-np.minimum(10 ** (SNR_DB[:, None] / 10) / inner, 60), dtype=np.float32)
    mean = (shares @ terms)[np.arange(len(shares)), kind].astype(np.float64)
    return error_rate(-outer[kind] * np.log(np.minimum(mean, 1)), bits)


class Boosted(BuiltInPredictor):
    """Gradient-boosted trees that correct `QFunction`, which is the model `boosted`.

    The trees read summaries of the subcarriers' SNRs, and predict how far the square root of the
    BER lies from that of the formula. The root evens out the counting noise, and the formula still
    extrapolates where trees cannot. Given the link's history, the model also learns to forecast.

    It is a scikit-learn regressor. In `fit(X, y)` and `predict(X)`, `X` is an `Inputs` or a
    `Dataset`, and `y` and the answer are BERs with shape (rows,).

    Parameters
    ----------
    seed
        The seed of the trees.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.Boosted().fit(data, data.ber).predict(data).shape
    (40,)
    """

    arrays_version = 2
    uses_other_hydrophones = uses_history = True

    def __init__(self, seed: int = 0) -> None:
        self.seed = seed

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        features, held, ber = summaries(X), validation_rows(X), checked_labels(X, y)
        target = np.sqrt(present_labels(X, ber)) - features[:, 0]
        trees = HistGradientBoostingRegressor(
            loss="absolute_error",
            max_iter=_MOST_TREES,
            max_leaf_nodes=12,
            early_stopping=bool(held.any()),
            random_state=self.seed,
        )
        check = {"X_val": features[held], "y_val": target[held]} if held.any() else {}
        with threadpool_limits(1, "openmp"):  # so few rows leave threads waiting for each other
            trees.fit(features[~held], target[~held], **check)
        self.arrays_ = {"start": trees._baseline_prediction.ravel(), **FORMULA}
        for number, (tree,) in enumerate(trees._predictors):
            self.arrays_ |= prefixed(str(number), _tree_arrays(tree.nodes))
        self.arrays_["n_trees"] = np.asarray(trees.n_iter_)
        self.arrays_ |= fit_forecast(lambda: self._present(features), X, ber)
        return self

    def predict(self, X: Rows) -> Floats:
        check_is_fitted(self)
        present = self._present(summaries(X, is_former(self.arrays_)))
        ahead = forecast(self.arrays_, present, X)
        return present if ahead is None else ahead[:, 0]

    def _present(self, features: Floats) -> Floats:
        root = features[:, 0] + self.arrays_["start"]
        for number in range(self.arrays_["n_trees"]):
            root += tree_values(unprefixed(str(number), self.arrays_), features)
        return np.asarray(np.clip(root, 0, 1) ** 2)


def summaries(X: Rows, is_former: bool = False) -> Floats:
    """The root of the error rate at five noise levels, five quantiles and the spread of the SNR
    in dB over what the constellation needs, and the paper's two features."""
    shares, bits = snr_shares(X, is_former), bits_per_symbol(X)
    roots = [np.sqrt(mean_error_rate(shares, bits, extra_db)) for extra_db in _EXTRA_DB]
    below, needed_db = np.cumsum(shares, axis=1), -20 * np.log10(qam_geometry(bits)[1])
    quantiles = [SNR_DB[(below >= share).argmax(axis=1)] - needed_db for share in _QUANTILES]
    variance = shares @ SNR_DB**2 - (shares @ SNR_DB) ** 2
    return np.column_stack([*roots, *quantiles, variance, cir_features(X)])


def _tree_arrays(nodes: Any) -> Arrays:
    leaf = nodes["is_leaf"].astype(bool)
    children = {side: np.where(leaf, -1, nodes[side].astype(int)) for side in ("left", "right")}
    return {
        "feature": nodes["feature_idx"].copy(),
        "threshold": nodes["num_threshold"].copy(),
        "value": nodes["value"].copy(),
        **children,
    }
