import numpy as np
import pytest
from scipy.signal import resample
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline

from uwabench.cirs.inputs import Inputs
from uwabench.models.classical import Classical
from uwabench.models.cnn.estimator import Cnn, CnnFeatures
from uwabench.models.cnn.settings import CnnSettings
from uwabench.models.cnn.windows import windows
from uwabench.models.sharing import sharing
from uwadata import concatenate


@pytest.fixture(scope="module")
def cnn(toy_link):
    data = concatenate([toy_link(30), toy_link(30, n_taps=200, seed=2).replace(sample_rate_hz=9e3)])
    return Cnn().fit(Inputs.of(data, packets=True), data.ber)


@pytest.mark.parametrize("n_taps", [64, 96, 256, 700])
def test_it_learns_from_mixed_lengths_and_predicts_on_others(cnn, toy_link, n_taps):
    test = toy_link(n_taps=n_taps, seed=1)
    error = np.abs(cnn.predict(Inputs.of(test)) - test.ber).mean()
    assert error < 0.5 * np.abs(test.ber - np.median(test.ber)).mean()


@pytest.mark.parametrize("gain", [1e-20, 1e20])
def test_the_scale_does_not_matter(cnn, toy_link, gain):
    X = Inputs.of(toy_link(seed=1))
    assert cnn.predict(X.replace(cir=X.cir * gain)) == pytest.approx(cnn.predict(X), abs=1e-5)


def test_a_prediction_depends_on_its_own_row_alone(cnn, toy_link):
    X = Inputs.of(toy_link(seed=1))
    among_longer = Inputs.of(concatenate([toy_link(2, n_taps=500), toy_link(seed=1)]))
    assert cnn.predict(X[70]) == pytest.approx(cnn.predict(X)[70], abs=1e-7)
    assert cnn.predict(among_longer)[16:] == pytest.approx(cnn.predict(X), abs=1e-7)


@pytest.mark.parametrize(
    "cir", [np.zeros((1, 50)), np.ones((1, 1)), np.eye(1, 300), np.ones((0, 9))]
)
def test_degenerate_rows_get_a_valid_answer(cnn, cir):
    ber = cnn.predict(Inputs(cir, sample_rate_hz=6000))
    assert ber.shape == (len(cir),)
    assert np.all((ber >= 0) & (ber <= 1))


def test_a_long_cir_is_cut_round_its_onset():
    cir = np.ones((1, 3000))
    cir[0, 2000] = 50
    window = windows(Inputs(cir, sample_rate_hz=6000), 256, CnnSettings())
    assert window[0, :, 0].argmax() == 32


def test_models_on_the_same_rows_and_seed_share_one_network(toy_link, monkeypatch):
    monkeypatch.setattr("uwabench.models.cnn.network._LEAST_STEPS_A_ROUND", 1)
    data = toy_link(8)
    X = Inputs.of(data, packets=True)
    with sharing() as shared:
        alone = Cnn(seed=1).fit(X, data.ber).predict(X)
        Cnn(seed=2).fit(X, data.ber)
        Cnn(seed=1).fit(X[1:], data.ber[1:])
        assert shared.seconds_saved == 0
        Classical("knn", "cnn", seed=1).fit(X, data.ber)
        once = shared.seconds_saved
        pipeline = make_pipeline(CnnFeatures(seed=1), Ridge()).fit(X, data.ber)
        assert shared.seconds_saved == 2 * once > 0
    assert pipeline[0].transform(X).shape == (len(X), 8)
    assert Cnn(seed=1).fit(X, data.ber).predict(X).tolist() == alone.tolist()


@pytest.mark.parametrize("shift", [-32, -10, 20, 96, 220])
def test_the_first_arrival_may_sit_anywhere(cnn, toy_link, shift):
    X = Inputs.of(toy_link(8, n_taps=256, snr_db=(22, 28), seed=1))
    moved = X.replace(cir=np.roll(X.cir, shift, axis=1))
    assert cnn.predict(moved) == pytest.approx(cnn.predict(X), abs=1e-6)


def test_it_reads_an_oversampled_cir_at_its_bandwidth(cnn, toy_link):
    X = Inputs.of(toy_link(8, seed=1))
    wide = Inputs(resample(X.cir, 240, axis=1), sample_rate_hz=15_000, bandwidth_hz=6000)
    assert cnn.predict(wide) == pytest.approx(cnn.predict(X), abs=1e-4)
