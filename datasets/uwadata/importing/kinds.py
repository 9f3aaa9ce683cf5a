"""What a file says of where its data came from, so that no simulation passes for measured."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from uwadata.errors import UserError
from uwadata.formats.storage import FORMAT, NOTES, check_version, noted_provenance
from uwadata.formats.variables import Variable
from uwadata.importing import names
from uwadata.importing.options import ImportOptions, listed
from uwadata.provenance import KINDS, Provenance

_SIGNS_OF_SIMULATION = ("ber_oracle", "recipe", "simulator_version", "simulated", "is_simulated")


def own_metadata(variables: Sequence[Variable]) -> dict[str, Any]:
    """What uwabench noted in a file that it wrote. Empty for any other file."""
    stated = {v.name: v.read().item() for v in variables if v.name in NOTES and v.size == 1}
    if stated.get("format") != FORMAT:
        return {}
    check_version(stated)
    return stated


def provenance_of(
    variables: Sequence[Variable], own: Mapping[str, Any], options: ImportOptions
) -> Provenance:
    called_kind = [v for v in variables if names.is_called(v, "kind")]
    stated = {w.strip().lower() for v in called_kind if v.is_text for w in np.unique(v.read())}
    stated |= {f"unreadable ({v.unreadable})" for v in called_kind if v.unreadable}
    kind = next((kind for kind in KINDS if kind in stated), None)
    if kind and options.kind and KINDS.index(options.kind) > KINDS.index(kind):
        raise UserError(f"it says that its data are {kind}, so they cannot be {options.kind}.")
    if (stated - set(KINDS) or (own and not kind)) and not options.kind:
        raise _kind_question(f"its 'kind' is {listed(sorted(stated)) or 'missing'}")
    signs = [v for v in variables if _suggests_simulation(v)]
    if signs and not (kind or options.kind):
        raise _kind_question(f"it states no kind, and {signs[0]} suggests a simulation")
    return noted_provenance({**own, "kind": options.kind or kind or "measured"})


def _suggests_simulation(variable: Variable) -> bool:
    is_named = any(names.is_called(variable, name) for name in _SIGNS_OF_SIMULATION)
    return is_named and (not variable.is_number or bool(variable.read().item()))


def _kind_question(doubt: str) -> UserError:
    return UserError(f"{doubt}. Say which it is with --kind: {', '.join(KINDS)}.")
