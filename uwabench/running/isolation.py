"""Calling a function in a process of its own, so that nothing that it does outlasts the call."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from uwadata.errors import UserError
from uwasim.support.orphans import end_with

Answer = TypeVar("Answer")

_CALL, _ANSWER = "call", "answer"
_SECONDS_TO_EXIT = 3


class CrashError(UserError):
    """The process ended before it had answered."""


def in_new_process(call: Callable[[], Answer], *, fork: bool = False) -> Answer:
    """What `call()` returns or raises. `fork` serves a call that cannot be pickled."""
    with tempfile.TemporaryDirectory(prefix="uwabench-") as name:
        folder = Path(name)
        exit_code = _forked(call, folder) if fork else _started(call, folder)
        if not (folder / _ANSWER).exists():
            how = signal.strsignal(-exit_code) if exit_code < 0 else f"exit code {exit_code}"
            raise CrashError(f"Its process ended before it had answered ({how}).")
        answer: Answer | UserError = pickle.loads((folder / _ANSWER).read_bytes())
    if isinstance(answer, UserError):
        raise answer
    return answer


def _started(call: Callable[[], Any], folder: Path) -> int:
    with (folder / _CALL).open("wb") as file:
        pickle.dump(call, file, pickle.HIGHEST_PROTOCOL)
    # -B, as Python would trust the bytecode of a module that is edited within the same second.
    command = [sys.executable, "-B", "-P", "-m", __name__, str(folder)]
    path = os.pathsep.join(os.path.abspath(entry) for entry in sys.path)  # noqa: PTH100
    return subprocess.run(command, env=os.environ | {"PYTHONPATH": path}).returncode


def _forked(call: Callable[[], Any], folder: Path) -> int:
    # JAX's threads do not survive a fork, and the copy would wait for them for ever.
    if "jax" in sys.modules or "fork" not in multiprocessing.get_all_start_methods():
        raise UserError(
            "The model cannot be pickled, so it cannot be sent to a process of its own. Open "
            "files and locks in its constructor, or save it in a file and give 'file.py:Class'."
        )
    from threadpoolctl import threadpool_limits

    def answer_on_one_thread() -> None:
        end_with(os.getppid())
        with threadpool_limits(1):  # nor do those of OpenMP
            _answer(call, folder)

    process = multiprocessing.get_context("fork").Process(target=answer_on_one_thread)
    process.start()
    try:
        process.join()
    finally:
        process.kill()
    return process.exitcode or 0


def _answer(call: Callable[[], Any], folder: Path) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the caller reports a Ctrl-C
    try:
        answer = call()
    except UserError as error:
        answer = error
    (folder / _CALL).write_bytes(pickle.dumps(answer))
    (folder / _CALL).replace(folder / _ANSWER)  # so that no half of an answer is ever read
    deadline = threading.Timer(_SECONDS_TO_EXIT, os._exit, [0])  # it may have left threads running
    deadline.daemon = True
    deadline.start()


if __name__ == "__main__":
    end_with(os.getppid())
    given = Path(sys.argv.pop())
    asked = pickle.loads((given / _CALL).read_bytes())
    (given / _CALL).unlink()  # it holds the data, and a caller that is killed would leave it
    _answer(asked, given)
