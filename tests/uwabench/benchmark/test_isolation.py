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
import os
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


def test_a_model_that_cannot_be_pickled_is_isolated_too(module):
    script = (
        "import threading, uwabench, mine; mine.Memory.lock = threading.Lock();"
        "table = uwabench.run(models=[mine.Memory, 'dummy'], data='a.h5', jobs=2).table;"
        "print(*table['status'], table['mae'].nunique())"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.split() == ["ok", "ok", "1"], done.stderr


def test_nothing_forks_beside_jax(module, monkeypatch):
    monkeypatch.setitem(sys.modules, "jax", sys.modules.get("jax", sys))
    module.Level.lock = threading.Lock()
    with pytest.raises(UserError, match="cannot be pickled"):
        run(models=module.Level, data="a.h5")
