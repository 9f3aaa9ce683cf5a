"""The hand-made features of Lucas and Wang (2022, section 2), as scikit-learn transformers."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags

from uwabench.cirs.conversion import as_received
from uwabench.cirs.taps import NOISE_TAPS, by_batches, first_and_last, placed_taps, tap_power
from uwabench.models.sharing import shared
from uwadata.arrays import Array, Bools, Floats, Ints
from uwadata.columns import WAVEFORM_FEATURES
from uwadata.dataset import Rows
from uwadata.errors import UserError
from uwasim.link.arrivals import ARRIVAL_THRESHOLD

CIR_FEATURES = ("snr_db", "delay_spread_ms")
_LEAST_NOISE = 1e-10  # of the strongest tap, so that a noiseless CIR has a finite SNR


def arrivals(X: Rows) -> Bools:
    """Mark the taps that hold an arrival, which have more than nine times the noise power.

    The noise power is the mean power of the taps before the first arrival.

    Parameters
    ----------
    X
        An `Inputs` or a `Dataset`.

    Returns
    -------
    is_arrival
        Booleans with shape (rows, taps).

    Examples
    --------
    >>> cir = np.full((1, 128), 0.01j)
    >>> cir[0, [32, 40]] = 1
    >>> X = uwabench.Inputs(cir, sample_rate_hz=4000)
    >>> np.flatnonzero(uwabench.arrivals(X)[0])
    array([32, 40])
    """

    def found(cir: Array, n_taps: Ints) -> Bools:
        over_noise, taps = _over_noise(cir, n_taps)
        return np.take_along_axis(_arrivals(over_noise), taps.argsort(), axis=1)

    return by_batches(found, X)


@shared
def cir_features(X: Rows) -> Floats:
    """Compute the SNR and the delay spread of each CIR, as Lucas and Wang (2022) define them.

    The SNR is the summed power of the `arrivals` over the noise power of one tap. The delay spread
    is the time from the first arrival to the last. In a row with no arrival, the strongest tap
    gives the SNR and the spread is 0.

    Parameters
    ----------
    X
        An `Inputs` or a `Dataset`.

    Returns
    -------
    features
        An array with shape (rows, 2): the SNR in dB, and the delay spread in ms.

    Examples
    --------
    >>> cir = np.full((1, 128), 0.01j)
    >>> cir[0, [32, 40]] = 1
    >>> X = uwabench.Inputs(cir, sample_rate_hz=4000)
    >>> uwabench.cir_features(X).round(1)
    array([[43.,  2.]])
    """
    X = as_received(X)
    snr_db, spread_taps = by_batches(_snr_and_spread, X).T
    return np.column_stack([snr_db, 1e3 * spread_taps / X.sample_rate_hz])


def waveform_features(X: Rows) -> Floats:
    """The time-domain SNR, the pilot SNR and the rms delay spread, as rows by 3."""
    if missing := [name for name in WAVEFORM_FEATURES if name not in X.columns]:
        raise UserError(
            f"These data have no waveform features ({', '.join(missing)}). "
            "Choose a model that works from the CIR alone."
        )
    return np.column_stack([X.columns[name] for name in WAVEFORM_FEATURES])


class _FixedFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A transformer with nothing to learn."""

    names: tuple[str, ...]

    def fit(self, X: Rows, y: Any = None) -> Self:
        return self

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        return np.array(self.names, dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags


class CirFeatures(_FixedFeatures):
    """`cir_features` as a step of a scikit-learn pipeline.

    It learns nothing. `transform(X)` takes an `Inputs` or a `Dataset`, and gives the SNR in dB and
    the delay spread in ms, with shape (rows, 2).

    Examples
    --------
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> model = make_pipeline(uwabench.CirFeatures(), Ridge())
    >>> model.fit(data, data.ber).predict(data).shape
    (40,)
    """

    names = CIR_FEATURES

    def transform(self, X: Rows) -> Floats:
        return cir_features(X)


class WaveformFeatures(_FixedFeatures):
    """The features that need the whole waveform, as a step of a scikit-learn pipeline.

    It learns nothing. `transform(X)` gives the time-domain SNR in dB, the pilot SNR in dB and the
    rms delay spread in seconds, with shape (rows, 3). A run ranks a pipeline with this step apart
    from the models that see only the CIR.

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> uwabench.WaveformFeatures().transform(data).shape
    (40, 3)
    """

    names = WAVEFORM_FEATURES
    uses_waveform_features = True

    def transform(self, X: Rows) -> Floats:
        return waveform_features(X)


def _over_noise(cir: Array, n_taps: Ints) -> tuple[Floats, Ints]:
    """Each tap's power over the mean power before the first arrival, and the taps' order.

    The first arrival is the first tap to pass the threshold against all the taps before it. Where
    those are fewer than 24, the last taps make up the number, as a pilot window is cyclic.
    """
    power = tap_power(cir, n_taps)
    order, length = placed_taps(power, n_taps)
    power = np.take_along_axis(power, order, axis=1)
    taps = np.arange(cir.shape[1])
    cyclic = np.take_along_axis(power, np.arange(-NOISE_TAPS, len(taps)) % length, axis=1)
    summed = np.cumsum(np.pad(cyclic, ((0, 0), (1, 0))), axis=1)
    before = summed[:, NOISE_TAPS:-1] - summed[:, np.minimum(taps, NOISE_TAPS)]
    noise = np.maximum(before / np.maximum(taps, NOISE_TAPS), _LEAST_NOISE)
    passes = _arrivals(cyclic[:, NOISE_TAPS:] / noise) & (taps < length)
    first = np.where(passes.any(axis=1), passes.argmax(axis=1), length[:, 0] - 1)
    return power / np.take_along_axis(noise, first[:, None], axis=1), order


def _arrivals(over_noise: Floats) -> Bools:
    return over_noise > ARRIVAL_THRESHOLD


def _snr_and_spread(cir: Array, n_taps: Ints) -> Floats:
    over_noise, _ = _over_noise(cir, n_taps)
    found = _arrivals(over_noise)
    snr = np.maximum((over_noise * found).sum(axis=1), over_noise.max(axis=1, initial=1))
    first, last = first_and_last(found)
    return np.column_stack([10 * np.log10(snr), (last - first) * found.any(axis=1)])
