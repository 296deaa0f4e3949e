"""The equations of the game, compiled. Values run from -1, a sure loss, to 1, a sure win.

Between turns, `waiting[board, x]` is the value for the player who does not place next and has
x cards; the placer has all that are not on the board. A placer who is left with x cards by a
card that makes a stack of height h has

    passed = waiting[rest + that stack, x]
    called = p * won[rest, x] + (1 - p) * lost[rest, x + h]

where p is the chance that the call goes the placer's way. The caller picks between the two, and
the placer picks the stack that is best on average over the card.
"""

import numpy as np

from splunk_agents.solver.model import TOO_TALL, Values
from splunk_env.support.compiling import kernel
from splunk_env.view import Ints


@kernel
def back_up(
    first: int,
    last: int,
    stocks: int,
    placer_calls: bool,
    kinds: Ints,
    rests: Ints,
    joined: Ints,
    heights: Ints,
    owed: Values,
    grown: Ints,
    weights: Values,
    won: Values,
    lost: Values,
    waiting: Values,
    scratch: Values,
) -> None:
    """Fill `waiting` for boards `first` to `last`, which leave `stocks` cards to the players.

    `grown` `[K, outcomes]` is the kind that each kind may grow into. `weights` `[K, outcomes, 3]`
    is the chance of that, then its parts in which a call goes for and against the placer.
    """
    best, mean, blended, shares = scratch[0], scratch[1], scratch[2], scratch[3]
    # Unsigned indices cannot wrap around, which lets the loops over x be vectorised.
    size = np.uint64((stocks + 6) // 8 * 8)
    for left in range(1, stocks - 1):
        shares[left] = (left - 1) / (stocks - 3) if stocks > 3 else 1
    for board in range(first, last):
        for x in range(size):
            best[x] = -1
        for stack in range(kinds.shape[1] if stocks > 1 else 0):
            kind, rest = kinds[board, stack], rests[board, stack]
            if stack and kind == kinds[board, stack - 1]:
                continue
            keeps, takes = won[rest], lost[rest, heights[kind] + 1 :]
            for x in range(size):
                mean[x] = 0
            for outcome in range(grown.shape[1]):
                chance, good = weights[kind, outcome, 0], weights[kind, outcome, 1]
                bad = weights[kind, outcome, 2]
                if chance == 0:
                    break
                if grown[kind, outcome] == TOO_TALL:
                    for x in range(size):
                        mean[x] += good * keeps[x] + bad * takes[x]
                    continue
                after = grown[kind, outcome]
                passed = waiting[joined[rest, after]]
                if heights[after] == heights[kind]:  # the card is spare, and may come back
                    due, one_more = owed[after], passed[1:]
                    for x in range(size):
                        share = due + shares[x] - due * shares[x]
                        blended[x] = passed[x] + share * (one_more[x] - passed[x])
                    blended[0] = 1
                    passed = blended
                if placer_calls:
                    for x in range(size):
                        mean[x] += max(chance * passed[x], good * keeps[x] + bad * takes[x])
                else:
                    for x in range(size):
                        mean[x] += min(chance * passed[x], good * keeps[x] + bad * takes[x])
            for x in range(size):
                best[x] = max(best[x], mean[x])
        if placer_calls:
            best[0] = 1  # the last card cannot be called
        waiting[board, 0] = 1
        for left in range(stocks - 1):
            waiting[board, stocks - 1 - left] = -best[left]


@kernel
def lay_bases(joined: Ints, bases: Ints, chances: Values, waiting: Values, won: Values) -> None:
    """Fill `won[rest, x]`: the winner of a call lays one of x cards as a base, and then waits."""
    for rest in range(len(won)):
        row = won[rest, 1:]
        row[:] = 0
        for base in range(len(bases)):
            laid, chance = waiting[joined[rest, bases[base]]], chances[base]
            for x in range(np.uint64(len(row))):
                row[x] += chance * laid[x]
        won[rest, 0] = 1


@kernel
def turn_round(stocks: Ints, won: Values, lost: Values) -> None:
    """Fill `lost` with `won` as the other player sees it. The two share `stocks[rest]` cards."""
    for rest in range(len(won)):
        for x in range(1, stocks[rest]):
            lost[rest, x] = -won[rest, stocks[rest] - x]
