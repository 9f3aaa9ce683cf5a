"""Someone else's OFDM, from their transmitted waveform or their symbols."""

import re
from dataclasses import replace

import numpy as np
import pytest
import scipy.io

from uwabench import UserError, decode
from uwadata.formats.recordings import open_recording
from uwasim import Modem
from uwasim.campaigns.decoding import evidence
from uwasim.campaigns.decoding.decode import read_sent
from uwasim.campaigns.decoding.labelling import decode_recording, find_preambles
from uwasim.link.synchronisation import synchronise

RATE = 24_000
CHIRP = {"chirp_s": 0.05, "chirp_hz": (8410, 3610), "pause_s": 0.05, "postambles": 0}
MEASURED = """
[modem]
carrier_hz = 24000
bandwidth_hz = 8000
guard_s = 0.025
chirp_s = 0.05
chirp_hz = [19000, 29000]
preambles = 4
preamble_interval_s = 0.25
pause_s = 0.736
lead_taps = 37
equaliser_share = 0.4685
carrier_map = {{ file = '{folder}/subcarriers.npz', order = "fft", leave_out = [144, 0] }}
"""


@pytest.fixture
def heard(water, wav):
    def heard(other, packets, speed_m_s=0.0, **options):
        paths = [(0, 1.0), (0.0005, 0.4)]
        return wav(water(other.train(packets), RATE, 32_000, paths, speed_m_s, **options), 32_000)

    return heard


def by_packet(data):
    return data.ber.reshape(len(set(data.packet)), -1).mean(axis=1)


@pytest.mark.parametrize(
    "kind",
    [
        {"constellation": "16qam", "roll_off": 0.25, "changing_pilots": True, "chirps": (3, 2)},
        {"cyclic": True, "guard": 32, "coded": True, "restarts": True, "used": (0, None)},
        {"training": True, "restarts": True, "constellation": "bpsk", "blocks": 3, "pause": 20},
        {"training": True, "cyclic": True, "blocks": 2, "chirps": (1, 1)},
        {"training": True, "cyclic": True, "constellation": "16qam", "restarts": True},
    ],
)
def test_a_waveform_tells_its_preamble_times_pilots_and_bits(foreign, heard, wav, kind):
    other = foreign(**kind)
    packets = [other.packet(other.symbols(seed)) for seed in (0, 1)]
    sent = wav(other.train(packets), RATE)
    data = decode(heard(other, packets[::-1], -4), Modem(**other.keys), sent=sent)
    assert by_packet(data) == pytest.approx([0, 0], abs=0.025)
    n_data = np.count_nonzero(other.symbols()[-1]) * (other.blocks if other.training else 0.75)
    assert data.n_bits[0] == n_data * {"bpsk": 1, "qpsk": 2, "16qam": 4}[other.constellation]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"subcarriers": 100}, "no block of 100 subcarriers"),
        ({"guard_s": 0.012}, r"0\.006\d* s apart"),
        ({"blocks": 5}, "has 8 blocks"),
        ({"constellation": "bpsk"}, "are qpsk"),
    ],
)
def test_a_waveform_that_does_not_fit_the_modem_says_how(foreign, wav, keys, cause):
    other = foreign()
    sent = wav(other.packet(other.symbols()), RATE)
    with pytest.raises(UserError, match=cause):
        decode(sent, Modem(**other.keys | keys), sent=sent)


@pytest.mark.parametrize(
    ("kind", "save"),
    [
        ({}, lambda path, grid: np.savetxt(path / "sent.txt", grid.reshape(-1, 128))),
        (
            {"changing_pilots": True, "constellation": "16qam"},
            lambda path, grid: np.save(path / "sent.npy", np.fft.ifftshift(grid, -1) * (2 + 5j)),
        ),
        (
            {"training": True, "restarts": True, "blocks": 3},
            lambda path, grid: scipy.io.savemat(path / "sent.mat", {"X": grid.T}),
        ),
    ],
)
def test_the_recording_proves_the_order_of_symbols(foreign, heard, tmp_path, kind, save):
    other = foreign(**kind)
    grids = np.array([other.symbols(seed) for seed in (0, 1)])
    save(tmp_path, grids)
    modem = Modem(**other.keys | CHIRP | {"blocks": other.blocks})
    data = decode(heard(other, [*map(other.packet, grids)], 3), modem, sent=[*tmp_path.glob("s*")])
    assert by_packet(data) == pytest.approx([0, 0], abs=0.025)
    assert data.n_pilots[0] == (116 if other.training else 29)


@pytest.mark.parametrize("postambles", [0, 1])
def test_a_rough_pause_and_postambles_that_were_not_described(foreign, heard, tmp_path, postambles):
    other = foreign(chirps=(1, 1), pause=260)
    np.save(tmp_path / "sent.npy", other.symbols()[:6])  # the last blocks are not known
    recording = heard(other, [other.packet(other.symbols())] * 2, 2)
    modem = Modem(**other.keys | CHIRP | {"postambles": postambles})
    data = decode(recording, modem, sent=tmp_path / "sent.npy")
    assert by_packet(data) == pytest.approx([0, 0], abs=0.025)
    late_ms = re.findall(r"begin ([\d.]+) ms later", data.provenance.description)[0]
    assert float(late_ms) == pytest.approx(15, abs=0.3)


def test_no_packet_is_lost_to_fading_when_only_its_first_blocks_are_known(foreign, heard, tmp_path):
    other = foreign()
    np.save(tmp_path / "sent.npy", other.symbols()[:5])
    packet = other.packet(other.symbols())
    faded = [packet * np.where(np.arange(len(packet)) < 1300, 1, gain) for gain in (1, 0.3, 2, 0.5)]
    data = decode(heard(other, faded), Modem(**other.keys | CHIRP), sent=tmp_path / "sent.npy")
    assert by_packet(data) == pytest.approx([0] * 4, abs=0.025)


@pytest.mark.parametrize("seed", range(2))
def test_a_waveform_of_16qam_on_a_few_subcarriers_is_read_whole(foreign, wav, seed):
    other = foreign(12, 4, cyclic=True, blocks=30, constellation="16qam", used=(0, None))
    symbols = other.symbols(seed)
    symbols[:, ::4] /= 1.3
    (sent,) = read_sent(wav(other.packet(symbols), RATE), Modem(**other.keys | {"lead_taps": 0}))
    read = np.fft.fftshift(sent.payloads[0].symbols, axes=-1)
    assert read == pytest.approx(symbols * np.sign(np.vecdot(symbols, read))[:, None], abs=0.15)


def test_pilots_on_every_other_subcarrier_do_not_pass_for_the_data(foreign, tmp_path):
    other = foreign(constellation="16qam")
    symbols = other.symbols()
    symbols[:, 6:-6:2] = np.random.default_rng(0).choice([-1, 1], (8, 58))
    np.save(tmp_path / "sent.npy", symbols)
    readings = read_sent(tmp_path / "sent.npy", Modem(**other.keys | CHIRP, pilot_spacing=2))
    assert {reading.modem.constellation for reading in readings} == {"16qam"}


def test_packets_with_pilots_of_their_own_are_not_each_tried_with_all(
    foreign, heard, tmp_path, monkeypatch
):
    other, calls = foreign(blocks=2), []
    grids = np.random.default_rng(0).choice([1, -1, 1j, -1j], (12, 2, 128))
    np.save(tmp_path / "sent.npy", grids)
    monkeypatch.setattr(evidence, "synchronise", lambda *a: calls.append(1) or synchronise(*a))
    recording, modem = heard(other, [*map(other.packet, grids)]), Modem(**other.keys | CHIRP)
    sent = read_sent(tmp_path / "sent.npy", modem)[1]
    with open_recording(recording) as audio:
        packets = decode_recording(audio, sent, find_preambles(audio, sent)).packets
    assert [p.reception.columns["ber"].mean() for p in packets] == pytest.approx([0] * 12, abs=0.05)
    assert len(calls) < 36  # of up to 144


def test_wrong_symbols_or_a_wrong_guard_give_no_file(foreign, heard, tmp_path):
    other, sent = foreign(), tmp_path / "sent.npy"
    recording = heard(other, [other.packet(other.symbols())] * 2)
    for symbols, keys, cause in [
        (other.symbols(1), {}, "another transmission"),
        (other.symbols(), {"guard_s": 0.007}, r"first \d of 8 blocks .* modem.guard_s"),
        (other.symbols() * np.where(np.arange(128) == 9, 1e6, 1), {}, "not symbols"),
        (other.symbols() * 1e300, {}, "absurdly large"),
        (other.symbols()[:, 4:], {}, "8 x 124 symbols"),
        (other.symbols() + np.random.default_rng(0).normal(0, 0.4, (8, 128)), {}, "not symbols"),
    ]:
        np.save(sent, symbols)
        with pytest.raises(UserError, match=cause):
            decode(recording, Modem(**other.keys | CHIRP | keys), sent=sent)


def test_each_recording_may_have_its_own_sent_file(foreign, heard, wav):
    other = foreign()
    packets = [other.packet(other.symbols(seed)) for seed in (0, 1)]
    recordings, sent = [heard(other, [p]) for p in packets], [wav(p, RATE) for p in packets]
    assert by_packet(decode(recordings, Modem(**other.keys), sent=sent)).max() < 0.025
    with pytest.raises(UserError, match=r"heard-1.wav and the pilots fit"):
        decode(recordings, Modem(**other.keys), sent=sent[0])


def test_a_failed_packet_stays_but_the_same_bits_in_a_narrower_band_do_not(foreign, heard, wav):
    other = foreign(training=True, blocks=1, constellation="bpsk")
    own = other.packet(other.symbols())
    modem, sent = Modem(**other.keys), wav(own, RATE)
    wiped = np.where(np.arange(len(own)) < 1200, own, 0)
    data = decode(heard(other, [own, wiped, own]), modem, sent=sent)
    assert by_packet(data) == pytest.approx([0, 0.5, 0], abs=0.12)

    def narrower(share):
        longer = replace(other, blocks=share, used=(6, 6 + 116 // share))
        symbols = longer.symbols()
        symbols[:2] = other.symbols() * (symbols[:2] != 0)
        packet = longer.packet(symbols)
        return packet * np.where(np.arange(len(packet)) < 1200, 1, share**0.5)

    data = decode(heard(other, [narrower(3), own, narrower(2), narrower(6)]), modem, sent=sent)
    assert data.ber.tolist() == [0]
    assert "3 preambles followed by a signal that was not sent" in data.provenance.description


@pytest.mark.parametrize(
    "ending", ["blocks = 24\npostambles = 3\nclosing_pause_s = 0", "postambles = 0"]
)
def test_a_measured_packet_has_the_ber_of_its_published_pairs(shared, cli, tmp_path, ending):
    folder, modem = shared / "measured", tmp_path / "modem.toml"
    modem.write_text(MEASURED.format(folder=folder) + ending)
    done = cli(
        *("decode", folder / "test_rece_data_173048_1472.mat", "--sample-rate", 256_000),
        *("--modem", modem, "--sent", folder / "subcarriers.npz", "-o", tmp_path / "pairs.mat"),
    )
    assert done.out.startswith("1 packet found")
    assert "Left out: 1 packet" not in done.out
    ours, theirs = (scipy.io.loadmat(each / "pairs.mat") for each in (tmp_path, folder))
    published = theirs["ber"].ravel()[theirs["packet"].ravel() == 173048]
    assert ours["ber"].mean() == pytest.approx(published.mean(), abs=0.005)
    assert ours["ber"].ravel() == pytest.approx(published, abs=0.01)
