import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from uwabench.api.benchmark import leaderboard, run
from uwabench.models.classical import Dummy
from uwabench.models.policies.registry import ENTRIES
from uwabench.models.registry import BuiltIn
from uwabench.report import folder
from uwadata import UserError
from uwadata.formats.storage import write_dataset

COMMAND = Path(sys.executable).with_name("uwabench")
LOGGING_MODEL = """
import os, signal
from pathlib import Path
import numpy as np

class Mean:
    def fit(self, X, y):
        with open("fits.log", "a") as log:
            log.write("x")
        if Path("fail").exists():
            raise RuntimeError("out of luck")
        if Path("die").exists() and len(Path("fits.log").read_text()) == 4:
            os.kill(os.getppid(), signal.SIGKILL)
        self.mean = y.mean() + float(Path("bias").read_text())

    def predict(self, X):
        return np.full(len(X), self.mean)
"""


@pytest.fixture
def fits(toy, monkeypatch):
    """Runs a model on a data file, and gives the number of fits that this took."""
    Path("m.py").write_text(LOGGING_MODEL)
    Path("bias").write_text("0")
    write_dataset(toy(), "a.h5")
    fit = Dummy.fit

    def logged(self, X, y):
        Path("dummy.log").write_text(Path("dummy.log").read_text() + "x")
        return fit(self, X, y)

    monkeypatch.setattr(Dummy, "fit", logged)
    monkeypatch.setitem(ENTRIES, "dummy", replace(ENTRIES["dummy"], deterministic=False))

    def count(model="m.py:Mean", **options):
        for log in ("fits.log", "dummy.log"):
            Path(log).write_text("")
        count.board = run(models=[model, "dummy"], data="a.h5", jobs=1, **options)
        return len(Path("dummy.log" if model == "dummy" else "fits.log").read_text())

    return count


def test_a_built_in_model_is_computed_again_only_after_a_change(fits, toy, monkeypatch):
    assert [fits("dummy"), fits("dummy"), fits("dummy", seed=1)] == [5, 0, 5]
    write_dataset(toy(ber=toy().ber / 2), "a.h5")
    assert [fits("dummy"), fits("dummy")] == [5, 0]
    monkeypatch.setattr(BuiltIn, "fingerprint", "edited")
    assert fits("dummy") == 5


@pytest.mark.parametrize("resume", [False, True])
def test_a_users_model_is_computed_afresh_once_a_run_has_finished(fits, resume):
    def bias():
        assert fits(out="out", resume=resume) == 5
        return fits.board.table.set_index("model")["bias"]["Mean"]

    before = bias()
    Path("bias").write_text("0.4")
    assert bias() == pytest.approx(before + 0.4)


def test_a_failure_is_reported(fits):
    Path("fail").touch()
    fits()
    assert fits.board.table["status"].tolist() == ["ok", "failed"]
    assert "RuntimeError: out of luck (m.py, line 11)" in repr(fits.board)


@pytest.mark.parametrize(
    "damage", [lambda b: b[:100], lambda b: b"", lambda b: b[:-400] + b"?" + b[-399:]]
)
def test_a_damaged_entry_is_computed_again(fits, cache, damage):
    fits("dummy")
    before = fits.board.table["mae"]
    for entry in (cache / "predictions").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert [fits("dummy"), fits("dummy")] == [5, 0]
    pd.testing.assert_series_equal(fits.board.table["mae"], before)


def test_a_cache_that_cannot_be_written_costs_only_time(fits, monkeypatch, caplog):
    def refuse(path):
        raise PermissionError(13, "Permission denied")

    fits("dummy")
    monkeypatch.setattr("uwadata.formats.archive.whole_file", refuse)
    assert [fits("dummy"), fits("dummy", seed=1), fits("dummy", seed=1)] == [0, 5, 5]
    assert caplog.text.count("cannot be cached") == 1


@pytest.mark.parametrize(("resume", "edit", "left"), [(1, "", 2), (0, "", 5), (1, "# new", 5)])
def test_a_killed_run_resumes_if_asked_to_and_if_the_file_is_the_same(fits, resume, edit, left):
    Path("die").touch()
    arguments = ["--data", "a.h5", "--model", "m.py:Mean", "--model", "oracle", "--jobs", "1"]
    assert subprocess.run([COMMAND, "run", *arguments]).returncode == -signal.SIGKILL
    assert not Path("results").exists()
    Path("die").unlink()
    Path("m.py").write_text(LOGGING_MODEL + edit)
    assert fits(out="results", resume=resume) == left


def test_an_object_that_has_changed_is_not_resumed(toy, monkeypatch):
    def answers(level, **options):
        model = Answering(lambda X: np.full(len(X), level))
        board = run(
            "future/a", models=[model, "dummy"], data={"a": toy()}, out="out", jobs=1, **options
        )
        return set(board.predictions("future/a", "Answering")["ber_predicted"])

    with monkeypatch.context() as patch:
        patch.setattr(folder, "render_page", None)
        with pytest.raises(TypeError):
            answers(0.25)
    assert answers(0.5, resume=True) == {0.5}


def test_a_cluster_gives_the_same_results_and_fills_the_local_cache(fits):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=1, processes=False, protocol="tcp", host="127.0.0.1", dashboard_address=None
    ) as cluster:
        assert fits(cluster=cluster.scheduler_address) == 5
    remote = fits.board.table["mae"]
    assert [fits("dummy"), fits()] == [0, 5]
    pd.testing.assert_series_equal(fits.board.table["mae"], remote)


def test_a_network_is_fitted_in_a_worker_and_this_process_keeps_its_threads(toy, monkeypatch):
    monkeypatch.setenv("PJRT_NPROC", "7")
    monkeypatch.setattr("uwabench.running.fitting.predicted_ber", None)
    assert (
        run("future/a", models="pretrained", data={"a": toy()}, jobs=1).table["status"][0] == "ok"
    )
    assert os.environ["PJRT_NPROC"] == "7"


class Spy:
    def note(self, call, X):
        with Path("calls.log").open("ab") as log:
            pickle.dump((call, X), log)

    def fit(self, X, y):
        self.note("fit", X)

    def predict(self, X):
        self.note("predict", X)
        return np.zeros(len(X))


class WaveformSpy(Spy):
    uses_waveform_features = True


def seen():
    with Path("calls.log").open("rb") as log:
        while log.peek():
            yield pickle.load(log)


@pytest.mark.parametrize("spy", [Spy, WaveformSpy])
def test_a_model_sees_no_label_no_order_and_no_undeclared_feature(toy, row_numbers, spy):
    data = toy(time_snr_db=1, pilot_snr_db=1, rms_delay_spread_s=1)
    board = run("future/a", models=[spy, "dummy"], data={"a": data}, jobs=1)
    (_, train), (_, test), *_ = seen()
    waveform = (
        {"time_snr_db", "pilot_snr_db", "rms_delay_spread_s"} if spy is WaveformSpy else set()
    )
    assert set(test.columns) == {"sample_rate_hz", "n_taps", "n_bits", *waveform}
    assert set(train.columns) == {"packet", *test.columns}
    assert not any(hasattr(test, name) for name in ("ber", "conditions", "provenance", "time_s"))
    assert (np.abs(np.diff(row_numbers(test))) == 1).mean() < 0.1
    assert board.overall["league"].nunique() == 1 + (spy is WaveformSpy)


def test_one_fit_serves_every_task_with_that_training_set(toy):
    board = run("stress", models=[Spy, "dummy"], data=toy(), jobs=1)
    assert len(board.suites[0].tasks) > 10
    assert [call for call, _ in seen()].count("fit") == 1


class Counting:
    """Predicts how many labelled rows it has had, in thousands."""

    def fit(self, X, y):
        self.rows = len(X)

    def predict(self, X):
        return np.full(len(X), self.rows / 1000)


class Adapting(Counting):
    def adapt(self, X, y):
        self.rows += 2 * len(X)


class AdaptingItsClass(Counting):
    rows = 0

    def fit(self, X, y):
        type(self).rows += len(X)

    def adapt(self, X, y):
        type(self).rows += 2 * len(X)


@pytest.mark.parametrize(
    ("model", "rows"), [(Counting, 352), (Adapting, 384), (AdaptingItsClass, 384)]
)
def test_each_draw_adapts_a_fresh_model_or_refits(toy, model, rows):
    tasks, data = ["few-shot/a/b/4", "transfer/a/b"], {"a": toy(), "b": toy(seed=1)}
    board = run(tasks, models={"m": model, "": "dummy"}, data=data, jobs=1)
    for task, expected in zip(tasks, (rows, 320), strict=True):
        np.testing.assert_allclose(board.predictions(task, "m")["ber_predicted"], expected / 1000)


class Answering(Counting):
    def __init__(self, answer):
        self.answer = answer

    def predict(self, X):
        return self.answer(X)


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (lambda X: np.full(len(X), np.nan), "NaN"),
        (lambda X: np.zeros((len(X), 2)), "shape"),
        (lambda X: X.cir[:, 0], "real numbers"),
        (lambda X: None, "NoneType"),
        (lambda X: sys.exit(3), "SystemExit"),
        (lambda X: os._exit(0), "exit code 0"),
        (lambda X: os.kill(os.getpid(), signal.SIGSEGV), "Segmentation fault"),
        (lambda X: X.cir.fill(0), "read-only"),
        (lambda X: X.cir[:, 30].real / X.cir[:, 30].real.sum(), "other test rows"),
    ],
)
def test_a_bad_answer_or_a_crash_fails_its_own_cell(toy, answer, reason):
    table = run("future/a", models=[Answering(answer), "dummy"], data={"a": toy()}, jobs=1).table
    assert table["status"].tolist() == ["ok", "failed"]
    assert reason in table["reason"][1]


def test_references_are_shown_and_not_ranked():
    task = "forecast/space08-sim/second"
    board = run(task, models=["dummy", "oracle"], packets=4, jobs=1)
    table = board.table.set_index("model")
    assert table["rank"].notna().to_dict() == {"dummy": True, "oracle": False, "last-ber": False}
    assert 0 < table["mae"]["oracle"] < table["mae"]["last-ber"]


def test_models_that_cannot_run_say_why(toy):
    text = repr(run(models=["dummy", "knn-waveform", "oracle"], data={"a": toy()}, jobs=1))
    assert "knn-waveform cannot run on in-domain/a. It needs waveform features" in text
    assert "oracle cannot run" in text


def test_no_model_passes_for_a_built_in_one_or_another(toy):
    models = {"dummy": Counting, "cnn": Adapting, "x": "dummy"}
    names = run(models=models, data=toy(), jobs=1).table["model"]
    assert set(names) == {"dummy", "dummy (2)", "cnn (2)"}


@pytest.mark.parametrize("name", ["index.html", "leaderboard.csv", "results.npz"])
def test_a_users_files_in_the_output_folder_are_safe(fits, name):
    Path("out").mkdir()
    Path("out/notes.txt").write_text("mine")
    assert [fits("dummy", out="out"), fits("dummy", out="out")] == [5, 0]
    Path("out", name).write_text("mine")
    with pytest.raises(UserError, match="not written by uwabench"):
        fits(out="out", seed=1)
    assert Path("fits.log").read_text() == ""
    assert Path("out", name).read_text() == Path("out/notes.txt").read_text() == "mine"


def contents(name):
    files = (file for file in Path(name).rglob("*") if file.is_file())
    return {file.relative_to(name).as_posix(): file.read_bytes() for file in files}


def test_a_run_leaves_nothing_of_the_one_before(toy):
    run("paper", models="dummy", data={"a": toy(), "b": toy(seed=1)}, out="out", jobs=1)
    assert "paper-tables.md" in contents("out")
    run(models="dummy", data=toy(), out="out", jobs=1)
    run(models="dummy", data=toy(), out="fresh", jobs=1)
    assert contents("out").keys() == contents("fresh").keys()


@pytest.mark.parametrize("moves", [None, 0, 2, 5, 15, 22])
def test_a_failure_midway_leaves_the_earlier_run_whole_and_can_be_resumed(fits, monkeypatch, moves):
    fits("dummy", out="out")
    before, replace, done = contents("out"), Path.replace, []

    def failing(source, target):
        if "out" in source.parts:
            done.append(source)
            if len(done) - 1 == moves:
                raise PermissionError("open in another program")
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(
            *((folder, "render_page", 0) if moves is None else (Path, "replace", failing))
        )
        with pytest.raises((PermissionError, TypeError)):
            fits(out="out")
    assert contents("out") == before
    assert fits(out="out", resume=True) == 0


def test_a_leaderboard_never_replaces_a_runs_page(cli, fits, own_shipped):
    fits("dummy", out="results")
    fits("knn-cir", out="other")
    before = contents("results")
    assert "leaderboard/index.html" in cli("leaderboard", "results", "other").out
    assert b"knn-cir" in contents("leaderboard")["overall.csv"]
    assert "holds a run" in cli("leaderboard", "other", "--out", "results").err
    with pytest.raises(UserError, match="holds a run"):
        leaderboard(out="results")
    assert "results/index.html" in cli("leaderboard", "results").out
    assert contents("results") == before


def test_the_page_is_written_though_nothing_reads_the_table(fits):
    fits("dummy", out="one")
    arguments = [COMMAND, "leaderboard", "one", "--out", "site"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE) as command:
        command.stdout.close()
    assert Path("site/index.html").exists()


def test_the_command_gives_its_version(cli):
    assert cli("--version").out.split() == ["uwabench", version("uwabench")]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--data", "absent.mat"], "absent.mat"),
        (["--model", "dumy"], "Did you mean 'dummy'"),
        (["quik"], "Did you mean 'quick'"),
        (["augment"], "--data"),
        (["paper", "--data", "a.h5"], "two datasets"),
        (["--sweep", "sea.wind_m_s=1,2"], "stress"),
        (["--set", "sea.wind_m_s=1"], "stress"),
        (["stress", "--sweep", "sea.wind_m_s"], "key and values"),
        (["stress", "--packets", "2", "--jobs", "1", "--sweep", "sea.wnd_m_s=1"], "wind_m_s"),
        (["--out", "a.h5"], "not a folder"),
    ],
)
def test_a_mistake_gets_one_message(cli, fits, arguments, message):
    outcome = cli("run", "--model", "dummy", *arguments)
    assert outcome.code != 0
    assert message in outcome.err
    assert not Path("results").exists()
