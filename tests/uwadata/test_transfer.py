"""Downloads from a server on this machine that fails in the ways that real ones do."""

import contextlib
import hashlib
import http.server
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate
from types import SimpleNamespace

import numpy as np
import pytest

from uwadata.errors import UserError
from uwadata.sources import transfer
from uwadata.sources.transfer import Contents, download

BODY = np.random.default_rng(0).bytes(10_000)
CONTENTS = Contents(len(BODY), "sha256", hashlib.sha256(BODY).hexdigest())


class Handler(http.server.BaseHTTPRequestHandler):
    """Follows the next plan in the server's script, and behaves well after the last."""

    def do_GET(self):
        plan = self.server.script.pop(0) if self.server.script else {}
        start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.starts.append(start)
        time.sleep(plan.get("pause_s", 0))
        start *= plan.get("ranges", True)
        self.send_response(plan.get("status", 206 if start else 200))
        if "retry_after" in plan:
            self.send_header("Retry-After", plan["retry_after"])
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(BODY) - 1}/{len(BODY)}")
        if plan.get("length", True):
            self.send_header("Content-Length", str(len(BODY) - start))
        self.end_headers()
        with contextlib.suppress(ConnectionError):  # a client may have given up
            self.wfile.write(BODY[start:][: plan.get("n_bytes")])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.script, server.starts, server.waits_s = [], [], []
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(transfer, "time", SimpleNamespace(sleep=server.waits_s.append))
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

        def fetch(*script):
            server.script += script
            download(f"http://127.0.0.1:{server.server_port}/a", tmp_path / "a", CONTENTS)
            return {path.name: path.read_bytes() for path in tmp_path.glob("a")}

        server.fetch = fetch
        yield server
        server.shutdown()


def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server):
    asked = ["7", formatdate(time.time() + 60, usegmt=True), "soon"]
    script = [{"status": 429, "retry_after": wait} for wait in asked] + [{"status": 502}]
    assert server.fetch(*script) == {"a": BODY}
    assert server.waits_s == [7, pytest.approx(58, abs=3), 2, 4]


@pytest.mark.parametrize(
    ("plan", "message", "n_requests"),
    [
        ({"status": 503}, "503 .* 6 attempts", 6),
        ({"status": 404}, "404", 1),
        ({"status": 429, "retry_after": "3600"}, "wait of 60 minutes", 1),
        ({"n_bytes": 500, "ranges": False}, "6 attempts", 7),
    ],
)
def test_a_hopeless_download_ends(server, tmp_path, plan, message, n_requests):
    with pytest.raises(UserError, match=message):
        server.fetch(*[plan] * 20)
    assert len(server.starts) == n_requests
    assert not (tmp_path / "a").exists()


@pytest.mark.parametrize("length", [True, False])
def test_a_broken_connection_resumes_for_as_long_as_it_brings_something(server, length):
    assert server.fetch(*[{"n_bytes": 1000, "length": length}] * 10) == {"a": BODY}
    assert server.starts == list(range(0, 10_000, 1000))


@pytest.mark.parametrize("ranges", [True, False])
def test_a_later_run_continues(server, tmp_path, ranges):
    with pytest.raises(UserError, match="again to continue"):
        server.fetch({"n_bytes": 4000}, {"status": 403})
    assert server.fetch({"ranges": ranges}) == {"a": BODY}
    assert server.starts == [0, 4000, 4000]
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


@pytest.mark.parametrize(
    ("left", "starts"),
    [(bytes(3000), [3000, 0]), (bytes(10_000), [0]), (BODY * 2, [0]), (BODY, [])],
    ids=["stale", "stale and full", "too long", "whole"],
)
def test_what_an_earlier_run_left_is_checked(server, tmp_path, left, starts):
    (tmp_path / ".a.partial").write_bytes(left)
    assert server.fetch() == {"a": BODY}
    assert server.starts == starts


def test_fetches_at_the_same_time_download_once(server, tmp_path):
    server.script.append({"pause_s": 0.2})
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: server.fetch(), range(4))) == [{"a": BODY}] * 4
    assert server.starts == [0]
    assert [path.name for path in tmp_path.iterdir()] == ["a"]
