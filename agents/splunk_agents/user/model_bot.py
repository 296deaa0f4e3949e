"""A Stable-Baselines3 model as a bot, which plays as it was trained."""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.layouts import LAYOUTS
from splunk_agents.networks.policy import check_same_table
from splunk_agents.networks.table_features import to_actions, to_legal
from splunk_agents.user.model_inputs import Inputs, inputs_of
from splunk_env.bots.notes import NewNotes
from splunk_env.bots.protocol import Actions, digest, view_for
from splunk_env.envs.moves import MOVES, steps_to_decision
from splunk_env.events import Events
from splunk_env.observation import Floats, observe
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags
from splunk_env.support.errors import InputError, shown
from splunk_env.view import View

Memory = NDArray[np.void]
"""For each game: whether it has `begun`, its latest `frames`, and each part of an LSTM's state."""


def model_bot(model: Any, rules: Rules, name: str) -> "ModelBot":
    """The bot of `model`. It shares the weights, so it goes on learning if the model does."""
    inputs = inputs_of(model, rules)
    space = getattr(model, "action_space", None)
    if space is not None and getattr(space, "n", None) != rules.num_actions:
        raise InputError(
            f"the model's actions are {space}, and these rules have {rules.num_actions}; "
            "pass the rules that it was trained with"
        )
    policy = _policy_alone(model)
    takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
    masks = {"action_masks": np.ones((1, rules.num_actions), np.bool_)} if takes_masks else {}
    _, state = policy.predict(np.zeros((1, *inputs.shape), np.float32), deterministic=True, **masks)
    if state is not None and not all(np.shape(part)[1::2] == (1,) for part in state):
        raise InputError(
            f"the model keeps a state, {shown(state)}, that is not a tuple of arrays of shape "
            "[layers, games, size]; write a bot that keeps notes for it"
        )
    state_shapes = () if state is None else tuple(np.shape(part)[::2] for part in state)
    return ModelBot(policy, inputs, takes_masks, state_shapes, rules, name)


@dataclass(frozen=True, eq=False)
class ModelBot:
    """It keeps notes if it has frames or a state, or if it is shown the moves."""

    policy: Any
    inputs: Inputs
    takes_masks: bool
    state_shapes: tuple[tuple[int, ...], ...]
    rules: Rules
    name: str

    @property
    def view(self) -> str:
        return "table" if self.inputs.view == MOVES else self.inputs.view

    @property
    def fingerprint(self) -> str | None:
        if not type(self.policy).__module__.startswith(_SB3):
            return None  # a user's class may have any code
        weights = {key: value.cpu().numpy() for key, value in self.policy.state_dict().items()}
        return digest("sb3", repr(self.policy), weights, self.inputs.facts())

    @property
    def new_notes(self) -> NewNotes | None:
        remembers = self.inputs.frames > 1 or self.state_shapes
        return self._new_memory if remembers or self.inputs.view == MOVES else None

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        notes: Memory | None = None,
        events: Events | None = None,
    ) -> Actions:
        check_same_table(self.name, self.rules, view.rules)
        view, masks = view_for(self, view), view.action_mask
        if self.new_notes and notes is None:
            raise InputError(
                f'bot "{self.name}" remembers each game, so it cannot be asked about a position '
                "alone; play it in a match, or as an environment's opponent"
            )
        if self.inputs.layout:
            features, order = LAYOUTS[self.inputs.layout].features(view)
            choices = self._step(features, masks, notes)
            return to_actions(to_legal(choices, view.pending, self.rules.stacks), order)
        if self.inputs.view == MOVES:
            assert notes is not None
            assert events is not None
            actions = np.empty(len(view), np.intp)
            for games, observations in steps_to_decision(view, events):
                memory = notes[games]
                actions[games] = self._step(observations, masks[games], memory)
                notes[games] = memory
        else:
            actions = self._step(observe(view), masks, notes)
        substitutes = np.where(masks[:, 0], 0, self.rules.pass_action)
        return np.where(masks[np.arange(len(masks)), actions], actions, substitutes)

    def _new_memory(self, games: int, rules: Rules) -> Memory:
        fields = [("begun", np.bool_, ()), ("frames", "f4", (self.inputs.frames, self.inputs.size))]
        fields += [(f"state {i}", "f4", shape) for i, shape in enumerate(self.state_shapes)]
        return np.zeros(games, fields)

    def _step(self, observations: Floats, masks: Flags, memory: Memory | None) -> Any:
        """The model's choices at one step of its environment, which `memory` then includes."""
        options: dict[str, Any] = {"action_masks": masks} if self.takes_masks else {}
        inputs = self._stacked(observations, memory)
        if memory is None:
            return self.policy.predict(inputs, deterministic=True, **options)[0]
        parts = [memory[f"state {i}"].swapaxes(0, 1) for i in range(len(self.state_shapes))]
        if parts:
            options["state"] = tuple(part.copy() for part in parts)
            options["episode_start"] = ~memory["begun"]
        choices, state = self.policy.predict(inputs, deterministic=True, **options)
        for i, part in enumerate(parts):
            part[:] = state[i]
        memory["begun"] = True
        return choices

    def _stacked(self, observations: Floats, memory: Memory | None) -> Floats:
        inputs = self.inputs
        if observations.shape[1] != inputs.size:
            raise InputError(
                f'bot "{self.name}" takes observations of {inputs.size} entries, and these rules '
                f"give {observations.shape[1]}; use its own rules ({self.rules})"
            )
        for normalizer in inputs.before_stacking:
            observations = normalizer(observations)
        if memory is not None:
            frames, new = memory["frames"], ~memory["begun"]
            frames[:, :-1], frames[:, -1] = frames[:, 1:], observations
            if inputs.repeats_first:
                frames[new] = observations[new, None]
            observations = frames.reshape(len(frames), -1).copy()
        for normalizer in inputs.after_stacking:
            observations = normalizer(observations)
        return observations.reshape(len(observations), *inputs.shape)


_SB3 = ("stable_baselines3.", "sb3_contrib.")


def _policy_alone(model: Any) -> Any:
    """What `model` needs to predict, sharing its weights. The rest cannot be copied or pickled."""
    if not any(kind.__module__.startswith(_SB3) for kind in type(model).__mro__):
        return model
    if hasattr(model, "policy") and type(model).predict.__module__.startswith(_SB3):
        return _policy_alone(model.policy)
    alone = copy.copy(model)
    if hasattr(model, "policy"):  # an algorithm whose `predict` is the user's own
        unsaved = set(model._excluded_save_params()) - {"device"}
        vars(alone).update(dict.fromkeys(unsaved), policy=_policy_alone(model.policy))
        return alone
    alone.optimizer = None
    if hasattr(model, "action_dist"):  # it holds the last batch, with its graph of gradients
        alone.action_dist = copy.copy(model.action_dist)
        alone.action_dist.distribution = None
    return alone
