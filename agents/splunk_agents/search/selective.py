"""Selective alpha-beta search under a value network, compiled with Numba.

A value is the placer's, in cards: `w.win` for a win, minus that for a loss, and 0 for a draw.
A card that is not known is a chance node where the game would show it, and takes the plain mean.
`w` is a `WORKSPACE` throughout, and `depth` is how many more turns may be begun. A *node* is an
end of a turn.
"""

import numpy as np

from splunk_agents.networks.value import ValueNetwork, aligned_zeros
from splunk_agents.search import position as moves
from splunk_agents.search.features import ENCODER, encoder, front
from splunk_agents.search.network import ODD, PARTIAL_SUMS, forward
from splunk_agents.search.position import CALL, CHOOSE, NO_CHANCE, PLACE, Number, Record, Sides
from splunk_env.recall import VALUES
from splunk_env.rules import Rules
from splunk_env.support.compiling import inlined, kernel, spliced
from splunk_env.view import PLACING

Window = tuple[float, float]  # alpha and beta

REDUCTION = 0.7
"""The turns of depth that a position loses for each card that its value lies outside the window."""
CLEAR_LEAD, LEAST_SHARE = 0.7, 0.15
"""An action that is so many cards better than any other is played once that share of the budget is
spent. Most decisions are like that, which leaves several times the nodes for the close ones."""

_SLOT_BITS = 12
_ENTRY = np.dtype([("key", "u8"), ("value", "f4"), ("best", "i1"), ("flips", "u1")], align=True)
"""What is remembered of a position: the network's output, the best stack so far or -1, and a bit
for each stack on which the honest call or pass was not the best."""

WORKSPACE = np.dtype(
    [
        ("partial_sums", PARTIAL_SUMS),
        ("position", moves.POSITION),
        ("encoder", ENCODER),
        ("burden_of", "f8", (16,)),
        ("values", "f8", (8,)),  # scratch
        *[(name, "f8") for name in ("win", "reduction", "clear_lead")],
        *[(name, "i8") for name in ("nodes", "budget", "evaluations", "turns_left", "reached")],
        ("salt", "u8"),
        ("table", _ENTRY, (2**_SLOT_BITS,)),
    ],
    align=True,
)

_NO_LIMIT = 2**62
_LEAST_DOUBT = 0.125  # in cards: how far an estimate stays from a win or a loss


def workspace(network: ValueNetwork, rules: Rules, selective: bool = True) -> Record:
    """A `WORKSPACE`, `[1]`, for searching with `network` under `rules`."""
    made = aligned_zeros(1, WORKSPACE)
    made["encoder"], made["win"] = encoder(rules), len(rules.pack)
    made["burden_of"] = network.burden_of if rules.draws == "deck" else 1
    made["reduction"], made["clear_lead"] = REDUCTION * selective, CLEAR_LEAD * selective
    return made


@kernel
def search(
    workspaces: Record, towers: Record, positions: Record, deepest: int, nodes: int, out: Record
) -> None:
    """Write what is found in each position to `out`."""
    w = workspaces[0]
    for game in range(len(positions)):
        w.position, found = positions[game], out[game]
        found.action, found.value = decide(w, towers, begin(w), deepest, nodes)
        found.nodes, found.depth = w.nodes, w.reached


@kernel
def value_actions(
    workspaces: Record, towers: Record, positions: Record, deepest: int, nodes: int, out: Record
) -> None:
    """Write each legal action's value to `out`, `[B, S + 2]`, from one depth for each game."""
    w = workspaces[0]
    p, values = w.position, w.values
    for game in range(len(positions)):
        w.position = positions[game]
        sides = begin(w)
        first, count = (0, p.stacks) if p.pending == PLACING else (p.stacks, 2)
        w.nodes, w.budget, w.turns_left = 0, _NO_LIMIT, _NO_LIMIT
        for depth in range(deepest):
            for choice in range(count):
                values[choice] = _root(w, towers, choice, sides, depth, (-np.inf, np.inf))
            if w.nodes > w.budget:
                break
            for choice in range(count):
                out[game, first + choice] = values[choice]
            w.budget = nodes


@inlined
def begin(w: Record) -> Sides:
    """Get ready to search `w.position`, and forget all that was found in any other."""
    placer, other, lead = moves.root_sides(w.position, w.burden_of)
    for card in range(VALUES):
        lead += w.position.held[card] * (w.burden_of[card] - 1)
    w.salt += ODD
    return placer, other, lead


@kernel
def decide(w: Record, towers: Record, sides: Sides, deepest: int, nodes: int) -> tuple[int, float]:
    """The best action and its value for whoever acts, by iterative deepening."""
    p, placing = w.position, w.position.pending == PLACING
    order, count = (moves.move_order(p, sides), p.stacks) if placing else (1 << 3, 2)
    w.nodes, w.budget, w.turns_left = 0, _NO_LIMIT, p.turns_left - placing
    found = 0.0
    for depth in range(deepest):
        alpha, runner_up, best = -np.inf, -np.inf, 0
        margin = w.clear_lead if depth + 1 < deepest else 0.0
        for i in range(count):
            value = _root(w, towers, order >> 3 * i & 7, sides, depth, (alpha - margin, np.inf))
            if w.nodes > w.budget:
                break
            runner_up = max(runner_up, min(value, alpha))
            if value > alpha:
                alpha, best = value, i
        if alpha > -w.win:  # if all is lost, keep the action that holds out longest
            order = _to_front(order, best)
        if w.nodes > w.budget:
            break
        found, w.reached, w.budget = alpha, depth + 1, nodes  # one turn is always searched in full
        is_clear = margin > 0 and runner_up <= alpha - margin and w.nodes > LEAST_SHARE * nodes
        if is_clear or abs(found) == w.win:
            break
    return (order & 7) + (0 if placing else p.stacks), found


@inlined
def evaluate(w: Record, towers: Record, sides: Sides) -> tuple[Number, float]:
    """The position's slot in the table, and the network's value of it."""
    p, (placer, other, lead) = w.position, sides
    key = _mixed(np.uint64(front(sides))) ^ np.uint64(placer[1] | other[1] << 8)
    for s in range(p.stacks):
        key = _mixed(key) ^ p.rows[s] ^ np.uint64(p.heights[s] << 8)
    key *= ODD
    slot = key >> np.uint64(64 - _SLOT_BITS)
    entry = w.table[slot]
    if entry.key != key ^ w.salt:
        w.evaluations += 1
        entry.value = forward(towers, w.encoder, w.partial_sums, p, sides)
        entry.key, entry.best, entry.flips = key ^ w.salt, -1, 0
    most = w.win - _LEAST_DOUBT
    return np.int64(slot), max(min(lead + entry.value, most), -most)


@inlined
def _root(
    w: Record, towers: Record, choice: int, sides: Sides, depth: int, window: Window
) -> float:
    """The value, for whoever acts, of placing on stack `choice`, or of calling (0) or passing."""
    p, left = w.position, np.float64(depth)
    stage, s = (PLACE, choice) if p.pending == PLACING else (CALL + choice, p.pending)
    if p.opponent_calls and p.pending != PLACING:
        return -_value(w, towers, stage, s, sides, left, (-window[1], -window[0]))
    return _value(w, towers, stage, s, sides, left, window)


@kernel
def _value(
    w: Record, towers: Record, stage: Number, s: Number, sides: Sides, depth: float, window: Window
) -> float:
    """The value of `stage` on stack `s`. Outside `window` it is a bound.

    For `CHOOSE` it is that of the best placement, and `s` is the position's slot in the table.
    The stacks are left as they were found.
    """
    if w.nodes > w.budget:
        return 0.0
    (alpha, beta), p, order, count, flips = window, w.position, s, 1, 0
    choosing, entry = stage == CHOOSE, w.table[np.uint64(s)]
    key = entry.key
    if choosing:
        stage, order, count, flips = PLACE, moves.move_order(p, sides), p.stacks, entry.flips
        for i in range(count):
            if order >> 3 * i & 7 == entry.best:
                order = _to_front(order, i)
                break
    w.turns_left -= choosing
    best, best_stack = -np.inf, 0
    for i in range(count):
        s = order >> 3 * i & 7
        stack = moves.get_stack(p, s)
        if moves.to_show(p, stage, stack, sides, depth) == NO_CHANCE:
            bounds = (max(alpha, best), beta)
            value, second = _turn(w, towers, stage, s, sides, depth, bounds, flips >> s & 1)
            flips ^= second << s
        else:
            value = _chance(w, towers, stage, s, sides, depth)
        moves.set_stack(p, s, stack)
        if value > best:
            best, best_stack = value, s
        if best >= beta:
            break
    w.turns_left += choosing
    if choosing and entry.key == key:
        entry.best, entry.flips = best_stack, flips
    return best


@spliced
def _turn(
    w: Record,
    towers: Record,
    stage: Number,
    s: Number,
    sides: Sides,
    depth: float,
    window: Window,
    flip: Number,
) -> tuple[float, int]:
    """Play the rest of a turn. Gives its value, and 1 if the caller's second try was the best."""
    p, (alpha, beta) = w.position, window
    stack, calls, choices = moves.get_stack(p, s), stage == CALL, 1
    if stage == PLACE:
        stack, sides = moves.place(stack, sides, w.burden_of)
        if moves.may_be_called(p, sides):
            calls, choices = (stack[2] > p.limit) != flip, 2
    best, chosen = np.inf if p.opponent_calls else -np.inf, 0
    for choice in range(choices):
        moves.set_stack(p, s, stack)
        if calls and moves.to_show(p, CALL, stack, sides, depth) != NO_CHANCE:
            value = _value(w, towers, CALL, s, sides, depth, (alpha, beta))
        else:
            after, again = moves.end_turn(p, s, sides, calls, w.burden_of)
            value = _node(w, towers, after, depth, (alpha, beta) if again else (-beta, -alpha))
            value = value if again else -value
        if value < best if p.opponent_calls else value > best:
            best, chosen = value, choice
        if p.opponent_calls:
            beta = min(beta, value)
        else:
            alpha = max(alpha, value)
        if alpha >= beta:
            break
        calls = not calls
    return best, chosen


@spliced
def _node(w: Record, towers: Record, sides: Sides, depth: float, window: Window) -> float:
    """The value of an end of a turn for the next placer."""
    w.nodes += 1
    value = moves.result(sides) * w.win
    if value == 0 and w.turns_left > 0:
        slot, value = evaluate(w, towers, sides)
        left = depth - w.reduction * max(value - window[1], window[0] - value, 0.0)
        if left > 0:
            value = _value(w, towers, CHOOSE, slot, sides, left - 1, window)
    return float(value)


@spliced
def _chance(
    w: Record, towers: Record, stage: Number, s: Number, sides: Sides, depth: float
) -> float:
    """The mean over what the card that `stage` shows may be."""
    p, stack = w.position, moves.get_stack(w.position, s)
    shown, count, summed = moves.to_show(p, stage, stack, sides, depth), 0, 0.0
    for points in range(VALUES):
        n = p.unseen[points]
        if n > 0:
            extra = w.burden_of[points] - 1
            known_stack, known_sides = moves.show(shown, points, stack, sides, extra)
            moves.set_stack(p, s, known_stack)
            p.unseen[points] = n - p.from_deck
            summed += n * _value(w, towers, stage, s, known_sides, depth, (-np.inf, np.inf))
            p.unseen[points], count = n, count + n
    return summed / max(count, 1)


@inlined
def _mixed(key: Number) -> Number:
    return key * ODD ^ key * ODD >> np.uint64(32)


@inlined
def _to_front(order: Number, i: int) -> Number:
    """A `move_order` with its `i`th stack first."""
    before = order & (1 << 3 * i) - 1
    return order >> 3 * (i + 1) << 3 * (i + 1) | before << 3 | order >> 3 * i & 7
