"""The Bellman equations of the game, compiled with Numba.

There are three tables of values. In each, x is the size of the stock of the player whose value it
is, and the other player holds all the cards that are left over. `boards.py` defines the rows.

    waiting[board, x]  Between turns, for the player who does not place next.
    won[rest, x]       For a placer whose opponent has just picked up the stack that was called.
    lost[rest, x]      For a placer who has just picked it up. Its cards are included in x.

**A turn.** The placer chooses a stack, a random card turns it into `stack'` of height h, and the
placer is left with x cards. Let p be the probability that a call would go the placer's way. Then
the placer's values after a pass and after a call are

    passed = waiting[rest + stack', x]
    called = p * won[rest, x] + (1 - p) * lost[rest, x + h]

The caller chooses between the two. Suppose that the placer calls, and that the stocks held n cards
before the turn. The game is zero-sum, so the waiting player's value is minus the placer's:

    waiting[board, n - 1 - x] = -max over stacks of E over cards [max(passed, called)]

If the opponent calls, the inner max is a min. The recursion ends when a stock is empty, which wins:
`waiting[board, 0] = won[rest, 0] = 1`. This is `back_up`.

**After a call.** The winner lays a new base and then waits, so

    won[rest, x]  = E over bases [waiting[rest + base, x - 1]]
    lost[rest, x] = -won[rest, m - x], where the stocks hold m cards in all

These are `lay_bases` and `negate_for_loser`. Under the rule `after_call="empty"` no base is laid,
and the placer waits next whoever won, so both tables equal `waiting[rest + empty stack, x]`.

A board's equations are the same for every x. So the innermost loops run over x, along a row of the
table, and the compiler turns them into vector instructions.
"""

from typing import NamedTuple

import numpy as np

from splunk_agents.solver.model import SIMD_LANES, TOO_TALL, Values
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import Ints

SCRATCH_ROWS = 4
"""The number of working rows that `back_up` needs."""


class Dynamics(NamedTuple):
    """How a card changes a board, as arrays that compiled code can read.

    The last four arrays list each kind's transitions, and are padded with probabilities of 0.

    Attributes:
        placer_calls: Whether the placer is the one who calls or passes.
        board_kinds: `Boards.kinds`, `[boards, S]`.
        board_rests: `Boards.rests`, `[boards, S]`.
        board_of: The board that each rest makes with one more stack, `[rests, K]`.
        heights: The height of each kind, `[K]`.
        owed_shares: `Model.owed_shares` for the total of each kind, `[K]`.
        next_kinds: The kind that a transition leads to, or `TOO_TALL`, `[K, transitions]`.
        probabilities: The probability of the transition, `[K, transitions]`.
        win_weights: That probability times p, `[K, transitions]`.
        loss_weights: That probability times 1 - p, `[K, transitions]`.
    """

    placer_calls: bool
    board_kinds: Ints
    board_rests: Ints
    board_of: Ints
    heights: Ints
    owed_shares: Values
    next_kinds: Ints
    probabilities: Values
    win_weights: Values
    loss_weights: Values


class ValueTables(NamedTuple):
    """The three tables of values: `waiting` is `[boards, row]`, and the others `[rests, row]`."""

    waiting: Values
    won: Values
    lost: Values


class _Rows(NamedTuple):
    """The working rows of `back_up`, each indexed by x, the placer's stock after placing.

    Attributes:
        num_vectors: How many SIMD vectors cover every x that can occur.
        best: The placer's value for the best stack so far.
        expected: The placer's value for the current stack, summed over the cards so far.
        passed: The value of a pass when the stack is cut down, which leaves one card spare.
        placer_shares: The placer's share of a spare card that is divided in proportion to stocks.
    """

    num_vectors: int
    best: Values
    expected: Values
    passed: Values
    placer_shares: Values


@kernel
def back_up(
    dynamics: Dynamics, tables: ValueTables, start: int, stop: int, in_stocks: int, scratch: Values
) -> None:
    """Apply the equation of a turn to some boards, and write their rows of `tables.waiting`.

    Args:
        dynamics: The transitions of the game.
        tables: The values. Rows of `waiting` for boards of higher levels must be up to date.
        start: The first board.
        stop: The board after the last. All these boards must have the same level.
        in_stocks: n, the number of cards that each of these boards leaves in the stocks.
        scratch: Zeros to work in, `[SCRATCH_ROWS, row]`.
    """
    num_sizes = in_stocks - 1  # x runs from 0 to n - 2, because the waiting player has a card.
    num_vectors = (num_sizes + SIMD_LANES - 1) // SIMD_LANES
    rows = _Rows(num_vectors, scratch[0], scratch[1], scratch[2], scratch[3])
    for x in range(1, num_sizes):
        # Each player's last card is left out of the proportion, so that it stays the last.
        rows.placer_shares[x] = (x - 1) / (in_stocks - 3) if in_stocks > 3 else 1

    for board in range(start, stop):
        if num_sizes > 0:  # Otherwise one stock is empty, and the game is over.
            _value_best_stack(dynamics, tables, board, rows)
        tables.waiting[board, 0] = 1
        for x in range(num_sizes):
            tables.waiting[board, in_stocks - 1 - x] = -rows.best[x]


@inlined
def _value_best_stack(dynamics: Dynamics, tables: ValueTables, board: int, rows: _Rows) -> None:
    """Fill `rows.best` with the placer's value: the maximum over the stacks of `board`."""
    length = _padded_length(rows)
    best = rows.best
    for x in range(length):
        best[x] = -1
    for stack in range(dynamics.board_kinds.shape[1]):
        kind = dynamics.board_kinds[board, stack]
        if stack > 0 and kind == dynamics.board_kinds[board, stack - 1]:
            continue  # Stacks of one kind have the same value.
        _value_stack(dynamics, tables, dynamics.board_rests[board, stack], kind, rows)
        for x in range(length):
            best[x] = max(best[x], rows.expected[x])
    if dynamics.placer_calls:
        best[0] = 1  # Placing the last card wins at once.


@inlined
def _value_stack(
    dynamics: Dynamics, tables: ValueTables, rest: int, kind: int, rows: _Rows
) -> None:
    """Fill `rows.expected` with the value of placing on one stack: the expectation over cards."""
    height = dynamics.heights[kind]
    won = tables.won[rest]
    lost = tables.lost[rest, height + 1 :]  # The shift is h: the stack with the new card on it.
    length = _padded_length(rows)
    expected = rows.expected
    for x in range(length):
        expected[x] = 0

    for transition in range(dynamics.next_kinds.shape[1]):
        probability = dynamics.probabilities[kind, transition]
        if probability == 0:
            break
        next_kind = dynamics.next_kinds[kind, transition]
        win_weight = dynamics.win_weights[kind, transition]
        loss_weight = dynamics.loss_weights[kind, transition]

        if next_kind == TOO_TALL:  # The model forces a call.
            for x in range(length):
                expected[x] += win_weight * won[x] + loss_weight * lost[x]
            continue

        passed = tables.waiting[dynamics.board_of[rest, next_kind]]
        if dynamics.heights[next_kind] == height:  # It has not grown, so it was cut down.
            _value_pass_with_spare_card(passed, dynamics.owed_shares[next_kind], rows)
            passed = rows.passed

        # The weights include the card's probability, so `called` is already multiplied by it.
        if dynamics.placer_calls:
            for x in range(length):
                called = win_weight * won[x] + loss_weight * lost[x]
                expected[x] += max(probability * passed[x], called)
        else:
            for x in range(length):
                called = win_weight * won[x] + loss_weight * lost[x]
                expected[x] += min(probability * passed[x], called)


@inlined
def _value_pass_with_spare_card(waiting: Values, owed_share: float, rows: _Rows) -> None:
    """Fill `rows.passed` for a stack that is cut down, so that one card goes back to the stocks.

    The placer gets a share of that card: what is owed, and a proportion of the remainder. So the
    value is interpolated between the entries of the row `waiting` for x and for x + 1 cards.
    """
    with_card = waiting[1:]
    for x in range(_padded_length(rows)):
        proportion = rows.placer_shares[x]
        share = owed_share + proportion - owed_share * proportion
        rows.passed[x] = waiting[x] + share * (with_card[x] - waiting[x])
    rows.passed[0] = 1  # A placer whose last card is passed has won, and gets nothing back.


@inlined
def _padded_length(rows: _Rows) -> np.uint64:
    """The number of entries that a loop over x computes.

    The compiler makes the fastest loop if it can see that this is a whole number of vectors, and
    that no index is negative. That is why each function works it out, and why it is unsigned.
    """
    return np.uint64(rows.num_vectors * SIMD_LANES)


@kernel
def lay_bases(
    board_of: Ints, base_kinds: Ints, base_probabilities: Values, waiting: Values, won: Values
) -> None:
    """Fill `won` from `waiting`: the winner of a call lays a random base, and then waits.

    Args:
        board_of: The board that each rest makes with one more stack, `[rests, K]`.
        base_kinds: The kinds of stack that a base can make, `[bases]`.
        base_probabilities: The probability of each of those, `[bases]`.
        waiting: The table to read, `[boards, row]`.
        won: The table to write, `[rests, row]`.
    """
    for rest in range(len(won)):
        won[rest, 0] = 1
        after_laying = won[rest, 1:]  # This is indexed by the stock that is left, x - 1.
        after_laying[:] = 0
        for base in range(len(base_kinds)):
            with_base = waiting[board_of[rest, base_kinds[base]]]
            probability = base_probabilities[base]
            for left in range(np.uint64(len(after_laying))):
                after_laying[left] += probability * with_base[left]


@kernel
def negate_for_loser(in_stocks: Ints, won: Values, lost: Values) -> None:
    """Fill `lost` with `won` as the other player sees it.

    `in_stocks`, `[rests]`, is m: the number of cards that each rest leaves in the two stocks.
    """
    for rest in range(len(won)):
        for x in range(1, in_stocks[rest]):
            lost[rest, x] = -won[rest, in_stocks[rest] - x]
