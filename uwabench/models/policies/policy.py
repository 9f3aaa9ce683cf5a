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
    """The reports that have come back on one link, oldest first, as `Policy.choose` is given them.

    `len(history)` is the number of reports. It is 0 until the first one has come back.

    Parameters
    ----------
    mode
        The mode in which each reported frame was sent, with shape (reports,).
    delivered
        Whether each of those frames was delivered, with shape (reports,).
    X
        An `Inputs` with the CIR of each of those frames, or None if there is no report yet.
    age_s
        How many seconds before the present frame each was sent, with shape (reports,).
    rate_bps
        The goodput of each mode in bit/s if no frame fails, with shape (modes,).

    Examples
    --------
    >>> history = uwabench.History(
    ...     mode=np.array([0, 1]),
    ...     delivered=np.array([True, False]),
    ...     X=None,
    ...     age_s=np.array([4.0, 2.0]),
    ...     rate_bps=np.array([1500.0, 3000.0]),
    ... )
    >>> len(history), history.mode[history.delivered]
    (2, array([0]))
    """

    mode: Ints
    delivered: Bools
    X: Inputs | None
    age_s: Floats
    rate_bps: Floats

    def __len__(self) -> int:
        return len(self.mode)


class Policy:
    """The base class of a policy, which chooses each frame's mode in the suite `adaptation`.

    Write `choose`, and also `fit` if the policy learns. Each test episode gets its own copy of the
    fitted policy, so a policy may keep any state in its attributes.

    Examples
    --------
    >>> class StepUp(uwabench.Policy):
    ...     def choose(self, history):
    ...         return 1 if len(history) and history.delivered[-1] else 0
    >>> board = uwabench.run("adaptation", models=StepUp)  # doctest: +SKIP
    """

    def fit(self, episodes: Episodes) -> None:
        """Learn from the training episodes. By default this does nothing.

        Parameters
        ----------
        episodes
            The `Episodes`, in which the outcome of every mode is known for every frame.
        """

    def choose(self, history: History) -> int:
        """Choose the mode of the next frame.

        Parameters
        ----------
        history
            The `History` of this link so far.

        Returns
        -------
        mode
            An index into `history.rate_bps`.
        """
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
