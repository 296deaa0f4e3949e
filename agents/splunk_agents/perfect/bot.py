"""The bot `perfect`, which plays minimax on a small pack."""

from dataclasses import dataclass

import numpy as np

from splunk_agents.perfect.cache import VERSION, check_solvable, perfect_solution
from splunk_env.bots.names import bot_options
from splunk_env.bots.protocol import Actions, digest
from splunk_env.rules import Rules
from splunk_env.support.errors import located
from splunk_env.view import View, recall_of


@dataclass(frozen=True)
class Perfect:
    """Plays a move of the best value, and ignores the turn cap. It is deterministic.

    Among moves of equal value, it takes the shortest way when it is ahead, so it never circles in a
    won position. When it is behind, it takes the longest.

    The bot holds no table, which makes it cheap to send to another process. Each process loads the
    table from the cache on first use.
    """

    name: str = "perfect"
    view = "recall"
    # This refuses the option `forget`. A view with a forgotten card would need solving afresh.
    can_forget = False

    @property
    def fingerprint(self) -> str:
        return digest("perfect", VERSION)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        recall_of(view, self.name)  # This refuses a table view.
        return perfect_solution(view.rules).best_actions(view)


def perfect_bot(name: str, rules: Rules) -> Perfect:
    """Make the bot `perfect`, or refuse rules that are too large. Solving waits for a move."""
    bot_options(name, known=[])  # It has no options, so this refuses any.
    with located(f'bot "{name}"'):
        check_solvable(rules)
    return Perfect(name)
