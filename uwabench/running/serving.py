"""Letting a user's process call a function that stays in ours, with all that it knows."""

import contextlib
import secrets
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from multiprocessing.connection import Client, Listener
from typing import Any


@dataclass(frozen=True)
class _Caller:
    address: Any
    key: bytes

    def __call__(self, *arguments: object) -> Any:
        with Client(self.address, authkey=self.key) as connection:
            connection.send(arguments)
            return connection.recv()


@contextlib.contextmanager
def served(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    """A stand-in for `function` that can be pickled, and that holds none of its data."""
    key, is_over = secrets.token_bytes(), threading.Event()

    def serve() -> None:
        while not is_over.is_set():
            # A call that fails is cut off, and so fails in the process that made it.
            with contextlib.suppress(Exception), listener.accept() as connection:
                connection.send(function(*connection.recv()))

    with Listener(authkey=key) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        try:
            yield _Caller(listener.address, key)
        finally:
            is_over.set()
            Client(listener.address).close()  # which ends the wait for a call
            thread.join()
