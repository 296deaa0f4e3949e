"""The layout `recall-1`: a policy network's features for the recall view.

The main features say what the coming cards would do. For several combinations of the next cards
of both stocks, they give the probability that each stack would be over the limit. A card that is
not known counts as a draw from the whole pack, so each probability is one look-up in a table.

As in `table_features.py` the stacks are sorted, here by their totals with any known base. For
speed, the arrays in this file have the games along their last axis.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.sort_keys import PENDING_FIRST, STACK_INDEX, BitField
from splunk_env.cards import MOST_POINTS
from splunk_env.observation import Floats
from splunk_env.recall import UNSEEN, Recall, pack_chances
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints, View, recall_of

_CARDS_AHEAD = 3  # The agent sees this many cards of each stock. A pack has at least four.
_MAX_HEIGHT = 20  # Taller stacks look alike.
_ENDGAME_SIZES = np.arange(4)  # A stock has a flag for being at most each of these sizes.
_GUESSED_BASE = 6  # An unknown base counts this many points when the stacks are sorted.

# Each row is a combination of coming cards whose effect on each stack is a feature. The columns are
# this player's next three cards, and then the opponent's.
_COMBINATIONS = np.array(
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
_FEATURES_PER_STACK = len(_COMBINATIONS) + 5

# The *code* of some cards is their known points, plus this for each card that is not known. Codes
# can be added, and a code is an index into `_over_probabilities`.
_UNKNOWN_CARD_CODE = 256
_MAX_UNKNOWN_CARDS = 4  # These are a base and three coming cards.

# These are the fields of a stack's sort key, the most significant first.
_GUESSED_TOTAL = BitField(shift=16, width=8)
_UNKNOWN_BASE = BitField(shift=15, width=1)
_VISIBLE_TOTAL = BitField(shift=8, width=7)
_HEIGHT = BitField(shift=3, width=5)


class _SortedStacks(NamedTuple):
    """The stacks in the agent's order. Every field is `[S, B]`.

    Attributes:
        known_totals: The visible points, plus those of a face-down base that is known.
        unknown_bases: 1 where the base is not known, and 0 elsewhere.
        visible_totals: The visible points.
        heights: The number of cards.
        indices: The stack's index in the game.
    """

    known_totals: Ints
    unknown_bases: Ints
    visible_totals: Ints
    heights: Ints
    indices: Ints


def recall_feature_count(rules: Rules) -> int:
    """The number of features, F."""
    stack_features = _FEATURES_PER_STACK * rules.stacks
    stock_features = 2 * _CARDS_AHEAD + len(_ENDGAME_SIZES) + 1
    return stack_features + 2 * stock_features + 2


def recall_features(view: View) -> tuple[Floats, Ints]:
    """Return the features `[B, F]`, and the order in which they list the stacks, `[B, S]`."""
    rules = view.rules
    recall = recall_of(view, "agent")
    stacks = _sorted_stacks(view, recall)
    cards = _coming_cards(recall)
    is_unknown = cards == UNSEEN

    combination_codes = _COMBINATIONS @ np.where(is_unknown, _UNKNOWN_CARD_CODE, cards)
    stack_codes = stacks.known_totals + _UNKNOWN_CARD_CODE * stacks.unknown_bases
    # This is `[combinations, S, B]`. The first combination adds no card.
    over = _over_probabilities(rules).take(combination_codes[:, None] + stack_codes)

    stock_sizes = np.stack([view.stock, view.opponent_stock])
    in_endgame = stock_sizes[:, None] <= _ENDGAME_SIZES[:, None]
    lead = (view.opponent_stock - view.stock) / len(rules.pack)
    call_is_due = view.pending != PLACING
    groups = [
        # For each stack
        over.reshape(len(_COMBINATIONS) * rules.stacks, len(view)),
        over[0] * stacks.heights / 4,  # These are the cards that a call can expect to hand over.
        _scaled(stacks.known_totals, rules.limit),
        _scaled(stacks.visible_totals, rules.limit),
        stacks.heights / 4 - 1,
        stacks.unknown_bases,
        # For each coming card
        np.where(is_unknown, 0, _scaled(cards, MOST_POINTS)),
        is_unknown,
        # For each stock
        in_endgame.reshape(2 * len(_ENDGAME_SIZES), len(view)),
        _scaled(stock_sizes, len(rules.pack)),
        # For the whole position
        lead[None],
        call_is_due[None],
    ]
    return np.concatenate(groups, dtype=np.float32).T, stacks.indices.T


def _scaled(values: Ints, high: int) -> NDArray[np.float64]:
    """Map the range from 0 to `high` onto the range from -1 to 1."""
    return values * (2 / high) - 1


def _coming_cards(recall: Recall) -> Ints:
    """The points of this player's next three cards and then the opponent's, or -1, `[6, B]`."""
    own_cards = recall.stock[:, :_CARDS_AHEAD].T
    opponent_cards = recall.opponent_stock[:, :_CARDS_AHEAD].T
    return np.concatenate([own_cards, opponent_cards]).astype(np.int32, order="C")


def _sorted_stacks(view: View, recall: Recall) -> _SortedStacks:
    rules = view.rules
    max_total = rules.limit + MOST_POINTS  # Higher totals look alike.
    indices = np.arange(rules.stacks, dtype=np.int32)[:, None]
    heights = np.minimum(view.heights.T, _MAX_HEIGHT)

    # A face-up base is in the visible total already, so it counts 0 here.
    hidden_points = recall.bases.T.astype(np.int32) * (rules.bases == "down")
    unknown_bases = ((hidden_points == UNSEEN) & (heights > 0)).astype(np.int32)
    known_totals = np.minimum(view.totals.T + np.maximum(hidden_points, 0), max_total)

    keys = (
        PENDING_FIRST * (view.pending == indices)
        + _GUESSED_TOTAL.pack(known_totals + _GUESSED_BASE * unknown_bases)
        + _UNKNOWN_BASE.pack(unknown_bases)
        + _VISIBLE_TOTAL.pack(np.minimum(view.totals.T, max_total))
        + _HEIGHT.pack(heights)
        + STACK_INDEX.pack(indices)
    )
    keys_by_game = keys.T.copy()  # NumPy sorts faster along a contiguous axis.
    keys_by_game.sort(axis=1)
    keys = keys_by_game.T.copy()

    unknown_bases = _UNKNOWN_BASE.unpack(keys)
    return _SortedStacks(
        known_totals=_GUESSED_TOTAL.unpack(keys) - _GUESSED_BASE * unknown_bases,
        unknown_bases=unknown_bases,
        visible_totals=_VISIBLE_TOTAL.unpack(keys),
        heights=_HEIGHT.unpack(keys),
        indices=STACK_INDEX.unpack(keys),
    )


@cache
def _over_probabilities(rules: Rules) -> Floats:
    """The probability that some cards are over the limit, indexed by their code."""
    one_card = pack_chances(rules)
    known_points = np.arange(_UNKNOWN_CARD_CODE)[:, None]
    unknown_points = np.ones(1)  # This is the distribution of the points of the unknown cards.
    rows = []
    for _ in range(_MAX_UNKNOWN_CARDS + 1):
        is_over = known_points + np.arange(len(unknown_points)) > rules.limit
        rows.append(is_over @ unknown_points)
        unknown_points = np.convolve(unknown_points, one_card)
    return np.concatenate(rows, dtype=np.float32)
