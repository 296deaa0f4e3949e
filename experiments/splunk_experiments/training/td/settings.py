"""TD learning's own settings."""

from dataclasses import dataclass
from typing import Annotated, Any

from splunk_agents.networks.value import WIDTH
from splunk_env.support.checks import number
from splunk_env.support.errors import InputError, check_integer

DEFAULT_TURNS = 4_997_120
"""The most whole rounds in five million turns."""

Fraction = Annotated[float, number(0, 1)]


def _width(name: str, value: Any) -> int:
    if (width := check_integer(name, value, WIDTH, 2**30)) % WIDTH:
        raise InputError(f"{name} must be a multiple of {WIDTH}, not {width}")
    return width


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """How TD learns. Its steps are turns."""

    width: Annotated[int, _width] = WIDTH
    """How many units the network's first layer has: a multiple of 128."""
    learning_rate: Fraction = 0.009
    """SGD's step size at the start."""
    final_learning_rate: Fraction = 0.0
    """SGD's step size at the end. It falls in a straight line."""
    td_lambda: Fraction = 0.0
    """The lambda of TD(lambda): how much of a later turn's error a position takes on."""
    epsilon: Fraction = 0.03
    """The share of turns that are played at random."""
    openings: Fraction = 0.25
    """The share of games that start with unknown cards: half as real ones do, half in mid-game."""
