"""A training run's settings. They are also the flags of `splunk train` and the keys of its file."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

from splunk_env.deals import check_seed
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, check_number, shown
from splunk_env.support.text import PathLike
from splunk_env.support.toml import read_settings
from splunk_env.view import check_view
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import with_changes

FORMAT = 1


@dataclass(frozen=True, kw_only=True)
class Settings:
    """How to train."""

    rules: Rules = Rules()  # noqa: RUF009 - frozen, so safe to share
    """The rules to play."""
    seed: int = 0
    """Fixes the deals, the first weights and all other chance."""
    steps: int = 2_000_000
    """How many of the learner's decisions to train on, rounded up to whole rollouts."""
    opponent: str | None = None
    """A bot to train against. Without one, the agent plays its own earlier snapshots."""
    view: str = "table"
    """What the agent sees: table, or recall for all that follows from watching the game."""

    num_envs: int = 2048
    """How many games are played at once."""
    rollout_steps: int = 4
    """How many steps each game takes between updates."""
    batch_size: int = 1024
    """How many steps make one gradient step."""
    epochs: int = 1
    """How many times each rollout is learned from."""
    learning_rate: float = 8e-3
    """Adam's step size at the start."""
    final_learning_rate: float = 1e-4
    """Adam's step size at the end. It falls in a straight line."""
    gamma: float = 0.95
    """The discount for each step."""
    gae_lambda: float = 0.4
    """The lambda of generalised advantage estimation."""
    entropy: float = 0.04
    """The weight of the bonus for exploring."""
    shaping: float = 0.1
    """The reward for each card by which the agent's lead in stock size grows."""
    layers: tuple[int, ...] = (32, 32)
    """The widths of the hidden layers, of the policy and of the value network."""

    pool_size: int = 10
    """How many of the latest snapshots are kept as opponents."""
    pool_bots: tuple[str, ...] = ()
    """Fixed bots that join the snapshots as opponents."""
    snapshot_every: int = 25_000
    """The steps between snapshots."""
    checkpoint_every: int = 500_000
    """The steps between checkpoints, each of which is scored against the baselines."""
    eval_games: int = 400
    """The games against each baseline at a checkpoint. The last one plays ten times as many."""

    @property
    def rollout_size(self) -> int:
        """The steps between updates."""
        return self.num_envs * self.rollout_steps

    def changed(self, changes: Mapping[str, Any], base: Path | None = None) -> Self:
        """These settings with `changes`, checked, in which a file of rules is found from `base`."""
        return with_changes(self, changes, base, _checked)

    def changed_by_file(self, path: PathLike) -> Self:
        """These settings with the changes in a TOML file."""
        return read_settings(path, lambda changes: self.changed(changes, Path(path).parent), FORMAT)

    def to_toml(self) -> str:
        """A file from which `changed_by_file` restores every setting."""
        import tomli_w

        stored = {name: value for name, value in asdict(self).items() if value is not None}
        return tomli_w.dumps({"format": FORMAT, **stored})


def _checked(name: str, value: Any) -> Any:
    match name:
        case "seed":
            return check_seed(value)
        case "view":
            return check_view(value)
        case "eval_games":
            return check_games(value, name)
        case "opponent":
            if value is None or isinstance(value, str):
                return value
            raise InputError(f'opponent must be a bot\'s name such as "honest", not {shown(value)}')
        case "pool_bots":
            if isinstance(value, list | tuple) and all(isinstance(bot, str) for bot in value):
                return tuple(value)
            raise InputError(
                f'pool_bots must be a list of names such as ["honest"], not {shown(value)}'
            )
        case "layers":
            if isinstance(value, list | tuple):
                return tuple(check_integer("a width in layers", width, 1) for width in value)
            raise InputError(
                f"layers must be a list of widths such as [64, 64], not {shown(value)}"
            )
        case "gamma" | "gae_lambda" | "learning_rate" | "final_learning_rate":
            return check_number(name, value, 0, 1)
        case "entropy" | "shaping":
            return check_number(name, value, 0, 100)
        case _:  # advantages are scaled by their spread within a batch, which takes two steps
            return check_integer(name, value, 2 if name == "batch_size" else 1, 10**15)
