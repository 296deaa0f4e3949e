"""The bot `search`, or `search:depth=N,nodes=M`. Its algorithm is in `expectiminimax/`."""

from dataclasses import dataclass

import numpy as np

from splunk_agents.search.batch import Decision, search_batch
from splunk_agents.search.options import MAX_DEFAULT_NODES, check_options, parse_options
from splunk_env.bots.baselines import Random
from splunk_env.bots.protocol import Actions, digest
from splunk_env.support.structs import Array, dtype_of
from splunk_env.view import View, recall_of

DEFAULT_DEPTH = 4
DEFAULT_NODES = 600
_NODES_GROWTH_PER_TURN = 8  # Past the default depth, the default budget grows by this factor.


@dataclass(frozen=True)
class Search:
    """A bot that plays by expectiminimax on the recall view, with a fixed formula at the horizon.

    Attributes:
        depth: The most turns to look at, including the one under way.
        nodes: The search budget for one decision. Each position reached at the end of a turn
            counts as one node. The turn under way is always searched in full, and the budget is
            doubled where bases are face up and neither player's next card is known.
        name: The bot's name in results.
        prunes: Whether to skip lines that cannot change the choice. Tests turn this off.
    """

    depth: int = DEFAULT_DEPTH
    nodes: int = DEFAULT_NODES
    name: str = "search"
    prunes: bool = True
    view = "recall"

    def __post_init__(self) -> None:
        check_options(self.depth, self.nodes)

    @property
    def fingerprint(self) -> str:
        """A hash of the bot's options. The rest of its play never changes between releases."""
        return digest("search", self.depth, self.nodes, self.prunes)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Return the best action in each game, `[B]`."""
        return self.analyse(view, rng)["action"]

    def analyse(self, view: View, rng: np.random.Generator) -> Array:
        """Search each game.

        Args:
            view: The recall views of B games.
            rng: Breaks ties, which keeps two of these bots from repeating a position for ever.

        Returns:
            `[B]` `Decision`s, whose values run from -1 for a loss to 1 for a win.
        """
        # These imports load Numba, which is slow, so they wait until a search is needed.
        from splunk_agents.search.expectiminimax import evaluation, tree
        from splunk_agents.search.position.roots import root_positions

        positions = root_positions(view, recall_of(view, self.name))
        decisions = np.zeros(len(view), dtype_of(Decision))
        decisions["action"] = Random().act(view, rng)  # The search tries this action first.
        workspaces = np.zeros(1, dtype_of(tree.Workspace))
        workspaces["prunes"] = self.prunes
        formulas = evaluation.formulas_for(view.rules)
        search_batch(
            tree.decide_all, workspaces, formulas, positions, self.depth, self.nodes, decisions
        )
        return decisions


def search_bot(name: str) -> Search:
    """Make the bot that a name such as `search:depth=5` describes."""
    depth, nodes = parse_options(name)
    if depth is None:
        depth = DEFAULT_DEPTH
    if nodes is None:
        extra_turns = max(depth - DEFAULT_DEPTH, 0)
        nodes = min(DEFAULT_NODES * _NODES_GROWTH_PER_TURN**extra_turns, MAX_DEFAULT_NODES)
    return Search(depth, nodes, name)
