from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, stats

from uwabench.api.benchmark import run
from uwabench.scoring import bootstrap
from uwabench.tasks.families import FAMILIES, Metric


class Formula:
    def __init__(self, scale=0.4):
        self.scale = scale

    def fit(self, X, y):
        pass

    def predict(self, X):
        return self.scale * np.exp(-X.cir[:, 30].real.astype(float))


class WithInterval(Formula):
    def predict_interval(self, X):
        return self.predict(X)[:, None] * [0.7, 1.3]


class Wide(Formula):
    def predict_interval(self, X):
        return np.tile([0, 1], (len(X), 1))


def test_metrics_agree_with_their_definitions(toy):
    data = toy()
    board = run(models={"m": WithInterval(), "dummy": "dummy"}, data={"a": data}, jobs=1)
    row, dummy = (board.table.set_index("model").loc[name] for name in ("m", "dummy"))
    p, y = Formula().predict(data), data.ber
    low, high = 0.7 * p, 1.3 * p
    expected = {
        "mae": np.abs(p - y).mean(),
        "pearson": stats.pearsonr(p, y).statistic,
        "bias": (p - y).mean(),
        "log_error": np.abs(np.log10(p + 5e-4) - np.log10(y + 5e-4)).mean(),
        "skill": 1 - np.abs(p - y).mean() / dummy.mae,
        "coverage": ((low <= y) & (y <= high)).mean(),
        # Gneiting and Raftery's interval score, with 2 / alpha = 20
        "interval_score": (
            high - low + 20 * (low - y) * (y < low) + 20 * (y - high) * (y > high)
        ).mean(),
    }
    assert row[list(expected)].to_dict() == pytest.approx(expected, rel=1e-4)
    assert row.mae_low < row.mae < row.mae_high
    assert np.isnan(dummy.pearson)
    assert dummy.skill == pytest.approx(0, abs=1e-6)
    kept = board.predictions("in-domain/a", "m")
    np.testing.assert_allclose(kept["ber_predicted"], p[kept["row"]], rtol=1e-6)


def test_ties_are_ties_and_clear_gaps_are_not(toy):
    models = {"a": Formula(0.4), "b": Formula(0.401), "c": Formula(1.2), "dummy": "dummy"}
    overall = run(models=models, data=toy(100), jobs=1).overall.set_index("model")
    assert overall["rank"].to_dict() == {"a": 1, "b": 1, "dummy": 3, "c": 4}
    assert overall["tied"].to_dict() == {"a": True, "b": True, "dummy": False, "c": False}
    assert overall.loc["a", ["rank_best", "rank_worst"]].tolist() == [1, 2]


def test_there_are_no_intervals_below_ten_units(toy):
    board = run(models=["dummy", Formula], data=toy(19), jobs=1)
    assert board.table[["mae_low", "pearson_low", "rank_best"]].isna().all(axis=None)
    assert board.overall["mae_low"].isna().all()
    assert "no intervals" in repr(board)


class NeedsManyRows(Formula):
    def fit(self, X, y):
        assert len(X) > 100


def test_no_mean_skips_a_missing_task(toy):
    data = {"large": toy(), "small": toy(10, seed=1)}
    board = run(models=["dummy", NeedsManyRows], data=data, jobs=1)
    row = board.overall.set_index("model").loc["NeedsManyRows"]
    assert row.tasks_missing == 2
    assert row[["mae", "rank", "skill", "worst_site_mae"]].isna().all()
    assert np.isnan([scores[1] for scores in board.standings[0].group_scores.values()]).all()


def test_each_family_weighs_the_same_overall(toy):
    tasks = ["in-domain/a", "in-domain/b", "transfer/a/b"]
    board = run(tasks, models="dummy", data={"a": toy(), "b": toy(seed=1)}, jobs=1)
    a, b, across = board.table["mae"]
    assert board.overall["mae"].item() == pytest.approx(np.sqrt(np.sqrt(a * b) * across))
    assert board.overall["worst_site_mae"].item() == pytest.approx(max(a, (b + across) / 2))


def test_repeating_a_test_set_does_not_narrow_the_interval(toy):
    data = {"a": toy(), "b": toy(seed=1), "c": toy(seed=2)}

    def width(tasks):
        overall = run(tasks, models=["dummy", Formula], data=data, jobs=1).overall.iloc[0]
        return overall.mae_high - overall.mae_low

    assert width(["transfer/a/c", "transfer/b/c"]) == pytest.approx(width(["transfer/a/c"]))


def test_a_link_without_errors_is_scored(toy):
    board = run(models=["dummy", Formula], data=toy(ber=0, n_bits=None), out="out", jobs=1)
    assert board.overall["model"].tolist() == ["dummy", "Formula"]
    assert board.table["mae"][0] == 0
    assert np.isfinite(board.table["log_error"]).all()


def test_ranks_follow_the_metric_that_a_task_declares(toy, monkeypatch):
    family = replace(FAMILIES["future"], name="covering", metric=Metric("coverage", True))
    monkeypatch.setitem(FAMILIES, "covering", family)
    models = {"close": WithInterval(), "wide": Wide(0.8), "": "dummy"}
    for task, order in [
        ("future/a", ["close", "dummy", "wide"]),
        ("covering/a", ["wide", "close"]),
    ]:
        board = run(task, models=models, data={"a": toy(100)}, jobs=1)
        for table in (board.table, board.overall):
            assert table.dropna(subset="rank")["model"].tolist() == order


def test_models_learn_and_are_scored_on_the_target_that_a_task_declares(toy, monkeypatch):
    family = replace(FAMILIES["future"], name="counting", target="n_errors")
    monkeypatch.setitem(FAMILIES, "counting", family)
    data = toy(n_errors=np.arange(320) < 240)
    board = run(["future/a", "counting/a"], models="dummy", data={"a": data}, jobs=1)
    assert set(board.predictions("counting/a", "dummy")["ber_predicted"]) == {1}
    assert board.table["mae"].tolist() == pytest.approx([0.01, 80 / 128], abs=0.01)


def test_holm_steps_down():
    # 0.01 <= 0.05/4 and 0.015 <= 0.05/3, but 0.03 > 0.05/2, which also saves 0.04 <= 0.05.
    adjusted = bootstrap.holm(np.array([0.04, 0.01, 0.03, 0.015]))
    assert adjusted == pytest.approx([0.06, 0.04, 0.06, 0.045])


def drifting_log_mae(rng, n_models, n_units, drift):
    """Equal models, with log-normal errors of log mean 1/8 on units of 8 packets.

    `drift` is the share of the variance that lasts, as weather does, for 4 packets.
    """
    carry = np.exp(-1 / 4)
    fast, slow = rng.normal(size=(2, n_models, 8 * n_units + 50))
    slow = signal.lfilter([np.sqrt(1 - carry**2)], [1, -carry], slow)
    errors = np.exp(0.5 * (np.sqrt(drift) * slow + np.sqrt(1 - drift) * fast))[:, 50:]
    unit = np.arange(8 * n_units) // 8
    rows = bootstrap.resampled(np.ones(len(unit)), unit)
    return np.log(bootstrap.resampled(errors, unit) / rows), bootstrap.StudentT.of([unit])


@pytest.mark.parametrize("n_units", [10, 25])
@pytest.mark.parametrize(
    ("drift", "least_cover", "most_errors"), [(0, 0.935, 0.06), (1, 0.9, 0.11)]
)
def test_intervals_cover_and_equal_models_tie(n_units, drift, least_cover, most_errors):
    log_mae, student = drifting_log_mae(np.random.default_rng(0), 3000, n_units, drift)
    models = bootstrap.Estimate(log_mae, np.zeros((len(log_mae), 3)))
    cover = np.mean(abs(models.value - 1 / 8) < student.margin(models))
    sixes = [models[range(n, n + 6)] for n in range(0, len(log_mae), 6)]
    errors = np.mean([bootstrap.ranks(six, student)["rank"].max() > 1 for six in sixes])
    assert least_cover <= cover <= 0.97
    assert errors <= most_errors
