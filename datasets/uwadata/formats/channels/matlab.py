"""Checked access to the variables of a MAT file whose layout is fixed by a specification."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from uwadata.errors import UserError
from uwadata.formats.variables import Variable, open_variables


@dataclass(frozen=True)
class MatFile:
    """`kind` is what the file should be, as a message would name it."""

    path: Path
    variables: Mapping[str, Variable]
    kind: str

    def __contains__(self, name: str) -> bool:
        return name in self.variables

    def invalid(self, problem: str) -> UserError:
        return UserError(f"{self.path} is not a valid {self.kind} file: {problem}.")

    def number(self, name: str, low: float = 0, high: float = math.inf) -> float:
        """A scalar above `low` and at most `high`."""
        variable = self._variable(name)
        if variable.size != 1 or not variable.is_real:
            raise self.invalid(f"{variable} should be one real number")
        value = float(variable.read().item())
        if not (low < value <= high and math.isfinite(value)):
            raise self.invalid(f"'{name}' is {value:g}, outside {low:g} to {high:g}")
        return value

    def array(self, name: str, *axes: str) -> Variable:
        """An array with the named axes, in MATLAB's order. It is not read yet."""
        variable = self._variable(name)
        is_numeric = variable.is_real or variable.is_complex
        if not is_numeric or len(variable.shape) != len(axes) or variable.size == 0:
            raise self.invalid(f"{variable} should be numbers by {' x '.join(axes)}")
        return variable

    def check_version(self) -> None:
        if not 1 <= (version := self.number("version")) < 2:
            raise self.invalid(f"its version is {version:g}, and only version 1 is known")

    def _variable(self, name: str) -> Variable:
        if name not in self:
            raise self.invalid(f"it has no variable '{name}'")
        return self.variables[name]


@contextmanager
def open_mat(path: Path, kind: str) -> Iterator[MatFile]:
    """Files made with h5py reverse their axes as MATLAB does, but do not say so."""
    with open_variables(path, as_matlab=True) as variables:
        yield MatFile(path, variables, kind)
