"""Each case has a process of its own, as one that has started JAX or a thread is never forked."""

import select
import signal
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks its workers")

START = """
import os, signal, sys, time
from uwadata.errors import UserError
from uwasim.support.workers import count_jobs, parallel_map
"""


def test_workers_are_forked_only_while_that_is_safe():
    program = """
sys.mark = True
def inherited(n):
    return n if hasattr(sys, "mark") else None
def results(**options):
    return list(parallel_map(inherited, range(9), jobs=2, **options))
assert results(may_fork=True) == results(may_fork=True) == list(range(9))
try:
    list(parallel_map(count_jobs, [1, 0, 1], jobs=2, may_fork=True))
except UserError as error:
    print(error)
sys.modules["jax"] = None
assert results(may_fork=True) == [None] * 9
"""
    done = subprocess.run([sys.executable, "-c", START + program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "at least 1, not 0" in done.stdout


@pytest.mark.parametrize(
    ("may_fork", "kill"), [(True, signal.SIGKILL), (False, signal.SIGKILL), (True, signal.SIGINT)]
)
def test_no_worker_outlives_its_parent(may_fork, kill):
    program = f"""
signal.signal(signal.SIGINT, signal.default_int_handler)
def work(n):
    if n == 1:
        os.write(1, b"x")
    time.sleep(60)
list(parallel_map(work, range(9), jobs=2, may_fork={may_fork}))
"""
    command = [sys.executable, "-c", START + program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as parent:
        assert parent.stdout.read(1) == b"x"
        parent.send_signal(kill)
        # The pipe ends when the last process that holds it does.
        assert select.select([parent.stdout], [], [], 30)[0]
        assert parent.stdout.read() == b""
