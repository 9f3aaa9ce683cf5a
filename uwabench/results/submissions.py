"""Submitted entries. Reading one hashes its source, and never imports or runs it.

Each is a folder in `entries/` with entry.json, scores.npz and source/. Beside `entries/`, and so
outside any entry, verified.json has the hash of each entry as it was when it was verified.
"""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, ConfigDict, Field, ValidationError

from uwabench.results.compact import read_scores
from uwabench.results.soundness import flaw_in
from uwabench.running.sources import file_hash
from uwabench.scoring.records import Record, Result, SuiteRecord
from uwadata.errors import UserError
from uwadata.output import whole_file

FOLDER = Path(__file__).with_name("entries")
MANIFEST, SCORES, SOURCE = "entry.json", "scores.npz", "source"
MAX_BYTES = 20 * 2**20
_LITTER = {"__pycache__", ".DS_Store"}  # which pip and macOS leave in any folder


def _plain(text: str) -> str:
    if not text.isprintable() or text != text.strip():
        raise ValueError("it must be one line of plain text")
    return text


def _web_address(link: str) -> str:
    if not re.fullmatch(r"https?://[\w.-]+(:\d+)?([/?#][^\s<>\"]*)?", link, re.ASCII):
        raise ValueError("it must be an address that starts with https:// or http://")
    return link


def _own_name(name: str) -> str:
    from uwabench.running.lineup import unused_name  # late, as it brings all that runs models

    stem = name.partition("(")[0].strip().lower()
    if unused_name(stem) != stem:
        raise ValueError("it must not be that of a built-in model")
    return name


Line = Annotated[str, Field(max_length=300), AfterValidator(_plain)]
Name = Annotated[str, Field(min_length=1, max_length=100), AfterValidator(_plain)]


class Manifest(Record):
    """entry.json. `hashes` has every other file of the entry, by its path in the folder."""

    model_config = ConfigDict(extra="forbid")

    format: Literal["uwabench-entry"] = "uwabench-entry"
    format_version: Literal[1] = 1
    name: Annotated[Name, AfterValidator(_own_name)]
    description: Line
    author: Name
    link: Annotated[Line, AfterValidator(_web_address)] | None
    file: Line
    call: Annotated[str, AfterValidator(_plain)]
    suites: Annotated[list[Name], Field(min_length=1)]
    versions: dict[Name, Name]
    hashes: dict[Line, str]

    @classmethod
    def of(cls, fields: Any) -> "Manifest":
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            first = error.errors()[0]
            place, cause = (
                ".".join(map(str, first["loc"])),
                first["msg"].removeprefix("Value error, "),
            )
            raise UserError(f"The entry's {place or MANIFEST!r} is not allowed: {cause}.") from None


@dataclass(frozen=True)
class Entry:
    """`digest` covers every file. `scores` go by the identity of their tasks."""

    manifest: Manifest
    digest: str
    scores: dict[str, Result]

    def results(self, suite: SuiteRecord) -> list[Result]:
        """One for each of the suite's tasks, or else a UserError."""
        for task in suite.tasks:
            if task.identity not in self.scores:
                raise UserError(f"It has no score for {task.name} on the benchmark's present data.")
            if flaw := flaw_in(self.scores[task.identity], task):
                raise UserError(f"Its scores for {task.name} are not those of a run: {flaw}.")
        return [self.scores[task.identity] for task in suite.tasks]


def read_entry(folder: Path) -> Entry:
    """Raise a UserError unless the folder holds exactly the files that `submit` wrote."""
    if not (folder / MANIFEST).is_file():
        raise UserError(f"There is no {MANIFEST}. Name a folder that 'uwabench submit' wrote.")
    found = _hashes(folder)
    try:
        manifest = Manifest.of(json.loads((folder / MANIFEST).read_bytes()))
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"Its {MANIFEST} is not JSON.") from error
    digest, listed = found.pop(MANIFEST), manifest.hashes
    for name in sorted({*found, *listed, SCORES, f"{SOURCE}/{manifest.file}"}):
        if name not in found:
            raise UserError(f"The entry is incomplete: {name!r} is missing.")
        if found[name] != listed.get(name):
            raise UserError(
                f"{name!r} was {'edited' if name in listed else 'added'} after 'submit'."
            )
    scores = read_scores(folder / SCORES)
    if len({(each.league, each.deterministic, *each.seeds) for each in scores.values()}) != 1:
        raise UserError("Its tasks must all have the same seeds and the same kind of inputs.")
    # Only numbers are taken from the scores, so that nothing in them can claim a mark.
    about = manifest.model_dump(include={"description", "author", "link", "versions"}) | {
        "origin": "submitted",
        "verified": digest in _marks(),
        "fingerprint": digest,
    }
    kept = {"league", "seed", "seeds", "deterministic", "fit_s", "predict_s_a_row", "size"}
    kept |= {"fold_mae", "fold_pearson", "sums", "sample", "by_seed"}
    results = {t: Result(**{k: getattr(r, k) for k in kept}, **about) for t, r in scores.items()}
    return Entry(manifest, digest, results)


def submitted_entries() -> tuple[list[Entry], list[str]]:
    """Those that can be read, and a note for each of the others."""
    entries: dict[str, Entry] = {}
    notes = []
    for folder in sorted(each for each in FOLDER.glob("*/") if each.name not in _LITTER):
        try:
            entry = read_entry(folder)
            if entries.setdefault(entry.manifest.name.lower(), entry) is not entry:
                raise UserError("Another entry has its name.")
        except (UserError, OSError) as error:
            notes.append(
                f"The entry {folder.name!r} is not shown. {error}".replace(str(FOLDER), "")
            )
    return list(entries.values()), notes


def mark(entry: Entry, how: Mapping[str, object] | None) -> None:
    """Record that the entry was verified, and `how`. With None, take any mark of its own away."""
    marks = {digest: each for digest, each in _marks().items() if digest != entry.digest}
    if how is not None:
        marks[entry.digest] = {"name": entry.manifest.name, **how}
    with whole_file(_marks_file()) as scratch:
        scratch.write_text(json.dumps(marks, indent=2) + "\n", "utf-8")


def _marks() -> dict[str, dict[str, object]]:
    try:
        marks = json.loads(_marks_file().read_bytes())
        return {digest: dict(each) for digest, each in marks.items()}
    except FileNotFoundError:
        return {}
    except (ValueError, TypeError, AttributeError) as error:
        raise UserError(f"{_marks_file().name} is damaged. Restore it from Git.") from error


def _marks_file() -> Path:
    return FOLDER.with_name("verified.json")


def _hashes(folder: Path) -> dict[str, str]:
    paths = {path.relative_to(folder): path for path in folder.rglob("*")}
    files = {
        name.as_posix(): path
        for name, path in paths.items()
        if not _LITTER & set(name.parts) and (path.is_symlink() or not path.is_dir())
    }
    for name, path in files.items():
        if path.is_symlink() or not path.is_file():
            raise UserError(f"{name!r} is a link or a device, and an entry holds only plain files.")
    if sum(path.stat().st_size for path in files.values()) > MAX_BYTES:
        raise UserError(f"An entry may hold at most {MAX_BYTES // 2**20} MiB.")
    return {name: file_hash(path) for name, path in files.items()}
