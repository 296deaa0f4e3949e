"""From a batch of recall views to the positions that a search starts from.

Compiled code does not check its indices, and users can build a view by hand. So every number that
a search will use as an index is checked here.
"""

import numpy as np

from splunk_agents.search.position.chance import count_unseen
from splunk_agents.search.position.moves import opponent_acts
from splunk_agents.search.position.packed_cards import (
    NO_CARDS,
    PACKED_CAPACITY,
    UNKNOWN_CODE,
    PackedCards,
    concatenate,
    first_card,
    nth_card,
)
from splunk_agents.search.position.state import OPPONENT, PLACER, Position, blank_positions
from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.errors import InputError
from splunk_env.support.structs import Array, Structs
from splunk_env.view import PLACING, View

_ALL_VALID = -1


def root_positions(view: View, recall: Recall) -> Array:
    """Return one `Position` for each game, `[B]`.

    Raises:
        InputError: If the view is impossible under its own rules.
    """
    _check_shapes(view, recall)
    stack_count = view.rules.stacks
    positions = blank_positions(view.rules, len(view))
    positions["pending"] = view.pending
    positions["turns_left"] = view.turns_left
    positions["unseen"] = recall.unseen
    positions["heights"][:, :stack_count] = view.heights
    positions["totals"][:, :stack_count] = view.totals

    # Fixed types and layouts keep Numba from compiling the kernel again for other arrays.
    invalid_game = _add_cards(
        positions,
        np.ascontiguousarray(recall.stacks, np.int8),
        np.ascontiguousarray(recall.stock, np.int8),
        np.array(view.stock, np.int64),
        np.ascontiguousarray(recall.opponent_stock, np.int8),
        np.array(view.opponent_stock, np.int64),
    )
    if invalid_game != _ALL_VALID:
        raise InputError(
            f"game {invalid_game}: the view has a size, a total, a card or a pending stack that "
            "its rules do not allow; compare it with one from Game.view"
        )
    return positions


def _check_shapes(view: View, recall: Recall) -> None:
    games = len(view)
    stack_count = view.rules.stacks
    pack_size = len(view.rules.pack)
    expected_shapes: list[tuple[Array, tuple[int, ...]]] = [
        (view.stock, (games,)),
        (view.opponent_stock, (games,)),
        (view.pending, (games,)),
        (view.turns_left, (games,)),
        (view.totals, (games, stack_count)),
        (view.heights, (games, stack_count)),
        (recall.unseen, (games, VALUES)),
        (recall.stacks, (games, stack_count, pack_size)),
        (recall.stock, (games, pack_size)),
        (recall.opponent_stock, (games, pack_size)),
    ]
    if any(array.shape != shape for array, shape in expected_shapes):
        raise InputError(
            f"the view's arrays are not for {stack_count} stacks and {pack_size} cards; "
            "give the view the rules that it was made for"
        )


@kernel
def _add_cards(
    positions: Structs[Position],
    stacks: Cards,
    actors_stocks: Cards,
    actors_sizes: Array,
    others_stocks: Cards,
    others_sizes: Array,
) -> int:
    """Put the recall's cards into `positions`. Return the first invalid game, or `_ALL_VALID`.

    For a pack of N cards, `stacks` is `[B, S, N]`, the stocks are `[B, N]` and their sizes `[B]`.
    """
    for game in range(len(positions)):
        position = positions[game]
        # A view is from the side of whoever acts, but a position is from the placer's side.
        actor = OPPONENT if opponent_acts(position) else PLACER
        other = OPPONENT if actor == PLACER else PLACER
        is_valid = (
            _has_valid_counts(position, stacks.shape[2])
            and _add_stock(position, actor, actors_stocks[game], actors_sizes[game])
            and _add_stock(position, other, others_stocks[game], others_sizes[game])
            and _add_stacks(position, stacks[game])
            and _unknown_cards_can_be_drawn(position)
        )
        if not is_valid:
            return game
    return _ALL_VALID


@inlined
def _has_valid_counts(position: Position, pack_size: int) -> bool:
    for points in range(VALUES):
        if not 0 <= position.unseen[points] <= pack_size:
            return False
    for i in range(position.stack_count):
        if not 0 <= position.totals[i] <= pack_size * MOST_POINTS:
            return False
    return PLACING <= position.pending < position.stack_count and position.turns_left >= 0


@inlined
def _unknown_cards_can_be_drawn(position: Position) -> bool:
    """Return False if a card is unknown, although there is no unseen card that it could be."""
    if count_unseen(position) > 0:
        return True
    for side in (PLACER, OPPONENT):
        for n in range(min(position.stock_sizes[side], PACKED_CAPACITY)):
            if nth_card(position.stock_cards[side], n) == UNKNOWN_CODE:
                return False
    for i in range(position.stack_count):
        if position.heights[i] > 0 and first_card(position.stack_cards[i]) == UNKNOWN_CODE:
            return False
    return True


@inlined
def _add_stock(position: Position, side: int, cards: Cards, size: int) -> bool:
    """Store one side's stock, and return whether it is valid."""
    packed, is_valid = _pack(cards, size)
    position.stock_cards[side] = packed
    position.stock_sizes[side] = size
    for n in range(min(size, len(cards))):
        position.card_balance[_code_of(cards[n])] += 1 if side == OPPONENT else -1
    return is_valid


@inlined
def _add_stacks(position: Position, stacks: Cards) -> bool:
    """Store the stacks' cards, `[S, N]`, and return whether they are valid."""
    for i in range(position.stack_count):
        packed, is_valid = _pack(stacks[i], position.heights[i])
        if not is_valid:
            return False
        position.stack_cards[i] = packed
        # A view's total leaves out a face-down base, even one that the players remember.
        base = stacks[i, 0]
        if position.bases_down and position.heights[i] > 0 and base != UNSEEN:
            position.totals[i] += base
    return True


@inlined
def _pack(cards: Cards, size: int) -> tuple[PackedCards, bool]:
    """Pack a pile of `size` cards, and say whether that size and the packed cards are valid."""
    packed = NO_CARDS
    is_valid = 0 <= size <= len(cards)
    for n in range(min(size, len(cards), PACKED_CAPACITY)):
        is_valid = is_valid and UNSEEN <= cards[n] <= MOST_POINTS
        packed = concatenate(packed, n, _code_of(cards[n]))
    return packed, is_valid


@inlined
def _code_of(card: int) -> np.uint64:
    """Keep a recall card's low four bits, which turns `UNSEEN`, -1, into `UNKNOWN_CODE`."""
    return np.uint64(card & UNKNOWN_CODE)
