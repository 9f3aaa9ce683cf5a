import copy
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwabench import Inputs, check_predictor
from uwabench.models.physics.alignment import usual_lead
from uwabench.models.physics.baselines import Boosted
from uwabench.models.physics.hybrid import Hybrid
from uwabench.models.physics.pretrained import Pretrained


def covered(model, data):
    low, high = model.predict_interval(Inputs.of(data)).T
    return (low <= data.ber) & (data.ber <= high)


@given(phase=st.floats(-4, 4), gain_db=st.floats(-200, 200), delay_taps=st.floats(-12, 12))
def test_phase_gain_and_timing_change_nothing(hybrid, equalised_sea, phase, gain_db, delay_taps):
    """A delay of more than an eighth of the equaliser's length may count as a timing error."""
    X = Inputs.of(equalised_sea[::40])
    turn = np.exp(1j * phase - 2j * np.pi * np.fft.fftfreq(X.cir.shape[1]) * delay_taps)
    changed = X.replace(cir=np.fft.ifft(np.fft.fft(X.cir) * turn) * 10 ** (gain_db / 20))
    for model in (hybrid, Pretrained()):
        for answer in (model.predict, model.predict_interval):
            assert answer(changed) == pytest.approx(answer(X), rel=1e-3, abs=1e-6)


def test_it_keeps_the_benchmarks_contract():
    check_predictor("hybrid")


def test_it_beats_the_best_baseline(hybrid, lake, lake_later, mae):
    boosted = Boosted().fit(Inputs.of(lake, packets=True), lake.ber)
    assert mae(hybrid, lake_later) < mae(boosted, lake_later)


def test_intervals_hold_the_median_and_nine_counts_in_ten(hybrid, lake_later):
    X = Inputs.of(lake_later)
    low, high = hybrid.predict_interval(X).T
    assert ((low <= hybrid.predict(X)) & (hybrid.predict(X) <= high)).all()
    assert 0.85 < covered(hybrid, lake_later).mean() < 0.97


def test_intervals_reach_zero_on_a_clean_link(hybrid, toy_ofdm):
    X, ber = toy_ofdm({32: 1}, 0.02)
    assert not ber.any()
    for model in (hybrid, Pretrained()):
        assert not model.predict_interval(X)[:, 0].any()
        assert model.predict(X).mean() < 1e-4


def test_far_from_its_training_it_follows_the_formula(hybrid, toy_ofdm):
    X, ber = toy_ofdm({32: 1, 50: 0.6}, 0.02, bits=4)
    assert hybrid.predict(X).mean() == pytest.approx(ber.mean(), rel=0.15)


def test_it_learns_where_the_receivers_window_opens(toy_ofdm):
    assert usual_lead(toy_ofdm({10: 0.5, 30: 1}, 0.05)[0]) == 10


@pytest.mark.parametrize("packets", [1, 16])
def test_adapting_learns_a_worse_receiver(hybrid, sea, mae, packets):
    worse = sea.replace(ber=np.minimum(2 * sea.ber, 0.5), n_errors=None)
    shots, test = worse[worse.packet < packets], worse[worse.packet >= 16]
    adapted = copy.deepcopy(hybrid).adapt(Inputs.of(shots, packets=True), shots.ber)
    assert mae(adapted, test) < (0.95 if packets == 1 else 0.6) * mae(hybrid, test)


def test_adapting_to_one_packet_wrecks_nothing(hybrid, sea, mae):
    for packet in range(4):
        shots = sea[sea.packet == packet]
        adapted = copy.deepcopy(hybrid).adapt(Inputs.of(shots, packets=True), shots.ber)
        assert mae(adapted, sea) < 1.15 * mae(hybrid, sea)


def test_it_trains_on_one_row_without_errors(sea):
    X = Inputs.of(sea[0])
    assert 0 <= Hybrid().fit(X, [0]).predict(X)[0] < 0.01


def test_the_baselines_and_the_list_of_models_do_without_jax():
    names = "'q-function', 'eesm', 'boosted', 'hybrid', 'pretrained'"
    code = f"""
import sys
from uwabench.running.entrants import resolve_model
[resolve_model(name) for name in ({names})]
sys.exit("jax" in sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
