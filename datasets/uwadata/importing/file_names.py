"""What the user's --pattern reads from the names of files, and a pattern to offer in a question."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from uwadata.errors import UserError
from uwadata.importing import names

Key = float | str
_FIELD = re.compile(r"\{(\w+)\}")
_MALFORMED = re.compile(r"^[^{]*$|[*}]\{|\}\*|\{\d|(\{\w+\}).*\1")
_NUMBER = r"-?\d+(?:\.\d+)?"
_ROLE = "(?:cirs?|re|im|real|imag|ber|labels?|errors)"
_ROLES = re.compile(rf"(?<![^/])(?:{_ROLE}(?:[-_. ]|$))+|(?:[-_. ]{_ROLE})+$", re.I)
_ALSO_COUNTS = {"tx": "packet", "sym": "block", "symbol": "block"} | dict.fromkeys(
    ("ch", "chan", "channel", "rx", "hp", "el", "elem", "element", "sensor", "mic"), "hydrophone"
)


@dataclass(frozen=True)
class FileName:
    text: str  # the path below the folder that all the files share, without its suffix
    fields: Mapping[str, Key]
    recording: str  # less its hydrophone and block, so alike for files of the same transmissions


def as_key(value: Key) -> Key:
    """A name's field or a table's cell, such that '07' equals 7 and 'North' equals 'north'."""
    if not isinstance(value, str):
        return value
    return float(value) if re.fullmatch(rf"\+?{_NUMBER}", value) else value.strip().lower()


def without_role(name: str) -> str:
    """'tx1' for each of 'tx1_re', 'tx1_im' and 'ber_tx1'."""
    return _ROLES.sub("", name)


def read_name(text: str, patterns: Sequence[str]) -> FileName:
    """The name, with the fields of every pattern that matches it. The first to give one wins."""
    spans: dict[str, tuple[int, int]] = {}
    for pattern in patterns:
        if _MALFORMED.search(pattern.lower()):
            raise UserError(
                f"--pattern '{pattern}' needs fields with different names, and text between each "
                "and the next field or *, as in 'tx{packet}_*_hyd{hydrophone}'."
            )
        pieces = _FIELD.split(re.sub(r"\.(mat|np[yz]|h5|hdf5|[ct]sv)$", "", pattern.lower()))
        pieces[0::2] = [re.escape(piece).replace(r"\*", ".*") for piece in pieces[0::2]]
        pieces[1::2] = [f"(?P<{field}>[^/]+?)" for field in pieces[1::2]]
        if match := re.fullmatch(f"(?:.*/)?{''.join(pieces)}", text, re.I):
            spans = {field: match.span(field) for field in match.groupdict()} | spans
    recording = text
    for start, end in sorted((spans[f] for f in {"hydrophone", "block"} & {*spans}), reverse=True):
        recording = f"{recording[:start]}*{recording[end:]}"
    return FileName(text, {f: as_key(text[slice(*span)]) for f, span in spans.items()}, recording)


def differences(texts: Sequence[str], columns: Mapping[str, set[Key]]) -> tuple[str, list[str]]:
    """The names with {} where they differ, and what may be there: a column, a position or ''."""
    split = [re.split(rf"({_NUMBER}|[^\W\d_]+)", text) for text in texts]
    pieces, meanings = split[0].copy(), []
    for k, place in enumerate(zip(*split, strict=True) if len({*map(len, split)}) == 1 else ()):
        if len(set(place)) > 1:
            word = split[0][k - 2].lower()
            spelled = (name for name in names.POSITIONS if word in names.spellings(name))
            counted = next(spelled, _ALSO_COUNTS.get(word, ""))
            is_dash = (
                all(p[:1] == "-" for p in place) and {*map(as_key, place)} not in columns.values()
            )
            values = {as_key(piece[is_dash:]) for piece in place}
            alike = [name for name, cells in columns.items() if cells == values]
            alike = [name for name in alike if name in (word, counted)] or alike
            meanings.append(alike[0] if len(alike) == 1 else counted)
            pieces[k] = "-{}" if is_dash else "{}"
    return "".join(pieces), meanings


def as_pattern(outline: str, fields: Sequence[str]) -> str | None:
    """The outline from `differences` with these fields, and * for each empty one, if that works."""
    filling = (f"{{{field}}}" if field else "*" for field in fields)
    pattern = re.sub(r"\{\}", lambda _: next(filling, "*"), outline)
    return None if _MALFORMED.search(pattern) else pattern
