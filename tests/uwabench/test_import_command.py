import re
import shlex

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from uwadata.files import load

CIR = np.arange(24).reshape(4, 6) * (1 + 1j)


@pytest.fixture
def theirs(tmp_path):
    path = tmp_path / "theirs.mat"
    scipy.io.savemat(path, {"H": CIR.T, "errs": [0, 1, 2, 3], "U": [4, 4, 9, 9], "junk": 1})
    return path


def test_import_prints_what_it_decided(cli, theirs, tmp_path):
    options = "--bits 100 --sample-rate 8000 --column carrier_hz=13e3 --condition U --kind replayed"
    outcome = cli("import", theirs, "-o", tmp_path / "x.h5", *options.split())
    for said in ("'H' is 6 taps x 4 rows", "n_errors is 'errs'", "Not used: junk", "4 replayed"):
        assert said in outcome.out
    data = load(tmp_path / "x.h5")
    assert_array_equal(data.cir, CIR)
    assert data.ber.tolist() == [0, 0.01, 0.02, 0.03]
    assert data.carrier_hz[0] == 13_000
    assert data.conditions["u"].tolist() == [4, 4, 9, 9]

    for source, target in (("x.h5", "x.mat"), ("x.mat", "x.npz")):
        assert cli("import", tmp_path / source, "-o", tmp_path / target).code == 0
    exported = load(tmp_path / "x.npz")
    assert (exported.identity, exported.provenance) == (data.identity, data.provenance)


def test_a_question_writes_nothing(cli, theirs, tmp_path):
    outcome = cli("import", theirs, "-o", tmp_path / "x.h5")
    assert outcome.code == 1
    assert "--sample-rate" in outcome.err
    assert list(tmp_path.iterdir()) == [theirs]


@pytest.mark.parametrize("how", ["file", "folder", "labels"])
def test_no_output_overwrites_an_input(cli, theirs, tmp_path, how):
    np.save(tmp_path / "cir.npy", CIR)
    inputs = {
        "file": [theirs],
        "folder": [tmp_path],
        "labels": [tmp_path / "cir.npy", "--labels", theirs],
    }
    before = theirs.read_bytes()
    assert "also an input" in cli("import", *inputs[how], "-o", theirs).err
    assert theirs.read_bytes() == before


def test_a_supplied_trial_works_as_data(cli, theirs, tmp_path, monkeypatch):
    monkeypatch.setenv("UWABENCH_DATA", str(tmp_path / "data"))
    assert "not public" in cli("info", "kwaug14").err
    options = ("--bits", 100, "--sample-rate", 6000, "--trial", "kwaug14")
    assert "From the paper" in cli("import", theirs, *options).out
    assert "kwaug14: 4 measured rows" in cli("info", "kwaug14").out


@pytest.mark.parametrize("option", [r"--pattern '.*?'", "--in-order"])
def test_the_options_in_a_question_can_be_pasted(cli, tmp_path, option):
    for k, cir in enumerate(CIR):
        np.save(tmp_path / f"run{k}.npy", cir)
    (tmp_path / "results.csv").write_text("run,ber\n0,0\n1,0.1\n2,0.2\n3,0.3\n")
    command = ("import", tmp_path, "--sample-rate", 8000, "-o", tmp_path / "x.h5")
    assert cli(*command, *shlex.split(re.search(option, cli(*command).err)[0])).code == 0
    assert load(tmp_path / "x.h5").ber.tolist() == [0, 0.1, 0.2, 0.3]
