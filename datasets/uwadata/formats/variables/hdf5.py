"""Variables in HDF5, and in MAT v7.3, which is HDF5 with every array's axes reversed."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from uwadata.arrays import Array
from uwadata.formats.variables.variable import Index, Variable, fields, stacked

MAX_CELLS = 10**6
_MAX_DEPTH = 16  # groups and cells can contain themselves
_MATLAB_CONTAINERS = ("", "struct", "cell")


def hdf5_variables(path: Path, file: h5py.File, is_matlab: bool) -> Iterator[Variable]:
    """Every array and attribute in `file`. Links to other places are not followed."""
    return _Walker(path, is_matlab).variables(file, "", ())


class _Walker:
    def __init__(self, path: Path, is_matlab: bool) -> None:
        self.path = path
        self.is_matlab = is_matlab

    def variables(self, node: Any, name: str, parents: tuple[Any, ...]) -> Iterator[Variable]:
        if len(parents) > _MAX_DEPTH or node.id in parents:
            return
        matlab_class = str(_decoded(node.attrs.get("MATLAB_class", "")))
        prefix = f"{name}." if name else ""
        if "MATLAB_object_decode" in node.attrs or "MATLAB_sparse" in node.attrs:
            yield Variable.opaque(self.path, name, "a MATLAB object or sparse matrix")
        elif isinstance(node, h5py.Group):
            for key in node:
                if key[0] != "#" and isinstance(node.get(key, getlink=True), h5py.HardLink):
                    yield from self.variables(node[key], prefix + key, (*parents, node.id))
        elif isinstance(node, h5py.Dataset):
            yield from self._dataset(node, name, matlab_class, (*parents, node.id))
        if not self.is_matlab and not matlab_class:
            for key, value in node.attrs.items():
                yield Variable.of(self.path, prefix + key, _decoded(value))

    def _dataset(
        self, node: h5py.Dataset, name: str, matlab_class: str, parents: tuple[Any, ...]
    ) -> Iterator[Variable]:
        if node.external or node.is_virtual:
            yield Variable.opaque(self.path, name, "stored in another file")
        elif node.shape is None or node.attrs.get("MATLAB_empty"):
            yield Variable.of(self.path, name, np.empty(0))
        elif matlab_class == "char" or h5py.check_string_dtype(node.dtype):
            yield self._text(node, name, matlab_class)
        elif h5py.check_ref_dtype(node.dtype) and matlab_class in _MATLAB_CONTAINERS:
            if node.size > MAX_CELLS:
                yield Variable.opaque(self.path, name, f"more than {MAX_CELLS} cells")
                return
            cells = np.asarray(node[()]).T
            elements = [[*self.variables(node.file[cell], name, parents)] for cell in cells.flat]
            yield from stacked(elements, cells.shape)
        else:
            yield from fields(self._array(node, name, self.is_matlab or bool(matlab_class)))

    def _text(self, node: h5py.Dataset, name: str, matlab_class: str) -> Variable:
        if node.size > MAX_CELLS or node.nbytes > 100 * MAX_CELLS:
            return Variable.opaque(self.path, name, "very long text")
        if matlab_class != "char":
            return Variable.of(self.path, name, _decoded(node[()]))
        rows = np.atleast_2d(node[()].T).astype("<u2")
        words = [row.tobytes().decode("utf-16-le", "replace") for row in rows]
        return Variable.of(self.path, name, words)

    def _array(self, node: h5py.Dataset, name: str, reverse: bool) -> Variable:
        is_pair = node.dtype.names == ("real", "imag")
        dtype = np.result_type(node.dtype[0], np.complex64) if is_pair else node.dtype
        part = np.empty(0, dtype).real.dtype
        source = node.astype([("real", part), ("imag", part)]) if is_pair else node

        def fetch(index: Index) -> Array:
            values = np.asarray(source[index[::-1] if reverse else index])
            values = values.view(dtype) if is_pair else values
            return values.T if reverse else values

        return Variable(self.path, name, node.shape[::-1] if reverse else node.shape, dtype, fetch)


def _decoded(value: Any) -> Array:
    """An attribute or a string dataset as an array, with text as text and not as bytes."""
    array = np.asarray(value)
    if array.dtype.kind not in "SO":
        return array
    words = [w.decode(errors="replace") if isinstance(w, bytes) else str(w) for w in array.flat]
    return np.array(words, str).reshape(array.shape)
