"""The best response to a bot, by value iteration on the decision process.

A value is the responder's expected result: 1 for a win, -1 for a loss and 0 for endless play.

Value iteration must not start from 0 here. After n sweeps it would have the values of a game that
is drawn after n moves. Suppose that the responder can wait, or take a gamble whose win comes at
once and whose loss comes some moves later. They would gamble just before the deadline, so the loss
would never be counted, however large n is. So there are three steps, and each repeats a sweep over
the positions until nothing changes:

1. Find the *safe* positions, from which the responder can make sure of never losing.
2. Start those at 0 and the others at -1, and iterate. The values can only rise, so they are always
   lower bounds, and they converge to the true values. Against a deterministic bot they arrive
   there exactly.
3. Choose among the best actions. One that keeps a positive value may only go round in a circle, so
   the responder takes one from which the game can end soonest.

Against a bot that rarely errs, the responder waits in a cycle of positions until it does. Plain
value iteration would need a sweep for each lap of that wait, so step 2 also finds such cycles, and
sums the geometric series of all their laps at once.
"""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from splunk_agents.perfect.decision_process import LOST, RESPONDER, WON, Process, matchup_with
from splunk_agents.perfect.index import Numbers
from splunk_agents.perfect.keys import Keys
from splunk_env.bots.protocol import Bot
from splunk_env.rules import Rules
from splunk_env.support.arrays import Bytes, Flags
from splunk_env.support.compiling import inlined, kernel
from splunk_env.support.progress import Progress

Values = NDArray[np.float64]
Distances = NDArray[np.int32]

_CONVERGED = 1e-10  # The iteration ends when no value rises by more than this in a sweep.
_TIE = 1e-9  # Values that differ by less than this are equal.
_SWEEPS_BETWEEN_CYCLE_SEARCHES = 10
_FAR = 2**30  # This is longer than any real distance.
_UNVISITED = -1


class Response(NamedTuple):
    """The best response to a bot.

    Attributes:
        scores_by_seat: Its expected score as seat 0 and as seat 1. Endless play counts as a half.
        keys: The positions in which it can have to act against that bot.
        actions: Its action in each of them.
        positions: How many positions there are, with those in which the bot acts.
    """

    scores_by_seat: tuple[float, float]
    keys: Keys
    actions: Bytes
    positions: int


class _Step(NamedTuple):
    """One outcome of a choice."""

    target: int
    probability: float
    value_of_others: float  # The sum of probability times value over the choice's other outcomes.


def best_response(bot: Bot, rules: Rules, progress: bool = True) -> Response:
    """Compute the best response to `bot`, with the recall view and no turn cap."""
    matchup = matchup_with(bot, rules, progress)
    process = matchup.process
    positions = len(matchup.keys)

    is_safe = np.ones(positions + 2, np.bool_)
    is_safe[LOST] = False
    _repeat("find safe positions", lambda: _sweep_safety(process, is_safe), progress)

    values = np.where(is_safe, 0.0, -1.0)
    values[WON] = 1.0
    _repeat("solve", lambda: _raise_values(process, values), progress)

    distances = np.full(positions + 2, _FAR, np.int32)
    distances[WON] = distances[LOST] = 0
    actions = np.zeros(positions, np.int8)
    _repeat("choose moves", lambda: _sweep_actions(process, values, distances, actions), progress)

    as_first, as_second = (1 + values[matchup.openings] @ matchup.opening_probabilities) / 2
    responds = matchup.keys["player"] == RESPONDER
    scores_by_seat = (float(as_first), float(as_second))
    return Response(scores_by_seat, matchup.keys[responds], actions[responds], positions)


def _repeat(title: str, sweep: Callable[[], bool], progress: bool) -> None:
    """Call `sweep` for as long as it says that something changed."""
    with Progress(title, None, "rounds", progress) as bar:
        for rounds in count(1):
            if not sweep():
                return
            bar.update(rounds)


def _raise_values(process: Process, values: Values) -> bool:
    """Run a few sweeps and one search for cycles. Return whether the values may still rise."""
    for _ in range(_SWEEPS_BETWEEN_CYCLE_SEARCHES):
        is_rising = _sweep_values(process, values)
        if not is_rising:
            break
    walks = np.full(len(values) - 2, _UNVISITED, np.int32)
    return _sum_cycles(process, values, walks) or is_rising


# The sweeps run backwards, because results flow from later positions to earlier ones.


@kernel
def _sweep_safety(process: Process, is_safe: Flags) -> bool:
    """Mark each position as unsafe if all its choices can lead to an unsafe one."""
    has_changed = False
    for position in range(len(process.first_choices) - 2, -1, -1):
        if is_safe[position] and not _has_safe_choice(process, position, is_safe):
            is_safe[position] = False
            has_changed = True
    return has_changed


@kernel
def _sweep_values(process: Process, values: Values) -> bool:
    """Apply the Bellman equation to each position, in place."""
    has_changed = False
    for position in range(len(process.first_choices) - 2, -1, -1):
        best = values[position]
        for choice in range(process.first_choices[position], process.first_choices[position + 1]):
            best = max(best, _expected_value(process, choice, values))
        has_changed |= best > values[position] + _CONVERGED
        values[position] = best
    return has_changed


@kernel
def _sum_cycles(process: Process, values: Values, walks: Numbers) -> bool:
    """Raise one value on each cycle of likeliest steps to what staying on the cycle is worth.

    Every position has one likeliest step, so following them from any start leads to the end of the
    game, to an earlier walk, or back onto this walk. `walks` records which start reached each
    position.
    """
    has_changed = False
    for start in range(len(walks)):
        position = start
        while position >= 0 and walks[position] == _UNVISITED:
            walks[position] = start
            position = _likeliest_step(process, position, values).target
        if position >= 0 and walks[position] == start:
            value = _value_of_cycle(process, position, values)
            has_changed |= value > values[position] + _CONVERGED
            values[position] = max(values[position], value)
    return has_changed


@kernel
def _sweep_actions(process: Process, values: Values, distances: Distances, actions: Bytes) -> bool:
    """In each position, take the best choice that has an outcome nearest to the end of the game.

    Where the value is not positive, endless play is good enough, so that counts as an end too.
    """
    has_changed = False
    for position in range(len(process.first_choices) - 2, -1, -1):
        for choice in range(process.first_choices[position], process.first_choices[position + 1]):
            if _expected_value(process, choice, values) < values[position] - _TIE:
                continue
            distance = 0
            if values[position] > _TIE:
                distance = 1 + _least_distance(process, choice, distances)
            if distance < distances[position]:
                distances[position] = distance
                actions[position] = process.actions[choice]
                has_changed = True
    return has_changed


@inlined
def _has_safe_choice(process: Process, position: int, is_safe: Flags) -> bool:
    for choice in range(process.first_choices[position], process.first_choices[position + 1]):
        stays_safe = True
        for outcome in range(process.first_outcomes[choice], process.first_outcomes[choice + 1]):
            stays_safe &= is_safe[process.targets[outcome]]
        if stays_safe:
            return True
    return False


@inlined
def _expected_value(process: Process, choice: int, values: Values) -> float:
    total = 0.0
    for outcome in range(process.first_outcomes[choice], process.first_outcomes[choice + 1]):
        total += process.probabilities[outcome] * values[process.targets[outcome]]
    return total


@inlined
def _value_of_cycle(process: Process, first: int, values: Values) -> float:
    """Return the value of going round the cycle through `first` until chance leaves it."""
    value_of_leaving = 0.0  # This is weighted by the probability of leaving during one lap.
    probability_of_lap = 1.0
    position = first
    while True:
        step = _likeliest_step(process, position, values)
        value_of_leaving += probability_of_lap * step.value_of_others
        probability_of_lap *= step.probability
        position = step.target
        if position == first:
            break
    is_endless = probability_of_lap > 1 - _TIE
    return 0.0 if is_endless else value_of_leaving / (1 - probability_of_lap)


@inlined
def _likeliest_step(process: Process, position: int, values: Values) -> _Step:
    """Return the likeliest outcome of the choice that is best according to `values`."""
    best = process.first_choices[position]
    for choice in range(best + 1, process.first_choices[position + 1]):
        if _expected_value(process, choice, values) > _expected_value(process, best, values):
            best = choice

    likeliest = process.first_outcomes[best]
    for outcome in range(likeliest + 1, process.first_outcomes[best + 1]):
        if process.probabilities[outcome] > process.probabilities[likeliest]:
            likeliest = outcome

    value_of_others = 0.0
    for outcome in range(process.first_outcomes[best], process.first_outcomes[best + 1]):
        if outcome != likeliest:
            value_of_others += process.probabilities[outcome] * values[process.targets[outcome]]
    return _Step(process.targets[likeliest], process.probabilities[likeliest], value_of_others)


@inlined
def _least_distance(process: Process, choice: int, distances: Distances) -> int:
    least = _FAR
    for outcome in range(process.first_outcomes[choice], process.first_outcomes[choice + 1]):
        least = min(least, distances[process.targets[outcome]])
    return least
