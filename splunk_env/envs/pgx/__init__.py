"""Splunk in JAX, as a Pgx environment.

Both players always know the same things, and a state holds only that. A card that has not been
seen has no value yet: its value is drawn, from the cards that remain, by the step that shows it.
So a tree search that steps a state cannot peek at the deal.

| module | what it has |
| --- | --- |
| `position` | the arrays that describe a game, and how cards move between piles. Start here. |
| `moves` | the rules: the deal, placing, calling and passing |
| `observation` | a position as the vector that every environment gives a learner |
| `env` | `Splunk` and `State`, which add Pgx's conventions |
| `svg` | a position as a picture |

Each function handles one game, and `jax.vmap` makes it handle a batch. `Rules` are ordinary Python
values, so an `if` on a rule is decided when the function is compiled.
"""

from importlib.util import find_spec

if find_spec("pgx") is None:
    raise ImportError('this needs JAX and Pgx: pip install "pgx>=2.6,<3"')

from splunk_env.envs.pgx.env import Splunk, State

__all__ = ["Splunk", "State"]
