"""A task: folds, each of which says what a model trains on and what it is tested on."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from uwabench.cirs.inputs import Extras, is_combined, joined_extras, other_hydrophones
from uwabench.tasks.families import HISTORY, HYDROPHONES, MAX_UNITS, TaskSpec
from uwadata.arrays import Array, Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.provenance import digest

# Raised by any change to how models are fitted or scored, which retires cached and shipped results.
PROTOCOL_VERSION = 1
MIN_UNITS = 5
MIN_PACKETS_A_UNIT = 2
BLOCKS_A_STAND_IN_PACKET = 20


@dataclass(frozen=True, eq=False)
class TaskData:
    """A dataset as the benchmark sees it: named, labelled, and cut into runs of packets.

    `packet` counts from 0 in order of time. `unit` names each row's run of packets, which splits
    keep whole and the bootstrap resamples. Only data from the same weather share unit numbers.
    """

    name: str
    data: Dataset
    identity: str
    packet: Ints
    unit: Ints
    row: Ints  # of each label, in the dataset that the user knows
    oracle: Callable[[], Floats] | None = None  # a call, because the redraws are dear
    last_ber: Floats | None = None
    history: Callable[[Ints], Extras] | None = None  # of the given rows
    shows_hydrophones: bool = False  # even where the receiver does not combine them

    @classmethod
    def of(cls, name: str, data: Dataset, weather: str | None = None) -> "TaskData":
        """`weather` names what the packets' conditions were drawn from, if others share it."""
        if data.ber is None or len(data) == 0:
            raise UserError(f"'{name}' has no BER labels, so nothing can be scored on it.")
        packet = _packets_in_time_order(data)
        first_unit = int(digest(weather or data.identity)[:12], 16) * MAX_UNITS
        stored = data.ber_oracle
        oracle = None if stored is None else stored.copy
        unit, row = first_unit + _runs(packet), np.arange(len(data))
        return cls(name, data, data.identity, packet, unit, row, oracle)

    @property
    def ber(self) -> Floats:
        return self.data.columns["ber"]

    @property
    def extra_inputs(self) -> set[str]:
        """What a model may ask to find inside each row."""
        offers = {
            HISTORY: self.history,
            HYDROPHONES: self.shows_hydrophones or is_combined(self.data),
        }
        return {name for name, is_offered in offers.items() if is_offered}

    def altered(self, change: str, data: Dataset) -> "TaskData":
        """The same packets with other values, made from these by the named `change`."""
        return replace(self, data=data, identity=digest(self.identity, change))

    @cached_property
    def row_hashes(self) -> Array:
        """Equal for equal CIRs, however they are padded, and 0 for an empty one."""
        words = np.ascontiguousarray(self.data.cir).view(np.uint64)
        odd = 2 * np.arange(words.shape[1], dtype=np.uint64) + np.uint64(1)
        return np.asarray(words @ (odd * np.uint64(0x9E3779B97F4A7C15)))

    @cached_property
    def packet_statistics(self) -> Floats:
        """Each packet's mean BER and CIR energy (dB), by which other machines know these data."""
        energy = np.square(np.abs(self.data.cir), dtype=np.float64).sum(axis=1)
        means = pd.DataFrame({"ber": self.ber, "energy": energy}).groupby(self.packet).mean()
        return np.column_stack([means["ber"], 10 * np.log10(means["energy"] + 1e-300)])


@dataclass(frozen=True, eq=False)
class Subset:
    """Some rows of a dataset. They are copied out only when a model needs them."""

    source: TaskData
    rows: Ints

    @classmethod
    def whole(cls, source: TaskData) -> "Subset":
        return cls(source, np.arange(len(source.data)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def data(self) -> Dataset:
        return self.source.data[self.rows]

    def extras(self, wanted: Collection[str]) -> Extras:
        """Those of the `wanted` extra inputs that the data offer."""
        source, offered = self.source, self.source.extra_inputs.intersection(wanted)
        past = source.history(self.rows) if source.history and HISTORY in offered else {}
        return past | (other_hydrophones(source.data, self.rows) if HYDROPHONES in offered else {})

    def column(self, name: str) -> Floats:
        return self.source.data.columns[name][self.rows]

    @property
    def packet(self) -> Ints:
        return self.source.packet[self.rows]

    @cached_property
    def identity(self) -> str:
        """The same on every machine."""
        rows = hashlib.sha256(self.rows.astype("<i8").tobytes()).hexdigest()
        return digest(self.source.identity, rows)

    @cached_property
    def checksum(self) -> str:
        """The same only where every value is."""
        return digest(self.identity, self.source.data.checksum)

    def of_packets(self, packets: Ints) -> "Subset":
        return Subset(self.source, self.rows[np.isin(self.packet, packets)])


def extras_of(parts: Sequence[Subset], wanted: Collection[str]) -> Extras:
    return joined_extras([(len(part), part.extras(wanted)) for part in parts])


@dataclass(frozen=True, eq=False)
class Fold:
    """`shots` are labelled rows of the target, for a model's `adapt` or else for its `fit`."""

    train: tuple[Subset, ...]
    test: Subset
    shots: Subset | None = None
    trained_range: tuple[float, float] | None = None  # of the key that a stress test shifts

    @property
    def labelled(self) -> tuple[Subset, ...]:
        return (*self.train, self.shots) if self.shots else self.train

    @property
    def parts(self) -> tuple[Subset, ...]:
        return (*self.labelled, self.test)

    def shuffle(self) -> Ints:
        """The order in which a model is shown the test rows, so that neighbours tell it nothing."""
        return np.random.RandomState(1).permutation(len(self.test))

    def shuffled_test(self) -> Subset:
        return Subset(self.test.source, self.test.rows[self.shuffle()])


@dataclass(frozen=True, eq=False)
class Task:
    """Every fold tests rows of one dataset. A task's rows are those of its folds, end to end."""

    spec: TaskSpec
    folds: tuple[Fold, ...]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def tested_on(self) -> TaskData:
        return self.folds[0].test.source

    @cached_property
    def tested(self) -> Subset:
        return Subset(self.tested_on, np.concatenate([fold.test.rows for fold in self.folds]))

    @cached_property
    def sources(self) -> list[TaskData]:
        """What is tested on, then whatever else is trained on."""
        trained = [part.source for fold in self.folds for part in fold.labelled]
        return list(dict.fromkeys([self.tested_on, *trained]))

    @cached_property
    def identity(self) -> str:
        parts = [[part.identity for part in fold.parts] for fold in self.folds]
        # The usual target goes unsaid, so that stored results stay comparable.
        return digest(PROTOCOL_VERSION, parts, *{self.spec.target} - {"ber"})


def _packets_in_time_order(data: Dataset) -> Ints:
    time_s = np.zeros(len(data)) if data.time_s is None else data.time_s
    packet = _stand_in_packets(data) if data.packet is None else data.packet
    start_s = pd.Series(time_s).groupby(packet).min()
    rank = np.argsort(np.argsort(start_s.to_numpy(), kind="stable"))
    return rank[start_s.index.get_indexer(pd.Index(packet))]


def _stand_in_packets(data: Dataset) -> Ints:
    """Runs of blocks, each with all its hydrophones, even where a file lists those one by one."""
    rows = pd.DataFrame({"hydrophone": data.columns.get("hydrophone", np.zeros(len(data)))})
    when = rows.groupby("hydrophone").cumcount().to_numpy() if data.time_s is None else data.time_s
    moments, block = np.unique(when, return_inverse=True)
    return np.asarray(block // np.clip(len(moments) // MIN_UNITS, 1, BLOCKS_A_STAND_IN_PACKET))


def _runs(packet: Ints) -> Ints:
    n_packets = int(packet.max()) + 1
    n_units = min(n_packets, MAX_UNITS, max(MIN_UNITS, n_packets // MIN_PACKETS_A_UNIT))
    return np.asarray(packet * n_units // n_packets)
