from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from splunk_env import Game, GameView, InputError, Rules, View, observe
from splunk_env.cards import to_faces
from splunk_env.deals import game_keys, shuffled
from splunk_env.render.text import render_text
from support import any_rules, play, random_actions, seeds, with_unseen_cards_shuffled

SMALL = Rules(deck="A2345678", stacks=2, limit=9)
SMALL_HIDDEN = replace(SMALL, bases="down", caller="opponent")


def test_a_wrong_call_sends_the_stack_to_the_caller():
    game = play(Game(SMALL, deal="3A268457"), "0c")  # 3 + A is not over 9
    assert (game.stocks, game.stacks, game.player) == (("263A", "57"), ("4", "8"), 0)


def test_a_right_call_sends_the_stack_to_the_other_player():
    game = play(Game(SMALL, deal="3A268457"), "0p1c")
    assert (game.stocks, game.stacks, game.player) == (("2684", "7"), ("3A", "5"), 0)


def test_the_house_rule_leaves_the_stack_empty_and_its_next_base_unseen():
    game = play(Game(replace(SMALL_HIDDEN, after_call="empty"), deal="3A268457"), "0c")
    assert (game.stacks, game.player) == (("", "8"), 1)
    view = play(game, "0").view()
    assert (view.totals, view.tops, view.heights) == ((0, 0), (-1, -1), (1, 1))


def test_placing_the_last_card_wins_at_once_if_the_placer_calls():
    game = play(Game(SMALL, deal="3A268457"), "0p1p0p1p0")
    assert (game.done, game.winner, game.turns) == (True, 0, 5)


@pytest.mark.parametrize(("limit", "winner", "stack"), [(12, 0, ""), (11, 1, "7")])
def test_the_last_card_can_be_called_by_the_opponent(limit, winner, stack):
    game = play(Game(replace(SMALL_HIDDEN, limit=limit), deal="3A268457"), "0p1p0p1p0")
    assert not game.done
    play(game, "c")
    assert (game.winner, game.stacks[0]) == (winner, stack)


@pytest.mark.parametrize(("max_turns", "actions", "winner"), [(2, "0p1c", None), (3, "0p1c0c", 1)])
def test_the_turn_cap_draws_unless_that_turn_wins(max_turns, actions, winner):
    game = play(Game(replace(SMALL, max_turns=max_turns), deal="3A268457"), actions)
    assert (game.done, game.winner) == (True, winner)


def test_the_view_and_the_observation_by_hand():
    game = play(Game(SMALL_HIDDEN, deal="3A268457"), "0p1p1")
    view = GameView((0 + 1, 4 + 2), (1, 2), (2, 3), 2, 1, 1, 4997, SMALL_HIDDEN)
    assert game.view() == view
    assert view.action_mask == (False, False, True, True)
    assert observe(view) == pytest.approx([1 / 9, 6 / 9, 0.1, 0.2, 0.2, 0.3, 0, 1, 2 / 8, 1 / 8])
    assert list(View.of([view, game.view(0)])) == [view, replace(view, stock=1, opponent_stock=2)]
    assert "> stack 1: total  6 + ?   top  2   height  3" in render_text(view)


@pytest.mark.parametrize("action", [2, 3, 4, -1, 1.0, True, "0", None, [0], np.array([0])])
def test_a_bad_action_changes_nothing(action):
    game = Game(SMALL, deal="3A268457")
    before = game.view(), game.stocks
    with pytest.raises(InputError, match="action"):
        game.step(action)
    assert (game.view(), game.stocks) == before


def test_a_finished_game_takes_no_action():
    with pytest.raises(InputError, match="over"):
        play(Game(SMALL, deal="3A268457"), "0p1c0c0")


@pytest.mark.parametrize("deal", ["3A26845", "3A268455", "3A26845K", "", "3A26845?"])
def test_a_deal_must_be_the_pack(deal):
    with pytest.raises(InputError, match="the deal"):
        Game(SMALL, deal=deal)


def test_running_out_of_independent_draws_changes_nothing():
    game = play(Game(replace(SMALL, draws="independent"), deal="888"), "0")
    with pytest.raises(InputError, match="runs out"):
        play(game, "c")
    assert (game.stocks, game.stacks) == (("??", "???"), ("88", "8"))


def test_seeds_keep_their_deals():
    assert (
        Game(Rules(), seed=0, number=0).deal
        == "42K35TKQ8J46JKA6T42A23T73K645AJ9Q9T8Q97A756798QJ8523"
    )
    assert Game(Rules(draws="independent"), seed=2**64 - 1, number=7).deal == "J8JQ"


def test_seeds_share_no_deals():
    assert len({Game(seed=seed, number=n).deal for seed in range(4) for n in range(100)}) == 400


def test_every_order_is_as_likely_as_any_other():
    deals = shuffled(to_faces("A2345"), game_keys(0, np.arange(120_000)))
    counts = np.array(list(Counter(map(bytes, deals.tolist())).values()))
    assert len(counts) == 120
    assert ((counts - 1000) ** 2 / 1000).sum() < 186  # chi-squared, 119 degrees, p = 0.0001


@given(any_rules(draws="deck"), seeds, st.integers(0, 40))
def test_unseen_cards_change_no_view(rules, seed, length):
    rng, game = np.random.default_rng(seed), Game(rules, seed)
    views = [game.view()]
    while not game.done and len(game.actions) < length:
        game.step(random_actions(np.array(game.view().action_mask), rng))
        views.append(game.view())

    twin = Game(rules, deal=with_unseen_cards_shuffled(game, rng))
    for action, view in zip(game.actions, views, strict=False):
        assert twin.view() == view
        twin.step(action)
    assert twin.view() == views[-1]


@pytest.mark.parametrize("unused", [{"seed": 1}, {"number": 1}])
def test_a_seed_that_a_deal_overrides_warns(unused):
    with pytest.warns(UserWarning, match="no effect when a deal is given"):
        assert Game(SMALL, deal="3A268457", **unused).deal == "3A268457"


@pytest.mark.parametrize("action", [2, 4, -1, 1.0])
def test_shows_refuses_what_step_refuses(action):
    with pytest.raises(InputError, match="action"):
        Game(SMALL).shows(action)


@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_a_bad_rewrite_changes_nothing(draws):
    game = Game(replace(SMALL, draws=draws), deal="3A268457")
    placed = game.shows(0)
    game.step(0)
    before = game.deal, game.stocks, game.stacks
    for ranks, message in [
        ({0: "7", placed: "7"}, "has been played"),
        ({0: "7", -1: "7"}, "a place in the deal"),
        ({10**9: "7"}, "a place in the deal"),
        ({0: "77"}, "one character"),
        ({0: "X"}, "no rank"),
        ("7", "must be a dict"),
    ]:
        with pytest.raises(InputError, match=message):
            game.rewrite(ranks)
        assert (game.deal, game.stocks, game.stacks) == before
