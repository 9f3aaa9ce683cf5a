"""An episode's channel goes on from frame to frame, and its rows say what a link would meet."""

import numpy as np
import pytest

from uwadata import UserError
from uwasim.campaigns.episodes import EpisodeCampaign, course, frame_settings, lasting_channels
from uwasim.campaigns.simulation import Simulation
from uwasim.link.modes import MODES
from uwasim.scenario.recipe import load_recipe


def channels(site, times_s, **settings):
    scenario = load_recipe(site, settings).nominal()
    return list(lasting_channels(scenario, np.array(times_s), np.random.default_rng(3)))


def likeness(first, second):
    """Of two responses' magnitudes, which the common delay and phase do not touch."""
    return np.corrcoef(abs(first[0]), abs(second[0]))[0, 1]


def test_a_later_frame_meets_the_same_waves_sway_and_tail_further_on():
    first, later = channels("shelf-sim", [0, 100.0])
    met = later.snapshot(0.5, 1024)
    assert np.linalg.norm(met - first.snapshot(100.5, 1024)) < 0.01 * np.linalg.norm(met)
    assert likeness(met, first.snapshot(0.5, 1024)) < 0.95


def test_a_moving_ends_channel_has_no_jump_between_frames():
    """All along its course, although rays come and go and the tail changes length."""
    times_s = np.add.outer(np.arange(0, 120, 10.0), [0, 0.3]).ravel()
    met = channels("vehicle-sim", times_s, **{"motion.speed_m_s": -2, "geometry.range_m": 400})
    assert len({len(channel.paths.gain) for channel in met}) > 1
    for now, soon in zip(met[::2], met[1::2], strict=True):
        assert likeness(now.snapshot(0.3, 1024), soon.snapshot(0, 1024)) > 0.98
    energy = [np.sum(abs(channel.paths.gain) ** 2) for channel in (met[0], met[-1])]
    assert energy[1] > 2 * energy[0]


def test_a_closing_end_passes_by_and_opens_again():
    settings = {"motion.speed_m_s": -5, "geometry.range_m": 200}
    times_s = np.linspace(0, 120, 1201)
    range_m, rate_m_s = course(load_recipe("vehicle-sim", settings).nominal(), times_s)
    assert (range_m[0], range_m.min()) == pytest.approx((200, 50), rel=1e-3)
    assert rate_m_s == pytest.approx(np.gradient(range_m, times_s), abs=0.01)
    assert rate_m_s[0] < -4.8 < 4.8 < rate_m_s[-1]


def test_given_arrivals_cannot_follow_a_moving_end():
    given = {"arrivals": [{"delay_s": 0.1, "amplitude_re": 0.01}], "motion.speed_m_s": 1}
    with pytest.raises(UserError, match="one position"):
        channels("space08-sim", [0.0], **given)


def episodes(site, n_episodes, **settings):
    settings = frame_settings(load_recipe(site, settings).nominal()) | settings
    return EpisodeCampaign(Simulation.of(site, n_episodes, settings=settings), 3).dataset(jobs=1)


def test_rows_hold_every_modes_outcome_and_rate_and_the_round_trip():
    data = episodes("duct-sim", 2, **{"geometry.range_m": 20_000, "noise.snr_db": 9})
    assert data.bits_per_symbol.tolist() == [mode.bits_per_symbol for mode in MODES] * 6
    assert data.block_failed.reshape(6, -1)[:, [0, -1]].tolist() == [[0, 1]] * 6
    interval_s, lag = data.conditions["interval_s"][0], data.conditions["lag_frames"][0]
    assert (lag - 1) * interval_s < interval_s / 2 + 40_000 / 1425 <= lag * interval_s
    assert data.conditions["rate_bps"][1] * interval_s == pytest.approx(4 * (672 - 6))
    assert np.diff(data.time_s[:15:5]) == pytest.approx(interval_s)


def test_an_episode_does_not_depend_on_how_many_there_are():
    one, two = (episodes("harbour-sim", n, **{"modem.combiner": "mrc"}) for n in (1, 2))
    assert np.array_equal(one.cir, two.cir[: len(one)])
    assert np.array_equal(one.block_failed, two.block_failed[: len(one)])
    assert set(one.n_combined) == {2}
