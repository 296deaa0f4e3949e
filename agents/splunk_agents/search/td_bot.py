"""A value network as a bot: `td` or a TD run, with `:depth=N,nodes=M`. See `selective/`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.batch import Decision, search_batch
from splunk_agents.search.options import (
    MAX_DEFAULT_NODES,
    MAX_DEPTH,
    check_options,
    parse_options,
)
from splunk_env.bots.protocol import Actions, digest
from splunk_env.support.structs import Array, dtype_of
from splunk_env.view import View, recall_of

DEFAULT_NODES = 700

VERSION = 1
"""Part of the fingerprint. Raise it whenever a change to the search changes a move."""


@dataclass(frozen=True)
class TdBot:
    """A bot that plays by selective alpha-beta search on the recall view, with a value network.

    It is deterministic: it always plays the same move in the same position.

    Attributes:
        network: The network that evaluates positions, as trained by TD learning.
        depth: The most turns to look at, including the one under way.
        nodes: The search budget for one decision. Each position reached at the end of a turn
            counts as one node. The turn under way is always searched in full.
        name: The bot's name in results.
        selective: Whether to spend fewer nodes on bad lines and on easy moves. Tests turn this off.
    """

    network: ValueNetwork
    depth: int = MAX_DEPTH
    nodes: int = DEFAULT_NODES
    name: str = "td"
    selective: bool = True
    view = "recall"

    def __post_init__(self) -> None:
        check_options(self.depth, self.nodes)

    @property
    def fingerprint(self) -> str:
        """A hash of everything that decides the bot's moves."""
        return digest("td", VERSION, self.network.tensors(), self.depth, self.nodes, self.selective)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Return the best action in each game, `[B]`. `rng` is not used."""
        return self.analyse(view)["action"]

    def analyse(self, view: View) -> Array:
        """Search each game, and return `[B]` `Decision`s. Their values are as in `values`."""
        # This import loads Numba, which is slow, so it waits until a search is needed.
        from splunk_agents.search.selective.root import decide_all

        decisions = np.zeros(len(view), dtype_of(Decision))
        self._search(decide_all, view, decisions)
        return decisions

    def values(self, view: View) -> NDArray[np.float64]:
        """Return each action's value for whoever acts, `[B, S + 2]`, with NaN where it is illegal.

        A value is measured in cards, and a win is worth the size of the pack. All of a game's
        actions are searched to the same depth, as if there were no turn cap.
        """
        from splunk_agents.search.selective.root import value_all_actions

        values = np.full((len(view), view.rules.num_actions), np.nan)
        self._search(value_all_actions, view, values)
        return values

    def _search(self, kernel: Callable[..., None], view: View, out: Array) -> None:
        from splunk_agents.search.position.roots import root_positions
        from splunk_agents.search.selective.workspace import new_workspaces

        positions = root_positions(view, recall_of(view, self.name))
        workspaces = new_workspaces(self.network, view.rules, self.selective)
        subnetworks = self.network.subnetworks
        search_batch(
            kernel,
            workspaces,
            subnetworks,
            positions,
            self.depth,
            self.nodes,
            out,
            cost_per_node=len(subnetworks),
        )


def td_bot(name: str, network: ValueNetwork) -> TdBot:
    """Make the bot that plays `network` with the options in a name such as `td:nodes=5000`."""
    depth, nodes = parse_options(name)
    if nodes is None:
        nodes = DEFAULT_NODES if depth is None else _budget_for_depth(depth)
    if depth is None:
        depth = MAX_DEPTH
    return TdBot(network, depth, nodes, name)


def _budget_for_depth(depth: int) -> int:
    """Return the budget that goes with a depth that is given alone."""
    nodes: int = 2 * 5**depth  # This allows five times the nodes for each further turn.
    return min(max(nodes, DEFAULT_NODES), MAX_DEFAULT_NODES)
