"""Value iteration, which finds the fixed point of the Bellman equations in `equations.py`.

Plain value iteration looks one turn further ahead with each sweep, and a game lasts for hundreds
of turns. Two things make this version faster:

1. Only a call takes cards off the table, so between two calls no position can repeat. Given the
   values just after a call, `won`, one sweep by backward induction yields all other values, and
   with them a better `won`. So each sweep looks a whole call further ahead, and the only unknown
   is the small table `won`. We seek the fixed point `won = sweep(won)`.
2. The next guess at that fixed point is extrapolated from the last few, by Anderson acceleration.

The game has no discount, so the equations can have many solutions where both players can stall
for ever. For an exact model, `_remove_stalemate_values` picks the one in which that is a draw.
"""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor

import loky
import numpy as np

from splunk_agents.solver.anderson import AndersonAcceleration
from splunk_agents.solver.model import Model, Values
from splunk_agents.solver.solved import Solution
from splunk_agents.solver.sweep import Sweep

# The residual is the greatest change that a sweep makes to a win probability.
_EXACT_TOLERANCE = 1e-13
_APPROXIMATE_TOLERANCE = 1e-6
_INITIAL_RESIDUAL = 0.5  # The first guess, a value of 0, is a win probability of 0.5 everywhere.
_MAX_SWEEPS = 20_000  # A preset takes fewer than a hundred.

# These control the removal of stalemate values, and are in units of value.
_TRIAL_SHRINKAGE = 1e-8
_SHRINKAGES = [0.5**power for power in range(2, 32)]
_MAX_ROUNDS_PER_SHRINKAGE = 8


def iterate(model: Model, threads: int | None, report: Callable[[int], None]) -> Solution:
    """Solve `model` by value iteration.

    Args:
        model: The game to solve.
        threads: How many threads to use, or `None` for one on each core. They change no result.
        report: Is told after every sweep what percentage of the work is done.
    """
    threads = threads or loky.cpu_count()
    tolerance = _EXACT_TOLERANCE if model.exact else _APPROXIMATE_TOLERANCE
    sweep = Sweep(model, threads)

    with ThreadPoolExecutor(threads) as pool:
        iteration = _Iteration(sweep, pool, tolerance, report)
        all_drawn = np.zeros((model.num_rests, model.row_length), model.dtype)
        won = iteration.converge(all_drawn, tolerance)
        if model.exact and iteration.residual <= tolerance:
            won = _remove_stalemate_values(won, iteration)

    if iteration.residual > tolerance:
        warnings.warn(
            f"the solver's values are still moving by {iteration.residual:.1e}", stacklevel=2
        )
    return Solution(
        model=model,
        joined=np.concatenate(sweep.boards.joined),
        waiting=sweep.waiting,
        won=won,
        first_player_value=sweep.first_player_value(),
        residual=iteration.residual,
        sweeps=iteration.num_sweeps,
    )


class _Iteration:
    """Repeats a sweep, and keeps count of the sweeps and the latest residual across restarts."""

    def __init__(
        self, sweep: Sweep, pool: Executor, final_tolerance: float, report: Callable[[int], None]
    ) -> None:
        self.num_sweeps = 0
        self.residual = _INITIAL_RESIDUAL
        self._least_residual = _INITIAL_RESIDUAL
        self._sweep = sweep
        self._pool = pool
        self._final_tolerance = final_tolerance
        self._report = report

    def converge(self, won: Values, tolerance: float) -> Values:
        """Iterate from the guess `won`, `[rests, row]`, to a residual within `tolerance`."""
        acceleration = AndersonAcceleration(won)
        while True:
            swept = self._sweep(won, self._pool)
            change = swept - won
            self.num_sweeps += 1
            self.residual = float(abs(change).max()) / 2  # A probability moves by half of a value.
            self._report_progress()
            if self.residual <= tolerance or self.num_sweeps >= _MAX_SWEEPS:
                return swept
            won = acceleration.next_guess(won, change)

    def _report_progress(self) -> None:
        """The residual falls about geometrically, so progress is measured on a log scale."""
        self._least_residual = min(self._least_residual, self.residual)
        reached = max(self._least_residual, self._final_tolerance)
        done = math.log(reached / _INITIAL_RESIDUAL)
        needed = math.log(self._final_tolerance / _INITIAL_RESIDUAL)
        self._report(int(100 * (done / needed)))


def _remove_stalemate_values(won: Values, iteration: _Iteration) -> Values:
    """Go from any fixed point `won` to the one in which endless play is a draw.

    Where both players can go round a cycle of positions, those positions support each other's
    values. The equations then hold for a whole range of values, and iteration keeps whichever it
    finds first. So we shrink every value towards 0 and iterate again. A real advantage grows back,
    but one that only the cycle supported does not. This is repeated with ever smaller shrinkages.
    """
    # In most games the fixed point is unique, and a tiny shrinkage grows back everywhere.
    before = won
    won = _shrink_and_converge(won, _TRIAL_SHRINKAGE, iteration)
    if abs(won - before).max() < _TRIAL_SHRINKAGE / 10:
        return won

    for shrinkage in _SHRINKAGES:
        for _ in range(_MAX_ROUNDS_PER_SHRINKAGE):
            before = won
            won = _shrink_and_converge(won, shrinkage, iteration)
            if abs(won - before).max() < shrinkage / 2:
                break
    return won


def _shrink_and_converge(won: Values, shrinkage: float, iteration: _Iteration) -> Values:
    """Move each value towards 0 by up to `shrinkage`, and iterate to a far smaller tolerance."""
    shrunk = won - won.clip(-shrinkage, shrinkage)
    return iteration.converge(shrunk, tolerance=max(shrinkage / 1e5, _EXACT_TOLERANCE))
