"""The pairing rules and the ratings together, on simulated games between bots of known strength."""

import numpy as np
import pytest
from scipy.special import expit
from threadpoolctl import threadpool_limits

from splunk_experiments.stats.bradley_terry import ELO_PER_STRENGTH
from splunk_experiments.stats.swiss_ratings import provisional_elo, rate_swiss
from splunk_experiments.tournaments.pairing_rules import jittered, max_rounds, pair_everyone


@pytest.fixture(autouse=True)
def one_thread():
    with threadpool_limits(1, "blas"):
        yield


def simulated_swiss(truth, rounds, deals, rng, *, deal_decides=False):
    """Each round's opponents, and all the pairs with their half points."""
    bots = len(truth)
    unmet = ~np.eye(bots, dtype=bool)
    byes = np.zeros(bots, int)
    draw = []
    pairs = np.zeros((0, 2), int)
    points = np.zeros((0, deals), np.int8)
    for _ in range(rounds):
        opponents = pair_everyone(jittered(provisional_elo(bots, pairs, points), rng), unmet, byes)
        draw.append(opponents)
        byes += [opponents[bot] is None for bot in range(bots)]
        met = {tuple(sorted(pair)) for pair in opponents.items() if pair[1] is not None}
        new = np.array(sorted(met), int).reshape(-1, 2)
        first, second = new.T
        assert unmet[first, second].all()
        unmet[first, second] = unmet[second, first] = False

        score = expit((truth[first] - truth[second]) / ELO_PER_STRENGTH)[:, None]
        shape = (len(new), deals)
        wins = 2 * rng.binomial(1, score, shape) if deal_decides else rng.binomial(2, score, shape)
        pairs = np.concatenate([pairs, new])
        points = np.concatenate([points, 2 * wins.astype(np.int8)])
    return draw, pairs, points


@pytest.mark.parametrize(
    ("spread", "deal_decides"), [(100, False), (300, False), (700, False), (200, True)]
)
def test_the_intervals_hold_the_truth_at_least_93_times_in_100(spread, deal_decides):
    rng = np.random.default_rng(0)
    covered = {None: [], 0: []}
    for _ in range(25):
        truth = rng.normal(0, spread, 20)
        _, pairs, points = simulated_swiss(truth, 5, 10, rng, deal_decides=deal_decides)
        for anchor, hits in covered.items():
            low, high = rate_swiss(20, pairs, points, anchor).interval
            gaps = truth - (truth.mean() if anchor is None else truth[anchor])
            hits.append(((low <= gaps) & (gaps <= high))[1:])
    assert np.mean(covered[None]) >= 0.93
    assert np.mean(covered[0]) >= 0.93
    assert np.mean(covered[None]) < 0.999  # Intervals that never miss are too wide.


def test_later_rounds_pair_bots_of_similar_strength():
    truth = np.linspace(-500, 500, 40)
    _, pairs, _ = simulated_swiss(truth, 6, 10, np.random.default_rng(0))
    gaps = np.abs(np.diff(truth[pairs]))
    assert gaps[-60:].mean() < gaps[:20].mean() / 2


@pytest.mark.parametrize("bots", [2, 3, 5, 6, 7, 8, 10])
def test_the_most_rounds_that_are_allowed_make_a_round_robin(bots):
    rng = np.random.default_rng(0)
    for _ in range(4):
        truth = 2000.0 * (np.arange(bots) % 2)  # Two clusters use up their own pairings first.
        draw, pairs, _ = simulated_swiss(truth, max_rounds(bots), 2, rng)
        assert len(pairs) == bots * (bots - 1) // 2
        if bots <= 6:  # Looking one round ahead is enough to keep every round even.
            for opponents in draw:
                assert all(
                    other is None or opponents[other] == bot for bot, other in opponents.items()
                )


def test_ratings_exist_when_every_pairing_is_a_sweep():
    truth = 5000.0 * np.arange(24)
    _, pairs, points = simulated_swiss(truth, 6, 500, np.random.default_rng(0))
    elo, (low, high) = rate_swiss(24, pairs, points, None)
    assert (elo[pairs[:, 0]] < elo[pairs[:, 1]]).all()
    assert ((low < elo) & (elo < high)).all()
