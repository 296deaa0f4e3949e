"""A Stable-Baselines3 (SB3) model as a bot, which plays as it was trained.

In training, an environment and its wrappers stand between the model and the game. `ModelBot` does
their work: it makes each frame, normalises and stacks the frames, carries an LSTM's state from one
step to the next, and replaces an illegal choice. `model_inputs` finds out which of these it needs.
"""

import copy
import inspect
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.frames import Step, frames_to_decision
from splunk_agents.networks.layouts import LAYOUTS
from splunk_agents.networks.policy import cannot_play_alone, check_same_table
from splunk_agents.networks.table_features import to_actions, to_legal
from splunk_agents.user.model_inputs import Inputs, Shape, inputs_of
from splunk_env.bots.notes import NewNotes
from splunk_env.bots.protocol import Actions, digest, view_for
from splunk_env.envs.moves import MOVES, steps_to_decision
from splunk_env.events import Events
from splunk_env.observation import Floats, observe
from splunk_env.rules import Rules
from splunk_env.support.arrays import Flags, bounded_array
from splunk_env.support.errors import InputError, shown
from splunk_env.view import View

Memory = NDArray[np.void]
"""The notes of a `ModelBot`: a structured array with a row for each game, and these fields.

- `begun`: whether the model has taken a step in this game.
- `frames`: the latest frames, the oldest first, `[frames, frame size]`.
- `state 0`, `state 1` and so on: each part of a recurrent model's state, `[layers, size]`.
"""

_SB3_MODULES = ("stable_baselines3.", "sb3_contrib.")


def model_bot(model: Any, rules: Rules, name: str) -> "ModelBot":
    """Return the bot of `model`. It shares the weights, so it goes on learning if the model does.

    Raises:
        InputError: If the model cannot play under `rules` as it was trained.
    """
    return bot_with_policy(_predictor_of(model), model, rules, name)


def bot_with_policy(policy: Any, model: Any, rules: Rules, name: str) -> "ModelBot":
    """Return a bot that asks `policy` to predict, on the inputs that `model` was trained on."""
    inputs = inputs_of(model, rules)
    _check_action_space(model, rules)
    _check_weights(policy)
    takes_masks = "action_masks" in inspect.signature(policy.predict).parameters
    state_shapes = _state_shapes(policy, inputs, takes_masks, rules)
    return ModelBot(policy, inputs, takes_masks, state_shapes, rules, name)


@dataclass(frozen=True, eq=False)
class ModelBot:
    """A bot that plays a model's greedy choice.

    Attributes:
        policy: An object with SB3's `predict` method.
        inputs: How the policy's inputs are made.
        takes_masks: Whether `predict` takes `action_masks`.
        state_shapes: The shape of each part of a recurrent policy's state in one game,
            `(layers, size)`. Any other policy has no parts.
        rules: The rules that the bot was made for.
        name: The bot's name in results and messages.
    """

    policy: Any
    inputs: Inputs
    takes_masks: bool
    state_shapes: tuple[Shape, ...]
    rules: Rules
    name: str

    @property
    def view(self) -> str:
        """The view that the bot needs. The moves are not part of one: they come as events."""
        return "table" if self.inputs.view == MOVES else self.inputs.view

    @property
    def fingerprint(self) -> str | None:
        """A hash of the network and its inputs, or `None` for a user's class with its own code."""
        if not _is_from_sb3(type(self.policy)):
            return None
        weights = {key: value.cpu().numpy() for key, value in self.policy.state_dict().items()}
        return digest("sb3", repr(self.policy), weights, self.inputs.facts())

    @property
    def new_notes(self) -> NewNotes | None:
        """What makes the bot's notes, or `None` if it needs none."""
        remembers = self.inputs.frames > 1 or len(self.state_shapes) > 0
        needs_events = self.inputs.view == MOVES  # Only a bot with notes is given them.
        return self._new_memory if remembers or needs_events else None

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        notes: Memory | None = None,
        events: Events | None = None,
    ) -> Actions:
        """Return a legal action for each game, `[B]`, and add this step to `notes`."""
        check_same_table(self.name, self.rules, view.rules)
        view = view_for(self, view)
        masks = view.action_mask
        if self.new_notes and notes is None:
            raise cannot_play_alone(self.name)

        if self.inputs.layout:
            # As in `TrainingEnv`, a choice names a stack by its place in the features' order.
            steps, stack_order = frames_to_decision(LAYOUTS[self.inputs.layout], view, events)
            choices = self._take_steps(steps, masks, notes)
            legal_choices = to_legal(choices, view.pending, self.rules.stacks)
            return to_actions(legal_choices, stack_order)

        if self.inputs.view == MOVES:
            assert events is not None
            actions = self._take_steps(steps_to_decision(view, events), masks, notes)
        else:
            actions = self._step(observe(view), masks, notes)
        return self._substitute_illegal(actions, masks)

    def _new_memory(self, games: int, rules: Rules) -> Memory:
        fields: list[tuple[str, type, Shape]] = [
            ("begun", np.bool_, ()),
            ("frames", np.float32, (self.inputs.frames, self.inputs.size)),
        ]
        for i, shape in enumerate(self.state_shapes):
            fields.append((f"state {i}", np.float32, shape))
        return np.zeros(games, fields)

    def _take_steps(self, steps: Iterable[Step], masks: Flags, memory: Memory | None) -> Actions:
        """Take every step since the bot's last decision, and return each game's last choice."""
        actions = np.empty(len(masks), np.intp)
        for games, frames in steps:
            if memory is None:
                actions[games] = self._step(frames, masks[games], None)
                continue
            memory_of_games = memory[games]  # Indexing makes a copy, so it is written back.
            actions[games] = self._step(frames, masks[games], memory_of_games)
            memory[games] = memory_of_games
        return actions

    def _step(self, frames: Floats, masks: Flags, memory: Memory | None) -> Actions:
        """Return the policy's choices `[B]` for new `frames` `[B, F]`, and update `memory`."""
        inputs = self._policy_inputs(frames, memory)
        options: dict[str, object] = {}
        if self.takes_masks:
            options["action_masks"] = masks

        # These are views of `memory`, with the axes in SB3's order: `[layers, B, size]`.
        state_parts = []
        if memory is not None and self.state_shapes:
            for i in range(len(self.state_shapes)):
                state_parts.append(memory[f"state {i}"].swapaxes(0, 1))
            options["state"] = tuple(part.copy() for part in state_parts)
            options["episode_start"] = ~memory["begun"]

        choices, new_state = self.policy.predict(inputs, deterministic=True, **options)

        for i, part in enumerate(state_parts):
            part[:] = new_state[i]
        if memory is not None:
            memory["begun"] = True
        what = f'the actions of bot "{self.name}"'
        return bounded_array(what, choices, self.rules.pass_action, len(frames))

    def _policy_inputs(self, frames: Floats, memory: Memory | None) -> Floats:
        """Normalise and stack new `frames`, `[B, F]`, as the model's wrappers did."""
        num_games, frame_size = frames.shape
        if frame_size != self.inputs.size:
            raise InputError(
                f'bot "{self.name}" takes observations of {self.inputs.size} entries, and these '
                f"rules give {frame_size}; use its own rules ({self.rules})"
            )
        for normalizer in self.inputs.before_stacking:
            frames = normalizer(frames)
        stacks = frames if memory is None else self._push_frames(frames, memory)
        for normalizer in self.inputs.after_stacking:
            stacks = normalizer(stacks)
        return stacks.reshape(num_games, *self.inputs.shape)

    def _push_frames(self, frames: Floats, memory: Memory) -> Floats:
        """Add a frame to each game's history, and return the histories, `[B, frames * F]`."""
        history: Floats = memory["frames"]
        history[:, :-1] = history[:, 1:]
        history[:, -1] = frames
        if self.inputs.repeats_first:
            is_first = ~memory["begun"]
            history[is_first] = frames[is_first, None]
        return history.reshape(len(history), -1).copy()

    def _substitute_illegal(self, actions: Actions, masks: Flags) -> Actions:
        """Replace an illegal action with stack 0 or a pass, as the environments do."""
        is_legal = masks[np.arange(len(masks)), actions]
        is_placing = masks[:, 0]
        substitutes = np.where(is_placing, 0, self.rules.pass_action)
        return np.where(is_legal, actions, substitutes)


def _check_action_space(model: Any, rules: Rules) -> None:
    space = getattr(model, "action_space", None)
    if space is not None and getattr(space, "n", None) != rules.num_actions:
        raise InputError(
            f"the model's actions are {space}, and these rules have {rules.num_actions}; "
            "pass the rules that it was trained with"
        )


def _check_weights(policy: Any) -> None:
    """Refuse a network whose training has diverged. A DQN would play on without complaint."""
    network = getattr(policy, "policy", policy)  # An algorithm keeps its network in `policy`.
    if not hasattr(network, "named_parameters"):
        return
    for name, weights in network.named_parameters():
        if not weights.isfinite().all():
            raise InputError(
                f"the model's weights {name} are NaN or infinite; use an earlier checkpoint, or "
                "train it again with a lower learning rate"
            )


def _state_shapes(
    policy: Any, inputs: Inputs, takes_masks: bool, rules: Rules
) -> tuple[Shape, ...]:
    """Ask `policy` about one blank input, to learn the shapes of the state that it keeps."""
    blank_input = np.zeros((1, *inputs.shape), np.float32)
    options = {"action_masks": np.ones((1, rules.num_actions), np.bool_)} if takes_masks else {}
    answer = policy.predict(blank_input, deterministic=True, **options)
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise InputError(
            f"the model's predict returned {shown(answer)}; it must return (actions, state), as "
            "those of Stable-Baselines3 do"
        )
    _, state = answer
    if state is None:
        return ()

    shapes: list[Shape] = []
    for part in state:
        match np.shape(part):
            case (layers, 1, size):
                shapes.append((layers, size))
            case (layers, 1):
                shapes.append((layers,))
            case _:
                raise InputError(
                    f"the model keeps a state, {shown(state)}, that is not a tuple of arrays of "
                    "shape [layers, games, size]; write a bot that keeps notes for it"
                )
    return tuple(shapes)


def _predictor_of(model: Any) -> Any:
    """Return just the part of `model` that predicts, with the same weights.

    A bot has to be copied and pickled, and the rest of a model often cannot be: its environment,
    its logger, its optimizer and its graph of gradients.
    """
    if not any(_is_from_sb3(base) for base in type(model).__mro__):
        return model
    is_algorithm = hasattr(model, "policy")
    if not is_algorithm:
        return _without_training_state(model)
    if _is_from_sb3(type(model).predict):
        return _predictor_of(model.policy)

    # The user's subclass has its own `predict`, so it is kept, without what SB3 would not save.
    algorithm = copy.copy(model)
    for attribute in model._excluded_save_params():
        if attribute != "device":
            vars(algorithm)[attribute] = None
    algorithm.policy = _predictor_of(model.policy)
    return algorithm


def _without_training_state(policy: Any) -> Any:
    """Return a shallow copy of an SB3 policy, without its optimizer and its last batch."""
    stripped = copy.copy(policy)
    stripped.optimizer = None
    if hasattr(policy, "action_dist"):
        stripped.action_dist = copy.copy(policy.action_dist)
        stripped.action_dist.distribution = None
    return stripped


def _is_from_sb3(class_or_function: object) -> bool:
    return class_or_function.__module__.startswith(_SB3_MODULES)
