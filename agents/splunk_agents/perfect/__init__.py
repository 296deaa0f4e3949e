"""Exact solutions of Splunk with a small real pack: perfect play, and best responses to bots.

Both players know the same cards, so with the recall view Splunk is a game of perfect information
with chance: a card that has not been seen is a chance event at the moment when it is shown. Up to
about twelve cards, all the positions fit in memory. The turn cap is ignored, and endless play
counts as a draw. The moves are those of the compiled position in `search/position/`.

Read the files in this order:

| file | what it explains |
| --- | --- |
| `keys.py` | a position as 16 bytes, and how views become keys and back |
| `outcomes.py` | where each action can lead, and the symmetry between stacks |
| `index.py` | the hash table that numbers the positions |
| `scores.py` | a position's value and its distance from the end, as one exact integer |
| `minimax.py` | the solver |
| `self_play.py` | how often perfect play wins, draws and loses |
| `solved.py` | the finished table, and how it values a view |
| `size.py` | the estimate that refuses a pack which is too large |
| `cache.py` | `perfect_solution`, which solves each rule set once and keeps the table |
| `bot.py` | the bot `perfect` |
| `decision_process.py` | the game against one fixed bot, as a Markov decision process |
| `response.py` | the solution of that process, which is the best response to the bot |
| `response_bot.py` | a best response as a bot, and its file |

Only `size.py`, `cache.py` and the two bots can be imported without loading Numba.
"""
