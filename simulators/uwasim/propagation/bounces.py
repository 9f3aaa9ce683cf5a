"""The grazing angles of given arrivals, which state only how they leave and how they arrive."""

from dataclasses import replace

import numpy as np

from uwadata.arrays import Floats
from uwasim.propagation.eigenrays import Eigenrays, padded
from uwasim.propagation.environment import Environment

MOST_LISTED = 64  # angles of one path; more are sampled evenly


def with_grazing_angles(rays: Eigenrays, environment: Environment) -> Eigenrays:
    """Fill in the angles that are unknown, as an even slope would give them.

    Snell's law takes the angle at each end to the boundary. Whatever difference is then left
    between the two ends was made at the seabed, and each bounce there takes an equal share of it.
    """
    profile, n_surface, n_bottom = environment.profile, rays.surface_bounces, rays.bottom_bounces
    ends_m_s = profile.speed_at([[environment.source_depth_m], [environment.receiver_depth_m]])
    ends = np.cos(np.radians([rays.launch_angle_deg, rays.arrival_angle_deg])) / ends_m_s
    ends[1] = np.where(rays.arrival_angle_deg == 0, ends[0], ends[1])  # 0 is "not given"
    seabed_m = (environment.depth_at(0) + environment.depth_at(environment.range_m)) / 2

    def filled(known_deg: Floats, depth_m: float, shares: list[Floats]) -> Floats:
        first, last = np.degrees(np.arccos(np.clip(ends * profile.speed_at(depth_m), -1, 1)))
        guessed = (a + share * (b - a) for a, b, share in zip(first, last, shares, strict=True))
        return padded(
            [
                (90 - np.abs(90 - guess) if np.isnan(known[0]) else known).tolist()
                for known, guess in zip(known_deg, guessed, strict=True)
            ]
        )

    # Bounces alternate, so a ray that sets out downwards meets the seabed first.
    at_surface = [
        np.minimum((_numbers(surface) + down) / bottom, 1)
        if bottom
        else np.full(min(surface, 1), 0.5)
        for surface, bottom, down in zip(
            n_surface, n_bottom, rays.launch_angle_deg > 0, strict=True
        )
    ]
    at_bottom = [(_numbers(bottom) + 0.5) / max(bottom, 1) for bottom in n_bottom]
    return replace(
        rays,
        surface_grazing_deg=filled(rays.surface_grazing_deg, 0, at_surface),
        bottom_grazing_deg=filled(rays.bottom_grazing_deg, seabed_m, at_bottom),
    )


def _numbers(bounces: int) -> Floats:
    return np.linspace(0, bounces - 1, min(bounces, MOST_LISTED))
