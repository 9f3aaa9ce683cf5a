"""Finding the files, and reading each as rows: of CIRs, or of a table that goes beside them."""

import os
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uwadata.arrays import Array
from uwadata.columns import COLUMNS
from uwadata.errors import UserError, about, listed
from uwadata.formats.storage import check_size, warn_of_unknown
from uwadata.formats.variables import Variable, open_variables
from uwadata.formats.variables.opening import BINARY_SUFFIXES
from uwadata.importing import names
from uwadata.importing.axes import CirAxes, infer_axes, stated_axes
from uwadata.importing.choosing import choose_columns, is_in_percent, own_metadata, provenance_of
from uwadata.importing.cirs import as_taps, elements, find_cirs, read_cirs
from uwadata.importing.names import FileName, read_name, without_role
from uwadata.importing.options import Decisions, ImportOptions
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import PROVENANCE_FIELDS, Provenance

MAX_FILES = 100_000
_FOLDER_SUFFIXES = (*BINARY_SUFFIXES, ".csv", ".tsv")


@dataclass(frozen=True)
class FileRows:
    """Rows as they were read, before any check of their values."""

    name: FileName
    path: Path
    shape: tuple[int, ...]  # of the rows, as the file arranges them
    cir: Array  # rows x taps. A table has no taps
    columns: dict[str, Array]  # and the conditions, by their dotted names
    places: dict[str, Array]  # along the axes that count packets, blocks or hydrophones
    cells: dict[str, Array]  # every column of a table, known or not
    provenance: Provenance
    checksum: str | None  # of the dataset that uwabench wrote, if it wrote this file
    unused: dict[str, str]  # each variable's name, and how a message describes it

    @property
    def n_rows(self) -> int:
        return len(self.cir)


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
) -> tuple[list[FileRows], list[FileRows]]:
    """The arrays of CIRs, and the tables in `options.labels` or in files without CIRs."""
    given = {file: _label_variables(file, options) for file in list_files(options.labels)}
    resolved = {file.resolve() for file in given}
    if not (files := [file for file in files if file.resolve() not in resolved]):
        raise UserError("Name a file or a folder of CIRs to import, besides any --labels.")
    file_names = _names(files, options) | _names([*given], options)
    labels = [v for held in given.values() for v in names.labels(held, options)]
    n_labels = max(v.size for v in labels) if labels and len(files) == 1 else None
    beside: dict[Path, list[Variable]] = {}
    arrays, n_bytes = [], 0
    for group in track(_namesakes(file_names), "Reading"):
        with ExitStack() as stack, about(group[0]):
            own = {f: stack.enter_context(open_variables(f)) for f in group if f not in given}
            held = {f: given[f] if f in given else [*own[f].values()] for f in group}
            variables = [v for f in own for v in held[f]]
            replaced = names.labels(variables, options) if labels else []
            # A bare array is a part of its namesake. A table may have its rows in another order.
            bare, taken = [f for f in group if len(held[f]) == 1], set()
            variables = [v for v in variables if v not in replaced]
            variables += [given[f][0] for f in bare if f in given]
            for element, members in elements(variables, options, decisions):
                if found := find_cirs([v for v in members if v.path in own], options):
                    check_size("the CIRs", n_bytes := n_bytes + 8 * found[0].size)
                    taken = {*bare, *(v.path for v in found)}
                    name = file_names[found[0].path]
                    name = FileName(name.text + element, name.fields, name.recording + element)
                    others = [v for v in members if v.path in taken and v not in found]
                    arrays.append(_cir_rows(name, found, others, n_labels, options, decisions))
            beside |= {f: [v.loaded() for v in held[f]] for f in group if f not in taken}
    if not arrays:
        wanted = f"no variable '{options.cir}'" if options.cir else "no complex array of CIRs"
        among = listed((v for variables in beside.values() for v in variables), 30)
        raise UserError(
            f"Found {wanted} in {listed(files, 3)}, among: {among}. "
            "Name the CIRs with --cir NAME, and with --imag NAME if their two parts are apart."
        )
    tables = []
    for file, variables in beside.items():
        if names.wanted(variables, options):
            with about(file):
                tables.append(_table_rows(file_names[file], variables, options, decisions))
        elif file in given or file.suffix == arrays[0].path.suffix:
            mend = "Name" if file in given else "Leave it out, or pass it with --labels and name"
            raise UserError(
                f"{file} holds no CIRs, and no name is known among: {listed(variables)}. "
                f"{mend} its labels with --ber NAME."
            )
        else:
            decisions.add(f"{file.name} holds no CIRs and no known name, and is passed over.")
    return arrays, tables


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


def _namesakes(file_names: Mapping[Path, FileName]) -> list[list[Path]]:
    """The files in groups that are read as one, such as tx1_re, tx1_im and tx1_ber."""
    groups: dict[str, list[Path]] = {}
    for file, name in file_names.items():
        groups.setdefault(without_role(name.text), []).append(file)
    return [*groups.values()]


def _label_variables(file: Path, options: ImportOptions) -> list[Variable]:
    """A file of --labels. Its numbers are the BER, if nothing gives them another name."""
    with open_variables(file) as variables:
        held = [v.loaded() for v in variables.values()]
    if [v.name for v in held if v.is_real] == [file.stem] and not names.wanted(held, options):
        return [replace(v, name=f"{v.name}_ber") if v.is_real else v for v in held]
    return held


def _cir_rows(
    name: FileName,
    found: tuple[Variable, ...],
    beside: Sequence[Variable],
    n_labels: int | None,
    options: ImportOptions,
    decisions: Decisions,
) -> FileRows:
    """`found` with the variables `beside` it. `n_labels` counts those of another file, if known."""
    if options.patterns and not name.fields:
        raise UserError(f"--pattern '{listed(options.patterns)}' does not match '{name.text}'.")
    cir, (values, axes) = found[0], read_cirs(found, options, decisions)
    variables = [Variable.of(cir.path, field, value) for field, value in name.fields.items()]
    variables += [v for v in beside if not any(names.is_called(v, f) for f in name.fields)]
    lengths = values.squeeze().shape
    chosen = choose_columns(variables, lengths, cir.name, options, decisions)
    if axes := axes or (("row", "tap") if own_metadata(variables) else ()):
        layout = stated_axes(cir, values.shape, axes)
    else:
        layout = infer_axes(cir, lengths, chosen, n_labels, decisions)
    rows = _rows(name, cir.path, variables, chosen, layout, options, decisions)
    unused = {k: v for k, v in rows.unused.items() if k not in name.fields}
    return replace(rows, cir=as_taps(layout.as_rows(values), options), unused=unused)


def _table_rows(
    name: FileName, variables: Sequence[Variable], options: ImportOptions, decisions: Decisions
) -> FileRows:
    """A file without CIRs. Its labels, or else its longest known variable, count its rows."""
    known = names.labels(variables, options) or names.wanted(variables, options)
    longest = max(known, key=lambda v: v.size)
    layout = CirAxes.of((*longest.lengths, 0), tap=len(longest.lengths))
    chosen = choose_columns(variables, layout.shape, "", options, decisions)
    rows = _rows(name, longest.path, variables, chosen, layout, options, decisions)
    cells = {
        names.field_for(v): v.read().ravel() for v in variables if v.lengths == longest.lengths
    }
    unused = {names.field_for(v): rows.unused[v.name] for v in variables if v.name in rows.unused}
    return replace(rows, cells=cells, unused=unused)


def _rows(
    name: FileName,
    path: Path,
    variables: Sequence[Variable],
    chosen: Mapping[str, Variable],
    layout: CirAxes,
    options: ImportOptions,
    decisions: Decisions,
) -> FileRows:
    own = own_metadata(variables)
    columns = {column: layout.per_row(v, column) for column, v in chosen.items()}
    if "ber" in columns and is_in_percent(chosen["ber"], options):
        decisions.add(f"'{chosen['ber'].name}' is in percent, and is divided by 100.")
        columns["ber"] = columns["ber"] / 100
    unused = [v for v in variables if v not in chosen.values() and v.name not in {*own, "kind"}]
    if own:
        warn_of_unknown(
            path, {v.name for v in unused} - {*COLUMNS, *PROVENANCE_FIELDS, *name.fields}
        )
    return FileRows(
        name,
        path,
        tuple(n for n in layout.row_shape if n != 1),
        np.empty((layout.n_rows, 0)),
        columns,
        layout.positions(),
        {},
        provenance_of(variables, own, options),
        str(own.get("checksum", "")) if own else None,
        {v.name: f"'{v.name}' = {v.read().item():g}" if v.is_number else str(v) for v in unused},
    )
