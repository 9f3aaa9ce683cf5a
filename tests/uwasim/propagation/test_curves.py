from dataclasses import replace

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim import (
    Bathymetry,
    Bottom,
    Environment,
    Profile,
    find_eigenrays,
    load_recipe,
)

POINTS = [0, 8, 19, 26, 40], [1524, 1521, 1508, 1506, 1509]
SHELF = Environment(40, 700, 25e3, 21, 13, Profile(*POINTS, "spline"), Bottom(1600, 1600, 0.5))


def test_a_duct_that_focuses_perfectly_has_the_one_ray_of_theory():
    """In c = c0 cosh(z / w), sinh(z / w) = tan(launch) sin(r / w), which gives the tube too."""
    depth_m, w, range_m = np.linspace(0, 100, 21), 300, 1300
    profile = Profile(depth_m, 1500 * np.cosh((depth_m - 50) / w), "spline")
    rays = find_eigenrays(Environment(100, range_m, 25e3, 50, 62, profile, SHELF.bottom))
    rays = rays[rays.surface_bounces + rays.bottom_bounces == 0]
    launch = np.arctan(np.sinh(12 / w) / np.sin(range_m / w))
    width_m = w * np.abs(np.sin(range_m / w)) / np.cos(launch)
    assert rays.launch_angle_deg == pytest.approx([np.degrees(launch)], abs=1e-3)
    spreading = np.sqrt(np.cosh(12 / w) * np.cos(launch) / (range_m * width_m))
    assert rays.amplitude == pytest.approx([1j * spreading], rel=3e-4)


@pytest.mark.parametrize(
    ("interpolation", "bathymetry"),
    [
        ("spline", None),
        ("pchip", None),
        ("n2-linear", None),
        ("spline", Bathymetry([0, 300, 700], [40, 31, 36])),
    ],
)
def test_against_pelagic(interpolation, bathymetry, through_pelagic):
    environment = replace(SHELF, profile=Profile(*POINTS, interpolation), bathymetry=bathymetry)
    theirs = through_pelagic(environment, 12, 1201)
    ours = find_eigenrays(environment, max_launch_deg=12)
    ours, theirs = (rays[rays.level_db > ours.level_db.max() - 15] for rays in (ours, theirs))
    assert ours.delay_s == pytest.approx(theirs.delay_s, abs=3e-5)
    assert ours.amplitude == pytest.approx(theirs.amplitude, rel=0.06)


@pytest.mark.parametrize("depth_m", [0.01, 13, 39.99, 40])
def test_reciprocity_holds_even_at_the_boundaries(depth_m):
    there = find_eigenrays(replace(SHELF, receiver_depth_m=depth_m))
    back = find_eigenrays(replace(SHELF, source_depth_m=depth_m, receiver_depth_m=21))
    assert there.delay_s == pytest.approx(back.delay_s, abs=1e-7)
    assert there.amplitude.sum() == pytest.approx(back.amplitude.sum(), rel=0.01)
    assert there.level_db.max() == pytest.approx(back.level_db.max(), abs=0.1)


def test_steep_rays_are_neither_lost_nor_doubled():
    rigid = replace(SHELF, bottom="rigid")
    curved, straight = map(find_eigenrays, (rigid, replace(rigid, profile=Profile(*POINTS))))
    counts = [np.bincount(rays.bottom_bounces)[10:100] for rays in (curved, straight)]
    assert (counts[0] == counts[1]).all()
    assert not np.isnan(curved.bottom_grazing_deg[curved.bottom_bounces > 0, 0]).any()


def test_pchip_does_not_overshoot_where_a_spline_does():
    step = [0, 10, 13, 30], [1520, 1520, 1490, 1490]
    assert np.ptp(Profile(*step, "pchip").speed_m_s) == pytest.approx(30)
    assert np.ptp(Profile(*step, "spline").speed_m_s) > 60
    with pytest.raises(UserError, match="speed that the spline reaches"):
        Profile([0, 10, 10.1, 30], step[1], "spline")


def test_a_scenario_follows_the_curve():
    table = dict(zip(("depth_m", "speed_m_s"), POINTS, strict=True))
    settings = {"water.profile": table, "water.interpolation": "spline"}
    scenario = load_recipe("vehicle-sim", settings).nominal()
    exact = find_eigenrays(replace(scenario.environment(), profile=SHELF.profile))
    assert scenario.eigenrays().amplitude == pytest.approx(exact.amplitude)
