"""MAT, HDF5, NumPy and text files as named arrays. No reader runs code from a file."""

from uwadata.formats.variables.opening import open_variables
from uwadata.formats.variables.variable import Variable, matching

__all__ = ["Variable", "matching", "open_variables"]
