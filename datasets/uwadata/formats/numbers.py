"""One array of numbers from a file that may hold several."""

from collections.abc import Sequence

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError, about, listed
from uwadata.formats.variables import Variable, matching, open_variables
from uwadata.output import PathLike

_PARTS = [("re", "im"), ("real", "imag"), ("real", "imaginary"), ("i", "q")]


def read_numbers(
    path: PathLike, variable: str | None = None, option: str = "--variable", *, usual: str = ""
) -> Array:
    """The real or complex array in a MAT, HDF5, NPY, NPZ or text file, less its axes of length one.

    `variable` names it where the file holds several, and `option` is how a user gives that name.
    Failing that, one called `usual` is taken. Two arrays or columns with names such as 're' and
    'im' are the parts of one.
    """
    with about(path), open_variables(path) as variables:
        everything = [*variables.values()]
        if variable is not None or (usual and matching(everything, usual)):
            values = called(everything, variable or usual).read()
        else:
            values = _unnamed(everything, option)
        if not np.isfinite(values).all():
            raise UserError("some of its numbers are missing, NaN or infinite. Mend them.")
    return values.squeeze()


def _unnamed(variables: Sequence[Variable], option: str) -> Array:
    arrays = [v for v in variables if v.is_numeric and v.size > 1]
    by_name = {v.name.lower().partition(" (")[0]: v for v in arrays}  # less any unit
    for real, imag in _PARTS:
        if {real, imag} <= by_name.keys() and by_name[real].shape == by_name[imag].shape:
            return by_name[real].read() + 1j * by_name[imag].read()
    # A table without a header is offered whole, and then column by column.
    is_table = bool(matching(variables, "complex_columns"))
    return the_one(arrays[:1] if is_table else arrays, variables, option).read()


def called(variables: Sequence[Variable], name: str) -> Variable:
    """The array of numbers that a user means by `name`."""
    found = matching(variables, name)
    if len(found) != 1:
        how_many = "several variables" if found else "no variable"
        raise UserError(f"it has {how_many} called '{name}'. It holds {listed(variables)}.")
    if not found[0].is_numeric:
        raise UserError(f"{found[0]} is not a plain array of numbers. Save it as one.")
    return found[0]


def the_one(candidates: Sequence[Variable], variables: Sequence[Variable], option: str) -> Variable:
    """The only candidate among a file's `variables`, or the question that settles it."""
    if not candidates:
        raise UserError(f"it has no array of numbers that fits. It holds {listed(variables)}.")
    if len(candidates) > 1:
        raise UserError(f"it holds {listed(candidates)}. Choose one with {option}.")
    return candidates[0]
