"""Settings: their text, their dotted keys, and the base of every class that holds them."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Self, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from uwadata.errors import UserError, unknown_name

Toml = dict[str, Any]  # nested, as TOML gives it
KeyPath = tuple[str | int, ...]  # the keys and indices that lead to one of its values


class Settings(BaseModel):
    """Frozen, strict about keys, and clear about mistakes."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def build(cls, values: Mapping[str, Any]) -> Self:
        """Validate nested `values`. The first mistake becomes a UserError that names its key."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A mistyped key also leaves the right one missing; the typing slip is the cause.
            first = min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
            raise cls._explain(first) from None

    @classmethod
    def dotted_keys(cls) -> list[str]:
        """Every dotted key that may be set."""
        keys = []
        for name, field in cls.model_fields.items():
            kinds = (field.annotation, *get_args(field.annotation))
            section = next((k for k in kinds if isinstance(k, type(Settings))), None)
            keys += [f"{name}.{key}" for key in section.dotted_keys()] if section else [name]
        return keys

    @classmethod
    def _explain(cls, error: ErrorDetails) -> UserError:
        key = ".".join(map(str, error["loc"]))
        if error["type"] == "extra_forbidden":
            return cls._unknown_key(key)
        if error["type"] == "missing":
            return UserError(f"The key '{key}' is missing.")
        if error["type"] == "value_error":
            return UserError(str(error["ctx"]["error"]))
        return UserError(f"'{key}' is {error['input']!r}. {error['msg']}.")

    @classmethod
    def _unknown_key(cls, key: str) -> UserError:
        section, _, name = key.rpartition(".")
        if homes := [known for known in cls.dotted_keys() if known.endswith(f".{name}")]:
            return UserError(f"Unknown key '{key}'. Did you mean '{homes[0]}'?")
        prefix = f"{section}." if section else ""
        inside = [
            known.removeprefix(prefix) for known in cls.dotted_keys() if known.startswith(prefix)
        ]
        return unknown_name("key", key, dict.fromkeys(prefix + k.split(".")[0] for k in inside))


def check_seed(seed: int) -> None:
    """A file stores it as a signed 64-bit number."""
    if not 0 <= seed < 2**63:
        raise UserError(f"The seed must be from 0 to 2^63 - 1, not {seed}.")


def parse_value(text: str) -> object:
    """One setting's value: TOML, "none" in any letter case, or else plain text such as a path."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (ValueError, RecursionError):
        return None if text.lower() == "none" else text


def parse_settings(assignments: Iterable[str] | None) -> dict[str, object]:
    """Turn each "key=value" into an entry."""
    settings = {}
    for assignment in assignments or ():
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals):
            raise UserError(f"'{assignment}' is not key=value. An example: sea.wind_m_s=8")
        settings[key] = parse_value(text)
    return settings


def override(table: Toml, settings: Mapping[str, object]) -> Toml:
    """A copy of `table` with each dotted key of `settings` set."""
    for key, value in settings.items():
        table = assign(table, tuple(key.split(".")), _plain(value))
    return table


def assign(table: Any, keys: KeyPath, value: object) -> Any:
    """A copy of nested tables and lists, with `value` at `keys`."""
    if not keys:
        return value
    key, rest = keys[0], keys[1:]
    if isinstance(key, int):
        return [*table[:key], assign(table[key], rest, value), *table[key + 1 :]]
    section = table if isinstance(table, dict) else {}
    return {**section, key: assign(section.get(key), rest, value)}


def _plain(value: object) -> object:
    """What a notebook passes, as TOML would have it."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return str(value) if isinstance(value, Path) else value
