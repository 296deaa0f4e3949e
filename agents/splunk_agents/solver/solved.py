"""A solved game, and the win probabilities that it gives for real positions."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from splunk_agents.solver.deck_correction import DeckCorrection, card_model_of
from splunk_agents.solver.model import Model, Probabilities, Values, model_of
from splunk_env.cards import MOST_POINTS
from splunk_env.sampling import checked_batch
from splunk_env.support.errors import InputError, shown
from splunk_env.view import PLACING, GameView, Ints, View


@dataclass(frozen=True, eq=False)
class Solution:
    """The solved game with independent draws and no turn cap. Get one from `solution`.

    The tables hold values from -1 for a certain loss to 1 for a certain win. Their layout is
    internal, so use `win_chances` to read them.

    Attributes:
        model: The rules that were solved, and the precision.
        joined: The index that leads from the stacks to a row of the tables.
        waiting: The value between turns for the player who does not place next, by the stacks and
            that player's stock.
        won: The value for a placer who has just won a call, by the other stacks and the placer's
            stock.
        first_player_value: Seat 0's win probability before the deal. Endless play counts a half.
        residual: The greatest change that the last sweep made to a win probability.
        sweeps: The number of sweeps of value iteration that it took.
    """

    model: Model
    joined: Ints
    waiting: Values
    won: Values
    first_player_value: float
    residual: float
    sweeps: int

    def __post_init__(self) -> None:
        # Compiled code reads these arrays without checking their bounds.
        model = self.model
        shapes = {
            "joined": (sum(model.num_sets[:-1]), model.num_kinds),
            "waiting": (model.num_boards, model.row_length),
            "won": (model.num_rests, model.row_length),
        }
        for name, shape in shapes.items():
            if np.shape(getattr(self, name)) != shape:
                raise InputError(f"{name} must have the shape {shape}; use solution() to make one")

    def win_chances(
        self, view: View | GameView, worth: DeckCorrection | None = None
    ) -> Probabilities:
        """Return the win probability of whoever acts, after each action.

        Args:
            view: B games under the rules that were solved. A `GameView` is a batch of one.
            worth: A correction with which the turn under way is valued for the real deck, such as
                the `worth` of the bot `solver:draws=deck`.

        Returns:
            An array `[B, S + 2]` with a column for each stack, then call, then pass. Illegal
            actions are NaN. In a game that has been won, every placement has the final result.

        Raises:
            InputError: The view is of other rules, or shows a position that no game can have.
        """
        from splunk_agents.solver.lookup import Lookup, Positions, value_actions  # Loads Numba.

        model = self.model
        view = checked_positions(view)
        if model_of(view.rules, model.precision) != model:
            raise InputError(f"this solution is not of {view.rules}; solve those rules")
        if worth is not None and not isinstance(worth, DeckCorrection):
            raise InputError(
                f"{shown(worth)} is not a deck correction; leave worth out, or give the worth of "
                'load_bot("solver:draws=deck")'
            )

        lookup = Lookup(
            pack_size=len(model.rules.pack),
            placer_calls=model.rules.caller == "placer",
            lays_new_base=model.rules.after_call == "new_base",
            cards=card_model_of(model, worth),
            capped_total=model.capped_total,
            owed_shares=model.owed_shares,
            tallest=model.tallest,
            kind_of=model.kind_of,
            join_starts=np.array([0, *accumulate(model.num_sets[:-2])], np.int32),
            joined=self.joined,
            waiting=self.waiting,
            won=self.won,
        )
        # Copying gives every view one layout, so that the kernel is compiled only once.
        fields = (np.array(getattr(view, name), np.int32, order="C") for name in Positions._fields)
        values = np.full((len(view), model.rules.num_actions), np.nan)
        value_actions(lookup, Positions(*fields), values)
        probabilities: Probabilities = ((1 + values) / 2).clip(0, 1)
        return probabilities


def checked_positions(view: View | GameView) -> View:
    """Return `view` as a batch, once it is clear that the table has a place for its positions.

    The solver bot pays for this check on every move, so it covers only the fields that the solver
    reads. A batch may be empty.
    """
    if not isinstance(view, View):
        view = checked_batch(view)
    _check_shapes(view)
    if not _are_possible(view):
        raise InputError(
            f"no game of {view.rules} has this position; check the view's counts, and that its "
            f"stacks and stocks add up to {len(view.rules.pack)} cards"
        )
    return view


def _check_shapes(view: View) -> None:
    num_games = np.size(view.pending)
    num_stacks = view.rules.stacks
    for name in ("totals", "heights", "stock", "opponent_stock", "pending"):
        array = getattr(view, name)
        shape = (num_games, num_stacks) if name in ("totals", "heights") else (num_games,)
        if (
            not isinstance(array, np.ndarray)
            or array.shape != shape
            or array.dtype.kind not in "iu"
        ):
            raise InputError(
                f"the view's {name} must be an integer array of shape {shape}, because its rules "
                f"have {num_stacks} stacks; give the view the rules that it was made for"
            )


def _are_possible(view: View) -> bool:
    """Whether all counts are in range. Others would lead the compiled code out of its arrays."""
    rules = view.rules
    counts = (view.totals, view.heights, view.stock, view.opponent_stock)
    if any(count.min(initial=0) < 0 for count in counts):
        return False

    in_stocks = view.stock.astype(np.int64) + view.opponent_stock
    possible = (in_stocks > 0) & (view.heights.sum(axis=1) + in_stocks == len(rules.pack))
    possible &= (view.pending >= PLACING) & (view.pending < rules.stacks)
    possible &= (view.totals <= np.int64(MOST_POINTS) * view.heights).all(axis=1)
    if rules.after_call == "new_base":
        # A stack can lack a base only when the winner of the game had no card left to lay.
        is_over = (view.pending == PLACING) & ((view.stock == 0) | (view.opponent_stock == 0))
        possible &= is_over | (view.heights.min(axis=1) > 0)
    return bool(possible.all())
