"""Reviewing recorded games: what each player gave away, and where."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, Precision, caution, chosen_judge
from splunk_env.bots.protocol import Actions
from splunk_env.records import Record, numbered_records
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.support.outputs import check_output, starts_like
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.accounts import Account, DealKeys, PlayerReview
from splunk_experiments.analysis.judging import Judgement, action_name, chance_of_seat, judge_record
from splunk_experiments.matches.luck import luck_of
from splunk_experiments.report.spreadsheets import as_text, writing_csv

_BATCH = 1024
_COLUMNS = "line,turn,seat,player,played,best,value,loss"


@dataclass(frozen=True)
class Review:
    """The `players` of some `games`, by name. `judge` says what the judge cannot know.

    Attributes:
        caution: Empty, unless the judge ignores cards that these players could remember.
    """

    caution: str = field(default="", kw_only=True)
    games: int
    players: dict[str, PlayerReview]
    judge: str


def review(
    records: PathLike | Iterable[Record],
    *,
    worst: int = 5,
    decisions: PathLike | None = None,
    precision: Precision | None = None,
    judge: JudgeLike | None = None,
    rules: RulesLike | None = None,
    progress: bool = True,
    force: bool = False,
) -> Review:
    """Judge every decision in a file of records, or in records at hand.

    Args:
        worst: How many mistakes to keep for each player.
        decisions: A CSV file to write every decision to.
        judge: `"td"` or a TD run, which remember cards. By default, the solver at `precision`.
        rules: Each record states its own. If these are given, any other is refused.
        force: Replace `decisions` even if it is read-only, or holds something else.
    """
    worst, judge = check_integer("worst", worst, 0), chosen_judge(judge, precision, progress)
    wanted, books = None if rules is None else as_rules(rules), _Books(judge, worst)
    if isinstance(records, Iterable) and not isinstance(records, str):
        path, numbered = None, _numbered(records)
    else:
        path, numbered = records, numbered_records(records)
    source = "the list" if path is None else path

    with Progress("review", None, "games", progress) as bar, ExitStack() as files:
        if decisions is not None:
            is_table = starts_like(_COLUMNS.encode() + rb"\s")
            check_output(decisions, "a review's decisions", is_table, force=force, source=path)
            write_rows = files.enter_context(writing_csv(decisions, force=force))
            write_rows([_COLUMNS.split(",")])
        for line, record in numbered:
            with located(f"{source}, line {line}"):
                if wanted not in (None, record.rules):
                    raise InputError(
                        f"this game is on {record.rules}, not {wanted}; leave out rules"
                    )
                seats, verdict = judge_record(record, judge)
            books.add(line, record, seats, verdict)
            if decisions is not None:
                write_rows(_rows(line, record, seats, verdict))
            bar.update(books.games)
        if not books.games:
            raise InputError(
                f"{source} holds no records; `splunk match --records FILE` writes some"
            )
        return books.result()


class _Books:
    """Every player's account."""

    def __init__(self, judge: Judge, worst: int) -> None:
        self.games = 0
        self._judge, self._worst, self._deals = judge, worst, DealKeys()
        self._accounts: defaultdict[str, Account] = defaultdict(Account)
        self._notes = {judge.description: None}
        self._caution = ""
        self._waiting: list[Record] = []  # luck is measured for many games at once

    def add(self, line: int, record: Record, seats: Actions, verdict: Judgement) -> None:
        self.games, deal = self.games + 1, self._deals.key(record)
        self._notes[self._judge.assumptions(record.rules)] = None
        self._caution = self._caution or caution(self._judge, record.rules)
        for seat, name in enumerate(record.players):
            account = self._accounts[name]
            account.add_game(verdict, seats == seat, deal)
            account.keep_worst(verdict, seats == seat, seat, line, self._worst)
            if record.forfeit and record.forfeit.seat == seat:
                account.add_forfeit(chance_of_seat(record.play(), seat, self._judge))
        waiting = self._waiting
        if waiting and (waiting[0].rules != record.rules or len(waiting) == _BATCH):
            self._add_luck()
        waiting.append(record)

    def result(self) -> Review:
        self._add_luck()
        players = {name: account.result() for name, account in self._accounts.items()}
        return Review(self.games, players, " ".join(self._notes), caution=self._caution)

    def _add_luck(self) -> None:
        lucks = luck_of(self._waiting, self._judge).tolist()
        for record, luck in zip(self._waiting, lucks, strict=True):
            self._accounts[record.players[0]].luck += luck
            self._accounts[record.players[1]].luck -= luck
        self._waiting.clear()


def _numbered(records: Iterable[Record]) -> Iterator[tuple[int, Record]]:
    for number, record in enumerate(records, start=1):
        if not isinstance(record, Record):
            raise InputError(f"item {number} is not a Record; give records, or the path of a file")
        yield number, record


def _rows(
    line: int, record: Record, seats: Actions, verdict: Judgement
) -> Iterator[tuple[object, ...]]:
    """One game's decisions, in the order of `_COLUMNS`."""
    names = [action_name(action, record.rules) for action in range(record.rules.num_actions)]
    players = [as_text(name) for name in record.players]
    values = verdict.chances[np.arange(len(seats)), verdict.actions]
    columns = verdict.turns, seats, verdict.actions, verdict.best, values, verdict.losses
    for turn, seat, played, best, value, loss in zip(*(c.tolist() for c in columns), strict=True):
        yield line, turn, seat, players[seat], names[played], names[best], value, loss
