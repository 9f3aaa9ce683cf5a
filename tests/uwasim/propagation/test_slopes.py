"""Eigenrays over slopes, against a wedge's images, the flat solvers, reciprocity and Bellhop."""

from dataclasses import replace

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim.propagation import slopes
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import write_env
from uwasim.propagation.bounces import with_grazing_angles
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.courses import trace_ray
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.wedge import wedge_eigenrays

SAND, ROCK = Bottom(1650, 1900, 0.8), Bottom(3000, 2400, 0.1)
STILL = Profile.constant(1500)
SUMMER = Profile([0, 20, 45, 100], [1520, 1520.3, 1495, 1490])


def wedge(slope_deg, bottom=SAND, range_m=200.0):
    """50 m deep at the source. A positive slope rises towards the receiver."""
    apex_m = 50 / np.tan(np.radians(slope_deg))
    ends = sorted([(apex_m, 0), (-9 * apex_m, 500)])
    seabed = Bathymetry(*np.transpose(ends))
    receiver_m = 0.6 * seabed.depth_at(range_m)
    return Environment(50, range_m, 1e4, 17, receiver_m, STILL, bottom, bathymetry=seabed)


def wedge_images(place, slope_deg):
    """Length, reflection and grazing angles of each path, from a circle of images."""
    angle, apex_m = abs(np.radians(slope_deg)), 50 / np.tan(np.radians(slope_deg))
    source = complex(abs(apex_m), place.source_depth_m)
    receiver = complex(abs(apex_m - place.range_m), place.receiver_depth_m)
    most = int(np.pi / angle) + 2
    for n in range(-most, most):
        for sign in (1, -1):
            turn = 2 * n * angle + sign * np.angle(receiver)
            if abs(turn - np.angle(source)) >= np.pi:
                continue
            line = abs(receiver) * np.exp(1j * turn) - source
            last = int(np.floor(turn / angle))
            faces = np.arange(1, last + 1) if last >= 0 else np.arange(0, last, -1)
            sines = np.abs(np.sin(np.angle(line) - faces * angle))
            at_seabed = sines[faces % 2 == 1]
            reflection = place.bottom_reflection(np.sqrt(1 - at_seabed**2) / 1500, at_seabed / 1500)
            reflection = reflection.prod() * (-1) ** np.sum(faces % 2 == 0)
            if abs(reflection) >= 0.005:
                yield abs(line), reflection, sines[faces % 2 == 0], at_seabed


@pytest.mark.parametrize(
    ("slope_deg", "bottom", "range_m"),
    [(2, SAND, 900), (-3, SAND, 700), (7, SAND, 200), (17, ROCK, 90), (-17, ROCK, 90)],
)
@pytest.mark.parametrize("solve", [slopes.sloped_eigenrays, slopes.marched_eigenrays])
def test_a_wedge_has_the_rays_of_its_images(slope_deg, bottom, range_m, solve):
    place = wedge(slope_deg, bottom, range_m)
    rays = solve(place, np.pi / 2, 0.005)
    images = sorted(wedge_images(place, slope_deg), key=lambda image: image[0])
    length_m, reflection, *sines = zip(*images, strict=True)
    assert rays.delay_s * 1500 == pytest.approx(length_m, abs=1e-5)
    for angles_deg, exact in zip(
        (rays.surface_grazing_deg, rays.bottom_grazing_deg), sines, strict=True
    ):
        listed = angles_deg[~np.isnan(angles_deg)]
        assert np.sin(np.radians(listed)) == pytest.approx(np.concatenate(exact), abs=1e-6)

    # The images spread as spheres. Our section is revolved about the source, as Bellhop's is.
    breadth = range_m / np.abs(np.cos(np.radians(rays.launch_angle_deg))) / length_m
    most = min(range_m / 50, 4)
    exact = np.divide(reflection, length_m)
    assert rays.amplitude * breadth.clip(1 / most, most) ** 0.5 == pytest.approx(exact, rel=1e-5)
    if bottom is SAND:
        strong = abs(exact) > abs(exact).max() / 10
        assert np.abs(20 * np.log10(abs(rays.amplitude / exact)))[strong].max() < 1


def test_a_steep_shore_sends_rays_back_past_the_receiver():
    rays = find_eigenrays(wedge(17, ROCK, 90))
    assert (abs(rays.arrival_angle_deg) > 90).sum() >= 4
    assert (abs(find_eigenrays(wedge(-17, ROCK, 90)).launch_angle_deg) > 90).sum() >= 4


@pytest.mark.parametrize("profile", [STILL, SUMMER, Profile([0, 50, 100], [1500, 1490, 1503])])
@pytest.mark.parametrize(("range_m", "receiver_m"), [(3000, 60), (800, 45), (0, 80), (900, 100)])
def test_a_level_seabed_gives_the_rays_of_the_closed_forms(profile, range_m, receiver_m):
    place = Environment(100, range_m, 13e3, 30, receiver_m, profile, SAND)
    exact, marched = find_eigenrays(place), slopes.marched_eigenrays(place, np.pi / 2, 0.005)
    assert marched.delay_s == pytest.approx(exact.delay_s, abs=1e-7)
    response = [
        np.exp(-2j * np.pi * np.outer([50, 300], rays.delay_s)) @ rays.amplitude
        for rays in (exact, marched)
    ]
    assert response[1] == pytest.approx(response[0], abs=1e-3 * abs(exact.amplitude).max())


def random_environment(seed):
    """A slope, a ridge or a rough seabed, in still or layered water."""
    rng = np.random.default_rng(seed)
    depth_m = 10 ** rng.uniform(1.2, 2.2)
    range_m = depth_m * rng.uniform(5, 25)
    shares = np.sort([0, *rng.random(seed % 3 * 3), 1])
    seabed = Bathymetry(range_m * shares, depth_m * rng.uniform(0.6, 1, len(shares)))
    corners_m = np.sort([0, *rng.uniform(0, depth_m, 2), depth_m])
    profile = Profile(corners_m, 1500 + seed % 2 * np.cumsum(rng.normal(0, 5, 4)))
    ends_m = rng.uniform(0.05, 0.95, 2) * seabed.depth_m[[0, -1]]
    return Environment(depth_m, range_m, 12e3, *ends_m, profile, SAND, bathymetry=seabed)


def test_images_and_marching_agree_on_a_ramp_between_level_ends():
    found = []
    for seed in range(60):
        rng = np.random.default_rng(seed)
        depths_m, range_m = rng.uniform(5, 60, 2), rng.uniform(20, 400)
        ramp = Bathymetry([-30 * (seed % 2), range_m + 30 * (seed % 3)], depths_m)
        ends_m = rng.uniform(0.1, 0.9, 2) * ramp.depth_at([0, range_m])
        place = Environment(
            1, range_m, 1e4, *ends_m, STILL, (SAND, ROCK)[seed % 5 == 0], bathymetry=ramp
        )
        limits = np.radians(90 if seed % 4 else 25), 0.02
        if (images := wedge_eigenrays(place, *limits)) is not None:
            marched = slopes.marched_eigenrays(place, *limits)
            twins = images[np.abs(marched.delay_s[:, None] - images.delay_s).argmin(axis=1)]
            assert twins.records() == [pytest.approx(ray, abs=1e-4) for ray in marched.records()]
            found += [*np.isin(strong(images).delay_s, twins.delay_s)]
    assert len(found) > 400
    assert np.mean(found) > 0.99


def strong(rays):
    return rays[rays.level_db > rays.level_db.max() - 20]


def test_the_same_paths_join_the_ends_in_either_direction():
    found = []
    for place in map(random_environment, range(30)):
        ahead = place.bathymetry
        seabed = Bathymetry(place.range_m - ahead.range_m[::-1], ahead.depth_m[::-1])
        ends = {"source_depth_m": place.receiver_depth_m, "receiver_depth_m": place.source_depth_m}
        there = strong(find_eigenrays(place))
        back = find_eigenrays(replace(place, bathymetry=seabed, **ends))
        twin = back[np.abs(there.delay_s[:, None] - back.delay_s).argmin(axis=1)]
        # Bellhop's rule for the breadth of a tube is the one part that is not reciprocal.
        speeds = place.profile.speed_at([[place.source_depth_m], [place.receiver_depth_m]])
        leaves, arrives = (
            np.cos(np.radians([there.launch_angle_deg, there.arrival_angle_deg])) / speeds
        )
        ratio = twin.amplitude / there.amplitude * np.sqrt(np.abs(leaves / arrives))
        found += [*((abs(twin.delay_s - there.delay_s) < 1e-8) & (abs(ratio - 1) < 1e-3))]
    assert len(found) > 500
    assert np.mean(found) > 0.99


def test_random_seabeds_through_pelagic(tmp_path):
    """All the way round: our .env and .bty files, its solver, and our reading of its .arr file."""
    pelagic, found = pytest.importorskip("pelagic"), []
    for seed in range(6):
        place = random_environment(seed)
        write_env(place, tmp_path / f"{seed}.env")
        case = pelagic.bellhop.load(tmp_path / f"{seed}.env").to_dict()
        case["bellhop"] |= {"angles": {"from": -70, "to": 70, "count": 5001}}
        pelagic.bellhop.Case.from_dict(case).run().write_native(tmp_path / str(seed))
        pair = find_eigenrays(place), read_arrivals(next((tmp_path / str(seed)).rglob("*.arr")))
        for some, others in (pair, pair[::-1]):
            near = np.abs(strong(some).delay_s[:, None] - others.delay_s) < 30e-6
            found += [*(near & (abs(strong(some).level_db[:, None] - others.level_db) < 1)).any(1)]
    assert len(found) > 150
    assert np.mean(found) >= 0.95


def test_a_source_on_a_corner_of_the_profile_loses_no_ray():
    duct = Profile([0, 5, 10, 30], [1540, 1533, 1530, 1535])
    place = Environment(
        30, 1000, 25e3, 5, 10, duct, SAND, bathymetry=Bathymetry([0, 1e3], [30, 20])
    )
    assert np.isfinite(slopes.marched(slopes.section_of(place, 0.005), np.zeros(1))["width_m"])
    beside = strong(find_eigenrays(replace(place, source_depth_m=5.000001)))
    assert strong(find_eigenrays(place)).delay_s == pytest.approx(beside.delay_s, abs=1e-8)


@pytest.mark.parametrize("range_m", [1000, 1000.1])
def test_round_numbers_lose_neither_the_level_ray_nor_a_bounce_on_a_point(range_m):
    flat = Environment(60, range_m, 1e4, 40, 40, STILL, SAND)
    seabed = Bathymetry([0, 500, 1000.5, 1500], [60, 60, 60, 60.1])
    found = find_eigenrays(replace(flat, bathymetry=seabed))
    assert found.delay_s == pytest.approx(find_eigenrays(flat).delay_s, abs=1e-8)


def test_a_gentle_slope_hardly_changes_the_echo_of_a_vertical_link():
    flat = Environment(100, 1, 1e4, 10, 80, STILL, SAND)
    for rise_m in (-8, 8):
        seabed = Bathymetry([-500, 500], [100 + rise_m, 100 - rise_m])
        found = find_eigenrays(replace(flat, bathymetry=seabed))
        assert found.level_db[:4] == pytest.approx(find_eigenrays(flat).level_db[:4], abs=0.05)


def test_land_between_the_ends_lets_no_ray_through():
    island = Bathymetry([0, 400, 800], [50, -5, 50])
    assert not len(
        find_eigenrays(Environment(50, 800, 1e4, 20, 20, STILL, ROCK, bathymetry=island))
    )


@pytest.mark.parametrize("place", [wedge(17, ROCK, 90), random_environment(5)])
def test_each_drawn_ray_stays_in_the_water_and_ends_at_the_receiver(place):
    for angle_deg in find_eigenrays(place).launch_angle_deg:
        range_m, depth_m = trace_ray(place, angle_deg)
        ends = place.range_m, place.receiver_depth_m
        assert (range_m[-1], depth_m[-1]) == pytest.approx(ends, abs=1e-3)
        assert ((depth_m >= 0) & (depth_m < place.bathymetry.depth_at(range_m) + 1e-6)).all()


@pytest.mark.parametrize(
    "place", [wedge(2, range_m=900), wedge(-3), Environment(100, 3000, 13e3, 30, 60, SUMMER, SAND)]
)
def test_given_arrivals_get_the_angles_that_their_two_ends_imply(place):
    traced = find_eigenrays(place)
    inferred = with_grazing_angles(Eigenrays(*list(vars(traced).values())[:6]), place)
    for name in ("surface_grazing_deg", "bottom_grazing_deg"):
        ours, true = getattr(inferred, name), getattr(traced, name)
        ours = ours[:, : true.shape[1]]
        assert ours == pytest.approx(true[:, : ours.shape[1]], abs=0.01, nan_ok=True)


def test_an_endless_search_is_refused(monkeypatch):
    monkeypatch.setattr(slopes, "MOST_RAYS", 5)
    with pytest.raises(UserError, match="Too many rays"):
        find_eigenrays(random_environment(1))


@pytest.mark.parametrize(
    ("range_m", "depth_m", "complaint"),
    [
        ([0, 100, 100], [5, 6, 7], "must increase"),
        ([0, 100], [-30, -40], "change the sign"),
        ([0, 100], [30], "one depth for each range"),
        ([0, np.nan], [30, 40], "must be within"),
        ([0, 100], [30, 10], "receiver is at a depth of 20 m in 10 m"),
    ],
)
def test_impossible_seabeds_are_refused(range_m, depth_m, complaint):
    with pytest.raises(UserError, match=complaint):
        Environment(30, 100, 1e4, 20, 20, STILL, SAND, bathymetry=Bathymetry(range_m, depth_m))
