import contextlib
import io
import os
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def _own_folders(tmp_path_factory):
    """Keep the tests out of the user's cache and data folders."""
    os.environ["UWABENCH_CACHE"] = str(tmp_path_factory.mktemp("cache"))
    os.environ["UWABENCH_DATA"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture
def common_cache(tmp_path_factory, monkeypatch, worker_id):
    """One cache for all the workers, so that each whole site is simulated only once."""
    own = tmp_path_factory.getbasetemp()
    monkeypatch.setenv(
        "UWABENCH_CACHE", str((own if worker_id == "master" else own.parent) / "sites")
    )


@pytest.fixture(scope="session")
def shared():
    """The folder of unlicensed reference data beside the checkout, where there is one."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no reference data beside the checkout")
    return folder


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(monkeypatch):
    """Run `uwabench ARGS...` in this process, through the real entry point."""
    from uwabench.cli.app import main

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["uwabench", *map(str, args)])
        out, err = io.StringIO(), io.StringIO()
        with (
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as stop,
        ):
            main()
        code = stop.value.code
        if isinstance(code, str):
            return Outcome(1, out.getvalue(), err.getvalue() + code)
        return Outcome(code or 0, out.getvalue(), err.getvalue())

    return run
