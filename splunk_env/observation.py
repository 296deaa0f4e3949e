"""Observations: a view as a float32 vector, scaled so that a network can take it as it is.

With S stacks and a pack of N cards, the observation of a table view has these entries, in order:

    S   each stack's visible total / limit
    S   the points of each stack's top card / 10, which is -0.1 where no card shows
    S   each stack's height / 10
    S   1 for the stack that awaits a call, and 0 for the others
    1   the size of the player's stock / N
    1   the size of the opponent's stock / N

The observation of a recall view starts with the same entries, and goes on with those below. A card
is its points / 10, and -0.1 stands for a card that is not known or not there.

    N   the player's stock, top card first
    N   the opponent's stock, top card first
    N   the cards of stack 0, base first, followed without a gap by those of stack 1, and so on
    S   each stack's base
    11  how many unknown cards are worth 0, 1, ... 10 points / N

Users' trained networks depend on these layouts, so they never change for the `-v0` environments.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError
from splunk_env.view import (
    NO_CARD,
    GameView,
    Ints,
    View,
    check_is_view,
    check_stack_count,
    check_view,
)

Floats = NDArray[np.float32]

# The table's entries come in blocks. With S stacks, block number k starts at entry k * S.
TOTALS = 0
TOPS = 1
HEIGHTS = 2
PENDING = 3
STOCKS = 4

TOP_SCALE = 10
"""What the points of a card are divided by."""

HEIGHT_SCALE = 10
"""What the height of a stack is divided by."""


def observe(view: View | GameView) -> Floats:
    """Convert a view to the vector that the environments give a learner.

    With S stacks and a pack of N cards, a table view has F = 4S + 2 entries: each stack's total,
    top card and height, which stack awaits a call, and both stock sizes. A recall view has
    3N + S + 11 more, for the known cards and the counts of the unknown ones.

    Args:
        view: One game's view, or a batch.

    Returns:
        A new float32 array: `[F]` for a `GameView`, and `[B, F]` for a `View` of B games.

    Raises:
        InputError: If `view` is not a view, or does not have the stacks or cards of its rules.
    """
    check_is_view(view)
    if isinstance(view, GameView):
        return _observe_game(view)
    _check_fits_rules(view)
    if view.recall is None:
        return _observe_tables(view)
    return _observe_recall(view, view.recall)


def observation_size(rules: Rules, view: str = "table") -> int:
    """Return how many entries an observation of the `"table"` or the `"recall"` view has."""
    table_size = STOCKS * rules.stacks + 2
    if check_view(view) == "table":
        return table_size
    return table_size + _card_entries(rules) + VALUES


def observation_bounds(rules: Rules, view: str = "table") -> tuple[Floats, Floats]:
    """Return the lowest and the highest value that each entry can have, each `[F]`."""
    pack_size = len(rules.pack)
    low = _by_block(rules, total=0, top=NO_CARD, height=0, pending=0, stock=0)
    high = _by_block(
        rules,
        total=pack_size * MOST_POINTS,
        top=MOST_POINTS,
        height=pack_size,
        pending=1,
        stock=pack_size,
    )
    low /= _scales(rules)
    high /= _scales(rules)
    if check_view(view) == "table":
        return low, high

    lowest_cards = np.full(_card_entries(rules), UNSEEN / TOP_SCALE, np.float32)
    recall_low = np.concatenate([lowest_cards, np.zeros(VALUES, np.float32)])
    return np.concatenate([low, recall_low]), np.concatenate([high, np.ones_like(recall_low)])


def observation_scales(rules: Rules, view: str = "table") -> Floats:
    """Return what each entry of an observation has been divided by, `[F]`."""
    scales = [_scales(rules)]
    if check_view(view) == "recall":
        scales += [np.full(_card_entries(rules), TOP_SCALE), np.full(VALUES, len(rules.pack))]
    return np.concatenate(scales, dtype=np.float32)


def table_entries(observations: Floats, rules: Rules) -> Ints:
    """Undo the scaling of the table's entries in `observations`, giving `[B, 4S + 2]` integers."""
    scales = _scales(rules)
    entries: Ints = np.rint(observations[:, : len(scales)] * scales).astype(np.int32)
    return entries


def _check_fits_rules(view: View) -> None:
    rules = view.rules
    stacks_fit = view.totals.shape[1:] == (rules.stacks,)
    cards_fit = view.recall is None or view.recall.stock.shape[1:] == (len(rules.pack),)
    if not (stacks_fit and cards_fit):
        raise InputError(
            f"the view's arrays are not for {rules.stacks} stacks and {len(rules.pack)} cards; "
            "give the view the rules that it was made for"
        )


def _observe_game(view: GameView) -> Floats:
    check_stack_count(view)
    if view.recall is not None:
        observation: Floats = observe(View.of([view]))[0]
        return observation
    is_pending = [view.pending == stack for stack in range(view.rules.stacks)]
    values = [*view.totals, *view.tops, *view.heights, *is_pending, view.stock, view.opponent_stock]
    observation = np.array(values, np.float32)
    observation /= _scales(view.rules)
    return observation


def _observe_tables(view: View) -> Floats:
    is_pending = view.pending[:, None] == np.arange(view.rules.stacks)
    stocks = [view.stock[:, None], view.opponent_stock[:, None]]
    observations = np.empty((len(view), observation_size(view.rules)), np.float32)
    blocks = [view.totals, view.tops, view.heights, is_pending, *stocks]
    np.concatenate(blocks, axis=1, out=observations)
    observations /= _scales(view.rules)
    return observations


def _observe_recall(view: View, recall: Recall) -> Floats:
    rules = view.rules
    piles = [recall.stock, recall.opponent_stock, stacks_end_to_end(view, recall), recall.bases]
    cards = np.concatenate(piles, axis=1)

    table_size = observation_size(rules)
    observations = np.empty((len(view), observation_size(rules, "recall")), np.float32)
    observations[:, :table_size] = _observe_tables(view)
    np.divide(cards, TOP_SCALE, out=observations[:, table_size:-VALUES], dtype=np.float32)
    np.divide(recall.unseen, len(rules.pack), out=observations[:, -VALUES:], dtype=np.float32)
    return observations


def stacks_end_to_end(view: View, recall: Recall) -> Cards:
    """Return the cards of each game's stacks in one row, `[B, N]`, padded with `UNSEEN`."""
    positions = np.arange(len(view.rules.pack), dtype=np.int32)
    tallest = view.heights.max(initial=0)  # Skipping the padding above this saves time.
    is_card = positions[:tallest] < view.heights[:, :, None]  # [B, S, tallest]
    cards_on_table = view.heights.sum(axis=1, dtype=np.int32)  # [B]

    rows = np.full_like(recall.stock, UNSEEN)
    rows[positions < cards_on_table[:, None]] = recall.stacks[:, :, :tallest][is_card]
    return rows


def _card_entries(rules: Rules) -> int:
    """Return how many of the recall's entries are cards: two stocks, the stacks and the bases."""
    return 3 * len(rules.pack) + rules.stacks


@cache
def _scales(rules: Rules) -> Floats:
    """Return what each of the table's entries is divided by, `[4S + 2]`."""
    return _by_block(
        rules,
        total=rules.limit,
        top=TOP_SCALE,
        height=HEIGHT_SCALE,
        pending=1,
        stock=len(rules.pack),
    )


def _by_block(
    rules: Rules, *, total: int, top: int, height: int, pending: int, stock: int
) -> Floats:
    """Return `[4S + 2]` entries, with each block filled by the value given for it."""
    per_stack = np.repeat([total, top, height, pending], rules.stacks)
    return np.append(per_stack, [stock, stock]).astype(np.float32)
