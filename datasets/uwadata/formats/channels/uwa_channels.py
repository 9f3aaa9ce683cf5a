"""Channel and noise files of the Underwater Acoustic Channel Library, format version 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from uwadata.arrays import Array, Floats
from uwadata.formats.channels.matlab import MatFile, open_mat
from uwadata.formats.channels.measured import MeasuredChannel, Reader
from uwadata.formats.variables import Variable
from uwadata.output import PathLike

MAX_NOISE_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class NoiseModel:
    """w_i[n] = sum over j and k of mixing[i, j, k] z_j[n + k], at passband.

    The z are independent and symmetric alpha-stable: Gaussian where `alpha` is 2.
    """

    name: str
    mixing: Floats
    alpha: float
    rate_hz: float
    carrier_hz: float
    bandwidth_hz: float


def uwa_channel(file: MatFile) -> MeasuredChannel:
    file.check_version()
    response = file.array("h_hat", "tap", "hydrophone", "snapshot")
    n_taps, n_hydrophones, n_snapshots = response.shape
    tap_rate_hz, snapshot_rate_hz = file.number("params.fs_delay"), file.number("params.fs_time")
    tracked = next((name for name in ("phi_hat", "theta_hat") if name in file), None)
    phase = file.array(tracked, "hydrophone", "sample") if tracked else None
    if phase is not None:
        step = tap_rate_hz / snapshot_rate_hz
        fits = abs(phase.shape[1] - n_snapshots * step) <= step + 0.002 * phase.shape[1]
        if not (fits and phase.is_real and phase.shape[0] == n_hydrophones):
            raise file.invalid(
                f"{response} calls for {n_hydrophones} x {n_snapshots * step:.0f} real phases, "
                f"not {phase}"
            )
    resampling = next((name for name in ("f_resamp", "resampling_factor") if name in file), None)
    samples_a_symbol = max(2, file.number("meta.nsd")) if "meta.nsd" in file else 2
    return MeasuredChannel(
        name=file.path.name,
        n_hydrophones=n_hydrophones,
        n_snapshots=n_snapshots,
        n_taps=n_taps,
        snapshot_rate_hz=snapshot_rate_hz,
        tap_rate_hz=tap_rate_hz,
        carrier_hz=file.number("params.fc"),
        bandwidth_hz=tap_rate_hz / samples_a_symbol,
        flat_bandwidth_hz=tap_rate_hz / samples_a_symbol,
        interpolation="cubic",
        read_taps=_reader(response),
        read_phase=None if phase is None else _reader(phase),
        phase_is_delay=tracked == "phi_hat",
        playback_speed=1 / file.number(resampling, 0.99, 1.01) if resampling else 1.0,
    )


def read_noise_model(path: PathLike) -> NoiseModel:
    """Read a noise file, which holds a fitted model and no recording."""
    with open_mat(Path(path), "uwa-channels noise") as file:
        beta = file.array("beta", "hydrophone", "hydrophone", "lag")
        file.check_version()
        if not beta.is_real or beta.shape[0] != beta.shape[1] or beta.size > MAX_NOISE_VALUES:
            raise file.invalid(f"{beta} should be at most {MAX_NOISE_VALUES:,} reals, M x M x lags")
        mixing = beta.read().astype(np.float64)
        if not np.isfinite(mixing).all() or not mixing.any(axis=(1, 2)).all():
            raise file.invalid("'beta' is not finite, or gives a hydrophone no noise")
        return NoiseModel(
            name=file.path.name,
            mixing=mixing,
            alpha=file.number("alpha", 1, 2),
            rate_hz=file.number("Fs", 0, 2e6),
            carrier_hz=file.number("fc"),
            bandwidth_hz=file.number("R"),
        )


def _reader(variable: Variable) -> Reader:
    """For a variable whose last two axes are hydrophone and time, after any axis of taps."""
    taps = (slice(None),) * (len(variable.shape) - 2)

    def read(hydrophones: Sequence[int], times: slice) -> Array:
        return np.stack([variable[*taps, hydrophone, times].T for hydrophone in hydrophones])

    return read
