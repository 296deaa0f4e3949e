"""`successors`, which lists everything that can follow a batch of positions.

This is the expansion step of an expectiminimax search. It holds no rule of the game, because the
engine plays every outcome:

1. Load the views into a `Driver`.
2. Ask the driver which of the legal actions show a card for the first time. No action shows more
   than one. Such an action has an outcome for each card value that is still unseen, and any other
   action has a single outcome.
3. Copy the game once for each outcome, with the unseen card set to that outcome's value.
4. Play the actions in all the copies, and read their views.

Loading a view deals its unseen cards arbitrarily. That has no effect on the result, because the
only one of them that comes to light is the one that step 3 sets.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_env.engine.batch import BACKENDS
from splunk_env.engine.driver import Driver
from splunk_env.events import NONE
from splunk_env.recall import VALUES, Recall, pack_counts
from splunk_env.rules import Rules
from splunk_env.sampling import checked_batch
from splunk_env.support.arrays import Flags, Indices
from splunk_env.support.errors import check_choice
from splunk_env.support.ram import check_fits
from splunk_env.view import GameView, Ints, View

_ACTING_SEAT = 0
"""The seat that `Driver.showing` gives to whoever acts in a view."""

_ROWS_AT_ONCE = 5000
"""How many outcomes are played at once, so that the copies stay small and reuse their memory.

A power of two would be slower, because the rows of a view's columns would collide in the cache.
"""

_BYTES_BESIDE_PILES = 200
"""Roughly what a row needs for its table, unseen counts, other fields and `Outcomes`."""


@dataclass(frozen=True, eq=False)
class Successors:
    """What `successors` returns: R rows, each of which is one outcome of one action.

    The rows are sorted by parent, then by action, and then by the value of the card that is shown.
    `len` gives R.

    Attributes:
        parent: `[R]` integers, the index of the position in which the action is played.
        action: `[R]` integers, the action.
        probability: `[R]` float64, the probability of this outcome. It sums to 1 over the rows of
            one parent and action.
        view: The R positions that result, as recall views for whoever acts next. A finished game
            shows its final table.
        same_player: `[R]` bool, whether `view` is from the side of the player who just acted.
        done: `[R]` bool, whether the game has been won or drawn.
        reward: `[R]` float32, for the player who just acted: +1 for a win, -1 for a loss, and 0
            for a draw or an unfinished game.
    """

    parent: Indices
    action: Indices
    probability: NDArray[np.float64]
    view: View
    same_player: Flags
    done: Flags
    reward: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.parent)


class Outcomes(NamedTuple):
    """The R outcomes of a list of moves, in order. A *move* is one legal action in one game.

    Attributes:
        move: `[R]`, the index of the move.
        new_card: `[R]`, the index of the card that the move shows for the first time, or `NONE`.
        points: `[R]`, what that card is worth in this outcome, or 0 if there is no such card.
        probability: `[R]`, the probability of that value, or 1 if there is no such card.
    """

    move: Indices
    new_card: Indices
    points: Indices
    probability: NDArray[np.float64]


def successors(view: View | GameView, *, backend: str = "numba") -> Successors:
    """List every position that can follow one action, with its probability.

    This is the model that a tree search or a dynamic program needs. There is one row for each
    legal action and each card value that the action may show. An action that shows no new card has
    one row, and a finished game has none. The result depends only on what the players have seen.

    ```python
    children = successors(Game("open", seed=0).view(view="recall"))
    first_stack = children.action == 0
    print(children.view.totals[first_stack, 0], children.probability[first_stack])
    ```

    A turn is a placement and then a call or a pass, so it takes two steps of this function.

    Args:
        view: A recall view of one game or of a batch, which may be empty. With independent draws,
            a table view is enough.
        backend: As for `BatchEngine`. It does not change the result.

    Returns:
        The outcomes, as arrays with one row for each.

    Raises:
        InputError: If no game could show the view, if it lacks a recall that its rules need, or if
            the rows would not fit in memory.
    """
    check_choice("backend", backend, BACKENDS)
    if isinstance(view, View) and np.size(view.pending) == 0:
        return _allocate(view.rules, 0)
    batch = checked_batch(view)
    driver = Driver.showing(batch, backend)

    is_legal = driver.action_masks() & driver.playing()[:, None]
    games, action_numbers = is_legal.nonzero()
    actions = action_numbers.astype(np.int8)
    unseen = _unseen_counts(batch, games)
    outcomes = list_outcomes(driver.new_cards(games, actions), unseen)

    children = _allocate(batch.rules, len(outcomes.move))
    children.parent[:] = games[outcomes.move]
    children.action[:] = actions[outcomes.move]
    children.probability[:] = outcomes.probability
    for first in range(0, len(children), _ROWS_AT_ONCE):
        rows = slice(first, first + _ROWS_AT_ONCE)
        moves = outcomes.move[rows]
        copies = driver.imagine(
            games[moves],
            actions[moves],
            outcomes.new_card[rows],
            outcomes.points[rows],
            unseen.take(moves, axis=0),
        )
        _store(children, rows, copies)
    return children


def list_outcomes(new_cards: Indices, unseen: Ints) -> Outcomes:
    """List the card values that M moves may show. A move that shows no card has one outcome.

    Args:
        new_cards: `[M]`, from `Driver.new_cards`.
        unseen: `[M, 11]`, how many cards of each value are unseen in each move's game.
    """
    shows_a_card = new_cards != NONE
    counts = unseen[shows_a_card]
    is_possible = counts > 0
    num_outcomes = np.ones(len(new_cards), np.intp)
    num_outcomes[shows_a_card] = is_possible.sum(axis=1)
    moves = np.arange(len(new_cards)).repeat(num_outcomes)

    is_chance = shows_a_card[moves]
    points = np.zeros(len(moves), np.intp)
    points[is_chance] = is_possible.nonzero()[1]
    probabilities = np.ones(len(moves))
    probabilities[is_chance] = (counts / counts.sum(axis=1, keepdims=True))[is_possible]
    return Outcomes(moves, new_cards[moves], points, probabilities)


def _unseen_counts(view: View, games: Indices) -> Ints:
    """Return how many cards of each value are unseen in each of `games`, `[G, 11]`."""
    if view.recall is None:  # The draws are independent, so each comes from the whole pack.
        return np.full((len(games), VALUES), pack_counts(view.rules), np.int32)
    return view.recall.unseen.take(games, axis=0)


def _allocate(rules: Rules, num_rows: int) -> Successors:
    """Return a result with room for `num_rows`, whose arrays have yet to be filled."""
    size = num_rows * _bytes_per_row(rules)
    check_fits(f"{num_rows:,} successors", size, "give fewer positions at once")
    columns = np.empty((3 * rules.stacks + 4, num_rows), np.int32)

    # The piles are cut from one block of memory. glibc keeps a large block for the next call,
    # whereas it returns several smaller ones to the system, and touching them again is slow.
    # The block holds nothing yet, so the stacks' part can be reshaped without a transpose.
    piles = np.empty((rules.stacks + 2, num_rows, len(rules.pack)), np.int8)
    recall = Recall(
        stock=piles[0],
        opponent_stock=piles[1],
        stacks=piles[2:].reshape(num_rows, rules.stacks, len(rules.pack)),
        unseen=np.empty((num_rows, VALUES), np.int32),
    )
    return Successors(
        parent=np.empty(num_rows, np.intp),
        action=np.empty(num_rows, np.intp),
        probability=np.empty(num_rows),
        view=View.from_columns(columns, rules, recall),
        same_player=np.empty(num_rows, np.bool_),
        done=np.empty(num_rows, np.bool_),
        reward=np.empty(num_rows, np.float32),
    )


def _bytes_per_row(rules: Rules) -> int:
    """Estimate the memory of one row: a byte for each entry of the recall's piles, and the rest."""
    return (rules.stacks + 2) * len(rules.pack) + _BYTES_BESIDE_PILES


def _store(children: Successors, rows: slice, copies: Driver) -> None:
    """Fill in some rows of the result from the games that have played their actions."""
    view = copies.view_of(np.arange(copies.num_games), "recall")
    for target, source in zip(_arrays_of(children.view), _arrays_of(view), strict=True):
        target[rows] = source
    children.same_player[rows] = copies.players() == _ACTING_SEAT
    children.done[rows] = ~copies.playing()
    children.reward[rows] = copies.rewards(_ACTING_SEAT)


def _arrays_of(view: View) -> list[NDArray[Any]]:
    """List all the arrays of a recall view, in a fixed order."""
    values = [*vars(view).values(), *vars(view.recall).values()]
    return [value for value in values if isinstance(value, np.ndarray)]
