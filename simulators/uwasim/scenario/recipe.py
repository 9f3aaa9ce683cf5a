"""A Recipe: a scenario in which any number may be a range that drifts from packet to packet."""

import json
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError
from scipy.special import ndtr

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwadata.provenance import digest
from uwasim.propagation.bellhop.files import BELLHOP_POSITIONS
from uwasim.scenario.reading import read_scenario
from uwasim.scenario.schema import Scenario
from uwasim.scenario.sites import ScenarioSource
from uwasim.support.settings import KeyPath, Toml, assign

_N_TONES = 64
_RANGE = ("geometry", "range_m")
_WHOLE_CAMPAIGN = ("packets", "interval_s", "weather_packets")


@dataclass(frozen=True)
class Range:
    """Half of the values are spread evenly below the median, and half above it."""

    low: float
    median: float
    high: float
    whole: bool = False

    def at(self, quantile: float) -> float:
        if quantile < 0.5:
            value = self.low + 2 * quantile * (self.median - self.low)
        else:
            value = self.high - 2 * (1 - quantile) * (self.high - self.median)
        return round(value) if self.whole else value


def drifting_quantile(
    key: str, seed: tuple[int, ...], packet: int, correlated_packets: float
) -> float:
    """A uniform value whose underlying Gaussian has the correlation exp(-lag / correlated_packets).

    It is a sum of tones fixed by the seed and the key, so it needs no other packet, and adding a
    range to a scenario leaves the course of the others as it was.
    """
    rates, phases = _tones(key, seed)
    waves = np.cos(rates * (packet / max(correlated_packets, 1e-3)) + phases)
    return float(ndtr(waves.sum() * (2 / _N_TONES) ** 0.5))


@lru_cache(maxsize=256)
def _tones(key: str, seed: tuple[int, ...]) -> tuple[Floats, Floats]:
    """One tone from each equal share of a Cauchy spectrum, whose transform is the exponential."""
    stream = np.random.SeedSequence(seed, spawn_key=(0, zlib.crc32(key.encode())))
    offset, phase = np.random.default_rng(stream).random((2, _N_TONES))
    return np.tan(np.pi / 2 * (np.arange(_N_TONES) + offset) / _N_TONES), 2 * np.pi * phase


@dataclass(frozen=True)
class Recipe:
    """All of a scenario's settings, of which any number may be a range.

    Attributes
    ----------
    table
        Every setting in nested dictionaries, with the defaults filled in and the files read.
    ranges
        The range of each setting that has one, by the tuple of keys that leads to it.
    files
        The files that were read.
    identity
        A hash of the settings that differ from their defaults. It stays the same when a later
        release adds a key.
    """

    table: Toml
    ranges: Mapping[KeyPath, Range]
    files: tuple[Path, ...]
    identity: str = ""

    @classmethod
    def of(cls, table: Toml, files: Sequence[Path] = ()) -> "Recipe":
        """From settings in which any number may be a range, such as another recipe's `table`."""
        return cls(table, _find_ranges(table), tuple(files))

    def nominal(self) -> Scenario:
        """Return the scenario with every range at its median."""
        return self.at_quantile(0.5)

    def at_quantile(self, quantile: float) -> Scenario:
        """The scenario with every range at this quantile: 0 is its low end, and 1 its high end."""
        return self.scenario({keys: span.at(quantile) for keys, span in self.ranges.items()})

    def scenario(self, values: Mapping[KeyPath, float]) -> Scenario:
        """The scenario in which the ranges have these values."""
        table = self.table
        for keys, value in values.items():
            table = assign(table, keys, value)
        return Scenario.build(table)

    def entropy(self, seed: int) -> tuple[int, int]:
        """What keys every random draw."""
        return int(digest(self.table["draws"]), 16), seed

    def weather(self, seed: int, packet: int) -> dict[KeyPath, float]:
        """The value that each range has for this packet."""
        memory, entropy = self.table["weather_packets"], self.entropy(seed)
        return {
            keys: span.at(drifting_quantile(key_of(keys), entropy, packet, memory))
            for keys, span in self.ranges.items()
        }

    def to_json(self) -> str:
        """Every setting, defaults included, in a form that is the same for the same recipe."""
        return json.dumps(self.table, sort_keys=True)


def load_recipe(scenario: ScenarioSource, settings: Mapping[str, object] | None = None) -> Recipe:
    """Read a scenario without simulating it, and check the ends of all its ranges.

    Parameters
    ----------
    scenario
        A built-in site, a .toml scenario, a Bellhop .env file or an environment from arlpy.
    settings
        Dotted keys to override, each with a value or a range: `{"sea.wind_m_s": [2, 8]}`.

    Returns
    -------
    Recipe
        Its `table` holds every setting, and `nominal()` gives the scenario with every range at its
        median.

    Examples
    --------
    >>> recipe = uwasim.load_recipe("space08-sim", {"sea.wind_m_s": [2, 8]})
    >>> recipe.table["sea"]["wind_m_s"], recipe.nominal().sea.wind_m_s
    ([2.0, 5.0, 8.0], 5.0)
    """
    table, files = read_scenario(scenario, settings or {})
    given = Recipe.of(table, files)
    moved = [key_of(p) for p in given.ranges if p[0] == "geometry" and p[-1] in BELLHOP_POSITIONS]
    if moved and table.get("arrivals") is not None:
        raise UserError(f"Given arrivals are for one position, so '{moved[0]}' cannot be a range.")
    complete, changed = (_dumped(given, exclude_defaults=only) for only in (False, True))
    # The length is left out, so that the first packets of a long run are those of a short one.
    own_draws = _digest({key: value for key, value in changed.items() if key != "packets"})
    complete["draws"] = complete["draws"] or own_draws
    recipe = Recipe(complete, given.ranges, given.files, _digest(changed))
    _check_extremes(recipe)  # only now, as a default that follows a range is fixed at its median
    return recipe


def _dumped(recipe: Recipe, exclude_defaults: bool) -> Toml:
    table = recipe.nominal().model_dump(mode="json", exclude_defaults=exclude_defaults)
    for keys, span in recipe.ranges.items():
        table = assign(table, keys, [span.low, span.median, span.high])
    return table


def _digest(table: Toml) -> str:
    """Numbers count to nine digits, as those worked out from a file round otherwise elsewhere."""
    text = json.dumps(table, sort_keys=True)
    return digest(json.loads(text, parse_float=lambda number: f"{float(number):z.9g}"))


def key_of(keys: KeyPath) -> str:
    return ".".join(map(str, keys))


def _find_ranges(table: Toml) -> dict[KeyPath, Range]:
    """A range is a list that stands where the schema wants one number."""
    try:
        Scenario.model_validate(table)
    except ValidationError as error:
        return {
            found["loc"]: _range(found["loc"], found["input"], whole=found["type"] == "int_type")
            for found in error.errors()
            if found["type"] in ("float_type", "int_type") and isinstance(found["input"], list)
        }
    return {}


def _range(keys: KeyPath, bounds: list[float], whole: bool) -> Range:
    key = key_of(keys)
    if key in _WHOLE_CAMPAIGN:
        raise UserError(f"'{key}' holds for all packets together, so it cannot be a range.")
    numeric = all(type(bound) in (int, float) and abs(bound) < 1e300 for bound in bounds)
    if not numeric or len(bounds) not in (2, 3) or bounds != sorted(bounds):
        raise UserError(
            f"'{key}' is {bounds}. A range is [low, high] or [low, median, high], rising."
        )
    median = bounds[1] if len(bounds) == 3 else sum(bounds) / 2
    return Range(float(bounds[0]), float(median), float(bounds[-1]), whole)


def _check_extremes(recipe: Recipe) -> None:
    """Find an impossible draw now and not an hour into the run: each end against the others'."""
    recipe.nominal().check_geometry()
    geometry = recipe.nominal().geometry
    if geometry.bathymetry and len(listed_m := geometry.bathymetry.range_m) > 1:
        longest_m = np.max(recipe.table["geometry"]["range_m"])
        if listed_m[0] > longest_m or listed_m[-1] < 0:
            raise UserError(
                f"The bathymetry runs from {listed_m[0]:g} to {listed_m[-1]:g} m, so none of it is "
                f"under a link of {longest_m:g} m. Count its ranges from the source."
            )
    for chosen in (None, *recipe.ranges):
        for end in (0, 1):
            ends = {
                p: span.at(1 - end if p == chosen else end) for p, span in recipe.ranges.items()
            }
            scenario = recipe.scenario(ends)
            scenario.check_geometry()
            if (span := recipe.ranges.get(_RANGE)) and (seabed := scenario.geometry.seabed(0)):
                ranges_m = seabed.corners_between(span.low, span.high)  # a ridge may lie between
                ridge_m = float(ranges_m[seabed.depth_at(ranges_m).argmin()])
                recipe.scenario(ends | {_RANGE: ridge_m}).check_geometry()
