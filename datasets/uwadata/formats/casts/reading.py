"""From a file's columns to a cast: its readings in the water, in order of depth."""

from dataclasses import dataclass

import gsw
import numpy as np

from uwadata.arrays import Bools, Floats, Ints
from uwadata.errors import UserError
from uwadata.formats.casts.columns import QUANTITIES, Columns, find_columns, question
from uwadata.formats.casts.instruments import latitude_deg, read_block, read_instrument
from uwadata.formats.casts.passes import in_water, is_raw, logged_pass, spikes, tabled_pass
from uwadata.formats.tables import Table, parse_table, read_text
from uwadata.output import PathLike

MAX_HEIGHT_M = 10  # above the surface, of an instrument that is still on deck
SEA_SALINITY_PPT = 35.0
MILD_TEMPERATURE_C = 10.0  # for the density of water whose temperature was not measured
_WATER = ("temperature", "salinity")

Readings = dict[str, Floats]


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
    is_log = is_log or is_raw(level[np.isfinite(level)])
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
        return rows[tabled_pass(level[rows])]
    for what in needed:
        rows = rows[~spikes(what, found[what][rows], level[rows])]
    return rows[logged_pass(level[rows])]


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
        usable[usable] = in_water({what: v[usable] for what, v in found.items()}, level[usable])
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
