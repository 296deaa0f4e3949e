"""A position as an observation. `splunk_env.observation` describes the layout."""

import jax.numpy as jnp
from jax import Array

from splunk_env.envs.pgx.position import Position
from splunk_env.observation import observation_scales
from splunk_env.rules import Rules


def observe(rules: Rules, view: str, position: Position, seat: Array) -> Array:
    """Return what `seat` observes in the `"table"` or the `"recall"` view, `[F]` float32."""
    is_pending = jnp.arange(rules.stacks) == position.pending
    stock_sizes = jnp.where(seat == 0, position.stock_sizes, position.stock_sizes[::-1])
    blocks = [position.tops, position.heights, is_pending, stock_sizes]
    if view == "recall":
        own_stock = jnp.where(seat == 0, position.stocks[0], position.stocks[1])
        opponents_stock = jnp.where(seat == 0, position.stocks[1], position.stocks[0])
        blocks += [own_stock, opponents_stock, position.table, position.bases, position.unseen]

    # Joining the blocks is the slowest part of a step, and is quickest with the narrowest type.
    # The totals, which come first, can reach 1,280, which is too much for an int8. So they are
    # added afterwards, and that addition widens `entries` to int32.
    narrow_type = jnp.int8 if len(rules.pack) <= jnp.iinfo(jnp.int8).max else jnp.int16
    room_for_totals = jnp.zeros(rules.stacks, narrow_type)
    entries = jnp.concatenate([room_for_totals, *blocks], dtype=narrow_type)
    entries += jnp.pad(position.totals, (0, len(entries) - rules.stacks))
    return entries.astype(jnp.float32) / observation_scales(rules, view)
