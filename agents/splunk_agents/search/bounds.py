"""What bounds both searches: the alpha-beta window and the node budget."""

from typing import NamedTuple

from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Struct

NO_LIMIT = 2**62
"""A count of nodes or turns that is never reached."""


class Window(NamedTuple):
    """The values that could still change a choice higher up the tree.

    A result strictly between `alpha` and `beta` is exact. A result at or below `alpha` is only an
    upper bound, and one at or above `beta` is only a lower bound.
    """

    alpha: float
    beta: float


class Budget(Struct):
    """The work done for one decision. Each position reached at the end of a turn is one *node*.

    The budget counts nodes and never time, so that a bot plays the same on every machine.
    """

    nodes: int
    max_nodes: int
    cancelled: bool  # Another thread sets this to abandon the whole batch. See `batch.py`.


@inlined
def negated(window: Window) -> Window:
    """Return the same window from the other player's side."""
    return Window(-window.beta, -window.alpha)


@inlined
def start_budget(budget: Budget) -> None:
    """Begin a decision with no limit, so that the turn under way is always searched in full."""
    budget.nodes = 0
    budget.max_nodes = NO_LIMIT


@inlined
def is_spent(budget: Budget) -> bool:
    """Return whether the search must stop. Any value that it was working on is then meaningless."""
    return (budget.nodes > budget.max_nodes) | budget.cancelled
