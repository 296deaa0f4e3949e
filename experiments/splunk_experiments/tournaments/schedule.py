"""The jobs that make up a tournament."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from splunk_experiments.matches.loop import blocks
from splunk_experiments.tournaments.entrants import Entrant


@dataclass(frozen=True)
class Fixture:
    """One leg of a block of deals, between two entrants in seat order."""

    seats: tuple[Entrant, Entrant]
    deals: range

    @property
    def names(self) -> tuple[str, str]:
        return self.seats[0].name, self.seats[1].name

    @property
    def key(self) -> str:
        """Names its results on disk. Within one tournament, it holds all that they depend on."""
        bots = [(bot.name, bot.fingerprint, bool(bot.barred)) for bot in self.seats]
        text = json.dumps([bots, self.deals.start, self.deals.stop])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def pairings(field: Sequence[Entrant]) -> list[tuple[Entrant, Entrant]]:
    """Who meets whom: everyone or, in a gauntlet, each challenger and each of the others."""
    gauntlet = any(entrant.challenger for entrant in field)
    return [
        (a, b) for a, b in combinations(field, 2) if a.challenger != b.challenger or not gauntlet
    ]


def fixtures(pairs: Sequence[tuple[Entrant, Entrant]], games: int) -> Iterator[Fixture]:
    """Every job of those pairings, with the two legs of a block one after the other."""
    for a, b in pairs:
        for block in blocks(games // 2):
            yield Fixture((a, b), block)
            yield Fixture((b, a), block)
