import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from uwabench import Inputs, load_data, load_model
from uwabench.models.base import MODEL_FILE, unprefixed
from uwabench.models.physics import pretraining, random_links
from uwabench.models.physics.baselines import QFunction
from uwabench.models.physics.pretrained import SHIPPED, Pretrained
from uwadata.formats.storage import write_dataset
from uwasim.scenario.recipe import Recipe, load_recipe
from uwasim.scenario.sites import site_names


def test_the_weights_are_small():
    assert SHIPPED.stat().st_size < 2e6


def test_no_site_is_among_the_links_that_it_learnt_from():
    """Each link has draws of its own, and no band, depth or range that a site fixes."""
    sites = [load_recipe(name) for name in site_names()]
    fixed = {
        value
        for site in map(Recipe.nominal, sites)
        for value in (site.modem.carrier_hz, site.geometry.water_depth_m, site.geometry.range_m)
    }
    for kind in random_links.link_kinds(600, seed=1):
        link = load_recipe(random_links.SCENARIO, kind.settings)
        assert link.table["draws"] not in [site.table["draws"] for site in sites]
        drawn = link.scenario(link.weather(kind.seed, 0))
        place = drawn.geometry
        assert not fixed & {drawn.modem.carrier_hz, place.water_depth_m, place.range_m}


def test_it_beats_the_formula_on_sites_that_it_has_not_seen(lake, sea, mae):
    for data in (lake, sea):
        assert mae(Pretrained(), data) < mae(QFunction(), data)


@pytest.mark.parametrize(
    ("name", "of_formula", "of_pretrained"),
    [("pairs.mat", 0.0068, 0.0068), ("aquaapp-pairs.npz", 0.054, 0.053)],
)
def test_errors_and_intervals_on_real_receptions(shared, mae, name, of_formula, of_pretrained):
    measured = load_data(shared / "measured" / name)
    assert mae(QFunction(), measured) <= of_formula
    assert mae(Pretrained(), measured) <= of_pretrained
    low, high = Pretrained().predict_interval(Inputs.of(measured)).T
    assert 0.85 <= np.mean((low <= measured.ber) & (measured.ber <= high)) <= 0.95


def test_earlier_blocks_help_on_real_receptions(shared):
    data = load_data(shared / "measured" / "pairs.mat")
    data = data[np.lexsort([data.block, data.hydrophone, data.packet])]
    previous = np.where(data.block > 0, np.arange(len(data)) - 1, -1)
    predicted = Pretrained().answers(Inputs.of(data), previous)["ber_predicted"]
    assert np.abs(predicted - data.ber).mean() <= 0.006


def test_it_predicts_without_jax_or_scikit_learn():
    code = """
import sys, numpy, uwabench
X = uwabench.Inputs(numpy.eye(1, 256, 32), sample_rate_hz=8000)
uwabench.load_model("pretrained").answers(X)
sys.exit("jax" in sys.modules or "sklearn" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_fit_learns_nothing_and_adapt_leaves_other_copies_alone(sea):
    X = Inputs.of(sea, packets=True)
    before = Pretrained().predict(X)
    adapted = Pretrained().adapt(X, np.minimum(3 * sea.ber, 1))
    assert adapted.predict(X).mean() > 2 * before.mean()
    assert np.array_equal(Pretrained().predict(X), before)
    assert np.array_equal(adapted.fit(X, sea.ber).predict(X), before)


def test_it_flags_what_is_unlike_its_links(sea):
    X, model = Inputs.of(sea), load_model("pretrained")
    assert model.answers(X)["unfamiliar"].mean() < 0.02
    assert model.answers(X.replace(carrier_hz=200))["unfamiliar"].all()
    assert model.answers(X.replace(cir=X.cir * (np.arange(256) < 40)))["unfamiliar"].all()


def test_it_beats_the_median_on_a_link_that_the_simulator_did_not_make(toy_ofdm):
    """As on the real receptions, the noise varies by 20 dB across the band."""
    links = [
        toy_ofdm({33: 1, 41.4: 0.6j, 70: -0.3}, lambda f, db=db: 10 ** (2 * f - db / 10), rows=30)
        for db in (6, 10, 14, 18)
    ]
    ber = np.concatenate([ber for _, ber in links])
    predicted = np.concatenate([Pretrained().predict(X) for X, _ in links])
    assert np.abs(predicted - ber).mean() < 0.25 * np.abs(np.median(ber) - ber).mean()


def test_train_fine_tunes_it(cli, sea, tmp_path):
    worse = sea.replace(ber=np.minimum(2 * sea.ber, 0.5), n_errors=None)
    few, rest, tuned, out = (tmp_path / name for name in ("a.h5", "b.h5", "tuned", "out.csv"))
    write_dataset(worse[worse.packet < 8], few)
    write_dataset(test := worse[worse.packet >= 8], rest)
    assert cli("train", few, "--model", "pretrained", "-o", tuned).code == 0
    errors = []
    for choice in ((), ("--model", tuned)):
        assert cli("predict", rest, *choice, "-o", out).code == 0
        errors.append(np.abs(pd.read_csv(out)["ber_predicted"] - test.ber).mean())
    assert errors[1] < 0.7 * errors[0]


def test_the_pretraining_command_makes_usable_weights(tmp_path, monkeypatch, equalised_sea, mae):
    few = [kind._replace(packets=3) for kind in random_links.link_kinds(240, seed=1)]
    monkeypatch.setattr(pretraining, "link_kinds", lambda packets, seed: few)
    monkeypatch.setattr(pretraining, "SETTINGS", {})
    pretraining.pretrain(tmp_path / "weights.npz", jobs=1)
    model, (_, stored) = Pretrained(), MODEL_FILE.read(tmp_path / "weights.npz")
    assert unprefixed("region", stored).keys() == model.own_region.keys()
    shipped, model.arrays_ = model.arrays_, unprefixed("model", stored)
    assert model.arrays_.keys() == shipped.keys()
    assert mae(model, equalised_sea) < 2 * mae(Pretrained(), equalised_sea)
