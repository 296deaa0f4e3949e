"""Jobs that are played together must give the games that each gives alone."""

import random
from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from splunk_agents import bot_from_functions, bot_from_policy, load_bot
from splunk_env import InputError, Rules
from splunk_experiments import match
from splunk_experiments.matches.groups import in_groups
from splunk_experiments.matches.loop import Job, play_group, play_job
from splunk_experiments.matches.match_lists import play_matches

RULES = replace(Rules.preset("open"), max_turns=40)
HONEST = load_bot("honest")


def round_robin(bots, rules=RULES):
    """A job for each way of seating two of `bots`, with different deals in some."""
    return [
        Job(rules, 3, range(i % 2, 4), (a, b), (a.name, b.name), recorded=True, counts_calls=True)
        for i, (a, b) in enumerate(permutations(bots, 2))
    ]


def assert_same_games_as_alone(jobs):
    for job, together in zip(jobs, play_group(jobs), strict=True):
        alone = play_job(job)
        assert together.records == alone.records, job.names
        for field in ("half_points", "turns", "calls", "forfeited"):
            assert np.array_equal(getattr(together, field), getattr(alone, field)), field


def dice_bot():
    return bot_from_functions(
        lambda view: random.randrange(len(view.totals)),
        lambda view: np.random.random() < 0.3,  # noqa: NPY002
        name="dice",
    )


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_every_kind_of_bot_plays_as_it_does_alone(preset):
    rules = replace(Rules.preset(preset), max_turns=40)
    names = ["honest", "random", "counter", "counter:noise=0.2", "ppo"]
    bots = [dice_bot(), *(load_bot(name, rules) for name in names)]
    bots.append(replace(bots[-1], explores=True, name="explorer"))
    assert_same_games_as_alone(round_robin(bots, rules))


def test_the_global_generators_are_restored():
    random.seed(5)
    expected = random.random()
    random.seed(5)
    play_group(round_robin([dice_bot(), HONEST]))
    assert random.random() == expected


def test_a_network_sees_the_games_of_all_its_jobs_at_once():
    batch_sizes = []

    def policy(observations, masks):
        batch_sizes.append(len(masks))
        return np.tile(np.arange(6.0), (len(masks), 1))

    network = bot_from_policy(policy, RULES)
    play_group([Job(RULES, 0, range(5), (network, HONEST), ("a", name)) for name in "bcd"])
    assert batch_sizes[0] == 15


def test_rounding_that_depends_on_the_batch_changes_no_move():
    def policy(observations, masks):
        scores = np.zeros(masks.shape, np.float32)
        scores[:, :4] = observations[:, :4]  # Stacks with equal totals tie.
        scores[:, 4] = 0.5
        scores[:, len(masks) % 4] += 1e-6
        return scores

    bots = [bot_from_policy(policy, RULES), HONEST, load_bot("random"), load_bot("counter")]
    assert_same_games_as_alone(round_robin(bots))


def test_a_policy_that_returns_actions_is_asked_about_each_job_alone():
    def policy(observations, masks):
        return np.where(masks[:, 0], len(masks) % 4, 5)

    assert_same_games_as_alone(round_robin([bot_from_policy(policy, RULES), HONEST, dice_bot()]))


def test_a_score_of_nan_is_refused():
    broken = bot_from_policy(lambda observations, masks: np.full(masks.shape, np.nan), RULES)
    with pytest.raises(InputError, match="NaN"):
        play_group(round_robin([broken, HONEST, dice_bot()]))


def test_groups_are_bounded_and_hold_only_jobs_that_can_share_an_engine():
    job = Job(RULES, 0, range(10), (load_bot("random"), HONEST), ("a", "b"))
    keeps_notes = bot_from_policy(lambda observations, masks: masks, RULES, view="moves")
    apart = [
        replace(job, bots=(HONEST, HONEST)),
        replace(job, bots=(HONEST, keeps_notes)),
        replace(job, bots=(HONEST, load_bot("td:noise=0.1"))),
        replace(job, seed=1),
        replace(job, recorded=True),
    ]
    groups = list(in_groups([job, *apart, job, job, job], max_games=30))
    assert sorted(map(len, groups)) == [1, 1, 1, 1, 1, 1, 3]
    assert [job, job, job] in groups


def test_a_list_of_matches_gives_what_each_match_does(monkeypatch):
    monkeypatch.setattr("splunk_experiments.matches.loop.BLOCK", 4)
    pairs = [("ppo", "honest"), ("ppo", "random"), ("random", "random"), ("honest", "honest")]
    expected = [match(a, b, RULES, games=20, seed=2, progress=False) for a, b in pairs]
    assert play_matches(pairs, RULES, games=20, seed=2) == expected
