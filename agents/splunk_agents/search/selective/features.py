"""The inputs of a value network: how a position becomes a list of active features.

The network's input is a long vector of small counts, nearly all 0, and a *feature* is an index into
it. A position is given as the list of its *active* features. An index may appear more than once, as
when two stacks are alike, and its weights then count that many times.

The features are grouped into blocks. Each block is a many-dimensional grid, and `feature_index`
turns a cell of a grid into its index. `active_features` lists the cells that a position activates.

This file is the definition, in plain Python. The search runs `encoder.py`, and a test checks that
the two agree. Saved networks name this layout `value-1`, so it must never change.

A position is always the start of a turn, from the placer's side. Upcoming cards have short names:
`m1` is "my" top card (the placer's), `m2` is the card below it, `o1` is the opponent's top card,
and so on. `m1+o1` means that both of those cards are put on the same stack. In such sums, an
unknown card or base counts as the pack's mean, rounded.

A total is given as a *level*, which is `total - limit + 21`, clipped to lie from 0 to 23. So the
network sees how far a stack is from the limit, whatever the limit is.

For example, take a stack of three known cards with a total of 19, a limit of 25, and a 7 as `m1`.
With `m1` added, the total is 26, whose level is 22. The stack's cell in the block `STACKS` is then
(1, 0, 0, 22, 3). The 1 says that `m1` was added, which is entry 1 of `STACK_SUMS`. The zeros say
that the base and the added card are known, and the 3 is the height without the added card.
The block starts at 0 and has the shape (4, 2, 2, 24, 9), so the index is 864 + 22 × 9 + 3 = 1065.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from splunk_agents.search.position.packed_cards import CARD_CODES, UNKNOWN_CODE
from splunk_agents.search.position.state import MAX_STACKS, MAX_TOTAL
from splunk_env.recall import VALUES, pack_chances
from splunk_env.rules import Rules

CARDS_AHEAD = 8
"""How many cards of each stock the network sees."""
CARD_NAMES = tuple(f"{side}{n + 1}" for side in "mo" for n in range(CARDS_AHEAD))
NO_CARD_CODE = 14
"""The code of an upcoming card that lies past the end of its stock."""

STACK_SUMS = ("", "m1", "o1", "m2")
"""Each stack is described four times: as it is, and with each of these cards added."""
COUNT_GROUPS = (
    ("m1", "o1", "m2", "o2"),
    ("m1", "m1+o1", "o1+m2", "m1+m2"),
    ("m2", "o2", "m3", "o3"),
    ("o1", "o1+o2", "m1+o2", "m2+o2"),
    ("m2", "o2+m3", "m1+o1+m2", "o1+m2+o2"),
)
"""Each sum gives a count: how many stacks would be over the limit with those cards added.

A group's four counts together pick one cell, so each group gives one feature. The sums are the ways
in which the next few cards can land on one stack, and so they show who can take a stack over first.

Under rules where the opponent is the caller, it counts the stacks that would not be over instead.
"""
TALLEST_GROUPS = (("m1", "o1", "m2"), ("o1", "m2", "o2"))
"""Each sum gives a height: that of the tallest stack that would be over the limit with it added.

A group's three heights together pick one cell. Unlike the counts, they do not depend on who calls.
"""
CARD_PAIRS = (
    ("m1", "m2"),
    ("m2", "m3"),
    ("m3", "m4"),
    ("o1", "o2"),
    ("o2", "o3"),
    ("o3", "o4"),
    ("m1", "o1"),
    ("m2", "o2"),
    ("m3", "o3"),
)
"""Each pair gives one feature: the codes of its two cards."""

# Each quantity is clipped to a number of levels, counted from 0.
TOTAL_LEVELS = 24  # A total runs from 21 below the limit to 2 above it.
LEVEL_AT_LIMIT = 21
HEIGHT_LEVELS = 9
COUNT_LEVELS = 5
SIZE_LEVELS = 64

_USUAL_LIMIT = 21


class Block(NamedTuple):
    """A grid of features, whose cells have consecutive indices in row-major order."""

    start: int
    shape: tuple[int, ...]

    @property
    def end(self) -> int:
        return self.start + math.prod(self.shape)

    def stride(self, axis: int) -> int:
        """Return how much a feature's index grows with one step along `axis`."""
        return math.prod(self.shape[axis + 1 :])


STACKS = Block(0, (len(STACK_SUMS), 2, 2, TOTAL_LEVELS, HEIGHT_LEVELS))
"""Indexed by: the card added, is the base unknown, is that card unknown, the total with that card,
and the height without it."""
COUNTS = Block(STACKS.end, (len(COUNT_GROUPS), *[COUNT_LEVELS] * 4))
"""Indexed by: the group, then its four counts in reverse order, so that the first has stride 1."""
TALLEST = Block(COUNTS.end, (len(TALLEST_GROUPS), *[HEIGHT_LEVELS] * 3))
"""Indexed by: the group, then its three heights in reverse order."""
SIZES = Block(TALLEST.end, (2, SIZE_LEVELS))
"""Indexed by: whose stock (0 is the placer's), its size."""
CARDS = Block(SIZES.end, (len(CARD_NAMES), CARD_CODES))
"""Indexed by: which upcoming card, its code."""
PAIRS = Block(CARDS.end, (len(CARD_PAIRS), CARD_CODES, CARD_CODES))
"""Indexed by: which pair, the code of its first card, the code of its second."""
BIAS = PAIRS.end
"""The last feature. It is always active, so lists of active features leave it out."""

CARD_FEATURES = len(CARD_NAMES) + len(CARD_PAIRS)
"""How many active features depend on the upcoming cards alone."""
MAX_ACTIVE = (
    MAX_STACKS * len(STACK_SUMS) + len(COUNT_GROUPS) + len(TALLEST_GROUPS) + 2 + CARD_FEATURES
)
"""How many features are active with the most stacks. With the usual four stacks, 50 are."""


class StackSummary(NamedTuple):
    """All that the network sees of one stack."""

    total: int  # The points that are known.
    height: int
    lacks_base: bool  # Whether the total leaves out a base that is unknown.


def feature_index(block: Block, *cell: int) -> int:
    """Return the index of the feature at one cell of a block."""
    return block.start + int(np.ravel_multi_index(cell, block.shape))


def active_features(
    rules: Rules,
    stacks: Sequence[StackSummary],
    placers_stock: Sequence[int],
    opponents_stock: Sequence[int],
) -> list[int]:
    """Return a position's active features. Each stock is a list of card codes, top card first."""
    upcoming = _upcoming(placers_stock) + _upcoming(opponents_stock)
    code_of = dict(zip(CARD_NAMES, upcoming, strict=True))

    def codes_in(card_sum: str) -> list[int]:
        return [code_of[name] for name in cards_in(card_sum)]

    def total_after(stack: StackSummary, card_sum: str) -> int:
        added = sum(expected_points(rules, code) for code in codes_in(card_sum))
        return expected_total(rules, stack.total, stack.lacks_base) + added

    def over_limit_after(card_sum: str) -> list[StackSummary]:
        return [stack for stack in stacks if total_after(stack, card_sum) > rules.limit]

    def count_level(card_sum: str) -> int:
        count = len(over_limit_after(card_sum))
        if rules.caller == "opponent":  # Going over then loses the stack, so count the safe ones.
            count = len(stacks) - count
        return min(count, COUNT_LEVELS - 1)

    def tallest_level(card_sum: str) -> int:
        tallest = max((stack.height for stack in over_limit_after(card_sum)), default=0)
        return height_level(rules, tallest)

    # 1. Each stack's total and height, now and after each of the next cards. All stacks share the
    # block, so their order does not matter, and two alike switch the same feature on twice.
    active = []
    for stack in stacks:
        height = height_level(rules, stack.height)
        for i, card_sum in enumerate(STACK_SUMS):
            card_is_unknown = UNKNOWN_CODE in codes_in(card_sum)
            total = _total_level(rules, total_after(stack, card_sum))
            active.append(
                feature_index(STACKS, i, stack.lacks_base, card_is_unknown, total, height)
            )

    # 2. How many stacks the coming cards would take over the limit, and how tall those are.
    for i, count_group in enumerate(COUNT_GROUPS):
        active.append(feature_index(COUNTS, i, *map(count_level, reversed(count_group))))
    for i, tallest_group in enumerate(TALLEST_GROUPS):
        active.append(feature_index(TALLEST, i, *map(tallest_level, reversed(tallest_group))))

    # 3. The size of each stock.
    for i, stock in enumerate((placers_stock, opponents_stock)):
        active.append(feature_index(SIZES, i, min(len(stock), SIZE_LEVELS - 1)))

    # 4. The upcoming cards, singly and in pairs. These are the `CARD_FEATURES`.
    for i, name in enumerate(CARD_NAMES):
        active.append(feature_index(CARDS, i, code_of[name]))
    for i, (first, second) in enumerate(CARD_PAIRS):
        active.append(feature_index(PAIRS, i, code_of[first], code_of[second]))
    return active


def cards_in(card_sum: str) -> list[str]:
    """Return the names of the cards in a sum such as `m1+o1`."""
    return card_sum.split("+") if card_sum else []


def expected_points(rules: Rules, code: int) -> int:
    """Return the points that a card with this code is taken to add to a stack."""
    if code == UNKNOWN_CODE:
        return int(np.rint(pack_chances(rules) @ np.arange(VALUES)))
    return code if code < VALUES else 0


def expected_total(rules: Rules, known_total: int, lacks_base: bool) -> int:
    """Return the total that a stack is taken to have."""
    base = expected_points(rules, UNKNOWN_CODE) if lacks_base else 0
    return min(known_total, MAX_TOTAL) + base


def height_level(rules: Rules, height: int) -> int:
    """Return a height's level. Stacks grow taller under a high limit, so heights are scaled."""
    scaled = math.ceil(height * _USUAL_LIMIT / max(rules.limit, _USUAL_LIMIT))
    return min(scaled, HEIGHT_LEVELS - 1)


def _total_level(rules: Rules, total: int) -> int:
    return min(max(total - rules.limit + LEVEL_AT_LIMIT, 0), TOTAL_LEVELS - 1)


def _upcoming(stock: Sequence[int]) -> list[int]:
    padded = [*stock, *[NO_CARD_CODE] * CARDS_AHEAD]
    return padded[:CARDS_AHEAD]
