"""Prioritised self-play: a pool of opponents, drawn more often the better they do.

The pool holds the learner's latest snapshots and any fixed bots. The opponent changes at every
rollout, many times in one game, so a win cannot be credited to any one of them. Each is judged by
its *edge* instead: the cards per step that it gains on the learner while it plays.
"""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Bot

Snapshot = TypeVar("Snapshot", bound=Bot)

_EDGE_DECAY = 0.5  # The weight of the old value in the moving average of an edge.


class League(Generic[Snapshot]):
    """The opponents of self-play.

    Attributes:
        bots: The fixed opponents, which never leave.
        snapshots: At most `max_snapshots` copies of the learner, oldest first.
        edges: The moving average of the edge of each of `bots` and then of `snapshots`. A new
            opponent starts at 0.
    """

    def __init__(self, bots: Sequence[Bot], max_snapshots: int) -> None:
        self.bots = bots
        self.snapshots: list[Snapshot] = []
        self.edges = np.zeros(len(bots))
        self._max_snapshots = max_snapshots

    def add(self, snapshot: Snapshot) -> None:
        """Add a snapshot, and drop the oldest one if the league is full."""
        self.snapshots.append(snapshot)
        self.edges = np.append(self.edges, 0.0)
        if len(self.snapshots) > self._max_snapshots:
            del self.snapshots[0]
            self.edges = np.delete(self.edges, len(self.bots))

    def probabilities(self) -> NDArray[np.float64]:
        """Return each opponent's probability of being drawn, in proportion to 1 / its rank.

        Ranks are used because the size of an edge depends on the rules.
        """
        opponents_ahead = (self.edges > self.edges[:, None]).sum(axis=1)
        weights: NDArray[np.float64] = 1 / (1 + opponents_ahead)
        return weights / float(weights.sum())

    def draw(self, rng: np.random.Generator) -> tuple[int, Bot]:
        """Draw the opponent for one rollout. Returns its index in `edges`, and the opponent."""
        index = int(rng.choice(len(self.edges), p=self.probabilities()))
        opponents: list[Bot] = [*self.bots, *self.snapshots]
        return index, opponents[index]

    def record(self, index: int, edge: float) -> None:
        """Update an opponent's moving average with the `edge` that it had in one rollout."""
        self.edges[index] = _EDGE_DECAY * self.edges[index] + (1 - _EDGE_DECAY) * edge
