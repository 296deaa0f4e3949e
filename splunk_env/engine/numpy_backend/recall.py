"""The recall view: which cards the players remember, and where those cards lie.

It starts from a recall in which nothing is known. Then it follows the links of one pile at a time,
in all the games together, and writes down each card that has been seen.
"""

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.state import PileArray, State
from splunk_env.recall import VALUES, Recall, blank_recall
from splunk_env.rules import Rules
from splunk_env.sampling import STACK_PILES, STOCK_PILES
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.view import Ints


def read_recall(state: State, rules: Rules, games: Indices, seats: Bytes) -> Recall:
    """Return the recall of `games`, `[G]`, as `seats` see them."""
    recall = blank_recall(rules, len(games))
    if rules.draws == "independent":
        return recall

    piles = state.piles[games]  # This is a copy, in which the viewer's stock is put first.
    stocks = piles[:, STOCK_PILES]
    piles[:, STOCK_PILES] = np.where(seats[:, None] == 1, stocks[:, ::-1], stocks)
    num_unseen = _count_unseen(piles, rules)

    # NumPy indexes flat arrays faster than tables.
    flat_cards = state.cards.reshape(-1)
    flat_unseen = recall.unseen.reshape(-1)
    card_offsets = games * len(rules.pack)

    outputs = [*recall.stacks.swapaxes(0, 1), recall.stock, recall.opponent_stock]  # Each [G, N].
    for pile, output in enumerate(outputs):
        sizes = piles["size"][:, pile]
        rows = np.arange(len(games))  # The games in which this pile has cards still to read.
        cards = piles["first"][:, pile]
        for position in range(sizes.max(initial=0)):
            has_card = position < sizes[rows]
            rows = rows[has_card]
            records = flat_cards[card_offsets[rows] + cards[has_card]]

            is_known = position >= num_unseen[rows, pile]
            known_rows = rows[is_known]
            points = FACE_POINTS[records["face"][is_known]]
            output[known_rows, position] = points
            flat_unseen[known_rows * VALUES + points] -= 1
            cards = records["next"]
    return recall


def _count_unseen(piles: PileArray, rules: Rules) -> Ints:
    """Count the unseen cards at the start of each pile, `[G, S + 2]`. A negative count is 0."""
    num_unseen: Ints = piles["size"].astype(np.int32) - piles["known"]
    num_unseen[:, STACK_PILES] = (rules.bases == "down") & (piles["known"][:, STACK_PILES] == 0)
    return num_unseen
