"""The network of `hybrid`, written once for NumPy, which predicts, and JAX, which trains it."""

from typing import Any, NamedTuple

import numpy as np

from uwabench.models.base import Arrays
from uwabench.models.physics.margins import MARGINS, HybridInputs
from uwadata.arrays import Floats

QUANTILES = (0.5, 0.05, 0.95)
_OUTPUT_SCALE = 0.3  # keeps the first steps of training small
_NORMAL_REACH = 1.645
_RELATIVE_ERROR = 0.1  # how far off the root of the analytic error rate is, as a share of it
_FEW_BITS = 500
_BATCH_ROWS = 256  # which stay in the cache


class Outputs(NamedTuple):
    median: Any  # as an `anscombe` root
    stretches: Any  # below and above: of the counting noise, then of the model's own error
    correction: Any  # the squared size of the change to the analytic error rate


def forward(weights: Arrays, inputs: HybridInputs, xp: Any = np) -> Outputs:
    """BER = exp(c) sum over sub-bands b and margins m of share[b, m] Q(m exp(s[b]))

    One set of weights gives s for every sub-band, from its own features and the row's. Every output
    is multiplied by the row's `gate`, and at zero this is the analytic error rate. `xp` is `numpy`
    or `jax.numpy`.
    """

    def layer(name: str, values: Any) -> Any:
        return values @ weights[f"{name}/kernel"] + weights.get(f"{name}/bias", 0)

    def silu(values: Any) -> Any:
        half = values / 2
        return half + half * xp.tanh(half)

    features = xp.concatenate([inputs.row_features, inputs.band_features.mean(axis=1)], axis=1)
    row, bands = layer("row_input", features), layer("band_input", inputs.band_features)
    if "row_change/kernel" in weights:
        changes = xp.concatenate([inputs.row_changes, inputs.band_changes.mean(axis=1)], axis=1)
        row = row + layer("row_change", changes)
        bands = bands + layer("band_change", inputs.band_changes)
    row = silu(row)
    row = row + silu(layer("row_hidden", row))
    bands = silu(bands + layer("row_to_band", row)[:, None])
    scale = _OUTPUT_SCALE * inputs.gate
    outputs = scale * layer("row_output", row).T
    log_scale = outputs[0, :, None] + scale[:, None] * layer("band_output", bands)[..., 0]

    rates = _gaussian_tail(MARGINS * xp.exp(log_scale)[..., None], xp)
    ber = (inputs.margins * rates).sum(axis=(1, 2)) * xp.exp(outputs[1])
    correction = (log_scale**2).mean(axis=1) + outputs[1] ** 2
    return Outputs(anscombe(ber, inputs.n_bits), xp.exp(2 * outputs[2:]), correction)


def ends(median: Any, stretches: Any, n_bits: Any) -> tuple[Any, Any]:
    """The two ends of the 90% interval about a `median`, all as `anscombe` roots."""
    counting, own = stretches[:2], stretches[-2:]  # which are the same two in older model files
    reach = (
        _NORMAL_REACH * (counting**2 / (4 * n_bits) + (own * _RELATIVE_ERROR * median) ** 2) ** 0.5
    )
    return median - reach[0], median + reach[1]


def anscombe(ber: Any, n_bits: Any) -> Any:
    """Anscombe's root, in which counting noise has the variance 1 / (4 n_bits) at any BER."""
    return (ber + 0.375 / n_bits) ** 0.5


def quantiles(weights: Arrays, inputs: HybridInputs) -> Floats:
    """The median BER of each row, and the two ends of its 90% interval."""
    roots = np.empty((len(inputs.n_bits), len(QUANTILES)))
    for first in range(0, len(roots), _BATCH_ROWS):
        rows = slice(first, first + _BATCH_ROWS)
        median, stretches, _ = forward(weights, inputs.take(rows))
        roots[rows].T[:] = median, *ends(median, stretches, inputs.n_bits[rows])
    n_bits = inputs.n_bits[:, None]
    # Errors come whole, so the ends move out by half of one.
    counts = n_bits * np.maximum(roots, 0) ** 2 - 0.375 + np.array([0, -0.5, 0.5])
    return np.asarray(np.clip(counts / n_bits, 0, 1))


def reachable(quantiles: Floats, n_bits: Floats, is_counted: bool) -> Floats:
    """The same, but never worse than tossing coins. If the BER `is_counted` over these `n_bits`,
    and they are few, the ends are whole numbers of errors."""
    median, low, high = quantiles.T
    is_few, tossed = is_counted & (n_bits <= _FEW_BITS), _NORMAL_REACH * 0.5 / np.sqrt(n_bits)
    half = is_few * 0.5 / n_bits  # beside so few errors, half of one would cover far too much
    low = np.minimum(low + half * (low > 0), 0.5 - tossed).clip(0)
    high = np.minimum(high - half, 0.5 + tossed).clip(0, 1)
    high = np.where(is_few, np.floor(high * n_bits) / n_bits, high)
    low = np.where(is_few, np.minimum(np.ceil(low * n_bits) / n_bits, high), low)
    return np.column_stack([np.minimum(median, 0.5).clip(low, high), low, high])


def random_weights(width: int, inputs: HybridInputs, rng: np.random.Generator) -> Arrays:
    """LeCun's normal weights, with zeros for the biases and the output layers.

    A feature that never varies in `inputs` gets zeros too, as nothing will be learnt of it.
    """
    n_row, n_band = inputs.row_features.shape[-1], inputs.band_features.shape[-1]
    shapes = {
        "band_input/bias": (width // 2,),
        "band_input/kernel": (n_band, width // 2),
        "band_output/kernel": (width // 2, 1),
        "row_hidden/bias": (width,),
        "row_hidden/kernel": (width, width),
        "row_input/bias": (width,),
        "row_input/kernel": (n_row + n_band, width),
        "row_output/bias": (6,),
        "row_output/kernel": (width, 6),
        "row_to_band/kernel": (width, width // 2),
    }
    if inputs.row_changes.any():
        n_of_row, n_of_band = inputs.row_changes.shape[-1], inputs.band_changes.shape[-1]
        shapes["row_change/kernel"] = (n_of_row + n_of_band, width)
        shapes["band_change/kernel"] = (n_of_band, width // 2)
    weights = {
        name: rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        * (name.endswith("kernel") and "output" not in name)
        for name, shape in shapes.items()
    }
    weights["row_input/kernel"][:n_row] *= inputs.row_features.any(axis=0)[:, None]
    return weights


def with_share_of_correction(weights: Arrays, share: float) -> Arrays:
    """Weights for which c and s are `share` of what they were."""
    of_outputs = np.array([share, share, 1, 1, 1, 1], np.float32)
    shares = {"row_output/kernel": of_outputs, "row_output/bias": of_outputs}
    return {
        name: values * shares.get(name, share if name == "band_output/kernel" else 1)
        for name, values in weights.items()
    }


def _gaussian_tail(x: Any, xp: Any) -> Any:
    """Q(x) to within 1.5e-4, in one exponential."""
    x = xp.clip(x, -7, 7)
    return 1 / (1 + xp.exp(x * (1.5976 + 0.070566 * x * x)))
