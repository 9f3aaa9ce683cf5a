"""Levels through a finely sampled cast, against a wave equation."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.fft import dst
from scipy.ndimage import gaussian_filter1d

from uwasim.campaigns.simulation import simulate
from uwasim.propagation.boundaries import Bottom
from uwasim.propagation.diffraction import heard_eigenrays
from uwasim.propagation.environment import Environment, Profile
from uwasim.propagation.search import find_eigenrays

DEPTH_M = np.arange(0, 100.1, 0.5)
NOISE_M_S = np.random.default_rng(0).normal(0, 0.015, len(DEPTH_M))
CAST = Profile(DEPTH_M, 1520 - 0.15 * DEPTH_M + NOISE_M_S)
PLACE = Environment(100, 1000, 8e3, 30, 50, CAST, Bottom(1650, 1900, 0.8))
RECEIVERS_M = np.arange(28, 60, 0.53)


def wave_level_db(place):
    """A split-step parabolic equation, with water that absorbs in place of the seabed."""
    k, n, base_m, step_m = 2 * np.pi * place.frequency_hz / 1515, 1023, 130, 1.0
    depth_m, vertical = np.arange(1, n + 1) * base_m / (n + 1), np.pi * np.arange(1, n + 1) / base_m
    index = 1515 / place.profile.speed_at(depth_m) + 2e-6j * np.maximum(depth_m - 100, 0) ** 2
    spectrum = np.sin(vertical * place.source_depth_m) * np.exp(-((vertical / k / 0.3) ** 8))
    field = dst(spectrum, 1) / base_m * np.sqrt(2 * np.pi / k)
    advance = np.exp(1j * step_m * (np.sqrt(k**2 - vertical**2) - k)) / (2 * n + 2)
    for _ in range(round(place.range_m / step_m)):
        field = np.exp(1j * k * step_m * (index - 1)) * dst(advance * dst(field, 1), 1)
    intensity = gaussian_filter1d(abs(field) ** 2, 16) / place.range_m  # over the fringes
    return 10 * np.log10(np.interp(RECEIVERS_M, depth_m, intensity))


def ray_level_db(solve):
    found = (solve(replace(PLACE, receiver_depth_m=depth_m)) for depth_m in RECEIVERS_M)
    energy = [np.sum(abs(rays.amplitude[rays.bottom_bounces == 0]) ** 2) for rays in found]
    return 10 * np.log10(energy)


def test_a_noisy_cast_has_the_level_of_a_wave_and_not_the_spikes_of_its_rays():
    wave_db = wave_level_db(PLACE)
    assert np.abs(ray_level_db(find_eigenrays) - wave_db).max() > 4
    assert np.abs(ray_level_db(heard_eigenrays) - wave_db).max() < 2


def test_a_profile_of_a_few_layers_keeps_its_exact_rays():
    place = replace(PLACE, profile=Profile([0, 20, 45, 100], [1520, 1520.3, 1495, 1490]))
    assert heard_eigenrays(place).records() == find_eigenrays(place).records()


def test_a_straight_profile_is_not_changed_by_sampling_it_finely():
    fine = heard_eigenrays(replace(PLACE, profile=Profile(DEPTH_M, 1520 - 0.15 * DEPTH_M)))
    exact = find_eigenrays(replace(PLACE, profile=Profile([0, 100], [1520, 1505])))
    assert fine.amplitude == pytest.approx(exact.amplitude, rel=0.05)


def test_a_measured_cast_has_no_hot_spot(shared, tmp_path):
    (tmp_path / "cast.toml").write_text(
        "geometry = {water_depth_m = 40, range_m = 1200, source_depth_m = 35}\n"
        "modem = {carrier_hz = 24000, bandwidth_hz = 6000}"
    )
    cast = {
        "water.profile": shared / "sound-speed" / "i9630.prn",
        "water.profile_columns": {"depth": 1, "sound_speed": 4},
    }
    ber = [
        simulate(
            tmp_path / "cast.toml", packets=3, settings=cast | {"geometry.receiver_depth_m": z}
        ).ber.mean()
        for z in (19.8, 20.0, 20.5)
    ]
    assert max(ber) < 2 * min(ber)
