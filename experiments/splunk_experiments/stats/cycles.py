"""Cycles, in which A beats B beats C beats A. No list of ratings can show them."""

import numpy as np
from scipy.sparse.csgraph import shortest_path
from scipy.special import ndtri

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.scores import Counts, paired_score


def significant_cycles(pairs: Indices, counts: Counts) -> list[tuple[int, ...]]:
    """The shortest cycle through each significant win that lies on one, shortest first.

    `pairs` `[P, 2]` are bots' indices, and `counts` `[P, 5]` the first one's pentanomials. The 5%
    risk is shared among all pairings (Bonferroni), or a large field would show cycles by chance.
    """
    beats = np.zeros((pairs.max() + 1,) * 2, np.bool_)
    z = float(ndtri(1 - 0.025 / len(pairs)))
    for (a, b), pentanomial in zip(pairs, counts, strict=True):
        low, high = paired_score(pentanomial, z).interval
        beats[a, b], beats[b, a] = low > 0.5, high < 0.5

    steps, before = shortest_path(beats, unweighted=True, return_predecessors=True)
    cycles = set()
    for winner, loser in np.argwhere(beats & np.isfinite(steps.T)).tolist():
        cycle = [winner]
        while cycle[0] != loser:
            cycle.insert(0, int(before[loser, cycle[0]]))
        start = cycle.index(min(cycle))
        cycles.add((*cycle[start:], *cycle[:start]))
    return sorted(cycles, key=lambda cycle: (len(cycle), cycle))
