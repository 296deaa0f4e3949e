"""A trained agent: a small ReLU network that plays greedily, in NumPy."""

import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.layouts import LAYOUTS, check_layout
from splunk_agents.networks.table_features import to_actions
from splunk_agents.networks.tensors import Tensors, load_tensors, save_tensors
from splunk_env.bots.protocol import Actions, view_for
from splunk_env.observation import Floats
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, located
from splunk_env.view import PLACING, View

FORMAT = 1


@dataclass(frozen=True, eq=False)
class Agent:
    """A policy network over the features of the `layout` that it names.

    Attributes:
        weights: For each layer k, `"k.weight"` `[inputs, outputs]` and `"k.bias"` `[outputs]`.
        rules: The rules that it was trained under.
        explores: Whether it samples its policy, as in training, rather than play its best action.
    """

    weights: Tensors
    rules: Rules
    name: str = "agent"
    layout: str = "table-1"
    explores: bool = False

    @property
    def view(self) -> str:
        return LAYOUTS[self.layout].view

    def act(self, view: View, rng: np.random.Generator) -> Actions:
        check_same_table(self.name, self.rules, view.rules)
        inputs, order = LAYOUTS[self.layout].features(view_for(self, view))
        logits = self.logits(inputs)
        if self.explores:
            logits += rng.gumbel(size=logits.shape)
        return to_actions(best_legal(logits, view.pending), order)

    def logits(self, inputs: Floats) -> Floats:
        """The network's preference for each choice, `[B, S + 2]`."""
        values = inputs
        for layer in range(len(self.weights) // 2):
            if layer:
                np.maximum(values, 0, out=values)
            values = values @ self.weights[f"{layer}.weight"]
            values += self.weights[f"{layer}.bias"]
        return values


def save_agent(path: Path, agent: Agent) -> None:
    about = {"layout": agent.layout, "view": agent.view, "rules": asdict(agent.rules)}
    save_tensors(path, agent.weights, about, FORMAT)


def load_agent(path: Path, rules: Rules, name: str) -> Agent:
    """Read an agent that is to play under `rules`."""
    weights, about = load_tensors(path, FORMAT, "restore it, or play an earlier one with RUN@STEP")
    with located(path):
        layout = check_layout(about.get("layout"))
    agent = Agent(weights, Rules().changed(about["rules"]), name, layout)
    check_same_table(name, agent.rules, rules)
    if replace(agent.rules, max_turns=rules.max_turns) != rules:
        warnings.warn(
            f'"{name}" was trained on {agent.rules}, and is playing {rules}', stacklevel=3
        )
    return agent


def best_legal(scores: NDArray[Any], pending: NDArray[np.int32]) -> Actions:
    """The legal action with the highest of `scores`, `[B, S + 2]`."""
    stacks = scores.shape[1] - 2
    calls = stacks + (scores[:, -1] > scores[:, -2])
    best: Actions = np.where(pending == PLACING, scores[:, :stacks].argmax(axis=1), calls)
    return best


def check_same_table(name: str, made_for: Rules, playing: Rules) -> None:
    """Refuse a network that has not one output for each stack."""
    if made_for.stacks != playing.stacks:
        raise InputError(
            f'bot "{name}" was made for {made_for.stacks} stacks and cannot play with '
            f"{playing.stacks}; use its own rules ({made_for}), or train one for these"
        )
