"""Fetching from a server on this machine, whose files stand in for the public ones."""

import functools
import hashlib
import http.server
import threading
from pathlib import Path

import pytest

from uwadata.errors import UserError
from uwadata.sources import catalogue
from uwadata.sources.catalogue import PublicFile, fetch, fetched, files_named, public_files
from uwasim.campaigns.replay.replay import replay


@pytest.fixture
def requests(tmp_path, monkeypatch, uwa_file, noise_file):
    """The paths that were asked of a mirror of a small purple_3."""
    files = {}
    for name, path, noise in (
        ("purple_3", uwa_file(seconds=1.5, n_hydrophones=24), "purple_noise_3"),
        ("purple_noise_3", noise_file(24), ""),
    ):
        content = path.rename(tmp_path / f"{name}.mat").read_bytes()
        files[name] = PublicFile(name, len(content), hashlib.md5(content).hexdigest(), noise)
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    handler = functools.partial(Handler, directory=tmp_path)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(catalogue, "public_files", lambda: files)
        monkeypatch.setenv("UWABENCH_MIRROR", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setenv("UWA_CHANNELS_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield asked
        server.shutdown()


def test_size_and_licence_come_before_the_download_which_happens_once(requests, tmp_path):
    told = []
    paths = fetch("purple_3", report=lambda line: told.append((line, len(requests))))
    assert [n_requests for _, n_requests in told] == [0, 0, 0]
    assert "2.2" in told[0][0]
    assert "CC BY 4.0" in told[2][0]
    assert [p.read_bytes() for p in paths] == [(tmp_path / p.name).read_bytes() for p in paths]
    assert fetch("PURPLE_3.mat") == paths
    assert requests == ["/purple_3.mat", "/purple_noise_3.mat"]


def test_the_recipe_needs_a_fetch_and_never_makes_one(requests, cli, tmp_path):
    with pytest.raises(UserError, match="uwabench fetch space08-replay"):
        replay("space08-replay")
    assert "uwabench fetch purple_3" in cli("replay", "purple_3", "-o", tmp_path / "x.h5").err
    assert not requests
    assert "doi:10.5281" in cli("fetch", "space08-replay").out
    data = replay("space08-replay", jobs=1)
    assert (data.provenance.kind, len(set(data.hydrophone))) == ("replayed", 6)
    assert "purple_noise_3" in data.provenance.recipe
    assert "CC BY 4.0" in data.provenance.description


def test_a_damaged_copy_is_not_trusted_and_is_fetched_again(requests):
    path, _ = fetch("purple_3")
    whole = path.read_bytes()
    path.write_bytes(whole[::-1])
    with pytest.raises(UserError, match="is damaged"):
        replay("space08-replay")
    assert fetch("purple_3")[0].read_bytes() == whole


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[::-1]), "checksum"),
        (lambda path: path.write_bytes(path.read_bytes()[:999]), "checksum"),
        (lambda path: path.write_bytes(path.read_bytes() * 2), "more than"),
        (lambda path: path.unlink(), "404"),
    ],
)
def test_a_bad_download_leaves_nothing(requests, tmp_path, damage, message):
    damage(tmp_path / "purple_3.mat")
    with pytest.raises(UserError, match=message):
        fetch("purple_3")
    assert not list((tmp_path / "cache").iterdir())


@pytest.mark.parametrize("form", [str, Path.as_uri])
def test_a_mirror_may_be_a_folder(requests, cli, tmp_path, form):
    folder = tmp_path / "our copy #1"
    folder.mkdir()
    assert "purple_3.mat" in cli("fetch", "purple_3", "--mirror", form(folder)).err
    copies = [path.rename(folder / path.name) for path in sorted(tmp_path.glob("purple*"))]
    assert cli("fetch", "purple_3", "--mirror", form(folder)).code == 0
    assert [p.read_bytes() for p in fetched("purple_3")] == [p.read_bytes() for p in copies]
    assert not requests


def test_the_catalogue_pairs_channels_with_their_noise(cli):
    assert len(public_files()) == 67
    pairs = {"purple_13": "purple_noise_3", "yellow_5": "yellow_noise_3", "brown": "brown"}
    assert {name: files_named(name)[-1].name for name in pairs} == pairs
    assert all(files_named(name) for name in public_files())
    assert "purple_1 to purple_15" in cli("fetch").out
    with pytest.raises(UserError, match="Did you mean 'purple_3'"):
        files_named("purple3")
