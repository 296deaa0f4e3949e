"""What a review keeps of each player. That is a few bytes a game, so a file may be of any size."""

import hashlib
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from splunk_env.records import Record
from splunk_env.support.arrays import Flags
from splunk_env.view import GameView
from splunk_experiments.analysis.judging import MISTAKE_KINDS, Judgement, LossAccount, action_name

_OPENING = 24  # cards, which two deals are most unlikely to share by chance


@dataclass(frozen=True)
class Mistake:
    """One decision that lost win chance.

    Attributes:
        line: The game's line in the file.
        turn: Counted from 1. A call belongs to the turn of the card that it is about.
        fault: `"placing"`, `"early_calls"` or `"late_calls"`.
        value: The win chance after the action `played`. After the `best` it is `loss` more.
    """

    line: int
    turn: int
    seat: int
    fault: str
    played: str
    best: str
    value: float
    loss: float
    view: GameView


@dataclass(frozen=True)
class PlayerReview:
    """The win chance that a player gave up per game, in all and by kind.

    `loss_per_game` is the sum of `placing`, `early_calls`, `late_calls` and `forfeiting`.

    Attributes:
        games: A game in which both seats have this name counts twice.
        interval: A 95% interval for `loss_per_game`, if there was more than one deal.
        luck_per_game: The win chance that new cards brought, beyond what was to be expected.
        worst: The costliest mistakes, worst first.
        forfeits: How many games the player gave up. Each loses all the win chance that was left.
        loss_per_100_decisions: A forfeit counts as one decision. `None` if there was neither.
    """

    games: int
    decisions: int
    mistakes: int
    loss_per_game: float
    interval: tuple[float, float] | None
    placing: float
    early_calls: float
    late_calls: float
    luck_per_game: float
    worst: tuple[Mistake, ...]
    forfeits: int = 0
    forfeiting: float = 0.0
    loss_per_100_decisions: float | None = None


class DealKeys:
    """Gives the games of a file one key for each deal, as those games share their luck."""

    def __init__(self) -> None:
        self._last, self._count = ("", 0), 0
        self._begun_short: dict[int, int] = {}

    def key(self, record: Record) -> int:
        """A 64-bit integer. The records must come in the file's order."""
        deal, (last, key) = record.deal, self._last
        if record.rules.draws == "deck":
            return _hashed(record, deal)
        # With independent draws, a record lists only the cards drawn, so two legs of a deal differ
        # in length. Long ones are matched by their first cards, and short ones by being adjacent.
        adjacent = bool(last) and (deal.startswith(last) or last.startswith(deal))
        if len(deal) >= _OPENING:
            opening = _hashed(record, deal[:_OPENING])
            if adjacent and len(last) < _OPENING:
                self._begun_short.setdefault(opening, key)
            key = self._begun_short.get(opening, opening)
        elif not adjacent:
            key = self._count = self._count + 1
        self._last = deal, key
        return key


@dataclass
class Account(LossAccount):
    """A player's running totals, with the deal and the loss of each game."""

    deals: "array[int]" = field(default_factory=lambda: array("q"))
    losses: "array[float]" = field(default_factory=lambda: array("d"))
    luck: float = 0.0
    forfeits: int = 0
    forfeited: float = 0.0
    worst: list[Mistake] = field(default_factory=list)

    def add_game(self, verdict: Judgement, mine: Flags, deal: int) -> None:
        self.deals.append(deal)
        self.losses.append(self.add(verdict, mine))

    def add_forfeit(self, chance: float) -> None:
        """End the latest game by giving up this win chance."""
        self.forfeits += 1
        self.forfeited += chance
        self.losses[-1] += chance

    def keep_worst(self, verdict: Judgement, mine: Flags, seat: int, line: int, count: int) -> None:
        least = self.worst[-1].loss if len(self.worst) == count > 0 else 0.0
        if (worse := mine & (verdict.losses > least)).any():
            self.worst += worst_mistakes(verdict[worse], seat, line, count)
            self.worst = sorted(self.worst, key=lambda mistake: -mistake.loss)[:count]

    def result(self) -> PlayerReview:
        games, lost = len(self.losses), math.fsum(self.losses)
        moves = self.decisions + self.forfeits
        placing, early_calls, late_calls = (self.lost / games).tolist()
        return PlayerReview(
            games=games,
            decisions=self.decisions,
            mistakes=self.mistakes,
            loss_per_game=lost / games,
            interval=self._interval(),
            placing=placing,
            early_calls=early_calls,
            late_calls=late_calls,
            luck_per_game=self.luck / games,
            worst=tuple(self.worst),
            forfeits=self.forfeits,
            forfeiting=self.forfeited / games,
            loss_per_100_decisions=100 * lost / moves if moves else None,
        )

    def _interval(self) -> tuple[float, float] | None:
        if min(self.deals) == max(self.deals):  # SciPy takes longer to load than one game to review
            return None
        from splunk_experiments.stats.losses import loss_interval

        return loss_interval(np.asarray(self.losses), np.asarray(self.deals))


def worst_mistakes(verdict: Judgement, seat: int, line: int, count: int) -> Iterator[Mistake]:
    """The `count` costliest of one seat's decisions in one game, if that many lost anything."""
    count = min(count, int(np.count_nonzero(verdict.losses)))
    for at in np.argsort(-verdict.losses, kind="stable")[:count].tolist():
        view, action = verdict.view[at], int(verdict.actions[at])
        yield Mistake(
            line=line,
            turn=int(verdict.turns[at]),
            seat=seat,
            fault=MISTAKE_KINDS[verdict.kinds[at]],
            played=action_name(action, view.rules),
            best=action_name(verdict.best[at], view.rules),
            value=float(verdict.chances[at, action]),
            loss=float(verdict.losses[at]),
            view=view,
        )


def _hashed(record: Record, cards: str) -> int:
    digest = hashlib.blake2b(f"{record.rules!r}{cards}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True)
