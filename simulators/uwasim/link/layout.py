"""When each part of a packet is sent."""

from typing import NamedTuple

import numpy as np

from uwadata.arrays import Ints


class Layout(NamedTuple):
    """Times in samples at the modem's bandwidth, from the start of the first preamble.

    A block is `symbol_samples` long. Its guard comes before it as a prefix, or else after it.
    """

    preambles: tuple[float, ...]  # the start of each, with those that follow the blocks
    preamble_samples: int
    blocks: tuple[float, ...]  # the start of each, after any prefix; training blocks too
    symbol_samples: int
    prefix: float
    period: float  # from one block to the next

    @property
    def leading(self) -> tuple[float, ...]:
        """The preambles that come before the blocks."""
        return tuple(start for start in self.preambles if start < self.blocks[0])

    @property
    def closing(self) -> tuple[float, ...]:
        """The postambles."""
        return self.preambles[len(self.leading) :]

    @property
    def end(self) -> float:
        last_block_end = self.blocks[-1] - self.prefix + self.period
        return max(last_block_end, self.preambles[-1] + self.preamble_samples)

    @property
    def bursts(self) -> Ints:
        """Where each preamble and block starts and stops, as (burst, end). The rest is silent."""
        preambles = np.add.outer(self.preambles, [0, self.preamble_samples])
        blocks = np.add.outer(self.blocks, [-self.prefix, self.symbol_samples])
        return np.concatenate([preambles, blocks]).round().astype(int)
