"""What a trained agent makes of the table. This belongs to the agent, not to the environments.

Stacks are interchangeable, so the agent sees them sorted: the pending one first, then by total
and height. Its placements name a rank in that order, which `to_actions` maps back to a stack.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from splunk_env.bots.protocol import Actions
from splunk_env.cards import MOST_POINTS
from splunk_env.observation import Floats
from splunk_env.recall import pack_chances
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints, View

_TALLEST = 20  # heights beyond this look alike
_PER_STACK = 5
_CALL_STEPS = np.arange(-11, 1)  # points from the limit, around where calling starts to pay
_ENDGAME = np.arange(4)


def feature_count(rules: Rules) -> int:
    return _PER_STACK * rules.stacks + len(_CALL_STEPS) + 2 * len(_ENDGAME) + 4


def features(view: View) -> tuple[Floats, Ints]:
    """The features `[B, feature_count]`, and the stack at each rank of the order `[B, S]`."""
    rules, games = view.rules, len(view)
    stacks = np.arange(rules.stacks, dtype=np.int32)
    # One integer holds all that is known of a stack, so that one sort orders the lot.
    totals = np.minimum(view.totals, rules.limit + MOST_POINTS)  # higher totals look alike
    kinds = totals * (_TALLEST + 1) + np.minimum(view.heights, _TALLEST)
    keys = np.ascontiguousarray(kinds << 3 | stacks)
    keys -= (view.pending[:, None] == stacks).astype(np.int32) << 20
    keys.sort(axis=1)
    kinds = (keys & 0xFFFFF) >> 3

    calling = view.pending != PLACING
    by_stack, by_call, by_stock = _tables(rules)
    blocks = [
        by_stack.take(kinds, axis=0).reshape(games, _PER_STACK * rules.stacks),
        by_call.take((kinds[:, 0] // (_TALLEST + 1) + 1) * calling, axis=0),
        by_stock.take(view.stock, axis=0),
        by_stock.take(view.opponent_stock, axis=0),
        ((view.opponent_stock - view.stock) / len(rules.pack))[:, None],
    ]
    return np.concatenate(blocks, axis=1, dtype=np.float32), keys & 7


def to_legal(choices: Actions, pending: Ints, stacks: int) -> Actions:
    """`choices` `[B]`, with each illegal one folded onto a legal one. For unmasked learners."""
    # The number of stacks is even, so a call and a pass keep their meaning.
    return np.where(pending == PLACING, choices % stacks, stacks + choices % 2)


def to_actions(choices: Actions, order: Ints) -> Actions:
    """The game's actions for the agent's `choices` `[B]`, given the `order` of the stacks."""
    stacks = order.shape[1]
    placed = order[np.arange(len(order)), np.minimum(choices, stacks - 1)]
    return np.where(choices < stacks, placed, choices)


@cache
def _tables(rules: Rules) -> tuple[Floats, Floats, Floats]:
    """The features of each kind of stack, of each pending total plus 1, and of each stock size."""
    card, highest = pack_chances(rules), rules.limit + MOST_POINTS
    totals, heights = np.divmod(np.arange((highest + 1) * (_TALLEST + 1)), _TALLEST + 1)

    def chance_over(unseen: NDArray[np.float64]) -> NDArray[np.float64]:
        return (totals[:, None] + np.arange(len(unseen)) > rules.limit) @ unseen

    over_now, over_next = chance_over(np.ones(1)), chance_over(card)
    if rules.bases == "down":
        with_base = chance_over(np.convolve(card, card))
        over_now, over_next = over_next * (heights > 0), np.where(heights > 0, with_base, over_next)
    by_stack = [
        2 * totals / rules.limit - 1,
        heights / 4 - 1,
        over_now,
        over_next,
        over_now * heights / 4,
    ]

    pending_totals = np.arange(-1, highest + 1)[:, None]
    calling = pending_totals >= 0
    by_call = [calling, calling & (pending_totals > rules.limit + _CALL_STEPS)]

    sizes = np.arange(len(rules.pack) + 1)[:, None]
    by_stock = [2 * sizes / len(rules.pack) - 1, sizes <= _ENDGAME]
    return (
        np.stack(by_stack, axis=1, dtype=np.float32),
        np.concatenate(by_call, axis=1, dtype=np.float32),
        np.concatenate(by_stock, axis=1, dtype=np.float32),
    )
