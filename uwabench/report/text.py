"""How numbers and users' names are written, in every kind of report."""

import math
from typing import Any

BLANK = "-"


def printable(text: str) -> str:
    """`text` without the control characters by which a file's contents could drive a terminal."""
    return "".join(mark if mark.isprintable() else "?" for mark in text)


def number_text(value: Any, form: str = "#.3g") -> str:
    return BLANK if _is_missing(value) else f"{value:{form}}".rstrip(".")


def limits(low: float, high: float, form: str = "#.3g") -> str:
    return BLANK if _is_missing(low) else f"{number_text(low, form)} to {number_text(high, form)}"


def _is_missing(value: Any) -> bool:
    return value is None or math.isnan(value)
