"""The settings that every method has. Each is a flag of `splunk train` and a key of its file."""

from dataclasses import asdict, dataclass
from typing import Annotated, ClassVar, Literal

from splunk_env.support.checks import integer
from splunk_experiments.matches.match import check_games
from splunk_experiments.runs.settings import RunSettings, Seed

Count = Annotated[int, integer(1, 10**15)]
Games = Annotated[int, lambda name, games: check_games(games, name)]
Method = Literal["ppo", "td"]


@dataclass(frozen=True, kw_only=True)
class TrainSettings(RunSettings):
    """What to train, for how long, and how often to look at it."""

    FORMAT: ClassVar[int] = 2

    method: Method = "ppo"
    """How to learn: ppo trains a policy, and td a value network for a search to play with."""
    seed: Seed = 0
    """Fixes the deals, the first weights and all other chance."""
    steps: Count = 400_000
    """How long to train: the learner's decisions with ppo, and turns with td."""
    checkpoint_every: Count = 500_000
    """The steps between checkpoints, each of which is scored. Early ones come more often."""
    eval_games: Games = 100
    """The games against each opponent at a checkpoint. The last one plays ten times as many."""

    def to_toml(self) -> str:
        """A file from which every setting can be restored."""
        import tomli_w

        stored = {name: value for name, value in asdict(self).items() if value is not None}
        return tomli_w.dumps({"format": self.FORMAT, **stored})
