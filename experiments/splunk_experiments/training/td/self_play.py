"""Self-play at a depth of one turn, compiled. `w` is a search's `WORKSPACE` throughout.

A game here holds only what its players know. A card gets its value when it is shown, by a draw from
those not yet seen, so there is no hidden card that could be read.
"""

import numpy as np

from splunk_agents.search import position as moves
from splunk_agents.search.features import MOST_ACTIVE, OF_CARDS, encode_cards, encode_table, front
from splunk_agents.search.position import (
    BASE,
    CALL,
    CARD,
    NO_CHANCE,
    PLACE,
    TOTALS,
    UNKNOWN,
    Number,
    Record,
    Sides,
)
from splunk_agents.search.selective import begin, decide, evaluate
from splunk_env.recall import VALUES
from splunk_env.rules import LARGEST_PACK
from splunk_env.support.compiling import inlined, kernel
from splunk_env.view import PLACING

GAME = np.dtype(
    [
        ("stocks", "u1", (2, 256)),  # by seat; each is a ring, whose last card is before its end
        ("stacks", "u1", (8, 2 * LARGEST_PACK)),
        *[(name, "u1", (2,)) for name in ("ends", "sizes")],
        ("heights", "u1", (8,)),
        ("unseen", "u1", (VALUES,)),
        ("placer", "u1"),
        ("turns_left", "i8"),  # 0 once it is over
        ("random", "u8"),  # the state of its generator
    ],
    align=True,
)

SAMPLE = np.dtype(
    [
        ("active", "u2", (MOST_ACTIVE,)),
        ("count", "u2"),
        ("held", "i2", (16,)),  # as in a `POSITION`
        ("target", "f4"),
        ("error", "f4"),  # of the value that the position had when it was played
        ("carry", "f4"),  # the sign with which the next turn's error counts here, or 0
    ],
    align=True,
)
"""The start of a turn, as the network saw it, and the value that it should have had."""

PLAY = np.dtype(
    [
        ("pack", "u1", (VALUES,)),
        *[(name, "f8") for name in ("epsilon", "td_lambda", "openings")],
        ("longest", "i8"),  # a game is dealt again after this many turns, with no result
    ],
    align=True,
)
"""How games are dealt and played."""


@kernel
def self_play(
    workspaces: Record, towers: Record, plays: Record, games: Record, samples: Record
) -> None:
    """Play on in each game, for as many turns as `samples`, `[games, turns]`, has room for."""
    w, play = workspaces[0], plays[0]
    for g in range(len(games)):
        game, stretch = games[g], samples[g]
        for t in range(len(stretch)):
            if game.turns_left == 0:
                _deal(w.position, game, play)
            _play_turn(w, towers, game, stretch[t], play)
        later = 0.0
        for t in range(len(stretch) - 1, -1, -1):
            later *= play.td_lambda * stretch[t].carry
            stretch[t].target += later
            later += stretch[t].error


@inlined
def _play_turn(w: Record, towers: Record, game: Record, sample: Record, play: Record) -> None:
    p = w.position
    _set_up(p, game)
    sides = begin(w)
    before = evaluate(w, towers, sides)[1] if play.td_lambda else 0.0
    _record(w, sides, sample)
    for s in range(p.stacks):
        if not p.bases_down and p.rows[s] >= TOTALS:  # a new base, which was evaluated unseen
            sides = _show(w, game, BASE, s, sides)

    s, sample.target = decide(w, towers, sides, 1, 1)
    sample.error = sample.target - before
    explores = _uniform(game) < play.epsilon
    if explores:
        s = int(_uniform(game) * p.stacks)
    sides = _show(w, game, moves.to_show(p, PLACE, moves.get_stack(p, s), sides, 0), s, sides)
    game.stacks[s, p.heights[s]] = sides[0][0] & CARD
    stack, sides = moves.place(moves.get_stack(p, s), sides, w.burden_of)
    moves.set_stack(p, s, stack)

    p.pending = s
    calls = moves.may_be_called(p, sides) and (
        _uniform(game) < 0.5 if explores else decide(w, towers, sides, 1, 1)[0] == p.stacks
    )
    if calls:
        sides = _show(w, game, moves.to_show(p, CALL, stack, sides, 0), s, sides)
        _pick_up(p, game, s)
    sides, again = moves.end_turn(p, s, sides, calls, w.burden_of)
    game.stacks[s, 0], game.heights[s] = p.cards[s] & CARD, p.heights[s]
    game.placer ^= not again
    game.sizes[game.placer], game.sizes[1 - game.placer] = sides[0][1], sides[1][1]
    game.turns_left = 0 if moves.result(sides) else game.turns_left - 1
    sample.carry = 0 if explores or game.turns_left == 0 else 1 if again else -1


@inlined
def _record(w: Record, sides: Sides, sample: Record) -> None:
    count = encode_table(w.encoder, w.position, sides)
    encode_cards(w.encoder, front(sides), count)
    sample.count = count + OF_CARDS
    for i in range(MOST_ACTIVE):
        sample.active[i] = w.encoder.active[i]
    for card in range(16):
        sample.held[card] = w.position.held[card]


@inlined
def _show(w: Record, game: Record, shown: int, s: Number, sides: Sides) -> Sides:
    """Draw the card that `to_show` named, if it named one."""
    p = w.position
    if shown == NO_CHANCE:
        return sides
    points = _draw(game, p.from_deck)
    p.unseen[points] = game.unseen[points]
    stack, sides = moves.show(shown, points, moves.get_stack(p, s), sides, w.burden_of[points] - 1)
    moves.set_stack(p, s, stack)
    if shown == BASE:
        game.stacks[s, 0] = points
    return sides


@inlined
def _pick_up(p: Record, game: Record, s: Number) -> None:
    loser = game.placer ^ moves.placer_wins_call(p, p.totals[s])
    for place in range(p.heights[s]):
        game.stocks[loser, game.ends[loser]] = game.stacks[s, place] if p.from_deck else UNKNOWN
        game.ends[loser] += 1


@inlined
def _set_up(p: Record, game: Record) -> None:
    """Put the game's cards into the position."""
    p.pending = PLACING
    for card in range(16):
        p.held[card] = 0
    for points in range(VALUES):
        p.unseen[points] = game.unseen[points]
    for side in range(2):
        seat, word = np.uint64(game.placer ^ side), np.uint64(0)
        for up in range(game.sizes[seat]):
            card = game.stocks[seat, np.uint8(game.ends[seat] - 1 - up)]
            word = word << moves.BITS | card
            p.held[card] += 2 * side - 1
        p.stock_cards[side], p.stock_sizes[side] = word, game.sizes[seat]
    for s in range(p.stacks):
        word, total = np.uint64(0), 0
        for down in range(game.heights[s]):
            card = game.stacks[s, np.uint8(game.heights[s] - 1 - down)]
            word, total = word << moves.BITS | card, total + card * (card != UNKNOWN)
        p.cards[s], p.heights[s], p.totals[s] = word, game.heights[s], total


@inlined
def _deal(p: Record, game: Record, play: Record) -> None:
    """Start as a real game does, or with stocks of any size, which keeps endings common."""
    in_stocks, lot = -p.stacks, _uniform(game)
    for points in range(VALUES):
        game.unseen[points], in_stocks = play.pack[points], in_stocks + play.pack[points]
    if lot < play.openings / 2:
        size, known = in_stocks // 2, 0.0
    else:
        size = 1 + int(_uniform(game) * (in_stocks - 1))
        known = _uniform(game) if lot < play.openings else 1.0
    for s in range(p.stacks):
        game.stacks[s, 0], game.heights[s] = _dealt(game, known * p.from_deck), 1
    for seat in range(2):
        game.sizes[seat] = game.ends[seat] = in_stocks - size if seat else size
        for place in range(game.sizes[seat]):
            game.stocks[seat, place] = _dealt(game, known * p.from_deck)
    game.placer, game.turns_left = 0, play.longest


@inlined
def _dealt(game: Record, known: float) -> int:
    """A card that the players know with that chance."""
    return _draw(game, True) if _uniform(game) < known else UNKNOWN


@inlined
def _draw(game: Record, from_deck: bool) -> int:
    count = 0
    for points in range(VALUES):
        count += game.unseen[points]
    lot, points = int(_uniform(game) * count), 0
    while lot >= game.unseen[points]:
        lot, points = lot - game.unseen[points], points + 1
    game.unseen[points] -= from_deck
    return points


@inlined
def _uniform(game: Record) -> float:
    """A number from 0 to below 1: the high bits of Knuth's 64-bit linear congruential generator."""
    game.random = game.random * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return float((game.random >> np.uint64(32)) / 2**32)
