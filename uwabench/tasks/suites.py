"""From the names that a user gives to the tasks that they stand for."""

import pkgutil
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from uwabench.tasks import adaptation, measured, stress
from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.contents import suite_specs
from uwabench.tasks.families import CUSTOM, FAMILIES, SUITES, WAVEFORM, TaskSpec, parse_task
from uwabench.tasks.generalisation import AQUAAPP, learning_curve_notes
from uwabench.tasks.splits import PAST_SHARE
from uwabench.tasks.task import Task
from uwadata.errors import UserError
from uwadata.progress import track

QUICK_SHARE = 0.4
QUICK_FOLDS = 3
_WITH_OWN_DRAWS = ("stress", "receivers", "adaptation", "forecasts")
_DERIVED = {"combined", "phones-sim"}  # the data that tasks make for themselves


@dataclass(frozen=True)
class Suite:
    """Tasks that are ranked together, and what a reader of their results must be told."""

    name: str
    tasks: tuple[Task, ...]
    notes: tuple[str, ...]
    dev: bool = False


def build_task(spec: TaskSpec, catalogue: Catalogue) -> Task:
    """The task, with the inputs that its data can offer."""
    make_folds = pkgutil.resolve_name(f"{__package__}.{FAMILIES[spec.family].folds}")
    task = Task(spec, make_folds(catalogue, **spec.parameters))
    has_features = all(source.data.has_waveform_features for source in task.sources)
    inputs = [each for each in spec.inputs if has_features or each != WAVEFORM]
    extras = sorted(task.tested_on.extra_inputs)
    return replace(task, spec=replace(spec, inputs=(*inputs, *extras)))


def build_suites(names: Sequence[str], catalogue: Catalogue, sweeps: stress.Sweeps) -> list[Suite]:
    """The suites among `names`, then those that the single tasks make up."""
    names = list(dict.fromkeys(names or [CUSTOM if catalogue.given else "quick"]))
    if sweeps and "stress" not in names:
        raise UserError("--sweep belongs to the stress suite: uwabench run stress --sweep ...")
    whole = [name for name in names if name in SUITES or names == [CUSTOM]]
    single = [parse_task(name) for name in names if name not in whole]
    if catalogue.settings and "stress" not in (*whole, *(spec.family for spec in single)):
        raise UserError(
            "--set gives the nominal conditions of stress tasks. For other tasks, write the data "
            "with 'uwabench simulate --set' and pass the file as --data."
        )
    if catalogue.dev:
        _refuse_recordings(whole, single, catalogue)
    alone = defaultdict(list)
    for spec in single:
        alone[FAMILIES[spec.family].suite].append(build_task(spec, catalogue))
    suites = [_suite(name, catalogue, sweeps) for name in whole]
    return suites + [
        Suite(name, tuple(tasks), _notes(name, tasks, catalogue), catalogue.dev)
        for name, tasks in alone.items()
    ]


def _refuse_recordings(
    suites: Sequence[str], single: Sequence[TaskSpec], catalogue: Catalogue
) -> None:
    named = [value for spec in single for value in spec.parameters.values()]
    data = [catalogue.given.get(name, name) for name in (*named, *catalogue.given)]
    is_standard = "measured" in suites and not catalogue.given
    if is_standard or any(isinstance(each, str) and each in AQUAAPP for each in data):
        raise UserError(
            "The AquaApp recordings have no development data, as the leaderboard tests every "
            "one of their rows. Tune on simulated sites instead: uwabench run core --dev"
        )


def _suite(name: str, catalogue: Catalogue, sweeps: stress.Sweeps) -> Suite:
    if name == "quick":
        catalogue = replace(catalogue, share=QUICK_SHARE, n_folds=QUICK_FOLDS, dev=True)
    specs = suite_specs(name, catalogue, sweeps)
    _check_data(name, catalogue)
    tasks, refusals = [], {}
    for spec in track(specs, "Preparing data"):
        try:
            tasks.append(build_task(spec, catalogue))
        except UserError as refusal:
            if sweeps or name in ("paper", "adaptation") or spec.group == "nominal":
                raise
            refusals[spec.name] = str(refusal)
    if not tasks:
        raise UserError(next(iter(refusals.values())))
    left_out = [f"{task} is left out: {reason}" for task, reason in refusals.items()]
    return Suite(name, tuple(tasks), (*_notes(name, tasks, catalogue), *left_out), catalogue.dev)


def _check_data(suite: str, catalogue: Catalogue) -> None:
    """Bad data must stop the run, and not be passed over as a task that they do not allow."""
    if suite in _WITH_OWN_DRAWS:  # these never load a scenario as it stands
        return
    if suite == "augment" and not catalogue.given:
        raise UserError("Name the data to augment: uwabench run augment --data FILE")
    for name in catalogue.given or (AQUAAPP if suite == "measured" else ()):
        kind = catalogue.source(name).data.provenance.kind
        if suite == "measured" and kind != "measured":
            raise UserError(f"The suite 'measured' is for recordings, and '{name}' is {kind}.")


def _dev_notes(tasks: Sequence[Task], catalogue: Catalogue) -> list[str]:
    notes = ["These are development data, for tuning. Report the scores of a run on the test data."]
    sources = {data.name for task in tasks for data in task.sources} - _DERIVED
    if cut := sorted(name for name in sources if not catalogue.is_scenario(name)):
        notes.append(
            f"Only the first {PAST_SHARE:.0%} of {', '.join(cut)} is used, which keeps the test "
            "rows of 'future' unseen. In-domain, transfer and unseen tasks test all the rows."
        )
    return notes


def _notes(suite: str, tasks: Sequence[Task], catalogue: Catalogue) -> tuple[str, ...]:
    notes = _dev_notes(tasks, catalogue) if catalogue.dev else []
    targets = {task.tested_on.name for task in tasks if task.spec.family == "stress"}
    if suite == "quick":
        notes.append(f"quick is a first look, with less data and fewer folds ({QUICK_FOLDS}).")
    simulates = any(catalogue.is_scenario(data.name) for task in tasks for data in task.sources)
    simulates |= any(task.spec.family == "from-simulation" for task in tasks)
    if simulates and catalogue.packets:
        notes.append(f"Not the standard size: each scenario has {catalogue.packets} packets.")
    elif simulates and catalogue.share < 1:
        notes.append(f"Each scenario has {catalogue.share:.0%} of its standard number of packets.")
    if any(task.spec.group == "paper/random" for task in tasks):
        notes.append(
            "paper/random uses the paper's random folds, which put blocks of one packet on both "
            "sides and so flatter a model. paper/whole keeps runs of packets whole."
        )
    for data in sorted(targets):
        if settings := stress.nominal_settings(catalogue, data):
            listed = ", ".join(f"{key} = {value}" for key, value in settings.items())
            notes.append(f"Nominal conditions are those of {data} with {listed}.")
    for task in tasks:
        if task.spec.family == "in-domain" and len(task.folds) < catalogue.n_folds:
            notes.append(f"{task.name} has {len(task.folds)} folds, one for each of its packets.")
        if task.tested_on.data.packet is None:
            notes.append(f"{task.tested_on.name} names no packets, so runs of rows are kept whole.")
    notes += adaptation.notes(tasks) + learning_curve_notes(tasks)
    return (*dict.fromkeys(notes), *measured.noise_note([task.tested_on for task in tasks]))
