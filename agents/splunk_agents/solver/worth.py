"""What the real deck adds to the solver's game: players keep the cards that they pick up."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from splunk_agents.solver.model import Chances, Model
from splunk_env.recall import VALUES


@dataclass(frozen=True)
class Worth:
    """What cards are worth on the real deck, to players who remember none.

    Attributes:
        per_point: The win chance that a player gains for each point picked up above the mean for
            that many cards. It is negative where low cards are the good ones.
        cards: How often a card placed is worth 0 to 10 points. Low cards lie on the table for
            longer, so they come up less often than the pack suggests.
    """

    per_point: float
    cards: tuple[float, ...]


@lru_cache(maxsize=64)
def odds(
    model: Model, worth: Worth | None
) -> tuple[tuple[Chances, Chances, Chances], tuple[float, float, Chances]]:
    """The fields of `Lookup` that a `worth` changes: its three of chances, and its last three."""
    if worth is None:
        return (model.cards, model.bases, model.over), (0.0, 0.0, np.zeros((2, len(model.over))))
    cards, points, face_up = np.array(worth.cards), np.arange(VALUES), model.rules.bases == "up"
    unseen = np.eye(VALUES)[0] if face_up else cards
    is_over = np.arange(len(model.over))[:, None] + points > model.rules.limit
    shares = np.stack([~is_over, is_over]) * unseen
    hidden_points = (shares @ points) / shares.sum(axis=2).clip(min=1e-12)
    chances = cards, cards if face_up else model.bases, shares[1].sum(axis=1)
    return chances, (worth.per_point, float(cards @ points), hidden_points)
