"""Ranks and their points. Suits play no part."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from splunk_env.support.errors import InputError, shown

RANKS = "*A23456789TJQK"
"""A card's *face* is its index here, and its points are its face capped at `MOST_POINTS`."""

JOKER = "*"
UNKNOWN = "?"
MOST_POINTS = 10
POINTS = {rank: min(face, MOST_POINTS) for face, rank in enumerate(RANKS)}
FACE_POINTS = np.array(list(POINTS.values()), np.int8)
"""`POINTS` by face. A look-up is faster than a minimum, both in NumPy and in Numba."""

_TO_FACES = bytes.maketrans(RANKS.encode(), bytes(range(len(RANKS))))
_TO_RANKS = bytes.maketrans(bytes(range(len(RANKS))), RANKS.encode())


@lru_cache(maxsize=1024)  # a view counts every stack, and most are as they were
def points(cards: str) -> int:
    """The points of `cards` added up."""
    return sum(map(POINTS.__getitem__, cards))


def check_cards(name: str, cards: object) -> str:
    """`cards` as a string of upper-case ranks."""
    if not isinstance(cards, str):
        raise InputError(f'{name} must be a string of ranks such as "A2TK", not {shown(cards)}')
    if strange := sorted(set(cards.upper()) - set(RANKS)):
        raise InputError(
            f"{name} holds {strange[0]!r}, which is no rank; "
            "use A, 2 to 9, T for ten, J, Q, K, and * for a joker"
        )
    return cards.upper()


def to_faces(cards: str) -> NDArray[np.uint8]:
    """The faces of `cards`, `[len(cards)]`."""
    return np.frombuffer(cards.encode().translate(_TO_FACES), np.uint8)


def to_ranks(faces: NDArray[np.uint8]) -> str:
    """The inverse of `to_faces`."""
    return faces.tobytes().translate(_TO_RANKS).decode()
