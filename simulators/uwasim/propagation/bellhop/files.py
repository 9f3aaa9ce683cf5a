"""The text of Bellhop's files, and the positions that both kinds list."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.output import OutputKind, PathLike
from uwadata.provenance import digest

# In the order in which both kinds of file list them.
BELLHOP_POSITIONS = {
    "source_depth_m": "source depths",
    "receiver_depth_m": "receiver depths",
    "range_m": "ranges",
}
USE_ARRIVALS = "Run Bellhop on it with run type 'A', and use the .arr file that it writes."
MAX_BYTES = 10_000_000
MAX_POSITIONS = 1_000_000
_QUOTED = re.compile(r"""(['"])(.*?)\1""")
_SEPARATOR = re.compile(r"\s*,\s*|\s+")
_NUMBER = re.compile(
    r"(?:([0-9]{1,4})\*)?([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eEdD][-+]?[0-9]+)?)"
)


@contextmanager
def text_of(path: PathLike, max_bytes: int, if_binary: str = "Save it as such.") -> Iterator[str]:
    """Yield a file's text, and put the file's name to any complaint about it."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no file {path}. Check the name.")
    try:
        if path.stat().st_size > max_bytes:
            raise UserError(f"It is over the limit of {max_bytes / 1e6:.0f} MB. Make it shorter.")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        if "\0" in text:
            raise UserError(f"It is not UTF-8 text. {if_binary}")
        yield text
    except UserError as error:
        raise UserError(f"Cannot read {path}. {error}") from None


def choose_one(key: str, listed_m: Floats) -> UserError:
    """The error for a file that leaves open which of its positions is meant."""
    shown = [f"{value:g}" for value in listed_m[:8]]
    if len(listed_m) > len(shown):
        shown[-2:] = ["...", f"{listed_m[-1]:g}"]
    return UserError(
        f"Its {BELLHOP_POSITIONS[key]} are {', '.join(shown)} m. Set {key} to one of them."
    )


def chosen_positions(
    listed_m: Mapping[str, Floats], wanted_m: Mapping[str, float | None]
) -> dict[str, float]:
    """Each position that is wanted, whether it is listed or not, or else the only one listed."""
    positions = {}
    for key, listed in listed_m.items():
        if (wanted := wanted_m.get(key)) is None and np.ptp(listed):
            raise choose_one(key, listed)
        positions[key] = float(listed[0] if wanted is None else wanted)
    return positions


@dataclass(frozen=True)
class Signed:
    """A file whose first line holds a hash of the rest, so that once edited it is not ours."""

    name: str
    first_line: str  # with {} for the hash

    def text(self, lines: Sequence[str]) -> str:
        body = "".join(f"{line}\n" for line in lines)
        return f"{self.first_line.format(digest(body)[:8])}\n{body}"

    @property
    def kind(self) -> OutputKind:
        return OutputKind(self.name, self._is_as_written)

    def _is_as_written(self, path: Path) -> bool:
        text = path.read_text("ascii")
        return text == self.text(text.splitlines()[1:])


def record(*values: float, note: str = "") -> str:
    """A line of numbers, as `Records` reads it."""
    return " ".join(f"{value:.15g}" for value in values) + (f" /  ! {note}" if note else " /")


class Records:
    """Fortran's list-directed input, the form of an .env file, read a line at a time.

    A slash ends a line's values, and what is not asked for is a comment.
    """

    def __init__(self, text: str, suffix: str = ".env") -> None:
        self._suffix = suffix
        lines = ((number, line.strip()) for number, line in enumerate(text.splitlines(), 1))
        self._lines = (entry for entry in lines if entry[1] and not entry[1].startswith("!"))
        self._number = 0

    def error(self, complaint: str) -> UserError:
        """An error about the line last read."""
        return UserError(f"Line {self._number}: {complaint}")

    def line(self, what: str) -> str:
        try:
            self._number, line = next(self._lines)
        except StopIteration:
            cause = f"It ends before {what}. Is it a whole Bellhop {self._suffix} file?"
            raise UserError(cause) from None
        return line

    def options(self, what: str) -> str:
        """Option letters, padded with blanks."""
        line = self.line(what)
        quoted = _QUOTED.match(line)
        letters = quoted[2] if quoted else _SEPARATOR.split(line)[0]
        if not letters[:1].isalpha():
            raise self.error(f"expected {what}, as letters in quotes, but found {line[:40]!r}.")
        return letters.ljust(7)

    def numbers(self, what: str, required: int, defaults: Sequence[float] = ()) -> list[float]:
        """Some numbers that must be there, then some that need not."""
        given = self._values(self.line(what), what, required + len(defaults))
        values: list[float | None] = [*[None] * required, *defaults]
        for place, value in enumerate(given):
            values[place] = values[place] if value is None else value
        if None in values:
            raise self.error(f"expected {required} number(s) for {what}.")
        return [value for value in values if value is not None]

    def vector(self, what: str, automatic: float = 0) -> Floats:
        """A count, then as many values over any lines, or the first and last of an even spread.

        `automatic` stands in for a count of 0.
        """
        count = self.numbers(f"the number of {what}", 1)[0] or float(automatic)
        if not (1 <= count <= MAX_POSITIONS and count.is_integer()):
            raise self.error(f"the number of {what} must be from 1 to {MAX_POSITIONS:,}.")
        values: list[float] = []
        line = ""
        while len(values) < count and "/" not in line.partition("!")[0]:
            line = self.line(f"the {what}")
            given = self._values(line, f"the {what}", int(count) - len(values))
            values += [value for value in given if value is not None]
        if len(values) == count:
            return np.array(values)
        if len(values) != 2:
            raise self.error(f"expected {count:g} {what}, or the first and the last.")
        return np.linspace(values[0], values[1], int(count))

    def _values(self, line: str, what: str, most: int) -> list[float | None]:
        """The first values on a line, with None for an empty place between commas."""
        values: list[float | None] = []
        for word in _SEPARATOR.split(re.split("[/!]", line)[0].strip()):
            if len(values) >= most:
                break
            if not word:
                values.append(None)
                continue
            match = _NUMBER.fullmatch(word[:100])
            value = float(match[2].lower().replace("d", "e")) if match else np.nan
            if not (match and abs(value) < 1e30):
                raise self.error(f"expected {what}, but {word[:40]!r} is not a usable number.")
            values += [value] * int(match[1] or 1)
        return values[:most]
