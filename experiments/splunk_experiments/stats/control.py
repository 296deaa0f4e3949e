"""A score with its luck taken out, as a control variate: the idea behind AIVAT."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from splunk_experiments.stats.scores import Estimate, wilson

_LEAST_DEALS = 10  # with fewer, the weight of luck cannot be estimated


@dataclass(frozen=True)
class Adjustment:
    """What taking the luck out did to a match's score.

    Attributes:
        plain_score: The score with the luck left in, and `plain_interval` its 95% interval.
        luck_per_game: The first bot's mean luck.
        weight: How much of the luck was subtracted: the share that cuts the variance most.
        share_of_games: The share of the games that now gives the plain score's precision.
    """

    plain_score: float
    plain_interval: tuple[float, float]
    luck_per_game: float
    weight: float
    share_of_games: float


@dataclass
class ControlVariate:
    """Running sums of the products of 1, each deal's score, and its luck, whose true mean is 0."""

    sums: NDArray[np.float64] = field(default_factory=lambda: np.zeros((3, 3)))

    def add(self, scores: NDArray[np.float64], luck: NDArray[np.float64]) -> None:
        """Count some deals, each by its mean over two games."""
        rows = np.stack([np.ones_like(scores), scores, luck])
        self.sums += np.einsum("ij,kj->ik", rows, rows)

    def adjusted(self, plain: Estimate) -> tuple[Estimate, Adjustment]:
        """The score's regression on luck, read off where the luck is 0."""
        deals, totals = int(self.sums[0, 0]), self.sums[0, 1:]
        centred = self.sums[1:, 1:] - np.outer(totals, totals) / deals
        (squares, shared), (_, luck_squares) = centred.tolist()
        luck = float(totals[1]) / deals
        if deals < _LEAST_DEALS or min(squares, luck_squares) < 1e-12:
            return plain, Adjustment(plain.value, plain.interval, luck, 0.0, 1.0)
        weight = shared / luck_squares
        # The fitted weight is itself uncertain, which adds to what is left.
        left = max(squares - weight * shared, 0.0) * deals / (deals - 3)
        score = wilson(min(max(plain.value - weight * luck, 0.0), 1.0), left, deals)
        share = (left + 0.5) / (squares + 0.5)  # with the virtual deals, as the intervals have it
        return score, Adjustment(plain.value, plain.interval, luck, weight, share)
