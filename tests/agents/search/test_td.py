"""The bot `td`: its values against brute force on `Game`, its play, and its network's file."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from game_trees import after, brute_force, every_way, played, watched, worlds
from splunk_agents import load_bot
from splunk_agents.networks.tensors import save_tensors
from splunk_agents.networks.value import FORMAT, LAYOUT, SCALES, ValueNetwork
from splunk_agents.search.td_bot import TdBot
from splunk_env import InputError, Rules, View
from splunk_experiments import match
from support import any_rules, seeds, with_unseen_cards_shuffled

NETWORK = load_bot("td").network
NO_BUDGET = 10**9


def view_of(*games):
    return View.of([game.view(view="recall") for game in games])


def assert_agrees_with_brute_force(game, turns):
    """With the turn cap at the horizon, no value depends on the network."""
    games = worlds(game, turns)
    values, win = brute_force(games), len(game.rules.pack)
    plain = replace(NETWORK, card_weights=np.ones(16))
    found = TdBot(plain, turns + 1, NO_BUDGET, selective=False).analyse(view_of(games[0]))[0]
    assert found["value"] / win == pytest.approx(max(values.values()), abs=1e-9)
    if found["value"] > -win:
        assert values[found["action"]] == pytest.approx(max(values.values()), abs=1e-9)
    return round(max(values.values()), 9)


@every_way
def test_tiny_games_agree_with_brute_force(way):
    rng, values = np.random.default_rng(1), []
    # Go on until there has been a good position, a bad one, and one that hangs on a card.
    while len(values) < 12 or not (min(values) < 0 < max(values) and set(values) - {-1, 0, 1}):
        assert len(values) < 200
        stacks, deck = [(2, "*A33TK"), (2, "AA23555T"), (4, "*A2335TK")][len(values) % 3]
        rules = replace(way, stacks=stacks, deck=deck, limit=int(rng.integers(3, 14)))
        game = played(rules, int(rng.integers(2**32)), rng.integers(2, 30))
        if sum(game.view(view="recall").recall.unseen) <= 4:
            values.append(assert_agrees_with_brute_force(game, turns=3 - (stacks == 4)))


@every_way
def test_tiny_games_with_independent_draws_agree_with_brute_force(way):
    rules = replace(way, stacks=2, deck="AAA444", limit=5, draws="independent")
    games = (played(rules, seed, length=1) for seed in range(20))
    assert any(0 < abs(assert_agrees_with_brute_force(game, turns=2)) < 1 for game in games)


def minimax(game, depth, one_turn):
    """Each action's value by plain minimax on `Game`, down to the values of `one_turn`."""
    if depth == 1:
        return one_turn.values(view_of(game))[0]
    values = np.full(game.rules.num_actions, np.nan)
    for action in np.flatnonzero(game.view().action_mask):
        then = after(game, action)
        if then.done:
            value = len(game.rules.pack) * (1 if then.winner == then.player else -1)
        else:
            value = np.nanmax(minimax(then, depth - (then.pending < 0), one_turn))
        values[action] = value if then.player == game.player else -value
    return values


@every_way
def test_the_values_of_a_full_game_agree_with_minimax(way):
    games = (played(way, seed, 400 + seed) for seed in range(100))
    known = (game for game in games if not any(game.view(view="recall").recall.unseen))
    deep = TdBot(NETWORK, 3, NO_BUDGET, selective=False)
    for game, _ in zip(known, range(3), strict=False):
        expected = minimax(game, 3, TdBot(NETWORK, 1))
        np.testing.assert_allclose(deep.values(view_of(game))[0], expected, atol=1e-9)
        assert deep.analyse(view_of(game))["value"][0] == pytest.approx(np.nanmax(expected))


@settings(max_examples=60)
@given(any_rules(draws="deck"), seeds, st.integers(0, 60))
def test_unseen_cards_change_no_move(rules, seed, length):
    game, bot = played(rules, seed, length), TdBot(NETWORK)
    deal = with_unseen_cards_shuffled(game, np.random.default_rng(seed))
    found = bot.analyse(view_of(game))[0]
    assert bot.analyse(view_of(watched(rules, deal, game.actions)[0]))[0] == found
    assert game.view().action_mask[found["action"]]


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_a_move_does_not_depend_on_the_batch(preset):
    rules = Rules.preset(preset)
    view, bot = view_of(*(played(rules, n % 10, 9 * n) for n in range(40))), load_bot("td", rules)
    together, order = bot.analyse(view), np.random.default_rng(0).integers(40, size=80)
    assert (pickle.loads(pickle.dumps(bot)).analyse(view[order]) == together[order]).all()
    assert all(bot.analyse(view[n : n + 1])[0] == together[n] for n in range(40))
    assert len(bot.analyse(view[:0])) == 0


def test_a_clear_choice_takes_few_nodes():
    found = load_bot("td:nodes=5000").analyse(view_of(*(played(Rules(), n, 60) for n in range(40))))
    assert 0.3 < (found["nodes"] < 5000).mean() < 0.95


def test_the_budget_bounds_every_move():
    view = view_of(*(played(Rules(), seed, 10 * seed) for seed in range(20)))
    found = load_bot("td:nodes=5000").analyse(view)
    one_turn = 4 * 11 * 12  # may be under way when the budget runs out
    assert found["nodes"].max() <= 5000 + one_turn
    assert load_bot("td:depth=1").analyse(view)["depth"].tolist() == [1] * 20
    assert found["depth"].mean() > 3


@pytest.mark.parametrize("preset", ["open", "hidden"])
@pytest.mark.parametrize("jokers", [False, True])
def test_the_pretrained_networks_beat_the_search(preset, jokers):
    rules = Rules.preset(preset, jokers=jokers)
    assert load_bot("td", rules).network.rules == rules
    assert match("td:depth=1", "search", rules, games=40).score >= 0.9


def test_house_rules_get_a_warning_or_the_command_that_trains():
    with pytest.warns(UserWarning, match="was trained on"):
        assert match("td:depth=1", "honest", Rules(limit=25), games=20).score >= 0.9
    with pytest.raises(InputError, match="splunk train --method td"):
        load_bot("td", Rules(stacks=6))


def test_a_network_is_saved_whole(tmp_path):
    NETWORK.save(path := tmp_path / "network.safetensors")
    loaded = ValueNetwork.load(path)
    assert loaded.subnetworks.tobytes() == NETWORK.subnetworks.tobytes()
    assert loaded.card_weights.tolist() == NETWORK.card_weights.tolist()
    assert path.stat().st_size <= 2_000_000


TENSORS = NETWORK.tensors()
ABOUT = {"layout": LAYOUT, "rules": {}}
DAMAGE = {
    "missing": lambda tensor: None,
    "NaN": lambda tensor: tensor * np.nan,
    "infinite": lambda tensor: tensor + np.inf,
    "too short": lambda tensor: tensor[..., :-1],
    "would broadcast": lambda tensor: tensor[..., :1],
    "a scalar": lambda tensor: tensor.flat[0],
    "another type": lambda tensor: tensor.astype(np.int64),
}


@pytest.mark.parametrize("name", TENSORS)
def test_a_network_with_a_bad_tensor_is_refused(tmp_path, name):
    path = tmp_path / "network.safetensors"
    for damage in DAMAGE.values():
        damaged = TENSORS | {name: damage(TENSORS[name])}
        if damaged[name] is None:
            del damaged[name]
        save_tensors(path, damaged, ABOUT, FORMAT)
        with pytest.raises(InputError, match=f'network.safetensors: the tensor "{name}"'):
            ValueNetwork.load(path)


@pytest.mark.parametrize(
    ("tensors", "about", "message"),
    [
        ({"third": TENSORS["skip"]}, {}, "no part of a value network"),
        ({"burdens": np.full(16, 1e308)}, {}, "card weights from"),
        ({name: TENSORS[name][:0] for name in SCALES}, {}, "one or more subnetworks"),
        ({}, {"rules": None}, "which rules"),
    ],
)
def test_a_file_that_is_no_usable_network_is_refused(tmp_path, tensors, about, message):
    save_tensors(path := tmp_path / "network.safetensors", TENSORS | tensors, ABOUT | about, FORMAT)
    with pytest.raises(InputError, match=message):
        ValueNetwork.load(path)


@pytest.mark.parametrize(
    "change",
    [{"card_weights": np.full(16, np.nan)}, {"card_weights": np.ones(11)}, {"subnetworks": [0.5]}],
)
def test_a_network_made_in_python_is_checked_too(change):
    with pytest.raises(InputError, match="a value network needs"):
        replace(NETWORK, **change)
