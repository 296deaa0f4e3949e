"""A view as a float32 vector, scaled so that a network can take it as it is.

With S stacks and a pack of N cards, the table's entries are, in order:

    S   visible totals / limit
    S   top cards' points / 10, which is -0.1 where no card shows
    S   heights / 10
    S   1 for the stack that awaits a call, else 0
    1   own stock / N
    1   opponent's stock / N

The recall view's are the same, followed by these. A card is its points / 10, and -0.1 stands
for one that is not known, or not there.

    N   own stock, top card first
    N   opponent's stock, top card first
    N   the cards of stack 0, base first, then at once those of stack 1, and so on
    S   each stack's base
    11  how many cards worth 0, 1, ... 10 points are not known / N

These layouts are frozen for the `-v0` environments.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, Recall
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, GameView, Ints, View, check_view

Floats = NDArray[np.float32]

TOTALS, TOPS, HEIGHTS, PENDING, STOCKS = range(5)
"""The blocks of an observation: block k starts at entry k * S."""

TOP_SCALE = HEIGHT_SCALE = 10


def observation_size(rules: Rules, view: str = "table") -> int:
    """How many entries an observation has."""
    size = STOCKS * rules.stacks + 2
    return size if check_view(view) == "table" else size + _recalled_cards(rules) + VALUES


def observe(view: View | GameView) -> Floats:
    """The observation of a view: `[B, F]` for a batch, and `[F]` for one game."""
    if view.recall is None:
        return _observe_table(view)
    if isinstance(view, GameView):
        single: Floats = observe(View.of([view]))[0]
        return single
    return _observe_recall(view, view.recall)


def observation_bounds(rules: Rules, view: str = "table") -> tuple[Floats, Floats]:
    """The least and the greatest that each entry can be, each `[F]`."""
    cards = len(rules.pack)
    low = _by_block(rules, 0, NO_CARD, 0, 0, 0) / _scales(rules)
    high = _by_block(rules, cards * MOST_POINTS, MOST_POINTS, cards, 1, cards) / _scales(rules)
    if check_view(view) == "recall":
        least = np.array([UNSEEN, 0], np.float32).repeat([_recalled_cards(rules), VALUES])
        low = np.concatenate([low, least / np.float32(TOP_SCALE)])
        high = np.concatenate([high, np.ones_like(least)])
    return low, high


def table_entries(observations: Floats, rules: Rules) -> Ints:
    """The table's entries of `observations` as the integers that they were, `[B, 4S + 2]`."""
    scales = _scales(rules)
    entries: Ints = np.rint(observations[:, : len(scales)] * scales).astype(np.int32)
    return entries


def _observe_table(view: View | GameView) -> Floats:
    stacks = range(view.rules.stacks)
    if isinstance(view, GameView):
        pending = [view.pending == stack for stack in stacks]
        entries = [*view.totals, *view.tops, *view.heights, *pending]
        raw = np.array([*entries, view.stock, view.opponent_stock], np.float32)
    else:
        blocks = [view.totals, view.tops, view.heights, view.pending[:, None] == stacks]
        stocks = [view.stock[:, None], view.opponent_stock[:, None]]
        raw = np.empty((len(view), observation_size(view.rules)), np.float32)
        np.concatenate(blocks + stocks, axis=1, out=raw)
    raw /= _scales(view.rules)
    return raw


def _observe_recall(view: View, recall: Recall) -> Floats:
    rules, places = view.rules, np.arange(len(view.rules.pack), dtype=np.int32)
    tallest = view.heights.max(initial=0)
    laid = recall.stacks[:, :, :tallest][places[:tallest] < view.heights[:, :, None]]
    on_table = np.full_like(recall.stock, UNSEEN)
    on_table[places < view.heights.sum(axis=1, dtype=np.int32)[:, None]] = laid
    cards = np.concatenate([recall.stock, recall.opponent_stock, on_table, recall.bases], axis=1)

    table = observation_size(rules)
    entries = np.empty((len(view), observation_size(rules, "recall")), np.float32)
    entries[:, :table] = _observe_table(view)
    np.divide(cards, TOP_SCALE, out=entries[:, table:-VALUES], dtype=np.float32)
    np.divide(recall.unseen, len(places), out=entries[:, -VALUES:], dtype=np.float32)
    return entries


def _recalled_cards(rules: Rules) -> int:
    return 3 * len(rules.pack) + rules.stacks


@cache
def _scales(rules: Rules) -> Floats:
    return _by_block(rules, rules.limit, TOP_SCALE, HEIGHT_SCALE, 1, len(rules.pack))


def _by_block(rules: Rules, *values: int) -> Floats:
    return np.array(values, np.float32).repeat([rules.stacks] * STOCKS + [2])
