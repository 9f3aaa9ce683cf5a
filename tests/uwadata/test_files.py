from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal, assert_equal

from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.files import load, save
from uwadata.formats import storage
from uwadata.importing import ImportOptions, import_files
from uwadata.provenance import Provenance

STORED = Path(__file__).parent / "stored"
SUFFIXES = [".h5", ".mat", ".npz"]


def example(n_rows=3, n_taps=3):
    """What the files in `stored` hold. It is square, and its BER could pass for percent."""
    rows = np.arange(n_rows)
    return Dataset(
        rows[:, None] + 1j * np.arange(n_taps),
        ber=0.9 - rows / 8,
        hydrophone=rows // 2,
        sample_rate_hz=100,
        conditions={"wind_m_s": 2.0 * rows, "snr_db": np.where(rows, 10, np.nan)},
        provenance=Provenance("simulated", "Tjörn, 5 °C", '{"a": 1}', 2**63 - 1, 1),
    )


def assert_same(ours, theirs):
    assert_array_equal(ours.cir, theirs.cir)
    assert_equal(dict(ours.columns), dict(theirs.columns))
    assert_equal(ours.conditions, theirs.conditions)
    assert (ours.provenance, ours.identity) == (theirs.provenance, theirs.identity)


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("shape", [(3, 3), (1, 4), (4, 1)])
def test_every_format_loads_back_equal(tmp_path, suffix, shape):
    save(example(*shape), tmp_path / f"x{suffix}")
    assert_same(load(tmp_path / f"x{suffix}"), example(*shape))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_files_of_format_version_1_still_open(suffix):
    assert_same(load(STORED / f"dataset_v1{suffix}"), example())


def test_h5py_and_scipy_read_the_files_alone(tmp_path):
    save(example(), tmp_path / "x.h5")
    save(example(), tmp_path / "x.mat")
    with h5py.File(tmp_path / "x.h5") as file:
        assert_array_equal(file["cir"], example().cir)
        assert file.attrs["kind"] == "simulated"
    assert_array_equal(scipy.io.loadmat(tmp_path / "x.mat")["ber"][:, 0], example().ber)


def test_an_edited_export_loses_its_recipe_but_not_its_kind(tmp_path, caplog):
    save(example(), tmp_path / "x.npz")
    np.savez(tmp_path / "y.npz", **{**np.load(tmp_path / "x.npz"), "ber": np.zeros(3)})
    edited = load(tmp_path / "y.npz")
    assert edited.provenance.kind == "simulated"
    assert edited.identity != example().identity
    assert "edited or damaged" in caplog.text


def test_parts_stream_into_one_file(tmp_path):
    parts = [example(2, 3), example(1, 5)]
    assert storage.write_parts(iter(parts), tmp_path / "x.h5", Provenance("replayed")) == 3
    data = load(tmp_path / "x.h5")
    assert data.n_taps.tolist() == [3, 3, 5]
    assert_array_equal(data.cir[:2], np.pad(parts[0].cir, ((0, 0), (0, 2))))


def test_a_damaged_value_is_detected(tmp_path):
    path = tmp_path / "x.h5"
    save(example(), path)
    path.write_bytes(path.read_bytes().replace(example().ber.tobytes(), bytes(24)))
    with pytest.raises(UserError, match="corrupt"):
        load(path)


def test_a_newer_format_or_too_large_a_file_is_refused(tmp_path, monkeypatch):
    path = tmp_path / "x.h5"
    save(example(), path)
    monkeypatch.setattr(storage, "MAX_LOADED_BYTES", 10)
    with pytest.raises(UserError, match="slices"):
        load(path)
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 99
    with pytest.raises(UserError, match="newer uwabench"):
        load(path)


def test_unknown_suffixes_and_missing_files_are_refused(tmp_path):
    with pytest.raises(UserError, match="must end in"):
        save(example(), tmp_path / "x.xlsx")
    with pytest.raises(UserError, match="no file"):
        load(tmp_path / "x.mat")


def test_loading_says_what_it_inferred(tmp_path, caplog):
    np.savez(tmp_path / "x.npz", H=example(3, 5).cir, ber=np.zeros(3), fs=8000)
    load(tmp_path / "x.npz")
    assert "The CIRs are 'H'" in caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_an_unknown_array_is_named_and_can_be_kept(tmp_path, caplog, suffix):
    path, tide = tmp_path / f"x{suffix}", [0.5, 0.75, 1]
    save(example(), path)
    load(path)
    assert not caplog.text
    if suffix == ".h5":
        with h5py.File(path, "r+") as file:
            file["tide_m"] = tide
    elif suffix == ".npz":
        np.savez(path, **dict(np.load(path)), tide_m=tide)
    else:
        with path.open("r+b") as file:
            file.seek(0, 2)
            scipy.io.savemat(file, {"tide_m": tide})
    assert_same(load(path), example())
    assert "no such columns: tide_m." in caplog.text
    kept = import_files(path, ImportOptions(columns={"packet": "none"}, conditions=["tide_m"])).data
    assert kept.conditions["tide_m"].tolist() == tide


def test_an_export_with_no_description_loads_without_a_warning(tmp_path, caplog):
    data = Dataset(np.ones((2, 9)) * 1j, sample_rate_hz=8000, provenance=Provenance("simulated"))
    save(data, tmp_path / "x.mat")
    assert load(tmp_path / "x.mat").checksum == data.checksum
    assert not caplog.text


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_a_condition_that_would_not_load_back_is_not_saved(tmp_path, suffix):
    path = tmp_path / f"x{suffix}"
    save(example(), path)
    with pytest.raises(UserError, match="no slash"):
        save(example().replace(conditions={"wind m/s": 1}), path)
    assert_same(load(path), example())


@pytest.mark.parametrize("offset", [32, 46 + len("cir.")], ids=["comment length", "name"])
def test_damage_to_the_directory_of_an_npz_hides_no_array(tmp_path, offset):
    save(example(), path := tmp_path / "x.npz")
    damaged = bytearray(path.read_bytes())
    damaged[damaged.index(b"PK\1\2") + offset] = ord("x")
    path.write_bytes(damaged)
    with pytest.raises(UserError, match="corrupt"):
        load(path)


def test_a_damaged_heap_of_text_is_refused_where_hdf5_would_hang(tmp_path):
    save(example(), path := tmp_path / "x.h5")
    damaged = bytearray(path.read_bytes())
    first = damaged.index(b"GCOL") + 16
    damaged[first : first + 16] = bytes(16)
    path.write_bytes(damaged)
    for read in (load, import_files):
        with pytest.raises(UserError, match="corrupt"):
            read(path)
