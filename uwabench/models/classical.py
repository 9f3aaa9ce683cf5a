"""The conventional regressors of Lucas and Wang (2022, section 3.2), on each kind of feature."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import KDTree
from sklearn.linear_model import LinearRegression
from sklearn.neural_network import MLPRegressor
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted

from uwabench.models.base import Arrays, BuiltInPredictor, checked_labels, prefixed, unprefixed
from uwabench.models.cnn.estimator import Cnn, cnn_features
from uwabench.models.features import cir_features, waveform_features
from uwabench.models.training import stop_early, validation_rows
from uwabench.models.trees import tree_arrays, tree_values
from uwadata.arrays import Bools, Floats, Ints
from uwadata.dataset import Rows

_NEIGHBOURS = 5
_MLP_BATCH = 200
_MLP_STEPS_A_ROUND = 30
_MLP_PATIENCE = 8


class Dummy(BuiltInPredictor):
    """The median BER of the training rows."""

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        self.arrays_ = {"median": np.asarray(np.median(checked_labels(X, y)))}
        return self

    def predict(self, X: Rows) -> Floats:
        check_is_fitted(self)
        return np.full(len(X), self.arrays_["median"])


class Classical(BuiltInPredictor):
    """A "linear", "mlp", "knn" or "tree" regressor on "waveform", "cir" or "cnn" features."""

    def __init__(self, regressor: str = "linear", features: str = "cir", seed: int = 0) -> None:
        self.regressor = regressor
        self.features = features
        self.seed = seed

    @property
    def uses_waveform_features(self) -> bool:
        return self.features == "waveform"

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        ber = checked_labels(X, y)
        network = Cnn(seed=self.seed).fit(X, ber).arrays_ if self.features == "cnn" else {}
        features = self._features(X, network)
        mean, spread = features.mean(axis=0), features.std(axis=0)
        scale = np.where(spread > 1e-6 * np.abs(mean), spread, np.inf)  # a constant says nothing
        fit = _REGRESSORS[self.regressor].fit
        fitted = fit((features - mean) / scale, ber, validation_rows(X), self.seed)
        self.arrays_ = {"mean": mean, "scale": scale, **fitted, **prefixed("cnn", network)}
        return self

    def predict(self, X: Rows) -> Floats:
        check_is_fitted(self)
        arrays = self.arrays_
        features = (self._features(X, unprefixed("cnn", arrays)) - arrays["mean"]) / arrays["scale"]
        return np.clip(_REGRESSORS[self.regressor].predict(arrays, features), 0, 1)

    def _features(self, X: Rows, network: Arrays) -> Floats:
        if self.features == "cnn":
            return cnn_features(network, X)
        return {"waveform": waveform_features, "cir": cir_features}[self.features](X)


def _fit_linear(features: Floats, y: Floats, held: Bools, seed: int) -> Arrays:
    # Leaky units that never change sign are collinear to rounding, which must not be fitted.
    fitted = LinearRegression(tol=1e-4).fit(features, y)
    return {"weights": fitted.coef_, "bias": np.asarray(fitted.intercept_)}


def _predict_linear(arrays: Arrays, features: Floats) -> Floats:
    return np.asarray(features @ arrays["weights"] + arrays["bias"])


def _fit_mlp(features: Floats, y: Floats, held: Bools, seed: int) -> Arrays:
    """scikit-learn's network of 100 hidden units, whose own early stopping would split packets."""
    target = (y - y.mean()) / (y.std() or 1.0)

    def train(rows: Ints) -> Iterator[Arrays]:
        size = min(_MLP_BATCH, len(rows))
        network = MLPRegressor(batch_size=size, learning_rate_init=3e-3, random_state=seed)
        repeated = np.resize(rows, max(len(rows), size * _MLP_STEPS_A_ROUND))
        while True:
            network.partial_fit(features[repeated], target[repeated])
            yield {
                "hidden_weights": network.coefs_[0].copy(),
                "hidden_bias": network.intercepts_[0].copy(),
                "weights": network.coefs_[1][:, 0] * y.std(),
                "bias": network.intercepts_[1] * y.std() + y.mean(),
            }

    def predict(arrays: Arrays, rows: Ints) -> Floats:
        return _predict_mlp(arrays, features[rows])

    return stop_early(train, predict, y, held, _MLP_PATIENCE)


def _predict_mlp(arrays: Arrays, features: Floats) -> Floats:
    hidden = np.maximum(features @ arrays["hidden_weights"] + arrays["hidden_bias"], 0)
    return _predict_linear(arrays, hidden)


def _fit_knn(features: Floats, y: Floats, held: Bools, seed: int) -> Arrays:
    return {"features": features, "ber": y}


def _predict_knn(arrays: Arrays, features: Floats) -> Floats:
    ranks = np.arange(min(_NEIGHBOURS, len(arrays["ber"]))) + 1
    _, nearest = KDTree(arrays["features"]).query(features, k=ranks.tolist())
    return np.asarray(arrays["ber"][nearest].mean(axis=1))


def _fit_tree(features: Floats, y: Floats, held: Bools, seed: int) -> Arrays:
    return tree_arrays(DecisionTreeRegressor(random_state=seed).fit(features, y))


class _Regressor(NamedTuple):
    fit: Callable[[Floats, Floats, Bools, int], Arrays]
    predict: Callable[[Arrays, Floats], Floats]


_REGRESSORS = {
    "linear": _Regressor(_fit_linear, _predict_linear),
    "mlp": _Regressor(_fit_mlp, _predict_mlp),
    "knn": _Regressor(_fit_knn, _predict_knn),
    "tree": _Regressor(_fit_tree, tree_values),
}
