"""The agent that PPO trains: a small multilayer perceptron with ReLUs, evaluated in NumPy."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.layouts import LAYOUTS, check_layout
from splunk_agents.networks.table_features import to_actions
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.bots.protocol import Actions, digest, view_for
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located
from splunk_env.view import PLACING, Ints, View

FORMAT = 1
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
    """

    weights: Tensors
    rules: Rules
    name: str = "agent"
    layout: str = "table-1"
    explores: bool = False

    @property
    def view(self) -> str:
        return LAYOUTS[self.layout].view

    @property
    def fingerprint(self) -> str:
        return digest("ppo", self.layout, self.explores, self.weights)

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        check_same_table(self.name, self.rules, view.rules)
        inputs, stack_order = LAYOUTS[self.layout].features(view_for(self, view))
        logits = self.logits(inputs)
        if self.explores:
            logits += rng.gumbel(size=logits.shape)  # The Gumbel-max trick samples the softmax.
        return to_actions(best_legal(logits, view.pending), stack_order)

    def logits(self, inputs: Floats) -> Floats:
        """Map features `[B, F]` to a logit for each choice, `[B, S + 2]`."""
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
        metadata = {"layout": self.layout, "view": self.view, "rules": asdict(self.rules)}
        save_tensors(path, self.weights, metadata, FORMAT)

    @classmethod
    def load(cls, path: Path, name: str = "agent") -> Self:
        """Read the agent in a checkpoint file, and refuse one that could not play."""
        weights, metadata = load_tensors(path, FORMAT, IF_DAMAGED)
        with located(path):
            layout = check_layout(metadata.get("layout"))
            if not isinstance(metadata.get("rules"), dict):
                raise InputError(f"it does not state the rules that it learned; {IF_DAMAGED}")
            rules = Rules().changed(metadata["rules"])
            _check_weights(weights, LAYOUTS[layout].count(rules), rules.num_actions)
        return cls(weights, rules, name, layout)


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
