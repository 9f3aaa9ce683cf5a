"""Widely randomised simulated links, seen through the modem's pilots and through a probe."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np
import scipy.fft

from uwabench.cirs.soundings import for_modem
from uwabench.cirs.spectra import abs_squared
from uwadata.dataset import Dataset, concatenate
from uwadata.provenance import Provenance
from uwasim.campaigns.sounding.probe import PROBE_LEAD_TAPS
from uwasim.link.arrivals import FIRST_ARRIVAL_SHARE, first_arrival_in_span
from uwasim.link.carriers import Role
from uwasim.link.modem import Modem
from uwasim.link.noise import NoiseSource
from uwasim.link.packet import send_packet
from uwasim.link.reception import to_dataset
from uwasim.scenario.realisation import ambient_noise, sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.sea.channel import SeaChannel
from uwasim.support.numerics import complex_normal, phasors

Keys = dict[str, Any]
Choice = TypeVar("Choice")

SCENARIO = Path(__file__).with_suffix(".toml")
_CALM: Keys = {"sea.wind_m_s": [0, 1, 3], "motion.period_s": [15, 60]}
_REFRACTING: Keys = {  # either way
    "geometry.water_depth_m": [40, 100],
    "geometry.source_depth_m": [3, 38],
    "geometry.receiver_depth_m": [3, 38],
    "geometry.range_m": [300, 1500, 6000],
    "water.profile.depth_m": [0, [5, 18], [20, 35], 100],
    "water.profile.speed_m_s": [[1480, 1515], [1485, 1505], [1485, 1495], [1485, 1495]],
}
_SNAPS: Keys = {"noise.alpha": [1.5, 2]}
_RINGING: Keys = {"reverberation.level_db": [-22, -6], "reverberation.decay_s": [0.015, 0.06]}
_WATERS: tuple[Keys, ...] = (
    {},
    _SNAPS,
    {"sea.ice_roughness_m": [0, 0.6]},
    {"reverberation.level_db": [-10, 3], "reverberation.decay_s": [0.002, 0.008, 0.02]},
    {  # deep, with few rays
        "geometry.water_depth_m": [100, 300, 3000],
        "geometry.source_depth_m": [2, 40, 98],
        "geometry.receiver_depth_m": [2, 20, 98],
        "geometry.range_m": [20, 500, 4000],
    },
    _REFRACTING,
    _REFRACTING | _RINGING | {"geometry.range_m": [300, 2500]},
    _RINGING,
    _CALM | {"reverberation.level_db": [-45, -28, -10]},
    _CALM | {"reverberation.level_db": [-20, -8, 2], "reverberation.decay_s": [0.005, 0.02, 0.05]},
)
_STILL: Keys = {"sea.wind_m_s": 0, "bottom.roughness_m": 0, "reverberation.level_db": [-60, -25]}
_SOUND_CHANNEL: Keys = {  # in which arrivals build up slowly
    "geometry.water_depth_m": [90, 250],
    "geometry.source_depth_m": [25, 75],
    "geometry.receiver_depth_m": [25, 75],
    "geometry.range_m": [4000, 25_000],
    "water.salinity_ppt": [0, 35],
    "water.profile.depth_m": [0, [10, 25], [35, 65], 250],
    "water.profile.speed_m_s": [[1465, 1500], [1455, 1480], [1440, 1452], [1456, 1480]],
    "reverberation.level_db": [-35, -10],
    "reverberation.decay_s": [0.01, 0.12],
}
_SHORT: Keys = {  # a few metres, between small speakers and microphones that resonate
    "geometry.water_depth_m": [2.6, 5, 15],
    "geometry.source_depth_m": [0.4, 2],
    "geometry.receiver_depth_m": [0.6, 2],
    "geometry.range_m": [2, 10, 60],
    "geometry.spacing_m": [0.05, 0.15],
    "bottom.speed_m_s": [1450, 2000],
    "sea.wind_m_s": [0, 1.5, 6],
    "reverberation.level_db": [-25, -5, 5],
    "reverberation.decay_s": [0.002, 0.01, 0.04],
}
_STEEP: Keys = {
    "transducer.tilt_db": [-35, 35],
    "transducer.edge_loss_db": [0, 3, 15],
    "transducer.gain_db": [[-8, 8]] * 9,
    "receive_filter.tilt_db": [-20, 20],
    "receive_filter.gain_db": [[-4, 4]] * 7,
}
_MOTIONS: tuple[Keys, ...] = (
    {},
    {"motion.heave_m": [0, 0.04, 0.4], "motion.sway_m": [0, 0.04, 0.4]},
    {"motion.speed_m_s": [-2, 2], "motion.heave_m": [0, 0.02, 0.2], "motion.sway_m": [0, 0.1]},
)
_SNR_DB = {"bpsk": [-2, 9, 26], "qpsk": [3, 17, 36], "16qam": [10, 25, 42]}
_ROWS = 8  # of a packet
_PACKETS_A_KIND = 12
_MOST_LATE = 0.015  # of the energy
_PROBE_GAIN_DB = (-3, 28)  # bandwidth times duration times level, over the number of pilots
_DISTORTION_DB = (-45, -15)  # what a small speaker and a changing channel spread over the taps
_PROBE_BINS = 2048


class LinkKind(NamedTuple):
    """Packets with one kind of water and motion, and one modem."""

    settings: Keys
    packets: int
    seed: int


def link_kinds(packets: int, seed: int) -> list[LinkKind]:
    """Enough kinds for `packets`. Their seeds count up from `seed`."""
    seeds = range(seed, seed - (-packets // _PACKETS_A_KIND))
    return [LinkKind(_link(np.random.default_rng([0, n])), _PACKETS_A_KIND, n) for n in seeds]


def _link(rng: np.random.Generator) -> Keys:
    is_short = rng.random() < 0.33
    constellation = _one_of(rng, list(_SNR_DB), (3, 2, 1) if is_short else (1, 4, 1))
    modem = (_small_waveform if is_short else _waveform)(rng) | _receiver(rng)
    # A packet's first block follows silence, so unlike the others it has no echoes of the last.
    n_rows = _one_of(rng, (1, _ROWS)) if is_short else _ROWS
    modem["blocks"] = n_rows * (modem["training_interval"] or 1)
    n_combined = _one_of(rng, (2, 3, 4), (3, 1, 1))
    motion = _one_of(rng, _MOTIONS, (1, 1, 0) if is_short else (1, 1, 1))
    if is_short:
        water = _SHORT | (_SNAPS if rng.random() < 0.1 else {})
    elif modem["carrier_hz"] < 6000 and rng.random() < 0.5:
        water = _SOUND_CHANNEL
    elif rng.random() < 0.12:
        water, motion = _one_of(rng, _WATERS[:5:4]) | _STILL, {}
    else:
        water = _one_of(rng, _WATERS)
    return {
        **water,
        **motion,
        **(_STEEP if rng.random() < (0.75 if is_short else 0.08) else {}),
        **{f"modem.{key}": value for key, value in modem.items()},
        "modem.constellation": constellation,
        "noise.snr_db": _SNR_DB[constellation],
        "geometry.hydrophones": n_combined if "combiner" in modem else _ROWS // n_rows,
    }


def _waveform(rng: np.random.Generator) -> Keys:
    """One for the sea, whose CIR spans 20 to 140 ms."""
    n_pilots = _one_of(rng, (64, 128, 256, 340, 512), (1, 3, 8, 1, 4))
    has_training = rng.random() < 0.1
    spacing = 1 if has_training else _one_of(rng, (2, 3, 4, 8), (1, 1, 8, n_pilots < 300))
    bandwidth_hz = min(n_pilots / _between(rng, 0.02, 0.14), 12_000)
    carrier_hz = min(max(bandwidth_hz * _between(rng, 1.1, 4), 2000), 32_000)
    return {
        "carrier_hz": carrier_hz,
        "bandwidth_hz": bandwidth_hz,
        "subcarriers": n_pilots * spacing,
        "guard_s": _between(rng, 0.3, 1.6 if spacing > 1 else 0.9) * n_pilots / bandwidth_hz,
        "guard": _one_of(rng, ("zeros", "cyclic"), (3, 1)),
        **_pilots(rng, n_pilots, spacing, _one_of(rng, (0, 0.05, 0.094), (1, 1, 6))),
    }


def _small_waveform(rng: np.random.Generator) -> Keys:
    """One of few subcarriers, mostly with training blocks and a short guard."""
    n_pilots = round(_between(rng, 7.5, 128))
    spacing = _one_of(rng, (1, 2, 4), (6, 1, 1))
    span_s = _between(rng, 0.01, 0.05) * spacing**0.7  # a comb must also span the echoes
    width, allotted = n_pilots, {}
    if spacing == 1 and n_pilots < 40 and rng.random() < 0.6:
        # A wider modem that picks its best subcarriers is timed on its whole band, and so better.
        width = round(n_pilots * _between(rng, 1.5, 8))
        first = int(rng.integers(width - n_pilots + 1))
        roles = [Role.DATA if 0 <= k - first < n_pilots else Role.OTHER for k in range(width)]
        allotted = {"carrier_map": [*map(int, roles)]}
    return {
        **allotted,
        "carrier_hz": width / span_s / 2 + _between(rng, 700, 8000),
        "bandwidth_hz": width / span_s,
        "subcarriers": width * spacing,
        "guard_s": _between(rng, 0.04, 0.5) * span_s * spacing**0.5,
        "guard": _one_of(rng, ("zeros", "cyclic")),
        "chirp_s": _between(rng, 3, 8) * span_s,
        "postambles": _one_of(rng, (0, 1)),
        **_pilots(rng, n_pilots, spacing, _one_of(rng, (0, 0.094), (4, 1))),
    }


def _pilots(rng: np.random.Generator, n_pilots: int, spacing: int, null_share: float) -> Keys:
    """Training blocks if `spacing` is 1, or else a comb; and the window on their CIR."""
    is_small = n_pilots < 24  # and so can spare few taps
    is_wide = rng.random() < (0.4 if is_small else 0.08)
    share = min(rng.uniform(0.75, 1.1), 1) if is_wide else rng.uniform(0.28, 0.75)
    window = round(share * n_pilots)
    lead = rng.uniform(0.04, 0.4 if window > 30 or rng.random() < 0.6 else 0.9) * window
    interval = _one_of(rng, (1, 2, 3, 5, 8), (5, 2, 1, 2, 1)) * (spacing == 1)
    return {
        "pilot_spacing": max(spacing, 2),
        "training_interval": interval,
        "nulls": round(null_share * n_pilots * spacing) * (spacing > 1),
        "equaliser_share": share,
        "lead_taps": round(rng.uniform(28, 36))
        if window > 60 and rng.random() < 0.6
        else int(lead),
    }


def _receiver(rng: np.random.Generator) -> Keys:
    parts: tuple[Keys, ...] = (
        {"estimator": "omp"},
        {"equaliser": "banded", "banded_depth": _one_of(rng, (1, 2, 3), (3, 1, 1))},
        {"combiner": "mrc"},
    )
    return {key: value for part in parts if rng.random() < 0.12 for key, value in part.items()}


def _one_of(
    rng: np.random.Generator, choices: Sequence[Choice], odds: Sequence[float] | None = None
) -> Choice:
    return choices[rng.choice(len(choices), p=odds and np.divide(odds, sum(odds)))]


def _between(rng: np.random.Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(low * (high / low) ** rng.random())


def simulate_kind(kind: LinkKind) -> tuple[Dataset, Dataset]:
    """Its blocks as the pilots show them, and some of them as a probe does, with their BER."""
    by_pilots, by_probe = zip(*_packets(kind), strict=True)
    return concatenate(by_pilots), concatenate(by_probe)


def _packets(kind: LinkKind) -> Iterator[tuple[Dataset, Dataset]]:
    recipe, rng = load_recipe(SCENARIO, kind.settings), np.random.default_rng(kind.seed)
    modem = recipe.nominal().modem
    span = modem.n_pilots * modem.subcarriers // modem.carriers.span
    n_taps = int(np.clip(span * _one_of(rng, (1, 2, 4, 8)), 32, 1024))
    is_short = _SHORT.items() <= kind.settings.items()
    is_distorted = rng.random() < (0.8 if is_short else 0.15)
    for number in range(kind.packets):
        scenario = recipe.scenario(recipe.weather(kind.seed, number))
        modem, (noise, noise_upa) = scenario.modem, ambient_noise(scenario)
        channel = sea_channel(scenario, 0.0, rng, unit_upa=noise_upa)
        # A modem for the sea is designed so that its CIR spans the arrivals, and seldom fails to.
        if not is_short and number % 8 and _late_share(channel, modem) > _MOST_LATE:
            continue
        reception = send_packet(channel, modem, noise, rng, snr_db=scenario.noise.snr_db)
        blocks = to_dataset(
            [reception.placed(number, modem.first_block_s)], Provenance("simulated")
        )
        some = blocks[blocks.columns["block"] % 4 == 0]
        distortion = is_distorted * 10 ** (rng.uniform(*_DISTORTION_DB) / 10)
        yield blocks, _sounded(some, channel, modem, noise, n_taps, distortion, rng)


def _late_share(channel: SeaChannel, modem: Modem) -> float:
    """The share of the rays' energy that lies beyond the modem's CIR, and so aliases into it."""
    energy, taps = abs_squared(channel.paths.gain), channel.paths.delay_s[0] * modem.bandwidth_hz
    taps = taps - taps[energy >= FIRST_ARRIVAL_SHARE * energy.max()].min() + modem.lead_taps
    return float(energy[taps > modem.n_pilots].sum() / energy.sum()) if energy.any() else 1.0


def _sounded(
    blocks: Dataset,
    channel: SeaChannel,
    modem: Modem,
    noise: NoiseSource,
    n_taps: int,
    distortion: float,
    rng: np.random.Generator,
) -> Dataset:
    """What `sound` would make of a chirp sent as each of the `blocks` begins.

    A chirp sees the channel at an instant, so it shows none of the interference between carriers.
    """
    times_s = np.unique(blocks.columns["time_s"])
    responses = np.stack([channel.snapshot(t, _PROBE_BINS) for t in times_s], axis=1)
    responses = responses.reshape(len(blocks), _PROBE_BINS)
    responses *= 1 + np.sqrt(distortion * _PROBE_BINS / n_taps) * complex_normal(
        rng, responses.shape
    )
    snr = np.mean(10 ** (blocks.conditions["snr_db"] / 10))
    level = np.sqrt(snr / (abs_squared(responses).mean(dtype=np.float64) + 1e-300))
    gain = max(modem.n_pilots, 64) * 10 ** (rng.uniform(*_PROBE_GAIN_DB) / 10)
    dechirp = phasors(_PROBE_BINS / 2 * scipy.fft.fftfreq(_PROBE_BINS) ** 2)
    ambient = scipy.fft.fft(noise.draw(rng, (1, len(blocks), _PROBE_BINS))[0]) * dechirp
    cir = scipy.fft.ifft(level * responses + ambient / np.sqrt(gain))
    lead = min(PROBE_LEAD_TAPS, n_taps // 7)  # less where a wider probe was cut to the band
    first = first_arrival_in_span(abs_squared(cir), n_taps // 2)[:, None] - lead
    soundings = Dataset(
        np.take_along_axis(cir, (first + np.arange(n_taps)) % _PROBE_BINS, axis=1),
        provenance=blocks.provenance,
        ber=blocks.ber,
        packet=blocks.packet,
        block=blocks.block,
        hydrophone=blocks.hydrophone,
        n_combined=blocks.n_combined,
        sample_rate_hz=modem.bandwidth_hz,
        carrier_hz=modem.carrier_hz,
        probe_duration_s=gain / modem.bandwidth_hz,
    )
    return for_modem(soundings, modem, probe_level_db=0)
