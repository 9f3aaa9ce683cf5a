"""A few rows of a packet, sent to many places at once: what makes a map quick to simulate."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from uwadata.arrays import Complexes
from uwasim.campaigns.crossing import Crossing
from uwasim.campaigns.echoes import SplitChannel
from uwasim.link.modem import Modem
from uwasim.link.modes import Mode, send_modes
from uwasim.link.noise import NoiseSource
from uwasim.link.reception import Reception
from uwasim.link.stream import Channel, Clock, Starts, Stream
from uwasim.link.waveform import random_bits, transmit

ROWS_SENT = 3  # a packet's rows fare alike, so more of them would tell little that is new
_LONGEST_PAUSE_S = 10.0  # that a modem allows


@dataclass(frozen=True)
class Excerpt:
    """`ROWS_SENT` rows of the `whole` packet, as a `modem` that is silent in place of the others.

    The preambles stay where they were, so the receiver synchronises as on the whole packet.
    """

    whole: Modem
    modem: Modem

    @classmethod
    def at(cls, quantile: float, whole: Modem) -> "Excerpt":
        """The rows this far through the packet. Without a postamble, synchronising takes all."""
        if (n_left_out := whole.n_rows - ROWS_SENT) <= 0 or not whole.postambles:
            return cls(whole, whole)
        row_s, n_before = whole.blocks_s / whole.n_rows, int(quantile * (n_left_out + 1))
        pause_s = whole.period_s if whole.pause_s is None else whole.pause_s
        closing_s = pause_s if whole.closing_pause_s is None else whole.closing_pause_s
        update = {
            "blocks": ROWS_SENT * whole.blocks_a_row,
            "pause_s": min(pause_s + n_before * row_s, _LONGEST_PAUSE_S),
            "closing_pause_s": min(closing_s + (n_left_out - n_before) * row_s, _LONGEST_PAUSE_S),
        }
        return cls(whole, whole.model_copy(update=update))

    @property
    def counted(self) -> slice:
        """The rows that fare as in the whole packet. The first is sent only for its echoes."""
        return slice(int(self.modem is not self.whole), None)

    def send(
        self, crossings: Sequence[Crossing], modes: Sequence[Mode], rng: np.random.Generator
    ) -> list[Reception]:
        """As `send_modes`. Several `crossings`, each to one hydrophone, count as an array."""
        packet = transmit(random_bits(rng, self.whole), self.whole)
        channels = [self._carrying(SplitChannel.of(each.channel, packet)) for each in crossings]
        if len(crossings) == 1:
            return send_modes(channels[0], self.modem, crossings[0].noise, rng, modes=modes)
        together = _SideBySide(channels, crossings[0].noise)
        return send_modes(together, self.modem, together, rng, modes=modes)

    def _carrying(self, channel: SplitChannel) -> Channel:
        """The near paths carry the excerpt, while the echoes stay those of a whole packet."""
        return replace(channel, near=replace(channel.near, modem=self.modem))


@dataclass(frozen=True)
class _SideBySide:
    """Channels to one hydrophone each, as if to one array, which a receiver decodes far faster."""

    channels: Sequence[Channel]
    noise: NoiseSource
    _split: dict[Clock, list[Clock]] = field(default_factory=dict)

    def receive(self, sent: Complexes) -> Stream:
        streams = [channel.receive(sent) for channel in self.channels]

        def read(clock: Clock, starts: Starts, n_samples: int) -> Complexes:
            pairs = zip(streams, self._clocks(clock), strict=True)
            return np.concatenate([stream(own, starts, n_samples) for stream, own in pairs])

        return read

    def draw(self, rng: np.random.Generator, shape: tuple[int, int, int]) -> Complexes:
        """Each has noise of its own, whereas one snap of a shrimp would reach a whole array."""
        return np.concatenate([self.noise.draw(rng, (1, *shape[1:])) for _ in self.channels])

    def _clocks(self, clock: Clock) -> list[Clock]:
        """Each channel's. They are kept, as a channel reuses its work only for the same clock."""
        if clock not in self._split:
            both = np.broadcast_arrays(clock.start_s, clock.stretch, np.empty(len(self.channels)))
            self._split[clock] = list(map(Clock, both[0], both[1]))
        return self._split[clock]
