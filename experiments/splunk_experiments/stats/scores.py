"""A bot's score, with Wilson's interval at the effective sample size.

Wilson's interval suits a score because it stays between 0 and 1, and keeps its coverage near both
ends, where the normal approximation fails. But it assumes independent coin tosses, and a deal is
not one. Its two games share their luck, so a deal varies less than a coin with the same mean. We
therefore work out how many tosses would be as precise as the deals were, and use that number.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
"""The *pentanomial*, `[5]`: in how many deals a player took 0, 1/2, 1, 3/2 and 2 points."""

DEAL_SCORES = np.linspace(0, 1, 5)
"""The score per game that each of a deal's five outcomes stands for."""

Z_95 = 1.959963984540054
"""How many standard errors a 95% interval reaches to each side."""

VIRTUAL_SQUARES = 0.5
"""What one virtual deal won and one lost add to a sum of squared deviations: 2 × (1/2)².

They give the interval a width even when every real deal comes out the same.
"""


@dataclass(frozen=True)
class Estimate:
    """A measured value and its uncertainty.

    Attributes:
        value: The estimate.
        interval: The two ends of its 95% interval.
    """

    value: float
    interval: tuple[float, float]


def pentanomial(half_points: NDArray[np.integer]) -> Counts:
    """Count the deals by outcome, given the half points (0 to 4) taken from each, `[deals]`."""
    return np.bincount(half_points, minlength=len(DEAL_SCORES))


def paired_score(counts: Counts, z: float = Z_95) -> Estimate:
    """The mean score per game over deals that were each played from both seats."""
    deals = int(counts.sum())
    mean = float(counts @ DEAL_SCORES) / deals
    squares = float(counts @ (DEAL_SCORES - mean) ** 2)
    return score_of_deals(mean, squares, deals, z)


def score_of_deals(mean: float, squares: float, deals: int, z: float = Z_95) -> Estimate:
    """A mean score with its interval, where `squares` sums the deals' squared deviations."""
    squares_of_a_coin = deals * mean * (1 - mean)
    effective_tosses = deals * (squares_of_a_coin + VIRTUAL_SQUARES) / (squares + VIRTUAL_SQUARES)
    return wilson(mean, effective_tosses, z)


def wilson(share: float, tosses: float, z: float = Z_95) -> Estimate:
    """Wilson's interval for the `share` of heads in so many independent `tosses`."""
    shrinkage = z**2 / tosses
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    margin = math.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    low = max(centre - margin, 0.0)
    high = min(centre + margin, 1.0)
    # At a share of exactly 0 or 1, rounding could leave the share just outside its interval.
    return Estimate(share, (min(low, share), max(high, share)))
