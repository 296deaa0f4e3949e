"""Splitting a player's loss into what the table showed and what only memory could have shown.

A judge that remembers is asked twice about each mistake: once with all the known cards, and once
with every face-down card forgotten. As much of the loss as it still sees the second time was a
mistake on the table. The rest is what remembering would have gained.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from splunk_agents.judges import Judge
from splunk_env.records import Record, checked_game
from splunk_env.view import View
from splunk_experiments.analysis.judging import Judgement
from splunk_experiments.analysis.known_cards import remembering_only
from splunk_experiments.analysis.recorded_games import judged_pieces
from splunk_experiments.analysis.reviewing.mistakes import WorstMistakes
from splunk_experiments.analysis.reviewing.results import Mistake

_MISTAKES_KEPT = 2


@dataclass(frozen=True)
class Share:
    """One part of the win chance that a player lost in a game.

    Attributes:
        loss: The win chance lost in this part.
        worst: The moves that lost most of it, worst first.
    """

    loss: float
    worst: tuple[Mistake, ...]


class LossSplit(NamedTuple):
    """A player's loss in two parts: the mistakes that the `table` showed, and those of `memory`."""

    table: Share
    memory: Share


def split_loss(record: Record, seat: int, judge: Judge) -> LossSplit:
    """Split what `seat` lost in one game. The judge must be one that remembers cards."""
    table = _ShareTally(seat)
    memory = _ShareTally(seat)
    for piece in judged_pieces(checked_game(record), judge):
        decisions = piece.of_seat(seat)
        if not decisions.losses.any():
            continue
        with_memory = decisions[decisions.losses > 0]
        forgetful_view = View.of([remembering_only(view, ()) for view in with_memory.view])
        without_memory = Judgement.of(forgetful_view, with_memory.actions, judge)
        table_losses = np.minimum(without_memory.losses, with_memory.losses)
        table.add(replace(without_memory, losses=table_losses))
        memory.add(replace(with_memory, losses=with_memory.losses - table_losses))
    return LossSplit(table.result(), memory.result())


class _ShareTally:
    """A `Share` that is still being added up."""

    def __init__(self, seat: int) -> None:
        self._seat = seat
        self._loss = 0.0
        self._worst = WorstMistakes(_MISTAKES_KEPT)

    def add(self, judgement: Judgement) -> None:
        self._loss += float(judgement.losses.sum())
        self._worst.add(judgement, self._seat, line=1)

    def result(self) -> Share:
        return Share(self._loss, self._worst.mistakes)
