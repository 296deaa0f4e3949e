"""Summing up an entrant's judged decisions: its losses, its habits and its worst mistakes."""

from dataclasses import dataclass

import numpy as np

from splunk_agents.judges import Judge, remembers
from splunk_experiments.analysis.judging import MISTAKE_KINDS, Judgement
from splunk_experiments.analysis.reviewing.mistakes import describe_mistake
from splunk_experiments.analysis.reviewing.results import Mistake
from splunk_experiments.analysis.reviewing.tallies import interval_per_100_decisions
from splunk_experiments.tournaments.feedback.calls import CallsAtTotal, calls_by_total
from splunk_experiments.tournaments.feedback.decisions import Decisions, Judges
from splunk_experiments.tournaments.feedback.habits import Advice, advice_for

_MISTAKES_DRAWN = 4
_MISTAKES_CHECKED = 40
_MIN_LOSS_DRAWN = 0.005  # A smaller loss may well be the judge's own error.


@dataclass(frozen=True)
class DrawnMistake:
    """A mistake, with the numbers of the action that was played and of the better one."""

    mistake: Mistake
    played: int
    best: int


@dataclass(frozen=True)
class PlayReview:
    """The review of an entrant's sample of games. Every loss is per 100 decisions.

    Attributes:
        judge: The judge that valued the decisions.
        judge_remembers: Whether that judge remembers cards.
        games: How many games were reviewed.
        decisions: How many decisions the entrant made in them.
        loss: The win chance that it lost.
        interval: A 95% interval for `loss`, or `None` if the games had only one deal.
        loss_by_kind: The part of `loss` for each of `MISTAKE_KINDS`.
        advice: The changes that would have gained most, best first.
        calls: Its calls and the judge's, by the stack's total.
        worst: Its costliest decisions, each from a different game.
    """

    judge: Judge
    judge_remembers: bool
    games: int
    decisions: int
    loss: float
    interval: tuple[float, float] | None
    loss_by_kind: dict[str, float]
    advice: list[Advice]
    calls: list[CallsAtTotal]
    worst: list[DrawnMistake]


def review_play(decisions: Decisions, judges: Judges) -> PlayReview:
    """Sum up the decisions that `judges.quick` has valued."""
    judgement = decisions.judgement
    games = len(decisions.deals)
    return PlayReview(
        judge=judges.quick,
        judge_remembers=remembers(judges.quick, judgement.view.rules),
        games=games,
        decisions=len(decisions.games),
        loss=decisions.per_100(judgement.losses),
        interval=interval_per_100_decisions(
            losses=decisions.by_game(judgement.losses),
            decisions=np.bincount(decisions.games, minlength=games),
            deals=decisions.deals,
        ),
        loss_by_kind={
            name: decisions.per_100(judgement.losses[judgement.kinds == kind])
            for kind, name in enumerate(MISTAKE_KINDS)
        },
        advice=advice_for(decisions),
        calls=calls_by_total(decisions),
        worst=_worst_mistakes(decisions, judges.careful),
    )


def _worst_mistakes(decisions: Decisions, judge: Judge) -> list[DrawnMistake]:
    """The costliest decisions, as `judge` values them on a second look.

    A quick judge's largest losses include its own largest errors, which the second look removes.
    A bot often repeats a mistake turn after turn, so only one is taken from each game.
    """
    suspects = np.argsort(-decisions.judgement.losses, kind="stable")[:_MISTAKES_CHECKED]
    first_look = decisions.judgement[suspects]
    judgement = Judgement.of(first_look.view, first_look.actions, judge)

    worst_by_game: dict[int, DrawnMistake] = {}
    for row in np.argsort(-judgement.losses, kind="stable").tolist():
        if len(worst_by_game) == _MISTAKES_DRAWN or judgement.losses[row] < _MIN_LOSS_DRAWN:
            break
        game = int(decisions.games[suspects[row]])
        if game not in worst_by_game:
            mistake = describe_mistake(judgement, row, int(decisions.seats[game]), line=game + 1)
            played = int(judgement.actions[row])
            worst_by_game[game] = DrawnMistake(mistake, played, int(judgement.best[row]))
    return list(worst_by_game.values())
