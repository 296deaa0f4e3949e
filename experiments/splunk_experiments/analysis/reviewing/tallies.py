"""Adding up losses: first for one seat in one game, and then for a player over all their games.

A player's tally keeps only 24 bytes for each game, so even a very large file can be reviewed.
"""

import math
from array import array

import numpy as np

from splunk_agents.judges import Chances
from splunk_env.support.arrays import Indices
from splunk_experiments.analysis.judging import Judgement, LossTotals
from splunk_experiments.analysis.reviewing.mistakes import WorstMistakes
from splunk_experiments.analysis.reviewing.results import PlayerReview


class SeatTally:
    """What one seat has lost in the game that is being reviewed.

    Attributes:
        seat: The seat.
        totals: The losses of its decisions.
        worst: Its mistakes that may be among the player's worst.
        forfeited: Whether it forfeited the game.
        forfeit_loss: The win chance that it gave up by forfeiting. It is `None` if it did not
            forfeit, or if the review counts only some kind of decision.
    """

    def __init__(self, seat: int, line: int, worst: WorstMistakes) -> None:
        self.seat = seat
        self.totals = LossTotals()
        self.worst = worst
        self.forfeited = False
        self.forfeit_loss: float | None = None
        self._line = line

    def add(self, judgement: Judgement) -> None:
        """Count more of this seat's decisions."""
        self.totals.add(judgement)
        self.worst.add(judgement, self.seat, self._line)


class GameTotals:
    """A player's totals over a set of games.

    Attributes:
        losses: The loss in each game, including that of a forfeit.
        moves: How many decisions each of those losses comes from. A forfeit counts as one.
        deals: The deal key of each game.
        totals: The losses of the player's decisions.
        luck: The player's luck, summed over the games.
        forfeits: How many games the player forfeited.
        forfeit_loss: The win chance given up by those forfeits.
    """

    def __init__(self) -> None:
        self.losses = array("d")
        self.moves = array("q")
        self.deals = array("q")
        self.totals = LossTotals()
        self.luck = 0.0
        self.forfeits = 0
        self.forfeit_loss = 0.0

    def __len__(self) -> int:
        return len(self.losses)

    def add(self, seat: SeatTally, deal: int) -> None:
        """Count one more game."""
        loss = float(seat.totals.by_kind.sum())
        moves = seat.totals.decisions
        if seat.forfeited:
            self.forfeits += 1
        if seat.forfeit_loss is not None:
            loss += seat.forfeit_loss
            moves += 1
            self.forfeit_loss += seat.forfeit_loss
        self.losses.append(loss)
        self.moves.append(moves)
        self.deals.append(deal)
        self.totals.merge(seat.totals)

    def interval(self) -> tuple[float, float] | None:
        """A 95% interval for the mean loss, or `None` if all the games share one deal."""
        if min(self.deals) == max(self.deals):
            return None
        # Importing SciPy takes longer than reviewing one game, so it waits until it is needed.
        from splunk_experiments.stats.losses import loss_interval

        return loss_interval(np.asarray(self.losses), np.asarray(self.deals))


class PlayerTally:
    """Everything that a review keeps about one player.

    Args:
        worst: How many of the player's mistakes to keep.
    """

    def __init__(self, worst: int) -> None:
        self._finished = GameTotals()
        self._unfinished = GameTotals()
        self._worst = WorstMistakes(worst)

    def start_game(self, seat: int, line: int) -> SeatTally:
        """An empty tally for this player's seat in the game on `line`."""
        return SeatTally(seat, line, WorstMistakes(self._worst.count, self._worst.loss_to_beat))

    def add_game(self, seat: SeatTally, deal: int, finished: bool) -> None:
        """Count a game whose decisions have all been added to `seat`."""
        games = self._finished if finished else self._unfinished
        games.add(seat, deal)
        self._worst.merge(seat.worst.mistakes)

    def add_luck(self, luck: float, finished: bool) -> None:
        """Count the player's luck in one game."""
        games = self._finished if finished else self._unfinished
        games.luck += luck

    def result(self) -> PlayerReview:
        """The player's review. At least one game must have been added."""
        partial = len(self._finished) == 0
        averaged = self._unfinished if partial else self._finished
        games = len(averaged)
        placing, early_calls, late_calls = (averaged.totals.by_kind / games).tolist()

        all_games = (self._finished, self._unfinished)
        decisions = sum(group.totals.decisions for group in all_games)
        total_loss = sum(math.fsum(group.losses) for group in all_games)
        moves = sum(sum(group.moves) for group in all_games)
        return PlayerReview(
            games=games,
            decisions=decisions,
            mistakes=sum(group.totals.mistakes for group in all_games),
            loss_per_game=math.fsum(averaged.losses) / games,
            interval=averaged.interval(),
            placing=placing,
            early_calls=early_calls,
            late_calls=late_calls,
            luck_per_game=averaged.luck / games,
            worst=self._worst.mistakes,
            forfeits=averaged.forfeits,
            forfeiting=averaged.forfeit_loss / games,
            loss_per_100_decisions=100 * total_loss / moves if moves else None,
            unfinished=len(self._unfinished),
            partial=partial,
            interval_per_100_decisions=interval_per_100_decisions(
                losses=np.asarray(self._finished.losses + self._unfinished.losses),
                decisions=np.asarray(self._finished.moves + self._unfinished.moves),
                deals=np.asarray(self._finished.deals + self._unfinished.deals),
            ),
        )


def interval_per_100_decisions(
    losses: Chances, decisions: Indices, deals: Indices
) -> tuple[float, float] | None:
    """A 95% interval for the loss per 100 decisions, or `None` with one deal or no decisions.

    That loss is a ratio of two sums, so this uses the delta method: each game's loss is adjusted to
    a game of the mean length, and the interval is that of the mean adjusted loss.

    Args:
        losses: The loss in each game, `[G]`.
        decisions: How many decisions were made in each game, `[G]`.
        deals: A number that is the same for games on the same deal, `[G]`.
    """
    if deals.min() == deals.max() or not decisions.any():
        return None
    from splunk_experiments.stats.losses import loss_interval  # This imports SciPy, which is slow.

    loss_per_decision = losses.sum() / decisions.sum()
    mean_length = float(decisions.mean())
    adjusted = losses + loss_per_decision * (mean_length - decisions)
    interval = loss_interval(adjusted, deals)
    assert interval is not None
    low, high = interval
    return 100 * low / mean_length, 100 * high / mean_length
