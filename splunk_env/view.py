"""What a player may know: `GameView` for one game, and `View` for a batch of them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, Self, overload

import numpy as np
from numpy.typing import NDArray

from splunk_env.recall import VALUES, GameRecall, Recall, Selection, batched, joined, unbatched
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_choice, shown

Ints = NDArray[np.int32]

VIEWS = ("table", "recall")

PLACING = -1
"""`pending` when no stack awaits a call."""

NO_CARD = -1
"""A stack's entry in `tops` when it shows no card."""


@dataclass(frozen=True, slots=True)
class GameView:
    """One game's table, from the side of whoever acts.

    Attributes:
        totals: Each stack's visible points. A face-down base counts 0.
        tops: The points of each stack's top card, or -1 if it shows none.
        heights: How many cards each stack has, base included.
        stock: How many cards this player has left.
        opponent_stock: How many the other player has left.
        pending: The stack that awaits a call or a pass, or -1 when a card is to be placed.
        turns_left: How many more cards may be placed before the game is drawn.
        rules: The rules being played.
        recall: The cards that are known, in the recall view; `None` in the table view.
    """

    totals: tuple[int, ...]
    tops: tuple[int, ...]
    heights: tuple[int, ...]
    stock: int
    opponent_stock: int
    pending: int = PLACING
    turns_left: int = Rules.max_turns
    rules: Rules = Rules()  # noqa: RUF009 - frozen, so safe to share
    recall: GameRecall | None = None

    @property
    def action_mask(self) -> tuple[bool, ...]:
        """Which actions are legal: one entry for each stack, then call, then pass."""
        placing = self.pending == PLACING
        return (placing,) * len(self.totals) + (not placing,) * 2


@dataclass(frozen=True, eq=False)
class View:
    """The tables of B games, with the fields of `GameView` as int32 arrays.

    `totals`, `tops` and `heights` are `[B, S]`; `stock`, `opponent_stock`, `pending` and
    `turns_left` are `[B]`; `recall` is a `Recall` or `None`. Iterating gives each game's
    `GameView`, and indexing with a slice, indices or a mask gives a `View` of those games.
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
        """Which actions are legal, `[B, S + 2]`: one column for each stack, call, pass."""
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
        """A view onto `[3S + 4, B]`: every field in order, with one game to a column.

        NumPy reduces over the stacks several times faster when each stack's values are adjacent.
        """
        s = rules.stacks
        totals, tops, heights = columns[:s].T, columns[s : 2 * s].T, columns[2 * s : 3 * s].T
        stock, opponent_stock, pending, turns_left = (
            columns[-4],
            columns[-3],
            columns[-2],
            columns[-1],
        )
        return cls(totals, tops, heights, stock, opponent_stock, pending, turns_left, rules, recall)

    def to_columns(self) -> Ints:
        """The inverse of `from_columns`, as a new array."""
        counts = [self.stock, self.opponent_stock, self.pending, self.turns_left]
        rows: list[Any] = [self.totals.T, self.tops.T, self.heights.T, counts]
        columns = np.empty((3 * self.rules.stacks + 4, len(self)), np.int32)
        return np.concatenate(rows, out=columns)

    def __len__(self) -> int:
        return len(self.pending)

    def __iter__(self) -> Iterator[GameView]:
        stacks = (zip(*f.T.tolist(), strict=True) for f in (self.totals, self.tops, self.heights))
        counts = (self.stock, self.opponent_stock, self.pending, self.turns_left)
        columns = [*stacks, *(f.tolist() for f in counts), [self.rules] * len(self)]
        if self.recall is not None:
            columns.append(unbatched(self.recall, self._pile_sizes()))
        return map(GameView, *columns)

    @overload
    def __getitem__(self, games: int) -> GameView: ...
    @overload
    def __getitem__(self, games: Selection) -> "View": ...
    def __getitem__(self, games: Any) -> "GameView | View":
        if isinstance(games, int | np.integer):
            return next(iter(self[[int(games)]]))
        return View(
            self.totals[games],
            self.tops[games],
            self.heights[games],
            self.stock[games],
            self.opponent_stock[games],
            self.pending[games],
            self.turns_left[games],
            self.rules,
            None if self.recall is None else self.recall[games],
        )

    def _pile_sizes(self) -> list[list[int]]:
        return list(pile_sizes(self).tolist())


def pile_sizes(view: View) -> Ints:
    """How many cards the stacks, the own stock and the opponent's have, `[B, S + 2]`."""
    return np.vstack([view.heights.T, view.stock, view.opponent_stock]).T


@cache
def action_masks(stacks: int) -> NDArray[np.bool_]:
    """The legal actions for each value of `pending`, `[S + 1, S + 2]`. Row -1 is for placing."""
    places = np.arange(stacks + 2) < stacks
    return np.array([~places] * stacks + [places])


def check_view(name: str) -> str:
    """`name`, which must be a view that the engine offers."""
    return name if type(name) is str and name in VIEWS else check_choice("view", name, VIEWS)


def as_table(view: View) -> View:
    """`view` without its recall."""
    return view if view.recall is None else replace(view, recall=None)


def recall_of(view: View, name: str) -> Recall:
    """The recall in `view`, which the bot called `name` cannot do without."""
    if view.recall is None:
        raise InputError(f'bot "{name}" was given the table alone; ask for view="recall"')
    return view.recall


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
        if not isinstance(view, GameView | View):
            raise InputError(
                f"item {index} is {shown(view)}, which is not a view; "
                "give View.of a list of GameViews or Views, such as [game.view()]"
            )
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
