"""Rank predictors of an underwater acoustic link's bit error rate."""

import ast
from importlib import import_module
from pathlib import Path

# The names are in __init__.pyi, and each is imported on first use so that commands start at once.
# Some are those of uwasim and uwadata, and lazy_loader cannot reach into another package.
_HOMES = {
    alias.name: str(line.module)
    for line in ast.parse(Path(__file__).with_suffix(".pyi").read_bytes()).body
    if isinstance(line, ast.ImportFrom)
    for alias in line.names
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
