"""What all five physics models promise."""

import numpy as np
import pytest

from uwabench import Inputs
from uwabench.models.physics.baselines import Boosted, Eesm, QFunction, summaries
from uwabench.models.physics.hybrid import Hybrid
from uwabench.models.physics.pretrained import Pretrained
from uwabench.models.physics.subcarriers import SNR_DB, error_rate, snr_shares
from uwadata.dataset import concatenate


@pytest.fixture(scope="module", params=[QFunction, Eesm, Boosted, Pretrained, "hybrid"])
def model(request, lake):
    if request.param == "hybrid":
        return request.getfixturevalue("hybrid")
    return request.param().fit(Inputs.of(lake, packets=True), lake.ber)


def test_it_halves_the_error_of_the_median(model, lake, lake_later, mae):
    assert mae(model, lake_later) < 0.5 * np.abs(lake_later.ber - np.median(lake.ber)).mean()


def test_it_works_from_the_cir_alone(model, sea):
    """The sea's modem is the one that is assumed, so its facts tell nothing new."""
    X = Inputs.of(sea)
    told = X.replace(n_pilots=256, equaliser_taps=128, bits_per_symbol=2, n_bits=1344)
    bare = Inputs(X.cir, sample_rate_hz=X.sample_rate_hz)
    assert model.predict(bare) == pytest.approx(model.predict(told))


def test_a_row_is_answered_alike_among_other_links_or_padded(model, lake, sea):
    short = sea[:5].replace(cir=sea.cir[:5, :200], n_taps=200, bits_per_symbol=4)
    parts = [lake[:5], short, sea[5:10]]
    alone = np.concatenate([model.predict(Inputs.of(part)) for part in parts])
    order = np.random.default_rng(0).permutation(15)
    mixed = Inputs.of(concatenate(parts))[order]
    assert model.predict(mixed) == pytest.approx(alone[order], rel=1e-3)
    padded = mixed.replace(cir=np.pad(mixed.cir, ((0, 0), (0, 99))), n_taps=None)
    assert model.predict(padded) == pytest.approx(alone[order], rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("n_taps", [1, 7, 33, 257, 5000])
def test_odd_cirs_get_a_ber(model, n_taps):
    noise = np.random.default_rng(0).normal(size=n_taps)
    cirs = [np.zeros(n_taps), np.ones(n_taps), np.eye(1, n_taps)[0], 1e37 * noise, 1e-42 * noise]
    for facts in ({}, {"equaliser_taps": 1}, {"equaliser_taps": 10**5, "bits_per_symbol": 99}):
        ber = model.predict(Inputs(cirs, sample_rate_hz=1, **facts))
        assert ((ber >= 0) & (ber <= 1)).all()


def test_no_rows_get_no_answers(model, sea):
    assert model.predict(Inputs.of(sea)[:0]).shape == (0,)


def test_eesm_recovers_the_constants_that_made_its_labels(lake):
    X = Inputs.of(lake)
    inner, outer = 2 * 10**0.2, 2 * 10**-0.1
    effective = -outer * np.log(snr_shares(X) @ np.exp(-(10 ** (SNR_DB / 10)) / inner))
    fitted = Eesm().fit(X, error_rate(effective, np.array(2)))
    assert fitted.arrays_["offsets_db"] == pytest.approx([2, -1], abs=0.1)


def test_boosted_keeps_the_trees_that_scikit_learn_grew(lake, monkeypatch):
    from sklearn.ensemble import HistGradientBoostingRegressor as Trees

    grown, fit = [], Trees.fit
    monkeypatch.setattr(Trees, "fit", lambda *args, **named: grown.append(fit(*args, **named)))
    X = Inputs.of(lake, packets=True)
    ours, features = Boosted().fit(X, lake.ber).predict(X), summaries(X)
    assert ours == pytest.approx(np.maximum(features[:, 0] + grown[0].predict(features), 0) ** 2)


@pytest.mark.parametrize("shift", [-32, -12, 25, 96, 215])
def test_the_first_arrival_may_sit_anywhere(model, lake_later, mae, shift):
    moved = lake_later.replace(cir=np.roll(lake_later.cir, shift, axis=1))
    assert mae(model, moved) < 1.2 * mae(model, lake_later)


@pytest.mark.parametrize("make", [Eesm, Boosted, Hybrid])
def test_training_rows_may_sit_anywhere(make, lake, lake_later, mae):
    shifts = np.random.default_rng(0).integers(256, size=(len(lake), 1))
    moved = lake.replace(cir=np.take_along_axis(lake.cir, (np.arange(256) + shifts) % 256, axis=1))
    model = make().fit(Inputs.of(moved, packets=True), lake.ber)
    assert mae(model, lake_later) < 1.25 * mae(QFunction(), lake_later)
