"""A value network's forward pass, in integers."""

from splunk_agents.networks.value import (
    FIRST_SCALE,
    OUTPUT_SCALE,
    SECOND_SCALE,
    SECOND_WIDTH,
    SKIP,
)
from splunk_agents.search.features import BIAS
from splunk_agents.search.position import Number, Record
from splunk_env.support.compiling import inlined
from splunk_env.support.vectors import add, dot, maximum, row

_CARDS_PER_STEP = 1 / (FIRST_SCALE * SECOND_SCALE * OUTPUT_SCALE)


@inlined
def first_layer(tower: Record, active: Record, count: Number) -> Number:
    """The first layer's units, as a vector. The tower may be of integers or of floats."""
    sums = row(tower.first, BIAS)
    for i in range(count):
        sums = add(sums, row(tower.first, active[i]))
    return maximum(sums, 0)


@inlined
def forward(towers: Record, active: Record, count: Number) -> float:
    """What the network adds to the placer's lead, in cards, for the first `count` of `active`."""
    total = 0
    for t in range(len(towers)):
        tower = towers[t]
        units = first_layer(tower, active, count)
        total += OUTPUT_SCALE * dot(units, row(tower.second, SKIP))
        for j in range(SECOND_WIDTH):
            total += max(dot(units, row(tower.second, j)) + tower.bias[j], 0) * tower.output[j]
    return total * _CARDS_PER_STEP
