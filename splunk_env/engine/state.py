"""The arrays that hold a batch of games. Both back ends play on the same arrays.

Stacks and stocks are both *piles*, and a pile is a singly linked list of cards. A card is
identified by its index in the deal, which never changes: moving a card only changes links. So
turning over one card and picking up a whole stack each take a few assignments, however tall the
stack is. For example, with the deal `3A268457` and two stacks, a game starts like this:

    index   0  1  2  3  4  5  6  7        pile            first  last  size
    rank    3  A  2  6  8  4  5  7        stack 0           0     0     1
    next    -  2  3  -  -  6  7  -        stack 1           4     4     1
                                          seat 0's stock    1     3     3
                                          seat 1's stock    5     7     3

A stack is listed from its base up, and a stock from its top card down. A pile ends after `size`
cards, so the link of its last card means nothing and may be overwritten.

With independent draws the cards move between the piles in the same way, but a card is given a new
random face each time that it leaves a stock.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import UNKNOWN, to_faces, to_ranks
from splunk_env.deals import Faces, draw
from splunk_env.observation import observation_size
from splunk_env.recall import blank_recall
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import PLACING

CARD = np.dtype(
    [
        ("face", "u1"),  # The card's rank, as an index into `cards.RANKS`.
        ("next", "u1"),  # The index of the next card in the same pile.
    ],
    align=True,
)

PILE = np.dtype(
    [
        ("first", "u1"),  # The index of a stack's base, or of a stock's top card.
        ("last", "u1"),  # The index of a stack's top card, or of a stock's bottom card.
        ("size", "u1"),  # The number of cards.
        ("top", "i1"),  # For a stack: the points of its top card, or `NO_CARD` if none shows.
        ("total", "i2"),  # For a stack: its visible points.
        # What the players remember. For a stack, this is 1 if its face-down base has been seen.
        # For a stock, the bottom `min(known, size)` cards have been seen: drawing a card leaves
        # `known` as it is, so it may exceed `size`.
        ("known", "u1"),
    ],
    align=True,
)

CardArray = NDArray[np.void]
"""A structured array with the dtype `CARD`."""

PileArray = NDArray[np.void]
"""A structured array with the dtype `PILE`."""

Games = Indices | slice
"""Some slots of a batch. NumPy handles a slice much faster than the same indices."""

ALL_GAMES = slice(None)

PLAYING = -1
"""The `outcome` of a game that has not ended."""

DRAWN = 2
"""The `outcome` of a game that reached `max_turns`."""


class State(NamedTuple):
    """A batch of B games. It is a named tuple because a Numba function can take one.

    Stored pickles depend on the order of the fields, and on the dtypes `CARD` and `PILE`.

    The fields from `observation` on are what a step returns. The back ends update them as they
    play, which is much cheaper than working them out afresh after every step.

    Attributes:
        cards: `[B, N]`, the cards in the order of the deal.
        piles: `[B, S + 2]`, the stacks, then seat 0's stock, then seat 1's.
        pending: `[B]`, the stack that awaits a call or a pass, or `PLACING`.
        turns: `[B]`, how many cards have been placed.
        outcome: `[B]`, the seat that has won, or `PLAYING`, or `DRAWN`.
        numbers: `[B]`, each game's number. Together with the seed, it fixes the deal.
        keys: `[B]`, the key of each game's random stream, from `deals.game_keys`.
        draw_counts: `[B]`, how many independent draws have been made.
        given_deals: `[B, longest deal]`, the faces of the deals that the user gave to `reset`.
        given_lengths: `[B]`, the length of each given deal, or 0 if the seed deals the game.
        observation: `[B, F]`, the observation of the table view, for whoever acts.
        action_mask: `[B, S + 2]`, the legal actions.
        player: `[B]`, the seat that acts.
        rewards: `[B, 2]`, each seat's reward for the last step.
        terminated: `[B]`, whether the game has been won.
        truncated: `[B]`, whether the game has been drawn.
    """

    cards: CardArray
    piles: PileArray
    pending: Bytes
    turns: NDArray[np.int32]
    outcome: Bytes

    numbers: NDArray[np.int64]
    keys: NDArray[np.uint64]
    draw_counts: NDArray[np.uint32]
    given_deals: Faces
    given_lengths: NDArray[np.uint32]

    observation: NDArray[np.float32]
    action_mask: Flags
    player: Bytes
    rewards: NDArray[np.float32]
    terminated: Flags
    truncated: Flags


class Piles(NamedTuple):
    """One game's cards as strings of ranks, as in `Game.stocks` and `Game.stacks`."""

    stocks: tuple[str, ...]
    stacks: tuple[str, ...]


def new_state(rules: Rules, num_games: int) -> State:
    """Allocate the arrays for `num_games` games, without dealing any of them."""
    return State(
        cards=np.zeros((num_games, len(rules.pack)), CARD),
        piles=np.zeros((num_games, rules.stacks + 2), PILE),
        pending=np.zeros(num_games, np.int8),
        turns=np.zeros(num_games, np.int32),
        outcome=np.zeros(num_games, np.int8),
        numbers=np.zeros(num_games, np.int64),
        keys=np.zeros(num_games, np.uint64),
        draw_counts=np.zeros(num_games, np.uint32),
        given_deals=np.zeros((num_games, 0), np.uint8),
        given_lengths=np.zeros(num_games, np.uint32),
        observation=np.zeros((num_games, observation_size(rules)), np.float32),
        action_mask=np.zeros((num_games, rules.num_actions), np.bool_),
        player=np.zeros(num_games, np.int8),
        rewards=np.zeros((num_games, 2), np.float32),
        terminated=np.zeros(num_games, np.bool_),
        truncated=np.zeros(num_games, np.bool_),
    )


@cache
def bytes_per_game(rules: Rules, view: str = "table") -> int:
    """Estimate the memory that one game needs, allowing as much again for temporary arrays."""
    size: int = sum(array.nbytes for array in new_state(rules, 1))
    if view == "recall":
        size += sum(array.nbytes for array in vars(blank_recall(rules, 1)).values())
        size += np.dtype(np.float32).itemsize * observation_size(rules, view)
    return 2 * size


def read_piles(state: State, rules: Rules, game: int) -> Piles:
    """List the cards of one game by following the links of each pile."""
    ranks = to_ranks(state.cards["face"][game])
    links = state.cards["next"][game].tolist()
    first_cards = state.piles["first"][game].tolist()
    sizes = state.piles["size"][game].tolist()

    piles = []
    for card, size in zip(first_cards, sizes, strict=True):
        pile = ""
        for _ in range(size):
            pile += ranks[card]
            card = links[card]
        piles.append(pile)

    stocks = piles[rules.stacks :]
    if rules.draws == "independent":
        stocks = [UNKNOWN * len(stock) for stock in stocks]
    return Piles(stocks=tuple(stocks), stacks=tuple(piles[: rules.stacks]))


def independent_draws(
    state: State, rules: Rules, games: Indices, draw_number: NDArray[np.uint32] | int
) -> Faces:
    """Return the face that a given independent draw turns up in each of `games`, `[G]`.

    `draw_number` counts from 0, and is one number or `[G]`. A draw comes from the deal that the
    user gave for as long as that lasts, and then from the game's random stream.
    """
    draw_numbers = np.full(len(games), draw_number, np.int64)
    pack = to_faces(rules.pack)
    faces = pack[draw(state.keys[games], draw_numbers, len(pack))]
    given = np.flatnonzero(draw_numbers < state.given_lengths[games])
    faces[given] = state.given_deals[games[given], draw_numbers[given]]
    return faces


def clear_endings(state: State, auto_reset: bool) -> None:
    """Clear the last step's rewards and, if finished games have restarted, its flags too."""
    state.rewards.fill(0)
    if auto_reset:
        state.terminated.fill(False)
        state.truncated.fill(False)


def illegal_actions(state: State, games: Indices | None, actions: Bytes) -> Flags:
    """Say which of `actions`, `[G]`, are illegal. Any action is accepted in a finished game."""
    chosen = ALL_GAMES if games is None else games
    num_stacks = state.piles.shape[1] - 2
    pass_action = num_stacks + 1
    unsigned_actions = actions.view(np.uint8)  # A negative action becomes one that is too large.

    illegal: Flags = (unsigned_actions < num_stacks) != (state.pending[chosen] == PLACING)
    illegal |= unsigned_actions > pass_action
    illegal &= state.outcome[chosen] == PLAYING
    return illegal
