"""The network of Lucas and Wang (2022, Figure 4), and its training.

Nothing compiled here depends on the number of rows.
"""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

from uwabench.models.base import Arrays
from uwabench.models.cnn.layers import convolve_drop_pool
from uwabench.models.cnn.settings import CnnSettings
from uwabench.models.cnn.windows import augmented
from uwabench.models.flax_state import TrainState, Weights, architecture_of
from uwabench.models.training import stop_early
from uwadata.arrays import Array, Bools, Floats, Ints
from uwadata.progress import track

N_STAGES = 4
N_FILTERS = 40
N_HIDDEN = 100
N_FEATURES = 8
_APPLY_BATCH = 64
_LEAST_STEPS_A_ROUND = 25
_WEIGHT_DECAY = 0.01
_AVERAGED_STEPS = 100


class Network(nnx.Module):
    """Four times (40 filters, ReLU, dropout, max pool); dense 100; dense 8; one output."""

    def __init__(self, width: int, settings: CnnSettings, rngs: nnx.Rngs) -> None:
        self.settings = settings
        # A convolution is a linear layer over `kernel` neighbouring taps of every channel.
        self.stages = nnx.List(
            nnx.Linear(n_inputs, N_FILTERS, rngs=rngs)
            for n_inputs in (
                2 * settings.first_kernel,
                *[N_FILTERS * settings.kernel] * (N_STAGES - 1),
            )
        )
        n_left = width // settings.pool**N_STAGES
        self.hidden = nnx.Linear(n_left * N_FILTERS, N_HIDDEN, rngs=rngs)
        self.featuriser = nnx.Linear(N_HIDDEN, N_FEATURES, rngs=rngs)
        self.output = nnx.Linear(N_FEATURES, 1, rngs=rngs)

    def __call__(
        self, windows: jax.Array, dropout_keys: jax.Array | None = None
    ) -> tuple[jax.Array, jax.Array]:
        """The scaled BER and the features of `windows` (rows x taps x 2).

        `dropout_keys`, one uint32 for each stage, switch dropout on.
        """
        x = windows.swapaxes(0, 1)
        for number, stage in enumerate(self.stages):
            key = None if dropout_keys is None else dropout_keys[number]
            assert stage.bias is not None
            x = convolve_drop_pool(x, stage.kernel[...], stage.bias[...], key, self.settings)
        flat = jnp.concatenate(jnp.unstack(x), axis=1)
        features = nnx.leaky_relu(self.featuriser(nnx.relu(self.hidden(flat))), 0.1)
        ber = self.output(features)[:, 0]
        return (jnp.logaddexp(ber, 0) if self.settings.output == "softplus" else ber), features


def train_network(
    windows: Floats, ber: Floats, held: Bools, settings: CnnSettings, seed: int
) -> Arrays:
    """Train until the error on the `held` rows stops falling. Returns the network as arrays."""
    width, ber_scale = windows.shape[1], max(float(ber.mean()), 1e-6)
    target = (ber / ber_scale).astype(np.float32)

    def train(rows: Ints) -> Iterator[Weights]:
        rng = np.random.default_rng(seed)
        state = start(width, settings, rng)
        n_steps = max(len(rows) // settings.batch_size, _LEAST_STEPS_A_ROUND)
        for _ in track(itertools.count(), "Epochs of the CNN"):
            for batch in np.resize(rng.permutation(rows), (n_steps, settings.batch_size)):
                state = train_step(state, windows[batch], target[batch], rng, settings)
            yield jax.tree.map(np.array, state.average)

    def predict(weights: Weights, rows: Ints) -> Floats:
        return ber_scale * _apply(weights, windows[rows], settings)[0]

    weights = stop_early(train, predict, ber, held, settings.patience)
    return {**weights, "ber_scale": np.asarray(ber_scale)}


def apply_network(arrays: Arrays, windows: Floats, settings: CnnSettings) -> tuple[Floats, Floats]:
    """The BER and the eight features of each window."""
    weights = {
        name: arrays[name] for name in architecture_of(Network, windows.shape[1], settings).shapes
    }
    ber, features = _apply(weights, windows, settings)
    return ber * arrays["ber_scale"], features


def start(width: int, settings: CnnSettings, rng: np.random.Generator) -> TrainState:
    """Random weights (He et al. 2015), drawn by NumPy, which has nothing to compile."""
    weights = {
        name: np.float32(rng.normal(0, np.sqrt(2 / shape[0]) * (len(shape) == 2), shape))
        for name, shape in architecture_of(Network, width, settings).shapes.items()
    }
    weights["output/kernel"] *= np.float32(0.1)
    state: TrainState = _begin(weights, settings)
    return state


def train_step(
    state: TrainState,
    windows: Floats,
    target: Floats,
    rng: np.random.Generator,
    settings: CnnSettings,
) -> TrainState:
    """One step of the optimiser on one batch. It uses up `state`."""
    keys = rng.integers(2**32, size=N_STAGES, dtype=np.uint32)
    stepped: TrainState = _step(state, augmented(windows, rng, settings), target, keys, settings)
    return stepped


@partial(jax.jit, static_argnames="settings")
def _begin(weights: Weights, settings: CnnSettings) -> TrainState:
    return TrainState.start(weights, _optimiser(settings))


@partial(jax.jit, static_argnames="settings", donate_argnames="state")
def _step(
    state: TrainState, windows: Array, target: Array, keys: Array, settings: CnnSettings
) -> TrainState:
    def loss(weights: Weights) -> jax.Array:
        network = architecture_of(Network, windows.shape[1], settings).network(weights)
        error = network(windows, keys)[0] - target
        return jnp.mean(jnp.abs(error) if settings.loss == "absolute" else error**2)

    return state.descend(loss, _optimiser(settings), 1 / _AVERAGED_STEPS, warm_up=9)


def _optimiser(settings: CnnSettings) -> Any:
    if settings.optimiser == "muon":
        return optax.contrib.muon(
            settings.learning_rate, weight_decay=_WEIGHT_DECAY, consistent_rms=0.2
        )
    return optax.adamw(settings.learning_rate, weight_decay=_WEIGHT_DECAY)


def _apply(weights: Weights, windows: Floats, settings: CnnSettings) -> tuple[Floats, Floats]:
    weights = jax.device_put(weights)
    ber, features = np.empty(len(windows)), np.empty((len(windows), N_FEATURES))
    for first in range(0, len(windows), _APPLY_BATCH):
        rows = slice(first, first + _APPLY_BATCH)
        batch = np.resize(windows[rows], (_APPLY_BATCH, *windows.shape[1:]))
        outputs = jax.device_get(_forward(weights, batch, settings))
        ber[rows], features[rows] = (values[: len(ber[rows])] for values in outputs)
    return ber, features


@partial(jax.jit, static_argnames="settings")
def _forward(weights: Weights, windows: Array, settings: CnnSettings) -> Any:
    return architecture_of(Network, windows.shape[1], settings).network(weights)(windows)
