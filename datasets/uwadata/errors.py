"""The one exception that stands for a user's mistake, and the wording of its messages."""

import difflib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path


class UserError(ValueError):
    """The error that every function raises for bad input.

    Its message names the cause and says how to mend it. A command prints that message alone, with
    no traceback. It is a subclass of `ValueError`.

    Examples
    --------
    >>> try:
    ...     uwabench.load("missing.h5")
    ... except uwabench.UserError as error:
    ...     print(error)
    There is no file or folder missing.h5.
    """


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int = 12) -> str:
    """The first `most` of `items` for a message, and how many more there are."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest or "nothing"


def unknown_name(what: str, name: str, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest spelling."""
    known = list(known)
    nearest = difflib.get_close_matches(name, known, n=1)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return UserError(f"Unknown {what} '{name}'.{hint} Choose from: {', '.join(known)}.")


def existing_file(path: str | os.PathLike[str]) -> Path:
    if not Path(path).is_file():
        raise UserError(f"There is no file {path}.")
    return Path(path)


@contextmanager
def about(path: str | os.PathLike[str]) -> Iterator[None]:
    """Begin the message of any UserError with the file that it is about, unless it names it."""
    try:
        yield
    except UserError as error:
        if str(error).removeprefix("There is no file ").startswith(str(Path(path))):
            raise
        raise UserError(f"{path}: {error}") from error


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report a parser's failure as damage. Between them they raise a dozen kinds of exception."""
    try:
        yield
    except (UserError, PermissionError):
        raise
    except Exception as error:
        raise UserError(
            f"{path} is truncated or corrupt ({error}). Copy or save it again."
        ) from error
