"""Finding the files, and reading each as rows: of CIRs, or of a table that goes beside them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from uwadata.errors import UserError
from uwadata.importing import names
from uwadata.importing.file_names import FileName, read_name, without_role
from uwadata.importing.options import Decisions, ImportOptions, listed
from uwadata.importing.parts import Part, read_cirs, read_table
from uwadata.importing.responses import elements, find_responses
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.variables import Variable, open_variables
from uwadata.variables.opening import BINARY_SUFFIXES
from uwadata.variables.variable import check_size

MAX_FILES = 100_000
_FOLDER_SUFFIXES = (*BINARY_SUFFIXES, ".csv", ".tsv")


def list_files(paths: Sequence[PathLike]) -> list[Path]:
    """The files in `paths`, each once. Those of a folder come in the order of their numbers."""
    files = []
    for path in map(Path, paths):
        if not path.exists():
            raise UserError(f"There is no file or folder {path}.")
        files += _in_folder(path) if path.is_dir() else [path]
    return list({file.resolve(): file for file in files}.values())


def read_files(
    files: Sequence[Path], options: ImportOptions, decisions: Decisions
) -> tuple[list[Part], list[Part]]:
    """The arrays of CIRs, and the tables in `options.labels` or in files without CIRs."""
    label_files = list_files(options.labels)
    resolved = {file.resolve() for file in label_files}
    files = [file for file in files if file.resolve() not in resolved]
    if not files:
        raise UserError("Name a file or a folder of CIRs to import, besides any --labels.")
    file_names = _names(files, options) | _names(label_files, options)
    namesakes: dict[str, list[Path]] = {}
    for file, name in file_names.items():
        namesakes.setdefault(without_role(name.text), []).append(file)
    given = {file: _label_variables(file, options) for file in label_files}
    labels = [v for held in given.values() for v in names.labels(held, options)]
    n_labels = max(v.size for v in labels) if labels and len(files) == 1 else None
    parts, tables, passed_over, n_bytes = [], [], {}, 0
    for group in track(namesakes.values(), "Reading"):
        with ExitStack() as stack, about(group[0]):
            own = {f: stack.enter_context(open_variables(f)) for f in group if f not in given}
            held = {f: given[f] if f in given else [*own[f].values()] for f in group}
            variables = [v for f in own for v in held[f]]
            replaced = names.labels(variables, options) if labels else []
            # A bare array is a part of its namesake. A table may have its rows in another order.
            variables += [held[f][0] for f in group if f in given and len(held[f]) == 1]
            taken: set[Path] = set()
            for element, members in elements(variables, options, decisions):
                if found := find_responses([v for v in members if v.path in own], options):
                    n_bytes += 8 * found[0].size
                    check_size("the CIRs", n_bytes)
                    taken = {v.path for v in found} | {f for f in group if len(held[f]) == 1}
                    name = file_names[found[0].path]
                    name = FileName(name.text + element, name.fields, name.recording + element)
                    beside = [
                        v for v in members if v.path in taken and v not in (*found, *replaced)
                    ]
                    parts.append(read_cirs(name, found, beside, n_labels, options, decisions))
            for file in (file for file in group if file not in taken):
                if names.wanted(held[file], options):
                    tables.append((file, [v.loaded() for v in held[file]]))
                else:
                    passed_over[file] = held[file]
    _check_passed_over(passed_over | ({} if parts else dict(tables)), parts, label_files, options)
    if passed_over:
        decisions.add(f"{listed(passed_over, 3)}: no CIRs and no known name, so passed over.")
    read = []
    for file, variables in tables:
        with about(file):
            read.append(read_table(file_names[file], variables, options, decisions))
    return parts, read


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Begin the message of any UserError with the file that it is about."""
    try:
        yield
    except UserError as error:
        if str(error).startswith(str(path)):
            raise
        raise UserError(f"{path}: {error}") from error


def _in_folder(folder: Path) -> list[Path]:
    files = []
    for root, folders, file_names in os.walk(folder):
        folders[:] = [name for name in folders if name[0] != "."]
        found = [Path(root, name) for name in file_names if name[0] != "."]
        files += [file for file in found if file.suffix.lower() in _FOLDER_SUFFIXES]
        if len(files) > MAX_FILES:
            raise UserError(f"{folder} holds more than {MAX_FILES} files. Import it in parts.")
    if not files:
        raise UserError(f"The folder {folder} has no file ending in {listed(_FOLDER_SUFFIXES)}.")
    return sorted(files, key=lambda file: ([w.zfill(24) for w in names.words(str(file))], file))


def _names(files: Sequence[Path], options: ImportOptions) -> dict[Path, FileName]:
    absolute = {file: Path(os.path.normpath(file.absolute())) for file in files}
    root = os.path.commonpath([file.parent for file in absolute.values()] or [Path()])
    return {
        file: read_name(whole.relative_to(root).with_suffix("").as_posix(), options.patterns)
        for file, whole in absolute.items()
    }


def _label_variables(file: Path, options: ImportOptions) -> list[Variable]:
    """A file of --labels. Its numbers are the BER, if nothing gives them another name."""
    with open_variables(file) as variables:
        held = [v.loaded() for v in variables.values()]
    if [v.name for v in held if v.is_real] == [file.stem] and not names.wanted(held, options):
        return [replace(v, name=f"{v.name}_ber") if v.is_real else v for v in held]
    return held


def _check_passed_over(
    files: dict[Path, list[Variable]], parts: list[Part], given: list[Path], options: ImportOptions
) -> None:
    if not parts:
        wanted = f"no variable '{options.cir}'" if options.cir else "no complex array of CIRs"
        among = listed((v for variables in files.values() for v in variables), 30) or "nothing"
        raise UserError(
            f"Found {wanted} in {listed(files, 3)}, among: {among}. "
            "Name the CIRs with --cir NAME, and with --imag NAME if their two parts are apart."
        )
    for file, variables in files.items():
        if file in given or file.suffix == parts[0].path.suffix:
            raise UserError(
                f"{file} holds no CIRs, and no name is known among: {listed(variables)}. Leave it "
                "out, or pass it with --labels and name its labels with --ber NAME."
            )
