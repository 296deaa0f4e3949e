"""The arrays that hold a batch of games, and what a back end does with them.

Stacks and stocks are both *piles*: linked lists through a game's cards. Turning a card, and
picking up a whole stack, then each take a few assignments, whatever the heights. A card keeps
its place in the deal for good, and only its `next` changes. With independent draws the cards
circulate in the same way, and get a new face each time they are drawn.

The recall view also needs each pile's `known`. For a stack it is 1 if the face-down base has been
seen. For a stock, the bottom `min(known, size)` cards have been seen.
"""

from functools import cache
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import UNKNOWN, to_faces, to_ranks
from splunk_env.deals import draw
from splunk_env.observation import Floats, observation_size
from splunk_env.recall import Recall, blank_recall
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import PLACING, Ints, View

Records = Any  # a structured array, whose fields are attributes in Numba

CARD = np.dtype([("face", "u1"), ("next", "u1")], align=True)
PILE = np.dtype(
    [
        ("first", "u1"),
        ("last", "u1"),
        ("size", "u1"),
        ("top", "i1"),
        ("total", "i2"),
        ("known", "u1"),
    ],
    align=True,
)

PLAYING, DRAWN = -1, 2
"""The values of `outcome` that are not a winning seat."""


class State(NamedTuple):
    """B games with S stacks and N cards. A named tuple, because Numba can take one."""

    cards: Records  # [B, N] of CARD
    piles: Records  # [B, S + 2] of PILE: the stacks, then each seat's stock
    pending: Bytes  # [B]
    turns: NDArray[np.int32]  # [B]
    outcome: Bytes  # [B]

    numbers: NDArray[np.int64]  # [B]
    keys: NDArray[np.uint64]  # [B], as `deals.game_keys` gives them
    drawn: NDArray[np.uint32]  # [B]: how many independent draws have been made
    given: NDArray[np.uint8]  # [B, any]: the faces of a deal that the user gave
    given_size: NDArray[np.uint32]  # [B]: 0 if the deal comes from the seed

    observation: NDArray[np.float32]  # [B, F]
    action_mask: Flags  # [B, S + 2]
    player: Bytes  # [B]
    rewards: NDArray[np.float32]  # [B, 2]
    terminated: Flags  # [B]
    truncated: Flags  # [B]


class Backend(Protocol):
    """Plays the games in a `State`. Where `games` is `None` it means all of them, in order."""

    def start(self, state: State, games: Indices) -> None:
        """Deal and set up `games` from their `numbers`, or from `given`."""

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        """Whether `illegal` would find any."""

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        """Play legal `actions`. Rewards and flags are written only for games that end.

        If `games` is `None`, this first does what `clear_endings` does.
        """

    def threshold(self, state: State, games: Indices, at: int) -> Bytes | None:
        """What `bots.Threshold` plays, if this back end has a faster way than asking it."""

    def play_thresholds(
        self, state: State, games: Indices, ats: Indices, calls: NDArray[np.int64] | None
    ) -> Indices | None:
        """`Driver.play_on`, if this back end has a faster way than one action at a time."""

    def right_calls(self, state: State, games: Indices) -> int:
        """In how many of `games` the pending stack is over the limit."""

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        """The columns of a `View` of `games` from `seats`."""

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        """The `Recall` of `games` from `seats`."""

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        """Write the recall view's observations of `games` from `seats`, `[games, F]`."""

    def sample(self, state: State, view: View) -> bool:
        """Deal as `sampling.sample` does, if this back end has a faster way and `view` is sound."""

    def for_games(self, games: int) -> Self:
        """A back end with the same settings, for a batch of this size."""


def new_state(rules: Rules, games: int) -> State:
    """Room for `games` games, none of them dealt."""
    return State(
        cards=np.zeros((games, len(rules.pack)), CARD),
        piles=np.zeros((games, rules.stacks + 2), PILE),
        pending=np.zeros(games, np.int8),
        turns=np.zeros(games, np.int32),
        outcome=np.zeros(games, np.int8),
        numbers=np.zeros(games, np.int64),
        keys=np.zeros(games, np.uint64),
        drawn=np.zeros(games, np.uint32),
        given=np.zeros((games, 0), np.uint8),
        given_size=np.zeros(games, np.uint32),
        observation=np.zeros((games, observation_size(rules)), np.float32),
        action_mask=np.zeros((games, rules.num_actions), np.bool_),
        player=np.zeros(games, np.int8),
        rewards=np.zeros((games, 2), np.float32),
        terminated=np.zeros(games, np.bool_),
        truncated=np.zeros(games, np.bool_),
    )


@cache
def bytes_per_game(rules: Rules, view: str = "table") -> int:
    """The memory that a game takes, allowing as much again for copies and scratch."""
    size: int = sum(array.nbytes for array in new_state(rules, 1))
    if view == "recall":
        size += sum(array.nbytes for array in vars(blank_recall(rules, 1)).values())
        size += 4 * observation_size(rules, view)
    return 2 * size


def read_piles(state: State, rules: Rules, game: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """One game's stocks and stacks, as `Game` lists them."""
    faces, following = to_ranks(state.cards["face"][game]), state.cards["next"][game].tolist()
    piles = []
    for card, _, size, *_ in state.piles[game].tolist():
        pile = ""
        for _ in range(size):
            pile, card = pile + faces[card], following[card]
        piles.append(pile)
    stocks = piles[rules.stacks :]
    if rules.draws == "independent":
        stocks = [UNKNOWN * len(stock) for stock in stocks]
    return tuple(stocks), tuple(piles[: rules.stacks])


def drawn_faces(
    state: State, rules: Rules, games: Indices, count: NDArray[Any] | int
) -> NDArray[np.uint8]:
    """The independent draw with number `count` in each of `games`."""
    counts, pack = np.full(len(games), count, np.int64), to_faces(rules.pack)
    faces = pack[draw(state.keys[games], counts, len(pack))]
    given = np.flatnonzero(counts < state.given_size[games])
    faces[given] = state.given[games[given], counts[given]]
    return faces


def clear_endings(state: State, auto_reset: bool) -> None:
    """Forget the last step's rewards, and the flags of the games that have restarted."""
    state.rewards.fill(0)
    if auto_reset:
        state.terminated.fill(False)
        state.truncated.fill(False)


def illegal(state: State, games: Indices | None, actions: Bytes) -> Flags:
    """Which of `actions` cannot be played. A finished game ignores its action."""
    chosen = slice(None) if games is None else games
    stacks, unsigned = state.piles.shape[1] - 2, actions.view(np.uint8)
    wrong: Flags = (unsigned < stacks) != (state.pending[chosen] == PLACING)
    wrong |= unsigned > stacks + 1
    wrong &= state.outcome[chosen] == PLAYING
    return wrong
