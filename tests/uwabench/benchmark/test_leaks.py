"""No random draw and no stretch of a recording is on both sides of a split."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from uwabench.api.benchmark import run
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.families import parse_task
from uwabench.tasks.suites import build_suites, build_task
from uwadata import Provenance, UserError, concatenate, load, save
from uwasim.campaigns.replay.replay import replay
from uwasim.campaigns.simulation import simulate

BAY = """
packets = 40
geometry = {water_depth_m = 20, range_m = [400, 900], source_depth_m = 12, receiver_depth_m = 15}
sea.wind_m_s = [1, 4, 12]
modem.blocks = 5
"""


def bay(level_db=150, seed=0, packets=6, **settings):
    Path("bay.toml").write_text(BAY)
    settings["transducer.level_db"] = level_db
    return simulate("bay.toml", packets=packets, seed=seed, settings=settings, jobs=1)


def as_first_released(data, *later_keys):
    recipe = {k: v for k, v in json.loads(data.provenance.recipe).items() if k not in later_keys}
    old = {"recipe": json.dumps(recipe), "recipe_identity": None}
    return data.replace(provenance=dataclasses.replace(data.provenance, **old))


def trained_on(a, b):
    (fold,) = build_task(parse_task("transfer/a/b"), Catalogue({"a": a, "b": b})).folds
    return fold.train[0].data


def refused(a, b):
    with pytest.raises(UserError, match="share their random draws"):
        trained_on(a, b)
    return True


class Nearest:
    def fit(self, X, y):
        self.cir, self.ber = X.cir / np.linalg.norm(X.cir, axis=1, keepdims=True), y

    def predict(self, X):
        return self.ber[np.abs(X.cir @ self.cir.conj().T).argmax(axis=1)]


def test_copying_the_nearest_label_gains_nothing_from_a_like_scenario():
    data = {"may": bay(150, packets=40), "june": bay(149, packets=40)}
    tasks = ["transfer/may/june", "in-domain/june"]
    table = run(tasks, models=[Nearest, "dummy"], data=data, jobs=1).table
    across, at_home = table[table["model"] == "Nearest"]["mae"]
    assert across > 0.6 * at_home


def test_scenarios_share_weather_only_under_one_name():
    def wind(*arguments, **settings):
        return bay(*arguments, **settings).conditions["wind_m_s"]

    assert not np.isin(wind(150), wind(149)).any()
    assert not np.isin(wind(150), wind(150, description="Another bay")).any()
    np.testing.assert_array_equal(wind(150, draws="pair"), wind(149, draws="pair"))


def test_a_sweep_is_paired_and_apart_from_its_training():
    (suite,) = build_suites(["stress"], Catalogue({}, packets=2, jobs=1), {"noise.snr_db": [5]})
    nominal, noisy = (task.folds[0] for task in suite.tasks)
    winds = [part.data.conditions["wind_m_s"] for part in (nominal.test, *noisy.parts)]
    np.testing.assert_array_equal(winds[0], winds[2])
    assert not np.isin(winds[1], winds[2]).any()


def test_paired_scenarios_are_not_trained_and_tested_against_each_other():
    assert refused(bay(150, draws="pair"), bay(140, draws="pair", **{"geometry.range_m": 90}))
    longer = trained_on(bay(150, draws="pair", packets=9), bay(149, draws="pair"))
    assert set(longer.packet) == {6, 7, 8}


def test_files_of_the_first_simulator_share_draws_by_description_and_seed():
    def old(*arguments, **settings):
        return as_first_released(bay(*arguments, **settings), "draws")

    assert refused(old(150), old(149))
    assert len(trained_on(old(150), old(149, seed=1))) == 30
    assert len(trained_on(old(150), old(149, description="Another bay"))) == 30
    assert len(trained_on(old(150), bay(149))) == 30


def test_selections_and_mixtures_remember_their_draws():
    may, june = (as_first_released(bay(level_db), "draws") for level_db in (150, 120))
    save(may[may.block == 0].replace(cir=may.cir[::5, :20], n_taps=20), "first-blocks.h5")
    assert refused(load("first-blocks.h5"), june)
    assert len(trained_on(concatenate([bay(seed=3), may]), june[june.packet > 3])) == 40
    assert len(trained_on(may[may.packet < 3], june[june.packet >= 3])) == 15
    assert set(concatenate([may, june]).packet) == set(may.packet)


def forgotten(data):
    return data.replace(provenance=Provenance("simulated"))


def test_shared_draws_show_in_selections_that_the_first_release_saved():
    may, june = (forgotten(bay(level_db, draws="pair")) for level_db in (150, 147))
    assert refused(may[may.block > 0], june)
    assert refused(may[may.block == 0], june[june.packet > 2])
    assert len(trained_on(may[may.packet < 3], june[june.packet >= 3])) == 15


@pytest.mark.parametrize(
    "settings",
    [
        {"noise.snr_db": 90, "reverberation.level_db": -200, "sea.wind_m_s": 1},
        {"receive_filter.tilt_db": 40, "noise.alpha": 1.3},
    ],
)
def test_independent_selections_are_not_mistaken_for_related_ones(settings):
    first, second = (forgotten(bay(seed=seed, packets=60, **settings)) for seed in (0, 1))
    assert len(trained_on(first, second)) == 300


def test_two_replays_of_one_recording_are_not_trained_and_tested_against_each_other():
    def replayed(name, echo, **options):
        h_hat = np.zeros((64, 1, 80), complex)
        h_hat[10], h_hat[30] = 1, echo
        params = {"fs_delay": 8000, "fs_time": 40, "fc": 12_000}
        scipy.io.savemat(name, {"h_hat": h_hat, "params": params, "version": 1})
        return replay(name, passes=1, jobs=1, **options)

    one, other = replayed("a.mat", 0.5), replayed("a.mat", 0.4)
    assert refused(one, replayed("copy.mat", 0.5, seed=1, snr_db=(0, 3)))
    assert refused(one[one.packet < 2], replayed("a.mat", 0.5, seed=1))
    assert len(trained_on(one, other)) == len(one)
    joined = concatenate([one, replayed("a.mat", 0.5, snr_db=(0, 3))])
    assert set(joined.packet) == set(one.packet)
    assert not np.isin(one.conditions["snr_db"].round(1), other.conditions["snr_db"].round(1)).all()
    assert refused(*(as_first_released(d, "recording") for d in (one, replayed("b.mat", 0.3))))
