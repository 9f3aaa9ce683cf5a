"""Bit error rates from error counts, and the check that they are fractions."""

from collections.abc import Mapping

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError
from uwadata.importing.options import Decisions, ImportOptions

# Guessing every bit gives 0.5, so a link that is far worse may be in percent.
_WORSE_THAN_GUESSING = 0.6
_ROUNDING = 1e-3


def with_ber(columns: Mapping[str, Array], decisions: Decisions) -> dict[str, Array]:
    """`columns` with the BER that their error counts imply."""
    if "ber" in columns or "n_errors" not in columns:
        return dict(columns)
    if "n_bits" not in columns:
        raise UserError(
            "there are error counts, but not the number of bits that each is out of. "
            "Pass --bits with that number, or with the name of its variable."
        )
    if ((columns["n_errors"] > columns["n_bits"]) | (columns["n_bits"] <= 0)).any():
        raise UserError("some rows have more errors than bits. Check --errors and --bits.")
    decisions.add("The BER is the error count over the number of bits.")
    return {**columns, "ber": columns["n_errors"] / columns["n_bits"]}


def check_labels(columns: Mapping[str, Array], options: ImportOptions) -> None:
    """Refuse labels that do not look like fractions, or that contradict the error counts."""
    ber = columns.get("ber")
    if ber is None:
        return
    has_counts = {"n_errors", "n_bits"} <= columns.keys()
    is_doubtful = ber.max() > (1 if has_counts else _WORSE_THAN_GUESSING)
    if is_doubtful and not options.ber_unit:
        other = "if they are error counts, --errors NAME --bits N --ber none"
        if ber.max() <= 1:
            other = "if they are fractions after all, --ber-unit fraction"
        raise UserError(
            f"The BER reaches {ber.max():g}, which looks like percent. If the values are in "
            f"percent pass --ber-unit percent; {other}."
        )
    if has_counts:
        differs = np.abs(ber * columns["n_bits"] - columns["n_errors"])
        if (differs > 0.5 + _ROUNDING * columns["n_bits"]).any():
            raise UserError(
                "The BER is not the error count over the number of bits, first in row "
                f"{np.argmax(differs > 0.5 + _ROUNDING * columns['n_bits'])} (counting from 0). "
                "Pass --errors none to keep the BER, or --ber none to keep the counts."
            )
