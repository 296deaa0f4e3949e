"""A training run's settings. They are also the flags of `splunk train` and the keys of its file."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

from splunk_env.support.checks import integer, number
from splunk_env.support.errors import InputError, check_integer, shown
from splunk_env.view import check_view
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import BotName, RunSettings, Seed

Count = Annotated[int, integer(1, 10**15)]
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
class Settings(RunSettings):
    """How to train."""

    seed: Seed = 0
    """Fixes the deals, the first weights and all other chance."""
    steps: Count = 2_000_000
    """How many of the learner's decisions to train on, rounded up to whole rollouts."""
    opponent: BotName = None
    """A bot to train against. Without one, the agent plays its own earlier snapshots."""
    view: Annotated[str, lambda _, view: check_view(view)] = "table"
    """What the agent sees: table, or recall for all that follows from watching the game."""

    num_envs: Count = 2048
    """How many games are played at once."""
    rollout_steps: Count = 4
    """How many steps each game takes between updates."""
    batch_size: Annotated[int, integer(2, 10**15)] = 1024  # advantages need a spread
    """How many steps make one gradient step."""
    epochs: Count = 1
    """How many times each rollout is learned from."""
    learning_rate: Fraction = 8e-3
    """Adam's step size at the start."""
    final_learning_rate: Fraction = 1e-4
    """Adam's step size at the end. It falls in a straight line."""
    gamma: Fraction = 0.95
    """The discount for each step."""
    gae_lambda: Fraction = 0.4
    """The lambda of generalised advantage estimation."""
    entropy: Weight = 0.04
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
    checkpoint_every: Count = 500_000
    """The steps between checkpoints, each of which is scored against the baselines."""
    eval_games: Annotated[int, lambda name, games: check_games(games, name)] = 400
    """The games against each baseline at a checkpoint. The last one plays ten times as many."""

    @property
    def rollout_size(self) -> int:
        """The steps between updates."""
        return self.num_envs * self.rollout_steps

    def to_toml(self) -> str:
        """A file from which `changed_by_file` restores every setting."""
        import tomli_w

        stored = {name: value for name, value in asdict(self).items() if value is not None}
        return tomli_w.dumps({"format": self.FORMAT, **stored})
