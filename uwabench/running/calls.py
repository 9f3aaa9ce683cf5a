"""How a model is named: `cnn` or `file.py:Class`, perhaps with parameters. Nothing is evaluated."""

import ast
import re
from dataclasses import dataclass
from pathlib import Path

from uwabench.models.registry import SEED_NAMES
from uwadata.errors import UserError

_CALL = r"\s*([\w-]+)\s*(?:\((.*)\))?\s*"


@dataclass(frozen=True)
class Call:
    """A name and the text of its parameters, in one spelling however they were typed."""

    name: str
    literals: tuple[tuple[str, str], ...] = ()

    @property
    def arguments(self) -> dict[str, object]:
        return {key: ast.literal_eval(text) for key, text in self.literals}

    def __str__(self) -> str:
        listed = ", ".join(f"{key}={text}" for key, text in self.literals)
        return f"{self.name}({listed})" if listed else self.name


def parse_model(spec: str) -> tuple[str, Call]:
    """The file, which is empty for a built-in model, and what to call.

    A path and a parameter may both hold colons and brackets, so a file that exists decides.
    """
    starts = [(spec[: colon.start()], colon.end()) for colon in re.finditer("(?<=.):", spec)]
    readings = [
        (file, found)
        for file, start in [("", 0), *starts]
        if (found := re.fullmatch(_CALL, spec[start:], re.DOTALL))
    ]
    if not readings:
        raise UserError(
            "Name a built-in model, or a file and a class as in model.py:MyModel or "
            f"'model.py:MyModel(width=64)', not {spec}."
        )
    file, found = next((each for each in readings if is_file(each[0])), readings[0])
    return file, Call(found[1], _literals(found[2] or ""))


def is_file(name: str) -> bool:
    try:
        return Path(name).expanduser().is_file()
    except (OSError, RuntimeError):  # it is too long for a name, or names no user's home
        return False


def _literals(text: str) -> tuple[tuple[str, str], ...]:
    refusal = UserError(
        f"Parameters are names with plain values, as in (width=64, loss='absolute'), not ({text})."
    )
    try:
        call = ast.parse(f"model({text})", mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name) or call.args:
            raise refusal
        for keyword in call.keywords:
            ast.literal_eval(keyword.value)
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        raise refusal from error
    literals = {each.arg: ast.unparse(each.value) for each in call.keywords if each.arg}
    if len(literals) < len(call.keywords):
        raise refusal
    if any(key.split("__")[-1] in SEED_NAMES for key in literals):
        raise UserError("The run gives each fit its seed. Use --seed and --seeds, not a parameter.")
    return tuple(sorted(literals.items()))
