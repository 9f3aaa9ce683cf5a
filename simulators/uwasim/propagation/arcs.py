"""How far and how long a ray travels through layers of constant gradient, in closed form.

A ray keeps its horizontal slowness p = cos(grazing) / c, and is a circular arc in each layer.
With s = sin(grazing) = sqrt(1 - p^2 c^2) at a layer's two faces, thickness h and gradient g:

    crossing the layer    x = p h (c1 + c2) / (s1 + s2)    dx/dp = x / (p s1 s2)
    up to a turn in it    x = s1 / (p g)                   dx/dp = -x / (p s1^2)
    either                t = (atanh s1 - atanh s2) / g
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from uwadata.arrays import Array, Floats
from uwasim.propagation.environment import Profile

CHUNK_CELLS = 12_000  # rays x layers at a time, which stay in the processor's cache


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
