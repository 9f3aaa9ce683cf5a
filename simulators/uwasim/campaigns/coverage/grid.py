"""Where a map's receivers stand."""

from itertools import product

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.propagation.limits import ROUNDING_M, SHALLOWEST_M
from uwasim.scenario.recipe import Recipe
from uwasim.scenario.schema import Geometry, Scenario

Span = tuple[float, float]

_REACH = 2  # of a default map, over the scenario's own longest link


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
    above_m, below_m = _clearances_m(recipe)
    water_m = recipe.at_quantile(0).geometry.water_depth_m
    top_m, bottom_m = round(above_m + SHALLOWEST_M, 6), round(water_m - below_m, 6)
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
    below_m = _clearances_m(recipe)[1]
    for end in (0, 1):
        if seabed := recipe.at_quantile(end).geometry.seabed(0):
            deepest_m = seabed.depth_at(cells_m[:, 0]) - below_m
            cells_m = cells_m[cells_m[:, 1] <= deepest_m + ROUNDING_M]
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


def receiver_at(scenario: Scenario, range_m: float, depth_m: float) -> Scenario:
    """With the receiver at this cell."""
    place = {"range_m": range_m, "receiver_depth_m": depth_m}
    return scenario.model_copy(update={"geometry": _mapped(scenario).model_copy(update=place)})


def _mapped(scenario: Scenario) -> Geometry:
    """Hydrophones that are not combined come down to one."""
    if scenario.modem.combiner == "none":
        return scenario.geometry.model_copy(update={"hydrophones": 1})
    return scenario.geometry


def _clearances_m(recipe: Recipe) -> Span:
    """Those of the longest array in the highest tide."""
    return _mapped(recipe.at_quantile(1)).clearances_m
