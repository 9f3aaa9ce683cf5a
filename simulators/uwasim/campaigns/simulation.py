"""From a scenario to a Dataset, in memory or streamed to a file."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from threadpoolctl import ThreadpoolController

from uwadata.columns import USUAL_RECEIVER
from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.files import dataset_file, save
from uwadata.formats.storage import MAX_LOADED_BYTES, write_parts
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import Provenance
from uwasim.campaigns.crossing import Crossing
from uwasim.link.modem import Modem
from uwasim.link.packet import send_packet
from uwasim.link.reception import Reception, to_dataset
from uwasim.scenario.recipe import Recipe, key_of, load_recipe
from uwasim.scenario.sites import ScenarioSource
from uwasim.support.workers import parallel_map

SIMULATOR_VERSION = 3  # raised by any change that alters the data of a built-in site
_ROWS_A_TASK = 800
_PASCALS_A_MICROPASCAL = 1e-6
# These are among the conditions, under their short names, whether or not they are ranges.
_ALWAYS_STORED = {"sea.wind_m_s", "geometry.range_m", "geometry.water_depth_m", "motion.speed_m_s"}


@dataclass(frozen=True)
class Simulation:
    """All that decides the data. Workers, their number and their order do not."""

    recipe: Recipe
    seed: int
    oracle: bool

    @classmethod
    def of(
        cls,
        scenario: ScenarioSource,
        packets: int | None = None,
        seed: int = 0,
        settings: Mapping[str, object] | None = None,
        oracle: bool = False,
    ) -> "Simulation":
        if not 0 <= seed < 2**63:
            raise UserError(f"The seed must be from 0 to 2^63 - 1, not {seed}.")
        count = {} if packets is None else {"packets": packets}
        return cls(load_recipe(scenario, {**(settings or {}), **count}), int(seed), oracle)

    @property
    def provenance(self) -> Provenance:
        return Provenance(
            "simulated",
            self.recipe.table["description"],
            self.recipe.to_json(),
            self.seed,
            SIMULATOR_VERSION,
            self.recipe.identity,
        )

    def crossing(self, number: int) -> tuple[Crossing, np.random.Generator]:
        """The sea that this packet crosses, and the generator that goes on to draw its bits."""
        scenario = self.recipe.scenario(self.recipe.weather(self.seed, number))
        stream = np.random.SeedSequence(self.recipe.entropy(self.seed), spawn_key=(1, number))
        rng = np.random.default_rng(stream)
        return Crossing.draw(scenario, number * scenario.interval_s, rng), rng

    def packet(self, number: int) -> Reception:
        """The CIR is in pascals."""
        crossing, rng = self.crossing(number)
        scenario, time_s = crossing.scenario, crossing.time_s
        reception = send_packet(
            crossing.channel,
            scenario.modem,
            crossing.noise,
            rng,
            snr_db=scenario.noise.snr_db,
            oracle=self.oracle,
        ).with_defaults(self._varying_facts(scenario.modem))
        conditions = {
            "wind_m_s": scenario.sea.wind_m_s,
            "range_m": scenario.geometry.range_m,
            "water_depth_m": scenario.geometry.depths_m(time_s)[0],
            "speed_m_s": scenario.motion.speed_m_s,
        }
        for place, value in self.recipe.weather(self.seed, number).items():
            if key_of(place) not in _ALWAYS_STORED:
                conditions[key_of(place).replace(".", "_")] = value  # a name that MATLAB takes
        noise_pa = crossing.noise_upa * _PASCALS_A_MICROPASCAL
        return reception.placed(number, time_s, noise_pa, **conditions)

    def _varying_facts(self, modem: Modem) -> dict[str, float]:
        """The columns that a range gives to only some packets. A file needs them in all."""
        ranges = self.recipe.ranges
        varies = {
            "estimate_age_s": ("modem", "training_interval") in ranges,
            "n_combined": modem.combiner != "none" and ("geometry", "hydrophones") in ranges,
        }
        return {name: USUAL_RECEIVER[name] for name in varies if varies[name]}

    def packets(self, numbers: range) -> Dataset:
        # One thread: the products are too small to share, and threads would change the rounding.
        with _thread_pools().limit(limits=1):
            return to_dataset([self.packet(n) for n in numbers], Provenance("simulated"))

    def parts(self, jobs: int | None = None, cluster: str | None = None) -> Iterator[Dataset]:
        """All the rows, in order, a few packets at a time."""
        nominal = self.recipe.nominal()
        step = max(1, _ROWS_A_TASK // (nominal.modem.n_rows * nominal.geometry.hydrophones))
        tasks = [range(nominal.packets)[n : n + step] for n in range(0, nominal.packets, step)]
        yield from track(parallel_map(self.packets, tasks, jobs, cluster), "Simulating", len(tasks))

    def dataset(self, jobs: int | None = None, cluster: str | None = None) -> Dataset:
        nominal = self.recipe.nominal()
        n_rows = nominal.packets * nominal.modem.n_rows * nominal.geometry.hydrophones
        if 8 * n_rows * nominal.modem.n_pilots > MAX_LOADED_BYTES:
            raise UserError(
                f"{n_rows:,} rows would take over {MAX_LOADED_BYTES // 2**30} GiB of memory. "
                "Ask for fewer packets, or stream them to a file with 'uwabench simulate'."
            )
        data = concatenate(list(self.parts(jobs, cluster)), renumber_packets=False)
        return data.replace(provenance=self.provenance)


def simulate(
    scenario: ScenarioSource,
    *,
    packets: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    oracle: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Dataset:
    """Simulate a built-in site, a .toml scenario, a Bellhop .env file or an arlpy environment.

    `settings` overrides dotted keys with a value or a range: {"sea.wind_m_s": [2, 8]}.
    `oracle` adds the column `ber_oracle`. `jobs` and `cluster` change the speed, not the data.
    """
    return Simulation.of(scenario, packets, seed, settings, oracle).dataset(jobs, cluster)


def simulate_to_file(
    scenario: ScenarioSource,
    path: PathLike,
    *,
    packets: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    oracle: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
) -> int:
    """As `simulate`, but write the rows to a file, and return how many there are.

    HDF5 is streamed. A name that ends in .mat or .npz gets that format, by way of memory.
    """
    simulation = Simulation.of(scenario, packets, seed, settings, oracle)
    dataset_file("simulated", suffixes=()).check(path, simulation.recipe.files)
    if Path(path).suffix.lower() in (".mat", ".npz"):
        data = simulation.dataset(jobs, cluster)
        save(data, path)
        return len(data)
    return write_parts(simulation.parts(jobs, cluster), path, simulation.provenance)


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()
