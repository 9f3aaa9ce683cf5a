import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from uwadata.errors import UserError
from uwasim.campaigns.simulation import simulate
from uwasim.propagation.bellhop.env import write_env
from uwasim.scenario.recipe import Range, drifting_quantile, load_recipe
from uwasim.scenario.schema import Scenario
from uwasim.scenario.sites import site_path
from uwasim.support.settings import parse_settings

SMALLEST = """
[geometry]
water_depth_m = 60
range_m = 500
source_depth_m = 20
receiver_depth_m = 30
"""


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sea.wind": 3}, "Did you mean 'sea.wind_m_s'"),
        ({"wind_m_s": 3}, "Did you mean 'sea.wind_m_s'"),
        ({"geometery.range_m": 3}, "Did you mean 'geometry'"),
        ({"sea.wind_m_s": "gale"}, "'sea.wind_m_s' is 'gale'"),
        ({"sea.wind_m_s": [2, 90]}, "'sea.wind_m_s' is .* less than or equal to 30"),
        ({"sea.wind_m_s": [8, 2]}, r"A range is \[low, high\]"),
        ({"sea.wind_m_s": float("nan")}, "finite"),
        ({"geometry.tide_m": True}, "'geometry.tide_m' is true, but is no switch"),
        ({"packets": [2, 5]}, "cannot be a range"),
        ({"geometry.source_depth_m": 40}, "source is at a depth of 40 m in 15 m"),
        ({"geometry.water_depth_m": [12, 30]}, "source is at a depth of 12.3 m in 12 m"),
        ({"geometry.source_depth_m": 0.2}, "source is at a depth of -0.2 m"),
        ({"geometry.spacing_m": 5}, "array 5 m long"),
        ({"modem.bandwidth_hz": 30_000}, "reaches below 0 Hz"),
        ({"modem.nulls": 900}, "no subcarrier for data"),
        ({"modem.constellation": "8psk"}, "'bpsk', 'qpsk' or '16qam'"),
        ({"arrivals": [], "geometry.range_m": [100, 900]}, "arrivals are for one position"),
        ({"water.profile": {"depth_m": [0], "temperature_c": [66]}}, "less than or equal to 40"),
        ({"interval_s": 1}, "longer than interval_s"),
        ({"water.profile": "nowhere.txt"}, "nowhere.txt"),
        ({"water.profile": {"depth_m": [0, 5], "speed_m_s": [1500]}}, "2 depths but 1"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(UserError, match=message):
        load_recipe("space08-sim", settings)


def test_unknown_site_and_missing_or_broken_file(tmp_path):
    with pytest.raises(UserError, match="Did you mean 'space08-sim'"):
        load_recipe("space08")
    with pytest.raises(UserError, match="no file"):
        load_recipe(tmp_path / "gone.toml")
    (tmp_path / "bad.toml").write_text("[geometry\n")
    with pytest.raises(UserError, match=r"bad.toml.*not valid TOML.*line 1"):
        load_recipe(tmp_path / "bad.toml")
    (tmp_path / "bad.toml").write_text("packets = " + "[" * 2000)
    with pytest.raises(UserError, match="not valid TOML"):
        load_recipe(tmp_path / "bad.toml")


def test_settings_are_toml_values_or_text():
    given = ["a=1", "b = [1, 2.5]", "c=16qam", "d=casts/a=b.txt", "e=none"]
    assert list(parse_settings(given).values()) == [1, [1, 2.5], "16qam", "casts/a=b.txt", None]
    with pytest.raises(UserError, match="not key=value"):
        parse_settings(["wind"])


def test_whole_numbers_and_table_entries_can_be_ranges():
    settings = {
        "modem.subcarriers": [500, 2000],
        "modem.equaliser_share": 0.5,
        "water.profile": {"depth_m": [0, 15], "speed_m_s": [[1490, 1510], 1500]},
    }
    data = simulate("space08-sim", packets=6, settings=settings | {"weather_packets": 0}, jobs=1)
    assert np.array_equal(data.n_taps, data.conditions["modem_subcarriers"] // 4)
    assert len(set(data.n_taps)) == 6
    assert np.ptp(data.conditions["water_profile_speed_m_s_0"]) > 5


def test_recipe_holds_its_files_contents_and_not_their_names(tmp_path):
    (tmp_path / "cast.csv").write_text("depth,speed\n0,1510\n60,1490\n")
    (tmp_path / "site.toml").write_text(SMALLEST + "[water]\nprofile = 'cast.csv'\n")
    recipe = load_recipe(tmp_path / "site.toml")
    assert json.loads(recipe.to_json())["water"]["profile"]["speed_m_s"] == [1510, 1490]
    assert "cast.csv" not in recipe.to_json()
    assert tmp_path / "cast.csv" in recipe.files


@pytest.mark.parametrize(
    "cast",
    [
        "z t s\n0 15 0\n60 5 0\n",
        "depth,temperature,salinity\n0,15,0\n60,5,0\n",
        "Depth;Sound speed;Temp;Salinity\n0;1466;15;0\n60;1427;5;0\n",
        {"depth_m": [0, 60], "temperature_c": [15, 5], "salinity_ppt": [0, 0]},
    ],
)
def test_a_lakes_cast_absorbs_as_fresh_water_unless_the_scenario_says_otherwise(tmp_path, cast):
    (tmp_path / "lake.toml").write_text(SMALLEST)
    if isinstance(cast, str):
        (tmp_path / "cast.txt").write_text(cast)
        cast = tmp_path / "cast.txt"
    water = load_recipe(tmp_path / "lake.toml", {"water.profile": cast}).nominal().water
    assert (water.temperature_c, water.salinity_ppt) == (10, 0)
    stated = load_recipe(tmp_path / "lake.toml", {"water.profile": cast, "water.salinity_ppt": 3})
    assert stated.nominal().water.salinity_ppt == 3


def test_a_bellhop_environment_is_a_scenario(tmp_path):
    original = load_recipe("shelf-sim").nominal()
    write_env(original.environment(), tmp_path / "shelf.env")
    copy = load_recipe(tmp_path / "shelf.env").nominal()
    assert copy.modem.carrier_hz == original.modem.carrier_hz
    assert copy.eigenrays().delay_s == pytest.approx(original.eigenrays().delay_s, abs=1e-6)


def test_stating_a_default_or_spelling_a_number_differently_is_the_same_recipe():
    same = {"motion.speed_m_s": 0, "geometry.range_m": 200.0, "sea.wind_m_s": (1.5, 4.5, 13.0)}
    assert load_recipe("space08-sim", same).to_json() == load_recipe("space08-sim").to_json()


def test_weather_is_uniform_and_decorrelates_exponentially():
    quantiles = np.array(
        [[drifting_quantile("wind", (seed,), n, 5.0) for n in range(200)] for seed in range(60)]
    )
    assert np.percentile(quantiles, [10, 50, 90]) == pytest.approx([0.1, 0.5, 0.9], abs=0.04)
    z = norm.ppf(quantiles)
    for lag in (1, 5, 20):
        assert np.mean(z[:, lag:] * z[:, :-lag]) == pytest.approx(np.exp(-lag / 5), abs=0.08)


def test_range_passes_through_its_three_values():
    assert [Range(1, 2, 10).at(q) for q in (0, 0.25, 0.5, 0.75, 1)] == [1, 1.5, 2, 6, 10]


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 10**30) | st.floats() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner, max_size=1)
    ),
    max_leaves=4,
)
KEYS = sorted({*Scenario.dotted_keys(), *Scenario.model_fields, "environment", "water.profile"})


@pytest.mark.parametrize("keys", np.array_split(KEYS, 6))
@given(data=st.data())
def test_any_value_of_any_key_loads_or_is_refused_in_words(keys, data):
    settings = {data.draw(st.sampled_from(keys.tolist())): data.draw(VALUES)}
    try:
        outcome = load_recipe("shelf-sim", settings).to_json()
    except UserError as error:
        outcome = str(error)
    assert len(outcome) > 10


@given(data=st.data())
def test_a_damaged_scenario_file_loads_or_is_refused_in_words(tmp_path_factory, data):
    text = site_path("duct-sim").read_text()
    cut = data.draw(st.integers(0, len(text)))
    path = tmp_path_factory.getbasetemp() / "damaged.toml"
    junk = data.draw(st.text("[]=.,-0e9\n'", max_size=3))
    path.write_text(text[:cut] + junk + text[cut + data.draw(st.integers(0, 20)) :])
    try:
        outcome = load_recipe(path).to_json()
    except UserError as error:
        outcome = str(error)
    assert len(outcome) > 10


def test_a_new_key_with_a_default_renames_no_data_and_changes_no_draw(monkeypatch):
    class Later(Scenario):
        swell_m: float = 0.0

    before = load_recipe("shelf-sim")
    monkeypatch.setattr("uwasim.scenario.recipe.Scenario", Later)
    after, swelling = load_recipe("shelf-sim"), load_recipe("shelf-sim", {"swell_m": 1})
    assert "swell_m" in after.to_json()
    assert (after.identity, after.entropy(0)) == (before.identity, before.entropy(0))
    assert swelling.identity != before.identity


def test_rounding_on_another_machine_changes_no_draw():
    ours, theirs = (load_recipe("ice-sim", {"water.ph": ph}) for ph in (7.9, 7.9 + 1e-14))
    assert (ours.identity, ours.entropy(0)) == (theirs.identity, theirs.entropy(0))


def test_a_default_that_suits_only_the_middle_of_a_range_is_refused_at_once():
    with pytest.raises(UserError, match="lead_taps"):
        load_recipe("harbour-sim", {"modem.subcarriers": [256, 1024, 2048]})
