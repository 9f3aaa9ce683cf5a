"""Eigenrays through a curved profile. Importing this takes half a second, as it needs Numba.

The rays through the curve's polyline are nearly right in angle and delay. But each of its corners
makes a false caustic, which splits a ray into several and puts their levels out by decibels. So
they serve only as first guesses, and each is aimed again through the curve itself.
"""

import numpy as np

from uwadata.arrays import Array, Bools, Floats
from uwasim.propagation.curves import Curve
from uwasim.propagation.eigenrays import HAIR_M, Eigenrays, joined
from uwasim.propagation.environment import Environment
from uwasim.propagation.shooting import HIT_M, SHOT, Water, aim
from uwasim.propagation.slopes import traced_eigenrays

STEP_RAD = 0.1  # of the phase of a ray's swing about the axis of a duct
STEP_TURN_RAD = 0.02
CLEARANCE_M = 100 * HIT_M  # rays must pass on both sides of an end that lies on the seabed
NEAR_BOUNDARY = 0.1  # of the water's depth
FAR_M = 1e9
MOST_CROSSINGS = 60  # rays that cross all the water more often are steep, and slow to aim


def curved_eigenrays(
    guesses: Eigenrays, curve: Curve, environment: Environment, min_reflection: float
) -> Eigenrays:
    """Rays that are too steep to turn have no false caustics, so the steepest stay as they are."""
    rays = _aimed(guesses[~_is_steep(guesses)], curve, environment, min_reflection)
    return joined(rays[~_is_steep(rays)], guesses[_is_steep(guesses)])


def _is_steep(rays: Eigenrays) -> Bools:
    return np.asarray(np.minimum(rays.surface_bounces, rays.bottom_bounces) > MOST_CROSSINGS // 2)


def _aimed(
    guesses: Eigenrays, curve: Curve, environment: Environment, min_reflection: float
) -> Eigenrays:
    water = _water(curve, environment)
    shots = np.zeros(len(guesses), SHOT)
    shots["launch_rad"], shots["delay_s"] = np.radians(guesses.launch_angle_deg), guesses.delay_s
    shots = _hits(water, shots)
    mirrored = _hits(water, _mirror_guesses(shots, environment))
    shots = _distinct(np.concatenate([shots, mirrored]))
    logs = np.full((len(shots), 2, shots["bounces"].max(initial=1), 2), np.nan)
    aim(water, shots, logs)
    return traced_eigenrays(shots, np.angle(shots["heading"]), logs, environment, min_reflection)


def _water(curve: Curve, environment: Environment) -> Water:
    """The curve, with a layer of its first speed above it if need be, and one of its last below."""
    faces_m = np.concatenate([[0], curve.faces_m, [FAR_M]])
    above, below = np.outer(curve.speed_m_s[[0, -1]], [0, 0, 0, 1])
    cubics = np.vstack([above, curve.cubics, below])
    bend = np.pad(curve.sharpest_bend, 1)
    steepest_hz = np.abs(cubics[:, 2]) + bend * np.diff(faces_m)
    steps_hz = np.maximum(np.sqrt(bend * cubics[:, 3]) / STEP_RAD, steepest_hz / STEP_TURN_RAD)
    wet = slice(int(faces_m[1] == 0), None)
    seabed = environment.seabed
    ranges_m = np.concatenate([[-FAR_M], seabed.range_m, [FAR_M]])

    def end(range_m: float, depth_m: float) -> complex:
        return complex(range_m, min(depth_m, environment.depth_at(range_m) - CLEARANCE_M))

    source = end(0, environment.source_depth_m)
    return Water(
        faces_m[wet],
        cubics[wet],
        1 / np.maximum(steps_hz[wet], 1e-3),
        ranges_m + 1j * seabed.depth_at(ranges_m),
        int(faces_m[wet].searchsorted(source.imag)) - 1,
        int(ranges_m.searchsorted(0)) - 1,
        source,
        end(max(environment.range_m, HAIR_M), environment.receiver_depth_m),
    )


def _hits(water: Water, shots: Array) -> Array:
    aim(water, shots, np.empty((len(shots), 2, 0, 2)))
    return _distinct(shots[shots["hits"]])


def _distinct(shots: Array) -> Array:
    shots = shots[np.lexsort((shots["launch_rad"], *shots["bounces"].T))]
    is_new = np.ones(len(shots), bool)
    apart_m: Floats = np.abs(np.diff(shots["launch_rad"]) * shots["width_m"][1:])
    is_new[1:] = (
        np.diff(shots["bounces"], axis=0).any(1)
        | (np.abs(np.diff(shots["heading"])) > 1e-3)
        | (apart_m > 10 * HIT_M)
    )
    return shots[is_new]


def _mirror_guesses(shots: Array, environment: Environment) -> Array:
    """Shots at the receiver's image in a boundary that is close to it.

    There rays come in pairs, one with a last bounce, and both guesses may lead to the same one.
    """
    water_m, depth_m = environment.depth_at(environment.range_m), environment.receiver_depth_m
    to_boundary_m = -depth_m if depth_m < water_m / 2 else max(water_m - depth_m, CLEARANCE_M)
    if abs(to_boundary_m) > NEAR_BOUNDARY * water_m:
        return shots[:0]
    guesses, to_image_m = shots.copy(), 2j * to_boundary_m / shots["heading"]
    guesses["launch_rad"] += to_image_m.imag / shots["width_m"]
    guesses["delay_s"] += to_image_m.real / shots["speed_m_s"]
    return guesses
