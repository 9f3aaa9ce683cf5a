"""Playing episodes: a referee holds the outcomes, and gives out only what has come back."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from uwabench.models.answers import Prediction
from uwabench.tasks.episodes import Episodes
from uwadata.arrays import Array, Bools, Floats, Ints


class Reports(NamedTuple):
    """The reports that have just come back, at most one on each link."""

    link: Ints
    mode: Ints
    delivered: Bools
    seen: Any  # the CIRs, or what a policy has made of them


@dataclass(frozen=True)
class Links:
    """All that a policy has of some links, which it plays side by side.

    `send` takes each link's mode for one frame, and gives what comes back before the next.
    """

    rate_bps: Floats  # (link, mode)
    lag: Ints
    interval_s: Floats
    n_frames: int
    send: Callable[[Ints], Reports]

    def __len__(self) -> int:
        return len(self.lag)

    def measured(self, measure: Callable[[Any], Floats]) -> "Links":
        """The same links, whose reports hold `measure` of each CIR."""

        def send(mode: Ints) -> Reports:
            reports = self.send(mode)
            return reports._replace(seen=measure(reports.seen)) if len(reports.link) else reports

        return replace(self, send=send)


@dataclass(frozen=True)
class Played(Prediction):
    """`frames` are each frame's `mode`, `goodput` and `failed`. A policy's `ber` is NaN."""

    frames: dict[str, Array] = field(default_factory=dict)


class Referee:
    """Link k plays the episode `episode[k]`. `seen` has what is reported of each of their rows."""

    def __init__(self, episodes: Episodes, seen: Any, episode: Ints | None = None) -> None:
        self._episodes, self._seen = episodes, seen
        self._episode = np.arange(len(episodes.lag)) if episode is None else episode
        self._modes = np.zeros((len(self._episode), episodes.n_frames), int)
        self._n_sent = 0

    @property
    def links(self) -> Links:
        each, played = self._episodes, self._episode
        facts = (each.rate_bps[played], each.lag[played], each.interval_s[played])
        return Links(*facts, each.n_frames, self.send)

    def send(self, mode: Ints) -> Reports:
        self._modes[:, self._n_sent] = mode
        self._n_sent += 1
        frame = self._n_sent - self._episodes.lag[self._episode]
        link = np.flatnonzero(frame >= 0)
        place = (self._episode[link], frame[link], self._modes[link, frame[link]])
        delivered = self._episodes.delivered
        row = np.ravel_multi_index(place, delivered.shape)
        return Reports(link, place[2], delivered[place], self._seen[row])

    def frames(self) -> dict[str, Array]:
        """As in `Played`, once every frame has been sent."""
        if self._n_sent < self._episodes.n_frames:
            raise RuntimeError("The episodes are not over.")
        return outcomes(self._episodes, self._modes, self._episode)


def outcomes(episodes: Episodes, modes: Ints, episode: Ints) -> dict[str, Array]:
    """What comes of sending `modes`, with axes (link, frame), in these episodes."""
    delivered = episodes.delivered[episode[:, None], np.arange(episodes.n_frames), modes]
    goodput = delivered * episodes.rate_bps[episode[:, None], modes]
    return {
        "mode": modes.ravel().astype(np.int8),
        "goodput": goodput.ravel().astype(np.float32),
        "failed": ~delivered.ravel(),
    }


def hindsight(episodes: Episodes) -> Played:
    """Every frame in the fastest mode that is delivered, which no policy can beat."""
    modes = episodes.goodput.argmax(axis=-1)
    frames = outcomes(episodes, modes, np.arange(len(modes)))
    return Played(np.full(modes.size, np.nan), frames=frames)
