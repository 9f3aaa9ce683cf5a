"""The replayed waveform and noise, against the uwa-channels package and against formulas."""

from fractions import Fraction

import numpy as np
import pytest
import scipy.io
from scipy import signal, stats

from uwadata.formats.channels import open_channel, read_noise_model
from uwasim.campaigns.replay.channel import ReplayedChannel
from uwasim.campaigns.replay.noise import ArrayNoise, sloping_noise
from uwasim.link.modem import Modem
from uwasim.link.stream import Clock
from uwasim.link.waveform import modulate, random_bits

MODEM = Modem(carrier_hz=12_000, bandwidth_hz=4000, blocks=3, guard_s=0.03)
OVERSAMPLING = 12


def sent(modem):
    """Random blocks with their guards, from the first sample on."""
    blocks = modulate(random_bits(np.random.default_rng(0), modem), modem)
    return np.pad(blocks, ((0, 0), (0, modem.period_samples - modem.subcarriers))).ravel()


def ours(path, modem, hydrophones, first, stretch=0.0):
    with open_channel([path]) as recording:
        channel = ReplayedChannel(recording, modem, hydrophones, first)
    starts = range(0, modem.blocks * modem.period_samples, modem.period_samples)
    clock = Clock(-channel.origin_s[:, 0], stretch)
    return channel.receive(sent(modem))(clock, starts, modem.window_samples)


def at(stream, positions):
    """A band-limited signal at any instants, from 128 times as many samples."""
    dense = signal.resample(np.pad(stream, (0, 100)), 128 * (len(stream) + 100))
    return np.interp(128 * positions % len(dense), np.arange(len(dense)), dense)


def error_db(found, expected):
    return 10 * np.log10(np.mean(abs(found - expected) ** 2) / np.mean(abs(expected) ** 2))


def theirs(path, modem, hydrophones, first, stretch):
    """The package's passband output, resampled, mixed down and cut into the receiver's windows."""
    peer = pytest.importorskip("uwa_channels")
    rate_hz, stream = OVERSAMPLING * modem.bandwidth_hz, np.pad(sent(modem), (0, 100))
    baseband = signal.resample(stream, OVERSAMPLING * len(stream))
    carrier = np.exp(2j * np.pi * modem.carrier_hz * np.arange(len(baseband)) / rate_hz)
    heard = peer.replay(
        (baseband * carrier).real, rate_hz, hydrophones, peer.load_channel(path), first
    )
    if stretch:
        ratio = Fraction(1 + stretch).limit_denominator(10**4)
        heard = signal.resample_poly(heard, ratio.denominator, ratio.numerator)
    heard = (signal.hilbert(heard.T)[:, : len(carrier)] / carrier[: len(heard)])[:, ::OVERSAMPLING]
    periods = heard[:, : modem.blocks * modem.period_samples]
    return periods.reshape(len(hydrophones), modem.blocks, -1)[..., : modem.window_samples]


def drift(speed_m_s):
    """Radians on two hydrophones: a steady speed and a swell."""
    time_s = np.arange(32_000) / 8000
    path_m = speed_m_s * time_s + 0.05 * np.sin(2 * time_s + np.array([[1.0], [2.0]]))
    return 2 * np.pi * 12_000 * path_m / 1500


CASES = {
    "untracked": {},
    "theta": {"theta_hat": drift(0.1)},
    "phi closing": {"phi_hat": drift(1.0), "theta_hat": drift(0.1)},
    "phi opening": {"phi_hat": drift(-1.5), "stretch": 1 / 1000},
    "f_resamp": {"phi_hat": drift(0.2), "f_resamp": 1001 / 1000, "stretch": 1 / 1000},
    "v7": {"phi_hat": drift(0.5), "layout": "v7"},
    "h5py": {"theta_hat": drift(0.0), "layout": "h5py"},
    "uneven snapshots": {"fs_time": 30.9},
    "first sample": {"first": 0},
    "narrow and off centre": {"modem": {"bandwidth_hz": 3200, "carrier_hz": 12_350, "blocks": 2}},
}


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_uwa_channels_package(uwa_file, case):
    options = dict(CASES[case])
    modem = MODEM.model_copy(update=options.pop("modem", {}))
    where = [1, 0], options.pop("first", 12_345), options.pop("stretch", 0.0)
    path = uwa_file(**options)
    error = error_db(ours(path, modem, *where), theirs(path, modem, *where))
    assert error < -40


@pytest.mark.parametrize("layout", ["v7", "v7.3"])
def test_watermark_is_interpolated_linearly_and_its_doppler_put_back(watermark_file, layout):
    """y(t) = z(r t) exp(2j pi fc (r - 1) t) with r = 1 - V0 / 1500, summed tap by tap."""
    modem = Modem(carrier_hz=6000, bandwidth_hz=3500, subcarriers=512, blocks=2, guard_s=0.03)
    h = scipy.io.loadmat(watermark_file(n_taps=96))["h"]
    first, speed = 1000, 1 - 1.2 / 1500
    time_s = (np.arange(modem.blocks * modem.period_samples) / 3500)[::7]
    sample = speed * time_s * 8000
    delayed = at(sent(modem), (sample - np.arange(96)[:, None]) * 3500 / 8000)
    expected = sum(
        np.interp((first + sample) / 96, np.arange(len(h)), h[:, k]) * delayed[k] for k in range(96)
    ) * np.exp(2j * np.pi * 6000 * (speed - 1) * time_s)
    found = ours(watermark_file(n_taps=96, V0=1.2, layout=layout), modem, [0], first)[0]
    block, place = np.divmod(np.arange(0, 2 * modem.period_samples, 7), modem.period_samples)
    read = (place < modem.window_samples) & (sample > 96)  # `at` rings before the packet starts
    assert error_db(found[block[read], place[read]], expected[read]) < -50


def test_each_hydrophones_strongest_tap_has_zero_delay(uwa_file):
    h_hat = np.zeros((96, 2, 160), complex)
    h_hat[[10, 30], 0] = h_hat[[50, 70], 1] = [[0.5], [1]]
    with open_channel([uwa_file(h_hat=h_hat)]) as measured:
        channel = ReplayedChannel(measured, MODEM, [0, 1], 500)
    heard = channel.receive(np.eye(1, 1000, 500, np.complex64)[0])(Clock(), range(1), 1000)
    assert abs(heard[:, 0, [490, 500]]) == pytest.approx(np.array([[0.5, 1]] * 2), abs=0.01)


def test_noise_has_the_cross_spectrum_of_the_packages(noise_file):
    peer = pytest.importorskip("uwa_channels")
    path = noise_file(3, Fs=48_000.0)
    np.random.seed(0)  # noqa: NPY002 (the package draws from the global generator)
    passband = peer.noisegen((480_000, 2), 48_000, [0, 2], peer.load_noise(path)).T
    expected = np.fft.rfft(passband)[:, 100_000:140_000].reshape(2, 4, -1)
    noise = ArrayNoise(read_noise_model(path), MODEM, [0, 2]).draw(
        np.random.default_rng(0), (2, 40, 1000)
    )
    found = np.fft.fftshift(np.fft.fft(noise), axes=-1).swapaxes(1, 2).reshape(2, 4, -1)

    def cross_spectrum(bands):
        return np.einsum("ibn,jbn->bij", bands, bands.conj()) / (abs(bands) ** 2).sum() * 8

    assert np.mean(abs(noise) ** 2) == pytest.approx(1, abs=0.03)
    np.testing.assert_allclose(cross_spectrum(found), cross_spectrum(expected), atol=0.08)


def test_impulsive_noise_is_as_heavy_tailed_as_the_packages(noise_file):
    peer = pytest.importorskip("uwa_channels")
    beta = np.zeros((1, 1, 3))
    beta[..., 0] = 1
    path = noise_file(beta=beta, alpha=1.6, Fs=48_000.0, layout="v7")
    np.random.seed(0)  # noqa: NPY002
    passband = peer.noisegen((240_000, 1), 48_000, [0], peer.load_noise(path))[:, 0]
    band = np.fft.rfft(passband.reshape(20, -1), norm="ortho")[:, 2500:3500]
    expected = np.fft.ifft(band, norm="ortho")
    found = ArrayNoise(read_noise_model(path), MODEM, [0, 5]).draw(
        np.random.default_rng(0), (2, 10, 1000)
    )
    assert stats.ks_2samp(abs(found).ravel(), abs(expected).ravel()).statistic < 0.04
    assert stats.kurtosis(found.real.ravel()) > 10


def test_ambient_noise_falls_17_db_a_decade():
    noise = sloping_noise(MODEM).draw(np.random.default_rng(0), (1, 400, 1000))
    level = (abs(np.fft.fft(noise[0])) ** 2).mean(axis=0)
    fall_db = 10 * np.log10(level[600:650].mean() / level[350:400].mean())
    assert fall_db == pytest.approx(17 * np.log10(13_500 / 10_500), abs=0.15)
