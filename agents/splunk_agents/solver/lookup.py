"""From real positions to the table, compiled. Values run from -1 to 1, as in `equations.py`.

The action itself is played out on the real stacks and stocks, and only what follows is looked up.
A stack taller than the model's is cut down there, and its spare cards go to the stocks just as
they do in the model.
"""

from typing import NamedTuple

from splunk_agents.solver.model import Chances, Values
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import PLACING, Ints

# When a stock is this small, sharing out spare cards could change who wins. So the turn after a
# pass is then played out on the real stacks too.
_LAST_CARDS = 2


class Lookup(NamedTuple):
    """A `Solution` and its `Model`, as compiled code takes them.

    `starts` `[S]` is the row of `joined` at which the sets of n stacks start. The last three fields
    come from a `Worth`: `hidden_points` is `[2, totals]`, for a stack that is not over and is over.
    """

    pack: int
    placer_calls: bool
    new_base: bool
    cards: Chances
    bases: Chances
    over: Chances
    owed: Chances
    tallest: Ints
    kind_of: Ints
    starts: Ints
    joined: Ints
    waiting: Values
    won: Values
    per_point: float
    mean: float
    hidden_points: Chances


class Rest(NamedTuple):
    """All stacks but one, as the model holds them.

    Attributes:
        number: Its row in `won`.
        stocks: How many cards it leaves to the stocks and the other stack.
        owed: The spare cards that whoever does not place next can expect to pick up.
    """

    number: int
    stocks: int
    owed: float


@kernel
def look_up(
    table: Lookup, totals: Ints, heights: Ints, stock: Ints, other: Ints, pending: Ints, out: Values
) -> None:
    """Write the value of each legal action to `out`, `[B, S + 2]`."""
    stacks = totals.shape[1]
    for game in range(len(out)):
        mine, theirs = stock[game], other[game]
        if pending[game] != PLACING:
            stack = pending[game]
            total, height = totals[game, stack], heights[game, stack]
            rest = _rest(table, totals[game], heights[game], stack)
            placer, opponent, side = (mine, theirs, 1) if table.placer_calls else (theirs, mine, -1)
            won, lost = _after_call(table, rest, height, placer, opponent)
            out[game, stacks] = side * _called(table, total, height, won, lost)
            passed = _passed(table, rest, total, height, placer, opponent)
            is_cut = placer + opponent < rest.stocks - _cut(table, total, height)[1]
            if is_cut and min(placer, opponent) <= _LAST_CARDS:
                passed = 1.0
                for stack in range(stacks):
                    reply = _placing(table, totals[game], heights[game], stack, opponent, placer)
                    passed = min(passed, -reply)
            out[game, stacks + 1] = side * passed
        else:
            for stack in range(stacks):
                out[game, stack] = _placing(table, totals[game], heights[game], stack, mine, theirs)


@inlined
def _placing(
    table: Lookup, totals: Ints, heights: Ints, stack: int, mine: int, theirs: int
) -> float:
    """The value of placing on a real `stack`."""
    if mine == 0 or theirs == 0 or (mine == 1 and table.placer_calls):
        return 1.0 if theirs else -1.0
    rest = _rest(table, totals, heights, stack)
    return _placed(table, rest, totals[stack], heights[stack] + 1, mine - 1, theirs)


@inlined
def _placed(table: Lookup, rest: Rest, total: int, height: int, mine: int, theirs: int) -> float:
    """The placer's value, on average over the card that brings a stack to `height`."""
    won, lost = _after_call(table, rest, height, mine, theirs)
    shows = table.cards if height > 1 else table.bases
    mean = 0.0
    for points in range(len(shows)):
        if shows[points]:
            called = _called(table, total + points, height, won, lost)
            passed = _passed(table, rest, total + points, height, mine, theirs)
            mean += shows[points] * (
                max(called, passed) if table.placer_calls else min(called, passed)
            )
    return mean


@inlined
def _called(table: Lookup, total: int, height: int, won: float, lost: float) -> float:
    row = min(total, len(table.over) - 1)
    over: float = table.over[row]
    good = over if table.placer_calls else 1 - over
    if table.per_point:
        excess, wins_if_over = total - height * table.mean, int(table.placer_calls)
        handed_over = excess + table.hidden_points[wins_if_over, row]
        picked_up = excess + table.hidden_points[1 - wins_if_over, row]
        won = _shifted(won, -table.per_point * handed_over)
        lost = _shifted(lost, table.per_point * picked_up)
    return good * won + (1 - good) * lost


@inlined
def _shifted(value: float, chance: float) -> float:
    """`value` with `chance` more of a win, unless the game is decided."""
    return min(max(value + 2 * chance, -1.0), 1.0) if abs(value) < 1 else value


@inlined
def _passed(table: Lookup, rest: Rest, total: int, height: int, mine: int, theirs: int) -> float:
    if mine == 0:
        return 1.0
    kind, kept, owed = _cut(table, total, height)
    board = table.joined[table.starts[-1] + rest.number, kind]
    return _read(table.waiting, board, mine + max(owed, rest.owed), theirs, rest.stocks - kept)


@inlined
def _after_call(
    table: Lookup, rest: Rest, height: int, mine: int, theirs: int
) -> tuple[float, float]:
    """The placer's value if the opponent picks the stack up, and if the placer does."""
    won = _won(table, rest, mine, theirs + height)
    if table.new_base:
        return won, -_won(table, rest, theirs, mine + height)
    return won, _won(table, rest, mine + height, theirs)


@inlined
def _won(table: Lookup, rest: Rest, mine: int, theirs: int) -> float:
    if mine <= table.new_base:
        return 1.0
    return _read(table.won, rest.number, mine + rest.owed, theirs, rest.stocks)


@inlined
def _rest(table: Lookup, totals: Ints, heights: Ints, without: int) -> Rest:
    number, stocks, most_owed = 0, table.pack, 0.0
    for size in range(len(totals) - 1):
        stack = size + (size >= without)
        kind, kept, owed = _cut(table, totals[stack], heights[stack])
        number = table.joined[table.starts[size] + number, kind]
        stocks, most_owed = stocks - kept, max(most_owed, owed)
    return Rest(number, stocks, most_owed)


@inlined
def _cut(table: Lookup, total: int, height: int) -> tuple[int, int, float]:
    """A stack's kind, its height in the model, and the spare cards that it owes."""
    total = min(total, len(table.over) - 1)
    kept = min(height, table.tallest[total])
    return table.kind_of[kept, total], kept, (height - kept) * table.owed[total]


@inlined
def _read(values: Values, row: int, mine: float, theirs: int, stocks: int) -> float:
    """A row's entry for `mine` cards against `theirs`, when the row shares out `stocks` cards."""
    if mine + theirs == stocks and theirs:
        return float(values[row, int(mine)])
    # Spare cards are shared in proportion to the stocks, but a last card stays the last.
    theirs = max(theirs, 1)
    share = (mine - 1) / (mine + theirs - 2) if mine + theirs > 2 else 1.0
    size = 1 + share * max(stocks - 2, 0)
    below = int(size)
    above = min(below + 1, stocks - 1)
    return float(values[row, below] + (size - below) * (values[row, above] - values[row, below]))
