"""Making an entry for the leaderboard from a finished run."""

import logging
import math
import platform
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from uwabench.api.benchmark import Runs, entry_named, suites_of
from uwabench.report.folder import new_folder
from uwabench.results.compact import write_scores
from uwabench.results.merging import on_same_data
from uwabench.results.shipped import standard_suites
from uwabench.results.submissions import MANIFEST, SCORES, SOURCE, Manifest, read_entry
from uwabench.running.sources import TEXT_SUFFIXES, file_hash, imported_libraries
from uwabench.scoring.records import Result, Source, SuiteRecord
from uwadata.errors import UserError
from uwadata.output import PathLike, whole_files

_DATA_SUFFIXES = (".npy", ".npz", ".h5", ".safetensors", ".onnx", ".model")  # none is a pickle
_log = logging.getLogger("uwabench")


def submit(
    run: Runs,
    model: str,
    out: PathLike,
    *,
    author: str | None = None,
    link: str | None = None,
    name: str | None = None,
    description: str | None = None,
    include: Sequence[PathLike] = (),
    source: PathLike | None = None,
) -> Manifest:
    """Make an entry for the leaderboard: a model's scores, source, versions, author and link.

    Parameters
    ----------
    run
        A run's folder, a list of them, or what `run` returned. Each standard suite that the model
        completed there is submitted.
    model
        The name of an entry that was run from "file.py:Class".
    out
        The folder to write, which must be new or empty. All that it holds will be public.
    author, link
        Who made it, by default Git's `user.name`, and the http(s) address of a paper or a page.
    name, description
        What the leaderboard shows, by default the model's name and its docstring's first line.
    include
        Other files that the model reads, such as weights, from within its file's folder.
    source
        The model's file, if it has moved since the run.

    Returns
    -------
    The contents of the folder's entry.json, with attributes such as `name`, `author`, `suites`
    and `hashes`, which lists the entry's files.

    Examples
    --------
    >>> entry = uwabench.submit("results", "Net", "net", author="Your Name")  # doctest: +SKIP
    >>> entry.suites  # doctest: +SKIP
    ['core']
    """
    folder, suites = new_folder(out), suites_of(run)
    model = entry_named(model, suites)
    completed = _completed_suites(model, suites)
    scores = {task: result for each in completed.values() for task, result in each.items()}
    first, origin = next(iter(scores.values())), _source_of(model, scores.values())
    main = Path(source or origin.file).expanduser().resolve()
    # A copy from another machine has new dates, which say nothing of an edit.
    included = _included_files(include, main.parent, math.inf if source else origin.read_at)
    files = included | _unchanged_files(origin, main)
    _refuse_local_paths(origin.call, files, main.parent)
    about = {
        "name": name or model,
        "description": first.description if description is None else description,
        "author": author or _git_user(),
        "link": link,
        "file": Path(origin.file).name,
        "call": origin.call,
        "suites": list(completed),
        "versions": {**_versions(main), **(first.versions or {})},
    }
    Manifest.of(about | {"hashes": {}})
    with whole_files(folder) as scratch:
        write_scores(scores, scratch / SCORES)
        for place, file in files.items():
            (scratch / SOURCE / place).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, scratch / SOURCE / place)
        places = [SCORES, *(f"{SOURCE}/{place}" for place in sorted(files))]
        manifest = Manifest.of(about | {"hashes": {p: file_hash(scratch / p) for p in places}})
        (scratch / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        entry = read_entry(scratch)  # so that nothing is written which would not be shown
        for suite in standard_suites():
            if suite.name in completed:
                entry.results(suite)
    return manifest


def _completed_suites(model: str, suites: Sequence[SuiteRecord]) -> dict[str, dict[str, Result]]:
    """The model's results by standard suite, and then by the identity of their tasks."""
    done = [task for s in suites if not s.dev for task in s.tasks if model in task.results]
    if not done:
        raise UserError(
            f"{model} ran on development data, which are for tuning, and which 'quick' always "
            "uses. Run a suite such as 'core' without --dev, and submit that."
        )
    completed, gaps = {}, []
    for suite in standard_suites():
        found = {
            t.identity: d.results[model] for t in suite.tasks for d in done if on_same_data(t, d)
        }
        if not (lacking := [task.name for task in suite.tasks if task.identity not in found]):
            completed[suite.name] = found
        elif suite.name in (each.name for each in suites):
            gaps.append(
                f"{suite.name} is left out: {model} has no result on the standard data of "
                f"{len(lacking)} of its {len(suite.tasks)} tasks, such as {lacking[0]}."
            )
    if not completed:
        names = ", ".join(suite.name for suite in standard_suites())
        rule = (
            f"An entry needs every task of a standard suite ({names}), without --packets or --data."
        )
        raise UserError(" ".join([*gaps, rule]))
    for gap in gaps:
        _log.warning(gap)
    return completed


def _source_of(model: str, results: Iterable[Result]) -> Source:
    first, *others = (seed for result in results for seed in result.repeats or [result])
    if not first.own:
        raise UserError(f"{model} is not a model of your own.")
    if first.source is None:
        raise UserError(
            f"This run does not know the source of {model}. Save the model in a file, and run it "
            "as --model file.py:Class."
        )
    if any(each.fingerprint != first.fingerprint for each in others):
        raise UserError(f"The source of {model} differs between these runs. Run it again.")
    return first.source


def _unchanged_files(origin: Source, main: Path) -> dict[str, Path]:
    files = {place: main.parent / place for place in origin.hashes} | {Path(origin.file).name: main}
    for place, file in files.items():
        if not file.is_file():
            raise UserError(f"There is no file {file}. If the model has moved, give --source FILE.")
        if file_hash(file) != origin.hashes.get(place):
            raise UserError(
                f"{file} has changed since the run, so it is not the source of these scores. "
                "Restore it, or run the model again."
            )
    return files


def _included_files(include: Sequence[PathLike], folder: Path, run_at: float) -> dict[str, Path]:
    files = [Path(each).expanduser().resolve() for each in include]
    for file in files:
        if not file.is_file() or not file.is_relative_to(folder):
            raise UserError(f"{file} is not a file within the model's folder, {folder}.")
        if file.suffix not in (allowed := (*TEXT_SUFFIXES, *_DATA_SUFFIXES)) or _is_pickled(file):
            raise UserError(
                f"{file.name} cannot be included. An entry holds no pickle, and only these kinds "
                f"of file: {', '.join(allowed)}."
            )
        if file.stat().st_mtime > run_at:
            raise UserError(f"{file} was written after the run began. Run the model again.")
    return {file.relative_to(folder).as_posix(): file for file in files}


def _is_pickled(file: Path) -> bool:
    """NumPy's files hold a pickle for each array of objects."""
    if file.suffix not in (".npy", ".npz", ".model"):
        return False
    try:
        with file.open("rb") as opened:
            loaded = np.load(opened, allow_pickle=False)
            for name in getattr(loaded, "files", ()):
                loaded[name]
    except (ValueError, EOFError):
        return True
    return False


def _refuse_local_paths(call: str, files: Mapping[str, Path], folder: Path) -> None:
    """They would publish the author's folders, and lead nowhere on another machine."""
    texts = {place: f.read_bytes() for place, f in files.items() if f.suffix in TEXT_SUFFIXES}
    local = [each for each in (folder, Path.home()) if each.name]
    for place, text in {"A parameter": call.encode(), **texts}.items():
        for path in local:
            if re.search(rb"(?<![\w.])" + re.escape(bytes(path)) + rb"(?![\w.-])", text):
                raise UserError(
                    f"{place} names the folder {path}, which only this machine has. Find files "
                    "from Path(__file__).parent, run the model again, and add them with --include."
                )


def _versions(main: Path) -> dict[str, str]:
    libraries = imported_libraries(main)
    if unknown := [name for name, version in libraries.items() if not version]:
        _log.warning(
            f"The source imports {', '.join(unknown)}, which is neither beside {main.name} nor an "
            "installed package. If the model needs it, the entry cannot be verified."
        )
    return {"python": platform.python_version()} | {n: v for n, v in libraries.items() if v}


def _git_user() -> str:
    ask = ["git", "config", "user.name"]
    name = (
        shutil.which("git") and subprocess.run(ask, capture_output=True, text=True).stdout.strip()
    )
    if not name:
        raise UserError("Say who made the model, as in --author 'Your Name'.")
    return name
