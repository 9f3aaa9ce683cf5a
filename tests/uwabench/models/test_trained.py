import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

from uwabench import CirFeatures, Eesm, Inputs, WaveformFeatures
from uwabench.models.base import MODEL_FILE
from uwabench.models.registry import MODELS
from uwabench.models.sharing import sharing
from uwabench.prediction.predicting import predict
from uwabench.prediction.trained import load_model, train
from uwadata.errors import UserError
from uwadata.formats.storage import write_dataset

PAPER_MODELS = ["dummy", *(name for name in MODELS if name.endswith(("waveform", "cir", "cnn")))]


@pytest.fixture
def saved(toy_link, tmp_path):
    train(toy_link(), "linear-cir").save(tmp_path / "model")
    return tmp_path / "model"


def rewrite(path, about=(), **arrays):
    with np.load(path) as archive:
        content = dict(archive) | arrays
    content["about"] = json.dumps(json.loads(str(content["about"])) | dict(about))
    with path.open("wb") as file:
        np.savez(file, **content)


def test_every_model_of_the_paper_predicts_the_same_from_its_file(toy_link, tmp_path, monkeypatch):
    monkeypatch.setattr("uwabench.models.cnn.network._LEAST_STEPS_A_ROUND", 1)
    data, unseen = toy_link(8), toy_link(2, seed=1)
    with sharing():
        for name in PAPER_MODELS:
            model = train(data, name)
            model.save(tmp_path / name)
            pd.testing.assert_frame_equal(predict(unseen, tmp_path / name), predict(unseen, model))


@pytest.mark.parametrize(
    "name", ["tree-cir", "linear-cnn", "q-function", "eesm", "boosted", "hybrid"]
)
def test_files_of_format_1_still_give_their_answers(toy_link, name):
    folder = Path(__file__).parent / "files"
    expected = pd.read_csv(folder / "answers.csv")[name]
    table = predict(toy_link(1, seed=1), folder / f"{name}-v1.model")
    np.testing.assert_allclose(table["ber_predicted"], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "share"),
    [
        (lambda make: make(seed=1), 0),
        (lambda make: (data := make(seed=1)).replace(cir=data.cir * 1e6j), 0),
        (lambda make: make(snr_db=(45, 50)), 1),
        (lambda make: make(snr_db=(-20, -10)), 1),
        (lambda make: (data := make(seed=1)).replace(cir=0 * data.cir), 1),
        (lambda make: make().replace(sample_rate_hz=24_000), 1),
    ],
    ids=["alike", "gain and phase", "far cleaner", "noise alone", "silence", "another rate"],
)
def test_rows_unlike_the_training_rows_are_flagged(toy_link, saved, change, share):
    assert predict(change(toy_link), saved)["unfamiliar"].mean() == pytest.approx(share, abs=0.02)


def test_the_commands_train_and_then_predict_unlabelled_rows(cli, toy_link, tmp_path):
    labelled, bare, model, out = (tmp_path / name for name in ("a.h5", "b.h5", "m", "ber.csv"))
    write_dataset(toy_link(), labelled)
    write_dataset(toy_link(2, snr_db=(45, 50)).replace(ber=None), bare)
    assert "320 simulated rows" in cli("train", labelled, "--model", "knn-cir", "-o", model).out
    assert "16 of the rows are unlike" in cli("predict", bare, "--model", model, "-o", out).out
    assert list(pd.read_csv(out)) == ["row", "packet", "ber_predicted", "unfamiliar"]
    for arguments, message in {
        ("train", bare, "--model", "dummy", "-o", model): "no 'ber' to train on",
        ("train", labelled, "--model", "mine.py:Mine", "-o", model): "holds no code",
        ("train", labelled, "--model", "dummy", "-o", labelled): "also an input",
        ("predict", bare, "--model", model, "-o", model): "also an input",
        ("predict", bare, "--model", "cnn", "-o", out): "must be trained first",
        ("predict", bare, "--model", "pretraned", "-o", out): "Did you mean 'pretrained'",
        ("predict", bare, "--model", "absent.model", "-o", out): "no model file",
        ("predict", bare, "--model", labelled, "-o", out): "not a uwabench model file",
    }.items():
        assert message in cli(*arguments).err


@pytest.mark.parametrize(
    ("about", "arrays", "message"),
    [
        ({"format_version": 2}, {}, "newer uwabench"),
        ({"arrays_version": 0}, {}, "train it again"),
        ({"model": "os:system"}, {}, "another version"),
        ({"parameters": {"regressor": "tree"}}, {}, "corrupt"),
        ({"trained_on": 1}, {}, "corrupt"),
        ({}, {"model/weights": np.ones(5)}, "corrupt"),
        ({}, {"model/bias": np.array(np.nan)}, "corrupt.*NaN"),
        ({}, {"model/bias": np.array(0.1j)}, "corrupt.*not BERs"),
        ({}, {"region/radius": np.ones(0)}, "corrupt"),
        ({}, {"model/weights": np.array([{}], dtype=object)}, "corrupt.*allow_pickle"),
    ],
)
def test_an_altered_file_is_refused(saved, about, arrays, message):
    rewrite(saved, about, **arrays)
    with pytest.raises(UserError, match=message):
        load_model(saved)


def test_a_damaged_file_is_refused_or_gives_the_same_answers(saved, toy_link):
    whole, data, rng = saved.read_bytes(), toy_link(1), np.random.default_rng(0)
    expected = predict(data, saved)
    for at in rng.integers(len(whole), size=60):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]):
            saved.write_bytes(damaged)
            try:
                table = predict(data, saved)
            except UserError:
                continue
            pd.testing.assert_frame_equal(table, expected)


def test_a_file_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setitem(vars(MODEL_FILE), "max_bytes", 100)
    with pytest.raises(UserError, match="the most for a model file"):
        load_model(saved)


@pytest.mark.parametrize("name", ["tree-cir", "linear-cnn", "eesm", "boosted", "hybrid"])
@pytest.mark.parametrize("shift", [-32, 30, 58])
def test_files_of_format_1_follow_the_first_arrival(toy_link, name, shift):
    data, file = toy_link(4, seed=1), Path(__file__).parent / "files" / f"{name}-v1.model"
    usual, moved = (
        np.abs(predict(data.replace(cir=cir), file)["ber_predicted"] - data.ber).mean()
        for cir in (data.cir, np.roll(data.cir, shift, axis=1))
    )
    assert moved < 1.5 * usual


def test_predict_takes_a_fitted_predictor_and_shows_it_only_inputs(toy_link):
    class Mine:
        def predict(self, X):
            assert type(X) is Inputs
            assert set(X.columns) == {"sample_rate_hz", "n_taps"}
            return np.full(len(X), 0.2)

        def predict_interval(self, X):
            return np.tile([0.1, 0.3], (len(X), 1))

    data = toy_link()
    assert predict(data, Mine()).iloc[0, 2:].to_dict() == {
        "ber_predicted": 0.2,
        "ber_low": 0.1,
        "ber_high": 0.3,
        "ber": data.ber[0],
    }
    pipeline = make_pipeline(WaveformFeatures(), Ridge()).fit(data, data.ber)
    assert predict(data, pipeline)["ber_predicted"].tolist() == pipeline.predict(data).tolist()
    with pytest.raises(UserError, match="fitted object"):
        predict(data, Mine)


@pytest.mark.parametrize("model", [Eesm(), make_pipeline(CirFeatures(), Ridge())])
def test_scikit_learn_cross_validates_on_a_dataset(toy_link, model):
    data, split = toy_link(9), {"cv": GroupKFold(3)}
    split["groups"] = data.packet
    scores = cross_val_score(model, data, data.ber, scoring="neg_mean_absolute_error", **split)
    errors = np.abs(cross_val_predict(model, data, data.ber, **split) - data.ber)
    assert -scores.mean() == pytest.approx(errors.mean())
    assert errors.mean() < 0.7 * np.abs(data.ber - np.median(data.ber)).mean()
