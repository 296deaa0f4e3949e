"""The protocol between `BatchEngine` and the back end that plays its games."""

from typing import Protocol, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.state import State
from splunk_env.observation import Floats
from splunk_env.recall import Recall
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints, View

CallCounts = NDArray[np.int64]
"""`[2, 3]`: for each seat, its opportunities to call, its calls, and its right calls."""


class Backend(Protocol):
    """Plays the games in a `State`, and trusts that its arguments are valid.

    In every method, `games` holds the indices of G slots, and `None` stands for all the slots in
    order. `actions` and `seats` are `[G]`, with one entry for each of those games.
    """

    def start(self, state: State, games: Indices) -> None:
        """Deal `games` from their `numbers` or their `given_deals`, and lay the bases."""

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        """Say whether `engine.state.illegal_actions` would find an illegal action."""

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        """Play one legal action in each game, skipping the games that have finished.

        Rewards and flags are written only for the games that end. If `games` is `None`, this
        method first clears those of the last step, as `engine.state.clear_endings` does.
        Otherwise clearing them is left to the caller.
        """

    def right_calls(self, state: State, games: Indices) -> int:
        """Count the games in which the pending stack is over the limit."""

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        """Return the tables as `seats` see them, as `[3S + 4, G]` for `View.from_columns`."""

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        """Return the remembered cards as `seats` see them."""

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        """Write the observations of the recall view into `out`, a contiguous `[G, F]`."""

    def resized(self, num_games: int) -> Self:
        """Return a back end with the same settings, for a batch of `num_games`."""

    # The remaining methods are optional shortcuts. A back end may decline any of them, and the
    # caller then gets the same result in a slower, general way.

    def threshold_actions(self, state: State, games: Indices, threshold: int) -> Bytes | None:
        """Return the actions of a `Threshold` bot, `[G]`, or `None` to decline."""

    def play_thresholds(
        self, state: State, games: Indices, thresholds: Indices, calls: CallCounts | None
    ) -> Indices | None:
        """Do the work of `Driver.play_on` for the seats' two `thresholds`, or return `None`."""

    def deal_samples(self, state: State, view: View) -> bool:
        """Deal the cards that `sampling.sample` would into `state`, or return false to decline.

        It deals from `state.keys`, and also fills in the piles, the observations and the masks.
        A back end must decline an impossible view, so that `sampling.sample` can explain it.
        """
