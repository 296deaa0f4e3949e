"""Value iteration.

Only a call takes cards off the table. So once the values just after a call are known, one sweep
from the fullest boards to the emptiest gives all the others, and with them better values after a
call. Each sweep looks one call further ahead, and only that small table has to be iterated.
"""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

import loky
import numpy as np

from splunk_agents.solver.mixing import Mixer
from splunk_agents.solver.model import Model, Values
from splunk_agents.solver.solved import Solution
from splunk_agents.solver.sweep import Sweep

Settle = Callable[[Values, float], Values]

_EXACT_TOLERANCE = 1e-13
_TOLERANCE = 1e-6
_MOST_SWEEPS = 20_000  # a preset takes under a hundred


def iterate(model: Model, threads: int | None, report: Callable[[int], None]) -> Solution:
    """Solve `model`, telling `report` how many per cent are done. Threads change no result."""
    threads = threads or loky.cpu_count()
    tolerance = _EXACT_TOLERANCE if model.exact else _TOLERANCE
    sweep, residuals = Sweep(model, threads), [0.5]

    def settle(won: Values, within: float) -> Values:
        """Iterate from `won` until no win chance moves by more than `within`."""
        mixer = Mixer(won)
        while True:
            better = sweep(won, pool)
            change = better - won
            residuals.append(float(abs(change).max()) / 2)
            report(int(100 * math.log(2 * max(min(residuals), tolerance), 2 * tolerance)))
            if residuals[-1] <= within or len(residuals) > _MOST_SWEEPS:
                return better
            won = mixer.step(won, change)

    with ThreadPoolExecutor(threads) as pool:
        endless = np.zeros((len(sweep.boards.rest_cards), model.width), model.dtype)
        won = settle(endless, tolerance)
        if model.exact and residuals[-1] <= tolerance:
            won = _without_stalemates(won, settle)
    residual, sweeps = residuals[-1], len(residuals) - 1
    if residual > tolerance:
        warnings.warn(f"the solver's values are still moving by {residual:.1e}", stacklevel=2)
    joined = np.concatenate(sweep.boards.joined)
    return Solution(model, joined, sweep.waiting, won, sweep.opening(), residual, sweeps)


def _without_stalemates(won: Values, settle: Settle) -> Values:
    """The fixed point in which endless play is worth a half.

    Where both players can go round in a circle, the equations hold for a whole range of values,
    and iteration keeps whichever it finds first. So values are moved towards 0, by less each time,
    and iterated again: a real advantage grows back, and one that only circling supports does not.
    """

    def cut(values: Values, by: float) -> Values:
        return settle(values - values.clip(-by, by), max(by / 1e5, _EXACT_TOLERANCE))

    before, won = won, cut(won, 1e-8)
    if abs(won - before).max() < 1e-9:
        return won
    for by in (0.5 ** np.arange(2, 32)).tolist():
        for _ in range(8):
            before, won = won, cut(won, by)
            if abs(won - before).max() < by / 2:
                break
    return won
