"""The rules of Splunk as whole-array operations. Each function acts on many games of a state.

`start` sets games up, and `play` plays one action in each.

With a few thousand games, half of the time goes on NumPy's fixed cost for each operation. So
placements and calls share as many operations as they can. Once the loser of a call has picked up
the stack, the winner's new base is treated as a placement on an empty stack, and the cards of both
kinds of action are laid together.

Seats are 0 and 1, so `seats ^ condition` gives the other seat wherever the condition holds. The
module `flat_state` explains pile indices, card offsets and entry indices.
"""

from typing import NamedTuple

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.deals import Faces
from splunk_env.engine.numpy_backend.flat_state import FlatState, Integers, as_rows
from splunk_env.engine.state import DRAWN, PILE, PLAYING, Games, independent_draws
from splunk_env.support.arrays import Bytes, Flags, Indices
from splunk_env.view import NO_CARD, PLACING

_REWARDS_BY_OUTCOME = np.array([[1, -1], [-1, 1], [0, 0]], np.float32)

_ZERO = np.array(0, np.uint8)
_ONE = np.array(1, np.uint8)
_NO_TOP = np.array(NO_CARD, np.int8)


class _CardMoves(NamedTuple):
    """The M games in which cards move on this step. The placements come first, then the calls.

    Every field is `[M]`. The last four are working copies of the stack's fields.
    """

    games: Indices
    card_offsets: Indices
    stacks: Indices  # The pile index of the stack that is placed on or called.
    entries: Indices  # That stack's entry index.
    stocks: Indices  # The pile index of the actor's stock, and after a call that of the winner's.
    heights: Integers
    totals: Integers
    first_cards: Integers
    last_cards: Integers


def start(flat: FlatState, games: Indices, shuffled_packs: Faces) -> None:
    """Set up `games`, `[G]`, from `shuffled_packs`, `[G, N]`, or from the deals given by the user.

    With independent draws the shuffle does not matter, as each card gets its face when drawn.
    """
    state = flat.state
    num_stacks = flat.num_stacks
    half = flat.pack_size // 2
    bases_each = num_stacks // 2
    base_cards = [*range(bases_each), *range(half, half + bases_each)]

    # Deal the cards, and link them in order.
    deals = shuffled_packs
    if flat.rules.draws == "independent":
        for draw_number, card in enumerate(base_cards):
            deals[:, card] = independent_draws(state, flat.rules, games, draw_number)
        state.draw_counts[games] = num_stacks
    elif state.given_deals.size:
        deals = np.where(state.given_lengths[games, None] > 0, state.given_deals[games], deals)
    state.cards["face"][games] = deals
    state.cards["next"][games] = np.arange(1, flat.pack_size + 1, dtype=np.uint8)

    # Each stack holds its base, and each stock holds the rest of its half of the deal.
    piles = np.zeros((len(games), num_stacks + 2), PILE)
    piles["first"] = [*base_cards, bases_each, half + bases_each]
    piles["last"] = [*base_cards, half - 1, 2 * half - 1]
    piles["size"] = [1] * num_stacks + [half - bases_each] * 2
    as_rows(state.piles)[games] = as_rows(piles)

    totals, tops = _shown_by_bases(flat, FACE_POINTS.take(deals[:, base_cards]))
    each_stack = np.arange(num_stacks)
    stacks = games[:, None] * (num_stacks + 2) + each_stack
    entries = flat.entry_indices(games[:, None], each_stack)
    flat.set_stacks(stacks, entries, totals, tops, heights=_ONE)

    state.turns[games] = 0
    state.outcome[games] = PLAYING
    players = np.zeros(len(games), np.int8)
    pending = np.full(len(games), PLACING, np.int8)
    flat.give_move(games, players, pending, flat.stock_sizes(games))


def play(flat: FlatState, games: Games, actions: Bytes) -> Indices:
    """Play legal `actions`, `[G]`, in unfinished `games`, and return the games that end."""
    state = flat.state
    rules = flat.rules
    players = state.player[games]
    placing = actions < flat.num_stacks
    (placements,) = placing.nonzero()
    (calls,) = (actions == rules.call_action).nonzero()

    # 1. Move the cards. A pass moves none.
    movers = np.concatenate([placements, calls])
    stacks = _stacks_acted_on(actions, state.pending[games])
    call_is_right = _move_cards(
        flat, _games_at(games, movers), stacks.take(movers), players.take(movers), len(placements)
    )
    turns = state.turns[games] + placing
    state.turns[games] = turns

    # 2. Work out who acts next.
    sizes = flat.stock_sizes(games)
    a_stock_is_empty = np.minimum(*sizes) == 0
    if rules.caller == "opponent":
        # The opponent may answer every placement, and then goes on to place.
        turn_ends = ~placing
        next_players = players ^ placing
    else:
        # The placer keeps the move in order to call, unless the last card has just won the game.
        turn_ends = ~placing | a_stock_is_empty
        next_players = players ^ turn_ends
    if rules.after_call == "new_base":
        next_players[calls] = players.take(calls) ^ call_is_right  # The loser places next.
    flat.give_move(games, next_players, _next_pending(actions, turn_ends), sizes)

    # 3. Score the games that have ended.
    (endings,) = (turn_ends & (a_stock_is_empty | (turns == rules.max_turns))).nonzero()
    ended_games = _games_at(games, endings)
    if len(ended_games):
        _, seat_1_sizes = sizes
        seat_1_won = seat_1_sizes[endings] == 0
        _finish(flat, ended_games, won=a_stock_is_empty[endings], seat_1_won=seat_1_won)
    return ended_games


def _move_cards(
    flat: FlatState, games: Indices, stacks: Integers, seats: Bytes, num_placements: int
) -> Flags:
    """Play a placement in the first `num_placements` of `games`, and a call in the rest.

    `stacks` and `seats` say on which stack each action is, and whose it is. The result says which
    of the calls were right.
    """
    call_rows = slice(num_placements, None)
    moves = _locate(flat, games, stacks, seats)
    call_is_right = _settle_calls(flat, moves, call_rows)
    moves = _drop_calls_without_new_base(flat, moves, call_rows)
    _lay_cards(flat, moves, call_rows)
    return call_is_right


def _locate(flat: FlatState, games: Indices, stacks: Integers, seats: Bytes) -> _CardMoves:
    """Find the stack and the stock that each game's action concerns."""
    stack_in_game = stacks.astype(np.intp)
    pile_offsets = games * (flat.num_stacks + 2)
    stack_piles = pile_offsets + stack_in_game
    records = flat.piles.take(stack_piles)
    return _CardMoves(
        games=games,
        card_offsets=games * flat.pack_size,
        stacks=stack_piles,
        entries=flat.entry_indices(games, stack_in_game),
        stocks=pile_offsets + (seats + flat.num_stacks),
        heights=records["size"].copy(),  # Arithmetic is faster on a contiguous array.
        totals=records["total"].copy(),
        first_cards=records["first"],
        last_cards=records["last"],
    )


def _settle_calls(flat: FlatState, moves: _CardMoves, call_rows: slice) -> Flags:
    """Have the loser of each call pick up the stack, and return which calls were right.

    This also changes those rows of `moves` into the winner's placement on an empty stack.
    """
    card_offsets = moves.card_offsets[call_rows]
    bases = moves.first_cards[call_rows]
    true_totals = moves.totals[call_rows]
    if flat.rules.bases == "down":
        true_totals = true_totals + FACE_POINTS.take(flat.face[card_offsets + bases])
    is_right: Flags = true_totals > flat.rules.limit

    # S is even, so the pile indices of a game's two stocks differ only in the lowest bit.
    losers_stocks = moves.stocks[call_rows] ^ is_right
    last_cards = moves.last_cards[call_rows]
    _pick_up(flat, card_offsets, losers_stocks, bases, last_cards, moves.heights[call_rows])

    moves.stocks[call_rows] = losers_stocks ^ 1
    moves.heights[call_rows] = 0
    return is_right


def _pick_up(
    flat: FlatState,
    card_offsets: Indices,
    stocks: Indices,
    bases: Integers,
    last_cards: Integers,
    heights: Integers,
) -> None:
    """Link a stack, which runs from its base to its last card, under each of `stocks`."""
    sizes = flat.size[stocks]
    bottom_cards = card_offsets + flat.last[stocks]
    if flat.rules.caller == "opponent":  # Only then can a stock be empty at a call.
        (empty,) = (sizes == 0).nonzero()
        flat.first[stocks[empty]] = bases[empty]
        # An empty stock has no bottom card, so its write below goes to a link that is unused.
        bottom_cards[empty] = card_offsets[empty] + last_cards[empty]
    flat.next[bottom_cards] = bases
    flat.last[stocks] = last_cards
    flat.size[stocks] = sizes + heights
    flat.known[stocks] = np.minimum(flat.known[stocks], sizes) + heights


def _drop_calls_without_new_base(
    flat: FlatState, moves: _CardMoves, call_rows: slice
) -> _CardMoves:
    """Empty the called stacks that get no new base, and return the moves that do lay a card.

    A stack gets no new base if the rules say so, or if the winner has no card left. Every placement
    is kept, so `call_rows` still selects the calls.
    """
    new_base = flat.rules.after_call == "new_base"
    if new_base and flat.rules.caller == "placer":  # Then neither stock can be empty at a call.
        return moves

    lays_a_card = flat.size[moves.stocks] > 0
    lays_a_card[call_rows] &= new_base
    if lays_a_card.all():
        return moves
    emptied = ~lays_a_card
    flat.set_stacks(moves.stacks[emptied], moves.entries[emptied], _ZERO, _NO_TOP, _ZERO)
    return _CardMoves._make(field[lays_a_card] for field in moves)


def _lay_cards(flat: FlatState, moves: _CardMoves, call_rows: slice) -> None:
    """Move the top card of each stock onto its stack."""
    cards, tops = _take_top_cards(flat, moves)
    totals = moves.totals + tops

    # A card that lands on an empty stack becomes its base.
    base_rows: slice | Indices = call_rows
    if flat.rules.after_call == "empty":
        (base_rows,) = (moves.heights == 0).nonzero()
    new_stacks = moves.stacks[base_rows]
    bases = cards[base_rows]
    flat.first[new_stacks] = bases
    totals[base_rows], tops[base_rows] = _shown_by_bases(flat, tops[base_rows])
    if flat.rules.bases == "down":
        # A base has been seen if its stock's known cards reached above those that remain.
        stocks = moves.stocks[base_rows]
        flat.known[new_stacks] = flat.known[stocks] > flat.size[stocks]

    # A base has no card beneath it, and is linked from itself instead. That is harmless, because
    # the link of a pile's last card is unused.
    cards_beneath = moves.last_cards
    cards_beneath[base_rows] = bases
    flat.next[moves.card_offsets + cards_beneath] = cards
    flat.last[moves.stacks] = cards
    flat.set_stacks(moves.stacks, moves.entries, totals, tops, moves.heights + 1)


def _take_top_cards(flat: FlatState, moves: _CardMoves) -> tuple[Integers, Integers]:
    """Remove the top card of each stock. Return the cards' indices in the deal and their points."""
    cards = flat.first[moves.stocks]
    flat_cards = moves.card_offsets + cards
    records = flat.cards.take(flat_cards)
    flat.first[moves.stocks] = records["next"]
    flat.size[moves.stocks] -= 1

    faces = records["face"]
    if flat.rules.draws == "independent":
        draw_numbers = flat.state.draw_counts[moves.games]
        faces = independent_draws(flat.state, flat.rules, moves.games, draw_numbers)
        flat.face[flat_cards] = faces
        flat.state.draw_counts[moves.games] = draw_numbers + 1
    return cards, FACE_POINTS.take(faces)


def _finish(flat: FlatState, games: Indices, won: Flags, seat_1_won: Flags) -> None:
    """Record the outcomes, rewards and flags of games that have just been won or drawn."""
    outcomes = np.where(won, seat_1_won, DRAWN)
    flat.state.outcome[games] = outcomes
    flat.state.rewards[games] = _REWARDS_BY_OUTCOME.take(outcomes, axis=0)
    flat.state.terminated[games] = won
    flat.state.truncated[games] = ~won


def _shown_by_bases(flat: FlatState, points: Integers) -> tuple[Integers, Integers]:
    """Return the visible totals and tops of stacks that hold only a base worth `points`."""
    if flat.rules.bases == "down":
        return np.zeros_like(points), np.full_like(points, NO_CARD)
    return points, points


def _stacks_acted_on(actions: Bytes, pending: Bytes) -> Integers:
    """Return the action where it is a placement, and the pending stack elsewhere.

    That is the smaller of the two, because `PLACING` is 255 when read as unsigned, and a call or a
    pass is larger than any stack.
    """
    stacks: Integers = np.minimum(actions.view(np.uint8), pending.view(np.uint8))
    return stacks


def _next_pending(actions: Bytes, turn_ends: Flags) -> Bytes:
    """Return `np.where(turn_ends, PLACING, actions)`, faster, as `PLACING` has every bit set."""
    return actions | (turn_ends.view(np.int8) * np.int8(PLACING))


def _games_at(games: Games, positions: Indices) -> Indices:
    """Return the slots at some positions within `games`."""
    slots: Indices = games.start + positions if isinstance(games, slice) else games[positions]
    return slots
