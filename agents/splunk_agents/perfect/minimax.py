"""The solver: minimax with chance nodes, by value iteration in layers.

It works in two passes:

1. A breadth-first search lists every position that can be reached. Only the positions at the start
   of a turn are kept, and only one of each set that differs by the order of the stacks. A call or a
   pass is scored when it is needed, by looking one step ahead.
2. The positions are solved in *layers*, by their number of unseen cards, starting from none. A card
   that has been seen is never forgotten, so a move that shows a new card leads to a layer that is
   already solved. Such a move is an *exit* with a known score, and so is a move that ends the game.

No other move involves chance, so a layer is a deterministic game on a graph with cycles. All its
scores start at 0, which is the score of endless play. Value iteration then spreads the exits'
scores backwards, so a margin leaves 0 only if one player can force the game to an exit. The scores
are integers, and the iteration stops when a sweep changes none of them. The result is exact.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.index import MISSING, Numbers, PositionIndex
from splunk_agents.perfect.keys import Keys, count_deals, count_unknown
from splunk_agents.perfect.outcomes import Outcomes, canonical, outcomes_of
from splunk_agents.perfect.scores import (
    ILLEGAL,
    Scores,
    chance_scores,
    one_turn_longer,
    score_of,
)
from splunk_agents.perfect.size import check_room
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.progress import Progress
from splunk_env.view import PLACING

_BATCH = 2**13  # A batch's outcomes fit in the processor's cache, and Ctrl-C acts between batches.
_CALL, _PASS = 0, 1
_IN_THIS_SWEEP, _IN_LAST_SWEEP = 2, 1  # When a score changed. An older change is 0.


class Unsolved(Exception):
    """The table lacks a position that is needed."""


@dataclass(frozen=True)
class Table:
    """The scores of the positions at the start of a turn.

    Attributes:
        rules: The rules of the game.
        index: The positions, by their canonical keys.
        scores: The placer's score in each position, by its number. If the index is longer, its last
            positions are not solved yet.
    """

    rules: Rules
    index: PositionIndex
    scores: Scores

    def action_scores(self, keys: Keys) -> Scores:
        """Return the score of each action for whoever acts, `[B, S + 2]`, or `ILLEGAL`.

        Raises:
            Unsolved: If a position that can follow is not in the table.
        """
        scores = np.full((len(keys), self.rules.num_actions), ILLEGAL)
        parents, actions, legal_scores = self.score_actions(outcomes_of(keys, self.rules), keys)
        scores[parents, actions] = legal_scores
        return scores

    def score_actions(
        self, outcomes: Outcomes, keys: Keys
    ) -> tuple[NDArray[np.intp], Bytes, Scores]:
        """Return the parent, the action and the score of each action in some outcomes of `keys`."""
        children = outcomes.child
        is_over = outcomes.result != 0
        starts_turn = ~is_over & (children["pending"] == PLACING)
        awaits_call = ~is_over & ~starts_turn

        scores = np.zeros(len(children), np.int64)
        scores[starts_turn] = self._turn_scores(children.compress(starts_turn))
        if awaits_call.any():
            scores[awaits_call] = self.action_scores(children.compress(awaits_call)).max(axis=1)
        scores *= _signs(outcomes, keys)
        final_deals = count_deals(children.compress(is_over), self.rules)
        scores[is_over] = score_of(outcomes.result[is_over] * final_deals)

        first_rows = outcomes.first_rows()
        action_scores = chance_scores(scores, first_rows)
        return outcomes.parent[first_rows], outcomes.action[first_rows], action_scores

    def numbers_of(self, keys: Keys) -> Numbers:
        """Return the numbers of positions at the start of a turn, or raise `Unsolved`."""
        numbers = self.index.find(canonical(keys, self.rules))
        if np.any((numbers == MISSING) | (numbers >= len(self.scores))):
            raise Unsolved
        return numbers

    def _turn_scores(self, keys: Keys) -> Scores:
        """Return the placer's score in each of `keys`, counting the turn that starts there too."""
        scores = self.scores[self.numbers_of(keys)]
        longer: Scores = scores - np.sign(scores)  # This is `one_turn_longer`, for an array.
        return longer


class _Turns(NamedTuple):
    """Every way to play a turn in some of a layer's positions.

    The arrays are `[positions, S, 2]`: the placer chooses a stack, and the caller chooses `_CALL`
    or `_PASS`. If the placement is itself an exit, both choices have its score.

    Attributes:
        targets: The number of the next position, which is in the same layer, or `MISSING` at an
            exit.
        signs: 1 if the caller places in the next position, and -1 if the other player does.
        exit_scores: The caller's score at an exit.
    """

    targets: Numbers
    signs: Bytes
    exit_scores: Scores


def empty_table(rules: Rules) -> Table:
    return Table(rules, PositionIndex(), np.zeros(0, np.int64))


def extended(table: Table, roots: Keys, progress: bool) -> Table:
    """Return `table` with every position that can follow `roots`. Only the new ones are solved."""
    first_new = len(table.scores)
    _explore(table, roots, progress)
    new_count = len(table.index) - first_new
    table = replace(table, scores=np.pad(table.scores, (0, new_count)))

    unknown_counts = count_unknown(table.index.keys[first_new:])
    solved_count = 0
    with Progress("solve", new_count, "positions", progress) as bar:
        for unknown_count in np.unique(unknown_counts):
            layer = first_new + np.flatnonzero(unknown_counts == unknown_count)
            batches = []
            for start in range(0, len(layer), _BATCH):
                numbers = layer[start : start + _BATCH]
                batches.append((numbers, _turns_of(table.index.keys.take(numbers), table)))
                solved_count += len(numbers)
                bar.update(solved_count)
            _iterate(batches, table)
    return table


def _explore(table: Table, roots: Keys, progress: bool) -> None:
    """Add every position at the start of a turn that can follow `roots` to the table's index."""
    rules = table.rules
    index = table.index
    starts_turn = roots["pending"] == PLACING
    index.add(canonical(roots.compress(starts_turn), rules))
    after_calls = outcomes_of(roots.compress(~starts_turn), rules).unfinished_children()
    index.add(canonical(after_calls, rules))

    explored = len(table.scores)
    with Progress("explore", None, "positions", progress) as bar:
        while explored < len(index):
            starts = index.keys[explored : explored + _BATCH]
            placed = outcomes_of(starts, rules).unfinished_children()
            next_starts = outcomes_of(placed, rules).unfinished_children()
            index.add(canonical(next_starts, rules))
            explored += len(starts)
            check_room(len(index) - len(table.scores), rules)
            bar.update(len(index))


def _turns_of(starts: Keys, table: Table) -> _Turns:
    """List the turns from `starts`, which are all in the lowest layer that is not solved yet."""
    rules = table.rules
    shape = (len(starts), rules.stacks, 2)
    turns = _Turns(
        targets=np.full(shape, MISSING, np.int32),
        signs=np.zeros(shape, np.int8),
        exit_scores=np.zeros(shape, np.int64),
    )

    # The placements that leave the layer.
    placements = outcomes_of(starts, rules)
    is_exit = _is_exit(placements)
    rows, stacks, placers_scores = table.score_actions(placements.select(is_exit), starts)
    turns.exit_scores[rows, stacks] = _callers_sign(rules) * placers_scores[:, None]

    # After any other placement, the calls and passes that leave the layer.
    placed = placements.select(~is_exit)
    answers = outcomes_of(placed.child, rules)
    is_exit = _is_exit(answers)

    def place_in_turns(parents: NDArray[np.intp], actions: Bytes) -> tuple[NDArray[np.intp], ...]:
        choices = np.where(actions == rules.call_action, _CALL, _PASS)
        return placed.parent[parents], placed.action[parents].astype(np.intp), choices

    parents, actions, callers_scores = table.score_actions(answers.select(is_exit), placed.child)
    turns.exit_scores[place_in_turns(parents, actions)] = callers_scores

    # The calls and passes that stay in the layer.
    staying = answers.select(~is_exit)
    places = place_in_turns(staying.parent, staying.action)
    turns.targets[places] = table.numbers_of(staying.child)
    turns.signs[places] = _signs(staying, placed.child)
    return turns


def _iterate(batches: list[tuple[NDArray[np.intp], _Turns]], table: Table) -> None:
    """Sweep a layer until no score changes.

    A large layer takes over a hundred sweeps, and most of them change very few scores. So a sweep
    skips a position unless one that can follow it has changed in this sweep or the one before.
    """
    callers_sign = _callers_sign(table.rules)
    # Every entry starts as changed, so the first sweep skips nothing. That includes an extra entry
    # at the end, which is the one that an exit's target selects, since `MISSING` is -1.
    recency = np.full(len(table.scores) + 1, _IN_LAST_SWEEP, np.int8)
    changes = 1
    while changes > 0:
        changes = 0
        # Scores flow from later positions to earlier ones, so sweeping backwards is quicker.
        for numbers, turns in reversed(batches):
            changes += _sweep(numbers, turns, callers_sign, table.scores, recency)
        recency >>= 1  # This sweep becomes the last one, and the last one is forgotten.


@kernel
def _sweep(
    numbers: NDArray[np.intp], turns: _Turns, callers_sign: int, scores: Scores, recency: Bytes
) -> int:
    """Apply the Bellman equation to the positions `numbers`, in place. Count those that change."""
    changes = 0
    for row in range(len(numbers) - 1, -1, -1):
        if not _leads_to_a_change(turns.targets, row, recency):
            continue
        placers_best = ILLEGAL
        for stack in range(turns.targets.shape[1]):
            callers_best = ILLEGAL
            for choice in range(2):
                score = turns.exit_scores[row, stack, choice]
                target = turns.targets[row, stack, choice]
                if target != MISSING:
                    score = turns.signs[row, stack, choice] * one_turn_longer(scores[target])
                callers_best = max(callers_best, score)
            placers_best = max(placers_best, callers_sign * callers_best)
        if scores[numbers[row]] != placers_best:
            scores[numbers[row]] = placers_best
            recency[numbers[row]] = _IN_THIS_SWEEP
            changes += 1
    return changes


@inlined
def _leads_to_a_change(targets: Numbers, row: int, recency: Bytes) -> bool:
    """Return whether any position that can follow the one in `row` has changed recently."""
    any_recency = 0
    for stack in range(targets.shape[1]):
        any_recency |= recency[targets[row, stack, _CALL]] | recency[targets[row, stack, _PASS]]
    return any_recency != 0


def _is_exit(outcomes: Outcomes) -> Flags:
    is_exit: Flags = outcomes.shows_card | (outcomes.result != 0)
    return is_exit


def _signs(outcomes: Outcomes, keys: Keys) -> Bytes:
    """Return 1 for each outcome in which the same player acts again, and -1 for the others."""
    same_player = outcomes.child["player"] == keys["player"][outcomes.parent]
    return np.where(same_player, np.int8(1), np.int8(-1))


def _callers_sign(rules: Rules) -> int:
    """Return what turns the placer's score into the caller's, and back."""
    return 1 if rules.caller == "placer" else -1
