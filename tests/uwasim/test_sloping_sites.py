"""A bathymetry in scenarios: tides, ranges, maps and ends that move."""

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim.campaigns import episodes
from uwasim.campaigns.coverage.coverage import map_coverage
from uwasim.scenario.realisation import sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.schema import TIDE_PERIOD_S

RIDGE = {"geometry.bathymetry": [[0, 60], [1000, 10], [1400, 50]]}


def test_the_tide_deepens_the_whole_seabed():
    scenario = load_recipe("slope-sim").nominal()
    middle, high = (scenario.environment(time_s) for time_s in (0, TIDE_PERIOD_S / 4))
    assert high.bathymetry.depth_m - middle.bathymetry.depth_m == pytest.approx(1.2)
    assert high.receiver_depth_m - middle.receiver_depth_m == pytest.approx(1.2)


def test_a_ridge_within_the_span_of_ranges_is_found_before_the_run():
    with pytest.raises(UserError, match=r"14 m in 10 m of water"):
        load_recipe("slope-sim", RIDGE)


def test_waves_move_a_path_by_its_angles_at_the_surface_and_not_by_its_launch():
    path = {"delay_s": 1, "amplitude_re": 1e-3, "surface_bounces": 2, "bottom_bounces": 1}
    path |= {"launch_angle_deg": -5, "arrival_angle_deg": 15}
    settings = {"arrivals": [path], "geometry.range_m": 1000, "water.profile": None}
    scenario = load_recipe("slope-sim", settings).nominal()
    rng = np.random.default_rng(0)
    wobbles_s = [sea_channel(scenario, 0, rng).paths.delays_s(np.zeros((1, 1))) for _ in range(150)]
    variance_s2 = np.var(np.squeeze(wobbles_s), axis=1, ddof=1).mean()
    height_m = np.hypot(*np.sin(np.radians([5, 15]))) * scenario.sea.wave_height_m
    height_m = np.hypot(height_m, np.sin(np.radians(10)) * scenario.bottom.roughness_m)
    assert variance_s2**0.5 == pytest.approx(2 * height_m / 1496, rel=0.1)


def test_a_map_has_no_cell_under_the_seabed_nor_past_its_last_point():
    small = {"modem.subcarriers": 256, "modem.blocks": 3}
    found = map_coverage("slope-sim", grid=(2, 3), packets=2, settings=small, jobs=1)
    cells = found.table[["range_m", "depth_m"]].round().to_numpy().tolist()
    assert cells == [[700, 14], [700, 31], [1400, 14]]
    with pytest.raises(UserError, match="under the seabed"):
        map_coverage("slope-sim", range_m=(1000, 1400), depth_m=(40, 50))


@pytest.mark.parametrize(("end", "still"), [("source", "receiver"), ("receiver", "source")])
def test_the_end_that_stays_keeps_its_depth_of_water(end, still, monkeypatch):
    scenario = load_recipe("slope-sim", {"motion.speed_m_s": 2, "motion.end": end}).nominal()
    places, draw = [], episodes.channel_from

    def noting(draws, moved, *rest):
        places.append(moved.environment())
        return draw(draws, moved, *rest)

    monkeypatch.setattr(episodes, "channel_from", noting)
    list(episodes.lasting_channels(scenario, np.array([0, 100.0]), np.random.default_rng(0)))
    first, last = (p.depth_at(p.range_m if still == "receiver" else 0) for p in places)
    assert places[1].range_m > places[0].range_m + 100
    assert last == pytest.approx(first)


def test_a_fine_survey_keeps_its_shape_and_loses_its_ripples():
    range_m = np.linspace(0, 1400, 4000)
    smooth = load_recipe("slope-sim").nominal()
    depth_m = smooth.environment().bathymetry.depth_at(range_m) + 0.01 * np.sin(range_m * 3)
    survey = {"geometry.bathymetry": {"range_m": range_m.tolist(), "depth_m": depth_m.tolist()}}
    rippled = load_recipe("slope-sim", survey).nominal()
    assert len(rippled.environment().bathymetry.range_m) == 5  # the four corners and the receiver
    ours, theirs = (np.sum(abs(each.eigenrays().amplitude) ** 2) for each in (rippled, smooth))
    assert ours == pytest.approx(theirs, rel=0.05)


@pytest.mark.parametrize(
    ("points", "complaint"),
    [
        ([[12_000, 60], [13_000, 50]], "Count its ranges from the source"),
        ([[0, 60], [300, -9999], [600, 50]], "Land blocks the link: .* at 300 m"),
    ],
)
def test_a_bathymetry_that_cannot_be_meant_is_refused(points, complaint):
    with pytest.raises(UserError, match=complaint):
        load_recipe("slope-sim", {"geometry.bathymetry": points})


def test_a_source_may_stand_on_the_seabed_at_any_tide():
    place = {"bathymetry": [[0, 30], [1000, 45]], "source_depth_m": 30, "tide_m": 1.3}
    scenario = load_recipe("slope-sim", {f"geometry.{k}": v for k, v in place.items()}).nominal()
    assert all(len(scenario.eigenrays(scenario.environment(2700.0 * n))) for n in range(8))
