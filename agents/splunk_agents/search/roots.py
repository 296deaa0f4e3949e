"""From a recall view to the positions that a search starts from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.search.position import UNKNOWN, WORD, Record, blank_positions
from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, View


def roots(view: View, recall: Recall) -> Record:
    """One `POSITION` for each game, `[B]`. A view built by hand is checked on the way."""
    rules, games, size = view.rules, len(view), len(view.rules.pack)
    counts = [view.stock, view.opponent_stock, view.pending, view.turns_left]
    fields: list[NDArray[Any]] = [*counts, view.totals, view.heights, recall.unseen]
    piles: list[NDArray[Any]] = [recall.stacks, recall.stock, recall.opponent_stock]
    rows = [()] * 4 + [(rules.stacks,)] * 2 + [(VALUES,), (rules.stacks, size), (size,), (size,)]
    if [array.shape for array in fields + piles] != [(games, *row) for row in rows]:
        raise InputError(
            f"the view's arrays are not for {rules.stacks} stacks and {size} cards; "
            "give the view the rules that it was made for"
        )
    table = np.ascontiguousarray(np.column_stack(fields), np.int64)
    stacks, stock, opponent_stock = (np.ascontiguousarray(pile, np.int8) for pile in piles)
    records = blank_positions(rules, games)
    if (game := _fill(table, stacks, (stock, opponent_stock), records)) >= 0:
        raise InputError(
            f"game {game}: the view has a size, a total, a card or a pending stack that its rules "
            "do not allow; compare it with one from Game.view"
        )
    return records


@kernel
def _fill(table: NDArray[Any], stacks: Cards, stocks: tuple[Cards, Cards], records: Record) -> int:
    """Fill `records`, and return the first game that cannot be searched, or -1."""
    games, count, size = stacks.shape
    for g in range(games):
        p, row, sound = records[g], table[g], True
        p.pending, p.turns_left = row[2], row[3]
        for side in range(2):
            place = side ^ (p.opponent_calls and p.pending != PLACING)
            word, fits = _word(stocks[side][g], row[side])
            p.stock_cards[place], p.stock_sizes[place], sound = word, row[side], sound and fits
            for depth in range(min(row[side], size)):
                p.held[stocks[side][g, depth] & UNKNOWN] += 2 * place - 1
        for s in range(count):
            total, height = row[4 + s], row[4 + count + s]
            word, fits = _word(stacks[g, s], height)
            sound = sound and fits and 0 <= total <= size * MOST_POINTS
            total += max(stacks[g, s, 0], 0) * (p.bases_down and height > 0)
            p.cards[s], p.heights[s], p.totals[s] = word, height, total
        for points in range(VALUES):
            p.unseen[points] = row[4 + 2 * count + points]
            sound = sound and 0 <= p.unseen[points] <= size
        if not (sound and PLACING <= p.pending < count and p.turns_left >= 0):
            return g
    return -1


@inlined
def _word(cards: Cards, size: int) -> tuple[np.uint64, bool]:
    """A pile's word, and whether its size and those cards are possible."""
    word, fits = np.uint64(0), 0 <= size <= len(cards)
    for place in range(min(size, len(cards), WORD)):
        fits = fits and UNSEEN <= cards[place] <= MOST_POINTS
        word |= np.uint64(cards[place] & UNKNOWN) << np.uint64(4 * place)
    return word, fits
