"""`bot_from_value`, held to expectiminimax by brute force on `Game`."""

import pickle
from dataclasses import replace

import numpy as np
import pytest

from branching import legal_actions, outcomes_of, positions_of, reward_of
from game_trees import every_way
from splunk_agents import bot_from_value
from splunk_agents.user import value_bot
from splunk_env import Game, InputError, Rules, View, observe
from splunk_experiments import match
from support import play

RNG = np.random.default_rng(0)
OPENINGS = View.of([Game(seed=seed).view(view="recall") for seed in range(3)])


def lead(view):
    return (view.opponent_stock - view.stock) / len(view.rules.pack)


def scrambled(view):
    """A value that depends on everything in a view, and that refuses what it must never get."""
    assert (view.pending == -1).all()
    assert min(view.stock.min(), view.opponent_stock.min(), view.turns_left.min()) > 0
    observations = observe(view).astype(np.float64)
    return np.sin((observations * np.arange(1, observations.shape[1] + 1)).sum(axis=1))


def brute_force(game, turns):
    """The value of each legal action, for whoever acts."""
    values = {}
    for action in legal_actions(game):
        values[action] = 0
        for probability, child in outcomes_of(game, action):
            turns_left = turns - (child.pending == -1)
            sign = 1 if child.player == game.player else -1
            if child.done:
                value = reward_of(child, game.player)
            elif turns_left == 0:
                value = sign * scrambled(View.of([child.view(view="recall")]))[0]
            else:
                value = sign * max(brute_force(child, turns_left).values())
            values[action] += probability * value
    return values


def assert_agrees_with_brute_force(rules, depth, **options):
    games = [game for game in positions_of(rules, 1, 4) if not game.done]
    view = View.of([game.view(view="recall") for game in games])
    bot = bot_from_value(scrambled, rules, depth, **options)
    found = bot.action_values(view)
    for game, values, action in zip(games, found, bot.act(view, RNG), strict=True):
        expected = brute_force(game, depth)
        assert values[list(expected)] == pytest.approx(list(expected.values()), abs=1e-7)
        assert np.isfinite(values).sum() == len(expected)
        assert expected[action] == pytest.approx(max(expected.values()), abs=1e-7)


@every_way
@pytest.mark.parametrize(("draws", "depth"), [("deck", 1), ("deck", 2), ("independent", 2)])
def test_agrees_with_brute_force(way, draws, depth):
    rules = replace(way, deck="AAAA3333", stacks=2, limit=4, draws=draws, max_turns=9)
    assert_agrees_with_brute_force(rules, depth)


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_agrees_with_brute_force_on_the_presets(preset):
    assert_agrees_with_brute_force(Rules.preset(preset, max_turns=60), depth=1)


@pytest.mark.parametrize("batch_size", [None, 1, 7])
def test_chunks_and_batches_change_no_value(batch_size, monkeypatch):
    monkeypatch.setattr(value_bot, "CHUNK_ROWS", 10)
    rules = Rules.preset("hidden", deck="AAAA3333", stacks=2, limit=4, max_turns=9)
    assert_agrees_with_brute_force(rules, depth=2, batch_size=batch_size)


def test_batches_are_large_but_bounded():
    sizes = []

    def value(view):
        sizes.append(len(view))
        return lead(view)

    bot_from_value(value, depth=2).act(OPENINGS[:1], RNG)
    assert sum(sizes) > 100_000
    assert max(sizes) <= value_bot.CHUNK_ROWS
    assert np.mean(sizes) > 4000


def test_a_real_win_beats_one_that_the_function_is_sure_of():
    rules = Rules(deck="AA23TT", stacks=2, limit=5)
    game = play(Game(rules, deal="A2AT3T"), "0p1")  # Seat 1 lays its last card by a right call.

    def always_lost(view):
        return -np.ones(len(view))

    # After a pass, the function says that the opponent is sure to lose.
    view = View.of([game.view(view="recall")])
    (values,) = bot_from_value(always_lost, rules).action_values(view)
    assert values[rules.call_action] > values[rules.pass_action] == pytest.approx(1)


def test_takes_torch_tensors_with_gradients():
    import torch

    weight = torch.ones(1, requires_grad=True)
    expected = bot_from_value(lead).action_values(OPENINGS)
    for dtype, error in [(torch.float32, 1e-7), (torch.bfloat16, 1e-3)]:
        bot = bot_from_value(lambda view, t=dtype: (torch.from_numpy(lead(view)) * weight).to(t))
        assert bot.action_values(OPENINGS) == pytest.approx(expected, abs=error)


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-6), ("bfloat16", 1e-3)])
def test_a_fixed_batch_size_makes_jax_compile_once(dtype, error):
    jax = pytest.importorskip("jax")
    traced_shapes = []

    @jax.jit
    def network(observations):
        traced_shapes.append(observations.shape)
        return (observations[:, 17] - observations[:, 16]).astype(dtype)

    bot = bot_from_value(lambda view: network(observe(view)), batch_size=256)
    for view in (OPENINGS, OPENINGS[:1]):
        expected = bot_from_value(lead).action_values(view)
        assert bot.action_values(view) == pytest.approx(expected, abs=error)
    assert traced_shapes == [(256, observe(OPENINGS).shape[1])]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (lambda view: lead(view)[:, None], r"shape \(\d+, 1\) for \d+ positions; drop the last"),
        (lambda view: lead(view)[1:], "return one number for each"),
        (lambda view: 0.0, r"shape \(\) for"),
        (lambda view: lead(view) * np.nan, "returned NaN"),
        (lambda view: np.full(len(view), -1.001), "returned -1.001, but a loss is worth -1"),
        (lambda view: np.full(len(view), np.inf), "returned inf"),
        (lambda view: None, "is a `return` missing"),
        (lambda view: ["0.5"] * len(view), "return one array"),
        (lambda view: (lead(view), 0), "return one array"),
    ],
)
def test_refuses_a_bad_answer(value, message):
    with pytest.raises(InputError, match=f'bot "mine": its value function .*{message}'):
        bot_from_value(value, name="mine").act(OPENINGS, RNG)


def test_accepts_rounding_errors_lists_and_a_squeezed_batch_of_one():
    view = OPENINGS[:1]
    just_over = bot_from_value(lambda view: [1 + 1e-7] * len(view))
    assert just_over.action_values(view).max() <= 1
    squeezed = bot_from_value(lambda view: lead(view).squeeze(), batch_size=1)
    assert np.array_equal(squeezed.action_values(view), bot_from_value(lead).action_values(view))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"value": 0.5}, "value must be a function"),
        ({"rules": "opne"}, "no rules are called"),
        ({"depth": 0}, "depth must be an integer from 1 to 13"),
        ({"batch_size": 0}, "batch_size must be"),
        ({"name": None}, "name must be text"),
        ({"fingerprint": 3}, "fingerprint must be text"),
    ],
)
def test_refuses_bad_arguments(arguments, message):
    with pytest.raises(InputError, match=message):
        bot_from_value(**{"value": lead} | arguments)


def test_refuses_views_that_it_cannot_use():
    with pytest.raises(InputError, match='ask for view="recall"'):
        bot_from_value(lead).act(View.of([Game().view()]), RNG)
    for other in ({"stacks": 6}, {"jokers": True}):
        with pytest.raises(InputError, match="cannot play with 4 stacks and 52 cards"):
            bot_from_value(lead, other).act(OPENINGS, RNG)


def test_an_empty_batch_has_no_actions():
    assert bot_from_value(scrambled).act(OPENINGS[:0], RNG).shape == (0,)


def test_the_fingerprint_covers_the_stated_one_and_the_depth():
    def fingerprint(stated, depth=1, name="a"):
        return bot_from_value(lead, depth=depth, name=name, fingerprint=stated).fingerprint

    assert fingerprint(None) is None
    assert fingerprint("v1") == fingerprint("v1", name="b")
    assert len({fingerprint("v1"), fingerprint("v2"), fingerprint("v1", depth=2)}) == 3


def test_a_pickled_bot_plays_a_match():
    bot = pickle.loads(pickle.dumps(bot_from_value(lead, name="greedy")))
    assert match(bot, "random", games=20).score == 1
