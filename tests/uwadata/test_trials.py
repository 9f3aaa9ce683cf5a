import subprocess
import sys

import numpy as np
import pytest

from uwadata.errors import UserError
from uwadata.sources.trials import is_supplied, load_trial, supply_trial


@pytest.fixture
def pairs(tmp_path, monkeypatch):
    monkeypatch.setenv("UWABENCH_DATA", str(tmp_path / "data"))

    def write(**changes):
        variables = {"cir": np.ones((3, 8), complex), "ber": [0, 0.1, 0.2], "fs": 6000}
        variables |= {"packet": [0, 1, 2]} | changes
        np.savez(tmp_path / "x.npz", **{k: v for k, v in variables.items() if v is not None})
        return tmp_path / "x.npz"

    return write


@pytest.mark.usefixtures("pairs")
def test_a_missing_trial_says_what_is_needed_and_names_the_twin():
    assert not is_supplied("space08")
    with pytest.raises(UserError, match=r"not public.*--trial space08.*'space08-sim'"):
        load_trial("space08")


def test_a_trial_is_supplied_once_and_its_facts_are_filled_in(pairs):
    path = pairs()
    supply_trial("kwaug14", path)
    path.unlink()
    data = load_trial("kwaug14")
    # Lucas and Wang (2022), section 2: QPSK in 14-20 kHz.
    assert (data.carrier_hz[0], data.bits_per_symbol[0], data.sample_rate_hz[0]) == (17e3, 2, 6e3)
    assert data.n_pilots is None
    assert "From the paper: carrier_hz = 17000" in data.provenance.description
    assert not is_supplied("space08")


def test_what_the_files_state_wins(pairs):
    supply_trial("space08", pairs(fs=10_000, fc=12_500))
    data = load_trial("space08")
    assert (data.sample_rate_hz[0], data.carrier_hz[0]) == (10_000, 12_500)
    assert "carrier_hz" not in data.provenance.description


def test_the_rate_of_the_taps_is_never_assumed(pairs):
    with pytest.raises(UserError, match="--sample-rate"):
        supply_trial("space08", pairs(fs=None))


@pytest.mark.parametrize("changes", [{"kind": "simulated"}, {"kind": "replayed"}, {"ber": None}])
def test_only_measured_pairs_can_be_a_trial(pairs, changes):
    with pytest.raises(UserError, match=r"real recordings|needs a BER"):
        supply_trial("space08", pairs(**changes))
    assert not is_supplied("space08")


def test_listing_trials_does_not_import_numpy():
    code = (
        "import sys, uwadata.sources.trials as trials; trials.is_supplied('space08');"
        "print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
