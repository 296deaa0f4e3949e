import itertools
import tracemalloc

import choix
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import multinomial, rankdata

from splunk_experiments import Sprt, match
from splunk_experiments.stats.cycles import significant_cycles
from splunk_experiments.stats.ratings import not_below, rate
from splunk_experiments.stats.scores import DEAL_SCORES
from splunk_experiments.stats.sprt import run_sprt

NO_DEALS = np.zeros(5, np.int64)


def everyone(bots):
    return np.array(list(itertools.combinations(range(bots), 2)))


def score_of(elo):
    return 1 / (1 + 10 ** (-elo / 400))


def simulated(scores, deals, rng):
    """Half points `[P, deals]`. A third of the games go by luck that all pairings share."""
    luck = rng.random(deals)
    tosses = np.stack([luck, 1 - luck])[:, None].repeat(len(scores), axis=1)
    tosses = np.where(rng.random(tosses.shape) < 1 / 3, tosses, rng.random(tosses.shape))
    return 2 * (tosses < scores[:, None]).sum(axis=0, dtype=np.int8)


def test_two_bots_are_rated_by_their_score_with_one_virtual_draw():
    points = np.array([[4, 4, 2, 4, 0]], np.int8)  # 7 points of 10, so 7.5 of 11
    elo, _ = rate(everyone(2), points, 1)
    assert elo == pytest.approx([400 * np.log10(7.5 / 3.5), 0])


def test_ratings_agree_with_choix():
    rng, pairs = np.random.default_rng(0), everyone(6)[2:]
    points = simulated(rng.uniform(0.02, 0.98, len(pairs)), 50, rng)
    wins = np.zeros((6, 6))
    wins[pairs[:, 0], pairs[:, 1]] = points.sum(axis=1) / 2 + 0.5
    wins[pairs[:, 1], pairs[:, 0]] = (4 - points).sum(axis=1) / 2 + 0.5
    theirs = choix.ilsr_pairwise_dense(wins) * 400 / np.log(10)
    assert rate(pairs, points, None)[0] == pytest.approx(theirs, abs=1e-3)


@pytest.mark.parametrize(("bots", "deals"), [(2, 1), (2, 500), (3, 20_000), (20, 100)])
def test_winning_or_losing_everything_gives_a_finite_interval_with_a_width(bots, deals):
    pairs = everyone(bots)
    elo, (low, high) = rate(pairs, np.full((len(pairs), deals), 4, np.int8), None)
    assert np.all(np.diff(elo) < 0)
    assert np.isfinite([low, high]).all()
    assert np.all(high - low > 20)


@pytest.mark.parametrize("anchor", [None, 0, 4])
@pytest.mark.parametrize(("bots", "spread"), [(8, 3000), (30, 1200), (60, 600)])
def test_a_lopsided_fields_ratings_lie_well_inside_their_intervals(bots, spread, anchor):
    pairs, truth = everyone(bots), np.linspace(0, spread, bots)
    scores = score_of(truth[pairs[:, 0]] - truth[pairs[:, 1]])
    points = simulated(scores, 10, np.random.default_rng(0))
    elo, (low, high) = rate(pairs, points, anchor)
    rated = np.arange(bots) != anchor
    along = (elo - low)[rated] / (high - low)[rated]
    assert np.all((along >= 0.1) & (along <= 0.9))

    # The order is that of the scores, and equal scores tie.
    taken = points.sum(axis=1)
    totals = np.bincount(pairs[:, 0], taken, bots) + np.bincount(pairs[:, 1], 40 - taken, bots)
    assert rankdata(elo.round(6)).tolist() == rankdata(totals).tolist()


def test_rating_intervals_cover_the_truth_95_times_in_100():
    rng, pairs, covered = np.random.default_rng(0), everyone(3), []
    for _ in range(2000):
        truth = rng.uniform(0, 240, 3)  # so every score is from 0.2 to 0.8
        points = simulated(score_of(truth[pairs[:, 0]] - truth[pairs[:, 1]]), 200, rng)
        _, (low, high) = rate(pairs, points, None)
        covered.append((low <= truth - truth.mean()) & (truth - truth.mean() <= high))
    assert all(0.93 < share < 0.97 for share in np.mean(covered, axis=0))


@pytest.mark.parametrize("deals", [2, 3, 5, 10, 20])
def test_two_bots_interval_holds_the_truth_at_least_93_times_in_100_by_exact_count(deals):
    """Over every score from 0.2 to 0.8, and from no split deals to as many as it allows."""
    tables = [(a, deals - a - b, b) for a in range(deals + 1) for b in range(deals + 1 - a)]
    points = [np.repeat(np.int8([0, 2, 4]), table)[None] for table in tables]
    low, high = score_of(np.array([rate(everyone(2), each, 1)[1][:, 0] for each in points])).T
    for score, splits in itertools.product(np.linspace(0.2, 0.8, 61), [0.001, 0.1, 0.5, 0.999]):
        half = splits * min(score, 1 - score)
        chances = multinomial.pmf(tables, deals, [1 - score - half, 2 * half, score - half])
        assert chances @ ((low <= score) & (score <= high)) >= 0.93


@pytest.mark.parametrize(("deals", "anchor"), [(2, None), (5, 0), (20, None)])
@pytest.mark.parametrize("shared", [False, True])
def test_a_large_fields_intervals_hold_the_truth_at_least_93_times_in_100(deals, anchor, shared):
    """If `shared`, a bot's form on a deal decides all its games there, as happens among clones."""
    rng, pairs, truth, covered = np.random.default_rng(0), everyone(12), np.linspace(0, 240, 12), []
    for _ in range(100):
        if shared:
            form = truth[:, None] + rng.gumbel(0, 400 / np.log(10), (12, deals))
            points = np.int8(4) * (form[pairs[:, 0]] > form[pairs[:, 1]])
        else:
            points = simulated(score_of(truth[pairs[:, 0]] - truth[pairs[:, 1]]), deals, rng)
        low, high = rate(pairs, points, anchor)[1] + (truth.mean() if anchor is None else 0)
        covered.append(((low <= truth) & (truth <= high))[1:])
    assert np.mean(covered) >= 0.93


def test_the_ratings_of_300_bots_need_little_memory():
    pairs = everyone(300)
    points = simulated(np.full(len(pairs), 0.6), 10, np.random.default_rng(0))
    tracemalloc.start()
    rate(pairs, points, None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6


def test_a_gap_is_limited_only_by_a_chain_of_points_taken():
    swept, shared = [0, 0, 0, 0, 9], [1, 0, 0, 0, 8]
    limited = not_below(np.array([[0, 1], [1, 2]]), np.array([swept, shared]))
    assert limited.tolist() == [[True, True, True], [False, True, True], [False, True, True]]


def test_only_significant_cycles_are_found():
    win, loss, level = [20, 0, 80, 0, 100], [100, 0, 80, 0, 20], [45, 0, 100, 0, 55]
    assert significant_cycles(everyone(3), np.array([win, loss, win])) == [(0, 1, 2)]
    assert significant_cycles(everyone(3), np.array([loss, win, loss])) == [(0, 2, 1)]
    assert significant_cycles(everyone(3), np.array([win, win, win])) == []
    assert significant_cycles(everyone(3), np.array([win, loss, level])) == []
    square = np.array([win, level, loss, win, level, win])
    assert significant_cycles(everyone(4), square) == [(0, 1, 2, 3)]


def test_the_likelihood_ratio_agrees_with_a_general_optimiser():
    counts, test = np.array([30, 4, 100, 6, 45]), Sprt(-5, 20, 1e-9, 1e-9)

    def likelihood(elo):
        conditions = {"type": "eq", "fun": lambda p: [p.sum() - 1, p @ DEAL_SCORES - score_of(elo)]}
        options = {"bounds": [(1e-6, 1)] * 5, "constraints": conditions, "tol": 1e-12}
        return -minimize(lambda p: -counts @ np.log(p), counts / counts.sum(), **options).fun

    result, _ = run_sprt(test, counts - [0, 0, 1, 0, 0], np.array([2]))
    assert result.llr == pytest.approx(likelihood(20) - likelihood(-5), abs=1e-4)


@pytest.mark.parametrize(
    ("test", "truth", "wrong", "rate_allowed"),
    [
        (Sprt(0, 35), 0, "H1", 0.05),
        (Sprt(0, 35), 35, "H0", 0.05),
        (Sprt(190, 240, alpha=0.02, beta=0.1), 190, "H1", 0.02),
        (Sprt(190, 240, alpha=0.02, beta=0.1), 240, "H0", 0.1),
    ],
)
def test_the_sequential_test_keeps_its_error_rates(test, truth, wrong, rate_allowed):
    rng, errors = np.random.default_rng(0), 0
    for _ in range(2000):
        counts, accepted = NO_DEALS, None
        while accepted is None:
            (outcomes,) = simulated(np.array([score_of(truth)]), 300, rng)
            accepted = run_sprt(test, counts, outcomes)[0].accepted
            counts = counts + np.bincount(outcomes, minlength=5)
        errors += accepted == wrong
    noise = (rate_allowed * (1 - rate_allowed) / 2000) ** 0.5
    assert rate_allowed / 2 < errors / 2000 < rate_allowed + 2.5 * noise


def test_a_sequential_match_stops_at_the_first_deal_that_decides(tmp_path):
    bots, records = ("threshold:at=19", "honest"), tmp_path / "games.jsonl"
    result = match(*bots, games=10**9, sprt=True, records=records)
    assert result.sprt.accepted == "H1"
    assert result.games == len(records.read_text().splitlines())
    assert result.pentanomial == match(*bots, games=result.games).pentanomial
    assert match(*bots, games=result.games - 2, sprt=True).sprt.accepted is None


def test_the_command_runs_the_test(splunk):
    printed = splunk("match", "honest", "honest", "--sprt", "--elo0", -1, "--elo1", 50, "--json")
    assert printed.json["sprt"]["accepted"] == "H0"
    assert "undecided" in splunk("match", "honest", "honest", "--sprt", "--games", 4).out
    assert "add --sprt" in splunk("match", "honest", "honest", "--elo1", 5).error
    assert "above elo0" in splunk("match", "honest", "honest", "--sprt", "--elo1", 0).error
    assert "alpha must be" in splunk("match", "honest", "honest", "--sprt", "--alpha", 0).error
