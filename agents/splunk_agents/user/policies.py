"""`bot_from_policy`, which turns a user's function or Stable-Baselines3 model into a bot."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.policy import best_legal, check_same_table
from splunk_agents.user.model_bot import model_bot
from splunk_env.bots.protocol import Actions, Bot, view_for
from splunk_env.envs.moves import LEARNER_VIEWS, MOVES, steps_to_decision
from splunk_env.events import Events
from splunk_env.observation import Floats, observe
from splunk_env.rules import Rules, RulesLike, as_rules
from splunk_env.support.arrays import Flags, integer_array
from splunk_env.support.errors import InputError, check_choice, located, shown
from splunk_env.view import View

Policy = Callable[[Floats, Flags], object]
"""Takes observations `[B, F]` and masks `[B, S + 2]`, and returns actions or their scores."""


def bot_from_policy(
    policy: Any, rules: RulesLike = "open", *, name: str = "policy", view: str = "table"
) -> Bot:
    """Make a bot from a function of observations, or from a Stable-Baselines3 model.

    A function is called with the observations of B games, `[B, F]`, and their masks of legal
    actions, `[B, S + 2]`. It returns an array or a torch tensor, which holds either the actions,
    `[B]`, or a score for every action, `[B, S + 2]`. The best legal action is then played.

    A model plays greedily, and as it was trained: with its LSTM's state, its stacked frames and its
    `VecNormalize`. If it takes no masks, an illegal choice is replaced as its environment did. The
    bot shares the model's weights, so use `copy.deepcopy` on the bot for a snapshot.

    Args:
        policy: The function or the model.
        rules: The rules that the policy was made for: a preset's name, a rules file, a dict of
            options or a `Rules`.
        name: The bot's name in results and messages.
        view: The observations that the policy takes: `"table"`, `"recall"` or `"moves"`. A model
            that learned in a `TrainingEnv` knows its view, so for one this can be left out.

    Returns:
        A bot, for a match, a tournament or an environment's opponent.

    Raises:
        InputError: If `policy` is neither kind, or is a model that cannot play as it was trained,
            such as one that was loaded without its `VecNormalize` or has weights that are NaN.
    """
    rules = as_rules(rules)
    check_choice("view", view, LEARNER_VIEWS)
    if not isinstance(name, str):
        raise InputError(f"name must be a string, not {shown(name)}")
    if isinstance(policy, str | os.PathLike):
        raise InputError(
            f"{shown(policy)} is no policy; give a function of (observation, mask) or a model. "
            "To load a bot from its name or its file, use load_bot"
        )
    if inspect.isclass(policy):
        raise InputError(f"{policy.__name__} is a class, and no policy; give an instance of it")

    if hasattr(policy, "predict"):
        return _bot_from_model(policy, rules, name, view)
    _check_function(policy)
    if view == MOVES:
        return MovesPolicyBot(policy, rules, name, "table")
    return PolicyBot(policy, rules, name, view)


def _bot_from_model(model: Any, rules: Rules, name: str, view: str) -> Bot:
    if getattr(model, "observation_space", None) is None:
        raise InputError(
            f"this {type(model).__name__} has no observation_space, so it is no model of "
            "Stable-Baselines3; give a function of (observation, mask) that calls it"
        )
    bot = model_bot(model, rules, name)
    is_left_to_layout = bot.inputs.layout is not None and view == "table"
    if view != bot.inputs.view and not is_left_to_layout:
        raise InputError(
            f'the model takes the observations of view="{bot.inputs.view}"; '
            "pass the rules and the view that it was trained with"
        )
    return bot


def _check_function(policy: Any) -> None:
    """Refuse what cannot be called with an observation and a mask."""
    advice = "give a function of (observation, mask)"
    if not callable(policy):
        raise InputError(f"{shown(policy)} is no policy; {advice}")
    try:
        signature = inspect.signature(policy, follow_wrapped=False)
    except (TypeError, ValueError):  # Compiled functions may have no signature.
        return
    try:
        signature.bind("observation", "mask")
    except TypeError:
        raise InputError(f"the policy takes {signature}; {advice}") from None


@dataclass(frozen=True)
class PolicyBot:
    """A bot that asks a function for its actions.

    Attributes:
        policy: The user's function.
        rules: The rules that the function was made for.
        name: The bot's name in results and messages.
        view: The view whose observations the function takes.
    """

    policy: Policy
    rules: Rules
    name: str
    view: str

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        notes: object = None,
        events: Events | None = None,
    ) -> Actions:
        """Return the function's action in each game, `[B]`."""
        answer = self.answer(view, events)
        scores_shape = (len(view), self.rules.num_actions)
        if answer.shape == scores_shape:
            self._check_scores(answer)
            return best_legal(answer, view.pending)
        if answer.shape != (len(view),):
            raise InputError(
                f'bot "{self.name}" returned an array of shape {answer.shape}; return actions of '
                f"shape ({len(view)},), or scores of shape {scores_shape}"
            )
        with located(f'bot "{self.name}"'):
            return integer_array("actions", answer)

    def answer(self, view: View, events: Events | None = None) -> NDArray[Any]:
        """Return whatever the function gives for `view`, as an array that is not yet checked."""
        check_same_table(self.name, self.rules, view.rules)
        view = view_for(self, view)
        return self._as_array(self.policy(self._observe(view, events), view.action_mask))

    def _observe(self, view: View, events: Events | None) -> Floats:
        return observe(view)

    def _as_array(self, answer: Any) -> NDArray[Any]:
        if hasattr(answer, "detach"):  # This is a torch tensor.
            answer = answer.detach().cpu()
        try:
            return np.asarray(answer)
        except (TypeError, ValueError):
            raise InputError(
                f'bot "{self.name}" returned {shown(answer)}; return one array, of actions or of '
                "scores. For a Stable-Baselines3 model, give the model itself to bot_from_policy"
            ) from None

    def _check_scores(self, scores: NDArray[Any]) -> None:
        if scores.dtype.kind in "cOSU":  # These are complex numbers, objects and text.
            raise InputError(
                f'bot "{self.name}" returned scores of type {scores.dtype}; return real numbers'
            )
        if np.isnan(scores).any():
            raise InputError(f'bot "{self.name}" scored an action as NaN; check its weights')


class MovesPolicyBot(PolicyBot):
    """A bot whose function takes the observations of `view="moves"`.

    A function has no memory, so it is not asked at the steps in which a learner only watches.
    """

    def new_notes(self, games: int, rules: Rules) -> NDArray[np.float64]:
        """Return empty notes. Only a bot with notes is told the moves since its last decision."""
        return np.empty((games, 0))

    def _observe(self, view: View, events: Events | None) -> Floats:
        """The observation at each game's last step, which is its decision."""
        if events is None:
            raise InputError(
                f'bot "{self.name}" is shown the moves, so it cannot be asked about a position '
                "alone; play it in a match, or as an environment's opponent"
            )
        steps = steps_to_decision(view, events)
        _, latest = next(steps)  # Every game takes the first step.
        for games, observations in steps:
            latest[games] = observations
        return latest
