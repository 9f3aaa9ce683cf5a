"""`hybrid` as a scikit-learn regressor. Only `fit` and `adapt` import JAX."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from uwabench.models.base import Arrays, BuiltInPredictor, checked_labels, prefixed, unprefixed
from uwabench.models.forecasting import fit_forecast, forecast, present_labels
from uwabench.models.physics.alignment import usual_lead
from uwabench.models.physics.earlier import checked_previous
from uwabench.models.physics.features import N_GATING_FEATURES
from uwabench.models.physics.link import FORMULA, is_former
from uwabench.models.physics.margins import HybridInputs, hybrid_inputs
from uwabench.models.physics.network import (
    quantiles,
    random_weights,
    reachable,
    with_share_of_correction,
)
from uwabench.models.physics.settings import HybridSettings
from uwabench.models.training import stop_early, validation_rows
from uwadata.arrays import Bools, Floats, Ints
from uwadata.dataset import Rows

_ROWS_A_PACKET = 20  # where packets are unknown
# The range of each kind of feature is stored in model files under the name on the right.
_RANGES = {"row_features": "row_clues", "band_features": "band_clues"}
COVERAGE = 0.9
_MOST_WIDENING = 3.0


class Examples(NamedTuple):
    X: Rows
    ber: Floats
    held: Bools  # the rows on which training stops, and which it does not learn from
    previous: Ints | None = None  # as in `Hybrid.answers`


class Hybrid(BuiltInPredictor):
    """The analytic error rate, corrected by a small network, which is the model `hybrid`.

    It is a scikit-learn regressor. In `fit(X, y)` and `predict(X)`, `X` is an `Inputs` or a
    `Dataset`, and `y` and the answer are BERs with shape (rows,). It predicts the median BER, and
    can give a 90% interval. Given the link's history, it also learns to forecast.

    Parameters
    ----------
    changes
        Settings to change, as in `{"width": 64}`. They are `width`, `batch_size`, `steps_a_round`,
        `patience`, `learning_rate`, `weight_decay`, `averaging`, `correction_penalty`,
        `kept_correction`, `fallback_rate`, `adapting_rounds` and `proximal_penalty`.
    seed
        The seed of the first weights and of the batches.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> hybrid = uwabench.Hybrid({"width": 64})
    >>> hybrid.fit(data, data.ber).predict(data).shape  # doctest: +SKIP
    (40,)
    """

    arrays_version = 2
    uses_other_hydrophones = uses_history = True

    def __init__(self, changes: dict[str, Any] | None = None, seed: int = 0) -> None:
        self.changes = changes
        self.seed = seed

    @property
    def settings(self) -> HybridSettings:
        return HybridSettings(**self.changes or {})

    @property
    def uses_earlier_blocks(self) -> bool:
        return "net/row_change/kernel" in getattr(self, "arrays_", {})

    def fit(self, X: Rows, y: ArrayLike) -> Self:
        ber = checked_labels(X, y)
        self.fit_together([Examples(X, present_labels(X, ber), validation_rows(X))], usual_lead(X))
        self.arrays_ |= fit_forecast(lambda: self.predict(X), X, ber)
        return self

    def fit_together(self, parts: Iterable[Examples], lead_taps: int) -> Self:
        """Fit on tables that cannot be joined, as CIRs from pilots and from a probe cannot."""
        from uwabench.models.physics.descent import rounds

        each = [
            (ber, held, *hybrid_inputs(X, lead_taps, previous)) for X, ber, held, previous in parts
        ]
        ber, held, *arrays = map(np.concatenate, zip(*each, strict=True))
        inputs = HybridInputs(*arrays)
        ranges, settings = _feature_ranges(inputs), self.settings
        inputs = _normalised(ranges, inputs, settings.fallback_rate)

        def train(rows: Ints) -> Iterator[Arrays]:
            rng = np.random.default_rng(self.seed)
            weights = random_weights(settings.width, inputs, rng)
            return rounds(weights, inputs, ber, rows, settings, rng)

        def predict(weights: Arrays, rows: Ints) -> Floats:
            return quantiles(weights, inputs.take(rows))[:, 0]

        weights = stop_early(train, predict, ber, held, settings.patience)
        weights = with_share_of_correction(weights, settings.kept_correction)
        on_held = quantiles(weights, inputs.take(np.flatnonzero(held)))
        self.arrays_ = {
            **FORMULA,
            "lead_taps": np.asarray(lead_taps),
            "widening": np.asarray(widening_needed(on_held, ber[held])),
            **ranges,
            **prefixed("net", weights),
        }
        return self

    def adapt(self, X: Rows, y: ArrayLike) -> Self:
        """Fine-tune the fitted model on a few labelled packets, and return it.

        The fewer the packets are, the less the weights may move.

        Parameters
        ----------
        X
            An `Inputs` or a `Dataset`.
        y
            The BER of each row, with shape (rows,).
        """
        from uwabench.models.physics.descent import rounds

        ber, settings = checked_labels(X, y), self.settings
        inputs = self._inputs(X)
        ranges = _stretched(self.arrays_, inputs)
        n_packets = len(X) / _ROWS_A_PACKET if X.packet is None else len(np.unique(X.packet))
        tuning = rounds(
            unprefixed("net", self.arrays_),
            _normalised(ranges, inputs, settings.fallback_rate),
            ber,
            np.arange(len(X)),
            settings._replace(weight_decay=0, correction_penalty=0),
            np.random.default_rng(self.seed),
            settings.proximal_penalty / n_packets,
        )
        weights = next(itertools.islice(tuning, settings.adapting_rounds - 1, None))
        self.arrays_ = {**self.arrays_, **ranges, **prefixed("net", weights)}
        return self

    def predict(self, X: Rows) -> Floats:
        """The median BER."""
        return self._quantiles(X)[:, 0]

    def predict_interval(self, X: Rows) -> Floats:
        """Give an interval that should hold the counted BER nine times in ten.

        Parameters
        ----------
        X
            An `Inputs` or a `Dataset`.

        Returns
        -------
        interval
            The lower and the upper end for each row, with shape (rows, 2).
        """
        return self._quantiles(X)[:, 1:]

    def answers(self, X: Rows, previous: Ints | None = None) -> Arrays:
        """The median BER and the ends of its interval, by name.

        `previous` holds, for each row, the index of the row of the block before it in the same
        packet and hydrophone, or -1. Only `pretrained` has learnt to use those earlier blocks.
        """
        names = ("ber_predicted", "ber_low", "ber_high")
        return dict(zip(names, self._quantiles(X, previous).T, strict=True))

    def _inputs(self, X: Rows, previous: Ints | None = None) -> HybridInputs:
        if not hasattr(self, "arrays_"):
            from sklearn.exceptions import NotFittedError  # slow to import

            raise NotFittedError("This Hybrid is not fitted yet. Call fit(X, y) first.")
        lead_taps, n_features = int(self.arrays_["lead_taps"]), self.arrays_["row_clues"].shape[1]
        previous = checked_previous(previous, len(X))
        inputs = hybrid_inputs(X, lead_taps, previous, is_former(self.arrays_))
        return inputs._replace(row_features=inputs.row_features[:, :n_features])

    def _quantiles(self, X: Rows, previous: Ints | None = None) -> Floats:
        inputs, arrays = self._inputs(X, previous), self.arrays_
        inputs = _normalised(arrays, inputs, self.settings.fallback_rate)
        found = widen(quantiles(unprefixed("net", arrays), inputs), arrays["widening"])
        if (ahead := forecast(arrays, found[:, 0], X)) is not None:
            found = ahead
        return found if is_former(arrays) else reachable(found, inputs.n_bits, X.n_bits is not None)


def _feature_ranges(inputs: HybridInputs) -> Arrays:
    """The lowest, middle and highest value of each feature, but for a few outliers."""
    ranges = {}
    for name, stored in _RANGES.items():
        features = getattr(inputs, name)
        flat = features.reshape(-1, features.shape[-1])
        ranges[stored] = np.quantile(flat, [0.001, 0.5, 0.999], axis=0).astype(np.float32)
    return ranges


def _stretched(ranges: Arrays, inputs: HybridInputs) -> Arrays:
    """The ranges, stretched to take in `inputs`. The middles stay: the weights rest on them."""
    stretched = {}
    for name, (lowest, _, highest) in _feature_ranges(inputs).items():
        low, middle, high = ranges[name]
        stretched[name] = np.stack([np.minimum(low, lowest), middle, np.maximum(high, highest)])
    return stretched


def _normalised(ranges: Arrays, inputs: HybridInputs, fallback_rate: float) -> HybridInputs:
    """Clip and centre the features. The more is clipped from a row, the more its gate closes.

    The features are then magnified near their middles, where a few per cent of noise matter.
    """
    spans = {name: ranges[stored] for name, stored in _RANGES.items()}
    inside = {name: np.clip(getattr(inputs, name), *spans[name][::2]) for name in spans}
    clipped = (inputs.row_features - inside["row_features"])[:, :N_GATING_FEATURES]
    centred = {name: np.arcsinh(4 * (inside[name] - spans[name][1])) / 2 for name in spans}
    return inputs._replace(gate=1 / (1 + fallback_rate * np.vecdot(clipped, clipped)), **centred)


def widening_needed(quantiles: Floats, ber: Floats) -> float:
    """The least factor, from 1 up, by which the ends must move out to cover `ber` often enough.

    Rows of `quantiles` are (median, low, high). Distances are taken in the root of the BER.
    """
    if not len(ber):
        return 1.0
    median, low, high = np.sqrt(quantiles).T
    miss = np.sqrt(ber) - median
    reach = np.where(miss > 0, high - median, median - low)
    factor = np.quantile(np.abs(miss) / np.maximum(reach, 1e-9), COVERAGE)
    return float(np.clip(factor, 1, _MOST_WIDENING))


def widen(quantiles: Floats, factor: Floats | float) -> Floats:
    """The same medians, with each end `factor` times as far away."""
    roots = np.sqrt(quantiles)
    ends = roots[:, :1] + factor * (roots[:, 1:] - roots[:, :1])
    return np.column_stack([quantiles[:, 0], np.clip(ends, 0, 1) ** 2])
