"""Seeding the global generators, which users' code and SB3 draw from."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np


def draw_seed(rng: np.random.Generator) -> int:
    """A seed that every generator takes."""
    return int(rng.integers(2**32))


@contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random` for a user's code, and put them back afterwards."""
    python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
    seed_globals(seed)
    try:
        yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)  # noqa: NPY002


def seed_globals(seed: int) -> None:
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
