"""The results in the package are those of today's data and code."""

import pytest

from uwabench.api.benchmark import run
from uwabench.models.registry import MODELS
from uwabench.results import shipped
from uwabench.results.merging import on_same_data
from uwabench.running.entrants import resolve_model
from uwabench.running.lineup import PAPER_MODELS
from uwabench.scoring.sums import describe_task
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.suites import build_suites

RENEW = "See benchmarks/ship_results.py."


def test_every_model_is_shipped_from_its_present_code():
    assert shipped.shipped_models() == list(MODELS)
    assert not list(filter(shipped.is_outdated, MODELS)), RENEW


def test_the_shipped_tasks_are_the_built_in_ones():
    records = shipped.shipped_suites()
    names = ["core", "paper", "stress", "receivers", "measured", "quick"]
    assert [record.name for record in records] == names
    del records[names.index("measured")]  # whose data are not here
    suites = build_suites([record.name for record in records], Catalogue({}, jobs=1), {})
    for record, suite in zip(records, suites, strict=True):
        assert [task.name for task in record.tasks] == [task.name for task in suite.tasks]
        for stored, task in zip(record.tasks, suite.tasks, strict=True):
            assert on_same_data(stored, describe_task(task)), f"{task.name} changed. {RENEW}"
            expected = PAPER_MODELS if record.name == "paper" else MODELS
            assert stored.results.keys() - {"last-ber"} == {*expected, "oracle"}


def test_a_sample_of_every_models_scores_comes_out_again():
    """Another processor flips a few bits in the data, and gives a network another course."""
    (suite,) = run("quick", models=list(MODELS), data="kwaug14-sim", jobs=1).suites
    (task,) = suite.tasks
    for name in MODELS:
        is_chaotic = resolve_model(name).uses_jax or name.startswith(("mlp", "tree"))
        then = shipped.scores_of(name)[task.identity].fold_mae.mean()
        now = task.results[name].fold_mae.mean()
        assert now == pytest.approx(then, rel=0.12 if is_chaotic else 0.02), f"{name}. {RENEW}"
