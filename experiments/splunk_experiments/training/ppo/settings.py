"""PPO's own settings."""

import re
from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, Any

from splunk_agents.networks.layouts import LAYOUTS
from splunk_env.engine import bytes_per_game
from splunk_env.support.checks import integer, number
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_env.view import check_view
from splunk_experiments.runs.settings import BotName
from splunk_experiments.training.settings import Count, TrainSettings

Fraction = Annotated[float, number(0, 1)]
Weight = Annotated[float, number(0, 100)]


def _widths(name: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple):
        return tuple(check_integer(f"a width in {name}", width, 1) for width in value)
    raise InputError(f"{name} must be a list of widths such as [64, 64], not {shown(value)}")


def _bot_names(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, list | tuple) and all(isinstance(bot, str) for bot in value):
        return tuple(value)
    raise InputError(f'{name} must be a list of names such as ["honest"], not {shown(value)}')


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How PPO learns, and from whom."""

    opponent: BotName = None
    """A bot to train against. Without one, the agent plays its own earlier snapshots."""
    view: Annotated[str, lambda _, view: check_view(view)] = "table"
    """What the agent sees: table, or recall, which has larger defaults for layers and steps."""

    num_envs: Count = 2048
    """How many games are played at once."""
    rollout_steps: Count = 4
    """How many steps each game takes between updates."""
    batch_size: Annotated[int, integer(2, 10**15)] = 512  # advantages need a spread
    """How many steps make one gradient step."""
    epochs: Count = 1
    """How many times each rollout is learned from."""
    learning_rate: Fraction = 8e-3
    """Adam's step size at the start."""
    final_learning_rate: Fraction = 0.0
    """Adam's step size at the end. It falls in a straight line."""
    gamma: Fraction = 0.95
    """The discount for each step."""
    gae_lambda: Fraction = 0.4
    """The lambda of generalised advantage estimation."""
    entropy: Weight = 0.12
    """The weight of the bonus for exploring."""
    shaping: Weight = 0.1
    """The reward for each card by which the agent's lead in stock size grows."""
    layers: Annotated[tuple[int, ...], _widths] = (32, 32)
    """The widths of the hidden layers, of the policy and of the value network."""

    pool_size: Count = 10
    """How many of the latest snapshots are kept as opponents."""
    pool_bots: Annotated[tuple[str, ...], _bot_names] = ()
    """Fixed bots that join the snapshots as opponents."""
    snapshot_every: Count = 25_000
    """The steps between snapshots."""


@dataclass(frozen=True, kw_only=True)
class PpoSettings(Recipe, TrainSettings):
    """Every setting of a PPO run."""

    @property
    def rollout_size(self) -> int:
        """The steps between updates."""
        return self.num_envs * self.rollout_steps

    def check_together(self) -> None:
        """Refuse settings that are each in range, and do not go together."""
        if self.opponent is not None and self.pool_bots:
            raise InputError(
                "an opponent takes the place of the pool; give it or pool_bots, not both"
            )
        for name in filter(None, [self.opponent, *self.pool_bots]):
            if re.search("[\ud800-\udfff]", name):
                raise InputError(f'settings are stored as UTF-8, and "{name}" is not; rename it')
        if self.rollout_size == 1 or self.rollout_size % self.batch_size == 1:
            raise InputError(
                "num_envs × rollout_steps leaves a batch of one step; change batch_size"
            )

    def bytes_needed(self, layout: str) -> int:
        """About how much memory the run takes, with that `layout` of features."""
        widths = [LAYOUTS[layout].count(self.rules), *self.layers, self.rules.num_actions]
        weights = sum(a * b for a, b in pairwise(widths))
        rows = min(self.batch_size, self.rollout_size) + self.num_envs
        snapshots = min(self.pool_size, self.steps // self.snapshot_every + 1)
        floats = (
            2 * self.rollout_size * (widths[0] + widths[-1] + 8)  # the rollout, and a sorted copy
            + 3 * weights * (8 + snapshots)  # two networks with Adam's moments, and copies to save
            + 6 * rows * sum(widths)  # activations and their gradients
        )
        return 4 * floats + self.num_envs * bytes_per_game(self.rules)


RECALL_DEFAULTS = PpoSettings(
    view="recall",
    steps=3_000_000,
    checkpoint_every=1_000_000,
    batch_size=1024,
    learning_rate=3e-3,
    final_learning_rate=1e-4,
    gamma=0.98,
    gae_lambda=0.6,
    entropy=0.04,
    layers=(128, 128),
    snapshot_every=100_000,
)
"""An agent that remembers cards has far more to learn."""
