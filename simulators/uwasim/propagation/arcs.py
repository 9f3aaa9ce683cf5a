"""How far and how long a ray travels through layers of constant gradient, in closed form.

A ray keeps its horizontal slowness p = cos(grazing) / c, and is a circular arc in each layer.
With s = sin(grazing) = sqrt(1 - p^2 c^2) at a layer's two faces, thickness h and gradient g:

    crossing the layer    x = p h (c1 + c2) / (s1 + s2)    dx/dp = x / (p s1 s2)
    up to a turn in it    x = s1 / (p g)                   dx/dp = -x / (p s1^2)
    either                t = (atanh s1 - atanh s2) / g
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from uwadata.arrays import Array, Floats
from uwasim.propagation.environment import Environment, Profile

CHUNK_CELLS = 12_000  # rays x layers at a time, which stay in the processor's cache
N_DEPTHS, N_RANGES = 400, 600


@dataclass(frozen=True)
class Rays:
    """Rays, each named by its slope where the sound speed is that of one corner of the profile.

    It is the fastest corner that the ray passes. That fixes which layers it crosses, so that its
    range is smooth in the slope, and a ray that only just clears the corner keeps its precision.
    """

    corner_m_s: Floats
    log_slope: Floats

    def __getitem__(self, rays: Any) -> "Rays":
        return Rays(self.corner_m_s[rays], self.log_slope[rays])

    @property
    def slowness_s_m(self) -> Floats:
        return np.asarray(1 / (self.corner_m_s * np.sqrt(1 + np.exp(2 * self.log_slope))))

    @property
    def slowness_rate_s_m(self) -> Floats:
        """The derivative of the slowness with respect to `log_slope`."""
        return np.asarray(-self.slowness_s_m / (1 + np.exp(-2 * self.log_slope)))

    def sine(self, speed_m_s: Any) -> Floats:
        """sin(grazing) where sound has this speed; 0 where the ray cannot go."""
        corner, slope_squared = self.corner_m_s, np.exp(2 * self.log_slope)
        headroom = (corner - speed_m_s) * (corner + speed_m_s) / corner**2
        return np.asarray(np.sqrt(np.maximum(headroom + slope_squared, 0) / (1 + slope_squared)))

    def grazing_deg(self, speed_m_s: Any) -> Floats:
        """The angle from the horizontal where sound has this speed."""
        cosine = self.slowness_s_m * speed_m_s
        return np.asarray(np.degrees(np.arctan2(self.sine(speed_m_s), cosine)))


@dataclass(frozen=True)
class Layers:
    """The water above, between and below a link's two ends, each part listed outwards."""

    near_m_s: Floats
    far_m_s: Floats
    thickness_m: Floats
    barrier_m_s: Floats  # the fastest water on the way to the layer's near face
    part: Floats  # layers x 3: which of the three parts holds the layer

    @classmethod
    def of(cls, profile: Profile, shallow_m: float, deep_m: float, seabed_m: float) -> "Layers":
        depths = [
            profile.corners_between(0, shallow_m)[::-1],
            profile.corners_between(shallow_m, deep_m),
            profile.corners_between(deep_m, seabed_m),
        ]
        speeds = [profile.speed_at(depth_m) for depth_m in depths]
        barriers = np.concatenate([np.maximum.accumulate(speed[:-1]) for speed in speeds])
        return cls(
            near_m_s=np.concatenate([speed[:-1] for speed in speeds]),
            far_m_s=np.concatenate([speed[1:] for speed in speeds]),
            thickness_m=np.concatenate([np.abs(np.diff(depth_m)) for depth_m in depths]),
            barrier_m_s=np.maximum(barriers, speeds[1].max()),
            part=np.repeat(np.eye(3), [len(depth_m) - 1 for depth_m in depths], axis=0),
        )

    def corner_speeds(self) -> Floats:
        """In order, each speed that a ray must exceed at its apex to reach new water."""
        return np.unique([self.barrier_m_s, np.maximum(self.barrier_m_s, self.far_m_s)])

    def turns(self, rays: Rays) -> Array:
        """Whether rays turn within each part, short of its boundary: rays x 3."""
        return np.asarray(rays.corner_m_s[:, None] < (self.far_m_s[:, None] * self.part).max(0))

    def travel(self, rays: Rays, *, timed: bool = False) -> Floats:
        """One crossing of each part, as quantities x rays x 3.

        The quantities are x and dx/dp, and with `timed` also t and the depth that is spanned.
        """
        step = max(1, CHUNK_CELLS // len(self.part))
        starts = range(0, max(1, len(rays.log_slope)), step)
        return np.concatenate([self._travel(rays[i : i + step, None], timed) for i in starts], 1)

    def _travel(self, rays: Rays, timed: bool) -> Floats:
        near, far, slowness = self.near_m_s, self.far_m_s, rays.slowness_s_m
        gradient = (far - near) / self.thickness_m
        enters = self.barrier_m_s <= rays.corner_m_s
        turns = far > rays.corner_m_s
        s1, s2 = rays.sine(near), np.where(turns, 0, rays.sine(far))
        with np.errstate(divide="ignore", invalid="ignore"):  # only in the branches not taken
            x_over_p = np.where(
                turns, s1 / (slowness**2 * gradient), self.thickness_m * (near + far) / (s1 + s2)
            )
            quantities = [x_over_p * slowness, x_over_p / (s1 * np.where(turns, -s1, s2))]
            if timed:
                # The difference of the two atanh as a single one, which holds as g goes to 0.
                last = np.where(turns, 1 / slowness, far)
                time_s = x_over_p * (1 + s1 * s2) / (near**2 + (last * s1) ** 2)
                bend = gradient * time_s
                quantities.append(np.where(bend == 0, time_s, np.arctanh(bend) / gradient))
                quantities.append(np.where(turns, (last - near) / gradient, self.thickness_m))
        return np.stack([np.where(enters, values, 0) @ self.part for values in quantities])


def trace_ray(environment: Environment, launch_angle_deg: float) -> tuple[Floats, Floats]:
    """Ranges and depths along the ray that leaves the source at this angle, positive down."""
    if environment.bathymetry and not environment.bathymetry.is_level:
        from uwasim.propagation.slopes import sloped_course  # late, as it needs Numba

        return sloped_course(environment, launch_angle_deg)
    source_m, range_m = environment.source_depth_m, environment.range_m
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
    ranges_m = np.union1d(np.linspace(0, range_m, N_RANGES), reversals_m)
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
