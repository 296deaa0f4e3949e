"""A user's own network as a bot."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.policy import best_legal, check_same_table
from splunk_env.bots.protocol import Actions, Bot, view_for
from splunk_env.observation import Floats, observation_size, observe
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.errors import InputError, shown
from splunk_env.view import View, check_view

Policy = Callable[[Floats, NDArray[np.bool_]], Any]


def bot_from_policy(
    policy: Any, rules: RulesLike = "open", *, name: str = "policy", view: str = "table"
) -> Bot:
    """A bot that plays `policy`: a function, or a Stable-Baselines3 model.

    A function takes observations of `view` `[B, F]` and masks `[B, S + 2]`. It returns actions
    `[B]`, or a score for every action `[B, S + 2]`, of which the best legal one is played.

    A model plays greedily, behind its `VecNormalize` if it has one. If it takes no masks, an
    illegal choice becomes a pass or stack 0, as it did in the environment that trained it.
    """
    rules, view = as_rules(rules), check_view(view)
    if hasattr(policy, "predict"):
        policy = _Model(policy, rules, view)
    if not callable(policy):
        raise InputError(f"{shown(policy)} is no policy; give a function of (observation, mask)")
    return PolicyBot(policy, rules, name, view)


@dataclass(frozen=True)
class PolicyBot:
    policy: Policy
    rules: Rules
    name: str
    view: str

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        check_same_table(self.name, self.rules, view.rules)
        view = view_for(self, view)
        answer = self.policy(observe(view), view.action_mask)
        if hasattr(answer, "detach"):  # a torch tensor
            answer = answer.detach().cpu()
        choice: NDArray[Any] = np.asarray(answer)
        if choice.shape != (len(view), self.rules.num_actions):
            return choice
        if np.isnan(choice).any():
            raise InputError(f'bot "{self.name}" scored an action as NaN; check its weights')
        return best_legal(choice, view.pending)


class _Model:
    """A Stable-Baselines3 model as a `Policy`."""

    def __init__(self, model: Any, rules: Rules, view: str) -> None:
        shape, wanted = model.observation_space.shape, (observation_size(rules, view),)
        if shape != wanted:
            raise InputError(
                f"the model takes observations of shape {shape}, and these rules give {wanted}; "
                "pass the rules and the view that it was trained with"
            )
        self._model, self._rules = model, rules
        self._takes_masks = "action_masks" in inspect.signature(model.predict).parameters
        self._normalizer = getattr(model, "get_vec_normalize_env", lambda: None)()

    def __call__(self, observations: Floats, masks: NDArray[np.bool_]) -> Actions:
        if self._normalizer is not None:
            observations = self._normalizer.normalize_obs(observations)
        options = {"action_masks": masks} if self._takes_masks else {}
        actions, _ = self._model.predict(observations, deterministic=True, **options)
        substitutes = np.where(masks[:, 0], 0, self._rules.pass_action)
        return np.where(masks[np.arange(len(masks)), actions], actions, substitutes)
