"""An output replaces only an earlier output of its own kind."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io

import uwabench
from uwadata import Provenance, UserError

BAY = """
packets = 2
geometry = {water_depth_m = 20, range_m = 400, source_depth_m = 12, receiver_depth_m = 15}
water.profile = "cast.csv"
modem.blocks = 4
"""
COMMANDS = {
    "sim.h5": "simulate bay.toml -o",
    "sim.mat": "simulate bay.toml -o",
    "sim.npz": "import sim.h5 -o",
    "model.npz": "train bay.toml --model dummy -o",
    "ber.csv": "predict bay.toml --model q-function -o",
    "rays.png": "rays bay.toml --plot",
    "rays.pdf": "rays bay.toml --plot",
    "rays.svg": "rays bay.toml --plot",
    "bay.env": "rays bay.toml --env",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("bay.toml").write_text(BAY)
    Path("cast.csv").write_text("depth,sound_speed\n0,1510\n60,1490\n")
    uwabench.simulate_to_file("bay.toml", "sim.h5", jobs=1)


def spares(cli, command, name):
    before = Path(name).read_bytes()
    outcome = cli(*command.split(), name)
    return outcome.code != 0 and name in outcome.err and Path(name).read_bytes() == before


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_replaces_its_own_file_and_no_other(cli, name):
    Path(name).touch()
    assert [cli(*COMMANDS[name].split(), name).code for _ in range(2)] == [0, 0]
    Path(name).write_text("A week of my work")
    assert spares(cli, COMMANDS[name], name)


@pytest.mark.parametrize("command", [COMMANDS["ber.csv"], COMMANDS["model.npz"]])
@pytest.mark.parametrize("name", ["cast.csv", "bay.toml", "sim.h5"])
def test_no_file_of_the_scenario_and_no_dataset_is_lost(cli, command, name):
    assert spares(cli, command, name)


@pytest.mark.parametrize("name", ["lake.h5", "lake.mat", "lake.npz"])
def test_simulated_data_never_replace_measured_ones(cli, name):
    simulated = uwabench.load("sim.h5")
    uwabench.save(simulated.replace(provenance=Provenance("measured")), name)
    assert spares(cli, "simulate bay.toml -o", name)
    with pytest.raises(UserError, match="would be lost"):
        uwabench.save(simulated, name)


def test_files_that_only_look_like_ours_are_spared(cli):
    scipy.io.savemat("theirs.mat", {"cir": np.ones((2, 9)) * 1j, "kind": "simulated"})
    assert spares(cli, "simulate bay.toml -o", "theirs.mat")
    with h5py.File("sim.h5", "r+") as file:
        file["my_notes"] = np.arange(3)
    assert spares(cli, "simulate bay.toml -o", "sim.h5")
    Path("ber.csv").write_text("row,ber_predicted,my_verdict\n0,0.1,good\n")
    assert spares(cli, COMMANDS["ber.csv"], "ber.csv")
    cli("rays", "bay.toml", "--env", "bay.env")
    Path("bay.env").write_text(Path("bay.env").read_text().replace("1510", "1505"))
    assert spares(cli, COMMANDS["bay.env"], "bay.env")
    cli("rays", "bay.toml", "--plot", "figure.pdf")
    shutil.copy("figure.pdf", "paper.pdf")
    assert spares(cli, COMMANDS["rays.pdf"], "paper.pdf")


def test_a_model_and_a_dataset_do_not_replace_each_other(cli):
    cli(*COMMANDS["model.npz"].split(), "model.npz")
    assert spares(cli, "simulate bay.toml -o", "model.npz")
    with pytest.raises(UserError, match="not a model file"):
        uwabench.load_model("model.npz").save("sim.h5")
