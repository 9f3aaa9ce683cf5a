from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uwadata.errors import UserError
from uwasim.propagation import refraction
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.courses import trace_ray
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays

pytestmark = pytest.mark.filterwarnings("error")

SAND = Bottom(1650, 1900, 0.8)
ROCK = Bottom(3000, 2400, 0.1)
STILL = Profile.constant(1500)
ALMOST_STILL = Profile([0, 30, 100], [1500, 1500 + 1e-9, 1500])
DUCT = Profile([0, 50, 100], [1502.5, 1500, 1502.5])
LINK = Environment(100, 1000, 10e3, 30, 60, STILL, SAND)


def focus_db(rays, environment):
    return rays.level_db + 20 * np.log10(environment.distance_m)


def layered_link(seed):
    """A random environment, often with an end on a corner, level ends or flat layers."""
    rng = np.random.default_rng(seed)
    depth_m, n = 10 ** rng.uniform(1, 3.5), rng.choice([2, 3, 5, 12, 40])
    corners_m = np.sort([0, *rng.uniform(0, depth_m, n - 2), depth_m])
    speeds = (1500 + np.cumsum(rng.normal(0, 12 / np.sqrt(n), n))).round(rng.choice([0, 6]))
    source_m, receiver_m = rng.uniform(0.02, 0.98, 2) * depth_m
    source_m = rng.choice([source_m, corners_m[n // 2] if n > 2 else source_m])
    receiver_m = rng.choice([receiver_m, receiver_m, source_m])
    range_m = depth_m * 10 ** rng.uniform(-1, 2)
    return Environment(
        depth_m, range_m, 10e3, source_m, receiver_m, Profile(corners_m, speeds), SAND
    )


def test_lloyds_mirror():
    """Over a seabed that matches the water there are just two rays, by Pythagoras."""
    rays = find_eigenrays(replace(LINK, bottom=Bottom(1500, 1000, 0)))
    lengths_m = np.hypot(1000, [30, 90])
    assert rays.delay_s == pytest.approx(lengths_m / 1500)
    assert rays.amplitude == pytest.approx([1, -1] / lengths_m)
    assert rays.launch_angle_deg == pytest.approx(np.degrees(np.arctan([0.03, -0.09])))


@pytest.mark.parametrize("profile", [STILL, ALMOST_STILL])
@pytest.mark.parametrize("range_m", [0, 1e-3])
def test_vertical_link_reflects_by_the_ratio_of_impedances(profile, range_m):
    link = Environment(100, range_m, 10e3, 90, 20, profile, Bottom(1650, 1900, 0))
    rays = find_eigenrays(link)[:3]
    reflection = (1650 * 1900 - 1500 * 1000) / (1650 * 1900 + 1500 * 1000)
    assert rays.delay_s == pytest.approx(np.array([70, 90, 110]) / 1500)
    assert rays.amplitude == pytest.approx([1 / 70, reflection / 90, -1 / 110])
    assert rays.launch_angle_deg == pytest.approx([-90, 90, -90], abs=1e-3)


@pytest.mark.parametrize(("source_m", "receiver_m"), [(20, 70), (70, 21), (30, 55), (40, 40)])
def test_arcs_become_images_as_the_gradient_vanishes(source_m, receiver_m):
    link = replace(LINK, source_depth_m=source_m, receiver_depth_m=receiver_m, bottom=ROCK)
    images, arcs = find_eigenrays(link), find_eigenrays(replace(link, profile=ALMOST_STILL))
    images, arcs = (rays[np.argsort(rays.launch_angle_deg)] for rays in (images, arcs))
    assert arcs.delay_s == pytest.approx(images.delay_s, abs=1e-8)
    assert arcs.amplitude == pytest.approx(images.amplitude, rel=1e-4)
    assert arcs.arrival_angle_deg == pytest.approx(images.arrival_angle_deg, abs=1e-4)


def test_direct_ray_in_a_constant_gradient():
    """The ray is a geodesic of the hyperbolic half-plane: cosh(g t) = 1 + (g d)^2 / (2 c1 c2)."""
    link = Environment(1000, 3000, 10e3, 200, 300, Profile([0, 1000], [1480, 1530]), SAND)
    gradient, speeds = 0.05, 1490 * 1495
    bend = np.arccosh(1 + (gradient * link.distance_m) ** 2 / (2 * speeds))
    direct = find_eigenrays(link)[:1]
    assert direct.delay_s == pytest.approx(bend / gradient, rel=1e-9)
    assert direct.amplitude == pytest.approx(gradient / (np.sqrt(speeds) * np.sinh(bend)))


def test_level_ray_in_a_mixed_layer():
    mixed = Profile([0, 20, 100], [1500, 1500, 1480])
    for depth_m in (10, 20):
        direct = find_eigenrays(Environment(100, 300, 10e3, depth_m, depth_m, mixed, SAND))[:1]
        assert direct.delay_s == pytest.approx(0.2)
        assert direct.amplitude == pytest.approx(1 / 300)


def test_shadow_zone_is_empty():
    """Sound bends down into a seabed that returns nothing, long before the receiver."""
    link = Environment(
        100, 5000, 10e3, 10, 20, Profile([0, 100], [1520, 1480]), Bottom(1480, 1000, 0)
    )
    rays = find_eigenrays(link)
    assert len(rays) == 0
    assert rays.records() == []


def test_level_is_capped_on_a_caustic():
    link = Environment(200, 1000, 10e3, 20, 40, Profile([0, 200], [1480, 1500]), SAND)

    def surface_bounces_only(range_m):
        rays = find_eigenrays(replace(link, range_m=range_m), max_launch_deg=8)
        return rays[(rays.surface_bounces == 1) & (rays.bottom_bounces == 0)]

    # Close in on the range at which a pair of rays is born.
    near_m, far_m = 1000, 4000
    before = len(surface_bounces_only(near_m))
    for _ in range(40):
        middle_m = (near_m + far_m) / 2
        if len(surface_bounces_only(middle_m)) == before:
            near_m = middle_m
        else:
            far_m = middle_m
    rays = surface_bounces_only(far_m)
    pair = rays[np.argsort(rays.level_db)[-2:]]
    assert len(rays) == before + 2
    assert focus_db(pair, replace(link, range_m=far_m)) == pytest.approx([20, 20])
    assert abs(np.angle(pair.amplitude[0] / pair.amplitude[1], deg=True)) == pytest.approx(90)


def test_both_ends_on_a_ducts_axis_give_a_finite_list():
    """Each trapped ray of a V-shaped duct has nearly spherical spreading there."""
    link = Environment(100, 10e3, 15e3, 50, 50, DUCT, SAND)
    rays = find_eigenrays(link)
    trapped = rays[rays.surface_bounces + rays.bottom_bounces == 0]
    assert 20 < len(trapped) < 400
    assert focus_db(trapped, link) == pytest.approx(0, abs=0.05)


@pytest.mark.parametrize("profile", [STILL, DUCT])
def test_hard_bottom_at_long_range(profile):
    """With no loss, every image inside the critical angle of 60 degrees arrives."""
    link = Environment(10, 10e3, 10e3, 3, 6, profile, Bottom(3000, 2400, 0))
    assert len(find_eigenrays(link)) == pytest.approx(2 * 1000 * np.tan(np.pi / 3), rel=0.01)
    with pytest.raises(UserError, match="Over 200,000 rays"):
        find_eigenrays(replace(link, range_m=1e6))


@pytest.mark.parametrize("profile", [STILL, DUCT])
def test_limits_on_angle_and_reflection(profile):
    link = replace(LINK, profile=profile, bottom=ROCK)
    every = find_eigenrays(link)
    narrow = find_eigenrays(link, max_launch_deg=20, min_reflection=0)
    assert narrow.delay_s == pytest.approx(every.delay_s[np.abs(every.launch_angle_deg) <= 20])
    assert not find_eigenrays(link, min_reflection=1).bottom_bounces.any()
    with pytest.raises(UserError, match="max_launch_deg"):
        find_eigenrays(link, max_launch_deg=0)


def test_no_ray_can_be_launched_steeply_enough():
    link = replace(LINK, profile=Profile([0, 100], [1450, 1550]))
    assert len(find_eigenrays(link, max_launch_deg=1)) == 0


@given(st.integers(0, 10**6))
def test_reciprocity(seed):
    link = layered_link(seed)
    swapped = replace(
        link, source_depth_m=link.receiver_depth_m, receiver_depth_m=link.source_depth_m
    )
    there, back = find_eigenrays(link), find_eigenrays(swapped)
    assert np.isfinite(there.amplitude).all()
    assert there.delay_s == pytest.approx(back.delay_s)
    assert there.amplitude.sum() == pytest.approx(back.amplitude.sum())
    assert (there.delay_s >= link.distance_m / link.profile.speed_m_s.max() - 1e-9).all()


@pytest.mark.parametrize("seed", range(30))
def test_a_finer_search_finds_no_more(seed, monkeypatch):
    link = layered_link(seed)
    usual = find_eigenrays(link)
    monkeypatch.setattr(refraction, "FAN_RAYS", 8000)
    assert find_eigenrays(link).delay_s == pytest.approx(usual.delay_s, rel=1e-9)


@pytest.mark.parametrize("seed", range(15))
def test_traced_rays_end_at_the_receiver(seed):
    link = layered_link(seed)
    for angle_deg in find_eigenrays(link).launch_angle_deg[:20]:
        range_m, depth_m = trace_ray(link, angle_deg)
        assert range_m[-1] == link.range_m
        assert depth_m[[0, -1]] == pytest.approx(
            [link.source_depth_m, link.receiver_depth_m], abs=0.005 * link.water_depth_m
        )


def test_points_added_along_straight_lines_change_nothing():
    link = replace(LINK, range_m=4000, profile=DUCT)
    depth_m = np.linspace(0, 100, 1001)
    coarse = find_eigenrays(link)
    fine = find_eigenrays(replace(link, profile=Profile(depth_m, DUCT.speed_at(depth_m))))
    assert fine.delay_s == pytest.approx(coarse.delay_s, rel=1e-9)
    assert fine.amplitude == pytest.approx(coarse.amplitude, rel=1e-5)


def test_profile_is_cut_and_extended_to_fit_the_water():
    fitted = Profile([0, 10, 80, 100], [1510, 1510, 1496, 1492])
    unfitted = Profile([10, 80, 200], [1510, 1496, 1472])
    first, second = (find_eigenrays(replace(LINK, profile=p)) for p in (fitted, unfitted))
    assert second.amplitude == pytest.approx(first.amplitude)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"receiver_depth_m": 101}, "receiver is at a depth of 101 m in 100 m"),
        ({"source_depth_m": 0}, "source is at a depth of 0 m"),
        ({"range_m": -1}, "range is -1 m"),
        ({"range_m": 0, "receiver_depth_m": 30}, "in one place"),
        ({"water_depth_m": np.nan}, "water depth is nan"),
        ({"water_density_kg_m3": 1.025}, "density is 1.025 kg/m3"),
    ],
)
def test_impossible_geometry(change, message):
    with pytest.raises(UserError, match=message):
        replace(LINK, **change)


@pytest.mark.parametrize(
    ("depth_m", "speed_m_s", "message"),
    [
        ([0, 10], [1500], "2 depths and 1 sound speeds"),
        ([0, 10, 10], [1500] * 3, "10 m follows 10 m"),
        ([0, 10], [1.5, 1.5], "sound speed in the profile is 1.5 m/s"),
        ([0, np.nan], [1500] * 2, "depth in the profile is nan"),
        (range(10_001), [1500] * 10_001, "limit is 10,000"),
    ],
)
def test_impossible_profile(depth_m, speed_m_s, message):
    with pytest.raises(UserError, match=message):
        Profile(depth_m, speed_m_s)
