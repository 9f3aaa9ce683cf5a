"""The results in the package are those of today's data and code."""

import pytest

from uwabench.api.benchmark import run
from uwabench.models.policies.registry import ENTRIES
from uwabench.models.registry import MODELS
from uwabench.results import shipped
from uwabench.results.merging import on_same_data
from uwabench.running.entrants import resolve_model
from uwabench.running.lineup import USUAL_ENTRIES
from uwabench.scoring.seeds import by_unit
from uwabench.scoring.sums import describe_task
from uwabench.tasks import adaptation
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.contents import suite_specs
from uwabench.tasks.receivers import RECEIVERS
from uwabench.tasks.suites import build_suites
from uwabench.tasks.task import TaskData
from uwasim.scenario.sites import site_names

RENEW = "See benchmarks/ship_results.py."


def test_every_model_is_shipped_from_its_present_code():
    assert shipped.shipped_models() == list(ENTRIES)
    assert not list(filter(shipped.is_outdated, ENTRIES)), RENEW


def test_the_shipped_tasks_are_the_built_in_ones(common_cache):
    records = shipped.shipped_suites()
    names = ["core", "paper", "stress", "receivers", "measured", "adaptation", "quick"]
    assert [record.name for record in records] == names
    catalogue = Catalogue({}, jobs=1)
    for record in records:
        specs = suite_specs(record.name, catalogue, {})
        assert [task.name for task in record.tasks] == [spec.name for spec in specs]
        references = set() if record.name == "measured" else {"oracle"}
        expected = {*USUAL_ENTRIES.get(record.name, MODELS), *references}
        for task in record.tasks:
            ours = {name: r for name, r in task.results.items() if r.origin == "shipped"}
            assert ours.keys() - {"last-ber"} == expected
            for name in ours.keys() & ENTRIES.keys():
                assert ours[name].seeds == ([0] if ENTRIES[name].deterministic else [0, 1, 2])

    # Recordings are not here, and the other suites simulate data for nearly every task.
    stored = {record.name: {task.name: task for task in record.tasks} for record in records}
    sample = [*stored["stress"]][::6] + [f"receiver/space08-sim/{name}" for name in RECEIVERS]
    stored["custom"] = stored["stress"] | stored["receivers"]
    for suite in build_suites(["core", "paper", "quick", *sample], catalogue, {}):
        for task in suite.tasks:
            then = stored[suite.name][task.name]
            assert on_same_data(then, describe_task(task)), f"{task.name} changed. {RENEW}"


def test_the_shipped_episodes_are_the_built_in_ones():
    (record,) = (each for each in shipped.shipped_suites() if each.name == "adaptation")
    tasks = {task.data[0].name: task for task in record.tasks}
    assert list(tasks) == site_names()
    first, whole = (
        adaptation.campaign("vehicle-sim", "test", n_episodes, adaptation.N_FRAMES)
        for n_episodes in (1, adaptation.TEST_EPISODES)
    )
    now = TaskData.of("", first.dataset(jobs=1).replace(provenance=whole.provenance))
    then = tasks["vehicle-sim"].data[0]
    assert now.identity == then.identity, RENEW
    assert now.packet_statistics[0] == pytest.approx(then.packet_statistics[0], rel=0.02), RENEW


def test_a_sample_of_every_models_scores_comes_out_again(common_cache):
    """Another processor flips a few bits in the data, and gives a network another course."""
    (suite,) = run("quick", models=list(MODELS), data="kwaug14-sim", jobs=1).suites
    (task,) = suite.tasks
    for name in MODELS:
        is_chaotic = resolve_model(name).network or name.startswith(("mlp", "tree"))
        results = (shipped.scores_of(name)[task.identity], task.results[name])
        then, now = (by_unit(task, each, "absolute")[0].sum() for each in results)  # of seed 0
        assert now == pytest.approx(then, rel=0.12 if is_chaotic else 0.02), f"{name}. {RENEW}"
