"""From a scenario to a map: its table, and the files that hold it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from uwadata.errors import UserError
from uwadata.output import OutputKind, PathLike
from uwadata.progress import track
from uwasim.campaigns.coverage.cells import Outcomes, Survey
from uwasim.campaigns.coverage.estimates import best_goodput, mean_ber, mean_share
from uwasim.campaigns.coverage.excerpt import Excerpt
from uwasim.campaigns.coverage.grid import Span, grid_depths_m, grid_ranges_m, wet_cells_m
from uwasim.campaigns.simulation import Simulation
from uwasim.scenario.recipe import Recipe
from uwasim.scenario.schema import Scenario
from uwasim.scenario.sites import ScenarioSource
from uwasim.support.workers import parallel_map

MAX_PACKETS = 2_000_000  # in a whole map: hours of work, and 150 MB of outcomes
_USUAL_PACKETS, _FEWEST_USUAL, _MOST_USUAL = 2400, 4, 24  # in a whole map, and at one cell
_CELLS_A_TASK, _PACKETS_A_TASK = 20, 12
_HEADER = b"range_m,depth_m,ber,ber_low,ber_high,delivery_ratio,"
_DESERT_ROWS = re.compile(rb"(\d+\.\d{3},[01]\.\d{6}\n)+")

MAP_FILE = OutputKind("a map", lambda path: path.read_bytes().startswith(_HEADER), (".csv",))
DESERT_FILE = OutputKind(
    "a range table for DESERT", lambda path: bool(_DESERT_ROWS.fullmatch(path.read_bytes()))
)


@dataclass(frozen=True)
class Coverage:
    """A simulated map of a link's quality over range and depth.

    Attributes
    ----------
    table
        A row for each cell that is in the water. Its columns include `range_m`, `depth_m`, `ber`,
        `delivery_ratio`, `goodput_bps` and `best_mode`. Those with `_low` and `_high` in their
        names bound 95% intervals.
    scenario
        The scenario that was mapped, with every range at its median.
    """

    table: pd.DataFrame
    scenario: Scenario

    @property
    def own_depth_m(self) -> float:
        """The map's depth that is nearest to that of the scenario's own receiver."""
        depths_m = self.table["depth_m"].to_numpy()
        return float(depths_m[abs(depths_m - self.scenario.geometry.receiver_depth_m).argmin()])

    def save(self, path: PathLike) -> None:
        """Write the table.

        Parameters
        ----------
        path
            The name of a .csv file.
        """
        with MAP_FILE.writing(path) as scratch:
            self.table.to_csv(scratch, index=False, float_format="%.9g")

    def save_desert(self, path: PathLike) -> None:
        """Write the delivery ratio at `own_depth_m`, as DESERT's module uwahoi_phy reads it.

        DESERT goes by the straight line between two nodes, and holds the last ratio at any greater
        distance. So the table gives slant ranges, and ends with a zero a metre past the map.

        Parameters
        ----------
        path
            The name of the text file.
        """
        cells = self.table[self.table["depth_m"] == self.own_depth_m]
        rise_m = self.own_depth_m - self.scenario.geometry.source_depth_m
        distances_m = np.hypot(cells["range_m"].to_numpy(), rise_m)
        rows = [*zip(distances_m, cells["delivery_ratio"], strict=True), (distances_m[-1] + 1, 0)]
        with DESERT_FILE.writing(path) as scratch:
            np.savetxt(scratch, rows, "%.3f,%.6f")


def map_coverage(
    scenario: ScenarioSource,
    *,
    range_m: Span | None = None,
    depth_m: Span | None = None,
    grid: tuple[int, int] = (30, 20),
    packets: int | None = None,
    seed: int = 0,
    settings: Mapping[str, object] | None = None,
    jobs: int | None = None,
) -> Coverage:
    """Simulate a scenario with its receiver at each cell of a grid of range and depth.

    Parameters
    ----------
    scenario
        A built-in site, a .toml scenario, a Bellhop .env file or an environment from arlpy.
    range_m
        The first and last range in metres. By default the map reaches twice as far as the
        scenario's longest link.
    depth_m
        The receiver's first and last depth in metres, at mid-tide. By default the depths fill the
        water.
    grid
        The number of ranges and the number of depths.
    packets
        The number that is sent to each cell. The default is 4, and up to 24 on a smaller grid.
    seed
        The seed of the weather, the bits and the noise.
    settings
        Dotted keys to override, as in `simulate`.
    jobs
        The number of processes, by default one for each core. It does not change the map.

    Returns
    -------
    Coverage
        Its `table` has a row for each cell that is in the water, with the BER, the delivery ratio
        and the goodput, and their 95% intervals. `save` and `save_desert` write it to files.

    Examples
    --------
    >>> found = uwabench.map_coverage("space08-sim", range_m=(100, 400), grid=(2, 1), packets=2)
    >>> found.table["range_m"].tolist(), found.table["kind"][0]
    ([100.0, 400.0], 'simulated')
    """
    recipe = Simulation.of(scenario, seed=seed, settings=settings).recipe
    _check_level_follows_place(recipe)
    if min(grid) < 1:
        raise UserError(f"A grid needs a range and a depth, and this is {grid[0]} by {grid[1]}.")
    n_cells = grid[0] * grid[1]
    if packets is None:
        packets = min(max(_USUAL_PACKETS // n_cells, _FEWEST_USUAL), _MOST_USUAL)
    if packets < 2:
        raise UserError("An interval needs at least 2 packets at each cell.")
    if n_cells * packets > MAX_PACKETS:
        raise UserError(
            f"{n_cells:,} cells of {packets:,} packets are over the limit of {MAX_PACKETS:,} "
            "packets. Ask for a coarser grid or fewer packets."
        )
    axes = grid_ranges_m(recipe, range_m, grid[0]), grid_depths_m(recipe, depth_m, grid[1])
    survey = Survey(recipe, wet_cells_m(recipe, *axes), packets, int(seed))
    return Coverage(_table(survey, jobs), recipe.nominal())


def _check_level_follows_place(recipe: Recipe) -> None:
    if recipe.table["arrivals"] is not None:
        raise UserError(
            "Given arrivals hold for one position, so they cannot be mapped. Trace the rays in "
            "the scenario's own water with --set arrivals=none."
        )
    if recipe.table["noise"]["snr_db"] is not None:
        raise UserError(
            "noise.snr_db would make the SNR the same at every range, so the map would mislead. "
            "Give the source's level in its place: --set noise.snr_db=none --set "
            f"transducer.level_db={recipe.nominal().transducer.level_db:g}"
        )


def _table(survey: Survey, jobs: int | None) -> pd.DataFrame:
    modem, modes = survey.recipe.nominal().modem, survey.modes
    snr_db, ber, delivered = _simulated(survey, jobs)
    excerpt = Excerpt.at(0, modem)
    n_bits = modem.n_bits * len(range(excerpt.modem.n_rows)[excerpt.counted])
    best, goodput = best_goodput(delivered, np.array([mode.bit_rate(modem) for mode in modes]))
    columns = dict(zip(("range_m", "depth_m"), survey.places_m.T, strict=True))
    for name, unit, estimate in (
        ("ber", "", mean_ber(ber, n_bits)),
        ("delivery_ratio", "", mean_share(delivered[..., 0])),
        ("goodput", "_bps", goodput),
    ):
        names = (name + bound + unit for bound in ("", "_low", "_high"))
        columns |= zip(names, estimate, strict=True)
    return pd.DataFrame(columns).assign(
        best_mode=np.where(delivered.any(axis=(1, 2)), [modes[n].name for n in best], "none"),
        own_mode=modes[0].name,
        snr_db=np.median(snr_db, axis=1).astype(float).round(2),
        in_shadow=survey.shadows(),
        packets=survey.n_packets,
        kind="simulated",
    )


def _simulated(survey: Survey, jobs: int | None) -> Outcomes:
    """The farthest cells go first, as a range that cannot be simulated should fail at once."""
    cells, packets = range(len(survey.places_m)), range(survey.n_packets)
    tasks = [
        (cells[cell : cell + _CELLS_A_TASK], packets[packet : packet + _PACKETS_A_TASK])
        for cell in reversed(cells[::_CELLS_A_TASK])
        for packet in packets[::_PACKETS_A_TASK]
    ]
    shape = len(cells), len(packets)
    whole = Outcomes(np.empty(shape), np.empty(shape), np.empty((*shape, len(survey.modes))))
    parts = track(parallel_map(survey.outcomes, tasks, jobs), "Mapping", len(tasks))
    for task, part in zip(tasks, parts, strict=True):
        for values, some in zip(whole, part, strict=True):
            values[np.ix_(*task)] = some
    return whole
