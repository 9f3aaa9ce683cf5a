"""What a newcomer meets first: the import, and the list of commands."""

import subprocess
import sys

import pytest

import uwabench
from uwabench.cli.app import JOBS


def test_a_name_imports_only_what_it_needs():
    code = "import sys, uwabench; uwabench.UserError; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_an_unknown_name_is_an_attribute_error():
    assert {"run", "simulate", "Dataset"} <= set(dir(uwabench))
    with pytest.raises(AttributeError, match="simulat"):
        _ = uwabench.simulat


def test_help_lists_each_command_under_its_job(cli):
    text = cli("--help").out
    for job, commands in JOBS.items():
        _, found, text = text.partition(job)
        panel = text.partition("╰")[0]
        assert found
        assert all(f"│ {name} " in panel for name in commands), job
