"""From files to one checked Dataset."""

import re
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from uwadata.arrays import Array
from uwadata.columns import NO_NOISE_LACKING, USUAL_RECEIVER
from uwadata.dataset import Dataset
from uwadata.errors import UserError, about, listed
from uwadata.formats.storage import check_size
from uwadata.importing.matching import CirIndex
from uwadata.importing.names import CONDITION, words
from uwadata.importing.options import ABSENT, Decisions, ImportOptions, flag
from uwadata.importing.packets import positions
from uwadata.importing.reading import FileRows, list_files, read_files
from uwadata.output import Paths, as_paths
from uwadata.provenance import mixed

# Guessing every bit gives 0.5, so a link that is far worse may be in percent.
_WORSE_THAN_GUESSING = 0.6
_ROUNDING = 1e-3
_USUAL = NO_NOISE_LACKING | USUAL_RECEIVER


@dataclass(frozen=True)
class Imported:
    """The dataset that an import made, and an account of how it was read."""

    data: Dataset
    decisions: tuple[str, ...]  # all that was inferred and not simply read, a sentence each
    unused: tuple[str, ...]  # the variables that were left behind
    files: tuple[Path, ...]


def import_files(paths: Paths, options: ImportOptions | None = None) -> Imported:
    """Read your own CIRs, and all that is known of them, from files and folders.

    Variables are found by their names and shapes. Where a file could be read in two ways, a
    `UserError` lists the candidates and names the option that settles it.

    Parameters
    ----------
    paths
        One or more MAT (v5 to v7.3), HDF5, NPZ, NPY or CSV files, or folders of them.
    options
        Answers to any questions that the files leave open.

    Returns
    -------
    data
        The `Dataset`. This and the next three are attributes of the object that is returned.
    decisions
        One sentence for each thing that was inferred and not simply read.
    unused
        The names of the variables that were left behind.
    files
        The paths of the files that were read.

    Examples
    --------
    >>> np.savez("tank.npz", h=np.eye(64, 3) + 0j, numErrors=[0, 3, 40], Fs=6000, depth=2)
    >>> options = uwabench.ImportOptions(columns={"n_bits": 1000}, kind="simulated")
    >>> imported = uwabench.import_files("tank.npz", options)
    >>> imported.data.shape, imported.data.ber.tolist(), imported.unused
    ((3, 64), [0.0, 0.003, 0.04], ('depth',))
    >>> imported.decisions[-1]
    'The BER is the error count over the number of bits.'
    """
    paths = as_paths(paths)
    options, decisions = options or ImportOptions(), Decisions()
    files = list_files(paths)
    arrays, tables = read_files(files, options, decisions)
    cirs = CirIndex(arrays)
    columns = _columns(cirs, tables, options, decisions)
    unused = {n: v for a in arrays + tables for n, v in a.unused.items() if n not in cirs.keys}
    is_export = len(files) == 1 and arrays[0].checksum is not None
    is_as_written = is_export and options == ImportOptions()
    with about(paths[0]) if len(paths) == 1 else nullcontext():
        _check_complete(columns, unused, options)
        if not is_as_written:
            columns = _with_ber(columns, decisions) | positions(cirs, columns, options, decisions)
        columns["cir"] = _padded([array.cir for array in arrays])
        columns = _finite(columns, cirs, options, decisions)
        if any(array.checksum is None for array in arrays + tables):
            _check_labels(columns, options)
        conditions = [name for name in columns if name.startswith(CONDITION)]
        description = arrays[0].provenance.description if len(arrays) == 1 else ""
        data = Dataset(
            provenance=replace(
                mixed([array.provenance for array in arrays + tables]),
                description=description
                or f"Imported from {listed((path.name for path in paths), 3)}",
            ),
            conditions={name.removeprefix(CONDITION): columns.pop(name) for name in conditions},
            **columns,
        )
    # An export that was edited afterwards is no longer what its recipe makes.
    if is_as_written and arrays[0].checksum in ("", data.checksum):
        data = data.replace(provenance=arrays[0].provenance)
    elif is_as_written:
        decisions.add("It no longer matches its checksum: it was edited or damaged after export.")
    files += list_files(options.labels)
    return Imported(data, decisions.sentences(), tuple(unused), tuple(files))


def _columns(
    cirs: CirIndex, tables: Sequence[FileRows], options: ImportOptions, decisions: Decisions
) -> dict[str, Array]:
    """Each column that the files give for all the CIRs."""
    pieces: dict[str, list[tuple[Array, Array]]] = {}
    for k, array in enumerate(cirs.arrays):
        own = np.arange(array.n_rows) + np.searchsorted(cirs.array_of, k)
        n_taps = np.full(array.n_rows, array.cir.shape[1])
        for name, values in ({"n_taps": n_taps} | array.columns).items():
            pieces.setdefault(name, []).append((own, values))
    for table in tables:
        with about(table.path):
            matched, rows = cirs.match(table, options, decisions)
        for name in (name for name in table.columns if name not in cirs.stated):
            pieces.setdefault(name, []).append((np.array(matched), table.columns[name][rows]))
    needed = ("ber" if "ber" in pieces else "n_errors", "packet", "sample_rate_hz")
    columns = {}
    for name, each in pieces.items():
        own, values = (np.concatenate(side) for side in zip(*each, strict=True))
        given, first, inverse = np.unique(own, return_index=True, return_inverse=True)
        if len(clashes := own[(values != values[first][inverse]) & (values == values)]):
            raise UserError(
                f"Two files give {cirs.describe(clashes[0])} different values of '{name}'. "
                "Leave one of them out."
            )
        if len(given) == len(cirs.array_of):
            columns[name] = values[first]
        elif name in _USUAL:
            columns[name] = np.full(len(cirs.array_of), float(_USUAL[name]))
            columns[name][given] = values[first]
            decisions.add(f"{name} is {_USUAL[name]:g}, as usual, where a file does not state it.")
        elif name in needed:
            missing = np.setdiff1d(np.arange(len(cirs.array_of)), given)
            raise UserError(
                f"There is no '{name}' for {cirs.describe(missing[0])}, or for {len(missing) - 1} "
                f"more CIRs, though the others have one. Add it, or leave those CIRs out."
            )
        else:
            decisions.add(f"{name} is left out, as only some files state it.")
    return columns


def _check_complete(
    columns: Mapping[str, Array], unused: Mapping[str, str], options: ImportOptions
) -> None:
    others = f" Not used: {listed(unused.values(), 30)}." if unused else ""
    for column, given in options.columns.items():
        if column not in columns and given != ABSENT:
            raise UserError(f"there is no variable for {flag(column, str(given))}.{others}")
    kept = {"".join(words(name)[1:]) for name in columns if name.startswith(CONDITION)}
    for name in options.conditions:
        if kept.isdisjoint("".join(words(end)) for end in (name, re.split("[./]", name)[-1])):
            raise UserError(f"there are no real numbers for --condition {name}.{others}")
    if "sample_rate_hz" not in columns:
        raise UserError(
            "the sample rate is missing. Pass --sample-rate with the rate of the CIR's taps in "
            f"hertz, or with the name of its variable.{others}"
        )
    if options.labels and not {"ber", "n_errors"} & {*columns, *options.columns}:
        raise UserError(f"found no labels. Name them with --ber NAME or --errors NAME.{others}")


def _padded(matrices: Sequence[Array]) -> Array:
    n_taps = max(matrix.shape[1] for matrix in matrices)
    check_size("The CIRs, padded to one length,", 8 * sum(map(len, matrices)) * n_taps)
    if len(matrices) == 1:
        return matrices[0]
    cir = np.zeros((sum(map(len, matrices)), n_taps), np.complex64)
    for matrix, end in zip(matrices, np.cumsum([*map(len, matrices)]), strict=True):
        cir[end - len(matrix) : end, : matrix.shape[1]] = matrix
    return cir


def _finite(
    arrays: dict[str, Array], cirs: CirIndex, options: ImportOptions, decisions: Decisions
) -> dict[str, Array]:
    checked = {name: a for name, a in arrays.items() if not name.startswith(CONDITION)}
    finite = {name: np.isfinite(a).reshape(len(a), -1).all(axis=1) for name, a in checked.items()}
    keep = np.all([*finite.values()], axis=0)
    if keep.all():
        return arrays
    culprits = listed(f"'{name}'" for name, rows in finite.items() if not rows.all())
    problem = f"{np.sum(~keep)} of {len(keep)} rows have NaN or infinite values in {culprits}"
    if not keep.any():
        raise UserError(f"{problem}, which leaves nothing to import.")
    if not options.drop_nan:
        raise UserError(
            f"{problem}, first in {cirs.describe(keep.argmin())}. "
            "Mend them, or pass --drop-nan to leave those rows out."
        )
    decisions.add(f"{problem}, and are left out.")
    return {name: values[keep] for name, values in arrays.items()}


def _with_ber(columns: Mapping[str, Array], decisions: Decisions) -> dict[str, Array]:
    """`columns` with the BER that their error counts imply."""
    if "ber" in columns or "n_errors" not in columns:
        return dict(columns)
    if "n_bits" not in columns:
        raise UserError(
            "there are error counts, but not the number of bits that each is out of. "
            "Pass --bits with that number, or with the name of its variable."
        )
    if ((columns["n_errors"] > columns["n_bits"]) | (columns["n_bits"] <= 0)).any():
        raise UserError("some rows have more errors than bits. Check --errors and --bits.")
    decisions.add("The BER is the error count over the number of bits.")
    return {**columns, "ber": columns["n_errors"] / columns["n_bits"]}


def _check_labels(columns: Mapping[str, Array], options: ImportOptions) -> None:
    """Refuse labels that do not look like fractions, or that contradict the error counts."""
    ber = columns.get("ber")
    if ber is None:
        return
    has_counts = {"n_errors", "n_bits"} <= columns.keys()
    is_doubtful = ber.max() > (1 if has_counts else _WORSE_THAN_GUESSING)
    if is_doubtful and not options.ber_unit:
        other = "if they are error counts, --errors NAME --bits N --ber none"
        if ber.max() <= 1:
            other = "if they are fractions after all, --ber-unit fraction"
        raise UserError(
            f"The BER reaches {ber.max():g}, which looks like percent. If the values are in "
            f"percent pass --ber-unit percent; {other}."
        )
    if has_counts:
        differs = np.abs(ber * columns["n_bits"] - columns["n_errors"])
        if (differs > 0.5 + _ROUNDING * columns["n_bits"]).any():
            raise UserError(
                "The BER is not the error count over the number of bits, first in row "
                f"{np.argmax(differs > 0.5 + _ROUNDING * columns['n_bits'])} (counting from 0). "
                "Pass --errors none to keep the BER, or --ber none to keep the counts."
            )
