"""Impulse responses with named columns beside them: what datasets and model inputs share."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.columns import LINK_FACTS, WAVEFORM_FEATURES, checked_cir, checked_column
from uwadata.errors import UserError

RowIndex = int | slice | Sequence[int] | Array
_ROUNDING = 1.001  # such as 9766 Hz for 9765.625


class Rows:
    """`cir` (rows x taps) and its columns, each an attribute with one value a row, or None."""

    cir: Complexes
    sample_rate_hz: Floats
    n_taps: Ints
    carrier_hz: Floats | None
    n_pilots: Ints | None
    equaliser_taps: Ints | None
    n_bits: Ints | None
    bits_per_symbol: Ints | None
    bandwidth_hz: Floats | None
    link_snr_db: Floats | None
    probe_bandwidth_hz: Floats | None
    probe_duration_s: Floats | None
    time_snr_db: Floats | None
    pilot_snr_db: Floats | None
    rms_delay_spread_s: Floats | None
    packet: Ints | None

    _NAMES: tuple[str, ...] = (*LINK_FACTS, *WAVEFORM_FEATURES, "packet")

    def __init__(self, cir: ArrayLike, **columns: ArrayLike | None) -> None:
        cir = checked_cir(cir)
        given = {name: values for name, values in columns.items() if values is not None}
        if "sample_rate_hz" not in given:
            raise UserError("'sample_rate_hz' is missing: give the rate of the CIR's taps.")
        checked = {
            name: checked_column(name, values, len(cir))
            for name, values in ({"n_taps": cir.shape[1]} | given).items()
        }
        if unwanted := checked.keys() - self._NAMES:
            raise UserError(f"{type(self).__name__} cannot hold {', '.join(sorted(unwanted))}.")
        if (checked["n_taps"] > cir.shape[1]).any():
            raise UserError(f"'n_taps' exceeds the {cir.shape[1]} taps that 'cir' has.")
        if (checked.get("bandwidth_hz", 0) > _ROUNDING * checked["sample_rate_hz"]).any():
            raise UserError("'bandwidth_hz' exceeds 'sample_rate_hz', which is all that taps hold.")
        vars(self).update(dict.fromkeys(self._NAMES) | checked, cir=cir)

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only: use .replace({name}=...).")

    def __len__(self) -> int:
        return len(self.cir)

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows by taps. With a shape, scikit-learn's splitters index rows as they do an array."""
        return self.cir.shape

    @property
    def columns(self) -> Mapping[str, Array]:
        """The columns that are known, by name."""
        known = {name: vars(self)[name] for name in self._NAMES if vars(self)[name] is not None}
        return MappingProxyType(known)

    @property
    def has_waveform_features(self) -> bool:
        return all(name in self.columns for name in WAVEFORM_FEATURES)


def select(arrays: Mapping[str, Array], rows: RowIndex) -> dict[str, Array]:
    """The chosen rows of each array. One row stays a table of one row."""
    if isinstance(rows, tuple) and rows[1:] == (...,):  # as scikit-learn asks for them
        rows = rows[0]
    index = [rows] if isinstance(rows, int | np.integer) else rows
    return {name: values[index] for name, values in arrays.items()}
