"""A fast, compiled version of `features.active_features`. Read that function first.

The features ask the same question for 16 different sums of upcoming cards: where would this stack
stand with those cards on it? The encoder gives each sum one *lane* of a 16-lane vector, so that one
instruction answers for all of them.

A feature's index is its block's start plus each coordinate times its stride. So the encoder looks
up those products in tables, which are made once for each set of rules, and adds them. In particular
it keeps every total multiplied by `_TOTAL_STRIDE`, and calls such a number *scaled*.

`row(array, i)` reads a vector from row `i` of an array, and `set_row` writes one. `row` reads as
many lanes as the array's last dimension has, so it reads the whole of a flat array. `set_row`
treats the array as rows that are as long as the vector that it is given.
"""

from functools import cache
from itertools import chain
from typing import Annotated

import numpy as np

from splunk_agents.search.position.packed_cards import BITS_PER_CARD, CARD_CODES, UNKNOWN_CODE
from splunk_agents.search.position.state import (
    TOTAL_CODES,
    UNKNOWN_BASE_OFFSET,
    Position,
    Stock,
    Stocks,
    lacks_base,
)
from splunk_agents.search.selective.features import (
    CARD_NAMES,
    CARD_PAIRS,
    CARDS,
    CARDS_AHEAD,
    COUNT_GROUPS,
    COUNT_LEVELS,
    COUNTS,
    LEVEL_AT_LIMIT,
    MAX_ACTIVE,
    NO_CARD_CODE,
    PAIRS,
    SIZE_LEVELS,
    SIZES,
    STACK_SUMS,
    STACKS,
    TALLEST,
    TALLEST_GROUPS,
    TOTAL_LEVELS,
    Block,
    cards_in,
    expected_points,
    expected_total,
    feature_index,
    height_level,
)
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Struct, array_of, first_struct, new_structs
from splunk_env.support.vectors import Vector, add, dot, maximum, minimum, multiply, row, set_row

UpcomingCards = int
"""The cards of `CARD_NAMES`, packed in that order: eight of the placer's, then eight others."""

# The sum of cards in each lane. The `STACK_SUMS` take the first lanes.
_LANE_SUMS = tuple(dict.fromkeys(chain(STACK_SUMS, *COUNT_GROUPS, *TALLEST_GROUPS)))
_LANES = len(_LANE_SUMS)
_STACK_LANES = len(STACK_SUMS)

# Compiled code cannot read strings or a `Block`, so these give the same facts as numbers.
_SUMMED_NAMES = ("m1", "m2", "m3", "o1", "o2", "o3")  # Only these cards appear in a sum.
_SUMMED_CARDS = np.array([CARD_NAMES.index(name) for name in _SUMMED_NAMES])
_PAIRED_CARDS = np.array([[CARD_NAMES.index(name) for name in pair] for pair in CARD_PAIRS])
_COUNT_GROUP_COUNT = len(COUNT_GROUPS)
_TALLEST_GROUP_COUNT = len(TALLEST_GROUPS)
_UPCOMING_COUNT = len(CARD_NAMES)

_LACKS_BASE_STRIDE = STACKS.stride(1)
_TOTAL_STRIDE = STACKS.stride(3)
_SCALED_LIMIT = LEVEL_AT_LIMIT * _TOTAL_STRIDE
_MAX_SCALED_LEVEL = (TOTAL_LEVELS - 1) * _TOTAL_STRIDE
_COUNTS_START = COUNTS.start
_COUNTS_STRIDE = COUNTS.stride(0)
_TALLEST_START = TALLEST.start
_TALLEST_STRIDE = TALLEST.stride(0)
_SIZES_START = SIZES.start
_CARDS_START = CARDS.start
_PAIRS_START = PAIRS.start

_BITS_PER_STOCK = BITS_PER_CARD * CARDS_AHEAD
_STOCK_MASK = 2**_BITS_PER_STOCK - 1
_EIGHT_MISSING_CARDS = 0x11111111 * NO_CARD_CODE


class Encoder(Struct):
    """The lookup tables for one set of rules, and the features that were last found."""

    # These two have a row for each code of each of the `_SUMMED_CARDS`. See `_card_row`.
    scaled_points: Annotated[Array, array_of(np.int16, len(_SUMMED_CARDS) * CARD_CODES, _LANES)]
    """What the card adds to each lane's sum, which is 0 if the sum does not include the card."""
    stack_starts: Annotated[
        Array, array_of(np.int16, len(_SUMMED_CARDS) * CARD_CODES, _STACK_LANES)
    ]
    """Where each stack lane starts in `STACKS`. It starts later if its card is unknown."""

    # These two hold each lane's stride in a group's feature, or 0 if the lane is not in the group.
    count_strides: Annotated[Array, array_of(np.int16, _COUNT_GROUP_COUNT, _LANES)]
    tallest_strides: Annotated[Array, array_of(np.int16, _TALLEST_GROUP_COUNT, _LANES)]

    scaled_levels: Annotated[Array, array_of(np.int16, TOTAL_CODES)]  # These are not yet clipped.
    height_levels: Annotated[Array, array_of(np.int16, 2 * LARGEST_PACK)]
    counts_safe_stacks: bool  # If the opponent is the caller, the counts are of stacks not over.

    scratch: Annotated[Array, array_of(np.int16, _LANES // _STACK_LANES, _STACK_LANES)]
    """Room for one 16-lane vector, which fills all four rows. Row 0 then holds its stack lanes."""
    active: Annotated[Array, array_of(np.uint16, MAX_ACTIVE)]
    """The output: the indices of the active features."""


@inlined
def upcoming_cards(stocks: Stocks) -> UpcomingCards:
    """Return the cards of both stocks that the network sees."""
    return _top_cards(stocks.placer) | (_top_cards(stocks.opponent) << _BITS_PER_STOCK)


@inlined
def encode_stacks_and_sizes(encoder: Encoder, position: Position, stocks: Stocks) -> int:
    """Write steps 1 to 3 of `active_features` to `encoder.active`, and return how many they are."""
    added, stack_starts = _sum_upcoming_cards(encoder, upcoming_cards(stocks))
    # Write all 16 lanes and read back the first four, which belong to the `STACK_SUMS`.
    set_row(encoder.scratch, 0, added)
    added_in_stack_lanes = row(encoder.scratch, 0)

    zeros = multiply(added, 0)
    counts = zeros
    tallest = zeros
    for i in range(position.stack_count):
        scaled_level = encoder.scaled_levels[position.total_codes[i]]
        height = encoder.height_levels[np.uint64(position.heights[i])]

        # Step 1. Write this stack's four features at once, to `active[4 * i : 4 * i + 4]`.
        levels = _clip(add(added_in_stack_lanes, scaled_level), 0, _MAX_SCALED_LEVEL)
        same_in_all_lanes = height + _LACKS_BASE_STRIDE * lacks_base(position, i)
        set_row(encoder.active, i, add(add(levels, stack_starts), same_in_all_lanes))

        # This is 1 in each lane whose sum takes the stack over the limit, and 0 in the others.
        goes_over = _clip(add(added, scaled_level - _SCALED_LIMIT), 0, 1)
        counts = add(counts, goes_over)
        tallest = maximum(tallest, multiply(goes_over, height))
    written = _STACK_LANES * position.stack_count

    # Step 2. A dot product with a group's strides picks out its lanes and gives its cell.
    if encoder.counts_safe_stacks:
        counts = add(multiply(counts, -1), position.stack_count)
    counts = minimum(counts, COUNT_LEVELS - 1)
    for group in range(_COUNT_GROUP_COUNT):
        cell = dot(counts, row(encoder.count_strides, group))
        written = _append(encoder, written, _COUNTS_START + group * _COUNTS_STRIDE + cell)
    for group in range(_TALLEST_GROUP_COUNT):
        cell = dot(tallest, row(encoder.tallest_strides, group))
        written = _append(encoder, written, _TALLEST_START + group * _TALLEST_STRIDE + cell)

    # Step 3. Add the stocks' sizes.
    placers_size = min(stocks.placer.size, SIZE_LEVELS - 1)
    opponents_size = min(stocks.opponent.size, SIZE_LEVELS - 1)
    written = _append(encoder, written, _SIZES_START + placers_size)
    return _append(encoder, written, _SIZES_START + SIZE_LEVELS + opponents_size)


@inlined
def encode_cards(encoder: Encoder, upcoming: UpcomingCards, written: int) -> int:
    """Write step 4 of `active_features` after `written` features, and return the new count."""
    for i in range(_UPCOMING_COUNT):
        written = _append(encoder, written, _CARDS_START + i * CARD_CODES + _code(upcoming, i))
    for i in range(len(_PAIRED_CARDS)):
        first = _code(upcoming, _PAIRED_CARDS[i, 0])
        second = _code(upcoming, _PAIRED_CARDS[i, 1])
        cell = (i * CARD_CODES + first) * CARD_CODES + second
        written = _append(encoder, written, _PAIRS_START + cell)
    return written


@inlined
def _sum_upcoming_cards(encoder: Encoder, upcoming: UpcomingCards) -> tuple[Vector, Vector]:
    """Return each lane's scaled sum of cards, and where each stack lane's features start."""
    added = row(encoder.scaled_points, _card_row(upcoming, 0))
    stack_starts = row(encoder.stack_starts, _card_row(upcoming, 0))
    for i in range(1, len(_SUMMED_CARDS)):
        card_row = _card_row(upcoming, i)
        added = add(added, row(encoder.scaled_points, card_row))
        # At most one card raises a lane's start, so the maximum picks it out.
        stack_starts = maximum(stack_starts, row(encoder.stack_starts, card_row))
    return added, stack_starts


@inlined
def _card_row(upcoming: UpcomingCards, i: int) -> int:
    """Return the tables' row for the code that summed card number `i` has."""
    return i * CARD_CODES + _code(upcoming, _SUMMED_CARDS[i])


@inlined
def _code(upcoming: UpcomingCards, i: int) -> int:
    """Return the code of the card `CARD_NAMES[i]`."""
    return (upcoming >> (BITS_PER_CARD * i)) & (CARD_CODES - 1)


@inlined
def _top_cards(stock: Stock) -> int:
    """Return a stock's first eight cards, padded with `NO_CARD_CODE`."""
    padding = _EIGHT_MISSING_CARDS << (BITS_PER_CARD * min(stock.size, CARDS_AHEAD))
    return int((np.int64(stock.cards) | padding) & _STOCK_MASK)


@inlined
def _clip(vector: Vector, low: int, high: int) -> Vector:
    clipped: Vector = minimum(maximum(vector, low), high)
    return clipped


@inlined
def _append(encoder: Encoder, written: int, feature: int) -> int:
    encoder.active[np.uint64(written)] = feature
    return written + 1


@cache
def encoder_for(rules: Rules) -> Array:
    """Return the `Encoder` for `rules`, in an array of one. It is shared, so copy it to use it."""
    encoders = new_structs(Encoder, 1)
    encoder = first_struct(Encoder, encoders)
    _fill_card_tables(encoder, rules)
    encoder.count_strides = _lane_strides(COUNTS, COUNT_GROUPS)
    encoder.tallest_strides = _lane_strides(TALLEST, TALLEST_GROUPS)
    for total_code in range(TOTAL_CODES):
        base_is_unknown, known_total = divmod(total_code, UNKNOWN_BASE_OFFSET)
        total = expected_total(rules, known_total, bool(base_is_unknown))
        encoder.scaled_levels[total_code] = (total - rules.limit + LEVEL_AT_LIMIT) * _TOTAL_STRIDE
    encoder.height_levels[:] = [height_level(rules, height) for height in range(2 * LARGEST_PACK)]
    encoder.counts_safe_stacks = rules.caller == "opponent"
    return encoders


def _fill_card_tables(encoder: Encoder, rules: Rules) -> None:
    scaled_points = [expected_points(rules, code) * _TOTAL_STRIDE for code in range(CARD_CODES)]
    for lane in range(_STACK_LANES):
        encoder.stack_starts[:, lane] = feature_index(STACKS, lane, 0, 0, 0, 0)
    for lane, card_sum in enumerate(_LANE_SUMS):
        for name in cards_in(card_sum):
            first_row = _SUMMED_NAMES.index(name) * CARD_CODES
            encoder.scaled_points[first_row : first_row + CARD_CODES, lane] = scaled_points
            if lane < _STACK_LANES:
                start_if_unknown = feature_index(STACKS, lane, 0, 1, 0, 0)
                encoder.stack_starts[first_row + UNKNOWN_CODE, lane] = start_if_unknown


def _lane_strides(block: Block, groups: tuple[tuple[str, ...], ...]) -> Array:
    """Return each lane's stride in each group's feature, `[groups, lanes]`."""
    strides = np.zeros((len(groups), _LANES), np.int16)
    for i, group in enumerate(groups):
        for axis, card_sum in enumerate(reversed(group), start=1):
            strides[i, _LANE_SUMS.index(card_sum)] = block.stride(axis)
    return strides
