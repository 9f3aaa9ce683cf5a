"""The limits of a channel that can be traced, and the checks that hold a user to them."""

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Floats
from uwadata.errors import UserError

MAX_POINTS = 10_000  # of a profile or a bathymetry
MAX_DEPTH_M = 12_000
SHALLOWEST_M = 0.001  # for a source or a receiver
ROUNDING_M = 1e-11  # by which a tide may leave an end under the seabed that it stands on


def check_within(what: str, value: float, low: float, high: float, unit: str) -> None:
    if not low <= value <= high:
        raise UserError(
            f"The {what} is {value:g} {unit}. It must be from {low:g} to {high:g} {unit}."
        )


def checked_points(
    places_m: ArrayLike, values: ArrayLike, *, owner: str, place: str, value: str, step: str
) -> tuple[Floats, Floats]:
    """Read-only copies of a table whose places increase. The keywords are the messages' nouns."""
    along_m, given = np.array(places_m, float), np.array(values, float)
    if along_m.ndim != 1 or along_m.shape != given.shape or not along_m.size:
        raise UserError(
            f"A {owner} has {along_m.size} {place}s and {given.size} {value}s. "
            f"Give one {value} for each {place}."
        )
    if along_m.size > MAX_POINTS:
        raise UserError(
            f"A {owner} has {along_m.size:,} points, and the limit is {MAX_POINTS:,}. "
            f"Average it into {place} bins."
        )
    if (late := np.flatnonzero(along_m[1:] <= along_m[:-1])).size:
        raise UserError(
            f"A {owner}'s {place}s must increase, but {along_m[late[0] + 1]:g} m follows "
            f"{along_m[late[0]]:g} m. For a {step}, put its two sides a little apart."
        )
    along_m.flags.writeable = given.flags.writeable = False
    return along_m, given
