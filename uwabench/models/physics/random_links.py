"""Widely randomised simulated links, seen through the modem's pilots and through a probe."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft

from uwabench.cirs.soundings import for_modem
from uwabench.cirs.spectra import abs_squared
from uwadata.dataset import Dataset, concatenate
from uwadata.provenance import Provenance
from uwasim.campaigns.sounding.probe import PROBE_LEAD_TAPS
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.packet import send_packet, to_dataset
from uwasim.link.synchronisation import first_arrival_in_span
from uwasim.scenario.realisation import ambient_noise, sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.sea.channel import SeaChannel
from uwasim.support.numerics import phasors

SCENARIO = Path(__file__).with_suffix(".toml")
_WATERS: tuple[dict[str, object], ...] = (
    {},
    {"noise.alpha": [1.5, 2]},
    {"sea.ice_roughness_m": [0, 0.6]},
    {  # deep, with few rays
        "geometry.water_depth_m": [100, 300, 3000],
        "geometry.source_depth_m": [2, 40, 98],
        "geometry.receiver_depth_m": [2, 20, 98],
        "geometry.range_m": [20, 500, 4000],
    },
    {  # refracting, either way
        "geometry.water_depth_m": [40, 100],
        "geometry.source_depth_m": [3, 38],
        "geometry.receiver_depth_m": [3, 38],
        "geometry.range_m": [300, 1500, 6000],
        "water.profile.depth_m": [0, [5, 18], [20, 35], 100],
        "water.profile.speed_m_s": [[1480, 1515], [1485, 1505], [1485, 1495], [1485, 1495]],
    },
    {  # calm, and with little scattering
        "sea.wind_m_s": [0, 0.5, 2],
        "motion.period_s": [15, 60],
        "reverberation.level_db": [-45, -28, -10],
    },
    {  # slow to change, and long to ring
        "sea.wind_m_s": [0, 1, 3],
        "motion.period_s": [15, 60],
        "modem.carrier_hz": [6500, 12_000],
        "reverberation.level_db": [-20, -8, 2],
        "reverberation.decay_s": [0.005, 0.02, 0.04],
    },
)
_MOTIONS: tuple[dict[str, object], ...] = (
    {},
    {"motion.heave_m": [0, 0.04, 0.4], "motion.sway_m": [0, 0.04, 0.4]},
    {"motion.speed_m_s": [-2, 2], "motion.heave_m": [0, 0.02, 0.2], "motion.sway_m": [0, 0.1]},
)
_MODEMS: tuple[dict[str, object], ...] = (
    {"modem.subcarriers": 512, "modem.nulls": 48, "modem.lead_taps": [24, 34]},
    {"modem.subcarriers": 1024},
    {"modem.subcarriers": 1024, "modem.pilot_spacing": 3, "modem.nulls": [48, 128]},
    {"modem.subcarriers": 2048, "modem.nulls": [96, 192], "modem.bandwidth_hz": [6000, 12_000]},
    {"modem.subcarriers": 2048, "modem.pilot_spacing": 8, "modem.nulls": 192},
    {"modem.constellation": "16qam", "noise.snr_db": [12, 26, 42]},
    {"modem.constellation": "bpsk", "noise.snr_db": [0, 10, 26]},
)
_PROBE_GAIN_DB = (18, 42)  # bandwidth times duration times level, beside 24 dB from 256 pilots
_PROBE_TAPS = (256, 512, 1024)
_PROBE_BINS = 4096


class LinkKind(NamedTuple):
    """Packets with one kind of water, motion and modem."""

    settings: dict[str, object]
    packets: int
    seed: int


def link_kinds(packets: int, seed: int) -> list[LinkKind]:
    """Every combination, sharing about `packets` equally. Their seeds count up from `seed`."""
    kinds = list(itertools.product(_WATERS, _MOTIONS, _MODEMS))
    each = -(-packets // len(kinds))
    return [
        LinkKind(water | motion | modem, each, seed + number)
        for number, (water, motion, modem) in enumerate(kinds)
    ]


def simulate_kind(kind: LinkKind) -> tuple[Dataset, Dataset]:
    """Its blocks as the pilots show them, and half of them as a probe does, with the same BER."""
    by_pilots, by_probe = zip(*_packets(kind), strict=True)
    return concatenate(by_pilots), concatenate(by_probe)


def _packets(kind: LinkKind) -> Iterator[tuple[Dataset, Dataset]]:
    recipe, rng = load_recipe(SCENARIO, kind.settings), np.random.default_rng(kind.seed)
    for number in range(kind.packets):
        scenario = recipe.scenario(recipe.weather(kind.seed, number))
        modem, (noise, noise_upa) = scenario.modem, ambient_noise(scenario)
        channel = sea_channel(scenario, 0.0, rng, unit_upa=noise_upa)
        reception = send_packet(channel, modem, noise, rng, snr_db=scenario.noise.snr_db)
        blocks = to_dataset(
            [reception.placed(number, modem.first_block_s)], Provenance("simulated")
        )
        yield blocks, _sounded(blocks[::2], channel, modem, noise, rng)


def _sounded(
    blocks: Dataset, channel: SeaChannel, modem: Modem, noise: NoiseSource, rng: np.random.Generator
) -> Dataset:
    """What `sound` would make of a chirp sent as each of the `blocks` begins.

    A chirp sees the channel at an instant, so it shows none of the interference between carriers.
    """
    responses = np.vstack([channel.snapshot(t, _PROBE_BINS) for t in blocks.columns["time_s"]])
    snr = np.mean(10 ** (blocks.conditions["snr_db"] / 10))
    level = np.sqrt(snr / (abs_squared(responses).mean(dtype=np.float64) + 1e-300))
    gain = 10 ** (rng.uniform(*_PROBE_GAIN_DB) / 10)
    dechirp = phasors(_PROBE_BINS / 2 * scipy.fft.fftfreq(_PROBE_BINS) ** 2)
    ambient = scipy.fft.fft(noise.draw(rng, (1, len(blocks), _PROBE_BINS))[0]) * dechirp
    cir = scipy.fft.ifft(level * responses + ambient / np.sqrt(gain))
    n_taps = int(rng.choice([taps for taps in _PROBE_TAPS if taps >= modem.n_pilots]))
    first = first_arrival_in_span(abs_squared(cir), n_taps // 2)[:, None] - PROBE_LEAD_TAPS
    soundings = Dataset(
        np.take_along_axis(cir, (first + np.arange(n_taps)) % _PROBE_BINS, axis=1),
        provenance=blocks.provenance,
        ber=blocks.ber,
        packet=blocks.packet,
        sample_rate_hz=modem.bandwidth_hz,
        carrier_hz=modem.carrier_hz,
        probe_duration_s=gain / modem.bandwidth_hz,
    )
    return for_modem(soundings, modem, probe_level_db=0)
