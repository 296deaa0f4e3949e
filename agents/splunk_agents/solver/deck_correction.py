"""The deck correction, by which `solver:draws=deck` allows for the real deck.

With independent draws, only the number of cards that a player picks up matters. On the real deck
the player has to place those very cards later, so their points matter too, even to a player who
remembers none of them. The correction is a linear model of that effect. It changes how the turn
under way is valued, and leaves the solved table as it is. `fitting.py` estimates it by self-play.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.solver.model import Model, Probabilities, always_zero_points
from splunk_env.recall import VALUES
from splunk_env.support.errors import InputError, check_number, shown


@dataclass(frozen=True)
class DeckCorrection:
    """How the real deck differs from independent draws, for players who remember no cards.

    Attributes:
        per_point: The win probability that a player gains for each point picked up above the mean
            for that many cards. It is negative under rules in which low cards are the good ones.
        cards: The probability that a card placed has 0 to 10 points. Low cards lie on the table
            for longer, so they are placed less often than the pack suggests.
    """

    per_point: float
    cards: tuple[float, ...]

    def __post_init__(self) -> None:
        check_number("per_point", self.per_point, -1, 1)
        is_distribution = (
            isinstance(self.cards, tuple)
            and len(self.cards) == VALUES
            and math.isclose(sum(check_number("a probability", p, 0, 1) for p in self.cards), 1)
        )
        if not is_distribution:
            raise InputError(
                f"cards must be a tuple of {VALUES} probabilities that add up to 1, "
                f"not {shown(self.cards)}"
            )


class CardModel(NamedTuple):
    """What is assumed about the cards when the turn under way is valued.

    Attributes:
        card_probabilities: The probability that a card placed has 0 to 10 points, `[11]`.
        base_probabilities: The probability that a base shows 0 to 10 points, `[11]`.
        over_probabilities: The probability that a stack is over, by visible total, `[T]`.
        per_point: `DeckCorrection.per_point`. If it is 0, the remaining fields are not used.
        mean_points: The mean points of a card.
        hidden_points_if_over: The mean points of a face-down base, given its stack's visible total
            and that the stack is over the limit, `[T]`.
        hidden_points_if_within: The same, given that the stack is within the limit, `[T]`.
    """

    card_probabilities: Probabilities
    base_probabilities: Probabilities
    over_probabilities: Probabilities
    per_point: float
    mean_points: float
    hidden_points_if_over: NDArray[np.float64]
    hidden_points_if_within: NDArray[np.float64]


@lru_cache(maxsize=64)
def card_model_of(model: Model, correction: DeckCorrection | None) -> CardModel:
    """Return the assumptions of `model` about the cards, as `correction` changes them."""
    if correction is None:
        return CardModel(
            card_probabilities=model.card_probabilities,
            base_probabilities=model.base_probabilities,
            over_probabilities=model.over_probabilities,
            per_point=0.0,
            mean_points=0.0,
            hidden_points_if_over=np.zeros(model.num_totals),
            hidden_points_if_within=np.zeros(model.num_totals),
        )

    card_probabilities = np.array(correction.cards, np.float64)
    points = np.arange(VALUES)
    face_up = model.rules.bases == "up"
    hidden_probabilities = always_zero_points() if face_up else card_probabilities

    # `joint[is over, visible total, hidden points]` is the probability of those hidden points, or 0
    # where they would put the stack on the other side of the limit.
    is_over = np.arange(model.num_totals)[:, None] + points > model.rules.limit
    joint = np.stack([~is_over, is_over]) * hidden_probabilities
    marginal = joint.sum(axis=2)
    hidden_points_if_within, hidden_points_if_over = (joint @ points) / marginal.clip(min=1e-12)
    _, over_probabilities = marginal
    return CardModel(
        card_probabilities=card_probabilities,
        base_probabilities=card_probabilities if face_up else model.base_probabilities,
        over_probabilities=over_probabilities,
        per_point=float(correction.per_point),
        mean_points=float(card_probabilities @ points),
        hidden_points_if_over=hidden_points_if_over,
        hidden_points_if_within=hidden_points_if_within,
    )
