"""The eigenrays of a scenario or of a Bellhop file."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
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
    """The eigenrays of one link, and where they came from.

    Attributes
    ----------
    eigenrays
        The paths, sorted by delay.
    environment
        The channel that they were traced through, or None if the arrivals were given.
    files
        The files that were read.
    """

    eigenrays: Eigenrays
    environment: Environment | None
    files: tuple[Path, ...]


def load_rays(source: ScenarioSource, settings: Mapping[str, object] | None = None) -> RayChannel:
    """Find the eigenrays of a site or a scenario, or read those that Bellhop found.

    Parameters
    ----------
    source
        A built-in site, a .toml scenario, a Bellhop .env or .arr file, or an environment from
        arlpy. A scenario's ranges are taken at their medians, and its tide at the middle.
    settings
        A scenario's dotted keys to override. For a Bellhop file or an environment from arlpy,
        `source_depth_m`, `receiver_depth_m` and `range_m` choose a position, in metres.

    Returns
    -------
    RayChannel
        Its `eigenrays` are the paths. Its `environment` is the channel that they were traced
        through, or None if the arrivals were given. Its `files` are those that were read.

    Examples
    --------
    >>> channel = uwabench.load_rays("space08-sim", {"geometry.range_m": 300})
    >>> channel.environment.range_m, round(float(channel.eigenrays.delay_s[0]), 1)
    (300.0, 0.2)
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
        if isinstance(value, bool) or not isinstance(value, Real):
            raise UserError(f"{key} is {value!r}. Give one number, in metres.")
        positions[key] = float(value)
    return positions
