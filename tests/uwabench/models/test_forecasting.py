"""The second stage, on links whose best forecast is known."""

import numpy as np
import pytest

import uwabench
from uwabench.cirs.inputs import Inputs
from uwabench.models.forecasting import fit_forecast, forecast
from uwadata import UserError


def link(memory, seed, n_rows=4000):
    """Each row has a level of its own, seen through noise, of which `memory` lasts until later."""
    rng = np.random.default_rng(seed)
    level = 0.03 * rng.normal(size=n_rows)
    past = 0.2 + level[:, None] + 0.02 * rng.normal(size=(n_rows, 8))
    later = 0.2 + memory * level + 0.01 * rng.normal(size=n_rows)
    ages_s = np.tile(0.1 * np.arange(8), (n_rows, 1))
    X = Inputs(np.ones((n_rows, 1)), sample_rate_hz=1, past_ber=past**2, past_age_s=ages_s)
    best = (0.2 + memory * (past.mean(axis=1) - 0.2) / (1 + 0.02**2 / 8 / 0.03**2)) ** 2
    return X, later**2, best


@pytest.mark.parametrize("memory", [0, 0.5, 1])
def test_it_is_as_good_as_the_wiener_forecast_and_its_intervals_cover(memory):
    (X, y, _), (Z, later, best) = link(memory, seed=0), link(memory, seed=1)
    arrays = fit_forecast(lambda: X.past_ber[:, 0], X, y)
    median, low, high = forecast(arrays, Z.past_ber[:, 0], Z).T
    assert np.abs(median - later).mean() < 1.01 * np.abs(best - later).mean()
    assert ((low <= later) & (later <= high)).mean() == pytest.approx(0.9, abs=0.02)


def test_it_cannot_forecast_without_a_history():
    X, y, _ = link(1, seed=0, n_rows=50)
    with pytest.raises(UserError, match="history"):
        forecast(fit_forecast(lambda: y, X, y), y, X.replace(past_ber=None))


@pytest.mark.parametrize("model", [uwabench.Hybrid, uwabench.Boosted])
def test_a_model_finds_in_the_history_what_the_cir_does_not_show(model):
    (X, y, _), (Z, later, best) = link(1, seed=0, n_rows=400), link(1, seed=1, n_rows=400)
    noise = np.random.default_rng(2).normal(size=(2, 400, 64)).view(complex)
    X, Z = (rows.replace(cir=cir, n_taps=32) for rows, cir in zip((X, Z), noise, strict=True))
    error = np.abs(model().fit(X, y).predict(Z) - later).mean()
    assert error < 1.1 * np.abs(best - later).mean() < np.abs(Z.past_ber[:, 0] - later).mean()
