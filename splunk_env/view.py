"""Views: what a player may know about a game. A bot is given a view and nothing else.

There are two kinds of view, and neither depends on a card that has not been seen:

- The *table* view is what lies on the table now.
- The *recall* view adds every card that is known from having watched the game. See `recall`.

`GameView` holds one game's view as plain Python values, and `View` holds a batch of games as
arrays. In the shapes of those arrays, B is the number of games and S is the number of stacks.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import repeat
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from splunk_env.recall import VALUES, GameRecall, Recall, Selection, batched, joined, unbatched
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_choice, shown

Ints = NDArray[np.int32]

VIEWS = ("table", "recall")
"""The names of the two kinds of view."""

PLACING = -1
"""The value of `pending` when no stack awaits a call, so that a card is to be placed."""

NO_CARD = -1
"""A stack's entry in `tops` when the stack is empty, or has only a face-down base."""


@dataclass(frozen=True, slots=True)
class GameView:
    """What one player may know about one game, usually from the side of whoever acts next.

    Get one from `Game.view`, or by indexing or iterating over a `View`. You can also write one by
    hand, to ask a bot or a judge about a position.

    Attributes:
        totals: The visible points of each stack. A face-down base counts 0.
        tops: The points of each stack's top card, or -1 if the stack shows no card.
        heights: How many cards each stack has, including its base.
        stock: How many cards this player has left.
        opponent_stock: How many cards the other player has left.
        pending: The stack that awaits a call or a pass, or -1 when a card is to be placed.
        turns_left: How many more cards may be placed before the game is drawn.
        rules: The rules being played.
        recall: The cards that are known in the recall view, or `None` in the table view.
    """

    totals: tuple[int, ...]
    tops: tuple[int, ...]
    heights: tuple[int, ...]
    stock: int
    opponent_stock: int
    pending: int = PLACING
    turns_left: int = Rules.max_turns
    rules: Rules = Rules()  # noqa: RUF009 - rules are frozen, so they are safe to share
    recall: GameRecall | None = None

    @property
    def action_mask(self) -> tuple[bool, ...]:
        """Which actions are legal: one entry for each stack, then the call, then the pass."""
        may_place = self.pending == PLACING
        may_call = not may_place
        return (may_place,) * len(self.totals) + (may_call, may_call)


@dataclass(frozen=True, eq=False)
class View:
    """What a player may know about each of B games with S stacks: `GameView` as int32 arrays.

    Get one from `BatchEngine.view` or `View.of`. A view behaves like a sequence of games:

    ```python
    len(view)  # B
    view[0]  # the GameView of one game; iterating gives each in turn
    view[view.pending >= 0]  # a View of some games, chosen by a mask, a slice or indices
    ```

    Attributes:
        totals: `[B, S]`. The visible points of each stack. A face-down base counts 0.
        tops: `[B, S]`. The points of each stack's top card, or -1 if the stack shows no card.
        heights: `[B, S]`. How many cards each stack has, including its base.
        stock: `[B]`. How many cards this player has left.
        opponent_stock: `[B]`. How many cards the other player has left.
        pending: `[B]`. The stack that awaits a call or a pass, or -1 when a card is to be placed.
        turns_left: `[B]`. How many more cards may be placed before the game is drawn.
        rules: The rules, which all the games share.
        recall: The cards that are known in the recall view, or `None` in the table view.
    """

    totals: Ints
    tops: Ints
    heights: Ints
    stock: Ints
    opponent_stock: Ints
    pending: Ints
    turns_left: Ints
    rules: Rules
    recall: Recall | None = None

    @property
    def action_mask(self) -> NDArray[np.bool_]:
        """Which actions are legal, `[B, S + 2]`: a column for each stack, the call and the pass."""
        return action_masks(self.rules.stacks).take(self.pending, axis=0)

    @classmethod
    def of(cls, views: Iterable["GameView | View"]) -> Self:
        """Join single games and batches into one batch, in the order given.

        Args:
            views: One or more `GameView`s or `View`s. They must have the same rules, and be all
                table views or all recall views.

        Returns:
            A batch with arrays of its own, which has one row for each game in `views`.

        Raises:
            InputError: If there is nothing to join, or the views cannot share one batch.
        """
        listed = _joinable(views)
        games = [view for view in listed if isinstance(view, GameView)]
        if len(games) == len(listed):
            return cls._of_games(games)

        batches = [cls._of_games([view]) if isinstance(view, GameView) else view for view in listed]
        for batch in batches:
            _check_arrays(batch)
        columns = np.concatenate([batch.to_columns() for batch in batches], axis=1)
        recalls = [batch.recall for batch in batches if batch.recall is not None]
        return cls.from_columns(columns, batches[0].rules, joined(recalls) if recalls else None)

    @classmethod
    def _of_games(cls, games: list[GameView]) -> Self:
        rules = games[0].rules
        rows = _as_int32([_table_row(game) for game in games])
        table = cls.from_columns(rows.T, rules)
        recalls = [game.recall for game in games if game.recall is not None]
        if not recalls:
            return table
        return replace(table, recall=batched(recalls, pile_sizes(table).tolist(), rules))

    @classmethod
    def from_columns(cls, columns: Ints, rules: Rules, recall: Recall | None = None) -> Self:
        """Make a view whose fields are slices of one array, without copying it.

        The array has a column for each game, because NumPy reduces over the stacks several times
        faster when one stack's values in all the games are adjacent in memory.

        Args:
            columns: `[3S + 4, B]` int32. Its rows are `totals`, `tops` and `heights` for each
                stack, followed by `stock`, `opponent_stock`, `pending` and `turns_left`.
            rules: The rules of the games.
            recall: Their known cards, for a recall view.

        Returns:
            A view that shares its memory with `columns`.

        Raises:
            InputError: If `columns` does not have 3S + 4 rows.
        """
        stacks = rules.stacks
        if columns.ndim != 2 or len(columns) != 3 * stacks + 4:
            raise InputError(
                f"with {stacks} stacks, columns must have shape ({3 * stacks + 4}, games), "
                f"not {columns.shape}"
            )
        return cls(
            totals=columns[:stacks].T,
            tops=columns[stacks : 2 * stacks].T,
            heights=columns[2 * stacks : 3 * stacks].T,
            stock=columns[-4],
            opponent_stock=columns[-3],
            pending=columns[-2],
            turns_left=columns[-1],
            rules=rules,
            recall=recall,
        )

    def to_columns(self) -> Ints:
        """Copy the table into the single array that `from_columns` takes.

        Returns:
            A new `[3S + 4, B]` int32 array. It does not include the recall.
        """
        counts = [self.stock, self.opponent_stock, self.pending, self.turns_left]
        rows: list[Any] = [self.totals.T, self.tops.T, self.heights.T, counts]
        columns = np.empty((3 * self.rules.stacks + 4, len(self)), np.int32)
        return np.concatenate(rows, out=columns)

    def __len__(self) -> int:
        return len(self.pending)

    def __iter__(self) -> Iterator[GameView]:
        recalls: Iterator[GameRecall | None] = repeat(None)
        if self.recall is not None:
            recalls = unbatched(self.recall, pile_sizes(self).tolist())
        return map(
            GameView,
            _rows_as_tuples(self.totals),
            _rows_as_tuples(self.tops),
            _rows_as_tuples(self.heights),
            self.stock.tolist(),
            self.opponent_stock.tolist(),
            self.pending.tolist(),
            self.turns_left.tolist(),
            repeat(self.rules),
            recalls,
        )

    @overload
    def __getitem__(self, games: int) -> GameView: ...
    @overload
    def __getitem__(self, games: Selection) -> "View": ...
    def __getitem__(self, games: Any) -> "GameView | View":
        if isinstance(games, int | np.integer):
            (game,) = self[[int(games)]]
            return game
        pending = self.pending[games]
        if pending.ndim != 1:
            raise InputError(
                f"index a view with an integer, a slice, a flat list of indices or a mask, "
                f"not {shown(games)}"
            )
        return View(
            self.totals[games],
            self.tops[games],
            self.heights[games],
            self.stock[games],
            self.opponent_stock[games],
            pending,
            self.turns_left[games],
            self.rules,
            None if self.recall is None else self.recall[games],
        )


def pile_sizes(view: View) -> Ints:
    """Return the size of each stack, the player's stock and the opponent's, `[B, S + 2]`."""
    return np.vstack([view.heights.T, view.stock, view.opponent_stock]).T


@cache
def action_masks(stacks: int) -> NDArray[np.bool_]:
    """Return a table of the legal actions, `[S + 1, S + 2]`, to be indexed by `pending`.

    `PLACING` is -1, so it selects the last row.
    """
    is_placement = np.arange(stacks + 2) < stacks
    return np.array([~is_placement] * stacks + [is_placement])


def check_view(name: str) -> str:
    """Return `name` if it is `"table"` or `"recall"`, and refuse anything else."""
    if type(name) is str and name in VIEWS:  # This runs at every step, and is quicker.
        return name
    return check_choice("view", name, VIEWS)


def as_table(view: View) -> View:
    """Return `view` without its recall."""
    return view if view.recall is None else replace(view, recall=None)


def recall_of(view: View, name: str) -> Recall:
    """Return the recall in `view`, or refuse a table view on behalf of the bot called `name`."""
    if view.recall is None:
        raise InputError(f'bot "{name}" was given the table alone; ask for view="recall"')
    return view.recall


def check_is_view(view: object) -> None:
    """Refuse anything other than a `GameView` or a `View` whose `rules` are a `Rules`."""
    if not isinstance(view, GameView | View):
        raise InputError(
            f"{shown(view)} is not a view; give a GameView or a View, such as game.view()"
        )
    if not isinstance(view.rules, Rules):
        raise InputError(
            f'a view\'s rules must be a Rules such as Rules.preset("open"), not {shown(view.rules)}'
        )


def check_stack_count(view: GameView) -> None:
    """Refuse a view that lists another number of stacks than its rules have."""
    stacks = view.rules.stacks
    if not len(view.totals) == len(view.tops) == len(view.heights) == stacks:
        raise InputError(
            f"the view's rules have {stacks} stacks; list each of them in totals, tops and "
            "heights, or give the view its own rules"
        )


def _joinable(views: Iterable[GameView | View]) -> list[GameView | View]:
    """Return `views` as a list, having checked that they can share one batch."""
    if isinstance(views, View):
        return [views]
    if not isinstance(views, Iterable):
        raise InputError(f"View.of takes a list, as in View.of([view]), not {shown(views)}")
    listed = list(views)
    if not listed:
        raise InputError("there are no views to join; give View.of at least one")

    first = listed[0]
    for index, view in enumerate(listed):
        try:
            check_is_view(view)
        except InputError as error:
            raise InputError(f"item {index}: {error}") from None
        if view.rules is not first.rules and view.rules != first.rules:
            raise InputError(
                f"view {index} has the rules {view.rules}, but view 0 has {first.rules}; "
                "make a separate batch for each set of rules"
            )
        if (view.recall is None) != (first.recall is None):
            raise InputError("only some of these views have a recall; give one to all or to none")
    return listed


def _table_row(game: GameView) -> tuple[int, ...]:
    """Return the table's numbers in the order of `View.from_columns`."""
    check_stack_count(game)
    counts = (game.stock, game.opponent_stock, game.pending, game.turns_left)
    return (*game.totals, *game.tops, *game.heights, *counts)


def _as_int32(rows: list[tuple[int, ...]]) -> Ints:
    """Return `rows` as an array, refusing any value that the conversion would change."""
    message = "a view's totals, tops, heights and counts must be whole numbers that fit an int32"
    try:
        converted = np.array(rows, np.int32)
    except (TypeError, ValueError, OverflowError):
        raise InputError(message) from None
    if list(map(tuple, converted.tolist())) != rows:
        raise InputError(message)
    return converted


def _check_arrays(view: View) -> None:
    """Refuse a batch whose arrays do not have the types and shapes that its rules call for."""
    games = len(view)
    stacks = view.rules.stacks
    cards = len(view.rules.pack)
    counts = (view.stock, view.opponent_stock, view.pending, view.turns_left)
    expected: list[tuple[NDArray[Any], tuple[int, ...]]] = []
    expected += [(array, (games, stacks)) for array in (view.totals, view.tops, view.heights)]
    expected += [(array, (games,)) for array in counts]
    if view.recall is not None:
        expected += [
            (view.recall.stock, (games, cards)),
            (view.recall.opponent_stock, (games, cards)),
            (view.recall.stacks, (games, stacks, cards)),
            (view.recall.unseen, (games, VALUES)),
        ]
    for array, shape in expected:
        if not isinstance(array, np.ndarray) or array.shape != shape or array.dtype.kind != "i":
            raise InputError(
                f"the view's fields are not signed integer arrays for {stacks} stacks and "
                f"{cards} cards; give the view the rules that it was made for"
            )


def _rows_as_tuples(array: Ints) -> Iterator[tuple[int, ...]]:
    return zip(*array.T.tolist(), strict=True)
