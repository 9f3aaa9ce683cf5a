"""What DATA means: a built-in name or a file."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from uwabench.source_code import code_digest
from uwadata import files
from uwadata.dataset import Dataset
from uwadata.errors import UserError, unknown_name
from uwadata.formats.storage import read_dataset, write_dataset
from uwadata.output import cache_folder
from uwadata.provenance import digest
from uwadata.sources.trials import TRIALS, load_trial
from uwasim.campaigns.replay.ready import REPLAYS
from uwasim.scenario.sites import ScenarioSource, is_scenario, site_names

if TYPE_CHECKING:
    from uwasim.campaigns.episodes import EpisodeCampaign
    from uwasim.campaigns.simulation import Simulation

Data = ScenarioSource | Dataset


def load_data(
    data: Data,
    *,
    packets: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    oracle: bool = False,
    jobs: int | None = None,
    cluster: str | None = None,
) -> Dataset:
    """Get a dataset by its name or its path, as the commands do with their argument DATA.

    A simulation is kept in the cache, so asking for it again is quick. The parameters from
    `packets` to `oracle` apply only to scenarios.

    Parameters
    ----------
    data
        A built-in site such as `"space08-sim"`, a scenario's file, an arlpy environment, a supplied
        trial, fetched recordings, a built-in replay, or a dataset's file. A `Dataset` is returned
        as it is.
    packets
        The number of packets to simulate. None means the scenario's own number.
    seed
        The seed of the simulation.
    settings
        Keys of the scenario to change, as in `{"sea.wind_m_s": 8}`.
    oracle
        Whether to add the column `ber_oracle`, as `simulate` does.
    jobs
        The number of processes. None means one for each core.
    cluster
        The address of a Dask scheduler, whose workers then simulate.

    Returns
    -------
    dataset
        The `Dataset`, whose `cir` has shape (rows, taps).

    Examples
    --------
    >>> data = uwabench.load_data("kwaug14-sim", packets=2)
    >>> data.cir.shape, data.provenance.kind
    ((40, 256), 'simulated')
    """
    if isinstance(data, Dataset):
        return data
    name, is_simulated = str(data), isinstance(data, Mapping) or is_scenario(data)
    if Path(name).suffix and not is_simulated:
        return files.load(name)
    # Late, so that predicting from a file takes little memory.
    from uwadata.sources import aquaapp
    from uwasim.campaigns.replay.replay import replay
    from uwasim.campaigns.simulation import Simulation

    if is_simulated:
        return cached(Simulation.of(data, packets, seed, settings, oracle), jobs, cluster)
    if name in TRIALS:
        return load_trial(name)
    if name in aquaapp.SITES:
        return aquaapp.load_site(name)
    if name in REPLAYS:
        return replay(name, jobs=jobs)
    # Unlike Path.exists, this does not raise for a name that is too long.
    if os.path.exists(name) or Path(name).parent != Path():  # noqa: PTH110
        return files.load(name)
    raise unknown_name("dataset or file", name, [*site_names(), *TRIALS, *aquaapp.SITES, *REPLAYS])


def data_name(data: Data) -> str:
    """What tasks call these data: a built-in name, a file's stem, or an arlpy environment's."""
    if isinstance(data, Mapping):
        return str(data.get("name", "arlpy"))
    return f"data-{data.identity[:6]}" if isinstance(data, Dataset) else Path(data).stem


def cached(
    simulation: "Simulation | EpisodeCampaign", jobs: int | None, cluster: str | None
) -> Dataset:
    """Its dataset, from the cache if the same recipe and code have made it before."""
    has_oracle = getattr(simulation, "oracle", False)
    key = digest(simulation.provenance.stated(), has_oracle, code_digest(simulation.__module__))
    path = cache_folder() / "simulations" / f"{key}.h5"
    with contextlib.suppress(UserError, OSError):  # a missing or damaged entry is made afresh
        return read_dataset(path)
    data = simulation.dataset(jobs, cluster)
    with contextlib.suppress(OSError):  # a full or read-only cache costs only time
        write_dataset(data, path)
    return data
