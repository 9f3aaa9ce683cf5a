"""The names that a dataset's columns may have, and the values that each may hold."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Array, Complexes
from uwadata.errors import UserError, unknown_name

Role = Literal["label", "position", "link", "waveform"]
UNSTATED_SNR_DB = 999.0  # the `link_snr_db` of a row that holds its receiver's own noise


@dataclass(frozen=True)
class Column:
    role: Role
    whole: bool = False
    low: float = -9e18  # what an int64 holds
    high: float = 9e18


COLUMNS = {
    "ber": Column("label", low=0, high=1),
    "n_errors": Column("label", whole=True, low=0),
    "ber_oracle": Column("label", low=0, high=1),
    "decoded_ber": Column("label", low=0, high=1),
    "block_failed": Column("label", whole=True, low=0, high=1),
    "packet": Column("position", whole=True),
    "block": Column("position", whole=True),
    "hydrophone": Column("position", whole=True),
    "time_s": Column("position"),
    "sample_rate_hz": Column("link", low=1),
    "n_taps": Column("link", whole=True, low=1),
    "carrier_hz": Column("link", low=0),
    "n_pilots": Column("link", whole=True, low=1),
    "equaliser_taps": Column("link", whole=True, low=1),
    "n_bits": Column("link", whole=True, low=1),
    "bits_per_symbol": Column("link", whole=True, low=1),
    "estimate_age_s": Column("link", low=0),
    "sparse_estimator": Column("link", whole=True, low=0, high=1),
    "banded_depth": Column("link", whole=True, low=0),
    "n_combined": Column("link", whole=True, low=1),
    "code_rate": Column("link", low=0, high=1),
    "bandwidth_hz": Column("link", low=1),
    "link_snr_db": Column("link", low=-100, high=UNSTATED_SNR_DB),
    "link_sir_db": Column("link", low=-100, high=UNSTATED_SNR_DB),
    "erased_noise_power": Column("link", low=0),
    "probe_bandwidth_hz": Column("link", low=0),
    "probe_duration_s": Column("link", low=0),
    "time_snr_db": Column("waveform"),
    "pilot_snr_db": Column("waveform"),
    "rms_delay_spread_s": Column("waveform", low=0),
}
POSITIONS = tuple(name for name, column in COLUMNS.items() if column.role == "position")
LINK_FACTS = tuple(name for name, column in COLUMNS.items() if column.role == "link")
WAVEFORM_FEATURES = tuple(name for name, column in COLUMNS.items() if column.role == "waveform")
# What a CIR lacks of its receiver's noise, and the value of each column for a row that lacks none.
NO_NOISE_LACKING = {
    "link_snr_db": UNSTATED_SNR_DB,
    "link_sir_db": UNSTATED_SNR_DB,
    "erased_noise_power": 0.0,
}
# What a dataset without these columns means: comb pilots, least squares, a one-tap equaliser,
# each hydrophone alone, and no code.
USUAL_RECEIVER = {
    "estimate_age_s": 0.0,
    "sparse_estimator": 0,
    "banded_depth": 0,
    "n_combined": 1,
    "code_rate": 1.0,
}


def checked_cir(values: ArrayLike) -> Complexes:
    """`values` as a finite complex64 matrix of rows by taps."""
    cir = _numbers("cir", values, kinds="iufc")
    if cir.ndim != 2 or cir.shape[1] == 0:
        raise UserError(f"'cir' must be a matrix of rows by taps, but its shape is {cir.shape}.")
    with np.errstate(over="ignore"):
        cir = cir.astype(np.complex64, copy=False)
    _refuse_rows("cir", np.asarray(~np.isfinite(cir).all(axis=1)), "NaN or infinite")
    return _read_only(cir)


def checked_column(name: str, values: ArrayLike, n_rows: int) -> Array:
    """`values` as the column called `name`, with one valid value for each row."""
    if name not in COLUMNS:
        raise unknown_name("column", name, COLUMNS)
    column = COLUMNS[name]
    array = one_per_row(name, values, n_rows)
    if n_rows and not column.low <= array.min() <= array.max() <= column.high:
        _refuse_rows(name, ~np.isfinite(array), "NaN or infinite")
        _refuse_rows(name, array < column.low, f"below {column.low:g}")
        _refuse_rows(name, array > column.high, f"above {column.high:g}")
    if column.whole and array.dtype.kind == "f":
        _refuse_rows(name, array != np.round(array), "not a whole number")
    return _read_only(array.astype(np.int64 if column.whole else np.float64, copy=False))


def one_per_row(name: str, values: ArrayLike, n_rows: int) -> Array:
    """A real vector of `n_rows`. A single value stands for every row."""
    array = _numbers(name, values, kinds="biuf")
    if array.shape not in ((), (n_rows,)):
        raise UserError(
            f"'{name}' has shape {array.shape}, but 'cir' has {n_rows} rows. "
            "Give one value for each row."
        )
    return array if array.ndim else array.repeat(n_rows)


def _numbers(name: str, values: ArrayLike, kinds: str) -> Array:
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise UserError(
            f"The rows of '{name}' differ in length. Pad shorter CIRs with zeros, and give their "
            "own lengths as 'n_taps'."
        ) from error
    if array.dtype.kind not in kinds:
        expected = "numbers" if "c" in kinds else "real numbers"
        raise UserError(f"'{name}' must hold {expected}, not {array.dtype.name}.")
    # What lies under a mask, as netCDF files give for missing values, is no measurement.
    mask = getattr(values, "mask", None)
    return np.where(mask, np.nan, array) if isinstance(mask, np.ndarray) else array


def _refuse_rows(name: str, bad: Array, problem: str) -> None:
    if bad.any():
        raise UserError(
            f"'{name}' is {problem} in {bad.sum()} of {len(bad)} rows, first in row "
            f"{bad.argmax()} (counting from 0). Mend or remove those rows."
        )


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view
