"""The features of the layout `value-1`: which rows of a value network a position makes active.

A position is the start of a turn. The placer's next cards are m1, m2..., and the other's o1, o2...
A card or a base that is not known counts as the pack's mean.

- For each stack: its height, with its total as it is and with each of m1, o1 and m2 added. All
  stacks share these rows, and what is not known has rows of its own.
- For each of `COUNTS`: how many stacks each of those sums of cards would take over the limit.
- For each of `PRIZES`: how tall the tallest of those stacks is.
- The size of each stock.
- Each of the first eight cards of each stock, and each of `PAIRS`. These depend on no stack, so a
  search adds them up once for many positions.
"""

from functools import cache
from itertools import chain

import numpy as np

from splunk_agents.search.position import TOTALS, UNKNOWN, Number, Record, Sides, Stock
from splunk_env.recall import VALUES, pack_chances
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.support.compiling import inlined
from splunk_env.support.vectors import add, dot, maximum, minimum, multiply, row, set_row

COUNTS = (
    ("m1", "o1", "m2", "o2"),
    ("m1", "m1+o1", "o1+m2", "m1+m2"),
    ("m2", "o2", "m3", "o3"),
    ("o1", "o1+o2", "m1+o2", "m2+o2"),
    ("m2", "o2+m3", "m1+o1+m2", "o1+m2+o2"),
)
PRIZES = (("m1", "o1", "m2"), ("o1", "m2", "o2"))
PAIRS = "m1 m2, m2 m3, m3 m4, o1 o2, o2 o3, o3 o4, m1 o1, m2 o2, m3 o3"

_AHEAD = 8
_CARDS = [f"{side}{k + 1}" for side in "mo" for k in range(_AHEAD)]  # as `front` has them
_SUMMED = np.array([_CARDS.index(card) for card in ("m1", "m2", "m3", "o1", "o2", "o3")])
_PAIRED = np.array([[_CARDS.index(card) for card in pair.split()] for pair in PAIRS.split(",")])
_SUMS = list(dict.fromkeys(["", *chain(*COUNTS)]))  # a lane of a vector each
_LANES, _PER_STACK = len(_SUMS), 4
_NO_CARD = 14  # what lies past the end of a stock

# A total counts from 21 below the limit to 2 above it. Under a higher limit, heights are scaled.
_LEVELS, _HEIGHTS, _MOST_COUNTED, _SIZES = 24, 9, 4, 64
_PLANE, _AT_LIMIT = _LEVELS * _HEIGHTS, 21 * _HEIGHTS
_COUNT_ROWS, _PRIZE_ROWS = (_MOST_COUNTED + 1) ** 4, _HEIGHTS**3
_COUNTED, _PRIZED = len(COUNTS), len(PRIZES)

_FIRST_COUNT = 4 * _PLANE * _PER_STACK  # four planes, by whether the card and the base are known
_FIRST_PRIZE = _FIRST_COUNT + _COUNTED * _COUNT_ROWS
_FIRST_SIZE = _FIRST_PRIZE + _PRIZED * _PRIZE_ROWS
_FIRST_CARD = _FIRST_SIZE + 2 * _SIZES
_FIRST_PAIR = _FIRST_CARD + len(_CARDS) * 16
BIAS = _FIRST_PAIR + len(_PAIRED) * 256
"""The last row, which is always active."""

OF_CARDS = len(_CARDS) + len(_PAIRED)
"""How many of the active rows depend on the stocks' cards alone."""
MOST_ACTIVE = 8 * _PER_STACK + _COUNTED + _PRIZED + 2 + OF_CARDS

ENCODER = np.dtype(
    [
        ("points", "i2", (len(_SUMMED) * 16, _LANES)),
        ("planes", "i2", (len(_SUMMED) * 16, _PER_STACK)),
        ("digits", "i2", (_COUNTED + _PRIZED, _LANES)),  # what each lane is worth in a row's number
        ("by_row", "i2", (2 * TOTALS,)),
        ("by_height", "i2", (2 * LARGEST_PACK,)),
        ("counts_fits", "?"),  # where a stack that goes over is the placer's loss
        ("lanes", "i2", (_LANES // _PER_STACK, _PER_STACK)),  # scratch
        ("active", "u2", (MOST_ACTIVE,)),
    ],
    align=True,
)
"""Tables of what each card, total and height adds to a row's number, and the rows last found."""


@cache
def encoder(rules: Rules) -> Record:
    """An `ENCODER` for positions under `rules`."""
    cards, rows = np.arange(16), np.arange(2 * TOTALS)
    is_unknown = cards == UNKNOWN
    mean = np.rint(pack_chances(rules) @ np.arange(VALUES))
    points = np.where(is_unknown, mean, cards * (cards < VALUES))
    is_in = np.array([[[_CARDS[k] in each for each in _SUMS]] for k in _SUMMED])  # [6, 1, lanes]
    planes = is_in[..., :_PER_STACK] * is_unknown[:, None] + 4 * np.arange(_PER_STACK)
    heights = np.ceil(np.arange(2 * LARGEST_PACK) * 21 / max(rules.limit, 21))

    made = np.zeros((), ENCODER)
    made["points"] = (is_in * points[:, None] * _HEIGHTS).reshape(-1, _LANES)
    made["planes"] = (planes * _PLANE).reshape(-1, _PER_STACK)
    for digits, sums in zip(made["digits"], COUNTS + PRIZES, strict=True):
        base = _HEIGHTS if sums in PRIZES else _MOST_COUNTED + 1
        digits[[_SUMS.index(each) for each in sums]] = base ** np.arange(len(sums))
    made["by_row"] = (rows % TOTALS + mean * (rows >= TOTALS) - rules.limit) * _HEIGHTS + _AT_LIMIT
    made["by_height"] = np.minimum(heights, _HEIGHTS - 1)
    made["counts_fits"] = rules.caller == "opponent"
    return made


@inlined
def front(sides: Sides) -> Number:
    """The first eight cards of the placer's stock and then of the other's, four bits each."""
    return _first_cards(sides[0]) | _first_cards(sides[1]) << 4 * _AHEAD


@inlined
def encode_table(e: Record, p: Record, sides: Sides) -> int:
    """Write the rows that depend on the stacks and the sizes to `e.active`. Gives their number."""
    cards = front(sides)
    points, planes = row(e.points, _card(cards, 0)), row(e.planes, _card(cards, 0))
    for k in range(1, len(_SUMMED)):
        at = 16 * k + _card(cards, _SUMMED[k])
        points, planes = add(points, row(e.points, at)), maximum(planes, row(e.planes, at))
    set_row(e.lanes, 0, points)
    first_lanes = row(e.lanes, 0)

    counts = prizes = multiply(points, 0)
    for s in range(p.stacks):
        level, height = e.by_row[p.rows[s]], e.by_height[np.uint64(p.heights[s])]
        over = minimum(maximum(add(points, level - _AT_LIMIT), 0), 1)
        counts, prizes = add(counts, over), maximum(prizes, multiply(over, height))
        levels = minimum(maximum(add(first_lanes, level), 0), _PLANE - _HEIGHTS)
        rest = height + 2 * _PLANE * (p.rows[s] >= TOTALS)
        set_row(e.active, s, add(add(levels, planes), rest))
    if e.counts_fits:
        counts = add(multiply(counts, -1), p.stacks)

    counts, n = minimum(counts, _MOST_COUNTED), _PER_STACK * p.stacks
    for k in range(_COUNTED):
        _put(e, n + k, _FIRST_COUNT + k * _COUNT_ROWS + dot(counts, row(e.digits, k)))
    n += _COUNTED
    for k in range(_PRIZED):
        _put(e, n + k, _FIRST_PRIZE + k * _PRIZE_ROWS + dot(prizes, row(e.digits, _COUNTED + k)))
    n += _PRIZED
    _put(e, n, _FIRST_SIZE + min(sides[0][1], _SIZES - 1))
    _put(e, n + 1, _FIRST_SIZE + _SIZES + min(sides[1][1], _SIZES - 1))
    return int(n + 2)


@inlined
def encode_cards(e: Record, cards: Number, start: Number) -> None:
    """Write the `OF_CARDS` rows of a `front` to `e.active`, from `start` on."""
    for k in range(2 * _AHEAD):
        _put(e, start + k, _FIRST_CARD + 16 * k + _card(cards, k))
    for k in range(len(_PAIRED)):
        pair = 16 * _card(cards, _PAIRED[k, 0]) + _card(cards, _PAIRED[k, 1])
        _put(e, start + 2 * _AHEAD + k, _FIRST_PAIR + 256 * k + pair)


@inlined
def _first_cards(stock: Stock) -> Number:
    word, size = stock
    return (np.int64(word) | 0x11111111 * _NO_CARD << 4 * min(size, _AHEAD)) & 16**_AHEAD - 1


@inlined
def _card(cards: Number, k: Number) -> Number:
    return cards >> 4 * k & 15


@inlined
def _put(e: Record, place: Number, feature: Number) -> None:
    e.active[np.uint64(place)] = feature  # which spares Numba's test for a negative index
