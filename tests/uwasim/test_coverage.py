import hypothesis
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwadata.errors import UserError
from uwasim.campaigns.coverage import coverage
from uwasim.campaigns.coverage.coverage import map_coverage
from uwasim.campaigns.coverage.estimates import best_goodput, mean_ber, mean_share
from uwasim.campaigns.coverage.grid import grid_depths_m
from uwasim.campaigns.simulation import simulate
from uwasim.link.modes import MODES
from uwasim.scenario.recipe import load_recipe

OPEN_WATER = """
geometry = {water_depth_m = 100, range_m = 500, source_depth_m = 50, receiver_depth_m = 50}
bottom = {speed_m_s = 1497, density_kg_m3 = 1025, attenuation_db_per_wavelength = 0}
sea.wind_m_s = 0
reverberation.level_db = -100
transducer.level_db = 140
modem = {subcarriers = 128, nulls = 12, blocks = 8, lead_taps = 4, guard_s = 0.002}
"""
NO_SURFACE = {"geometry.baffle_db": 1000}


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "open.toml").write_text(OPEN_WATER)
    return tmp_path / "open.toml"


def test_the_link_fades_with_range_as_the_sonar_equation_says(scenario):
    settings = {**NO_SURFACE, "water.salinity_ppt": 0, "bottom.speed_m_s": 1456}
    found = map_coverage(scenario, range_m=(30, 300), grid=(2, 1), packets=4, settings=settings)
    near, far = found.table.itertuples()
    assert near.snr_db - far.snr_db == pytest.approx(20, abs=0.3)
    assert (near.ber, near.delivery_ratio, near.best_mode) == (0, 1, MODES[-1].name)
    assert near.goodput_bps == pytest.approx(MODES[-1].bit_rate(found.scenario.modem))
    assert near.delivery_ratio_low < 0.6  # four packets prove little
    assert near.ber_high > 0


@pytest.mark.parametrize(
    "settings",
    [
        {**NO_SURFACE, "transducer.level_db": 125},
        {"transducer.level_db": 170, "geometry.source_depth_m": 30, "geometry.range_m": 70},
        {
            **NO_SURFACE,
            "transducer.level_db": 122,
            "geometry.hydrophones": 2,
            "modem.combiner": "mrc",
        },
    ],
    ids=["noise", "an echo of earlier blocks", "combined"],
)
def test_a_cell_agrees_with_whole_packets(scenario, settings):
    range_m = settings.get("geometry.range_m", 500)
    found = map_coverage(
        scenario, range_m=(range_m, range_m), grid=(1, 1), packets=24, settings=settings, jobs=1
    )
    whole = simulate(scenario, packets=16, settings={**settings, "modem.code_rate": "1/2"}, jobs=1)
    (cell,) = found.table.itertuples()
    assert whole.ber.mean() > 0.01
    assert cell.ber == pytest.approx(whole.ber.mean(), rel=0.25)
    assert cell.delivery_ratio_low <= 1 - whole.block_failed.mean() <= cell.delivery_ratio_high


def test_every_cell_has_the_same_weather_and_all_of_its_range(scenario):
    settings = {**NO_SURFACE, "transducer.level_db": [100, 140]}
    table = map_coverage(
        scenario, range_m=(500, 501), grid=(3, 1), packets=8, settings=settings
    ).table
    assert np.ptp(table["snr_db"]) < 0.5
    assert table["delivery_ratio"].between(0.2, 0.8).all()


def test_workers_change_nothing_and_the_seed_does(scenario, monkeypatch):
    monkeypatch.setattr(coverage, "_CELLS_A_TASK", 2)
    one, two, other = (
        map_coverage(scenario, grid=(2, 2), packets=2, jobs=jobs, seed=seed).table
        for jobs, seed in ((1, 0), (2, 0), (1, 1))
    )
    pd.testing.assert_frame_equal(one, two, check_exact=True)
    assert not one.equals(other)


def test_a_shadow_zone_is_marked_and_delivers_nothing():
    table = map_coverage(
        "duct-sim", range_m=(9e3, 9e3), depth_m=(5, 55), grid=(1, 2), packets=2
    ).table
    above, inside = table.itertuples()
    assert (above.in_shadow, above.best_mode, above.goodput_bps) == (True, "none", 0)
    assert above.ber == pytest.approx(0.5, abs=0.03)
    assert (inside.in_shadow, inside.delivery_ratio) == (False, 1)


@hypothesis.settings(max_examples=12)
@given(st.integers(1, 16), st.floats(0, 3), st.floats(0, 5), st.sampled_from(["bottom", "surface"]))
def test_default_depths_keep_an_array_in_the_water_at_any_tide(hydrophones, spacing, tide, mount):
    array = {"hydrophones": hydrophones, "spacing_m": spacing, "receiver_fixed_to": mount}
    keys = {**array, "tide_m": tide, "water_depth_m": [75, 80], "receiver_depth_m": 40}
    settings = {"modem.combiner": "mrc", **{f"geometry.{key}": keys[key] for key in keys}}
    depths_m = grid_depths_m(load_recipe("vehicle-sim", settings), None, 20)
    assert 40 in depths_m
    assert (np.diff(depths_m) > 0).all()
    load_recipe("vehicle-sim", {**settings, "geometry.receiver_depth_m": depths_m[[0, -1]]})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"settings": {"noise.snr_db": 10}}, "noise.snr_db=none"),
        ({"settings": {"arrivals": [{"delay_s": 1, "amplitude_re": 1}]}}, "arrivals=none"),
        ({"depth_m": (1, 99), "settings": {"geometry.tide_m": 2}}, "from 2.001 to 100 m"),
        ({"depth_m": (np.nan, 99)}, "least first"),
        ({"range_m": (0, 100)}, "above 0 m"),
        ({"range_m": (200, 100)}, "least first"),
        ({"range_m": (100, 9e5), "jobs": 1}, "range of 900000 m"),
        ({"packets": 1}, "at least 2"),
        ({"grid": (0, 3)}, "0 by 3"),
        ({"grid": (10**6, 10**6)}, "over the limit"),
    ],
)
def test_what_cannot_be_mapped_is_refused(scenario, options, message):
    with pytest.raises(UserError, match=message):
        map_coverage(scenario, **options)


def covers(estimate, truth):
    return np.mean((estimate.low <= truth) & (truth <= estimate.high))


@pytest.mark.parametrize("n_packets", [4, 24])
def test_intervals_cover_although_the_rows_of_a_packet_fare_alike(n_packets):
    rng = np.random.default_rng(0)
    chance = rng.random((4000, 1))
    assert covers(mean_share(1.0 * (rng.random((4000, n_packets)) < chance)), chance[:, 0]) > 0.94
    ber = rng.binomial(2688, 0.01 * rng.gamma(2, 0.5, (4000, n_packets))) / 2688
    assert covers(mean_ber(ber, 2688), 0.01) > 0.92
    assert covers(mean_ber(rng.binomial(2688, 1e-4, (4000, n_packets)) / 2688, 2688), 1e-4) > 0.95


def test_choosing_among_equal_modes_does_not_inflate_the_goodput():
    rates = np.array([2.0, 1, 4, 3])
    delivered = 1.0 * (np.random.default_rng(0).random((20_000, 4, 4)) < 0.9 / rates)
    _, goodput = best_goodput(delivered, rates)
    assert (delivered.mean(axis=1) * rates).max(axis=1).mean() > 1.4
    assert goodput.value.mean() == pytest.approx(0.9, rel=0.02)
    assert covers(goodput, 0.9) > 0.9


def test_a_single_cell_is_the_scenario_s_own_and_gets_the_modes_that_fit(scenario):
    tiny = {"modem.subcarriers": 8, "modem.nulls": 0, "modem.lead_taps": 0}
    with pytest.raises(UserError, match=r"^A map counts .* 12 bits"):
        map_coverage(scenario, settings=tiny)
    settings = {**tiny, "modem.code_rate": "3/4"}  # which BPSK's 6 bits could not carry
    table = map_coverage(scenario, grid=(1, 1), packets=2, settings=settings, jobs=1).table
    assert table.loc[0, ["range_m", "depth_m", "own_mode"]].tolist() == [500, 50, "qpsk-3/4"]
