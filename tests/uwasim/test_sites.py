"""The built-in sites against what is known of the trials, and against their design rules."""

from functools import cache

import numpy as np
import pytest

from uwabench.models.classical import Classical
from uwabench.models.features import cir_features
from uwabench.report.published import PUBLISHED
from uwabench.tasks.data import load_data
from uwasim.scenario.realisation import sea_channel
from uwasim.scenario.recipe import load_recipe
from uwasim.scenario.sites import TWINS, site_names

pytestmark = pytest.mark.usefixtures("common_cache")


@cache
def site(name):
    return load_data(name, jobs=1)


@pytest.mark.parametrize("trial", [0, 1], ids=TWINS)
def test_twin_matches_the_papers_dummy_and_linear_rows(trial):
    """Lucas and Wang (2022), Tables 1 and 2. A line has too few weights to need folds."""
    data = site(TWINS[trial])
    dummy_mae = np.abs(data.ber - np.median(data.ber)).mean()
    assert dummy_mae == pytest.approx(PUBLISHED[2]["dummy"][trial][0], rel=0.1)
    for table, features in [(1, "waveform"), (2, "cir")]:
        mae, _, r, _ = PUBLISHED[table][f"linear-{features}"][trial]
        predicted = Classical("linear", features).fit(data, data.ber).predict(data)
        assert np.abs(predicted - data.ber).mean() == pytest.approx(mae, rel=0.1)
        assert np.corrcoef(predicted, data.ber)[0, 1] == pytest.approx(r, abs=0.1)


@pytest.mark.parametrize("twin", TWINS)
def test_twins_ber_falls_weakly_with_the_snr_of_the_cir(twin):
    """Lucas and Wang (2022), Figures 2 and 3."""
    data = site(twin)
    assert -0.5 < np.corrcoef(cir_features(data)[:, 0], data.ber)[0, 1] < -0.1


def test_kwaug14_has_a_strong_echo_as_late_as_the_papers_example():
    """Lucas and Wang (2022), Figure 1: two arrivals 1.17 ms apart."""
    rays = load_recipe("kwaug14-sim").nominal().eigenrays()
    strong = np.abs(rays.amplitude) > 0.5 * np.abs(rays.amplitude).max()
    assert 1e3 * np.ptp(rays.delay_s[strong]) == pytest.approx(1.17, abs=0.05)


def test_space08_has_the_higher_ber_and_the_longer_and_more_varied_cirs():
    """Lucas and Wang (2022), section 2."""
    kwaug14, space08 = map(site, TWINS)
    short, long = (cir_features(data)[:, 1] for data in (kwaug14, space08))
    assert space08.ber.mean() > kwaug14.ber.mean()
    assert long.mean() > 2 * short.mean()
    assert long.std() > short.std()


def test_space08_arrivals_match_those_sounded_at_200_m():
    """Delay and level of each group of arrivals in the uwa-channels file purple_3."""
    sounded = {  # (surface, bottom) bounces: ms, dB re the whole channel
        ((0, 0), (0, 1)): (0.0, -7.6),
        ((1, 0),): (1.04, -9.4),
        ((1, 1),): (1.46, -9.4),
        ((1, 2),): (1.84, -12.7),
        ((2, 1),): (5.07, -18.8),
    }
    scenario = load_recipe("space08-sim", {"sea.wind_m_s": 4, "geometry.hydrophones": 1}).nominal()
    rays = scenario.eigenrays()
    frequency_hz = 12_500 + np.linspace(-3255, 3255, 33)  # the sounded band
    energies = []
    for draw in range(300):
        channel = sea_channel(scenario, 0, np.random.default_rng(draw))
        delay_s = channel.paths.delays_s(np.zeros(1))[0, 0]
        spectra = channel.paths.gain * np.exp(-2j * np.pi * np.outer(frequency_hz, delay_s))
        lag_ms = 1e3 * (delay_s - delay_s.min())
        group = np.digitize(lag_ms, [0.5, 1.23, 1.78, 3.0, 5.5])
        parts = [np.mean(np.abs(spectra @ (group == n)) ** 2) for n in range(6)]
        energies.append([*parts, np.sum(np.abs(channel.tail.taps) ** 2)])
    levels_db = 10 * np.log10(np.sum(energies, axis=0)[:5] / np.sum(energies))

    bounces = list(zip(rays.surface_bounces, rays.bottom_bounces, strict=True))
    for (kinds, (delay_ms, level_db)), ours_db in zip(sounded.items(), levels_db, strict=True):
        ours_ms = 1e3 * (rays.delay_s[[b in kinds for b in bounces]] - rays.delay_s[0])
        print(f"{kinds}: {ours_ms.round(2)} ms, {ours_db:.1f} dB")
        assert ours_ms == pytest.approx(delay_ms, abs=0.2)
        assert ours_db == pytest.approx(level_db, abs=3)


@pytest.mark.parametrize("name", site_names())
def test_site_is_full_size_and_its_ber_is_worth_predicting(name):
    data = site(name)
    packet_ber = np.bincount(data.packet, data.ber) / np.bincount(data.packet)
    assert 8000 <= len(data) <= 9000
    assert len(packet_ber) >= 200
    assert np.mean(data.ber == 0) < 0.3
    assert np.mean(packet_ber > 0.35) < 0.05
    if name not in TWINS:  # theirs is set by the trials
        low, high = np.percentile(data.ber, [10, 90])
        assert 0.8 < np.log10(high / low) < 1.5
