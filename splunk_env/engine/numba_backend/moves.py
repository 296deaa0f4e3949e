"""The rules of Splunk, compiled with Numba. Each function acts on one game of a `State`.

`start` sets a game up. `place`, `call` and `pass_` play the three kinds of action and return
whether the game has ended, in which case the caller must call `finish`.

The observation and the action mask are updated along with the game: `set_stack` and `give_move`
write the entries that an action changes, and nothing else is touched.

Seats are 0 and 1, so `seat ^ 1` is the other seat. Likewise `seat ^ condition` is the other seat
if the condition holds and the same seat if it does not, without the cost of a branch. The stock
of a seat is the pile `num_stacks + seat`.
"""

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.numba_backend.deals import draw, game_key
from splunk_env.engine.numba_backend.types import Options, Pile, unsigned_byte
from splunk_env.engine.state import DRAWN, PLAYING, State
from splunk_env.observation import HEIGHT_SCALE, HEIGHTS, PENDING, STOCKS, TOP_SCALE, TOPS, TOTALS
from splunk_env.support.compiling import inlined
from splunk_env.view import NO_CARD, PLACING


@inlined
def start(state: State, options: Options, game: int) -> None:
    """Deal a game, lay its bases, and give the move to seat 0."""
    num_stacks = len(options.stacks)
    _deal(state, options, game)
    state.draw_counts[game] = 0
    state.turns[game] = 0
    state.pending[game] = PLACING
    state.outcome[game] = PLAYING

    half = len(options.pack) // 2
    for seat in range(2):
        stock = state.piles[game, num_stacks + seat]
        stock.first = seat * half
        stock.last = seat * half + half - 1
        stock.size = half
        stock.known = 0

    for stack_index in range(num_stacks):
        seat = stack_index // (num_stacks // 2)  # Each seat lays half of the bases.
        stock = state.piles[game, num_stacks + seat]
        _lay_base(state, options, game, unsigned_byte(stack_index), stock)
        state.observation[game, PENDING * num_stacks + stack_index] = 0
    give_move(state, options, game, 0, placing=True)


@inlined
def place(state: State, options: Options, game: int, stack_index: int) -> bool:
    """Put the placer's top card on a stack, and return whether that ends the game."""
    num_stacks = len(options.stacks)
    placer = unsigned_byte(state.player[game])
    stock = state.piles[game, num_stacks + placer]
    stack = state.piles[game, stack_index]

    if stack.size == 0:
        _lay_base(state, options, game, stack_index, stock)
    else:
        card = _take_top_card(state, options, game, stock)
        state.cards[game, stack.last].next = card
        stack.last = card
        points = FACE_POINTS[state.cards[game, card].face]
        set_stack(state, options, game, stack_index, stack.total + points, points, stack.size + 1)
    state.turns[game] += 1
    state.pending[game] = stack_index

    # Where the placer is the one who may call, placing the last card wins at once.
    if stock.size == 0 and not options.opponent_calls:
        return _end_turn(state, options, game, placer ^ 1)

    state.observation[game, PENDING * num_stacks + stack_index] = 1
    caller = placer ^ options.opponent_calls
    give_move(state, options, game, caller, placing=False)
    return False


@inlined
def call(state: State, options: Options, game: int) -> bool:
    """Settle a call on the pending stack, and return whether that ends the game."""
    num_stacks = len(options.stacks)
    stack_index = unsigned_byte(state.pending[game])
    caller = unsigned_byte(state.player[game])
    loser = caller ^ is_over_limit(state, options, game)
    winner = loser ^ 1

    _pick_up(state, game, state.piles[game, stack_index], state.piles[game, num_stacks + loser])

    winners_stock = state.piles[game, num_stacks + winner]
    if options.new_base and winners_stock.size > 0:
        _lay_base(state, options, game, stack_index, winners_stock)
    else:
        set_stack(state, options, game, stack_index, 0, NO_CARD, 0)

    next_placer = loser if options.new_base else _placers_opponent(state, options, game)
    return _end_turn(state, options, game, next_placer)


@inlined
def pass_(state: State, options: Options, game: int) -> bool:
    """Leave the pending stack as it is, and return whether that ends the game."""
    return _end_turn(state, options, game, _placers_opponent(state, options, game))


@inlined
def finish(state: State, options: Options, game: int) -> None:
    """Score a game that has ended. With auto-reset, start the slot's next game."""
    outcome = DRAWN
    for seat in range(2):
        if state.piles[game, len(options.stacks) + seat].size == 0:
            outcome = seat
            state.rewards[game, seat] = 1
            state.rewards[game, 1 - seat] = -1
    state.outcome[game] = outcome
    state.terminated[game] = outcome != DRAWN
    state.truncated[game] = outcome == DRAWN

    if options.auto_reset:
        state.numbers[game] += len(state.numbers)
        state.given_lengths[game] = 0
        start(state, options, game)


@inlined
def is_over_limit(state: State, options: Options, game: int) -> bool:
    """Say whether the pending stack, with its base, is over the limit."""
    stack = state.piles[game, unsigned_byte(state.pending[game])]
    total = stack.total
    if options.bases_down:
        total += FACE_POINTS[state.cards[game, stack.first].face]
    return bool(total > options.limit)


@inlined
def set_stack(
    state: State, options: Options, game: int, stack_index: int, total: int, top: int, height: int
) -> None:
    """Set what a stack shows, both in its pile and in the observation."""
    stack = state.piles[game, stack_index]
    stack.total = total
    stack.top = top
    stack.size = height

    num_stacks = len(options.stacks)
    observation = state.observation[game]
    observation[TOTALS * num_stacks + stack_index] = np.float32(total) / np.float32(options.limit)
    observation[TOPS * num_stacks + stack_index] = np.float32(top) / np.float32(TOP_SCALE)
    observation[HEIGHTS * num_stacks + stack_index] = np.float32(height) / np.float32(HEIGHT_SCALE)


@inlined
def give_move(state: State, options: Options, game: int, seat: int, placing: bool) -> None:
    """Make `seat` the player who acts: set their mask, and show the stocks from their side."""
    num_stacks = len(options.stacks)
    pack_size = np.float32(len(options.pack))
    own_cards = state.piles[game, num_stacks + seat].size
    opponents_cards = state.piles[game, num_stacks + (seat ^ 1)].size

    state.player[game] = seat
    state.observation[game, STOCKS * num_stacks] = np.float32(own_cards) / pack_size
    state.observation[game, STOCKS * num_stacks + 1] = np.float32(opponents_cards) / pack_size
    for action in range(num_stacks + 2):
        is_placement = action < num_stacks
        state.action_mask[game, action] = is_placement == placing


@inlined
def _deal(state: State, options: Options, game: int) -> None:
    """Link the cards in order, and give them their faces."""
    pack_size = len(options.pack)
    key = game_key(options.seed, state.numbers[game])
    state.keys[game] = key
    cards = state.cards[game]
    for card in range(pack_size):
        cards[card].next = card + 1

    if options.independent:
        return  # Each card gets its face when it is drawn.
    if state.given_lengths[game] > 0:
        for card in range(pack_size):
            cards[card].face = state.given_deals[game, card]
    else:
        # This is the inside-out Fisher–Yates shuffle, as in `splunk_env.deals.shuffled`.
        for card in range(pack_size):
            target = draw(key, card, card + 1)
            cards[card].face = cards[target].face
            cards[target].face = options.pack[card]


@inlined
def _take_top_card(state: State, options: Options, game: int, stock: Pile) -> int:
    """Remove the top card of `stock`, and return its index."""
    card = stock.first
    stock.first = state.cards[game, card].next
    stock.size -= 1

    if options.independent:
        draw_number = state.draw_counts[game]
        state.draw_counts[game] += 1
        if draw_number < state.given_lengths[game]:
            face = state.given_deals[game, draw_number]
        else:
            face = options.pack[draw(state.keys[game], draw_number, len(options.pack))]
        state.cards[game, card].face = face
    return card


@inlined
def _lay_base(state: State, options: Options, game: int, stack_index: int, stock: Pile) -> None:
    """Start a stack afresh with the top card of `stock`."""
    stack = state.piles[game, stack_index]
    card = _take_top_card(state, options, game, stock)
    stack.first = card
    stack.last = card
    # The card has been seen if the stock's known cards reached above those that remain.
    stack.known = stock.known > stock.size
    top = NO_CARD if options.bases_down else FACE_POINTS[state.cards[game, card].face]
    set_stack(state, options, game, stack_index, max(top, 0), top, 1)


@inlined
def _pick_up(state: State, game: int, stack: Pile, stock: Pile) -> None:
    """Link the cards of `stack` under `stock`, base first. The caller then resets the stack."""
    if stock.size == 0:
        stock.first = stack.first
    else:
        state.cards[game, stock.last].next = stack.first
    stock.last = stack.last
    stock.known = min(stock.known, stock.size) + stack.size
    stock.size += stack.size


@inlined
def _placers_opponent(state: State, options: Options, game: int) -> int:
    """Return the seat that did not place, while a stack awaits a call."""
    caller = unsigned_byte(state.player[game])
    placer = caller ^ options.opponent_calls
    return placer ^ 1


@inlined
def _end_turn(state: State, options: Options, game: int, next_placer: int) -> bool:
    """Give the move to `next_placer`, and return whether the game has ended."""
    num_stacks = len(options.stacks)
    own_cards = state.piles[game, num_stacks + next_placer].size
    opponents_cards = state.piles[game, num_stacks + (next_placer ^ 1)].size
    a_stock_is_empty = own_cards * opponents_cards == 0
    has_ended = a_stock_is_empty or state.turns[game] == options.max_turns

    give_move(state, options, game, next_placer, placing=True)
    for stack_index in range(num_stacks):
        state.observation[game, PENDING * num_stacks + stack_index] = 0
    state.pending[game] = PLACING
    return bool(has_ended)
