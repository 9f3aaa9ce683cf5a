"""Development data, parameters and learning curves."""

from pathlib import Path

import numpy as np
import pytest

from uwabench import UserError, leaderboard, run
from uwabench.running.calls import parse_model
from uwabench.running.entrants import resolve_model
from uwabench.running.lineup import Lineup
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.suites import build_suites

SITE = "kwaug14-sim"


def sources(names, **options):
    suites = build_suites(names, Catalogue({}, packets=2, jobs=1, **options), {})
    folds = [fold for suite in suites for task in suite.tasks for fold in task.folds]
    return {part.source.data.checksum: part.source.data for f in folds for part in f.parts}.values()


def test_development_data_share_no_draw_with_any_test_data():
    tasks = [f"in-domain/{SITE}", f"stress/{SITE}/nominal", f"adaptation/{SITE}"]
    tasks.append(f"receiver/{SITE}/omp")
    test, dev = sources(tasks), sources(tasks, dev=True)
    draws = [{key for data in each for key in data.provenance.draws} for each in (test, dev)]
    assert len(draws[0]) == len(draws[1]) == 6
    assert not draws[0] & draws[1]
    quick = sources(["quick"])
    assert {data.provenance.seed for data in quick} == {1_000_000}


def test_development_results_are_marked_and_never_ranked_with_others(toy):
    data = {"a": toy()}
    test = run("future/a", models="dummy", data=data, out="test", jobs=1)
    dev = run("in-domain/a", models="dummy", data=data, out="dev", dev=True, jobs=1)
    tuned, tested = (
        b.predictions(t, "dummy") for b, t in ((dev, "in-domain/a"), (test, "future/a"))
    )
    assert sorted([*tuned["row"], *tested["row"]]) == list(range(320))
    assert (dev.overall["dev"].item(), test.overall["dev"].item()) == (True, False)
    assert "development data" in repr(leaderboard("dev"))
    with pytest.raises(UserError, match="development data"):
        leaderboard("test", "dev")


@pytest.mark.parametrize("task", ["measured", "in-domain/aquaapp-lake"])
def test_the_recordings_have_no_development_data(cli, task):
    assert "have no development data" in cli("run", task, "--dev").err


def test_parameters_reach_the_model_and_name_its_entry(toy):
    file = Path("my (old) models: [2]", "m.py")
    file.parent.mkdir()
    file.write_text(
        "class Flat:\n"
        "    is_deterministic = True\n"
        "    def __init__(self, level, label): self.level = level\n"
        "    def fit(self, X, y): pass\n"
        "    def predict(self, X): return [self.level] * len(X)\n"
    )
    models = ["dummy", f'{file}:Flat( level=1e-1,label="a:B(c)" )']
    table = run("future/a", models=models, data={"a": toy(ber=0)}, seeds=2, jobs=1).table
    assert table["model"][1] == "Flat(label='a:B(c)', level=0.1)"
    assert (table["mae"][1], table["seeds"][1]) == (pytest.approx(0.1), 1)


def test_a_built_in_model_takes_its_settings_as_parameters():
    usual, wide = resolve_model("hybrid"), resolve_model("hybrid(width=64)")
    assert (wide.name, wide.build(0).settings.width) == ("hybrid(width=64)", 64)
    assert wide.fingerprint != usual.fingerprint
    assert parse_model(r"C:\nets\m.py:Net(a=[1, {'b': None}])")[0] == r"C:\nets\m.py"


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("m.py:Net(width=open('made', 'w'))", "plain values"),
        ("m.py:Net(a=1)(b=2)", "plain values"),
        ("m.py:Net(64)", "plain values"),
        ("m.py:Net(a=1, a=2)", "plain values"),
        ("m.py:Net(**{'a': 1})", "plain values"),
        ("m.py:Net(width=64", "model.py:MyModel"),
        ("m.py:Net(seed=1)", "--seeds"),
        ("cnn(kernal=7)", "Did you mean 'kernel'"),
        ("cnn(kernel=4)", "must be odd"),
        ("hybrid(width='wide')", "such as 32"),
        ("hybrid(steps_a_round=0)", "from 1 up"),
        ("cnn(learning_rate=-0.1)", "from 0 up"),
        ("~nobody-here/m.py:Net", "no file"),
        pytest.param("m" * 300 + ".py:Net", "no file", id="too long"),
        ("knn-cir(k=3)", "only cnn and hybrid"),
    ],
)
def test_bad_parameters_are_refused_unevaluated(spec, message):
    with pytest.raises(UserError, match=message):
        resolve_model(spec)
    assert not Path("made").exists()


def test_a_learning_curve_adds_training_packets_and_keeps_its_test_rows(toy, cli):
    (suite,) = build_suites(["learning-curve"], Catalogue({"a": toy(100)}), {})
    assert suite.tasks[0].spec.parameters == {"data": "a", "percent": "5"}
    assert len({task.tested.identity for task in suite.tasks}) == 1
    packets = [set(task.folds[1].train[0].packet) for task in suite.tasks]
    assert [*map(len, packets)] == [3, 6, 15, 30, 60]
    assert packets[0] < packets[1] < packets[2] < packets[3] < packets[4]
    assert not np.isin(suite.tasks[0].tested.packet, [*packets[4]]).any()
    assert "Learning curves" in cli("list").out


def test_a_built_in_model_with_parameters_takes_the_name_that_it_is_given():
    (model,) = Lineup.of({"wide": "cnn(kernel=7)"}).asked
    assert (model.name, model.is_built_in) == ("wide", True)
