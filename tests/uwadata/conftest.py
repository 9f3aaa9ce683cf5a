import itertools

import h5py
import numpy as np
import pytest
import scipy.io


@pytest.fixture
def cirs():
    """Make decaying complex responses of a given shape, with the taps last."""
    rng = np.random.default_rng(0)

    def make(*shape):
        noise = rng.normal(size=shape) + 1j * rng.normal(size=shape)
        return (noise * np.exp(-np.arange(shape[-1]) / 2)).astype(np.complex64)

    return make


@pytest.fixture
def bers():
    rng = np.random.default_rng(1)
    return lambda *shape: rng.uniform(0.001, 0.2, shape)


@pytest.fixture
def write(tmp_path):
    """Write variables in the format of the name's suffix. A dict is a struct or a group."""

    def save(name, array=None, /, *, v73=False, compress=False, **variables):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if v73:
            _write_mat73(path, variables)
        elif path.suffix == ".mat":
            scipy.io.savemat(path, variables, do_compression=compress)
        elif path.suffix == ".npz":
            (np.savez_compressed if compress else np.savez)(path, **dict(_flat(variables)))
        elif path.suffix == ".npy":
            np.save(path, array)
        elif path.suffix == ".h5":
            with h5py.File(path, "w") as file:
                file.update(_flat(variables))
        else:
            path.write_text(array)
        return path

    return save


def _flat(variables, prefix=""):
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{name}/")
        else:
            yield prefix + name, value


def _write_mat73(path, variables):
    """MATLAB's layout: a user block, reversed axes, compound complex values, cells by reference."""
    numbers = itertools.count()

    def put(group, name, value):
        if isinstance(value, dict):
            node, matlab_class = group.create_group(name), "struct"
            for field, member in value.items():
                put(node, field, member)
        elif isinstance(value, list):
            cells = [[put(group.file, f"#refs#/{next(numbers)}", cell).ref] for cell in value]
            node, matlab_class = (
                group.create_dataset(name, data=cells, dtype=h5py.ref_dtype),
                "cell",
            )
        elif isinstance(value, str):
            codes = np.frombuffer(value.encode("utf-16-le"), "<u2")[:, None]
            node, matlab_class = group.create_dataset(name, data=codes), "char"
        else:
            array = np.ascontiguousarray(np.atleast_2d(value).T) * np.float64(1)
            if np.iscomplexobj(array):
                array = array.view([("real", "f8"), ("imag", "f8")])
            node, matlab_class = group.create_dataset(name, data=array), "double"
        node.attrs["MATLAB_class"] = np.bytes_(matlab_class)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        for name, value in variables.items():
            put(file, name, value)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
