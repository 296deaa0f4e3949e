"""Reviewing recorded games: what each player gave away, and where."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from splunk_agents.solver.cache import solution
from splunk_agents.solver.model import Chances, Precision, check_precision
from splunk_env.bots import Actions
from splunk_env.errors import InputError, check_integer, located
from splunk_env.files import PathLike
from splunk_env.progress import Progress
from splunk_env.records import Record, numbered_records
from splunk_env.view import PLACING, GameView
from splunk_experiments.analysis.judging import FAULTS, JUDGE, Judgement, action_name, judge_record

if TYPE_CHECKING:
    import pandas as pd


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
    worst: tuple[Mistake, ...]


@dataclass(frozen=True)
class Review:
    """The `players` of some `games`, by name. `judge` says what the judge cannot know."""

    games: int
    players: dict[str, PlayerReview]
    judge: str = JUDGE


def review(
    records: PathLike | Iterable[Record],
    *,
    worst: int = 5,
    decisions: PathLike | None = None,
    precision: Precision | None = None,
    progress: bool = True,
) -> Review:
    """Judge every decision in a file of records, or in records at hand, against the solver.

    Args:
        worst: How many mistakes to keep for each player.
        decisions: A CSV file to write every decision to.
    """
    worst, precision = check_integer("worst", worst, 0), check_precision(precision)
    if isinstance(records, Iterable) and not isinstance(records, str):
        source, numbered = "the list", _numbered(records)
    else:
        source, numbered = str(records), numbered_records(records)
        if decisions is not None and Path(decisions).resolve() == Path(records).resolve():
            raise InputError(f"{decisions} holds the records; write the decisions to another file")
    accounts: defaultdict[str, _Account] = defaultdict(_Account)
    tables, games, deals, deal = [], 0, 0, None
    with Progress("review", None, "games", progress) as bar:
        for line, record in numbered:
            with located(f"{source}, line {line}"):
                solution(record.rules, precision, progress=progress)
                seats, verdict = judge_record(record, precision)
            # The legs of a paired deal follow each other, and may draw more or fewer of its cards.
            deals += deal is None or not (
                deal.startswith(record.deal) or record.deal.startswith(deal)
            )
            games, deal = games + 1, record.deal
            for seat, name in enumerate(record.players):
                accounts[name].add(verdict, seats == seat, deals)
                accounts[name].keep_worst(verdict, seats, seat, line, worst)
            if decisions is not None:
                tables.append(_decisions(line, record, seats, verdict))
            bar.update(games)
    if not games:
        raise InputError(f"{source} holds no records; `splunk match --records FILE` writes some")
    if decisions is not None:
        _write_decisions(Path(decisions), tables)
    return Review(games, {name: account.result() for name, account in accounts.items()})


@dataclass
class _Account:
    """One player's running totals. `by_deal` holds the loss and the games of each deal."""

    lost: Chances = field(default_factory=lambda: np.zeros(len(FAULTS)))
    by_deal: dict[int, tuple[float, int]] = field(default_factory=dict)
    decisions: int = 0
    mistakes: int = 0
    worst: list[Mistake] = field(default_factory=list)

    def add(self, verdict: Judgement, mine: NDArray[np.bool_], deal: int) -> None:
        lost = verdict.by_fault(mine)
        loss, games = self.by_deal.get(deal, (0.0, 0))
        self.by_deal[deal] = loss + float(lost.sum()), games + 1
        self.lost += lost
        self.decisions += int(mine.sum())
        self.mistakes += int((verdict.losses[mine] > 0).sum())

    def keep_worst(
        self, verdict: Judgement, seats: Actions, seat: int, line: int, count: int
    ) -> None:
        least = self.worst[-1].loss if len(self.worst) == count > 0 else 0.0
        found = np.flatnonzero((seats == seat) & (verdict.losses > least))
        for at in found[np.argsort(-verdict.losses[found], kind="stable")[:count]].tolist():
            (view,), action = verdict.view[at : at + 1], int(verdict.actions[at])
            mistake = Mistake(
                line=line,
                turn=view.rules.max_turns - view.turns_left + (view.pending == PLACING),
                seat=seat,
                fault=FAULTS[verdict.faults[at]],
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
            reach = float(stdtrit(deals - 1, 0.975)) * error
            interval = max(mean - reach, 0.0), mean + reach
        placing, early, late = (self.lost / games).tolist()
        counts = games, self.decisions, self.mistakes
        return PlayerReview(*counts, mean, interval, placing, early, late, tuple(self.worst))


def _numbered(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Record):
            raise InputError(f"item {number} is not a Record; give records, or the path of a file")
        yield number, record


def _decisions(line: int, record: Record, seats: Actions, verdict: Judgement) -> "pd.DataFrame":
    import pandas as pd

    view, rules = verdict.view, record.rules
    names = np.array([action_name(action, rules) for action in range(rules.num_actions)], object)
    columns = {
        "line": line,
        "turn": rules.max_turns - view.turns_left + (view.pending == PLACING),
        "seat": seats,
        "player": np.array(record.players, object)[seats],
        "played": names[verdict.actions],
        "best": names[verdict.best],
        "value": verdict.chances[np.arange(len(seats)), verdict.actions],
        "loss": verdict.losses,
    }
    return pd.DataFrame(columns)


def _write_decisions(path: Path, tables: "list[pd.DataFrame]") -> None:
    import pandas as pd

    from splunk_experiments.report.spreadsheets import write_csv

    write_csv(path, pd.concat(tables))
