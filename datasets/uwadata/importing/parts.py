"""The variables of one file as rows: CIRs or a table, with a column for each that is known."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from uwadata.arrays import Array
from uwadata.columns import COLUMNS
from uwadata.errors import UserError
from uwadata.importing import names
from uwadata.importing.axes import Layout, infer_layout, stated_layout
from uwadata.importing.choosing import check_no_label_is_missed, choose_columns
from uwadata.importing.file_names import FileName
from uwadata.importing.labels import in_stated_unit
from uwadata.importing.options import Decisions, ImportOptions, listed
from uwadata.importing.responses import as_taps, read_responses
from uwadata.provenance import KINDS, PROVENANCE_FIELDS, Provenance
from uwadata.storage import FORMAT, FORMAT_VERSION, warn_of_unknown
from uwadata.variables import Variable

_OWN_METADATA = ("format", "format_version", "checksum", *PROVENANCE_FIELDS)
_SIGNS_OF_SIMULATION = ("ber_oracle", "recipe", "simulator_version", "simulated", "is_simulated")


@dataclass(frozen=True)
class Part:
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


def read_cirs(
    name: FileName,
    found: tuple[Variable, ...],
    beside: Sequence[Variable],
    n_labels: int | None,
    options: ImportOptions,
    decisions: Decisions,
) -> Part:
    """`found` with the variables `beside` it. `n_labels` counts those of another file, if known."""
    if options.patterns and not name.fields:
        raise UserError(f"--pattern '{listed(options.patterns)}' does not match '{name.text}'.")
    cir, (values, axes) = found[0], read_responses(found, options, decisions)
    variables = [Variable.of(cir.path, field, value) for field, value in name.fields.items()]
    variables += [v for v in beside if not any(names.is_called(v, f) for f in name.fields)]
    lengths = values.squeeze().shape
    chosen = choose_columns(variables, lengths, cir.name, options, decisions)
    check_no_label_is_missed(cir, lengths, variables, chosen, options)
    if axes := axes or (("row", "tap") if _own_metadata(variables) else ()):
        layout = stated_layout(cir, values.shape, axes)
    else:
        layout = infer_layout(cir, lengths, chosen, n_labels, decisions)
    part = _part(name, cir.path, variables, chosen, layout, options, decisions)
    unused = {k: v for k, v in part.unused.items() if k not in name.fields}
    return replace(part, cir=as_taps(layout.as_rows(values), options), unused=unused)


def read_table(
    name: FileName, variables: Sequence[Variable], options: ImportOptions, decisions: Decisions
) -> Part:
    """A file without CIRs. Its labels, or else its longest known variable, count its rows."""
    known = names.labels(variables, options) or names.wanted(variables, options)
    longest = max(known, key=lambda v: v.size)
    layout = Layout.of((*longest.lengths, 0), tap=len(longest.lengths))
    chosen = choose_columns(variables, layout.shape, "", options, decisions)
    part = _part(name, longest.path, variables, chosen, layout, options, decisions)
    cells = {
        names.field_for(v): v.read().ravel() for v in variables if v.lengths == longest.lengths
    }
    unused = {names.field_for(v): part.unused[v.name] for v in variables if v.name in part.unused}
    return replace(part, cells=cells, unused=unused)


def _part(
    name: FileName,
    path: Path,
    variables: Sequence[Variable],
    chosen: Mapping[str, Variable],
    layout: Layout,
    options: ImportOptions,
    decisions: Decisions,
) -> Part:
    own = _own_metadata(variables)
    columns = {column: layout.per_row(v, column) for column, v in chosen.items()}
    if "ber" in columns:
        columns["ber"] = in_stated_unit(columns["ber"], chosen["ber"], options, decisions)
    unused = [v for v in variables if v not in chosen.values() and v.name not in {*own, "kind"}]
    if own:
        warn_of_unknown(path, {v.name for v in unused} - {*COLUMNS, *name.fields})
    return Part(
        name,
        path,
        tuple(n for n in layout.row_shape if n != 1),
        np.empty((layout.n_rows, 0)),
        columns,
        layout.positions(),
        {},
        _provenance(variables, own, options),
        str(own.get("checksum", "")) if own else None,
        {v.name: f"'{v.name}' = {v.read().item():g}" if v.is_number else str(v) for v in unused},
    )


def _own_metadata(variables: Sequence[Variable]) -> dict[str, Any]:
    """What uwabench noted in a file that it wrote. Empty for any other file."""
    stated = {v.name: v.read().item() for v in variables if v.name in _OWN_METADATA and v.size == 1}
    if stated.get("format") != FORMAT:
        return {}
    if stated.get("format_version") not in range(1, FORMAT_VERSION + 1):
        raise UserError("its format version needs a newer uwabench. Upgrade to read it.")
    return stated


def _provenance(
    variables: Sequence[Variable], own: Mapping[str, Any], options: ImportOptions
) -> Provenance:
    called_kind = [v for v in variables if names.is_called(v, "kind")]
    stated = {w.strip().lower() for v in called_kind if v.is_text for w in np.unique(v.read())}
    stated |= {f"unreadable ({v.unreadable})" for v in called_kind if v.unreadable}
    kind = next((kind for kind in KINDS if kind in stated), None)
    if kind and options.kind and KINDS.index(options.kind) > KINDS.index(kind):
        raise UserError(f"it says that its data are {kind}, so they cannot be {options.kind}.")
    if (stated - set(KINDS) or (own and not kind)) and not options.kind:
        raise _kind_question(f"its 'kind' is {listed(sorted(stated)) or 'missing'}")
    signs = [v for v in variables if _suggests_simulation(v)]
    if signs and not (kind or options.kind):
        raise _kind_question(f"it states no kind, and {signs[0]} suggests a simulation")
    noted = {name: own[name] for name in PROVENANCE_FIELDS if name in own}
    return Provenance(**{**noted, "kind": options.kind or kind or "measured"})


def _suggests_simulation(variable: Variable) -> bool:
    is_named = any(names.is_called(variable, name) for name in _SIGNS_OF_SIMULATION)
    return is_named and (not variable.is_number or bool(variable.read().item()))


def _kind_question(doubt: str) -> UserError:
    return UserError(f"{doubt}. Say which it is with --kind: {', '.join(KINDS)}.")
