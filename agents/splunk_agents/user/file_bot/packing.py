"""Views and news as tuples of plain values, which is how they travel to a host.

A job sends a request for every move, often about just a few games. Pickling NumPy arrays, or any
instance of a class, would then take several times as long as the bot's decisions.
"""

from collections.abc import Iterable
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.user.file_bot.programs import News
from splunk_env.events import Events
from splunk_env.recall import Recall
from splunk_env.rules import Rules
from splunk_env.view import GameView, Ints, View

_INT32_BYTES = 4

PackedArrays = list[tuple[tuple[int, ...], str, bytearray]]
"""The shape, dtype and contents of each of some arrays."""

PackedView = tuple[bytearray, PackedArrays | None]
"""The contents of a view's `to_columns`, and the arrays of its recall if it has one."""


def pack_view(columns: Ints, recall: Recall | None) -> PackedView:
    """Pack the view that `View.from_columns` would make of these arguments."""
    packed_recall = None if recall is None else _pack(vars(recall).values())
    return bytearray(columns), packed_recall


def unpack_view(packed: PackedView, rules: Rules) -> View:
    """The view, with arrays that the bot is free to overwrite."""
    table, packed_recall = packed
    recall = None if packed_recall is None else Recall(*_unpack(packed_recall))
    columns = np.frombuffer(table, np.int32).reshape(_table_rows(rules.stacks), -1)
    return View.from_columns(columns, rules, recall)


def unpack_games(packed: PackedView, rules: Rules) -> Iterable[GameView]:
    """The games in `unpack_view(packed, rules)`. A table view needs no arrays on the way."""
    table, packed_recall = packed
    if packed_recall is not None:
        return unpack_view(packed, rules)
    stacks = rules.stacks
    num_rows = _table_rows(stacks)
    num_games = len(table) // (num_rows * _INT32_BYTES)
    rows: list[Any] = memoryview(table).cast("i", (num_rows, num_games)).tolist()
    totals = zip(*rows[:stacks], strict=True)
    tops = zip(*rows[stacks : 2 * stacks], strict=True)
    heights = zip(*rows[2 * stacks : 3 * stacks], strict=True)
    return map(GameView, totals, tops, heights, *rows[3 * stacks :], repeat(rules))


def pack_news(news: News) -> PackedArrays:
    return _pack([news.slots, news.ended, *news.events])


def unpack_news(packed: PackedArrays) -> News:
    slots, ended, *event_fields = _unpack(packed)
    return News(slots, Events(*event_fields), ended)


def _table_rows(stacks: int) -> int:
    """How many rows the array of `View.from_columns` has. That method lists them."""
    return 3 * stacks + 4


def _pack(arrays: Iterable[NDArray[Any]]) -> PackedArrays:
    return [(array.shape, array.dtype.str, bytearray(array.tobytes())) for array in arrays]


def _unpack(packed: PackedArrays) -> list[NDArray[Any]]:
    return [np.ndarray(shape, dtype, contents) for shape, dtype, contents in packed]
