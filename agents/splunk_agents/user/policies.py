"""A user's own network as a bot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.policy import best_legal, check_same_table
from splunk_agents.user.model_bot import model_bot
from splunk_env.bots.protocol import Actions, Bot, view_for
from splunk_env.envs.moves import LEARNER_VIEWS, MOVES, steps_to_decision
from splunk_env.observation import Floats, observe
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, check_choice, shown
from splunk_env.view import View

Policy = Callable[[Floats, NDArray[np.bool_]], Any]


def bot_from_policy(
    policy: Any, rules: RulesLike = "open", *, name: str = "policy", view: str = "table"
) -> Bot:
    """A bot that plays `policy`: a function, or a Stable-Baselines3 model.

    A function takes observations of `view` `[B, F]` and masks `[B, S + 2]`. It returns actions
    `[B]`, or a score for every action `[B, S + 2]`, of which the best legal one is played.

    A model plays greedily, and as it was trained: with its LSTM's state, its stacked frames and its
    `VecNormalize`. If it takes no masks, an illegal choice is replaced as its environment did.
    A model that cannot be played so is refused.
    """
    rules, view = as_rules(rules), check_choice("view", view, LEARNER_VIEWS)
    if hasattr(policy, "predict"):
        bot = model_bot(policy, rules, name)
        # The built-in learner's features name their own view, so that may be left at its default.
        if view != bot.inputs.view and not (bot.inputs.layout and view == "table"):
            raise InputError(
                f'the model takes the observations of view="{bot.inputs.view}"; '
                "pass the rules and the view that it was trained with"
            )
        return bot
    if not callable(policy):
        raise InputError(f"{shown(policy)} is no policy; give a function of (observation, mask)")
    if view == MOVES:
        return MovesPolicyBot(policy, rules, name, "table")
    return PolicyBot(policy, rules, name, view)


@dataclass(frozen=True)
class PolicyBot:
    policy: Policy
    rules: Rules
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator, *notes: Any) -> Actions:
        check_same_table(self.name, self.rules, view.rules)
        view = view_for(self, view)
        answer = self.policy(self._observe(view, *notes), view.action_mask)
        if hasattr(answer, "detach"):  # a torch tensor
            answer = answer.detach().cpu()
        choice: NDArray[Any] = np.asarray(answer)
        if choice.shape != (len(view), self.rules.num_actions):
            return choice
        if np.isnan(choice).any():
            raise InputError(f'bot "{self.name}" scored an action as NaN; check its weights')
        return best_legal(choice, view.pending)

    def _observe(self, view: View, *notes: Any) -> Floats:
        return observe(view)


class MovesPolicyBot(PolicyBot):
    """A function that is shown the moves. It has no memory, so it is asked only for decisions."""

    def new_notes(self, games: int, rules: Rules) -> NDArray[Any]:
        return np.empty((games, 0))

    def _observe(self, view: View, *notes: Any) -> Floats:
        (_, latest), *later = steps_to_decision(view, notes[1])
        for games, observations in later:
            latest[games] = observations
        return latest
