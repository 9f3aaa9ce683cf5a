"""Replay from a file to a dataset."""

import tracemalloc

import h5py
import numpy as np
import pytest
from scipy.ndimage import spline_filter1d
from scipy.special import erfc
from threadpoolctl import threadpool_info

from uwadata.errors import UserError
from uwadata.formats.storage import read_dataset
from uwasim.campaigns.replay.filtering import _spline_coefficients
from uwasim.campaigns.replay.replay import replay
from uwasim.link.packet import send_packet

ONCE = {"passes": 1, "jobs": 1}


def one_path(n_snapshots=160, n_taps=96, tap=20):
    h = np.zeros((n_taps, 1, n_snapshots), complex)
    h[tap] = 0.01j
    return h


def test_a_single_path_gives_the_ber_of_qpsk_in_white_noise(uwa_file):
    """Q(sqrt(snr)) for a subcarrier's SNR, less the noise of the overlap and of the estimate."""
    data = replay(uwa_file(h_hat=one_path(1600)), noise="white", snr_db=(6, 6), **ONCE)
    snr = 10**0.6 * (1024 / 928) * (1024 / 1152)
    rng = np.random.default_rng(0)
    noise = rng.normal(0, (2 * snr) ** -0.5, (2, 10**6, 2)).view(complex)[..., 0]
    decided = (np.exp(0.25j * np.pi) + noise[0]) * (1 + noise[1] * (128 / 256) ** 0.5).conj()
    assert data.ber.mean() == pytest.approx(np.mean(decided.real < 0), rel=0.06)
    assert data.ber.mean() > erfc((snr / 2) ** 0.5) / 2


@pytest.mark.parametrize("speed_m_s", [0.0, 2.0, -2.0])
@pytest.mark.parametrize("how", ["phi_hat", "f_resamp"])
def test_the_receiver_finds_a_late_and_moving_path(uwa_file, how, speed_m_s):
    phase = 2 * np.pi * 12_000 * speed_m_s / 1500 * np.arange(32_000)[None] / 8000
    motion = {"phi_hat": phase, "f_resamp": 1 - speed_m_s / 1500}
    path = uwa_file(h_hat=one_path(160, 2000, 1500), **{how: motion[how]})
    data = replay(path, snr_db=(25, 25), settings={"modem.blocks": 4}, **ONCE)
    assert data.ber.max() == 0
    assert set(abs(data.cir).argmax(axis=1)) <= {31, 32, 33}


def test_rows_of_one_stretch_share_a_packet_and_stretches_do_not_overlap(uwa_file):
    data = replay(uwa_file(seconds=45), snr_db=(0, 24), passes=3, jobs=1)
    n_packets, n_blocks = data.packet.max() + 1, data.block.max() + 1
    assert n_packets >= 50
    assert data.provenance.kind == "replayed"
    assert (data.sample_rate_hz[0], data.carrier_hz[0]) == pytest.approx((4000, 12_000), rel=1e-3)
    shape = (n_packets, 3, 2, n_blocks)
    time_s = data.time_s.reshape(shape)
    assert (np.arange(n_packets) == data.packet.reshape(shape).T).all()
    assert (time_s == time_s[:, :1, :1]).all()
    assert time_s.min() == pytest.approx((256 + 128) / 4000)  # after the chirp and the pause
    period_s = time_s[0, 0, 0, 1] - time_s[0, 0, 0, 0]
    assert (time_s[1:, 0, 0, 0] - time_s[:-1, 0, 0, -1] >= period_s + 96 / 8000 - 1e-9).all()
    snr_db = 10 * np.log10((10 ** (data.conditions["snr_db"].reshape(shape) / 10)).mean((2, 3)))
    assert (snr_db // 8 == [0, 1, 2]).all()
    assert (np.diff(data.ber.reshape(shape).mean((0, 2, 3))) < 0).all()


def test_the_data_depend_on_the_seed_and_not_on_the_jobs(uwa_file, noise_file, monkeypatch):
    options = {"channel": uwa_file(), "noise": noise_file(alpha=1.7), "passes": 1}
    whole = replay(**options, jobs=1)
    monkeypatch.setattr("uwasim.campaigns.replay.replay._LEAST_ROWS_A_JOB", 1)
    shared = replay(**options, jobs=2, packets=3)
    np.testing.assert_array_equal(shared.ber, whole.ber[whole.packet < 3])
    assert replay(**options, jobs=1, seed=1).checksum != whole.checksum


def test_every_layout_gives_the_same_data_even_when_square(uwa_file):
    found = {
        replay(uwa_file(seconds=2.4, layout=layout), hydrophones=[1], **ONCE).checksum
        for layout in ("v7", "v7.3", "h5py")
    }
    assert len(found) == 1


def test_a_large_file_is_read_by_slices(uwa_file):
    path = uwa_file(h_hat=None)
    with h5py.File(path, "r+") as file:  # 12 GB, of which only the start is stored
        pairs = np.dtype([("real", "f8"), ("imag", "f8")])
        h = file.create_dataset("h_hat", (250_000, 32, 96), pairs, chunks=(50, 1, 96))
        h[:600, 7] = np.ascontiguousarray(one_path(600)[:, 0].T).view(pairs)
    tracemalloc.start()
    data = replay(path, hydrophones=[7], packets=2, snr_db=(30, 30), **ONCE)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (data.ber.max(), set(data.hydrophone)) == (0, {7})
    assert peak < 30e6


def test_a_watermark_array_shares_packets_and_leaves_out_the_broken_hydrophone(watermark_file):
    paths = [watermark_file(f"KAU1_00{n}", seed=n) for n in (1, 2, 3)]
    data = replay(paths[0].parents[1], **ONCE)
    assert set(data.hydrophone) == {0, 2}
    assert (data.packet[data.hydrophone == 0] == data.packet[data.hydrophone == 2]).all()
    assert data.sample_rate_hz[0] == 3500


def test_watermark_soundings_follow_each_other(watermark_file):
    paths = [watermark_file(f"NOF1_00{n}", seed=n) for n in (1, 3)]
    data = replay(paths[0].parent, **ONCE)
    later = data.time_s >= 800
    assert later.mean() == 0.5
    assert data.packet[later].min() == data.packet[~later].max() + 1


def test_the_band_of_an_unpublished_watermark_channel_is_measured(watermark_file):
    spectrum = abs(np.fft.fftfreq(512, 1 / 8000)) <= 1000
    h = np.tile(np.roll(np.fft.ifft(spectrum), 100), (64, 1))
    assert replay(watermark_file(h=h, fc=9000.0), **ONCE).sample_rate_hz[0] == 2000 * 7 / 8


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"modem.bandwidth_hz": 4100}}, "sounded only from 10000 to 14000 Hz"),
        ({"settings": {"modem.carrier_hz": 12_500}}, "sounded only"),
        ({"settings": {"modem.blocks": 100}}, "lasts 3.98 s"),
        ({"settings": {"blocks": 3}}, "modem.blocks"),
        ({"settings": {"sea.wind_m_s": 3}}, "Unknown key"),
        ({"hydrophones": [-1]}, "hydrophones 0 to 1"),
        ({"snr_db": (20, 10)}, "low then high"),
        ({"passes": 10**7}, "GiB"),
        ({"noise": "absent.mat"}, "no file"),
    ],
)
def test_bad_options_are_named(uwa_file, options, message):
    with pytest.raises(UserError, match=message):
        replay(uwa_file(), **options)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 0.9}, "version"),
        ({"params": {"fs_delay": 8000.0, "fs_time": 40.0}}, "params.fc"),
        ({"params": {"fs_delay": 8000.0, "fs_time": 0.0, "fc": 1e4}}, "fs_time"),
        ({"params": {"fs_delay": 8000.0, "fs_time": 1e6, "fc": 1e4}}, "lasts"),
        ({"h_hat": one_path()[..., 0]}, "tap x hydrophone x snapshot"),
        ({"h_hat": one_path() * np.nan}, "NaN"),
        ({"h_hat": None}, "not a channel"),
        ({"phi_hat": np.zeros((2, 160))}, "2 x 32000"),
        ({"theta_hat": np.full((2, 32_000), np.inf)}, "phase"),
        ({"f_resamp": 2.0}, "f_resamp"),
    ],
)
def test_a_bad_channel_is_refused(uwa_file, changes, message):
    with pytest.raises(UserError, match=message):
        replay(uwa_file(**changes), **ONCE)


@pytest.mark.parametrize("layout", ["v7", "v7.3"])
def test_a_truncated_channel_is_refused(uwa_file, layout):
    path = uwa_file(layout=layout)
    path.write_bytes(path.read_bytes()[:100_000])
    with pytest.raises(UserError, match="truncated"):
        replay(path)


def test_files_of_the_wrong_kind_are_refused(uwa_file, noise_file, watermark_file, tmp_path):
    watermark_file("BCH1_002", n_snapshots=32)
    attempts = {
        "is a noise model": lambda: replay(noise_file()),
        "no variable 'beta'": lambda: replay(uwa_file(), noise=uwa_file()),
        "models noise from 23000": lambda: replay(uwa_file(), noise=noise_file(fc=25e3, Fs=96e3)),
        "models 2 hydrophones": lambda: replay(uwa_file(n_hydrophones=3), noise=noise_file()),
        "down the rows": lambda: replay(watermark_file(h=np.ones((512, 64), complex))),
        "not hydrophones of one array": lambda: replay(watermark_file("BCH1_001").parent),
        "one Watermark channel": lambda: replay(tmp_path),
        "nor a public channel": lambda: replay("mauve_1"),
    }
    for message, attempt in attempts.items():
        with pytest.raises(UserError, match=message):
            attempt()


def test_the_command_writes_a_dataset_and_never_over_an_input(cli, uwa_file, noise_file, tmp_path):
    channel, noise, out = uwa_file(), noise_file(), tmp_path / "out.h5"
    command = ["replay", channel, "--noise", noise, "--snr", -3, 10, "--passes", 2]
    assert (
        cli(*command, "--set", "modem.constellation=bpsk", "--hydrophone", 1, "-o", out).code == 0
    )
    data = read_dataset(out)
    assert (data.provenance.kind, data.bits_per_symbol[0]) == ("replayed", 1)
    for source in (channel, noise):
        assert "also an input" in cli(*command, "-o", source).err


def test_an_array_too_large_to_load_is_refused_unread(tmp_path):
    for number in (1, 2, 3):
        with (tmp_path / f"BCH1_00{number}.mat").open("wb") as file:
            file.truncate(3 * 2**30)
    with pytest.raises(UserError, match=r"9\.0 GiB, and the limit is 8"):
        replay(tmp_path)


@pytest.mark.parametrize("seed", [-1, 2**63])
def test_a_seed_that_no_file_could_store_is_refused(uwa_file, seed):
    with pytest.raises(UserError, match="seed must be"):
        replay(uwa_file(), seed=seed)


def test_hydrophones_may_be_an_array(uwa_file):
    data = replay(uwa_file(n_hydrophones=3), hydrophones=np.array([0, 2]), packets=1, **ONCE)
    assert set(data.hydrophone) == {0, 2}


@pytest.mark.parametrize("n_snapshots", [2, 13, 16, 17, 100])
def test_the_splines_coefficients_are_scipys(n_snapshots):
    parts = np.random.default_rng(0).standard_normal((2, n_snapshots, 6), np.float32)
    ours = _spline_coefficients(parts.view(np.complex64)).view(np.float32)
    assert ours == pytest.approx(spline_filter1d(parts, axis=1), abs=1e-5)


def test_blas_keeps_to_one_thread(uwa_file, monkeypatch):
    threads = set()

    def send(*arguments, **keywords):
        threads.update(p["num_threads"] for p in threadpool_info() if p["user_api"] == "blas")
        return send_packet(*arguments, **keywords)

    monkeypatch.setattr("uwasim.campaigns.replay.replay.send_packet", send)
    replay(uwa_file(), packets=1, passes=1, jobs=1)
    assert threads <= {1}


@pytest.mark.parametrize("lag_taps", [320, 2400])
def test_each_hydrophone_is_timed_on_its_own(uwa_file, lag_taps):
    h_hat = np.zeros((2600, 2, 12), complex)
    h_hat[[80, 104], 0] = h_hat[[80 + lag_taps, 104 + lag_taps], 1] = [[1], [0.4]]
    channel = uwa_file(h_hat=h_hat, fs_time=3.0)
    pairs = replay(channel, snr_db=(25, 25), passes=1, noise="white", jobs=1)
    assert set(pairs.hydrophone) == {0, 1}
    assert pairs.ber.max() == 0
