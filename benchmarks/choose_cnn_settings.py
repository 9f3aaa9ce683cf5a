"""Repeat the choice of the CNN's settings: change one at a time, and print a Markdown table.

    python benchmarks/choose_cnn_settings.py [SITE ...]

The data are simulated with seed 1. The benchmark's have seed 0, so no test row is ever seen here.
"""

import itertools
import sys
import time
from contextlib import ExitStack
from functools import partial
from unittest import mock

import jax
import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.cnn import layers, network
from uwabench.models.cnn.estimator import Cnn
from uwasim.support.workers import parallel_map

SITES = ("kwaug14-sim", "shelf-sim")
DATA_SEED = 1
MODEL_SEEDS = (0, 1, 2)
CHANGES = [
    {},
    {"pool": 2},
    {"patience": 15},
    {"stock_dropout": True},
    {"dropout": 0},
    {"dropout": 0.1},
    {"dropout": 0.1, "stock_dropout": True},
    {"first_kernel": 5},
    {"optimiser": "adam"},
    {"scaling": "rms"},
    {"loss": "squared"},
    {"output": "linear"},
    {"jitter_taps": 0},
    {"random_phase": False},
    {"learning_rate": 5e-3},
    {"batch_size": 128},
    {"kernel": 3},
]


def stock_random_bytes(key, shape):
    """What `layers.random_bytes` stands in for: JAX's own generator."""
    return list(jax.random.randint(jax.random.key(key), (4, *shape), 0, 256))


def validate(datasets, trial):
    """For each dataset: the MAE on five held-out runs of packets, examples seen, CPU seconds."""
    changes, seed = dict(trial[0]), trial[1]
    jax.clear_caches()  # a compiled step remembers its generator
    with ExitStack() as patches:
        if changes.pop("stock_dropout", False):
            patches.enter_context(mock.patch.object(layers, "random_bytes", stock_random_bytes))
        return [fit_and_score(Cnn(changes, seed), data) for data in datasets]


def fit_and_score(cnn, data):
    held = (data.packet * 20 // (data.packet.max() + 1)) % 4 == 1
    train, test = data[~held], data[held]
    batch_sizes, start = [], time.process_time()

    def counted_step(state, windows, *rest, step=network.train_step):
        batch_sizes.append(len(windows))
        return step(state, windows, *rest)

    with mock.patch.object(network, "train_step", counted_step):
        cnn.fit(Inputs.of(train, packets=True), train.ber)
    error = np.abs(cnn.predict(Inputs.of(test)) - test.ber).mean()
    return error, sum(batch_sizes), time.process_time() - start


def print_table(datasets):
    print("| Change |", *(f"{name} |" for name in datasets), "Examples | CPU seconds |")
    print("|---" * (len(datasets) + 3) + "|")
    trials = list(itertools.product(CHANGES, MODEL_SEEDS))
    results = parallel_map(partial(validate, list(datasets.values())), trials)
    for changes in CHANGES:
        errors, examples, seconds = np.mean([next(results) for _ in MODEL_SEEDS], axis=0).T
        label = ", ".join(f"`{name}={value}`" for name, value in changes.items()) or "None"
        cells = [f"{error:.4f}" for error in errors]
        cost = [f"{examples.mean():,.0f}", f"{seconds.mean():.0f}"]
        print("|", " | ".join([label, *cells, *cost]), "|", flush=True)


if __name__ == "__main__":
    from uwabench.tasks.data import load_data

    print_table({site: load_data(site, seed=DATA_SEED) for site in sys.argv[1:] or SITES})
