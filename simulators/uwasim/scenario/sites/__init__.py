"""The built-in scenarios."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeGuard

from uwadata.output import PathLike

ScenarioSource = PathLike | Mapping[str, Any]  # a site, a file, or an environment from arlpy

_FOLDER = Path(__file__).parent
TWINS = ("kwaug14-sim", "space08-sim")


def site_names() -> list[str]:
    """List the built-in simulated sites.

    Returns
    -------
    list
        Their names. The twins of the paper's two trials come first.

    Examples
    --------
    >>> uwasim.site_names()[:3]
    ['kwaug14-sim', 'space08-sim', 'duct-sim']
    """
    return [*TWINS, *sorted({path.stem for path in _FOLDER.glob("*.toml")} - {*TWINS})]


def site_path(name: str) -> Path:
    return _FOLDER / f"{name}.toml"


def site_description(name: str) -> str:
    return str(tomllib.loads(site_path(name).read_text(encoding="utf-8"))["description"])


def is_arlpy_env(source: object) -> TypeGuard[Mapping[str, Any]]:
    return isinstance(source, Mapping) and {"soundspeed", "tx_depth"} <= source.keys()


def is_scenario(name: object) -> bool:
    """Whether `name` is a built-in site, or a file or an environment that `simulate` takes."""
    if isinstance(name, Mapping):
        return is_arlpy_env(name)
    return str(name) in site_names() or Path(str(name)).suffix.lower() in (".toml", ".env")
