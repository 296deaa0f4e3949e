import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from splunk_agents import bot_from_policy, load_bot
from splunk_env import BatchEngine, GameView, InputError, Rules, View
from splunk_env.bots.baselines import honest_threshold
from splunk_env.cards import POINTS
from splunk_env.engine.driver import Driver
from splunk_experiments import match
from support import any_rules, random_actions, seeds


def positions(rules, seed):
    """Games at all stages of their turns."""
    engine, rng = BatchEngine(rules, 16, seed), np.random.default_rng(seed)
    step = engine.reset()
    for turn in range(30):
        yield engine.view()
        step = engine.step(random_actions(step.action_mask, rng), rng.random(16) < 1.2 - turn / 30)


def threshold_as_the_rules_word_it(view, at):
    rules = view.rules
    if view.pending >= 0:
        calls = view.totals[view.pending] >= at or view.opponent_stock == 0
        return rules.call_action if calls else rules.pass_action
    highest = rules.caller == "placer" and max(view.totals) + 10 > rules.limit
    return view.totals.index(max(view.totals) if highest else min(view.totals))


@given(any_rules(), seeds, st.integers(0, 30))
def test_threshold_plays_as_the_rules_say(rules, seed, at):
    bot = load_bot(f"threshold:at={at}", rules)
    for view in positions(rules, seed):
        assert bot.act(view, None).tolist() == [threshold_as_the_rules_word_it(v, at) for v in view]


@given(any_rules(), seeds, st.integers(0, 30))
def test_the_faster_forms_of_threshold_play_the_same(rules, seed, at):
    bot, engine = load_bot(f"threshold:at={at}", rules), Driver(rules, 16, seed)
    step, rng = engine.reset(), np.random.default_rng(seed)
    for _ in range(30):
        live = np.flatnonzero(~step.terminated & ~step.truncated)
        wanted = [threshold_as_the_rules_word_it(view, at) for view in engine.view(live)]
        assert engine.ask(bot, live, rng).tolist() == wanted
        assert list(map(bot.act_once, engine.view(live))) == wanted
        step = engine.step(random_actions(step.action_mask, rng), rng.random(16) < 0.8)


def test_honest_calls_from_22_and_15():
    assert [honest_threshold(Rules.preset(name)) for name in ("open", "hidden")] == [22, 15]


@given(any_rules(bases="down"))
def test_honest_calls_when_over_is_more_likely_than_not(rules):
    def likely_over(total):
        return 2 * sum(total + POINTS[card] > rules.limit for card in rules.pack) > len(rules.pack)

    assert honest_threshold(rules) == next(filter(likely_over, range(102)))


@pytest.mark.parametrize(
    ("pending", "shares"), [(-1, [1 / 6] * 6 + [0, 0]), (2, [0] * 6 + [0.5] * 2)]
)
def test_random_is_uniform_over_the_legal_actions(pending, shares):
    view = GameView((1,) * 6, (1,) * 6, (1,) * 6, 9, 9, pending, rules=Rules(stacks=6))
    actions = load_bot("random").act(View.of([view] * 30_000), np.random.default_rng(0))
    assert np.bincount(actions, minlength=8) / 30_000 == pytest.approx(shares, abs=0.012)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("honset", 'did you mean "honest"'),
        ("", "unknown bot"),
        ("x" * 5000, "unknown bot"),
        ("threshold", "threshold:at=19"),
        ("threshold:at=x", "whole number"),
        ("threshold:19", "key=value"),
        ("threshold:at=1,at=2", "once"),
        ("threshold:att=19", 'did you mean "at"'),
        ("honest:at=19", "unknown option"),
        (42, "not a bot"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        load_bot(name)


def test_a_policy_may_return_actions_or_scores():
    def lowest_legal(observation, mask):
        assert (observation.dtype, observation.shape[1]) == (np.float32, 18)
        return mask.argmax(axis=1)

    def scores(observation, mask):
        return -torch.arange(6.0, requires_grad=True).expand(len(mask), 6)

    results = [match(bot_from_policy(p), "random", games=200) for p in (lowest_legal, scores)]
    assert results[0] == results[1]


@pytest.mark.parametrize(
    ("policy", "message"),
    [
        (lambda _, mask: np.zeros(len(mask), int), "action 0 is illegal"),
        (lambda _, mask: np.zeros(len(mask)), "integers"),
        (lambda _, mask: None, "shape"),
        (lambda _, mask: mask * np.nan, "NaN"),
    ],
)
def test_a_faulty_policy_is_named(policy, message):
    with pytest.raises(InputError, match=f'bot "mine".*{message}'):
        match(bot_from_policy(policy, name="mine"), "random", games=20)


def test_a_policy_is_refused_at_another_table():
    with pytest.raises(InputError, match="made for 4 stacks"):
        match(bot_from_policy(lambda _, mask: mask.argmax(axis=1)), "random", Rules(stacks=2))
