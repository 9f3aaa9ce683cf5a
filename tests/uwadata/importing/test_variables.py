import io
import pickle
import struct
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal

from uwadata.errors import UserError
from uwadata.files import load
from uwadata.formats.variables import open_variables
from uwadata.importing import ImportOptions, import_files

FORMATS = [
    ("x.mat", {}),
    ("x.mat", {"compress": True}),
    ("x.mat", {"v73": True}),
    ("x.npz", {}),
    ("x.npz", {"compress": True}),
    ("x.h5", {}),
]


@pytest.mark.parametrize(("name", "how"), FORMATS)
def test_every_format_slices_in_its_authors_order(write, cirs, name, how):
    h = cirs(3, 4, 5)
    with open_variables(write(name, **how, h=h, params={"fs": 8000.0})) as variables:
        assert variables["h"].shape == (3, 4, 5)
        assert_array_equal(variables["h"][1:, 2], h[1:, 2])
        assert variables["params.fs"].read().item() == 8000


def test_a_v73_file_from_matlab_reads_as_pymatreader_reads_it(shared):
    pymatreader = pytest.importorskip("pymatreader")
    path = shared / "measured" / "benchmark_Zw_174623_1472.mat"
    with open_variables(path) as variables:
        ((name, variable),) = variables.items()
        assert_array_equal(variable.read(), pymatreader.read_mat(path)[name])


def test_objects_in_a_mat_file_are_passed_over(write):
    sparse = scipy.sparse.eye(3, format="csc")
    with open_variables(write("x.mat", s={"m": sparse, "fs": 5}, top=sparse)) as variables:
        assert variables["s.fs"].read() == 5
        assert variables["s.m"].size == 0
        assert "sparse" in variables["top"].unreadable


@pytest.mark.parametrize(("name", "how"), FORMATS)
def test_a_truncated_file_is_a_clear_error(write, cirs, bers, name, how):
    path = write(name, **how, sample_rate_hz=8000, ber=bers(20), cir=cirs(20, 30))
    whole = path.read_bytes()
    for length in (0, 60, len(whole) // 2, len(whole) - 9):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match="corrupt"):
            load(path)


@pytest.mark.parametrize(
    ("name", "how"), [f for f in FORMATS if f[0] != "x.h5" and "v73" not in f[1]]
)
def test_flipped_bytes_load_or_are_a_clear_error(write, cirs, bers, name, how):
    path = write(name, **how, rx={"cir": cirs(3, 4), "site": "a"}, ber=bers(3), fs=8000)
    whole, rng, n_refused = path.read_bytes(), np.random.default_rng(0), 0
    for _ in range(150):
        damaged = bytearray(whole)
        damaged[rng.integers(len(whole))] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert len(import_files(path).data) == 3
        except UserError:
            n_refused += 1
    assert n_refused > 10


@pytest.mark.parametrize("name", ["x.mat", "x.npz", "x.npy", "x.h5", "x.csv", "x.png"])
def test_a_picture_is_not_data(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    with pytest.raises(UserError, match=name):
        load(tmp_path / name)


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_no_pickle_is_loaded(write, tmp_path):
    trap = Trap(tmp_path / "ran")
    (tmp_path / "bare.npy").write_bytes(pickle.dumps(trap))
    array = np.array([trap], object)
    for path in (write("cir.npy", array), write("x.npz", cir=array), tmp_path / "bare.npy"):
        with pytest.raises(UserError, match=r"pickled|another kind"):
            import_files(path, ImportOptions(cir="cir"))
    assert not trap.path.exists()


def test_hdf5_cannot_reach_into_other_files(write, cirs, tmp_path):
    other = write("other.h5", cir=cirs(2, 4))
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file["linked"] = h5py.ExternalLink(other, "cir")
        file["loop"] = file
        file.create_dataset("raw", (8,), "u1", external=[(other, 0, 8)])
    with open_variables(tmp_path / "x.h5") as variables:
        assert {name: v.unreadable for name, v in variables.items()} == {
            "raw": "stored in another file"
        }


def test_sizes_are_refused_before_anything_is_allocated(tmp_path):
    with h5py.File(tmp_path / "x.h5", "w") as file:
        file.create_dataset("cir", (10**9, 1000), "c8", chunks=(1, 1000))
    with pytest.raises(UserError, match="limit is 8 GiB"):
        load(tmp_path / "x.h5")

    start = io.BytesIO()
    scipy.io.savemat(start, {})
    claim = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    (tmp_path / "x.mat").write_bytes(
        start.getvalue() + 3 * (struct.pack("<II", 15, len(claim)) + claim)
    )
    with pytest.raises(UserError, match="limit is 8 GiB"):
        load(tmp_path / "x.mat")

    with zipfile.ZipFile(tmp_path / "x.npz", "w") as archive, archive.open("cir.npy", "w") as file:
        header = {"descr": "<c8", "fortran_order": False, "shape": (10**9, 1000)}
        np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(UserError, match="needs 8000000000000 bytes"):
        load(tmp_path / "x.npz")
