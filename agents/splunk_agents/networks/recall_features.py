"""What a trained agent makes of the recall view: what the next cards would do to each stack.

As in `table_features.py` the stacks are sorted, here by their totals with any known base. A card
that is not known counts as a draw from the whole pack, which makes every chance one look-up.
"""

from functools import cache

import numpy as np

from splunk_env.cards import MOST_POINTS
from splunk_env.observation import Floats
from splunk_env.recall import UNSEEN, pack_chances
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints, View, recall_of

_AHEAD = 3  # cards of each stock; a pack has at least four
_TALLEST = 20  # heights beyond this look alike
_MIDDLING = 6
_ENDGAME = np.arange(4)

# The sets of coming cards whose effect on each stack is shown. The columns are this player's next
# three cards, and then the opponent's.
_ADDED = np.array(
    [
        [0, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, 0, 0],
        [0, 0, 0, 1, 0, 0],
        [1, 0, 0, 1, 0, 0],
        [0, 1, 0, 0, 0, 0],
        [0, 0, 0, 0, 1, 0],
        [1, 1, 0, 0, 0, 0],
        [1, 0, 0, 0, 1, 0],
        [0, 1, 0, 1, 0, 0],
        [1, 1, 0, 1, 0, 0],
    ],
    np.int32,
)
_PER_STACK = len(_ADDED) + 5

# Some cards are summed up in one integer: their known points, plus this for each unknown one.
_UNKNOWN = 256
_MOST_UNKNOWN = 4


def recall_feature_count(rules: Rules) -> int:
    return _PER_STACK * rules.stacks + 4 * _AHEAD + 2 * len(_ENDGAME) + 4


def recall_features(view: View) -> tuple[Floats, Ints]:
    """The features `[B, F]`, and the stack at each rank of the order `[B, S]`."""
    rules, recall, games = view.rules, recall_of(view, "agent"), len(view)
    sums, unknown_base, visible, heights, order = _sorted_stacks(view)
    cards = np.concatenate([recall.stock[:, :_AHEAD].T, recall.opponent_stock[:, :_AHEAD].T])
    cards, unseen = cards.astype(np.int32, order="C"), cards == UNSEEN
    added = _ADDED @ np.where(unseen, _UNKNOWN, cards)
    over = _chances_over(rules).take(added[:, None] + (sums + _UNKNOWN * unknown_base))

    stocks, pack = np.stack([view.stock, view.opponent_stock]), len(rules.pack)
    blocks = [
        over.reshape(len(_ADDED) * rules.stacks, games),
        over[0] * heights / 4,
        sums * (2 / rules.limit) - 1,
        visible * (2 / rules.limit) - 1,
        heights / 4 - 1,
        unknown_base,
        np.where(unseen, 0, cards * (2 / MOST_POINTS) - 1),
        unseen,
        (stocks[:, None] <= _ENDGAME[:, None]).reshape(2 * len(_ENDGAME), games),
        stocks * (2 / pack) - 1,
        (stocks[1:] - stocks[:1]) / pack,
        (view.pending != PLACING)[None],
    ]
    return np.concatenate(blocks, dtype=np.float32).T, order.T


def _sorted_stacks(view: View) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Known total, whether the base is unknown, visible total, height and index, each `[S, B]`."""
    rules, highest = view.rules, view.rules.limit + MOST_POINTS
    stacks = np.arange(rules.stacks, dtype=np.int32)[:, None]
    bases = recall_of(view, "agent").bases.T.astype(np.int32) * (rules.bases == "down")
    heights = np.minimum(view.heights.T, _TALLEST)
    unknown_base = (bases == UNSEEN) & (heights > 0)
    sums = np.minimum(view.totals.T + np.maximum(bases, 0), highest)
    visible = np.minimum(view.totals.T, highest)

    # One integer holds all that is known of a stack, so that one sort orders the lot. There an
    # unknown base counts as a middling card.
    likely = sums + unknown_base * np.int32(_MIDDLING)
    keys = (((likely << 1 | unknown_base) << 7 | visible) << 5 | heights) << 3 | stacks
    keys -= (view.pending == stacks).astype(np.int32) << 24
    keys = np.sort(keys.T.copy()).T.copy()
    unknown = keys >> 15 & 1
    sums = (keys >> 16 & 255) - _MIDDLING * unknown
    return sums, unknown, keys >> 8 & 127, keys >> 3 & 31, keys & 7


@cache
def _chances_over(rules: Rules) -> Floats:
    """The chance that some cards are over the limit, by the integer that sums them up."""
    card = pack_chances(rules)
    known, drawn, rows = np.arange(_UNKNOWN)[:, None], np.ones(1), []
    for _ in range(_MOST_UNKNOWN + 1):
        rows.append((known + np.arange(len(drawn)) > rules.limit) @ drawn)
        drawn = np.convolve(drawn, card)
    return np.concatenate(rows, dtype=np.float32)
