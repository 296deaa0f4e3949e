"""The features of the layout `value-1`: which rows of a value network a position makes active.

A position is the start of a turn. The placer's next cards are m1, m2..., and the other's o1, o2...

- For each stack and each of `SUMS`: its total with those cards added, and its height. All stacks
  share these rows. A card that is not known counts as the pack's mean, and has rows of its own.
- The pairs (m1, m2), (o1, o2) and (m1, o1).
- Each of the first six cards of each stock, and the size of each stock.
"""

import numpy as np

from splunk_agents.search.position import TOTALS, UNKNOWN, Number, Record, Sides, Stock
from splunk_env.recall import VALUES, pack_chances
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.support.compiling import inlined
from splunk_env.support.vectors import add, maximum, minimum, row, set_row

SUMS = ("", "m1", "o1", "m2", "o2", "m1 o1", "o1 m2", "m1 m2")
_SUMMED = ("m1", "m2", "o1", "o2")
_LANES = len(SUMS)

AHEAD = 6
"""How many cards of each stock have features."""
_NO_CARD = 14  # what lies past the end of a stock

# A total counts from 21 below the limit to 2 above it. Under a higher limit, heights are scaled.
_LEVELS, _HEIGHTS, _SIZES = 24, 9, 64
_PLANE = _LEVELS * _HEIGHTS
_FIRST_PAIR = 4 * _PLANE * _LANES  # four planes, by whether the cards and the base are known
_FIRST_CARD = _FIRST_PAIR + 3 * 256
_FIRST_SIZE = _FIRST_CARD + 2 * AHEAD * 16
BIAS = _FIRST_SIZE + 2 * _SIZES
"""The last row, which is always active."""

_OF_STOCKS = 3 + 2 * AHEAD + 2
MOST_ACTIVE = 8 * _LANES + _OF_STOCKS

ENCODER = np.dtype(
    [
        *[(name, "i2", (len(_SUMMED) * 16, _LANES)) for name in ("points", "planes")],
        ("by_row", "i2", (2 * TOTALS,)),
        ("by_height", "i2", (2 * LARGEST_PACK,)),
        ("active", "u2", (MOST_ACTIVE,)),
    ],
    align=True,
)
"""Tables of what each card, total and height adds to a row's number, and the rows last found."""


def encoder(rules: Rules) -> Record:
    """An `ENCODER` for positions under `rules`."""
    cards = np.arange(16)
    is_unknown = cards == UNKNOWN
    mean = np.rint(pack_chances(rules) @ np.arange(VALUES))
    points = np.where(is_unknown, mean, cards * (cards < VALUES))
    counts = np.array([[[card in each for each in SUMS]] for card in _SUMMED])  # [4, 1, lanes]
    heights = np.ceil(np.arange(2 * LARGEST_PACK) * 21 / max(rules.limit, 21))
    planes = counts * is_unknown[:, None] + 4 * np.arange(_LANES)

    made = np.zeros((), ENCODER)
    made["points"] = (counts * points[:, None] * _HEIGHTS).reshape(-1, _LANES)
    made["planes"] = (planes * _PLANE).reshape(-1, _LANES)
    made["by_row"] = (np.arange(2 * TOTALS) % TOTALS - rules.limit + 21) * _HEIGHTS
    made["by_height"] = np.minimum(heights, _HEIGHTS - 1)
    return made


@inlined
def encode(e: Record, p: Record, sides: Sides) -> int:
    """Write the active rows, all but `BIAS`, to the `ENCODER`'s `active`. Gives their number."""
    mine, theirs = _front(sides[0]), _front(sides[1])
    summed = mine & 255 | (theirs & 255) << 8
    points, planes = row(e.points, summed & 15), row(e.planes, summed & 15)
    for k in range(1, len(_SUMMED)):
        at = 16 * k + (summed >> 4 * k & 15)
        points, planes = add(points, row(e.points, at)), maximum(planes, row(e.planes, at))
    for s in range(p.stacks):
        levels = minimum(maximum(add(points, e.by_row[p.rows[s]]), 0), _PLANE - _HEIGHTS)
        rest = e.by_height[np.uint64(p.heights[s])] + 2 * _PLANE * (p.rows[s] >= TOTALS)
        set_row(e.active, s, add(add(levels, planes), rest))

    n = _LANES * p.stacks
    _put(e, n, _FIRST_PAIR + (mine & 255))
    _put(e, n + 1, _FIRST_PAIR + 256 + (theirs & 255))
    _put(e, n + 2, _FIRST_PAIR + 512 + (mine & 15) * 16 + (theirs & 15))
    _put(e, n + 3, _FIRST_SIZE + min(sides[0][1], _SIZES - 1))
    _put(e, n + 4, _FIRST_SIZE + _SIZES + min(sides[1][1], _SIZES - 1))
    for k in range(AHEAD):
        _put(e, n + 5 + 2 * k, _FIRST_CARD + 32 * k + (mine >> 4 * k & 15))
        _put(e, n + 6 + 2 * k, _FIRST_CARD + 32 * k + 16 + (theirs >> 4 * k & 15))
    return int(n + _OF_STOCKS)


@inlined
def _front(stock: Stock) -> Number:
    """A stock's first `AHEAD` cards, four bits each."""
    word, size = stock
    return (np.int64(word) | 0x111111 * _NO_CARD << 4 * min(size, AHEAD)) & 16**AHEAD - 1


@inlined
def _put(e: Record, place: Number, feature: Number) -> None:
    e.active[np.uint64(place)] = feature  # which spares Numba's test for a negative index
