"""A sequential probability ratio test on pentanomial outcomes, as chess engine testers use.

It is the generalised test: under each hypothesis the five outcomes get the chances that fit the
deals best while having that hypothesis's mean score. So nothing is assumed about their spread.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.checks import check_fields, number
from splunk_env.support.errors import InputError
from splunk_experiments.stats.scores import DEAL_SCORES, Counts


@dataclass(frozen=True)
class Sprt:
    """A test of whether A's lead is `elo0` (H0) or `elo1` (H1), on the logistic Elo scale.

    Attributes:
        alpha: The chance of accepting H1 when H0 is true.
        beta: The chance of accepting H0 when H1 is true.
    """

    elo0: Annotated[float, number(-2000, 2000)] = 0.0
    elo1: Annotated[float, number(-2000, 2000)] = 10.0
    alpha: Annotated[float, number(1e-9, 0.49)] = 0.05
    beta: Annotated[float, number(1e-9, 0.49)] = 0.05

    def __post_init__(self) -> None:
        check_fields(self, Sprt)
        if self.elo0 >= self.elo1:
            raise InputError(f"elo1 must be above elo0, which is {self.elo0:g}; raise it")

    @property
    def bounds(self) -> tuple[float, float]:
        """Wald's bounds on the log-likelihood ratio, at which H0 and H1 are accepted."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)


@dataclass(frozen=True)
class SprtResult:
    """Where a test stopped. `accepted` is `None` if it reached the cap on games undecided."""

    test: Sprt
    accepted: Literal["H0", "H1"] | None
    llr: float
    bounds: tuple[float, float]


def run_sprt(test: Sprt, before: Counts, outcomes: NDArray[np.integer]) -> tuple[SprtResult, int]:
    """Go on from the deals counted in `before`, through `outcomes` (each 0 to 4) in their order.

    Gives the test at the first deal that decides it, or else at the last, and how many it took.
    """
    counts = before[:, None] + (outcomes == np.arange(5)[:, None]).cumsum(axis=1)
    llr = _misfit(counts, test.elo0) - _misfit(counts, test.elo1)
    low, high = test.bounds
    decided = np.flatnonzero((llr <= low) | (llr >= high))
    if not len(decided):
        return SprtResult(test, None, float(llr[-1]), test.bounds), len(outcomes)
    last = float(llr[decided[0]])
    return SprtResult(test, "H1" if last >= high else "H0", last, test.bounds), int(decided[0]) + 1


def _misfit(counts: Counts, elo: float) -> NDArray[np.float64]:
    """The log-likelihood that each column of `counts`, `[5, n]`, loses by having this mean.

    The best chances are frequency / (1 + λ · gap), with the λ that maximises the sum below while
    keeping them all positive. That sum is concave in λ, so bisection finds it.
    """
    score = 1 / (1 + 10 ** (-elo / 400))
    gaps = (DEAL_SCORES - score)[:, None]
    low, width = np.full(counts.shape[1], -1 / (1 - score)), 1 / score + 1 / (1 - score)
    weights = counts * gaps
    for _ in range(32):
        width /= 2
        low += width * ((weights / (1 + (low + width) * gaps)).sum(axis=0) > 0)
    misfit: NDArray[np.float64] = (counts * np.log1p((low + width / 2) * gaps)).sum(axis=0)
    return misfit
