"""The eigenrays of a scenario or of a Bellhop file."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from uwadata.errors import UserError, unknown_name
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import files_of, read_env
from uwasim.propagation.bellhop.files import BELLHOP_POSITIONS
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment
from uwasim.propagation.search import find_eigenrays
from uwasim.propagation.uwapm.env import read_arlpy
from uwasim.scenario.sites import ScenarioSource, is_arlpy_env


@dataclass(frozen=True)
class RayChannel:
    eigenrays: Eigenrays
    environment: Environment | None  # None for arrivals that were given, not traced
    files: tuple[Path, ...]  # the files that were read


def load_rays(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> RayChannel:
    """The eigenrays of a site, a .toml scenario, a Bellhop .env or .arr file, or arlpy's.

    A scenario's ranges are taken at their medians, and `settings` are its dotted keys. A Bellhop
    file or an arlpy environment also takes plain source_depth_m, receiver_depth_m and range_m.
    """
    settings, path = settings or {}, Path() if isinstance(source, Mapping) else Path(source)
    is_plain = not any("." in key for key in settings)
    if is_arlpy_env(source) and is_plain:
        environment = read_arlpy(source, **_positions(settings))
        return RayChannel(find_eigenrays(environment), environment, ())
    if path.suffix.lower() == ".arr":
        return RayChannel(read_arrivals(path, **_positions(settings)), None, (path,))
    if path.suffix.lower() == ".env" and is_plain:
        environment = read_env(path, **_positions(settings))
        return RayChannel(find_eigenrays(environment), environment, (*files_of(path, environment),))
    # Late, as Bellhop's files need none of the simulator.
    from uwasim.scenario.recipe import load_recipe

    recipe = load_recipe(source, settings)
    scenario = recipe.nominal()
    traced = scenario.environment() if scenario.arrivals is None else None
    return RayChannel(scenario.eigenrays(), traced, recipe.files)


def _positions(settings: Mapping[str, object]) -> dict[str, float]:
    positions = {}
    for dotted_key, value in settings.items():
        key = dotted_key.removeprefix("geometry.")
        if key not in BELLHOP_POSITIONS:
            raise unknown_name("setting for a Bellhop file", key, BELLHOP_POSITIONS)
        if not isinstance(value, int | float):
            raise UserError(f"{key} is {value!r}. Give one number, in metres.")
        positions[key] = float(value)
    return positions
