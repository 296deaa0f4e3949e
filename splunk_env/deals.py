"""Dealing cards reproducibly: a deal depends only on a seed and the number of the game.

The random numbers come from SplitMix64, used as a counter-based generator. A seed and a game's
number give the game's *key*, and the key identifies a stream of 64-bit words. The k-th word can
be computed directly, without the words before it. It decides the k-th swap of the shuffle, or the
k-th independent draw. So a game gets the same cards whichever batch, thread or process plays it.

`engine/numba_backend/deals.py` holds the same arithmetic for compiled code. Stored seeds depend
on every detail of it, so it must never change.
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
"""64-bit words, such as keys and the generator's outputs."""

Faces = NDArray[np.uint8]
"""Cards, each as the index of its rank in `cards.RANKS`."""

LARGEST_NUMBER = 2**62
"""The largest game number that a user may choose. It leaves room to count on in an int64."""

# The constants of SplitMix64.
SPLITMIX_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
SPLITMIX_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
SPLITMIX_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

_MAX_CARDS_QUOTED = 20


def check_seed(seed: object) -> int:
    """Return `seed` as an int, or raise `InputError` if it is not one that fits in 64 bits."""
    return check_integer("seed", seed, 0, 2**64 - 1)


def derive_seed(*parts: int | str) -> int:
    """Make a separate seed for one purpose, as in `derive_seed(seed, "evaluation", step)`.

    The result is a cryptographic hash, so it can be given to a bot without giving away `parts`.
    """
    text = "\0".join(map(str, parts)).encode(errors="backslashreplace")
    return int.from_bytes(hashlib.blake2b(text, digest_size=8).digest(), "little")


def game_keys(seed: int, numbers: NDArray[np.int64]) -> Words:
    """Return the keys, `[B]`, of the games that have these `numbers`, `[B]`."""
    scrambled_seed = _splitmix64(np.array([seed], np.uint64), np.zeros(1, np.int64))
    return _splitmix64(scrambled_seed, numbers)


def draw(keys: Words, counts: NDArray[np.int64], size: int | Words) -> NDArray[np.int64]:
    """Return random integers from 0 to `size - 1`. The three arguments broadcast together.

    Args:
        keys: The streams to read.
        counts: Which word of each stream to use, counting from 0.
        size: How many values are possible.
    """
    # The word's top 32 bits are read as a fraction below 1, which is then multiplied by `size`.
    fractions = _splitmix64(keys, counts) >> 32
    return ((fractions * size) >> 32).view(np.int64)


def shuffled(pack: Faces, keys: Words, sizes: NDArray[np.integer[Any]] | None = None) -> Faces:
    """Shuffle a pack once for each key, by the inside-out Fisher–Yates algorithm.

    That algorithm adds the cards one at a time. Each new card takes a random position among those
    filled so far and the next free one, and the card that it displaces moves to the free one.

    Args:
        pack: `[N]`, or `[N, B]` to give each key a pack of its own.
        keys: `[B]`, the key of each shuffle.
        sizes: `[B]`. If given, only that many cards at the start of each pack are shuffled.

    Returns:
        The shuffled packs, `[B, N]`.
    """
    positions = np.arange(len(pack))[:, None]
    targets = draw(keys, positions, positions.astype(np.uint64) + 1)  # [N, B]
    if sizes is not None:
        targets = np.where(positions < sizes, targets, positions)

    # All B shuffles advance together. NumPy indexes a flat array faster than a table.
    deals = np.zeros((len(pack), len(keys)), np.uint8)
    flat_deals = deals.reshape(-1)
    flat_targets = targets * len(keys) + np.arange(len(keys))
    for position, (card, target) in enumerate(zip(pack, flat_targets, strict=True)):
        deals[position] = flat_deals[target]
        flat_deals[target] = card
    return deals.T


def check_deal(deal: object, rules: Rules) -> str:
    """Return `deal` as upper-case ranks, or raise `InputError` if these rules cannot play it.

    A deal must hold exactly the cards of the pack. With independent draws it may instead hold any
    number of cards, of any ranks that the pack has.
    """
    cards = check_cards("the deal", deal)
    dealt = Counter(cards)
    pack = Counter(rules.pack)
    if rules.draws == "independent":
        foreign = sorted(dealt.keys() - pack.keys())
        if foreign:
            raise InputError(f"the deal holds {foreign[0]}, which is not in the pack; remove it")
    elif dealt != pack:
        faults = []
        if missing := pack - dealt:
            faults.append(f"lacks {_quoted(missing)}")
        if extra := dealt - pack:
            faults.append(f"has an extra {_quoted(extra)}")
        raise InputError(
            f"the deal is not the pack: it {' and '.join(faults)}; "
            f"list each of the pack's {len(rules.pack)} cards once"
        )
    return cards


def _quoted(cards: Counter[str]) -> str:
    return "".join(sorted(cards.elements()))[:_MAX_CARDS_QUOTED]


def _splitmix64(keys: Words, counts: NDArray[np.int64]) -> Words:
    """Return word number `counts` of each key's stream. The arithmetic wraps round at 64 bits."""
    word: Words = keys + (counts + 1).astype(np.uint64) * SPLITMIX_INCREMENT
    word ^= word >> 30
    word *= SPLITMIX_FIRST_MULTIPLIER
    word ^= word >> 27
    word *= SPLITMIX_SECOND_MULTIPLIER
    word ^= word >> 31
    return word
