"""Training speed of the CNN, beside Keras and PyTorch on the same network, batch and optimiser."""

import dataclasses
from importlib.util import find_spec

import jax
import numpy as np
import pytest
from side_by_side import keep_freed_memory, median_rates

from uwabench.models.cnn import network as cnn
from uwabench.models.cnn.network import N_FEATURES, N_FILTERS, N_HIDDEN, N_STAGES
from uwabench.models.cnn.settings import CnnSettings

WIDTH, STEPS, ROUNDS = 256, 50, 9
# Adam throughout, as it is the optimiser that all three have in its fastest form.
OURS = CnnSettings(optimiser="adam")
NETWORKS = {
    "default": OURS,
    "pool-2": dataclasses.replace(OURS, first_kernel=5, pool=2, dropout=0.1, batch_size=64),
}


@pytest.mark.parametrize("network", NETWORKS)
def test_training(network):
    keep_freed_memory()
    settings, rng = NETWORKS[network], np.random.default_rng(0)
    shape = (STEPS, settings.batch_size)
    batches = np.float32(rng.normal(size=(*shape, WIDTH, 2))), np.float32(rng.random(shape))
    peers = {"Keras": ("tensorflow", keras_epoch), "PyTorch": ("torch", pytorch_epoch)}
    sides = {"uwabench": our_epoch(settings, batches)} | {
        name: epoch(settings, batches)
        for name, (module, epoch) in peers.items()
        if find_spec(module)
    }
    rates = median_rates(sides, ROUNDS)
    ours = rates.pop("uwabench")
    print(f"\nTraining the {network} CNN: {ours:,.0f} examples/s")
    for peer, rate in rates.items():
        print(f"    {peer}: {rate:,.0f} examples/s. Ratio {ours / rate:.2f}")


def kernels(settings):
    return [settings.first_kernel, *[settings.kernel] * (N_STAGES - 1)]


def our_epoch(settings, batches):
    rng = np.random.default_rng(0)
    state = cnn.start(WIDTH, settings, rng)

    def epoch():
        nonlocal state
        for windows, ber in zip(*batches, strict=True):
            state = cnn.train_step(state, windows, ber, rng, settings)
        jax.block_until_ready(state)
        assert all(np.isfinite(each).all() for each in state.weights.values())
        return batches[1].size

    return epoch


def keras_epoch(settings, batches):
    import tensorflow as tf

    layers = tf.keras.layers
    network = tf.keras.Sequential([tf.keras.Input((WIDTH, 2))])
    for kernel in kernels(settings):
        network.add(layers.Conv1D(N_FILTERS, kernel, padding="same", activation="relu"))
        network.add(layers.Dropout(settings.dropout))
        network.add(layers.MaxPooling1D(settings.pool))
    network.add(layers.Flatten())
    for units, activation in [(N_HIDDEN, "relu"), (N_FEATURES, "leaky_relu"), (1, "softplus")]:
        network.add(layers.Dense(units, activation))
    network.compile("adam", "mae", steps_per_execution=STEPS)
    # Calling the compiled steps spares Keras the set-up that `fit` does on every call.
    network.fit(*(np.concatenate(values) for values in batches), verbose=0)
    source = iter(tf.data.Dataset.from_tensor_slices(batches).cache().repeat().prefetch(STEPS))

    def epoch():
        network.train_function(source)["loss"].numpy()
        return batches[1].size

    return epoch


def pytorch_epoch(settings, batches):
    import torch

    nn, network = torch.nn, torch.nn.Sequential()
    for channels, kernel in zip([2, *[N_FILTERS] * 3], kernels(settings), strict=True):
        network.extend([nn.Conv1d(channels, N_FILTERS, kernel, padding="same"), nn.ReLU()])
        network.extend([nn.Dropout(settings.dropout), nn.MaxPool1d(settings.pool)])
    n_flat = N_FILTERS * WIDTH // settings.pool**N_STAGES
    network.extend([nn.Flatten(), nn.Linear(n_flat, N_HIDDEN), nn.ReLU()])
    network.extend([nn.Linear(N_HIDDEN, N_FEATURES), nn.LeakyReLU(0.1)])
    network.extend([nn.Linear(N_FEATURES, 1), nn.Softplus()])
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    inputs, targets = map(torch.from_numpy, batches)
    inputs = inputs.transpose(2, 3).contiguous()

    def epoch():
        for windows, ber in zip(inputs, targets, strict=True):
            optimiser.zero_grad()
            (network(windows)[:, 0] - ber).abs().mean().backward()
            optimiser.step()
        return batches[1].size

    return epoch
