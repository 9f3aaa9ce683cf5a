"""Each cause on a link that has no other, and against theory where there is some."""

import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import ndtr

from uwadata.errors import UserError
from uwasim.campaigns.crossing import Crossing
from uwasim.campaigns.diagnosis.causes import shapley_values, switched_ber
from uwasim.campaigns.diagnosis.diagnose import diagnose
from uwasim.campaigns.simulation import simulate
from uwasim.scenario.recipe import load_recipe

CLEAN = """
packets = 3
geometry = {water_depth_m = 100, range_m = 500, source_depth_m = 50, receiver_depth_m = 50}
arrivals = [{delay_s = 0.3, amplitude_re = 1}]
sea.wind_m_s = 0
reverberation.level_db = -100
noise.snr_db = 40
modem = {subcarriers = 256, nulls = 24, blocks = 4, lead_taps = 8, guard_s = 0.004}
"""


def with_echo(lag_s, amplitude, **more):
    echo = {"delay_s": 0.3 + lag_s, "amplitude_re": amplitude, **more}
    return {"arrivals": [{"delay_s": 0.3, "amplitude_re": 1}, echo]}


NOISY = {"noise.snr_db": 5}
ECHOING = with_echo(0.004, 0.7)
WAVY = {
    **with_echo(0.001, 0.8, surface_bounces=1, launch_angle_deg=-80),
    "sea.wind_m_s": 6,
    "modem.carrier_hz": 30_000,
}
SHIFTED_OUT_OF_BAND = {
    "modem.carrier_hz": 150_000,
    "modem.bandwidth_hz": 1000,
    "modem.guard_s": 0.04,
    "motion.speed_m_s": 8,
}
SHADOWED = {
    "arrivals": None,
    "noise.snr_db": None,
    "geometry.range_m": 3000,
    "geometry.source_depth_m": 5,
    "geometry.receiver_depth_m": 5,
    "water.profile": {"depth_m": [0, 100], "speed_m_s": [1540, 1480]},
    "bottom.speed_m_s": 1470,
    "bottom.density_kg_m3": 1100,
}


@pytest.fixture
def scenario(tmp_path):
    (tmp_path / "clean.toml").write_text(CLEAN)
    return tmp_path / "clean.toml"


@pytest.mark.parametrize(
    ("cause", "settings"),
    [
        ("noise", NOISY),
        ("noise", {"noise.snr_db": -25}),
        ("noise", {**NOISY, "motion.speed_m_s": 3, "modem.guard": "cyclic"}),
        ("noise", {"noise.snr_db": 2, "geometry.hydrophones": 2, "modem.combiner": "mrc"}),
        ("multipath", ECHOING),
        (
            "multipath",
            {**with_echo(0.002, 0.9), "modem.guard_s": 0, "modem.constellation": "16qam"},
        ),
        ("change", WAVY),
        ("change", {**WAVY, "sea.wind_m_s": 4, "modem.training_interval": 4}),
        ("synchronisation", SHIFTED_OUT_OF_BAND),
        ("shadow", SHADOWED),
    ],
)
def test_a_lone_cause_is_named_and_its_best_remedy_works_on_other_packets(
    scenario, cause, settings
):
    found = diagnose(simulate(scenario, settings=settings, jobs=1))
    assert found.ber > 0.01
    assert found.shares[cause] > 0.85
    assert sum(found.shares.values()) == pytest.approx(1)
    best = found.remedies[0]
    assert best.cause == cause
    before, after = (
        simulate(
            scenario, seed=1, settings={**settings, **more, "draws": "pair"}, jobs=1
        ).ber.mean()
        for more in ({}, best.settings)
    )
    assert after < 0.9 * before


def test_an_echo_that_outlasts_a_block_is_multipath_though_it_is_held_still(scenario):
    settings = with_echo(0.04, 0.7, surface_bounces=1, launch_angle_deg=-80)
    data = simulate(scenario, settings={**settings, "draws": "pair"}, jobs=1)
    found = diagnose(data)
    assert found.shares["multipath"] > 0.85
    best = found.remedies[0]
    followed = simulate(scenario, settings={**settings, **best.settings, "draws": "pair"}, jobs=1)
    assert followed.ber.mean() == pytest.approx(best.ber, abs=0.15 * found.ber)


def ber_by_switch(scenario, settings):
    wide = {"modem.subcarriers": 2048, "modem.nulls": 192, "modem.equaliser_share": 1 / 8}
    rng = np.random.default_rng(0)
    nominal = load_recipe(scenario, {**wide, "modem.lead_taps": 32, **settings}).nominal()
    crossings = (Crossing.draw(nominal, 0, rng) for _ in range(3))
    ber = [switched_ber(crossing, np.array([0]), np.arange(4), rng) for crossing in crossings]
    return np.mean(ber, axis=0), nominal.modem


def qpsk_ber(snr, share=1 / 8):
    """The estimate of the channel takes in `share` of the noise on the pilots."""
    return ndtr(-np.sqrt(snr / (1 + share)))


def test_noise_alone_gives_the_ber_of_theory(scenario):
    ber, modem = ber_by_switch(scenario, {"noise.snr_db": 5, "modem.guard_s": 0.008})
    in_use = 1 - modem.nulls / modem.subcarriers
    snr = 10**0.5 / in_use * modem.subcarriers / modem.window_samples
    assert ber[1] == pytest.approx(qpsk_ber(snr), rel=0.15)
    assert ber[0].max() < 1e-3


def test_a_diffuse_tail_beyond_the_equaliser_acts_as_noise_of_its_power(scenario):
    tail = {"reverberation.level_db": -5, "reverberation.decay_s": 0.1, "modem.guard_s": 0.008}
    ber, modem = ber_by_switch(scenario, tail)
    beyond = 10 ** (-32 / modem.bandwidth_hz / 0.1)
    assert ber[:, 1] == pytest.approx(qpsk_ber(10**0.5 / beyond), rel=0.35)
    assert ber[:, 0].max() < 1e-3


def test_an_offset_that_is_left_in_leaks_as_theory_says(scenario):
    """An offset of e subcarriers keeps sinc^2(e) of the power, and the rest interferes."""
    modem_keys = {"modem.subcarriers": 2048, "modem.nulls": 0, "modem.offset_search": 0}
    keys = {**modem_keys, "modem.equaliser_share": 1 / 8, "modem.lead_taps": 32, "modem.blocks": 3}
    nominal, rng = load_recipe(scenario, keys).nominal(), np.random.default_rng(0)
    crossing, modem, offset = Crossing.draw(nominal, 0, rng), nominal.modem, 0.3
    # A swing that is fastest in the middle block, and ends where it began as the packet does.
    tone_hz, rate = 1 / modem.blocks_s, offset * modem.bandwidth_hz / 2048 / modem.carrier_hz
    middle_s = (modem.layout.blocks[1] + 1024) / modem.bandwidth_hz
    swing_s = -1j * rate / (2 * np.pi * tone_hz) * np.exp(-2j * np.pi * tone_hz * middle_s)
    paths = replace(
        crossing.channel.paths, wobble_s=np.array([[swing_s]]), tone_hz=np.array([tone_hz])
    )
    crossing = replace(crossing, channel=replace(crossing.channel, paths=paths))
    ber = np.mean([switched_ber(crossing, np.array([0]), np.array([1]), rng) for _ in range(4)], 0)
    at_mean_speed = offset * np.sinc(1 / 3)
    kept = np.sinc(at_mean_speed * np.linspace(0.625, 1.375, 50)) ** 2  # across the band
    assert ber[..., 1] == pytest.approx(qpsk_ber(kept / (1 - kept)).mean(), rel=0.35)
    assert ber[..., 0].max() < 1e-3


def test_causes_that_err_only_together_share_alike():
    ber = np.zeros((2, 2, 2))
    ber[1, 1] = 0.1
    ber[..., 1] += 0.02
    assert shapley_values(ber) == pytest.approx([0.05, 0.05, 0.02])


def test_a_few_bad_packets_among_many_are_found(scenario):
    rare = {"noise.snr_db": [-5, 80, 90], "weather_packets": 0, "modem.blocks": 1}
    data = simulate(scenario, packets=50, settings=rare, jobs=1)
    assert np.mean(data.ber > 0.01) < 0.15
    assert diagnose(data).shares["noise"] > 0.85


def test_only_a_whole_simulation_of_this_version_is_diagnosed(scenario):
    data = simulate(scenario, packets=1, jobs=1)
    assert diagnose(data).remedies == ()
    with pytest.raises(UserError, match="whole simulation"):
        diagnose(data[:2])
    with pytest.raises(UserError, match="Another version"):
        diagnose(data.replace(provenance=replace(data.provenance, simulator_version=1)))


def test_labels_that_the_recipe_does_not_give_are_not_diagnosed(scenario):
    clean, noisy = (simulate(scenario, packets=1, settings=s, jobs=1) for s in ({}, NOISY))
    with pytest.raises(UserError, match="whole simulation"):
        diagnose(noisy.replace(provenance=clean.provenance))


def test_a_recipe_from_before_the_receivers_had_keys_is_diagnosed(scenario):
    data = simulate(scenario, packets=1, settings=NOISY, jobs=1)
    table = json.loads(data.provenance.recipe)
    for key in ("estimator", "equaliser", "combiner", "code_rate", "training_interval"):
        del table["modem"][key]
    older = data.replace(provenance=replace(data.provenance, recipe=json.dumps(table)))
    assert diagnose(older) == diagnose(data)


def test_advice_gives_its_ber_on_a_scenario_that_leaves_keys_to_their_defaults(scenario):
    scenario.write_text(CLEAN.replace(" lead_taps = 8,", ""))
    settings = {**ECHOING, "draws": "pair"}
    remedies = diagnose(simulate(scenario, settings=settings, jobs=1)).remedies
    assert len(remedies) > 1
    for remedy in remedies:
        followed = simulate(scenario, settings={**settings, **remedy.settings}, jobs=1)
        assert followed.ber.mean() == pytest.approx(remedy.ber)
        assert abs(followed.cir).mean(axis=0).argmax() == 8


def test_a_stale_estimate_can_be_cured_by_training_more_often(scenario):
    stale = {**WAVY, "sea.wind_m_s": 4, "modem.training_interval": 4}
    found = diagnose(simulate(scenario, settings=stale, jobs=1))
    assert {0, 1} <= {remedy.settings.get("modem.training_interval") for remedy in found.remedies}
