"""The untrained formulas, against theory and against a link written out by hand."""

import numpy as np
import pytest
from scipy.special import ndtr

from uwabench.models.physics.baselines import QFunction
from uwabench.models.physics.margins import MARGINS, hybrid_inputs
from uwabench.models.physics.separation import separate
from uwabench.models.physics.subcarriers import error_rate, histogram

ECHOES = {32: 1, 45.4: 0.7j, 70.2: -0.4}


def tilted(frequency):
    return 0.1 * 10 ** (1.5 * frequency)


def analytic_rate(X):
    return hybrid_inputs(X, lead_taps=32).margins.sum(axis=1) @ ndtr(-MARGINS)


@pytest.mark.parametrize(
    ("bits", "eb_n0_db"),
    # The textbook Eb/N0 for a BER of 1e-5 (Proakis, Digital Communications, second hand).
    [(1, 9.59), (2, 9.59), (4, 13.43)],
)
def test_error_rate_meets_the_textbook_points(bits, eb_n0_db):
    snr = bits * 10 ** (eb_n0_db / 10)
    assert error_rate(np.array(snr), np.array(bits)) == pytest.approx(1e-5, rel=0.03)


def test_a_histogram_keeps_each_rows_mean():
    place = np.random.default_rng(0).uniform(0, 9, (5, 100)).astype(np.float32)
    shares = histogram(place, 10)
    assert shares.sum(axis=1) == pytest.approx(1)
    assert shares @ np.arange(10) == pytest.approx(place.mean(axis=1), rel=1e-5)


@pytest.mark.parametrize("formula", [QFunction().predict, analytic_rate])
@pytest.mark.parametrize(
    ("noise", "bits", "equaliser_taps"),
    [(0.1, 2, 128), (0.1, 2, 80), (tilted, 2, 128), (0.2, 1, 128), (0.02, 4, 128)],
)
def test_formulas_match_counted_errors(toy_ofdm, formula, noise, bits, equaliser_taps):
    X, ber = toy_ofdm(ECHOES, noise, bits, equaliser_taps=equaliser_taps)
    assert formula(X).mean() == pytest.approx(ber.mean(), rel=0.15)


@pytest.mark.parametrize("formula", [QFunction().predict, analytic_rate])
def test_an_arrival_past_the_window_counts_once_and_not_as_noise(toy_ofdm, formula):
    X, ber = toy_ofdm(ECHOES | {170: 0.3}, 0.03)
    assert formula(X).mean() == pytest.approx(ber.mean(), rel=0.15)


def test_the_noise_is_found_under_a_tail_that_fills_the_window():
    rng = np.random.default_rng(1)
    taps = np.arange(256)
    tail = np.where(taps >= 32, 100 * np.exp(-(taps - 32) / 40), 0)
    cir = np.sqrt((1 + tail) / 2) * (rng.normal(size=(300, 256, 2)) @ [1, 1j])
    noise = separate(cir.astype(np.complex64), n_early=25).noise
    assert 0.9 < np.median(noise) < 1.6
    assert np.mean(np.abs(cir[:, 128:]) ** 2) > 3.5  # what the taps past the window would say
