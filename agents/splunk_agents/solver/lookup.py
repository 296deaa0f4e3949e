"""Valuing the actions of a real position by a one-turn lookahead into the table, with Numba.

The turn under way is played out on the real stacks and stocks, by the equations in `equations.py`.
Only the positions that follow it are read from the table. A real stack may be taller than any in
an approximate model. It is then cut down for the reading, and its spare cards go to the stocks as
they do in the model. That can give a stock a fractional size, so a row is read by interpolation.

Unless a docstring says otherwise, a value here is the placer's.
"""

from typing import NamedTuple

from splunk_agents.solver.deck_correction import CardModel
from splunk_agents.solver.model import Probabilities, Values
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import PLACING, Ints

WIN = 1.0
LOSS = -1.0

# When a stock is this small, sharing out spare cards could change who wins. So the turn after a
# pass is then played out on the real stacks too.
_ENDGAME_STOCK = 2


class Lookup(NamedTuple):
    """A solution and its model, in the form that compiled code can read.

    Attributes:
        pack_size: The number of cards in the game.
        placer_calls: Whether the placer is the one who calls or passes.
        lays_new_base: Whether the winner of a call lays a new base.
        cards: The assumptions about the cards, which include any deck correction.
        capped_total: `Model.capped_total`.
        owed_shares: `Model.owed_shares`, `[T]`.
        tallest: `Model.tallest`, `[T]`.
        kind_of: `Model.kind_of`, `[heights, T]`.
        join_starts: The row of `joined` at which the join table for n stacks starts, `[S]`.
        joined: `Solution.joined`.
        waiting: `Solution.waiting`.
        won: `Solution.won`.
    """

    pack_size: int
    placer_calls: bool
    lays_new_base: bool
    cards: CardModel
    capped_total: int
    owed_shares: Probabilities
    tallest: Ints
    kind_of: Ints
    join_starts: Ints
    joined: Ints
    waiting: Values
    won: Values


class Positions(NamedTuple):
    """The fields of a `View` that the solver reads, as contiguous int32 arrays."""

    totals: Ints
    heights: Ints
    stock: Ints
    opponent_stock: Ints
    pending: Ints


class _Stacks(NamedTuple):
    """The visible totals and the heights of one game's real stacks, each `[S]`."""

    totals: Ints
    heights: Ints


class _Stocks(NamedTuple):
    """The real sizes of both stocks."""

    placer: int
    opponent: int


class _CutStack(NamedTuple):
    """A real stack as the model holds it.

    Attributes:
        kind: Its kind.
        height: Its height once it has been cut down.
        owed_cards: How many of its spare cards are owed to the waiting player.
    """

    kind: int
    height: int
    owed_cards: float


class _Rest(NamedTuple):
    """All real stacks but one, as the model holds them.

    Attributes:
        number: The number of the rest, which is its row in `won`.
        cards_elsewhere: How many cards it leaves for the stocks and the remaining stack.
        owed_cards: The most spare cards that any one of its stacks owes to the waiting player. It
            is not their sum, because only one stack can be picked up in the next turn.
    """

    number: int
    cards_elsewhere: int
    owed_cards: float


@kernel
def value_actions(lookup: Lookup, positions: Positions, values: Values) -> None:
    """Write each legal action's value for whoever acts to `values`, `[B, S + 2]`."""
    num_stacks = positions.totals.shape[1]
    call_action = num_stacks
    pass_action = num_stacks + 1
    for game in range(len(values)):
        stacks = _Stacks(positions.totals[game], positions.heights[game])
        own_stock = positions.stock[game]
        other_stock = positions.opponent_stock[game]
        pending = positions.pending[game]

        if pending == PLACING:
            for stack in range(num_stacks):
                stocks = _Stocks(own_stock, other_stock)
                values[game, stack] = _placement_value(lookup, stacks, stack, stocks)
            continue

        if lookup.placer_calls:
            stocks = _Stocks(placer=own_stock, opponent=other_stock)
            sign = 1
        else:
            stocks = _Stocks(placer=other_stock, opponent=own_stock)
            sign = -1
        called, passed = _call_and_pass_values(lookup, stacks, pending, stocks)
        values[game, call_action] = sign * called
        values[game, pass_action] = sign * passed


@inlined
def _placement_value(lookup: Lookup, stacks: _Stacks, stack: int, stocks: _Stocks) -> float:
    """The value of placing on `stack`: the expectation over cards of the caller's best answer."""
    if stocks.opponent == 0:
        return LOSS
    if stocks.placer == 0 or (stocks.placer == 1 and lookup.placer_calls):
        return WIN

    rest = _rest_without(lookup, stacks, stack)
    height = stacks.heights[stack] + 1
    stocks_after = _Stocks(stocks.placer - 1, stocks.opponent)
    won, lost = _won_and_lost_values(lookup, rest, height, stocks_after)
    is_base = height == 1
    probabilities = lookup.cards.base_probabilities if is_base else lookup.cards.card_probabilities

    expected = 0.0
    for points in range(len(probabilities)):
        if probabilities[points] == 0:
            continue
        total = stacks.totals[stack] + points
        called = _call_value(lookup, total, height, won, lost)
        passed = _pass_value(lookup, rest, total, height, stocks_after)
        chosen = max(called, passed) if lookup.placer_calls else min(called, passed)
        expected += probabilities[points] * chosen
    return expected


@inlined
def _call_and_pass_values(
    lookup: Lookup, stacks: _Stacks, pending: int, stocks: _Stocks
) -> tuple[float, float]:
    """The values of a call and of a pass, once a card has been placed on the stack `pending`."""
    total = stacks.totals[pending]
    height = stacks.heights[pending]
    rest = _rest_without(lookup, stacks, pending)
    won, lost = _won_and_lost_values(lookup, rest, height, stocks)
    called = _call_value(lookup, total, height, won, lost)

    in_model_stocks = rest.cards_elsewhere - _cut_down(lookup, total, height).height
    has_spare_cards = stocks.placer + stocks.opponent < in_model_stocks
    if has_spare_cards and min(stocks.placer, stocks.opponent) <= _ENDGAME_STOCK:
        return called, _pass_value_by_lookahead(lookup, stacks, stocks)
    return called, _pass_value(lookup, rest, total, height, stocks)


@inlined
def _pass_value(lookup: Lookup, rest: _Rest, total: int, height: int, stocks: _Stocks) -> float:
    """The value of passing a stack of this total and height, after which the placer waits."""
    if stocks.placer == 0:
        return WIN
    stack = _cut_down(lookup, total, height)
    board = lookup.joined[lookup.join_starts[-1] + rest.number, stack.kind]
    placer_stock = stocks.placer + max(stack.owed_cards, rest.owed_cards)
    in_model_stocks = rest.cards_elsewhere - stack.height
    return _interpolate(lookup.waiting, board, placer_stock, stocks.opponent, in_model_stocks)


@inlined
def _pass_value_by_lookahead(lookup: Lookup, stacks: _Stacks, stocks: _Stocks) -> float:
    """The value of a pass, found by playing out the opponent's best placement."""
    next_stocks = _Stocks(placer=stocks.opponent, opponent=stocks.placer)
    value = WIN
    for stack in range(len(stacks.totals)):
        value = min(value, -_placement_value(lookup, stacks, stack, next_stocks))
    return value


@inlined
def _call_value(lookup: Lookup, total: int, height: int, won: float, lost: float) -> float:
    """The value of a call on a stack, given the values if the placer wins it and loses it."""
    cards = lookup.cards
    capped_total = min(total, lookup.capped_total)
    over_probability: float = cards.over_probabilities[capped_total]
    placer_wins = over_probability if lookup.placer_calls else 1 - over_probability

    if cards.per_point != 0:  # The deck correction credits the stack's points to its taker.
        visible_excess = total - height * cards.mean_points
        excess_if_over = visible_excess + cards.hidden_points_if_over[capped_total]
        excess_if_within = visible_excess + cards.hidden_points_if_within[capped_total]
        excess_if_won = excess_if_over if lookup.placer_calls else excess_if_within
        excess_if_lost = excess_if_within if lookup.placer_calls else excess_if_over
        won = _add_win_probability(won, -cards.per_point * excess_if_won)
        lost = _add_win_probability(lost, cards.per_point * excess_if_lost)
    return placer_wins * won + (1 - placer_wins) * lost


@inlined
def _add_win_probability(value: float, probability: float) -> float:
    """Raise `value` by this much win probability, unless the game is already decided."""
    if abs(value) >= WIN:
        return value
    return min(max(value + 2 * probability, LOSS), WIN)


@inlined
def _won_and_lost_values(
    lookup: Lookup, rest: _Rest, height: int, stocks: _Stocks
) -> tuple[float, float]:
    """The values if the opponent picks up a stack of this height, and if the placer does."""
    won = _read_won(lookup, rest, stocks.placer, stocks.opponent + height)
    if lookup.lays_new_base:
        lost = -_read_won(lookup, rest, stocks.opponent, stocks.placer + height)
    else:  # The placer waits next, whoever won.
        lost = _read_won(lookup, rest, stocks.placer + height, stocks.opponent)
    return won, lost


@inlined
def _read_won(lookup: Lookup, rest: _Rest, own_stock: int, other_stock: int) -> float:
    """The value after a call for the player who will wait next, and who has `own_stock` cards."""
    cards_to_lay = 1 if lookup.lays_new_base else 0
    if own_stock <= cards_to_lay:
        return WIN
    with_owed_cards = own_stock + rest.owed_cards
    return _interpolate(lookup.won, rest.number, with_owed_cards, other_stock, rest.cards_elsewhere)


@inlined
def _rest_without(lookup: Lookup, stacks: _Stacks, left_out: int) -> _Rest:
    """Find the rest that all stacks but `left_out` make, by joining them one at a time."""
    number = 0
    cards_elsewhere = lookup.pack_size
    owed_cards = 0.0
    for num_joined in range(len(stacks.totals) - 1):
        index = num_joined if num_joined < left_out else num_joined + 1
        stack = _cut_down(lookup, stacks.totals[index], stacks.heights[index])
        number = lookup.joined[lookup.join_starts[num_joined] + number, stack.kind]
        cards_elsewhere -= stack.height
        owed_cards = max(owed_cards, stack.owed_cards)
    return _Rest(number, cards_elsewhere, owed_cards)


@inlined
def _cut_down(lookup: Lookup, total: int, height: int) -> _CutStack:
    """Return a real stack as the model holds it."""
    capped_total = min(total, lookup.capped_total)
    kept_height = min(height, lookup.tallest[capped_total])
    owed_cards = (height - kept_height) * lookup.owed_shares[capped_total]
    return _CutStack(lookup.kind_of[kept_height, capped_total], kept_height, owed_cards)


@inlined
def _interpolate(
    table: Values, row: int, own_stock: float, other_stock: int, in_model_stocks: int
) -> float:
    """Read the value of holding `own_stock` cards against `other_stock` from a row of `table`.

    The row is for stocks that hold `in_model_stocks` cards between them. If the given stocks hold
    fewer, the difference is spare cards, which are divided in proportion to the stocks. Each
    player's last card is left out of that proportion, so that it stays the last.
    """
    if own_stock + other_stock == in_model_stocks and other_stock > 0:
        return float(table[row, int(own_stock)])

    # An empty `other_stock` would have ended the game, but a view that a user built may have one.
    both_stocks = own_stock + max(other_stock, 1)
    own_share = (own_stock - 1) / (both_stocks - 2) if both_stocks > 2 else 1.0
    model_stock = 1 + own_share * max(in_model_stocks - 2, 0)
    below = int(model_stock)
    above = min(below + 1, in_model_stocks - 1)
    fraction = model_stock - below
    return float(table[row, below] + fraction * (table[row, above] - table[row, below]))
