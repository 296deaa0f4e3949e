"""What a tournament plays.

A `Plan` says who meets whom. Each such *pairing* is played as *fixtures*: one for each block of
deals and each way of seating the two bots. A fixture is the unit that is stored and resumed.
"""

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
"""When a training run is rated, how many checkpoints on each side a checkpoint meets."""

Pairing = tuple[Entrant, Entrant]
"""Two entrants who meet, in the order of the field."""


@dataclass(frozen=True)
class Plan:
    """Everything that decides which games a tournament plays.

    Attributes:
        settings: What the user asked for.
        field: The entrants, sorted by name.
        left_out: Why each file or folder that was found is not in the field.
        checkpoints: If training runs are being rated, the names of their checkpoints, with each
            run's in order.
        vouched: If the folder was begun in format 1, what `filed_as` has noted about its bots.
    """

    settings: Settings
    field: list[Entrant]
    left_out: dict[str, str]
    checkpoints: list[str]
    vouched: Vouched | None

    def pairings(self) -> list[Pairing]:
        """Who meets whom. Playing, scoring and exporting all go by this list.

        In a round robin everyone meets. In a gauntlet each challenger meets each of the others,
        and neighbouring checkpoints meet as well.
        """
        everyone = combinations(self.field, 2)
        if not any(entrant.challenger for entrant in self.field):
            return list(everyone)
        neighbours = self.neighbours()
        return [
            (first, second)
            for first, second in everyone
            if first.challenger != second.challenger or (first.name, second.name) in neighbours
        ]

    def neighbours(self) -> set[tuple[str, str]]:
        """The names of the checkpoints that meet, with each pair in the order of the field."""
        pairs = set()
        for checkpoints in self.checkpoints_by_run().values():
            for index, name in enumerate(checkpoints):
                for later in checkpoints[index + 1 : index + 1 + NEIGHBOURS]:
                    pairs.add((min(name, later), max(name, later)))
        return pairs

    def checkpoints_by_run(self) -> dict[str, list[str]]:
        by_run: dict[str, list[str]] = {}
        for name in self.checkpoints:
            by_run.setdefault(run_of(name), []).append(name)
        return by_run


def run_of(checkpoint: str) -> str:
    """The `RUN` of a checkpoint's name, which is `RUN@STEP` with any options after it."""
    return checkpoint.rpartition("@")[0]


@dataclass(frozen=True)
class Fixture:
    """A block of deals between two entrants in fixed seats. It is played as one job."""

    seats: tuple[Entrant, Entrant]
    deals: range

    @property
    def names(self) -> tuple[str, str]:
        return self.seats[0].name, self.seats[1].name

    @property
    def both_forfeit(self) -> bool:
        return both_barred(self.seats)

    @property
    def key(self) -> str:
        """The name of its file: a hash of all that its results depend on within one tournament.

        So when a bot changes, its fixtures get new keys, and count as not yet played.
        """
        bots = [(bot.name, bot.fingerprint, bool(bot.barred)) for bot in self.seats]
        text = json.dumps([bots, self.deals.start, self.deals.stop])
        return hashlib.sha256(text.encode()).hexdigest()[:32]


def both_barred(pairing: Pairing) -> bool:
    """Whether both bots failed their trials, so that they play no game and neither gets a point."""
    return all(entrant.barred for entrant in pairing)


def fixtures(pairings: Sequence[Pairing], games: int) -> Iterator[Fixture]:
    """The fixtures that give each pairing so many `games`. A block's two legs come together."""
    for first, second in pairings:
        for block in blocks(games // 2):
            yield Fixture((first, second), block)
            yield Fixture((second, first), block)
