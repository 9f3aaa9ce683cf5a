import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from uwadata.errors import UserError
from uwadata.formats.storage import read_dataset
from uwasim.campaigns.simulation import Simulation, simulate, simulate_to_file

ONE_STILL_PATH = {
    "arrivals": [{"delay_s": 1e-6, "amplitude_re": 1e-3}],
    "reverberation.level_db": -100,
    "transducer": {"level_db": 140},
    "receive_filter": {},
    "noise.excess_db": 0,
    "sea.wind_m_s": 4,
}


def command_after(setup):
    """`uwabench simulate` in a new process that first runs `setup`."""
    return [sys.executable, "-c", f"{setup}; from uwabench.cli.app import main; main()", "simulate"]


def few(scenario="space08-sim", packets=3, **options):
    return simulate(scenario, packets=packets, jobs=1, **options)


def test_rows_carry_labels_positions_link_facts_and_provenance():
    data = few(seed=4)
    assert data.cir.shape == (120, 256)
    assert np.array_equal(data.ber, data.n_errors / 1344)
    assert len({*zip(data.packet, data.block, data.hydrophone, strict=True)}) == 120
    assert data.time_s.max() == pytest.approx(2 * 7200 + 19 * 1264 / 9765.625)
    assert data.has_waveform_features
    assert (data.provenance.kind, data.provenance.seed) == ("simulated", 4)


def test_data_depend_on_seed_and_packet_number_alone(tmp_path):
    serial = few(packets=45)
    simulate_to_file("space08-sim", tmp_path / "x.h5", packets=45, jobs=2)
    stored = read_dataset(tmp_path / "x.h5")
    assert (stored.checksum, stored.identity) == (serial.checksum, serial.identity)
    alone = Simulation.of("space08-sim").packets(range(31, 32))
    assert np.array_equal(alone.cir, serial.cir[serial.packet == 31])
    assert not np.array_equal(few(seed=1).cir, few().cir)


def test_the_suffix_chooses_the_format(tmp_path):
    simulate_to_file("space08-sim", tmp_path / "x.mat", packets=3, jobs=1)
    assert np.array_equal(scipy.io.loadmat(tmp_path / "x.mat")["cir"], few().cir)


def test_a_dask_cluster_gives_the_same_data():
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        spread = simulate("space08-sim", packets=45, cluster=cluster.scheduler_address)
    assert spread.checksum == few(packets=45).checksum


def test_the_oracle_changes_nothing_else_and_is_off_by_counting_noise():
    plain, full = few("ice-sim"), few("ice-sim", oracle=True)
    assert np.array_equal(plain.cir, full.cir)
    assert np.array_equal(plain.ber, full.ber)
    binomial = np.sqrt(full.ber_oracle / full.n_bits).mean()
    assert 0.8 * binomial < np.std(full.ber - full.ber_oracle) < 2.5 * binomial


def test_snr_follows_the_sonar_equation():
    noise_db = 10 * np.log10(
        np.mean(10**6.5 * (f := np.linspace(8.117, 17.883)) ** 2 / (f + 0.4) ** 4)
    )
    expected_db = 140 - 60 - noise_db - 10 * np.log10(9765.625)
    data = few(settings=ONE_STILL_PATH | {"transducer": {"level_db": 160}})
    assert data.conditions["snr_db"].mean() == pytest.approx(expected_db + 20, abs=0.1)
    assert data.time_snr_db.mean() == pytest.approx(expected_db + 20 - 0.51, abs=0.3)  # 1024/1152
    pascals = np.sqrt(np.sum(np.abs(data.cir) ** 2, axis=1).mean() * 928 / 1024)
    assert 20 * np.log10(pascals * 1e6) == pytest.approx(100, abs=0.3)


def test_whole_chain_approaches_the_awgn_curve():
    """A flat band, and an estimate that adds 1/32 of the noise."""
    narrow = {"modem.carrier_hz": 5e4, "modem.bandwidth_hz": 1000, "modem.guard_s": 0.1}
    short = {"modem.lead_taps": 4, "modem.equaliser_share": 1 / 32, "modem.offset_search": 0.05}
    data = few(packets=10, settings=ONE_STILL_PATH | narrow | short | {"noise.snr_db": 6})
    snr = 10**0.6 * 1024 / 928 * 1024 / 1032 / (1 + 1 / 32)
    assert data.conditions["snr_db"].mean() == pytest.approx(6, abs=0.02)
    assert data.ber.mean() == pytest.approx(norm.sf(np.sqrt(snr)), rel=0.15)


@pytest.mark.parametrize("short", [{"modem.guard_s": 0.001}, {"modem.bandwidth_hz": 500}])
def test_a_guard_shorter_than_the_lead_costs_nothing_on_one_path(short):
    clean = {"noise.snr_db": 40, "modem.constellation": "16qam", "modem.blocks": 3}
    data = few(settings=ONE_STILL_PATH | clean | short)
    assert data.ber.mean() < 1e-3
    assert set(np.abs(data.cir).argmax(axis=1)) == {32}


def test_a_range_at_which_nothing_could_be_heard_is_refused():
    with pytest.raises(UserError, match="The water absorbs"):
        few(settings={"arrivals": [{"delay_s": 400, "amplitude_re": 1e-6}]})


def test_blocks_of_a_packet_are_correlated_and_packets_are_not():
    data = few(packets=20, settings={"geometry.hydrophones": 1, "sea.wind_m_s": 3})
    taps = data.cir[:, 40:128] / np.linalg.norm(data.cir[:, 40:128], axis=1, keepdims=True)
    likeness = np.abs(np.vecdot(taps[1:], taps[:-1]))
    within = data.packet[1:] == data.packet[:-1]
    assert likeness[within].mean() > 0.8
    assert likeness[~within].mean() < likeness[within].mean() - 0.2


def test_the_receiver_removes_the_platforms_speed():
    paired = {"draws": "pair", "sea.wind_m_s": 3}
    still, moving = (
        few(packets=6, settings={"motion.speed_m_s": speed, **paired}).ber.mean()
        for speed in (0, 2)
    )
    assert still < moving < still + 0.03


@pytest.mark.parametrize("spacing_m", [3.75, 40])
def test_each_hydrophone_of_a_long_array_is_timed_on_its_own(spacing_m):
    """The sound comes from straight above, and takes up to 400 ms to cross the array."""
    depths = {"water_depth_m": 5000, "source_depth_m": 2000, "receiver_depth_m": 2600}
    array = {"geometry": {**depths, "range_m": 50, "hydrophones": 16, "spacing_m": spacing_m}}
    clean = {"noise.snr_db": 25, "reverberation.level_db": -25, "modem.blocks": 3}
    data = few(packets=1, settings=array | clean)
    assert data.ber.max() == 0
    assert set(np.abs(data.cir).argmax(axis=1)) == {32}


@pytest.mark.parametrize("speed_m_s", [-10, 10])
@pytest.mark.parametrize("blocks", [1, 200])
def test_the_chirps_find_the_greatest_speed(speed_m_s, blocks):
    moving = {"motion.speed_m_s": speed_m_s, "modem.blocks": blocks, "noise.snr_db": 20}
    data = few(packets=1, settings=ONE_STILL_PATH | moving)
    assert data.ber.max() == 0
    assert set(np.abs(data.cir).argmax(axis=1)) <= set(range(31, 36))  # a stretched chirp smears


def test_packets_of_different_modems_share_a_dataset():
    settings = {"modem.subcarriers": [400, 1000], "modem.blocks": [1, 4], "weather_packets": 0}
    data = few(packets=4, settings=settings)
    assert len(set(data.n_taps)) == 4
    assert np.array_equal(np.count_nonzero(data.cir, axis=1), data.n_pilots)
    alone = Simulation.of("space08-sim", settings=settings).packets(range(2, 3))
    assert np.array_equal(data.cir[data.packet == 2, : alone.n_taps[0]], alone.cir)


def test_the_response_shapes_the_band():
    data = few(settings=ONE_STILL_PATH | {"transducer": {"level_db": 190, "tilt_db": 24}})
    level_db = 10 * np.log10(np.mean(np.abs(np.fft.fft(data.cir)) ** 2, axis=0))
    assert np.polyfit(np.fft.fftfreq(256), level_db, 1)[0] == pytest.approx(24, abs=0.3)


@pytest.mark.parametrize("settings", [{"arrivals": []}, {"transducer.level_db": 20}])
def test_a_packet_that_is_not_heard_stays_in_the_data(settings):
    data = few(settings=settings)
    assert len(data) == 120
    assert data.ber.mean() == pytest.approx(0.5, abs=0.01)


@given(
    st.fixed_dictionaries(
        {},
        optional={
            "geometry.range_m": st.floats(0, 3000),
            "sea.wind_m_s": st.floats(0, 30),
            "motion.speed_m_s": st.floats(-10, 10),
            "noise.alpha": st.floats(1.1, 2),
            "noise.snr_db": st.floats(-40, 100),
            "modem.guard_s": st.floats(0, 0.2),
            "modem.subcarriers": st.integers(300, 2100),
            "reverberation.level_db": st.floats(-400, 10),
            "bottom.speed_m_s": st.floats(1400, 4000),
        },
    )
)
def test_any_allowed_settings_give_finite_rows(settings):
    data = few(packets=1, settings=settings | {"modem.blocks": 2})
    assert data.ber.max() < 0.7
    assert np.isfinite(data.conditions["snr_db"]).all()


def test_too_much_is_refused_before_it_is_allocated():
    with pytest.raises(UserError, match="stream them to a file"):
        few(packets=1_000_000)
    huge = {"modem.blocks": 200, "modem.subcarriers": 16_384, "geometry.spacing_m": 0.01}
    with pytest.raises(UserError, match="more than 512 MiB"):
        few(settings=huge | {"geometry.hydrophones": 64})


def test_command_writes_the_file_and_spares_its_input(cli, tmp_path):
    done = cli(
        "simulate",
        "kwaug14-sim",
        "-o",
        tmp_path / "x.h5",
        "--packets",
        2,
        "--set",
        "sea.wind_m_s=7",
    )
    assert "40 simulated rows" in done.out
    assert set(read_dataset(tmp_path / "x.h5").conditions["wind_m_s"]) == {7}
    cast = tmp_path / "cast.h5"
    cast.write_text("0 1500\n10 1490\n")
    refused = cli("simulate", "kwaug14-sim", "-o", cast, "--set", f"water.profile={cast}")
    assert "also an input" in refused.err
    assert cast.read_text() == "0 1500\n10 1490\n"


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_leaves_the_old_file(tmp_path, stop):
    output = tmp_path / "x.h5"
    simulate_to_file("space08-sim", output, packets=1)
    old = output.read_bytes()
    arguments = ["space08-sim", "-o", output, "--packets", "1000", "--jobs", "1"]
    as_in_a_terminal = "import signal as s; s.signal(s.SIGINT, s.default_int_handler)"
    with subprocess.Popen(
        [*command_after(as_in_a_terminal), *arguments], stderr=subprocess.PIPE, text=True
    ) as process:
        while process.poll() is None and sum(f.stat().st_size for f in tmp_path.iterdir()) < 1e6:
            time.sleep(0.02)
        process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert [(f.name, f.read_bytes()) for f in tmp_path.iterdir()] == [("x.h5", old)]


def test_a_full_disk_gives_one_message_and_no_file(tmp_path):
    command = command_after("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (10**6, 10**6))")
    done = subprocess.run(
        [*command, "space08-sim", "-o", tmp_path / "x.h5", "--packets", "60", "--jobs", "1"],
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "Error:" in done.stderr
    assert "Traceback" not in done.stderr
    assert not list(tmp_path.iterdir())


SMALL = {"modem.subcarriers": 128, "modem.blocks": 2, "modem.lead_taps": 4, "weather_packets": 0}


@pytest.mark.parametrize("rows_a_task", [1, 800])
def test_a_range_may_give_only_some_packets_an_unusual_receiver(tmp_path, monkeypatch, rows_a_task):
    monkeypatch.setattr("uwasim.campaigns.simulation._ROWS_A_TASK", rows_a_task)
    ranges = {"geometry.hydrophones": [1, 2], "modem.training_interval": [0, 1]}
    settings = {**SMALL, **ranges, "modem.nulls": 12, "modem.combiner": "mrc", "draws": "a"}
    simulate_to_file("harbour-sim", tmp_path / "mixed.h5", packets=8, settings=settings, jobs=1)
    data = read_dataset(tmp_path / "mixed.h5")
    assert set(data.n_combined) == {1, 2}
    assert (data.n_combined == data.conditions["geometry_hydrophones"]).all()
    assert set(data.estimate_age_s > 0) == {False, True}
    assert ((data.estimate_age_s > 0) == data.conditions["modem_training_interval"]).all()
