"""Running a compiled search on a batch of games, in a way that Ctrl-C can stop.

Python handles a signal only between its own instructions, so it cannot interrupt a kernel. A search
that may take long therefore runs on a second thread while the main thread waits. If the wait is
interrupted, the main thread cancels the search's budget, and the search returns at once.
"""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait

from splunk_env.support.structs import Array, Struct

_QUICK_WORK = 5 * 10**6  # A search of this many nodes takes a fraction of a second.
_MAX_NODES_IN_ONE_TURN = 8 * 11 * 12  # Stacks × values of the card × (values of the base + a pass).
_POLL_SECONDS = 0.1


class Decision(Struct):
    """What a search found in one game."""

    action: int  # This may come from an unfinished iteration, one turn deeper than `value`.
    value: float  # This is for whoever acts, from the deepest search that was completed.
    depth: int  # How many turns that search looked at, including the one under way.
    nodes: int


def search_batch(
    search: Callable[[Array, Array, Array, int, int, Array], None],
    workspaces: Array,
    weights: Array,
    positions: Array,
    max_depth: int,
    max_nodes: int,
    out: Array,
    cost_per_node: int = 1,
) -> None:
    """Call the kernel `search` with the arguments that follow it, and stop it if interrupted.

    Args:
        search: A kernel that searches each position in turn.
        workspaces: The kernel's working memory, `[1]`, which has a field `budget`. It comes in an
            array because Numba takes tens of microseconds to accept a large struct on its own.
        weights: The weights of the kernel's evaluation.
        positions: `[B]` `Position`s.
        max_depth: The most turns to look at.
        max_nodes: The budget for each position.
        out: `[B, ...]`, where the kernel writes its results.
        cost_per_node: How many times slower than usual the evaluation is.
    """

    def run(games: int) -> None:
        search(workspaces, weights, positions[:games], max_depth, max_nodes, out[:games])

    most_work = len(positions) * (int(max_nodes) + _MAX_NODES_IN_ONE_TURN) * cost_per_node
    receives_signals = threading.current_thread() is threading.main_thread()
    if most_work <= _QUICK_WORK or not receives_signals:
        run(len(positions))
        return

    run(0)  # Compile on this thread, where Ctrl-C can interrupt the compiler.
    with ThreadPoolExecutor(max_workers=1) as executor:
        try:
            running = executor.submit(run, len(positions))
            while not running.done():
                wait([running], _POLL_SECONDS)  # On Windows, no signal ends an untimed wait.
        except BaseException:
            workspaces["budget"]["cancelled"] = True
            raise
    running.result()
