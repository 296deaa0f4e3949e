"""Anderson's mixing: a damped step, from the blend of recent guesses that would change least."""

import numpy as np

from splunk_agents.solver.model import Chances, Values

HISTORY = 12
"""How many past steps are blended, unless the arrays are small enough to keep more."""

# A whole step can swing to and fro for ever, when both players would rather give up their turn.
_DAMPING = 0.8
_SMALL, _LONG_HISTORY = 20_000, 40


class Mixer:
    """Proposes guesses at the fixed point of a function on arrays shaped like `like`, `[R, W]`."""

    def __init__(self, like: Values) -> None:
        self._history = _LONG_HISTORY if like.size < _SMALL else HISTORY
        self._steps = np.zeros((self._history, *like.shape), like.dtype)
        self._changes = np.zeros_like(self._steps)
        self._products = np.zeros((self._history, self._history))
        self._last: tuple[Values, Values] | None = None
        self._count = self._stalled = self._plain = 0
        self._least, self._next_plain = np.inf, self._history

    def step(self, guess: Values, change: Values) -> Values:
        """The next guess, given that the function moves `guess` by `change`."""
        damped = guess + _DAMPING * change
        self._remember(damped, change)
        if not self._should_blend(float(abs(change).max())):
            return damped
        scales = np.sqrt(self._products.diagonal()) + 1e-150
        ridge = 1e-7 if guess.dtype == np.float32 else 1e-12
        cosines = self._products / scales / scales[:, None] + ridge * np.eye(self._history)
        blend = np.linalg.solve(cosines, self._dots(change) / scales) / scales
        mixed: Values = damped - np.einsum("m,mrw->rw", blend.astype(guess.dtype), self._steps)
        return mixed.clip(-1, 1, out=mixed)

    def _remember(self, damped: Values, change: Values) -> None:
        last, self._last = self._last, (damped, change)
        if last is not None:
            slot, self._count = self._count % self._history, self._count + 1
            np.subtract(damped, last[0], out=self._steps[slot])
            np.subtract(change, last[1], out=self._changes[slot])
            self._products[slot] = self._products[:, slot] = self._dots(self._changes[slot])

    def _should_blend(self, residual: float) -> bool:
        """Blending can stall and plain steps cannot, so each stall is followed by more of those."""
        if self._plain:
            self._plain -= 1
            return False
        self._stalled += 1
        if residual < self._least / 2:
            self._least, self._stalled = residual, 0
        if self._stalled > 2 * self._history:
            self._plain, self._next_plain = self._next_plain, 2 * self._next_plain
            self._least, self._stalled = np.inf, 0
        return True

    def _dots(self, change: Values) -> Chances:
        # Not BLAS, whose sums depend on how many threads it has.
        dots: Chances = np.einsum("mrw,rw->mr", self._changes, change).sum(1, float)
        return dots
