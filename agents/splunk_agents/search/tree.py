"""Expectiminimax with alpha-beta pruning, compiled with Numba.

A value is the placer's: 1 for a win, -1 for a loss, 0 for a draw, and an estimate in between at
the horizon. A card that is not known is a chance node where the game would show it, and no sooner.
Chance nodes are pruned by Ballard's Star1, which needs only that values lie from -1 to 1.
`w` is a `WORKSPACE` throughout, and `depth` is how many more cards may be placed.
"""

import numpy as np

from splunk_agents.search import position as moves
from splunk_agents.search.evaluation import EVALUATION, estimate
from splunk_agents.search.position import CALL, CARD, CHOOSE, PLACE, UNKNOWN, Number, Record, Sides
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel, spliced
from splunk_env.view import PLACING

Window = tuple[float, float]  # alpha and beta

_COUNTERS = [(name, "i8") for name in ("prunes", "nodes", "budget", "drawn_at")]
WORKSPACE = np.dtype([("position", moves.POSITION), ("evaluation", EVALUATION), *_COUNTERS], True)


@kernel
def search(workspaces: Record, positions: Record, deepest: int, nodes: int, out: Record) -> None:
    """Search each position a turn deeper each time, from the action that `out` has for it.

    The second of the two `workspaces` is for positions in which neither next card is known.
    """
    for game in range(len(positions)):
        p, found, blind = positions[game], out[game], True
        for side in range(2):
            blind &= p.stock_cards[side] & CARD == UNKNOWN or p.stock_sizes[side] == 0
        w = workspaces[np.int64(blind)]
        sides = moves.root_sides(p, w.evaluation.burden_of)
        w.position = p
        # Knowing no card, a call on face-up bases is misjudged unless it sees the next turn.
        budget = nodes * (2 if blind and not p.bases_down else 1)
        w.nodes, w.budget = 0, 2**62  # one turn is always searched in full
        before = 4
        for depth in range(1, deepest + 1):
            action, value = _root(w, sides, depth, found.action)
            if value > -1:  # if all is lost, keep the action that holds out longest
                found.action = action
            if w.nodes > w.budget:
                break
            found.value, found.depth, w.budget = value, depth, budget
            growth = max(w.nodes / before, _growth(p, depth))
            if abs(value) == 1 or w.drawn_at >= 0 or w.nodes * growth > budget:
                break
            before = w.nodes
        found.nodes = w.nodes


@inlined
def _growth(p: Record, depth: int) -> int:
    """A guess at how many times more nodes one more turn takes, from the cards that it needs."""
    growth = 4
    for cards in (p.stock_cards[0], p.stock_cards[1]):
        growth *= 6 if cards >> np.uint64(depth // 2 * 4) & CARD == UNKNOWN else 1
    if depth == 1 and p.pending != PLACING and p.bases_down:
        growth *= 3 if p.cards[p.pending] & CARD == UNKNOWN else 1
    return growth


@inlined
def _root(w: Record, sides: Sides, depth: int, first: int) -> tuple[int, float]:
    """The best action of those searched within the budget, and its value for whoever acts."""
    p, placing = w.position, w.position.pending == PLACING
    sign = -1.0 if p.opponent_calls and not placing else 1.0
    w.drawn_at = depth - p.turns_left - (not placing)
    best, alpha = first, -1.0
    for i in range(p.stacks if placing else 2):
        action = (first + i) % p.stacks if placing else first ^ i
        stage = PLACE if placing else CALL if action == p.stacks else moves.PASS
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
    p, best, order, count = w.position, -2.0, s, 1
    if stage == CHOOSE:
        stage, order, count, depth = PLACE, moves.move_order(p, sides), p.stacks, depth - 1
    for i in range(count):
        s = order >> 3 * i & 7
        stack = moves.get_stack(p, s)
        if moves.to_show(p, stage, stack, sides, depth) == moves.NO_CHANCE:
            value = _turn(w, stage, s, sides, depth, (max(alpha, best), beta))
        else:
            value = _chance(w, stage, s, sides, depth, (max(alpha, best), beta))
        moves.set_stack(p, s, stack)
        best = max(best, value)
        if best >= beta:
            break
    return best


@spliced
def _turn(w: Record, stage: Number, s: Number, sides: Sides, depth: int, window: Window) -> float:
    """Play the rest of a turn. Having placed, it is the caller's choice between call and pass."""
    p, burden_of, (alpha, beta) = w.position, w.evaluation.burden_of, window
    stack, calls, choices = moves.get_stack(p, s), stage == CALL, 1
    if stage == PLACE:
        stack, sides = moves.place(stack, sides, burden_of)
        if moves.may_be_called(p, sides):
            calls, choices = stack[2] > p.limit, 2  # the honest choice first
    best = 2.0 if p.opponent_calls else -2.0
    for _ in range(choices):
        moves.set_stack(p, s, stack)
        if calls and moves.to_show(p, CALL, stack, sides, depth) != moves.NO_CHANCE:
            value = _value(w, CALL, s, sides, depth, (alpha, beta))
        else:
            after, again = moves.end_turn(p, s, sides, calls, burden_of)
            w.nodes += 1
            value = moves.result(after)
            if value == 0 and depth > w.drawn_at:
                if depth == 0:
                    value = estimate(w.evaluation, p, after)
                else:
                    bounds = (alpha, beta) if again else (-beta, -alpha)
                    value = _value(w, CHOOSE, s, after, depth, bounds)
            value = value if again else -value
        if p.opponent_calls:
            best, beta = min(best, value), min(beta, value)
        else:
            best, alpha = max(best, value), max(alpha, value)
        if alpha >= beta and w.prunes:
            break
        calls = not calls
    return best


@spliced
def _chance(w: Record, stage: Number, s: Number, sides: Sides, depth: int, window: Window) -> float:
    """The mean over what the card that `stage` shows may be."""
    p, (alpha, beta), stack = w.position, window, moves.get_stack(w.position, s)
    shown, count = moves.to_show(p, stage, stack, sides, depth), 0
    for points in range(VALUES):
        count += p.unseen[points]
    # At the horizon, all that counts of a base is whether it takes its stack over.
    rest, summed, value, lumps = count, 0.0, 0.0, shown == moves.BASE and depth == 0
    last_over = -1
    for points in range(VALUES - 1, -1, -1):
        n = p.unseen[points]
        if n == 0:
            continue
        rest -= n
        # Beyond these, the mean is outside the window whatever the other cards bring.
        low, high = (alpha * count - summed - rest) / n, (beta * count - summed + rest) / n
        if not (lumps and last_over == (stack[2] + points > p.limit)):
            last_over = int(stack[2] + points > p.limit)
            known_stack, known_sides = moves.show(shown, points, stack, sides, 0.0)
            moves.set_stack(p, s, known_stack)
            p.unseen[points] = n - p.from_deck
            value = _value(w, stage, s, known_sides, depth, (max(low, -1.0), min(high, 1.0)))
            p.unseen[points] = n
        summed += n * value
        if w.prunes and value <= low:
            return min((summed + rest) / count, alpha)
        if w.prunes and value >= high:
            return max((summed - rest) / count, beta)
    return summed / max(count, 1)
