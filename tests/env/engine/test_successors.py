"""`successors`, held to brute force on `Game`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from branching import legal_actions, outcomes_of, positions_of, reward_of
from game_trees import every_way, worlds
from splunk_env import BatchEngine, Game, InputError, Rules, View, successors
from splunk_env.engine.driver import Driver
from splunk_env.engine.outcomes import list_outcomes
from support import BACKENDS, any_rules, play, seeds

FIELDS = ("parent", "action", "probability", "same_player", "done", "reward")


def rows_of(children):
    columns = [getattr(children, name).tolist() for name in FIELDS]
    return list(zip(*columns, children.view, strict=True))


def expected_rows(games):
    return [
        (
            parent,
            action,
            probability,
            child.player == game.player,
            child.done,
            reward_of(child, game.player),
            child.view(view="recall"),
        )
        for parent, game in enumerate(games)
        for action in legal_actions(game)
        for probability, child in outcomes_of(game, action)
    ]


def views_of(games, view="recall"):
    return View.of([game.view(view=view) for game in games])


@settings(max_examples=40, phases=[Phase.generate])
@given(any_rules(), seeds)
def test_agrees_with_brute_force_under_any_rules(rules, seed):
    games = positions_of(rules, seed, 4)
    expected = expected_rows(games)
    assert rows_of(successors(views_of(games), backend="numpy")) == expected
    if rules.stacks <= 4:  # Numba compiles again for each number of stacks.
        assert rows_of(successors(views_of(games))) == expected


@every_way
@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_agrees_with_brute_force_all_through_small_games(way, draws):
    rules = replace(way, deck="*AA235TK", stacks=2, limit=9, draws=draws, max_turns=12)
    games = [game for seed in range(6) for game in positions_of(rules, seed, 24)]
    children = successors(views_of(games))
    assert rows_of(children) == expected_rows(games)
    assert children.done.any()
    assert (children.probability < 1).any()


@every_way
def test_probabilities_are_the_shares_of_the_deals_that_remain_possible(way):
    """This check does not rely on `Game.shows` or `Game.rewrite`."""
    rules = replace(way, deck="AA2235", stacks=2, limit=4, max_turns=6)
    for game in positions_of(rules, 3, 2)[:-1]:
        possible = worlds(game, rules.max_turns - game.turns)
        children = successors(game.view(view="recall"))
        for action in legal_actions(game):
            following = [Game(rules, deal=world.deal) for world in possible]
            for world in following:
                for earlier in [*game.actions, action]:
                    world.step(earlier)
            seen = [world.view(view="recall") for world in following]
            rows = children.action == action
            shares = [seen.count(view) / len(seen) for view in children.view[rows]]
            assert children.probability[rows] == pytest.approx(shares)
            assert sum(shares) == pytest.approx(1)


def test_a_call_on_a_hidden_base_by_hand():
    rules = Rules.preset("hidden", deck="AA2555", stacks=2, limit=6)
    game = play(Game(rules, deal="A5A255"), "0")  # A five lies on the unseen base.
    children = successors(game.view(view="recall"))
    assert children.action.tolist() == [2, 2, 2, 3]
    assert children.probability.tolist() == [2 / 5, 1 / 5, 2 / 5, 1]
    # On an ace the call is wrong, and the placer lays their last card as the new base.
    assert children.reward.tolist() == [-1, 0, 0, 0]
    assert children.done.tolist() == [True, False, False, False]
    assert children.same_player.tolist() == [True, False, False, True]


def test_the_last_turn_is_a_draw_once_the_stack_is_called_or_passed():
    placed = successors(Game(Rules(max_turns=1)).view(view="recall"))
    assert not placed.done.any()
    ended = successors(placed.view)
    assert ended.done.all()
    assert not ended.reward.any()
    assert len(successors(ended.view)) == 0


def test_an_empty_batch_gives_empty_arrays_of_the_usual_types():
    view = views_of([Game()])
    usual = successors(view)
    empty = successors(view[:0])
    assert len(empty) == len(empty.view) == 0
    for name in FIELDS:
        assert getattr(empty, name).shape == (0,)
        assert getattr(empty, name).dtype == getattr(usual, name).dtype
    assert len(View.of([empty.view, usual.view])) == len(usual)


def test_a_large_batch_gives_the_rows_of_its_games_in_order():
    games = [Game(seed=seed) for seed in range(130)]
    assert rows_of(successors(views_of(games))) == expected_rows(games)


def test_one_game_is_a_batch_of_one():
    game = Game("hidden", seed=5)
    assert rows_of(successors(game.view(view="recall"))) == expected_rows([game])


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_a_table_view_is_enough_for_independent_draws(preset):
    games = positions_of(Rules.preset(preset, draws="independent", max_turns=9), 0, 4)
    assert rows_of(successors(views_of(games, "table"))) == expected_rows(games)


def test_leaves_its_argument_unchanged():
    engine = BatchEngine("hidden", 8, view="recall")
    engine.reset()
    view = engine.view()
    successors(view)
    assert list(view) == list(engine.view())


def test_refuses_bad_input():
    view = Game().view(view="recall")
    with pytest.raises(InputError, match='ask for view="recall"'):
        successors(Game().view())
    with pytest.raises(InputError, match="is not a view"):
        successors(Game())
    with pytest.raises(InputError, match="no game could show this view"):
        successors(replace(view, totals=(1, 1, 1, 1)))
    with pytest.raises(InputError, match="backend"):
        successors(view, backend="jax")


def test_refuses_more_rows_than_fit_in_memory(monkeypatch):
    monkeypatch.setattr("splunk_env.support.ram.free_memory", lambda: 10**7)
    view = views_of([Game()])[np.zeros(4000, int)]
    with pytest.raises(InputError, match="160,000 successors would need"):
        successors(view)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("preset", ["open", "hidden"])
@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_outcomes_can_be_played_from_a_dealt_game_with_either_seat_to_act(backend, preset, draws):
    rules = Rules.preset(preset, draws=draws)
    driver = Driver(rules, 1, seed=0, backend=backend)
    driver.reset()
    game = Game(rules, seed=0)
    slot = np.zeros(1, np.intp)
    for action in [0, 5, 0, 4, 1, 4, 2, 5]:
        actions = np.array([action], np.int8)
        unseen = driver.view_of(slot, "recall").recall.unseen
        outcomes = list_outcomes(driver.new_cards(slot, actions), unseen)
        moves = outcomes.move
        copies = driver.imagine(
            slot[moves], actions[moves], outcomes.new_card, outcomes.points, unseen[moves]
        )
        views = copies.view_of(np.arange(len(moves)), "recall")
        expected = [(p, child.view(view="recall")) for p, child in outcomes_of(game, action)]
        assert list(zip(outcomes.probability, views, strict=True)) == expected
        driver.advance(None, actions)
        game.step(action)


def test_the_numpy_back_end_does_not_load_numba():
    code = (
        "import sys; from splunk_env import Game, successors; "
        "successors(Game().view(view='recall'), backend='numpy'); "
        "assert 'numba' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
