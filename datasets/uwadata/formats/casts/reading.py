"""From a file's columns to a cast: the readings of one pass through the water, by depth."""

from collections.abc import Mapping
from dataclasses import dataclass

import gsw
import numpy as np
from scipy.ndimage import median_filter

from uwadata.arrays import Bools, Floats, Ints
from uwadata.errors import UserError
from uwadata.formats.casts.columns import QUANTITIES, Columns, find_columns, question
from uwadata.formats.casts.instruments import latitude_deg, read_block, read_instrument
from uwadata.formats.tables import Table, parse_table, read_text
from uwadata.output import PathLike

MAX_HEIGHT_M = 10  # above the surface, of an instrument that is still on deck
SEA_SALINITY_PPT = 35.0
MILD_TEMPERATURE_C = 10.0  # for the density of water whose temperature was not measured
_WATER = ("temperature", "salinity")

Readings = dict[str, Floats]
SURFACE_M = 1.5  # above this, sensors are still being wetted and take the water's temperature
_MAX_SURFACE_STEPS = {"salinity": 3.0, "sound_speed": 15.0}
_NEIGHBOURS = 7
_IN_AIR = 0.015  # what a dry cell reads at most, as salinity or in mS/cm


@dataclass(frozen=True)
class Cast:
    """In order of depth. Without speeds, it has a temperature and a salinity at every depth."""

    depth_m: Floats
    speed_m_s: Floats | None
    temperature_c: Floats
    salinity_ppt: Floats
    typical: dict[str, float]  # the median temperature_c and salinity_ppt, of those measured


def read_cast(
    path: PathLike, columns: Columns | None = None, salinity_ppt: float | None = None
) -> Cast:
    """Read an instrument's file or a table. `salinity_ppt` serves a cast that measured none."""
    text = read_text(path)
    if salinity_ppt is not None and not 0 <= salinity_ppt <= QUANTITIES["salinity"].high:
        raise UserError(f"water.salinity_ppt is {salinity_ppt:g}. It must be from 0 to 45.")
    columns = {} if columns is None else columns
    try:
        logged = read_instrument(text)
        table = logged or _other_table(text, columns)
        if np.iscomplexobj(table.values):
            raise UserError("It holds complex numbers. Is it a sound-speed profile?")
        with np.errstate(all="ignore"):  # absurd numbers fail the checks of range
            found = find_columns(table, columns, logged is not None, text)
            return _cast(found, logged is not None, salinity_ppt, latitude_deg(text))
    except UserError as error:
        raise UserError(f"Cannot read a profile from {path}. {error}") from None


def _other_table(text: str, columns: Columns) -> Table:
    try:
        return parse_table(text)
    except UserError as error:
        cause = f"As a table, {error}"
    if (block := read_block(text)) is None:
        raise UserError(cause)
    if not columns:
        raise UserError(
            f"{cause}\nOr name the columns, to read just its run of like rows. {question(block)}"
        )
    return block


def _cast(found: Readings, is_log: bool, salinity_ppt: float | None, latitude: float) -> Cast:
    # A decibar is about a metre, which is close enough for choosing rows.
    vertical = "depth" if "depth" in found else "pressure"
    level = found[vertical]
    if not (is_log or (level > 0).any()):  # heights, not depths
        level = found[vertical] = np.abs(level)
    if "sound_speed" in found and not any(np.any(found.get(what, 1)) for what in _WATER):
        del found["temperature"], found["salinity"]  # a velocimeter's placeholders
    is_log = is_log or _is_raw(level[np.isfinite(level)])
    if "temperature" in found and "conductivity" in found:
        found.setdefault(
            "salinity", gsw.SP_from_C(found["conductivity"], found["temperature"], level)
        )
    if "sound_speed" in found:
        needed = ["sound_speed"]
    elif "salinity" in found or salinity_ppt is not None:
        needed = [what for what in _WATER if what in found]
    else:
        raise UserError(
            "It has temperature, but no column is named as the salinity or the sound speed. "
            "Give the water's salinity (35 at sea, 0 in a lake) with --set water.salinity_ppt=35, "
            "or its column with --set water.profile_columns.salinity=NUMBER."
        )
    rows = _one_pass(found, [vertical, *needed], is_log)

    kept = {what: values[rows] for what, values in found.items()}
    level = depth_m = kept[vertical]
    temperature_c = _filled(kept, "temperature", level, MILD_TEMPERATURE_C)
    has_temperature = (
        QUANTITIES["temperature"].allows(kept.get("temperature", level * np.nan)).any()
    )
    if has_temperature and "sound_speed" in kept and (is_log or vertical == "pressure"):
        kept.setdefault("salinity", _salinity_ppt(kept["sound_speed"], temperature_c, level))
    otherwise_ppt = SEA_SALINITY_PPT if salinity_ppt is None else salinity_ppt
    salinity = _filled(kept, "salinity", level, otherwise_ppt)
    if vertical == "pressure":
        depth_m = _depth_m(level, temperature_c, salinity, latitude)
    typical = _typical(kept if is_log else kept | found)
    return Cast(depth_m, kept.get("sound_speed"), temperature_c, salinity, typical)


def _one_pass(found: Readings, needed: list[str], is_log: bool) -> Ints:
    """The rows to keep, from the top down. The first of `needed` is the depth or the pressure."""
    level, rows = found[needed[0]], np.flatnonzero(_usable(found, needed, is_log))
    if len(rows) > 1 and not np.ptp(level[rows]):
        raise UserError(
            f"All its readings are at one {needed[0]}, {level[rows[0]]:g}. Give a cast."
        )
    if not is_log:
        return rows[_tabled_pass(level[rows])]
    for what in needed:
        rows = rows[~_spikes(what, found[what][rows], level[rows])]
    return rows[_logged_pass(level[rows])]


def _usable(found: Readings, needed: list[str], is_log: bool) -> Bools:
    """Whole rows from the water. Impossible values are bad readings, except in a short table."""
    level = found[needed[0]]
    usable = ~np.isnan([found[what] for what in needed]).any(0)
    if not usable.any():
        raise UserError(f"No row has all of: {', '.join(needed)}. Fill in the gaps.")
    usable &= (level >= 0) | (level < -MAX_HEIGHT_M)
    for what in needed:
        quantity, values = QUANTITIES[what], found[what]
        odd = values[usable & ~quantity.allows(values)]
        usable &= quantity.allows(values)
        is_stray = usable.any() if is_log else odd.size <= len(values) // 100 * 5
        if odd.size and not is_stray:
            raise UserError(
                f"It has a {what.replace('_', ' ')} of {odd[0]:g}, outside {quantity.low:g} to "
                f"{quantity.high:g} {quantity.unit}. Check the units and the order of the "
                "columns, and remove bad rows."
            )
    if is_log and usable.any():
        usable[usable] = _in_water({what: v[usable] for what, v in found.items()}, level[usable])
    if not usable.any():
        raise UserError("None of its readings was taken in the water.")
    return usable


def _filled(kept: Readings, what: str, level: Floats, otherwise: float) -> Floats:
    """A quantity at every depth, for the density, even where its sensor failed."""
    values = kept.get(what, level * np.nan)
    if not (known := QUANTITIES[what].allows(values)).any():
        return np.full(len(level), otherwise)
    return np.where(known, values, np.interp(level, level[known], values[known]))


def _typical(measured: Readings) -> dict[str, float]:
    medians = {}
    for key, what in {"temperature_c": "temperature", "salinity_ppt": "salinity"}.items():
        values = measured.get(what, np.empty(0))
        if (values := values[QUANTITIES[what].allows(values)]).size:
            medians[key] = float(np.median(values))
    return medians


def _salinity_ppt(speed_m_s: Floats, temperature_c: Floats, pressure_dbar: Floats) -> Floats:
    """Speed is all but linear in salinity, which is good enough for density and absorption."""
    fresh, sea = (
        gsw.sound_speed_t_exact(gsw.SR_from_SP(ppt), temperature_c, pressure_dbar)
        for ppt in (0, SEA_SALINITY_PPT)
    )
    return np.asarray(SEA_SALINITY_PPT * np.maximum((speed_m_s - fresh) / (sea - fresh), 0))


def _depth_m(
    pressure_dbar: Floats, temperature_c: Floats, salinity_ppt: Floats, latitude: float
) -> Floats:
    """The height of each layer is its step in pressure over its weight, by TEOS-10's density."""
    step_dbar = np.diff(pressure_dbar, prepend=0)
    middle_dbar = pressure_dbar - step_dbar / 2
    density = gsw.rho_t_exact(gsw.SR_from_SP(salinity_ppt), temperature_c, middle_dbar)
    return np.cumsum(1e4 * step_dbar / (density * gsw.grav(latitude, middle_dbar)))


def _is_raw(depth_m: Floats) -> bool:
    """Whether these are the many small steps, down and up, of an instrument on its line."""
    if len(depth_m) < 100:
        return False
    steps_m = np.diff(median_filter(depth_m, 3))
    return bool(steps_m.min() < 0 < steps_m.max() and np.abs(steps_m).max() < np.ptp(depth_m) / 4)


def _in_water(readings: Mapping[str, Floats], depth_m: Floats) -> Bools:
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


def _spikes(what: str, values: Floats, depth_m: Floats) -> Bools:
    """Readings far from the median of close neighbours. A step or a steady slope has none."""
    usual_step = np.median(np.abs(np.diff(values))) if len(values) > 1 else 0
    least = max(5.0 if what == "sound_speed" else 2.0, 5 * usual_step)
    is_far = np.abs(values - median_filter(values, _NEIGHBOURS, mode="nearest")) > least
    # Between sparse readings, such a turn may be a real duct.
    gaps_m = median_filter(np.abs(np.diff(depth_m, prepend=depth_m[0])), _NEIGHBOURS)
    return is_far & (gaps_m < 1.5)


def _logged_pass(depth_m: Floats) -> Ints:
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


def _tabled_pass(depth_m: Floats) -> Ints:
    """The rows in order of depth, without the return leg of a cast that went down and up."""
    span_m, deepest = np.ptp(depth_m), int(depth_m.argmax())
    if np.abs(np.diff(depth_m)).sum() > 2.5 * span_m:
        raise UserError("Its depths go up and down several times. Keep one cast, sorted by depth.")
    down, up = depth_m[: deepest + 1], depth_m[deepest:]
    has_returned = len(up) > 3 and min(np.ptp(down), np.ptp(up)) > span_m / 2
    return (down if has_returned else depth_m).argsort(kind="stable")
