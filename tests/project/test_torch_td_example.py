"""The example `torch_td.py`, on a small pack."""

import runpy

import numpy as np
import pytest

from branching import positions_of
from splunk_agents import bot_from_value
from splunk_env import Rules, View
from splunk_experiments import match
from support import ROOT, TINY

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "torch_td.py"))


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_it_trains_with_the_look_ahead_that_its_bot_plays_with(preset):
    rules = Rules.preset(preset, **TINY)
    pack_size = len(rules.pack)
    games = [game for seed in range(4) for game in positions_of(rules, seed, 8) if not game.done]
    view = View.of([game.view(view="recall") for game in games])
    network = EXAMPLE["ValueNetwork"](rules, 8)
    bot = bot_from_value(lambda leaves: EXAMPLE["value"](network, leaves) / pack_size, rules)
    expected = pack_size * bot.action_values(view)
    assert EXAMPLE["action_values"](network, view) == pytest.approx(expected, abs=1e-5)


def test_exploring_plays_every_legal_action_and_no_other():
    q_values = np.tile([-np.inf, -50, 3, -np.inf], (100, 1))
    rng = np.random.default_rng(0)
    assert set(EXAMPLE["epsilon_greedy"](q_values, 1, rng)) == {1, 2}
    assert set(EXAMPLE["epsilon_greedy"](q_values, 0, rng)) == {2}


def test_a_short_run_beats_the_same_search_with_no_network():
    rules = Rules(**TINY | {"max_turns": 100})
    bot = EXAMPLE["train"](EXAMPLE["Args"](rules, updates=100, num_envs=64))
    untrained = bot_from_value(lambda view: EXAMPLE["lead"](view) / len(rules.pack), rules)
    assert match(bot, untrained, rules, games=1000).interval[0] > 0.5
