"""Shuffling stocks in mid-game. It breaks the rules, to measure what the cards' order is worth."""

import numba
import numpy as np

from splunk_env.engine.state import State
from splunk_env.support.arrays import Indices


@numba.njit  # type: ignore[untyped-decorator]
def shuffle(state: State, games: Indices, stocks: Indices, rng: np.random.Generator) -> None:
    """Shuffle together the faces of the cards in the piles `stocks`, in each of `games`."""
    places = np.zeros(state.cards.shape[1], np.intp)
    for game in games:
        cards, count = state.cards[game], 0
        for stock in stocks:
            card = state.piles[game, stock].first
            for _ in range(state.piles[game, stock].size):
                places[count] = card
                other = places[int(rng.random() * (count + 1))]
                cards[card].face, cards[other].face = cards[other].face, cards[card].face
                card, count = cards[card].next, count + 1
