"""The method of control variates, which takes the luck of the cards out of a score.

A control variate is a quantity that moves with the one being measured, and whose true mean is
known. Here it is each deal's luck (see `matches/luck.py`), whose mean is exactly 0 whoever plays.
We regress the deals' scores on their luck, and read the line off where the luck is 0. That
measures the same thing as the plain score, with less noise. AIVAT uses the same idea in poker.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from splunk_experiments.stats.scores import VIRTUAL_SQUARES, Estimate, score_of_deals

_MIN_DEALS = 10  # With fewer deals, the slope of the regression cannot be estimated.
_NO_VARIATION = 1e-12


@dataclass(frozen=True)
class Adjustment:
    """What taking the luck out did to a match's score.

    Attributes:
        plain_score: The score with the luck left in.
        plain_interval: The 95% interval of `plain_score`.
        luck_per_game: The first bot's mean luck.
        weight: How much of the luck was subtracted. It is the multiple that cuts the variance most.
        share_of_games: The share of the games that the adjusted score needs in order to be as
            precise as the plain score.
    """

    plain_score: float
    plain_interval: tuple[float, float]
    luck_per_game: float
    weight: float
    share_of_games: float


@dataclass
class ControlVariate:
    """A regression of score on luck, kept as running sums so that its memory is constant.

    Attributes:
        sums: `[3, 3]`, the sum over deals of the product of any two of 1, the score and the luck.
    """

    sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros((3, 3)))

    def add(self, scores: NDArray[np.float64], luck: NDArray[np.float64]) -> None:
        """Count some deals. Both arrays are `[deals]`, and hold means over a deal's two games."""
        rows = np.stack([np.ones_like(scores), scores, luck])
        self.sums += np.einsum("ij,kj->ik", rows, rows)

    def adjusted(self, plain: Estimate) -> tuple[Estimate, Adjustment]:
        """The `plain` score with the luck taken out, and an account of what that changed."""
        deals = int(self.sums[0, 0])
        totals = self.sums[0, 1:]
        mean_luck = float(totals[1]) / deals
        centred = self.sums[1:, 1:] - np.outer(totals, totals) / deals
        (score_squares, cross_products), (_, luck_squares) = centred.tolist()
        if deals < _MIN_DEALS or min(score_squares, luck_squares) < _NO_VARIATION:
            return plain, Adjustment(plain.value, plain.interval, mean_luck, 0.0, 1.0)

        slope = cross_products / luck_squares
        mean = min(max(plain.value - slope * mean_luck, 0.0), 1.0)
        # The slope is itself an estimate, and the last factor allows for its error.
        residual_squares = max(score_squares - slope * cross_products, 0.0) * deals / (deals - 3)
        share_of_games = (residual_squares + VIRTUAL_SQUARES) / (score_squares + VIRTUAL_SQUARES)
        adjustment = Adjustment(plain.value, plain.interval, mean_luck, slope, share_of_games)
        return score_of_deals(mean, residual_squares, deals), adjustment
