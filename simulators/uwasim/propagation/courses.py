"""The course of one ray through the water, for drawing it."""

import math

import numpy as np

from uwadata.arrays import Floats
from uwasim.propagation.environment import Environment

N_DEPTHS, N_RANGES = 400, 600


def trace_ray(environment: Environment, launch_angle_deg: float) -> tuple[Floats, Floats]:
    """Ranges and depths along the ray that leaves the source at this angle, positive down."""
    source_m, range_m = environment.source_depth_m, environment.range_m
    even_m = np.linspace(0, range_m, N_RANGES)
    if environment.is_sloping:
        from uwasim.propagation.slopes import marched_course  # late, as it needs Numba

        return marched_course(environment, launch_angle_deg, even_m)
    if range_m == 0:
        return np.zeros(2), np.array([source_m, environment.receiver_depth_m])
    apex_m_s = environment.profile.speed_at(source_m) / math.cos(math.radians(launch_angle_deg))
    depth_m = _reachable_depths(environment, apex_m_s)
    cosine = environment.profile.speed_at(depth_m) / apex_m_s
    sine = np.sqrt(np.maximum(1 - cosine**2, 1e-24))
    steps_m = np.diff(depth_m) * (cosine[:-1] + cosine[1:]) / (sine[:-1] + sine[1:])
    descent_m = np.append(0, np.cumsum(steps_m))  # range from the top of the ray to each depth
    leg_m = max(descent_m[-1], range_m * 1e-5)

    # The ray is that one descent and its mirror image, over and over.
    start_m = math.copysign(np.interp(source_m, depth_m, descent_m), launch_angle_deg)
    reversals_m = np.arange(-start_m % leg_m, range_m, leg_m)
    ranges_m = np.union1d(even_m, reversals_m)
    folded_m = np.abs((start_m + ranges_m + leg_m) % (2 * leg_m) - leg_m)
    return ranges_m, np.interp(folded_m, descent_m, depth_m)


def _reachable_depths(environment: Environment, apex_m_s: float) -> Floats:
    """A fine grid over the water around the source in which sound is no faster than this."""
    profile, source_m = environment.profile, environment.source_depth_m
    ends_m = []
    for depth_m in (
        profile.corners_between(0, source_m)[::-1],
        profile.corners_between(source_m, environment.water_depth_m),
    ):
        speed_m_s = profile.speed_at(depth_m)
        if (faster := np.flatnonzero(speed_m_s > apex_m_s)).size:
            layer = slice(faster[0] - 1, faster[0] + 1)
            ends_m.append(np.interp(apex_m_s, speed_m_s[layer], depth_m[layer]))
        else:
            ends_m.append(depth_m[-1])
    top_m, bottom_m = ends_m
    even_m = np.linspace(top_m, bottom_m, N_DEPTHS)
    return np.union1d(np.append(even_m, source_m), profile.corners_between(top_m, bottom_m))
