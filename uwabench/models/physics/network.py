"""The network of `hybrid` and its training. Nothing compiled depends on the number of rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from uwabench.models.base import Arrays
from uwabench.models.flax_state import TrainState, architecture_of
from uwabench.models.physics.margins import MARGINS, N_BAND_FEATURES, N_ROW_FEATURES, HybridInputs
from uwabench.models.physics.settings import HybridSettings
from uwadata.arrays import Floats, Ints

QUANTILES = (0.5, 0.05, 0.95)
_OUTPUT_SCALE = 0.3  # keeps the first steps of training small
_NORMAL_REACH = 1.645
_RELATIVE_ERROR = 0.1  # how far off the root of the analytic error rate is, as a share of it
_FEW_ROWS, _MANY_ROWS = 4, 512
_TYPICAL_MISS = 0.02  # in the root of a BER
_IMPORTANCE = (2.0, 1.0, 1.0)  # of the quantiles


class Network(nnx.Module):
    """BER = exp(c) sum over sub-bands b and margins m of share[b, m] Q(m exp(s[b]))

    One set of weights gives s for every sub-band, from its own features and the row's. Every output
    is multiplied by the row's `gate`, and at zero this is the analytic error rate.
    """

    def __init__(self, width: int, rngs: nnx.Rngs) -> None:
        self.row_input = nnx.Linear(N_ROW_FEATURES + N_BAND_FEATURES, width, rngs=rngs)
        self.row_hidden = nnx.Linear(width, width, rngs=rngs)
        self.row_output = nnx.Linear(width, 4, rngs=rngs)
        self.row_to_band = nnx.Linear(width, width // 2, use_bias=False, rngs=rngs)
        self.band_input = nnx.Linear(N_BAND_FEATURES, width // 2, rngs=rngs)
        self.band_output = nnx.Linear(width // 2, 1, use_bias=False, rngs=rngs)

    def __call__(self, inputs: HybridInputs) -> tuple[jax.Array, jax.Array]:
        """Each row's `QUANTILES`, as `anscombe` roots, and the squared size of its correction."""
        features = jnp.concatenate([inputs.row_features, inputs.band_features.mean(axis=1)], axis=1)
        row = nnx.silu(self.row_input(features))
        row += nnx.silu(self.row_hidden(row))
        bands = nnx.silu(self.band_input(inputs.band_features) + self.row_to_band(row)[:, None])
        scale = _OUTPUT_SCALE * inputs.gate
        common, log_factor, *log_reach = scale * self.row_output(row).T
        log_scale = common[:, None] + scale[:, None] * self.band_output(bands)[..., 0]

        rates = _gaussian_tail(MARGINS * jnp.exp(log_scale)[..., None])
        ber = (inputs.margins * rates).sum(axis=(1, 2)) * jnp.exp(log_factor)
        median = anscombe(ber, inputs.n_bits)
        # The ends are placed about the median, and have no say in where that lies.
        middle = jax.lax.stop_gradient(median)
        reach = _NORMAL_REACH * jnp.sqrt(0.25 / inputs.n_bits + (_RELATIVE_ERROR * middle) ** 2)
        below, above = reach * jnp.exp(2 * jnp.stack(log_reach))
        correction = (log_scale**2).mean(axis=1) + log_factor**2
        return jnp.stack([median, middle - below, middle + above], axis=1), correction


def anscombe(ber: jax.Array, n_bits: jax.Array) -> jax.Array:
    """Anscombe's root, in which counting noise has the variance 1 / (4 n_bits) at any BER."""
    return jnp.sqrt(ber + 0.375 / n_bits)


def as_ber(roots: jax.Array, n_bits: jax.Array) -> jax.Array:
    """From `anscombe` quantiles. Errors come whole, so the ends move out by half of one."""
    counts = n_bits[:, None] * jnp.maximum(roots, 0) ** 2 - 0.375 + jnp.array([0, -0.5, 0.5])
    return jnp.clip(counts / n_bits[:, None], 0, 1)


def _gaussian_tail(x: jax.Array) -> jax.Array:
    """Q(x) to within 1.5e-4, in one exponential."""
    x = jnp.clip(x, -8, 8)
    return nnx.sigmoid(-x * (1.5976 + 0.070566 * x * x))


def random_weights(width: int, rng: np.random.Generator) -> Arrays:
    """LeCun's normal weights, with zeros for the biases and the output layers."""
    return {
        name: rng.normal(0, shape[0] ** -0.5, shape).astype(np.float32)
        * (name.endswith("kernel") and "output" not in name)
        for name, shape in architecture_of(Network, width).shapes.items()
    }


def rounds(
    weights: Arrays,
    inputs: HybridInputs,
    ber: Floats,
    rows: Ints,
    settings: HybridSettings,
    rng: np.random.Generator,
    proximal_penalty: float = 0.0,
) -> Iterator[Arrays]:
    """Yield a running average of the weights after each round of steps on `rows`, for ever.

    `proximal_penalty` weighs the squared distance from the `weights` given.
    """
    state = _start(weights)
    examples = (inputs, ber.astype(np.float32))
    # As plain numbers, the settings can change without another compilation.
    numbers, penalty = jax.tree.map(np.float32, (settings, proximal_penalty))
    while True:
        chosen = rng.choice(rows, (settings.steps_a_round, settings.batch_size))
        batches = jax.tree.map(partial(np.take, indices=chosen, axis=0), examples)
        state = _round(state, batches, weights, penalty, numbers)
        yield jax.tree.map(np.array, state.average)


def quantiles(weights: Arrays, inputs: HybridInputs) -> Floats:
    """The median BER of each row, and the two ends of its 90% interval."""
    n_rows = len(inputs.n_bits)
    size = _FEW_ROWS if n_rows <= _FEW_ROWS else _MANY_ROWS
    batches = np.resize(np.arange(n_rows), (-(-n_rows // size), size))
    answers = [_quantiles(weights, inputs.take(rows)) for rows in batches]
    return np.concatenate([np.empty((0, len(QUANTILES))), *answers])[:n_rows]


@jax.jit
def _start(weights: Arrays) -> TrainState:
    return TrainState.start(weights, _optimiser(HybridSettings()))


@jax.jit
def _quantiles(weights: Arrays, inputs: HybridInputs) -> jax.Array:
    return as_ber(_network(weights)(inputs)[0], inputs.n_bits)


@jax.jit
def _round(
    state: TrainState, batches: Any, first: Arrays, proximal_penalty: Any, settings: HybridSettings
) -> TrainState:
    def loss(weights: Arrays, inputs: HybridInputs, ber: jax.Array) -> jax.Array:
        roots, correction = _network(weights)(inputs)
        miss = (anscombe(ber, inputs.n_bits)[:, None] - roots) / _TYPICAL_MISS
        pinball = miss * (jnp.array(QUANTILES) - (miss < 0)) @ jnp.array(_IMPORTANCE)
        moved = sum(((weights[name] - first[name]) ** 2).sum() for name in weights)
        total: jax.Array = (
            jnp.mean(pinball + settings.correction_penalty * correction) + proximal_penalty * moved
        )
        return total

    def step(state: TrainState, batch: Any) -> tuple[TrainState, None]:
        optimiser, rate = _optimiser(settings), 1 - settings.averaging
        return state.descend(lambda weights: loss(weights, *batch), optimiser, rate, 4), None

    return jax.lax.scan(step, state, batches)[0]


def _optimiser(settings: HybridSettings) -> Any:
    adam = optax.adamw(settings.learning_rate, weight_decay=settings.weight_decay)
    return optax.chain(optax.clip_by_global_norm(1.0), adam)


def _network(weights: Arrays) -> Any:
    return architecture_of(Network, len(weights["row_hidden/bias"])).network(weights)
