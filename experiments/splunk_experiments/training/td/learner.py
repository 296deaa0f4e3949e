"""The TD training loop.

Training goes in rounds, and each round has three steps:

1. Self-play goes on for 16 turns in each of 256 games, which gives 4,096 samples with targets.
2. SGD takes one step for each sample. No sample is used again.
3. The weights are rounded to integers, and become the network that plays the next round.

So there are two copies of the network. The floats learn. The integers play, because they are faster
and their sums are the same on every processor. They stay fixed through a round, so they also serve
as its target network.
"""

import numpy as np

from splunk_agents.networks.tensors import Tensors
from splunk_agents.networks.value import (
    CARD_WEIGHTS,
    FIRST_SCALE,
    SCALES,
    WIDTH,
    Subnetwork,
    TensorType,
    ValueNetwork,
    check_tensors,
    sparse_first_layer,
    used_features,
)
from splunk_agents.search.bounds import NO_LIMIT
from splunk_agents.search.position.state import blank_positions
from splunk_agents.search.selective.evaluation import clear_card_sums
from splunk_agents.search.selective.features import BIAS
from splunk_agents.search.selective.workspace import Workspace, new_workspaces
from splunk_env.recall import VALUES, pack_chances, pack_counts
from splunk_env.rules import Rules
from splunk_env.support.structs import Array, dtype_of, first_struct, new_struct, new_structs
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.td.games import Game
from splunk_experiments.training.td.gradients import (
    Activations,
    FloatSubnetwork,
    Material,
    Rates,
    learn_from,
    quantise,
)
from splunk_experiments.training.td.self_play import PlaySettings, play_round
from splunk_experiments.training.td.settings import TURNS_PER_ROUND, Recipe
from splunk_experiments.training.td.targets import Sample

GAMES = 256
TRAJECTORY_TURNS = TURNS_PER_ROUND // GAMES
"""How many turns each game advances in one round."""

# Every sample moves these weights, so they take only a fraction of the learning rate.
MATERIAL_RATE = 0.01
UPPER_LAYERS_RATE = 0.2
BIAS_RATE = 0.1

TYPICAL_FREQUENCY = 0.03
"""A feature that is active in this share of the samples takes the plain learning rate."""
FREQUENCY_FLOOR = 1e-4
"""This is added to each feature's frequency, which limits the rate of the rarest ones."""
PRIOR_SAMPLES = 100
"""Each feature starts as if it had had the typical frequency in this many samples."""

_MAX_CARD_OFFSET = 2**15

# The name under which a trainer's file stores each field of a `Game`.
_STORED_GAME_FIELDS = {
    "stocks": "games.stocks",
    "stacks": "games.stacks",
    "stock_ends": "games.ends",
    "stock_sizes": "games.sizes",
    "heights": "games.heights",
    "unseen": "games.unseen",
    "placer": "games.placer",
    "turns_left": "games.turns_left",
    "random_state": "games.random",
}


class Learner:
    """A value network in training. It learns the game as if there were no turn cap.

    Attributes:
        rules: The rules of the game.
        recipe: The hyperparameters.
        total: How many turns the whole run will play, which sets the learning rate's schedule.
        steps: How many turns have been played and learned from.
    """

    def __init__(self, rules: Rules, recipe: Recipe, seed: int, total: int) -> None:
        self.rules = rules
        self.recipe = recipe
        self.total = total
        self.steps = 0
        rng = np.random.default_rng(seed)
        subnetwork_count = recipe.width // WIDTH

        # The network that learns.
        self._float_subnetworks = _initial_subnetworks(subnetwork_count, rng)
        self._activations = new_structs(Activations, subnetwork_count)
        self._material = new_struct(Material)
        self._material.probabilities = pack_chances(rules)
        self._rates = new_struct(Rates)
        self._rates.material = MATERIAL_RATE
        self._rates.upper_layers = UPPER_LAYERS_RATE

        # The network that plays, and its search.
        zeros = new_structs(Subnetwork, subnetwork_count)
        self._player = ValueNetwork(rules, zeros, np.ones(CARD_WEIGHTS))
        self._workspace = first_struct(Workspace, new_workspaces(self._player, rules))
        self._workspace.position = blank_positions(rules, 1)[0]
        self._workspace.position.turns_left = NO_LIMIT
        self._update_player()

        # The games. Each starts with no turns left, so the first round deals it.
        self._games = new_structs(Game, GAMES)
        self._games["random_state"] = rng.integers(2**64, size=GAMES, dtype=np.uint64)
        self._samples = new_structs(Sample, TURNS_PER_ROUND).reshape(GAMES, TRAJECTORY_TURNS)
        self._play_settings = _play_settings(rules, recipe)

    def learn_until(self, steps: int) -> dict[str, float]:
        """Train in whole rounds until at least `steps` turns have been played.

        Returns:
            The last round's learning rate, and its root mean squared error in cards.

        Raises:
            Diverged: If a weight has outgrown the integers that hold it.
        """
        statistics = {}
        while self.steps < steps:
            statistics = self._train_one_round()
        return statistics

    def network(self) -> ValueNetwork:
        """Return a copy of the network as it stands."""
        return ValueNetwork(self.rules, self._player.subnetworks, self._player.card_weights.copy())

    def start_from(self, network: ValueNetwork) -> None:
        """Take the weights of `network`, which has this learner's width but may have any rules."""
        for layer, scale in SCALES.items():
            self._float_subnetworks[layer] = network.subnetworks[layer] / scale
        if self.rules.draws == "deck":  # With independent draws, all cards weigh the same.
            self._material.offsets[:] = network.card_weights[:VALUES] - 1
        self._update_player()

    def state(self) -> Tensors:
        """Return a copy of everything that `restore` needs.

        As in a saved network, `first` holds only the rows that the mask `used` selects.
        """
        state = {name: array.copy() for name, array in self._arrays_stored_whole().items()}
        used = used_features(self._float_subnetworks)
        state["first"] = self._float_subnetworks["first"][:, used]
        state["used"] = used
        state["steps"] = np.array([self.steps])
        return state

    def restore(self, state: Tensors) -> None:
        """Continue from a result of `state`. Call this only on a learner that has not trained.

        Raises:
            InputError: If an array is missing, is not finite, or does not fit this learner.
        """
        arrays = self._arrays_stored_whole()
        expected = {name: TensorType(array.dtype, array.shape) for name, array in arrays.items()}
        expected |= sparse_first_layer(state, np.float32, len(self._float_subnetworks))
        expected["steps"] = TensorType(np.int_, (1,))
        check_tensors(state, expected, "restore the run's trainer file, or start a new run")

        for name, array in arrays.items():
            array[...] = state[name]
        self._float_subnetworks["first"][:, state["used"]] = state["first"]
        self.steps = int(state["steps"][0])
        self._update_player()

    def _train_one_round(self) -> dict[str, float]:
        play_round(
            self._workspace,
            self._player.subnetworks,
            self._play_settings,
            self._games,
            self._samples,
        )
        learning_rate = self._learning_rate()
        self._rates.features = self._feature_rates()
        mean_squared_error = learn_from(
            self._samples,
            self._float_subnetworks,
            self._material,
            self._activations,
            self._rates,
            learning_rate,
        )
        self.steps += TURNS_PER_ROUND
        self._update_player()
        return {"learning_rate": learning_rate, "td_error": mean_squared_error**0.5}

    def _learning_rate(self) -> float:
        """Return the learning rate, which moves in a straight line over the run."""
        start = self.recipe.learning_rate
        end = self.recipe.final_learning_rate
        return start + (end - start) * min(self.steps / self.total, 1)

    def _feature_rates(self) -> Array:
        """Return each feature's rate, `[FEATURES]`. As in Adagrad, rare ones take longer steps."""
        uses = self._rates.feature_uses + PRIOR_SAMPLES * TYPICAL_FREQUENCY
        frequency = uses / (self.steps + PRIOR_SAMPLES)
        rates: Array = np.sqrt(TYPICAL_FREQUENCY / (frequency + FREQUENCY_FLOOR))
        rates[BIAS] = BIAS_RATE
        return rates

    def _update_player(self) -> None:
        """Copy the learned weights into the network that plays."""
        offsets = self._material.offsets
        weights_fit = _quantise_subnetworks(self._float_subnetworks, self._player.subnetworks)
        offsets_fit = np.abs(offsets).max() < _MAX_CARD_OFFSET
        # The first layer's sums must fit in 16 bits too. The latest sample is a spot check.
        sums_fit = self._activations["hidden1"].max() * FIRST_SCALE < np.iinfo(np.int16).max
        if not (weights_fit and offsets_fit and sums_fit):
            raise Diverged("a weight has grown past what the network can hold")
        self._player.card_weights[:VALUES] = 1 + offsets - self._material.probabilities @ offsets
        self._workspace.evaluator.card_weights = self._player.card_weights
        clear_card_sums(self._workspace.evaluator)

    def _arrays_stored_whole(self) -> Tensors:
        """Return views of the live arrays, under the names and shapes that they are stored with."""
        arrays = {stored: self._games[field] for field, stored in _STORED_GAME_FIELDS.items()}
        arrays |= {layer: self._float_subnetworks[layer] for layer in SCALES if layer != "first"}
        arrays["worths"] = self._material.offsets[np.newaxis]
        arrays["uses"] = self._rates.feature_uses[np.newaxis]
        return arrays


def bytes_needed(rules: Rules, recipe: Recipe) -> int:
    """Estimate a run's memory, including the copies of the network that save it and score it."""
    per_subnetwork = 4 * dtype_of(FloatSubnetwork).itemsize + 6 * dtype_of(Subnetwork).itemsize
    self_play = TURNS_PER_ROUND * dtype_of(Sample).itemsize + GAMES * dtype_of(Game).itemsize
    return recipe.width // WIDTH * per_subnetwork + self_play


def _initial_subnetworks(count: int, rng: np.random.Generator) -> Array:
    """Return `[count]` `FloatSubnetwork`s to start from.

    The features' rows start at 0, so the row of a feature that never occurs need not be stored.
    The biases are positive, so that the ReLUs start out on.
    """
    subnetworks = new_structs(FloatSubnetwork, count)
    subnetworks["first"][:, BIAS] = 0.1
    subnetworks["bias"] = 0.05
    subnetworks["second"] = rng.normal(0, WIDTH**-0.5, subnetworks["second"].shape)
    subnetworks["skip"] = rng.normal(0, 0.1, subnetworks["skip"].shape)
    subnetworks["output"] = rng.normal(0, 0.25, subnetworks["output"].shape)
    return subnetworks


def _play_settings(rules: Rules, recipe: Recipe) -> PlaySettings:
    settings = new_struct(PlaySettings)
    settings.pack_counts[:] = pack_counts(rules)
    settings.epsilon = recipe.epsilon
    settings.td_lambda = recipe.td_lambda
    settings.openings = recipe.openings
    return settings


def _quantise_subnetworks(float_subnetworks: Array, subnetworks: Array) -> bool:
    """Round every float weight into its fixed-point integer, and return whether all of them fit."""
    all_fit = True
    for floats, integers in zip(float_subnetworks, subnetworks, strict=True):
        for layer, scale in SCALES.items():
            flat_integers = integers[layer].reshape(-1)
            max_integer = np.iinfo(flat_integers.dtype).max
            all_fit &= quantise(floats[layer].reshape(-1), scale, flat_integers, max_integer)
    return all_fit
