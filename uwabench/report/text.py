"""How numbers and users' names are written, in every kind of report."""

from collections.abc import Sequence

BLANK = "-"


def printable(text: str) -> str:
    """`text` without the control characters by which a file's contents could drive a terminal."""
    if text.isprintable():
        return text
    return "".join(mark if mark.isprintable() else "?" for mark in text)


def inert(text: str) -> str:
    """With an apostrophe before it, if a spreadsheet would take it for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def shortened(text: str, most: int) -> str:
    """The middle goes, as names often differ only at their ends."""
    half = (most - 1) // 2
    return text if len(text) <= most else f"{text[:half]}\N{HORIZONTAL ELLIPSIS}{text[-half:]}"


def listed(names: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def number_text(value: float | None, form: str = "#.3g") -> str:
    return BLANK if value is None or value != value else format(value, form).rstrip(".")


def limits(low: float, high: float, form: str = "#.3g") -> str:
    return BLANK if low != low else f"{number_text(low, form)} to {number_text(high, form)}"
