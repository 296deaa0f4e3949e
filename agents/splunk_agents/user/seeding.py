"""Seeds the global generators, `random` and `numpy.random`.

The project's own code always takes a `Generator`. Users' bots and Stable-Baselines3 draw from the
global generators, so those must be seeded too if a match is to repeat exactly.
"""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

SEED_LIMIT = 2**32
"""`numpy.random.seed` accepts only seeds below this."""


def draw_seed(rng: np.random.Generator) -> int:
    """Draw a seed for the global generators from `rng`."""
    return int(rng.integers(SEED_LIMIT))


def seeds_from(rng: np.random.Generator, drawn_ahead: int) -> Iterator[int]:
    """Yield the seeds that `draw_seed` would give. Drawing many at a time is faster."""
    while True:
        yield from rng.integers(SEED_LIMIT, size=drawn_ahead).tolist()


def seed_globals(seed: int) -> None:
    """Seed `random` and `numpy.random`."""
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002


@contextmanager
def preserved_globals() -> Iterator[None]:
    """Restore the states of the global generators after a `with` block."""
    python_state = random.getstate()
    numpy_state = np.random.get_state()  # noqa: NPY002
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)  # noqa: NPY002


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed the global generators for a `with` block, and restore their states afterwards."""
    with preserved_globals():
        seed_globals(seed)
        yield
