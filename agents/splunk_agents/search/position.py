"""The moves of the game, compiled for searching. `p` is a `POSITION` throughout.

The stacks live in the record, and a search puts back what it changes. The stocks are small enough
to be passed by value, as `Sides`. As chess programs count material, the moves keep the placer's
*lead*: the *burden* of the other's stock less that of their own, from `burden_of` each card.
"""

from typing import Any

import numpy as np

from splunk_env.recall import UNSEEN, VALUES
from splunk_env.rules import Rules
from splunk_env.support.compiling import inlined

Record = Any  # one of a structured array, whose fields are attributes in Numba
Number = Any  # of whichever type Numba infers
Stack = tuple[Number, Number, Number, float]  # its word, height, total and burden
Stock = tuple[Number, Number]  # its word and size
Sides = tuple[Stock, Stock, float]  # the placer's stock, the other's, and the placer's lead

WORD = 16
"""A pile's *word* holds its first 16 cards, four bits each, so that turning a card is a shift."""

TOTALS = 102
"""A stack's *row* in a table is its total, up to 101, plus this if its base is not known."""

UNKNOWN = UNSEEN & 15
CARD, BITS = np.uint64(15), np.uint64(4)

CHOOSE, PLACE, CALL, PASS = np.arange(4)  # the stages of a turn
NO_CHANCE, PLACERS_CARD, OTHERS_CARD, BASE = range(4)  # which card a chance node decides

POSITION = np.dtype(
    [
        *[(name, "i8") for name in ("stacks", "limit", "pending", "turns_left")],
        *[(name, "?") for name in ("bases_down", "opponent_calls", "new_base", "from_deck")],
        *[(name, "u8", (8,)) for name in ("cards", "rows")],
        # A total includes a face-down base, if that is known. `merits` is scratch.
        *[(name, "i8", (8,)) for name in ("heights", "totals", "merits")],
        ("burdens", "f8", (8,)),
        ("unseen", "i8", (VALUES,)),
        ("stock_cards", "u8", (2,)),  # at the root: the placer's, then the other's
        ("stock_sizes", "i8", (2,)),
        ("held", "i2", (16,)),  # by card: how many more the other's stock has than the placer's
    ],
    align=True,
)

_MODELLED = "bases caller after_call jokers stacks limit deck draws max_turns"


def blank_positions(rules: Rules, count: int) -> Record:
    """`[count]` positions under `rules`, with no cards in them."""
    rules.check_modelled("the search", _MODELLED.split())
    blank = np.zeros(count, POSITION)
    blank["stacks"], blank["limit"] = rules.stacks, rules.limit
    blank["bases_down"], blank["opponent_calls"] = rules.bases == "down", rules.caller == "opponent"
    blank["new_base"], blank["from_deck"] = rules.after_call == "new_base", rules.draws == "deck"
    return blank


@inlined
def root_sides(p: Record, burden_of: Record) -> Sides:
    """Weigh the stacks, and give the stocks with a lead that counts each card as 1."""
    for s in range(p.stacks):
        burden = np.float64(p.heights[s])
        for place in range(min(p.heights[s], WORD)):
            burden += burden_of[p.cards[s] >> np.uint64(4 * place) & CARD] - 1
        set_stack(p, s, (p.cards[s], p.heights[s], p.totals[s], burden))
    placer, other = (p.stock_cards[0], p.stock_sizes[0]), (p.stock_cards[1], p.stock_sizes[1])
    return placer, other, np.float64(other[1] - placer[1])


@inlined
def get_stack(p: Record, s: Number) -> Stack:
    u = np.uint64(s)  # which spares Numba's test for a negative index
    return p.cards[u], p.heights[u], p.totals[u], p.burdens[u]


@inlined
def set_stack(p: Record, s: Number, stack: Stack) -> None:
    u = np.uint64(s)
    p.cards[u], p.heights[u], p.totals[u], p.burdens[u] = cards, _, total, _ = stack
    lacks_base = (cards & CARD == UNKNOWN) & (p.bases_down | (total == 0))
    p.rows[u] = min(total, TOTALS - 1) + TOTALS * lacks_base


@inlined
def place(stack: Stack, sides: Sides, burden_of: Record) -> tuple[Stack, Sides]:
    """Turn the placer's top card onto a stack."""
    placer, other, lead = sides
    card = placer[0] & CARD
    return _added(stack, card, burden_of), (_turned(placer), other, lead + burden_of[card])


@inlined
def may_be_called(p: Record, sides: Sides) -> bool:
    """Whether a call or a pass follows the card just placed. If not, that card has won."""
    return bool(p.opponent_calls or sides[0][1] != 0)


@inlined
def placer_wins_call(p: Record, total: Number) -> bool:
    return bool((total > p.limit) != p.opponent_calls)


@inlined
def end_turn(
    p: Record, s: Number, sides: Sides, calls: bool, burden_of: Record
) -> tuple[Sides, bool]:
    """Call or pass. Gives the next placer's sides, and whether that is the same player again."""
    (placer, other, lead), again = sides, False
    if calls:
        cards, height, total, burden = get_stack(p, s)
        placer_wins = placer_wins_call(p, total)
        winner, loser = (placer, other) if placer_wins else (other, placer)
        if not p.from_deck:
            cards = ~_joined(np.uint64(0), height, ~np.uint64(0))  # none of them stays known
        loser = _joined(loser[0], loser[1], cards), loser[1] + height
        stack: Stack = np.uint64(0), np.int64(0), np.int64(0), 0.0
        if p.new_base and winner[1] > 0:
            stack, winner = _added(stack, winner[0] & CARD, burden_of), _turned(winner)
        set_stack(p, s, stack)
        if placer_wins:
            placer, other, lead = winner, loser, lead + burden + stack[3]
        else:
            placer, other, lead, again = loser, winner, lead - burden - stack[3], p.new_base
    return (placer, other, lead) if again else (other, placer, -lead), again


@inlined
def result(sides: Sides) -> float:
    """At the end of a turn: 1 if the next placer has won, -1 if they have lost, and else 0."""
    return 1.0 if sides[0][1] <= 0 else -1.0 if sides[1][1] <= 0 else 0.0


@inlined
def to_show(p: Record, stage: Number, stack: Stack, sides: Sides, depth: Number) -> int:
    """Which card that is not known `stage` shows next, with `depth` more turns to be searched."""
    (cards, height, total, _), (placer, other, _) = stack, sides
    if stage == PLACE:
        face_up = height > 0 or not p.bases_down
        return PLACERS_CARD if placer[0] & CARD == UNKNOWN and face_up else NO_CHANCE
    if stage == CALL and p.bases_down:
        return BASE if cards & CARD == UNKNOWN else NO_CHANCE
    # At the horizon a new base stays unknown, and is evaluated as one that is face down.
    if stage == CALL and p.new_base and depth > 0:
        placer_wins = placer_wins_call(p, total)
        if (placer if placer_wins else other)[0] & CARD == UNKNOWN:
            return PLACERS_CARD if placer_wins else OTHERS_CARD
    return NO_CHANCE


@inlined
def show(shown: int, points: int, stack: Stack, sides: Sides, extra: float) -> tuple[Stack, Sides]:
    """Let the card that `to_show` named be worth `points`, which adds `extra` to its burden."""
    (cards, height, total, burden), (placer, other, lead) = stack, sides
    change = np.uint64(UNKNOWN ^ points)
    if shown == PLACERS_CARD:
        return stack, ((placer[0] ^ change, placer[1]), other, lead - extra)
    if shown == OTHERS_CARD:
        return stack, (placer, (other[0] ^ change, other[1]), lead + extra)
    return (cards ^ change, height, total + points, burden + extra), sides


@inlined
def move_order(p: Record, sides: Sides) -> Number:
    """The stacks, three bits each, with the likeliest to be best in the lowest bits."""
    mine, theirs = _points(sides[0][0] & CARD), _points(sides[1][0] & CARD)
    for s in range(p.stacks):
        room, stake = p.limit - p.totals[s] - mine, 128 * p.heights[s]
        if p.opponent_calls:
            merit = -stake if room < 0 else 128 - room
        else:
            merit = stake + 128 if room < 0 else -stake if room < theirs else 128 - room
        p.merits[s] = 8 * merit + s
    order = 0
    for s in range(p.stacks):
        rank = 0
        for t in range(p.stacks):
            rank += p.merits[t] > p.merits[s]
        order |= s << 3 * rank
    return order


@inlined
def _added(stack: Stack, card: Number, burden_of: Record) -> Stack:
    cards, height, total, burden = stack
    return _joined(cards, height, card), height + 1, total + _points(card), burden + burden_of[card]


@inlined
def _turned(stock: Stock) -> Stock:
    return stock[0] >> BITS, stock[1] - 1


@inlined
def _joined(cards: Number, size: Number, more: Number) -> Number:
    """A pile's word with `more` cards after its last."""
    return cards | more << np.uint64(4 * size) if size < WORD else cards


@inlined
def _points(card: Number) -> Number:
    """What a card adds to a total: nothing, while it is not known."""
    return np.int64(0) if card == UNKNOWN else np.int64(card)
