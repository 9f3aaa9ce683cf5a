"""Counted errors against closed forms (Proakis, Digital Communications, chapters 5 and 14)."""

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import norm

from uwasim.link.modem import Modem
from uwasim.link.noise import Noise
from uwasim.link.receiver import Receiver, maximum_ratio, zero_forcing
from uwasim.link.reception import count_errors
from uwasim.link.stream import carry
from uwasim.link.waveform import hard_bits, modulate, random_bits, soft_bits
from uwasim.support.numerics import complex_normal

Q = norm.sf
AWGN_BER = {
    "bpsk": lambda snr: Q(np.sqrt(2 * snr)),
    "qpsk": lambda snr: Q(np.sqrt(snr)),
    "16qam": lambda snr: np.dot([3, 2, -1], Q(np.sqrt(snr / 5) * np.array([1, 3, 5]))) / 4,
}


def received(modem, taps, snr, rng):
    """Blocks through frozen `taps` (hydrophone, block, tap), at `snr` on each subcarrier."""
    bits = random_bits(rng, modem)
    responses = np.fft.fft(taps, 1280).astype(np.complex64)[:, :, None]
    n_active = len(modem.carriers.data) + len(modem.carriers.pilots)
    blocks, starts = modulate(bits, modem), modem.layout.blocks
    clean = carry(blocks, responses, np.array(starts), starts, modem.window_samples)
    clean = clean * (n_active / modem.subcarriers) ** 0.5
    noise_power = modem.subcarriers / modem.window_samples / snr
    return bits, clean + Noise().draw(rng, clean.shape) * noise_power**0.5


def knowing(taps, modem, **parts):
    """A receiver whose estimator is told the channel, about the middle pilot as a CIR is."""
    turn = modem.carriers.middle_pilot * np.arange(taps.shape[-1]) / modem.subcarriers
    return Receiver(estimator=lambda _: taps * np.exp(-2j * np.pi * turn), **parts)


def ber_of(receiver, modem, taps, snr, rng):
    bits, windows = received(modem, taps, snr, rng)
    return count_errors(receiver.decode(windows, modem), bits, modem).mean() / modem.n_bits


@pytest.mark.parametrize(
    ("constellation", "snr_db"),
    [("bpsk", 0), ("bpsk", 4), ("qpsk", 3), ("qpsk", 7), ("16qam", 4), ("16qam", 13)],
)
def test_awgn(constellation, snr_db):
    modem = Modem(blocks=200, constellation=constellation, offset_search=0)
    snr, taps = 10 ** (snr_db / 10), np.ones((1, 200, 1))
    ber = ber_of(knowing(taps, modem), modem, taps, snr, np.random.default_rng(0))
    expected = AWGN_BER[constellation](snr)
    assert ber == pytest.approx(expected, abs=4 * np.sqrt(expected / (200 * modem.n_bits)))


@pytest.mark.parametrize("snr_db", [5, 15])
def test_rayleigh_fading(snr_db):
    rng, snr = np.random.default_rng(1), 10 ** (snr_db / 10)
    modem, taps = Modem(blocks=200, offset_search=0), complex_normal(rng, (1, 200, 120)) / 120**0.5
    ber = ber_of(knowing(taps, modem), modem, taps, snr, rng)
    assert ber == pytest.approx((1 - np.sqrt(snr / (2 + snr))) / 2, rel=0.04)


@pytest.mark.parametrize("share", [0.25, 1.0])
def test_rayleigh_fading_with_an_estimated_channel(share):
    """Proakis's appendix C: QPSK depends only on how the estimate correlates with the signal."""
    rng, snr = np.random.default_rng(2), 20.0
    modem = Modem(blocks=200, offset_search=0, equaliser_share=share)
    ber = ber_of(Receiver(), modem, complex_normal(rng, (1, 200, 60)) / 60**0.5, snr, rng)
    correlation = 1 / np.sqrt((1 + 1 / snr) * (1 + share / snr))
    assert ber == pytest.approx((1 - correlation / np.sqrt(2 - correlation**2)) / 2, rel=0.05)


def test_a_combiner_that_weighs_by_reliability_gains_rayleigh_diversity():
    """The second hydrophone's amplifier is 20 dB louder, which changes nothing."""
    rng, snr = np.random.default_rng(3), 4.0
    modem, taps = Modem(blocks=200, offset_search=0), complex_normal(rng, (2, 200, 120)) / 120**0.5
    bits, windows = received(modem, taps, snr, rng)
    gain = np.array([1, 10], np.float32)[:, None, None]
    decoded = knowing(gain * taps, modem, combiner=maximum_ratio).decode(gain * windows, modem)
    single = (1 - np.sqrt(snr / (2 + snr))) / 2
    ber = count_errors(decoded, bits, modem).mean() / modem.n_bits
    assert ber == pytest.approx(single**2 * (3 - 2 * single), rel=0.04)


def test_an_equaliser_that_drops_an_echo_suffers_it_as_interference():
    """An echo of 0.8 turns each subcarrier by up to 53 degrees, and QPSK forgives 45."""
    modem, taps = Modem(offset_search=0), np.zeros((1, 20, 38))
    taps[..., [0, 37]] = 1, 0.8
    first_tap = Receiver(equaliser=lambda spectra, cir: zero_forcing(spectra, cir[..., :1]))
    turn_deg = np.angle(1 + 0.8 * np.exp(2j * np.pi * np.linspace(0, 1, 9999)), deg=True)
    ours, theirs = (
        ber_of(each, modem, taps, 1e6, np.random.default_rng(4)) for each in (Receiver(), first_tap)
    )
    assert ours == 0
    assert theirs == pytest.approx(np.mean(abs(turn_deg) > 45) / 2, rel=0.05)


@pytest.mark.parametrize(("constellation", "snr"), [("bpsk", 2), ("qpsk", 4), ("16qam", 60)])
def test_soft_bits_are_wrong_as_often_as_they_say(constellation, snr):
    rng = np.random.default_rng(5)
    modem = Modem(blocks=200, constellation=constellation, offset_search=0)
    taps = complex_normal(rng, (1, 200, 120)) / 120**0.5
    bits, windows = received(modem, taps, snr, rng)
    symbols = knowing(taps, modem).decode(windows, modem).symbols
    soft = soft_bits(symbols.values, symbols.snr(), modem.bits_per_symbol)
    hard = hard_bits(symbols.values, modem.bits_per_symbol)
    assert ((soft > 0) == hard)[abs(soft) > 0.7].all()  # 16-QAM's nearest point may be outvoted
    for low, high in [(0.5, 1.5), (1.5, 3), (3, 5)]:
        alike = (low < abs(soft)) & (abs(soft) < high)
        wrong = ((soft > 0) != bits)[alike]
        assert wrong.mean() == pytest.approx(expit(-abs(soft[alike])).mean(), rel=0.1)
