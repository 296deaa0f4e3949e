"""The layout `moves-1`: a policy network's features for `view="moves"`.

A frame holds only what that view shows at one step: the table, and at most three moves. Nothing is
carried over from earlier steps, because remembering them is the learner's task. The features are:

1. those of the layout `table-1` in `table_features.py`, in which the stacks are sorted;
2. for each place in that order, a one-hot code of the stack's index. The order changes from step
   to step, so a learner needs the index to follow one stack through time;
3. the view's three slots for moves, which name a stack by its index. A card is scaled so that the
   pack's lowest is -1 and its highest is 1, and a card that was not shown is 0. So is a card
   whose points are midway between the lowest and the highest;
4. a flag for a step in which the learner only watches. The first two groups are then 0;
5. a constant 1, which tells a frame from the zeros that stand before a game's first frame.
"""

import numpy as np

from splunk_agents.networks.table_features import feature_count
from splunk_env.cards import POINTS
from splunk_env.observation import TOP_SCALE, Floats
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.view import Ints

_SLOTS = 3
_FLAGS_PER_SLOT = 6
_CARDS_PER_SLOT = 3  # They are the slot's last entries.


def moves_feature_count(rules: Rules) -> int:
    """The number of features, F."""
    return feature_count(rules) + rules.stacks**2 + _SLOTS * _slot_size(rules) + 2


def add_moves(features: Floats, stack_order: Ints, observations: Floats, rules: Rules) -> Floats:
    """Return the frames `[B, F]` of one step.

    Args:
        features: The features of `table-1`, for B games.
        stack_order: The order in which those list the stacks, `[B, S]`.
        observations: What `view="moves"` shows of the same games.
        rules: The rules of the games.
    """
    num_games = len(features)
    slots_size = _SLOTS * _slot_size(rules)
    slots = observations[:, -slots_size:].reshape(num_games, _SLOTS, _slot_size(rules)).copy()
    slots[..., -_CARDS_PER_SLOT:] = _scale_cards(slots[..., -_CARDS_PER_SLOT:], rules)
    stack_indices = np.eye(rules.stacks, dtype=np.float32).take(stack_order, axis=0)  # [B, S, S]
    watching = only_watches(observations, rules)

    groups = [
        features,
        stack_indices.reshape(num_games, rules.stacks**2),
        slots.reshape(num_games, slots_size),
        watching[:, None],
        np.ones((num_games, 1), np.float32),
    ]
    frames: Floats = np.concatenate(groups, axis=1, dtype=np.float32)
    frames[watching, : feature_count(rules) + rules.stacks**2] = 0
    return frames


def only_watches(observations: Floats, rules: Rules) -> Flags:
    """Return where the learner only watches, `[B]`. The view then shows a table of zeros."""
    tables = observations[:, : -_SLOTS * _slot_size(rules)]
    return np.logical_not(tables.any(axis=1))


def _slot_size(rules: Rules) -> int:
    return _FLAGS_PER_SLOT + rules.stacks + _CARDS_PER_SLOT


def _scale_cards(cards: Floats, rules: Rules) -> Floats:
    """Map the view's entries for cards, which are negative if not shown, to the range -1 to 1."""
    points_in_pack = [POINTS[rank] for rank in set(rules.pack)]
    lowest = min(points_in_pack)
    highest = max(points_in_pack)
    points = np.rint(cards * TOP_SCALE)
    scaled = (2 * points - lowest - highest) / max(highest - lowest, 1)
    return np.where(cards < 0, 0, scaled)
