"""Anderson acceleration (also called Anderson mixing) of the fixed-point iteration x = g(x).

Write f = g(x) - x for the change that g makes to a guess. A plain step with damping β goes to
x + β f. Anderson's method remembers how the last m steps differed from one another: Δf for the
changes, and Δ(x + β f) for the plain steps. If g were linear, any combination of those guesses
would have the same combination of their changes. So it solves the least-squares problem

    γ = argmin |f - Σ γ[i] Δf[i]|

and takes the plain step from the combination that would change least:

    next x = x + β f - Σ γ[i] Δ(x + β f)[i]

The Bellman equations are only piecewise linear, so this can stall. A safeguard then falls back on
plain steps for a while.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_agents.solver.model import Values

HISTORY = 12
"""m, the number of past steps that are remembered. Each takes two arrays of the size of x."""

_SMALL_ARRAY = 20_000  # With fewer entries than this, memory is no concern and m is larger.
_HISTORY_OF_SMALL_ARRAYS = 40

# This is β. Without damping the values can oscillate for ever, in positions where both players
# would rather give up their turn.
_DAMPING = 0.8


class AndersonAcceleration:
    """Proposes guesses at a fixed point, which is an array of values `[rows, columns]`."""

    def __init__(self, first_guess: Values) -> None:
        history = _HISTORY_OF_SMALL_ARRAYS if first_guess.size < _SMALL_ARRAY else HISTORY
        self._history = history
        self._safeguard = _StallSafeguard(history)
        self._previous: tuple[Values, Values] | None = None  # The last plain step and change.

        # These are ring buffers. A slot that is still zero gets a weight of zero.
        self._step_differences = np.zeros((history, *first_guess.shape), first_guess.dtype)
        self._change_differences = np.zeros_like(self._step_differences)
        self._num_differences = 0
        # The Gram matrix holds the dot product of every two differences of changes.
        self._gram = np.zeros((history, history))

    def next_guess(self, guess: Values, change: Values) -> Values:
        """Return the next guess, given that the function moves `guess` by `change`."""
        plain_step = guess + _DAMPING * change
        self._remember(plain_step, change)
        if not self._safeguard.allows_acceleration(residual=float(abs(change).max())):
            return plain_step
        weights = self._least_squares_weights(change).astype(guess.dtype)
        accelerated: Values = plain_step - np.einsum("m,mrc->rc", weights, self._step_differences)
        return accelerated.clip(-1, 1, out=accelerated)

    def _remember(self, plain_step: Values, change: Values) -> None:
        """Store how this step differs from the previous one, in place of the oldest difference."""
        if self._previous is not None:
            previous_step, previous_change = self._previous
            slot = self._num_differences % self._history
            self._num_differences += 1
            np.subtract(plain_step, previous_step, out=self._step_differences[slot])
            np.subtract(change, previous_change, out=self._change_differences[slot])
            products = self._dot_with_differences(self._change_differences[slot])
            self._gram[slot, :] = products
            self._gram[:, slot] = products
        self._previous = (plain_step, change)

    def _least_squares_weights(self, change: Values) -> NDArray[np.float64]:
        """Find γ, `[m]`, by the normal equations.

        The differences shrink by orders of magnitude and are nearly parallel. So they are scaled to
        unit length, and a small ridge term keeps the system well conditioned.
        """
        norms = np.sqrt(self._gram.diagonal()) + 1e-150  # An unused slot must not divide by zero.
        ridge = 1e-7 if change.dtype == np.float32 else 1e-12
        matrix = self._gram / norms / norms[:, None] + ridge * np.eye(self._history)
        right_side = self._dot_with_differences(change) / norms
        weights: NDArray[np.float64] = np.linalg.solve(matrix, right_side) / norms
        return weights

    def _dot_with_differences(self, array: Values) -> NDArray[np.float64]:
        """The dot product of `array` with each Δf, `[m]`."""
        # This avoids BLAS, whose sums depend on how many threads it has.
        by_row = np.einsum("mrc,rc->mr", self._change_differences, array)
        products: NDArray[np.float64] = by_row.sum(axis=1, dtype=np.float64)
        return products


class _StallSafeguard:
    """Switches to plain steps, which cannot stall, when acceleration stops making progress.

    Acceleration has stalled if the residual has not halved in 2m steps. The first stall is followed
    by m plain steps, and each later one by twice as many as the last.
    """

    def __init__(self, history: int) -> None:
        self._patience = 2 * history
        self._residual_to_halve = np.inf
        self._steps_without_progress = 0
        self._plain_steps_left = 0
        self._plain_steps_after_stall = history

    def allows_acceleration(self, residual: float) -> bool:
        """Take note of this step's residual, and say whether the step may be accelerated."""
        if self._plain_steps_left > 0:
            self._plain_steps_left -= 1
            return False

        self._steps_without_progress += 1
        if residual < self._residual_to_halve / 2:
            self._residual_to_halve = residual
            self._steps_without_progress = 0
        if self._steps_without_progress > self._patience:
            self._plain_steps_left = self._plain_steps_after_stall
            self._plain_steps_after_stall *= 2
            self._residual_to_halve = np.inf
            self._steps_without_progress = 0
        return True
