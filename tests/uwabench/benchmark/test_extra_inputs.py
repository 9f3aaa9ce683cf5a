"""What a model may ask to find inside a row, and the suites that offer it."""

from pathlib import Path

import h5py
import numpy as np
import pytest

import uwabench
from uwabench.cirs.inputs import Inputs, joined_extras
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.families import HISTORY, HYDROPHONES
from uwabench.tasks.measured import counting_noise
from uwabench.tasks.suites import build_suites
from uwadata import Dataset, Provenance, UserError


def task(name, **given):
    return build_suites([name], Catalogue(given, jobs=1), {})[0].tasks[0]


def numbers(cirs):
    """The rows of a toy dataset that these CIRs came from."""
    return np.round(cirs[..., 0].real * 2**16).astype(int)


@pytest.mark.parametrize("horizon", ["block", "second", "packet", "1.8s"])
def test_a_history_is_the_links_own_past_and_holds_no_target(toy, horizon):
    data = toy(packets=43, blocks=9)
    data = data.replace(ber=np.arange(len(data)) / 1e4)
    built = task(f"forecast/a/{horizon}", a=data[np.random.default_rng(0).permutation(len(data))])
    assert HISTORY in built.spec.inputs
    test = built.folds[0].test
    history, own = test.extras([HISTORY]), numbers(test.data.cir)
    past = np.round(history["past_ber"] * 1e4).astype(int)

    assert not set(past.ravel()) & set(np.round(built.tested_on.ber * 1e4).astype(int))
    np.testing.assert_array_equal(past[:, 0], own)
    np.testing.assert_array_equal(numbers(history["past_cirs"]), past[:, :8])
    assert (data.hydrophone[past] == data.hydrophone[own, None]).all()
    np.testing.assert_allclose(history["past_age_s"], data.time_s[own, None] - data.time_s[past])
    assert (np.diff(history["past_age_s"]) > 0).all()


def test_a_history_is_empty_before_the_link_began(toy):
    (fold,) = task("forecast/a/second", a=toy(blocks=9)).folds
    history = fold.train[0].extras([HISTORY])
    assert np.isnan(history["past_ber"][0, 1:]).all()
    assert not history["past_cirs"][0, 1:].any()


def test_other_cirs_are_those_of_the_same_block(toy):
    data = toy(hydrophones=3)[1:]
    X = Inputs.of(data, hydrophones=True)
    assert numbers(X.other_cirs[:5]).tolist() == [[2, 0], [0, 1], [4, 5], [5, 3], [3, 4]]
    assert not X.other_cirs[0, 1].any()  # the row that was left out
    np.testing.assert_array_equal(X[7].other_cirs, X.other_cirs[7:8])
    assert Inputs.of(uwabench.concatenate([data, data], renumber_packets=False)).other_cirs is None


def test_parts_of_other_sizes_are_joined_with_zeros():
    parts = [
        (1, {"other_cirs": np.ones((1, 2, 3))}),
        (2, {}),
        (1, {"other_cirs": np.ones((1, 1, 4))}),
    ]
    assert joined_extras(parts)["other_cirs"].sum(axis=2).tolist() == [
        [3, 3],
        [0, 0],
        [0, 0],
        [4, 0],
    ]


class Asker:
    uses_other_hydrophones = uses_history = True

    def fit(self, X, y):
        self.fitted_on = set(X.extras)

    def predict(self, X):
        assert set(X.extras) == self.fitted_on
        if X.other_cirs is not None:
            return 0.4 * np.exp(-X.other_cirs[:, 0, 30].real)
        return np.zeros(len(X)) if X.past_ber is None else X.past_ber[:, 0]


def test_a_model_that_asks_gets_each_rows_own_extras_only_where_a_task_has_them(toy):
    data = toy(packets=12, blocks=9)
    partner = np.arange(len(data)) ^ 1
    combined = data.replace(n_combined=2, ber=0.4 * np.exp(-data.cir[partner, 30].real))
    tasks = ["future/alone", "future/combined", "forecast/alone/second"]
    board = uwabench.run(
        tasks, models=[Asker, "dummy"], data={"alone": data, "combined": combined}, jobs=1
    )
    mae = board.table.set_index(["task", "model"])["mae"]
    assert not board.predictions(tasks[0], "Asker")["ber_predicted"].any()
    assert mae[tasks[1], "Asker"] < 1e-7
    assert mae[tasks[2], "Asker"] == pytest.approx(mae[tasks[2], "last-ber"])


def test_an_export_holds_the_extras_in_the_order_of_its_rows(toy, tmp_path):
    uwabench.export("forecast/a/second", tmp_path / "task", data={"a": toy(blocks=9)})
    with h5py.File(tmp_path / "task/test-1-extras.h5") as extras:
        own = uwabench.load(tmp_path / "task/test-1.h5").cir
        np.testing.assert_array_equal(extras["past_cirs"][:, 0], own)


def test_receivers_label_the_same_channels_and_share_no_packet_across_a_split():
    catalogue = Catalogue({"lake": "kwaug14-sim"}, packets=10, jobs=1)
    (suite,) = build_suites(["receivers"], catalogue, {})
    assert len(suite.tasks) == 4 + 12 + 3
    plain, *others = (each.tested_on.data for each in suite.tasks[:4])
    for data in others:
        np.testing.assert_array_equal(data.cir, plain.cir)
        assert (data.ber != plain.ber).any()
    assert others[-1].ber.mean() < plain.ber.mean() / 2
    for each in suite.tasks:
        assert HYDROPHONES in each.spec.inputs
        for fold in each.folds:
            assert not {p for part in fold.labelled for p in part.packet} & set(fold.test.packet)


def test_receivers_need_a_scenario_and_measured_needs_recordings(toy):
    with pytest.raises(UserError, match="not a scenario"):
        build_suites(["receivers"], Catalogue({"a": toy()}), {})
    with pytest.raises(UserError, match="is simulated"):
        build_suites(["measured"], Catalogue({"a": toy(kind="simulated")}), {})
    with pytest.raises(UserError, match="aquaapp"):
        build_suites(["measured"], Catalogue({}), {})


def test_the_measured_suite_trains_on_no_recording_where_it_says_simulation(toy):
    given = {"aquaapp-lake": toy(), "aquaapp-lake-20m": toy(seed=1), "aquaapp-bridge": toy(seed=2)}
    names = ["measured", "from-simulation/aquaapp-lake/phones"]
    suite, single = build_suites(names, Catalogue(given, packets=1, jobs=1), {})
    trained_on = {
        each.name: [part.source for part in each.folds[0].train]
        for each in (*suite.tasks, *single.tasks)
    }
    assert [data.name for data in trained_on["unseen/aquaapp-lake"]] == ["aquaapp-bridge"]
    for training, n_sources in [("sites", 9), ("phones", 3)]:
        sources = trained_on[f"from-simulation/aquaapp-lake/{training}"]
        assert [each.data.provenance.kind for each in sources] == ["simulated"] * n_sources
    assert "Counting noise" in suite.notes[-1]


def test_counting_noise_is_the_error_of_a_model_that_knows_the_truth():
    rng = np.random.default_rng(0)
    chance = rng.uniform(0.1, 0.4, 20_000)
    ber, cir = rng.binomial(60, chance) / 60, np.ones((len(chance), 1))
    data = Dataset(cir, ber=ber, n_bits=60, sample_rate_hz=1, provenance=Provenance("measured"))
    assert counting_noise(data) == pytest.approx(np.abs(ber - chance).mean(), rel=0.03)


def test_the_readmes_model_runs_on_rows_that_are_mostly_padding(toy):
    short = toy(packets=5, seed=1)
    mixed = uwabench.concatenate([toy(packets=5), short.replace(cir=short.cir[:, :9], n_taps=9)])
    model = f"{Path(__file__).parents[3]}/examples/ten_lines.py:PeakToMedian"
    board = uwabench.run(
        "transfer/a/b",
        models=[model, "dummy"],
        data={"a": mixed, "b": mixed.replace(cir=2 * mixed.cir)},
        jobs=1,
    )
    assert set(board.table["status"]) == {"ok"}


def test_a_history_stops_where_its_episode_began():
    names = ["episode-forecast/kwaug14-sim/round-trip"]
    (suite,) = build_suites(names, Catalogue({}, packets=4, jobs=1), {})
    age_s = suite.tasks[0].folds[0].test.extras([HISTORY])["past_age_s"]
    assert set(np.isfinite(age_s).sum(axis=1)) == {1, 2}
    assert 0 < np.nanmax(age_s) < 10
