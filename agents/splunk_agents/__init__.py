"""Who plays and who judges: bots by name, users' own policies, and win probabilities.

Start at `names.py`, where `load_bot` turns a name such as `td:depth=2` into a bot. Nothing in this
package imports torch.

| part | what it holds |
| --- | --- |
| `judges/` | the `Judge` protocol, with the solver, `td` and `perfect` as judges |
| `pretrained/`, `trained.py` | the agents that come with the package; a training run as a bot |
| `fallible.py` | the options `forget` and `noise` |
| `solver/` | the game with independent draws, solved by value iteration |
| `perfect/` | small real packs solved exactly: the bot `perfect`, and exact best responses |
| `search/` | the bots `search` and `td`, which look ahead on the real deck |
| `counter.py` | a rule that a person can play by |
| `user/` | users' functions, models and files as bots |
| `caching.py`, `rollouts.py` | results that are computed once; self-play for fitting them |
| `networks/` | saved weights, and the features that they take |
"""

from splunk_agents.judges import win_chances
from splunk_agents.names import load_bot
from splunk_agents.user.functions import bot_from_functions
from splunk_agents.user.policies import bot_from_policy
from splunk_agents.user.value_bot import bot_from_value

__all__ = ["bot_from_functions", "bot_from_policy", "bot_from_value", "load_bot", "win_chances"]
