"""The depth of the seabed along the link."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Floats
from uwadata.errors import UserError

MAX_POINTS = 10_000
FINE_POINTS = 50
MAX_DEPTH_M = 12_000
MAX_RANGE_M = 2e7


@dataclass(frozen=True, eq=False, init=False)
class Bathymetry:
    """Depth against range from the source: straight between the points, and level beyond the ends.

    A range below 0 is behind the source. A depth of 0 or less is the shore.
    """

    range_m: Floats
    depth_m: Floats

    def __init__(self, range_m: ArrayLike, depth_m: ArrayLike) -> None:
        ranges, depths = np.array(range_m, float), np.array(depth_m, float)
        if ranges.ndim != 1 or ranges.shape != depths.shape or not ranges.size:
            raise UserError(
                f"A bathymetry has {ranges.size} ranges and {depths.size} depths. "
                "Give one depth for each range."
            )
        if ranges.size > MAX_POINTS:
            raise UserError(
                f"A bathymetry has {ranges.size:,} points, and the limit is {MAX_POINTS:,}. "
                "Average it into range bins."
            )
        if not (np.abs(ranges).max() <= MAX_RANGE_M and np.abs(depths).max() <= MAX_DEPTH_M):
            raise UserError(
                f"A bathymetry's ranges must be within {MAX_RANGE_M:g} m, and its depths within "
                f"{MAX_DEPTH_M:,} m."
            )
        if depths.max() <= 0:
            raise UserError(
                "A bathymetry has no depth above 0 m. Depths count down from the surface, so "
                "change the sign of elevations."
            )
        if (late := np.flatnonzero(np.diff(ranges) <= 0)).size:
            raise UserError(
                f"A bathymetry's ranges must increase, but {ranges[late[0] + 1]:g} m follows "
                f"{ranges[late[0]]:g} m. For a cliff, put its two sides a little apart."
            )
        for name, values in (("range_m", ranges), ("depth_m", depths)):
            values.flags.writeable = False
            object.__setattr__(self, name, values)

    @property
    def is_level(self) -> bool:
        return bool(self.depth_m.min() == self.depth_m.max())

    def depth_at(self, range_m: ArrayLike) -> Any:
        """The depth in metres, at one range or an array of them."""
        return np.interp(np.asarray(range_m, float), self.range_m, self.depth_m)

    def corners_between(self, near_m: float, far_m: float) -> Floats:
        """The two ranges, and the bathymetry's own between them."""
        inside = (near_m < self.range_m) & (self.range_m < far_m)
        return np.unique(np.concatenate([[near_m, far_m], self.range_m[inside]]))

    def check_link(self, range_m: float) -> None:
        """Refuse land between the ends of a link, which may be a survey's mark for a gap."""
        ranges_m = self.corners_between(0, range_m)
        if (depths_m := self.depth_at(ranges_m)).min() <= 0:
            raise UserError(
                f"Land blocks the link: the depth at {ranges_m[depths_m.argmin()]:g} m "
                f"is {depths_m.min():g} m. If that marks a missing value, remove the point."
            )

    def as_heard(self, wavelength_m: float, range_m: float) -> "Bathymetry":
        """A fine survey without the bumps that are too small to steer a wave on this link.

        It is fine if most facets are shorter than the Fresnel radius. By Rayleigh's criterion,
        half a wavelength is smooth to a ray at 15 degrees, so no depth moves by more than that.
        """
        if len(self.range_m) <= FINE_POINTS:
            return self
        if np.median(np.diff(self.range_m)) ** 2 > wavelength_m * range_m:
            return self
        ranges_m = np.union1d(self.range_m, [0, range_m])
        depths_m = self.depth_at(ranges_m)
        kept = sorted({0, *ranges_m.searchsorted([0, range_m]).tolist(), len(ranges_m) - 1})
        spans = list(pairwise(kept))
        while spans:  # Douglas and Peucker's method
            first, last = ends = list(spans.pop())
            chord_m = np.interp(ranges_m[first:last], ranges_m[ends], depths_m[ends])
            off_m = np.abs(depths_m[first:last] - chord_m)
            if off_m.max() > wavelength_m / 2:
                kept.append(worst := first + int(off_m.argmax()))
                spans += [(first, worst), (worst, last)]
        return Bathymetry(ranges_m[sorted(kept)], depths_m[sorted(kept)])
