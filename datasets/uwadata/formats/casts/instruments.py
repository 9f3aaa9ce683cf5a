"""Each make's file as a table with plainly named columns, in which a bad reading is NaN.

The `ctd` package reads three of these formats, but fails on most of the public Sippican files
and takes a second to import.
"""

import math
import re
import statistics
from collections.abc import Callable

import numpy as np

from uwadata.errors import UserError
from uwadata.formats.tables import Table, parse_table

_SEA_BIRD_QUANTITY = re.compile(
    r"(depth|pressure|temperature|conductivity|salinity|sound velocity)\s*[,\[](?!.*diff)", re.I
)
_SEA_BIRD_WIDTH = 11  # of a cell, which a long number fills with no space before it
_VALEPORT_SENSORS = {
    "SV": ["Sound velocity"],
    "SVP": ["Temperature", "Sound velocity"],
    "SVT": ["Temperature", "Sound velocity"],
    "CTD": ["Temperature", "Conductivity (mS/cm)"],
}


def read_instrument(text: str) -> Table | None:
    """The readings, if the text is that of a make that we know. Its file's name plays no part."""
    for signature, read in _MAKES.items():
        if re.search(signature, text[:100_000], re.I | re.M):
            return read(text)
    return None


def read_block(text: str) -> Table | None:
    """Another make's readings: one run of like rows, between a header and a footer of any form."""
    has_other_marks = text.count(";") + text.count("\t") > text.count("\n") / 2
    marks = r" *[;\t] *| +" if has_other_marks else r" *[,\t] *| +"  # a comma may mark decimals
    rows = [re.split(marks, line.strip(" ")) for line in text.splitlines() if line.strip()]
    shapes = [tuple(math.isnan(_number(cell)) for cell in row) for row in rows]
    usual = statistics.mode(shapes or [()])
    alike = [k for k, shape in enumerate(shapes) if shape == usual]
    if len(alike) < max(10, len(rows) / 2) or alike[-1] - alike[0] >= len(alike) or all(usual):
        return None
    return _table([""] * len(usual), rows[alike[0] : alike[-1] + 1])


def latitude_deg(text: str) -> float:
    """What the header states, to the degree and without its sign, which is enough for gravity."""
    found = re.search(
        r"^[*#%\" ]*(?:nmea |start )?latitude\"? *[=:,;][\" NS-]*(\d\d?)\b", text, re.I | re.M
    )
    return float(found[1]) if found else 45.0


def _sea_bird(text: str) -> Table:
    header, body = _split(text, r"^\*END\*.*", "*END*")
    described = re.findall(r"^# name \d+ = (.*?):[ \t]*(.*)", header, re.M)
    rows = [
        cells
        if len(cells := line.split()) >= len(described)
        else re.findall(f".{{{_SEA_BIRD_WIDTH}}}", line)
        for line in body.splitlines()
    ]
    table = _table([long if _SEA_BIRD_QUANTITY.match(long) else "" for _, long in described], rows)
    if bad := re.search(r"^# bad_flag = *(\S+)", header, re.M):
        table.values[table.values == _number(bad[1])] = np.nan
    for (short, _), column in zip(described, table.values.T, strict=False):
        if short == "flag":
            if np.isnan(column).all():
                raise UserError("Its processing flagged every scan as bad. Export it again.")
            table.values[np.isnan(column)] = np.nan
        elif short == "pumps" and (column == 1).any():  # without the pump, the water is stale
            table.values[column == 0] = np.nan
    return table


def _sippican(text: str) -> Table:
    if names := re.findall(r"^Field\d+ *: *(.*)", text, re.M):
        body = _split(text, r"^// Data\s*$", "// Data")[1]
    else:
        _, header, body = _split(text, r"^(Depth \(.*)", "Depth (m) - ...")
        names = header.split(" - ")
    return _table(names, [line.split() for line in body.splitlines()])


def _valeport_logger(text: str) -> Table:
    """Midas and Monitor. Some write each unit one column early, so only the pressure's is read."""
    _, header, body = _split(text, r"^(Date / Time\t.*)", "Date / Time")
    unit = re.search(r"; *(M|METRES|FT|FEET)(\t|$)", header, re.I)
    full = {
        "PRESSURE": _valeport_pressure(text, unit[1] if unit else "dbar"),
        "CONDUCTIVITY": "Conductivity (mS/cm)",
    }
    names = [cell.partition(";")[0] for cell in header.strip().split("\t")]
    return _table([full.get(name, name) for name in names], _rows(body, "\t"))


def _valeport_mini(text: str) -> Table:
    """The mini and Rapid series name no columns: the model fixes them."""
    header, unit, body = _split(text, r"^Pressure units: *(\w+).*", "Pressure units:")
    if re.search(r"^Now:", body, re.M):
        raise UserError("It holds several casts. Keep one.")
    model = re.search(r"^(?:Mini|Rapid) ?(SV[PT]?|CTD):", header, re.I | re.M)
    names = model and [_valeport_pressure(header, unit), *_VALEPORT_SENSORS[model[1].upper()]]
    return _table(names, [line.split() for line in body.splitlines()])


def _valeport_pressure(header: str, unit: str) -> str:
    name = f"Pressure ({unit})" if unit.lower() == "dbar" else f"Depth ({unit})"
    is_untared = re.search(r"^Tare( Setting)? ?:\s*0+([.,]0*)?\s*$", header, re.M)
    return f"Absolute {name}" if is_untared else name


def _valeport_datalog(text: str) -> Table:
    _, names, units, body = _split(text, r"^\[DATA\]\s*\n(.*)\n+(.*)", "[DATA]")
    return _table(_with_units(names, units, "\t"), _rows(body, "\t"))


def _aml(text: str) -> Table:
    pattern = r"^Columns=(.*)\s+Units=(.*)\s+^\[MeasurementData\].*"
    _, names, units, body = _split(text, pattern, "[MeasurementData]")
    return _table(_with_units(names, units, ","), _rows(body, ","))


def _aml_csv(text: str) -> Table:
    _, header, body = _split(text, r"^\W?\[data\].*[\s,;]+(\W?Date.*)?", "[data]")
    mark = _delimiter(header or body[:100])
    return _table(_with_units(header, "", mark) if header else None, _rows(body, mark))


def _kongsberg(text: str) -> Table:
    rows = [line.split()[:2] for line in text.partition(")")[2].splitlines()]
    return _table(["Depth (m)", "Sound velocity (m/s)"], rows)


def _woce_exchange(text: str) -> Table:
    _, names, units, body = _split(text, r"^(?!\W?#)(.*\bCTDPRS\b.*)\n+(.*)", "CTDPRS")
    mark, body = _delimiter(names), _split(body, r"^\W?END_DATA", "END_DATA")[0]
    table = _table(_with_units(names, units, mark), _rows(body, mark))
    table.values[table.values == -999] = np.nan
    columns = dict(zip(_with_units(names, "", mark), table.values.T, strict=False))
    for name, flags in columns.items():
        # In both WOCE's and IGOSS's codes, 3 is doubtful, 4 is bad and 9 is missing.
        if "_FLAG_" in name and (measured := name.partition("_FLAG_")[0]) in columns:
            is_all_doubtful = np.isin(flags, (3, 4, 5, 9)).all()
            columns[measured][np.isin(flags, (4, 9) if is_all_doubtful else (3, 4, 9))] = np.nan
    return table


_MAKES: dict[str, Callable[[str], Table]] = {
    r"^# name 0 = ": _sea_bird,
    r"^//.*EXPORT DATA FILE": _sippican,
    r"^Date / Time\t.*;": _valeport_logger,
    r"^Pressure units:": _valeport_mini,
    r"^\[DATA\]\s*\nDate/Time\t": _valeport_datalog,
    r"^\[MeasurementMetadata\]": _aml,
    r"^\W?\[cast header\]": _aml_csv,
    r"\A\s*\( *SoundVelocity ": _kongsberg,
    r'^"?% Device"?[,;\t]': parse_table,  # CastAway
    r"^\W?NUMBER_HEADERS *=": _woce_exchange,
}


def _split(text: str, pattern: str, line: str) -> list[str]:
    """What comes before the header's last line, the pattern's groups, and what comes after."""
    parts = re.split(pattern, text, maxsplit=1, flags=re.I | re.M)
    if len(parts) == 1:
        raise UserError(f"It lacks the line '{line}'. If it was cut short, copy it again.")
    return parts


def _with_units(names: str, units: str, delimiter: str) -> list[str]:
    cells, unit_cells = _rows(f"{names.rstrip(delimiter + ' ')}\n{units} ", delimiter)
    pairs = zip(cells, unit_cells + [""] * len(cells), strict=False)
    return [f"{name.strip()} ({unit.strip()})".removesuffix(" ()") for name, unit in pairs]


def _delimiter(line: str) -> str:
    """A spreadsheet may have saved a CSV file again with another."""
    return next((mark for mark in ";\t" if mark in line), ",")


def _rows(body: str, delimiter: str) -> list[list[str]]:
    return [line.split(delimiter) for line in body.replace('"', "").split("\n")]


def _table(names: list[str] | None, rows: list[list[str]]) -> Table:
    """Loggers write messages and broken lines among their readings, and those are passed over."""
    rows = [row for row in rows if any(map(str.strip, row))]
    width = len(names) if names else int(np.median([*map(len, rows)] or 0))
    whole = [row[:width] for row in rows if len(row) >= width and not "".join(row[width:]).strip()]
    if 2 * len(whole) <= len(rows):
        raise UserError(f"Only {len(whole)} of its {len(rows)} rows have all {width} columns.")
    values = np.array([[*map(_number, row)] for row in whole])
    return Table(names and [name.strip() for name in names], values, range(width))


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return np.nan
