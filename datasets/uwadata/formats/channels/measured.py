"""A measured channel, whichever library it comes from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from uwadata.arrays import Array, Complexes, Floats
from uwadata.errors import UserError

# Given hydrophones and a slice of time, the values with those two axes first.
Reader = Callable[[Sequence[int], slice], Array]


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
