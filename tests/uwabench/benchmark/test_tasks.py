import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwabench.tasks import splits, stress
from uwabench.tasks.catalogue import Catalogue, by_name
from uwabench.tasks.data import load_data
from uwabench.tasks.families import FAMILIES, SUITES, parse_task
from uwabench.tasks.suites import build_suites, build_task
from uwabench.tasks.task import Subset, TaskData
from uwadata import UserError, concatenate
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.sites import site_names


def task(name, **data):
    return build_task(parse_task(name), Catalogue(data))


def packets(part):
    return set(part.data.packet)


@given(st.integers(2, 130), st.integers(0, 99))
def test_folds_test_each_row_once_and_keep_runs_of_packets_whole(toy, n_packets, seed):
    rng = np.random.default_rng(seed)
    data = toy(n_packets, blocks=2)
    data = data.replace(packet=rng.permutation(n_packets)[data.packet])
    data = data[rng.permutation(len(data))]
    built = task("in-domain/a", a=data)
    assert len(built.folds) == min(5, n_packets)
    assert sorted(built.tested.rows) == list(range(len(data)))
    for fold in built.folds:
        (train,) = fold.train
        assert not packets(train) & packets(fold.test)
        assert not set(built.tested_on.unit[train.rows]) & set(built.tested_on.unit[fold.test.rows])
        start, end = fold.test.data.time_s.min(), fold.test.data.time_s.max()
        assert not ((start < train.data.time_s) & (train.data.time_s < end)).any()


def test_without_packets_runs_of_rows_stay_whole(toy):
    for fold in task("in-domain/a", a=toy(packet=None, time_s=None)).folds:
        assert (np.diff(fold.test.rows) == 1).all()


def test_without_packets_a_block_stays_with_its_other_hydrophones(toy, row_numbers):
    data = toy(packet=None, time_s=None)
    for fold in task("in-domain/a", a=data[np.argsort(data.hydrophone, kind="stable")]).folds:
        train, test = (set(row_numbers(part.data) // 2) for part in fold.parts)
        assert not train & test


def test_the_future_follows_the_past_whatever_the_packet_numbers(toy):
    data = toy()
    (fold,) = task("future/a", a=data.replace(packet=-data.packet)).folds
    assert fold.train[0].data.time_s.max() < fold.test.data.time_s.min()


def test_the_papers_random_folds_split_packets_and_share_training_sets(toy):
    catalogue = Catalogue({"a": toy(), "b": toy(seed=1)})
    (suite,) = build_suites(["paper"], catalogue, {})
    tasks = {each.name: each.folds for each in suite.tasks}
    assert all(name.startswith("paper/") for name in tasks)
    first = tasks["paper/random/a"][0]
    assert packets(first.train[0]) & packets(first.test)
    assert tasks["paper/random/a/b"][0].train[0].identity == first.train[0].identity
    assert tasks["paper/random/a/b"][0].test.identity == tasks["paper/random/b"][0].test.identity
    for fold in tasks["paper/whole/combined"]:
        assert not packets(fold.train[0]) & packets(fold.test)
        assert len(fold.train[0]) + len(fold.test) == 640


def test_unseen_leaves_out_the_target_its_twin_and_its_excerpts(toy):
    target = toy()
    mixed = concatenate([toy(seed=2), target[:20]])
    data = {"lake": target, "lake-sim": toy(seed=1), "mixed": mixed}
    (fold,) = task("unseen/lake", **data).folds
    assert [(part.source.name, len(part)) for part in fold.train] == [("mixed", 320)]


def test_a_transfer_to_a_copy_is_refused(toy):
    with pytest.raises(UserError, match="tested on rows that it was trained on"):
        task("transfer/a/b", a=toy(), b=toy())


@given(st.lists(st.integers(1, 60), min_size=1, max_size=4), st.integers(40, 900))
def test_a_cap_keeps_packets_whole_and_wastes_little(toy, sizes, cap):
    parts = [Subset.whole(TaskData.of("a", toy(n, seed=k))) for k, n in enumerate(sizes)]
    kept = splits.capped(parts, cap)
    assert min(cap - 8, 8 * sum(sizes)) <= sum(map(len, kept)) <= cap
    assert all(len(part) == 8 * len(packets(part)) for part in kept)


def test_few_shot_draws_differ_and_share_one_test_set(toy):
    data = {"a": toy(), "b": toy(seed=1)}
    one, four = (task(f"few-shot/a/b/{n}", **data).folds for n in (1, 4))
    assert len({fold.test.identity for fold in one + four}) == 1
    assert len({fold.shots.identity for fold in four}) == 3
    for fold in four:
        assert len(packets(fold.shots)) == 4
        assert not packets(fold.shots) & packets(fold.test)


def test_augmentation_pools_exactly_the_two_other_arms(toy):
    data = {"mine": toy(), "sim": toy(seed=1, kind="simulated")}
    arms = ("simulation", "alone=25", "both=25")
    simulation, alone, both = (task(f"augment/mine/{arm}", **data).folds[0] for arm in arms)
    assert [p.identity for p in both.train] == [p.identity for p in simulation.train + alone.train]
    assert len(packets(alone.train[0])) == 6
    assert not packets(alone.train[0]) & packets(both.test)


@pytest.mark.parametrize(("horizon", "gap_s"), [("second", 0.88), ("packet", 900)])
def test_no_input_of_a_forecast_is_a_target_block(toy, row_numbers, horizon, gap_s):
    data = toy(packets=43, blocks=9)
    data = data.replace(ber=np.arange(len(data)) / 1e4)
    built = task(f"forecast/a/{horizon}", a=data[np.random.default_rng(0).permutation(len(data))])
    inputs, targets = (
        row_numbers(built.tested_on.data),
        np.round(built.tested_on.ber * 1e4).astype(int),
    )
    assert len(inputs) > 0.35 * len(data)
    assert not set(data.time_s[inputs]) & set(data.time_s[targets])
    np.testing.assert_allclose(data.time_s[targets] - data.time_s[inputs], gap_s)
    np.testing.assert_array_equal(data.hydrophone[inputs], data.hydrophone[targets])
    np.testing.assert_array_equal(built.tested_on.last_ber, data.ber[inputs])
    (fold,) = built.folds
    assert (
        data.packet[targets[fold.train[0].rows]].max() < data.packet[inputs[fold.test.rows]].min()
    )


def test_stress_tests_on_fresh_packets_and_trains_once():
    catalogue = Catalogue({}, packets=2, jobs=1)
    (suite,) = build_suites(["stress"], catalogue, {"sea.wind_m_s": [12], "cir.gain_db": [20]})
    nominal, windy, louder = (each.folds[0] for each in suite.tasks)
    assert len({fold.train[0].checksum for fold in (nominal, windy, louder)}) == 1
    assert nominal.train[0].source.data.provenance.seed != nominal.test.source.data.provenance.seed
    assert [fold.trained_range for fold in (nominal, windy, louder)] == [None, (3, 6), (0, 0)]
    assert (windy.test.data.conditions["wind_m_s"] == 12).all()
    np.testing.assert_allclose(louder.test.data.cir, 10 * nominal.test.data.cir, rtol=1e-6)
    np.testing.assert_array_equal(louder.test.column("ber"), nominal.test.column("ber"))


def test_every_point_of_the_standard_sweeps_is_a_valid_scenario():
    for key, values in stress.SCENARIO_SWEEPS.items():
        for value in values:
            section, name = key.split(".")
            recipe = load_recipe(stress.SITE, {**stress.NOMINAL, key: value})
            assert recipe.table[section][name] == value


def test_phase_and_timing_change_the_cir_alone(toy):
    def tested(shift):
        return task(f"stress/a/{shift}", a=toy()).folds[0].test.data

    nominal, delayed = tested("nominal"), tested("cir.delay_taps=3")
    np.testing.assert_allclose(delayed.cir, np.roll(nominal.cir, 3, axis=1), atol=1e-5)
    np.testing.assert_allclose(tested("cir.phase_deg=90").cir, 1j * nominal.cir, atol=1e-6)
    assert delayed.replace(cir=nominal.cir).checksum == nominal.checksum


def test_a_suite_says_which_tasks_the_data_do_not_allow(toy):
    catalogue = Catalogue({"a": toy(time_s=None), "b": toy(seed=1)})
    (suite,) = build_suites(["core"], catalogue, {})
    assert "forecast/b/second" in [each.name for each in suite.tasks]
    assert any("forecast/a/second is left out" in note and "time_s" in note for note in suite.notes)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cor", "Did you mean 'core'"),
        ("transfer/a", "transfer/FROM/TO"),
        ("in-domain/nowhere", "Unknown dataset"),
        ("few-shot/a/b/99", "Between 1 and 24 packets"),
        ("forecast/a/minute", "second, packet"),
        ("stress/a/sea.wind_m_s=3", "not a scenario"),
        pytest.param("future/" + "a" * 300, "dataset or file", id="too long"),
        ("stress/a/cir.gain_db=loud", "must be a number"),
        ("augment/a/both=50", "no simulation"),
        ("in-domain/single", "only one packet"),
        ("in-domain/unlabelled", "no BER labels"),
    ],
)
def test_an_impossible_task_names_its_cause(toy, name, message):
    with pytest.raises(UserError, match=message):
        task(
            name,
            a=toy(),
            b=toy(seed=1),
            **{"single": toy(1), "unlabelled": toy(ber=None)} if "in-" in name else {},
        )


def test_files_of_one_stem_are_told_apart_by_their_suffix():
    assert list(by_name(["lake.h5", "lake.toml"])) == ["lake", "lake.toml"]
    with pytest.raises(UserError, match=r"Two datasets are called 'x\.h5'"):
        by_name(["one/x.h5", "two/x.h5", "three/x.h5"])


def test_a_sweep_reads_its_values_as_set_does():
    (suite,) = build_suites(
        ["stress"], Catalogue({}, packets=2, jobs=1), {"sea.fetch_m": ["none", "2000"]}
    )
    recipes = [json.loads(each.tested_on.data.provenance.recipe) for each in suite.tasks]
    assert [recipe["sea"]["fetch_m"] for recipe in recipes] == [20_000, None, 2000]


def test_every_task_of_every_suite_can_be_named_alone(toy):
    catalogue = Catalogue({"a=1": toy(), "b": toy(seed=1, kind="simulated")})
    site = {"c": "kwaug14-sim"}
    others = {"receivers": (site, 10), "measured": ({"d": toy()}, 10), "adaptation": (site, 2)}
    others["forecasts"] = (site, 4)
    suites = build_suites([name for name in SUITES if name not in others], catalogue, {})
    for name, (data, packets) in others.items():
        suites += build_suites([name], Catalogue(data, packets, jobs=1), {})
    specs = [task.spec for suite in suites for task in suite.tasks]
    assert {spec.family for spec in specs} == set(FAMILIES)
    for spec in specs:
        assert replace(parse_task(spec.name), inputs=spec.inputs) == spec


def test_a_task_declares_what_it_is():
    spec = parse_task("stress/bay/water.profile=casts/may.csv")
    assert spec.parameters == {"data": "bay", "key": "water.profile", "value": "casts/may.csv"}
    assert (spec.family, spec.group, spec.target) == ("stress", "water.profile", "ber")
    assert (spec.metric.name, spec.metric.higher_is_better) == ("mae", False)


@pytest.mark.parametrize("name", ["in-domain/a", "future/a"])
def test_packets_that_were_imported_twice_are_not_trained_on(toy, row_numbers, name):
    twice = concatenate([toy(), toy()[:80]]).replace(time_s=None)
    for fold in task(name, a=twice).folds:
        assert not set(row_numbers(fold.train[0].data)) & set(row_numbers(fold.test.data))


def test_a_file_from_a_site_is_unseen_only_without_that_site():
    own = load_data("ice-sim", packets=2, seed=5, jobs=1)
    built = build_task(parse_task("unseen/own"), Catalogue({"own": own}, packets=2, jobs=1))
    assert set(site_names()) - {source.name for source in built.sources} == {"ice-sim"}


def test_a_sweep_takes_a_number_a_range_or_an_array():
    sweeps = {"cir.gain_db": 6, "sea.wind_m_s": [(2, 4)], "cir.phase_deg": np.array([90])}
    (suite,) = build_suites(["stress"], Catalogue({}, packets=2, jobs=1), sweeps)
    assert [each.name.partition("=")[2] for each in suite.tasks] == ["", "6", "[2, 4]", "90"]
