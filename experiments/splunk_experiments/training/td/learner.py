"""The TD training loop.

Training goes in rounds, and each round has two parts:

- Self-play goes on for 16 turns in each of 256 games, which gives 4,096 samples with targets.
- SGD takes one step for each sample of the *previous* round. No sample is used again. The weights
  are then rounded to integers, and become the network that plays the next round.

Neither part reads what the other writes, so they run at the same time. One thread does the SGD,
which must take its samples in order, while the others play. When it has finished, it plays too:

    thread 0:  | learn from round 1 | play round 2 | learn from round 2 | play round 3 |
    thread 1:  | play round 2                      | play round 3                      |

A single thread does just the same work, so the result does not depend on the number of threads.

The network that learns is in floats. The network that plays is a `Player`, in integers. It stays
fixed through a round, so it also serves as the round's target network. There are two players and
two arrays of samples, which swap places after each round: one of each is read while the other is
written.
"""

from functools import partial

import numpy as np

from splunk_agents.networks.tensors import Tensors
from splunk_agents.networks.value import (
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
from splunk_agents.search.selective.features import BIAS, STACKS
from splunk_agents.search.selective.workspace import Workspace, new_workspaces
from splunk_env.recall import VALUES, pack_chances, pack_counts
from splunk_env.rules import Rules
from splunk_env.support.structs import Array, dtype_of, first_struct, new_struct, new_structs
from splunk_experiments.training.learner import MAX_WAITING_CHECKPOINTS, Diverged
from splunk_experiments.training.td.games import SelfPlayGame
from splunk_experiments.training.td.gradients import (
    Activations,
    FloatSubnetwork,
    Material,
    Rates,
    learn_from,
)
from splunk_experiments.training.td.player import Player
from splunk_experiments.training.td.self_play import PlaySettings, play_round
from splunk_experiments.training.td.settings import TURNS_PER_ROUND, Recipe
from splunk_experiments.training.td.targets import Sample
from splunk_experiments.training.threads import Threads

GAMES = 256
TRAJECTORY_TURNS = TURNS_PER_ROUND // GAMES
"""How many turns each game advances in one round."""

# Every sample moves these weights, so they take only a fraction of the learning rate.
MATERIAL_RATE = 0.01
UPPER_LAYERS_RATE = 0.2
FIRST_BIAS_RATE = 0.1

TYPICAL_FREQUENCY = 0.03
"""A feature that is active in this share of the samples takes the plain learning rate."""
FREQUENCY_FLOOR = 1e-4
"""This is added to each feature's frequency, which limits the rate of the rarest ones."""
PRIOR_SAMPLES = 100
"""Each feature starts as if it had had the typical frequency in this many samples."""

MAX_THREADS = 4
"""SGD is a third of the work, so three threads finish playing before it ends. More only wait."""

# The name under which a trainer's file stores each field of a `SelfPlayGame`.
_STORED_GAME_FIELDS = {
    "stocks": "games.stocks",
    "stacks": "games.stacks",
    "stock_ends": "games.ends",
    "stock_sizes": "games.sizes",
    "heights": "games.heights",
    "unseen": "games.unseen",
    "placer": "games.placer",
    "turns_before_cutoff": "games.turns_left",
    "random_state": "games.random",
}
# These are the fields of a `Sample` that SGD reads. A trainer's file stores them as `samples.NAME`.
_STORED_SAMPLE_FIELDS = ("features", "feature_count", "card_balance", "target")


class Learner:
    """A value network in training. It learns the game as if there were no turn cap.

    Attributes:
        rules: The rules of the game.
        recipe: The hyperparameters.
        total_steps: How many turns the whole run will play. It sets the learning rate's schedule.
        steps: How many turns have been learned from. One more round has been played.
    """

    def __init__(
        self,
        rules: Rules,
        recipe: Recipe,
        seed: int,
        total_steps: int,
        threads: Threads | None = None,
    ) -> None:
        self.rules = rules
        self.recipe = recipe
        self.total_steps = total_steps
        self.steps = 0
        self._threads = threads or Threads(1)
        rng = np.random.default_rng(seed)
        subnetwork_count = recipe.width // WIDTH

        # The network that learns, which is a sum of subnetworks of 128 units each.
        self._float_subnetworks = _initial_subnetworks(subnetwork_count, rng)
        self._activations = new_structs(Activations, subnetwork_count)
        self._material = new_struct(Material)
        self._material.probabilities = pack_chances(rules)
        self._rates = new_struct(Rates)
        self._rates.material = MATERIAL_RATE
        self._rates.upper_layers = UPPER_LAYERS_RATE

        # The network that plays, and a search for each thread.
        self._player = Player(subnetwork_count)
        self._next_player = Player(subnetwork_count)
        network = self._player.network(rules)
        thread_count = min(self._threads.count, MAX_THREADS)
        self._workspaces = [_self_play_workspaces(network) for _ in range(thread_count)]
        self._update(self._player)

        # The games. A blank game counts as having ended, so the first round deals each one.
        self._games = new_structs(SelfPlayGame, GAMES)
        self._games["random_state"] = rng.integers(2**64, size=GAMES, dtype=np.uint64)
        self._games_claimed = np.zeros(1, np.int64)
        self._play_settings = _play_settings(rules, recipe)

        # The samples that wait to be learned from, if there are any yet, and those being played.
        self._samples = new_structs(Sample, TURNS_PER_ROUND).reshape(GAMES, TRAJECTORY_TURNS)
        self._next_samples = new_structs(Sample, TURNS_PER_ROUND).reshape(GAMES, TRAJECTORY_TURNS)
        self._has_samples = False

    def learn_until(self, steps: int) -> dict[str, float]:
        """Train in whole rounds until at least `steps` turns have been learned from.

        Returns:
            Two statistics of the last round, for the log. One is its `learning_rate`. The other,
            `td_error`, is the root mean square of each sample's target minus V, in cards.

        Raises:
            Diverged: If a weight has outgrown the integers that hold it.
        """
        statistics = {}
        while self.steps < steps:
            statistics = self._train_one_round()
        return statistics

    def network(self) -> ValueNetwork:
        """Return a copy of the network as it stands."""
        return self._player.network(self.rules)

    def start_from(self, network: ValueNetwork) -> None:
        """Take the weights of `network`, which has this learner's width but may have any rules."""
        for layer, scale in SCALES.items():
            self._float_subnetworks[layer] = network.subnetworks[layer] / scale
        # Every stack adds rows of its own to the first layer's sum. So with another number of
        # stacks, those rows are scaled to keep the sum at the size that the upper layers expect.
        stack_rows = self._float_subnetworks["first"][:, STACKS.start : STACKS.end]
        stack_rows *= network.rules.stacks / self.rules.stacks
        if self.rules.draws == "deck":  # With independent draws, all cards weigh the same.
            self._material.offsets[:] = network.card_weights[:VALUES] - 1
        self._replace_player()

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
        # A run has no samples waiting at step 0. A trainer's file (`trainer.safetensors`) of the
        # older format 2 never has any.
        self._has_samples = any(name.startswith("samples.") for name in state)
        arrays = self._arrays_stored_whole()
        expected = {name: TensorType(array.dtype, array.shape) for name, array in arrays.items()}
        expected |= sparse_first_layer(state, np.float32, len(self._float_subnetworks))
        expected["steps"] = TensorType(np.int_, (1,))
        check_tensors(state, expected, "restore the run's trainer file, or start a new run")

        for name, array in arrays.items():
            array[...] = state[name]
        self._float_subnetworks["first"][:, state["used"]] = state["first"]
        self.steps = int(state["steps"][0])
        self._replace_player()

        # With every game claimed, this plays nothing. It only compiles self-play on this thread,
        # where Ctrl-C can interrupt the compiler, before a helper needs it.
        self._games_claimed[0] = GAMES
        self._play(self._workspaces[0], self._next_samples)

    def _train_one_round(self) -> dict[str, float]:
        if not self._has_samples:
            self._games_claimed[0] = 0
            self._play(self._workspaces[0], self._samples)
            self._has_samples = True

        self._games_claimed[0] = 0
        own_share, *helpers_shares = (
            partial(self._play, workspaces, self._next_samples) for workspaces in self._workspaces
        )
        with self._threads.helping(helpers_shares):
            statistics = self._learn()
            self._update(self._next_player)
            own_share()

        self._player, self._next_player = self._next_player, self._player
        self._samples, self._next_samples = self._next_samples, self._samples
        self.steps += TURNS_PER_ROUND
        return statistics

    def _play(self, workspaces: Array, samples: Array) -> None:
        """Play this round's turns in the games that no other thread has claimed."""
        evaluator = first_struct(Workspace, workspaces).evaluator
        evaluator.card_weights = self._player.card_weights
        clear_card_sums(evaluator)
        play_round(
            workspaces,
            self._player.subnetworks,
            self._play_settings,
            self._games,
            samples,
            self._games_claimed,
        )

    def _learn(self) -> dict[str, float]:
        """Take a step of SGD for each of the waiting samples, and return statistics for the log."""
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
        # A player sums the first layer's rows in 16 bits. The latest sample is a spot check.
        if not self._activations["hidden1"].max() * FIRST_SCALE < np.iinfo(np.int16).max:
            raise Diverged("a sum of weights has grown past what the network can hold")
        return {"learning_rate": learning_rate, "td_error": mean_squared_error**0.5}

    def _learning_rate(self) -> float:
        """Return the learning rate, which moves in a straight line over the run."""
        start = self.recipe.learning_rate
        end = self.recipe.final_learning_rate
        return start + (end - start) * min(self.steps / self.total_steps, 1)

    def _feature_rates(self) -> Array:
        """Return each feature's rate, `[FEATURES]`. As in Adagrad, rare ones take longer steps."""
        uses = self._rates.feature_uses + PRIOR_SAMPLES * TYPICAL_FREQUENCY
        frequency = uses / (self.steps + PRIOR_SAMPLES)
        rates: Array = np.sqrt(TYPICAL_FREQUENCY / (frequency + FREQUENCY_FLOOR))
        rates[BIAS] = FIRST_BIAS_RATE
        return rates

    def _update(self, player: Player) -> None:
        player.update(self._float_subnetworks, self._material, self._rates.feature_uses)

    def _replace_player(self) -> None:
        """Copy every weight to the player, after the floats have been set other than by SGD."""
        self._player = Player(len(self._float_subnetworks))
        self._update(self._player)

    def _arrays_stored_whole(self) -> Tensors:
        """Return views of the live arrays, under the names and shapes that they are stored with."""
        arrays = {stored: self._games[field] for field, stored in _STORED_GAME_FIELDS.items()}
        arrays |= {layer: self._float_subnetworks[layer] for layer in SCALES if layer != "first"}
        # These two are stored with a leading axis of length 1. "worths" are the cards' offsets.
        arrays["worths"] = self._material.offsets[np.newaxis]
        arrays["uses"] = self._rates.feature_uses[np.newaxis]
        if self._has_samples:
            arrays |= {f"samples.{field}": self._samples[field] for field in _STORED_SAMPLE_FIELDS}
        return arrays


def bytes_needed(recipe: Recipe, threads: int) -> int:
    """Estimate a run's memory, including the copies of the network that save it and score it."""
    floats = dtype_of(FloatSubnetwork).itemsize
    integers = dtype_of(Subnetwork).itemsize
    per_subnetwork = 4 * floats + 7 * integers
    if threads > 1:
        per_subnetwork += MAX_WAITING_CHECKPOINTS * (floats + integers)
    self_play = (
        2 * TURNS_PER_ROUND * dtype_of(Sample).itemsize + GAMES * dtype_of(SelfPlayGame).itemsize
    )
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


def _self_play_workspaces(network: ValueNetwork) -> Array:
    """Return the working memory of one thread's search, as an array of one `Workspace`."""
    workspaces = new_workspaces(network, network.rules)
    workspaces["position"] = blank_positions(network.rules, 1)
    workspaces["position"]["turns_left"] = NO_LIMIT
    return workspaces
