"""The bot `search:depth=N,nodes=M`."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.baselines import Random
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.support.errors import check_integer, located, whole_number
from splunk_env.view import View, recall_of

DEPTH = 4
NODES = 600
"""The default depth, and the default budget up to that depth."""

DEEPEST = 13
"""In d turns a player turns at most d + 1 of a word's 16 cards, and the estimate reads two more."""

_MOST_NODES = 10**6  # by default; this many take well under a tenth of a second
_NODES_AT_ONCE = 10**7  # compiled code cannot be interrupted, so it is kept to a moment at a time

FOUND = np.dtype([("action", "i8"), ("value", "f8"), ("depth", "i8"), ("nodes", "i8")])


@dataclass(frozen=True)
class Search:
    """Expectiminimax on the recall view.

    Attributes:
        depth: How many turns it looks at, the one under way included.
        nodes: After how many ends of turns it stops, once it has searched one turn in full.
            It may take twice as many where bases are up and neither next card is known.
        prunes: Whether it skips what cannot change its choice. Tests turn that off.
    """

    depth: int = DEPTH
    nodes: int = NODES
    name: str = "search"
    prunes: bool = True
    view = "recall"

    def __post_init__(self) -> None:
        check_integer("depth", self.depth, 1, DEEPEST)
        check_integer("nodes", self.nodes, 1, 10**9)

    @property
    def fingerprint(self) -> str:
        return digest("search", self.depth, self.nodes, self.prunes)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        return self.analyse(view, rng)["action"]

    def analyse(self, view: View, rng: np.random.Generator) -> NDArray[Any]:
        """What the search finds in each game, `[B]` of `FOUND`.

        `value` is for whoever acts, from -1 to 1, and comes from the greatest `depth` searched in
        full. `rng` only breaks ties, which keeps two searches from going round in a circle.
        """
        from splunk_agents.search import evaluation, roots, tree  # these load Numba

        records = roots.roots(view, recall_of(view, self.name))
        found = np.zeros(len(view), FOUND)
        found["action"] = Random().act(view, rng)
        work = np.zeros(2, tree.WORKSPACE)
        work["evaluation"], work["prunes"] = evaluation.evaluations(view.rules), self.prunes
        share = max(_NODES_AT_ONCE // self.nodes, 1)
        for first in range(0, len(view), share):
            games = slice(first, first + share)
            tree.search(work, records[games], self.depth, self.nodes, found[games])
        return found


def search_bot(name: str) -> Search:
    """The search with the options in `name`. Past the default depth, the default budget grows."""
    given = bot_options(name, ("depth", "nodes"))
    options = {key: whole_number(text) for key, text in given.items()}
    with located(f'bot "{name}"'):
        depth = check_integer("depth", options.get("depth", DEPTH), 1, DEEPEST)
        nodes = min(NODES * 8 ** max(depth - DEPTH, 0), _MOST_NODES)
        return Search(depth, options.get("nodes", nodes), name)
