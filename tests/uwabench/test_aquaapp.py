"""From a mirror of made-up recordings in AquaApp's format to datasets that load by name."""

import hashlib
import http.server
import shutil
import subprocess
import threading
from functools import partial

import numpy as np
import pytest
from scipy.signal import chirp

from uwabench import UserError, fetch, load_data
from uwadata.sources import aquaapp
from uwasim.campaigns.aquaapp import packet_starts

CHIRP = 32_000 * chirp(np.arange(4800) / 48_000, 1000, 0.1, 4000, phi=-90)
NAMES = LAKE, HARBOUR = "aquaapp-lake", "aquaapp-harbour"
N_FLIPPED = 3  # bits of the second packet, which differ from those in its file
HEADER = aquaapp._MANIFEST.read_text().splitlines()[0]


def packet(signs, lowest, has_prefix):
    spectra = np.pad(signs, ((0, 0), (lowest, 0)))
    blocks = np.fft.irfft(spectra, 960) * 480 * 30_000 / signs.shape[1]
    periods = (
        np.pad(blocks, ((0, 0), (67, 0)), "wrap")
        if has_prefix
        else np.c_[blocks, 0 * blocks[:, :67]]
    )
    return np.r_[CHIRP, np.zeros(960), periods.ravel()]


def transmission(rng, adapted, has_prefix, noise=3):
    """The two microphones' samples, the four packets', and where those start."""
    played, in_water, starts = [], np.zeros(5003), []
    for lowest, width in [adapted, (20, 60), (20, 30), (20, 10)]:
        signs = rng.choice([-1, 1], (1 - (-48 // width), width))
        played.append(packet(signs, lowest, has_prefix))
        signs[1, 20 : 20 + N_FLIPPED * (width == 60)] *= -1
        starts.append(len(in_water))
        gap = -len(played[-1]) % 960 + 960 * rng.integers(5, 8)
        in_water = np.r_[in_water, packet(signs, lowest, has_prefix), np.zeros(gap)]
    heard = np.array([0.1 * in_water, -0.05 * np.roll(in_water, 20)])
    return heard + rng.normal(0, noise, heard.shape), played, starts


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """Two transmissions at the lake, and one with a cyclic prefix in the harbour."""
    root, rng, rows = tmp_path_factory.mktemp("watercomms"), np.random.default_rng(0), [HEADER]
    for site, number, adapted in [
        ("lake", 0, (27, 21)),
        ("lake", 1, (30, 7)),
        ("harbor", 0, (40, 8)),
    ]:
        heard, played, _ = transmission(rng, adapted, has_prefix=site == "harbor")
        (folder := root / "Matlab_Decoder" / "raw_data" / site).mkdir(parents=True, exist_ok=True)
        rows.append(f"{site},{number}")
        for name, samples in zip(HEADER.split(",")[2:], [*heard, *played], strict=True):
            text = "".join(f"{value}\n" for value in samples.astype(int).tolist()).encode()
            (folder / name.format(number)).write_bytes(text)
            sha = hashlib.sha1(f"blob {len(text)}\0".encode() + text).hexdigest()
            rows[-1] += f",{len(text)} {sha[:16]}"
    (root / "manifest.csv").write_text("\n".join(rows))
    return root


@pytest.fixture
def server(repository, tmp_path, monkeypatch):
    """It stands in for the authors' host. It has no file whose name holds one of `lacking`."""

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            server.asked.append(self.path)
            if any(word in self.path for word in server.lacking):
                return self.send_error(404)
            return super().do_GET()

        def log_message(self, *_):
            pass

    handler = partial(Handler, directory=repository)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.asked, server.lacking = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("UWABENCH_CACHE", str(tmp_path / "cache"))
        monkeypatch.delenv("UWABENCH_MIRROR", raising=False)
        monkeypatch.setattr(aquaapp, "_GITHUB", server.url)
        monkeypatch.setattr(aquaapp, "_MANIFEST", repository / "manifest.csv")
        monkeypatch.setattr(aquaapp, "SITES", {n: aquaapp.SITES[n] for n in NAMES})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_fetched_recordings_load_by_name_with_their_errors_counted(server, cli):
    assert "Run 'uwabench fetch aquaapp'" in cli("info", LAKE).err
    assert not server.asked
    told = cli("fetch", "aquaapp").out
    assert "14 rows from 8 packets, less 1 with fewer than 8 subcarriers" in told
    assert "SIGCOMM 2022" in told

    lake, harbour = map(load_data, NAMES)
    assert (lake.provenance.kind, lake.time_s) == ("measured", None)
    assert lake.packet.tolist() == [0] * 8 + [1] * 6
    assert lake.block[::2].tolist() == [0, 1, 2, 3, 1, 2, 3]
    assert lake.hydrophone.tolist() == [0, 1] * 7
    assert lake.n_bits[:8:2].tolist() == [63, 60, 60, 50]
    assert harbour.sample_rate_hz[::2].tolist() == [400, 3000, 1500, 500]
    assert harbour.carrier_hz[::2].tolist() == [2200, 2500, 1750, 1250]
    for data in (lake, harbour):
        assert data.n_errors.tolist() == (N_FLIPPED * (data.block == 1)).tolist()
        energy = np.linalg.norm(data.cir, axis=1)
        np.testing.assert_allclose(energy[::2] / energy[1::2], 2, rtol=0.05)

    assert len(server.asked) == 18
    assert "cached" in cli("fetch", "AquaApp").out
    assert len(server.asked) == 18


def test_a_fetch_continues_and_replaces_a_damaged_file(server, tmp_path):
    server.lacking = ["-1-top"]
    with pytest.raises(UserError, match="again to continue"):
        fetch(LAKE)
    with pytest.raises(UserError, match="has not been fetched"):
        load_data(LAKE)
    damaged = next(tmp_path.rglob("*-0-top.txt"))
    damaged.write_bytes(damaged.read_bytes().replace(b"1", b"2", 1))
    server.lacking, server.asked = [], []
    fetch(LAKE)
    assert len(server.asked) == 1 + 5
    assert len(load_data(LAKE)) == 14


def test_a_mirrors_files_are_checked_and_read_in_place(server, repository, tmp_path):
    copy = shutil.copytree(repository / "Matlab_Decoder", tmp_path / "Matlab_Decoder")
    fetch(HARBOUR, mirror=copy)
    assert not list((tmp_path / "cache").rglob("*.txt"))
    altered = copy / "raw_data" / "lake" / "Alice-DataAdapt-0.txt"
    altered.write_bytes(altered.read_bytes().replace(b"1", b"2", 1))
    with pytest.raises(UserError, match="does not match the checksum"):
        fetch(LAKE, mirror=copy / "raw_data")
    with pytest.raises(UserError, match="a full clone"):
        fetch(LAKE, mirror=tmp_path / "cache")
    assert not server.asked


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
def test_a_clone_serves_though_a_later_commit_removed_the_files(
    server, repository, tmp_path, monkeypatch
):
    clone = shutil.copytree(repository, tmp_path / "clone")
    git = ["git", "-C", clone, "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for step in ["init", "add .", "commit --no-gpg-sign -m data", "rm -r .", "rev-parse HEAD"]:
        said = subprocess.run([*git, *step.split()], check=True, capture_output=True, text=True)
    monkeypatch.setattr(aquaapp, "COMMIT", said.stdout.strip())
    fetch(HARBOUR, mirror=clone)
    assert (len(load_data(HARBOUR)), server.asked) == (8, [])


def test_the_identity_is_the_decodings_and_not_that_of_its_rounding(server, monkeypatch):
    fetch(HARBOUR, mirror=server.url + "/Matlab_Decoder/")
    data = load_data(HARBOUR)
    rounded = data.replace(cir=data.cir * 1.000001, provenance=data.provenance)
    assert rounded.identity == data.identity
    assert data.identity not in (data[:4].identity, data.replace(ber=0.1).identity)
    monkeypatch.setattr(aquaapp, "DECODING_VERSION", aquaapp.DECODING_VERSION + 1)
    with pytest.raises(UserError, match="another release"):
        load_data(HARBOUR)


@pytest.mark.parametrize("seed", range(4))
def test_packets_are_placed_under_noise_that_is_louder_than_their_chirps(seed):
    heard, played, starts = transmission(np.random.default_rng(seed), (20, 2), False, noise=10_000)
    np.testing.assert_allclose(packet_starts(heard, played), starts, atol=200)


def test_the_manifest_names_each_recording_once():
    sites = [aquaapp.transmissions(name) for name in aquaapp.SITES]
    assert [len(site) for site in sites] == [117, 109, 131, 92]
    recordings = {next(iter(each.files.values())) for site in sites for each in site}
    assert len(recordings) == 449


def test_a_slip_in_the_name_is_met_with_the_right_one(server, cli):
    assert "Did you mean 'aquaapp-harbour'" in cli("fetch", "aquaapp-harbor").err
    assert cli("fetch").out.startswith("aquaapp")
