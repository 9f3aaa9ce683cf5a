"""Adaptation: a policy chooses the mode of every frame, from the reports that have come back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from uwabench.tasks.catalogue import Catalogue
from uwabench.tasks.data import cached
from uwabench.tasks.episodes import FITTED_BITS
from uwabench.tasks.families import MAX_UNITS
from uwabench.tasks.task import Fold, Subset, Task, TaskData
from uwadata.dataset import concatenate
from uwadata.provenance import digest
from uwasim.campaigns.episodes import EpisodeCampaign, frame_settings
from uwasim.campaigns.simulation import Simulation
from uwasim.link.modes import MODES
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.sites import ScenarioSource

N_FRAMES = 60
TEST_EPISODES = 24  # each is a unit of the bootstrap, so there may be MAX_UNITS
TRAINING_EPISODES = 16
SINGLE_FRAMES = 500  # on which a predictor is fitted
_FITTED = next(mode for mode in MODES if mode.bits_per_symbol == FITTED_BITS)


@dataclass(frozen=True, eq=False, kw_only=True)
class EpisodeFold(Fold):
    """A predictor is fitted on `train`, and every policy is tuned on the episodes of `practice`.

    `test` has one row for each frame of the test episodes, on which a predictor's MAE is taken.
    """

    practice: Subset

    @property
    def parts(self) -> tuple[Subset, ...]:
        return (self.practice, *super().parts)


def adaptation(catalogue: Catalogue, data: str) -> tuple[Fold, ...]:
    practice = _episodes(catalogue, data, "training", TRAINING_EPISODES)
    test = _episodes(catalogue, data, "test", TEST_EPISODES)
    uncoded = {"modem.constellation": _FITTED.constellation, "modem.code_rate": None}
    settings = _settings(catalogue.scenario(data), "single frames") | uncoded
    frames = catalogue.source(data, packets=_at_most(catalogue, SINGLE_FRAMES), settings=settings)
    tested = Subset(test, np.arange(MODES.index(_FITTED), len(test.data), len(MODES)))
    return (EpisodeFold((Subset.whole(frames),), tested, practice=Subset.whole(practice)),)


def frames_in_own_mode(catalogue: Catalogue, data: str) -> TaskData:
    """All the episodes as one dataset, with a row a frame in the site's own constellation."""
    counts = {"training": TRAINING_EPISODES, "test": TEST_EPISODES}
    parts = [_episodes(catalogue, data, *each) for each in counts.items()]
    own = load_recipe(catalogue.scenario(data)).nominal().modem.constellation
    mode = [each.constellation for each in MODES].index(own)
    frames = concatenate([part.data[mode :: len(MODES)] for part in parts])
    source = TaskData.of(data, frames, weather=f"episodes of {data}")
    # Episodes share no weather, so runs of them may be short enough to leave ten for testing.
    n_episodes = source.packet.max() + 1
    unit = source.unit.min() + source.packet * min(n_episodes, MAX_UNITS) // n_episodes
    return replace(source, identity=digest(*(part.identity for part in parts), own), unit=unit)


def _episodes(catalogue: Catalogue, data: str, purpose: str, standard: int) -> TaskData:
    size = (_at_most(catalogue, standard), _at_most(catalogue, N_FRAMES))
    planned = campaign(catalogue.scenario(data), purpose, *size, catalogue.seed)
    source = TaskData.of(data, cached(planned, catalogue.jobs, catalogue.cluster))
    return replace(source, unit=source.unit.min() + source.packet)


def _at_most(catalogue: Catalogue, standard: int) -> int:
    return min(standard, catalogue.packets or standard)


def campaign(
    scenario: ScenarioSource, purpose: str, n_episodes: int, n_frames: int, seed: int = 0
) -> EpisodeCampaign:
    settings = _settings(scenario, f"{purpose} episodes")
    return EpisodeCampaign(Simulation.of(scenario, n_episodes, seed, settings), n_frames)


def _settings(scenario: ScenarioSource, purpose: str) -> dict[str, object]:
    """Each purpose has draws of its own, and each episode or single frame its own weather."""
    own = load_recipe(scenario)
    draws = f"{purpose} of {own.table['draws']}"
    return {**frame_settings(own.nominal()), "weather_packets": 0, "draws": draws}


def notes(tasks: Sequence[Task]) -> list[str]:
    tests = [fold.test for task in tasks for fold in task.folds if isinstance(fold, EpisodeFold)]
    sizes = {(test.packet.max() + 1, len(test)) for test in tests}
    dead = [test.source.name for test in tests if test.source.data.columns["block_failed"].all()]
    return [
        f"Each site is tested on {n_episodes} episodes of {n_rows // n_episodes} frames. oracle "
        "knows every frame's channel and noise in advance, so no policy can beat it."
        for n_episodes, n_rows in sizes
    ] + [
        f"No mode delivers any frame at {name}, so every goodput there is zero. To see why, run "
        "'uwabench info' on the scenario."
        for name in dead
    ]
