"""Splunk with independent draws, solved by value iteration, and the bot that plays the solution.

**The game that is solved is not quite the real one.** In the real game, cards that are picked up
come round again in order, so a position includes the order of both stocks, and there are far too
many positions to list. The solver plays with *independent draws*: every card is a fresh draw from
the whole pack, so a stock is only a count. That is close to the game of two players who remember
no cards. It also ignores the turn cap, and counts endless play as a draw. What remains is a
zero-sum stochastic game with perfect information, whose positions fit in a table. Small packs are
solved exactly. For large ones the table is kept small by cutting down unusually tall stacks.

Read the files in this order:

| file | what it explains |
| --- | --- |
| `model.py` | the simplified game, the kinds of stack, and how tall stacks are cut down |
| `boards.py` | how positions are numbered, which gives each its place in the table |
| `equations.py` | the Bellman equations |
| `sweep.py` | one pass of those equations over every position |
| `iteration.py` | value iteration, which repeats the sweep until it converges |
| `anderson.py` | Anderson acceleration, which makes it converge sooner |
| `solved.py`, `lookup.py` | the finished table, and how it values a real position |
| `cache.py` | `solution`, which solves each rule set once and keeps the table |
| `bot.py` | the `solver` bot |
| `deck_correction.py`, `fitting.py` | how `solver:draws=deck` allows for the real deck |

Inside the solver a *value* is an expected result, from -1 for a certain loss to 1 for a certain
win. The public functions return the *win probability*, (1 + value) / 2, in which a draw counts as
half a win.
"""

from splunk_agents.solver.bot import win_chances
from splunk_agents.solver.cache import solution
from splunk_agents.solver.solved import Solution

__all__ = ["Solution", "solution", "win_chances"]
