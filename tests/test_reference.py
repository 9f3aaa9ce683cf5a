"""Every public name has a docstring with its parameters and an example that runs."""

import doctest
import runpy
import types
from pathlib import Path

import numpy as np
import pytest

import uwabench
import uwadata
import uwasim

SCRIPT = Path(__file__).parents[1] / "docs" / "make_reference.py"
reference = types.SimpleNamespace(**runpy.run_path(SCRIPT))
PUBLIC = reference.public_names()
LISTED = {name: value for named in reference.topics().values() for name, value in named.items()}
METHODS = {m.__qualname__: m for each in LISTED.values() for m in reference.methods(each).values()}


def test_the_page_is_up_to_date_and_has_every_name():
    assert PUBLIC.keys() <= LISTED.keys()
    assert reference.PAGE.read_text("utf-8") == reference.page(), "Run docs/make_reference.py."


@pytest.mark.parametrize("name", PUBLIC | METHODS)
def test_every_parameter_is_described(name):
    value = (PUBLIC | METHODS)[name]
    described = reference.entries(reference.sections(value).get("Parameters", ""))
    names = {each.strip("* ") for entry in described for each in entry.split(",")}
    assert {each.name for each in reference.parameters(value)} <= names


@pytest.mark.parametrize("name", LISTED | METHODS)
def test_the_examples_run(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = reference.sections((LISTED | METHODS)[name]).get("Examples", "")
    assert text or name not in PUBLIC
    imported = {"np": np, "uwabench": uwabench, "uwasim": uwasim, "uwadata": uwadata}
    examples = doctest.DocTestParser().get_doctest(text, imported, name, None, None)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert not runner.run(examples).failed
