import runpy

import pytest
import torch

from splunk_agents import load_bot
from splunk_experiments import match
from support import ROOT, TINY

EXAMPLE = runpy.run_path(ROOT / "examples" / "selfplay_ppo.py")


def test_a_win_is_credited_to_the_winner_s_moves_and_to_no_earlier_game():
    # A game ends. In the next, one seat acts twice, then the other acts twice and wins.
    signs = torch.tensor([0.0, 1, -1, 1, 0])[:, None]
    rewards = torch.tensor([0.0, 0, 0, 0, 1])[:, None]
    advantages = EXAMPLE["advantages_of"](rewards, torch.zeros(6, 1), signs, 1, 1)
    assert advantages.flatten().tolist() == [0, -1, -1, 1, 1]


def test_a_short_run_beats_honest():
    rules = TINY | {"max_turns": 100}
    args = EXAMPLE["Args"](rules, steps=60_000, num_envs=128, rollout_steps=16, eval_games=2000)
    assert EXAMPLE["train"](args).interval[0] > 0.5


@pytest.mark.parametrize(("preset", "at"), [("open", 19), ("hidden", 12)])
def test_the_rollout_bot_beats_the_best_threshold(preset, at):
    result = match(ROOT / "examples/rollout_bot.py", f"threshold:at={at}", preset, 20)
    assert (result.score >= 0.8, result.forfeits) == (True, ())


def test_the_dqn_example_saves_a_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["dqn.py", "512"])
    runpy.run_path(str(ROOT / "examples/dqn.py"))
    assert load_bot("dqn.zip").view == "table"


def test_the_recurrent_example_gives_a_bot_that_keeps_notes():
    train = runpy.run_path(str(ROOT / "examples/recurrent_ppo.py"))["train"]
    bot = train("hidden", "moves", seconds=0.5, seed=0, num_envs=2)
    assert bot.new_notes
    assert match(bot, "random", "hidden", 2).games == 2
