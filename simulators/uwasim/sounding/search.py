"""What to look for in a recording: the probe, at which speeds, and with how long an echo."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from uwadata.arrays import Floats
from uwadata.errors import UserError
from uwasim.sounding.probe import Probe

SOUND_SPEED_M_S = 1500.0
MAX_SPEED_M_S = 30.0
MIN_TAPS, MAX_TAPS = 64, 4096
# At least 32 taps before the first arrival, whose time is known to within a few.
LEAD_TAPS = 36
# The share of a probe's duration within which no other transmission can begin.
_EXCLUSIVE = 0.75
# Doppler only spreads a sweep out in time, as transducers and multipath also do. So a sweep
# measures a speed only if its matched filters are this close, or the speed is this many apart.
_FINE_STEP_M_S = 1.5
_CLEAR_STEPS = 2


@dataclass(frozen=True)
class Search:
    """The settings of `sound`, checked, and what follows from them."""

    probe: Probe
    taps: int | None = None
    max_speed_m_s: float = 5.0
    min_interval_s: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.max_speed_m_s <= MAX_SPEED_M_S:
            raise UserError(f"The greatest speed must be between 0 and {MAX_SPEED_M_S:g} m/s.")
        if not MIN_TAPS <= self.n_taps <= MAX_TAPS:
            raise UserError(f"The number of taps must be between {MIN_TAPS} and {MAX_TAPS}.")
        if self.min_interval_s is not None and not 0 < self.min_interval_s < math.inf:
            raise UserError("The least interval between transmissions must be positive.")

    @cached_property
    def n_taps(self) -> int:
        """By default as many as end before the next of a train of probes, up to 100 ms."""
        if self.taps is not None:
            return self.taps
        span_s = min(_EXCLUSIVE * self.probe.duration_s, 0.1)
        return int(np.clip(span_s * self.probe.bandwidth_hz // 64 * 64, 256, MAX_TAPS))

    @property
    def response_s(self) -> float:
        """How long the response lasts after its first arrival."""
        return (self.n_taps - LEAD_TAPS) / self.probe.bandwidth_hz

    @property
    def exclusive_s(self) -> float:
        """Arrivals closer together than this belong to one transmission."""
        if self.min_interval_s is not None:
            return _EXCLUSIVE * max(self.min_interval_s, self.probe.duration_s)
        return max(_EXCLUSIVE * self.probe.duration_s, self.response_s)

    @property
    def overlap_s(self) -> float:
        """A probe that begins within this of another shows in that one's response."""
        return self.probe.duration_s + self.n_taps / self.probe.bandwidth_hz

    @property
    def reach(self) -> float:
        """The furthest that the Doppler scale may be from 1."""
        return self.max_speed_m_s / SOUND_SPEED_M_S

    @property
    def least_doppler(self) -> float:
        """The smallest departure of the Doppler scale from 1 that the probe can measure."""
        step = self.probe.scale_step
        is_coarse = self.probe.is_sweep and step * SOUND_SPEED_M_S > _FINE_STEP_M_S
        return _CLEAR_STEPS * step if is_coarse else 0.0

    @cached_property
    def scales(self) -> Floats:
        """The Doppler scales of the bank of matched filters."""
        step = self.probe.scale_step
        n_each_side = math.ceil(self.reach / step - 0.5)
        return 1 + step * np.arange(-n_each_side, n_each_side + 1)
