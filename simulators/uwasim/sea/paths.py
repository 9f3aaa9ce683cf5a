"""Eigenrays turned into paths whose delays move with the waves and the platform.

A ray that meets a rough boundary splits into four micro-paths, each of which sees its own
Gaussian elevation. Their weights sum to one and so do their squares. So the ray's coherent gain
is Eckart's exp(-G^2 / 2) at every frequency, and what it loses stays in the channel as scatter.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field
from scipy.special import erf

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.propagation.eigenrays import Eigenrays, sum_over_bounces
from uwasim.propagation.environment import Environment
from uwasim.sea.draws import N_WAVES, Draws
from uwasim.support.numerics import phasors
from uwasim.support.settings import Settings

GRAVITY_M_S2 = 9.81
_MAX_BUBBLE_LOSS_DB = 15.0  # a bounce; the formula has no bound at low grazing angles
_BREAKING_WIND_M_S = 6.0
MICRO_PATH_WEIGHTS = np.array([1, 1, 1, -1]) / 2


class Surface(Settings):
    """Waves and bubbles under wind, or the frozen roughness of ice."""

    wind_m_s: float = Field(5.0, ge=0, le=30)
    fetch_m: float | None = Field(None, ge=1)  # None is the open sea
    ice_roughness_m: float | None = Field(None, ge=0, le=10)  # None is open water

    @property
    def wind_on_water_m_s(self) -> float:
        return self.wind_m_s if self.ice_roughness_m is None else 0.0

    @property
    def wave_height_m(self) -> float:
        """The rms elevation: 0.09 m in the open under 4 m/s. JONSWAP's law limits it by fetch."""
        wind, fetch_m = self.wind_on_water_m_s, self.fetch_m or math.inf
        return wind * min(0.0056 * wind, 0.0004 * math.sqrt(fetch_m / GRAVITY_M_S2))

    @property
    def wave_frequencies_hz(self) -> Floats:
        """Tones that each carry an equal share of the Pierson-Moskowitz spectrum."""
        wind, fetch_m = max(self.wind_on_water_m_s, 0.5), self.fetch_m or math.inf
        developed, growing = (
            0.877 / (2 * math.pi),
            3.5 * (GRAVITY_M_S2 * fetch_m / wind**2) ** -0.33,
        )
        return np.asarray(max(developed, growing) * GRAVITY_M_S2 / wind * _equal_energy_tones())

    @property
    def wave_speed_m_s(self) -> float:
        """The rms speed at which the surface rises and falls."""
        rms_hz = np.sqrt(np.mean(self.wave_frequencies_hz**2))
        return float(2 * np.pi * rms_hz * self.wave_height_m)

    def bubble_loss_db(self, sin_grazing: Floats, frequency_hz: float) -> Floats:
        """The loss at one bounce (APL-UW): 1.26e-3 U^1.57 f^0.85 / sin(grazing), f in kHz."""
        wind = self.wind_on_water_m_s
        breaking = max(wind, _BREAKING_WIND_M_S)
        overhead_db = 1.26e-3 * breaking**1.57 * (frequency_hz / 1e3) ** 0.85
        overhead_db *= np.exp(1.2 * (wind - breaking))
        loss_db: Floats = overhead_db / np.maximum(sin_grazing, 1e-3)
        return np.minimum(loss_db, _MAX_BUBBLE_LOSS_DB)


@cache
def _equal_energy_tones() -> Floats:
    """The rms frequency, over the peak's, of each of the bands that split the spectrum equally.

    The energy below f is exp(-u), with u = 1.25 (f_peak / f)^4, so the mean of f^2 is an erf.
    """
    root_u = np.append(np.inf, np.sqrt(-np.log(np.arange(1, N_WAVES + 1) / N_WAVES)))
    return np.asarray(np.sqrt(-np.diff(erf(root_u)) * N_WAVES * np.sqrt(1.25 * np.pi)))


class Motion(Settings):
    """How one end of the link moves while a packet lasts."""

    end: Literal["source", "receiver"] = "source"
    speed_m_s: float = Field(0.0, ge=-10, le=10)  # positive opens the range
    heave_m: float = Field(0.0, ge=0, le=5)  # amplitude, up and down
    sway_m: float = Field(0.0, ge=0, le=5)  # amplitude, along the range
    period_s: float = Field(6.0, ge=1)


@dataclass(frozen=True)
class MovingPaths:
    """y(t) = sum over paths of gain x(t - delay(t)), at passband, where

    delay(t) = delay_s + delay_rate t + Re sum over tones of wobble_s exp(2j pi tone_hz t)
    """

    gain: Complexes  # (path)
    delay_s: Floats  # (hydrophone, path)
    delay_rate: Floats  # (path)
    wobble_s: Complexes  # (tone, path)
    tone_hz: Floats  # (tone)

    def delays_s(self, time_s: Floats) -> Floats:
        """The delays, with axes (hydrophone, time, path), at these times of arrival.

        `time_s` has the axes (hydrophone, time), or one row for all hydrophones.
        """
        wobble = (phasors(time_s[..., None] * self.tone_hz) @ self.wobble_s).real
        return self.delay_s[:, None] + (time_s[..., None] * self.delay_rate + wobble)

    def later(self, elapsed_s: float) -> "MovingPaths":
        """With the waves and the sway `elapsed_s` further on. The range stays as it was."""
        return replace(self, wobble_s=self.wobble_s * phasors(elapsed_s * self.tone_hz)[:, None])


def moving_paths(
    rays: Eigenrays,
    gain: Complexes,
    environment: Environment,
    surface: Surface,
    bottom_roughness_m: float,
    motion: Motion,
    hydrophone_offsets_m: Floats,
    draws: Draws,
) -> MovingPaths:
    """Draw one packet's paths. Zero delay is near the strongest ray's, which `gain` decides."""
    surface_m_s, bottom_m_s, source_m_s, receiver_m_s = environment.profile.speed_at(
        [0, environment.water_depth_m, environment.source_depth_m, environment.receiver_depth_m]
    )
    at_surface = _delay_per_height(rays.surface_grazing_deg, rays.surface_bounces, surface_m_s)
    at_bottom = _delay_per_height(rays.bottom_grazing_deg, rays.bottom_bounces, bottom_m_s)
    waves_s = at_surface * surface.wave_height_m
    frozen_s = np.hypot(at_surface * (surface.ice_roughness_m or 0), at_bottom * bottom_roughness_m)
    ray, weight = _split(is_rough=waves_s + frozen_s > 0)

    launch, arrival = (
        np.radians(rays.launch_angle_deg[ray]),
        np.radians(rays.arrival_angle_deg[ray]),
    )
    # The delay that a metre adds, of range and of depth at either end.
    along = {"source": np.cos(launch) / source_m_s, "receiver": np.cos(arrival) / receiver_m_s}
    per_range = along[motion.end]  # the two differ over a slope
    per_depth = {"source": -np.sin(launch) / source_m_s, "receiver": np.sin(arrival) / receiver_m_s}
    across_array_s = hydrophone_offsets_m[:, None] * per_depth["receiver"]
    sway, heave = phasors(draws.motion_cycles()) * (motion.sway_m, motion.heave_m)
    waves, timing_cycles, heights = draws.of_paths(rays, ray)
    waves = waves * np.sqrt(2 / N_WAVES)

    # The receiver knows when to listen only roughly, so no arrival sits on its sample grid.
    zero_s = rays.delay_s[np.abs(gain).argmax()] - timing_cycles / environment.frequency_hz
    delay_s = rays.delay_s[ray] - zero_s + frozen_s[ray] * heights
    return MovingPaths(
        gain=(gain[ray] * weight).astype(np.complex64),
        delay_s=delay_s + across_array_s,
        delay_rate=motion.speed_m_s * per_range,
        wobble_s=np.vstack(
            [waves * waves_s[ray], sway * per_range + heave * per_depth[motion.end]],
            dtype=np.complex64,
        ),
        tone_hz=np.append(surface.wave_frequencies_hz, 1 / motion.period_s),
    )


def _delay_per_height(grazing_deg: Floats, bounces: Ints, speed_m_s: float) -> Floats:
    """The rms change of delay for each metre of rms roughness: 2 sin(grazing) / c a bounce."""
    squares = sum_over_bounces(np.sin(np.radians(grazing_deg)) ** 2, bounces)
    return np.asarray(2 * np.sqrt(squares) / speed_m_s)


def _split(is_rough: Bools) -> tuple[Ints, Floats]:
    """The ray that each path belongs to, and the path's share of that ray's amplitude."""
    smooth, rough = np.flatnonzero(~is_rough), np.flatnonzero(is_rough)
    ray = np.concatenate([smooth, np.repeat(rough, len(MICRO_PATH_WEIGHTS))])
    return ray, np.concatenate([np.ones(len(smooth)), np.tile(MICRO_PATH_WEIGHTS, len(rough))])
