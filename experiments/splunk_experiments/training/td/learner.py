"""TD learning: play a round with the network in integers, then learn from it in floats."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from splunk_agents.networks.tensors import Tensors
from splunk_agents.networks.value import (
    FIRST_SCALE,
    FLOAT_TOWER,
    SCALES,
    TOWER,
    WIDTH,
    ValueNetwork,
    aligned_zeros,
)
from splunk_agents.search.features import BIAS
from splunk_agents.search.position import blank_positions
from splunk_agents.search.selective import workspace
from splunk_env.recall import VALUES, pack_chances, pack_counts
from splunk_env.rules import Rules
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.td.gradients import DESCENT, UNITS, descend, quantise
from splunk_experiments.training.td.self_play import GAME, PLAY, SAMPLE, self_play
from splunk_experiments.training.td.settings import Recipe

GAMES, TURNS = 256, 16
ROUND = GAMES * TURNS
"""How many turns are played between one update of the players' network and the next."""

LONGEST = 1000
"""After how many turns a game is dealt again, so that openings and endings stay common."""
CLIP = 2.0
"""The most cards of an error that are learned from."""
WORTH_RATE, UPPER_RATE, BIAS_RATE = 0.01, 0.2, 0.1
"""The shares of the step size for the weights that every sample moves."""
USUAL_SHARE, LEAST_SHARE = 0.03, 1e-4
"""A row that is active in the usual share of samples takes the step size as it is."""


class Learner:
    """A value network in training, for a run of `total` turns. It learns without a turn cap."""

    def __init__(self, rules: Rules, recipe: Recipe, seed: int, total: int) -> None:
        self.rules, self.recipe, self.total, self.steps = rules, recipe, total, 0
        rng, count = np.random.default_rng(seed), recipe.width // WIDTH
        self._floats, self._units = _first_weights(count, rng), np.zeros(count, UNITS)
        self._network = ValueNetwork(rules, aligned_zeros(count, TOWER), np.ones(16))

        self._games, self._samples = np.zeros(GAMES, GAME), np.zeros((GAMES, TURNS), SAMPLE)
        self._games["random"] = rng.integers(2**64, size=GAMES, dtype=np.uint64)
        how = (pack_counts(rules), recipe.epsilon, recipe.td_lambda, recipe.openings, LONGEST)
        self._play = np.array([how], PLAY)
        self._work = workspace(self._network, rules)
        self._work["position"] = blank_positions(rules, 1)
        self._work["position"]["turns_left"] = 2**31

        self._descent = d = np.zeros(1, DESCENT)
        d["chances"], d["clip"] = pack_chances(rules), CLIP
        d["worth_rate"], d["upper_rate"] = WORTH_RATE, UPPER_RATE
        self._publish()

    def learn_until(self, steps: int) -> dict[str, float]:
        """Learn to the first whole round at or past `steps`. Gives the last round's statistics."""
        statistics = {}
        while self.steps < steps:
            self_play(self._work, self._network.towers, self._play, self._games, self._samples)
            rate = self._step_size()
            self._descent["row_rates"] = self._row_rates()
            error = descend(self._descent, self._floats, self._units, self._samples, rate)
            self.steps += ROUND
            self._publish()
            statistics = {"learning_rate": rate, "td_error": error**0.5}
        return statistics

    def network(self) -> ValueNetwork:
        """A copy of the network as it stands."""
        return ValueNetwork(self.rules, self._network.towers, self._network.burden_of.copy())

    def state(self) -> Tensors:
        """The arrays that `restore` needs. Features that no game has shown are left out."""
        copies = {name: array.copy() for name, array in self._arrays().items()}
        used = np.asarray(self._floats["first"].any(axis=(0, 2)))
        first = {"first": self._floats["first"][:, used], "used": used}
        return copies | first | {"steps": np.array([self.steps])}

    def restore(self, state: Tensors) -> None:
        """Go on from `state`, as a learner that has yet to learn."""
        for name, array in self._arrays().items():
            array[...] = state[name]
        self._floats["first"][:, state["used"]] = state["first"]
        self.steps = int(state["steps"][0])
        self._publish()

    def _arrays(self) -> Tensors:
        games = {f"games.{name}": self._games[name] for name in GAME.names or ()}
        layers = {name: self._floats[name] for name in SCALES if name != "first"}
        return games | layers | {name: self._descent[name] for name in ("worths", "uses")}

    def _step_size(self) -> float:
        first, last = self.recipe.learning_rate, self.recipe.final_learning_rate
        return first + (last - first) * min(self.steps / self.total, 1)

    def _row_rates(self) -> NDArray[Any]:
        """A row that is seldom active takes longer steps, as under Adagrad."""
        share = (self._descent["uses"][0] + 100 * USUAL_SHARE) / (self.steps + 100)
        rates: NDArray[Any] = np.sqrt(USUAL_SHARE / (share + LEAST_SHARE))
        rates[BIAS] = BIAS_RATE
        return rates

    def _publish(self) -> None:
        """Give the players the network as it has been learned."""
        worths, chances = self._descent["worths"][0], self._descent["chances"][0]
        fits = np.abs(worths).max() < 2**15
        for floats, integers in zip(self._floats, self._network.towers, strict=True):
            for name, scale in SCALES.items():
                out = integers[name].reshape(-1)
                fits &= quantise(floats[name].reshape(-1), scale, out, np.iinfo(out.dtype).max)
        fits &= self._units["first"].max() * FIRST_SCALE < np.iinfo(np.int16).max  # a recent sum
        if not fits:
            raise Diverged("a weight has grown past what the network can hold")
        self._network.burden_of[:VALUES] = 1 + worths - chances @ worths
        self._work["burden_of"] = self._network.burden_of
        self._work["partial_sums"]["owners"] = 0


def bytes_needed(rules: Rules, recipe: Recipe) -> int:
    """About how much memory a run takes, with the copies that are made to save and score it."""
    tower = 4 * FLOAT_TOWER.itemsize + 6 * TOWER.itemsize
    return recipe.width // WIDTH * tower + ROUND * SAMPLE.itemsize + GAMES * GAME.itemsize


def _first_weights(count: int, rng: np.random.Generator) -> NDArray[Any]:
    """The features' rows start at 0, so one that no game shows stays 0, and is not stored."""
    towers = aligned_zeros(count, FLOAT_TOWER)
    towers["first"][:, BIAS], towers["bias"] = 0.1, 0.05
    towers["second"] = rng.normal(0, WIDTH**-0.5, towers["second"].shape)
    towers["skip"] = rng.normal(0, 0.1, (count, WIDTH))
    towers["output"] = rng.normal(0, 0.25, towers["output"].shape)
    return towers
