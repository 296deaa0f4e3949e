"""The recall view, read off the arrays of `state.py` by Numba when it is asked for."""

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.state import Records
from splunk_env.recall import Cards
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import Ints


@kernel
def fill_recall(
    cards: Records,
    piles: Records,
    bases_down: bool,
    games: Indices,
    seats: Bytes,
    recall: tuple[Cards, Cards, Cards, Ints],
) -> None:
    """Write the known cards into the fields of a blank `Recall`."""
    stock, opponent_stock, stacks, unseen = recall
    count = stacks.shape[1]
    for i in range(len(games)):
        g = games[i]
        for s in range(count):
            stack = piles[g, s]
            _list(cards[g], stack, int(bases_down and not stack.known), stacks[i, s], unseen[i])
        own, other = piles[g, count + seats[i]], piles[g, count + 1 - seats[i]]
        _list(cards[g], own, np.int64(own.size) - own.known, stock[i], unseen[i])
        _list(cards[g], other, np.int64(other.size) - other.known, opponent_stock[i], unseen[i])


@inlined
def _list(cards: Records, pile: Records, first_known: int, row: Cards, unseen: Ints) -> None:
    card = pile.first
    for place in range(pile.size):
        if place >= first_known:
            row[place] = points = FACE_POINTS[cards[card].face]
            unseen[points] -= 1
        card = cards[card].next
