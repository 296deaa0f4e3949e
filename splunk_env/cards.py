"""The three ways in which a card is written. Suits play no part in the game.

- A *rank* is a character of `RANKS`, such as `K`. Piles of cards are strings of ranks.
- A *face* is the rank's index in `RANKS`, such as 13. The engine's arrays hold faces.
- A card's *points* are what it adds to a stack, such as 10. Views hold points.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.errors import InputError, shown

RANKS = "*A23456789TJQK"
"""Every rank, in the order of its face. `*` is a joker and `T` is a ten."""

JOKER = "*"

UNKNOWN = "?"
"""Stands for a rank in a string of cards, when the card is face down or not yet drawn."""

MOST_POINTS = 10
"""The points of a ten, a jack, a queen and a king."""

POINTS = {rank: min(face, MOST_POINTS) for face, rank in enumerate(RANKS)}
"""The points of each rank."""

FACE_POINTS = np.array(list(POINTS.values()), np.int8)
"""The points of each face. A look-up is faster than a minimum, both in NumPy and in Numba."""

_RANKS_TO_FACES = bytes.maketrans(RANKS.encode(), bytes(range(len(RANKS))))
_FACES_TO_RANKS = bytes.maketrans(bytes(range(len(RANKS))), RANKS.encode())


@lru_cache(maxsize=1024)  # Each view adds up every stack, and most have not changed since the last.
def points(cards: str) -> int:
    """Return the total points of a string of ranks."""
    return sum([POINTS[rank] for rank in cards])


def check_cards(name: str, cards: object) -> str:
    """Return a user's `cards` as a string of upper-case ranks. Messages call them `name`."""
    if not isinstance(cards, str):
        raise InputError(f'{name} must be a string of ranks such as "A2TK", not {shown(cards)}')
    ranks = cards.upper()
    invalid = set(ranks) - set(RANKS)
    if invalid:
        raise InputError(
            f"{name} holds {min(invalid)!r}, which is no rank; "
            "use A, 2 to 9, T for ten, J, Q, K, and * for a joker"
        )
    return ranks


def to_faces(cards: str) -> NDArray[np.uint8]:
    """Convert a string of ranks to a read-only array of faces, `[len(cards)]`."""
    return np.frombuffer(cards.encode().translate(_RANKS_TO_FACES), np.uint8)


def to_ranks(faces: NDArray[np.uint8]) -> str:
    """Convert an array of faces to a string of ranks."""
    return faces.tobytes().translate(_FACES_TO_RANKS).decode()
