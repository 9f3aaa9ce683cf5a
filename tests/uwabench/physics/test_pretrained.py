import numpy as np
import pandas as pd

from uwabench import Inputs, load_data
from uwabench.models.model_file import read_model_file
from uwabench.models.physics import pretraining, random_links
from uwabench.models.physics.pretrained import SHIPPED, Pretrained
from uwabench.models.physics.q_function import QFunction
from uwadata.storage import write_dataset
from uwasim.scenario.sites import site_names


def test_the_weights_are_small_and_are_no_site():
    assert SHIPPED.stat().st_size < 2e6
    assert random_links.SCENARIO.stem not in site_names()


def test_it_beats_the_formula_on_sites_that_it_has_not_seen(lake, sea, mae):
    for data in (lake, sea):
        assert mae(Pretrained(), data) < 0.9 * mae(QFunction(), data)


def test_it_beats_the_formula_on_real_receptions(shared, mae):
    measured = load_data(shared / "measured" / "pairs.mat")
    assert mae(Pretrained(), measured) < min(0.0075, mae(QFunction(), measured))


def test_fit_learns_nothing_and_adapt_leaves_other_copies_alone(sea):
    X = Inputs.of(sea, packets=True)
    before = Pretrained().predict(X)
    adapted = Pretrained().adapt(X, np.minimum(3 * sea.ber, 1))
    assert adapted.predict(X).mean() > 2 * before.mean()
    assert np.array_equal(Pretrained().predict(X), before)
    assert np.array_equal(adapted.fit(X, sea.ber).predict(X), before)


def test_it_flags_what_is_no_channel(sea):
    X = Inputs.of(sea)
    assert Pretrained().answers(X)["unfamiliar"].mean() < 0.02
    assert Pretrained().answers(X.replace(cir=X.cir * (np.arange(256) < 40)))["unfamiliar"].all()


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


def test_the_pretraining_command_makes_usable_weights(tmp_path, monkeypatch, sea, mae):
    few = random_links.families(200, seed=1)[::8]
    monkeypatch.setattr(pretraining, "families", lambda packets, seed: few)
    monkeypatch.setattr(pretraining, "SETTINGS", {})
    pretraining.pretrain(tmp_path / "weights.npz", jobs=1)
    model = Pretrained()
    shipped, model.arrays_ = model.arrays_, read_model_file(tmp_path / "weights.npz")[1]
    assert model.arrays_.keys() == shipped.keys()
    assert mae(model, sea) < 2 * mae(Pretrained(), sea)
