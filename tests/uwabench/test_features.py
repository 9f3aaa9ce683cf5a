import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from uwabench.cirs.inputs import Inputs
from uwabench.models.features import CirFeatures, WaveformFeatures, arrivals, cir_features
from uwadata.errors import UserError


def rows(cir, **columns):
    return Inputs(np.atleast_2d(cir), **{"sample_rate_hz": 6000} | columns)


def over_unit_noise(powers, n_taps=128):
    """Noise of power exactly 1 at every tap, with the given taps raised to the given powers."""
    power = np.ones(n_taps)
    power[list(powers)] = list(powers.values())
    return np.sqrt(power) * np.exp(1j * np.arange(n_taps) ** 2)


def test_the_papers_example():
    # Lucas and Wang, Figure 1: two arrivals 1.17 ms apart (7 taps at 6 kHz), SNR 14.1 dB.
    X = rows(over_unit_noise({40: 15.0, 47: 10.7}))
    assert np.flatnonzero(arrivals(X)).tolist() == [40, 47]
    assert cir_features(X)[0] == pytest.approx([14.1, 1.17], abs=0.005)


def test_an_arrival_has_more_than_nine_times_the_noise_power():
    X = rows(over_unit_noise({30: 100, 50: 9.1, 70: 8.9}))
    assert np.flatnonzero(arrivals(X)).tolist() == [30, 50]


def test_noise_is_measured_before_the_first_arrival_and_not_in_the_tail():
    cir = over_unit_noise({30: 100} | dict.fromkeys(range(31, 128), 4.0))
    assert cir_features(rows(cir))[0] == pytest.approx([20, 0], abs=1e-4)


@pytest.mark.parametrize("first", [0, 1, 10, 23, 24])
def test_an_early_arrival_takes_its_noise_from_the_end_of_the_window(first):
    X = rows(over_unit_noise({first: 900, first + 12: 100}))
    assert cir_features(X)[0] == pytest.approx([30, 2], abs=1e-4)


def test_false_alarms_in_gaussian_noise_match_theory():
    # Against a mean of n exponential variables, P(power > 9 x mean) = (1 + 9 / n) ** -n.
    cir = np.random.default_rng(0).normal(size=(4000, 256, 2)) @ [1, 1j]
    cir[:, 32] = 100
    assert arrivals(rows(cir))[:, 33:].mean() == pytest.approx((1 + 9 / 32) ** -32, rel=0.2)


@given(
    gain=st.floats(-15, 15), phase=st.floats(0, 7), padding=st.integers(0, 99), told=st.booleans()
)
def test_gain_phase_and_padding_change_nothing(gain, phase, padding, told):
    cir = over_unit_noise({35: 200, 60: 30})
    changed = np.pad(cir * 10**gain * np.exp(1j * phase), (0, padding))
    X = rows(changed, n_taps=len(cir) if told else None)
    assert cir_features(X) == pytest.approx(cir_features(rows(cir)), abs=1e-4)


def test_taps_past_n_taps_are_ignored():
    X = rows(over_unit_noise({35: 100, 100: 1e4}), n_taps=80)
    assert np.flatnonzero(arrivals(X)).tolist() == [35]


@pytest.mark.parametrize(
    ("cir", "expected"),
    [
        (np.zeros(64), [0, 0]),
        ([1.0], [0, 0]),
        (np.eye(64)[0] + 0.5 * np.eye(64)[6], [100.97, 1]),  # noiseless: the floor is 100 dB down
    ],
)
def test_degenerate_rows_give_finite_features(cir, expected):
    assert cir_features(rows(cir))[0] == pytest.approx(expected, abs=0.01)


def test_measured_arrivals_begin_near_the_nominal_zero_delay(shared):
    pairs = loadmat(shared / "measured" / "pairs.mat")
    X = rows(pairs["cir"], sample_rate_hz=7437.5)
    assert np.median(arrivals(X).argmax(axis=1)) == pytest.approx(37, abs=6)  # its README
    assert np.corrcoef(cir_features(X)[:, 0], pairs["ber"].ravel())[0, 1] < -0.8


def test_a_pipeline_is_a_predictor():
    snr_db = np.arange(12, 30)
    X = rows([over_unit_noise({40: 10 ** (level / 10)}) for level in snr_db])
    pipeline = make_pipeline(CirFeatures(), LinearRegression()).fit(X, snr_db / 100)
    assert pipeline.predict(X) == pytest.approx(snr_db / 100, abs=1e-6)


def test_missing_waveform_features_are_named():
    with pytest.raises(UserError, match=r"no waveform features.*pilot_snr_db"):
        WaveformFeatures().transform(rows(np.ones(8), time_snr_db=3))


@pytest.mark.parametrize("shift", [-36, 50, 80])
def test_arrivals_that_wrap_round_the_window_keep_their_spread(shift):
    X = rows(np.roll(over_unit_noise({32: 900, 56: 100}), shift))
    assert cir_features(X)[0] == pytest.approx([30, 4], abs=1e-4)
    assert set(np.flatnonzero(arrivals(X))) == {(32 + shift) % 128, (56 + shift) % 128}
