"""Expectiminimax with alpha-beta pruning, compiled with Numba.

A value is the placer's: 1 for a win, -1 for a loss, 0 for a draw, and an estimate in between at
the horizon. A card that is not known is a chance node where the game would show it, and no sooner.
Chance nodes are pruned by Ballard's Star1, which needs only that values lie from -1 to 1.
`w` is a `WORKSPACE` throughout, and `depth` is how many more cards may be placed.
"""

from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

from splunk_agents.search.workspace import TOTALS, UNKNOWN, WORD
from splunk_env.recall import VALUES
from splunk_env.support.compiling import F, inlined, kernel
from splunk_env.view import PLACING

Record = Any  # one of a structured array, whose fields are attributes in Numba
Number = Any  # of whichever type Numba infers
Stack = tuple[Number, Number, Number, float]  # its word, height, total and burden
Stock = tuple[Number, Number]  # its word and size
Sides = tuple[Stock, Stock, float]  # the placer's stock, the other's, and the placer's lead
Window = tuple[float, float]  # alpha and beta

_CHOOSE, _PLACE, _CALL, _PASS = np.arange(4)  # what a turn does next
_NONE, _PLACERS, _OTHERS, _BASE = range(4)  # which card a chance node decides
_CARD, _BITS = np.uint64(15), np.uint64(4)


def _spliced(function: F) -> F:
    """Make a part of `_value`, since Numba cannot cache functions that call each other."""
    return cast(F, numba.njit(inline="always")(function))


@kernel
def search(
    workspaces: NDArray[Any], positions: NDArray[Any], deepest: int, nodes: int, out: NDArray[Any]
) -> None:
    """Search each position a turn deeper each time, from the action that `out` has for it."""
    for game in range(len(positions)):
        p, found = positions[game], out[game]
        w = workspaces[np.int64(p.blind)]
        for s in range(w.stacks):
            burden = np.float64(p.heights[s])
            for place in range(min(p.heights[s], WORD)):
                burden += w.burden_of[p.stack_cards[s] >> np.uint64(4 * place) & _CARD] - 1
            _set(w, np.uint64(s), (p.stack_cards[s], p.heights[s], p.totals[s], burden))
        for points in range(VALUES):
            w.unseen[points] = p.unseen[points]
        # Knowing no card, a call on face-up bases is misjudged unless it sees the next turn.
        budget = nodes * (2 if p.blind and not w.bases_down else 1)
        w.nodes, w.budget = 0, 2**62  # one turn is always searched in full
        before = 4
        for depth in range(1, deepest + 1):
            action, value = _root(w, p, depth, found.action)
            if value > -1:  # if all is lost, keep the action that holds out longest
                found.action = action
            if w.nodes > w.budget:
                break
            found.value, found.depth, w.budget = value, depth, budget
            growth = max(w.nodes / before, _growth(w, p, depth))
            if abs(value) == 1 or w.drawn_at >= 0 or w.nodes * growth > budget:
                break
            before = w.nodes
        found.nodes = w.nodes


@inlined
def _growth(w: Record, p: Record, depth: int) -> int:
    """A guess at how many times more nodes one more turn takes, from the cards that it needs."""
    growth = 4
    for cards in (p.stock_cards[0], p.stock_cards[1]):
        growth *= 6 if cards >> np.uint64(depth // 2 * 4) & _CARD == UNKNOWN else 1
    if depth == 1 and p.pending != PLACING and w.bases_down:
        growth *= 3 if w.cards[p.pending] & _CARD == UNKNOWN else 1
    return growth


@inlined
def _root(w: Record, p: Record, depth: int, first: int) -> tuple[int, float]:
    """The best action of those searched within the budget, and its value for whoever acts."""
    placer, other = (p.stock_cards[0], p.stock_sizes[0]), (p.stock_cards[1], p.stock_sizes[1])
    sides, placing = (placer, other, np.float64(other[1] - placer[1])), p.pending == PLACING
    sign = -1.0 if w.opponent_calls and not placing else 1.0
    w.drawn_at = depth - p.turns_left - (not placing)
    best, alpha = first, -1.0
    for i in range(w.stacks if placing else 2):
        action = (first + i) % w.stacks if placing else first ^ i
        stage = _PLACE if placing else _CALL if action == w.stacks else _PASS
        window = (alpha, 1.0) if sign > 0 else (-1.0, -alpha)
        value = sign * _value(w, stage, action if placing else p.pending, sides, depth - 1, window)
        if w.nodes > w.budget:
            break
        if value > alpha:
            best, alpha = action, value
        if alpha == 1:
            break
    return best, alpha


@kernel
def _value(w: Record, stage: Number, s: Number, sides: Sides, depth: int, window: Window) -> float:
    """The value of `stage` on stack `s`, or of the best placement. Outside `window` it is a bound.

    The stacks are left as they were found.
    """
    if w.nodes > w.budget:
        return 0.0
    alpha, beta = window if w.prunes else (-2.0, 2.0)
    best, order, count = -2.0, s, 1
    if stage == _CHOOSE:
        stage, order, count, depth = _PLACE, _order(w, sides), w.stacks, depth - 1
    for i in range(count):
        s = order >> 3 * i & 7
        found = _stack(w, np.uint64(s))
        if _to_show(w, stage, found, sides, depth) == _NONE:
            value = _turn(w, stage, s, sides, depth, (max(alpha, best), beta))
        else:
            value = _chance(w, stage, s, sides, depth, (max(alpha, best), beta))
        _set(w, np.uint64(s), found)
        best = max(best, value)
        if best >= beta:
            break
    return best


@_spliced
def _turn(w: Record, stage: Number, s: Number, sides: Sides, depth: int, window: Window) -> float:
    """Play the rest of a turn. Having placed, it is the caller's choice between call and pass."""
    (placer, other, lead), (alpha, beta), u = sides, window, np.uint64(s)
    stack, calls, choices = _stack(w, u), stage == _CALL, 1
    if stage == _PLACE:
        card = placer[0] & _CARD
        stack, sides = _added(w, stack, card), (_turned(placer), other, lead + w.burden_of[card])
        calls, choices = stack[2] > w.limit, 2  # the honest choice first
        if placer[1] == 1 and not w.opponent_calls:
            calls, choices = False, 1
    best = 2.0 if w.opponent_calls else -2.0
    for _ in range(choices):
        _set(w, u, stack)
        if calls and _to_show(w, _CALL, stack, sides, depth) != _NONE:
            value = _value(w, _CALL, s, sides, depth, (alpha, beta))
        else:
            after, again = _call(w, u, sides) if calls else (sides, False)
            bounds = alpha, beta
            if not again:
                after, bounds = (after[1], after[0], -after[2]), (-beta, -alpha)
            w.nodes += 1
            if after[0][1] <= 0 or after[1][1] <= 0:
                value = 1.0 if after[0][1] <= 0 else -1.0
            elif depth <= w.drawn_at:
                value = 0.0
            elif depth == 0:
                value = _estimate(w, after)
            else:
                value = _value(w, _CHOOSE, s, after, depth, bounds)
            value = value if again else -value
        if w.opponent_calls:
            best, beta = min(best, value), min(beta, value)
        else:
            best, alpha = max(best, value), max(alpha, value)
        if alpha >= beta and w.prunes:
            break
        calls = not calls
    return best


@_spliced
def _chance(w: Record, stage: Number, s: Number, sides: Sides, depth: int, window: Window) -> float:
    """The mean over what the card that `stage` shows may be."""
    (placer, other, lead), (alpha, beta), u = sides, window, np.uint64(s)
    found = cards, height, total, burden = _stack(w, u)
    shown, count = _to_show(w, stage, found, sides, depth), 0
    for points in range(VALUES):
        count += w.unseen[points]
    # At the horizon, all that counts of a base is whether it takes its stack over.
    rest, summed, value, lumps = count, 0.0, 0.0, shown == _BASE and depth == 0
    last_over = -1
    for points in range(VALUES - 1, -1, -1):
        n = w.unseen[points]
        if n == 0:
            continue
        rest -= n
        # Beyond these, the mean is outside the window whatever the other cards bring.
        low, high = (alpha * count - summed - rest) / n, (beta * count - summed + rest) / n
        if not (lumps and last_over == (total + points > w.limit)):
            change, last_over = np.uint64(UNKNOWN ^ points), int(total + points > w.limit)
            mine = (placer[0] ^ change, placer[1]) if shown == _PLACERS else placer
            theirs = (other[0] ^ change, other[1]) if shown == _OTHERS else other
            if shown == _BASE:
                _set(w, u, (cards ^ change, height, total + points, burden))
            w.unseen[points] = n - w.from_deck
            bounds = max(low, -1.0), min(high, 1.0)
            value = _value(w, stage, s, (mine, theirs, lead), depth, bounds)
            w.unseen[points] = n
        summed += n * value
        if w.prunes and value <= low:
            return min((summed + rest) / count, alpha)
        if w.prunes and value >= high:
            return max((summed - rest) / count, beta)
    return summed / max(count, 1)


@inlined
def _call(w: Record, u: Number, sides: Sides) -> tuple[Sides, bool]:
    """Settle a call, and say whether the placer places again."""
    (placer, other, lead), (cards, height, total, burden) = sides, _stack(w, u)
    placer_wins = (total > w.limit) != w.opponent_calls
    winner, loser = (placer, other) if placer_wins else (other, placer)
    if not w.from_deck:
        cards = ~_joined(np.uint64(0), height, ~np.uint64(0))  # none of them stays known
    loser = _joined(loser[0], loser[1], cards), loser[1] + height
    stack: Stack = np.uint64(0), np.int64(0), np.int64(0), 0.0
    if w.new_base and winner[1] > 0:
        stack, winner = _added(w, stack, winner[0] & _CARD), _turned(winner)
    _set(w, u, stack)
    if placer_wins:
        return (winner, loser, lead + burden + stack[3]), False
    return (loser, winner, lead - burden - stack[3]), w.new_base


@inlined
def _to_show(w: Record, stage: Number, stack: Stack, sides: Sides, depth: int) -> int:
    """Which card that is not known `stage` shows next."""
    (cards, height, total, _), (placer, other, _) = stack, sides
    if stage == _PLACE:
        face_up = height > 0 or not w.bases_down
        return _PLACERS if placer[0] & _CARD == UNKNOWN and face_up else _NONE
    if stage == _CALL and w.bases_down:
        return _BASE if cards & _CARD == UNKNOWN else _NONE
    # At the horizon, the estimate takes a new base as it does one that is face down.
    if stage == _CALL and w.new_base and depth > 0:
        placer_wins = (total > w.limit) != w.opponent_calls
        if (placer if placer_wins else other)[0] & _CARD == UNKNOWN:
            return _PLACERS if placer_wins else _OTHERS
    return _NONE


@inlined
def _order(w: Record, sides: Sides) -> Number:
    """The stacks, three bits each, with the likeliest to be best in the lowest bits."""
    mine, theirs = _points(sides[0][0] & _CARD), _points(sides[1][0] & _CARD)
    for s in range(w.stacks):
        room, stake = w.limit - w.totals[s] - mine, 128 * w.heights[s]
        if w.opponent_calls:
            merit = -stake if room < 0 else 128 - room
        else:
            merit = stake + 128 if room < 0 else -stake if room < theirs else 128 - room
        w.merits[s] = 8 * merit + s
    order = 0
    for s in range(w.stacks):
        rank = 0
        for t in range(w.stacks):
            rank += w.merits[t] > w.merits[s]
        order |= s << 3 * rank
    return order


@inlined
def _estimate(w: Record, sides: Sides) -> float:
    """The value at the horizon, as `workspace.py` describes it."""
    placer, other, lead = sides
    mine, later, theirs = placer[0] & _CARD, placer[0] >> _BITS & _CARD, other[0] & _CARD
    now = then = reply = second = -np.inf
    spread = 0.0
    for s in range(w.stacks):
        row, stake = w.rows[s], w.stakes[s]
        now, then = max(now, w.over[row, mine] * stake), max(then, w.over[row, later] * stake)
        prize = w.over[row, theirs] * stake
        second, reply = max(second, min(reply, prize)), max(reply, prize)
        spread += w.over[row, theirs] - w.over[row, mine]
    cards = lead + w.tempo + w.top_burden * (w.burden_of[mine] - w.burden_of[theirs])
    cards += w.now * now + w.then * then + w.either * max(now, then)
    cards += w.reply * reply * (now == 0) + w.second_reply * second + w.spread * spread
    return float(max(min(cards * w.scale, 0.999), -0.999))


@inlined
def _stack(w: Record, u: Number) -> Stack:
    return w.cards[u], w.heights[u], w.totals[u], w.burdens[u]


@inlined
def _set(w: Record, u: Number, stack: Stack) -> None:
    w.cards[u], w.heights[u], w.totals[u], w.burdens[u] = cards, height, total, _ = stack
    lacks_base = (cards & _CARD == UNKNOWN) & (w.bases_down | (total == 0))
    w.rows[u] = min(total, TOTALS - 1) + TOTALS * lacks_base
    w.stakes[u] = w.sign * (height + w.extra_stake)


@inlined
def _added(w: Record, stack: Stack, card: Number) -> Stack:
    cards, height, total, burden = stack
    total += _points(card)
    return _joined(cards, height, card), height + 1, total, burden + w.burden_of[card]


@inlined
def _turned(stock: Stock) -> Stock:
    return stock[0] >> _BITS, stock[1] - 1


@inlined
def _joined(cards: Number, size: Number, more: Number) -> Number:
    """A pile's word with `more` cards after its last."""
    return cards | more << np.uint64(4 * size) if size < WORD else cards


@inlined
def _points(card: Number) -> Number:
    """What a card adds to a total: nothing, while it is not known."""
    return np.int64(0) if card == UNKNOWN else np.int64(card)
