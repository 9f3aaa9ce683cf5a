import json
from pathlib import Path

import numpy as np
import pytest

from uwabench.api.rays import load_rays
from uwabench.report.ray_plot import plot_rays

FILES = Path(__file__).parents[1] / "uwasim" / "bellhop" / "files"
ENV, ARR = FILES / "27_thermocline.env", FILES / "27_thermocline.arr"


@pytest.mark.parametrize("source", [ENV, ARR])
def test_json_is_all_that_is_printed(cli, source, tmp_path):
    outcome = cli("rays", source, "--json", "--plot", tmp_path / "rays.png")
    paths = json.loads(outcome.out)
    assert len(paths) == 34
    assert paths[-1] == {  # from Fortran Bellhop's arrivals file
        "delay_s": pytest.approx(2.30003, abs=1e-5),
        "amplitude_re": pytest.approx(0.99e-6, rel=0.05),
        "amplitude_im": pytest.approx(1.24e-6, rel=0.05),
        "surface_bounces": 8,
        "bottom_bounces": 9,
        "launch_angle_deg": pytest.approx(29.11, abs=0.05),
        "arrival_angle_deg": pytest.approx(-30.22, abs=0.05),
    }
    assert (tmp_path / "rays.png").read_bytes().startswith(b"\x89PNG")


def test_table(cli):
    lines = cli("rays", ENV, "--set", "range_m=100").out.splitlines()
    assert lines[0].startswith("delay (ms)")
    assert float(lines[1].split()[0]) == pytest.approx(69.7, abs=0.1)  # 104.4 m at 1498 m/s


def test_a_scenario_and_its_env_file_have_the_same_rays(cli, tmp_path):
    path = tmp_path / "site.env"
    first = cli("rays", "space08-sim", "--json", "--env", path, "--set", "geometry.range_m=350")
    second = cli("rays", path, "--json")
    assert load_rays(path).environment.range_m == pytest.approx(350)
    assert json.loads(second.out) == [pytest.approx(ray) for ray in json.loads(first.out)]


def test_a_scenarios_own_files_are_not_overwritten(cli, tmp_path):
    (tmp_path / "water.env").write_text(ENV.read_text())
    (tmp_path / "site.toml").write_text('environment = "water.env"')
    outcome = cli("rays", tmp_path / "site.toml", "--env", tmp_path / "water.env")
    assert "also an input" in outcome.err


def test_an_env_file_takes_a_scenarios_keys():
    channel = load_rays(ENV, {"bottom.speed_m_s": 1800, "geometry.range_m": 500})
    assert (channel.environment.bottom.speed_m_s, channel.environment.range_m) == (1800, 500)


def test_temperatures_replace_an_env_files_speeds():
    profile = {"depth_m": [0, 100], "temperature_c": [10, 10]}
    channel = load_rays(ENV, {"water.profile": profile})
    assert channel.environment.profile.speed_m_s == pytest.approx([1489.8, 1491.4], abs=0.1)


def test_a_position_may_be_one_of_numpys_numbers():
    assert load_rays(ENV, {"range_m": np.int64(500)}).environment.range_m == 500


def test_plot_of_a_shadow_zone_with_a_title_like_mathematics(tmp_path):
    channel = load_rays(ENV)
    figure = plot_rays(channel.eigenrays[:0], channel.environment, title=r"$\oops$.env")
    figure.savefig(tmp_path / "empty.png")
    assert figure.axes[-1].texts[0].get_text() == "No ray reaches the receiver"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.env"], "no file missing.env"),
        ([ENV, "--env", ENV], "also an input"),
        ([ARR, "--env", "out.env"], "no environment"),
        ([ENV, "--plot", "rays.doc"], ".png, .pdf, .svg"),
        ([ENV, "--set", "range=5"], "Did you mean 'range_m'"),
        ([ENV, "--set", "range_m=[5, 9]"], "Give one number"),
    ],
)
def test_mistakes(cli, arguments, message):
    outcome = cli("rays", *arguments)
    assert outcome.code == 1
    assert message in outcome.err
