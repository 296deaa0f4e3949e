"""The bot `search`: its values against brute force on `Game`, and its play."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from game_trees import brute_force, every_way, played, watched, worlds
from splunk_agents import load_bot
from splunk_agents.search.bot import Search
from splunk_env import BatchEngine, Game, GameRecall, GameView, InputError, Rules, View
from splunk_experiments import match
from support import any_rules, seeds, with_unseen_cards_shuffled

NO_BUDGET = 10**9


def analysed(game, **options):
    view = View.of([game.view(view="recall")])
    return Search(**options).analyse(view, np.random.default_rng(0))[0]


def assert_agrees_with_brute_force(game, turns):
    games = worlds(game, turns)
    values = brute_force(games)
    for prunes in (True, False):
        found = analysed(games[0], depth=turns + 1, nodes=NO_BUDGET, prunes=prunes)
        assert found["value"] == pytest.approx(max(values.values()), abs=1e-9)
        assert values[found["action"]] == pytest.approx(max(values.values()), abs=1e-9)
    return round(max(values.values()), 9)


@every_way
def test_tiny_games_agree_with_brute_force(way):
    rng, values = np.random.default_rng(0), []
    # Go on until there has been a good position, a bad one, and one that hangs on a card.
    while len(values) < 12 or not (min(values) < 0 < max(values) and set(values) - {-1, 0, 1}):
        assert len(values) < 200
        stacks, deck = [(2, "*A33TK"), (2, "AA23555T"), (4, "*A2335TK")][len(values) % 3]
        rules = replace(way, stacks=stacks, deck=deck, limit=int(rng.integers(3, 14)))
        game = played(rules, int(rng.integers(2**32)), rng.integers(2, 30))
        if (unseen := sum(game.view(view="recall").recall.unseen)) <= 4:
            turns = (4 if unseen <= 2 else 3) - (stacks == 4)
            values.append(assert_agrees_with_brute_force(game, turns))


@every_way
def test_tiny_games_with_independent_draws_agree_with_brute_force(way):
    rules = replace(way, stacks=2, deck="AAA444", limit=5, draws="independent")
    games = (played(rules, seed, length=1) for seed in range(20))
    # Go on until there has been a game that hangs on a card.
    assert any(0 < abs(assert_agrees_with_brute_force(game, turns=2)) < 1 for game in games)


@settings(max_examples=40)
@given(any_rules(max_turns=300), seeds, st.integers(0, 150))
def test_pruning_changes_no_value(rules, seed, length):
    game = played(rules, seed, length)
    full = analysed(game, depth=4, nodes=30_000, prunes=False)
    pruned = analysed(game, depth=int(full["depth"]), nodes=NO_BUDGET)
    assert pruned["value"] == pytest.approx(full["value"], abs=1e-9)
    assert pruned["nodes"] <= full["nodes"]


@settings(max_examples=60)
@given(any_rules(draws="deck"), seeds, st.integers(0, 60))
def test_unseen_cards_change_no_move(rules, seed, length):
    game = played(rules, seed, length)
    deal = with_unseen_cards_shuffled(game, np.random.default_rng(seed))
    found = analysed(game)
    assert analysed(watched(rules, deal, game.actions)[0]) == found
    assert game.view().action_mask[found["action"]]


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_a_win_that_it_foresees_comes(preset):
    engine = BatchEngine(Rules.preset(preset, max_turns=400), 40, view="recall", auto_reset=False)
    step, rng, foreseen = engine.reset(), np.random.default_rng(0), np.zeros((40, 2), bool)
    while (live := np.flatnonzero(~step.terminated & ~step.truncated)).size:
        actions = np.zeros(40, int)
        for seat, bot in enumerate([Search(), Search(depth=1)]):
            games = live[step.player[live] == seat]
            found = bot.analyse(engine.view(games), rng)
            actions[games] = found["action"]
            foreseen[games, seat] |= found["value"] == 1
        step = engine.step(actions)
    won = np.array([[stock == "" for stock in engine.stocks(game)] for game in range(40)])
    assert np.array_equal(foreseen, won)
    assert won[:, 0].sum() > 30


def by_hand(rules, stock, opponent_stock, stacks, pending=-1):
    """Build a recall view from lists of points, with every card known."""
    return GameView(
        totals=tuple(sum(stack) for stack in stacks),
        tops=tuple(stack[-1] for stack in stacks),
        heights=tuple(len(stack) for stack in stacks),
        stock=len(stock),
        opponent_stock=len(opponent_stock),
        pending=pending,
        rules=rules,
        recall=GameRecall.of(rules, stock, opponent_stock, stacks),
    )


def test_it_calls_falsely_to_keep_the_move():
    # After a pass the opponent would take either stack over, and go out by laying the new base.
    rules = Rules(stacks=2)
    view = by_hand(rules, [5, 5, 5], [10, 10], [[10, 2], [10, 3]], pending=0)
    assert Search().act(View.of([view]), np.random.default_rng(0)).tolist() == [rules.call_action]


def test_the_budget_bounds_every_move():
    rules = Rules.preset("hidden", stacks=8, deck="A23456789TJQK*59" * 8)
    view = View.of([played(rules, seed, 40 * seed).view(view="recall") for seed in range(12)])
    found = load_bot("search:depth=13,nodes=20000").analyse(view, np.random.default_rng(0))
    one_turn = 8 * 11 * 12  # may be under way when the budget runs out
    assert found["nodes"].max() <= 20_000 + one_turn
    assert found["depth"].min() >= 1


def test_a_move_depends_on_the_view_and_the_generator_alone():
    view = View.of([played(Rules(), seed, 200).view(view="recall") for seed in range(8)])
    bot = load_bot("search:depth=5")
    first = bot.analyse(view, np.random.default_rng(1))
    assert (pickle.loads(pickle.dumps(bot)).analyse(view, np.random.default_rng(1)) == first).all()
    assert (bot.analyse(view[:3], np.random.default_rng(1)) == first[:3]).all()
    assert len(bot.act(view[:0], np.random.default_rng(1))) == 0


@pytest.mark.parametrize(("preset", "at"), [("open", 19), ("hidden", 12)])
def test_it_beats_the_best_threshold_and_a_shallower_search(preset, at):
    assert match("search", f"threshold:at={at}", preset, games=200).score >= 0.97
    assert match("search", "search:depth=2", preset, games=40).interval[0] > 0.5


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("search:depth=0", "depth must be an integer from 1 to 13"),
        ("search:depth=14", "from 1 to 13"),
        ("search:depth=2.5", "not '2.5'"),
        ("search:nodes=0", "nodes must be"),
        ("search:dept=3", 'did you mean "depth"'),
        ("serch", 'did you mean "search"'),
    ],
)
def test_a_bad_name_is_explained(name, message):
    with pytest.raises(InputError, match=message):
        load_bot(name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"recall": None}, "table alone"),
        ({"rules": Rules(stacks=8)}, "not for 8 stacks"),
        ({"pending": np.array([4])}, "do not allow"),
        ({"stock": np.array([-1])}, "do not allow"),
        ({"heights": np.array([[1, 1, 1, 99]])}, "do not allow"),
        ({"totals": np.array([[1, 1, 1, -5]])}, "do not allow"),
    ],
)
def test_an_impossible_view_is_refused(change, message):
    view = replace(View.of([Game().view(view="recall")]), **change)
    with pytest.raises(InputError, match=message):
        Search().act(view, np.random.default_rng(0))


@pytest.mark.parametrize("name", ["search", "td"])
def test_an_unknown_card_is_refused_if_no_card_is_unseen(name):
    view = View.of([Game().view(view="recall")])
    recall = replace(view.recall, unseen=np.zeros_like(view.recall.unseen))
    with pytest.raises(InputError, match="do not allow"):
        load_bot(name).act(replace(view, recall=recall), np.random.default_rng(0))


def test_a_finished_game_gets_a_legal_action():
    view = by_hand(Rules(stacks=2), [], [10, 10], [[10, 2], [10, 3]])
    actions = Search().act(View.of([view, replace(view, turns_left=0)]), np.random.default_rng(0))
    assert set(actions.tolist()) <= {0, 1}
