import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from uwadata.errors import UserError
from uwasim.link.carriers import Carriers
from uwasim.link.demodulation import demodulate, residual_offset
from uwasim.link.modem import Modem, modem_with
from uwasim.link.receiver import Receiver
from uwasim.link.reception import count_errors
from uwasim.link.spectra import Spectra, least_squares
from uwasim.link.symbols import zero_forcing
from uwasim.link.waveform import hard_bits, modulate, random_bits


def windows_of(modem, rng, delay=0):
    bits = random_bits(rng, modem)
    spare = modem.window_samples - modem.subcarriers
    return bits, np.pad(modulate(bits, modem), [(0, 0), (delay, spare - delay)])


@given(
    subcarriers=st.integers(256, 3000),
    pilot_spacing=st.integers(2, 7),
    nulls=st.integers(4, 60),
    constellation=st.sampled_from(["bpsk", "qpsk", "16qam"]),
)
def test_any_modem_decodes_a_clean_delay_without_error(**settings):
    modem = Modem(blocks=2, lead_taps=8, offset_search=0, **settings)
    delay = 0 if modem.subcarriers % modem.pilot_spacing else 8  # a whole tap of the CIR
    bits, windows = windows_of(modem, np.random.default_rng(0), delay)
    decoded = Receiver().decode(windows, modem)
    assert np.abs(decoded.cir[0]).argmax() == delay
    assert count_errors(decoded, bits, modem).tolist() == [0, 0]
    used = np.concatenate([modem.carriers.pilots, modem.carriers.data, modem.carriers.nulls])
    assert len(set(used % modem.subcarriers)) == len(used)
    assert len(modem.carriers.nulls) == modem.nulls


def test_default_map_is_that_of_space08():
    carriers = Modem().carriers
    assert [len(carriers.pilots), len(carriers.nulls), len(carriers.data)] == [256, 96, 672]


@given(offset=st.floats(-0.45, 0.45))
def test_residual_offset_is_found_on_the_nulls(offset):
    modem = Modem(blocks=3)
    bits, windows = windows_of(modem, np.random.default_rng(1), delay=32)
    windows *= np.exp(2j * np.pi * offset * np.arange(modem.window_samples) / modem.subcarriers)
    assert residual_offset(windows, modem) == pytest.approx(offset, abs=0.015)
    assert count_errors(Receiver().decode(windows, modem), bits, modem).sum() == 0


def test_overrides_change_a_modem_and_name_a_key_that_is_not_its_own():
    modem = modem_with({"blocks": 3, "nulls": 48}, {"modem.blocks": np.int64(5)})
    assert modem == Modem(blocks=5, nulls=48)
    with pytest.raises(UserError, match=r"Did you mean 'modem\.blocks'"):
        modem_with({}, {"blocks": 5})


def test_estimator_and_equaliser_agree_with_plain_least_squares_on_another_map():
    """Pilots off the band's middle, as the real link of the next test has them."""
    rng, index = np.random.default_rng(2), np.arange(-40, 60)
    pilots, data = index[::4], index[index % 4 != 0]
    sent = np.exp(2j * np.pi * rng.random(len(pilots)))
    carriers = Carriers(pilots, sent, data, index[:0], index[:0], 0.5)
    spectra = Spectra.of(rng.normal(size=256).view(complex), carriers)
    fourier = np.exp(-2j * np.pi * np.outer(index - pilots[12], np.arange(11)) / 100)
    taps = np.linalg.lstsq(fourier[::4], spectra.values[pilots] / sent)[0]
    assert least_squares(spectra)[:11] == pytest.approx(taps)
    expected = spectra.values[data] / (fourier @ taps)[data + 40]
    assert zero_forcing(spectra, taps).values == pytest.approx(expected)


def test_receiver_reproduces_the_measured_pairs(shared):
    link = np.load(shared / "measured/subcarriers.npz")
    pairs = scipy.io.loadmat(shared / "measured/pairs.mat", squeeze_me=True)
    index = np.arange(144, 2048) - 1024  # the lowest 144 subcarriers are left out
    pilots, data, nulls = (index[link["carrier_map"][index] == kind] for kind in (1, 2, 0))
    late = np.exp(-2j * np.pi * 37 * (np.fft.fftfreq(2048) * 2048 - 72) / 1904)

    for row, (spectrum, block) in enumerate(zip(link["received"], pairs["block"], strict=True)):
        sent = link["sent"][int(block)]
        carriers = Carriers(pilots, sent[pilots], data, nulls, index[:0], 223 / 476)
        spectra = Spectra.of(spectrum * late, carriers)
        cir = least_squares(spectra)
        wrong = hard_bits(zero_forcing(spectra, cir[:223]).values, 2) != hard_bits(sent[data], 2)
        assert wrong.sum() == round(pairs["ber"][row] * 2640)
        assert np.abs(cir) == pytest.approx(np.abs(pairs["cir"][row]), abs=1e-5)


def test_a_small_modems_defaults_leave_most_room_for_the_channel_and_the_data():
    for subcarriers in (8, 64, 160, 272, 320, 512):
        modem = Modem(subcarriers=subcarriers)
        assert modem.lead_taps <= modem.equaliser_taps / 2
        assert modem.nulls <= len(modem.carriers.data)


def test_nulls_beyond_the_bands_edges_do_not_steer_the_offset():
    modem = Modem(subcarriers=64, carrier_map=[0] * 27 + [2] * 10 + [0] * 27, training_interval=5)
    rng = np.random.default_rng(0)
    windows = rng.normal(size=(1, 24, 2 * modem.window_samples)).view(complex).astype("c8")
    unsearched = modem.model_copy(update={"offset_search": 0})
    np.testing.assert_array_equal(*(demodulate(windows, m).values for m in (modem, unsearched)))
