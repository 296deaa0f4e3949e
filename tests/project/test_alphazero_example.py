"""The example `alphazero.py`, on a pack of six cards."""

import re
import runpy
from functools import partial

import numpy as np
import pytest

from splunk_env import Game, Rules, View, observe, successors
from support import ROOT, play

pytest.importorskip("mctx")

import jax

from splunk_env.envs.pgx import Splunk

EXAMPLE = runpy.run_path(str(ROOT / "examples" / "alphazero.py"))
Args = EXAMPLE["Args"]

pytestmark = pytest.mark.usefixtures("quick_jax")


@pytest.mark.parametrize("actions", ["", "0"])
def test_an_action_is_worth_its_expectation_over_the_cards(actions, monkeypatch):
    # After a placement the same player acts again. After a call, that depends on who lost.
    rules = Rules.preset("mini-hidden", caller="placer", limit=3)
    env = Splunk(rules, "recall")
    weights = np.random.default_rng(0).normal(size=env.observation_shape)
    view = View.of([play(Game(rules, deal="A2A3322A33"), actions).view(view="recall")])
    action = 0 if actions == "" else rules.call_action

    def predict(env, network, observation, legal):
        return 0.0 * legal, observation @ weights

    expand = EXAMPLE["expand"]
    monkeypatch.setitem(expand.__globals__, "predict", predict)
    node, child = jax.jit(partial(expand, env, Args(gamma=1), None))(action, env.from_view(view[0]))

    children = successors(view, backend="numpy")
    rows = children.action == action
    values = np.where(children.same_player, 1, -1) * (observe(children.view) @ weights)
    expected = children.probability[rows] @ values[rows]
    assert node.reward + node.discount * node.value == pytest.approx(expected, abs=1e-5)
    assert abs(node.discount) == pytest.approx(children.probability[rows].max())
    assert node.value == pytest.approx(float(child.observation @ weights), abs=1e-5)


def test_a_result_reaches_earlier_moves_but_not_past_a_random_move_or_a_game_s_end():
    # Seat 0 acts at random, and acts again. Then seat 1 acts twice and wins. A new game follows.
    zeros = np.zeros(6, np.float32)
    moves = EXAMPLE["Move"](
        observation=zeros,
        legal=zeros,
        policy=zeros,
        value=np.float32([0, 0, 0, 0, 0.5, 0.5]),
        action_value=np.float32([0, 0, 0, 0, 0.5, 0.5]),
        action_probability=np.float32([0, 1, 1, 1, 1, 1]),
        reward=np.float32([0, 0, 0, 1, 0, 0]),
        discount=np.float32([1, -1, 1, 0, 1, 1]),
    )
    assert EXAMPLE["value_targets"](moves, td_lambda=1).tolist() == [0, -1, 1, 1, 0.5, 0.5]


def test_a_short_run_learns_six_cards(tmp_path, capsys):
    rules = tmp_path / "six.toml"
    rules.write_text('deck = "AA2233"\nstacks = 2\nlimit = 4\nmax_turns = 30\n')
    small = {"num_envs": 32, "rollout_steps": 8, "width": 32, "depth": 1, "batch_size": 64}
    EXAMPLE["main"](Args(str(rules), iterations=40, updates=8, eval_games=100, **small))
    printed = capsys.readouterr().out
    assert "the network with search, against" in printed
    assert float(re.search(r"(\S+) from perfect play", printed)[1]) < 0.02


def test_a_setting_that_is_out_of_range_is_refused():
    for setting in ({"gamma": 2}, {"iterations": 0}, {"eval_games": 3}):
        with pytest.raises(ValueError, match=f"{next(iter(setting))} must be"):
            Args(**setting)
