"""The Numba back end, which plays a batch with compiled loops over its games.

A function marked `@kernel` is compiled and called from Python. One marked `@inlined` is compiled
into the kernels that call it. Neither kind may allocate memory, so Python passes in the arrays for
results and for scratch work. One compilation serves all rules with the same number of stacks.

Start with these modules. Those marked * have a counterpart of the same name in `numpy_backend`.

- `types`: `Options`, and the other types that compiled code uses.
- `moves` *: the rules, for one game at a time.
- `stepping`: the loop that plays a batch of actions.
- `backend` *: `NumbaBackend`, which calls the kernels from Python.

Each of the others does one job:

- `deals`: the random numbers that deal the cards.
- `queries` *: the table view, the check of actions, and the count of right calls.
- `recall` *: the recall view and its observation.
- `threads`: sharing one step among several threads.
- `sampling`: a faster way to deal the games of `BatchEngine.from_view`.
- `threshold`: a faster way to play the `Threshold` bots.
- `shuffling`: shuffling stocks in mid-game, for an experiment.
"""

from splunk_env.engine.numba_backend.backend import NumbaBackend

__all__ = ["NumbaBackend"]
