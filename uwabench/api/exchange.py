"""Models in any language: a task goes out as files, and predictions come back as a table."""

from collections.abc import Sequence
from pathlib import Path

import h5py
import numpy as np
import pandas as pd

from uwabench.cirs.inputs import Inputs
from uwabench.models.answers import LARGEST_ANSWER, Prediction
from uwabench.report.board import Leaderboard
from uwabench.report.folder import check_folder, new_folder, write_folder
from uwabench.results.shipped import ShippedResults
from uwabench.running.cache import open_cache
from uwabench.running.evaluation import evaluate
from uwabench.running.lineup import Lineup, league_of, unused_name
from uwabench.scoring.sums import score_predictions
from uwabench.tasks.catalogue import Catalogue, DataChoice, by_name
from uwabench.tasks.families import REPORTS, SUITES, WAVEFORM, parse_task
from uwabench.tasks.suites import Suite, build_suites
from uwabench.tasks.task import Fold, Subset, Task, extras_of
from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.formats.storage import write_dataset
from uwadata.formats.tables import read_table
from uwadata.output import PathLike, as_paths, whole_files
from uwadata.provenance import Provenance, digest

TEMPLATE = "predictions.csv"
ANSWER = "ber_predicted"
POSITIONS = ["task_id", "fold", "row"]
INTERVAL = ["ber_low", "ber_high"]
INSTRUCTIONS = f"""\
For each fold N, start from an untrained model, fit it on train-N.h5 (then on adapt-N.h5, if there
is one) and predict the BER of every row of test-N.h5, each from that row alone. Where
there is a file such as test-N-extras.h5, its arrays are optional inputs for the same rows.

Let nothing pass from one fold to another. In cross-validation the training file of one fold holds
the labels of the other folds' test rows, and scoring cannot tell whether they were used.

Fill in the column {ANSWER} of {TEMPLATE}, where folds and rows count from 1. Columns
{" and ".join(INTERVAL)} may add a 90% interval. Then give that file to 'uwabench score', with the
same task and options as this export.
"""


def export(
    task: str,
    out: PathLike,
    *,
    data: DataChoice = (),
    packets: int | None = None,
    waveform: bool = False,
    dev: bool = False,
) -> None:
    """Write a task's training and test files, for a model in any language.

    Each fold N has train-N.h5 and test-N.h5, which hold only what a predictor may see. Fill in
    predictions.csv and give it to `score`. The folder's README.txt has the details.

    Parameters
    ----------
    task
        The name of one task, such as "in-domain/space08-sim". Adaptation cannot be exported.
    out
        The folder to write, which must be new or empty.
    data, packets, dev
        As for `run`: other data, the number of packets to simulate, and whether to use
        development data.
    waveform
        Include the waveform features. A model that has them is ranked apart.

    Examples
    --------
    >>> import os
    >>> data = {"sea": uwabench.simulate("space08-sim", packets=2, jobs=1)}
    >>> uwabench.export("future/sea", "task", data=data)
    >>> sorted(os.listdir("task"))
    ['README.txt', 'predictions.csv', ..., 'train-1.h5']
    """
    folder = new_folder(out)
    (built,) = _single(task, data, packets, dev).tasks
    if waveform and WAVEFORM not in built.spec.inputs:
        raise UserError("These data have no waveform features. Leave out --waveform.")
    with whole_files(folder) as scratch:
        for number, fold in enumerate(built.folds, start=1):
            for name, shown in _files(fold, built.spec.target, waveform).items():
                write_dataset(shown, scratch / f"{name}-{number}.h5")
            for name, parts in _parts(fold).items():
                if extras := extras_of(parts, built.spec.inputs):
                    with h5py.File(scratch / f"{name}-{number}-extras.h5", "w") as file:
                        file.update(extras)
        (scratch / "README.txt").write_text(f"{task}\n\n{INSTRUCTIONS}", encoding="utf-8")
        template = _positions(built, waveform).assign(**{ANSWER: np.nan})
        template.to_csv(scratch / TEMPLATE, index=False)


def score(
    task: str,
    predictions: PathLike | Sequence[PathLike],
    *,
    name: str | None = None,
    data: DataChoice = (),
    packets: int | None = None,
    waveform: bool = False,
    own_training_data: bool = False,
    dev: bool = False,
    out: PathLike | None = None,
) -> Leaderboard:
    """Rank the predictions for an exported task beside the baselines.

    Parameters
    ----------
    task, data, packets, waveform, dev
        The same values that `export` was given.
    predictions
        The predictions.csv that `export` wrote, with its column `ber_predicted` filled in, or a
        list of one table for each fold. The columns `ber_low` and `ber_high` may add a 90%
        interval.
    name
        The model's name on the leaderboard. The default is the name of the file.
    own_training_data
        Declare that the model was also trained on other data. It is then ranked apart.
    out
        The folder for the page, the tables, the figures and the results file. Without it, no
        files are written.

    Returns
    -------
    A `Leaderboard`, in which the model's `origin` is "external".

    Examples
    --------
    >>> task = "future/space08-sim"
    >>> board = uwabench.score(task, "task/predictions.csv", name="mine")  # doctest: +SKIP
    >>> board.table.query("own")["origin"].item()  # doctest: +SKIP
    'external'
    """
    if not (paths := as_paths(predictions)):
        raise UserError("Name the file of predictions.")
    if out is not None:
        check_folder(Path(out))
    suite = _single(task, data, packets, dev)
    (built,) = suite.tasks
    folds = _unshuffled(_read(paths, built, waveform), built)
    result = score_predictions(
        built,
        folds,
        league=league_of(waveform, own_training_data),
        fingerprint="",
        origin="external",
        own=True,
    )
    with open_cache() as cache:
        record = evaluate(suite, Lineup(newcomer=True), ShippedResults(), cache)
    (scored,) = record.tasks
    name = unused_name(name or paths[0].stem, [*scored.results])
    tasks = [scored.with_entries({**scored.results, **scored.absences, name: result})]
    note = f"{name} was run outside uwabench, so the rules are taken on trust."
    board = Leaderboard([record.with_tasks(tasks, note)])
    if out is not None:
        write_folder(board, Path(out))
    return board


def _single(task: str, data: DataChoice, packets: int | None, dev: bool) -> Suite:
    if task == "adaptation" or (task not in SUITES and REPORTS in parse_task(task).inputs):
        raise UserError(
            "Adaptation cannot go through files: what a policy sees depends on what it chose, and "
            "a file of every outcome would show it the future. Call your program from a class in "
            "Python, and use: uwabench run adaptation --model file.py:Class"
        )
    if task in SUITES:
        raise UserError(f"'{task}' is a suite. Name one task, such as in-domain/space08-sim.")
    return build_suites([task], Catalogue(by_name(data), packets, dev=dev), {})[0]


def _files(fold: Fold, target: str, waveform: bool) -> dict[str, Dataset]:
    def shown(data: Dataset, labelled: bool) -> Dataset:
        X = Inputs.of(data, packets=labelled, waveform=waveform)
        kind = Provenance(data.provenance.kind)
        label = {target: data.columns[target]} if labelled else {}
        return Dataset(X.cir, provenance=kind, conditions=None, **label, **X.columns)

    return {
        name: shown(concatenate([part.data for part in parts]), labelled=name != "test")
        for name, parts in _parts(fold).items()
    }


def _parts(fold: Fold) -> dict[str, Sequence[Subset]]:
    shots = {"adapt": [fold.shots]} if fold.shots else {}
    return {"train": fold.train, **shots, "test": [fold.shuffled_test()]}


def _positions(task: Task, waveform: bool) -> pd.DataFrame:
    """`task_id` is a number, which any tool will carry along, for all that was exported."""
    sizes = [len(fold.test) for fold in task.folds]
    return pd.DataFrame(
        {
            "task_id": int(digest(task.identity, waveform)[:4], 16),
            "fold": np.repeat(np.arange(1, len(sizes) + 1), sizes),
            "row": np.concatenate([np.arange(1, size + 1) for size in sizes]),
        }
    )


def _read(paths: Sequence[Path], task: Task, waveform: bool) -> pd.DataFrame:
    """The answers in the order of the template."""
    table = pd.concat([_columns(path, fold, len(paths)) for fold, path in enumerate(paths, 1)])
    expected, files = _positions(task, waveform), ", ".join(map(str, paths))
    if table.filter(INTERVAL).isna().any(axis=None):
        raise UserError(f"{files}: give intervals for every fold, or for none.")
    mend = "Fill in the template that 'uwabench export' wrote, and give the same task and options."
    if len(table) != len(expected):
        raise UserError(
            f"{files}: there are {len(table)} predictions, but {task.name} tests {len(expected)} "
            f"rows in {len(task.folds)} folds. {mend}"
        )
    if "row" in table:
        table["row"] += int(table["row"].min() == 0)
    positions = [name for name in POSITIONS if name in table]
    table = table.sort_values(positions, kind="stable")
    for name in positions:
        if not np.array_equal(table[name], expected[name]):
            raise UserError(f"{files}: the column {name} does not match {task.name}. {mend}")
    return table


def _columns(path: Path, fold: int, n_files: int) -> pd.DataFrame:
    read = read_table(path)
    names = [name.removesuffix(" (-)").lower().replace(" ", "_") for name in read.names or [ANSWER]]
    if names.count(ANSWER) != 1 or len(names) != read.values.shape[1]:
        found = ", ".join(read.names or ["no header"])
        raise UserError(f"{path} needs one column of numbers called {ANSWER}, and has {found}.")
    if twice := [name for name in (*POSITIONS, *INTERVAL) if names.count(name) > 1]:
        raise UserError(f"{path} has two columns called {twice[0]}. Keep one.")
    if len({name in names for name in INTERVAL}) > 1:
        raise UserError(f"{path} has half an interval. Give both {' and '.join(INTERVAL)}.")
    table = pd.DataFrame(read.values.real, columns=names)
    answers = read.values[:, [names.index(name) for name in (ANSWER, *INTERVAL) if name in names]]
    bad = ~(np.isreal(answers) & (np.abs(answers) < LARGEST_ANSWER)).all(axis=1)
    if set(INTERVAL) <= set(names):
        bad |= answers[:, 1] > answers[:, 2]
    if bad.any():
        raise UserError(
            f"{path} has an empty, NaN, complex or infinite answer, or a reversed interval, in "
            f"{bad.sum()} rows, first in row {bad.argmax() + 1} of its numbers. Predict every row."
        )
    return table.assign(fold=fold) if n_files > 1 and "fold" not in table else table


def _unshuffled(table: pd.DataFrame, task: Task) -> list[Prediction]:
    folds, start = [], 0
    for fold in task.folds:
        rows = table.iloc[start + np.argsort(fold.shuffle())]
        interval = rows[INTERVAL].to_numpy() if set(INTERVAL) <= set(table) else None
        folds.append(Prediction(rows[ANSWER].to_numpy(), interval))
        start += len(rows)
    return folds
