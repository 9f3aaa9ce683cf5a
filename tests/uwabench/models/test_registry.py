import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import ModuleType

import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline

import uwabench
from uwabench.models.features import WaveformFeatures
from uwabench.models.registry import MODELS
from uwabench.running.entrants import resolve_model
from uwabench.running.user_code import _is_users
from uwadata.errors import UserError

MINE = """
import helper

class Mine:
    brings_training_data = True

    def __init__(self, seed):
        self.seed = seed

    def fit(self, X, y): ...

    def predict(self, X):
        from tools.late import OFFSET
        return helper.LEVEL + OFFSET

def factory():
    return Mine(7)

ready = Mine(9)
number = 3
"""

BUILD = (
    "import pickle, sys; predictor = pickle.load(sys.stdin.buffer).build(4);"
    "print(predictor.seed, predictor.predict(None))"
)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "tools").mkdir()
    files = {
        "mine.py": MINE,
        "helper.py": "LEVEL = 1",
        "tools/__init__.py": "",
        "tools/late.py": "from .deep import OFFSET",
        "tools/deep.py": "OFFSET = 1",
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def in_new_process(code, stdin=b""):
    done = subprocess.run([sys.executable, "-BPc", code], input=stdin, capture_output=True)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


def test_the_catalogue_is_light():
    code = "import sys, uwabench.models.registry; print('numpy' in sys.modules)"
    assert in_new_process(code) == "False"


def test_built_in_models_survive_pickling_and_take_the_seed():
    models = [resolve_model(name) for name in MODELS if name.endswith(("waveform", "cir", "cnn"))]
    assert len({model.fingerprint for model in models}) == 13
    for model in models:
        assert pickle.loads(pickle.dumps(model)).build(5).seed == 5
        assert model.uses_waveform_features == model.name.endswith("-waveform")


@pytest.mark.parametrize(
    ("file", "changed", "spared"),
    [
        ("models/cnn/network.py", {"cnn", "knn-cnn"}, {"hybrid"}),
        ("models/training.py", {"cnn", "mlp-cir", "hybrid", "boosted"}, set()),
        ("models/physics/pretrained.npz", {"pretrained"}, {"hybrid", "cnn"}),
        ("models/policies/playing.py", set(MODELS), set()),
        ("report/page.py", set(), set(MODELS)),
    ],
)
def test_a_built_in_fingerprint_follows_the_code_and_weights(folder, file, changed, spared):
    package = shutil.copytree(Path(uwabench.__file__).parent, folder / "uwabench")
    with (package / file).open("ab") as edited:
        edited.write(b"\n")
    code = (
        f"import sys; sys.path.insert(0, {str(folder)!r}); from uwabench.models.registry import *;"
        "print(*(model.fingerprint for model in BUILT_IN.values()))"
    )
    prints = zip(MODELS, in_new_process(code).split(), strict=True)
    differ = {name for name, now in prints if now != resolve_model(name).fingerprint}
    assert changed <= differ
    assert not spared & differ


@pytest.mark.parametrize(("name", "seed"), [("Mine", 4), ("factory", 7), ("ready", 9)])
def test_a_file_may_hold_a_class_a_factory_or_an_object(folder, name, seed):
    model = resolve_model(f"{folder}/mine.py:{name}")
    assert (model.name, model.brings_training_data) == (name, True)
    assert in_new_process(BUILD, pickle.dumps(model)) == f"{seed} 2"


@pytest.mark.parametrize("file", ["helper.py", "tools/deep.py"])
def test_an_edit_to_a_neighbour_changes_the_answer_at_once(folder, file):
    for number in "12":
        (folder / file).write_text((folder / file).read_text()[:-1] + number)
        model = pickle.dumps(resolve_model(f"{folder}/mine.py:Mine"))
        assert in_new_process(BUILD, model) == f"4 {1 + int(number)}"


def test_a_pipeline_declares_waveform_features_and_is_seeded():
    model = resolve_model(make_pipeline(WaveformFeatures(), RandomForestRegressor()))
    assert model.uses_waveform_features
    assert model.build(3)[-1].random_state == 3


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("cnnn", "Did you mean 'cnn'"),
        ("{}/mine.py", "model.py:MyModel"),
        ("{}/absent.py:Mine", "no file"),
        ("{}/mine.py:mine", "Did you mean 'Mine'"),
        ("{}/mine.py:number", "no fit or predict"),
        ("{}/raises.py:Mine", "line 2 failed to load: ZeroDivisionError"),
        ("{}/garbled.py:Mine", "SyntaxError"),
        ("{}/needy.py:Mine", "could not be made.*'depth'"),
    ],
)
def test_mistakes_name_their_cause(folder, spec, message):
    (folder / "raises.py").write_text("\n1 / 0")
    (folder / "garbled.py").write_text("class Mine(")
    (folder / "needy.py").write_text("def Mine(depth): ...")
    with pytest.raises(UserError, match=message):
        resolve_model(spec.format(folder))


@pytest.mark.parametrize("place", ["other/site-packages", "."])
def test_a_library_on_the_path_is_not_the_users_code(folder, place):
    library = folder / place / "big" / "__init__.py"
    (record := folder / place / "big-1.dist-info" / "RECORD").parent.mkdir(parents=True)
    record.write_text("big/__init__.py,," if place == "." else "")
    library.parent.mkdir()
    library.touch()
    modules = {name: ModuleType(name) for name in ("big", "helper")}
    modules["big"].__file__, modules["helper"].__file__ = str(library), str(folder / "helper.py")
    assert [name for name, module in modules.items() if _is_users(name, module)] == ["helper"]
