"""Stochastic gradient descent on the value network, one sample at a time, in floats.

The value of a sample is its lead in material plus the correction from each subnetwork. With `w` for
that subnetwork's `FloatSubnetwork`:

    hidden1    = relu(w.first[BIAS] + the sum of w.first[f] for each active feature f)    [128]
    hidden2    = relu(w.second @ hidden1 + w.bias)                                        [16]
    correction = w.skip @ hidden1 + w.output @ hidden2

Each weight then moves by `learning_rate * its own rate * clipped error * dV/dweight`, where the
error is the target minus V. That is semi-gradient descent on the Huber loss, since the target is
held fixed. The gradient is written out by hand, and a sample touches only the first layer's rows
for its own features. A feature that is listed twice is added twice, and so also moves twice.

The functions from `support.vectors` work on a whole row at once: `row(array, i)` is `array[i]`,
and `row(array, 0)` of a one-dimensional array is all of it.
"""

from typing import Annotated

import numpy as np

from splunk_agents.networks.value import FEATURES, SECOND_WIDTH, WIDTH
from splunk_agents.search.position.packed_cards import UNKNOWN_CODE
from splunk_agents.search.selective.features import BIAS
from splunk_agents.search.selective.forward import add_rows, second_layer
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.structs import Array, Struct, Structs, array_of
from splunk_env.support.vectors import (
    Vector,
    add,
    dot,
    maximum,
    multiply,
    row,
    set_row,
    where_positive,
)
from splunk_experiments.training.td.targets import Sample

MAX_ERROR = 2.0
"""Errors are clipped to this many cards, so that a win or a loss does not swamp the other turns."""


class FloatSubnetwork(Struct):
    """The weights of a `Subnetwork` as floats. The fields are named as in a saved network."""

    first: Annotated[Array, array_of(np.float32, FEATURES, WIDTH)]
    """The first layer: a row for each feature. Its last row, `BIAS`, is the first layer's bias."""
    second: Annotated[Array, array_of(np.float32, SECOND_WIDTH, WIDTH)]
    """The second layer: a row for each of its units."""
    skip: Annotated[Array, array_of(np.float32, WIDTH)]
    """The weights from the first layer straight to the value."""
    bias: Annotated[Array, array_of(np.float32, SECOND_WIDTH)]
    """The second layer's bias."""
    output: Annotated[Array, array_of(np.float32, SECOND_WIDTH)]
    """The weights from the second layer to the value."""


class Activations(Struct):
    """One subnetwork's hidden layers for the latest sample, which its gradient needs."""

    hidden1: Annotated[Array, array_of(np.float32, WIDTH)]
    hidden2: Annotated[Array, array_of(np.float32, SECOND_WIDTH)]


class Material(Struct):
    """The learned weights of the cards. Each array is indexed by a card's points.

    A known card weighs `1 + offsets[points] - probabilities @ offsets`. So the mean weight over the
    pack is always 1, which is what an unknown card weighs.
    """

    offsets: Annotated[Array, array_of(np.float64, VALUES)]
    probabilities: Annotated[Array, array_of(np.float64, VALUES)]  # Each value's share of the pack.
    gradient: Annotated[Array, array_of(np.float64, VALUES)]  # dV/doffsets for the latest sample.


class Rates(Struct):
    """The factor by which each group of weights multiplies the learning rate."""

    material: float
    upper_layers: float  # This covers every layer above the first.
    features: Annotated[Array, array_of(np.float32, FEATURES)]  # One for each row of the first.
    feature_uses: Annotated[Array, array_of(np.int64, FEATURES)]
    """How often each feature has been active. The learner sets `features` from these counts."""


@kernel
def learn_from(
    samples: Array,
    subnetworks: Structs[FloatSubnetwork],
    material: Material,
    activations: Structs[Activations],
    rates: Rates,
    learning_rate: float,
) -> float:
    """Take one step for each of `[games, turns]` `Sample`s, and return the mean squared error."""
    squared_errors = 0.0
    games, turns = samples.shape
    # Games are the inner loop, so that consecutive steps are not correlated.
    for turn in range(turns):
        for game in range(games):
            sample: Sample = samples[game, turn]
            error = sample.target - predict(sample, subnetworks, material, activations)
            squared_errors += error * error
            step = learning_rate * max(min(error, MAX_ERROR), -MAX_ERROR)
            for points in range(VALUES):
                material.offsets[points] += step * rates.material * material.gradient[points]
            for i in range(len(subnetworks)):
                _backpropagate(sample, subnetworks[i], activations[i], rates, step)
            for i in range(sample.feature_count):
                rates.feature_uses[sample.features[i]] += 1
    return squared_errors / samples.size


@inlined
def predict(
    sample: Sample,
    subnetworks: Structs[FloatSubnetwork],
    material: Material,
    activations: Structs[Activations],
) -> float:
    """Return V for a sample, and leave what its gradient needs in `material` and `activations`."""
    value = _material_lead(sample, material)
    for i in range(len(subnetworks)):
        weights = subnetworks[i]
        first_bias = row(weights.first, BIAS)
        sums = add_rows(first_bias, weights.first, sample.features, 0, sample.feature_count)
        hidden1 = maximum(sums, 0)
        hidden2 = second_layer(weights.second, weights.bias, hidden1)
        set_row(activations[i].hidden1, 0, hidden1)
        set_row(activations[i].hidden2, 0, hidden2)
        value += dot(hidden1, row(weights.skip, 0)) + dot(hidden2, row(weights.output, 0))
    return value


@inlined
def _material_lead(sample: Sample, material: Material) -> float:
    """Return the sum over cards of `card_balance * weight`, as a linear function of the offsets."""
    known_balance = 0
    for points in range(VALUES):
        known_balance += sample.card_balance[points]
    lead = float(known_balance + sample.card_balance[UNKNOWN_CODE])  # Each card counts 1 here.
    for points in range(VALUES):
        expected_balance = known_balance * material.probabilities[points]
        material.gradient[points] = sample.card_balance[points] - expected_balance
        lead += material.offsets[points] * material.gradient[points]
    return lead


@inlined
def _backpropagate(
    sample: Sample, weights: FloatSubnetwork, activations: Activations, rates: Rates, step: float
) -> None:
    """Move each weight of one subnetwork by `step`, times its rate, times dV/dweight.

    Each `delta` is `step` times the gradient of V with respect to a layer's units.
    """
    hidden1 = row(activations.hidden1, 0)
    upper_rate = rates.upper_layers

    # Step 1. Go back through the skip connection.
    delta1 = multiply(row(weights.skip, 0), step)
    _add_to_row(weights.skip, 0, multiply(hidden1, step * upper_rate))

    # Step 2. Go back through each unit of the second layer whose ReLU is on.
    for unit in range(SECOND_WIDTH):
        if activations.hidden2[unit] > 0:
            delta2 = step * weights.output[unit]
            delta1 = add(delta1, multiply(row(weights.second, unit), delta2))
            _add_to_row(weights.second, unit, multiply(hidden1, delta2 * upper_rate))
            weights.bias[unit] += delta2 * upper_rate
            weights.output[unit] += step * upper_rate * activations.hidden2[unit]

    # Step 3. Go back through the first layer's ReLUs, to the rows of the active features.
    delta1 = where_positive(delta1, hidden1)
    _add_to_row(weights.first, BIAS, multiply(delta1, rates.features[BIAS]))
    for i in range(sample.feature_count):
        feature = sample.features[i]
        _add_to_row(weights.first, feature, multiply(delta1, rates.features[feature]))


@inlined
def _add_to_row(matrix: Array, index: int, change: Vector) -> None:
    set_row(matrix, index, add(row(matrix, index), change))
