"""The value network's forward pass, in fixed-point integers.

A network is one or more independent subnetworks, whose results are added. Each computes the
following, where `first`, `second`, `bias`, `skip` and `output` are its weights:

    hidden1 = relu(first[BIAS] + the sum of first[i] for each active feature i)  [128]
    hidden2 = relu(second @ hidden1 + bias)                                      [16]
    result  = skip @ hidden1 + output @ hidden2

Half of the active features depend only on the upcoming cards, and one search meets just a few dozen
sets of those. So, much as NNUE keeps an accumulator, the sum of their rows is cached.
"""

from typing import Annotated

import numpy as np

from splunk_agents.networks.value import (
    FIRST_SCALE,
    UPPER_SCALE,
    UPPER_SCALE_BITS,
    WIDTH,
    Subnetwork,
)
from splunk_agents.search.position.state import Position, Stocks
from splunk_agents.search.selective.encoder import (
    Encoder,
    encode_cards,
    encode_stacks_and_sizes,
    upcoming_cards,
)
from splunk_agents.search.selective.features import BIAS, CARD_FEATURES
from splunk_agents.search.selective.hashing import GOLDEN_RATIO, top_bits
from splunk_env.support.compiling import inlined
from splunk_env.support.structs import Array, Struct, Structs, array_of
from splunk_env.support.vectors import (
    Vector,
    add,
    dot,
    matrix_times_vector,
    maximum,
    row,
    set_row,
    shift_right,
)

_SLOT_BITS = 8
_SLOTS = 2**_SLOT_BITS
_CARDS_PER_OUTPUT_UNIT = 1 / (FIRST_SCALE * UPPER_SCALE)


class CardSums(Struct):
    """A hash table of first-layer sums over the bias and the features of the upcoming cards."""

    sums: Annotated[Array, array_of(np.int16, _SLOTS, WIDTH)]
    upcoming: Annotated[Array, array_of(np.int64, _SLOTS)]  # The cards that each sum is for.
    owners: Annotated[Array, array_of(np.int64, _SLOTS)]  # The subnetwork plus 1, or 0 if empty.


@inlined
def forward(
    subnetworks: Structs[Subnetwork],
    encoder: Encoder,
    card_sums: CardSums,
    position: Position,
    stocks: Stocks,
) -> float:
    """Return the network's output in cards: its correction to the placer's lead in material."""
    # The features of the cards follow these, and are encoded only if their sum is not cached.
    written = encode_stacks_and_sizes(encoder, position, stocks)
    upcoming = upcoming_cards(stocks)
    first_slot = top_bits(np.uint64(upcoming) * GOLDEN_RATIO, _SLOT_BITS)
    output = 0
    for i in range(len(subnetworks)):
        weights = subnetworks[i]

        # Step 1. Find the sum for the upcoming cards, or else compute it.
        slot = (first_slot + np.uint64(i)) % np.uint64(_SLOTS)
        if card_sums.upcoming[slot] != upcoming or card_sums.owners[slot] != i + 1:
            encode_cards(encoder, upcoming, written)
            bias = row(weights.first, BIAS)
            sums = add_rows(bias, weights.first, encoder.active, written, CARD_FEATURES)
            set_row(card_sums.sums, slot, sums)
            card_sums.upcoming[slot] = upcoming
            card_sums.owners[slot] = i + 1

        # Step 2. Add the rows for the stacks and the sizes, and run the upper layers.
        sums = add_rows(row(card_sums.sums, slot), weights.first, encoder.active, 0, written)
        hidden1 = maximum(sums, 0)
        # The shift brings the second layer back to the scale of the first.
        hidden2 = shift_right(second_layer(weights.second, weights.bias, hidden1), UPPER_SCALE_BITS)
        output += dot(hidden1, row(weights.skip, 0)) + dot(hidden2, row(weights.output, 0))
    return float(output * _CARDS_PER_OUTPUT_UNIT)


@inlined
def add_rows(sums: Vector, first_layer: Array, features: Array, start: int, count: int) -> Vector:
    """Add the rows of `count` features, from `features[start]` on. Training uses it on floats."""
    for i in range(start, start + count):
        sums = add(sums, row(first_layer, features[np.uint64(i)]))
    return sums


@inlined
def second_layer(matrix: Array, bias: Array, hidden1: Vector) -> Vector:
    """Return `relu(matrix @ hidden1 + bias)`. Training uses it on floats."""
    hidden2: Vector = maximum(add(matrix_times_vector(matrix, hidden1), row(bias, 0)), 0)
    return hidden2
