"""What a user subclasses to write a policy, and what that policy is shown."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from uwabench.cirs.inputs import Inputs
from uwabench.models.policies.playing import Links, Reports
from uwabench.tasks.episodes import Episodes
from uwadata.arrays import Bools, Floats, Ints
from uwadata.errors import UserError


@dataclass(frozen=True)
class History:
    """What has come back on one link, with one value for each reported frame, oldest first.

    `mode` is what was sent, `delivered` its acknowledgement, `X` its CIR, and `age_s` how long
    before the present frame it was sent. `X` is None until the first report. `rate_bps` has one
    value for each mode: the goodput that it gives if no frame fails.
    """

    mode: Ints
    delivered: Bools
    X: Inputs | None
    age_s: Floats
    rate_bps: Floats

    def __len__(self) -> int:
        return len(self.mode)


class Policy:
    """The base of a policy for the suite `adaptation`. Write `choose`, and `fit` if it learns.

    >>> class StepUp(Policy):
    ...     def choose(self, history):
    ...         return 1 if len(history) and history.delivered[-1] else 0

    Each test episode gets a copy of the fitted policy, which may keep any state in itself.
    """

    def fit(self, episodes: Episodes) -> None:
        """Learn from the training episodes, in which every mode's outcome is known."""

    def choose(self, history: History) -> int:
        """The mode of the next frame, as an index into `history.rate_bps`."""
        raise UserError(f"The policy {type(self).__name__} needs a method choose(history).")

    def predict(self, X: Inputs) -> Any:
        raise UserError("A policy predicts no BER. Run it with: uwabench run adaptation")

    def play_links(self, links: Links) -> None:
        """Send every frame of every link. The built-in policies do so for all links at once."""
        players = [copy.deepcopy(self) for _ in range(len(links))]
        heard: list[list[Reports]] = [[] for _ in players]
        for frame in range(links.n_frames):
            histories = (_history(links, link, frame, heard[link]) for link in range(len(links)))
            reports = links.send(np.array([*map(_choice, players, histories)]))
            for place, link in enumerate(reports.link):
                heard[link].append(Reports._make(values[[place]] for values in reports))


def _history(links: Links, link: int, frame: int, heard: Sequence[Reports]) -> History:
    mode = np.array([report.mode[0] for report in heard], int)
    delivered = np.array([report.delivered[0] for report in heard], bool)
    age_s = (frame - np.arange(len(heard))) * links.interval_s[link]
    X = None
    if rows := [report.seen for report in heard]:
        names = ("cir", *rows[0].columns)
        X = Inputs(**{name: np.concatenate([getattr(r, name) for r in rows]) for name in names})
    return History(mode, delivered, X, age_s, links.rate_bps[link].copy())


def _choice(policy: Policy, history: History) -> int:
    mode, n_modes = policy.choose(history), len(history.rate_bps)
    if not isinstance(mode, int | np.integer) or not 0 <= mode < n_modes:
        raise UserError(f"choose must return a whole number from 0 to {n_modes - 1}, not {mode!r}.")
    return int(mode)
