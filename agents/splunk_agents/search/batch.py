"""Running a compiled search on a batch of games, a few at a time so that Ctrl-C can stop it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol, TypeVar

from splunk_env.support.structs import Array, Struct

if TYPE_CHECKING:  # Importing this module must not load Numba.
    from splunk_agents.search.bounds import Budget

_QUICK_WORK = 5 * 10**6  # A search of this many nodes takes a fraction of a second.


class Decision(Struct):
    """What a search found in one game."""

    action: int
    value: float  # This is for whoever acts, from the deepest search that was completed.
    depth: int  # How many turns that search looked at, including the one under way.
    nodes: int


class HasBudget(Protocol):
    """The working memory of either search."""

    budget: "Budget"


WorkspaceT = TypeVar("WorkspaceT", bound=HasBudget)


def search_batch(
    search: Callable[[WorkspaceT, Array, Array, int, int, Array], None],
    workspace: WorkspaceT,
    weights: Array,
    positions: Array,
    max_depth: int,
    max_nodes: int,
    out: Array,
    cost_per_node: int = 1,
) -> None:
    """Call the kernel `search` with the arguments that follow it, and stop it if interrupted.

    Args:
        search: A kernel that searches each position in turn.
        workspace: The kernel's working memory.
        weights: The weights of the kernel's evaluation.
        positions: `[B]` `Position`s.
        max_depth: The most turns to look at.
        max_nodes: The budget for each position.
        out: `[B, ...]`, where the kernel writes its results.
        cost_per_node: How many times slower than usual the evaluation is.
    """
    games_per_call = max(_QUICK_WORK // (max_nodes * cost_per_node), 1)
    for first in range(0, len(positions), games_per_call):
        games = slice(first, first + games_per_call)
        search(workspace, weights, positions[games], max_depth, max_nodes, out[games])
