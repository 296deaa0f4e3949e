"""`Position`, which holds what the players know about one game, and how its cards move.

JAX needs arrays of a fixed shape, but stocks and stacks grow and shrink. So each stock is a row
with room for all N cards of the pack, and the S stacks lie end to end in one more such row. With
two stacks and ten cards, and with `?` for a card that has not been seen, the rows might be:

    stocks[0]   ?  ?  ?  .  .  .  .  .  .  .      stock_sizes = [3, 4]
    stocks[1]   ?  ?  2  3  .  .  .  .  .  .
    table       3  1  2  .  .  .  .  .  .  .      heights = [2, 1]

Both `?` and the padding `.` are stored as `UNSEEN`. To move cards, we shift a whole row, and take
each entry either from the shifted row or from the original. That needs no branch and no loop.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from splunk_env.recall import UNSEEN


class Position(NamedTuple):
    """What both players know about one game.

    A card is its points as an int8, or `UNSEEN`. Under the rule `draws = "independent"` there is
    nothing to remember, so every card is `UNSEEN`. The cards are in `stocks`, `table` and `bases`,
    and all other fields are int32.

    Attributes:
        stocks: `[2, N]`. Each seat's cards, top first.
        table: `[N]`. The cards of stack 0, base first, then those of stack 1, and so on.
        stock_sizes: `[2]`. How many cards each seat has.
        heights: `[S]`. How many cards each stack has, including its base.
        bases: `[S]`. Each stack's base, or `UNSEEN` if the stack is empty. These repeat cards of
            `table`, because looking them up for each observation would be slow.
        totals: `[S]`. The visible points of each stack. A face-down base counts 0.
        tops: `[S]`. The points of each stack's top card, or `NO_CARD` if it shows none.
        unseen: `[11]`. How many of the unseen cards are worth 0, 1, ... 10 points.
        player: The seat that acts next, 0 or 1.
        pending: The stack that awaits a call or a pass, or `PLACING`.
        turns_left: How many more cards may be placed before the game is drawn.
    """

    stocks: Array
    table: Array
    stock_sizes: Array
    heights: Array
    bases: Array
    totals: Array
    tops: Array
    unseen: Array
    player: Array
    pending: Array
    turns_left: Array

    def base_index(self, stack: Array) -> Array:
        """Return the index in `table` at which a stack starts."""
        is_earlier = jnp.arange(len(self.heights)) < stack
        return jnp.sum(self.heights, where=is_earlier, dtype=jnp.int32)


def remove_top_card(position: Position, seat: Array) -> Position:
    """Remove the top card of a seat's stock."""
    moved_up = jnp.pad(position.stocks[:, 1:], [(0, 0), (0, 1)], constant_values=UNSEEN)
    return position._replace(
        stocks=jnp.where(_is_row_of(seat), moved_up, position.stocks),
        stock_sizes=add_at(position.stock_sizes, seat, -1),
    )


def add_to_stack(position: Position, stack: Array, card: Array) -> Position:
    """Put a card on top of a stack. The later stacks move along to make room."""
    index = jnp.arange(len(position.table))
    new_index = position.base_index(stack + 1)
    is_base = (jnp.arange(len(position.bases)) == stack) & (position.heights == 0)
    moved_along = jnp.pad(position.table[:-1], (1, 0))
    table = jnp.where(index < new_index, position.table, moved_along)
    return position._replace(
        table=set_at(table, new_index, card),
        bases=jnp.where(is_base, jnp.asarray(card, jnp.int8), position.bases),
        heights=add_at(position.heights, stack, 1),
    )


def pick_up(position: Position, stack: Array, seat: Array, base: Array | int) -> Position:
    """Move a whole stack under a seat's stock. The later stacks move back to close the gap.

    `base` is the stack's base as it is known now. It differs from the one in `table` if the call
    has just shown it for the first time.
    """
    pack_size = len(position.table)
    index = jnp.arange(pack_size)
    base_index = position.base_index(stack)
    height = position.heights[stack]
    stock_size = position.stock_sizes[seat]

    # Line the stack up with the end of the stock, and copy it there.
    lined_up = _rotated(position.table, base_index - stock_size)
    lined_up = set_at(lined_up, stock_size, base)
    is_new_card = _is_row_of(seat) & (stock_size <= index) & (index < stock_size + height)

    moved_back = jnp.where(index < pack_size - height, _rotated(position.table, height), UNSEEN)
    return position._replace(
        stocks=jnp.where(is_new_card, lined_up, position.stocks),
        table=jnp.where(index < base_index, position.table, moved_back),
        stock_sizes=add_at(position.stock_sizes, seat, height),
        heights=set_at(position.heights, stack, 0),
        bases=set_at(position.bases, stack, UNSEEN),
    )


def choose(condition: Array, if_true: Position, if_false: Position) -> Position:
    """Return one of two positions. This takes the place of an `if` on something in a position."""
    return Position(*(jnp.where(condition, a, b) for a, b in zip(if_true, if_false, strict=True)))


def set_at(array: Array, index: Array, value: Array | int) -> Array:
    """Return `array.at[index].set(value)`, in a form that needs no scatter under `jax.vmap`."""
    return jnp.where(jnp.arange(len(array)) == index, jnp.asarray(value, array.dtype), array)


def add_at(array: Array, index: Array, amount: Array | int) -> Array:
    """Return `array.at[index].add(amount)`, in the same form as `set_at`."""
    return jnp.where(jnp.arange(len(array)) == index, array + amount, array)


def _is_row_of(seat: Array) -> Array:
    """Return `[2, 1]` flags, which select one seat's row of `stocks`."""
    return jnp.arange(2)[:, None] == seat


def _rotated(cards: Array, distance: Array) -> Array:
    """Rotate a row to the left, by a distance from -N to N. `jnp.roll` is slower on a CPU."""
    start = jnp.where(distance < 0, distance + len(cards), distance)
    return jax.lax.dynamic_slice_in_dim(jnp.concatenate([cards, cards]), start, len(cards))
