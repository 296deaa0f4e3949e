"""Self-play PPO on `BatchEngine`, in one file: one network plays both seats and learns from both.

    python examples/selfplay_ppo.py --rules hidden

Every observation, reward and value is from the side of whoever acts. The next step's value is the
opponent's only if the move passes to the opponent, and in Splunk a seat often acts twice running.
So the sign flips when the seat changes, and not on every step as it would for chess or Go.
"""

from dataclasses import dataclass
from typing import Annotated

import cyclopts
import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

from splunk_agents import bot_from_policy
from splunk_env import BatchEngine
from splunk_experiments import match


@dataclass
class Args:
    rules: str = "open"
    """A preset (open or hidden), or a TOML file of options."""
    seed: int = 0
    """Fixes the deals, the first weights and all other randomness."""
    steps: int = 1_000_000
    """How many decisions to learn from, counting both seats."""
    num_envs: int = 512
    """How many games are played at once."""
    rollout_steps: int = 32
    """How many steps each game takes between updates."""
    batch_size: int = 1024
    """How many steps make one gradient step."""
    epochs: int = 2
    """How many times each rollout is learned from."""
    learning_rate: float = 3e-3
    """Adam's step size at the start. It falls to 0 in a straight line."""
    gamma: float = 0.97
    """The discount for each step."""
    gae_lambda: float = 0.7
    """The lambda of generalised advantage estimation."""
    clip: float = 0.2
    """How far an update may move the ratio of probabilities from 1."""
    entropy: float = 0.01
    """The weight of the bonus for exploring."""
    shaping: float = 0.1
    """The reward for each card gained in the race, since a win is hundreds of steps away."""
    eval_games: int = 10_000
    """The games against `honest` at the end."""


class Agent(nn.Module):
    def __init__(self, rules):
        super().__init__()
        self.stacks = rules.stacks
        self.limit = rules.limit
        inputs = 4 * rules.stacks + 2 + (rules.stacks + 1) * (rules.limit + 2)
        self.body = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor = nn.Linear(64, rules.num_actions)
        self.critic = nn.Linear(64, 1)

    def encode(self, observation):
        """Add each total as one-hot, and the pending one again: 21 and 22 are worlds apart."""
        totals, _, _, pending, *_ = observation.split(self.stacks, dim=1)
        totals = (totals * self.limit).round().long().clamp(max=self.limit + 1)
        one_hot = torch.eye(self.limit + 2)[totals]
        at_stake = (one_hot * pending[:, :, None]).sum(dim=1)
        return torch.cat([observation, one_hot.flatten(1), at_stake], dim=1)

    def forward(self, features, mask):
        hidden = self.body(features)
        logits = self.actor(hidden).masked_fill(~mask, -1e8)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden)[:, 0]


def advantages_of(rewards, values, signs, gamma, gae_lambda):
    """Generalised advantage estimates `[T, B]`, each for whoever acted. `values` is `[T + 1, B]`.

    A sign is +1 where the same seat acts next, -1 where the other does, and 0 where the game ends.
    """
    advantages = torch.zeros_like(rewards)
    next_advantage = 0
    for t in reversed(range(len(rewards))):
        td_error = rewards[t] + gamma * signs[t] * values[t + 1] - values[t]
        advantages[t] = td_error + gamma * gae_lambda * signs[t] * next_advantage
        next_advantage = advantages[t]
    return advantages


def lead(observation, rules):
    """The acting player's lead: the opponent's cards minus their own, `[B]`."""
    return (observation[:, -1] - observation[:, -2]) * len(rules.pack)


def train(args):
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    engine = BatchEngine(args.rules, args.num_envs, args.seed)
    rules = engine.rules
    games = np.arange(args.num_envs)
    agent = Agent(rules)
    optimizer = torch.optim.Adam(agent.parameters(), args.learning_rate, eps=1e-5)
    updates = max(args.steps // (args.num_envs * args.rollout_steps), 1)
    step = engine.reset()

    def inputs(step):
        return agent.encode(torch.from_numpy(step.observation)), torch.from_numpy(step.action_mask)

    for update in range(updates):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - update / updates)

        # Play.
        rollout = []
        with torch.no_grad():
            for _ in range(args.rollout_steps):
                features, mask = inputs(step)
                policy, value = agent(features, mask)
                action = policy.sample()
                before = step
                step = engine.step(action.numpy())
                # A game that ends is dealt again at once, so its sign cuts off all that follows.
                playing = ~(step.terminated | step.truncated)
                sign = np.where(step.player == before.player, 1, -1) * playing
                gain = sign * lead(step.observation, rules) - lead(before.observation, rules)
                reward = step.rewards[games, before.player] + args.shaping * gain * playing
                outcome = torch.tensor(np.array([reward, sign]), dtype=torch.float32)
                rollout.append((features, mask, action, policy.log_prob(action), value, *outcome))
            *seen, values, rewards, signs = map(torch.stack, zip(*rollout, strict=True))
            values = torch.cat([values, agent(*inputs(step))[1][None]])
        advantages = advantages_of(rewards, values, signs, args.gamma, args.gae_lambda)
        samples = [each.flatten(0, 1) for each in (*seen, advantages, advantages + values[:-1])]

        # Learn.
        for _ in range(args.epochs):
            for batch in torch.randperm(len(samples[0])).split(args.batch_size):
                features, mask, action, log_prob, advantage, target = (s[batch] for s in samples)
                policy, value = agent(features, mask)
                ratio = (policy.log_prob(action) - log_prob).exp()
                advantage = (advantage - advantage.mean()) / (advantage.std(correction=0) + 1e-8)
                clipped = ratio.clamp(1 - args.clip, 1 + args.clip)
                objective = torch.min(ratio * advantage, clipped * advantage)
                value_loss = (value - target).square().mean()
                loss = 0.5 * value_loss - (objective + args.entropy * policy.entropy()).mean()
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
                optimizer.step()
        if (update + 1) % 20 == 0:
            print(f"update {update + 1} of {updates}: value loss {value_loss.item():.4f}")

    @torch.no_grad()
    def best_action(observation, mask):
        policy, _ = agent(agent.encode(torch.tensor(observation)), torch.tensor(mask))
        return policy.logits.argmax(dim=1).numpy()

    # Another seed, so that these are deals that the agent has not learned from.
    bot = bot_from_policy(best_action, rules)
    return match(bot, "honest", rules, games=args.eval_games, seed=args.seed + 1)


def main(args: Annotated[Args | None, cyclopts.Parameter(name="*")] = None):
    """Train one network by self-play, and play it against `honest`."""
    result = train(args or Args())
    low, high = result.interval
    print(f"score against honest: {result.score:.3f} (95% interval {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    cyclopts.run(main)
