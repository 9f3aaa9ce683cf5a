"""Sounding against theory, on recordings computed from the probe's formula."""

import tracemalloc

import h5py
import numpy as np
import pytest
import soundfile
from scipy import io, signal

from uwadata.errors import UserError
from uwadata.formats.storage import read_dataset
from uwasim.campaigns.sounding.probe import Probe
from uwasim.campaigns.sounding.sound import sound

RATE, LOW, HIGH, LENGTH = 48_000, 10_000, 14_000, 0.1
BAND = HIGH - LOW
CHIRP = Probe.chirp(LOW, HIGH, LENGTH)
PATHS = {0.0: 0.05, 0.003: -0.1, 0.0105: 0.03}  # delay: gain; the first is not the strongest
CHIPS = np.random.default_rng(1).choice([-1, 1], 800)


def chirp(t, method="linear", start=LOW, stop=HIGH, length=LENGTH):
    wave = signal.chirp(np.clip(t, 0, length), start, length, stop, method)
    return wave * ((t >= 0) & (t < length))


def code(t):
    """200 ms of BPSK with sinc pulses."""
    inside = (t > -0.005) & (t < 0.205)
    wave = np.zeros_like(t)
    wave[inside] = np.sinc(BAND * t[inside, None] - np.arange(len(CHIPS))) @ CHIPS
    return 0.3 * wave * np.cos(2 * np.pi * 12_000 * t)


def heard(starts, seconds, probe=chirp, paths=PATHS, speed=0.0):
    t = np.arange(round(seconds * RATE)) / RATE
    scale = 1 + speed / 1500
    return sum(g * probe(scale * (t - t0) - delay) for t0 in starts for delay, g in paths.items())


def hiss(in_band_power, shape, seed=0):
    return np.random.default_rng(seed).normal(0, np.sqrt(in_band_power * RATE / 2 / BAND), shape)


@pytest.fixture
def wav(tmp_path):
    def write(samples, name="sea.wav", rate=RATE, subtype="FLOAT"):
        soundfile.write(tmp_path / name, samples, rate, subtype)
        return tmp_path / name

    return write


def assert_has_paths(cir, tolerance):
    first = abs(cir).argmax() - round(0.003 * BAND)
    assert 32 <= first <= 40
    taps = first + np.round(np.array(list(PATHS)) * BAND).astype(int)
    np.testing.assert_allclose(abs(cir[taps]), np.abs(list(PATHS.values())), atol=tolerance)
    assert abs(np.delete(cir, taps)).max() < tolerance


def test_each_transmission_and_channel_gives_the_channels_gains(wav):
    starts = np.array([0.0, 0.70013, 1.2, 1.9])
    samples = np.stack([heard(starts, 2.1), 2 * heard(starts + 0.002, 2.1)], axis=1)
    data = sound(wav(samples), CHIRP)
    assert data.packet.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]
    assert data.hydrophone.tolist() == [0, 1] * 4
    np.testing.assert_allclose(data.time_s, np.add.outer(starts, [0, 0.002]).ravel(), atol=5e-4)
    for cir, hydrophone in zip(data.cir, data.hydrophone, strict=True):
        assert_has_paths(cir / (1 + hydrophone), 0.002)
    assert (data.provenance.kind, data.ber) == ("measured", None)
    facts = data.sample_rate_hz, data.carrier_hz, data.probe_bandwidth_hz, data.probe_duration_s
    assert [fact[0] for fact in facts] == pytest.approx([BAND, 12_000, BAND, LENGTH])


@pytest.mark.parametrize("speed", [-4.6, -1.0, 0.37, 3.0])
def test_doppler_is_removed_from_a_coded_probe(wav, speed):
    """At 3 m/s the carrier turns five times during this probe, and an unscaled filter fails."""
    probe = wav(code(np.arange(-2000, 12_000) / RATE), "probe.wav")
    data = sound(wav(heard([0.2], 0.7, code, speed=speed) + hiss(1e-6, 33_600)), probe)
    assert data.conditions["closing_speed_m_s"] == pytest.approx([speed], abs=0.02)
    assert data.probe_bandwidth_hz == pytest.approx([BAND], rel=0.02)
    assert np.linalg.norm(data.cir) == pytest.approx(np.linalg.norm(list(PATHS.values())), rel=0.02)


@pytest.mark.parametrize("speed", [-4.0, 2.5])
@pytest.mark.parametrize(
    ("method", "start", "stop"),
    [("linear", LOW, HIGH), ("linear", HIGH, LOW), ("hyperbolic", LOW, HIGH)],
)
def test_doppler_does_not_blur_a_long_chirp(wav, method, start, stop, speed):
    samples = heard([0.3, 1.4], 2.3, lambda t: chirp(t, method, start, stop, 0.5), speed=speed)
    data = sound(wav(samples + hiss(1e-5, len(samples))), Probe.chirp(start, stop, 0.5, method))
    assert len(data) == 2
    for cir in data.cir:
        assert_has_paths(cir, 0.004)


@pytest.mark.parametrize("length", [0.1, 0.4])
def test_noise_in_a_tap_is_reduced_by_the_processing_gain(wav, length):
    """A matched filter's gain is B T: the variance is N / (S B T), with S = 1/2 for a chirp."""
    samples = heard(0.1 + np.arange(12), 12, lambda t: chirp(t, length=length), {0.0: 0.1})
    data = sound(wav(samples + hiss(1e-3, len(samples))), Probe.chirp(LOW, HIGH, length))
    variance = np.mean(abs(data.cir[:, 64:]) ** 2)
    assert 10 * np.log10(variance / (1e-3 / (0.5 * BAND * length))) == pytest.approx(0, abs=0.5)


def test_a_probe_below_the_noise_is_found_among_snaps_and_a_tone(wav):
    starts = 0.2 + 0.5 * np.arange(20)
    samples = heard(starts, 10.2, paths={0.0: 0.01}, speed=1.5)
    samples += hiss(4 * 0.01**2 / 2, len(samples))  # -6 dB in band
    rng = np.random.default_rng(3)
    samples[rng.integers(len(samples), size=150)] += rng.choice([-0.9, 0.9], 150)
    samples += 0.02 * np.sin(2 * np.pi * 11_300 * np.arange(len(samples)) / RATE)
    np.testing.assert_allclose(sound(wav(samples), CHIRP).time_s, starts, atol=0.003)


@pytest.mark.parametrize("kind", ["silence", "hiss", "snaps", "pings", "gusts", "other chirp"])
def test_nothing_but_the_probe_is_a_transmission(wav, kind):
    t = np.arange(20 * RATE) / RATE
    noise = hiss(1e-6, len(t))
    samples = {
        "silence": lambda: 0 * t,
        "hiss": lambda: noise,
        "snaps": lambda: 1e-4 * np.random.default_rng(0).standard_cauchy(len(t)),
        "pings": lambda: noise + np.sin(2 * np.pi * 12_000 * t) * (t % 1 < 0.007),
        "gusts": lambda: noise * (1 + 100 * (t % 2 < 0.15)),
        "other chirp": lambda: noise + chirp(t % 1, start=HIGH, stop=LOW),
    }[kind]()
    with pytest.raises(UserError, match="No whole transmission"):
        sound(wav(samples), CHIRP)


def test_probes_sent_back_to_back_are_each_found(wav):
    starts = 0.05 + LENGTH * np.arange(40)
    data = sound(wav(heard(starts, 4.2) + hiss(1e-6, 201_600)), CHIRP)
    np.testing.assert_allclose(data.time_s, starts, atol=5e-4)


def test_late_echoes_and_cut_probes_are_not_transmissions(wav):
    samples = heard([-0.02, 0.5, 1.44], 1.5, paths={0.0: 0.1, 0.06: 0.07, 0.2: 0.02})
    assert sound(wav(samples), CHIRP).time_s == pytest.approx([0.5], abs=5e-4)


def test_a_stated_interval_tells_a_strong_echo_from_a_transmission(wav):
    recording = wav(heard([0.1, 1.1], 2, paths={0.0: 0.1, 0.4: 0.08}))
    assert sound(recording, CHIRP, min_interval_s=1).time_s == pytest.approx([0.1, 1.1], abs=5e-4)


def test_a_dead_channel_keeps_its_rows(wav):
    alive = heard([0.2], 0.6)
    data = sound(wav(np.stack([0 * alive, hiss(1e-6, len(alive)), alive], axis=1)), CHIRP)
    assert data.time_s == pytest.approx([0.2] * 3, abs=5e-4)
    assert abs(data.cir[:2]).max() < 1e-3


def test_a_probe_file_may_have_another_rate_silence_and_an_idle_channel(wav):
    sent = 0.5 * chirp(np.arange(-30_000, 50_000) / 96_000)
    probe = wav(np.stack([0 * sent, sent], axis=1), "probe.wav", 96_000, "PCM_16")
    data = sound(wav(0.5 * heard([0.2], 0.6), subtype="PCM_24"), probe)
    assert data.probe_duration_s == pytest.approx([LENGTH], rel=0.002)
    assert data.probe_bandwidth_hz == pytest.approx([BAND], rel=0.005)
    assert_has_paths(data.cir[0], 0.005)


def test_memory_does_not_grow_with_the_recording(wav):
    def peak_bytes(seconds):
        recording = wav(np.pad(heard([0.2], 0.6), (0, seconds * RATE)), subtype="PCM_16")
        tracemalloc.start()
        sound(recording, CHIRP)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return peak

    peak_bytes(2)  # the first call also imports
    assert peak_bytes(120) < 1.2 * peak_bytes(2)


def test_the_command_writes_a_dataset_of_the_stated_kind(cli, wav, tmp_path):
    recording, out = wav(heard([0.2, 0.7], 1)), tmp_path / "out.h5"
    probe = wav(chirp(np.arange(4800) / RATE), "probe.wav")
    for given in (["--chirp", LOW, HIGH, LENGTH], ["--probe", probe]):
        assert cli("sound", recording, *given, "--kind", "simulated", "-o", out).code == 0
        data = read_dataset(out)
        assert (len(data), data.provenance.kind) == (2, "simulated")
    for source in (recording, probe):
        assert "also an input" in cli("sound", recording, "--probe", probe, "-o", source).err
    assert "--probe" in cli("sound", recording, "-o", out).err


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda whole: whole[: len(whole) // 2], "truncated"),
        (lambda whole: whole[:20], "not a WAV"),
        (lambda whole: b"time,level\n0,1\n", "not a WAV"),
        (lambda whole: whole[:-4] + np.float32("nan").tobytes(), "NaN"),
    ],
)
def test_a_damaged_recording_is_refused(wav, damage, message):
    recording = wav(heard([0.2], 0.6))
    recording.write_bytes(damage(recording.read_bytes()))
    with pytest.raises(UserError, match=message):
        sound(recording, CHIRP)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda wav: sound("absent.wav", CHIRP), "no file"),
        (lambda wav: sound(wav(np.ones(9), rate=16_000), CHIRP), "nothing above 8000"),
        (lambda wav: sound(wav(np.ones(9)), CHIRP, taps=10**6), "taps"),
        (lambda wav: sound(wav(np.ones(9)), CHIRP, max_speed_m_s=np.nan), "speed"),
        (lambda wav: Probe.read(wav(np.zeros(99))), "silent"),
        (lambda wav: Probe.read(wav(np.sin(np.arange(9600)))), "product"),
        (lambda wav: Probe.read(wav(hiss(1, (999, 2)))), "differ"),
        (lambda wav: Probe.of(np.zeros(4800), RATE), "not all zero"),
        (lambda wav: Probe.of(CHIRP.samples + 0j, RATE), "real"),
        (lambda wav: Probe(CHIRP.samples, HIGH, LOW, HIGH), "half of its sample rate"),
        (lambda wav: Probe.chirp(10, 14, 0.1), "in Hz and seconds"),
        (lambda wav: Probe.chirp(LOW, HIGH, 100), "in Hz and seconds"),
        (lambda wav: Probe.chirp(LOW, HIGH, -1), "positive"),
    ],
)
def test_mistakes_are_named(wav, attempt, message):
    with pytest.raises(UserError, match=message):
        attempt(wav)


def test_an_array_serves_as_a_recording(tmp_path):
    io.savemat(tmp_path / "sea.mat", {"rx": heard([0.2], 0.6), "tx": heard([0], 0.1)})
    data = sound(tmp_path / "sea.mat", CHIRP, sample_rate_hz=RATE, variable="rx")
    assert_has_paths(data.cir[0], 0.002)


def test_a_file_of_cirs_is_not_taken_for_a_recording(tmp_path):
    io.savemat(tmp_path / "pairs.mat", {"fs": 48_000.0, "cir": np.ones((9, 100)) * 1j})
    with pytest.raises(UserError, match="For CIRs, use 'uwabench import'"):
        sound(tmp_path / "pairs.mat", CHIRP)


def test_a_long_echo_of_many_weak_paths_is_found_in_a_recording_of_any_length(wav):
    """No path holds more than a few percent of the energy, and data follow each probe."""
    rng = np.random.default_rng(4)
    paths = dict(zip(np.arange(60) / BAND, 0.01 * rng.choice([-1, 1], 60), strict=True))
    samples = heard([0.1, 0.6], 1, paths=paths) + hiss(1e-3, RATE)
    narrow = signal.butter(4, [11_000, 11_500], "bandpass", fs=RATE, output="sos")
    samples += signal.sosfilt(narrow, hiss(0.1, RATE, 1)) * (np.arange(RATE) / RATE % 0.5 > 0.25)
    assert len(sound(wav(samples), CHIRP)) == 2
    assert len(sound(wav(np.tile(samples, 20)), CHIRP)) == 40


@pytest.mark.parametrize("lags", [(0, 0.04), (0.3, 0, 0.11)])
def test_each_hydrophone_is_timed_on_its_own(wav, lags):
    starts = np.array([0.1, 1.0, 1.8])
    data = sound(wav(np.stack([heard(starts + lag, 2.4) for lag in lags], axis=1)), CHIRP)
    assert data.packet.tolist() == np.repeat(range(3), len(lags)).tolist()
    np.testing.assert_allclose(data.time_s, np.add.outer(starts, lags).ravel(), atol=5e-4)
    for cir in data.cir:
        assert_has_paths(cir, 0.002)


def test_hydrophones_that_miss_different_transmissions_stay_in_step(wav):
    samples = np.stack([heard([0.1, 1.1, 1.6], 2), heard([0.2, 0.7, 1.7], 2)], axis=1)
    data = sound(wav(samples + hiss(1e-6, samples.shape)), CHIRP)
    expected = np.add.outer([0.1, 0.6, 1.1, 1.6], [0, 0.1]).ravel()
    np.testing.assert_allclose(data.time_s, expected, atol=5e-4)
    assert np.flatnonzero(abs(data.cir).max(axis=1) < 0.01).tolist() == [2, 5]


def test_a_path_long_before_the_strongest_is_kept(wav):
    data = sound(wav(heard([0.2], 0.6, paths={0.0: 0.04, 0.045: 0.1})), CHIRP)
    assert data.time_s == pytest.approx([0.2], abs=5e-4)
    assert np.sort(abs(data.cir[0]))[-2:] == pytest.approx([0.04, 0.1], abs=0.002)


def test_each_hydrophone_has_its_own_speed(wav):
    probe = wav(code(np.arange(-2000, 12_000) / RATE), "probe.wav")
    samples = np.stack([heard([0.1], 0.4, code, speed=speed) for speed in (1.5, -2)], axis=1)
    speeds = sound(wav(samples), probe).conditions["closing_speed_m_s"]
    assert speeds == pytest.approx([1.5, -2], abs=0.02)


def m_sequence(n_bits):
    chips = signal.resample_poly(signal.max_len_seq(n_bits)[0] * 2.0 - 1, RATE // BAND, 1)
    return 0.6 * chips * np.cos(2 * np.pi * 12_000 * np.arange(len(chips)) / RATE)


def through_paths(sent):
    return sum(gain * np.roll(sent, round(delay * RATE)) for delay, gain in PATHS.items())


@pytest.mark.parametrize("cut", [False, True], ids=["whole", "cut"])
@pytest.mark.parametrize(
    ("period", "gap"),
    [
        (m_sequence(9), 0),
        (m_sequence(9), 301),
        (m_sequence(8), 0),
        (m_sequence(8), 9000),
        (chirp(np.arange(4800) / RATE), 0),
        (chirp(np.arange(1920) / RATE, length=0.04), 0),
    ],
    ids=["511", "511, short gaps", "255", "255, long gaps", "chirp", "short chirp"],
)
def test_a_train_of_probes_gives_the_channels_gains(wav, period, gap, cut):
    probe = Probe(period, RATE, LOW, HIGH)
    samples = through_paths(np.pad(np.tile(np.pad(period, (0, gap)), 6), 9600))
    if cut:
        samples = samples[9600 + len(period) * 2 // 3 : -9600 - gap - len(period) // 4]
    data = sound(wav(samples + hiss(1e-8, len(samples))), probe)
    assert len(data) == (4 if cut else 6)
    for cir in data.cir:
        assert_has_paths(cir, 0.002)


def test_a_train_has_the_processing_gain_of_one_probe_and_no_room_for_more_taps(wav):
    samples = 0.1 * np.pad(np.tile(chirp(np.arange(4800) / RATE), 20), 9600)
    recording = wav(samples + hiss(1e-3, len(samples)))
    variance = np.mean(abs(sound(recording, CHIRP).cir[:, 64:]) ** 2)
    assert 10 * np.log10(variance / (1e-3 / (0.5 * BAND * LENGTH))) == pytest.approx(0, abs=0.5)
    with pytest.raises(UserError, match="repeats every 400 taps"):
        sound(recording, CHIRP, taps=512)


def test_a_transducers_dispersion_is_not_taken_for_a_speed(cli, wav, tmp_path):
    """The top of the band comes 1 ms late, as it would at about -7 m/s. The CIR must keep that."""
    recording = wav(heard([0.2], 0.6, lambda t: chirp(t, length=0.101), {0.0: 0.1}))
    data = sound(recording, CHIRP)
    assert np.isnan(data.conditions["closing_speed_m_s"]).all()
    phase = np.unwrap(np.angle(np.fft.fftshift(np.fft.fft(data.cir[0]))))[32:-32]
    curvature = np.polyfit(np.arange(len(phase)) * BAND / data.cir.shape[1], phase, 2)[0]
    assert curvature == pytest.approx(-np.pi * 0.001 / BAND, rel=0.05)
    out = tmp_path / "out.h5"
    assert cli("sound", recording, "--chirp", LOW, HIGH, LENGTH, "-o", out).code == 0
    assert np.isnan(read_dataset(out).conditions["closing_speed_m_s"]).all()


@pytest.mark.parametrize("method", ["linear", "hyperbolic", "logarithmic"])
def test_a_short_sweep_of_many_octaves_gives_no_speed(wav, method):
    samples = heard([0.1], 0.4, lambda t: chirp(t, method, 500, 8000))
    data = sound(wav(samples + hiss(1e-8, len(samples))), Probe.chirp(500, 8000, LENGTH, method))
    assert np.isnan(data.conditions["closing_speed_m_s"]).all()


def test_a_diffuse_response_gives_a_long_chirp_no_speed(wav):
    rng = np.random.default_rng(0)
    sent = np.pad(chirp(np.arange(24_000) / RATE, length=0.5), 9600)
    samples = signal.fftconvolve(sent, 0.002 * rng.normal(size=2400) * np.hanning(2400))
    data = sound(wav(samples), Probe.chirp(LOW, HIGH, 0.5))
    assert np.isnan(data.conditions["closing_speed_m_s"]).all()


@pytest.mark.parametrize(
    ("subtype", "gain", "limits"),
    [
        ("PCM_U8", 1, (-1, 1)),
        ("PCM_24", 1, (-1, 1)),
        ("FLOAT", 7, (-1, 1)),
        ("PCM_16", 0.03, (-1, 1)),
        ("PCM_16", 0.3, (-9, 1)),
        ("PCM_16", 1e7, (-1e-8, 1e-8)),
    ],
)
def test_clipping_is_named_at_any_level(wav, subtype, gain, limits):
    clean = heard([0.1, 0.6], 1) + hiss(1e-6, RATE)
    dither = np.random.default_rng(0).triangular(-1, 0, 1, RATE) / 2**15
    samples = np.stack([clean, gain * np.clip(10 * clean, *limits) + dither], axis=1)
    recording = wav(samples, subtype=subtype)
    with pytest.raises(UserError, match=r"clipped in 2 of its 2 .* hydrophone 1 "):
        sound(recording, CHIRP)
    assert "2 of them clipped" in sound(recording, CHIRP, keep_clipped=True).provenance.description


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "FLOAT"])
@pytest.mark.parametrize("gain", [0.05, 0.999])
def test_snaps_and_crests_are_not_clipping(wav, subtype, gain):
    samples = heard([0.1, 0.6], 1, paths={0.0: gain})
    for snap in (5500, 7000, 9000):
        samples[snap : snap + 30] = np.resize([1, 1, -1, -1], 30)
    assert len(sound(wav(samples, subtype=subtype), CHIRP)) == 2


def test_a_rare_clipped_transmission_is_left_out(wav):
    one = heard([0.1], 0.4)
    data = sound(wav(np.concatenate([*[one] * 10, np.clip(10 * one, -1, 1)])), CHIRP)
    assert len(data) == 10
    assert "leaving out 1 more for clipping" in data.provenance.description


def test_the_chirps_of_a_real_packet_are_found(shared, wav):
    with h5py.File(shared / "measured" / "test_rece_data_173048_1472.mat") as file:
        samples = max(file.values(), key=np.size)[()]
    data = sound(wav(samples.ravel(), rate=256_000), Probe.chirp(19_000, 29_000, 0.05))
    assert len(data) == 7
    np.testing.assert_allclose(np.diff(data.time_s[:4]), 0.25, atol=0.01)
