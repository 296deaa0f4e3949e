"""The generalised sequential probability ratio test (SPRT), as testers of chess engines use it.

After each deal, the test compares how likely the results so far are under two hypotheses about the
first bot's lead. It stops as soon as the log-likelihood ratio (LLR) crosses one of Wald's bounds.
Looking at an ordinary interval after every deal would raise false alarms, whereas this test keeps
its error rates, and usually needs far fewer games than a match of fixed length.

A deal has five outcomes, and a hypothesis fixes only their mean. So under each hypothesis the
outcomes get the probabilities that fit the deals best while having that mean. That is what makes
the test "generalised": it assumes nothing about how often deals are split.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.checks import check_fields, number
from splunk_env.support.errors import InputError
from splunk_experiments.stats.scores import DEAL_SCORES, Counts

_BISECTIONS = 32


@dataclass(frozen=True)
class Sprt:
    """A sequential test of how far a match's first bot leads. Give it to `match` as `sprt`.

    Attributes:
        elo0: The lead under the hypothesis H0, on the logistic Elo scale.
        elo1: The lead under the hypothesis H1. It must be above `elo0`.
        alpha: The probability of accepting H1 when H0 is true.
        beta: The probability of accepting H0 when H1 is true.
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
        """The log-likelihood ratios at which H0 and H1 are accepted (Wald's bounds)."""
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)


@dataclass(frozen=True)
class SprtResult:
    """Where a sequential test stopped.

    Attributes:
        test: The test that was run.
        accepted: `"H0"` or `"H1"`, or `None` if the games ran out before the test could decide.
        llr: The log-likelihood ratio of H1 to H0 after the last deal.
        bounds: The ratios at which H0 and H1 are accepted.
    """

    test: Sprt
    accepted: Literal["H0", "H1"] | None
    llr: float
    bounds: tuple[float, float]


def run_sprt(test: Sprt, before: Counts, outcomes: NDArray[np.integer]) -> tuple[SprtResult, int]:
    """Continue a test through more deals, in their order, until one of them decides it.

    Args:
        test: The hypotheses and the error rates.
        before: The pentanomial of the deals that the test has already seen.
        outcomes: `[deals]`, the half points (0 to 4) that the first bot took from each new deal.

    Returns:
        The state of the test, and how many of the new deals it used.
    """
    is_outcome = outcomes == np.arange(len(DEAL_SCORES))[:, None]
    running_counts = before[:, None] + is_outcome.cumsum(axis=1)
    llr = _misfit(running_counts, test.elo0) - _misfit(running_counts, test.elo1)

    low, high = test.bounds
    deciding_deals = np.flatnonzero((llr <= low) | (llr >= high))
    if not len(deciding_deals):
        return SprtResult(test, None, float(llr[-1]), test.bounds), len(outcomes)
    deal = int(deciding_deals[0])
    accepted: Literal["H0", "H1"] = "H1" if llr[deal] >= high else "H0"
    return SprtResult(test, accepted, float(llr[deal]), test.bounds), deal + 1


def _misfit(counts: Counts, elo: float) -> NDArray[np.float64]:
    """How much log-likelihood is lost by insisting on a lead of `elo`, `[n]`.

    Each column of `counts`, `[5, n]`, is a pentanomial. The likeliest probabilities with the right
    mean are frequency / (1 + λ · gap), where `gap` is an outcome's distance from that mean and λ is
    a Lagrange multiplier. The loss is then Σ count · log(1 + λ · gap), at the λ that maximises it.
    That sum is concave in λ, so bisection on the sign of its slope finds the maximum.
    """
    score = 1 / (1 + 10 ** (-elo / 400))
    gaps = (DEAL_SCORES - score)[:, None]
    weighted_gaps = counts * gaps

    # The search starts with every λ that keeps all five probabilities positive.
    low = np.full(counts.shape[1], -1 / (1 - score))
    width = 1 / score + 1 / (1 - score)
    for _ in range(_BISECTIONS):
        width /= 2
        middle = low + width
        slope = (weighted_gaps / (1 + middle * gaps)).sum(axis=0)
        low = np.where(slope > 0, middle, low)

    multiplier = low + width / 2
    misfit: NDArray[np.float64] = (counts * np.log1p(multiplier * gaps)).sum(axis=0)
    return misfit
