"""Splunk as a memory benchmark: an LSTM that is shown each card once, as it goes by.

    python examples/recurrent_ppo.py --rules AAAAAATTTTTT

`--view table` shows the same learner only the table, and `--view recall` remembers every card for
it. Put your own algorithm in `train`, and compare its score with the manual's table.
"""

import time
from typing import Literal

import cyclopts
import torch
from sb3_contrib import RecurrentPPO

from splunk_agents import bot_from_policy
from splunk_env import Rules
from splunk_experiments import TrainingEnv, match

SMALL = {"stacks": 2, "max_turns": 500}
TASKS = {
    "AAAAAATTTTTT": (Rules.preset("hidden", deck="AAAAAATTTTTT", limit=11, **SMALL), 3),
    "AAAA22223333": (Rules.preset("hidden", deck="AAAA22223333", limit=4, **SMALL), 2),
    "hidden": (Rules.preset("hidden"), 12),
    "open": (Rules.preset("open"), 19),
}
"""Each task's rules, and the total from which its opponent calls."""


def train(task, view, seconds, seed, num_envs=128):
    """Return the bot that `seconds` of CPU time give."""
    start = time.process_time()

    def share_left(*_):
        return max(1 - (time.process_time() - start) / seconds, 0)

    rules, threshold = TASKS[task]
    opponent = f"threshold:at={threshold}"
    envs = TrainingEnv(rules, num_envs, view=view, opponent=opponent, shaping=0.02)
    model = RecurrentPPO(
        "MlpLstmPolicy",
        envs,
        learning_rate=lambda _: 3e-3 * share_left(),
        n_steps=32,
        batch_size=1024,
        n_epochs=1,
        gamma=0.98,
        gae_lambda=0.8,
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
    return bot_from_policy(model, rules, name="lstm")


def main(
    rules: Literal["AAAAAATTTTTT", "AAAA22223333", "hidden", "open"] = "AAAAAATTTTTT",
    view: str = "moves",
    minutes: float = 5,
    seed: int = 0,
    games: int = 2000,
):
    """Train `RecurrentPPO` against the best threshold, and score it on other deals.

    Args:
        rules: One of the benchmark's two small packs, or a preset with the full pack.
        view: What the learner is shown: moves, table or recall.
        minutes: How much CPU time to train for.
        seed: Fixes the deals and the first weights.
        games: How many games to score it on, against each opponent.
    """
    torch.set_num_threads(1)
    bot = train(rules, view, 60 * minutes, seed)
    task_rules, threshold = TASKS[rules]
    for opponent in ("honest", f"threshold:at={threshold}"):
        result = match(bot, opponent, task_rules, games, seed=seed + 1)
        low, high = result.interval
        print(f"against {opponent}: {result.score:.3f} (95% interval {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    cyclopts.run(main)
