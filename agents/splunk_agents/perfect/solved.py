"""A solved game, which scores the actions in any recall view."""

import threading
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.index import PositionIndex
from splunk_agents.perfect.keys import Keys, count_deals, keys_of, opening_keys
from splunk_agents.perfect.minimax import Table, Unsolved, empty_table, extended
from splunk_agents.perfect.scores import Scores, margin_of
from splunk_agents.perfect.self_play import DealCounts, count_results
from splunk_env.bots.protocol import Actions
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.setup_work import setup_work
from splunk_env.view import PLACING, View

_BATCH = 2**13  # Looking ahead makes dozens of rows for each position, so views are split up.


class PerfectSolution:
    """The exact solution of a small pack, for players with the recall view.

    It holds every position that a game can reach. A person can type in others, and so can an
    analysis that asks what a player would do who had forgotten some cards. Those are solved when
    they are first met, and are kept in memory only.

    Attributes:
        rules: The rules that were solved.
        keys: The canonical key of each position at the start of a turn that a game can reach.
        scores: The placer's score in each of those positions.
        results: How the deals end when the bot `perfect` plays itself.
    """

    def __init__(self, rules: Rules, keys: Keys, scores: Scores, results: DealCounts) -> None:
        self.rules = rules
        self.keys = keys
        self.scores = scores
        self.results = results
        self._table: Table | None = None  # Its index takes time to build, so it waits for a use.
        self._lock = threading.Lock()

    @classmethod
    def solve(cls, rules: Rules, progress: bool) -> "PerfectSolution":
        table = extended(empty_table(rules), opening_keys(rules), progress)
        return cls(rules, table.index.keys, table.scores, count_results(table))

    @property
    def first_player_value(self) -> float:
        """Seat 0's expected score before the deal, where endless play is worth a half."""
        return (self.results.wins + self.results.draws / 2) / sum(self.results)

    def best_actions(self, view: View) -> Actions:
        """Return the action with the best score in each game, `[B]`. Ties go to the lowest."""
        keys = keys_of(view)
        actions = np.zeros(len(keys), np.int8)
        goes_on = ~_is_over(keys)
        actions[goes_on] = self._action_scores(keys[goes_on], progress=True).argmax(axis=1)
        return actions

    def win_chances(self, view: View, progress: bool = True) -> NDArray[np.float64]:
        """Return the probability that the view's player wins after each action, `[B, S + 2]`.

        A draw counts as half a win, and an illegal action is NaN. If a game is already over, every
        placement has 1 if that player has won, and 0 if they have lost.
        """
        keys = keys_of(view)
        is_over = _is_over(keys)
        unfinished = keys[~is_over]
        margins = margin_of(self._action_scores(unfinished, progress))
        deals = count_deals(unfinished, self.rules)

        chances = np.zeros((len(keys), self.rules.num_actions))
        chances[~is_over] = (1 + margins / deals[:, None]) / 2
        chances[is_over & (keys["placer_size"] == 0)] = 1.0
        return np.where(view.action_mask, chances, np.nan)

    def _action_scores(self, keys: Keys, progress: bool) -> Scores:
        with self._lock:  # Threads share a solution, and its table can grow.
            if self._table is None:
                with setup_work():
                    self._table = Table(self.rules, PositionIndex(self.keys), self.scores)
            with suppress(Unsolved):
                return _scores_in_batches(self._table, keys)
            self._table = extended(self._table, keys, progress)
            return _scores_in_batches(self._table, keys)


def _scores_in_batches(table: Table, keys: Keys) -> Scores:
    scores = np.empty((len(keys), table.rules.num_actions), np.int64)
    for start in range(0, len(keys), _BATCH):
        batch = slice(start, start + _BATCH)
        scores[batch] = table.action_scores(keys[batch])
    return scores


def _is_over(keys: Keys) -> Flags:
    has_empty_stock = (keys["placer_size"] == 0) | (keys["opponent_size"] == 0)
    is_over: Flags = has_empty_stock & (keys["pending"] == PLACING)
    return is_over
