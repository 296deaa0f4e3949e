"""Cycles, in which A beats B, B beats C and C beats A. No list of ratings can show them.

We draw an arrow from the winner to the loser of every significant pairing, and look for cycles in
that graph. A large field has so many pairings that some would look significant by accident, so the
5% risk is divided among all of them (the Bonferroni correction).
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse.csgraph import shortest_path
from scipy.special import ndtri

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.scores import Counts, paired_score


def significant_cycles(pairs: Indices, counts: Counts) -> list[tuple[int, ...]]:
    """The shortest cycle through each significant win that lies on one, shortest first.

    Args:
        pairs: `[P, 2]`, the indices of the two bots in each pairing.
        counts: `[P, 5]`, the pentanomial of each pairing's first bot.
    """
    beats = _significant_wins(pairs, counts)
    distances, predecessors = shortest_path(beats, unweighted=True, return_predecessors=True)
    loser_leads_back = np.isfinite(distances.T)
    cycles = set()
    for winner, loser in np.argwhere(beats & loser_leads_back).tolist():
        path = [winner]  # It grows backwards, into the shortest path from the loser to the winner.
        while path[0] != loser:
            path.insert(0, int(predecessors[loser, path[0]]))
        # Starting from the lowest index makes the same cycle look the same from each of its wins.
        start = path.index(min(path))
        cycles.add((*path[start:], *path[:start]))
    return sorted(cycles, key=lambda cycle: (len(cycle), cycle))


def _significant_wins(pairs: Indices, counts: Counts) -> NDArray[np.bool_]:
    """Whether each row's bot beats each column's significantly, `[N, N]`."""
    bots = pairs.max() + 1
    beats = np.zeros((bots, bots), np.bool_)
    z = float(ndtri(1 - 0.025 / len(pairs)))
    for (first, second), outcomes in zip(pairs, counts, strict=True):
        if not outcomes.any():  # No game was played.
            continue
        low, high = paired_score(outcomes, z).interval
        beats[first, second] = low > 0.5
        beats[second, first] = high < 0.5
    return beats
