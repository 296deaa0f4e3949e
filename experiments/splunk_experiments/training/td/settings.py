"""The settings of TD learning."""

from dataclasses import dataclass, fields
from typing import Annotated, Any

from splunk_agents.networks.value import WIDTH
from splunk_env.support.errors import InputError, check_integer
from splunk_experiments.training.settings import (
    Count,
    Fraction,
    GameCount,
    MethodName,
    TrainSettings,
)

TURNS_PER_ROUND = 4096
"""How many turns the learner plays between two updates of its network."""

DEFAULT_TURNS = 4_997_120
"""Five million turns, rounded down to a whole number of the learner's rounds."""


def _check_width(name: str, value: Any) -> int:
    width = check_integer(name, value, WIDTH, 2**30)
    if width % WIDTH != 0:
        raise InputError(f"{name} must be a multiple of {WIDTH}, not {width}")
    return width


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The hyperparameters of TD learning, which are all that its learner needs to be told."""

    width: Annotated[int, _check_width] = WIDTH
    """The number of units in the network's first layer: a multiple of 128. A wider network is
    slower to train and to search with, so raise it only for very long runs."""

    learning_rate: Fraction = 0.009
    """The optimiser's step size at the start. Lower it if training diverges, and for long runs."""

    final_learning_rate: Fraction = 0.0
    """The step size at the end of the run. The rate moves to it in a straight line. Set it to
    learning_rate for a constant rate."""

    td_lambda: Fraction = 0.0
    """The lambda of TD(lambda). At 0 a position learns from the next turn's value alone. Raise it
    to learn from later turns too, which has less bias and more noise."""

    epsilon: Fraction = 0.03
    """The share of turns that are played at random, to explore. Raise it to meet more unusual
    positions."""

    openings: Fraction = 0.25
    """The share of training games that practise the opening, when some cards have not been seen
    yet. Half of these are ordinary new deals, and half start in mid-game with only some cards seen.
    All other training games start in mid-game with every card seen. Raise it to improve play early
    in a game."""


@dataclass(frozen=True, kw_only=True)
class TdSettings(Recipe, TrainSettings):
    """Every setting of a TD run. Its steps are turns."""

    method: MethodName = "td"
    steps: Count = DEFAULT_TURNS
    checkpoint_every: Count = 1_000_000
    eval_games: GameCount = 60  # Scoring is slow: the games are long, and one opponent searches.

    @property
    def recipe(self) -> Recipe:
        """The hyperparameters alone."""
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})
