"""The depth of the seabed along the link."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.propagation.limits import MAX_DEPTH_M, checked_points

FINE_POINTS = 50
MAX_RANGE_M = 2e7


@dataclass(frozen=True, eq=False, init=False)
class Bathymetry:
    """The seabed's depth against range from the source.

    The seabed is straight between the points, and level beyond the first and the last.

    Parameters
    ----------
    range_m
        Rising ranges from the source in metres, with shape (points,). A range below 0 is behind
        the source. There may be up to 10,000 points.
    depth_m
        The depth at each range in metres, with shape (points,). A depth of 0 or less is land.

    Examples
    --------
    >>> ridge = uwasim.Bathymetry(range_m=[0, 1200, 3000], depth_m=[100, 60, 80])
    >>> ridge.depth_at([600, 5000]).tolist()
    [80.0, 80.0]
    """

    range_m: Floats
    depth_m: Floats

    def __init__(self, range_m: ArrayLike, depth_m: ArrayLike) -> None:
        ranges, depths = checked_points(
            range_m, depth_m, owner="bathymetry", place="range", value="depth", step="cliff"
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
        object.__setattr__(self, "range_m", ranges)
        object.__setattr__(self, "depth_m", depths)

    @property
    def is_level(self) -> bool:
        return bool(self.depth_m.min() == self.depth_m.max())

    def depth_at(self, range_m: ArrayLike) -> Any:
        """Return the seabed's depth in metres.

        Parameters
        ----------
        range_m
            One range from the source in metres, or an array of them. The result has its shape.
        """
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
