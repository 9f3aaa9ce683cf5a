"""Where a dataset came from."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Literal, get_args

from uwadata.errors import unknown_name

Kind = Literal["simulated", "replayed", "measured"]
KINDS: tuple[Kind, ...] = get_args(Kind)


@dataclass(frozen=True)
class Provenance:
    """A dataset's kind and, if it was generated, all that is needed to generate it again."""

    kind: Kind
    description: str = ""
    recipe: str | None = None  # JSON
    seed: int | None = None
    simulator_version: int | None = None
    recipe_identity: str | None = None  # names the recipe, whatever keys later releases add to it

    def __post_init__(self) -> None:
        if self.kind not in KINDS:
            raise unknown_name("kind of data", self.kind, KINDS)

    def stated(self) -> dict[str, object]:
        """The fields that have a value, as a file stores them."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def derived(self) -> "Provenance":
        """For a selection or an altered copy, which the recipe no longer reproduces."""
        return Provenance(self.kind, self.description)


PROVENANCE_FIELDS = tuple(field.name for field in fields(Provenance))


def digest(*things: object) -> str:
    """A short hash of plain values, the same on every machine."""
    return hashlib.sha256(json.dumps(things).encode()).hexdigest()[:24]


def least_real(kinds: Iterable[Kind]) -> Kind:
    """The kind of a mixture: one simulated row is enough to stop it passing for measured."""
    return min(kinds, key=KINDS.index)
