"""The layout `table-1`: a policy network's features for the table view.

These features belong to the agent. They are not the observation of the environments.

Stacks are interchangeable, so the agent sees them sorted: the pending one first, and the others by
total and then by height. Its placements name a position in that order, which `to_actions` maps back
to a stack. The features are, in order:

1. five for each stack (`_stack_features`);
2. whether a call is due, and how near the pending total is to the limit (`_call_features`);
3. the player's own stock, and then the opponent's (`_stock_features`);
4. the player's lead in cards.

Each of the first three groups depends on few enough values to be computed in advance for all of
them. So a batch needs only one look-up for each group.
"""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.sort_keys import PENDING_FIRST, STACK_INDEX, BitField
from splunk_env.bots.protocol import Actions
from splunk_env.cards import MOST_POINTS
from splunk_env.observation import Floats
from splunk_env.recall import pack_chances
from splunk_env.rules import Rules
from splunk_env.view import PLACING, Ints, View

_MAX_HEIGHT = 20  # Taller stacks look alike.
_NUM_HEIGHTS = _MAX_HEIGHT + 1
_FEATURES_PER_STACK = 5
_CALL_THRESHOLDS = np.arange(-11, 1)  # Points from the limit, around where calling starts to pay.
_ENDGAME_SIZES = np.arange(4)  # A stock has a flag for being at most each of these sizes.

# A stack's code is `total * _NUM_HEIGHTS + height`, and is its row in `_stack_features`.
_STACK_CODE = BitField(shift=3, width=17)


def feature_count(rules: Rules) -> int:
    """The number of features, F."""
    stack_features = _FEATURES_PER_STACK * rules.stacks
    call_features = 1 + len(_CALL_THRESHOLDS)
    stock_features = 1 + len(_ENDGAME_SIZES)
    return stack_features + call_features + 2 * stock_features + 1


def features(view: View) -> tuple[Floats, Ints]:
    """Return the features `[B, F]`, and the order in which they list the stacks, `[B, S]`."""
    rules = view.rules
    codes, stack_order = _sorted_stacks(view)
    first_totals = codes[:, 0] // _NUM_HEIGHTS
    call_rows = np.where(view.pending == PLACING, 0, first_totals + 1)
    lead = (view.opponent_stock - view.stock) / len(rules.pack)

    by_stack = _stack_features(rules).take(codes, axis=0)  # [B, S, features per stack]
    by_stock_size = _stock_features(rules)
    groups = [
        by_stack.reshape(len(view), _FEATURES_PER_STACK * rules.stacks),
        _call_features(rules).take(call_rows, axis=0),
        by_stock_size.take(view.stock, axis=0),
        by_stock_size.take(view.opponent_stock, axis=0),
        lead[:, None],
    ]
    return np.concatenate(groups, axis=1, dtype=np.float32), stack_order


def to_legal(choices: Actions, pending: Ints, stacks: int) -> Actions:
    """Map each illegal one of `choices`, `[B]`, to a legal one. This is for unmasked learners."""
    # The number of stacks is even, so a legal call or pass keeps its meaning.
    return np.where(pending == PLACING, choices % stacks, stacks + choices % 2)


def to_actions(choices: Actions, order: Ints) -> Actions:
    """Return the game's actions for the agent's `choices`, `[B]`.

    `order`, `[B, S]`, lists the stacks as the agent saw them. A call or a pass stays as it is.
    """
    num_games, num_stacks = order.shape
    chosen_stacks = order[np.arange(num_games), np.minimum(choices, num_stacks - 1)]
    return np.where(choices < num_stacks, chosen_stacks, choices)


def _max_total(rules: Rules) -> int:
    """The highest total that the agent tells apart from those above it."""
    return rules.limit + MOST_POINTS


def _sorted_stacks(view: View) -> tuple[Ints, Ints]:
    """Return the code and the index of each stack, both `[B, S]` and in the agent's order."""
    indices = np.arange(view.rules.stacks, dtype=np.int32)
    totals = np.minimum(view.totals, _max_total(view.rules))
    heights = np.minimum(view.heights, _MAX_HEIGHT)
    codes = totals * _NUM_HEIGHTS + heights

    keys = np.ascontiguousarray(_STACK_CODE.pack(codes) + STACK_INDEX.pack(indices))
    keys += PENDING_FIRST * (view.pending[:, None] == indices)
    keys.sort(axis=1)
    return _STACK_CODE.unpack(keys), STACK_INDEX.unpack(keys)


@cache
def _stack_features(rules: Rules) -> Floats:
    """The features of a stack for each code, `[codes, 5]`."""
    codes = np.arange((_max_total(rules) + 1) * _NUM_HEIGHTS)
    totals, heights = np.divmod(codes, _NUM_HEIGHTS)

    def over_probability(unseen_points: NDArray[np.float64]) -> NDArray[np.float64]:
        """The probability that each stack is over the limit, given a distribution of points."""
        return (totals[:, None] + np.arange(len(unseen_points)) > rules.limit) @ unseen_points

    one_card = pack_chances(rules)
    if rules.bases == "up":
        over_now = over_probability(np.ones(1))
        over_after_card = over_probability(one_card)
    else:  # Every stack that is not empty has one unseen card already.
        two_cards = np.convolve(one_card, one_card)
        has_base = heights > 0
        over_now = over_probability(one_card) * has_base
        over_after_card = np.where(
            has_base, over_probability(two_cards), over_probability(one_card)
        )

    columns = [
        2 * totals / rules.limit - 1,
        heights / 4 - 1,
        over_now,
        over_after_card,
        over_now * heights / 4,  # These are the cards that a call can expect to hand over.
    ]
    return np.stack(columns, axis=1, dtype=np.float32)


@cache
def _call_features(rules: Rules) -> Floats:
    """A flag for a due call, and a thermometer code of the pending total.

    Row 0 is for placing, and row t + 1 is for a pending total of t.
    """
    pending_totals = np.arange(-1, _max_total(rules) + 1)[:, None]
    call_is_due = pending_totals >= 0
    above_thresholds = call_is_due & (pending_totals > rules.limit + _CALL_THRESHOLDS)
    return np.concatenate([call_is_due, above_thresholds], axis=1, dtype=np.float32)


@cache
def _stock_features(rules: Rules) -> Floats:
    """For each size of a stock, that size scaled to the range -1 to 1, and its endgame flags."""
    sizes = np.arange(len(rules.pack) + 1)[:, None]
    scaled_sizes = 2 * sizes / len(rules.pack) - 1
    return np.concatenate([scaled_sizes, sizes <= _ENDGAME_SIZES], axis=1, dtype=np.float32)
