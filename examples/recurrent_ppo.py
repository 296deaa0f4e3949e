"""Splunk as a memory benchmark: an LSTM that is shown each card once, as it goes by.

    python examples/recurrent_ppo.py --rules hidden

`--view table` shows the same learner no cards but the tops, and `--view recall` remembers every
card for it.
"""

import time
from typing import Literal

import cyclopts
import numpy as np
import torch
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.vec_env import VecNormalize

from splunk_agents import bot_from_policy
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import match

OPPONENTS = {"open": "threshold:at=19", "hidden": "threshold:at=12"}
"""The best thresholds: about as good as a player can be who remembers nothing."""


class Shaped(SplunkVecEnv):
    """Also rewards each card gained on the opponent, since a win comes hundreds of steps late."""

    def reset(self):
        observations = super().reset()
        self.leads = self.read_leads(observations, 0)
        return observations

    def step_wait(self):
        observations, rewards, dones, infos = super().step_wait()
        before, self.leads = self.leads, self.read_leads(observations, self.leads * ~dones)
        return observations, rewards + 0.1 * (self.leads - before) * ~dones, dones, infos

    def read_leads(self, observations, unchanged):
        own, opponents = observations[:, 16:18].T * len(self.rules.pack)
        # In a step in which the learner only watches, the table's entries are 0.
        return np.where(own + opponents > 0, opponents - own, unchanged)


def train(rules, view, seconds, seed, num_envs=128):
    """The bot that `seconds` of CPU time give."""
    start = time.process_time()

    def share_left(*_):
        return max(1 - (time.process_time() - start) / seconds, 0)

    envs = Shaped(rules, num_envs, OPPONENTS[rules], view=view)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        VecNormalize(envs, norm_reward=False),
        learning_rate=lambda _: 3e-3 * share_left(),
        n_steps=32,
        batch_size=1024,
        n_epochs=1,
        gamma=0.95,
        gae_lambda=0.6,
        ent_coef=0.01,
        policy_kwargs={
            "lstm_hidden_size": 64,
            "net_arch": [64],
            "shared_lstm": True,
            "enable_critic_lstm": False,
        },
        seed=seed,
        device="cpu",
    )
    while share_left():
        model.learn(100 * num_envs, reset_num_timesteps=False)
        print(f"\r{model.num_timesteps:,} steps, {1 - share_left():.0%} of the time", end="")
    print()
    return bot_from_policy(model, rules, name="lstm", view=view)


def main(
    rules: Literal["open", "hidden"] = "open",
    view: str = "moves",
    minutes: float = 10,
    seed: int = 0,
    games: int = 2000,
):
    """Train `RecurrentPPO` against the best threshold, and score it on other deals.

    Args:
        rules: The preset.
        view: What the learner is shown: moves, table or recall.
        minutes: How much CPU time to train for.
        seed: Fixes the deals and the first weights.
        games: How many games to score it on, against each opponent.
    """
    torch.set_num_threads(1)
    bot = train(rules, view, 60 * minutes, seed)
    for opponent in ("honest", OPPONENTS[rules]):
        result = match(bot, opponent, rules, games, seed=seed + 1)
        low, high = result.interval
        print(f"against {opponent}: {result.score:.3f} (95% interval {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    cyclopts.run(main)
