import numpy as np
import pytest
from scipy.stats import kstest

from uwasim.link.noise import Noise

SHAPE = (2, 200, 1000)


def test_gaussian_noise_is_normal_with_unit_power():
    noise = Noise().draw(np.random.default_rng(0), SHAPE)
    assert np.mean(np.abs(noise) ** 2) == pytest.approx(1, rel=0.01)
    assert kstest(noise.real.ravel() * 2**0.5, "norm").pvalue > 0.01
    assert abs(np.mean(noise**2)) < 0.01


@pytest.mark.parametrize("alpha", [1.2, 1.6, 1.8, 2.0])
def test_impulsive_noise_has_the_stable_characteristic_function(alpha):
    """E cos(w x) = exp(-(scale w)^alpha), and the Gaussian of unit power has scale 1/2."""
    noise = Noise(alpha=alpha).draw(np.random.default_rng(1), SHAPE)
    for w in (0.5, 2.0, 3.0):
        assert np.cos(w * noise.real).mean() == pytest.approx(
            np.exp(-((w / 2) ** alpha)), abs=0.006
        )


def test_coloured_noise_has_its_spectrum_and_unit_power():
    noise = Noise(lambda f: 10 ** (-2 * f)).draw(np.random.default_rng(2), SHAPE)
    level_db = 10 * np.log10(np.mean(np.abs(np.fft.fft(noise)) ** 2, axis=(0, 1)))
    assert np.polyfit(np.fft.fftfreq(1000), level_db, 1)[0] == pytest.approx(-20, abs=0.2)
    assert np.mean(np.abs(noise) ** 2) == pytest.approx(1, rel=0.01)


def test_a_snap_reaches_every_hydrophone():
    one, other = np.log(abs(Noise(alpha=1.3).draw(np.random.default_rng(3), SHAPE))).reshape(2, -1)
    assert np.corrcoef(one, other)[0, 1] > 0.5
