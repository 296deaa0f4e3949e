"""`NumbaBackend`, which allocates the kernels' arrays and calls them."""

from functools import cache, partial
from typing import Any, Self

import numpy as np

from splunk_env.cards import FACE_POINTS
from splunk_env.engine.backend import CallCounts
from splunk_env.engine.numba_backend import queries, recall, sampling, stepping, threads, threshold
from splunk_env.engine.numba_backend.recall import LINE_PADDING, Lines
from splunk_env.engine.numba_backend.types import Options
from splunk_env.engine.state import State
from splunk_env.observation import Floats
from splunk_env.recall import UNSEEN, VALUES, Recall, pack_counts
from splunk_env.rules import Rules
from splunk_env.sampling import faces_by_value
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import Direct
from splunk_env.view import Ints, View

_MODELLED_RULES = (
    "bases",
    "caller",
    "after_call",
    "jokers",
    "stacks",
    "limit",
    "deck",
    "draws",
    "max_turns",
)

_MIN_GAMES_PER_THREAD = 4096
"""Waking a thread costs about as much as playing this many games."""

# Numba takes several microseconds to work out the type of a `State`, and `Direct` skips that. Its
# first argument is a key that stands for the types of all the others. The key is the number of
# stacks, together with whether any optional argument is `None`. For that to be enough, every array
# must be contiguous and have the expected dtype, which `_as_indices` and `_as_bytes` ensure.
_start = Direct(stepping.start)
_step = Direct(stepping.step)
_step_as_thread = Direct(threads.step_as_thread)
_count_right_calls = Direct(queries.count_right_calls)
_write_lines = Direct(recall.write_lines)
_write_recall = Direct(recall.write_recall)
_write_observations = Direct(recall.write_observations)
_write_threshold_actions = Direct(threshold.write_actions)
_play_threshold_games = Direct(threshold.play_games)
_deal_samples = Direct(sampling.deal_samples)


class NumbaBackend:
    """Implements `Backend`, which documents the methods.

    Stored pickles depend on the names of the attributes.
    """

    def __init__(self, rules: Rules, seed: int, auto_reset: bool, threads: int) -> None:
        rules.check_modelled("the Numba back end", _MODELLED_RULES)
        self._options = Options.of(rules, seed, auto_reset)
        self._threads = threads

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        if "_queues" in attributes:  # The first release stored a queue for each thread.
            attributes["_threads"] = len(attributes.pop("_queues"))
        vars(self).update(attributes)

    def start(self, state: State, games: Indices) -> None:
        options = self._options
        _start(len(options.stacks), state, options, _as_indices(games))

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        num_stacks = len(self._options.stacks)
        return queries.any_illegal(state.pending, state.outcome, games, actions, num_stacks)

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        options = self._options
        if games is not None:
            games = _as_indices(games)
        actions = _as_bytes(actions)
        key = (len(options.stacks), games is None)

        num_threads = min(self._threads, len(actions) // _MIN_GAMES_PER_THREAD)
        if num_threads <= 1:
            _step(key, state, options, games, actions, 0, len(actions))
            return

        counters = np.zeros(num_threads + 1, np.int64)
        arguments = (state, options, games, actions, counters)
        # The kernel is compiled or loaded here, before any helper needs it.
        compiled = _step_as_thread.entry(key, (*arguments, 0))
        threads.run_on_threads(partial(compiled, *arguments), num_threads)

    def right_calls(self, state: State, games: Indices) -> int:
        options = self._options
        return int(_count_right_calls(len(options.stacks), state, options, _as_indices(games)))

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        options = self._options
        columns = np.empty((3 * len(options.stacks) + 4, len(games)), np.int32)
        queries.write_view(
            state.piles, state.pending, state.turns, options.max_turns, games, seats, columns
        )
        return columns

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        options = self._options
        num_stacks = len(options.stacks)
        pack_size = len(options.pack)
        lines = self._lines(state, games, seats)
        stock = np.empty((len(games), pack_size), np.int8)
        opponent_stock = np.empty((len(games), pack_size), np.int8)
        stacks = np.empty((len(games), num_stacks, pack_size), np.int8)
        _write_recall(
            num_stacks, state, options, lines, stock.ravel(), opponent_stock.ravel(), stacks.ravel()
        )
        return Recall(stock, opponent_stock, stacks, lines.unseen)

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        options = self._options
        lines = self._lines(state, games, seats)
        fractions = _pack_fractions(len(options.pack))
        _write_observations(len(options.stacks), state, options, lines, fractions, out.ravel())

    def resized(self, num_games: int) -> Self:
        return self  # Nothing here depends on the size of the batch.

    def threshold_actions(self, state: State, games: Indices, threshold: int) -> Bytes:
        options = self._options
        games = _as_indices(games)
        actions = np.empty(len(games), np.int8)
        _write_threshold_actions(len(options.stacks), state, options, games, threshold, actions)
        return actions

    def play_thresholds(
        self, state: State, games: Indices, thresholds: Indices, calls: CallCounts | None
    ) -> Indices:
        options = self._options
        games = games.astype(np.intp)  # The kernel reorders this copy.
        actions = np.empty(len(games), np.int8)
        key = (len(options.stacks), calls is None)
        unfinished = _play_threshold_games(key, state, options, games, thresholds, actions, calls)
        return games[:unfinished]

    def deal_samples(self, state: State, view: View) -> bool:
        rules = view.rules
        if view.recall is None or rules.draws == "independent":
            return False
        piles = (view.recall.stock, view.recall.opponent_stock, view.recall.stacks)
        arrays = sampling.ViewArrays(view.to_columns(), *piles, view.recall.unseen)
        pack = sampling.Pack(np.array(pack_counts(rules)), faces_by_value(rules))
        scratch = sampling.Scratch(
            holes=np.empty(len(rules.pack), np.int32),
            pool=np.empty(len(rules.pack), np.int32),
            known_counts=np.empty(VALUES, np.int32),
        )
        num_known = _deal_samples(rules.stacks, state, self._options, arrays, pack, scratch)

        # The kernel stops at the end of each pile. If the view lists more cards than the kernel
        # found, then some lie past the end of a pile, and the view is impossible.
        num_listed = sum(np.count_nonzero(pile != UNSEEN) for pile in piles)
        return bool(num_known == num_listed)

    def _lines(self, state: State, games: Indices, seats: Bytes) -> Lines:
        """Run the first pass of the recall view."""
        options = self._options
        faces = np.empty(len(games) * len(options.pack) + LINE_PADDING, np.int8)
        unseen = np.empty((len(games), VALUES), np.int32)
        lines = Lines(_as_indices(games), _as_bytes(seats), faces, unseen)
        if options.independent:  # No card is ever known, and the whole pack is always unseen.
            faces[:] = UNSEEN
            unseen[:] = np.bincount(FACE_POINTS[options.pack], minlength=VALUES)
        else:
            _write_lines(len(options.stacks), state, options, lines)
        return lines


@cache
def _pack_fractions(pack_size: int) -> Floats:
    """Return `[N + 1]`, in which entry k is k / N."""
    return np.arange(pack_size + 1, dtype=np.float32) / np.float32(pack_size)


def _as_indices(games: Indices) -> Indices:
    return np.ascontiguousarray(games, np.intp)


def _as_bytes(values: Bytes) -> Bytes:
    return np.ascontiguousarray(values, np.int8)
