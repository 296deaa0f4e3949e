"""The batch engine, which plays many games of Splunk at once.

All the games of a batch live in one set of NumPy arrays. `BatchEngine` owns those arrays and
checks what users give it, and one of two interchangeable back ends does the playing. Both back
ends give exactly the results of `splunk_env.Game`, which is the authority on the rules.

Read the package in this order:

1. `state`: the arrays, and how stacks and stocks are stored in them.
2. `batch`: `BatchEngine`, the public interface.
3. `backend`: the protocol that a back end implements.
4. `numba_backend/`: the default back end, which runs compiled loops over the games.
5. `numpy_backend/`: the back end that compiles nothing, and uses whole-array operations.
6. `loading`: how `BatchEngine.from_view` turns views into games.
7. `driver`: `Driver`, the unchecked interface that matches and environments use.
8. `outcomes`: `successors`, which uses a `Driver` to list all that can follow a position.

`kernels` and `numba_moves` hold no code. They exist so that stored pickles load.

Throughout the package, array shapes use B for the number of games in the batch, S for the number
of stacks, N for the number of cards in the pack, and F for the length of an observation. G is the
number of games that one call is about. A *slot* is a row of the batch, and holds one game at a
time.
"""

from splunk_env.engine.batch import BatchEngine, Step, warm_up
from splunk_env.engine.outcomes import successors
from splunk_env.engine.state import bytes_per_game

__all__ = ["BatchEngine", "Step", "bytes_per_game", "successors", "warm_up"]
