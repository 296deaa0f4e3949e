"""The agent that PPO trains: a small multilayer perceptron with ReLUs, evaluated in NumPy."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.frames import frames_to_decision, with_frame
from splunk_agents.networks.layouts import LAYOUTS, check_layout
from splunk_agents.networks.table_features import to_actions
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.bots.notes import NewNotes
from splunk_env.bots.protocol import Actions, digest, view_for
from splunk_env.envs.moves import MOVES
from splunk_env.events import Events
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_integer, located
from splunk_env.view import PLACING, Ints, View

FORMAT = 2
"""The newest format of a checkpoint. It adds `frames`, so only an agent with several needs it."""

IF_DAMAGED = "restore it, or play an earlier one with RUN@STEP"
"""The advice that ends an error about a checkpoint."""


@dataclass(frozen=True, eq=False)
class Agent:
    """A policy network as a bot.

    The network sees the stacks in sorted order. Its outputs are therefore *choices*: a placement
    on each position in that order, then call, then pass. `to_actions` turns them into actions.

    Attributes:
        weights: For each layer k from 0, `"k.weight"` `[inputs, outputs]` and `"k.bias"`
            `[outputs]`.
        rules: The rules that it was trained under.
        name: What results and records call it.
        layout: The name of the features that it takes, which is a key of `LAYOUTS`.
        explores: Whether it samples from its policy, as in training. Otherwise it plays greedily.
        frames: How many of the latest steps' features it takes. With more than one, or with the
            moves view, it keeps notes, which are each game's latest frames.
    """

    weights: Tensors
    rules: Rules
    name: str = "agent"
    layout: str = "table-1"
    explores: bool = False
    frames: int = 1

    @property
    def learner_view(self) -> str:
        """The view that it was trained in: `"table"`, `"recall"` or `"moves"`."""
        return LAYOUTS[self.layout].view

    @property
    def view(self) -> str:
        """The view that it needs as a bot. The moves are not part of one: they come as events."""
        return "table" if self.learner_view == MOVES else self.learner_view

    @property
    def new_notes(self) -> NewNotes | None:
        """What makes the agent's notes, or `None` if it needs none."""
        needs_events = self.learner_view == MOVES  # Only a bot with notes is given them.
        return self._blank_histories if self.frames > 1 or needs_events else None

    @property
    def fingerprint(self) -> str:
        return digest("ppo", self.layout, self.explores, self.weights)

    def act(
        self,
        view: View,
        rng: np.random.Generator,
        notes: Floats | None = None,
        events: Events | None = None,
    ) -> Actions:
        """Return an action for each game, `[B]`, and add this step to any `notes`."""
        check_same_table(self.name, self.rules, view.rules)
        if self.new_notes is None:
            inputs, stack_order = LAYOUTS[self.layout].features(view_for(self, view))
        elif notes is None:
            raise cannot_play_alone(self.name)
        else:
            stack_order = self.take_notes(view, notes, events)
            inputs = notes
        logits = self.logits(inputs)
        if self.explores:
            logits += rng.gumbel(size=logits.shape)  # The Gumbel-max trick samples the softmax.
        return to_actions(best_legal(logits, view.pending), stack_order)

    def take_notes(self, view: View, notes: Floats, events: Events | None) -> Ints:
        """Add the frames since its last decision to `notes`, and return the stacks' order."""
        steps, stack_order = frames_to_decision(LAYOUTS[self.layout], view_for(self, view), events)
        for games, frames in steps:
            notes[games] = with_frame(notes[games], frames)
        return stack_order

    def logits(self, inputs: Floats) -> Floats:
        """Map inputs `[B, frames * F]` to a logit for each choice, `[B, S + 2]`."""
        num_layers = len(self.weights) // 2
        activations = inputs
        for layer in range(num_layers):
            activations = activations @ self.weights[f"{layer}.weight"]
            activations += self.weights[f"{layer}.bias"]
            if layer < num_layers - 1:
                np.maximum(activations, 0, out=activations)
        return activations

    def save(self, path: Path) -> None:
        """Write the agent to a checkpoint file."""
        metadata = {"layout": self.layout, "view": self.learner_view, "rules": asdict(self.rules)}
        if self.frames == 1:
            save_tensors(path, self.weights, metadata, format=1)
        else:
            save_tensors(path, self.weights, {**metadata, "frames": self.frames}, FORMAT)

    @classmethod
    def load(cls, path: Path, name: str = "agent") -> Self:
        """Read the agent in a checkpoint file, and refuse one that could not play."""
        weights, metadata = load_tensors(path, FORMAT, IF_DAMAGED)
        with located(path):
            layout = check_layout(metadata.get("layout"))
            if not isinstance(metadata.get("rules"), dict):
                raise InputError(f"it does not state the rules that it learned; {IF_DAMAGED}")
            rules = Rules().changed(metadata["rules"])
            frames = check_integer("frames", metadata.get("frames", 1), 1)
            _check_weights(weights, frames * LAYOUTS[layout].count(rules), rules.num_actions)
        return cls(weights, rules, name, layout, frames=frames)

    def _blank_histories(self, games: int, rules: Rules) -> Floats:
        return np.zeros((games, self.frames * LAYOUTS[self.layout].count(self.rules)), np.float32)


def cannot_play_alone(name: str) -> InputError:
    """The error for a network that needs its notes, and was asked to act without them."""
    return InputError(
        f'bot "{name}" remembers each game, so it cannot be asked about a position '
        "alone; play it in a match, or as an environment's opponent"
    )


def load_agent(path: Path, rules: Rules, name: str) -> Agent:
    """Read an agent that is to play under `rules`."""
    agent = Agent.load(path, name)
    check_trained_for(name, agent.rules, rules)
    return agent


def check_trained_for(name: str, made_for: Rules, playing: Rules) -> None:
    """Refuse a network that cannot play the rules `playing`, and warn if it learned other rules."""
    check_same_table(name, made_for, playing)
    if replace(made_for, max_turns=playing.max_turns) != playing:
        warnings.warn(f'"{name}" was trained on {made_for}, and is playing {playing}', stacklevel=4)


def check_same_table(name: str, made_for: Rules, playing: Rules) -> None:
    """Refuse a network that was made for a different number of stacks."""
    if made_for.stacks != playing.stacks:
        raise InputError(
            f'bot "{name}" was made for {made_for.stacks} stacks and cannot play with '
            f"{playing.stacks}; use its own rules ({made_for}), or train one for these"
        )


def best_legal(scores: NDArray[Any], pending: Ints) -> Actions:
    """Return the legal action with the highest of `scores`, `[B, S + 2]`, in each game.

    A tie goes to the lowest action.
    """
    num_stacks = scores.shape[1] - 2
    call_action = num_stacks
    pass_action = num_stacks + 1
    placements = scores[:, :num_stacks].argmax(axis=1)
    passes = scores[:, pass_action] > scores[:, call_action]
    call_or_pass = np.where(passes, pass_action, call_action)
    best: Actions = np.where(pending == PLACING, placements, call_or_pass)
    return best


def _check_weights(weights: Tensors, num_features: int, num_actions: int) -> None:
    """Refuse weights that are not a chain of finite layers from the features to the actions."""
    num_layers = max((len(weights) + 1) // 2, 1)
    num_inputs = num_features
    for layer in range(num_layers):
        bias = _finite_tensor(weights, f"{layer}.bias")
        matrix = _finite_tensor(weights, f"{layer}.weight")
        num_outputs = num_actions if layer == num_layers - 1 else bias.size
        if (matrix.shape, bias.shape) != ((num_inputs, num_outputs), (num_outputs,)):
            raise InputError(
                f"layer {layer} needs {num_inputs} inputs and {num_outputs} outputs, but its "
                f"weights have the shape {matrix.shape} and its biases {bias.shape}; {IF_DAMAGED}"
            )
        num_inputs = num_outputs


def _finite_tensor(weights: Tensors, name: str) -> NDArray[Any]:
    if name not in weights:
        raise InputError(f'its tensor "{name}" is missing; {IF_DAMAGED}')
    tensor = weights[name]
    if tensor.dtype.kind != "f" or not np.isfinite(tensor).all():
        raise InputError(f'its tensor "{name}" must hold finite floats; {IF_DAMAGED}')
    return tensor
