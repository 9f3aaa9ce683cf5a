"""Episodes: a link keeps one channel for minutes, and every frame is tried in every mode."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from uwadata.arrays import Floats
from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.progress import track
from uwadata.provenance import Provenance, digest
from uwasim.campaigns.simulation import PASCALS_A_MICROPASCAL, Simulation, as_conditions
from uwasim.link.modem import Modem
from uwasim.link.modes import MODES, failed_blocks, send_modes
from uwasim.link.reception import Reception, to_dataset
from uwasim.scenario.realisation import ambient_noise, channel_from
from uwasim.scenario.schema import TIDE_PERIOD_S, Scenario
from uwasim.sea.channel import SeaChannel
from uwasim.sea.draws import LastingDraws
from uwasim.support.workers import one_thread, parallel_map

FRAME_ROWS = 4
LEAST_INTERVAL_S = 2.0
NEAREST_SHARE = 0.25  # of its first range: how near a moving end's course passes the other end
_EPISODES_A_TASK = 4  # as the decoder is fastest on a thousand rows


def frame_settings(scenario: Scenario) -> dict[str, object]:
    """The keys that make a scenario's packet a frame: a short one, with one outcome."""
    modem = scenario.modem
    array = {} if modem.combiner == "mrc" else {"geometry.hydrophones": 1}
    return {"modem.blocks": min(modem.n_rows, FRAME_ROWS) * modem.blocks_a_row, **array}


def frame_interval_s(modem: Modem) -> float:
    """A link listens for at least as long as it sends."""
    return max(2 * modem.packet_s, LEAST_INTERVAL_S)


def course(scenario: Scenario, elapsed_s: Floats) -> tuple[Floats, Floats]:
    """The range and its rate, for an end that holds a straight course at `motion.speed_m_s`."""
    first_m, speed_m_s = scenario.geometry.range_m, scenario.motion.speed_m_s
    along_m = first_m * math.sqrt(1 - NEAREST_SHARE**2) + speed_m_s * elapsed_s
    range_m = np.hypot(along_m, NEAREST_SHARE * first_m)
    return range_m, speed_m_s * along_m / range_m


def round_trip_s(scenario: Scenario, range_m: float) -> float:
    place = scenario.environment()
    depths_m = [place.source_depth_m, place.receiver_depth_m]
    speed_m_s = float(place.profile.speed_at(depths_m).mean())
    return 2 * math.hypot(range_m, depths_m[1] - depths_m[0]) / speed_m_s


def lasting_channels(
    scenario: Scenario, elapsed_s: Floats, rng: np.random.Generator, unit_upa: float = 1.0
) -> Iterator[SeaChannel]:
    """One channel, from each of these instants on. The rays follow an end that moves."""
    draws, tide_s = LastingDraws(int(rng.integers(2**63))), rng.uniform(0, TIDE_PERIOD_S)
    if not scenario.motion.speed_m_s:
        yield from map(channel_from(draws, scenario, tide_s, unit_upa).later, elapsed_s)
        return
    if scenario.arrivals is not None:
        raise UserError(
            "Given arrivals hold for one position, and an end that moves for minutes leaves it. "
            "Remove 'arrivals', or set motion.speed_m_s to 0."
        )
    for now_s, range_m, speed_m_s in zip(elapsed_s, *course(scenario, elapsed_s), strict=True):
        geometry = scenario.geometry.model_copy(update={"range_m": range_m})
        if (seabed := geometry.bathymetry) and scenario.motion.end == "source":
            # Its ranges count from the source, which has moved over it.
            ranges_m = tuple(np.add(seabed.range_m, range_m - scenario.geometry.range_m))
            seabed = seabed.model_copy(update={"range_m": ranges_m})
            geometry = geometry.model_copy(update={"bathymetry": seabed})
        motion = scenario.motion.model_copy(update={"speed_m_s": speed_m_s})
        moved = scenario.model_copy(update={"geometry": geometry, "motion": motion})
        yield channel_from(draws, moved, tide_s, unit_upa).later(now_s)


@dataclass(frozen=True)
class EpisodeCampaign:
    """Each packet of a `simulation` drawn out into an episode of `n_frames`, in its own weather.

    The dataset has a row for each episode (`packet`), frame (`block`) and mode, in that order. A
    row is the frame's last block on the first hydrophone, but `block_failed` says whether any
    block of the frame failed. Its conditions hold the mode's `rate_bps`, the `interval_s` between
    frames, and `lag_frames`: how many frames later the report on a frame is first known.
    """

    simulation: Simulation
    n_frames: int

    @property
    def provenance(self) -> Provenance:
        source = self.simulation.provenance
        shape = [self.n_frames, LEAST_INTERVAL_S, NEAREST_SHARE, [mode.name for mode in MODES]]
        return replace(source, recipe_identity=digest(source.recipe_identity, shape))

    def dataset(self, jobs: int | None = None, cluster: str | None = None) -> Dataset:
        numbers = range(self.simulation.recipe.table["packets"])
        tasks = [numbers[n : n + _EPISODES_A_TASK] for n in numbers[::_EPISODES_A_TASK]]
        results = parallel_map(self._episodes, tasks, jobs, cluster, may_fork=True)
        parts = list(track(results, "Episodes", len(tasks)))
        return concatenate(parts, renumber_packets=False).replace(provenance=self.provenance)

    def _episodes(self, numbers: range) -> Dataset:
        with one_thread():
            rows = [row for number in numbers for row in self._episode(number)]
        return to_dataset(rows, Provenance("simulated"))

    def _episode(self, number: int) -> Iterator[Reception]:
        recipe, seed = self.simulation.recipe, self.simulation.seed
        weather = recipe.weather(seed, number)
        scenario = recipe.scenario(weather)
        modem, interval_s = scenario.modem, frame_interval_s(scenario.modem)
        elapsed_s = interval_s * np.arange(self.n_frames)
        stream = np.random.SeedSequence(recipe.entropy(seed), spawn_key=(2, number))
        rng = np.random.default_rng(stream)
        noise, noise_upa = ambient_noise(scenario)
        frames = [
            send_modes(channel, modem, noise, rng, snr_db=scenario.noise.snr_db)
            for channel in lasting_channels(scenario, elapsed_s, rng, noise_upa)
        ]
        failed = failed_blocks(frames).any(axis=(2, 3))
        longest_s = round_trip_s(scenario, course(scenario, elapsed_s)[0].max())
        conditions = as_conditions(weather) | {
            "interval_s": interval_s,
            "lag_frames": math.ceil((modem.packet_s + longest_s) / interval_s),
        }
        rates_bps = [mode.bit_rate(modem) * modem.packet_s / interval_s for mode in MODES]
        pascals = noise_upa * PASCALS_A_MICROPASCAL
        for (frame, mode), is_lost in np.ndenumerate(failed):
            row = _last_row(frames[frame][mode]).labelled(block=frame, block_failed=int(is_lost))
            yield row.placed(
                number, frame * interval_s, pascals, rate_bps=rates_bps[mode], **conditions
            )


def _last_row(frame: Reception) -> Reception:
    columns, conditions = (
        {name: np.atleast_2d(values)[0, -1] for name, values in table.items()}
        for table in (frame.columns, frame.conditions)
    )
    return Reception(frame.cir[:1, -1:], columns, conditions)
