"""Several seeds make one entry, whose interval includes the variation of training."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from uwabench import Inputs, UserError, leaderboard, load_data, run
from uwabench.models.policies.registry import ENTRIES, POLICIES
from uwabench.results import shipped
from uwabench.running import schedule

SIMULATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "seed_coverage.py"))
SCORES = ["mae", "mae_low", "mae_high", "pearson", "pearson_low", "seeds"]


class Lucky:
    """Too high by as much as its seed, on every row."""

    def __init__(self, seed=0):
        self.seed = seed

    def fit(self, X, y):
        assert self.seed < 3

    def predict(self, X):
        return np.full(len(X), 1.0 + self.seed)


def networks(data, **options):
    return run("future/a", models="mlp-cir", data={"a": data}, jobs=1, **options)


def test_an_entry_has_the_mean_of_its_seeds_scores_however_they_were_run(toy):
    data = toy(50, blocks=1, seed=3)
    single = pd.concat([networks(data, seed=seed).table for seed in (4, 5, 6)])
    together = networks(data, seed=4, seeds=3)
    assert single["mae"].nunique() == 3
    for column in ("mae", "pearson", "bias", "log_error"):
        assert together.table[column].item() == pytest.approx(single[column].mean(), rel=1e-4)
    assert together.table[["seed", "seeds"]].iloc[0].tolist() == [4, 3]
    for out, seed in (("one", 4), ("two", 5)):  # both have seed 5
        networks(data, seed=seed, seeds=2, out=out)
    pd.testing.assert_frame_equal(leaderboard("two", "one").table[SCORES], together.table[SCORES])


def test_variation_of_training_alone_gives_students_interval_however_many_tasks_share_a_fit(toy):
    data = {name: toy(20, ber=0, seed=seed) for seed, name in enumerate("abc")}
    tasks = ["transfer/a/b", "transfer/a/c"]
    board = run(tasks, models=[Lucky, "dummy"], data=data, seeds=3, jobs=1)
    limits = 2 * np.exp(stats.t.interval(0.95, 2, scale=stats.sem([1, 2, 3]) / 2))
    for table in (board.table, board.overall):
        row = table.set_index("model").loc[["Lucky"]].iloc[0]
        assert [row.mae, row.mae_low, row.mae_high] == pytest.approx([2, *limits], rel=1e-4)
        assert (row.own, row.seeds) == (True, 3)
    assert board.overall.set_index("model")["seeds"]["dummy"] == 1
    assert board.suites[0].tasks[0].results["Lucky"].description == Lucky.__doc__
    assert "One seed only" not in repr(board)


def test_a_failing_seed_fails_the_task(toy):
    board = run("future/a", models=[Lucky, "dummy"], data={"a": toy()}, seed=2, seeds=2, jobs=1)
    row = board.table.set_index("model").loc["Lucky"]
    assert (row.status, row.reason[:12], row.own) == ("failed", "With seed 3:", True)
    with pytest.raises(UserError, match="how many seeds"):
        run(seeds=0)


def test_a_seed_that_fails_in_a_run_of_its_own_fails_the_pooled_entry(toy):
    for seed in (3, 2):
        run(
            "future/a",
            models=[Lucky, "dummy"],
            data={"a": toy()},
            seed=seed,
            out=f"s{seed}",
            jobs=1,
        )
    assert leaderboard("s3", "s2").table.set_index("model")["status"]["Lucky"] == "failed"


def test_shipped_scores_keep_their_intervals_and_take_in_further_seeds(toy, own_shipped):
    data = toy(50, blocks=1)
    board = networks(data, seeds=2)
    shipped.ship(board.suites)
    pd.testing.assert_frame_equal(leaderboard().table[SCORES], board.table[SCORES], rtol=1e-3)
    assert "One seed only: mlp-cir" in repr(networks(data))


def test_a_model_that_no_seed_changes_is_fitted_once(toy, monkeypatch):
    seeds, fit = [], schedule.fit_and_answer
    monkeypatch.setattr(schedule, "fit_and_answer", lambda *a: seeds.append(a[1]) or fit(*a))
    run("future/a", models="knn-cir", data={"a": toy()}, seed=7, seeds=3, jobs=1)
    assert seeds == [0]


def test_built_in_models_that_are_declared_deterministic_are_so():
    data = load_data("kwaug14-sim", packets=2, jobs=1)
    X = Inputs.of(data, packets=True, waveform=True)
    for name, entry in ENTRIES.items():
        if name in POLICIES:
            assert not hasattr(entry(1), "seed")
        elif entry.deterministic:
            np.testing.assert_array_equal(*(entry(s).fit(X, data.ber).predict(X) for s in (0, 1)))


def test_intervals_over_seeds_cover_and_two_groups_of_one_model_tie():
    cover, ties = SIMULATION["rates"](SIMULATION["CASES"]["All three"], n_seeds=3, trials=150)
    assert 0.91 <= cover <= 0.98
    assert 0.92 <= ties <= 0.99
