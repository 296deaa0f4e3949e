"""A value network as a bot: `td` or a TD run, with `:depth=N,nodes=M`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.bot import DEEPEST, FOUND
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.support.errors import check_integer, located, whole_number
from splunk_env.view import View, recall_of

NODES = 700
"""The default budget."""

VERSION = 1
"""Raise this whenever a change to the search changes a move."""

_MOST_NODES = 10**6  # that a depth gets by default
_NODES_AT_ONCE = 10**6  # compiled code cannot be interrupted, so it is kept to a moment at a time


@dataclass(frozen=True)
class TdBot:
    """Iterative deepening on the recall view, with `network` valuing the positions.

    Attributes:
        depth: The most turns that it looks at, the one under way included.
        nodes: After how many ends of turns it stops, once it has searched one turn in full.
        selective: Whether it spends less on bad lines and on clear choices. Tests turn that off.
    """

    network: ValueNetwork
    depth: int = DEEPEST
    nodes: int = NODES
    name: str = "td"
    selective: bool = True
    view = "recall"

    def __post_init__(self) -> None:
        check_integer("depth", self.depth, 1, DEEPEST)
        check_integer("nodes", self.nodes, 1, 10**9)

    @property
    def fingerprint(self) -> str:
        return digest("td", VERSION, self.network.tensors(), self.depth, self.nodes, self.selective)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return self.analyse(view)["action"]

    def analyse(self, view: View) -> NDArray[Any]:
        """What the search finds in each game, `[B]` of `FOUND`. `value` is as in `values`."""
        from splunk_agents.search.selective import search  # loads Numba

        return self._run(search, view, np.zeros(len(view), FOUND))

    def values(self, view: View) -> NDArray[np.float64]:
        """Each action's value for whoever acts, `[B, S + 2]`, with NaN where it is illegal.

        A value is in cards, and a win is worth the size of the pack. All of a game's actions are
        searched to the same depth, as if there were no turn cap.
        """
        from splunk_agents.search.selective import value_actions

        return self._run(value_actions, view, np.full((len(view), view.rules.num_actions), np.nan))

    def _run(self, kernel: Callable[..., None], view: View, out: NDArray[Any]) -> NDArray[Any]:
        from splunk_agents.search.roots import roots
        from splunk_agents.search.selective import workspace

        positions = roots(view, recall_of(view, self.name))
        work = workspace(self.network, view.rules, self.selective)
        share = max(_NODES_AT_ONCE // self.nodes, 1)
        for first in range(0, len(view), share):
            games = slice(first, first + share)
            kernel(work, self.network.towers, positions[games], self.depth, self.nodes, out[games])
        return out


def td_bot(name: str, network: ValueNetwork) -> TdBot:
    """`network` with the options in `name`. A depth given alone gets a budget to match it."""
    given = bot_options(name, ("depth", "nodes"))
    options = {key: whole_number(text) for key, text in given.items()}
    with located(f'bot "{name}"'):
        depth = check_integer("depth", options.get("depth", DEEPEST), 1, DEEPEST)
        nodes = min(max(NODES, 2 * 5**depth), _MOST_NODES) if "depth" in options else NODES
        return TdBot(network, depth, options.get("nodes", nodes), name)
