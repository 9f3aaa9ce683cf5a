"""Fading and Doppler against theory, on one surface ray."""

import numpy as np
import pytest
from scipy.integrate import quad

from uwasim.scenario.realisation import MAX_RAYS, sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.sea.band import Ambient
from uwasim.sea.draws import FreshDraws
from uwasim.sea.paths import Surface
from uwasim.sea.reverberation import diffuse_tail, tail_profile

SPEED_M_S, CARRIER_HZ, GRAZING_DEG = 1500.0, 13_000.0, 6.0
SINE = np.sin(np.radians(GRAZING_DEG))


def gains(times_s, n_draws, frequency_hz=CARRIER_HZ, ray=None, **settings):
    """H(f, t) of one ray, over that of the same ray in still water: (draw, hydrophone, time)."""
    ray = {"surface_bounces": 1, "launch_angle_deg": -GRAZING_DEG} if ray is None else ray
    still = {
        "arrivals": [{"delay_s": 0.1, "amplitude_re": 1, **ray}],
        "water.profile": {"depth_m": [0], "speed_m_s": [SPEED_M_S]},
        "bottom.roughness_m": 0,
        "sea.fetch_m": None,
        "sea.wind_m_s": 0,
    }
    changed = {key.replace("__", "."): value for key, value in settings.items()}
    scenarios = [load_recipe("space08-sim", s).nominal() for s in (still | changed, still)]

    def response(scenario, draw):
        paths = sea_channel(scenario, 0, np.random.default_rng(draw)).paths
        phase = np.exp(-2j * np.pi * frequency_hz * paths.delays_s(np.asarray(times_s, float)))
        return phase @ paths.gain, paths.gain.sum()

    moving = [response(scenarios[0], draw) for draw in range(n_draws)]
    return np.array([h / flat for h, flat in moving])


def pierson_moskowitz(omega, wind_m_s):
    """Pierson and Moskowitz (1964), in m^2 s."""
    return 8.1e-3 * 9.81**2 / omega**5 * np.exp(-0.74 * (9.81 / (wind_m_s * omega)) ** 4)


def elevation_correlation(lag_s, wind_m_s):
    variance = quad(pierson_moskowitz, 0.1, 200, (wind_m_s,), limit=500)[0]
    cosine = quad(pierson_moskowitz, 0.1, 200, (wind_m_s,), weight="cos", wvar=lag_s, limit=500)
    return cosine[0] / variance


def roughness(wind_m_s, frequency_hz=CARRIER_HZ):
    """Rayleigh's parameter, 2 k h sin(grazing)."""
    return 4 * np.pi * frequency_hz / SPEED_M_S * 0.0056 * wind_m_s**2 * SINE


@pytest.mark.parametrize(("wind_m_s", "frequency_hz"), [(2, 13e3), (4, 8e3), (4, 18e3), (9, 13e3)])
def test_coherent_gain_is_eckarts_and_energy_is_conserved(wind_m_s, frequency_hz):
    h = gains(np.arange(400) * 7.7, 150, frequency_hz, sea__wind_m_s=wind_m_s)[:, 0]
    coherent = np.abs(h.mean(axis=1)).mean()
    assert coherent == pytest.approx(
        np.exp(-(roughness(wind_m_s, frequency_hz) ** 2) / 2), abs=0.06
    )
    assert np.mean(np.abs(h) ** 2) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("lag_s", [0.1, 0.3, 1.0])
def test_time_correlation_is_kirchhoffs(lag_s):
    """R(lag) = exp(-G^2 (1 - rho(lag))), whose transform is the Doppler spectrum."""
    starts = np.arange(100) * 7.7
    h = gains(np.concatenate([starts, starts + lag_s]), 100, sea__wind_m_s=5)[:, 0]
    expected = np.exp(-(roughness(5) ** 2) * (1 - elevation_correlation(lag_s, 5)))
    assert np.mean(h[:, 100:] * h[:, :100].conj()).real == pytest.approx(expected, abs=0.03)


def test_doppler_spectrum_has_the_width_that_the_waves_give_it():
    h = gains(np.arange(2048) / 64, 60, sea__wind_m_s=8)[:, 0]
    spectrum = np.mean(np.abs(np.fft.fft(h * np.hanning(2048))) ** 2, axis=0)
    rms_hz = np.sqrt(np.average(np.fft.fftfreq(2048, 1 / 64) ** 2, weights=spectrum))
    rise_m_s = np.sqrt(quad(lambda w: w**2 * pierson_moskowitz(w, 8), 0.1, np.inf)[0])
    # The model's 0.0056 U^2 is 5% above the height that this spectrum integrates to.
    assert rms_hz == pytest.approx(1.05 * 2 * SINE * rise_m_s * CARRIER_HZ / SPEED_M_S, rel=0.05)


def test_a_rough_sea_fades_like_four_random_phasors():
    """The mean of |h|^4 for n equal phasors is 2 - 1/n, where Rayleigh fading has 2."""
    h = gains(np.arange(200) * 7.7, 100, sea__wind_m_s=12)[:, 0]
    assert np.mean(np.abs(h) ** 4) == pytest.approx(2 - 1 / 4, rel=0.05)


def test_ice_scatters_but_stands_still():
    h = gains([0, 5], 300, sea__wind_m_s=15, sea__ice_roughness_m=1.0)[:, 0]
    assert h[:, 0] == pytest.approx(h[:, 1], abs=1e-5)
    assert np.var(np.abs(h[:, 0])) > 0.1


@pytest.mark.parametrize("frequency_hz", [9e3, 17e3])
def test_motion_shifts_each_frequency_in_proportion(frequency_hz):
    ray = {"launch_angle_deg": 30}
    h = gains([0, 0.001], 1, frequency_hz, ray, motion__speed_m_s=2)[0, 0]
    shift_hz = np.angle(h[1] / h[0]) / (2 * np.pi * 0.001)
    assert shift_hz == pytest.approx(-frequency_hz * 2 / SPEED_M_S * np.cos(np.pi / 6), rel=1e-3)


def test_array_delays_match_rays_traced_to_each_hydrophone():
    still = {"sea.wind_m_s": 0, "bottom.roughness_m": 0, "geometry.receiver_depth_m": 9}
    scenario = load_recipe("space08-sim", still).nominal()
    upper, lower = sea_channel(scenario, 0, np.random.default_rng(0)).paths.delay_s[:, :5]
    traced = [
        load_recipe("space08-sim", still | {"geometry.receiver_depth_m": 9 + offset})
        .nominal()
        .eigenrays()
        .delay_s[:5]
        for offset in scenario.geometry.hydrophone_offsets_m
    ]
    assert lower - upper == pytest.approx(traced[1] - traced[0], abs=1e-8)


def test_tail_is_rayleigh_with_its_energy_decay_and_doppler():
    tail = diffuse_tail(
        3 * tail_profile(0.1, 50.0, np.empty(0), np.empty(0)),
        2.0,
        n_hydrophones=500,
        draws=FreshDraws(np.random.default_rng(0)),
    )
    power = np.abs(tail.taps.sum(axis=1)) ** 2
    profile = power.mean(axis=0)
    assert profile.sum() == pytest.approx(0.3, rel=0.03)
    assert np.polyfit(np.arange(len(profile)), np.log10(profile), 1)[0] == pytest.approx(
        -1 / 50, rel=0.03
    )
    assert np.mean(power < 0.1 * profile) == pytest.approx(1 - np.exp(-0.1), rel=0.05)
    assert tail.doppler_hz.std() == pytest.approx(2.0)


def test_rays_too_many_to_follow_keep_their_delay_and_those_that_miss_the_packet_are_lost():
    crowd = [{"delay_s": 0.1 + 1e-6 * n, "amplitude_re": 1} for n in range(MAX_RAYS)]
    late = [{"delay_s": delay_s, "amplitude_re": 0.99} for delay_s in (0.15, 9.0)]
    settings = {"arrivals": crowd + late, "reverberation.level_db": -100}
    channel = sea_channel(
        load_recipe("space08-sim", settings).nominal(), 0, np.random.default_rng(0)
    )
    energy = (np.abs(channel.tail.taps) ** 2).sum(axis=(0, 1))
    assert energy[int(0.05 * 9765.625)] == pytest.approx(energy.sum(), rel=1e-4)


@pytest.mark.parametrize(("end", "sign"), [("source", -1), ("receiver", 1)])
def test_heave_moves_a_surface_echo_and_a_bottom_echo_by_the_end_that_heaves(end, sign):
    """Both rays leave and arrive at 30 degrees: one leaves upward and the other downward."""
    paths = [
        {"delay_s": 0.1, "amplitude_re": 1, "launch_angle_deg": 30, "arrival_angle_deg": 30},
        {"delay_s": 0.11, "amplitude_re": 1, "launch_angle_deg": -30, "arrival_angle_deg": 30},
    ]
    settings = {"arrivals": paths, "motion.heave_m": 0.5, "motion.end": end}
    channel = sea_channel(
        load_recipe("space08-sim", settings).nominal(), 0, np.random.default_rng(0)
    )
    direct, echo = channel.paths.wobble_s[-1]
    assert echo == pytest.approx(sign * direct)
    assert abs(direct) == pytest.approx(0.5 * 0.5 / SPEED_M_S, rel=0.01)


def test_worked_values():
    """Each is the formula in the docs, evaluated by hand."""
    assert Surface(wind_m_s=10).bubble_loss_db(np.array(0.2), 13e3) == pytest.approx(
        2.071, abs=0.005
    )
    assert Surface(wind_m_s=4).bubble_loss_db(np.array(0.2), 13e3) == pytest.approx(
        0.0843, abs=0.001
    )
    assert Surface(wind_m_s=20).bubble_loss_db(np.array(0.0), 13e3) == 15
    assert 10 * np.log10(Ambient().density_upa2_hz(np.array(1e4), 4)) == pytest.approx(
        44.32, abs=0.01
    )


def test_a_short_fetch_gives_jonswaps_wave_height():
    """Against the integral of the spectrum of Hasselmann et al. (1973)."""
    fetch = 9.81 * 20_000 / 10**2
    peak = 2 * np.pi * 3.5 * 9.81 / 10 * fetch**-0.33
    omega = np.linspace(0.3, 30, 30_000)
    bump = np.exp(-((omega / peak - 1) ** 2) / (2 * np.where(omega < peak, 0.07, 0.09) ** 2))
    spectrum = 0.076 * fetch**-0.22 * 9.81**2 / omega**5 * np.exp(-1.25 * (peak / omega) ** 4)
    height_m = np.sqrt(np.trapezoid(spectrum * 3.3**bump, omega))
    assert Surface(wind_m_s=10, fetch_m=20_000).wave_height_m == pytest.approx(height_m, rel=0.2)
