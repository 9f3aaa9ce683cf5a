"""A table of the seabed's depth against range, in the units that its header or the user states."""

import re

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.formats.casts.columns import QUANTITIES, Columns, listing, place_of, words_of
from uwadata.formats.tables import Table, parse_table, read_text
from uwadata.output import PathLike

KEY = "geometry.bathymetry_columns"
_SPELLINGS = {
    "range": r"^[rx]\b|\b(range|dist(ance)?|chainage|along)\b",
    "depth": r"^z\b|\b(depth|bathy(metry)?|soundings?)\b",
    "elevation": r"\b(elev(ation)?|topo(graphy)?)\b",
}
_NOT_THE_SEABED = r"\b(source|receiver|sensor|transducer|tx|rx|qc|flag|std|error|uncertainty)\b"
_METRES = {
    **QUANTITIES["depth"].scales,
    "kilomet(er|re)s?": 1e3,
    "nmi?|nautical miles?": 1852.0,
}


def read_soundings(path: PathLike, columns: Columns | None = None) -> tuple[Floats, Floats]:
    """Ranges and depths in metres. `columns` is such as {"range_km": 1, "elevation_m": "z"}."""
    text = read_text(path)
    try:
        table = parse_table(text)
        if np.iscomplexobj(table.values):
            raise UserError("It holds complex numbers.")
        return _soundings(table, _labels(table, {} if columns is None else columns))
    except UserError as error:
        cause = str(error)[:1].upper() + str(error)[1:]
        raise UserError(f"Cannot read a bathymetry from {path}. {cause}") from None


def _labels(table: Table, columns: Columns) -> dict[int, str]:
    """The words for each column in question. The user's own replace the header's."""
    if not isinstance(columns, dict):
        raise UserError(f"{KEY} is {columns!r}. An example: {{range_km = 1, depth_m = 2}}.")
    stated = {}
    for key, column in columns.items():
        if not re.fullmatch(rf"({'|'.join(_SPELLINGS)}) ({'|'.join(_METRES)})", words_of(key)):
            raise UserError(
                f"{KEY} has the key '{key}'. Each is range, depth or elevation with a unit, such "
                "as range_km or depth_ft."
            )
        stated[place_of(table, f"{KEY}.{key}", column)] = words_of(key)
    settled = {_quantity(words) == "range" for words in stated.values()}
    named = {
        place: words
        for place, words in enumerate(map(_parted, table.names or ()))
        if (what := _quantity(words)) and (what == "range") not in settled
    }
    return named | stated


def _parted(name: str) -> str:
    """Its words, even where they are joined as in 'RangeKm'."""
    return words_of(re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name))


def _quantity(words: str) -> str | None:
    if re.search(_NOT_THE_SEABED, words):
        return None
    # In "z elevation" or "depth along track", the later entry of the table is what is meant.
    return next((w for w in reversed(_SPELLINGS) if re.search(_SPELLINGS[w], words)), None)


def _soundings(table: Table, labels: dict[int, str]) -> tuple[Floats, Floats]:
    along = [place for place, words in labels.items() if _quantity(words) == "range"]
    down = [place for place in labels if place not in along]
    if len(along) != 1 or len(down) != 1:
        raise _question(table, "It does not name one column as the range and one as the depth.")
    metres = []
    for place in (*along, *down):
        scales = {s for unit, s in _METRES.items() if re.search(rf"\b({unit})\b", labels[place])}
        if len(scales) != 1:
            cause = f"Its {_quantity(labels[place])} has no unit that we know."
            raise _question(table, cause, along[0], down[0])
        metres.append(table.values[:, place].clip(-1e30, 1e30) * scales.pop())
    range_m, depth_m = metres
    if (gaps := np.flatnonzero(np.isnan(range_m + depth_m))).size:
        raise UserError(f"Row {gaps[0] + 1} lacks its range or its depth. Fill it in or remove it.")
    if is_elevation := _quantity(labels[down[0]]) == "elevation":
        depth_m = 0 - depth_m
    if (depth_m < 0).sum() > (depth_m > 0).sum() and depth_m[np.abs(range_m).argmin()] <= 0:
        cause = (
            "Its elevations are above the sea. If they count downwards, call them depth."
            if is_elevation
            else "Its depths are negative. If they count upwards, call them elevation."
        )
        raise _question(table, cause, along[0], down[0], "depth" if is_elevation else "elevation")
    order = slice(None, None, -1 if (np.diff(range_m) < 0).all() else 1)
    return range_m[order], depth_m[order]


def _question(
    table: Table, cause: str, along: int = 0, down: int = 1, vertical: str = "depth"
) -> UserError:
    first, second = (table.places[min(k, len(table.places) - 1)] + 1 for k in (along, down))
    return UserError(
        f"{cause} {listing(table)} Head them with names such as range_km and {vertical}_m, or say "
        "which is which, with m, km, ft, fathoms or nmi for each UNIT:\n"
        f"  --set {KEY}.range_UNIT={first} --set {KEY}.{vertical}_UNIT={second}"
    )
