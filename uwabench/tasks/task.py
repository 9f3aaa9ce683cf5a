"""A task: folds, each of which says what a model trains on and what it is tested on."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uwabench.tasks.source import Source
from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset
from uwadata.provenance import digest

# Raised by any change to how models are fitted or scored, which retires cached and shipped results.
PROTOCOL_VERSION = 1


@dataclass(frozen=True, eq=False)
class Part:
    """Some rows of a source. They are copied out only when a model needs them."""

    source: Source
    rows: Ints

    @classmethod
    def whole(cls, source: Source) -> "Part":
        return cls(source, np.arange(len(source.data)))

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def data(self) -> Dataset:
        return self.source.data[self.rows]

    @property
    def ber(self) -> Floats:
        return self.source.ber[self.rows]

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

    def of_packets(self, packets: Ints) -> "Part":
        return Part(self.source, self.rows[np.isin(self.packet, packets)])


@dataclass(frozen=True, eq=False)
class Fold:
    """`shots` are labelled rows of the target, for a model's `adapt` or else for its `fit`."""

    train: tuple[Part, ...]
    test: Part
    shots: Part | None = None

    @property
    def labelled(self) -> tuple[Part, ...]:
        return (*self.train, self.shots) if self.shots else self.train

    @property
    def parts(self) -> tuple[Part, ...]:
        return (*self.labelled, self.test)

    def shuffle(self) -> Ints:
        """The order in which a model is shown the test rows, so that neighbours tell it nothing."""
        return np.random.RandomState(1).permutation(len(self.test))


@dataclass(frozen=True, eq=False)
class Task:
    """Every fold tests rows of one source. A task's rows are those of its folds, end to end."""

    name: str
    folds: tuple[Fold, ...]

    @property
    def target(self) -> Source:
        return self.folds[0].test.source

    @cached_property
    def tested(self) -> Part:
        return Part(self.target, np.concatenate([fold.test.rows for fold in self.folds]))

    @cached_property
    def sources(self) -> list[Source]:
        """The target, then whatever else is trained on."""
        trained = [part.source for fold in self.folds for part in fold.labelled]
        return list(dict.fromkeys([self.target, *trained]))

    @cached_property
    def identity(self) -> str:
        parts = [[part.identity for part in fold.parts] for fold in self.folds]
        return digest(PROTOCOL_VERSION, parts)
