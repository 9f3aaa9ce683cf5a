"""The suite `adaptation`, on episodes that are cut short."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from uwabench import Policy, UserError, check_predictor, export, leaderboard, run, score
from uwabench.models.policies.registry import POLICIES
from uwabench.results import shipped
from uwabench.tasks import adaptation
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.episodes import Episodes

EXAMPLES = Path(__file__).parents[3] / "examples"
TASK = "adaptation/kwaug14-sim"
SMALL = {"data": "kwaug14-sim", "packets": 10, "jobs": 1}


class Searching(Policy):
    """It fails if anything in its process holds outcomes other than those of training."""

    def fit(self, episodes):
        self.n_training = len(episodes.lag)

    def choose(self, history):
        import gc

        if len(history) == 1 and not vars(type(self)).get("has_looked"):
            type(self).has_looked = True
            kinds = ("Episodes", "Dataset", "Referee")
            found = [each for each in gc.get_objects() if type(each).__name__ in kinds]
            assert [len(each.lag) for each in found] == [self.n_training]
        return 1


class OutOfRange(Policy):
    def choose(self, history):
        return 5


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("adaptation")


@pytest.fixture(autouse=True)
def _small(cache, folder, monkeypatch):
    monkeypatch.setenv("UWABENCH_CACHE", str(folder / "cache"))
    monkeypatch.setattr(adaptation, "N_FRAMES", 4)
    monkeypatch.setattr(adaptation, "TRAINING_EPISODES", 3)


@pytest.fixture
def fold():
    return adaptation.adaptation(Catalogue({}, packets=10, jobs=1), "kwaug14-sim")[0]


def test_baselines_and_predictors_are_ranked_by_goodput(fold):
    board = run("adaptation", models=[*POLICIES, "dummy", "eesm", "oracle"], out="a", **SMALL)
    table = pd.read_csv("a/leaderboard.csv").set_index("model")
    assert set(table["suite"]) == {"adaptation"}
    assert set(table["status"]) == {"ok"}
    assert table["goodput"].drop("oracle").is_monotonic_decreasing
    assert table["goodput"].idxmax() == "oracle"
    assert table["mae"].dropna().sort_values().index.tolist() == ["eesm", "dummy"]
    gain = table["goodput"] / table["goodput"]["eesm-olla"] - 1
    assert table["gain"].to_numpy() == pytest.approx(gain, abs=1e-4)
    assert (table["gain_low"] <= table["gain"]).all()

    test = Episodes.of(fold.test.source.data)
    (mode,) = set(board.predictions(TASK, "fixed")["mode"])
    assert table["goodput"]["fixed"] == pytest.approx(test.goodput[..., mode].mean(), rel=1e-4)
    assert table["failed_share"]["fixed"] == pytest.approx(1 - test.delivered[..., mode].mean())
    assert "Goodput against MAE" in Path("a/index.html").read_text("utf-8")
    pd.testing.assert_frame_equal(leaderboard("a", "a").table, board.table)
    cached = run(TASK, models="eesm", **SMALL)
    pd.testing.assert_frame_equal(cached.predictions(TASK, "eesm"), board.predictions(TASK, "eesm"))


def test_users_models_and_policies_play_without_the_test_outcomes(own_shipped):
    shipped.ship(run("adaptation", models=["fixed", "oracle"], **SMALL).suites)
    ours = [f"{EXAMPLES}/ten_lines.py:PeakToMedian", f"{EXAMPLES}/step_up.py:StepUp"]
    board = run("adaptation", models=[*ours, Searching, OutOfRange, "fixed"], **SMALL)
    table = board.table.set_index("model")
    assert (table["goodput"][["PeakToMedian", "StepUp", "Searching", "fixed"]] > 0).all()
    assert table["origin"]["fixed"] == "shipped"
    assert table["reason"]["OutOfRange"] == "choose must return a whole number from 0 to 4, not 5."


def test_training_and_test_share_no_draws_or_weather(fold):
    sources = [part.source.data for part in fold.parts]
    assert len({data.provenance.draws[0] for data in sources}) == 3
    levels = np.concatenate([data.conditions["noise_excess_db"] for data in sources])
    assert len(set(levels)) == 3 + 10 + 10


def test_a_policy_cannot_run_where_a_ber_is_asked_for(toy):
    board = run(["future/a"], models=["fixed", "dummy"], data={"a": toy()}, jobs=1)
    assert board.table.set_index("model")["status"].to_dict() == {
        "dummy": "ok",
        "fixed": "cannot run",
    }


def test_what_cannot_be_played_is_refused(toy):
    with pytest.raises(UserError, match="not a scenario"):
        run("adaptation", data={"a": toy()})
    for name in ("adaptation", TASK):
        with pytest.raises(UserError, match="cannot go through files"):
            export(name, "out")
        with pytest.raises(UserError, match="cannot go through files"):
            score(name, "predictions.csv")


def test_a_link_that_delivers_nothing_is_named():
    Path("dead.toml").write_text(
        "geometry = {water_depth_m = 30, range_m = 500, source_depth_m = 9, receiver_depth_m = 9}\n"
        "modem = {subcarriers = 256, blocks = 1}\nnoise = {snr_db = -15}"
    )
    board = run("adaptation", data="dead.toml", models="fixed", packets=1, jobs=1)
    assert "No mode delivers any frame at dead" in str(board)


def test_the_check_of_predictors_says_how_to_try_a_policy():
    with pytest.raises(UserError, match="is a policy"):
        check_predictor(OutOfRange)
