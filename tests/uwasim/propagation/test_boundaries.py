from dataclasses import replace

import numpy as np
import pytest

from uwadata.errors import UserError
from uwasim import (
    Bottom,
    Environment,
    HalfSpace,
    Profile,
    find_eigenrays,
    load_recipe,
    simulate,
)

STILL = Environment(30, 400, 12e3, 7, 19, Profile.constant(1500), Bottom(1650, 1900, 0.8))
COOLING = Profile([0, 10, 30], [1520, 1519, 1500])


def by_boundary_conditions(grazing_rad, density, speed, shear):
    """Solve for the reflected, compressional and shear potentials under water of 1500 m/s."""
    p, q = np.cos(grazing_rad) / 1500, np.sin(grazing_rad) / 1500
    a, b = (np.conj(np.emath.sqrt(c**-2.0 - p**2)) for c in (speed, shear))
    rigidity, bend = density * shear**2, shear**-2.0 - 2 * p**2
    displacement = [q, a, p]
    pressure = [-1000, rigidity * bend, 2 * rigidity * p * b]
    traction = [0, 2 * p * a, -bend]
    return np.linalg.solve([displacement, pressure, traction], [q, 1000, 0])[0]


@pytest.mark.parametrize(("speed", "shear"), [(2400, 1000), (5250, 2500), (1700, 200)])
def test_a_solid_meets_the_conditions_at_its_face(speed, shear):
    solid = replace(STILL, bottom=Bottom(speed, 2300, 0, shear))
    grazing_rad = np.radians(np.arange(2, 91, 4))
    ours = solid.bottom_reflection(np.cos(grazing_rad) / 1500, np.sin(grazing_rad) / 1500)
    assert ours == pytest.approx(
        [by_boundary_conditions(g, 2300, speed, shear) for g in grazing_rad]
    )


@pytest.mark.parametrize("profile", [STILL.profile, COOLING])
def test_ice_over_chalk_agrees_with_pelagic(profile, through_pelagic):
    ice, chalk = HalfSpace(3500, 900, 0.4, 1800, 1), Bottom(2400, 2200, 0.2, 1000, 1)
    environment = replace(STILL, profile=profile, surface=ice, bottom=chalk)
    theirs = through_pelagic(environment, 30, 801)
    ours = find_eigenrays(environment, max_launch_deg=30)
    assert ours.amplitude == pytest.approx(theirs.amplitude, rel=0.03)


def test_rays_near_a_solids_second_critical_angle_are_found():
    """Less steep ones are lost to shear. The solver for layered water searches every angle."""
    chalk = replace(STILL, range_m=1200, bottom=Bottom(2400, 2200, 0.02, 1000, 0.1))
    images = find_eigenrays(chalk)
    arcs = find_eigenrays(replace(chalk, profile=Profile([0, 30], [1500, 1500.00001])))
    assert images.launch_angle_deg.max() > 50
    assert images.delay_s == pytest.approx(arcs.delay_s)


@pytest.mark.parametrize("profile", [STILL.profile, Profile([0, 30], [1500, 1500.00001])])
@pytest.mark.parametrize(("surface", "bottom"), [("vacuum", "rigid"), ("rigid", "vacuum")])
def test_lossless_boundaries_give_every_image_out_to_the_limit(profile, surface, bottom):
    rays = find_eigenrays(replace(STILL, profile=profile, surface=surface, bottom=bottom))
    heights_m = 60 * np.arange(-300, 300)[:, None] + [19 - 7, 19 + 7]
    distance_m = np.sort(np.hypot(400, heights_m).ravel())
    distance_m = distance_m[distance_m < distance_m[0] / 0.03]
    flips = rays.surface_bounces if surface == "vacuum" else rays.bottom_bounces
    assert rays.amplitude == pytest.approx((-1.0) ** flips / distance_m, rel=1e-4)


def test_scenarios_take_every_kind_of_boundary():
    settings = {"surface.speed_m_s": 3500, "surface.density_kg_m3": 900, "bottom.kind": "rigid"}
    environment = load_recipe("harbour-sim", settings).nominal().environment()
    assert (environment.surface, environment.bottom) == (HalfSpace(3500, 900, 0), "rigid")
    calm = {"sea.wind_m_s": 0, "modem.blocks": 2, "draws": "pair"}
    ber = [
        simulate("harbour-sim", packets=1, settings={"bottom.kind": kind, **calm}).ber.mean()
        for kind in ("half-space", "rigid")
    ]
    assert ber[1] > ber[0]
    with pytest.raises(UserError, match=r"'rigid', so bottom\.speed_m_s has no effect"):
        load_recipe("harbour-sim", {**settings, "bottom.speed_m_s": 1700})
    with pytest.raises(UserError, match="Did you mean 'rigid'"):
        replace(STILL, bottom="ridgid")
