"""Stochastic gradient descent on a value network's floats, compiled."""

import numpy as np

from splunk_agents.networks.value import FEATURES, SECOND_WIDTH, WIDTH
from splunk_agents.search.features import BIAS
from splunk_agents.search.network import second_layer, with_rows
from splunk_agents.search.position import Record
from splunk_env.recall import VALUES
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.vectors import add, dot, maximum, multiply, row, set_row, where_positive

UNITS = np.dtype([("first", "f4", (WIDTH,)), ("second", "f4", (SECOND_WIDTH,))], align=True)
"""What a tower's layers gave for the latest sample."""

DESCENT = np.dtype(
    [
        ("worths", "f8", (VALUES,)),
        ("chances", "f8", (VALUES,)),
        ("excess", "f8", (VALUES,)),
        *[(name, "f8") for name in ("clip", "worth_rate", "upper_rate")],
        ("row_rates", "f4", (FEATURES,)),
        ("uses", "i8", (FEATURES,)),
    ],
    align=True,
)
"""The weights outside the towers, and how the step size is shared out.

A card's burden is 1, plus its *worth*, less the mean worth under the pack's `chances`. Errors are
clipped to `clip` cards. The rates multiply the step size: for the worths, for the layers above the
first, and for each row of the first, whose `uses` are counted.
"""


@kernel
def descend(descents: Record, towers: Record, units: Record, samples: Record, rate: float) -> float:
    """Take a step for each of `samples`, `[games, turns]`. Gives the mean squared error."""
    d, squares = descents[0], 0.0
    for t in range(samples.shape[1]):
        for g in range(samples.shape[0]):  # so that neighbours come from different games
            sample = samples[g, t]
            error = sample.target - predict(d, towers, units, sample)
            squares += error * error
            step = rate * max(min(error, d.clip), -d.clip)
            for points in range(VALUES):
                d.worths[points] += step * d.worth_rate * d.excess[points]
            for tower in range(len(towers)):
                _backpropagate(d, towers[tower], units[tower], sample, step)
            for k in range(sample.count):
                d.uses[sample.active[k]] += 1
    return float(squares / samples.size)


@inlined
def predict(d: Record, towers: Record, units: Record, sample: Record) -> float:
    """The value of `sample`. What its gradient needs is left in `d.excess` and `units`."""
    known = 0
    for points in range(VALUES):
        known += sample.held[points]
    value = float(known + sample.held[-1])
    for points in range(VALUES):
        d.excess[points] = sample.held[points] - known * d.chances[points]
        value += d.worths[points] * d.excess[points]
    for t in range(len(towers)):
        tower = towers[t]
        sums = with_rows(row(tower.first, BIAS), tower, sample.active, 0, sample.count)
        first = maximum(sums, 0)
        second = second_layer(tower, first)
        set_row(units[t].first, 0, first)
        set_row(units[t].second, 0, second)
        value += dot(first, row(tower.skip, 0)) + dot(second, row(tower.output, 0))
    return value


@inlined
def _backpropagate(d: Record, tower: Record, units: Record, sample: Record, step: float) -> None:
    """Move each weight by `step` times its rate times the gradient of the value."""
    first, upper = row(units.first, 0), d.upper_rate
    change = multiply(row(tower.skip, 0), step)
    _add_to_row(tower.skip, 0, multiply(first, step * upper))
    for j in range(SECOND_WIDTH):
        if units.second[j] > 0:
            part = step * tower.output[j]
            change = add(change, multiply(row(tower.second, j), part))
            _add_to_row(tower.second, j, multiply(first, part * upper))
            tower.bias[j] += part * upper
            tower.output[j] += step * upper * units.second[j]
    change = where_positive(change, first)
    _add_to_row(tower.first, BIAS, multiply(change, d.row_rates[BIAS]))
    for k in range(sample.count):
        feature = sample.active[k]
        _add_to_row(tower.first, feature, multiply(change, d.row_rates[feature]))


@inlined
def _add_to_row(weights: Record, index: int, change: Record) -> None:
    set_row(weights, index, add(row(weights, index), change))


@kernel
def quantise(floats: Record, scale: float, out: Record, most: float) -> bool:
    """Round `floats` times `scale` into `out`. Says whether all were numbers within `most`."""
    fits, factor, limit = True, np.float32(scale), np.float32(most)
    for i in range(len(floats)):
        scaled = np.rint(floats[i] * factor)
        fits &= abs(scaled) <= limit
        out[i] = np.int32(scaled)
    return fits
