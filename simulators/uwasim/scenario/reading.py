"""From a site's name or a file, and overrides, to one nested table with no file left to read."""

import tomllib
from collections.abc import Callable, Mapping
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from uwadata.errors import UserError, unknown_name
from uwadata.formats.casts import read_cast
from uwadata.output import PathLike
from uwasim.link.modem import Modem, modem_with
from uwasim.propagation.bellhop.arrivals import read_arrivals
from uwasim.propagation.bellhop.env import files_of, read_env
from uwasim.propagation.bellhop.files import BELLHOP_POSITIONS, text_of
from uwasim.propagation.boundaries import Boundary, HalfSpace
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.uwapm.env import ArlpyChannel, ArlpyEnv
from uwasim.propagation.water import profile_of
from uwasim.scenario.modem_files import overridden, without_files
from uwasim.scenario.seabed_files import bathymetry_table, with_bathymetry
from uwasim.scenario.sites import ScenarioSource, is_arlpy_env, is_scenario, site_names, site_path
from uwasim.support.settings import Toml

MAX_BYTES = 2**22


def read_scenario(
    scenario: ScenarioSource, settings: Mapping[str, object]
) -> tuple[Toml, list[Path]]:
    """The scenario's table with `settings` applied, and the files that it came from."""
    table, files = _own_table(scenario)
    folder = files[0].parent if files else Path()
    for section, key in (("water", "profile"), ("geometry", "bathymetry")):
        own = table.get(section)
        if f"{section}.{key}" in settings and isinstance(own, dict) and key in own:
            own.pop(f"{key}_columns", None)  # they describe the file that is being replaced
    table = overridden(table, settings, folder)
    _check_no_switches(table)

    def named_file(key: str, name: str) -> Path:
        """A file's own references start from its folder; an override's, from where we are."""
        files.append(Path(name) if key in settings else folder / name)
        return files[-1]

    if isinstance(name := table.get("environment"), str):
        place = read_env(named_file("environment", name), **_positions(table))
        files += files_of(files[-1], place)[1:]
        table = _merge(_environment_table(place), table)
        del table["environment"]
    elif is_arlpy_env(scenario):
        table = _merge(_arlpy_table(scenario, _positions(table)), table)
    _check_materials(table, settings)
    if isinstance(geometry := table.get("geometry"), dict):
        path_of = partial(named_file, "geometry.bathymetry")
        table["geometry"] = with_bathymetry(geometry, settings, path_of)
    if isinstance(water := table.get("water"), dict):
        table["water"] = _with_cast(water, partial(named_file, "water.profile"))
    if isinstance(name := table.get("arrivals"), str):
        table["arrivals"] = read_arrivals(
            named_file("arrivals", name), **_positions(table)
        ).records()
    table, modem_files = without_files(table)
    return table, files + modem_files


def load_modem(modem: Modem | Toml | PathLike, settings: Mapping[str, object]) -> Modem:
    """A modem, its table, or that of a site or a .toml file, with keys overridden.

    `settings` are such as {"modem.blocks": 4}. Any file that a key names is read.
    """
    others = {key: value for key, value in settings.items() if not key.startswith("modem.")}
    own = {key: value for key, value in settings.items() if key not in others}
    if isinstance(modem, Modem | dict):
        values = modem.model_dump(exclude_unset=True) if isinstance(modem, Modem) else modem
        _check_no_switches(table := overridden({"modem": values}, own, Path()))
        table = without_files(table)[0]
    elif "modem" not in (table := read_scenario(modem, own)[0]):
        raise UserError(f"{modem} has no [modem] table.")
    return modem_with(table["modem"], others)


def _own_table(scenario: ScenarioSource) -> tuple[Toml, list[Path]]:
    if isinstance(scenario, Mapping):
        if not is_arlpy_env(scenario):
            raise UserError(
                "A dictionary is a scenario only if it is from arlpy.uwapm.create_env2d. Put a "
                "scenario's own keys in a .toml file, or in 'settings'."
            )
        return {}, []
    if not is_scenario(scenario):
        if Path(scenario).is_file():
            raise UserError(f"{scenario} is not a scenario. Give a .toml or a Bellhop .env file.")
        raise unknown_name("scenario", str(scenario), site_names())
    path = site_path(str(scenario)) if str(scenario) in site_names() else Path(scenario)
    return {"environment": path.name} if path.suffix.lower() == ".env" else _read_toml(path), [path]


def _check_no_switches(value: object, keys: tuple[object, ...] = ()) -> None:
    """No key is on or off, and the schema would take `tide_m = true` for a metre."""
    if isinstance(value, bool):
        key = ".".join(map(str, keys))
        raise UserError(f"'{key}' is {str(value).lower()}, but is no switch. Give it a value.")
    if isinstance(value, dict | list):
        for inner, part in value.items() if isinstance(value, dict) else enumerate(value):
            _check_no_switches(part, (*keys, inner))


def _check_materials(table: Toml, settings: Mapping[str, object]) -> None:
    """Refuse an override that would change nothing, as a sweep of it would mislead."""
    for side in ("bottom", "surface"):
        kind = table[side].get("kind") if isinstance(table.get(side), dict) else None
        for key in (f"{side}.{field.name}" for field in fields(HalfSpace)):
            if kind in ("rigid", "vacuum") and key in settings:
                raise UserError(
                    f"The {side} is '{kind}', so {key} has no effect. Set {side}.kind=half-space."
                )


def _read_toml(path: Path) -> Toml:
    with text_of(path, MAX_BYTES) as text:
        try:
            return tomllib.loads(text)
        except (ValueError, RecursionError) as error:
            raise UserError(f"It is not valid TOML: {error}.") from None


def _merge(base: Any, over: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(over, dict)):
        return over
    if "depth_m" in over and "temperature_c" in over:  # a whole profile, which has no speeds
        return over
    return {**base, **{key: _merge(base.get(key), value) for key, value in over.items()}}


def _positions(table: Toml) -> dict[str, float]:
    """Those that the scenario fixes, which choose among the positions in a Bellhop file."""
    geometry = table.get("geometry")
    stated = geometry.items() if isinstance(geometry, dict) else ()
    return {key: v for key, v in stated if key in BELLHOP_POSITIONS and isinstance(v, int | float)}


def _with_cast(water: Toml, path_of: Callable[[str], Path]) -> Toml:
    """The cast's numbers in place of its file and columns, which are no part of a recipe."""
    water = dict(water)
    columns = water.pop("profile_columns", None)
    if not isinstance(name := water.get("profile"), str):
        if columns is not None:
            raise UserError("water.profile_columns needs a file. Name one in water.profile.")
        return water
    stated = water.get("salinity_ppt")
    span: list[Any] = stated if isinstance(stated, list) and stated else [stated]
    is_stated = all(isinstance(value, int | float) for value in span)
    cast = read_cast(path_of(name), columns, float(np.median(span)) if is_stated else None)
    return {**cast.typical, **water, "profile": _profile_table(profile_of(cast))}


def _profile_table(profile: Profile) -> Toml:
    points = profile.curve or profile
    return {"depth_m": points.depth_m.tolist(), "speed_m_s": points.speed_m_s.tolist()}


def _material_table(boundary: Boundary) -> Toml:
    if isinstance(boundary, str):
        return {"kind": boundary}
    return {key: float(value) for key, value in asdict(boundary).items()}


def _arlpy_table(env: ArlpyEnv, positions_m: Mapping[str, float]) -> Toml:
    channel = ArlpyChannel.of(env)
    table = _environment_table(channel.environment(positions_m))
    table["bottom"]["roughness_m"] = channel.roughness_m
    return table


def _environment_table(place: Environment) -> Toml:
    geometry: Toml = {k: float(getattr(place, k)) for k in ("water_depth_m", *BELLHOP_POSITIONS)}
    if place.bathymetry is not None:
        geometry["bathymetry"] = bathymetry_table(place.bathymetry)
    # Rays that bounce without loss meet so many waves that no packet's channel would fit in memory.
    calm = {"sea": {"wind_m_s": 0.0}} if place.is_lossless else {}
    return {
        **calm,
        "geometry": geometry,
        "water": {
            "profile": _profile_table(place.profile),
            "interpolation": curve.interpolation if (curve := place.profile.curve) else "linear",
            "density_kg_m3": float(place.water_density_kg_m3),
        },
        "bottom": _material_table(place.bottom),
        "surface": None if place.surface == "vacuum" else _material_table(place.surface),
        "modem": {"carrier_hz": place.frequency_hz, "bandwidth_hz": place.frequency_hz / 2},
    }
