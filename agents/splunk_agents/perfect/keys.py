"""A position as a key of 16 bytes, and the conversions between keys and recall views.

A key lists all the cards of the pack, with the piles laid end to end: first the stacks, then the
placer's stock, and then the opponent's. A card that has not been seen has `UNKNOWN_CODE`. Which
values those cards can have follows from the known ones, so it is not stored.

In the shapes below, B is the number of keys, S is the number of stacks and N is the pack's size.
"""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from splunk_agents.search.position.packed_cards import (
    BITS_PER_CARD,
    CARD_CODES,
    PACKED_CAPACITY,
    UNKNOWN_CODE,
    PackedCards,
)
from splunk_env.cards import MOST_POINTS
from splunk_env.recall import UNSEEN, VALUES, Cards, Recall, pack_counts
from splunk_env.rules import Rules
from splunk_env.sampling import checked_batch
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError
from splunk_env.support.structs import Array, Int8, Struct, dtype_of
from splunk_env.view import NO_CARD, PLACING, Ints, View, pile_sizes

_FACTORIALS = np.array([math.factorial(n) for n in range(PACKED_CAPACITY + 1)])
_LOWEST_BIT_OF_EACH_CARD = np.uint64(0x1111_1111_1111_1111)


class Key(Struct):
    """One position. The fields leave no padding, so two keys can be compared as bytes.

    Saved best responses hold these bytes, so the layout must not change.
    """

    cards: PackedCards
    heights: np.uint32  # Four bits for each stack, packed in the same way as cards.
    placer_size: Int8
    opponent_size: Int8
    pending: Int8  # The stack that awaits a call or a pass, or `PLACING`.
    player: Int8  # Who acts, 0 or 1. `outcomes_of` updates it, but it changes no move.


Keys = Array
"""An array of `Key`s, `[B]`."""

KEY = dtype_of(Key)


def opening_keys(rules: Rules) -> Keys:
    """Return each position in which a game can start, once. Player 0 places first.

    There is one for each sequence of face-up bases, or just one if the bases are face down.
    """
    pack_size = len(rules.pack)
    cards = np.full((1, pack_size), UNSEEN, np.int8)
    if rules.bases == "up":
        for stack in range(rules.stacks):
            openings, points = _unseen_counts(cards, rules).nonzero()
            cards = cards[openings]
            cards[:, stack] = points

    keys = np.zeros(len(cards), KEY)
    keys["cards"] = _packed(cards)
    keys["heights"] = _packed(np.ones((1, rules.stacks), np.int8))
    keys["placer_size"] = keys["opponent_size"] = (pack_size - rules.stacks) // 2
    keys["pending"] = PLACING
    return keys


def count_unknown(keys: Keys) -> NDArray[np.uint8]:
    """Return how many cards of each position have not been seen, `[B]`."""
    # No known card is worth more than ten, so only an unknown one has both of its high bits set.
    cards = keys["cards"]
    unknown: NDArray[np.uint8] = np.bitwise_count(
        (cards >> 3) & (cards >> 2) & _LOWEST_BIT_OF_EACH_CARD
    )
    return unknown


def count_deals(keys: Keys, rules: Rules) -> NDArray[np.int64]:
    """Return in how many distinct ways each position's unseen cards can lie, `[B]`."""
    deals = np.ones(len(keys), np.int64)
    has_several = count_unknown(keys) > 1  # Most positions do not, so this saves time.
    unseen = _unseen_counts(_cards_of(keys.compress(has_several), rules), rules)
    deals[has_several] = _FACTORIALS[unseen.sum(axis=1)] // _FACTORIALS[unseen].prod(axis=1)
    return deals


def keys_of(view: View) -> Keys:
    """Return the key of each game in a recall view. Whoever acts is player 0.

    Any face-down card may be unknown, even one that a player who watched the game would know.

    Raises:
        InputError: If the view's table or its cards are impossible under its rules.
    """
    if len(view) == 0:
        return np.zeros(0, KEY)
    # A key has no turn cap, so `turns_left` is set to a value that always passes the check.
    view = checked_batch(replace(view, turns_left=np.zeros_like(view.turns_left)))
    recall = view.recall
    assert recall is not None
    rules = view.rules

    stocks = [recall.stock[:, None], recall.opponent_stock[:, None]]
    piles = np.concatenate([recall.stacks, *stocks], axis=1)
    sizes = pile_sizes(view)
    opponent_acts = _opponent_acts(view.pending, rules)
    _swap_stocks(piles, opponent_acts)
    _swap_stocks(sizes, opponent_acts)
    cards = piles[_is_in_pile(sizes, rules)].reshape(len(view), -1)
    _check_cards(cards, view, recall)

    keys = np.zeros(len(view), KEY)
    keys["cards"] = _packed(cards)
    keys["heights"] = _packed(view.heights)
    keys["placer_size"] = sizes[:, -2]
    keys["opponent_size"] = sizes[:, -1]
    keys["pending"] = view.pending
    return keys


def view_of(keys: Keys, rules: Rules) -> View:
    """Return the recall view of whoever acts in each position, with `turns_left` at its maximum."""
    cards = _cards_of(keys, rules)
    heights = _unpacked(keys["heights"], rules.stacks).astype(np.int32)
    sizes = np.column_stack([heights, keys["placer_size"], keys["opponent_size"]])
    piles = np.full((*sizes.shape, len(rules.pack)), UNSEEN, np.int8)
    piles[_is_in_pile(sizes, rules)] = cards.ravel()

    pending = keys["pending"].astype(np.int32)
    opponent_acts = _opponent_acts(pending, rules)
    _swap_stocks(piles, opponent_acts)
    _swap_stocks(sizes, opponent_acts)

    stacks = piles[:, :-2].copy()
    last_cards = np.take_along_axis(cards, heights.cumsum(axis=1) - 1, axis=1)
    tops = np.where(heights > _first_face_up(rules), last_cards, NO_CARD)
    return View(
        totals=_visible_totals(stacks, rules),
        tops=tops.astype(np.int32),
        heights=heights,
        stock=sizes[:, -2].copy(),
        opponent_stock=sizes[:, -1].copy(),
        pending=pending,
        turns_left=np.full(len(keys), rules.max_turns, np.int32),
        rules=rules,
        recall=Recall(
            stock=piles[:, -2].copy(),
            opponent_stock=piles[:, -1].copy(),
            stacks=stacks,
            unseen=_unseen_counts(cards, rules),
        ),
    )


def _check_cards(cards: Cards, view: View, recall: Recall) -> None:
    """Refuse `cards`, `[B, N]`, unless they agree with the pack and with the view's table."""
    rules = view.rules
    _refuse((cards < UNSEEN) | (cards > MOST_POINTS), "a card is not from -1 to 10")
    unseen = _unseen_counts(cards, rules)
    _refuse(unseen < 0, "it lists more cards of one value than the pack has")
    _refuse(unseen != recall.unseen, "`unseen` is not the rest of the pack")

    is_missing = _is_in_pile(view.heights, rules) & (recall.stacks == UNSEEN)
    _refuse(is_missing[:, :, _first_face_up(rules) :], "a card that lies face up is not known")
    totals = _visible_totals(recall.stacks, rules)
    _refuse(totals != view.totals, "a stack's total is not that of its cards")


def _refuse(is_wrong: Flags, reason: str) -> None:
    """Raise `InputError` for the first game that has any flag set in `is_wrong`, `[B, ...]`."""
    if is_wrong.any():
        raise InputError(
            f"game {is_wrong.nonzero()[0][0]}: this view cannot be solved, because {reason}; "
            "compare it with one from Game.view"
        )


def _unseen_counts(cards: Cards, rules: Rules) -> Ints:
    """Return how many cards of each value, `[B, 11]`, are missing from `cards`, `[B, N]`."""
    # One `bincount` serves all the games. Each has a bin for `UNSEEN`, and one for each value.
    games = len(cards)
    bins_per_game = VALUES + 1
    bins = np.arange(games)[:, None] * bins_per_game + (cards - UNSEEN)
    counts = np.bincount(bins.ravel(), minlength=games * bins_per_game)
    known = counts.reshape(games, bins_per_game)[:, 1:]
    unseen: Ints = (np.array(pack_counts(rules)) - known).astype(np.int32)
    return unseen


def _visible_totals(stacks: Cards, rules: Rules) -> Ints:
    """Return the points that lie face up, `[B, S]`, in `stacks`, `[B, S, N]`."""
    totals: Ints = np.maximum(stacks[:, :, _first_face_up(rules) :], 0).sum(axis=2, dtype=np.int32)
    return totals


def _first_face_up(rules: Rules) -> int:
    return 1 if rules.bases == "down" else 0


def _opponent_acts(pending: Ints, rules: Rules) -> Flags:
    """Return where the view belongs to the placer's opponent, `[B]`."""
    acts: Flags = (pending != PLACING) & (rules.caller == "opponent")
    return acts


def _swap_stocks(piles: Array, games: Flags) -> None:
    """In place, swap the last two piles of `piles`, `[B, S + 2, ...]`, in some of the games."""
    piles[games, -2:] = piles[games, -2:][:, ::-1]


def _is_in_pile(sizes: Ints, rules: Rules) -> Flags:
    """Return which of the N places in each pile hold a card, `[..., N]`."""
    return np.arange(len(rules.pack)) < sizes[..., None]


def _cards_of(keys: Keys, rules: Rules) -> Cards:
    """Return the points of each position's cards, `[B, N]`, with `UNSEEN` for an unknown one."""
    cards = _unpacked(keys["cards"], len(rules.pack))
    cards[cards == UNKNOWN_CODE] = UNSEEN
    return cards


def _packed(numbers: Array) -> NDArray[np.uint64]:
    """Pack the low four bits of each row of `numbers`, which turns `UNSEEN` into `UNKNOWN_CODE`."""
    codes = (numbers & (CARD_CODES - 1)).astype(np.uint64)
    packed: NDArray[np.uint64] = (codes << _shifts(numbers.shape[1])).sum(axis=1)
    return packed


def _unpacked(packed: Array, count: int) -> NDArray[np.int8]:
    """Return the first `count` four-bit numbers in each of `packed`, `[B, count]`."""
    numbers: NDArray[np.int8] = (packed[:, None] >> _shifts(count)).astype(np.int8)
    return numbers & (CARD_CODES - 1)


def _shifts(count: int) -> NDArray[np.uint64]:
    return np.arange(count, dtype=np.uint64) * np.uint64(BITS_PER_CARD)
