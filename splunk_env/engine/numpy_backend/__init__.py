"""The NumPy back end, which plays a batch with whole-array operations and compiles nothing.

It never loops over games. A function finds the games that need some work, and does that work for
all of them at once through arrays of indices.

Read the modules in this order. Those marked * have a counterpart of the same name in
`numba_backend`.

- `flat_state`: `FlatState`, the state seen through arrays that NumPy can index quickly.
- `moves` *: the rules.
- `backend` *: `NumpyBackend`, which splits a batch into chunks and restarts finished games.
- `queries` *: the table view, and the count of right calls.
- `recall` *: the recall view.
"""

from splunk_env.engine.numpy_backend.backend import NumpyBackend

__all__ = ["NumpyBackend"]
