"""Intervals for quantities that add up within a game: losses, and shares of decisions.

Decisions in one game are not independent, and neither are games on one deal. So both intervals
here use a cluster-robust variance, in which a whole game or deal counts as one observation.
"""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, stdtrit

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.scores import Estimate, wilson


def loss_interval(losses: NDArray[np.float64], deals: Indices) -> tuple[float, float] | None:
    """A 95% interval for the mean loss per game, or `None` if all the games had one deal.

    It is Student's interval over deals. But a sample that has missed the rare large losses looks
    both low and precise. So the upper end is at least that of Fay and Feuer's gamma interval,
    which allows for one more deal as bad as the worst.

    Args:
        losses: `[games]`, each game's loss, which is never negative.
        deals: `[games]`, a number that is the same for games on the same deal.
    """
    games = len(losses)
    mean = float(losses.mean())
    _, cluster = np.unique(deals, return_inverse=True)
    deviations = np.bincount(cluster, losses - mean)
    clusters = len(deviations)
    if clusters == 1:
        return None
    worst_deal = np.bincount(cluster, losses).max() / games
    if worst_deal == 0:
        return 0.0, 0.0

    standard_error = math.sqrt((deviations**2).sum() * clusters / (clusters - 1)) / games
    margin = float(stdtrit(clusters - 1, 0.975)) * standard_error

    gamma_mean = mean + worst_deal
    gamma_scale = (standard_error**2 + worst_deal**2) / gamma_mean
    gamma_high = float(gammaincinv(gamma_mean / gamma_scale, 0.975) * gamma_scale)
    return max(mean - margin, 0.0), max(mean + margin, gamma_high)


def ratio_interval(hits: NDArray[np.float64], tries: NDArray[np.float64]) -> Estimate:
    """The share of all `tries` that were `hits`. Both are counts for each game, `[games]`.

    The interval is Wilson's at the effective number of tries: as many independent tries as would
    give the variance seen between games, but never more than there really were.
    """
    games = len(tries)
    all_tries = tries.sum()
    share = float(hits.sum() / all_tries)
    squares = float(((hits - share * tries) ** 2).sum()) * games / max(games - 1, 1)
    effective_tries = share * (1 - share) * all_tries**2 / squares if squares else games
    return wilson(share, float(min(effective_tries, all_tries)))
