"""The policies, on made-up episodes in which one SNR decides every outcome."""

from itertools import combinations_with_replacement

import numpy as np
import pytest
from scipy.special import ndtr

from uwabench import Episodes, Inputs, Policy
from uwabench.models.policies import baselines
from uwabench.models.policies.adapter import PredictorPolicy
from uwabench.models.policies.playing import Referee, hindsight
from uwabench.models.policies.tuning import probit

NEEDED_DB = np.array([0, 3, 6, 9, 12])


def made_up(seed, n_episodes=30, n_frames=40, unseen_db=0.0, spread_db=4.0):
    """Tap 0 holds the SNR that a report shows, which is off by about `unseen_db` in each episode.

    Tap 1 holds the row's number.
    """
    rng, shape = np.random.default_rng(seed), (n_episodes, n_frames, 5)
    snr_db = rng.normal(7, spread_db, (n_episodes, 1, 1)) + rng.normal(size=(*shape[:2], 1))
    shown_db = np.broadcast_to(snr_db + rng.normal(0, unseen_db, (n_episodes, 1, 1)), shape)
    cir = np.c_[shown_db.ravel(), np.arange(shown_db.size)]
    X = Inputs(cir, sample_rate_hz=1000, n_bits=100, bits_per_symbol=2)
    rates, lag = np.tile([1.0, 2, 3, 4, 6], (n_episodes, 1)), 1 + np.arange(n_episodes) % 3
    return Episodes(X, snr_db > NEEDED_DB, np.zeros(shape), rates, lag, np.full(n_episodes, 2.0))


def played(policy, **kind):
    policy.fit(made_up(0, **kind))
    test = made_up(1, **kind)
    referee = Referee(test, test.X)
    policy.play_links(referee.links)
    return referee.frames(), test


def share_of_the_best(policy, **kind):
    """Of the goodput of each episode's best mode."""
    frames, test = played(policy, **kind)
    return frames["goodput"].mean() / test.goodput.mean(axis=1).max(axis=1).mean()


def knowing(X):
    return ndtr(-(10 ** (X.cir[:, 0].real / 20)) / 2)


def test_a_policy_sees_the_modes_that_it_chose_one_round_trip_late():
    seen = []

    class Cycling(Policy):
        frame = 0

        def choose(self, history):
            seen.append((self.frame, history))
            self.frame += 1
            return (self.frame - 1) % 5

    _, test = played(Cycling(), n_episodes=3, n_frames=9)
    for number, (frame, history) in enumerate(seen):
        episode = number % 3
        known = np.arange(frame - test.lag[episode] + 1)
        assert history.mode.tolist() == (known % 5).tolist()
        assert history.delivered.tolist() == test.delivered[episode, known, known % 5].tolist()
        assert history.age_s.tolist() == (2.0 * (frame - known)).tolist()
        rows = [] if history.X is None else history.X.cir[:, 1].real.tolist()
        assert rows == (5 * (9 * episode + known) + known % 5).tolist()


def test_a_predictor_is_shown_no_row_before_it_has_come_back():
    batches = []

    def spy(X):
        batches.append(X.cir[:, 1].real.astype(int))
        return knowing(X)

    frames, test = played(PredictorPolicy(spy))
    for n_sent, rows in enumerate(batches[1:], start=1):
        episode, frame, mode = np.unravel_index(rows, test.delivered.shape)
        assert np.array_equal(frame, n_sent - test.lag[episode])
        assert np.array_equal(mode, frames["mode"].reshape(30, 40)[episode, frame])


def test_a_better_predictor_gives_more_goodput_and_acknowledgements_rescue_a_poor_one():
    blind = share_of_the_best(PredictorPolicy(lambda X: np.full(len(X), 0.1)))
    assert share_of_the_best(baselines.Fixed()) + 0.1 < blind
    assert blind + 0.03 < share_of_the_best(PredictorPolicy(knowing)) > 0.95
    assert share_of_the_best(PredictorPolicy(knowing), unseen_db=3) > blind - 0.02


@pytest.mark.parametrize("target", [0.1, 0.3])
def test_the_outer_loop_settles_on_its_target(target):
    policy = baselines.TextbookEesmOlla()
    policy.GRID = {**policy.GRID, "target": (target,)}
    policy.measure = lambda X: X.cir[:, :1].real.astype(float)
    frames, _ = played(policy, n_episodes=9, n_frames=400, unseen_db=2, spread_db=1)
    assert frames["failed"].mean() == pytest.approx(target, abs=0.015)


def test_hindsight_takes_the_fastest_mode_that_is_delivered():
    episodes = made_up(2)
    assert np.array_equal(hindsight(episodes).frames["goodput"], episodes.goodput.max(-1).ravel())


@pytest.mark.parametrize("seed", range(5))
def test_no_thresholds_beat_the_best(seed):
    rng = np.random.default_rng(seed)
    snr, goodput = rng.random(9), (rng.random((9, 4)) < [0.9, 0.6, 0.4, 0.3]) * [1.0, 2, 3, 4]

    def total(thresholds):
        return goodput[np.arange(9), (snr[:, None] >= thresholds).sum(axis=1)].sum()

    every = combinations_with_replacement([*sorted(snr), np.inf], 3)
    assert total(baselines.best_thresholds(snr, goodput)) == max(map(total, every))


def test_probit_finds_the_weights_that_made_the_outcomes():
    rng = np.random.default_rng(0)
    terms = np.c_[np.ones(5000), rng.normal(size=5000)]
    success = rng.normal(size=5000) < terms @ [0.5, -2]
    assert probit(terms, success, np.zeros(2), np.ones(2))[0] == pytest.approx([0.5, -2], abs=0.1)
