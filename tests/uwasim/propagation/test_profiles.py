import csv
import shlex

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.environment import Environment
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.water import read_profile, sound_speed_m_s
from uwasim.scenario.recipe import load_recipe
from uwasim.support.settings import parse_settings


@pytest.fixture
def profile_of(tmp_path):
    def read(text):
        (tmp_path / "cast.csv").write_text(text)
        return read_profile(tmp_path / "cast.csv")

    return read


def test_speed_from_temperature_and_salinity(profile_of):
    profile = profile_of("depth,temperature,salinity\n0,26,35\n1000,25,35\n")
    assert profile.speed_at(1000) == pytest.approx(1550.744, abs=1e-3)  # Mackenzie's check value


def test_readings_at_one_depth_are_averaged(profile_of):
    profile = profile_of("0 1500\n0 1501\n10 1490\n")
    assert profile.depth_m.tolist() == [0, 10]
    assert profile.speed_m_s.tolist() == [1500.5, 1490]


def test_a_step_is_not_averaged_away(profile_of):
    with pytest.raises(UserError, match=r"at 20 m differ by 20\.0 m/s"):
        profile_of("0 1520\n20 1520\n20 1500\n50 1500\n")


def test_a_raw_cast_is_binned(profile_of):
    depth_m = np.linspace(0, 300, 30_000)
    profile = profile_of("\n".join(f"{z} {1520 - z / 10}" for z in depth_m))
    assert len(profile.depth_m) == 2000
    assert profile.speed_m_s == pytest.approx(1520 - profile.depth_m / 10)


def test_a_rough_cast_of_bare_columns_is_read_either_way_and_traced(tmp_path):
    depth_m = np.arange(0.5, 54, 0.5)
    temperature_c = 14 - 4 * np.tanh((depth_m - 20) / 5) + 0.05 * np.sin(7 * depth_m)
    speed_m_s = sound_speed_m_s(temperature_c, 33, depth_m).round(2)
    np.savetxt(
        cast := tmp_path / "a.prn", np.c_[depth_m, temperature_c, 0 * depth_m + 33, speed_m_s]
    )
    profile = read_profile(cast, {"depth": 1, "sound_speed": 4})
    assert np.array_equal([profile.depth_m, profile.speed_m_s], [depth_m, speed_m_s])
    derived = read_profile(cast, {"depth": 1, "temperature": 2, "salinity": 3})
    assert derived.speed_m_s == pytest.approx(speed_m_s, abs=0.005)
    link = Environment(54, 2000, 10e3, 10, 40, profile, Bottom(1650, 1900, 0.8))
    assert speed_m_s.min() < 2000 / find_eigenrays(link).delay_s[0] < speed_m_s.max()


def test_measured_casts(shared):
    casts = sorted((shared / "sound-speed").glob("*.prn"))
    assert casts
    for cast in casts:
        columns, profile = np.loadtxt(cast), read_profile(cast, {"depth": 1, "sound_speed": 4})
        assert np.array_equal([profile.depth_m, profile.speed_m_s], columns[:, [0, 3]].T)

        # The instrument worked out its speeds by an equation of its own.
        derived = read_profile(cast, {"depth": 1, "temperature": 2, "salinity": 3})
        assert derived.speed_m_s == pytest.approx(profile.speed_m_s, abs=0.5)

        link = Environment(54, 2000, 10e3, 10, 40, profile, Bottom(1650, 1900, 0.8))
        assert 2000 / 1525 < find_eigenrays(link).delay_s[0] < 2000 / 1485


def answer_in(question):
    """The settings that a question offers, as the shell and `--set` would pass them on."""
    line = next(line for line in str(question).splitlines() if line.startswith("  --set"))
    return parse_settings(shlex.split(line)[1::2])


def test_instruments_own_files(shared):
    folder = shared / "sound-speed" / "instruments"
    for right in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        settings = {"water.profile": folder / right["file"], "water.salinity_ppt": 35}
        if right["file"].startswith("025485"):  # names no columns
            with pytest.raises(UserError) as asked:
                load_recipe("kwaug14-sim", settings)
            settings |= answer_in(asked.value)
        profile = load_recipe("kwaug14-sim", settings).nominal().water.sound_speed(100)
        # The listed depths take the sea's density, which puts the brackish FILE2.000 0.12 m higher.
        assert profile.depth_m[-1] == pytest.approx(float(right["deepest_m"]), rel=0.006, abs=0.15)
        speed_m_s = profile.speed_at(float(right["at_m"]))
        assert speed_m_s == pytest.approx(float(right["speed_m_s"]), abs=1.5), right["file"]


def test_a_recipe_holds_a_casts_numbers_and_not_its_columns(tmp_path):
    (tmp_path / "bare.prn").write_text("18 0 1510\n9 30 1490\n")
    (tmp_path / "named.csv").write_text("z,c\n0,1510\n30,1490\n")
    settings = {"water.profile": tmp_path / "bare.prn"}
    with pytest.raises(UserError) as asked:
        load_recipe("kwaug14-sim", settings)
    answered = load_recipe("kwaug14-sim", settings | answer_in(asked.value))
    named = load_recipe("kwaug14-sim", {"water.profile": tmp_path / "named.csv"})
    assert answered.to_json() == named.to_json()
    assert "columns" not in named.to_json()
    with pytest.raises(UserError, match="needs a file"):
        load_recipe("kwaug14-sim", answer_in(asked.value))


def test_a_scenarios_columns_are_not_applied_to_another_file(tmp_path):
    (tmp_path / "bare.prn").write_text("0 18 1510\n30 9 1490\n")
    (tmp_path / "other.csv").write_text("time,z,c\n0,0,1500\n1,40,1480\n")
    (tmp_path / "bay.toml").write_text(
        "geometry = {water_depth_m = 60, range_m = 500, source_depth_m = 9, receiver_depth_m = 9}\n"
        'water = {profile = "bare.prn", profile_columns = {depth = 1, sound_speed = 3}}\n'
    )
    for settings, deepest_m in [({}, 30), ({"water.profile": tmp_path / "other.csv"}, 40)]:
        water = load_recipe(tmp_path / "bay.toml", settings).nominal().water
        assert water.profile.depth_m == (0, deepest_m)
