"""Telling which rows are unlike anything that a model was trained on."""

import numpy as np

from uwabench.cirs.conversion import as_received
from uwabench.cirs.taps import by_batches, placed_taps, tap_power
from uwabench.models.base import Arrays, prefixed, unprefixed
from uwabench.models.training import validation_rows
from uwadata.arrays import Array, Bools, Floats, Ints
from uwadata.dataset import Rows

_FACTS = ("sample_rate_hz", "n_taps", "carrier_hz", "equaliser_taps", "bits_per_symbol")
_FACT_TOLERANCE = 1.1
_MOST_EXAMPLES = 4000
_LEAST_SPREAD_DB = 1.0
_MARGIN = 1.5
_N_BANDS = 8
_BATCH_ROWS = 32


def familiar_region(X: Rows) -> Arrays:
    """A sample of the training rows' shapes, how far from it is usual, and the link facts' ranges.

    What is usual is learnt from packets that are left out of the sample for the purpose.
    """
    held, X = validation_rows(X), as_received(X)
    shapes = by_batches(_shapes, X)
    scale = np.maximum(shapes.std(axis=0), _LEAST_SPREAD_DB)
    points = shapes / scale
    distance = _distance(_sample(points[held]), _sample(points[~held]))
    usual = np.quantile(distance, 0.99) if held.any() else np.inf
    ranges = {n: np.quantile(X.columns[n], [0, 1]) for n in _FACTS if n in X.columns}
    return {
        "examples": _sample(points).astype(np.float32),
        "scale": scale,
        # With few packets, the ones left out may be far from the rest: that is no licence.
        "radius": np.asarray(np.clip(_MARGIN * usual, 1, 2.5)),
        **prefixed("range", ranges),
    }


def unfamiliar(region: Arrays, X: Rows) -> Bools:
    """The rows with no training row near them, or with a link fact outside the training range."""
    X = as_received(X)
    points = by_batches(_shapes, X) / region["scale"]
    flagged: Bools = _distance(points, region["examples"]) > region["radius"]
    for name, (low, high) in unprefixed("range", region).items():
        if (values := X.columns.get(name)) is not None:
            flagged |= (values < low / _FACT_TOLERANCE) | (values > high * _FACT_TOLERANCE)
    return flagged


def _shapes(cir: Array, n_taps: Ints) -> Floats:
    """Four figures in dB that ignore a CIR's phase, gain and timing, as rows by 4.

    They are its energy over the noise floor, the number of taps that share the energy, the span
    of the strong taps, and the unevenness of the spectrum.
    """
    measured = tap_power(cir, n_taps)
    order, length = placed_taps(measured, n_taps)
    power = np.take_along_axis(measured, order, axis=1) + 1e-12
    padding = cir.shape[1] - length
    floor = np.take_along_axis(np.sort(power), padding + length // 4, axis=1)[:, 0]
    energy = power.sum(axis=1)
    share = np.cumsum(power**2, axis=1) / np.sum(power**2, axis=1, keepdims=True)
    span = 1 + np.sum((share > 0.1) & (share < 0.9), axis=1)
    unit = np.sqrt(measured, dtype=np.float32) * np.sign(cir)
    spectrum = np.abs(np.fft.fft(unit, _N_BANDS * -(-cir.shape[1] // _N_BANDS))) ** 2 + 1e-12
    bands = spectrum.reshape(len(cir), _N_BANDS, spectrum.shape[1] // _N_BANDS).mean(axis=2)
    ratios = [
        energy / floor,
        energy**2 / np.sum(power**2, axis=1),
        span,
        bands.max(1) / bands.min(1),
    ]
    return np.asarray(10 * np.log10(np.column_stack(ratios)))


def _distance(points: Floats, examples: Floats) -> Floats:
    """From each point to the nearest example. A k-d tree would take longer to import."""
    # |p - e|^2 is |p|^2 plus the product of (p, 1) and (-2 e, |e|^2).
    terms = np.vstack([-2 * examples.T, np.vecdot(examples, examples)]).astype(np.float32)
    extended = np.column_stack([points, np.ones(len(points))]).astype(np.float32)
    batches = np.array_split(extended, len(points) // _BATCH_ROWS + 1)
    least = np.concatenate([(batch @ terms).min(axis=1) for batch in batches])
    return np.asarray(np.sqrt(np.maximum(least + np.vecdot(points, points), 0)))


def _sample(points: Floats) -> Floats:
    return points[np.random.default_rng(0).permutation(len(points))[:_MOST_EXAMPLES]]
