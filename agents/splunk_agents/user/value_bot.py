"""Makes a bot from a user's value function, by putting an expectiminimax search on top of it.

Expectiminimax is minimax with chance nodes. A position is worth the value of its best action, and
an action is worth the mean over the cards that it may show. `successors` supplies those outcomes,
so this module holds no rule of the game. Every value is from the side of whoever acts, as in
negamax. One player may act twice in a row, so the sign changes only where the other acts next.

The search expands thousands of positions at a time, so that the user's function gets large batches.
It prunes nothing. An unseen card can turn one position into dozens, so it cannot hold a whole level
of the tree. Instead it goes depth first through *chunks* of positions, each with a bounded number
of successors. Its memory therefore grows only in proportion to the depth.

In the shapes below, B is the number of positions and S is the number of stacks. The S + 2 actions
are a placement on each stack, the call and the pass.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.policy import best_legal
from splunk_env import Rules, View, successors
from splunk_env.bots.protocol import Actions, Bot, digest, view_for
from splunk_env.rules import RulesLike, as_rules
from splunk_env.support.errors import InputError, check_integer, located, shown
from splunk_env.view import PLACING, recall_of

ValueFunction = Callable[[View], object]
"""A user's function of a batch. It might return anything, so `_checked_values` checks it."""

Values = NDArray[np.float64]
"""Values from -1 to 1, each for whoever acts in its position."""

VERSION = 1
"""Raise this whenever a change here changes a move."""

MAX_DEPTH = 13
"""The most turns that a bot may look at, which is the same limit as for the built-in searches."""

CHUNK_ROWS = 16_384
"""The most successors that one chunk may have, unless `batch_size` is larger."""

_MAX_BATCH_SIZE = 2**20

_DISCOUNT = 1 - 1e-9
"""What a value is multiplied by at each step up the tree. It is too slight to do more than break
ties, in favour of winning sooner and losing later. Without it, a bot could put off a win for ever.
"""

_ROUNDING_ERROR = 1e-6
"""How far beyond -1 or 1 a function's values may lie, as they may after rounding in float32."""


def bot_from_value(
    value: ValueFunction,
    rules: RulesLike = "open",
    depth: int = 1,
    *,
    batch_size: int | None = None,
    name: str = "value",
    fingerprint: str | None = None,
) -> Bot:
    """Make a bot that looks ahead, and judges the positions that it reaches with your function.

    ```python
    def lead(view):
        return (view.opponent_stock - view.stock) / len(view.rules.pack)

    bot = bot_from_value(lead, "open", depth=2)
    ```

    The bot runs expectiminimax on the recall view, averaging over every card that has not been
    seen. It uses no randomness. Of equally good actions it plays the one that wins soonest, and
    then the one with the lowest number.

    Nothing is pruned. With four stacks, each further turn takes 8 times as long when the cards are
    known, and several hundred times as long when they are not.

    Args:
        value: Takes a `View` of B positions with recall, and returns B numbers from -1 (a sure
            loss) to 1 (a sure win), for whoever acts. They may be a NumPy, torch or JAX array. It
            is asked only about the start of a turn, in games that are unfinished.
        rules: The rules that `value` was made for. The bot also plays under other rules, provided
            that they have as many stacks and as many cards.
        depth: How many turns to look at, from 1 to 13, counting the turn under way.
        batch_size: If given, `value` always gets exactly this many positions, and a short batch is
            filled up with repeats. Set it for a function that compiles for each shape, as under
            `jax.jit`. By default a batch has any size from 1 to 16,384.
        name: The bot's name in results and records.
        fingerprint: Text that changes whenever `value` does, such as a hash of its weights. A
            tournament reuses the bot's stored games while this and `depth` stay the same. Without
            it, the games are always played again.

    Returns:
        A bot that can be passed to `match`, `tournament` or an environment.

    Raises:
        InputError: If an argument is invalid. The bot raises it too, if `value` returns anything
            but one number from -1 to 1 for each position.
    """
    if not callable(value):
        raise InputError(f"value must be a function of a batch of views, not {shown(value)}")
    if not isinstance(name, str):
        raise InputError(f"name must be text, not {shown(name)}")
    if not isinstance(fingerprint, str | None):
        raise InputError(
            f"fingerprint must be text, such as a hash of the weights, not {shown(fingerprint)}"
        )
    depth = check_integer("depth", depth, 1, MAX_DEPTH)
    if batch_size is not None:
        batch_size = check_integer("batch_size", batch_size, 1, _MAX_BATCH_SIZE)
    if fingerprint is not None:
        fingerprint = digest("value", VERSION, fingerprint, depth)
    return ValueBot(value, as_rules(rules), depth, batch_size, name, fingerprint)


@dataclass(frozen=True)
class ValueBot:
    """The bot that `bot_from_value` returns."""

    value: ValueFunction
    rules: Rules
    depth: int
    batch_size: int | None
    name: str
    fingerprint: str | None
    view = "recall"

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        """Return the action with the highest value in each game, `[B]`."""
        return best_legal(self.action_values(view), view.pending)

    def action_values(self, view: View) -> Values:
        """Return the value of each action, `[B, S + 2]`, with minus infinity for an illegal one."""
        self._check_rules(view.rules)
        return self._search(view_for(self, view), self.depth)

    def _search(self, view: View, turns: int) -> Values:
        """Return the action values, `[B, S + 2]`. `turns` includes the turn under way."""
        action_values = np.empty((len(view), view.rules.num_actions))
        for chunk in self._chunks(view):
            action_values[chunk] = self._search_chunk(view[chunk], turns)
        return action_values

    def _search_chunk(self, view: View, turns: int) -> Values:
        """Do the work of `_search`, for positions whose successors all fit in memory at once."""
        # Step 1: list the outcomes of every action.
        children = successors(view)
        mid_turn = children.view.pending != PLACING
        new_turn = ~mid_turn & ~children.done

        # Step 2: value each unfinished outcome, for whoever acts in it.
        values = np.zeros(len(children))
        values[mid_turn] = self._search(children.view[mid_turn], turns).max(axis=1)
        if turns > 1:
            values[new_turn] = self._search(children.view[new_turn], turns - 1).max(axis=1)
        else:
            values[new_turn] = self._evaluate(children.view[new_turn])

        # Step 3: take the side of the player who acted. Only a finished game has a reward.
        signs = np.where(children.same_player, 1, -1)
        returns = children.reward + _DISCOUNT * signs * values

        # Step 4: average over the cards.
        expected = np.zeros((len(view), view.rules.num_actions))
        np.add.at(expected, (children.parent, children.action), children.probability * returns)
        return np.where(view.action_mask, expected, -np.inf)

    def _chunks(self, view: View) -> Iterator[slice]:
        """Split a batch into runs of positions that each have a bounded number of successors."""
        max_rows = max(CHUNK_ROWS, self.batch_size or 0)
        # A position has at most one successor for each legal action and each unseen card value.
        # That is far fewer than `max_rows`, so no chunk is empty.
        num_actions = view.action_mask.sum(axis=1)
        num_card_values = np.count_nonzero(recall_of(view, self.name).unseen, axis=1)
        rows_so_far = (num_actions * np.maximum(num_card_values, 1)).cumsum()

        start = 0
        while start < len(view):
            rows_before = rows_so_far[start - 1] if start > 0 else 0
            stop = int(rows_so_far.searchsorted(rows_before + max_rows, side="right"))
            yield slice(start, stop)
            start = stop

    def _evaluate(self, leaves: View) -> Values:
        """Ask the user's function about `leaves`, in batches of `batch_size` if that is set."""
        if len(leaves) == 0:
            return np.empty(0)
        if self.batch_size is None:
            return self._ask(leaves)

        batches = []
        for first in range(0, len(leaves), self.batch_size):
            rows = np.arange(first, first + self.batch_size) % len(leaves)  # The last wraps round.
            batches.append(self._ask(leaves[rows]))
        return np.concatenate(batches)[: len(leaves)]

    def _ask(self, leaves: View) -> Values:
        answer = self.value(leaves)
        with located(f'bot "{self.name}"'):
            return _checked_values(answer, len(leaves))

    def _check_rules(self, playing: Rules) -> None:
        """Refuse rules under which a view's arrays have other shapes than the function expects."""
        made_for = self.rules
        if (made_for.stacks, len(made_for.pack)) != (playing.stacks, len(playing.pack)):
            raise InputError(
                f'bot "{self.name}" was made for {made_for.stacks} stacks and '
                f"{len(made_for.pack)} cards, and cannot play with {playing.stacks} stacks and "
                f"{len(playing.pack)} cards; give these rules to bot_from_value"
            )


def _checked_values(answer: object, num_positions: int) -> Values:
    """Return what a value function answered as a new array, `[num_positions]`, or refuse it."""
    values = _as_floats(answer)
    if values.shape == () and num_positions == 1:  # `squeeze()` does this to a batch of one.
        values = values.reshape(1)
    if values.shape != (num_positions,):
        advice = "return one number for each"
        if values.shape == (num_positions, 1):
            advice = "drop the last axis with squeeze(-1)"
        raise InputError(
            f"its value function returned shape {values.shape} for {num_positions} positions; "
            f"{advice}"
        )

    if np.isnan(values).any():
        raise InputError("its value function returned NaN; check its weights and its inputs")
    extreme = values[np.abs(values).argmax()]
    if abs(extreme) > 1 + _ROUNDING_ERROR:
        raise InputError(
            f"its value function returned {extreme:.7g}, but a loss is worth -1 and a win 1; "
            "scale the values to that range, for example with tanh"
        )
    return values.clip(-1, 1)


def _as_floats(answer: object) -> Values:
    """Convert a NumPy, torch or JAX array, or a list of numbers, to float64."""
    numbers = answer
    if hasattr(answer, "detach"):
        # This is a torch tensor. NumPy cannot read one that has gradients, or is in bfloat16.
        numbers = answer.detach().cpu().double()
    try:
        return np.asarray(numbers).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError, RuntimeError):
        hint = " (is a `return` missing?)" if answer is None else ""
        raise InputError(
            f"its value function returned {shown(answer)}{hint}; "
            "return one array, with a number for each position"
        ) from None
