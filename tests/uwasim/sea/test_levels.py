"""Each loss, delay and level that a scenario's key sets, against its formula in the docs."""

import numpy as np
import pytest

from uwasim.campaigns.simulation import simulate
from uwasim.propagation.water import absorption_db_per_m
from uwasim.scenario.realisation import ambient_noise, sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.sea.band import Ambient

PLAIN = {
    "water": {"profile": {"depth_m": [0], "speed_m_s": [1500]}},
    "geometry.hydrophones": 1,
    "bottom.roughness_m": 0,
    "sea": {"wind_m_s": 0},
    "reverberation.level_db": -100,
    "transducer": {"level_db": 0},
    "receive_filter": {},
}
EDGES = np.array([-0.5, 0, 0.5])  # of the band, and its middle


def scenario_of(settings, **ray):
    arrivals = [{"delay_s": 1e-6, "amplitude_re": 1, **ray}]
    return load_recipe("space08-sim", PLAIN | {"arrivals": arrivals} | settings).nominal()


def channel_of(settings, draw=0, **ray):
    return sea_channel(scenario_of(settings, **ray), 0, np.random.default_rng(draw))


def level_db(channel):
    return 10 * np.log10(np.sum(abs(channel.paths.gain) ** 2))


def test_absorption_sets_the_level_and_tilts_the_band():
    channel = channel_of({}, delay_s=2)
    loss_db = 3000 * absorption_db_per_m(13_000 + 9765.625 * EDGES, 12, 35, 12.65, 8.1)
    assert level_db(channel) + 20 * np.log10(channel.band_gain(EDGES)) == pytest.approx(-loss_db)


def test_bubbles_take_their_loss_at_each_bounce():
    ray = {"surface_bounces": 3, "launch_angle_deg": np.degrees(np.arcsin(0.2))}
    assert level_db(channel_of({"sea.wind_m_s": 10}, **ray)) == pytest.approx(-3 * 2.071, abs=0.02)


@pytest.mark.parametrize(("angle_deg", "loss_db"), [(90, 12), (30, 6), (-30, 0)])
def test_a_baffle_shades_sound_from_above(angle_deg, loss_db):
    channel = channel_of({"geometry.baffle_db": 12}, arrival_angle_deg=angle_deg)
    assert level_db(channel) == pytest.approx(-loss_db, abs=0.01)


def test_the_tail_takes_its_energy_from_the_rays():
    channel = channel_of({"reverberation.level_db": 0, "geometry.hydrophones": 4})
    assert level_db(channel) == pytest.approx(-3.01, abs=0.01)
    assert np.sum(abs(channel.tail.taps) ** 2) / 4 == pytest.approx(0.5, rel=0.06)


def test_the_receive_filter_shapes_signal_and_noise_and_the_transducer_the_signal_alone():
    shapes = {"receive_filter.gain_db": [0, 5, 2], "transducer.gain_db": [0, 0, 4]}
    signal_db = 20 * np.log10(channel_of(shapes).band_gain(EDGES))
    shaped, plain = (ambient_noise(scenario_of(each))[0].spectrum(EDGES) for each in (shapes, {}))
    assert np.diff(signal_db) == pytest.approx([5, 1], abs=0.01)
    assert np.diff(10 * np.log10(shaped / plain)) == pytest.approx([5, -3], abs=0.01)


def test_thermal_noise_is_all_that_is_left_at_a_megahertz():
    assert 10 * np.log10(Ambient().density_upa2_hz(np.array(1e6), 4)) == pytest.approx(45, abs=0.01)


def test_a_rough_seabed_scatters_delay_as_the_root_of_the_bounces():
    scenario = scenario_of({"bottom.roughness_m": 0.3}, bottom_bounces=4, launch_angle_deg=30)
    draws = [sea_channel(scenario, 0, np.random.default_rng(n)).paths.delay_s for n in range(300)]
    rms_s = np.var(draws, axis=-1, ddof=1).mean() ** 0.5
    assert rms_s == pytest.approx(2 * 0.5 * 0.3 * 4**0.5 / 1500, rel=0.08)


def test_sway_moves_a_ray_by_its_share_along_the_range():
    channel = channel_of({"motion.sway_m": 0.6, "motion.period_s": 4}, launch_angle_deg=60)
    delay_s = channel.paths.delays_s(np.linspace(0, 4, 200))
    assert np.ptp(delay_s) == pytest.approx(2 * 0.6 * 0.5 / 1500, rel=0.01)


def test_the_tide_deepens_the_water_and_whatever_is_fixed_to_the_bottom():
    high = scenario_of({"geometry.source_fixed_to": "surface"}).environment(12.42 * 3600 / 4)
    depths_m = high.water_depth_m, high.source_depth_m, high.receiver_depth_m
    assert depths_m == pytest.approx((15.4, 12.3, 13.4))


def test_the_waveform_features_of_two_equal_paths():
    arrivals = [{"delay_s": 0.1 + taps / 9765.625, "amplitude_re": 1} for taps in (0, 40)]
    flat = {"modem.carrier_hz": 5e4, "modem.offset_search": 0, "noise.snr_db": 20}
    settings = PLAIN | flat | {"arrivals": arrivals, "modem.equaliser_share": 0.5}
    data = simulate("space08-sim", packets=30, settings=settings, jobs=1)
    # Nulls leave their power to the pilots, and overlap-add folds in more noise.
    assert data.pilot_snr_db.mean() == pytest.approx(
        20 + 10 * np.log10(1024**2 / 928 / 1152), abs=0.3
    )
    assert data.rms_delay_spread_s.mean() == pytest.approx(20 / 9765.625, rel=0.03)


@pytest.mark.parametrize(
    ("frequency_hz", "shipping", "level_db"),
    [(1, 0, 107.0), (50, 0.5, 72.0), (50, 1, 82.0), (100, 1, 77.2)],  # the strongest term alone
)
def test_turbulence_and_shipping_rule_the_lowest_frequencies(frequency_hz, shipping, level_db):
    density = Ambient(shipping=shipping).density_upa2_hz(np.array(float(frequency_hz)), 0)
    assert 10 * np.log10(density) == pytest.approx(level_db, abs=0.2)
