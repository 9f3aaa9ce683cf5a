"""compare, submit and verify, on a small suite that stands for the shipped ones."""

import io
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from uwabench import UserError, compare, leaderboard, run, submit, verify
from uwabench.api import verifying
from uwabench.results import shipped, submissions
from uwabench.results.compact import read_scores, write_scores
from uwabench.running.sources import file_hash
from uwabench.scoring.bootstrap import holm
from uwabench.tasks.catalogue import Catalogue

TASKS = ["future/a", "transfer/b/a"]
NAME = "Decay(scale=0.4)"
FILES = {
    "model.py": '''
import os
from pathlib import Path
import numpy as np

Path(os.environ["LOADED"]).touch()


class Decay:
    """The BER falls with one tap."""

    is_deterministic = True

    def __init__(self, scale):
        self.scale = scale * np.load(Path(__file__).with_name("gain.npy"))

    def fit(self, X, y):
        pass

    def predict(self, X):
        from parts.taps import level

        return self.scale * np.exp(-level(X))
''',
    "parts/taps.py": "from .place import TAP\n\nlevel = lambda X: X.cir[:, TAP].real\n",
    "parts/place.py": "TAP = 30\n",
    "notes.py": "PASSWORD = 'not for the entry'\n",
}


def point_at(folder, patch):
    patch.setattr(shipped, "FOLDER", folder / "baselines")
    patch.setattr(submissions, "FOLDER", folder / "entries")
    patch.setenv("LOADED", str(folder / "loaded"))


@pytest.fixture(scope="module")
def data(toy):
    return {"a": toy(60), "b": toy(seed=1)}


@pytest.fixture(scope="module")
def made(tmp_path_factory, data):
    """Shipped baselines, a user's run, and the entry that it gives."""
    folder = tmp_path_factory.mktemp("made")
    with pytest.MonkeyPatch.context() as patch:
        point_at(folder, patch)
        for name, text in FILES.items():
            (folder / "work" / name).parent.mkdir(exist_ok=True)
            (folder / "work" / name).write_text(text)
        np.save(folder / "work/gain.npy", 1.0)
        options = {"data": data, "jobs": 1}
        shipped.ship(run(TASKS, models=["dummy", "tree-cir"], seeds=2, **options).suites)
        run(
            TASKS, models=[f"{folder}/work/model.py:{NAME}", "dummy"], out=folder / "run", **options
        )
        about = {"author": "Your <b>Name</b>", "link": "https://example.org/decay"}
        submit(
            folder / "run",
            NAME,
            folder / "entries/decay",
            include=[folder / "work/gain.npy"],
            **about,
        )
    (folder / "loaded").unlink()
    return folder


@pytest.fixture
def entry(made, data, tmp_path, monkeypatch):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    point_at(tmp_path, monkeypatch)
    monkeypatch.setattr(verifying, "Catalogue", lambda _, jobs: Catalogue(data, jobs=1))
    return Path("entries/decay")


def rehashed(entry, **changes):
    """What an author could do after an edit."""
    manifest = json.loads((entry / "entry.json").read_text())
    manifest["hashes"] = {name: file_hash(entry / name) for name in manifest["hashes"]}
    (entry / "entry.json").write_text(json.dumps(manifest | changes))


def edit_scores(entry, change):
    scores = read_scores(entry / "scores.npz")
    write_scores(
        {t: r.model_copy(update=change(r)) for t, r in scores.items()}, entry / "scores.npz"
    )
    rehashed(entry)


def shown():
    return leaderboard().overall.set_index("model")


def test_compare_gives_paired_ratios_against_a_baseline_that_is_not_in_the_run(entry, cli):
    table = compare("run", f"model.py:{NAME}", "tree-cir").table
    assert table["name"].tolist() == ["overall", "future", "transfer", *TASKS]
    overall, kinds = table.iloc[0], table[table["level"] == "kind"]
    assert overall.ratio == pytest.approx(shown()["mae"][NAME] / shown()["mae"]["tree-cir"], 1e-4)
    assert overall.ratio_low < overall.ratio < overall.ratio_high < 1
    assert ((table["p_value"] < 0.05) == (table["ratio_high"] < 1)).all()
    assert kinds["p_holm"].tolist() == pytest.approx(holm(kinds["p_value"].to_numpy()))
    turned = compare("run", "tree-cir", NAME).table.iloc[0]
    assert [1 / turned.ratio_high, turned.p_value] == pytest.approx(
        [overall.ratio_low, overall.p_value]
    )
    assert f"{NAME} is better" in cli("compare", "run", "tree-cir", NAME).out
    assert not Path("loaded").exists()


def test_compare_tells_two_files_with_one_class_apart(toy):
    for name, ber in (("old", 0.1), ("new", 0.2)):
        Path(f"{name}.py").write_text(
            "class Net:\n    def fit(self, X, y): pass\n"
            f"    def predict(self, X): return [{ber}] * len(X)\n"
        )
    board = run(TASKS[0], models=["old.py:Net", "new.py:Net", "dummy"], data={"a": toy()}, jobs=1)
    assert compare(board, "new.py:Net", "old.py:Net").table["ratio"][0] > 2
    with pytest.raises(UserError, match="may mean any of"):
        compare(board, "moved.py:Net", "dummy")


def test_compare_says_why_it_cannot(entry, toy):
    other = run(TASKS[0], models=["dummy", "linear-cir"], data={"a": toy(10)}, jobs=1)
    assert "so there is no test" in repr(compare(other, "dummy", "linear-cir"))
    for second, message in [
        ("tree-cir", "other data"),
        ("dumy", "mean 'dummy'"),
        ("dummy", "twice"),
    ]:
        with pytest.raises(UserError, match=message):
            compare(other, "dummy", second)


def test_an_entry_holds_its_source_and_nothing_else_of_the_machine(entry, made):
    files = {f.relative_to(entry).as_posix() for f in entry.rglob("*") if f.is_file()}
    source = {"model.py", "gain.npy", "parts/taps.py", "parts/place.py"}
    assert files == {"entry.json", "scores.npz", *(f"source/{name}" for name in source)}
    assert all(each.source is None for each in read_scores(entry / "scores.npz").values())
    manifest = (entry / "entry.json").read_text()
    assert made.name not in manifest
    assert json.loads(manifest)["versions"]["numpy"] == np.__version__


def test_an_entry_is_shown_without_running_it_and_stands_beside_a_users_model(entry, data):
    row = leaderboard(out="page").overall.set_index("model").loc[NAME]
    assert (row.origin, row.own, row.verified, row["rank"]) == ("submitted", False, False, 1)
    assert (row.author, row.link) == ("Your <b>Name</b>", "https://example.org/decay")
    assert "<b>Name" not in Path("page/index.html").read_text()
    assert not Path("loaded").exists()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("uwabench.running.lineup.MODELS", {})
        table = run(TASKS[0], models=f"work/model.py:{NAME}", data=data, jobs=1).table
    assert dict(zip(table["model"], table["own"], strict=True)) == {
        NAME: True,
        f"{NAME} (submitted)": False,
    }


def test_submit_refuses_and_writes_nothing(entry, made, data):
    def refused(message, run="run", model=NAME, out="new", **options):
        with pytest.raises(UserError, match=message):
            submit(run, model, out, **{"author": "Your Name", "source": "work/model.py"} | options)
        assert not Path("new").exists()

    refused("already holds", out="work")
    refused("not a model of your own", model="dummy")
    refused("starts with https", link="javascript:alert(1)")
    refused("built-in", name="Hybrid")
    refused("plain text", author="Your\x1b[2JName")
    np.save("work/objects.npy", np.array([{}]))
    refused("no pickle", include=["work/objects.npy"])
    refused("within the model's folder", include=["run/overall.csv"])
    Path("work/paths.txt").write_text(str(Path("work/gain.npy").resolve()))
    refused("only this machine", include=["work/paths.txt"])
    for message, tasks, dev in [("development data", TASKS, True), ("1 of its 2", TASKS[0], False)]:
        refused(message, run(tasks, models="dummy", data=data, dev=dev, jobs=1), "dummy")
    Path("work/parts/place.py").write_text("TAP = 31\n")
    refused(r"place\.py has changed since the run")


def test_verify_asks_before_it_runs_anything(entry, cli, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.StringIO("n\n"))
    outcome = cli("verify", entry)
    assert "runs the entry's code" in outcome.err
    assert "--yes" in outcome.err
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True, raising=False)
    assert "Nothing was run, and" in cli("verify", entry).err
    assert not Path("loaded").exists()


def test_a_recorded_mark_lasts_until_the_entry_is_edited(entry):
    assert verify(entry, yes=True, tasks=1, record=True)["change"].item() < 1e-4
    assert shown()["verified"][NAME]
    source = entry / "source/model.py"
    source.write_bytes(source.read_bytes().replace(b"\n", b"\r\n"))  # as Git may
    assert shown()["verified"][NAME]
    (entry / "source/parts/place.py").write_text("TAP = 31\n")
    with pytest.raises(UserError, match=r"place\.py' was edited"):
        verify(entry, yes=True)
    edit_scores(entry, lambda result: {"verified": True})
    assert not shown()["verified"][NAME]


def test_verify_catches_scores_that_the_code_does_not_give(entry):
    def flattered(result):
        return {
            "sums": {k: 0.97 * v for k, v in result.sums.items()},
            "fold_mae": 0.97 * result.fold_mae,
        }

    edit_scores(entry, flattered)
    with pytest.raises(UserError, match="does not give its scores"):
        verify(entry, yes=True, tasks=1, record=True)
    assert not shown()["verified"][NAME]


DAMAGE = {
    "is not JSON": lambda entry: (entry / "entry.json").write_text("{"),
    "is missing": lambda entry: (entry / "scores.npz").unlink(),
    "was added": lambda entry: (entry / "source/numpy.py").touch(),
    "'verified' is not allowed": lambda entry: rehashed(entry, verified=True),
    "'link' is not allowed": lambda entry: rehashed(entry, link="file:///etc"),
    "corrupt": lambda entry: ((entry / "scores.npz").write_text("x"), rehashed(entry)),
    "wrong shape": lambda e: edit_scores(e, lambda r: {"sums": r.sums | {"rows": r.sums["log"]}}),
    "contradict": lambda entry: edit_scores(entry, lambda r: {"fold_mae": r.fold_mae / 2}),
    "count from 0": lambda entry: edit_scores(entry, lambda r: {"seed": 7, "seeds": [7]}),
    "no score for": lambda entry: (
        write_scores(dict([read_scores(entry / "scores.npz").popitem()]), entry / "scores.npz"),
        rehashed(entry),
    ),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_broken_entry_is_refused_unrun_and_leaves_the_leaderboard_whole(entry, message):
    DAMAGE[message](entry)
    with pytest.raises(UserError, match=message):
        verify(entry, yes=True)
    board = leaderboard()
    assert set(board.overall["model"]) == {"dummy", "tree-cir"}
    assert message in " ".join(board.suites[0].notes)
    assert not Path("loaded").exists()


def test_a_policy_is_compared_submitted_and_verified_by_its_goodput(own_shipped, monkeypatch):
    task, small = "adaptation/kwaug14-sim", {"packets": 2, "jobs": 1}
    shipped.ship(run(task, models="fixed", **small).suites)
    policy = Path(__file__).parents[3] / "examples" / "step_up.py"
    board = run(task, models=[f"{policy}:StepUp", "oracle"], seeds=2, **small)
    assert "Every seed gave the same answers: StepUp" in repr(board)
    submit(board, "StepUp", "entries/step-up", author="Your Name")
    goodput, row = shown()["goodput"], compare(None, "StepUp", "fixed").table.iloc[0]
    assert row.ratio == pytest.approx(goodput["StepUp"] / goodput["fixed"])
    monkeypatch.setattr(verifying, "Catalogue", lambda _, jobs: Catalogue({}, **small))
    checked = verify("entries/step-up", yes=True).iloc[0]
    assert (checked.metric, checked.recomputed) == ("goodput", pytest.approx(row["first"], 1e-4))
