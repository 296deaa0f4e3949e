"""A mean loss and its interval. Most games lose a little, and a few lose a lot."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaincinv, stdtrit

from splunk_env.support.arrays import Indices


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
