"""Multiplicative (Fibonacci) hashing, for the evaluation's two caches."""

import numpy as np

from splunk_env.support.compiling import inlined

GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
"""2**64 divided by the golden ratio. Multiplying by it mixes all of a key's bits into the top."""


@inlined
def mixed(key: np.uint64) -> np.uint64:
    """Scramble a key, so that more data can be combined into its low bits."""
    product = key * GOLDEN_RATIO
    return product ^ (product >> np.uint64(32))


@inlined
def top_bits(key: np.uint64, bits: int) -> np.uint64:
    """Return a hashed key's slot in a table of `2**bits` slots."""
    return key >> np.uint64(64 - bits)
