"""The Numba back end: hands the state to the kernels, on one thread or several."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_env.cards import FACE_POINTS, to_faces
from splunk_env.engine import kernels, numba_sampling, playouts, queries, recalling
from splunk_env.engine.numba_moves import Options
from splunk_env.engine.state import State
from splunk_env.engine.threads import play_together, step_together
from splunk_env.observation import Floats
from splunk_env.recall import UNSEEN, VALUES, Recall, pack_counts
from splunk_env.rules import LARGEST_PACK, Rules
from splunk_env.sampling import faces_by_value
from splunk_env.support.arrays import Bytes, Indices
from splunk_env.support.compiling import Direct
from splunk_env.view import Ints, View

_MODELLED = "bases caller after_call jokers stacks limit deck draws max_turns"

_LEAST_SHARE = 4096
"""Waking a thread costs about as much as playing this many games."""

_start, _threshold = Direct(kernels.start), Direct(queries.threshold)
_right_calls, _line_up = Direct(queries.right_calls), Direct(recalling.line_up)
_observe, _fill = Direct(recalling.observe), Direct(recalling.fill)
_sample, _play_thresholds = Direct(numba_sampling.sample), Direct(playouts.play_thresholds)
_step, _step_together = Direct(kernels.step), Direct(step_together)


class NumbaBackend:
    """See `Backend`. The kernels release the GIL, so plain threads run them in parallel."""

    def __init__(self, rules: Rules, seed: int, auto_reset: bool, threads: int) -> None:
        rules.check_modelled("the Numba back end", _MODELLED.split())
        self._options = Options(
            stacks=tuple(range(rules.stacks)),
            pack=to_faces(rules.pack).copy(),
            limit=rules.limit,
            max_turns=rules.max_turns,
            bases_down=rules.bases == "down",
            opponent_calls=rules.caller == "opponent",
            new_base=rules.after_call == "new_base",
            independent=rules.draws == "independent",
            auto_reset=auto_reset,
            seed=np.uint64(seed),
        )
        self._threads = threads

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_queues" in state:  # an older pickle, with scratch for each thread
            state["_threads"] = len(state.pop("_queues"))
        vars(self).update(state)

    def start(self, state: State, games: Indices) -> None:
        _start(len(self._options.stacks), state, self._options, _plain(games))

    def threshold(self, state: State, games: Indices, at: int) -> Bytes:
        actions = np.empty(len(games), np.int8)
        _threshold(len(self._options.stacks), state, self._options, _plain(games), at, actions)
        return actions

    def play_thresholds(
        self, state: State, games: Indices, ats: Indices, calls: NDArray[np.int64] | None
    ) -> Indices:
        games, actions = games.astype(np.intp), np.empty(len(games), np.int8)
        kind = len(self._options.stacks), calls is None
        return games[: _play_thresholds(kind, state, self._options, games, ats, actions, calls)]

    def any_illegal(self, state: State, games: Indices | None, actions: Bytes) -> bool:
        stacks = len(self._options.stacks)
        return queries.any_illegal(state.pending, state.outcome, games, actions, stacks)

    def step(self, state: State, games: Indices | None, actions: Bytes) -> None:
        games, actions = None if games is None else _plain(games), _plain(actions, np.int8)
        count, kind = len(actions), (len(self._options.stacks), games is None)
        shares = min(self._threads, count // _LEAST_SHARE)
        if shares <= 1:
            _step(kind, state, self._options, games, actions, 0, count)
            return

        arguments = state, self._options, games, actions, np.zeros(shares + 1, np.int64)
        play_together(partial(_step_together.entry(kind, (*arguments, 0)), *arguments), shares)

    def right_calls(self, state: State, games: Indices) -> int:
        return int(_right_calls(len(self._options.stacks), state, self._options, _plain(games)))

    def view(self, state: State, games: Indices, seats: Bytes) -> Ints:
        columns = np.empty((3 * len(self._options.stacks) + 4, len(games)), np.int32)
        max_turns = self._options.max_turns
        queries.view(state.piles, state.pending, state.turns, max_turns, games, seats, columns)
        return columns

    def recall(self, state: State, games: Indices, seats: Bytes) -> Recall:
        stacks, size = len(self._options.stacks), len(self._options.pack)
        *lined_up, unseen = self._line_up(state, games, seats)
        stock, opponent_stock = np.empty((2, len(games), size), np.int8)
        laid = np.empty((len(games), stacks, size), np.int8)
        _fill(stacks, *lined_up, (stock.ravel(), opponent_stock.ravel(), laid.ravel()))
        return Recall(stock, opponent_stock, laid, unseen)

    def observe_recall(self, state: State, games: Indices, seats: Bytes, out: Floats) -> None:
        size, lined_up = len(self._options.pack), self._line_up(state, games, seats)
        shares = np.arange(size + 1, dtype=np.float32) / np.float32(size)
        _observe(len(self._options.stacks), *lined_up, shares, out.ravel())

    def sample(self, state: State, view: View) -> bool:
        rules, recall = view.rules, view.recall
        if recall is None or rules.draws == "independent":
            return False
        piles = recall.stock, recall.opponent_stock, recall.stacks
        listed, pack = (
            (*piles, recall.unseen),
            (np.array(pack_counts(rules)), faces_by_value(rules)),
        )
        table, scratch = view.to_columns(), np.empty((3, LARGEST_PACK), np.int32)
        known = _sample(rules.stacks, state, self._options, table, listed, pack, scratch)
        # The kernel does not look past a pile's last card, where nothing may be listed.
        return bool(known == sum(np.count_nonzero(pile != UNSEEN) for pile in piles))

    def for_games(self, games: int) -> Self:
        return self

    def _line_up(self, state: State, games: Indices, seats: Bytes) -> tuple[Any, ...]:
        """The arguments of `recalling.line_up`, once it has run."""
        options = self._options
        lines = np.empty(len(games) * len(options.pack) + recalling.SLACK, np.int8)
        unseen = np.empty((len(games), VALUES), np.int32)
        arguments = state, options, _plain(games), _plain(seats, np.int8), lines, unseen
        if options.independent:
            lines[:], unseen[:] = UNSEEN, np.bincount(FACE_POINTS[options.pack], minlength=VALUES)
        else:
            _line_up(len(options.stacks), *arguments)
        return arguments


def _plain(array: NDArray[Any], dtype: type = np.intp) -> NDArray[Any]:
    return np.ascontiguousarray(array, dtype)
