"""What a tournament plays: its plan, and the jobs that make it up."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

from splunk_experiments.matches.loop import blocks
from splunk_experiments.tournaments.entrants import Entrant
from splunk_experiments.tournaments.fingerprints import Vouched
from splunk_experiments.tournaments.settings import Settings

NEIGHBOURS = 2
"""How many checkpoints on each side a checkpoint meets."""


@dataclass(frozen=True)
class Plan:
    """What a tournament plays, and the field that its bots came to.

    Attributes:
        left_out: Why each file or folder that was found is not in the field.
        checkpoints: If a training run is rated, the names of its checkpoints, in order.
        vouched: If the folder was begun in format 1, what `filed_as` has noted.
    """

    settings: Settings
    field: list[Entrant]
    left_out: dict[str, str]
    checkpoints: list[str]
    vouched: Vouched | None

    def pairings(self) -> list[tuple[Entrant, Entrant]]:
        """Who meets whom: everyone or, in a gauntlet, each challenger and each of the others."""
        gauntlet, neighbours = any(bot.challenger for bot in self.field), self.neighbours()
        return [
            (a, b)
            for a, b in combinations(self.field, 2)
            if not gauntlet or a.challenger != b.challenger or (a.name, b.name) in neighbours
        ]

    def neighbours(self) -> set[tuple[str, str]]:
        """The checkpoints that meet, each pair in the field's order."""
        return {
            (min(name, later), max(name, later))
            for after, name in enumerate(self.checkpoints, start=1)
            for later in self.checkpoints[after : after + NEIGHBOURS]
        }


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


def fixtures(pairs: Sequence[tuple[Entrant, Entrant]], games: int) -> Iterator[Fixture]:
    """Every job of those pairings, with the two legs of a block one after the other."""
    for a, b in pairs:
        for block in blocks(games // 2):
            yield Fixture((a, b), block)
            yield Fixture((b, a), block)
