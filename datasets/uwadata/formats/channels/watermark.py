"""Channel files of FFI's Watermark 1.0: one file for each sounding or hydrophone."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from uwadata.arrays import Array
from uwadata.errors import UserError
from uwadata.formats.channels.matlab import MatFile
from uwadata.formats.channels.measured import MeasuredChannel
from uwadata.formats.variables import Variable

_NOMINAL_SOUND_SPEED_M_S = 1500.0
# The files do not state their band. By (fc, fs_tau), for NOF1 and NCS1, BCH1, KAU1 and KAU2:
_PUBLISHED_BANDWIDTH_HZ = {(14_000, 16_000): 8000.0, (35_000, 20_000): 5000.0, (6000, 8000): 4000.0}
_FLAT_SHARE = 7 / 8  # 10.5 to 17.5 kHz of NOF1's 10 to 18
_UNSOUNDED_POWER = 1e-3
# In these channels a file's number counts soundings. In the others it counts hydrophones.
_SOUNDING_INTERVAL_S = {"NOF1": 400.0, "NCS1": 600.0}
_BROKEN = "KAU1_002"


def watermark_channel(files: Sequence[MatFile]) -> MeasuredChannel:
    """One sounding, from the file of each hydrophone."""
    first = files[0]
    responses = [file.array("h", "snapshot", "tap") for file in files]
    facts = [[file.number(name) for name in ("fs_t", "fs_tau", "fc")] for file in files]
    for file, response, fact in zip(files, responses, facts, strict=True):
        if (response.shape, fact) != (responses[0].shape, facts[0]):
            raise UserError(
                f"{file.path} differs from {first.path.name} in its size, rates or carrier, so "
                "they are not hydrophones of one array. Replay one file at a time."
            )
    snapshot_rate_hz, tap_rate_hz, carrier_hz = facts[0]
    n_snapshots, n_taps = responses[0].shape
    if not math.isclose(snapshot_rate_hz, tap_rate_hz / n_taps, rel_tol=1e-3):
        raise first.invalid(
            f"fs_t is {snapshot_rate_hz:g} Hz, but fs_tau over the {n_taps} columns of 'h' is "
            f"{tap_rate_hz / n_taps:g} Hz. Time must run down the rows"
        )
    bandwidth_hz = _PUBLISHED_BANDWIDTH_HZ.get((round(carrier_hz), round(tap_rate_hz)))
    bandwidth_hz = bandwidth_hz or _sounded_share(responses[0]) * tap_rate_hz

    def read_taps(hydrophones: Sequence[int], snapshots: slice) -> Array:
        return np.stack([responses[hydrophone][snapshots] for hydrophone in hydrophones])

    names = [file.path.stem.upper() for file in files]
    return MeasuredChannel(
        name=first.path.name,
        n_hydrophones=len(files),
        n_snapshots=n_snapshots,
        n_taps=n_taps,
        snapshot_rate_hz=tap_rate_hz / n_taps,
        tap_rate_hz=tap_rate_hz,
        carrier_hz=carrier_hz,
        bandwidth_hz=bandwidth_hz,
        flat_bandwidth_hz=_FLAT_SHARE * bandwidth_hz,
        interpolation="linear",
        read_taps=read_taps,
        playback_speed=1 - first.number("V0", -15, 15) / _NOMINAL_SOUND_SPEED_M_S,
        broken_hydrophones=(names.index(_BROKEN),) if _BROKEN in names and names[1:] else (),
    )


def soundings_in(folder: Path) -> dict[float, tuple[Path, ...]]:
    """The files of each sounding in a channel's folder, by the time in seconds that it began."""
    found = {}
    for path in (*folder.glob("*"), *folder.glob("mat/*")):
        if match := re.fullmatch(r"([^.].*)_(\d{3})\.MAT", path.name.upper()):
            found[match[1], int(match[2])] = path
    names = sorted({name for name, _ in found})
    if len(names) != 1:
        raise UserError(
            f"The folder {folder} should hold one Watermark channel, as NAME_001.mat and so on, "
            f"but it holds {', '.join(names) or 'none'}. Name a channel's folder or one file."
        )
    if interval_s := _SOUNDING_INTERVAL_S.get(names[0]):
        return {(n - 1) * interval_s: (path,) for (_, n), path in sorted(found.items())}
    return {0.0: tuple(found[key] for key in sorted(found))}


def _sounded_share(response: Variable) -> float:
    """How much of the tap rate, up to half, lies between the spectrum's two -30 dB edges."""
    n_snapshots, n_taps = response.shape
    taps = np.nan_to_num(response[:: n_snapshots // 32 + 1].astype(np.complex128))
    power = (abs(np.fft.fft(taps)) ** 2).mean(axis=0)
    sounded = np.fft.fftfreq(n_taps)[power >= _UNSOUNDED_POWER * power.max()]
    return float(np.clip(2 * min(-sounded.min(), sounded.max()), 1 / n_taps, 0.5))
