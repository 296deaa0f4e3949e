"""The settings of PPO."""

from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from splunk_env.envs.moves import LEARNER_VIEWS
from splunk_env.support.checks import integer, number
from splunk_env.support.errors import InputError, check_choice, check_integer, shown
from splunk_experiments.runs.settings import BotName
from splunk_experiments.training.settings import MAX_COUNT, Count, Fraction, TrainSettings

MAX_COEFFICIENT = 100
MAX_FRAMES = 1000

Coefficient = Annotated[float, number(0, MAX_COEFFICIENT)]


def _check_widths(name: str, value: Any) -> tuple[int, ...]:
    if isinstance(value, list | tuple):
        return tuple(check_integer(f"a width in {name}", width, 1) for width in value)
    raise InputError(f"{name} must be a list of widths such as [64, 64], not {shown(value)}")


def _check_bot_names(name: str, value: Any) -> tuple[str, ...]:
    if isinstance(value, list | tuple) and all(isinstance(bot, str) for bot in value):
        return tuple(value)
    raise InputError(f'{name} must be a list of names such as ["honest"], not {shown(value)}')


@dataclass(frozen=True, kw_only=True)
class PpoSettings(TrainSettings):
    """Every setting of a PPO run. Its steps are the agent's own decisions."""

    opponent: BotName = None
    """A bot to train against in place of self-play. Set it to learn to beat that one bot. Without
    it, the agent plays a pool of its own earlier snapshots."""

    view: Annotated[str, lambda name, view: check_choice(name, view, LEARNER_VIEWS)] = "table"
    """What the agent sees: table; recall, which adds the cards that a player could remember; or
    moves, which adds only the latest moves, and so tests the agent's own memory. Choose recall for
    a much stronger agent. Both recall and moves have defaults of their own, with a larger network
    and more steps."""

    frames: Annotated[int, integer(1, MAX_FRAMES)] = 1
    """How many of its latest steps the agent sees at once. Raise it to give the agent a short
    memory, above all with the view moves."""

    num_envs: Count = 2048
    """How many games are played at once. A rollout, which is the data for one update, has num_envs
    × rollout_steps steps. Lower it for more frequent updates or to save memory."""

    rollout_steps: Count = 4
    """How many steps each game takes between updates. Raise it, together with gae_lambda, to let
    the advantages look further ahead."""

    # A batch's advantages are divided by their standard deviation, which needs two of them.
    batch_size: Annotated[int, integer(2, MAX_COUNT)] = 512
    """How many steps of a rollout go into one gradient step. Raise it for fewer and less noisy
    gradient steps."""

    epochs: Count = 1
    """How many passes each update makes over its rollout. Raise it when games are slow to play,
    for example against a bot that searches."""

    learning_rate: Fraction = 8e-3
    """The optimiser's step size at the start. Lower it if training diverges, and for long runs."""

    final_learning_rate: Fraction = 0.0
    """The step size at the end of the run. The rate moves to it in a straight line. Set it to
    learning_rate for a constant rate."""

    gamma: Fraction = 0.95
    """The discount on rewards for each step. Raise it if the agent should plan further ahead, as
    it must with little or no shaping."""

    gae_lambda: Fraction = 0.4
    """The lambda of generalised advantage estimation. Raise it to rely more on actual rewards and
    less on the value network, which has less bias and more noise."""

    entropy: Coefficient = 0.12
    """The weight of the entropy bonus, which keeps the agent exploring. Raise it if the agent
    settles early on a poor strategy."""

    shaping: Coefficient = 0.1
    """An extra reward for each card by which the agent's lead in stock size grows. It helps
    because the win comes hundreds of steps later. Set it to 0 to learn from wins alone."""

    layers: Annotated[tuple[int, ...], _check_widths] = (32, 32)
    """The widths of the hidden layers, in both the policy and the value network. Widen them for
    long runs."""

    pool_size: Count = 10
    """How many of the agent's latest snapshots are kept as opponents. Raise it if the agent
    forgets how to beat its older selves."""

    pool_bots: Annotated[tuple[str, ...], _check_bot_names] = ()
    """Fixed bots that join the snapshots as opponents. Add a bot whose style self-play does not
    find by itself."""

    snapshot_every: Count = 25_000
    """The number of steps between snapshots for the pool. Raise it in long runs, so that the pool
    covers more of the agent's history."""

    @property
    def rollout_size(self) -> int:
        """The number of steps between updates."""
        return self.num_envs * self.rollout_steps

    def learning_rate_at(self, step: int) -> float:
        """Interpolate between the rates for the first and the last step of the run."""
        rates = [self.learning_rate, self.final_learning_rate]
        return float(np.interp(step, [0, self.steps], rates))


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
"""The defaults for `view = "recall"`. An agent that remembers cards has far more to learn."""

MOVES_DEFAULTS = PpoSettings(
    view="moves",
    steps=2_000_000,
    checkpoint_every=1_000_000,
    num_envs=256,
    rollout_steps=16,
    batch_size=1024,
    learning_rate=6e-3,
    final_learning_rate=1e-4,
    gamma=0.98,
    gae_lambda=0.8,
    entropy=0.02,
    shaping=0.02,
    layers=(64, 64),
    snapshot_every=100_000,
)
"""The defaults for `view = "moves"`. They were chosen on a small pack of the memory benchmark."""
