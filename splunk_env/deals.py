"""Deals from a counter-based generator: each depends only on a seed and the game's number.

The generator is SplitMix64. A game's *key* starts a stream, and the stream's k-th word decides
the k-th swap of the shuffle, or the k-th independent draw. `engine/numba_moves.py` holds the same
arithmetic compiled. Stored seeds depend on it, so it never changes.
"""

import hashlib
from collections import Counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import check_cards
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer

Words = NDArray[np.uint64]

LARGEST_NUMBER = 2**62
_GAMMA = np.uint64(0x9E3779B97F4A7C15)


def check_seed(seed: object) -> int:
    """`seed` as an int that fits the generator."""
    return check_integer("seed", seed, 0, 2**64 - 1)


def derive_seed(*parts: int | str) -> int:
    """A seed of its own for one purpose. Being a hash, it tells nothing about `parts`."""
    text = "\0".join(map(str, parts)).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def game_keys(seed: int, numbers: NDArray[np.int64]) -> Words:
    """The key of each game in `numbers`, `[B]`."""
    return _word(_word(np.array([seed], np.uint64), np.zeros(1, np.int64)), numbers)


def draw(keys: Words, counts: NDArray[np.int64], size: int | Words) -> NDArray[np.int64]:
    """Draw number `counts` of each key's stream, uniform below `size`. All three broadcast."""
    return (((_word(keys, counts) >> 32) * size) >> 32).view(np.int64)


def shuffled(
    pack: NDArray[np.uint8], keys: Words, sizes: NDArray[Any] | None = None
) -> NDArray[np.uint8]:
    """The pack `[N]` shuffled once for each key, `[B, N]`: Fisher and Yates, inside out.

    Each key may have a pack of its own, `[N, B]`, of which only the first `sizes` are shuffled.
    """
    counts = np.arange(len(pack))[:, None]
    swaps = draw(keys, counts, counts.astype(np.uint64) + 1)
    if sizes is not None:
        swaps = np.where(counts < sizes, swaps, counts)
    swaps = swaps * len(keys) + np.arange(len(keys))
    deals = np.zeros((len(pack), len(keys)), np.uint8)
    flat = deals.reshape(-1)
    for place, (card, swap) in enumerate(zip(pack, swaps, strict=True)):
        deals[place] = flat[swap]
        flat[swap] = card
    return deals.T


def check_deal(deal: object, rules: Rules) -> str:
    """`deal` as upper-case ranks that these rules can play."""
    cards = check_cards("the deal", deal)
    dealt, pack = Counter(cards), Counter(rules.pack)
    if rules.draws == "independent":
        if strange := sorted(dealt.keys() - pack.keys()):
            raise InputError(f"the deal holds {strange[0]}, which is not in the pack; remove it")
    elif dealt != pack:
        faults = [
            f"{fault} {''.join(sorted(difference.elements()))[:20]}"
            for fault, difference in (("lacks", pack - dealt), ("has an extra", dealt - pack))
            if difference
        ]
        raise InputError(
            f"the deal is not the pack: it {' and '.join(faults)}; "
            f"list each of the pack's {len(rules.pack)} cards once"
        )
    return cards


def _word(keys: Words, counts: NDArray[np.int64]) -> Words:
    word: Words = keys + (counts + 1).astype(np.uint64) * _GAMMA
    word ^= word >> 30
    word *= np.uint64(0xBF58476D1CE4E5B9)
    word ^= word >> 27
    word *= np.uint64(0x94D049BB133111EB)
    word ^= word >> 31
    return word
