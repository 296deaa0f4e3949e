"""Shuffling stocks in mid-game, which breaks the rules.

`notebooks/shuffled_stocks.py` does it to measure how much the order of picked-up cards matters.
"""

import numba
import numpy as np

from splunk_env.engine.state import State
from splunk_env.support.arrays import Indices


# This is not a `@kernel`, because it allocates an array and uses a NumPy generator.
@numba.njit  # type: ignore[untyped-decorator]
def shuffle_piles(
    state: State, games: Indices, pile_indices: Indices, rng: np.random.Generator
) -> None:
    """In each of `games`, shuffle together the faces of the cards in some piles.

    This is a Fisher–Yates shuffle along the piles' links: each card swaps faces with a random one
    of the cards visited so far, itself included.
    """
    visited = np.zeros(state.cards.shape[1], np.intp)
    for game in games:
        cards = state.cards[game]
        num_visited = 0
        for pile_index in pile_indices:
            pile = state.piles[game, pile_index]
            card = pile.first
            for _ in range(pile.size):
                visited[num_visited] = card
                num_visited += 1
                other = visited[int(rng.random() * num_visited)]
                cards[card].face, cards[other].face = cards[other].face, cards[card].face
                card = cards[card].next
