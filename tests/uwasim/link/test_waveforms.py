"""Other waveforms than the default, against the closed form for an estimated Rayleigh channel."""

import numpy as np
import pytest

from uwasim.link.demodulation import residual_offset
from uwasim.link.modem import Modem
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors
from uwasim.link.spectra import Spectra, least_squares
from uwasim.link.waveform import sent_symbols

SMALL = {"subcarriers": 256, "nulls": 0, "lead_taps": 0, "blocks": 200, "offset_search": 0}
EIGHT = {"subcarriers": 8, "guard_s": 0.0004, "guard": "cyclic"}
UNEVEN = [1 if k % 12 in (0, 3, 7) else 2 for k in range(256)]
TRACKED = [1 if k % 8 == 4 else 2 for k in range(256)]
BOOSTED = [(2 * np.cos(k**2), 2 * np.sin(k**2)) for k in range(64)]


@pytest.mark.parametrize(
    ("keys", "error_share"),
    [
        ({}, 0.5),
        ({"guard": "cyclic", "guard_s": 0.005}, 0.5),
        ({"guard": "cyclic", "guard_s": 0.005, "lead_taps": 18}, 0.5),  # it opens 6 taps late
        ({"pilot_symbols": BOOSTED}, 0.5 / 4),
        ({"carrier_map": UNEVEN}, 0.5),
        ({"training_interval": 1, "equaliser_share": 0.25}, 0.25),
        ({"training_interval": 2, "equaliser_share": 1, "guard": "cyclic"}, 1),
        ({"training_interval": 1, "equaliser_share": 0.25, "nulls": 24}, 0.25),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, dict) else "",
)
def test_rayleigh_fading(link, keys, error_share):
    fading = link(Modem(**SMALL | keys), snr=5)
    assert fading.ber() == pytest.approx(link.rayleigh_ber(5, error_share), rel=0.06)


@pytest.mark.parametrize("keys", [{"pilot_spacing": 2}, {"training_interval": 1}], ids=str)
def test_eight_subcarriers(link, keys):
    fading = link(Modem(**SMALL | EIGHT | keys), snr=5, delays=(0, 1), n_hydrophones=30)
    assert fading.ber() == pytest.approx(link.rayleigh_ber(5, 0.5), rel=0.06)


def test_tracking_pilots_follow_a_phase_that_jumps_between_blocks(link):
    modem = Modem(**SMALL | {"training_interval": 4, "carrier_map": TRACKED})
    fading = link(modem, snr=10)
    steady = fading.ber()
    fading.clean *= np.exp(2j * np.pi * np.random.default_rng(0).random((250, 1)))
    assert fading.ber() == pytest.approx(steady, rel=0.05)
    assert steady == pytest.approx(link.rayleigh_ber(10, 0.5), rel=0.12)


def test_an_estimate_from_a_training_block_outlasts_a_frequency_offset(link):
    modem = Modem(**SMALL | {"training_interval": 4, "nulls": 24, "blocks": 40})
    fading = link(modem, snr=300)
    still = fading.ber()
    samples = np.add.outer(modem.layout.blocks, range(modem.window_samples))
    fading.clean *= np.exp(2j * np.pi * 0.2 * samples / modem.subcarriers)
    assert fading.ber() > 0.3
    assert fading.ber(offset_search=0.5) < 2 * still


@pytest.mark.parametrize("keys", [{}, {"guard": "cyclic"}, {"carrier_map": UNEVEN}], ids=len)
def test_without_nulls_the_last_taps_give_the_offset_and_the_noise(link, keys):
    modem = Modem(**SMALL | {"blocks": 40, "offset_search": 0.5} | keys)
    fading = link(modem, snr=300)
    noise_power = link(modem, snr=5).decode(offset_search=0).spectra.noise_power
    assert noise_power.mean() == pytest.approx(1 / 5, rel=0.1)
    shift = np.exp(2j * np.pi * 0.3 * np.arange(modem.window_samples) / 256).astype(np.complex64)
    offsets = residual_offset(fading.clean * shift + fading.noise, modem)
    assert offsets == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("offset", [0, 0.2])
def test_with_training_blocks_an_offset_is_removed_only_if_it_is_more_than_noise(link, offset):
    keys = {"nulls": 24, "blocks": 40, "training_interval": 4, "offset_search": 0.5}
    modem = Modem(**SMALL | keys)
    fading = link(modem, snr=30)
    shift = np.exp(2j * np.pi * offset * np.arange(modem.window_samples) / 256).astype(np.complex64)
    offsets = residual_offset(fading.clean * shift + fading.noise, modem)
    assert offsets.mean() == pytest.approx(offset, abs=0.02)
    assert offsets.any() == bool(offset)


def test_pilots_that_change_from_block_to_block_are_taken_from_what_was_sent(link):
    modem = Modem(**SMALL | {"blocks": 10})
    fading = link(modem, snr=1e6)
    sent = sent_symbols(fading.bits, modem)
    sent[:, modem.carriers.pilots] *= 1j ** np.random.default_rng(0).integers(4, size=(10, 64))
    windows = fading.carried(np.fft.ifft(sent, norm="ortho"))
    assert not count_errors(Receiver().decode(windows, modem, sent), fading.bits, modem).any()
    assert count_errors(Receiver().decode(windows, modem), fading.bits, modem).all()


def test_uneven_pilots_give_the_least_squares_taps():
    carriers = Modem(**SMALL | {"carrier_map": UNEVEN}).carriers
    spectra = Spectra.of(np.random.default_rng(0).normal(size=512).view(complex), carriers)
    frequency = (carriers.pilots - carriers.middle_pilot) / carriers.span
    taps = np.linalg.lstsq(
        np.exp(-2j * np.pi * np.outer(frequency, range(32))), spectra.pilot_gains
    )
    assert least_squares(spectra)[:32] == pytest.approx(taps[0], abs=1e-3)
