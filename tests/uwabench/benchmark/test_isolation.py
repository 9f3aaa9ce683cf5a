"""Nothing that a user's model does outlasts one fit."""

import importlib
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from uwabench.api.benchmark import run
from uwabench.running.contract import check_predictor
from uwadata import UserError
from uwadata.formats.storage import write_dataset

MODELS = """
import os, threading
import numpy as np

SEEN = {}
LEVEL = 0.25

class Memory:
    seen = {}
    def fit(self, X, y):
        self.median = np.median(y)
        for store in (self.seen, SEEN):
            store.update({cir.tobytes(): ber for cir, ber in zip(X.cir, y)})
    def predict(self, X):
        known = self.seen | SEEN
        return np.array([known.get(cir.tobytes(), self.median) for cir in X.cir])

class Level:
    def fit(self, X, y): ...
    def predict(self, X): return np.full(len(X), LEVEL)

class Wanders(Level):
    def fit(self, X, y): os.chdir("elsewhere")

class Lingers(Level):
    def fit(self, X, y): threading.Timer(3600, print).start()

class Quits(Level):
    def __init__(self): os._exit(0)
"""


@pytest.fixture
def module(monkeypatch, toy):
    Path("mine.py").write_text(MODELS)
    write_dataset(toy(), "a.h5")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("mine")
    del sys.modules["mine"]


@pytest.mark.parametrize("jobs", [1, 2])
def test_labels_kept_in_a_class_or_module_reach_no_other_fit(module, jobs):
    models = {"file": "mine.py:Memory", "class": module.Memory, "": "dummy"}
    mae = run(models=models, data="a.h5", jobs=jobs).table.set_index("model")["mae"]
    assert mae["file"] == mae["class"] == mae["dummy"]
    assert not module.Memory.seen | module.SEEN


def test_the_check_leaves_the_class_as_it_was(module):
    check_predictor(module.Memory)
    assert not module.Memory.seen | module.SEEN


def test_a_model_that_changes_folder_or_quits_spoils_nothing(cli, module):
    Path("elsewhere").mkdir()
    models = [f"--model={name}" for name in ("mine.py:Wanders", "mine.py:Quits", "dummy")]
    outcome = cli("run", "future/a", "--data", "a.h5", *models, "--jobs", 1)
    assert "Quits failed on future/a. Its process ended" in outcome.out
    assert Path("results/leaderboard.csv").read_text().count(",ok,") == 2
    assert not list(Path("elsewhere").iterdir())


def test_a_fit_runs_the_code_and_values_that_are_in_memory(module):
    Path("mine.py").write_text("raise SystemExit")
    module.LEVEL = 0.125
    board = run("future/a", models=[module.Level, "dummy"], data="a.h5", jobs=1)
    assert set(board.predictions("future/a", "Level")["ber_predicted"]) == {0.125}


SCRIPT = """
import functools, sys, threading
import numpy as np, uwabench
from sklearn.ensemble import HistGradientBoostingRegressor as Trees

seen = {}
Trees(max_iter=1).fit(np.eye(50), np.arange(50))
%s

class Memory:
    def fit(self, X, y):
        helper(), sys.argv[1], Trees(max_iter=1).fit(np.eye(50), np.arange(50))
        self.median = np.median(y)
        seen.update({cir.tobytes(): ber for cir, ber in zip(X.cir, y)})
    def predict(self, X):
        return np.array([seen.get(cir.tobytes(), self.median) for cir in X.cir])

table = uwabench.run(models=[Memory, "dummy"], data="a.h5", jobs=1).table
print(*table["status"], table["mae"].nunique())
"""


@pytest.mark.parametrize(
    "helper", ["helper = threading.Lock().locked", "@functools.cache\ndef helper(): ..."]
)
def test_a_model_that_no_pickle_can_carry_is_isolated_too(module, helper):
    command = [sys.executable, "-c", SCRIPT % helper, "an argument"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout.split() == ["ok", "ok", "1"], done.stderr


def test_a_thread_that_is_left_running_does_not_hold_up_the_run(module):
    board = run("future/a", models=["mine.py:Lingers", "dummy"], data="a.h5", jobs=1)
    assert set(board.table["status"]) == {"ok"}


def test_a_file_that_runs_itself_is_stopped(module):
    Path("mine.py").write_text(f"{MODELS}import uwabench; uwabench.run(models='mine.py:Level')")
    with pytest.raises(UserError, match="__main__"):
        run(models="mine.py:Level", data="a.h5")


def test_nothing_forks_beside_jax(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", sys.modules.get("jax", sys))
    module.Level.lock = threading.Lock()
    with pytest.raises(UserError, match="cannot be pickled"):
        run(models=module.Level, data="a.h5")


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_a_fit_ends_when_its_caller_is_killed():
    fit = "import os, time; os.kill(os.getppid(), 9); time.sleep(60); print('an orphan')"
    caller = (
        "from functools import partial; from uwabench.running.isolation import in_new_process;"
        f"in_new_process(partial(exec, {fit!r}))"
    )
    # The output stays open for as long as the fit's process lives.
    ended = subprocess.run([sys.executable, "-c", caller], capture_output=True)
    assert (ended.returncode, ended.stdout) == (-9, b"")
