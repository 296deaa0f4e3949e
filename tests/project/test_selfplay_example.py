import runpy

import torch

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
