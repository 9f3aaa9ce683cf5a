"""Bringing a file of known size and checksum from a server or a folder, whatever fails midway."""

import hashlib
import os
import re
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, urlsplit
from urllib.request import url2pathname

import requests
import urllib3
from tqdm import tqdm

from uwadata.errors import UserError
from uwadata.output import PathLike

ATTEMPTS = 6  # in a row that bring nothing new
MAX_WAIT_S = 300.0
_TIMEOUT_S = 30.0
_CHUNK_BYTES = 2**18
_BUSY = {408, 429, 500, 502, 503, 504}
_BROKEN = (requests.ConnectionError, requests.Timeout, urllib3.exceptions.HTTPError)
_session = cache(requests.Session)  # so that many small files share a connection


@dataclass(frozen=True)
class Contents:
    """What a file should hold. `digest` may be the start of a longer one.

    `algorithm` is a name from hashlib, or "git" for the name that git gives a file's contents.
    """

    n_bytes: int
    algorithm: str
    digest: str

    def are_in(self, path: Path) -> bool:
        if not path.is_file() or path.stat().st_size != self.n_bytes:
            return False
        is_blob = self.algorithm == "git"
        begun = (
            hashlib.sha1(b"blob %d\0" % self.n_bytes) if is_blob else hashlib.new(self.algorithm)
        )
        with path.open("rb") as file:
            return hashlib.file_digest(file, lambda: begun).hexdigest().startswith(self.digest)


def address_in(folder: PathLike, name: str) -> str | Path:
    """Where a file is, in a folder given by its path or by an http, https or file address."""
    parts = urlsplit(os.fspath(folder))
    if parts.scheme in ("http", "https"):
        return parts._replace(path=f"{parts.path.rstrip('/')}/{quote(name)}").geturl()
    return Path(url2pathname(parts.path) if parts.scheme == "file" else folder, name).expanduser()


def download(source: str | Path, place: Path, contents: Contents) -> None:
    """Make `place` a checked copy of `source`, continuing from where any earlier call stopped."""
    place.parent.mkdir(parents=True, exist_ok=True)
    partial = place.with_name(f".{place.name}.partial")
    with _held(partial) as file:
        if contents.are_in(place):  # another process got there first
            file.truncate(0)
            return
        if shutil.disk_usage(place.parent).free < contents.n_bytes - file.tell():
            raise UserError(
                f"{place.parent} has no room for {contents.n_bytes:,} bytes. Free some, or set "
                "UWABENCH_CACHE."
            )
        # The bytes of an earlier call may be stale, so a mismatch earns them one fresh start.
        for _ in range(2 if file.tell() else 1):
            try:
                _fill(file, source, contents.n_bytes, place.name)
            except OSError as error:
                raise UserError(
                    f"Could not fetch {source}: {error}. Run the command again to continue, name "
                    f"another source with --mirror, or copy the file to {place}."
                ) from error
            if contents.are_in(partial):
                if sys.platform == "win32":  # which cannot rename an open file
                    file.close()
                partial.replace(place)
                return
            is_long = file.tell() > contents.n_bytes
            _cut(file, 0)
    fault = "holds more than the size" if is_long else "does not match the checksum"
    raise UserError(
        f"{source} {fault} of {place.name}, so no copy was kept. Try again, or name another "
        "source with --mirror."
    )


@contextmanager
def _held(path: Path) -> Iterator[BinaryIO]:
    """The file, open at its end, once no other process holds it. An empty one is removed."""
    while True:
        with path.open("ab") as file:
            if sys.platform != "win32":
                import fcntl

                with suppress(OSError):  # some network disks have no locks
                    fcntl.flock(file, fcntl.LOCK_EX)
            if not _names(path, file):
                continue  # the last holder renamed or removed it
            file.seek(0, os.SEEK_END)
            try:
                yield file
            finally:
                with suppress(OSError, ValueError):  # on Windows it may be closed and renamed
                    if _names(path, file) and not path.stat().st_size:
                        path.unlink()
            return


def _names(path: Path, file: BinaryIO) -> bool:
    try:
        return os.path.samestat(path.stat(), os.fstat(file.fileno()))
    except FileNotFoundError:
        return False


def _cut(file: BinaryIO, n_bytes: int) -> None:
    file.seek(file.truncate(n_bytes))


def _fill(file: BinaryIO, source: str | Path, n_bytes: int, label: str) -> None:
    """Append the rest of `source`. Stop soon after `n_bytes`, if it has more."""
    chunks = _read(source, file) if isinstance(source, Path) else _received(source, file, n_bytes)
    with tqdm(desc=label, total=n_bytes, unit="B", unit_scale=True, delay=1) as bar:
        for chunk in chunks:
            file.write(chunk)
            file.flush()
            bar.update(file.tell() - bar.n)
            if file.tell() > n_bytes:
                return


def _read(path: Path, file: BinaryIO) -> Iterator[bytes]:
    with path.open("rb") as source:
        source.seek(file.tell())
        while chunk := source.read(_CHUNK_BYTES):
            yield chunk


class _BusyError(OSError):
    """The server cannot answer now. Its Retry-After, if any, holds either seconds or a date."""

    def __init__(self, reply: requests.Response) -> None:
        super().__init__(f"{reply.status_code} {reply.reason}")
        self.wait_s = 0.0
        with suppress(urllib3.exceptions.InvalidHeader):
            self.wait_s = urllib3.Retry().get_retry_after(reply.raw) or 0.0


def _received(url: str, file: BinaryIO, n_bytes: int) -> Iterator[bytes]:
    """What `file` lacks, over as many requests as it takes."""
    n_failures, most_bytes = 0, file.tell()
    while file.tell() < n_bytes:
        try:
            yield from _requested(url, file, n_bytes)
            return
        except (_BusyError, *_BROKEN) as error:
            if file.tell() > most_bytes:
                n_failures, most_bytes = 0, file.tell()
                continue
            n_failures += 1
            wait_s = max(getattr(error, "wait_s", 0.0), 2**n_failures / 4)
            if n_failures == ATTEMPTS:
                raise OSError(f"{error}, after {ATTEMPTS} attempts") from error
            if wait_s > MAX_WAIT_S:
                raise OSError(f"{error}, with a wait of {wait_s / 60:.0f} minutes") from error
            tqdm.write(f"Trying {url} again in {wait_s:.3g} s: {error}", sys.stderr)
            time.sleep(wait_s)


def _requested(url: str, file: BinaryIO, n_bytes: int) -> Iterator[bytes]:
    """The reply to one request. `file` is cut back to where that begins."""
    headers = {"Accept-Encoding": "identity"}
    if file.tell():
        headers["Range"] = f"bytes={file.tell()}-"
    with _session().get(url, headers=headers, stream=True, timeout=_TIMEOUT_S) as reply:
        if reply.status_code in _BUSY:
            raise _BusyError(reply)
        if reply.status_code == 416:  # the server's file is shorter than our part of it
            return
        reply.raise_for_status()
        part = re.match(r"bytes (\d+)-", reply.headers.get("Content-Range", ""))
        _cut(file, min(int(part[1]), file.tell()) if part else 0)
        while chunk := reply.raw.read1(_CHUNK_BYTES, decode_content=True):
            yield chunk
        if file.tell() < n_bytes and (part or "Content-Length" not in reply.headers):
            raise requests.ConnectionError("the server stopped early")
