"""The CIR over time, and the scattering function."""

import numpy as np
from matplotlib.axes import Axes

from uwabench.report.change import rows_like, scattering_function, series_of
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset

_FEWEST_CIRS, _MOST_CIRS = 4, 512
_UNEVENNESS = 0.02  # of the step between CIRs, which a Fourier transform can bear
_RANGE_DB = 40


def draw_change(over_time: Axes, scattering: Axes, data: Dataset, row: int) -> None:
    """Those of `row`'s packet. Where it has few CIRs, those of its neighbours on the hydrophone."""
    rows = series_of(data, row)
    in_packet = len(rows) >= _FEWEST_CIRS
    if not in_packet:
        rows = rows_like(data, row, "hydrophone")
        rows = rows if data.time_s is None else rows[data.time_s[rows].argsort(kind="stable")]
    first = np.clip(np.argmax(rows == row) - _MOST_CIRS // 2, 0, max(len(rows) - _MOST_CIRS, 0))
    rows = rows[first : first + _MOST_CIRS]
    cirs = data.cir[rows, : data.n_taps[row]]
    tap_ms = 1e3 / data.sample_rate_hz[row]

    unit, places = _places(data, rows, in_packet)
    step = float(np.ptp(places)) / max(len(rows) - 1, 1) or 1.0
    _draw_power(over_time, abs(cirs.astype(complex)) ** 2, tap_ms, places[0], step)
    is_known = in_packet and data.packet is not None
    whose = f"packet {data.columns['packet'][row]}" if is_known else f"the rows about row {row}"
    over_time.set_title(f"CIR over time: {len(rows)} CIRs of {whose}", size="medium")
    over_time.set_ylabel({"s": "Time (s)", "block": "Block", "": "CIR, in order"}[unit])

    # Between packets, or between soundings, a modem keeps neither its phase nor its timing.
    if not (in_packet and unit):
        scattering.set_axis_off()
        lack = f"A scattering function needs {_FEWEST_CIRS} evenly spaced blocks of one packet."
        scattering.text(0.5, 0.5, lack, ha="center", transform=scattering.transAxes)
        return
    shifts, power = scattering_function(cirs, 4 * len(rows) + 1)
    _draw_power(scattering, power, tap_ms, shifts[0] / step, (shifts[1] - shifts[0]) / step)
    per = "Hz" if unit == "s" else "cycles a block"
    scattering.set_ylabel(f"Doppler shift ({per})")
    scattering.set_title(
        "Scattering function, without the shift and drift that all arrivals share.\n"
        f"Shifts beyond ±{0.5 / step:.2g} {per} fold back into the picture.",
        size="medium",
    )


def _places(data: Dataset, rows: Ints, in_packet: bool) -> tuple[str, Floats]:
    """The rows' times or blocks if they are evenly spaced, with the unit, or else their count."""
    for unit, column in (("s", data.time_s), ("block", data.block if in_packet else None)):
        if column is not None and len(rows) > 1:
            steps = np.diff(column[rows])
            if 0 < steps.max() <= steps.min() * (1 + _UNEVENNESS):
                return unit, column[rows] - (column[rows[0]] if unit == "s" else 0.0)
    return "", np.arange(len(rows), dtype=float)


def _draw_power(axes: Axes, power: Floats, tap_ms: float, first: float, step: float) -> None:
    n_rows, n_taps = power.shape
    level_db = 10 * np.log10(np.maximum(power / (power.max() or 1), 1e-10))
    edges = (-tap_ms / 2, (n_taps - 0.5) * tap_ms, first - step / 2, first + (n_rows - 0.5) * step)
    image = axes.imshow(level_db, "magma", vmin=-_RANGE_DB, vmax=0, aspect="auto", origin="lower")
    image.set_extent(edges)
    axes.figure.colorbar(image, ax=axes, label="Power (dB re the strongest)", pad=0.01)
    axes.set_xlabel("Delay (ms)")
    axes.tick_params(labelbottom=True)
