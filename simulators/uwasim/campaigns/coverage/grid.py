"""Where a map's receivers stand."""

from itertools import product

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.scenario.recipe import Recipe

Span = tuple[float, float]

_REACH = 2  # of a default map, over the scenario's own longest link
_SHALLOWEST_M = 0.001  # that an environment allows


def grid_ranges_m(recipe: Recipe, span: Span | None, count: int) -> Floats:
    """By default they rise evenly to twice the scenario's longest link. One alone is its own."""
    geometry = recipe.nominal().geometry
    if span is None and count == 1 and geometry.range_m:
        span = geometry.range_m, geometry.range_m
    if span is None:
        own_m = np.max(recipe.table["geometry"]["range_m"])
        far_m = _REACH * np.hypot(own_m, geometry.source_depth_m - geometry.receiver_depth_m)
        far_m = float(f"{far_m:.2g}")
        if geometry.bathymetry and own_m:  # past its last point, the seabed is a guess
            far_m = min(far_m, max(own_m, geometry.bathymetry.range_m[-1]))
        span = far_m / count, far_m
    if not span[0] > 0:
        raise UserError(f"The map's ranges must be above 0 m, and the first is {span[0]:g} m.")
    return _spread("range", span, count)


def grid_depths_m(recipe: Recipe, span: Span | None, count: int) -> Floats:
    """By default they fill the water, and one of them is the scenario's own receiver's."""
    top_m, bottom_m = _wet_depths_m(recipe)
    if span is None:
        depths_m = np.linspace(top_m, bottom_m, 2 * count + 1)[1::2].round(3)
        own_m = recipe.nominal().geometry.receiver_depth_m
        depths_m[abs(depths_m - own_m).argmin()] = own_m
        return depths_m
    if span[0] < top_m or span[1] > bottom_m:
        raise UserError(
            f"At depths from {span[0]:g} to {span[1]:g} m a hydrophone would leave the water. With "
            f"this scenario's tide and array, the depths may be from {top_m:g} to {bottom_m:g} m."
        )
    return _spread("depth", span, count)


def wet_cells_m(recipe: Recipe, ranges_m: Floats, depths_m: Floats) -> Floats:
    """The range and depth of each cell of the grid, without those that lie under a slope."""
    cells_m = np.array(list(product(ranges_m, depths_m)))
    margin_m = np.min(recipe.table["geometry"]["water_depth_m"]) - _wet_depths_m(recipe)[1]
    for end in (0, 1):
        drawn = recipe.scenario({keys: span.at(end) for keys, span in recipe.ranges.items()})
        if seabed := drawn.geometry.seabed(0):
            cells_m = cells_m[cells_m[:, 1] <= seabed.depth_at(cells_m[:, 0]) - margin_m]
    if not len(cells_m):
        raise UserError("Every cell of the map lies under the seabed. Give shallower depths.")
    return cells_m


def _spread(what: str, span: Span, count: int) -> Floats:
    first, last = span
    if not first <= last < np.inf:
        raise UserError(
            f"The map's {what}s run from {first:g} to {last:g} m. Give the least first."
        )
    return np.unique(np.linspace(first, last, count).round(3) if count > 1 else [np.mean(span)])


def _wet_depths_m(recipe: Recipe) -> Span:
    """Between which a receiver, or the middle of an array, is in the water whatever is drawn."""
    geometry = recipe.table["geometry"]
    half_array_m = 0.0
    if recipe.table["modem"]["combiner"] != "none":
        half_array_m = (np.max(geometry["hydrophones"]) - 1) * np.max(geometry["spacing_m"]) / 2
    top_m, bottom_m = half_array_m + _SHALLOWEST_M, np.min(geometry["water_depth_m"]) - half_array_m
    tide_m = np.max(geometry["tide_m"])
    if geometry["receiver_fixed_to"] == "bottom":
        return round(float(top_m + tide_m), 6), float(bottom_m)
    return float(top_m), round(float(bottom_m - tide_m), 6)
