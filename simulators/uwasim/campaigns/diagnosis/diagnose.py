"""From a simulated dataset to the causes of its errors, and the settings that lower them."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from uwadata.arrays import Floats, Ints
from uwadata.dataset import Dataset
from uwadata.errors import UserError
from uwasim.campaigns.crossing import in_shadow
from uwasim.campaigns.diagnosis.causes import shapley_values, switched_ber
from uwasim.campaigns.diagnosis.remedies import IDEAS, Ideas, spelt_out
from uwasim.campaigns.echoes import SplitChannel
from uwasim.campaigns.simulation import SIMULATOR_VERSION, Simulation
from uwasim.link.packet import send_packet
from uwasim.link.waveform import random_bits, transmit
from uwasim.scenario.realisation import sea_channel
from uwasim.scenario.recipe import Recipe
from uwasim.scenario.schema import Scenario
from uwasim.support.settings import override
from uwasim.support.workers import one_thread

CAUSES = ("noise", "multipath", "change", "synchronisation", "shadow", "other")
_MOST_PACKETS, _FEWEST_PACKETS = 28, 3
_MOST_SAMPLES = 1.5e6  # in all of those packets
_ROWS_A_PACKET = 3
_LEAST_GAIN = 0.1  # of the BER, for a remedy to be worth naming
_LEAST_SHARE = 0.1  # for a cause to be worth curing
_MOST_MISMATCH = 0.02  # of the BER, when a packet is sent again: machines round differently
_NOT_REPEATABLE = (
    "Finding the causes means sending the packets again, which is possible only for a whole "
    "simulation, just as 'simulate' made it."
)


class Trial(NamedTuple):
    """Settings that were tried against one cause of errors, and what came of them.

    Attributes
    ----------
    cause
        The cause that they were meant to cure.
    text
        The change in words.
    settings
        The dotted keys and their values, as `simulate` takes them.
    ber
        The mean BER that they gave.
    bit_rate_share
        The new bit rate over the old one.
    """

    cause: str
    text: str
    settings: Mapping[str, object]
    ber: float
    bit_rate_share: float


@dataclass(frozen=True)
class Diagnosis:
    """The causes of a simulated dataset's errors, and the settings that lower them.

    Attributes
    ----------
    ber
        The dataset's mean BER.
    shares
        The part of `ber` that each cause accounts for. The parts sum to one.
    movers
        What makes the channel change: "waves", "motion", both or neither.
    remedies
        The trials that lowered the BER, with the best first.
    trap
        The trial that raised it most and the cause that then took over, or None if none did.
    n_packets
        The number of packets that were sent again.
    """

    ber: float
    shares: Mapping[str, float]
    movers: tuple[str, ...]
    remedies: tuple[Trial, ...]
    trap: tuple[Trial, str] | None
    n_packets: int


@dataclass(frozen=True)
class _Sample:
    """Packets that stand for a whole simulation, and the part of it that each stands for."""

    simulation: Simulation
    numbers: Ints
    weights: Floats

    @cached_property
    def labels(self) -> list[Floats]:
        """Each packet's BER, with the axes (hydrophone, row)."""
        return [_sent_again(self.simulation, number) for number in self.numbers]

    @property
    def ber(self) -> Floats:
        return np.array([labels.mean() for labels in self.labels])

    def shares(self) -> dict[str, float]:
        pairs = zip(self.numbers, self.labels, strict=True)
        added = np.maximum(self.weights @ [_added_ber(self.simulation, *pair) for pair in pairs], 0)
        return dict(zip(CAUSES, (added / (added.sum() or 1)).tolist(), strict=True))

    def changed(self, settings: Mapping[str, object]) -> "_Sample":
        """The same weather and draws, under other settings."""
        recipe = Recipe.of(override(self.simulation.recipe.table, settings))
        recipe.nominal().check_geometry()
        return replace(self, simulation=replace(self.simulation, recipe=recipe))


def diagnose(data: Dataset) -> Diagnosis:
    """Split a simulated dataset's BER among its causes, and find settings that lower it.

    Some of the packets are sent again with each cause on and off, and then with other settings.
    This takes a few seconds.

    Parameters
    ----------
    data
        A whole dataset, just as `simulate` made it.

    Returns
    -------
    Diagnosis
        Its `shares` give the part of the BER that is due to "noise", "multipath" beyond the
        equaliser or the guard, "change" within a block, "synchronisation", "shadow" and "other".
        Its `remedies` are for the largest cause that has any, with the best first. Each has its
        `settings`, the `ber` that they gave, and the `bit_rate_share` that they leave.

    Examples
    --------
    >>> noisy = {"noise.snr_db": 0, "modem.blocks": 2, "geometry.hydrophones": 1}
    >>> found = uwabench.diagnose(uwabench.simulate("space08-sim", packets=1, settings=noisy))
    >>> max(found.shares, key=found.shares.get), found.remedies[0].cause
    ('noise', 'noise')
    """
    sample = _sample(_simulation_of(data), data)
    with one_thread():
        _check_repeatable(sample, data)
        return _diagnosis(sample, float(data.columns["ber"].mean()))


def _diagnosis(sample: _Sample, ber: float) -> Diagnosis:
    shares = sample.shares()
    trials: list[tuple[Trial, float]] = []
    remedies: list[Trial] = []
    rounds = [(cause, ideas) for cause in IDEAS for ideas in IDEAS[cause]]
    for cause, ideas in sorted(rounds, key=lambda pair: -shares[pair[0]]):
        if sample.ber.any() and not remedies and shares[cause] >= _LEAST_SHARE:
            tried = _trials(cause, ideas(sample.simulation.recipe), sample, ber)
            trials += sorted(tried, key=lambda pair: pair[0].ber)
            remedies = [
                trial for trial, luck in trials if trial.ber + luck < ber * (1 - _LEAST_GAIN)
            ]

    trap = None
    if worse := [trial for trial, _ in trials if trial.ber > ber * (1 + _LEAST_GAIN)]:
        worst = max(worse, key=lambda trial: trial.ber)
        then = sample.changed(worst.settings).shares()
        trap = worst, max(then, key=then.__getitem__)
    movers = _movers(sample.simulation.recipe.nominal())
    return Diagnosis(ber, shares, movers, tuple(remedies), trap, len(sample.numbers))


def _simulation_of(data: Dataset) -> Simulation:
    source = data.provenance
    if source.kind != "simulated" or not source.recipe or source.seed is None or data.ber is None:
        raise UserError(_NOT_REPEATABLE)
    if source.simulator_version != SIMULATOR_VERSION or not source.recipe_identity:
        raise UserError("Another version of the simulator made these data. Simulate them again.")
    return Simulation(Recipe.of(json.loads(source.recipe)), source.seed, oracle=False)


def _sample(simulation: Simulation, data: Dataset) -> _Sample:
    """Packets from best to worst, with more of those that hold more errors, so none is missed."""
    numbers, packet = np.unique(data.columns["packet"], return_inverse=True)
    n_rows, nominal = np.bincount(packet), simulation.recipe.nominal()
    ber = np.bincount(packet, data.ber) / n_rows
    n_wanted = int(np.clip(_MOST_SAMPLES / _work(nominal), _FEWEST_PACKETS, _MOST_PACKETS))
    if len(numbers) <= n_wanted:
        return _Sample(simulation, numbers, n_rows / len(data))
    order = ber.argsort(kind="stable")
    size = ber + (ber.mean() or 1)
    marks = (np.arange(n_wanted) + 0.5) / n_wanted * size.sum()
    chosen, times = np.unique(order[size[order].cumsum().searchsorted(marks)], return_counts=True)
    weights = times * n_rows[chosen] / size[chosen]
    return _Sample(simulation, numbers[chosen], weights / weights.sum())


def _check_repeatable(sample: _Sample, data: Dataset) -> None:
    """One of the worst packets must come out as the dataset has it."""
    ber = data.columns["ber"]
    labelled = {number: ber[data.packet == number].mean() for number in sample.numbers}
    for number in sorted(labelled, key=labelled.__getitem__)[::-1][:_FEWEST_PACKETS]:
        again = np.mean(sample.simulation.packet(number).columns["ber"])
        if abs(again - labelled[number]) <= _MOST_MISMATCH * ber.mean():
            return
    raise UserError(_NOT_REPEATABLE)


def _sent_again(simulation: Simulation, number: int) -> Floats:
    """A packet's labels. They are the simulation's own, unless its echoes outlast a block."""
    crossing, rng = simulation.crossing(number)
    modem, snr_db = crossing.scenario.modem, crossing.scenario.noise.snr_db
    others = transmit(random_bits(np.random.default_rng(number), modem), modem)
    channel = SplitChannel.of(crossing.channel, others)
    return np.asarray(
        send_packet(channel, modem, crossing.noise, rng, snr_db=snr_db).columns["ber"]
    )


def _work(scenario: Scenario) -> int:
    """The samples that one packet takes to simulate: each block with its echoes, everywhere."""
    modem, channel = scenario.modem, sea_channel(scenario, 0.0, np.random.default_rng(0))
    n_taps = int(np.ptp(channel.paths.delay_s) * modem.bandwidth_hz)
    n_taps = max(n_taps, int(channel.tail.taps.shape[-1]))
    return len(modem.layout.blocks) * (modem.subcarriers + n_taps) * scenario.geometry.hydrophones


def _added_ber(simulation: Simulation, number: int, labels: Floats) -> Floats:
    """What each of the `CAUSES` adds to the BER of a few rows of one packet."""
    crossing, rng = simulation.crossing(number)
    scenario, modem = crossing.scenario, crossing.scenario.modem

    heard = rng.integers(len(labels), size=1)  # one hydrophone, or the combination of all
    hydrophones = heard if modem.combiner == "none" else np.arange(scenario.geometry.hydrophones)
    rows = np.sort(rng.permutation(modem.n_rows)[:_ROWS_A_PACKET])
    ber = switched_ber(crossing, hydrophones, rows, rng)

    noise, multipath, change = shapley_values(ber)
    timing, other = labels[heard, rows].mean() - ber[1, 1, 1], ber[0, 0, 0]
    counting_noise = np.sqrt((2 * ber[1, 1, 1] + abs(timing)) / (len(rows) * modem.n_bits))
    timing *= abs(timing) > 3 * counting_noise  # the two clocks had other bits and noise
    if in_shadow(scenario, crossing.time_s):
        return np.array([0, multipath, change, 0, noise + timing + other, 0])
    return np.array([noise, multipath, change, timing, 0, other])


def _trials(cause: str, ideas: Ideas, sample: _Sample, ber: float) -> Iterator[tuple[Trial, float]]:
    """Each idea against `cause`, with two standard errors of its BER."""
    scale = ber / (sample.weights @ sample.ber)  # from the sample's BER to the dataset's
    for text, idea in ideas:
        try:
            changed = sample.changed(idea)
            settings = spelt_out(idea, sample.simulation.recipe.nominal().modem)
            new_ber = float(scale * sample.weights @ changed.ber)
        except UserError:  # this modem or these waters do not allow it
            continue
        residuals = scale * sample.weights * (changed.ber - new_ber / ber * sample.ber)
        rate_share = _bit_rate(changed.simulation.recipe) / _bit_rate(sample.simulation.recipe)
        yield Trial(cause, text, settings, new_ber, rate_share), 2 * math.hypot(*residuals)


def _bit_rate(recipe: Recipe) -> float:
    modem = recipe.nominal().modem
    return modem.n_rows * modem.n_bits / modem.packet_s


def _movers(scenario: Scenario) -> tuple[str, ...]:
    motion = scenario.motion
    moves = motion.speed_m_s or motion.heave_m or motion.sway_m
    return ("waves",) * (scenario.sea.wave_height_m > 0) + ("motion",) * bool(moves)
