"""Bellhop's bathymetry file: the seabed's depth in metres against range in kilometres."""

from pathlib import Path

import numpy as np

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


def bty_beside(env: PathLike) -> Path:
    """Where Bellhop looks for the bathymetry of an .env file."""
    return Path(env).with_suffix(".bty")


def read_bty(path: PathLike) -> Bathymetry:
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
        bathymetry = Bathymetry(1000 * range_km, depth_m)
        if shape == "C" and not bathymetry.is_level:
            raise UserError(
                "Its type is 'C', a curvilinear seabed, which is not supported. Change it to 'L' "
                f"for flat facets between the points, which moves the rays. Or: {USE_ARRIVALS}"
            )
        return bathymetry


def bty_text(bathymetry: Bathymetry) -> str:
    points = [*map(record, bathymetry.range_m / 1000, bathymetry.depth_m)]
    return BTY_FILE.text([f"{len(points)}  ! points: range (km), depth (m)", *points])
