"""Where a dataset came from."""

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields
from typing import Literal, get_args

from uwadata.errors import unknown_name

Kind = Literal["simulated", "replayed", "measured"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Provenance:
    """Where a dataset came from and, if it was generated, all that is needed to generate it again.

    For data of your own, give the first two fields. uwabench fills in the others.

    Parameters
    ----------
    kind
        "measured" for a real link, "replayed" for a simulated waveform that was sent through a
        recorded channel, or "simulated". Every file and every report states it.
    description
        A line of text for people to read.
    recipe
        Every setting of generated data, as JSON.
    seed
        The seed of their random draws.
    simulator_version
        The version of the simulator that made them.
    recipe_identity
        A hash that names the recipe, whatever keys a later release adds to it.
    drawn_from
        For a selection or a mixture of generated data, keys to its random draws and recordings,
        with spaces between them. They keep the same draws from being on both sides of a split.

    Examples
    --------
    >>> uwabench.Provenance("measured", "The harbour, in May").kind
    'measured'
    """

    kind: Kind
    description: str = ""
    recipe: str | None = None
    seed: int | None = None
    simulator_version: int | None = None
    recipe_identity: str | None = None
    drawn_from: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown_name("kind of data", self.kind, KINDS)

    def stated(self) -> dict[str, object]:
        """The fields that have a value, as a file stores them."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def derived(self) -> "Provenance":
        """For a selection or an altered copy, which the recipe no longer reproduces."""
        return Provenance(self.kind, self.description, drawn_from=" ".join(self.draws) or None)

    @property
    def draws(self) -> list[str]:
        """Keys to the random draws and the recordings that generated data came from, if known.

        Version 1 keyed a simulation's draws by its description, and a replay's by its seed alone.
        """
        try:
            recipe = dict(json.loads(self.recipe or ""))
        except (ValueError, TypeError):  # there is none, or it is another program's
            recipe = {}
        if "modem" not in recipe:
            return (self.drawn_from or "").split()
        if self.kind == "simulated":
            return [digest(recipe.get("draws", self.description), self.seed)]
        if "recording" in recipe:
            return [recipe["recording"]]
        return [digest(recipe.get("channel")), digest(self.seed)]


PROVENANCE_FIELDS = tuple(field.name for field in fields(Provenance))


def digest(*things: object) -> str:
    """A short hash of plain values, the same on every machine."""
    return hashlib.sha256(json.dumps(things).encode()).hexdigest()[:24]


def mixed(parts: Sequence[Provenance]) -> Provenance:
    """That of a mixture."""
    draws = " ".join(sorted({key for part in parts for key in part.draws}))
    return Provenance(least_real(part.kind for part in parts), drawn_from=draws or None)


def least_real(kinds: Iterable[Kind]) -> Kind:
    """The kind of a mixture: one simulated row is enough to stop it passing for measured."""
    return min(kinds, key=KINDS.index)
