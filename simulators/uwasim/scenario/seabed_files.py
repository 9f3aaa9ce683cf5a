"""The forms in which a scenario may give its bathymetry, each as the one table that it keeps."""

import math
from collections.abc import Callable, Mapping
from pathlib import Path

from uwadata.errors import UserError, about
from uwadata.formats.bathymetry import KEY, read_soundings
from uwasim.propagation.bathymetry import Bathymetry
from uwasim.propagation.bellhop.bty import read_bty
from uwasim.support.settings import Toml

_PAIRS = "Give a file, or pairs of range and depth in metres: [[0, 40], [2000, 90]]."


def bathymetry_table(bathymetry: Bathymetry) -> Toml:
    return {"range_m": bathymetry.range_m.tolist(), "depth_m": bathymetry.depth_m.tolist()}


def with_bathymetry(
    geometry: Toml, settings: Mapping[str, object], path_of: Callable[[str], Path]
) -> Toml:
    """`geometry` with a table in place of pairs, or of a file and its columns."""
    geometry = dict(geometry)
    given, columns = geometry.get("bathymetry"), geometry.pop("bathymetry_columns", None)
    if isinstance(given, str) and Path(given).suffix.lower() != ".bty":
        soundings = read_soundings(path := path_of(given), columns)
        with about(path):
            geometry["bathymetry"] = bathymetry_table(Bathymetry(*soundings))
    elif columns is not None:
        raise UserError(f"{KEY} needs a table's file. Name one in geometry.bathymetry.")
    elif isinstance(given, str):
        geometry["bathymetry"] = bathymetry_table(read_bty(path_of(given), _longest_m(geometry)))
    elif isinstance(given, list):
        geometry["bathymetry"] = _from_pairs(given)
    elif given is None:
        return geometry
    elif not isinstance(given, dict):
        raise UserError(f"geometry.bathymetry is {given!r}. {_PAIRS}")
    is_overridden = settings.get("geometry.water_depth_m") is not None
    if is_overridden or isinstance(geometry.get("water_depth_m"), list):
        raise UserError(
            "The bathymetry gives the water's depth, so geometry.water_depth_m cannot be set or be "
            "a range. Change the depths of geometry.bathymetry, which may be ranges, or clear one "
            "of the two keys with 'none'."
        )
    return geometry


def _longest_m(geometry: Toml) -> float:
    """A range that is no number is refused later, by the schema."""
    given = geometry.get("range_m")
    longest = given[-1] if given and isinstance(given, list) else given
    return longest if isinstance(longest, int | float) else math.inf


def _from_pairs(pairs: list[object]) -> Toml:
    points = [pair for pair in pairs if isinstance(pair, list) and len(pair) == 2]
    if not pairs or len(points) < len(pairs):
        odd = next((pair for pair in pairs if pair not in points), pairs)
        raise UserError(f"geometry.bathymetry has {str(odd)[:60]} where a point belongs. {_PAIRS}")
    return {"range_m": [point[0] for point in points], "depth_m": [point[1] for point in points]}
