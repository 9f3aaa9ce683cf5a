"""Bellhop's bathymetry file: the seabed's depth in metres against range in kilometres."""

from pathlib import Path

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.output import PathLike
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.files import (
    MAX_BYTES,
    USE_ARRIVALS,
    Records,
    Signed,
    record,
    text_of,
)
from uwasim.propagation.limits import MAX_POINTS

BTY_FILE = Signed("a Bellhop bathymetry", "'L'  ! uwabench {}")
_FAR_LINKS, _GENTLE_SLOPE = 100, 1e-3  # a seabed that slopes so far and so little is suspect


def bty_beside(env: PathLike) -> Path:
    """Where Bellhop looks for the bathymetry of an .env file."""
    return Path(env).with_suffix(".bty")


def read_bty(path: PathLike, link_m: float) -> Bathymetry:
    """`link_m` is the range of the longest link that it is for."""
    with text_of(path, MAX_BYTES) as text:
        records = Records(text, ".bty")
        shape, form, *_ = list(records.options("the type of interpolation"))
        if shape not in "LC" or form not in " SL":
            raise records.error(f"the type of interpolation is '{shape}{form.strip()}'. Use 'L'.")
        if form == "L":
            raise records.error(
                "the long format, a seabed whose material changes with range, is not supported. "
                f"Make the type 'L' for the .env file's one seabed. Or: {USE_ARRIVALS}"
            )
        (count,) = records.numbers("the number of points", 1)
        if not (1 <= count <= MAX_POINTS and count.is_integer()):
            raise records.error(f"the number of points must be from 1 to {MAX_POINTS:,}.")
        points = [records.numbers(f"point {n + 1} of {count:g}", 2) for n in range(int(count))]
        range_km, depth_m = np.transpose(points)
        _check_kilometres(range_km, depth_m, link_m)
        bathymetry = Bathymetry(1000 * range_km, depth_m)
        if shape == "C" and not bathymetry.is_level:
            raise UserError(
                "Its type is 'C', a curvilinear seabed, which is not supported. Change it to 'L' "
                f"for flat facets between the points, which moves the rays. Or: {USE_ARRIVALS}"
            )
        return bathymetry


def _check_kilometres(range_km: Floats, depth_m: Floats, link_m: float) -> None:
    """Ask about ranges that look like metres, as they would flatten the seabed under the link.

    Level stretches do not count, because users add far points to keep Bellhop's rays in bounds.
    """
    rises_m = np.abs(np.diff(depth_m))
    sloping_km = np.diff(range_km)[rises_m > 0].sum()
    is_far = 1000 * sloping_km > _FAR_LINKS * max(link_m, depth_m.max())
    if is_far and rises_m.sum() < _GENTLE_SLOPE * 1000 * sloping_km:
        raise UserError(
            f"Its ranges run to {range_km[-1]:g} km, for a link of {link_m:g} m. Are they in "
            "metres? A .bty file needs kilometres, so divide them by 1000. If they are "
            "kilometres, cut the file down to the part near the link."
        )


def bty_text(bathymetry: Bathymetry) -> str:
    points = [*map(record, bathymetry.range_m / 1000, bathymetry.depth_m)]
    return BTY_FILE.text([f"{len(points)}  ! points: range (km), depth (m)", *points])
