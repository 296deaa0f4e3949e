"""The settings of PPO."""

from dataclasses import dataclass
from typing import Annotated, Any

from splunk_env.support.checks import integer, number
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_env.view import check_view
from splunk_experiments.runs.settings import BotName
from splunk_experiments.training.settings import MAX_COUNT, Count, Fraction, TrainSettings

MAX_COEFFICIENT = 100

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

    view: Annotated[str, lambda _, view: check_view(view)] = "table"
    """What the agent sees: table, or recall, which adds the cards that a player could remember.
    Choose recall for a much stronger agent. It has defaults of its own, with a larger network and
    3,000,000 steps."""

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
