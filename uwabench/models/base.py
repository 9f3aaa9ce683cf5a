"""What every built-in model has in common."""

import inspect
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Array, Floats, Ints
from uwadata.columns import checked_column
from uwadata.dataset import Rows
from uwadata.errors import UserError
from uwadata.formats.archive import Archive

Arrays = dict[str, Array]

MODEL_FILE = Archive(
    format="uwabench-model",
    version=1,
    member="about",
    name="model file",
    remedy="Make one with 'uwabench train'.",
    max_bytes=2**30,
)


class _Regressor:
    """What scikit-learn's tools ask of a regressor, without the 50 MB that importing it takes."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> Self:
        if unknown := parameters.keys() - self.get_params():
            raise ValueError(f"{type(self).__name__} has no parameter {min(unknown)!r}.")
        vars(self).update(parameters)
        return self

    def predict(self, X: Any) -> Floats:
        raise NotImplementedError

    def score(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        from sklearn.metrics import r2_score

        return float(r2_score(y, self.predict(X), sample_weight=sample_weight))

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import RegressorTags, Tags, TargetTags

        return Tags("regressor", TargetTags(required=True), regressor_tags=RegressorTags())

    def __repr__(self) -> str:
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.get_params().items())
        return f"{type(self).__name__}({arguments})"


class BuiltInPredictor(_Regressor):
    """A scikit-learn regressor that can be saved without pickle.

    A model file holds `get_params()` as JSON and `arrays_` as plain arrays. So the
    constructor takes only JSON values, `fit` leaves all that it learns in `arrays_`, and `predict`
    needs nothing else. Loading makes the class afresh and assigns `arrays_`.

    With a line in `registry.py`, it gets `train` and `predict`. It may add `predict_interval(X)`
    and `adapt(X, y)`.
    """

    needs_training = True
    arrays_version = 1  # raise it when the arrays change meaning, and keep reading the older ones
    arrays_: Arrays

    def fit(self, X: Any, y: ArrayLike) -> Self:
        raise NotImplementedError

    @property
    def uses_earlier_blocks(self) -> bool:
        """Whether `answers` reads `previous`."""
        return False

    @property
    def own_region(self) -> Arrays:
        """The `familiar_region` of any training data that the model brings."""
        return {}

    def answers(self, X: Rows, previous: Ints | None = None) -> Arrays:
        """The columns that `uwabench predict` writes, from one pass over the rows.

        `previous` holds the row of the block before each one, or -1.
        """
        return {"ber_predicted": self.predict(X)}


def checked_labels(X: Rows, y: ArrayLike) -> Floats:
    """`y` as one BER for each row of `X`."""
    if len(X) == 0:
        raise UserError("There are no rows to train on.")
    return checked_column("ber", y, len(X))


def prefixed(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    """The arrays of one part of a model, named so that they can lie beside the other parts'."""
    return {f"{prefix}/{name}": np.asarray(values) for name, values in arrays.items()}


def unprefixed(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    """The inverse of `prefixed`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): arrays[name] for name in arrays if name.startswith(start)}
