"""The data that a run may use, by the names that tasks give them. Each is loaded once."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeGuard

import numpy as np

from uwabench.tasks.data import Data, data_name, load_data
from uwabench.tasks.splits import past_and_future
from uwabench.tasks.task import TaskData
from uwadata.arrays import Floats
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwadata.output import PathLike, cache_folder
from uwadata.provenance import digest
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.sites import ScenarioSource, is_arlpy_env, is_scenario, site_names

DataChoice = Data | list[Data] | tuple[Data, ...] | Mapping[str, Data]

DEV_SEED = 1_000_000  # added to a scenario's seed, and far from any that a user would give a file


def by_name(data: DataChoice) -> dict[str, Data]:
    """The user's data under their names in tasks: a file's stem, or a mapping's key.

    A file whose stem is taken by an earlier one goes by its whole name, as `lake.toml` does.
    """
    if isinstance(data, Mapping) and not is_arlpy_env(data):
        pairs = list(data.items())
    else:
        pairs = []
        listed = data if isinstance(data, list | tuple) else [data]
        distinct = {Path(e).absolute() if _is_name(e) else id(e): e for e in listed}
        for each in distinct.values():
            is_taken = data_name(each) in dict(pairs) and _is_name(each)
            pairs.append((Path(str(each)).name if is_taken else data_name(each), each))
    names = [name for name, _ in pairs]
    for name in names:
        if names.count(name) > 1:
            raise UserError(
                f"Two datasets are called '{name}'. Rename one, or in Python give them as a "
                "dictionary of names."
            )
        if not name or "/" in name:
            raise UserError(f"'{name}' cannot name a dataset: it must be text without a slash.")
    return dict(pairs)


def _is_name(data: Data) -> TypeGuard[PathLike]:
    return not isinstance(data, Dataset | Mapping)


@dataclass(frozen=True)
class Catalogue:
    """`settings` are the nominal ones of stress tasks.

    `packets` cuts every scenario short. `share` thins it instead, so that it still goes through
    as many turns of the weather. With `dev`, scenarios have other draws, and other data keep only
    their past.
    """

    given: Mapping[str, Data]
    packets: int | None = None
    share: float = 1.0
    n_folds: int = 5
    settings: Mapping[str, object] = field(default_factory=dict)
    jobs: int | None = None
    cluster: str | None = None
    dev: bool = False
    _loaded: dict[str, TaskData] = field(default_factory=dict, repr=False)

    @property
    def seed(self) -> int:
        return DEV_SEED if self.dev else 0

    def is_scenario(self, name: str) -> bool:
        return is_scenario(self.given.get(name, name))

    def scenario(self, name: str) -> ScenarioSource:
        if not self.is_scenario(name):
            raise UserError(
                f"'{name}' is not a scenario, and this task must simulate its channels afresh. "
                "Give a built-in site or a scenario's .toml file."
            )
        given = self.given.get(name, name)
        return given if isinstance(given, Mapping) else str(given)

    def source(self, name: str, *, shows_hydrophones: bool = False, **recipe: Any) -> TaskData:
        """The data called `name`. A scenario takes `packets`, `seed` and `settings` too."""
        if self.is_scenario(name):
            size = self._size(name)
            settings = {**size.get("settings", {}), **recipe.get("settings", {})}
            seed = self.seed + recipe.get("seed", 0)
            recipe = {**size, **recipe, "seed": seed, "settings": settings}
        else:
            recipe = {}
        hides_a_site = name in self.given and name in site_names()
        key = digest(name, recipe, hides_a_site, shows_hydrophones, self.dev)
        if key not in self._loaded:
            loaded = self._load(name, recipe)
            self._loaded[key] = replace(loaded, shows_hydrophones=shows_hydrophones)
        return self._loaded[key]

    def _size(self, name: str) -> dict[str, Any]:
        if self.packets or self.share == 1:
            return {"packets": self.packets}
        full = load_recipe(self.scenario(name)).nominal()
        return {
            "packets": math.ceil(self.share * full.packets),
            "settings": {"weather_packets": self.share * full.weather_packets},
        }

    def _load(self, name: str, recipe: Mapping[str, Any]) -> TaskData:
        data = self.given.get(name, name)
        load = partial(load_data, data, jobs=self.jobs, cluster=self.cluster, **recipe)
        if not recipe:
            whole = TaskData.of(name, load())
            if not self.dev:
                return whole
            past, _ = past_and_future(whole)
            return replace(TaskData.of(name, past.data), row=past.rows)
        source = TaskData.of(name, load(), weather=f"{name}, seed {recipe['seed']}")
        return replace(source, oracle=_Redraws(load, source.ber))


@dataclass
class _Redraws:
    """The oracle of a scenario, simulated when it is first called for."""

    load: Callable[..., Dataset]
    ber: Floats
    ber_oracle: Floats | None = None

    def __call__(self) -> Floats:
        if self.ber_oracle is None:
            columns = self.load(oracle=True).columns
            if np.isclose(columns["ber"], self.ber, atol=1e-3).mean() < 0.98:
                raise UserError(
                    f"The simulation has changed since it was cached. Empty {cache_folder()}."
                )
            self.ber_oracle = columns["ber_oracle"]
        return self.ber_oracle
