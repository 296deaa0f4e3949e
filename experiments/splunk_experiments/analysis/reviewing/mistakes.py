"""Describing a mistake, and keeping the list of the worst ones."""

from collections.abc import Iterable

import numpy as np

from splunk_experiments.analysis.judging import MISTAKE_KINDS, Judgement, action_name
from splunk_experiments.analysis.reviewing.reasons import reason_for
from splunk_experiments.analysis.reviewing.results import Mistake


class WorstMistakes:
    """The costliest mistakes so far. Of two with the same loss, the first one added ranks higher.

    Args:
        count: How many mistakes to keep.
        floor: Only a loss above this is of interest.

    Attributes:
        mistakes: The mistakes that are kept, worst first.
    """

    def __init__(self, count: int, floor: float = 0.0) -> None:
        self.count = count
        self.mistakes: tuple[Mistake, ...] = ()
        self._floor = floor

    @property
    def loss_to_beat(self) -> float:
        """The loss that a new mistake must exceed to be kept."""
        if self.mistakes and len(self.mistakes) == self.count:
            return self.mistakes[-1].loss
        return self._floor

    def add(self, judgement: Judgement, seat: int, line: int) -> None:
        """Consider decisions that `seat` made in the game on `line`."""
        candidates = np.flatnonzero(judgement.losses > self.loss_to_beat)
        worst_first = candidates[np.argsort(-judgement.losses[candidates], kind="stable")]
        rows = worst_first[: self.count].tolist()
        self.merge(describe_mistake(judgement, row, seat, line) for row in rows)

    def merge(self, mistakes: Iterable[Mistake]) -> None:
        """Consider mistakes that are already described."""
        ranked = sorted([*self.mistakes, *mistakes], key=lambda mistake: -mistake.loss)
        self.mistakes = tuple(ranked[: self.count])


def describe_mistake(judgement: Judgement, row: int, seat: int, line: int) -> Mistake:
    """Decision number `row` of `judgement`, which `seat` made in the game on `line`."""
    view = judgement.view[row]
    played = int(judgement.actions[row])
    best = int(judgement.best[row])
    return Mistake(
        line=line,
        turn=int(judgement.turns[row]),
        seat=seat,
        fault=MISTAKE_KINDS[judgement.kinds[row]],
        played=action_name(played, view.rules),
        best=action_name(best, view.rules),
        value=float(judgement.played_chances[row]),
        loss=float(judgement.losses[row]),
        view=view,
        reason=reason_for(view, played, best),
    )
