"""One pass through the water, out of rows that may also hold a soak and the way back up."""

from collections.abc import Mapping

import numpy as np
from scipy.ndimage import median_filter

from uwadata.arrays import Bools, Floats, Ints
from uwadata.errors import UserError

SURFACE_M = 1.5  # above this, sensors are still being wetted and take the water's temperature
_MAX_SURFACE_STEPS = {"salinity": 3.0, "sound_speed": 15.0}
_NEIGHBOURS = 7
_IN_AIR = 0.015  # what a dry cell reads at most, as salinity or in mS/cm


def is_raw(depth_m: Floats) -> bool:
    """Whether these are the many small steps, down and up, of an instrument on its line."""
    if len(depth_m) < 100:
        return False
    steps_m = np.diff(median_filter(depth_m, 3))
    return bool(steps_m.min() < 0 < steps_m.max() and np.abs(steps_m).max() < np.ptp(depth_m) / 4)


def in_water(readings: Mapping[str, Floats], depth_m: Floats) -> Bools:
    """Not the rows from the air, nor those at the surface that are far from the water beneath."""
    is_wet = np.ones(len(depth_m), bool)
    for what in {"conductivity", "salinity"} & {*readings}:
        deep = readings[what][np.isfinite(readings[what]) & (depth_m >= depth_m.max() / 2)]
        if deep.size:  # the purest lakes read as low as air does
            is_wet &= ~(readings[what] < min(_IN_AIR, np.median(deep) / 4))
    beneath = np.flatnonzero(is_wet & (depth_m >= SURFACE_M) & (depth_m < 4 * SURFACE_M))
    beneath = beneath[depth_m[beneath].argsort()[:5]]
    for what, step in _MAX_SURFACE_STEPS.items():
        if what in readings and beneath.size:
            is_far = np.abs(readings[what] - np.median(readings[what][beneath])) > step
            is_wet &= ~(is_far & (depth_m < SURFACE_M))
    return is_wet


def spikes(what: str, values: Floats, depth_m: Floats) -> Bools:
    """Readings far from the median of close neighbours. A step or a steady slope has none."""
    usual_step = np.median(np.abs(np.diff(values))) if len(values) > 1 else 0
    least = max(5.0 if what == "sound_speed" else 2.0, 5 * usual_step)
    is_far = np.abs(values - median_filter(values, _NEIGHBOURS, mode="nearest")) > least
    # Between sparse readings, such a turn may be a real duct.
    gaps_m = median_filter(np.abs(np.diff(depth_m, prepend=depth_m[0])), _NEIGHBOURS)
    return is_far & (gaps_m < 1.5)


def logged_pass(depth_m: Floats) -> Ints:
    """The rows of the way down to the deepest point, or of the way up if that covers far more."""
    rows, deepest = np.arange(len(depth_m)), int(depth_m.argmax())
    down, up = (leg[_descent(depth_m[leg])] for leg in (rows[: deepest + 1], rows[deepest:][::-1]))
    return down if np.ptp(depth_m[down]) >= 0.75 * np.ptp(depth_m[up]) else up


def _descent(depth_m: Floats) -> Ints:
    """The last visit to each depth. A soak ends when the instrument is over halfway back up."""
    is_last = depth_m < np.append(np.minimum.accumulate(depth_m[::-1])[-2::-1], np.inf)
    risen_m = np.maximum.accumulate(depth_m) - depth_m
    is_last[: np.argmax(risen_m > np.maximum(depth_m, 0.5))] = False
    return np.flatnonzero(is_last)


def tabled_pass(depth_m: Floats) -> Ints:
    """The rows in order of depth, without the return leg of a cast that went down and up."""
    span_m, deepest = np.ptp(depth_m), int(depth_m.argmax())
    if np.abs(np.diff(depth_m)).sum() > 2.5 * span_m:
        raise UserError("Its depths go up and down several times. Keep one cast, sorted by depth.")
    down, up = depth_m[: deepest + 1], depth_m[deepest:]
    has_returned = len(up) > 3 and min(np.ptp(down), np.ptp(up)) > span_m / 2
    return (down if has_returned else depth_m).argsort(kind="stable")
