"""Reading records, and playing them again to recover the position before each decision."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from splunk_agents.judges import Judge
from splunk_env.game import Game
from splunk_env.records import Record, numbered_records
from splunk_env.support.arrays import Flags, Indices
from splunk_env.support.errors import InputError
from splunk_env.support.text import PathLike
from splunk_env.view import View
from splunk_experiments.analysis.judging import Judgement

# A position takes over a kilobyte while it is judged, and a game may have two million of them.
_MAX_PIECE_DECISIONS = 2048


class JudgedPiece(NamedTuple):
    """D decisions of one game, in order.

    Attributes:
        seats: The seat that made each decision, `[D]`.
        judgement: The judge's verdict on each decision.
    """

    seats: Indices
    judgement: Judgement

    def of_seat(self, seat: int) -> Judgement:
        """The verdict on the decisions that `seat` made."""
        return self.judgement[self.seats == seat]

    def where(self, kept: Flags) -> "JudgedPiece":
        """The decisions for which `kept`, `[D]`, is true."""
        return JudgedPiece(self.seats[kept], self.judgement[kept])


def numbered_games(records: PathLike | Iterable[Record]) -> Iterator[tuple[int, Record]]:
    """Each record with its line in the file, or with its place in the list, counted from 1."""
    if isinstance(records, str | os.PathLike):
        yield from numbered_records(records)
        return
    listed = records if isinstance(records, Iterable) else [records]
    for number, record in enumerate(listed, start=1):
        if not isinstance(record, Record):
            raise InputError(f"item {number} is not a Record; give records, or the path of a file")
        yield number, record


def judged_pieces(played: Game, judge: Judge) -> Iterator[JudgedPiece]:
    """Play a game again from its deal, and judge its decisions in order, a piece at a time."""
    game = Game(played.rules, deal=played.deal)
    for first in range(0, len(played.actions), _MAX_PIECE_DECISIONS):
        actions = played.actions[first : first + _MAX_PIECE_DECISIONS]
        yield _play_and_judge(game, actions, judge)


def _play_and_judge(game: Game, actions: list[int], judge: Judge) -> JudgedPiece:
    """Advance `game` by `actions`, and judge them all in one batch."""
    seats = []
    views = []
    for action in actions:
        seats.append(game.player)
        views.append(game.view(view=judge.view))
        game.step(action)
    return JudgedPiece(np.array(seats), Judgement.of(View.of(views), np.array(actions), judge))
