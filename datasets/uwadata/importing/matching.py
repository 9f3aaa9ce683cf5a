"""Matching the rows of a separate table to the CIRs: by a stated key, or in a confirmed order."""

import re
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np

from uwadata.errors import UserError, listed
from uwadata.importing import names
from uwadata.importing.names import Key, as_key, as_pattern, differences, without_role
from uwadata.importing.options import Decisions, ImportOptions
from uwadata.importing.reading import FileRows

_FILE, _FOLDER = "file name", "folder at level "
_FILE_COLUMNS = ("file", "filename", "file_name")
_Groups = dict[tuple[Key, ...], list[int]]


class CirIndex:
    """The rows of all the arrays of CIRs, one array after another."""

    def __init__(self, arrays: Sequence[FileRows]) -> None:
        self.arrays = arrays
        self.array_of = np.repeat(np.arange(len(arrays)), [array.n_rows for array in arrays])
        self.keys: set[str] = set()  # the columns that tables were matched by
        self._groups: dict[tuple[str, ...], _Groups] = {}

    def describe(self, row: int) -> str:
        array = self.arrays[self.array_of[row]]
        place = row - np.searchsorted(self.array_of, self.array_of[row]) + 1
        return f"CIR {place} of '{array.name.text}'" if array.n_rows > 1 else f"'{array.name.text}'"

    def match(
        self, table: FileRows, options: ImportOptions, decisions: Decisions
    ) -> tuple[list[int], list[int]]:
        """The CIRs that `table` is about, and its row for each."""
        keys = self._keys(table)
        is_label = any(name in table.columns for name in names.LABELS)
        ours, cirs, rows = self._grouped(*keys), [], []
        by_order: list[tuple[int, int]] = []
        for key, group in _grouped([*keys.values()], table.n_rows).items():
            own = ours.get(key, [])
            if len(group) != len(own) and (is_label or len(group) > 1 or not own):
                which = listed(f"{name} {_shown(x)}" for name, x in zip(keys, key, strict=True))
                raise UserError(
                    f"the lengths do not match: it has {len(group)} row(s) for {len(own)} CIR(s)"
                    + (
                        f" with {which}. Give each CIR one row."
                        if keys
                        else f". {self._how(table, keys)}"
                    )
                )
            cirs += own
            rows += group * (len(own) // len(group))
            if len(group) > 1 or (is_label and not keys and len(table.cells) > 1):
                by_order += zip(own, group, strict=True)
        if keys:
            self.keys.update(keys)
            decisions.add(f"{table.path.name} is matched to the CIRs by {listed(keys)}.")
        if by_order:
            order = self._order(table, by_order)
            if not options.in_order:
                raise UserError(
                    f"no key says which row goes with which CIR. {self._how(table, keys)} Or pass "
                    f"--in-order if this order is right: {order}."
                )
            decisions.add(f"As confirmed, {order}.")
        return cirs, rows

    def _keys(self, table: FileRows) -> dict[str, list[Key]]:
        """The table's values of all that the CIRs state too, in their files or their names."""
        keys: dict[str, list[Key]] = {}
        for name in self.stated:
            if (cells := (table.cells | table.columns).get(name)) is not None:
                keys[name] = [*map(as_key, cells.tolist())]
            elif (field := table.name.fields.get(name, ""),) in self._grouped(name):
                keys[name] = [field] * table.n_rows
        folder = table.name.text.rpartition("/")[0]
        level = f"{_FOLDER}{table.name.text.count('/')}"
        if folder and (folder,) in self._grouped(level):
            keys[level] = [folder] * table.n_rows
        if named := self._named_files(table, folder):
            keys[_FILE] = named
        elif len(files := self._tails.get(without_role(table.name.text).lower(), set())) == 1:
            keys[_FILE] = [*files] * table.n_rows
        return keys

    def _named_files(self, table: FileRows, folder: str) -> list[Key]:
        """The file of CIRs that each row names, if the table has a column of their names."""
        texts = {name: c.tolist() for name, c in table.cells.items() if c.dtype.kind == "U"}
        named = {name: [self._files(folder, x) for x in cells] for name, cells in texts.items()}
        counts = {name: sum(map(bool, files)) for name, files in named.items()}
        if not (best := [name for name, n in counts.items() if 0 < n == max(counts.values())]):
            return []
        column, *rivals = [name for name in best if name in _FILE_COLUMNS] or best
        if any(named[rival] != named[column] for rival in rivals):
            raise UserError(
                f"its columns {listed([column, *rivals])} each name files of CIRs. Give the name "
                "'file' to the one that says which CIR a row is about."
            )
        for cell, files in zip(texts[column], named[column], strict=True):
            if len(files) != 1:
                raise UserError(
                    f"'{cell}' names {' and '.join(sorted(files)) or 'none'} of the files of "
                    "CIRs. Mend or remove that row, so that each names one file."
                )
        self.keys.add(column)
        return [min(files) for files in named[column]]

    @cached_property
    def stated(self) -> list[str]:
        stated = [
            {*array.columns} & {*names.POSITIONS} | {*array.name.fields} for array in self.arrays
        ]
        return sorted(set.intersection(*stated))

    @cached_property
    def _tails(self) -> dict[str, set[str]]:
        files: dict[str, set[str]] = {}
        for array in self.arrays:
            whole = array.path.absolute().with_suffix("").as_posix()
            for tail in _tails(whole) + _tails(without_role(whole)):
                files.setdefault(tail, set()).add(str(array.path))
        return files

    def _files(self, folder: str, cell: str) -> set[str]:
        """The files that a cell names, by their stem and as many of their folders as agree."""
        path = f"{folder}/{cell.strip()}"
        tails = _tails(path) + _tails(re.sub(r"\.[A-Za-z]\w*$", "", path))
        return next((self._tails[tail] for tail in tails if tail in self._tails), set())

    def _grouped(self, *keys: str) -> _Groups:
        if keys not in self._groups:
            columns = [[x for array in self.arrays for x in _values(array, key)] for key in keys]
            self._groups[keys] = _grouped(columns, len(self.array_of))
        return self._groups[keys]

    def _order(self, table: FileRows, pairs: Sequence[tuple[int, int]]) -> str:
        """The first and the last of the pairs of a CIR and a row, for the user to check."""
        first = self.arrays[0].shape
        if len(table.shape) > 1 and table.shape not in (first, (len(self.arrays), *first)):
            raise UserError(
                f"the lengths do not match: its arrays are {table.shape}, and the CIRs are in "
                f"{len(self.arrays)} array(s) of {first}. Save it as one vector."
            )
        cells = [*table.cells.items()][:4]
        shown = [
            f"{self.describe(cir)} gets row {row + 1} "
            f"({listed(f'{name} {_shown(values[row])}' for name, values in cells)})"
            for cir, row in dict.fromkeys([*pairs[:3], pairs[-1]])
        ]
        return "; ".join([*shown[:3], *["..."] * (len(pairs) > 4), *shown[3:]])

    def _how(self, table: FileRows, keys: Collection[str]) -> str:
        if len(self.arrays) == 1 or _FILE in keys:
            return "To match by 'packet', 'block' and 'hydrophone', state them in both files."
        columns = {name: {*map(as_key, cells.tolist())} for name, cells in table.cells.items()}
        outline, fields = differences([array.name.text for array in self.arrays], columns)
        if columns.keys() & fields and (pattern := as_pattern(outline, fields)):
            return f"Pass --pattern '{pattern}' to match the files' names to the table's columns."
        return "Add a column of file names, or mark a column in the names: --pattern 'x_{column}'."


def _values(array: FileRows, key: str) -> list[Key]:
    if key.startswith(_FOLDER):
        steps = array.name.text.split("/")[: int(key.removeprefix(_FOLDER))]
        return ["/".join(steps)] * array.n_rows
    if key in array.name.fields or key == _FILE:
        return [array.name.fields.get(key, str(array.path))] * array.n_rows
    return [*map(as_key, array.columns[key].tolist())]


def _grouped(columns: Sequence[Sequence[Key]], n_rows: int) -> _Groups:
    groups: _Groups = {}
    for row in range(n_rows):
        groups.setdefault(tuple(column[row] for column in columns), []).append(row)
    return groups


def _tails(path: str) -> list[str]:
    """'a/b/c', 'b/c' and 'c'."""
    steps = path.strip().lower().replace("\\", "/").split("/")
    return ["/".join(steps[k:]) for k in range(len(steps)) if any(steps[k:])]


def _shown(value: object) -> str:
    return f"{value:.8g}" if isinstance(value, float | np.floating) else str(value)
