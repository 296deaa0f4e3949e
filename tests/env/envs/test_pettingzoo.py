import copy
import pickle
import subprocess
import sys
from functools import partial

import numpy as np
import pettingzoo
import pytest
from hypothesis import given, settings
from pettingzoo.test import api_test, render_test, seed_test
from pettingzoo.test.state_test import test_state as check_state
from pettingzoo.test.state_test import test_state_space as check_state_space

from splunk_env import Game, InputError, observe, read_records
from splunk_env.envs.pettingzoo import AGENTS, env
from splunk_env.records import action_letters
from support import GOLDEN, any_rules, random_actions, seeds, with_unseen_cards_shuffled

pytestmark = pytest.mark.filterwarnings("error")


def endings(table):
    """What `last` tells each agent of a finished game: reward, terminated, truncated."""
    told = {}
    for agent in table.agent_iter():
        told[agent] = table.last()[1:4]
        table.step(None)
    return [told[agent] for agent in AGENTS]


@pytest.mark.parametrize("view", ["table", "recall"])
@pytest.mark.parametrize("name", ["splunk_v0", "splunk_hidden_v0"])
def test_pettingzoo_s_own_tests_pass(name, view):
    make = partial(pettingzoo.make, "aec", name, view=view)
    assert make().unwrapped.rules.bases == ("down" if "hidden" in name else "up")
    with pytest.warns(UserWarning, match="unknown option"):
        api_test(make(), num_cycles=300)
    seed_test(make, num_cycles=50)
    render_test(make)


def test_the_state_is_all_that_is_known_and_whose_move_it_is():
    table, game = env("hidden"), Game("hidden", 3)
    check_state_space(table)
    check_state(table, num_cycles=10)
    table.reset(seed=3)
    for action in (0, 4, 1):
        table.step(action)
        game.step(action)
        assert table.state().tolist() == [*observe(game.view(0, "recall")), game.player]


def test_max_cycles_truncates_both_agents():
    table = pettingzoo.make("aec", "splunk_v0", max_cycles=4)
    table.reset(seed=0)
    for action in (0, 5) * 4:
        assert not table.last()[3]
        table.step(action)
    assert endings(table) == [(0, False, True)] * 2


def test_the_golden_games_reward_their_winners():
    for record in read_records(GOLDEN):
        table = env(record.rules, on_illegal="raise").unwrapped
        table.reset(options={"deal": record.deal})
        for letter in record.actions:
            table.step(action_letters(record.rules).index(letter))
        winner = record.result.winner
        won, lost, drawn = (1, True, False), (-1, True, False), (0, False, True)
        assert endings(table) == {0: [won, lost], 1: [lost, won], None: [drawn, drawn]}[winner]


@settings(max_examples=25)
@given(any_rules(draws="deck"), seeds)
def test_neither_agent_observes_an_unseen_card(rules, seed):
    game, rng = Game(rules, seed), np.random.default_rng(seed)
    while not game.done and len(game.actions) < 12:
        game.step(random_actions(np.array(game.view().action_mask), rng))
    for deal in (game.deal, with_unseen_cards_shuffled(game, rng)):
        table = env(rules, view="recall")
        table.reset(options={"deal": deal})
        for action in game.actions:
            table.step(action)
        for seat, seen in enumerate(map(table.observe, AGENTS)):
            assert np.array_equal(seen["observation"], observe(game.view(seat, "recall")))
            assert seen["action_mask"].dtype == np.int8
            assert seen["action_mask"].any() == (seat == game.player and not game.done)


def test_resets_deal_a_seed_s_games_in_order():
    table = env()
    for seed, number in [(5, 0), (None, 1), (None, 2), (5, 0)]:
        table.reset(seed=seed)
        assert np.array_equal(
            table.last()[0]["observation"], observe(Game("open", 5, number).view())
        )


def test_an_illegal_action_loses_or_raises():
    table, strict = env(), env(on_illegal="raise")
    table.reset()
    strict.reset()
    for each, action in [(table, 6), (table, -1), (table, None), (strict, 4)]:
        with pytest.raises(InputError, match="action"):
            each.step(action)
    table.step(4)
    assert table.infos["player_0"] == {"illegal": True}
    assert endings(table) == [(-1, True, False), (1, True, False)]


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_in_mid_game_plays_on_alike(clone):
    table = env("hidden", view="recall")
    table.reset()
    table.step(0)
    twin = clone(table)
    for action in [4, 1, 5, 1, 4]:
        table.step(action)
        twin.step(action)
        assert np.array_equal(table.last()[0]["observation"], twin.last()[0]["observation"])


@pytest.mark.parametrize(("ours", "theirs"), [("pettingzoo",) * 2, ("open_spiel", "pyspiel")])
def test_a_missing_library_is_named_with_its_install_command(ours, theirs):
    code = f"import sys; sys.modules['{theirs}'] = None; import splunk_env.envs.{ours}"
    ran = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert f'pip install "{ours}' in ran.stderr.splitlines()[-1]
