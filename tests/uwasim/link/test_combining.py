"""Maximum-ratio combining, and the reliabilities on which it and the decoder rest."""

import numpy as np
import pytest
import scipy.io
from scipy.special import expit

from uwasim.link.carriers import Carriers
from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.link.receiver import Receiver, Spectra, maximum_ratio, zero_forcing
from uwasim.link.waveform import hard_bits, soft_bits

MODEM = Modem(blocks=60, offset_search=0)


@pytest.mark.parametrize("n_hydrophones", [1, 2, 4])
def test_rayleigh_diversity_with_estimated_channels(link, n_hydrophones):
    array = link(MODEM, snr=2, n_hydrophones=n_hydrophones, delays=tuple(range(0, 120, 4)))
    expected = link.rayleigh_ber(2, 0.5, n_hydrophones)
    assert array.ber(combiner="mrc") == pytest.approx(expected, rel=0.07)


@pytest.mark.parametrize("keys", [{}, {"constellation": "16qam"}, {"nulls": 0}], ids=str)
@pytest.mark.parametrize("noise_rms", [0, 1, 1000])
def test_a_dead_hydrophone_does_no_harm(link, keys, noise_rms):
    array = link(MODEM.model_copy(update={"blocks": 20, **keys}), snr=8, n_hydrophones=2)
    array.clean[1] = 0
    array.noise[1] *= noise_rms
    combined = array.ber(combiner="mrc")
    array.clean, array.noise = array.clean[:1], array.noise[:1]
    assert combined == pytest.approx(array.ber(), rel=0.02)


def test_a_noisier_hydrophone_adds_what_theory_allows(link):
    """Proakis, section 14.5: branches of unequal mean SNR."""
    array = link(MODEM, snr=20, n_hydrophones=2, delays=tuple(range(0, 120, 4)))
    array.noise[1] *= 5**0.5
    snr = np.array([20, 4])
    after_estimation = 1 / ((1 + 1 / snr) * (1 + 0.5 / snr) - 1)
    shares = after_estimation / (after_estimation - after_estimation[::-1])
    assert array.ber(combiner="mrc") == pytest.approx(shares @ link.rayleigh_ber(snr, 0.5), rel=0.1)


def tone(frequency):
    return 1 + 300 * (abs(frequency - 0.2) < 0.02)


@pytest.mark.parametrize(
    ("keys", "noise"),
    [
        ({}, Noise()),
        ({}, Noise(lambda frequency: 10 ** (2 * frequency))),
        ({}, Noise(tone)),
        ({}, Noise(alpha=1.5)),
        ({"training_interval": 4}, Noise(alpha=1.5)),
        ({"estimator": "omp", "nulls": 0}, Noise(lambda frequency: 10 ** (2 * frequency))),
        ({"combiner": "mrc", "equaliser_share": 1}, Noise()),
        ({"constellation": "16qam"}, Noise(lambda frequency: 10 ** (2 * frequency))),
    ],
)
def test_soft_bits_are_honest_with_an_estimated_channel_in_any_noise(link, keys, noise):
    modem = MODEM.model_copy(update={"blocks": 40, **keys})
    heard = link(modem, snr=1, n_hydrophones=2)
    snr = modem.bits_per_symbol**2 * (2 if noise.alpha < 2 else 1)
    heard.noise = noise.draw(np.random.default_rng(1), heard.noise.shape) / snr**0.5
    symbols = Receiver.of(modem).decode(heard.clean + heard.noise, modem).symbols
    soft = soft_bits(symbols.values, symbols.snr(), modem.bits_per_symbol)
    for low, high, tolerance in [(0, 1, 0.05), (1, 2.5, 0.15), (2.5, 5, 0.6)]:
        alike = (low < abs(soft)) & (abs(soft) < high)
        wrong = ((soft > 0) != heard.bits)[alike]
        assert wrong.mean() == pytest.approx(expit(-abs(soft[alike])).mean(), rel=tolerance)


def test_combining_three_real_hydrophones(shared):
    link = np.load(shared / "measured/subcarriers.npz")
    pairs = scipy.io.loadmat(shared / "measured/pairs.mat", squeeze_me=True)
    index = np.arange(144, 2048) - 1024
    pilots, data, nulls = (index[link["carrier_map"][index] == kind] for kind in (1, 2, 0))
    late = np.exp(-2j * np.pi * 37 * (np.fft.fftfreq(2048) * 2048 - 72) / 1904)
    received = link["received"][pairs["packet"] == 172648].reshape(3, 21, -1) * late
    carriers = Carriers(pilots, link["sent"][0, pilots], data, nulls, index[:0], 223 / 476)
    spectra = Spectra.of(received, carriers, link["sent"])
    symbols = zero_forcing(spectra, Receiver().taps(spectra))
    wrong = hard_bits(maximum_ratio(symbols).values, 2) != hard_bits(link["sent"][:, data], 2)
    assert wrong.mean() <= 0.0115
