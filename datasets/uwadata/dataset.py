"""The Dataset, with one row for each OFDM block and hydrophone, and its columns' attributes."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from uwadata.arrays import Array, Complexes, Floats, Ints
from uwadata.columns import (
    COLUMNS,
    LINK_FACTS,
    NO_NOISE_LACKING,
    USUAL_RECEIVER,
    WAVEFORM_FEATURES,
    checked_cir,
    checked_column,
    one_per_row,
)
from uwadata.errors import UserError
from uwadata.provenance import Provenance, digest, mixed

RowIndex = int | slice | Sequence[int] | Array
_ROUNDING = 1.001  # such as 9766 Hz for 9765.625
# Fixed for good, so that a column that a later release adds to the same data cannot rename them.
_IDENTIFYING = (
    *("ber", "n_errors", "ber_oracle", "packet", "block", "hydrophone", "time_s"),
    *("sample_rate_hz", "n_taps", "carrier_hz", "n_pilots", "equaliser_taps", "n_bits"),
    *("bits_per_symbol", "probe_bandwidth_hz", "probe_duration_s"),
    *("time_snr_db", "pilot_snr_db", "rms_delay_spread_s"),
)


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
    estimate_age_s: Floats | None
    sparse_estimator: Ints | None
    banded_depth: Ints | None
    n_combined: Ints | None
    code_rate: Floats | None
    bandwidth_hz: Floats | None
    link_snr_db: Floats | None
    link_sir_db: Floats | None
    erased_noise_power: Floats | None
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


class Dataset(Rows):
    """Channel impulse responses (CIRs), with their link's facts and, where known, their labels.

    There is one row for each OFDM block and hydrophone. Each column is an attribute of shape
    (rows,), or None where it is unknown. A dataset is read-only: `data[rows]` selects rows by a
    number, a slice, a list or a mask, and `replace` changes columns.

    Parameters
    ----------
    cir
        The CIRs at complex baseband, of shape (rows, taps). They are stored as complex64. An array
        that already has its stored type is shared and not copied, here and in the columns.
    provenance
        Where the data came from, and whether they are measured, replayed or simulated.
    conditions
        Further numbers by name, such as `wind_m_s`, each of shape (rows,). They serve to slice
        results, and no model sees them.
    **columns
        Each has the shape (rows,), or is one value that stands for every row. `sample_rate_hz`,
        the rate of the taps, is required. The label is `ber`, a fraction. Rows with the same
        `packet` stay on one side of a split. The manual's page on datasets lists the other names.

    Attributes
    ----------
    shape
        The shape of `cir`, which is (rows, taps).
    columns
        The columns that are known, by name.
    identity
        A hash that names these data on any machine and in any later release. Two results are
        comparable only if their data have the same one.

    Examples
    --------
    >>> made_up = uwabench.Provenance("simulated", "Three single paths")
    >>> data = uwabench.Dataset(
    ...     np.eye(3, 64), ber=[0.0, 0.02, 0.3], sample_rate_hz=8000, provenance=made_up
    ... )
    >>> data[data.ber < 0.1]
    <Dataset: 2 simulated rows of 64 taps>
    >>> list(data.columns)
    ['ber', 'sample_rate_hz', 'n_taps']
    """

    ber: Floats | None
    n_errors: Ints | None
    ber_oracle: Floats | None
    decoded_ber: Floats | None
    block_failed: Ints | None
    block: Ints | None
    hydrophone: Ints | None
    time_s: Floats | None
    conditions: Mapping[str, Floats]
    provenance: Provenance

    _NAMES = tuple(COLUMNS)

    def __init__(
        self,
        cir: ArrayLike,
        *,
        provenance: Provenance,
        conditions: Mapping[str, ArrayLike] | None = None,
        **columns: ArrayLike | None,
    ) -> None:
        if not isinstance(provenance, Provenance):
            raise UserError("'provenance' must be a Provenance, such as Provenance('measured').")
        super().__init__(cir, **columns)
        per_row = {
            name: one_per_row(name, values, len(self)).astype(np.float64, copy=False)
            for name, values in (conditions or {}).items()
        }
        vars(self).update(provenance=provenance, conditions=per_row)

    def __repr__(self) -> str:
        return f"<Dataset: {len(self)} {self.provenance.kind} rows of {self.cir.shape[1]} taps>"

    def __getitem__(self, rows: RowIndex) -> "Dataset":
        arrays: dict[str, Any] = select({"cir": self.cir, **self.columns}, rows)
        return self.replace(conditions=select(self.conditions, rows), **arrays)

    def replace(self, **changes: Any) -> "Dataset":
        """Return a copy in which some columns have other values.

        The copy keeps its kind and description. It loses any recipe, which no longer makes it.

        Parameters
        ----------
        **changes
            Any of the arguments of `Dataset`. None drops a column.

        Returns
        -------
        Dataset
            The copy, which shares its unchanged arrays with this dataset.

        Examples
        --------
        >>> made_up = uwabench.Provenance("simulated")
        >>> data = uwabench.Dataset(np.eye(2, 64), sample_rate_hz=8000, provenance=made_up)
        >>> data.replace(ber=[0.1, 0.2]).ber
        array([0.1, 0.2])
        """
        kept = {"cir": self.cir, "conditions": self.conditions, **self.columns}
        return Dataset(**{**kept, "provenance": self.provenance.derived(), **changes})

    @cached_property
    def checksum(self) -> str:
        """A hash of every value that a model or a score can depend on."""
        return self._hash(self.columns)

    @cached_property
    def identity(self) -> str:
        """What names these data on any machine, and in any later release.

        Rounding differs between machines, so simulated data go by their recipe and not their bits.
        So do the public recordings that uwabench decodes, which have a `recipe_identity`.
        """
        source = self.provenance
        if source.kind == "measured" and source.recipe_identity:
            return source.recipe_identity[:16]
        if source.kind != "simulated" or source.recipe is None:
            return self._hash(name for name in _IDENTIFYING if name in self.columns)
        recipe = source.recipe_identity or source.recipe
        return digest(recipe, source.seed, source.simulator_version)[:16]

    def _hash(self, columns: Iterable[str]) -> str:
        sha = hashlib.sha256(f"{self.provenance.kind} {self.cir.shape}".encode())
        for name in ("cir", *columns):
            sha.update(name.encode())
            sha.update(np.ascontiguousarray(getattr(self, name)).data)
        return sha.hexdigest()[:16]


def concatenate(datasets: Sequence[Dataset], *, renumber_packets: bool = True) -> Dataset:
    """Join the rows of several datasets.

    Shorter CIRs are padded with zeros. A column or a condition is kept if all the datasets have it.
    So is one that describes the receiver or the CIR's form, which gets its usual value where it is
    absent. The result has the least real kind among the parts, so one simulated row is enough to
    make it simulated.

    Parameters
    ----------
    datasets
        The parts, in order.
    renumber_packets
        If true, packets are numbered afresh, so that those of different datasets stay distinct.
        Where only some datasets state packets, each row of the others counts as a packet. Slices of
        one dataset, and data from the same random draws or recording, keep their numbers, as they
        share packets. Pass False for other parts in which equal numbers mean the same transmission.

    Returns
    -------
    Dataset
        Its `cir` has the shape (all the rows, taps of the longest CIR).

    Examples
    --------
    >>> facts = {"sample_rate_hz": 8000, "provenance": uwabench.Provenance("simulated")}
    >>> short = uwabench.Dataset(np.eye(2, 64), packet=[0, 1], **facts)
    >>> long = uwabench.Dataset(np.eye(2, 128), packet=[0, 0], **facts)
    >>> both = uwabench.concatenate([short, long])
    >>> both.shape, both.packet.tolist(), both.n_taps.tolist()
    ((4, 128), [0, 1, 2, 2], [64, 64, 128, 128])
    """
    if not datasets:
        raise UserError("There are no datasets to concatenate.")
    width = max(data.cir.shape[1] for data in datasets)
    cir = np.concatenate([np.pad(d.cir, ((0, 0), (0, width - d.cir.shape[1]))) for d in datasets])
    columns = _join(_with_forms(datasets))
    knows_packets = any(data.packet is not None for data in datasets)
    if renumber_packets and knows_packets and not _share_packets(datasets, columns):
        columns["packet"] = _distinct_packets(datasets)
    return Dataset(
        cir,
        provenance=mixed([data.provenance for data in datasets]),
        conditions=_join([data.conditions for data in datasets]),
        **columns,
    )


def _with_forms(datasets: Sequence[Dataset]) -> list[dict[str, Array]]:
    """Their columns. One that says how some rows differ from the usual must not be lost."""
    tables = [dict(data.columns) for data in datasets]
    stated = {name for table in tables for name in table}
    for data, table in zip(datasets, tables, strict=True):
        if "bandwidth_hz" in stated:
            table.setdefault("bandwidth_hz", data.sample_rate_hz)
        for name, usual in (NO_NOISE_LACKING | USUAL_RECEIVER).items():
            if name in stated:
                table.setdefault(name, np.full(len(data), usual))
    return tables


def _join(tables: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    shared = [name for name in tables[0] if all(name in table for table in tables)]
    return {name: np.concatenate([table[name] for table in tables]) for name in shared}


def _share_packets(datasets: Sequence[Dataset], columns: Mapping[str, Array]) -> bool:
    return _are_slices_of_one(datasets, columns) or _are_drawn_alike(datasets, columns)


def _are_slices_of_one(datasets: Sequence[Dataset], columns: Mapping[str, Array]) -> bool:
    """Whether they are described alike, and no two rows are the same block on one hydrophone."""
    place = [columns[name] for name in ("packet", "block", "hydrophone") if name in columns]
    if len(place) < 3 or len({data.provenance.derived() for data in datasets}) > 1:
        return False
    return len(np.unique(np.transpose(place), axis=0)) == len(place[0])


def _are_drawn_alike(datasets: Sequence[Dataset], columns: Mapping[str, Array]) -> bool:
    """Whether a packet's number means the same draws, or one stretch of a recording, in all."""
    draws = {tuple(data.provenance.draws[:1]) for data in datasets}
    place = [columns[name] for name in ("packet", "block", "time_s") if name in columns]
    if len(place) < 3 or len(draws) > 1 or () in draws:
        return False
    if datasets[0].provenance.kind == "simulated":
        return all(len(data.provenance.draws) == 1 for data in datasets)
    return len(np.unique(place, axis=1).T) == len(np.unique(place[:2], axis=1).T)


def _distinct_packets(datasets: Sequence[Dataset]) -> Ints:
    numbers, first = [], 0
    for data in datasets:
        packet = np.arange(len(data)) if data.packet is None else data.packet
        distinct, rank = np.unique(packet, return_inverse=True)
        numbers.append(first + rank)
        first += len(distinct)
    return np.concatenate(numbers)
