"""Measured time-varying channels and noise models, from the MAT files of two libraries.

They are the Underwater Acoustic Channel Library (uwa-channels, format version 1), and FFI's
Watermark 1.0, which has one file for each sounding or hydrophone.
"""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np

from uwadata.arrays import Array, Complexes, Floats
from uwadata.errors import UserError
from uwadata.formats.storage import check_size
from uwadata.formats.variables import Variable, open_variables
from uwadata.output import PathLike

# Given hydrophones and a slice of time, the values with those two axes first.
Reader = Callable[[Sequence[int], slice], Array]
MAX_NOISE_VALUES = 2**22

_NOMINAL_SOUND_SPEED_M_S = 1500.0
# Watermark's files state no band. By (fc, fs_tau), for NOF1 and NCS1, BCH1, and KAU1 and 2:
_PUBLISHED_BANDWIDTH_HZ = {(14_000, 16_000): 8000.0, (35_000, 20_000): 5000.0, (6000, 8000): 4000.0}
_FLAT_SHARE = 7 / 8  # 10.5 to 17.5 kHz of NOF1's 10 to 18
_UNSOUNDED_POWER = 1e-3
# In these channels a file's number counts soundings. In the others it counts hydrophones.
_SOUNDING_INTERVAL_S = {"NOF1": 400.0, "NCS1": 600.0}
_BROKEN = "KAU1_002"


@dataclass(frozen=True)
class MeasuredChannel:
    """An impulse response h(t, k) at complex baseband, read from its file a slice at a time.

        z(t) = exp(j phase(t)) sum_k h(t, k) x(t - k / tap_rate_hz)

    Where `phase_is_delay`, z is then read at t + phase(t) / (2 pi carrier_hz). Last, the passband
    signal is played `playback_speed` times as fast, which puts the mean Doppler back.
    """

    name: str
    n_hydrophones: int
    n_snapshots: int
    n_taps: int
    snapshot_rate_hz: float
    tap_rate_hz: float
    carrier_hz: float
    bandwidth_hz: float  # all that was sounded
    flat_bandwidth_hz: float  # the part in which the probe does not roll off
    interpolation: Literal["linear", "cubic"]  # between snapshots
    read_taps: Reader
    read_phase: Reader | None = None
    phase_is_delay: bool = False
    playback_speed: float = 1.0
    broken_hydrophones: tuple[int, ...] = ()

    @property
    def duration_s(self) -> float:
        return (self.n_snapshots - 1) / self.snapshot_rate_hz

    @property
    def delay_span_s(self) -> float:
        return self.n_taps / self.tap_rate_hz

    def taps(self, hydrophones: Sequence[int], snapshots: slice) -> Complexes:
        """With axes (hydrophone, snapshot, tap)."""
        with np.errstate(over="ignore"):
            taps = self.read_taps(hydrophones, snapshots).astype(np.complex64)
        return self._finite(taps, "response", snapshots.start / self.snapshot_rate_hz)

    def phase(self, hydrophones: Sequence[int], samples: slice) -> Floats | None:
        """In radians at the tap rate, with axes (hydrophone, sample), if it was tracked."""
        if self.read_phase is None:
            return None
        phase = self.read_phase(hydrophones, samples).astype(np.float64)
        return self._finite(phase, "phase", samples.start / self.tap_rate_hz)

    def _finite(self, values: Array, what: str, time_s: float) -> Array:
        if not np.isfinite(values).all():
            raise UserError(
                f"The {what} in {self.name} is NaN or infinite soon after {time_s:.1f} s. "
                "Mend the file, or choose other hydrophones."
            )
        return values


@dataclass(frozen=True)
class MatFile:
    """`kind` is what the file should be, as a message would name it."""

    path: Path
    variables: Mapping[str, Variable]
    kind: str

    def __contains__(self, name: str) -> bool:
        return name in self.variables

    def invalid(self, problem: str) -> UserError:
        return UserError(f"{self.path} is not a valid {self.kind} file: {problem}.")

    def number(self, name: str, low: float = 0, high: float = math.inf) -> float:
        """A scalar above `low` and at most `high`."""
        variable = self._variable(name)
        if variable.size != 1 or not variable.is_real:
            raise self.invalid(f"{variable} should be one real number")
        value = float(variable.read().item())
        if not (low < value <= high and math.isfinite(value)):
            raise self.invalid(f"'{name}' is {value:g}, outside {low:g} to {high:g}")
        return value

    def array(self, name: str, *axes: str) -> Variable:
        """An array with the named axes, in MATLAB's order. It is not read yet."""
        variable = self._variable(name)
        if not variable.is_numeric or len(variable.shape) != len(axes) or variable.size == 0:
            raise self.invalid(f"{variable} should be numbers by {' x '.join(axes)}")
        return variable

    def check_version(self) -> None:
        if not 1 <= (version := self.number("version")) < 2:
            raise self.invalid(f"its version is {version:g}, and only version 1 is known")

    def _variable(self, name: str) -> Variable:
        if name not in self:
            raise self.invalid(f"it has no variable '{name}'")
        return self.variables[name]


@contextmanager
def _open_mat(path: Path, kind: str) -> Iterator[MatFile]:
    """Files made with h5py reverse their axes as MATLAB does, but do not say so."""
    with open_variables(path, as_matlab=True) as variables:
        yield MatFile(path, variables, kind)


def channels_at(path: Path) -> dict[float, tuple[Path, ...]]:
    """The files of each recording in a file or a Watermark folder, by its start in seconds."""
    return _soundings_in(path) if path.is_dir() else {0.0: (path,)}


@contextmanager
def open_channel(paths: Sequence[Path]) -> Iterator[MeasuredChannel]:
    """Open a uwa-channels file, or the Watermark files of one sounding."""
    if len(paths) > 1:  # Watermark's files are loaded whole, and an array's are open together
        check_size(f"The files in {paths[0].parent}", sum(path.stat().st_size for path in paths))
    with ExitStack() as stack:
        files = [stack.enter_context(_open_mat(path, "Watermark")) for path in paths]
        first = files[0]
        if "h_hat" in first and len(files) == 1:
            yield _uwa_channel(replace(first, kind="uwa-channels"))
        elif "h" in first or len(files) > 1:
            yield _watermark_channel(files)
        elif "beta" in first:
            raise UserError(f"{first.path} is a noise model. Give it as --noise, with a channel.")
        else:
            raise UserError(
                f"{first.path} is not a channel: it has neither 'h_hat' (uwa-channels) nor 'h' "
                "(Watermark). For CIRs with or without their BER, use 'uwabench import'."
            )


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


def _uwa_channel(file: MatFile) -> MeasuredChannel:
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
    with _open_mat(Path(path), "uwa-channels noise") as file:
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


def _watermark_channel(files: Sequence[MatFile]) -> MeasuredChannel:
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


def _soundings_in(folder: Path) -> dict[float, tuple[Path, ...]]:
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
