"""The generator of `splunk_env.deals`, compiled for one number at a time.

That module explains the algorithm. The two must give exactly the same numbers.
"""

from splunk_env.deals import (
    SPLITMIX_FIRST_MULTIPLIER,
    SPLITMIX_INCREMENT,
    SPLITMIX_SECOND_MULTIPLIER,
)
from splunk_env.engine.numba_backend.types import unsigned
from splunk_env.support.compiling import inlined


@inlined
def game_key(seed: int, number: int) -> int:
    """Return the key of the game that has this number."""
    return _splitmix64(_splitmix64(seed, 0), number)


@inlined
def draw(key: int, count: int, size: int) -> int:
    """Return a random integer from 0 to `size - 1`, from word number `count` of a stream."""
    fraction = _splitmix64(key, count) >> unsigned(32)
    return (fraction * unsigned(size)) >> unsigned(32)


@inlined
def _splitmix64(key: int, count: int) -> int:
    word = key + unsigned(count + 1) * unsigned(SPLITMIX_INCREMENT)
    word = (word ^ (word >> unsigned(30))) * unsigned(SPLITMIX_FIRST_MULTIPLIER)
    word = (word ^ (word >> unsigned(27))) * unsigned(SPLITMIX_SECOND_MULTIPLIER)
    return word ^ (word >> unsigned(31))
