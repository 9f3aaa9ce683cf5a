"""Results that outlive a run: its folder, merging, and those that are shipped."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import leaderboard, run
from uwabench.models.registry import MODELS, BuiltIn
from uwabench.results import archive, shipped
from uwabench.running import lineup
from uwadata import Provenance, UserError

RECIPE = Provenance("simulated", recipe="{}", seed=0, simulator_version=1)


class Constant:
    def __init__(self, ber=0.01):
        self.ber = ber

    def fit(self, X, y):
        pass

    def predict(self, X):
        return np.full(len(X), self.ber)


def test_a_folder_gives_back_the_run(toy):
    board = run(models=["dummy", "linear-cir"], data={"a": toy()}, out="one", jobs=1)
    again = leaderboard("one")
    pd.testing.assert_frame_equal(again.table, board.table)
    assert len(again.predictions("in-domain/a", "linear-cir")) == 320
    result = again.suites[0].tasks[0].results["dummy"]
    assert (result.seed, result.versions["numpy"]) == (0, np.__version__)


def test_the_first_format_still_opens():
    table = leaderboard(Path(__file__).with_name("stored-run-v1")).table.set_index("model")
    assert table["mae"]["dummy"] == pytest.approx(0.003672, rel=1e-3)


def test_the_second_format_still_opens_with_its_seeds():
    row = leaderboard(Path(__file__).with_name("stored-run-v2")).table.iloc[0]
    assert [row.seeds, row.mae, row.mae_high] == pytest.approx([2, 0.02256, 0.03073], rel=1e-3)


def test_runs_merge_only_on_the_same_data(toy):
    run(models=["dummy", Constant()], data={"a": toy()}, out="one", jobs=1)
    run(models=["dummy", Constant(0.02)], data={"a": toy()}, out="two", jobs=1)
    assert set(leaderboard("one", "two").table["model"]) == {"dummy", "Constant", "Constant (2)"}
    run(models="dummy", data={"a": toy(seed=1)}, out="two", jobs=1)
    with pytest.raises(UserError, match="different data"):
        leaderboard("one", "two")


def test_one_model_joins_across_runs_and_a_changed_one_stays_apart_on_every_task(toy):
    def ran(out, ber, *tasks):
        run(tasks, models=["dummy", Constant(ber)], data={"a": toy()}, out=out, jobs=1)
        return out

    both = ["future/a", "in-domain/a"]
    runs = [ran("one", 0.01, both[0]), ran("two", 0.01, *both), ran("three", 0.02, *both)]
    table = leaderboard(runs).table
    bias = table.pivot(index="task", columns="model", values="bias")
    assert list(bias) == ["Constant", "Constant (2)", "dummy"]
    np.testing.assert_allclose(bias["Constant (2)"] - bias["Constant"], 0.01, rtol=1e-3)


def test_runs_on_different_tasks_join_only_for_the_same_model(toy):
    for out, ber, task in [
        ("one", 0.01, "future"),
        ("two", 0.01, "in-domain"),
        ("three", 0.4, "in-domain"),
    ]:
        run(f"{task}/a", models=["dummy", Constant(ber)], data={"a": toy()}, out=out, jobs=1)
    assert set(leaderboard("one", "two").table["model"]) == {"dummy", "Constant"}
    assert set(leaderboard("one", "three").table["model"]) == {"dummy", "Constant", "Constant (2)"}


def test_predictions_carry_each_rows_packet_and_conditions(toy):
    data = toy(blocks=9)
    tasks = ["in-domain/a", "forecast/a/second"]
    run(tasks, models="dummy", data={"a": data}, out="one", jobs=1)
    for task in tasks:
        table = leaderboard("one").predictions(task, "dummy")
        rows = data[table["row"].to_numpy()]
        for name in ("ber", "packet", "block", "hydrophone", "time_s"):
            np.testing.assert_array_equal(table[name], rows.columns[name])
        np.testing.assert_array_equal(table["level"], rows.conditions["level"])


def test_quicks_predictions_carry_the_weather_that_was_tested():
    task = "in-domain/space08-sim"
    table = run("quick", models="dummy", jobs=1).predictions(task, "dummy")
    by_packet = table.groupby("packet")[["reverberation_level_db", "ber"]].mean()
    assert len(by_packet) == 87
    assert by_packet.corr()["ber"]["reverberation_level_db"] > 0.4


def test_unreadable_results_are_refused(toy, monkeypatch):
    with pytest.raises(UserError, match="There is no"):
        leaderboard("one")
    with monkeypatch.context() as patch:
        patch.setattr(archive, "RESULTS", dataclasses.replace(archive.RESULTS, version=99))
        run(models="dummy", data=toy(), out="one", jobs=1)
    with pytest.raises(UserError, match="newer uwabench"):
        leaderboard("one")
    Path("one/results.npz").write_bytes(Path("one/results.npz").read_bytes()[:-900])
    with pytest.raises(UserError, match="corrupt"):
        leaderboard("one")


@pytest.mark.parametrize(
    "damage",
    [{"unit": np.arange(3)}, {"sums": {}}, {"data": []}, {"ber_floor": 0}, {"n_folds": 99}],
    ids=lambda damage: next(iter(damage)),
)
def test_a_results_file_whose_parts_do_not_fit_is_refused(damage):
    (suite,) = archive.read_run(Path(__file__).with_name("stored-run-v2"))
    tasks = [task.model_copy(update=damage) for task in suite.tasks]
    archive.write_records([suite.with_tasks(tasks)], Path("one/results.npz"))
    with pytest.raises(UserError, match="do not fit together"):
        leaderboard("one")


@pytest.fixture
def published(toy, own_shipped, monkeypatch):
    """Ships linear-cir, as the one slow baseline, and gives the data that it ran on."""
    monkeypatch.setattr(lineup, "MODELS", {name: MODELS[name] for name in ("dummy", "linear-cir")})
    monkeypatch.setattr(lineup, "SLOW_MODELS", ["linear-cir"])
    data = toy().replace(provenance=RECIPE)
    run(models=["dummy", "linear-cir", Constant], data={"a": data}, out="full", jobs=1)
    shipped.ship(leaderboard("full").suites)
    return data


def origins(data):
    table = run(models=Constant, data={"a": data}, jobs=1).table
    return table.set_index("model")["origin"].to_dict()


def test_shipped_results_are_the_built_in_models_without_their_rows(published):
    full, compact = leaderboard("full").table.set_index("model"), leaderboard().table
    assert compact["model"].tolist() == ["linear-cir", "dummy"]
    for column in ("mae", "mae_high", "pearson"):
        np.testing.assert_allclose(compact[column], full[column][compact["model"]], rtol=1e-4)
    with pytest.raises(UserError, match="no predictions"):
        leaderboard().predictions("in-domain/a", "dummy")


def test_a_newcomer_meets_shipped_results_despite_rounding(published):
    ber = published.ber.copy()
    ber[::7] += 1e-3
    rounded = published.replace(cir=published.cir * (1 + 1e-6), ber=ber, provenance=RECIPE)
    assert origins(rounded) == {"linear-cir": "shipped", "dummy": "shipped", "Constant": "run"}


def test_shipped_results_are_not_used_on_other_data(published, toy):
    other_seed = published.replace(provenance=dataclasses.replace(RECIPE, seed=1))
    for data in (other_seed, toy(seed=1).replace(provenance=RECIPE)):
        assert origins(data) == {"dummy": "run", "Constant": "run"}


def test_shipped_scores_do_not_outlive_their_code(published, monkeypatch):
    monkeypatch.setattr(BuiltIn, "fingerprint", "edited")
    shipped.stamp("dummy", "edited")
    assert origins(published) == {"dummy": "shipped", "Constant": "run"}
    assert "the code has changed since the scores: linear-cir" in repr(leaderboard())


def test_shipping_one_model_touches_no_other_file(published):
    before = {file: file.stat().st_ino for file in shipped.FOLDER.iterdir()}
    shipped.ship(run(models="knn-cir", data={"a": published}, jobs=1).suites)
    added = {
        file.name for file in shipped.FOLDER.iterdir() if before.get(file) != file.stat().st_ino
    }
    assert added == {"knn-cir.npz", "knn-cir.code"}
    assert set(leaderboard().table["model"]) == {"dummy", "linear-cir", "knn-cir"}


def test_a_newcomer_meets_cached_baselines(published):
    shutil.rmtree(shipped.FOLDER)
    assert origins(published) == dict.fromkeys(["linear-cir", "dummy", "Constant"], "run")
    with pytest.raises(UserError, match="No results are shipped"):
        leaderboard()
