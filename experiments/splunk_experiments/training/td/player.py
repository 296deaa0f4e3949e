"""The network that plays: a copy of the learned weights, rounded to integers.

Integers are faster than floats, and their sums are the same on every processor.
"""

import numpy as np

from splunk_agents.networks.value import (
    CARD_WEIGHTS,
    FEATURES,
    SCALES,
    SECOND_WIDTH,
    Subnetwork,
    ValueNetwork,
)
from splunk_agents.search.selective.features import BIAS
from splunk_env.recall import VALUES
from splunk_env.rules import Rules
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Structs, new_structs
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.td.gradients import FloatSubnetwork, Material

# A card's weight is normally near 1. This bound is arbitrary: it only catches a run that has
# diverged, before `ValueNetwork` would refuse the weights.
_MAX_CARD_OFFSET = 32_768
_MAX_INT16 = np.iinfo(np.int16).max
_MAX_INT32 = np.iinfo(np.int32).max
_NEVER_COPIED = -1

# Compiled code cannot read a dict.
_FIRST_SCALE = SCALES["first"]
_SECOND_SCALE = SCALES["second"]
_SKIP_SCALE = SCALES["skip"]
_BIAS_SCALE = SCALES["bias"]
_OUTPUT_SCALE = SCALES["output"]


class Player:
    """Integer weights that can be brought up to date cheaply after each round.

    Attributes:
        subnetworks: An array with one `Subnetwork` for each 128 units of the network's width.
        card_weights: What it costs to hold each card, as in a `ValueNetwork`.
    """

    def __init__(self, subnetwork_count: int) -> None:
        self.subnetworks = new_structs(Subnetwork, subnetwork_count)
        self.card_weights = np.ones(CARD_WEIGHTS)
        self._uses_when_copied = np.full(FEATURES, _NEVER_COPIED, np.int64)

    def network(self, rules: Rules) -> ValueNetwork:
        """Return a copy of the weights, as a network that was trained under `rules`."""
        return ValueNetwork(rules, self.subnetworks, self.card_weights.copy())

    def update(self, float_subnetworks: Array, material: Material, feature_uses: Array) -> None:
        """Copy the learned weights.

        A round changes the first layer's rows for only a quarter of the features. So a row is
        copied only if its count in `feature_uses`, `[FEATURES]`, has changed since the last copy.

        Raises:
            Diverged: A weight has outgrown the integers that hold it.
        """
        weights_fit = _quantise_subnetworks(
            float_subnetworks, self.subnetworks, feature_uses, self._uses_when_copied
        )
        self._uses_when_copied[:] = feature_uses
        offsets = material.offsets
        if not (weights_fit and np.abs(offsets).max() < _MAX_CARD_OFFSET):
            raise Diverged("a weight has grown past what the network can hold")
        self.card_weights[:VALUES] = 1 + offsets - material.probabilities @ offsets


@kernel
def _quantise_subnetworks(
    float_subnetworks: Structs[FloatSubnetwork],
    subnetworks: Structs[Subnetwork],
    feature_uses: Array,
    uses_when_copied: Array,
) -> bool:
    """Round the float weights into fixed-point integers, and return whether all of them fit."""
    all_fit = True
    for i in range(len(subnetworks)):
        floats = float_subnetworks[i]
        integers = subnetworks[i]
        for row in range(FEATURES):
            # The bias is always active, so its uses are not counted.
            if feature_uses[row] != uses_when_copied[row] or row == BIAS:
                all_fit &= _quantise(floats.first[row], _FIRST_SCALE, integers.first[row])
        for unit in range(SECOND_WIDTH):
            all_fit &= _quantise(floats.second[unit], _SECOND_SCALE, integers.second[unit])
        all_fit &= _quantise(floats.skip, _SKIP_SCALE, integers.skip)
        all_fit &= _quantise(floats.bias, _BIAS_SCALE, integers.bias)
        all_fit &= _quantise(floats.output, _OUTPUT_SCALE, integers.output)
    return all_fit


@inlined
def _quantise(floats: Array, scale: int, integers: Array) -> bool:
    """Round `floats * scale` into `integers`, both flat. Return whether every result fits."""
    max_integer = np.float32(_MAX_INT16 if integers.itemsize == 2 else _MAX_INT32)
    all_fit = True
    for i in range(len(floats)):
        scaled = np.rint(floats[i] * np.float32(scale))
        all_fit &= abs(scaled) <= max_integer  # NaN fails this test too.
        integers[i] = np.int32(scaled)
    return all_fit
