"""A pile of cards packed into one 64-bit integer, so that turning a card is a shift.

Each card is a four-bit *code*: its points, from 0 to 10, or `UNKNOWN_CODE`. The lowest four bits
hold the first card, which is the top of a stock or the base of a stack. For example, 0xF3A is a
ten, then a three, then an unknown card. Bits past the end of the pile are zero.

Only a pile's first `PACKED_CAPACITY` cards fit, and any later card reads as 0. The pile's true size
is kept beside it, and `options.MAX_DEPTH` stops a search before it would play such a card.
"""

import numpy as np

from splunk_env.support.compiling import inlined

PackedCards = np.uint64
CardCode = np.uint64

BITS_PER_CARD = 4
CARD_CODES = 1 << BITS_PER_CARD
"""The length of a table that is indexed by a card's code."""
PACKED_CAPACITY = 64 // BITS_PER_CARD

UNKNOWN_CODE = 15
"""The code of a card that the players have not seen."""

NO_CARDS = np.uint64(0)
"""An empty pile."""

_CODE_MASK = np.uint64(CARD_CODES - 1)
_ALL_UNKNOWN = np.uint64(2**64 - 1)


@inlined
def first_card(cards: PackedCards) -> CardCode:
    """Return the top card of a stock, or the base of a stack."""
    return cards & _CODE_MASK


@inlined
def nth_card(cards: PackedCards, n: int) -> CardCode:
    """Return the card that has `n` cards before it."""
    return (cards >> np.uint64(BITS_PER_CARD * n)) & _CODE_MASK


@inlined
def without_first_card(cards: PackedCards) -> PackedCards:
    return cards >> np.uint64(BITS_PER_CARD)


@inlined
def with_card_in_front(cards: PackedCards, card: CardCode) -> PackedCards:
    return (cards << np.uint64(BITS_PER_CARD)) | card


@inlined
def with_first_card_known(cards: PackedCards, points: int) -> PackedCards:
    """Replace the first card, which must be unknown, with a card worth `points`."""
    return cards ^ np.uint64(UNKNOWN_CODE ^ points)


@inlined
def concatenate(cards: PackedCards, size: int, more: PackedCards) -> PackedCards:
    """Put `more` after a pile of `size` cards, dropping whatever does not fit."""
    if size >= PACKED_CAPACITY:
        return cards
    return cards | (more << np.uint64(BITS_PER_CARD * size))


@inlined
def unknown_cards(count: int) -> PackedCards:
    """Return a pile of `count` unknown cards."""
    past_the_end = concatenate(NO_CARDS, count, _ALL_UNKNOWN)
    return ~past_the_end


@inlined
def known_points(card: CardCode) -> int:
    """Return what a card adds to a stack's total. An unknown card adds nothing."""
    return 0 if card == UNKNOWN_CODE else int(np.int64(card))
