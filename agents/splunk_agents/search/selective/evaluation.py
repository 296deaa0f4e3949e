"""The static evaluation of `td`: the lead in material plus the network's output, in cards.

A transposition table caches the network's output. An entry also has room for two hints on move
ordering, which the search fills in. It holds no searched values, so the search never cuts a line
short because of it.

The table's key covers only what the network reads: the upcoming cards, the stocks' sizes, and each
stack's total and height. An evaluation that reads more would need a new key.
"""

from typing import Annotated

import numpy as np

from splunk_agents.networks.value import Subnetwork
from splunk_agents.search.position.packed_cards import CARD_CODES
from splunk_agents.search.position.state import Position, Stocks
from splunk_agents.search.selective.encoder import Encoder, upcoming_cards
from splunk_agents.search.selective.forward import CardSums, forward
from splunk_agents.search.selective.hashing import GOLDEN_RATIO, mixed, top_bits
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Float32, Int8, Struct, Structs, UInt8, array_of

_SLOT_BITS = 12
_NO_STACK = -1
_MIN_GAP_TO_WIN = 0.125  # An estimate stays this many cards short of a win or a loss.


class TableEntry(Struct):
    """What the transposition table remembers about a position at the start of a turn."""

    key: np.uint64
    network_output: Float32
    best_stack: Int8  # The best placement when the position was last searched, or -1.
    dishonest_stacks: UInt8
    """Bit i is set if, after a placement on stack i, the honest call or pass was the worse one."""


class Evaluator(Struct):
    """The evaluation's tables and caches."""

    card_sums: CardSums  # This comes first, so that its rows start on cache lines.
    encoder: Encoder
    card_weights: Annotated[Array, array_of(np.float64, CARD_CODES)]
    win_value: float  # What a win is worth in cards, which is the size of the pack.
    forward_passes: int  # A count for benchmarks.
    salt: np.uint64  # This is part of every key, so changing it empties the table.
    table: Annotated[Structs[TableEntry], array_of(TableEntry, 2**_SLOT_BITS)]


@inlined
def evaluate(
    evaluator: Evaluator, subnetworks: Structs[Subnetwork], position: Position, stocks: Stocks
) -> tuple[float, np.uint64]:
    """Return the placer's value at the start of a turn, and the position's slot in the table."""
    key = _position_key(position, stocks)
    slot = top_bits(key, _SLOT_BITS)
    entry = evaluator.table[slot]
    salted_key = key ^ evaluator.salt
    if entry.key != salted_key:
        evaluator.forward_passes += 1
        entry.network_output = forward(
            subnetworks, evaluator.encoder, evaluator.card_sums, position, stocks
        )
        entry.key = salted_key
        entry.best_stack = _NO_STACK
        entry.dishonest_stacks = 0
    max_value = evaluator.win_value - _MIN_GAP_TO_WIN
    value = max(min(stocks.lead + entry.network_output, max_value), -max_value)
    return value, slot


@inlined
def clear_table(evaluator: Evaluator) -> None:
    """Forget every position, so that no decision depends on the ones before it."""
    evaluator.salt += GOLDEN_RATIO


def clear_card_sums(evaluator: Evaluator) -> None:
    """Forget the cached first-layer sums. Call this whenever the network's weights change."""
    evaluator.card_sums.owners[:] = 0


@inlined
def _position_key(position: Position, stocks: Stocks) -> np.uint64:
    """Hash what the network reads. A size and a total code each fit in eight bits."""
    sizes = np.uint64(stocks.placer.size | (stocks.opponent.size << 8))
    key = mixed(np.uint64(upcoming_cards(stocks))) ^ sizes
    for i in range(position.stack_count):
        key = mixed(key) ^ position.total_codes[i] ^ np.uint64(position.heights[i] << 8)
    return key * GOLDEN_RATIO
