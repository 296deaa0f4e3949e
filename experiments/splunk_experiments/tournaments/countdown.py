"""A tournament's progress, with an early estimate of how long the rest will take."""

import time
from collections.abc import Callable

from splunk_env.support.progress import Progress

_MINUTE = 60
_HOUR = 60 * _MINUTE
_DAY = 24 * _HOUR

_SECONDS_BEFORE_ESTIMATE = 10.0
_WAIT_GROWTH = 3  # Each estimate waits this many times as long as the one before it.
_SECONDS_WORTH_SAYING = 20.0
_SECONDS_WORTH_ADVICE = _HOUR


class Countdown(Progress):
    """Counts games over several batches, such as Swiss rounds, and says how much time is left.

    The estimate is printed ten seconds after the first game has finished, and then ever more
    rarely. It goes by the speed since that first game, which leaves out the time taken to start
    workers and to read stored games.

    Args:
        total: How many games there are in all the batches.
        shown: Whether to show anything at all.
        advise: Given the seconds that one game takes, it says how to finish sooner, or returns an
            empty string. It is asked once, and only if more than an hour is left.
        clock: Gives the time in seconds.
    """

    def __init__(
        self,
        total: int,
        shown: bool,
        advise: Callable[[float], str] | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        super().__init__("tournament", total, "games", shown)
        self._all_games = total
        self._advise = advise
        self._clock = clock
        self._stored = 0
        self._played_before_batch = 0
        self._batch_size = 0
        self._timing_since: float | None = None
        self._played_before_timing = 0
        self._next_estimate_after = _SECONDS_BEFORE_ESTIMATE

    def start_batch(self, stored: int, to_play: int) -> None:
        """Begin a batch that has some games `stored` already. The batch before it is finished."""
        self._stored += stored
        self._played_before_batch += self._batch_size
        self._batch_size = to_play

    def update(self, done: int) -> None:
        """Report that `done` of the games that this batch has to play are finished."""
        played = self._played_before_batch + done
        self._estimate_if_due(played)
        super().update(min(self._stored + played, self._all_games))

    def _estimate_if_due(self, played: int) -> None:
        if self._timing_since is None:
            if played:
                self._timing_since = self._clock()
                self._played_before_timing = played
            return
        seconds = self._clock() - self._timing_since
        games = played - self._played_before_timing
        if seconds < self._next_estimate_after or games <= 0:
            return
        self._next_estimate_after = _WAIT_GROWTH * seconds

        seconds_per_game = seconds / games
        seconds_left = seconds_per_game * (self._all_games - self._stored - played)
        if seconds_left >= _SECONDS_WORTH_SAYING:
            self.say(f"At this speed, the tournament needs about {duration(seconds_left)} more.")
        if self._advise and seconds_left > _SECONDS_WORTH_ADVICE:
            if advice := self._advise(seconds_per_game):
                self.say(advice)
            self._advise = None


def duration(seconds: float) -> str:
    """A length of time in round numbers, such as "40 seconds" or "15 hours"."""
    for unit, length in (("days", _DAY), ("hours", _HOUR), ("minutes", _MINUTE)):
        if seconds >= 2 * length:
            return f"{round(seconds / length):,} {unit}"
    return f"{max(round(seconds, -1), 10):.0f} seconds"
