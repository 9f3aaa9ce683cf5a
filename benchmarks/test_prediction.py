"""Warm prediction by `pretrained`, beside the untrained formula and the paper's CNN."""

import numpy as np
import pytest

from uwabench import Inputs, load_data
from uwabench.running.entrants import resolve_model


@pytest.fixture(scope="module")
def data():
    return load_data("kwaug14-sim", packets=50, seed=1)


@pytest.fixture(scope="module", params=["pretrained", "q-function", "cnn"])
def model(request, data):
    few = data[data.packet < 8]
    return resolve_model(request.param).build(0).fit(Inputs.of(few, packets=True), few.ber)


@pytest.mark.parametrize("n_rows", [1, 20_000])
def test_predict(benchmark, model, data, n_rows):
    X = Inputs.of(data)[np.arange(n_rows) % len(data)]
    benchmark.group = f"Predicting {n_rows:,} CIRs of 256 taps"
    benchmark.pedantic(model.predict, (X,), rounds=300 if n_rows == 1 else 5, warmup_rounds=1)
    benchmark.extra_info["cirs_per_s"] = n_rows / benchmark.stats["min"]
