"""The CNN as a scikit-learn regressor and as a featuriser. JAX is imported on first use."""

import dataclasses
import json
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from uwabench.cirs.conversion import as_received
from uwabench.models.base import Arrays, BuiltInPredictor, checked_labels
from uwabench.models.cnn.settings import CnnSettings
from uwabench.models.cnn.windows import window_width, windows
from uwabench.models.sharing import shared
from uwabench.models.training import validation_rows
from uwadata.arrays import Floats
from uwadata.dataset import Rows

_MISPLACED = 1.25  # times the BER of the same row in place


class Cnn(BuiltInPredictor):
    """The convolutional network of Lucas and Wang (2022), which is the model `cnn`.

    It is a scikit-learn regressor. In `fit(X, y)` and `predict(X)`, `X` is an `Inputs` or a
    `Dataset`, and `y` and the answer are BERs with shape (rows,). Training stops when the error on
    held-out packets stops falling.

    Parameters
    ----------
    changes
        Settings to change, as in `{"kernel": 7}`. They are `first_kernel`, `kernel`, `pool`,
        `dropout`, `scaling`, `output`, `loss`, `optimiser`, `learning_rate`, `batch_size`,
        `patience`, `random_phase` and `jitter_taps`.
    seed
        The seed of the first weights, the order of the batches, and the dropout.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> cnn = uwabench.Cnn({"first_kernel": 31}, seed=1)
    >>> cnn.fit(data, data.ber).predict(data).shape  # doctest: +SKIP
    (40,)
    """

    def __init__(self, changes: dict[str, Any] | None = None, seed: int = 0) -> None:
        self.changes = changes
        self.seed = seed

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        self.arrays_ = _trained(
            X, checked_labels(X, y), CnnSettings(**self.changes or {}), self.seed
        )
        return self

    def predict(self, X: Rows) -> Floats:
        check_is_fitted(self)
        return _outputs(self.arrays_, X)[0].clip(0, 1)


class CnnFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The CNN's eight features, as a step of a scikit-learn pipeline.

    `fit(X, y)` trains a `Cnn` with its default settings. `transform(X)` gives the values of its
    last hidden layer, with shape (rows, 8).

    Parameters
    ----------
    seed
        The network's seed. None means the run's seed in a run, and 0 elsewhere.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> features = uwabench.CnnFeatures()
    >>> features.fit_transform(data, data.ber).shape  # doctest: +SKIP
    (40, 8)
    """

    def __init__(self, seed: int | None = None) -> None:
        self.seed = seed

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        self.cnn_ = Cnn(seed=self.seed or 0).fit(X, y)
        return self

    def transform(self, X: Rows) -> Floats:
        check_is_fitted(self)
        return cnn_features(self.cnn_.arrays_, X)


def cnn_features(arrays: Arrays, X: Rows) -> Floats:
    """The values of the 8-wide layer of the `Cnn` whose `arrays_` these are, as rows by 8."""
    return _outputs(arrays, X)[1]


@shared
def _trained(X: Rows, ber: Floats, settings: CnnSettings, seed: int) -> Arrays:
    from uwabench.models.cnn.network import train_network

    held, X = validation_rows(X), as_received(X)
    width = window_width(X)
    weights = train_network(windows(X, width, settings), ber, held, settings, seed)
    # With its settings beside it, a saved network outlives a change of the defaults.
    shape = {"width": width, "settings": json.dumps(dataclasses.asdict(settings)), "placed": True}
    return weights | {name: np.asarray(value) for name, value in shape.items()}


@shared
def _outputs(arrays: Arrays, X: Rows) -> tuple[Floats, Floats]:
    from uwabench.models.cnn.network import apply_network

    settings = CnnSettings(**json.loads(str(arrays["settings"])))
    X, width = as_received(X), int(arrays["width"])
    ber, features = apply_network(arrays, windows(X, width, settings), settings)
    if "placed" in arrays:
        return ber, features
    # An older file does not say where its arrivals lay, but it reads misplaced ones as errors.
    as_stored = apply_network(arrays, windows(X, width, settings, place=False), settings)
    moves = as_stored[0] > _MISPLACED * ber
    return np.where(moves, ber, as_stored[0]), np.where(moves[:, None], features, as_stored[1])
