"""The sea that one packet crosses."""

from dataclasses import dataclass, replace

import numpy as np

from uwadata.arrays import Bools
from uwasim.link.noise import Noise
from uwasim.scenario.realisation import ambient_noise, sea_channel
from uwasim.scenario.schema import Scenario
from uwasim.sea.channel import SeaChannel

SHADOW_DB = 20.0  # below spherical spreading


@dataclass(frozen=True)
class Crossing:
    """A packet's channel and noise. The channel's gain is in units of the noise's rms."""

    scenario: Scenario
    time_s: float
    channel: SeaChannel
    noise: Noise
    noise_upa: float  # its rms

    @classmethod
    def draw(cls, scenario: Scenario, time_s: float, rng: np.random.Generator) -> "Crossing":
        noise, noise_upa = ambient_noise(scenario)
        channel = sea_channel(scenario, time_s, rng, unit_upa=noise_upa)
        return cls(scenario, time_s, channel, noise, noise_upa)


def part_of(channel: SeaChannel, is_kept: Bools, n_tail_taps: int) -> SeaChannel:
    """Some of the paths and the start of the tail, which follows the strongest path kept."""
    paths = channel.paths
    kept = replace(
        paths,
        gain=paths.gain[is_kept],
        delay_s=paths.delay_s[:, is_kept],
        delay_rate=paths.delay_rate[is_kept],
        wobble_s=paths.wobble_s[:, is_kept],
    )
    tail = replace(channel.tail, taps=channel.tail.taps[..., :n_tail_taps])
    return replace(channel, paths=kept, tail=tail)


def in_shadow(scenario: Scenario, time_s: float = 0.0) -> bool:
    """Whether all the rays together are `SHADOW_DB` weaker than one in open water would be."""
    place = scenario.environment(time_s)
    energy = np.sum(abs(scenario.eigenrays(place).amplitude) ** 2)
    if scenario.arrivals is not None or scenario.noise.snr_db is not None:  # no level to go by
        return not energy
    return bool(energy * place.distance_m**2 < 10 ** (-SHADOW_DB / 10))
