"""A channel: a flat surface, layered water and a seabed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Complexes, Floats
from uwadata.errors import UserError
from uwadata.formats.casts import SPEEDS_M_S
from uwasim.propagation.bathymetry import Bathymetry

DB_PER_NEPER = 20 / math.log(10)
MAX_PROFILE_POINTS = 10_000


def _check(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise UserError(
            f"The {what} is {value:g} {unit}. It must be from {low:g} to {high:g} {unit}."
        )


@dataclass(frozen=True, eq=False, init=False)
class Profile:
    """Sound speed against depth: straight lines between the points, constant beyond the ends."""

    depth_m: Floats
    speed_m_s: Floats

    def __init__(self, depth_m: ArrayLike, speed_m_s: ArrayLike) -> None:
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
            _check("depth in the profile", extreme(depths), 0, 12_000, "m")
            _check("sound speed in the profile", extreme(speeds), *SPEEDS_M_S, "m/s")
        if (late := np.flatnonzero(np.diff(depths) <= 0)).size:
            raise UserError(
                f"A profile's depths must increase, but {depths[late[0] + 1]:g} m "
                f"follows {depths[late[0]]:g} m."
            )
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
class Bottom:
    """A fluid half-space."""

    speed_m_s: float
    density_kg_m3: float
    attenuation_db_per_wavelength: float

    def __post_init__(self) -> None:
        _check("bottom's sound speed", self.speed_m_s, 100, 10_000, "m/s")
        _check("bottom's density", self.density_kg_m3, 500, 10_000, "kg/m3")
        _check("bottom's attenuation", self.attenuation_db_per_wavelength, 0, 20, "dB/wavelength")


@dataclass(frozen=True)
class Environment:
    """A source, a receiver and all that lies between them. Depths are down from the surface.

    The profile need not match the water, which the tide moves: it is cut at the seabed, and its
    first and last speeds hold up to the surface and down to the seabed. With a `bathymetry`,
    `water_depth_m` becomes the depth of its deepest point.
    """

    water_depth_m: float
    range_m: float
    frequency_hz: float
    source_depth_m: float
    receiver_depth_m: float
    profile: Profile
    bottom: Bottom
    water_density_kg_m3: float = 1000.0
    bathymetry: Bathymetry | None = None

    def __post_init__(self) -> None:
        if self.bathymetry is not None:
            object.__setattr__(self, "water_depth_m", float(self.bathymetry.depth_m.max()))
        _check("water depth", self.water_depth_m, 0.01, 12_000, "m")
        _check("range", self.range_m, 0, 1e6, "m")
        _check("frequency", self.frequency_hz, 1, 1e7, "Hz")
        _check("water's density", self.water_density_kg_m3, 900, 1300, "kg/m3")
        for end, depth_m, water_m in (
            ("source", self.source_depth_m, self.depth_at(0)),
            ("receiver", self.receiver_depth_m, self.depth_at(self.range_m)),
        ):
            if not 0.001 <= depth_m <= water_m:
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

    def surface_reflection(self, slowness_s_m: Any, vertical_slowness_s_m: Any) -> Complexes:
        """As `bottom_reflection`. The surface is pressure-release."""
        return np.full(np.shape(slowness_s_m), -1, complex)

    def bottom_reflection(self, slowness_s_m: Any, vertical_slowness_s_m: Any) -> Complexes:
        """Rayleigh's coefficient for a plane wave of this slowness, with time factor exp(+jwt).

        R = (m q - q_b) / (m q + q_b), where m is the ratio of densities, and q and q_b are the
        vertical slownesses in the water and the seabed.
        """
        loss = self.bottom.attenuation_db_per_wavelength / (2 * math.pi * DB_PER_NEPER)
        speed = self.bottom.speed_m_s * complex(1, loss)
        below = -1j * np.sqrt(slowness_s_m**2 - speed**-2)  # the root that decays with depth
        above = self.bottom.density_kg_m3 / self.water_density_kg_m3 * vertical_slowness_s_m
        reflection: Complexes = (above - below) / (above + below)
        return reflection
