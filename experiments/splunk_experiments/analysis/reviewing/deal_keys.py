"""Finding the games of a file that share a deal.

A deal is played twice, with the seats swapped. Those two games, its *legs*, share their luck, so a
confidence interval must treat them as one sample.
A record does not say which deal it came from, so the games are matched by their cards.

With a real deck, both legs list the same shuffled pack. With independent draws a record lists only
the cards that were drawn, so one leg's list is the beginning of the other's. Two long lists are
then matched by their first cards, wherever they are in the file. A short list could begin another
by coincidence, so it is matched only with the record next to it.
"""

import hashlib

from splunk_env.records import Record
from splunk_env.rules import Rules

_OPENING_CARDS = 24  # Two different deals are most unlikely to begin with this many equal cards.


class DealKeys:
    """Gives each game a 64-bit key, which is equal for games on the same deal."""

    def __init__(self) -> None:
        self._previous_deal = ""
        self._previous_key = 0
        self._short_deals = 0  # A short list cannot be hashed safely, so this count is its key.
        # For a deal whose first leg was short: the hash of its opening, and the key that it got.
        self._key_by_opening: dict[int, int] = {}

    def key(self, record: Record) -> int:
        """The key of the next record. Records must be given in the order of the file."""
        if record.rules.draws == "deck":
            return _hash_cards(record.deal, record.rules)
        key = self._key_with_independent_draws(record.deal, record.rules)
        self._previous_deal = record.deal
        self._previous_key = key
        return key

    def _key_with_independent_draws(self, deal: str, rules: Rules) -> int:
        previous = self._previous_deal
        matches_previous = bool(previous) and (
            deal.startswith(previous) or previous.startswith(deal)
        )
        if len(deal) >= _OPENING_CARDS:
            opening = _hash_cards(deal[:_OPENING_CARDS], rules)
            if matches_previous and len(previous) < _OPENING_CARDS:
                self._key_by_opening.setdefault(opening, self._previous_key)
            return self._key_by_opening.get(opening, opening)
        if matches_previous:
            return self._previous_key
        self._short_deals += 1
        return self._short_deals


def _hash_cards(cards: str, rules: Rules) -> int:
    digest = hashlib.blake2b(f"{rules!r}{cards}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
