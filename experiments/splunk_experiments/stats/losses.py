"""Intervals for what is added up within games: losses, and shares of decisions."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, stdtrit

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.scores import Estimate, share_of_tosses


def loss_interval(losses: NDArray[np.float64], deals: Indices) -> tuple[float, float] | None:
    """A 95% interval for the mean of games' `losses`, if they had more than one of `deals`.

    It is Student's, over deals. But a sample that has missed the rare large losses looks both low
    and precise. So the upper end is at least that of Fay and Feuer's gamma interval, which allows
    for one more deal as bad as the worst.
    """
    mean, deal_of = float(losses.mean()), np.unique(deals, return_inverse=True)[1]
    excess = np.bincount(deal_of, losses - mean)
    if (count := len(excess)) == 1:
        return None
    if not (worst := np.bincount(deal_of, losses).max() / len(losses)):
        return 0.0, 0.0
    error = math.sqrt((excess**2).sum() * count / (count - 1)) / len(losses)
    margin = float(stdtrit(count - 1, 0.975)) * error
    scale = (error**2 + worst**2) / (mean + worst)
    gamma = float(gammaincinv((mean + worst) / scale, 0.975) * scale)
    return max(mean - margin, 0.0), max(mean + margin, gamma)


def ratio_interval(hits: NDArray[np.float64], tries: NDArray[np.float64]) -> Estimate:
    """The share of all `tries` that were `hits`, `[games]` each, where a game's tries go together.

    It is Wilson's interval at the effective number of tries, which is at most the true one.
    """
    share, games = float(hits.sum() / tries.sum()), len(tries)
    squares = float(((hits - share * tries) ** 2).sum()) * games / max(games - 1, 1)
    effective = share * (1 - share) * tries.sum() ** 2 / squares if squares else games
    return share_of_tosses(share, float(min(effective, tries.sum())))
