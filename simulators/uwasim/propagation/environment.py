"""A channel: a flat surface, layered water and a seabed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError, unknown_name
from uwadata.formats.casts import SPEEDS_M_S
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.boundaries import PERFECT_REFLECTIONS, Boundary, check_within, reflection
from uwasim.propagation.boundaries import Bottom as Bottom
from uwasim.propagation.curves import Curve, Interpolation

MAX_PROFILE_POINTS = 10_000
ROUNDING_M = 1e-11  # by which a tide may leave an end under the seabed that it stands on


@dataclass(frozen=True, eq=False, init=False)
class Profile:
    """Sound speed against depth: straight lines between the points, constant beyond the ends.

    With an `interpolation` of "spline", "pchip" or "n2-linear", rays follow that `curve` through
    the points, and `depth_m` and `speed_m_s` become a fine sampling of it.
    """

    depth_m: Floats
    speed_m_s: Floats
    curve: Curve | None

    def __init__(
        self, depth_m: ArrayLike, speed_m_s: ArrayLike, interpolation: Interpolation = "linear"
    ) -> None:
        if interpolation not in get_args(Interpolation):
            raise unknown_name("interpolation", str(interpolation), get_args(Interpolation))
        depths, speeds = np.array(depth_m, float), np.array(speed_m_s, float)
        if depths.ndim != 1 or depths.shape != speeds.shape or not depths.size:
            raise UserError(
                f"A profile has {depths.size} depths and {speeds.size} sound speeds. "
                "Give one speed for each depth."
            )
        if depths.size > MAX_PROFILE_POINTS:
            raise UserError(
                f"A profile has {depths.size:,} points, and the limit is {MAX_PROFILE_POINTS:,}. "
                "Average it into depth bins."
            )
        for extreme in (np.min, np.max):
            check_within("depth in the profile", extreme(depths), 0, 12_000, "m")
            check_within("sound speed in the profile", extreme(speeds), *SPEEDS_M_S, "m/s")
        if (late := np.flatnonzero(np.diff(depths) <= 0)).size:
            raise UserError(
                f"A profile's depths must increase, but {depths[late[0] + 1]:g} m "
                f"follows {depths[late[0]]:g} m."
            )
        curve, n_straight = None, 1 if interpolation == "n2-linear" else 2
        if interpolation != "linear" and depths.size > n_straight and np.ptp(speeds):
            curve = Curve.through(depths, speeds, interpolation)
            depths, speeds = curve.polyline()
            for speed in (speeds.min(), speeds.max()):
                check_within(f"speed that the {interpolation} reaches", speed, *SPEEDS_M_S, "m/s")
        object.__setattr__(self, "curve", curve)
        for name, values in (("depth_m", depths), ("speed_m_s", speeds)):
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    @classmethod
    def constant(cls, speed_m_s: float) -> "Profile":
        """Isovelocity water."""
        return cls([0.0], [speed_m_s])

    @cached_property
    def is_constant(self) -> bool:
        return bool(self.speed_m_s.min() == self.speed_m_s.max())

    def speed_at(self, depth_m: ArrayLike) -> Any:
        """The sound speed in m/s, at one depth or an array of them."""
        return np.interp(np.asarray(depth_m, float), self.depth_m, self.speed_m_s)

    def corners_between(self, top_m: float, bottom_m: float) -> Floats:
        """The two depths, and the profile's own between them."""
        inside = (top_m < self.depth_m) & (self.depth_m < bottom_m)
        return np.unique(np.concatenate([[top_m, bottom_m], self.depth_m[inside]]))


@dataclass(frozen=True)
class Environment:
    """A source, a receiver and all that lies between them. Depths are down from the surface.

    The profile need not match the water, which the tide moves: it is cut at the seabed, and its
    first and last speeds hold up to the surface and down to the seabed. With a `bathymetry`,
    `water_depth_m` becomes the depth of its deepest point. The bottom and the surface are each a
    half-space, "rigid" or "vacuum", which is pressure-release.
    """

    water_depth_m: float
    range_m: float
    frequency_hz: float
    source_depth_m: float
    receiver_depth_m: float
    profile: Profile
    bottom: Boundary
    water_density_kg_m3: float = 1000.0
    bathymetry: Bathymetry | None = None
    surface: Boundary = "vacuum"

    def __post_init__(self) -> None:
        for boundary in (self.surface, self.bottom):
            if isinstance(boundary, str) and boundary not in PERFECT_REFLECTIONS:
                raise unknown_name("boundary", boundary, PERFECT_REFLECTIONS)
        if self.bathymetry is not None:
            object.__setattr__(self, "water_depth_m", float(self.bathymetry.depth_m.max()))
        check_within("water depth", self.water_depth_m, 0.01, 12_000, "m")
        check_within("range", self.range_m, 0, 1e6, "m")
        check_within("frequency", self.frequency_hz, 1, 1e7, "Hz")
        check_within("water's density", self.water_density_kg_m3, 900, 1300, "kg/m3")
        for end, depth_m, water_m in (
            ("source", self.source_depth_m, self.depth_at(0)),
            ("receiver", self.receiver_depth_m, self.depth_at(self.range_m)),
        ):
            if not 0.001 <= depth_m <= water_m + ROUNDING_M:
                raise UserError(
                    f"The {end} is at a depth of {depth_m:g} m in {water_m:g} m of water. "
                    "Put it below the surface and no deeper than the seabed."
                )
        if self.distance_m < 0.001:
            raise UserError("The source and the receiver are in one place. Move them apart.")

    def depth_at(self, range_m: float) -> float:
        """Of the water, at this range from the source."""
        if self.bathymetry is None:
            return self.water_depth_m
        return float(self.bathymetry.depth_at(range_m))

    @property
    def distance_m(self) -> float:
        """From source to receiver in a straight line."""
        return math.hypot(self.range_m, self.source_depth_m - self.receiver_depth_m)

    @property
    def is_lossless(self) -> bool:
        """Whether even a vertical ray keeps nearly all of itself, so that rays have no end."""
        if not isinstance(self.bottom, str):
            return False
        return bool(abs(self.surface_reflection(0.0, 1 / self.profile.speed_m_s[0])) > 0.98)

    def longest_ray_m(self, min_reflection: float) -> float:
        """The length at which spreading alone has weakened a ray by this factor."""
        return max(self.distance_m, self.water_depth_m) / min_reflection

    def surface_reflection(self, along_s_m: Any, across_s_m: Any) -> Complexes:
        """The coefficient for a plane wave with these slownesses along and across the surface."""
        return reflection(self.surface, self.water_density_kg_m3, along_s_m, across_s_m)

    def bottom_reflection(self, along_s_m: Any, across_s_m: Any) -> Complexes:
        """As `surface_reflection`, at the seabed."""
        return reflection(self.bottom, self.water_density_kg_m3, along_s_m, across_s_m)
