"""Which column of a table holds which quantity, and in what unit, by name or by the user's word."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from uwadata.arrays import Bools, Floats
from uwadata.errors import UserError, unknown_name
from uwadata.formats.tables import Table

# A quantity, perhaps with a unit, and its column's name or number from 1: {"depth_ft": 2}.
Columns = Mapping[str, int | str]

SPEEDS_M_S = (1300.0, 1900.0)
ATMOSPHERE_DBAR = 10.1325
_FOOT_M = 0.3048


@dataclass(frozen=True)
class Quantity:
    spellings: str  # of a column's name, in lower case with spaces between its words
    unit: str
    low: float
    high: float
    scales: Mapping[str, float] = field(default_factory=dict)  # by each unit's spellings

    def allows(self, values: Floats) -> Bools:
        return (self.low <= values) & (values <= self.high)


# Sea-Bird's short names, such as depSM, prDM, svCM, t090C and sal00, are among the spellings.
QUANTITIES = {
    "depth": Quantity(
        r"^z\b|\bdep(th|h?\b|[sf][mf]\b)",
        "m",
        0,
        12_000,
        {"m|met(er|re)s?": 1, "ft|feet|foot|dep[sf]f": _FOOT_M, "fathoms?|fm": 6 * _FOOT_M}
        | {"km": 1e3, "cm": 1e-2, "mm": 1e-3, "yd|yards?": 3 * _FOOT_M},
    ),
    "pressure": Quantity(
        r"^(p|pr|prd?m|dbar)\b|\bpres|ctdprs",
        "dbar",
        0,
        12_000,
        {"db|d(eci)?bars?": 1, "psi[ag]?": 0.689476, "bars?": 10, "mbar|hpa": 1e-2}
        | {"pa": 1e-4, "kpa": 0.1, "mpa": 100, "atm": ATMOSPHERE_DBAR},
    ),
    "sound_speed": Quantity(
        r"^(c|cp|(calc ?)?(sv|sos)|sv(c|d|w)m|svel|svcalc\w*|ss|ssp|v)\b|sound|speed|veloc|celer",
        "m/s",
        *SPEEDS_M_S,
        {"m s(ec)?": 1, "ft|feet|fps": _FOOT_M, "km": 1e3},
    ),
    "temperature": Quantity(
        r"^t(v?\d+c?)?\b|\btemp|ctdtmp",
        "C",
        -3,
        40,
        {"(deg ?)?c|celsius": 1, "(deg ?)?f|fahr.*": 5 / 9},
    ),
    "salinity": Quantity(r"^(s|sp|psu)\b|\b(p|ctd)?sal(?!t water)", "ppt", 0, 45),
    "conductivity": Quantity(
        r"^cond|^c[01]?( ?[mu]?s c?m)\b|^cndc",
        "mS/cm",
        0,
        90,
        # A micro sign in Latin-1 is lost on the way here, and nobody writes S/cm.
        {r"(c\d|milli)?m?s(?<=[mi]s)(iemens per)? c\w+|mmho cm": 1, "ms m": 1e-2}
        | {r"(c\d)?(u|µ|μ|micro)?s(iemens per)? c\w+": 1e-3, r"(c\d)?s m": 10},
    ),
}
_OTHER_UNITS = {"depth": "ft", "pressure": "kpa", "conductivity": "us_cm or _s_m"}
_NOT_A_MEASUREMENT = re.compile(
    r"\b(qc|flag|std|error|potential|bot|bottom|seafloor|wind|current|air|specific"
    r"|seabed|above|ship|descent|internal)\b|^t (s|sec)$"
)


def find_columns(
    table: Table, columns: Columns, is_instrument: bool, text: str
) -> dict[str, Floats]:
    """The quantities that the table holds, in our units, with either depth or pressure."""
    names = table.names or [""] * table.values.shape[1]
    keys = {_quantity_of(key): key for key in _checked(columns)}
    stated = {
        what: place_of(table, f"water.profile_columns.{key}", columns[key])
        for what, key in keys.items()
    }
    if not (table.names or is_instrument) and len(names) == 2 and {*stated} <= {"depth"}:
        is_speed_first = _likely_columns(table).get("sound_speed") == table.places[0] + 1
        stated["sound_speed"] = 1 - stated.setdefault("depth", int(is_speed_first))
    found = _by_name(table, {*stated.values()}, is_instrument)
    if "temperature" in stated and {"salinity", "conductivity"} & {*stated}:
        found["sound_speed"] = []
    found |= {what: [place] for what, place in stated.items()}

    # Sea-Bird's depths assume a density, so the pressure is better where the true one is known.
    assumes_density = is_instrument and any("water" in names[k] for k in found["depth"])
    knows_density = found["salinity"] or found["conductivity"]
    is_depth_poor = (
        "pressure" in stated or not found["depth"] or (assumes_density and knows_density)
    )
    by_pressure = found["pressure"] and is_depth_poor and "depth" not in stated
    del found["depth" if by_pressure else "pressure"]
    unused = ["temperature", "salinity", "conductivity"]
    if found["temperature"] and not found["sound_speed"]:
        unused = ["sound_speed", "conductivity" if found["salinity"] else "salinity"]
    needed = {what: places for what, places in found.items() if what not in unused}
    _check_clear(table, needed, is_instrument)

    readings = {}
    for what, (place, *_) in filter(lambda pair: pair[1], found.items()):
        key, name = keys.get(what, ""), names[place]
        is_plain = what != "conductivity" and (is_instrument or not _may_differ(what, name, text))
        if is_plain or _scale(what, key, name):
            readings[what] = _converted(what, table.values[:, place], key, name, is_instrument)
        elif what in needed:
            unit = words_of(QUANTITIES[what].unit).replace(" ", "_")
            raise UserError(
                f"Its {what} has no unit that we know. If it is in {QUANTITIES[what].unit}, say so "
                f"with --set water.profile_columns.{what}_{unit}={table.places[place] + 1}, or "
                f"else put its own unit in place of _{unit}, such as _{_OTHER_UNITS[what]}."
            )
    return readings


def _may_differ(what: str, name: str, text: str) -> bool:
    """Whether a depth or a pressure may be in another unit than ours, by its name or the title."""
    is_in_title = what == "depth" and re.search(r"\b(ft|feet|fathoms)\b", text[:2000], re.I)
    return what in _OTHER_UNITS and bool(is_in_title or re.search(r"[(\[][^\s-]+[)\]]", name))


def _by_name(table: Table, taken: set[int], is_instrument: bool) -> dict[str, list[int]]:
    """The columns that may hold each quantity."""
    names, found = table.names or [], {}
    for what in QUANTITIES:
        places = [k for k, name in enumerate(names) if k not in taken and _means(name, what)]
        if is_instrument and places:
            # The first sensor that worked throughout, and a measurement before a calculation.
            good = {k: _n_possible(what, table.values[:, k], names[k]) for k in places}
            most = 0.99 * max(good.values())
            places = [
                min((not n, "calc" in names[k].lower(), n < most, k) for k, n in good.items())[-1]
            ]
        found[what] = places
    return found


def words_of(name: str) -> str:
    """In lower case, and with a space before a unit that is joined on, as in 'DepthFt'."""
    parted = re.sub(r"depth|pres(sure|s)?|temp(erature)?|cond(uctivity)?", r"\g<0> ", name.lower())
    return re.sub(r"[\W_]+", " ", parted).strip()


def _means(name: str, what: str) -> bool:
    words = words_of(name)
    is_other = what != "conductivity" and _means(name, "conductivity")  # "C (S/m)" is no speed
    is_spelled = re.search(QUANTITIES[what].spellings, words)
    return bool(is_spelled) and not (is_other or _NOT_A_MEASUREMENT.search(words))


def _scale(what: str, *names: str) -> float | None:
    """That of the first unit which any of the names states."""
    for name in map(words_of, names):
        for unit, scale in QUANTITIES[what].scales.items():
            if re.search(rf"\b({unit})\b", name):
                return scale
    return None


def _converted(what: str, values: Floats, key: str, name: str, is_instrument: bool) -> Floats:
    scale, words = _scale(what, key, name) or 1, words_of(f"{key} {name}")
    values = (values - 32 * (what == "temperature" and scale != 1)) * scale
    if what in ("depth", "pressure") and re.search(r"\b(abs|absolute|psia)\b", words):
        # A lower reading than the standard is the day's own pressure, measured on deck.
        air_dbar = float(values.min(initial=ATMOSPHERE_DBAR, where=values > ATMOSPHERE_DBAR / 2))
        return values - air_dbar
    is_sea_pressure = is_instrument or scale == 1 or re.search(r"\b(sea|gauge|psig)\b", words)
    if what == "pressure" and not is_sea_pressure and not (values < ATMOSPHERE_DBAR / 2).any():
        raise UserError(
            "Its pressure may or may not include the air's. Put 'absolute' or 'sea' in the "
            "column's name, or in water.profile_columns: absolute_pressure_kpa, for example."
        )
    return values


def _n_possible(what: str, values: Floats, name: str) -> int:
    values = _converted(what, values, "", name, is_instrument=True)
    return int((QUANTITIES[what].allows(values) & (values != 0)).sum())


def _checked(columns: object) -> list[str]:
    if not isinstance(columns, Mapping) or len({*map(str, columns.values())}) < len(columns):
        raise UserError(
            f"water.profile_columns is {columns!r}. Give each quantity a column of its own, "
            'by number or by name: {depth = 1, sound_speed = "SV"}.'
        )
    return list(columns)


def _quantity_of(key: str) -> str:
    """A key is a quantity, with nothing after it but a unit that we know."""
    for what, quantity in QUANTITIES.items():
        if found := re.fullmatch(rf"((absolute|sea)_)?{what}(_(?P<unit>.+))?", key):
            units = "|".join(quantity.scales) or "ppt|psu"
            if found["unit"] and not re.fullmatch(rf"({units})( s)?", words_of(found["unit"])):
                raise UserError(f"The unit of water.profile_columns.{key} is not one that we know.")
            return what
    raise unknown_name("quantity in water.profile_columns", key, QUANTITIES)


def place_of(table: Table, key: str, column: int | str) -> int:
    """Among the table's columns of numbers, the one that the setting `key` names or numbers."""
    names = [*map(words_of, table.names or ())]
    if isinstance(column, str) and names.count(words_of(column)) == 1:
        return names.index(words_of(column))
    if type(column) is int and column - 1 in table.places:
        return table.places.index(column - 1)
    raise UserError(f"{key} is {column!r}, which is not one column of numbers. {listing(table)}")


def _check_clear(table: Table, needed: Mapping[str, list[int]], is_instrument: bool) -> None:
    """Ask, unless each quantity has one column."""
    for what in QUANTITIES:
        for name, cells in table.text.items():
            if what in ("sound_speed", *needed) and not needed.get(what) and _means(name, what):
                raise UserError(f"Its column '{name}' holds '{cells[0]}' where a number belongs.")
    # A cast with no conductivity may take its salinity from the scenario.
    unclear = {
        what: places
        for what, places in needed.items()
        if len(places) > 1 or not (places or what == "conductivity")
    }
    if not unclear:
        return
    if not any(table.names or ()):
        # A logger that names no columns writes its sensors' own readings.
        keys = ["pressure" if what == "depth" and is_instrument else what for what in unclear]
        raise UserError(f"It does not name its columns. {question(table, keys)}")
    causes = [
        f"{'More than one' if places else 'No'} column is named as the {what.replace('_', ' ')}."
        for what, places in unclear.items()
    ]
    firsts = {what: table.places[places[0]] + 1 for what, places in unclear.items() if places}
    raise UserError(f"{' '.join(causes)} {question(table, [*unclear], firsts)}")


def question(
    table: Table,
    keys: Sequence[str] = ("depth", "sound_speed"),
    firsts: Mapping[str, int] | None = None,
) -> str:
    """Ask which columns hold these quantities, with a likely answer that is ready to paste."""
    likely = {**_likely_columns(table), **(firsts or {})}
    if "sound_speed" not in likely and table.values.shape[1] == 3 and not table.names:
        likely = {"depth": 1, "temperature": 2, "salinity": 3}
        keys = [*likely]
    answer = [f"--set water.profile_columns.{key}={likely.get(key, 'NUMBER')}" for key in keys]
    return (
        f"{listing(table)} Say which is which. Check this example against them:\n"
        f"  {' '.join(answer)}\n"
        "Name depth (m) or pressure (dbar), and sound_speed (m/s) or else temperature (C) and "
        "salinity."
    )


def listing(table: Table) -> str:
    """A sentence that shows the user each column's number, name and span."""
    names = dict(zip(table.places, table.names or (), strict=False))
    spans = [
        f"{number}: {names.get(number - 1, '')} {v.min():g} to {v.max():g}".replace("  ", " ")
        for number, v in _finite_columns(table).items()
    ]
    return f"Its columns of numbers are [{'], ['.join(spans[:30])}]."


def _finite_columns(table: Table) -> dict[int, Floats]:
    """By their numbers from 1, and without those that are empty."""
    finite = (column[np.isfinite(column)] for column in table.values.T)
    return {place + 1: v for place, v in zip(table.places, finite, strict=True) if v.size}


def _likely_columns(table: Table) -> dict[str, int]:
    """What the values look like, as an example for the user to check."""
    columns = _finite_columns(table)
    shares = {
        k: QUANTITIES["sound_speed"].allows(v[v != 0]).sum() / len(v) for k, v in columns.items()
    }
    likely = {}
    if shares and shares[speed := max(reversed(shares), key=shares.__getitem__)] > 0.5:
        likely["sound_speed"] = speed
        del columns[speed]
    misfits = {k: _unlike_depth(v) for k, v in columns.items() if np.ptp(v) > 0}
    if misfits and min(misfits.values()) < 1.5:
        likely["depth"] = likely["pressure"] = min(misfits, key=misfits.__getitem__)
    return likely


def _unlike_depth(values: Floats) -> float:
    """Depths start near zero, fill their range, and seldom count the rows."""
    gap = np.diff(np.sort(values)).max()
    counts_rows = values[0] == 1 and (np.diff(values) == 1).all()
    return float((abs(values.min()) + gap) / np.ptp(values) + 0.25 * counts_rows)
