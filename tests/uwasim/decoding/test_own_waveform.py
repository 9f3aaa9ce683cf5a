"""`waveform`, an independent passband channel, and `decode`."""

import numpy as np
import pytest
import soundfile
from scipy import special

from uwabench import UserError, decode, load, waveform
from uwasim import Modem

RATE = 24_000
KEYS = {"carrier_hz": 6000, "bandwidth_hz": 4000, "subcarriers": 256, "nulls": 24}
MODEM = Modem(**KEYS, guard_s=0.0151, blocks=6, lead_taps=8, chirp_s=0.064)
STRAIGHT = [(0, 1.0)]


@pytest.fixture(scope="module")
def packets(tmp_path_factory):
    """Six, with half of a gap on each side."""
    path = tmp_path_factory.mktemp("played") / "tx.wav"
    waveform(MODEM, path, rate_hz=RATE, packets=6)
    return soundfile.read(path)[0].reshape(6, -1)


@pytest.fixture
def play(tmp_path):
    def play(modem, n_packets, rate_hz=RATE, **options):
        waveform(modem, tmp_path / "tx.wav", rate_hz=rate_hz, packets=n_packets, **options)
        return soundfile.read(tmp_path / "tx.wav")[0]

    return play


def by_packet(data, hydrophone=0):
    return data.ber[data.hydrophone == hydrophone].reshape(len(set(data.packet)), -1).mean(axis=1)


def blocks_of(packet):
    start = np.flatnonzero(packet)[0]
    ends = np.array(MODEM.exact_layout.blocks)[[0, -1]] + [0, MODEM.subcarriers]
    return slice(*(start + ends * RATE / MODEM.bandwidth_hz).astype(int))


@pytest.mark.parametrize("guard", ["zeros", "cyclic"])
def test_white_noise_at_another_rate_gives_the_ber_of_theory(play, water, wav, guard):
    """QPSK with a least-squares estimate, whose error is Gaussian (Proakis, appendix C)."""
    settings = {"subcarriers": 1024, "nulls": 0, "equaliser_share": 0.25, "offset_search": 0}
    modem = MODEM.model_copy(update={**settings, "guard": guard, "guard_s": 0.016, "blocks": 12})
    sent, snr = play(modem, 3), 10**0.7
    first = np.flatnonzero(sent)[0] + round(6 * modem.layout.blocks[0])
    noise = np.sqrt(np.mean(sent[first : first + 6 * 1024] ** 2) / snr * 22_050 / 4000)
    data = decode(wav(water(sent, RATE, 44_100, STRAIGHT, noise=noise), 44_100), modem)

    snr *= 1024 / modem.window_samples  # the guard's noise is added to the block
    errors = np.random.default_rng(0).normal(0, (0.125 / snr) ** 0.5, (100_000, 2)) @ [1, 1j]
    margin = np.cos(np.angle(1 + errors) + np.pi / 4) * np.sqrt(2 * snr)
    assert data.ber.mean() == pytest.approx(special.ndtr(-margin).mean(), rel=0.1)
    assert data.provenance.kind == "measured"


@pytest.mark.parametrize(
    "keys",
    [
        {"postambles": 0},
        {"preambles": 3, "postambles": 2, "guard": "cyclic", "constellation": "16qam"},
        {"training_interval": 2, "chirp_hz": (8500, 3500), "chirp_s": 0.05},
        {
            "chirp_s": None,
            "preamble": [(c, 0) for c in np.random.default_rng(0).choice([-1, 1], 255)],
        },
        {"subcarriers": 8, "training_interval": 1, "nulls": 0, "lead_taps": 1},
    ],
)
def test_any_modem_is_decoded_at_speed(play, water, wav, keys):
    modem = MODEM.model_copy(update=keys)
    paths = [(0, 1.0), (0.0002, 0.3)]
    data = decode(wav(water(play(modem, 2, seed=4), RATE, 32_000, paths, 5), 32_000), modem, seed=4)
    assert by_packet(data) == pytest.approx([0, 0], abs=0.01)
    assert data.conditions["closing_speed_m_s"] == pytest.approx(5, abs=0.1)


def test_the_file_has_gaps_and_headroom_and_keeps_to_its_band(packets):
    assert abs(packets).max() == pytest.approx(0.78, abs=0.06)
    assert not packets[:, : RATE // 3].any()
    assert not np.array_equal(*packets[:2])
    power = abs(np.fft.rfft(packets)) ** 2
    outside = abs(np.fft.rfftfreq(packets.shape[1], 1 / RATE) - 6000) > 2200
    assert power[:, outside].sum() < 0.002 * power.sum()


def test_packets_are_found_in_any_order_among_snaps_a_tone_and_late_echoes(packets, water, wav):
    rng = np.random.default_rng(1)
    pieces = [np.pad(packets[n], (0, rng.integers(RATE))) for n in (4, 5, 0, 3)]
    sent = np.concatenate([packets[3, -RATE * 2 // 3 :], *pieces, packets[1, : RATE * 2 // 3]])
    heard = water(sent, RATE, None, [(0, 1.0), (0.001, 0.5), (0.2, 0.15)], -5)[: len(sent)]
    heard[rng.integers(len(heard), size=40)] += 2
    heard += 0.02 * np.sin(2 * np.pi * 6543 / RATE * np.arange(len(heard)))
    data = decode(wav(heard, RATE), MODEM)
    assert by_packet(data) == pytest.approx([0] * 4, abs=0.05)
    assert "4 packets found" in data.provenance.description
    assert "2 packets cut" in data.provenance.description


def test_a_packet_that_fails_stays_and_one_without_its_postamble_is_decoded(packets, water, wav):
    sent, blocks = packets[:5].copy(), blocks_of(packets[0])
    sent[1, blocks] = np.random.default_rng(0).normal(0, 0.2, sent[1, blocks].shape)
    sent[2, blocks.stop :] = 0
    sent[4, blocks.start :] = 0
    data = decode(wav(water(np.pad(sent.ravel(), (0, RATE)), RATE, speed_m_s=2), RATE), MODEM)
    assert by_packet(data) == pytest.approx([0, 0.5, 0, 0, 0.5], abs=0.04)


def test_a_late_echo_of_a_postamble_is_no_packet(packets, water, wav):
    heard = water(np.pad(packets[0], (0, 2 * RATE)), RATE, None, [(0, 1.0), (0.65, 0.3)])
    assert by_packet(decode(wav(heard, RATE), MODEM, kind="simulated")).tolist() == [0]


@pytest.mark.parametrize("postambles", [0, 1])
def test_a_training_block_lasts_at_speed_as_theory_says(play, water, wav, postambles):
    keys = {"subcarriers": 64, "nulls": 6, "guard": "cyclic", "guard_s": 0.004}
    modem = Modem(**KEYS | keys, training_interval=10, blocks=10, postambles=postambles)
    sent, snr = play(modem, 4), 10.0
    first = np.flatnonzero(sent)[0] + round(0.09 * RATE)  # in the first packet's blocks
    density = np.mean(sent[first : first + RATE // 5] ** 2) / (4000 * 58 / 64) / snr
    data = decode(
        wav(water(sent, RATE, None, STRAIGHT, 2.3, (density * RATE / 2) ** 0.5), RATE), modem
    )
    assert data.ber.mean() == pytest.approx(special.erfc((snr / 1.5 / 2) ** 0.5) / 2, abs=0.004)
    assert data.conditions["closing_speed_m_s"] == pytest.approx(2.3, abs=0.05)


def test_a_packet_whose_channel_changes_after_its_training_block_stays(play, water, wav):
    modem = Modem(**KEYS, guard_s=0.015, training_interval=2, blocks=2)
    sent = play(modem, 2)
    data_begin = np.flatnonzero(sent)[0] + round((0.064 + 2 * 0.079) * RATE) - 20
    sent[data_begin : data_begin + 4000] = np.roll(sent[data_begin : data_begin + 4000], 60)
    assert decode(wav(water(sent, RATE), RATE), modem).ber == pytest.approx([0.5, 0], abs=0.06)


def test_the_best_of_many_payloads_does_not_flatter_short_packets_that_failed(play, water, wav):
    modem = Modem(**{**KEYS, "subcarriers": 64, "nulls": 0}, guard_s=0.004, blocks=1)
    sent = play(modem, 12).reshape(12, -1)
    start = np.flatnonzero(sent[0])[0] + 6 * 300
    sent[2:, start : start + 6 * 120] = 0
    data = decode(wav(water(sent.ravel(), RATE, paths=STRAIGHT, noise=0.01), RATE), modem)
    assert data.ber[:2].max() < 0.03
    assert data.ber[2:].mean() == pytest.approx(0.5, abs=0.045)


def test_channels_hear_at_their_own_times_and_a_deaf_one_is_left_out(packets, water, wav):
    near = water(np.pad(packets[:4].ravel(), (0, RATE)), RATE)
    missing = packets[:4] * [[1], [0], [1], [1]]
    far = water(np.pad(missing.ravel(), (RATE, 0)), RATE, seed=1)  # most of a packet's period
    path = wav([near, np.zeros(9), far], RATE, "array.flac")
    data = decode(path, MODEM)
    assert set(data.hydrophone) == {0, 2}
    assert by_packet(data, 0) == pytest.approx([0] * 4, abs=0.01)
    assert by_packet(data, 2) == pytest.approx([0, 0.5, 0, 0], abs=0.04)
    assert "hydrophone 1" in data.provenance.description
    combined = decode(path, MODEM, settings={"modem.combiner": "mrc"})
    assert set(combined.n_combined) == {2}
    assert combined.ber.mean() < 0.01


def test_a_folder_of_arrays_is_read_in_the_order_of_its_numbers(packets, water, tmp_path, cli):
    (folder := tmp_path / "trial").mkdir()
    np.save(folder / "part-2.npy", 30_000 * water(packets[2], RATE))
    np.savetxt(folder / "part-10.txt", water(packets[3], RATE, noise=0.15), "%.5f")
    np.save(folder / "part-11.npy", water(0 * packets[3], RATE))
    (folder / "notes.txt").write_text("Calm, with some rain\n")
    toml = tmp_path / "modem.toml"
    keys = MODEM.model_dump(exclude_unset=True)
    toml.write_text("[modem]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items()))
    command = ["decode", folder, "--modem", toml, "-o", folder / "pairs.h5"]
    assert "--sample-rate" in cli(*command).err
    printed = cli(*command, "--sample-rate", RATE).out
    assert "2 packets found in 3 recordings. Left out: 1 recording with no packet." in printed
    assert "Not read: notes.txt." in printed
    data = load(folder / "pairs.h5")
    assert decode(folder, MODEM, rate_hz=RATE).checksum == data.checksum
    assert by_packet(data)[0] == 0 < by_packet(data)[1]
    assert data.time_s[6] - data.time_s[0] == pytest.approx(packets.shape[1] / RATE, abs=0.01)
    with pytest.raises(UserError, match="given twice"):
        decode([folder, folder / "part-2.npy"], MODEM)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seed": 1}, "pilots fit, but the bits .* seed"),
        ({"settings": {"modem.constellation": "bpsk"}}, "pilots fit, but the bits"),
        ({"settings": {"modem.blocks": 4}}, "pilots fit, but the bits"),
        ({"settings": {"modem.carrier_hz": 6010}}, "pilots fit, but the bits"),
        ({"settings": {"modem.bandwidth_hz": 4004}}, "pilots fit, but the bits"),
        ({"settings": {"modem.pause_s": 0.081}}, "pilots fit, but the bits"),
        ({"settings": {"modem.pilot_spacing": 8}}, "neither the pilots nor the bits"),
        ({"settings": {"modem.chirp_hz": [8000, 4000]}}, "No packet was found"),
        ({"settings": {"modem.carrier_hz": 11_000}}, "holds nothing above 12000"),
        ({"seed": 0, "sent": "tx.wav"}, "not both"),
    ],
)
def test_a_wrong_seed_or_modem_is_named(packets, water, wav, options, cause):
    with pytest.raises(UserError, match=cause):
        decode(wav(water(packets[:2].ravel(), RATE), RATE), MODEM, **options)


def test_a_poor_link_is_accepted(packets, water, wav):
    data = decode(wav(water(packets.ravel(), RATE, noise=0.55), RATE), MODEM)
    assert len(by_packet(data)) == 6
    assert 0.33 < data.ber.mean() < 0.45


def test_clipping_is_refused_unless_it_is_asked_for(packets, water, wav):
    path = wav(water(packets[:2].ravel(), RATE).clip(-0.25, 0.25), RATE)
    with pytest.raises(UserError, match="clipped in 2 of its 2"):
        decode(path, MODEM)
    assert "2 of them clipped" in decode(path, MODEM, keep_clipped=True).provenance.description


def test_the_played_file_itself_is_not_called_measured(tmp_path, cli):
    sent, pairs = tmp_path / "tx.wav", tmp_path / "pairs.h5"
    short = ["--set", "modem.blocks=2", "--set", "modem.code_rate=1/2"]
    assert "at 48000 Hz" in cli("waveform", "space08-sim", "-o", sent, "--packets", 1, *short).out
    assert (
        "2 simulated rows" in cli("decode", sent, "--modem", "space08-sim", "-o", pairs, *short).out
    )
    assert load(pairs).block_failed.tolist() == [0, 0]


def test_a_cable_and_the_played_file_are_left_out_of_measured_data(packets, water, wav):
    sent = packets[0]
    folder = wav([sent, water(sent, RATE)], RATE, "trial/with-cable.wav").parent
    wav(sent, RATE, "trial/tx.wav")
    data = decode(folder, MODEM)
    assert (data.provenance.kind, data.hydrophone.tolist()) == ("measured", [1] * 6)
    assert "2 tracks with the signal as it was played" in data.provenance.description


def test_waveform_refuses_what_it_cannot_write_and_loses_no_recording(wav, tmp_path):
    recording = wav(np.ones(100), RATE)
    for output, options, cause in [
        (recording, {}, "would be lost"),
        (tmp_path / "tx.mp3", {}, "must end in"),
        (tmp_path / "tx.wav", {"rate_hz": 16_000}, "holds nothing above"),
        (tmp_path / "tx.wav", {"seed": -1}, "0 or more"),
        (tmp_path / "tx.wav", {"packets": 10**6}, "too many"),
        (tmp_path / "tx.wav", {"settings": {"modem.chirp_s": 0.004}}, "cannot be searched"),
    ]:
        with pytest.raises(UserError, match=cause):
            waveform(MODEM, output, **options)
    assert [*tmp_path.iterdir()] == [recording]


def test_a_full_disk_gives_one_message_and_no_waveform(tmp_path, monkeypatch):
    def fail(*args):
        raise soundfile.LibsndfileError(2)

    monkeypatch.setattr(soundfile.SoundFile, "write", fail)
    with pytest.raises(OSError, match="disk is full"):
        waveform(MODEM, tmp_path / "tx.wav", packets=1)
    assert not [*tmp_path.iterdir()]
