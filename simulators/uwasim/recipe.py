"""A Recipe: a scenario in which any number may be a range. It gives each packet its Scenario."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from uwadata.errors import UserError
from uwadata.output import PathLike
from uwadata.provenance import digest
from uwasim.bellhop.files import POSITIONS
from uwasim.scenario import Scenario
from uwasim.scenario_files import read_scenario
from uwasim.settings import Place, Table, assign
from uwasim.weather import Range, drifting_quantile

_WHOLE_CAMPAIGN = ("packets", "interval_s", "weather_packets")


@dataclass(frozen=True)
class Recipe:
    """`table` holds every setting. `identity` is a hash of those that differ from the defaults,
    so that it stays the same when a later release adds a key."""

    table: Table
    ranges: Mapping[Place, Range]
    sources: tuple[Path, ...]
    identity: str = ""

    def nominal(self) -> Scenario:
        """The scenario with every range at its median."""
        return self.scenario({place: span.at(0.5) for place, span in self.ranges.items()})

    def scenario(self, values: Mapping[Place, float]) -> Scenario:
        """The scenario in which the ranges have these values."""
        table = self.table
        for place, value in values.items():
            table = assign(table, place, value)
        return Scenario.build(table)

    def entropy(self, seed: int) -> tuple[int, int]:
        """What keys every random draw."""
        return int(digest(self.table["draws"]), 16), seed

    def weather(self, seed: int, packet: int) -> dict[Place, float]:
        """The value that each range has for this packet."""
        memory = self.table["weather_packets"]
        return {
            place: span.at(drifting_quantile(key_of(place), self.entropy(seed), packet, memory))
            for place, span in self.ranges.items()
        }

    def to_json(self) -> str:
        """Every setting, defaults included, in a form that is the same for the same recipe."""
        return json.dumps(self.table, sort_keys=True)


def load_recipe(scenario: PathLike, settings: Mapping[str, object] | None = None) -> Recipe:
    """Read a built-in site, a .toml file or a Bellhop .env file, and check all that it may draw.

    `settings` overrides dotted keys, such as {"sea.wind_m_s": [2, 8]}.
    """
    table, sources = read_scenario(scenario, settings or {})
    given = Recipe(table, _find_ranges(table), tuple(sources))
    moved = [key_of(p) for p in given.ranges if p[0] == "geometry" and p[-1] in POSITIONS]
    if moved and table.get("arrivals") is not None:
        raise UserError(f"Given arrivals are for one position, so '{moved[0]}' cannot be a range.")
    _check_extremes(given)
    complete, changed = (_dumped(given, exclude_defaults=only) for only in (False, True))
    # The length is left out, so that the first packets of a long run are those of a short one.
    own_draws = _digest({key: value for key, value in changed.items() if key != "packets"})
    complete["draws"] = complete["draws"] or own_draws
    return Recipe(complete, given.ranges, given.sources, _digest(changed))


def _dumped(recipe: Recipe, exclude_defaults: bool) -> Table:
    table = recipe.nominal().model_dump(mode="json", exclude_defaults=exclude_defaults)
    for place, span in recipe.ranges.items():
        table = assign(table, place, [span.low, span.median, span.high])
    return table


def _digest(table: Table) -> str:
    """Numbers count to nine digits, as those worked out from a file round otherwise elsewhere."""
    text = json.dumps(table, sort_keys=True)
    return digest(json.loads(text, parse_float=lambda number: f"{float(number):z.9g}"))


def key_of(place: Place) -> str:
    return ".".join(map(str, place))


def _find_ranges(table: Table) -> dict[Place, Range]:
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


def _range(place: Place, bounds: list[float], whole: bool) -> Range:
    key = key_of(place)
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
    for chosen in (None, *recipe.ranges):
        for end in (0, 1):
            ends = {
                p: span.at(1 - end if p == chosen else end) for p, span in recipe.ranges.items()
            }
            recipe.scenario(ends).check_geometry()
