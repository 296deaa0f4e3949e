"""The rules of the game in JAX. `Game` is the authority on them. Start reading at `play`.

An action shows at most one card that has not been seen before. So chance is kept apart from the
rules: `draw_card` decides what the next unseen card will be worth, and `play` is a deterministic
function that uses this `drawn` value if the action shows a new card, and otherwise ignores it.
"""

from itertools import accumulate

import jax
import jax.numpy as jnp
from jax import Array

from splunk_env.cards import POINTS
from splunk_env.envs.pgx.position import (
    Position,
    add_at,
    add_to_stack,
    choose,
    pick_up,
    remove_top_card,
    set_at,
)
from splunk_env.recall import UNSEEN, pack_counts
from splunk_env.rules import Rules
from splunk_env.view import NO_CARD, PLACING

MODELLED_OPTIONS = (
    "bases",
    "caller",
    "after_call",
    "jokers",
    "stacks",
    "limit",
    "deck",
    "draws",
    "max_turns",
)
"""The fields of `Rules` that this module plays. `Splunk` refuses rules that use any other."""


def deal(rules: Rules, key: Array) -> Position:
    """Return the start of a game, in which each seat has laid half of the bases."""
    pack_size = len(rules.pack)
    position = Position(
        stocks=jnp.full((2, pack_size), UNSEEN, jnp.int8),
        table=jnp.full(pack_size, UNSEEN, jnp.int8),
        stock_sizes=jnp.full(2, (pack_size - rules.stacks) // 2, jnp.int32),
        heights=jnp.ones(rules.stacks, jnp.int32),
        bases=jnp.full(rules.stacks, UNSEEN, jnp.int8),
        totals=jnp.zeros(rules.stacks, jnp.int32),
        tops=jnp.full(rules.stacks, NO_CARD, jnp.int32),
        unseen=jnp.array(pack_counts(rules), jnp.int32),
        player=jnp.int32(0),
        pending=jnp.int32(PLACING),
        turns_left=jnp.int32(rules.max_turns),
    )
    if rules.bases == "down":
        return position

    bases = _draw_bases(rules, key)
    position = position._replace(totals=bases, tops=bases)
    if rules.draws == "independent":
        return position

    unseen = position.unseen
    for base in bases:
        unseen = add_at(unseen, base, -1)
    table = jnp.pad(bases.astype(jnp.int8), (0, pack_size - rules.stacks), constant_values=UNSEEN)
    return position._replace(table=table, bases=bases.astype(jnp.int8), unseen=unseen)


def draw_card(position: Position, key: Array) -> Array:
    """Pick one of the unseen cards at random, and return its points."""
    # Line the unseen cards up by their points, and pick an index. If no card is unseen, the result
    # means nothing, but then no action can use it.
    num_unseen = jnp.maximum(position.unseen.sum(), 1).astype(jnp.uint32)
    index = jax.random.bits(key, dtype=jnp.uint32) % num_unseen
    up_to_value = jnp.stack(list(accumulate(position.unseen)))  # `jnp.cumsum` is slower on a CPU.
    return jnp.sum(up_to_value <= index.astype(jnp.int32), dtype=jnp.int32)


def legal_actions(rules: Rules, position: Position) -> Array:
    """Return which actions are legal, `[S + 2]`: a flag for each stack, the call and the pass."""
    is_placement = jnp.arange(rules.num_actions) < rules.stacks
    return is_placement == (position.pending == PLACING)


def play(rules: Rules, position: Position, action: Array, drawn: Array) -> Position:
    """Return the position after a legal action. If it shows a new card, that is worth `drawn`."""
    # The games of a batch play different actions, so there can be no `if` on the action. Each part
    # of a move is always worked out, and `choose` then keeps it or throws it away.
    is_placement = action < rules.stacks
    is_call = action == rules.call_action
    stack = jnp.where(is_placement, action, position.pending)
    is_placers_move = is_placement | (rules.caller == "placer")
    placer = jnp.where(is_placers_move, position.player, 1 - position.player)

    # 1. After a call, the loser picks the stack up.
    after_call, loser = _settle_call(rules, position, drawn)
    winner = 1 - loser
    position = choose(is_call, after_call, position)

    # 2. One card is laid: the placer's, or a new base from the winner of a call, if they have one.
    renews_stack = is_call & (rules.after_call == "new_base")
    seat = jnp.where(is_placement, placer, winner)
    stock_size = position.stock_sizes[seat]
    lays_card = is_placement | (renews_stack & (stock_size > 0))
    position = choose(lays_card, _lay_card(rules, position, seat, stack, drawn), position)

    # 3. A placement awaits a call, unless the placer is the caller and has won with the last card.
    # `stock_size` still counts the card that was just laid.
    wins_at_once = (rules.caller == "placer") & (stock_size == 1)
    awaits_call = is_placement & ~wins_at_once
    caller = placer if rules.caller == "placer" else 1 - placer
    next_placer = jnp.where(renews_stack, loser, 1 - placer)
    return position._replace(
        player=jnp.where(awaits_call, caller, next_placer),
        pending=jnp.where(awaits_call, stack, PLACING),
        turns_left=position.turns_left - is_placement,
    )


def has_won(position: Position) -> Array:
    """Return whether each seat has won, `[2]`, by ending a turn with an empty stock."""
    return (position.pending == PLACING) & (position.stock_sizes == 0)


def is_drawn(position: Position) -> Array:
    """Return whether the last turn that the rules allow has ended without a winner."""
    is_out_of_turns = (position.pending == PLACING) & (position.turns_left == 0)
    return is_out_of_turns & ~has_won(position).any()


def _settle_call(rules: Rules, position: Position, drawn: Array) -> tuple[Position, Array]:
    """Count the pending stack, and put it under the loser's stock. Also return that seat."""
    caller = position.player
    stack = position.pending
    base = position.bases[stack]
    total = position.totals[stack]
    if rules.bases == "down":
        position, points = _show(rules, position, base, drawn)
        base = _kept(rules, points)
        total += points

    loser = jnp.where(total > rules.limit, 1 - caller, caller)
    position = pick_up(position, stack, loser, base)
    position = position._replace(
        totals=set_at(position.totals, stack, 0),
        tops=set_at(position.tops, stack, NO_CARD),
    )
    return position, loser


def _lay_card(
    rules: Rules, position: Position, seat: Array, stack: Array, drawn: Array
) -> Position:
    """Move a seat's top card onto a stack. It lands face up, unless it is a face-down base."""
    card = position.stocks[seat, 0]
    position = remove_top_card(position, seat)

    face_up, points = _show(rules, position, card, drawn)
    face_up = face_up._replace(
        totals=add_at(position.totals, stack, points),
        tops=set_at(position.tops, stack, points),
    )
    if rules.bases == "up":
        return add_to_stack(face_up, stack, _kept(rules, points))

    is_base = position.heights[stack] == 0
    position = choose(is_base, position, face_up)
    return add_to_stack(position, stack, jnp.where(is_base, card, _kept(rules, points)))


def _show(rules: Rules, position: Position, card: Array, drawn: Array) -> tuple[Position, Array]:
    """Turn a card face up. Return the position with `unseen` up to date, and the card's points."""
    if rules.draws == "independent":
        return position, drawn  # Every card is a fresh draw, and the pack never runs down.
    is_new = card == UNSEEN
    unseen = add_at(position.unseen, drawn, -is_new.astype(jnp.int32))
    return position._replace(unseen=unseen), jnp.where(is_new, drawn, card)


def _kept(rules: Rules, points: Array) -> Array | int:
    """Return what `table` keeps of a card that has been shown."""
    return UNSEEN if rules.draws == "independent" else points


def _draw_bases(rules: Rules, key: Array) -> Array:
    """Return the points of the S first bases, `[S]`."""
    pack = jnp.array([POINTS[rank] for rank in rules.pack], jnp.int32)
    if rules.draws == "independent":
        return pack[jnp.stack(_random_indices(key, [len(pack)] * rules.stacks))]

    # Shuffling the whole pack would be slow. So each base picks an index among the cards that
    # the earlier bases left. To make that an index in the pack, we put those bases back, latest
    # first, and each moves the cards behind it along by one. This decodes a Lehmer code.
    indices = _random_indices(key, [len(pack) - stack for stack in range(rules.stacks)])
    for earlier in reversed(range(rules.stacks)):
        for later in range(earlier + 1, rules.stacks):
            indices[later] += indices[later] >= indices[earlier]
    return pack[jnp.stack(indices)]


def _random_indices(key: Array, bounds: list[int]) -> list[Array]:
    """Return a random integer below each of an even number of bounds.

    Under `jax.vmap`, auto-reset deals a new game at every step, and random bits are much of the
    cost. So each 32-bit word gives two integers. A bound is at most 128, so no probability is off
    by more than four parts in a million.
    """
    words = jax.random.bits(key, (len(bounds) // 2,), jnp.uint32)
    indices = []
    for word, first_bound, second_bound in zip(words, bounds[::2], bounds[1::2], strict=True):
        indices.append(word % first_bound)
        indices.append(word // first_bound % second_bound)
    return indices
