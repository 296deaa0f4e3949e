"""`review`: how much win chance each player of some recorded games lost, and where.

Each record is played again, and a judge values every decision. The losses are added to a tally for
each player, and then the game is dropped, so a file may be larger than memory. A long game is
judged in pieces for the same reason.
"""

import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NamedTuple

import numpy as np

from splunk_agents.judges import Judge, JudgeLike, Precision, caution, chosen_judge
from splunk_env.records import Record, checked_game
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import (
    InputError,
    check_choice,
    check_integer,
    check_names,
    located,
    shown,
)
from splunk_env.support.progress import Progress
from splunk_env.support.text import PathLike
from splunk_experiments.analysis.judging import PLACEMENT, win_chance_of_seat
from splunk_experiments.analysis.recorded_games import JudgedPiece, judged_pieces, numbered_games
from splunk_experiments.analysis.reviewing.deal_keys import DealKeys
from splunk_experiments.analysis.reviewing.decisions_csv import DecisionsCsv, open_decisions_csv
from splunk_experiments.analysis.reviewing.results import Review
from splunk_experiments.analysis.reviewing.tallies import PlayerTally
from splunk_experiments.matches.luck import luck_of
from splunk_experiments.runs.arguments import check_path, warn_no_effect

# Luck is measured in the batch engine, for up to this many games and actions at once.
_BATCH = 1024
_BATCH_ACTIONS = 4_000_000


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
    player: PathLike | None = None,
    only: str | None = None,
) -> Review:
    """Judge every decision in some recorded games, and add up what each player lost.

    The loss of a decision is the win chance of the best action minus that of the action played.
    Figures per game leave out unfinished games, unless a player has no others.

    Args:
        records: The path of a file of records, or the records themselves.
        worst: How many of each player's worst mistakes to keep.
        decisions: A CSV file to write, with a row for every decision and its position.
        precision: The solver's precision, as in `solve`. It applies only to the default judge.
        judge: Who values the decisions. The default is the solver, which remembers no cards.
            `"td"` and the folder of a TD run remember every card. So does `"perfect"`, which is
            exact, but needs a small pack.
        rules: If given, a game under any other rules is refused. Each record states its own
            rules, so this is only a check.
        progress: Whether to show progress on stderr.
        force: Replace `decisions` even if it is read-only or holds something else.
        player: Review only the player with this name in the records.
        only: With `"calls"`, count only the decisions to call or to pass. With `"placements"`,
            count only the choices of a stack. Either way, a forfeit then counts as no loss.

    Returns:
        Each player's losses, luck and worst mistakes.

    Raises:
        InputError: If there are no records or none of `player`, or a record cannot be played or
            states a result that its actions do not lead to.
    """
    worst = check_integer("worst", worst, 0)
    focus = _checked_focus(player, only)
    judge = chosen_judge(judge, precision, progress)
    required_rules = None if rules is None else as_rules(rules)
    if decisions is not None:
        check_path("decisions", decisions)
    elif force:
        warn_no_effect("force", "it lets the file of decisions be replaced, and none was named")
    path = records if isinstance(records, str | os.PathLike) else None
    source = "the list" if path is None else path

    with Progress("review", None, "games", progress) as bar, ExitStack() as files:
        csv = None
        if decisions is not None:
            csv = files.enter_context(open_decisions_csv(decisions, source=path, force=force))
        reviewer = Reviewer(judge, worst, bar, csv, focus)
        for line, record in numbered_games(records):
            with located(f"{source}, line {line}"):
                _check_rules(record, required_rules)
                reviewer.add(line, record)
        if focus.player is not None and reviewer.names_seen:
            check_names("player", [focus.player], sorted(reviewer.names_seen))
        if not reviewer.games:
            raise InputError(
                f"{source} holds no records; `splunk match --records FILE` writes some"
            )
        return reviewer.result()


class Focus(NamedTuple):
    """The part of the games that a review counts.

    Attributes:
        player: The one player to review, or `None` for all.
        only: `"calls"` or `"placements"`, or `None` for every decision.
    """

    player: str | None
    only: str | None

    def seats_in(self, record: Record) -> list[int]:
        """The seats of a game that are reviewed."""
        return [seat for seat, name in enumerate(record.players) if self.player in (None, name)]

    def narrowed(self, piece: JudgedPiece, seats: list[int]) -> JudgedPiece:
        """The decisions of `piece` that count, where `seats` is what `seats_in` gave."""
        if self.player is not None:
            piece = piece.where(np.isin(piece.seats, seats))
        if self.only is not None:
            is_placement = piece.judgement.kinds == PLACEMENT
            piece = piece.where(is_placement if self.only == "placements" else ~is_placement)
        return piece


class _QueuedGame(NamedTuple):
    """A game whose luck has yet to be measured."""

    record: Record
    finished: bool


class Reviewer:
    """Reviews games one at a time, and keeps a tally for each player.

    Args:
        judge: Who values the decisions.
        worst: How many of each player's mistakes to keep.
        bar: Shows how many games are done.
        csv: A file to which every decision is added, if one is wanted.
        focus: The players and the decisions that count.

    Attributes:
        games: How many games have been reviewed.
        names_seen: The players of all the games that were added, even those out of focus.
    """

    def __init__(
        self, judge: Judge, worst: int, bar: Progress, csv: DecisionsCsv | None, focus: Focus
    ) -> None:
        self.games = 0
        self.names_seen: set[str] = set()
        self._focus = focus
        self._unfinished = 0
        self._judge = judge
        self._bar = bar
        self._csv = csv
        self._players: defaultdict[str, PlayerTally] = defaultdict(lambda: PlayerTally(worst))
        self._deal_keys = DealKeys()
        self._judge_notes = [judge.description]
        self._caution = ""
        self._luck_queue: list[_QueuedGame] = []
        self._queued_actions = 0

    def add(self, line: int, record: Record) -> None:
        """Review the game on `line`, unless it lacks the player in focus."""
        self.names_seen.update(record.players)
        seats = self._focus.seats_in(record)
        if not seats:
            return
        game = checked_game(record)
        self._note_assumptions(record.rules)
        players = {seat: self._players[record.players[seat]] for seat in seats}
        tallies = {seat: player.start_game(seat, line) for seat, player in players.items()}

        for whole_piece in judged_pieces(game, self._judge):
            piece = self._focus.narrowed(whole_piece, seats)
            for seat, tally in tallies.items():
                tally.add(piece.of_seat(seat))
            if self._csv is not None:
                self._csv.add(line, record, piece)
            self._bar.update(self.games)  # This shows that a long game is still in progress.
        if record.forfeit and record.forfeit.seat in seats:
            quitter = tallies[record.forfeit.seat]
            quitter.forfeited = True
            if self._focus.only is None:
                quitter.forfeit_loss = win_chance_of_seat(game, quitter.seat, self._judge)

        deal = self._deal_keys.key(record)
        finished = game.done or record.forfeit is not None
        for seat, player in players.items():
            player.add_game(tallies[seat], deal, finished)
        self._queue_for_luck(record, finished)
        if not finished:
            self._unfinished += 1
        self.games += 1
        self._bar.update(self.games)

    def result(self) -> Review:
        """The review of the games that were added. There must be at least one."""
        self._measure_luck()
        return Review(
            caution=self._caution,
            games=self.games,
            players={name: player.result() for name, player in self._players.items()},
            judge=" ".join(self._judge_notes),
            unfinished=self._unfinished,
            only=self._focus.only,
        )

    def _note_assumptions(self, rules: Rules) -> None:
        """Collect what the reader must be told about the judge under these rules."""
        assumptions = self._judge.assumptions(rules)
        if assumptions not in self._judge_notes:
            self._judge_notes.append(assumptions)
        self._caution = self._caution or caution(self._judge, rules)

    def _queue_for_luck(self, record: Record, finished: bool) -> None:
        """Keep a game until its luck is measured. The games of a batch must share their rules."""
        queue = self._luck_queue
        is_full = len(queue) == _BATCH or self._queued_actions >= _BATCH_ACTIONS
        if queue and (is_full or queue[0].record.rules != record.rules):
            self._measure_luck()
        queue.append(_QueuedGame(record, finished))
        self._queued_actions += len(record.actions)

    def _measure_luck(self) -> None:
        """Empty the queue. One player's good luck is the other's bad luck."""
        records = [queued.record for queued in self._luck_queue]
        luck_of_seat_0 = luck_of(records, self._judge).tolist()
        for (record, finished), luck in zip(self._luck_queue, luck_of_seat_0, strict=True):
            for seat in self._focus.seats_in(record):
                self._players[record.players[seat]].add_luck(-luck if seat else luck, finished)
        self._luck_queue.clear()
        self._queued_actions = 0


def _checked_focus(player: object, only: str | None) -> Focus:
    """The focus for a user's arguments. A bot's file may be given as a `Path`."""
    if only is not None:
        check_choice("only", only, ("calls", "placements"))
    if player is None:
        return Focus(None, only)
    if not isinstance(player, str | os.PathLike):
        raise InputError(f"player must be one name from the records, not {shown(player)}")
    return Focus(os.fspath(player), only)


def _check_rules(record: Record, required: Rules | None) -> None:
    if required is not None and record.rules != required:
        raise InputError(
            f"this game was played under {record.rules}, not {required}; leave out rules to "
            "review each game under its own"
        )
