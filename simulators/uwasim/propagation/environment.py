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
from uwasim.propagation.boundaries import PERFECT_REFLECTIONS, Boundary, reflection
from uwasim.propagation.curves import Curve, Interpolation
from uwasim.propagation.limits import (
    MAX_DEPTH_M,
    ROUNDING_M,
    SHALLOWEST_M,
    check_within,
    checked_points,
)


@dataclass(frozen=True, eq=False, init=False)
class Profile:
    """The speed of sound against depth.

    Above the first point and below the last, the speed stays at that point's value.

    Parameters
    ----------
    depth_m
        Rising depths in metres, with shape (points,). There may be up to 10,000 points.
    speed_m_s
        The speed of sound at each depth in m/s, with shape (points,).
    interpolation
        How the points are joined. "linear" draws straight lines. "spline", "pchip" and
        "n2-linear" draw curves, as Bellhop does.

    Attributes
    ----------
    depth_m, speed_m_s
        The points as given, or a fine sampling of the curve if they are joined by one.
    curve
        The curve that rays follow, or None for straight lines.

    Examples
    --------
    >>> summer = uwasim.Profile(depth_m=[0, 20, 40], speed_m_s=[1520, 1520, 1490])
    >>> summer.speed_at([30, 100]).tolist()
    [1505.0, 1490.0]
    """

    depth_m: Floats
    speed_m_s: Floats
    curve: Curve | None

    def __init__(
        self, depth_m: ArrayLike, speed_m_s: ArrayLike, interpolation: Interpolation = "linear"
    ) -> None:
        if interpolation not in get_args(Interpolation):
            raise unknown_name("interpolation", str(interpolation), get_args(Interpolation))
        depths, speeds = checked_points(
            depth_m, speed_m_s, owner="profile", place="depth", value="sound speed", step="step"
        )
        for depth in (depths.min(), depths.max()):
            check_within("depth in the profile", depth, 0, MAX_DEPTH_M, "m")
        for speed in (speeds.min(), speeds.max()):
            check_within("sound speed in the profile", speed, *SPEEDS_M_S, "m/s")
        curve, n_straight = None, 1 if interpolation == "n2-linear" else 2
        if interpolation != "linear" and depths.size > n_straight and np.ptp(speeds):
            curve = Curve.through(depths, speeds, interpolation)
            depths, speeds = curve.polyline()
            depths.flags.writeable = speeds.flags.writeable = False
            for speed in (speeds.min(), speeds.max()):
                check_within(f"speed that the {interpolation} reaches", speed, *SPEEDS_M_S, "m/s")
        for name, value in (("depth_m", depths), ("speed_m_s", speeds), ("curve", curve)):
            object.__setattr__(self, name, value)

    @classmethod
    def constant(cls, speed_m_s: float) -> "Profile":
        """Return the profile of water that has one speed of sound at every depth.

        Parameters
        ----------
        speed_m_s
            That speed, in m/s.
        """
        return cls([0.0], [speed_m_s])

    @cached_property
    def is_constant(self) -> bool:
        return bool(self.speed_m_s.min() == self.speed_m_s.max())

    def speed_at(self, depth_m: ArrayLike) -> Any:
        """Return the speed of sound in m/s.

        Parameters
        ----------
        depth_m
            One depth in metres, or an array of them. The result has its shape.
        """
        return np.interp(np.asarray(depth_m, float), self.depth_m, self.speed_m_s)

    def corners_between(self, top_m: float, bottom_m: float) -> Floats:
        """The two depths, and the profile's own between them."""
        inside = (top_m < self.depth_m) & (self.depth_m < bottom_m)
        return np.unique(np.concatenate([[top_m, bottom_m], self.depth_m[inside]]))


@dataclass(frozen=True)
class Environment:
    """A source, a receiver, and the still water between them, under a flat surface.

    Depths are measured down from the surface.

    Parameters
    ----------
    water_depth_m
        The depth of the water in metres. With a `bathymetry`, it is replaced by the depth of the
        deepest point.
    range_m
        The horizontal distance from the source to the receiver, in metres.
    frequency_hz
        The frequency of the sound in hertz.
    source_depth_m, receiver_depth_m
        The depths of the two ends in metres. They may lie on the seabed, but not on the surface.
    profile
        The speed of sound against depth. It need not end at the seabed.
    bottom
        What lies under the water: a `Bottom`, "rigid" or "vacuum".
    water_density_kg_m3
        The density of the water in kg/m³.
    bathymetry
        The seabed's depth against range. Without one, the seabed is flat.
    surface
        What lies on the water: "vacuum", which is pressure-release, "rigid" or a `HalfSpace`.

    Examples
    --------
    >>> bay = uwasim.Environment(
    ...     water_depth_m=60,
    ...     range_m=40,
    ...     frequency_hz=13_000,
    ...     source_depth_m=20,
    ...     receiver_depth_m=50,
    ...     profile=uwasim.Profile.constant(1500),
    ...     bottom=uwasim.Bottom(1650, 1900, 0.8),
    ... )
    >>> bay.distance_m
    50.0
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
        check_within("water depth", self.water_depth_m, 0.01, MAX_DEPTH_M, "m")
        check_within("range", self.range_m, 0, 1e6, "m")
        check_within("frequency", self.frequency_hz, 1, 1e7, "Hz")
        check_within("water's density", self.water_density_kg_m3, 900, 1300, "kg/m3")
        for end, depth_m, water_m in (
            ("source", self.source_depth_m, self.depth_at(0)),
            ("receiver", self.receiver_depth_m, self.depth_at(self.range_m)),
        ):
            if not SHALLOWEST_M <= depth_m <= water_m + ROUNDING_M:
                raise UserError(
                    f"The {end} is at a depth of {depth_m:g} m in {water_m:g} m of water. "
                    "Put it below the surface and no deeper than the seabed."
                )
        if self.distance_m < 0.001:
            raise UserError("The source and the receiver are in one place. Move them apart.")

    def depth_at(self, range_m: float) -> float:
        """Return the depth of the water in metres.

        Parameters
        ----------
        range_m
            One range from the source, in metres.
        """
        if self.bathymetry is None:
            return self.water_depth_m
        return float(self.bathymetry.depth_at(range_m))

    @property
    def seabed(self) -> Bathymetry:
        """The bathymetry, or a level one if none was given."""
        return self.bathymetry or Bathymetry([0], [self.water_depth_m])

    @property
    def is_sloping(self) -> bool:
        """Whether the water's depth changes with range."""
        return self.bathymetry is not None and not self.bathymetry.is_level

    @property
    def distance_m(self) -> float:
        """The length in metres of a straight line from the source to the receiver."""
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
