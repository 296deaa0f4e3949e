"""Reviewing recorded games: what each player gave away, and where."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from splunk_agents.judges import Judge, Precision, chosen_judge
from splunk_env.bots.protocol import Actions
from splunk_env.records import Record, numbered_records
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_env.view import GameView
from splunk_experiments.analysis import judging
from splunk_experiments.analysis.judging import Judgement, LossAccount, action_name
from splunk_experiments.matches.luck import luck_of
from splunk_experiments.report.spreadsheets import write_csv

_BATCH = 1024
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
    """The win chance that a player gave up per game: `placing`, `early_calls` and `late_calls`.

    Attributes:
        games: A game in which both seats have this name counts twice.
        interval: A 95% interval for `loss_per_game`, if there was more than one deal.
        luck_per_game: The win chance that new cards brought, beyond what was to be expected.
        worst: The costliest mistakes, worst first.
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


@dataclass(frozen=True)
class Review:
    """The `players` of some `games`, by name. `judge` says what the judge cannot know."""

    games: int
    players: dict[str, PlayerReview]
    judge: str


def review(
    records: PathLike | Iterable[Record],
    *,
    worst: int = 5,
    decisions: PathLike | None = None,
    precision: Precision | None = None,
    judge: Judge | None = None,
    rules: RulesLike | None = None,
    progress: bool = True,
) -> Review:
    """Judge every decision in a file of records, or in records at hand.

    Args:
        worst: How many mistakes to keep for each player.
        decisions: A CSV file to write every decision to.
        judge: By default, the solver at `precision`.
        rules: Each record states its own. If these are given, any other is refused.
    """
    worst, judge = check_integer("worst", worst, 0), chosen_judge(judge, precision, progress)
    wanted = None if rules is None else as_rules(rules)
    if isinstance(records, Iterable) and not isinstance(records, str):
        source, numbered = "the list", _numbered(records)
    else:
        source, numbered = str(records), numbered_records(records)
        if decisions is not None and Path(decisions).resolve() == Path(records).resolve():
            raise InputError(f"{decisions} holds the records; write the decisions to another file")
    accounts: defaultdict[str, _Account] = defaultdict(_Account)
    tables, games, deals, notes = [], 0, _Deals(), dict[str, None]()
    waiting: list[Record] = []  # luck is measured for many games at once

    def add_luck() -> None:
        for record, luck in zip(waiting, luck_of(waiting, judge).tolist(), strict=True):
            accounts[record.players[0]].luck += luck
            accounts[record.players[1]].luck -= luck
        waiting.clear()

    with Progress("review", None, "games", progress) as bar:
        for line, record in numbered:
            with located(f"{source}, line {line}"):
                if wanted not in (None, record.rules):
                    raise InputError(
                        f"this game is on {record.rules}, not {wanted}; leave out rules"
                    )
                seats, verdict = judging.judge_record(record, judge)
            games, deal = games + 1, deals.number(record)
            notes[judge.assumptions(record.rules)] = None
            for seat, name in enumerate(record.players):
                accounts[name].add_game(verdict, seats == seat, deal)
                accounts[name].keep_worst(verdict, seats == seat, seat, line, worst)
            if waiting and (waiting[0].rules != record.rules or len(waiting) == _BATCH):
                add_luck()
            waiting.append(record)
            if decisions is not None:
                tables.append(_decisions(line, record, seats, verdict))
            bar.update(games)
    if not games:
        raise InputError(f"{source} holds no records; `splunk match --records FILE` writes some")
    add_luck()
    if decisions is not None:
        import pandas as pd

        write_csv(Path(decisions), pd.concat(map(pd.DataFrame, tables)))
    players = {name: account.result() for name, account in accounts.items()}
    return Review(games, players, " ".join([judge.description, *notes]))


class _Deals:
    """Numbers the deals of a file, so that games which share their luck share a number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[Rules, str], int] = {}
        self._last, self._count = ("", -1), 0

    def number(self, record: Record) -> int:
        # With independent draws, a record lists only the cards drawn, so two legs of a deal differ
        # in length. Long ones are matched by their first cards, and short ones by being adjacent.
        deal, (last, number) = record.deal, self._last
        key = record.rules, deal if record.rules.draws == "deck" else deal[:_OPENING]
        if not (last and (deal.startswith(last) or last.startswith(deal))):
            number, self._count = self._count, self._count + 1
        if record.rules.draws == "deck" or len(deal) >= _OPENING:
            number = self._numbers.setdefault(key, number)
        self._last = deal, number
        return number


@dataclass
class _Account(LossAccount):
    """All that a review keeps of a player. `by_deal` holds the loss and the games of each deal."""

    by_deal: dict[int, tuple[float, int]] = field(default_factory=dict)
    luck: float = 0.0
    worst: list[Mistake] = field(default_factory=list)

    def add_game(self, verdict: Judgement, mine: Flags, deal: int) -> None:
        loss, games = self.by_deal.get(deal, (0.0, 0))
        self.by_deal[deal] = loss + self.add(verdict, mine), games + 1

    def keep_worst(self, verdict: Judgement, mine: Flags, seat: int, line: int, count: int) -> None:
        least = self.worst[-1].loss if len(self.worst) == count > 0 else 0.0
        found = np.flatnonzero(mine & (verdict.losses > least))
        for at in found[np.argsort(-verdict.losses[found], kind="stable")[:count]].tolist():
            (view,), action = verdict.view[at : at + 1], int(verdict.actions[at])
            mistake = Mistake(
                line=line,
                turn=int(verdict.turns[at]),
                seat=seat,
                fault=judging.MISTAKE_KINDS[verdict.kinds[at]],
                played=action_name(action, view.rules),
                best=action_name(verdict.best[at], view.rules),
                value=float(verdict.chances[at, action]),
                loss=float(verdict.losses[at]),
                view=view,
            )
            self.worst.append(mistake)
        self.worst = sorted(self.worst, key=lambda mistake: -mistake.loss)[:count]

    def result(self) -> PlayerReview:
        from scipy.special import stdtrit

        lost, played = np.array(list(self.by_deal.values())).T
        games, deals = int(played.sum()), len(played)
        mean, interval = float(lost.sum()) / games, None
        if deals > 1:
            error = math.sqrt(((lost - mean * played) ** 2).sum() * deals / (deals - 1)) / games
            margin = float(stdtrit(deals - 1, 0.975)) * error
            interval = max(mean - margin, 0.0), mean + margin
        placing, early, late = (self.lost / games).tolist()
        counts = games, self.decisions, self.mistakes
        return PlayerReview(
            *counts, mean, interval, placing, early, late, self.luck / games, tuple(self.worst)
        )


def _numbered(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Record):
            raise InputError(f"item {number} is not a Record; give records, or the path of a file")
        yield number, record


def _decisions(line: int, record: Record, seats: Actions, verdict: Judgement) -> dict[str, Any]:
    """The columns that one game adds to the CSV file."""
    rules = record.rules
    names = np.array([action_name(action, rules) for action in range(rules.num_actions)], object)
    return {
        "line": line,
        "turn": verdict.turns,
        "seat": seats,
        "player": np.array(record.players, object)[seats],
        "played": names[verdict.actions],
        "best": names[verdict.best],
        "value": verdict.chances[np.arange(len(seats)), verdict.actions],
        "loss": verdict.losses,
    }
