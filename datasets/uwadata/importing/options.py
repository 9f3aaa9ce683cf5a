"""What the user tells the importer, and what the importer tells the user."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

from uwadata.columns import COLUMNS
from uwadata.errors import UserError, unknown_name
from uwadata.output import PathLike
from uwadata.provenance import KINDS, Kind

Parts = Literal["interleaved", "halves", "real"]
BerUnit = Literal["fraction", "percent"]
Files = Literal["separate", "hydrophones"]
Domain = Literal["delay", "frequency"]
AXES = ("row", "packet", "block", "hydrophone", "tap", "part")
ABSENT = "none"

_FLAGS = {
    "ber": "--ber",
    "n_errors": "--errors",
    "n_bits": "--bits",
    "packet": "--packet",
    "sample_rate_hz": "--sample-rate",
}


@dataclass(frozen=True)
class ImportOptions:
    """Answers to the questions that `import_files` asks. Each is an option of `uwabench import`.

    None is needed for a file that has only one reading. A variable is named by its whole dotted
    name, such as "rx.h", or by the end of that name.

    Parameters
    ----------
    cir
        The variable that holds the CIRs, or their real part.
    imag
        The variable that holds their imaginary part.
    columns
        For any column of `Dataset`, the name of its variable, one value for every row, or "none"
        to leave it out. An example is `{"ber": "pe", "sample_rate_hz": 6000}`.
    conditions
        The variables to keep as conditions.
    labels
        Files or folders that hold the labels. These replace any labels beside the CIRs.
    axes
        The axes of the CIRs in the file's order, from "row", "packet", "block", "hydrophone", "tap"
        and "part". The last is an axis of length 2 that holds real and imaginary parts.
    parts
        How real numbers make up a CIR: "interleaved" (re, im, re, im), "halves" (all the real parts
        first) or "real" (no imaginary part).
    ber_unit
        Whether the BER is a "fraction" or in "percent".
    drop_nan
        If true, rows that hold NaN or infinity are left out. Otherwise they stop the import.
    files
        "separate" if no two files share a transmission, or "hydrophones" if all hold the same ones.
    patterns
        What the files' names hold, such as `["tx{packet}_hyd{hydrophone}"]`. Each field in braces
        becomes a variable of that file, and `*` stands for any text.
    kind
        "measured", "replayed" or "simulated". By default it is what the files state, or else
        "measured". It cannot be more real than what they state.
    in_order
        Confirms that labels with no key are in the order of the CIRs.
    domain
        "delay" for CIRs, or "frequency" for frequency responses in the order of an FFT.

    Examples
    --------
    >>> np.save("square.npy", np.eye(64) + 0j)
    >>> options = uwabench.ImportOptions(
    ...     axes=["tap", "row"], columns={"sample_rate_hz": 6000}, kind="simulated"
    ... )
    >>> uwabench.import_files("square.npy", options).data
    <Dataset: 64 simulated rows of 64 taps>
    """

    cir: str | None = None
    imag: str | None = None
    columns: Mapping[str, str | float] = field(default_factory=dict)
    conditions: Sequence[str] = ()
    labels: Sequence[PathLike] = ()
    axes: Sequence[str] = ()
    parts: Parts | None = None
    ber_unit: BerUnit | None = None
    drop_nan: bool = False
    files: Files | None = None
    patterns: Sequence[str] = ()
    kind: Kind | None = None
    in_order: bool = False
    domain: Domain | None = None

    def __post_init__(self) -> None:
        for name in ("conditions", "labels", "axes", "patterns"):
            if isinstance(one := getattr(self, name), str | os.PathLike):
                raise UserError(f"'{name}' is a list, as in {name}={os.fspath(one).split(',')}.")
        _check_names("column", self.columns, COLUMNS)
        _check_names("axis", self.axes, AXES)
        _check_names("value of --parts", [self.parts], get_args(Parts))
        _check_names("unit of BER", [self.ber_unit], get_args(BerUnit))
        _check_names("value of --files", [self.files], get_args(Files))
        _check_names("domain", [self.domain], get_args(Domain))
        _check_names("kind of data", [self.kind], KINDS)
        if self.axes and ("tap" not in self.axes or len(set(self.axes)) < len(self.axes)):
            raise UserError("--axes must name each axis once, and one of them 'tap'.")
        if self.imag and not self.cir:
            raise UserError("--imag needs --cir, to name the real part.")


def flag(column: str, value: str) -> str:
    """The option that sets `column` to `value`."""
    return f"{_FLAGS[column]} {value}" if column in _FLAGS else f"--column {column}={value}"


class Decisions:
    """What the importer inferred. One that recurs from file to file is kept once."""

    def __init__(self) -> None:
        self._by_wording: dict[str, str] = {}

    def add(self, decision: str) -> None:
        self._by_wording.setdefault(re.sub(r"\d+", "", decision), decision)

    def sentences(self) -> tuple[str, ...]:
        return tuple(self._by_wording.values())


def _check_names(what: str, names: Iterable[str | None], known: Iterable[str]) -> None:
    for name in names:
        if name is not None and name not in known:
            raise unknown_name(what, name, known)
