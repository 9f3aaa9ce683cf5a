import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim import Bathymetry, load_recipe, read_env, write_env

SLOPE = {"range_m": [0, 1500], "depth_m": [80, 120]}
BTY = "'L'\n2\n0 80\n1.5, 120 / km\n"
GEOMETRY = "[geometry]\nrange_m = 900\nsource_depth_m = 20\nreceiver_depth_m = 30\n"


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def recipe(bathymetry, **geometry):
    settings = {f"geometry.{key}": value for key, value in geometry.items()}
    return load_recipe("shelf-sim", {"geometry.bathymetry": bathymetry, **settings})


def from_file(text, name="line.csv", **geometry):
    Path(name).write_text(text)
    return recipe(name, **geometry)


@pytest.fixture
def slope():
    return recipe(SLOPE).nominal().environment()


def test_every_form_gives_one_recipe():
    forms = [
        recipe([[0, 80], [1500, 120]]),
        recipe(np.array([[0, 80], [1500, 120]])),
        from_file(BTY, "line.bty"),
        from_file("range_km,depth_m\n0,80\n1.5,120\n"),
        from_file("Lat;Elevation [m];DistanceKm\n54,1;-120;1,5\n54,2;-80;0\n"),
        from_file(f"x (m)\tWater depth (ft)\n0\t{80 / 0.3048}\n1500\t{120 / 0.3048}\n"),
        from_file("0 80\n1.5 120\n", bathymetry_columns={"range_km": 1, "depth_m": 2}),
        from_file("x_m,z\n0,-80\n1500,-120\n", bathymetry_columns={"elevation_m": "z"}),
    ]
    assert {form.identity for form in forms} == {recipe(SLOPE).identity}


def test_a_depth_in_a_pair_may_be_a_range():
    drifting = recipe([[0, 80], [1500, [100, 140]]])
    geometries = [drifting.scenario(drifting.weather(0, n)).geometry for n in range(5)]
    assert len({geometry.water_depth_m for geometry in geometries}) == 5
    assert all(each.water_depth_m == each.bathymetry.depth_m[1] for each in geometries)


def test_a_scenario_names_its_file_from_its_own_folder_and_needs_no_depth():
    Path("bay").mkdir()
    Path("bay/line.txt").write_text("0 80\n1.5 120\n")
    Path("bay/bay.toml").write_text(
        GEOMETRY + 'bathymetry = "line.txt"\nbathymetry_columns = {range_km = 1, depth_m = 2}'
    )
    read = load_recipe("bay/bay.toml")
    assert read.table["geometry"]["bathymetry"] == SLOPE
    assert read.nominal().geometry.water_depth_m == 120
    assert Path("bay/line.txt") in read.files
    replaced = load_recipe("bay/bay.toml", {"geometry.bathymetry": [[0, 70]]})
    assert replaced.nominal().geometry.water_depth_m == 70


def test_the_depth_of_sloping_water_cannot_be_set():
    with pytest.raises(UserError, match="water_depth_m cannot be set"):
        recipe(SLOPE, water_depth_m=90)
    Path("a.toml").write_text(GEOMETRY + "water_depth_m = [80, 90]\nbathymetry = [[0, 80]]")
    with pytest.raises(UserError, match="or be a range"):
        load_recipe("a.toml")
    assert not load_recipe("a.toml", {"geometry.water_depth_m": None}).ranges
    assert load_recipe("a.toml", {"geometry.bathymetry": None}).ranges


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "0,80\n1.5,120\n", r"(?s)does not name one column.*range_UNIT=1"),
        ("a.csv", "range,depth_m\n0,80\n1.5,120\n", "range has no unit"),
        ("a.csv", "range_m,depth\n0,80\n1500,120\n", "depth has no unit"),
        ("a.csv", "range_m,depth_m\n0,-80\n1500,-120\n", r"(?s)negative.*elevation_UNIT=2"),
        ("a.csv", "range_m,elevation_m\n0,80\n1500,120\n", "above the sea"),
        ("a.csv", "range_m,depth_m\n0,80\n700,\n1500,120\n", "Row 2 lacks"),
        ("a.csv", "range_m,depth_m\n0,80\n700,90\n600,120\n", "a.csv: .*must increase"),
        ("a.bty", BTY.replace("1.5", "1500"), "run to 1500 km, .* Are they in metres"),
        ("a.bty", BTY.replace("'L'", "'C'"), "curvilinear"),
        ("a.bty", BTY.replace("'L'", "'LL'"), "material changes with range"),
        ("a.bty", BTY.replace("\n2\n", "\n3\n"), r"ends before point 3 of 3.*\.bty"),
    ],
)
def test_unclear_files_get_a_question(name, text, message):
    with pytest.raises(UserError, match=message):
        from_file(text, name)


@pytest.mark.parametrize("given", [[0, 80], [[0, 700, 1500], [80, 90, 120]], [], 80])
def test_what_is_not_pairs_is_refused(given):
    with pytest.raises(UserError, match="pairs of range and depth"):
        recipe(given)


def test_env_and_bty_round_trip(slope):
    write_env(replace(slope, bathymetry=Bathymetry([0, 9], [90, 99])), "out.env")
    write_env(slope, "out.env")
    read = load_recipe("out.env")
    assert read.table["geometry"]["bathymetry"] == SLOPE
    assert Path("out.bty") in read.files
    Path("out.bty").write_text(BTY.replace("120", "130"))
    with pytest.raises(UserError, match="down to 130 m, but its profile ends at 120 m"):
        read_env("out.env")
    Path("out.bty").write_text(BTY.replace("1.5", "1500"))
    with pytest.raises(UserError, match="Are they in metres"):
        read_env("out.env")


@pytest.mark.parametrize(
    "points", ["3\n0 80\n1.5 120\n2000 120", "2\n0 80\n400 4000"], ids=["level", "steep"]
)
def test_a_bty_may_run_far_past_the_link(points):
    assert (
        from_file(f"'L'\n{points}", "far.bty").table["geometry"]["bathymetry"]["range_m"][-1] > 1e5
    )


@pytest.mark.parametrize("own", ["out.bty", "out.env"])
def test_neither_file_is_written_if_one_is_the_users(slope, own):
    Path(own).write_text(BTY)
    with pytest.raises(UserError, match=f"{own} exists"):
        write_env(slope, "out.env")
    assert {path.name: path.read_text() for path in Path().iterdir()} == {own: BTY}


def test_the_command_gives_each_bounce_and_spares_its_input(cli, slope):
    write_env(slope, "in.env")
    arguments = ["rays", "shelf-sim", "--json", "--set", "geometry.bathymetry=in.bty"]
    assert "bottom_grazing_deg" in json.loads(cli(*arguments).out)[0]
    assert "bottom_grazing_deg" not in json.loads(cli(*arguments[:3]).out)[0]
    assert "in.bty is also an input" in cli(*arguments, "--env", "in.env").err
