"""Training `hybrid`'s network with JAX. Nothing compiled depends on the number of rows."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from uwabench.models.base import Arrays
from uwabench.models.flax_state import TrainState
from uwabench.models.physics.margins import HybridInputs
from uwabench.models.physics.network import QUANTILES, anscombe, ends, forward
from uwabench.models.physics.settings import HybridSettings
from uwadata.arrays import Floats, Ints

_TYPICAL_MISS = 0.02  # in the root of a BER
_IMPORTANCE = (2.0, 1.0, 1.0)  # of the quantiles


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
        # Any row may come without its earlier blocks.
        batches[0].row_changes[:, ::2] = batches[0].band_changes[:, ::2] = 0
        state = _round(state, batches, weights, penalty, numbers)
        yield jax.tree.map(np.array, state.average)


@jax.jit
def _start(weights: Arrays) -> TrainState:
    return TrainState.start(weights, _optimiser(HybridSettings()))


@jax.jit
def _round(
    state: TrainState, batches: Any, first: Arrays, proximal_penalty: Any, settings: HybridSettings
) -> TrainState:
    def loss(weights: Arrays, inputs: HybridInputs, ber: jax.Array) -> jax.Array:
        median, stretches, correction = forward(weights, inputs, jnp)
        # The ends are placed about the median, and have no say in where that lies.
        low, high = ends(jax.lax.stop_gradient(median), stretches, inputs.n_bits)
        roots = jnp.stack([median, low, high], axis=1)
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
