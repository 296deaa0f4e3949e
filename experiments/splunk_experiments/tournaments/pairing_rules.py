"""Choosing the opponents in one Swiss round. Bots are known here only by their indices.

A round is a *minimum-weight matching*, found by Edmonds's blossom algorithm, in the graph of the
pairs that have not met. A pair's weight is the square of the gap between its ratings. Unlike
pairing off neighbours from the top down, this finds a round without a rematch whenever one exists.

One always exists while each bot has met fewer than half of the others (Dirac's theorem). After
that, a careless round can make the next one impossible, so we look one round ahead. If some bots
are still left over, each of them gets a *host*: an opponent that it has not met, which then plays
twice in that round. Late entrants catch up in the same way.

In the shapes below, N is the number of bots.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_experiments.stats.bradley_terry import Numbers

Opponents = dict[int, int | None]
"""Each bot's opponent in a round, or `None` if it sits the round out."""

Graph = NDArray[np.bool_]
"""`[N, N]`, whether each pair of bots may be paired. It is symmetric."""

Matching = list[tuple[int, int]]

_JITTER = 75.0  # In Elo. See `jittered`.
_NEAREST_TRIED_FIRST = 6


def max_rounds(bots: int) -> int:
    """After this many rounds everyone has met. In an odd field, each bot also sits one out."""
    return bots if bots % 2 else bots - 1


def jittered(elo: Numbers, rng: np.random.Generator) -> Numbers:
    """The ratings with some noise added, for pairing.

    If bots met only their nearest neighbours, the field would be a long chain, along which the
    errors add up. An opponent 100 Elo away is nearly as informative, and ties the field together.
    The noise also makes the first round, in which all ratings are 0, a random draw.
    """
    return elo + rng.normal(0, _JITTER, len(elo))


def pair_everyone(elo: Numbers, unmet: Graph, byes: NDArray[np.int64]) -> Opponents:
    """A whole round.

    Args:
        elo: `[N]`, the ratings to pair by.
        unmet: The pairs that have not met.
        byes: `[N]`, how many rounds each bot has sat out. In an odd field, one of those with the
            fewest sits this one out.
    """
    bots = len(elo)
    gaps = np.abs(elo[:, None] - elo)
    allowed = unmet
    if bots % 2:  # Sitting out is a pairing with one more bot, which is equally near to everyone.
        gaps = np.pad(gaps, (0, 1))
        allowed = np.pad(unmet, (0, 1))
        allowed[bots, :bots] = allowed[:bots, bots] = byes == byes.min()

    opponents: Opponents = {}
    for first, second in _matching_with_a_future(gaps, allowed):
        if second == bots:
            opponents[first] = None
        else:
            opponents[first] = second
            opponents[second] = first
    return with_hosts(opponents, elo, unmet)


def with_hosts(opponents: Opponents, elo: Numbers, unmet: Graph) -> Opponents:
    """Complete a round: each bot missing from `opponents` gets the nearest bot it has not met.

    The extra games are spread over as many hosts as possible. A bot that has met everyone sits out.
    """
    opponents = dict(opponents)
    unmet = unmet.copy()
    times_hosted = np.zeros(len(elo), np.int64)
    for bot in range(len(elo)):
        if bot in opponents:
            continue
        candidates = np.flatnonzero(unmet[bot])
        if not len(candidates):
            opponents[bot] = None
            continue
        candidates = candidates[times_hosted[candidates] == times_hosted[candidates].min()]
        host = int(candidates[np.argmin(np.abs(elo[candidates] - elo[bot]))])
        opponents[bot] = host
        opponents.setdefault(host, bot)  # A host that lacked an opponent has one too.
        unmet[bot, host] = unmet[host, bot] = False
        times_hosted[[bot, host]] += 1
    return opponents


def _matching_with_a_future(gaps: Numbers, allowed: Graph) -> Matching:
    """The closest matching, or a close one after which another round is sure to be possible."""
    closest = _closest_matching(gaps, allowed)
    if _leaves_a_round(closest, gaps, allowed):
        return closest
    for pair in closest:
        other = _closest_matching(gaps, _without([pair], allowed))
        if len(other) == len(closest) and _leaves_a_round(other, gaps, allowed):
            return other
    return closest


def _leaves_a_round(matching: Matching, gaps: Numbers, allowed: Graph) -> bool:
    """Whether everyone could be paired again after `matching`.

    It is also true if some bot would then have met everyone, since no matching could avoid that.
    """
    left = _without(matching, allowed)
    fewest_choices = left.sum(axis=1).min()
    if fewest_choices == 0 or 2 * fewest_choices >= len(left):
        return True
    return 2 * len(_closest_matching(gaps, left)) == len(left)


def _without(matching: Matching, allowed: Graph) -> Graph:
    left = allowed.copy()
    for first, second in matching:
        left[first, second] = left[second, first] = False
    return left


def _closest_matching(gaps: Numbers, allowed: Graph) -> Matching:
    """As many pairs as possible, with small `gaps`. Each pair has its lower index first.

    The algorithm is slow on a large, dense graph. So it is first offered only each bot's nearest
    opponents, and then ever more of them until everyone is paired.
    """
    import networkx  # type: ignore[import-untyped]  # This import is slow, and only Swiss needs it.

    by_nearness = np.argsort(np.where(allowed, gaps, np.inf), axis=1, kind="stable")
    nearest = _NEAREST_TRIED_FIRST
    while True:
        is_near = np.zeros_like(allowed)
        np.put_along_axis(is_near, by_nearness[:, :nearest], True, axis=1)
        edges = np.argwhere(np.triu(allowed & (is_near | is_near.T))).tolist()
        graph = networkx.Graph()
        for first, second in edges:  # With whole numbers, the algorithm is exact.
            graph.add_edge(first, second, weight=round(gaps[first, second] ** 2))
        matching = networkx.min_weight_matching(graph)
        if 2 * len(matching) == len(allowed) or nearest >= len(allowed):
            return sorted((min(pair), max(pair)) for pair in matching)
        nearest *= 2
