"""The opponents of self-play: the learner's latest snapshots, and any fixed bots."""

from collections.abc import Sequence
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Bot

Snapshot = TypeVar("Snapshot", bound=Bot)

_DECAY = 0.5  # of the moving average of an opponent's edge


class League(Generic[Snapshot]):
    """Opponents, each drawn more often the more it beats the learner.

    The opponent changes at every rollout, many times in a game, so wins cannot be credited to one.
    Each is judged by its *edge*: the cards per step that it gains on the learner while it plays.

    Attributes:
        edges: One for each of `bots` and then of `snapshots`. A newcomer counts as level.
    """

    def __init__(self, bots: Sequence[Bot], size: int) -> None:
        self.bots, self._size = bots, size
        self.snapshots: list[Snapshot] = []
        self.edges = np.zeros(len(bots))

    def add(self, snapshot: Snapshot) -> None:
        """Take in a snapshot, in place of the oldest if the league is full."""
        self.snapshots.append(snapshot)
        self.edges = np.append(self.edges, 0.0)
        if len(self.snapshots) > self._size:
            del self.snapshots[0]
            self.edges = np.delete(self.edges, len(self.bots))

    def chances(self) -> NDArray[np.float64]:
        """How often each is drawn: the k-th by edge in proportion to 1/k, whatever the rules."""
        weights: NDArray[np.float64] = 1 / (1 + (self.edges > self.edges[:, None]).sum(axis=1))
        return weights / float(weights.sum())

    def draw(self, rng: np.random.Generator) -> tuple[int, Bot]:
        """The place in `edges` of an opponent for one rollout, and that opponent."""
        place = int(rng.choice(len(self.edges), p=self.chances()))
        players: list[Bot] = [*self.bots, *self.snapshots]
        return place, players[place]

    def record(self, place: int, edge: float) -> None:
        self.edges[place] = _DECAY * self.edges[place] + (1 - _DECAY) * edge
