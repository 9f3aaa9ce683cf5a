"""From a scenario to a Dataset, in memory or streamed to a file."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path

import numpy as np

from uwadata.dataset import Dataset, concatenate
from uwadata.files import dataset_file, save
from uwadata.formats.storage import check_size, write_parts
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import Provenance
from uwasim.campaigns.crossing import Crossing
from uwasim.link.packet import send_packet
from uwasim.link.reception import Reception, to_dataset
from uwasim.scenario.recipe import Recipe, key_of, load_recipe
from uwasim.scenario.sites import ScenarioSource
from uwasim.support.settings import KeyPath, check_seed
from uwasim.support.workers import count_jobs, one_thread, parallel_map

SIMULATOR_VERSION = 3  # raised by any change that alters the data of a built-in site
PASCALS_A_MICROPASCAL = 1e-6
_LEAST_ROWS_A_JOB, _ROWS_A_TASK = 400, 2400
# These are among the conditions, under their short names, whether or not they are ranges.
_ALWAYS_STORED = {"sea_wind_m_s", "geometry_range_m", "geometry_water_depth_m", "motion_speed_m_s"}

Weather = Mapping[KeyPath, float]  # the value of each range


def as_conditions(weather: Weather) -> dict[str, float]:
    """Under names that MATLAB takes."""
    return {key_of(keys).replace(".", "_"): value for keys, value in weather.items()}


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
        check_seed(seed)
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
        return self._crossing(number, self.recipe.weather(self.seed, number))

    def packet(self, number: int) -> Reception:
        """The CIR is in pascals."""
        weather = self.recipe.weather(self.seed, number)
        crossing, rng = self._crossing(number, weather)
        scenario, time_s = crossing.scenario, crossing.time_s
        reception = send_packet(
            crossing.channel,
            scenario.modem,
            crossing.noise,
            rng,
            snr_db=scenario.noise.snr_db,
            oracle=self.oracle,
        )
        return reception.placed(
            number,
            time_s,
            crossing.noise_upa * PASCALS_A_MICROPASCAL,
            wind_m_s=scenario.sea.wind_m_s,
            range_m=scenario.geometry.range_m,
            water_depth_m=scenario.geometry.depths_m(time_s)[0],
            speed_m_s=scenario.motion.speed_m_s,
            **{n: value for n, value in as_conditions(weather).items() if n not in _ALWAYS_STORED},
        )

    def packets(self, numbers: range) -> Dataset:
        with one_thread():
            heard = [self.packet(number) for number in numbers]
        return to_dataset(heard, Provenance("simulated"), self._columns_of_some_packets())

    def parts(self, jobs: int | None = None, cluster: str | None = None) -> Iterator[Dataset]:
        """All the rows, in order, a few packets at a time. Every job gets as many parts."""
        n_packets = self.recipe.table["packets"]
        n_jobs = min(count_jobs(jobs), math.ceil(self._n_rows / _LEAST_ROWS_A_JOB))
        n_tasks = min(n_jobs * math.ceil(self._n_rows / (n_jobs * _ROWS_A_TASK)), n_packets)
        edges = [n * n_packets // n_tasks for n in range(n_tasks + 1)]
        tasks = [range(first, stop) for first, stop in pairwise(edges)]
        parts = parallel_map(self.packets, tasks, jobs, cluster, may_fork=True)
        yield from track(parts, "Simulating", n_tasks)

    def dataset(self, jobs: int | None = None, cluster: str | None = None) -> Dataset:
        check_size(
            f"{self._n_rows:,} rows",
            8 * self._n_rows * self.recipe.nominal().modem.n_pilots,
            "Ask for fewer packets, or stream them to a file with 'uwabench simulate'.",
        )
        data = concatenate(list(self.parts(jobs, cluster)), renumber_packets=False)
        return data.replace(provenance=self.provenance)

    @cached_property
    def _n_rows(self) -> int:
        """With every range at its median."""
        nominal = self.recipe.nominal()
        return nominal.packets * nominal.modem.n_rows * nominal.geometry.hydrophones

    @cached_property
    def _prebuilt(self) -> Recipe:
        """The recipe, with each section that holds no range built once for all the packets."""
        varying = {keys[0] for keys in self.recipe.ranges}
        steady = {name: section for name, section in self.recipe.nominal() if name not in varying}
        return replace(self.recipe, table=self.recipe.table | steady)

    def _crossing(self, number: int, weather: Weather) -> tuple[Crossing, np.random.Generator]:
        scenario = self._prebuilt.scenario(weather)
        stream = np.random.SeedSequence(self.recipe.entropy(self.seed), spawn_key=(1, number))
        rng = np.random.default_rng(stream)
        return Crossing.draw(scenario, number * scenario.interval_s, rng), rng

    def _columns_of_some_packets(self) -> Iterator[str]:
        """Those that a range gives to only some packets. A file needs them in all of its parts."""
        ranges = self.recipe.ranges
        if ("modem", "training_interval") in ranges:
            yield "estimate_age_s"
        if ("geometry", "hydrophones") in ranges and self.recipe.nominal().modem.combiner != "none":
            yield "n_combined"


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
    """Simulate pairs of CIR and BER at a built-in site, or in waters of your own.

    The data depend only on the scenario, its settings and the seed. The first packets of a long
    run are those of a short one, and `jobs` and `cluster` change nothing but the speed.

    Parameters
    ----------
    scenario
        The name of a built-in site, the path of a .toml scenario or of a Bellhop .env file, or an
        arlpy environment.
    packets
        How many packets to send. The default is the scenario's own number.
    seed
        The seed of every random draw, from 0 to 2^63 - 1.
    settings
        Dotted keys that override the scenario's, each with a value or a range, as in
        `{"modem.blocks": 4, "sea.wind_m_s": [2, 8]}`.
    oracle
        Whether to add the column `ber_oracle`, which is each row's median BER over 21 more draws
        of bits and noise on the same channel. It takes several times as long.
    jobs
        The number of processes. The default is one for each core, and 1 stays in this process.
    cluster
        The address of a Dask scheduler, whose workers then take the place of the processes.

    Returns
    -------
    Dataset
        One row for each packet, hydrophone and block, marked as simulated. Its `cir` has the shape
        (rows, taps) and is in pascals, and its `conditions` hold the truth, such as the wind. A
        request for more than 8 GiB of CIRs is refused: use `simulate_to_file` for that.

    Examples
    --------
    >>> data = uwabench.simulate("space08-sim", packets=2, settings={"sea.wind_m_s": 8})
    >>> data.cir.shape, data.ber.shape
    ((80, 256), (80,))
    >>> float(data.conditions["wind_m_s"][0])
    8.0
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
    """Simulate as `simulate` does, and write the rows to a file.

    The file appears only once it is complete. It replaces only an empty file or a simulated
    dataset that uwabench wrote, and any other file under that name is refused.

    Parameters
    ----------
    scenario
        The name of a built-in site, the path of a .toml scenario or of a Bellhop .env file, or an
        arlpy environment.
    path
        The file to write. HDF5 is written as the rows come, so its size is not limited by memory.
        A name that ends in .mat or .npz gets that format, and all its rows must fit in memory.
    packets, seed, settings, oracle, jobs, cluster
        These are as in `simulate`.

    Returns
    -------
    int
        The number of rows that were written.

    Examples
    --------
    >>> uwabench.simulate_to_file("space08-sim", "pairs.h5", packets=2)
    80
    >>> uwabench.load("pairs.h5").cir.shape
    (80, 256)
    """
    simulation = Simulation.of(scenario, packets, seed, settings, oracle)
    dataset_file("simulated", suffixes=()).check(path, simulation.recipe.files)
    if Path(path).suffix.lower() in (".mat", ".npz"):
        data = simulation.dataset(jobs, cluster)
        save(data, path)
        return len(data)
    return write_parts(simulation.parts(jobs, cluster), path, simulation.provenance)
