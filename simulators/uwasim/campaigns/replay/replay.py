"""From a measured channel to CIR and BER pairs."""

import hashlib
import json
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from uwadata.dataset import Dataset, concatenate
from uwadata.errors import UserError
from uwadata.formats.channels import MeasuredChannel, channels_at, open_channel, read_noise_model
from uwadata.output import PathLike
from uwadata.progress import track
from uwadata.provenance import Provenance, digest
from uwadata.sources.catalogue import fetched, files_named, is_public
from uwasim.campaigns.replay.channel import ReplayedChannel, stretch_samples
from uwasim.campaigns.replay.noise import ArrayNoise, sloping_noise
from uwasim.campaigns.replay.ready import HYDROPHONES
from uwasim.link.modem import Modem, band_text
from uwasim.link.noise import Noise, NoiseSource
from uwasim.link.packet import send_packet
from uwasim.link.reception import to_dataset
from uwasim.scenario.reading import load_modem
from uwasim.support.settings import Toml, check_seed
from uwasim.support.workers import one_thread, parallel_map

MAX_CIR_BYTES = 2**31
MAX_SNR_DB = 100
_LEAST_ROWS_A_JOB = 4000  # about as long as a process takes to start
_MOST_JOBS_A_FILE = 16  # each job opens the file again
# A measurement lasts about a minute. Short packets leave enough of them for folds and intervals.
WANTED_PACKETS = 50
_MIN_BLOCKS = 2
_MAX_GUARD_S = 2.0


@dataclass(frozen=True)
class _Plan:
    """What every packet of a replay shares."""

    modem: Modem
    noise: NoiseSource
    hydrophones: tuple[int, ...]
    snr_db: tuple[float, float]
    passes: int
    entropy: tuple[int, int]


@dataclass(frozen=True)
class _Job:
    """Consecutive stretches of one measurement, the first of which is `first_packet`."""

    paths: tuple[Path, ...]
    start_s: float
    stretches: range
    first_packet: int


def replay(
    channel: PathLike,
    *,
    noise: PathLike | None = None,
    snr_db: tuple[float, float] = (5.0, 25.0),
    passes: int = 5,
    hydrophones: Sequence[int] | None = None,
    settings: Mapping[str, object] | None = None,
    packets: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> Dataset:
    """Send OFDM packets through a measured channel, and label their CIRs with the BER.

    The measurement is cut into stretches that do not overlap, and each stretch is one `packet` of
    the dataset. The modem and its receiver are the simulator's, moved to the band that was sounded.

    Parameters
    ----------
    channel
        A uwa-channels or Watermark file, the folder of a Watermark channel, or the name of a
        channel that `fetch` has downloaded.
    noise
        A uwa-channels noise file, "ambient" for Gaussian noise that falls by 17 dB a decade, or
        "white". The default is a named channel's own noise model, and otherwise "ambient".
    snr_db
        The lowest and the highest of the packets' mean SNRs in the band, in decibels.
    passes
        How often each stretch is sent, with fresh bits and noise. Each pass draws its SNR from its
        own equal part of `snr_db`.
    hydrophones
        The hydrophones to use, counted from 0. The default is all that are not known to be
        broken, or for "space08-replay" every fourth one.
    settings
        Dotted keys that override the modem's, as in `{"modem.blocks": 4}`.
    packets
        The most stretches to use, from the start. The default is all of them.
    seed
        The seed of the bits, the noise and the SNRs.
    jobs
        The number of processes, which does not change the data. The default is one for each core.

    Returns
    -------
    Dataset
        One row for each stretch, pass, hydrophone and block, marked as replayed. Its `cir` has the
        shape (rows, taps), in units of the noise's rms. At most 2 GiB of CIRs may be asked for.

    Examples
    --------
    >>> data = uwabench.replay("channel.mat", snr_db=(0, 20), hydrophones=[0])  # doctest: +SKIP
    >>> uwabench.save(data, "replayed.h5")  # doctest: +SKIP
    """
    _check_options(snr_db, passes, packets)
    check_seed(seed)
    path, own_noise, credit = _locate(channel)
    files, wanted = channels_at(path), () if hydrophones is None else tuple(hydrophones)
    with open_channel(next(iter(files.values()))) as measured:
        modem = fit_modem(measured, len(files), settings or {})
        chosen = _hydrophones(measured, wanted or HYDROPHONES.get(str(channel)))
        n_stretches = _count_stretches(measured, modem)
        opening = measured.taps([0], slice(0, 1))
    noise = noise or own_noise
    n_packets = min(n_stretches * len(files), packets or math.inf)
    recipe = {
        "channel": path.name,
        "recording": hashlib.sha256(opening.tobytes()).hexdigest()[:24],  # whatever it is called
        "noise": Path(noise).name,
        "hydrophones": chosen,
        "snr_db": snr_db,
        "passes": passes,
        "modem": modem.model_dump(exclude_defaults=True),
    }
    entropy = (int(digest(recipe), 16), seed)
    plan = _Plan(modem, _noise_source(noise, modem, chosen), chosen, snr_db, passes, entropy)
    work = list(_jobs(plan, files, n_stretches, int(n_packets)))
    results = parallel_map(partial(_run, plan), work, jobs, may_fork=True)
    parts = list(track(results, "Replaying", len(work)))
    recipe |= {"packets": n_packets, "modem": modem.model_dump()}
    description = (
        f"Replay of {path.name} in {modem.bandwidth_hz:g} Hz about {modem.carrier_hz:g} Hz, "
        f"with {recipe['noise']} noise. {credit}"
    ).strip()
    provenance = Provenance("replayed", description, json.dumps(recipe), seed)
    return concatenate(parts, renumber_packets=False).replace(provenance=provenance)


def replay_inputs(channel: PathLike, noise: PathLike | None = None) -> list[Path]:
    """The files that `replay` would read, so that a caller can avoid writing over them."""
    path, own_noise, _ = _locate(channel)
    files = [file for group in channels_at(path).values() for file in group]
    return [*files, Path(own_noise), Path(noise or own_noise)]


def _locate(channel: PathLike) -> tuple[Path, PathLike, str]:
    """The channel's path, its default noise and the credit that it asks for."""
    if Path(channel).exists():
        return Path(channel), "ambient", ""
    if not is_public(str(channel)):
        raise UserError(
            f"There is no file {channel}, nor a public channel of that name. "
            "'uwabench fetch' lists those."
        )
    path, *noise = fetched(str(channel))
    return path, noise[0] if noise else "ambient", files_named(str(channel))[0].credit


def _check_options(snr_db: tuple[float, float], passes: int, packets: int | None) -> None:
    if not -MAX_SNR_DB <= snr_db[0] <= snr_db[1] <= MAX_SNR_DB:
        raise UserError(
            f"Give the SNRs as low then high, within {MAX_SNR_DB} dB of 0: not {snr_db}."
        )
    if passes < 1 or (packets is not None and packets < 1):
        raise UserError("The numbers of passes and packets must be at least 1.")


def _hydrophones(measured: MeasuredChannel, wanted: Sequence[int] | None) -> tuple[int, ...]:
    numbers = range(measured.n_hydrophones)
    if not wanted:
        return tuple(n for n in numbers if n not in measured.broken_hydrophones)
    if absent := [n for n in wanted if n not in numbers]:
        raise UserError(f"{measured.name} has hydrophones 0 to {numbers[-1]}, not {absent[0]}.")
    return tuple(sorted(set(map(int, wanted))))


def _count_stretches(measured: MeasuredChannel, modem: Modem) -> int:
    stretch_s = stretch_samples(measured, modem) / measured.tap_rate_hz
    if stretch_s > measured.duration_s:
        raise UserError(
            f"{measured.name} lasts {measured.duration_s:.3g} s, and a packet with its echoes "
            f"takes {stretch_s:.3g} s. Lower modem.blocks or modem.subcarriers."
        )
    return int(measured.duration_s / stretch_s)


def _noise_source(noise: PathLike, modem: Modem, hydrophones: Sequence[int]) -> NoiseSource:
    if noise == "white":
        return Noise()
    if noise == "ambient":
        return sloping_noise(modem)
    return ArrayNoise(read_noise_model(noise), modem, hydrophones)


def _jobs(
    plan: _Plan, files: Mapping[float, tuple[Path, ...]], n_stretches: int, n_packets: int
) -> Iterator[_Job]:
    rows_a_packet = plan.passes * len(plan.hydrophones) * plan.modem.n_rows
    if 8 * n_packets * rows_a_packet * plan.modem.n_pilots > MAX_CIR_BYTES:
        raise UserError(
            f"{n_packets * rows_a_packet:,} rows would take more than {MAX_CIR_BYTES // 2**30} "
            "GiB. Use fewer passes, packets or hydrophones."
        )
    size = math.ceil(max(_LEAST_ROWS_A_JOB / rows_a_packet, n_stretches / _MOST_JOBS_A_FILE))
    for index, (start_s, paths) in enumerate(files.items()):
        stretches = range(min(n_stretches, n_packets - index * n_stretches))
        for first in stretches[::size]:
            yield _Job(paths, start_s, stretches[first : first + size], index * n_stretches + first)


def _run(plan: _Plan, job: _Job) -> Dataset:
    parts = []
    low_db, high_db = plan.snr_db
    with open_channel(job.paths) as measured, one_thread():
        for packet, stretch in enumerate(job.stretches, job.first_packet):
            first = stretch * stretch_samples(measured, plan.modem)
            channel = ReplayedChannel(measured, plan.modem, plan.hydrophones, first)
            start_s = job.start_s + first / measured.tap_rate_hz + plan.modem.first_block_s
            for index in range(plan.passes):
                rng = np.random.default_rng([*plan.entropy, packet, index])
                snr_db = low_db + (high_db - low_db) * (index + rng.random()) / plan.passes
                heard = send_packet(channel, plan.modem, plan.noise, rng, snr_db=snr_db)
                parts.append(heard.placed(packet, start_s))
    data = to_dataset(parts, Provenance("replayed"))
    return data.replace(hydrophone=np.take(plan.hydrophones, data.columns["hydrophone"]))


def fit_modem(measured: MeasuredChannel, n_files: int, settings: Mapping[str, object]) -> Modem:
    """The default modem, moved to the sounded band. `settings` such as modem.blocks overrule it."""
    chosen: Toml = {"carrier_hz": measured.carrier_hz, "bandwidth_hz": measured.flat_bandwidth_hz}
    modem = load_modem(chosen, settings)
    _check_band(measured, modem)
    shortest_s, longest_s = np.array([modem.equaliser_taps, modem.n_pilots]) / modem.bandwidth_hz
    guard_s = min(np.clip(measured.delay_span_s, shortest_s, longest_s), _MAX_GUARD_S)
    chosen |= {"guard_s": guard_s, "pause_s": guard_s}
    modem = load_modem(chosen, settings)
    stretch_s = measured.duration_s / np.ceil(WANTED_PACKETS / n_files)
    n_spare = (stretch_s - measured.delay_span_s - modem.packet_s) // modem.period_s
    n_blocks = len(modem.layout.blocks) + n_spare - (modem.training_interval > 0)
    n_rows = np.clip(n_blocks, _MIN_BLOCKS, Modem().blocks) // (modem.training_interval + 1)
    chosen["blocks"] = max(int(n_rows), 1) * modem.blocks_a_row
    return load_modem(chosen, settings)


def _check_band(measured: MeasuredChannel, modem: Modem) -> None:
    needed_hz = modem.bandwidth_hz + 2 * abs(modem.carrier_hz - measured.carrier_hz)
    if needed_hz > measured.bandwidth_hz * (1 + 1e-4):
        used, sounded = (band_text(of.carrier_hz, of.bandwidth_hz) for of in (modem, measured))
        raise UserError(
            f"The waveform spans {used}, but {measured.name} was sounded only from "
            f"{sounded}, and nothing is known of the rest. Lower modem.bandwidth_hz, or "
            "leave it and modem.carrier_hz unset to fit the sounded band."
        )
