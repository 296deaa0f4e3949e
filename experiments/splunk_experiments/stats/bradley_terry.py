"""The Bradley–Terry model, on which all ratings rest, and how it is fitted.

Each bot has a strength, and its expected score against another bot is the logistic function of the
gap between their strengths. We fit all the strengths at once by maximum likelihood, so unlike Elo's
running updates the result does not depend on the order of the games, and not every pair of bots has
to meet.

A bot that wins every game would have an infinite strength. There are two remedies here. A pairing
can get *virtual draws*, which are drawn games that nobody played, and the strengths can get a
normal prior.

In the shapes below, N is the number of bots and P is the number of pairings.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from splunk_env.support.arrays import Indices

Numbers = NDArray[np.float64]

ELO_PER_STRENGTH = 400 / math.log(10)

_FIRTH_ROUNDS = 3
_MAX_NEWTON_STEPS = 500


@dataclass(frozen=True)
class Model:
    """A Bradley–Terry model, together with the results that it explains.

    Attributes:
        pairs: `[P, 2]`, the indices of the two bots in each pairing.
        design: `[P, N]`, the matrix that turns strengths into each pairing's gap.
        weights: `[P]`, how much each pairing counts.
        points: `[P]`, the points that the first bot took in all.
        games: `[P]`, how many games were played.
        virtual_draws: `[P]`, how many drawn games are added to those.
        strengths: `[N]`, in units of natural log-odds.
        prior_precision: One over the variance of a normal prior on each strength, with mean 0.
            At 0 there is no prior, and a chain of pairings must then link any two bots.
    """

    pairs: Indices
    design: csr_array
    weights: Numbers
    points: Numbers
    games: NDArray[np.int64]
    virtual_draws: Numbers
    strengths: Numbers
    prior_precision: float = 0.0

    @classmethod
    def of(
        cls, bots: int, pairs: Indices, points: NDArray[np.int8], played: NDArray[np.bool_]
    ) -> Self:
        """An unfitted model in which every pairing counts once, and has one virtual draw.

        Args:
            bots: How many bots there are.
            pairs: `[P, 2]`, the indices of the two bots in each pairing.
            points: `[P, deals]`, the half points (0 to 4) that the first bot took from each deal.
            played: `[P]`, whether each pairing's games took place.
        """
        return cls(
            pairs=pairs,
            design=_design_matrix(bots, pairs),
            weights=np.ones(len(pairs)),
            points=points.sum(axis=1, dtype=np.int64) / 2,
            games=np.where(played, 2 * points.shape[1], 0),
            virtual_draws=np.ones(len(pairs)),
            strengths=np.zeros(bots),
        )

    def fitted(self) -> Self:
        """This model with the likeliest strengths, found by a damped Newton's method."""
        points = self.points + self.virtual_draws / 2
        games = self.games + self.virtual_draws
        model = self
        for _ in range(_MAX_NEWTON_STEPS):
            gaps = self.design @ model.strengths
            residuals = points - games * expit(gaps)
            gradient = self.design.T @ (self.weights * residuals)
            gradient -= self.prior_precision * model.strengths
            step = model.response() @ gradient
            gap_changes = self.design @ step
            # The curvature grows by a factor of at most e when a gap closes by 1. So a step that
            # closes no gap by more than that cannot diverge.
            most_closed = (-np.sign(gaps) * gap_changes).max()
            model = replace(model, strengths=model.strengths + step / max(most_closed, 1))
            if np.abs(gap_changes).max() < 1e-6:
                return model
        raise ArithmeticError("the ratings did not converge")

    def fitted_by_firth(self) -> Self:
        """Refit with Firth's bias reduction, which replaces the virtual draws by the `leverages`.

        The model must already be `fitted`, because the leverages depend on the strengths.
        """
        model = self
        for _ in range(_FIRTH_ROUNDS):
            model = replace(model, virtual_draws=model.leverages()).fitted()
        return model

    def game_variances(self) -> Numbers:
        """The variance of one game's points in each pairing, `[P]`."""
        gaps = self.design @ self.strengths
        variances: Numbers = expit(gaps) * expit(-gaps)
        return variances

    def response(self) -> Numbers:
        """`[N, N]`, where `[i, j]` is how far bot i's strength moves if bot j gains a point.

        This is the inverse of the Fisher information.
        """
        bots = len(self.strengths)
        first, second = self.pairs.T
        information = np.zeros((bots, bots))
        information[first, second] = information[second, first] = -self._curvatures()
        information -= np.diag(information.sum(axis=1))
        information += self.prior_precision * np.eye(bots)
        # Only gaps matter, so without a prior the matrix is singular. Adding 1 to every entry holds
        # the mean strength still, and changes no gap.
        return np.linalg.inv(information + 1).astype(np.float64)

    def leverages(self) -> Numbers:
        """How much of its own gap each pairing decides, from 0 to 1, `[P]`.

        Firth's correction amounts to giving each pairing this many virtual draws.
        """
        response = self.response()
        first, second = self.pairs.T
        gap_variances: Numbers = (
            response[first, first] + response[second, second] - 2 * response[first, second]
        )
        return self._curvatures() * gap_variances

    def _curvatures(self) -> Numbers:
        """The Fisher information that each pairing holds about its own gap, `[P]`."""
        return self.weights * (self.games + self.virtual_draws) * self.game_variances()


def _design_matrix(bots: int, pairs: Indices) -> csr_array:
    """`[P, N]`, with 1 for each pairing's first bot and -1 for its second."""
    rows = np.arange(len(pairs)).repeat(2)
    signs = np.tile([1.0, -1.0], len(pairs))
    return csr_array((signs, (rows, pairs.ravel())), shape=(len(pairs), bots))
