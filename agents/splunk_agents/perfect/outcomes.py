"""The game's tree, one step at a time: where each action can lead from a batch of keys.

A kernel unpacks each key into a compiled `Position`, plays each legal move with each value of the
card that the move may show, and packs the results into keys again.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.keys import KEY, Key, Keys
from splunk_agents.search.position.chance import NOTHING, card_to_reveal, count_unseen, reveal
from splunk_agents.search.position.moves import (
    CALL,
    PLACE,
    UNDECIDED,
    Move,
    end_turn,
    legal_actions,
    may_be_called,
    move_of,
    opponent_acts,
    outcome,
    place,
)
from splunk_agents.search.position.packed_cards import (
    BITS_PER_CARD,
    CARD_CODES,
    NO_CARDS,
    UNKNOWN_CODE,
    PackedCards,
    concatenate,
    known_points,
    nth_card,
    unknown_cards,
)
from splunk_agents.search.position.state import (
    Position,
    Stack,
    Stock,
    Stocks,
    blank_positions,
    get_stack,
    set_stack,
)
from splunk_env.recall import VALUES, pack_counts
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Structs
from splunk_env.view import PLACING

# The shared move functions also add up card weights, for the search bots' evaluation. The solver
# has no use for those, so every weight that it passes is 0.
_NO_WEIGHTS = np.zeros(CARD_CODES)


class Outcomes(NamedTuple):
    """A row for each position, each of its legal actions, and each card that the action may show.

    The rows are in that order. Every field is `[rows]`.

    Attributes:
        parent: The index of the position in which the action is played.
        action: The action.
        child: The key of the position that follows.
        probability: The probability of that position, given the parent and the action.
        shows_card: Whether the action shows a card that had not been seen.
        result: 1 if the player who acted has won, -1 if they have lost, and 0 if the game goes on.
    """

    parent: NDArray[np.intp]
    action: Bytes
    child: Keys
    probability: NDArray[np.float64]
    shows_card: Flags
    result: Bytes

    def select(self, is_kept: Flags) -> "Outcomes":
        """Return some of the rows."""
        rows = np.flatnonzero(is_kept)
        return Outcomes._make(field.take(rows) for field in self)

    def unfinished_children(self) -> Keys:
        """Return the keys of the positions in which the game goes on."""
        return self.child.compress(self.result == 0)

    def first_rows(self) -> NDArray[np.intp]:
        """Return the row at which the outcomes of each action of each parent begin."""
        is_first = np.ones(len(self.parent), np.bool_)
        is_first[1:] = (self.parent[1:] != self.parent[:-1]) | (self.action[1:] != self.action[:-1])
        return np.flatnonzero(is_first)


def outcomes_of(keys: Keys, rules: Rules) -> Outcomes:
    """Return everything that one action can lead to. No game in `keys` may be over."""
    in_pack = np.array(pack_counts(rules))
    most_rows = len(keys) * rules.stacks * np.count_nonzero(in_pack)
    outcomes = Outcomes(
        parent=np.empty(most_rows, np.intp),
        action=np.empty(most_rows, np.int8),
        child=np.empty(most_rows, KEY),
        probability=np.empty(most_rows, np.float64),
        shows_card=np.empty(most_rows, np.bool_),
        result=np.empty(most_rows, np.int8),
    )
    rows = _expand(blank_positions(rules, 1), in_pack, np.ascontiguousarray(keys), outcomes)
    return Outcomes._make(field[:rows] for field in outcomes)


def canonical(keys: Keys, rules: Rules) -> Keys:
    """Return one and the same key for all the positions that differ only by a symmetry.

    Neither the order of the stacks nor the seat of the placer changes a position's value. So the
    stacks are sorted, and the placer becomes player 0. Every key must be at the start of a turn.
    """
    # NumPy copies a structured array field by field, which is much slower than copying its bytes.
    sorted_keys = np.ascontiguousarray(keys).view(np.uint8).copy().view(KEY)
    _sort_stacks(blank_positions(rules, 1), sorted_keys)
    sorted_keys["player"] = 0
    return sorted_keys


@kernel
def _expand(positions: Structs[Position], in_pack: Array, keys: Structs[Key], out: Outcomes) -> int:
    """Write the outcomes of `keys` to `out`, and return how many rows they take."""
    position = positions[0]
    row = 0
    for parent in range(len(keys)):
        key = keys[parent]
        stocks = _unpack(key, position)
        _count_points(position, key, stocks, in_pack)
        first_action, action_count = legal_actions(position)
        for action in range(first_action, first_action + action_count):
            move = move_of(position, action)
            stack = get_stack(position, move.stack_index)
            which_card = card_to_reveal(position, move.kind, stack, stocks, False)
            shows_card = which_card != NOTHING

            # A move that shows no card goes through this loop once.
            for points in range(VALUES if shows_card else 1):
                shown_stack = stack
                shown_stocks = stocks
                probability = 1.0
                if shows_card:
                    if position.unseen[points] == 0:
                        continue
                    shown_stack, shown_stocks = reveal(which_card, points, 0.0, stack, stocks)
                    probability = position.unseen[points] / count_unseen(position)
                set_stack(position, move.stack_index, shown_stack)
                out.result[row] = _play(position, move, shown_stocks, key.player, out.child[row])
                out.parent[row] = parent
                out.action[row] = action
                out.probability[row] = probability
                out.shows_card[row] = shows_card
                row += 1
            set_stack(position, move.stack_index, stack)
    return row


@inlined
def _play(position: Position, move: Move, stocks: Stocks, actor: int, child: Key) -> int:
    """Play `move` for the player `actor`, and return their result. Its key is put in `child`."""
    if move.kind == PLACE:
        stack, stocks = place(get_stack(position, move.stack_index), stocks, _NO_WEIGHTS)
        set_stack(position, move.stack_index, stack)
        if may_be_called(position, stocks):
            _pack(position, stocks, child)
            child.pending = move.stack_index
            child.player = 1 - actor if position.opponent_calls else actor
            return int(UNDECIDED)

    next_turn = end_turn(position, move.stack_index, stocks, move.kind == CALL, _NO_WEIGHTS)
    actor_placed = not opponent_acts(position)
    actor_places_next = actor_placed == next_turn.same_placer
    _pack(position, next_turn.stocks, child)
    child.pending = PLACING
    child.player = actor if actor_places_next else 1 - actor
    next_placers_result = int(outcome(next_turn.stocks))
    return next_placers_result if actor_places_next else -next_placers_result


@kernel
def _sort_stacks(positions: Structs[Position], keys: Structs[Key]) -> None:
    """Sort the stacks of each key in place, by insertion."""
    position = positions[0]
    for row in range(len(keys)):
        stocks = _unpack(keys[row], position)
        for i in range(1, position.stack_count):
            stack = get_stack(position, i)
            gap = i
            while gap > 0 and _comes_before(stack, get_stack(position, gap - 1)):
                set_stack(position, gap, get_stack(position, gap - 1))
                gap -= 1
            set_stack(position, gap, stack)
        _pack(position, stocks, keys[row])


@inlined
def _comes_before(stack: Stack, other: Stack) -> bool:
    if stack.height != other.height:
        return stack.height < other.height
    return bool(stack.cards < other.cards)


@inlined
def _unpack(key: Key, position: Position) -> Stocks:
    """Put the stacks of `key` into `position`, without their totals, and return its stocks."""
    position.pending = key.pending
    rest = key.cards
    for i in range(position.stack_count):
        height = int(np.int64(nth_card(np.uint64(key.heights), i)))
        position.stack_cards[i], rest = _split(rest, height)
        position.heights[i] = height
    placer_size = int(np.int64(key.placer_size))
    opponent_size = int(np.int64(key.opponent_size))
    placers_cards, rest = _split(rest, placer_size)
    return Stocks(Stock(placers_cards, placer_size), Stock(rest, opponent_size), 0.0)


@inlined
def _count_points(position: Position, key: Key, stocks: Stocks, in_pack: Array) -> None:
    """Complete an unpacked position with its stacks' totals and its unseen cards."""
    pack_size = stocks.placer.size + stocks.opponent.size
    for i in range(position.stack_count):
        pack_size += position.heights[i]
        position.totals[i] = 0
        for n in range(position.heights[i]):
            position.totals[i] += known_points(nth_card(position.stack_cards[i], n))

    for points in range(VALUES):
        position.unseen[points] = in_pack[points]
    for n in range(pack_size):
        card = nth_card(key.cards, n)
        if card != UNKNOWN_CODE:
            position.unseen[card] -= 1


@inlined
def _pack(position: Position, stocks: Stocks, key: Key) -> None:
    """Write the cards and the sizes of all the piles to `key`."""
    cards = NO_CARDS
    heights = NO_CARDS
    size = 0
    for i in range(position.stack_count):
        cards = concatenate(cards, size, position.stack_cards[i])
        heights = concatenate(heights, i, np.uint64(position.heights[i]))
        size += position.heights[i]
    cards = concatenate(cards, size, stocks.placer.cards)
    key.cards = concatenate(cards, size + stocks.placer.size, stocks.opponent.cards)
    key.heights = np.uint32(heights)
    key.placer_size = stocks.placer.size
    key.opponent_size = stocks.opponent.size


@inlined
def _split(cards: PackedCards, count: int) -> tuple[PackedCards, PackedCards]:
    """Return the first `count` cards, which must be fewer than 16, and the rest."""
    mask = unknown_cards(count)  # The code of an unknown card has all of its bits set.
    return cards & mask, cards >> np.uint64(BITS_PER_CARD * count)
