"""A solved game, and the win chances that it gives for real positions."""

from dataclasses import dataclass

import numpy as np

from splunk_agents.solver.model import Chances, Model, Values, model_of
from splunk_agents.solver.worth import Worth, odds
from splunk_env.support.errors import InputError
from splunk_env.view import PLACING, Ints, View


@dataclass(frozen=True, eq=False)
class Solution:
    """The values of the game with independent draws and no turn cap. `equations.py` defines them.

    Attributes:
        joined: The arrays of `Boards.joined`, one after another.
        waiting: By board and stock, the value for the player who does not place next.
        won: By rest and stock, the value for a placer who has just won a call.
        first_player_value: Seat 0's win chance before the deal. Endless play counts a half.
        residual: The most that the last sweep moved a win chance.
        sweeps: How many sweeps it took.
    """

    model: Model
    joined: Ints
    waiting: Values
    won: Values
    first_player_value: float
    residual: float
    sweeps: int

    def win_chances(self, view: View, worth: Worth | None = None) -> Chances:
        """The win chance of whoever acts after each action, `[B, S + 2]`. Illegal ones are NaN.

        With a `worth`, the turn under way is valued for the real deck.
        """
        from splunk_agents.solver.lookup import Lookup, look_up

        self._check(view)
        model, rules = self.model, self.model.rules
        sets = model.counts[:-1].sum(axis=1)
        options = len(rules.pack), rules.caller == "placer", rules.after_call == "new_base"
        chances_of, pickups = odds(model, worth)
        numbering = model.tallest, model.kind_of, np.array(sets.cumsum() - sets, np.int32)
        tables = self.joined, self.waiting, self.won
        table = Lookup(*options, *chances_of, model.owed, *numbering, *tables, *pickups)
        fields = view.totals, view.heights, view.stock, view.opponent_stock, view.pending
        totals, heights, stock, other, pending = (np.array(f, np.int32, order="C") for f in fields)
        values = np.full((len(view), rules.num_actions), np.nan)
        look_up(table, totals, heights, stock, other, pending, values)
        chances: Chances = ((1 + values) / 2).clip(0, 1)
        return chances

    def _check(self, view: View) -> None:
        """Refuse a view that would lead the compiled code out of its arrays."""
        model, rules = self.model, self.model.rules
        if model_of(view.rules, model.precision) != model:
            raise InputError(f"this solution is not of {view.rules}; solve those rules")
        if view.totals.shape != view.heights.shape or view.totals.shape[1] != rules.stacks:
            raise InputError(f"these rules have {rules.stacks} stacks; give a view of as many")
        placing = view.pending == PLACING
        ended = placing & ((view.stock == 0) | (view.opponent_stock == 0))
        counts = view.totals, view.heights, view.stock, view.opponent_stock, view.pending + 1
        fits = view.heights.sum(axis=1) < len(rules.pack) - placing
        fits &= view.heights.min(axis=1) >= model.shortest
        if (
            any(count.min(initial=0) < 0 for count in counts)
            or view.pending.max(initial=0) >= rules.stacks
            or not (fits | ended).all()
        ):
            raise InputError(f"no game of {view.rules} has this position; check the view's counts")
