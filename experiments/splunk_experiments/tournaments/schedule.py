"""What a tournament plays.

A `Plan` says who meets whom. Each such *pairing* is played as *fixtures*: one for each block of
deals and each way of seating the two bots. A fixture is the unit that is stored and resumed.
"""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import combinations

from splunk_experiments.matches.loop import blocks
from splunk_experiments.tournaments.entrants import Entrant
from splunk_experiments.tournaments.fingerprints import Vouched
from splunk_experiments.tournaments.settings import Settings

NEIGHBOURS = 2
"""When a training run is rated, how many checkpoints on each side a checkpoint meets."""

Round = dict[str, str | None]
"""A Swiss round: the opponent that was found for each bot, or `None` if the bot sat it out.

Usually two bots name each other. A bot that is catching up names a host, which names another bot.
"""


@dataclass(frozen=True)
class SwissDraw:
    """The rounds of a Swiss tournament that have been paired. See `swiss` for how it grows.

    It still names the bots that were left out on resuming, so that they can come back.

    Attributes:
        rounds: The rounds so far, in order.
        versions: For each bot, the version of it for which its opponents were found.
    """

    rounds: list[Round] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Pairing:
    """Two entrants who meet, in the order of the field. Iterating over it gives the two.

    Attributes:
        round: The index of its Swiss round. Any other tournament has just round 0.
    """

    first: Entrant
    second: Entrant
    round: int = 0

    def __iter__(self) -> Iterator[Entrant]:
        return iter((self.first, self.second))

    @property
    def names(self) -> tuple[str, str]:
        return self.first.name, self.second.name

    def deals(self, games: int) -> range:
        """The numbers of its deals, if each pairing plays so many `games`. Rounds share none."""
        count = games // 2
        return range(self.round * count, (self.round + 1) * count)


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
        draw: If it is a Swiss tournament, the rounds that have been paired.
    """

    settings: Settings
    field: list[Entrant]
    left_out: dict[str, str]
    checkpoints: list[str]
    vouched: Vouched | None
    draw: SwissDraw | None = None

    def pairings(self) -> list[Pairing]:
        """Who meets whom. Playing, scoring and exporting all go by this list.

        In a round robin everyone meets. In a gauntlet each challenger meets each of the others,
        and neighbouring checkpoints meet as well. A Swiss tournament lists the rounds so far.
        """
        if self.draw is not None:
            return self._swiss_pairings(self.draw)
        everyone = [Pairing(first, second) for first, second in combinations(self.field, 2)]
        if not any(entrant.challenger for entrant in self.field):
            return everyone
        neighbours = self.neighbours()
        return [
            pairing
            for pairing in everyone
            if pairing.first.challenger != pairing.second.challenger or pairing.names in neighbours
        ]

    def _swiss_pairings(self, draw: SwissDraw) -> list[Pairing]:
        entrants = {entrant.name: entrant for entrant in self.field}
        pairings = []
        for index, opponents in enumerate(draw.rounds):
            pairs = {
                (min(name, opponent), max(name, opponent))
                for name, opponent in opponents.items()
                if name in entrants and opponent is not None and opponent in entrants
            }
            for first, second in sorted(pairs):
                pairings.append(Pairing(entrants[first], entrants[second], index))
        return pairings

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


def both_barred(pairing: Iterable[Entrant]) -> bool:
    """Whether both bots failed their trials, so that they play no game and neither gets a point."""
    return all(entrant.barred for entrant in pairing)


def fixtures(pairings: Sequence[Pairing], games: int) -> Iterator[Fixture]:
    """The fixtures that give each pairing so many `games`. A block's two legs come together."""
    for pairing in pairings:
        deals = pairing.deals(games)
        for block in blocks(len(deals)):
            block_deals = deals[block.start : block.stop]
            yield Fixture((pairing.first, pairing.second), block_deals)
            yield Fixture((pairing.second, pairing.first), block_deals)
