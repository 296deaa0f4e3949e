"""Bradley–Terry ratings on the Elo scale, with intervals that allow for shared deals."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path
from scipy.special import expit, stdtrit

from splunk_env.support.arrays import Indices
from splunk_experiments.stats.scores import Z_95, Counts

Numbers = NDArray[np.float64]

_ELO = 400 / math.log(10)
_CHUNK = 2**20  # numbers in scratch at a time
_FIRTH_ROUNDS = 3


def rate(
    pairs: Indices, points: NDArray[np.int8], anchor: int | None, weights: Numbers | None = None
) -> tuple[Numbers, Numbers]:
    """Each bot's Elo `[N]` and its 95% interval `[2, N]`, around a mean of 0 or the `anchor`.

    `pairs` `[P, 2]` are bots' indices, and `points` `[P, deals]` is what the first took from
    each deal, in half points from 0 to 4. `weights` `[P]` is how much each pairing counts.

    A rating has one virtual draw in every pairing, so that it is finite. In a large field those
    add up to a bias, so the interval is laid around Firth's bias-reduced fit, which has fewer.
    """
    bots, deals, ones = int(pairs.max()) + 1, points.shape[1], np.ones(len(pairs))
    places = np.arange(len(pairs)).repeat(2), pairs.ravel()
    signs = csr_array((np.tile([1.0, -1.0], len(pairs)), places))
    won, weights = points.sum(axis=1, dtype=np.int64) / 2, ones if weights is None else weights
    plain = firth = _Model(pairs, signs, weights, won, deals, ones, np.zeros(bots)).fitted()
    for _ in range(_FIRTH_ROUNDS):
        firth = replace(firth, virtual=firth.leverages()).fitted()

    from_zero = np.eye(bots) - (1 / bots if anchor is None else np.arange(bots) == anchor)
    rating, centre = from_zero @ plain.strengths, from_zero @ firth.strengths
    margin = _margins(firth, points, from_zero @ firth.response())
    interval = np.minimum(centre - margin, rating), np.maximum(centre + margin, rating)
    return _ELO * rating, _ELO * np.stack(interval)


def not_below(pairs: Indices, counts: Counts) -> NDArray[np.bool_]:
    """Whether the games limit how far each row's bot can be below each column's, `[N, N]`.

    They do if the one took a point from the other, or from a bot that did, and so on. `counts`
    `[P, 5]` is the pentanomial of each pair's first bot.
    """
    scored = np.zeros((pairs.max() + 1,) * 2, np.bool_)
    scored[pairs[:, 0], pairs[:, 1]] = counts[:, 1:].any(axis=1)
    scored[pairs[:, 1], pairs[:, 0]] = counts[:, :-1].any(axis=1)
    reached: NDArray[np.bool_] = np.isfinite(shortest_path(scored, unweighted=True))
    return reached


@dataclass(frozen=True)
class _Model:
    """The strengths of N bots, as natural logarithms, and the P pairings that they explain.

    Attributes:
        signs: `[P, N]`, 1 for a pairing's first bot and -1 for its second.
        won: `[P]`, the first bot's points.
        virtual: `[P]`, how many drawn games are added to those that were played.
    """

    pairs: Indices
    signs: csr_array
    weights: Numbers
    won: Numbers
    deals: int
    virtual: Numbers
    strengths: Numbers

    def fitted(self) -> Self:
        """With the likeliest strengths, by Newton's method."""
        model, games = self, 2 * self.deals + self.virtual
        for _ in range(500):
            gaps = self.signs @ model.strengths
            surplus = self.won + self.virtual / 2 - games * expit(gaps)
            step = model.response() @ (self.signs.T @ (self.weights * surplus))
            change = self.signs @ step
            # Curvature grows by a factor of e at most as a gap closes by 1, so this cannot diverge.
            closing = (-np.sign(gaps) * change).max()
            model = replace(model, strengths=model.strengths + step / max(closing, 1))
            if np.abs(change).max() < 1e-6:
                return model
        raise ArithmeticError("the ratings did not converge")

    def game_variances(self) -> Numbers:
        """The variance of one game's points in each pairing, `[P]`."""
        gaps = self.signs @ self.strengths
        variances: Numbers = expit(gaps) * expit(-gaps)
        return variances

    def response(self) -> Numbers:
        """How far each row's strength moves for one more point to each column's bot, `[N, N]`."""
        information, (a, b) = np.zeros((len(self.strengths),) * 2), self.pairs.T
        information[a, b] = information[b, a] = -self._curvatures()
        information -= np.diag(information.sum(axis=1))
        return np.linalg.inv(information + 1).astype(np.float64)  # the 1 fixes the mean

    def leverages(self) -> Numbers:
        """How much of its own gap each pairing decides, from 0 to 1: Firth's virtual draws."""
        response, (a, b) = self.response(), self.pairs.T
        variances: Numbers = response[a, a] + response[b, b] - 2 * response[a, b]
        return self._curvatures() * variances

    def _curvatures(self) -> Numbers:
        return self.weights * (2 * self.deals + self.virtual) * self.game_variances()


def _margins(model: _Model, points: NDArray[np.int8], response: Numbers) -> Numbers:
    """Half the width of each strength's interval, `[N]`.

    All pairings share a deal's luck, so the deal is the sample: this is Student's interval from
    what each deal does to a strength (the sandwich estimator), with the virtual draws' variance.
    """
    deals, squares, fourths = model.deals, *np.zeros((2, len(response)))
    size = max(_CHUNK // len(points), 1)
    for first in range(0, deals, size):
        luck = points[:, first : first + size] / 2 - model.won[:, None] / deals
        shifts = response @ (model.signs.T @ (model.weights[:, None] * luck))
        squares, fourths = squares + (shifts**2).sum(axis=1), fourths + (shifts**4).sum(axis=1)
    freedom = max(deals - 1, 1)
    measured = stdtrit(freedom, 0.975) ** 2 * squares * deals / freedom

    # At worst all the games of a deal go the same way for a bot, as they do among clones.
    game, (virtual, worst, per_point) = model.game_variances(), np.zeros((3, len(response)))
    of_virtual = model.virtual * (0.5 - game)
    spread_at_worst = np.sqrt(4 * deals * game + of_virtual)
    for bot, row in enumerate(response):
        effects = np.abs(model.weights * (model.signs @ row))
        virtual[bot], worst[bot] = effects**2 @ of_virtual, (effects @ spread_at_worst) ** 2
        per_point[bot] = effects.max()

    # A few deals may agree by chance. So two more of the worst kind are allowed for, and half as
    # many for each deal that did stand out.
    stood_out = squares**2 / (fourths + 1e-40)
    unseen = worst * 2 / deals * 0.5**stood_out
    wald = np.sqrt(np.minimum(measured + Z_95**2 * (virtual + unseen), Z_95**2 * worst))
    wilson: Numbers = 2 * np.arcsinh(wald / 2)
    wilson += per_point / 2  # the continuity correction
    return wilson
