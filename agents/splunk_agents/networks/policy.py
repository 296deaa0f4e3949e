"""A trained agent: a small ReLU network that plays greedily, in NumPy."""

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
from splunk_env.view import PLACING, View

FORMAT = 1
IF_DAMAGED = "restore it, or play an earlier one with RUN@STEP"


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

    @property
    def fingerprint(self) -> str:
        return digest("ppo", self.layout, self.explores, self.weights)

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

    def save(self, path: Path) -> None:
        about = {"layout": self.layout, "view": self.view, "rules": asdict(self.rules)}
        save_tensors(path, self.weights, about, FORMAT)

    @classmethod
    def load(cls, path: Path, name: str = "agent") -> Self:
        weights, about = load_tensors(path, FORMAT, IF_DAMAGED)
        with located(path):
            layout = check_layout(about.get("layout"))
        return cls(weights, Rules().changed(about["rules"]), name, layout)


def load_agent(path: Path, rules: Rules, name: str) -> Agent:
    """Read an agent that is to play under `rules`."""
    agent = Agent.load(path, name)
    check_trained_for(name, agent.rules, rules)
    return agent


def check_trained_for(name: str, made_for: Rules, playing: Rules) -> None:
    """Refuse a network that cannot play these rules, and warn if it learned others."""
    check_same_table(name, made_for, playing)
    if replace(made_for, max_turns=playing.max_turns) != playing:
        warnings.warn(f'"{name}" was trained on {made_for}, and is playing {playing}', stacklevel=4)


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
