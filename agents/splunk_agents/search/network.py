"""A value network's forward pass, in integers."""

import numpy as np

from splunk_agents.networks.value import (
    FIRST_SCALE,
    SECOND_BITS,
    SECOND_SCALE,
    WIDTH,
)
from splunk_agents.search.features import BIAS, OF_CARDS, encode_cards, encode_table, front
from splunk_agents.search.position import Number, Record, Sides
from splunk_env.support.compiling import inlined
from splunk_env.support.vectors import add, dot, dots, maximum, row, set_row, shifted

ODD = np.uint64(0x9E3779B97F4A7C15)
"""Multiplying by this mixes a key's bits into its highest."""

_SLOTS = 256
PARTIAL_SUMS = np.dtype(
    [("sums", "i2", (_SLOTS, WIDTH)), ("cards", "i8", (_SLOTS,)), ("owners", "i8", (_SLOTS,))],
    align=True,
)
"""Towers' sums over the rows of the stocks' cards, of which a search meets only a few dozen.

An owner is a tower's number plus 1. They must be cleared whenever the weights change.
"""

_CARDS_PER_STEP = 1 / (FIRST_SCALE * SECOND_SCALE)


@inlined
def with_rows(sums: Number, tower: Record, active: Record, start: Number, stop: Number) -> Number:
    """`sums` plus the first layer's rows `active[start:stop]`, of integers or of floats."""
    for i in range(start, stop):
        sums = add(sums, row(tower.first, active[np.uint64(i)]))
    return sums


@inlined
def second_layer(tower: Record, units: Number) -> Number:
    """The second layer's units, from the first's."""
    return maximum(add(dots(tower.second, units), row(tower.bias, 0)), 0)


@inlined
def forward(towers: Record, e: Record, kept: Record, p: Record, sides: Sides) -> float:
    """What the network adds to the placer's lead, in cards. `kept` is its `PARTIAL_SUMS`."""
    count, cards, total = encode_table(e, p, sides), front(sides), 0
    for t in range(len(towers)):
        tower = towers[t]
        slot = (np.uint64(cards) * ODD >> np.uint64(56)) + np.uint64(t) & np.uint64(_SLOTS - 1)
        if kept.cards[slot] != cards or kept.owners[slot] != t + 1:
            encode_cards(e, cards, count)
            sums = with_rows(row(tower.first, BIAS), tower, e.active, count, count + OF_CARDS)
            set_row(kept.sums, slot, sums)
            kept.cards[slot], kept.owners[slot] = cards, t + 1
        units = maximum(with_rows(row(kept.sums, slot), tower, e.active, 0, count), 0)
        upper = shifted(second_layer(tower, units), SECOND_BITS)
        total += dot(units, row(tower.skip, 0)) + dot(upper, row(tower.output, 0))
    return float(total * _CARDS_PER_STEP)
