"""Eigenrays turned into paths whose delays move with the waves and the platform.

A ray that meets a rough boundary splits into four micro-paths, each of which sees its own
Gaussian elevation. Their weights sum to one and so do their squares. So the ray's coherent gain
is Eckart's exp(-G^2 / 2) at every frequency, and what it loses stays in the channel as scatter.
"""

from dataclasses import dataclass

import numpy as np

from uwadata.arrays import Bools, Complexes, Floats, Ints
from uwasim.numerics import complex_normal, phasors
from uwasim.propagation.eigenrays import Eigenrays
from uwasim.propagation.environment import Environment
from uwasim.sea.motion import Motion
from uwasim.sea.surface import N_WAVES, Surface

MICRO_PATH_WEIGHTS = np.array([1, 1, 1, -1]) / 2


@dataclass(frozen=True)
class Paths:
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


def sin_grazing(rays: Eigenrays, environment: Environment, depth_m: float) -> Floats:
    """The sine of each ray's angle from the horizontal at `depth_m`, by Snell's law."""
    here, at_source = environment.profile.speed_at([depth_m, environment.source_depth_m])
    cosine = np.cos(np.radians(rays.launch_angle_deg)) * here / at_source
    return np.asarray(np.sqrt(np.maximum(1 - cosine**2, 0)))


def moving_paths(
    rays: Eigenrays,
    gain: Complexes,
    environment: Environment,
    surface: Surface,
    bottom_roughness_m: float,
    motion: Motion,
    hydrophone_offsets_m: Floats,
    rng: np.random.Generator,
) -> Paths:
    """Draw one packet's paths. Zero delay is near the strongest ray's, which `gain` decides."""
    at_surface = _delay_per_height(rays, environment, 0.0, rays.surface_bounces)
    at_bottom = _delay_per_height(rays, environment, environment.water_depth_m, rays.bottom_bounces)
    waves_s = at_surface * surface.wave_height_m
    frozen_s = np.hypot(at_surface * (surface.ice_roughness_m or 0), at_bottom * bottom_roughness_m)
    ray, weight = _split(is_rough=waves_s + frozen_s > 0)

    source_m_s, receiver_m_s = environment.profile.speed_at(
        [environment.source_depth_m, environment.receiver_depth_m]
    )
    launch, arrival = (
        np.radians(rays.launch_angle_deg[ray]),
        np.radians(rays.arrival_angle_deg[ray]),
    )
    # The delay that a metre adds, of range and of depth at either end.
    per_range = np.cos(launch) / source_m_s
    per_depth = {"source": -np.sin(launch) / source_m_s, "receiver": np.sin(arrival) / receiver_m_s}
    across_array_s = hydrophone_offsets_m[:, None] * per_depth["receiver"]
    sway, heave = phasors(rng.random(2)) * (motion.sway_m, motion.heave_m)
    waves = complex_normal(rng, (N_WAVES, len(ray))) * np.sqrt(2 / N_WAVES)

    # The receiver knows when to listen only roughly, so no arrival sits on its sample grid.
    zero_s = rays.delay_s[np.abs(gain).argmax()] - rng.uniform(0, 10) / environment.frequency_hz
    delay_s = rays.delay_s[ray] - zero_s + frozen_s[ray] * rng.standard_normal(len(ray))
    return Paths(
        gain=(gain[ray] * weight).astype(np.complex64),
        delay_s=delay_s + across_array_s,
        delay_rate=motion.speed_m_s * per_range,
        wobble_s=np.vstack(
            [waves * waves_s[ray], sway * per_range + heave * per_depth[motion.end]],
            dtype=np.complex64,
        ),
        tone_hz=np.append(surface.wave_frequencies_hz, 1 / motion.period_s),
    )


def _delay_per_height(
    rays: Eigenrays, environment: Environment, depth_m: float, bounces: Ints
) -> Floats:
    """The rms change of delay for each metre of rms roughness: 2 sin(grazing) sqrt(bounces) / c."""
    slowness = sin_grazing(rays, environment, depth_m) / environment.profile.speed_at(depth_m)
    return np.asarray(2 * slowness * np.sqrt(bounces))


def _split(is_rough: Bools) -> tuple[Ints, Floats]:
    """The ray that each path belongs to, and the path's share of that ray's amplitude."""
    smooth, rough = np.flatnonzero(~is_rough), np.flatnonzero(is_rough)
    ray = np.concatenate([smooth, np.repeat(rough, len(MICRO_PATH_WEIGHTS))])
    return ray, np.concatenate([np.ones(len(smooth)), np.tile(MICRO_PATH_WEIGHTS, len(rough))])
