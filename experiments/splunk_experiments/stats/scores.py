"""A score and its interval, from deals that were each played from both seats."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Counts = NDArray[np.int64]
"""The *pentanomial*, `[5]`: in how many deals a player took 0, 1/2, 1, 3/2 and 2 points."""

DEAL_SCORES = np.linspace(0, 1, 5)
Z_95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """A value with its 95% interval."""

    value: float
    interval: tuple[float, float]


def paired_score(counts: Counts, z: float = Z_95) -> Estimate:
    """The mean score per game, with Wilson's interval at the sample's effective size.

    The two legs of a deal share their luck, so a deal varies less than a coin with the same mean
    and is worth more than one toss. How much more is measured with one virtual deal won and one
    lost, so the interval keeps a width when every deal comes out the same.
    """
    deals = int(counts.sum())
    mean = float(counts @ DEAL_SCORES) / deals
    return wilson(mean, float(counts @ (DEAL_SCORES - mean) ** 2), deals, z)


def wilson(mean: float, squares: float, deals: int, z: float = Z_95) -> Estimate:
    """The interval of `paired_score`, from the sum of the deals' squared gaps to their mean."""
    return share_of_tosses(mean, deals * (deals * mean * (1 - mean) + 0.5) / (squares + 0.5), z)


def share_of_tosses(mean: float, tosses: float, z: float = Z_95) -> Estimate:
    """Wilson's interval for a share `mean` of so many independent `tosses`."""
    pull = z**2 / tosses
    centre = (mean + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    low, high = max(centre - margin, 0.0), min(centre + margin, 1.0)
    return Estimate(mean, (min(low, mean), max(high, mean)))
