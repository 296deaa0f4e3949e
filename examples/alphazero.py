"""Gumbel AlphaZero with mctx, in one file. It needs the `jax` extra.

    python examples/alphazero.py

By default it learns `mini` on a CPU, and then prints its exact distance from perfect play. One
network predicts a policy and a value. Each iteration plays some moves in many games, with a short
tree search for each move, and then trains the network to predict what the searches found. The
search is from "Policy improvement by planning with Gumbel" (Danihelka and others, 2022).

Two things set Splunk apart from Go or chess:

- **Unseen cards.** A state holds only what the players know, so the search cannot peek. An action
  that shows a new card has several outcomes, but mctx gives each action only one child. If that
  child were a random outcome, the search would plan as though it knew the card. So the network
  values every outcome, and the action is worth their expectation. The likeliest outcome becomes the
  child, and only that one is searched further.
- **A player often acts twice in a row**, by placing and then calling. mctx knows nothing of turns,
  so the discount carries the change of player: it is negative when the other player acts next.

In the shapes below, B counts games, T steps, A actions, S stacks, and K the outcomes of an action.
"""

import sys
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Annotated, NamedTuple

import cyclopts
import jax
import jax.numpy as jnp
import mctx
import numpy as np
import optax

from splunk_agents import bot_from_policy, load_bot
from splunk_env import InputError
from splunk_env.envs.pgx import Splunk
from splunk_experiments import exploit_exactly, match


@dataclass(frozen=True)
class Args:
    rules: str = "mini"
    """A preset, or a TOML file of options."""
    seed: int = 0
    """Fixes the cards, the first weights and all other randomness."""
    iterations: int = 360
    """How many times to play and then train."""
    num_envs: int = 256
    """How many games are played at once."""
    rollout_steps: int = 32
    """How many moves each game makes in an iteration."""
    simulations: int = 4
    """How many nodes the search adds to its tree for a move in training."""
    epsilon: float = 0.2
    """The share of moves that are played at random, so that the network also meets bad play."""
    branching: float = 0.8
    """The share of finished games that are replaced by a copy of another game, not by a deal."""
    gamma: float = 0.985
    """The discount for each move. It makes a quick win better than going round in circles."""
    td_lambda: float = 0.7
    """The λ of the value targets. At 0, a target is the value from that move's own search."""
    width: int = 128
    """How many units each hidden layer has."""
    depth: int = 3
    """How many hidden layers there are."""
    replay_iterations: int = 8
    """For how many iterations a position is kept to train on."""
    updates: int = 32
    """How many gradient steps an iteration takes."""
    batch_size: int = 512
    """How many positions a gradient step learns from."""
    learning_rate: float = 0.02
    """The step size at the start. It falls to 0 in a straight line."""
    eval_simulations: int = 16
    """How many nodes the search adds for a move when the agent is measured."""
    opponent: str = "threshold:at=5"
    """The bot to play at the end."""
    eval_games: int = 2000
    """How many games to play against it."""
    exploit_search: bool = False
    """Also compute the best response to the agent with its search, which takes some minutes."""

    def __post_init__(self):
        shares = ("epsilon", "branching", "gamma", "td_lambda")
        unchecked = ("rules", "seed", "opponent", "exploit_search")
        for name, value in vars(self).items():
            if name in shares and not 0 <= value <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {value}")
            if name not in shares + unchecked and not value > 0:
                raise InputError(f"{name} must be above 0, not {value}")
        if self.eval_games % 2:
            raise InputError("eval_games must be even, because each deal is played twice")


# The network.

CARDS_PER_STOCK = 8  # The network sees this many cards from the top of each stock,
CARDS_PER_STACK = 5  # and this many from the base of each stack.


def features(env, observation):
    """Turn a recall observation into one-hot inputs, since one point more can change everything.

    The order of the stacks makes no difference to the game. So they are sorted, and the network
    need not learn each position in every order.

    Returns:
        The vector of inputs, and each stack's rank in the sorted order, `[S]`.
    """
    stacks, pack_size, limit = env.rules.stacks, len(env.rules.pack), env.rules.limit

    # Split the observation into its blocks, and undo their scaling.
    block_sizes = [stacks, stacks, stacks, stacks, 2, 2 * pack_size, pack_size, stacks]
    blocks = jnp.split(observation, np.cumsum(block_sizes))
    totals, _, heights, is_pending, stock_sizes, stocks, table, _, unseen = blocks
    totals = jnp.rint(totals * limit).astype(int)
    heights = jnp.rint(heights * 10).astype(int)
    stock_sizes = jnp.rint(stock_sizes * pack_size).astype(int)
    stocks = jnp.rint(stocks * 10).reshape(2, pack_size)
    table = jnp.rint(table * 10)

    # The stacks lie end to end in `table`. Give each one a row of its own.
    levels = jnp.arange(CARDS_PER_STACK)
    base_indices = jnp.cumsum(heights) - heights
    stack_cards = table[base_indices[:, None] + levels]
    stack_cards = jnp.where(levels < heights[:, None], stack_cards, -1)

    def one_hot_cards(points):
        """A card that is unseen or not there is -1, and so has no input set."""
        return (points[..., None] == np.array(env.card_values)).reshape(len(points), -1)

    def one_hot_count(count, most):
        return jax.nn.one_hot(jnp.minimum(count, most), most + 1)

    stack_inputs = [
        is_pending[:, None],
        one_hot_count(totals, limit + 1),
        one_hot_count(heights, CARDS_PER_STACK),
        one_hot_cards(stack_cards),
    ]
    other_inputs = [
        one_hot_cards(stocks[:, :CARDS_PER_STOCK]).ravel(),
        one_hot_count(stock_sizes, CARDS_PER_STOCK).ravel(),
        stock_sizes / pack_size,
        unseen[np.array(env.card_values)] * len(env.card_values),
    ]

    # Sort the stacks by comparing every pair, which is quicker than `jnp.argsort` for so few.
    criteria = (is_pending.astype(int), totals, heights, jnp.arange(stacks))
    sizes = (2, 10 * pack_size + 1, pack_size + 1, stacks)
    sort_keys = jnp.ravel_multi_index(criteria, sizes, mode="clip")
    ranks = (sort_keys[:, None] < sort_keys).sum(axis=1)
    order = (ranks == jnp.arange(stacks)[:, None]).argmax(axis=1)
    sorted_stack_inputs = jnp.concatenate(stack_inputs, axis=1)[order]
    return jnp.concatenate([sorted_stack_inputs.ravel(), *other_inputs]), ranks


def new_network(env, args, key):
    """Return the weights and biases of a multi-layer perceptron."""
    inputs, _ = jax.eval_shape(partial(features, env), jnp.zeros(env.observation_shape))
    sizes = [len(inputs), *[args.width] * args.depth, env.num_actions + 1]
    keys = jax.random.split(key, args.depth + 1)
    layers = []
    for layer_key, shape in zip(keys, pairwise(sizes), strict=True):
        weights = jax.nn.initializers.he_normal()(layer_key, shape)
        layers.append((weights, jnp.zeros(shape[1])))
    layers[-1] = jax.tree.map(jnp.zeros_like, layers[-1])  # Start with no opinion.
    return layers


def predict(env, network, observation, legal):
    """Return the policy's logits, `[A]`, and the value for whoever acts, from -1 to 1."""
    hidden, ranks = features(env, observation)
    for weights, biases in network[:-1]:
        hidden = jax.nn.relu(hidden @ weights + biases)
    weights, biases = network[-1]
    outputs = hidden @ weights + biases
    sorted_stack_logits = outputs[:-3]
    call_and_pass_logits = outputs[-3:-1]
    value = outputs[-1]
    logits = jnp.concatenate([sorted_stack_logits[ranks], call_and_pass_logits])
    return jnp.where(legal, logits, -1e9), jnp.tanh(value)


# The search.

# The search improves a policy by adding scaled action values to its logits. Repeated for long, that
# makes the policy certain even of a tiny advantage. Softening the prior each time prevents this.
PRIOR_TEMPERATURE = 2.0
VALUE_SCALE = 0.2


def reward_and_discount(args, state, next_state):
    """Describe a move so that its value, for its player, is `reward + discount * next value`."""
    reward = next_state.rewards[state.current_player]
    sign = jnp.where(next_state.current_player == state.current_player, 1.0, -1.0)
    return reward, jnp.where(next_state.terminated, 0.0, args.gamma * sign)


def expand(env, args, network, action, state):
    """Add a node to one game's tree: the likeliest outcome of playing `action` in `state`."""
    outcomes, probabilities = env.outcomes(state, action)  # [K]
    predict_each = jax.vmap(partial(predict, env, network))
    logits, values = predict_each(outcomes.observation, outcomes.legal_action_mask)
    rewards, discounts = jax.vmap(partial(reward_and_discount, args, state))(outcomes)
    expected_value = probabilities @ (rewards + discounts * values)

    # mctx values the action at `reward + discount * child's value`, and refines the child's value
    # as it searches. So we multiply the discount by the child's probability, and give the rest of
    # the expectation, which includes the other outcomes, as the reward.
    child = probabilities.argmax()
    discount = probabilities[child] * discounts[child]
    node = mctx.RecurrentFnOutput(
        reward=expected_value - discount * values[child],
        discount=discount,
        prior_logits=logits[child] / PRIOR_TEMPERATURE,
        value=values[child],
    )
    return node, jax.tree.map(lambda array: array[child], outcomes)


def search(env, args, network, states, key, simulations, gumbel_scale):
    """Search from a batch of states. With `gumbel_scale=0`, the key has no effect."""
    predict_each = jax.vmap(partial(predict, env, network))
    logits, values = predict_each(states.observation, states.legal_action_mask)

    def recurrent_fn(network, key, actions, states):
        return jax.vmap(partial(expand, env, args, network))(actions, states)

    return mctx.gumbel_muzero_policy(
        params=network,
        rng_key=key,
        root=mctx.RootFnOutput(
            prior_logits=logits / PRIOR_TEMPERATURE, value=values, embedding=states
        ),
        recurrent_fn=recurrent_fn,
        num_simulations=simulations,
        invalid_actions=~states.legal_action_mask,
        # By default mctx stretches each node's values to span 0 to 1, which magnifies mere noise.
        qtransform=partial(
            mctx.qtransform_completed_by_mix_value,
            rescale_values=False,
            value_scale=VALUE_SCALE,
        ),
        max_num_considered_actions=env.rules.stacks,
        gumbel_scale=gumbel_scale,
    )


# Self-play.


class Move(NamedTuple):
    """One move of self-play. Values are for the player who made it."""

    observation: jax.Array
    legal: jax.Array  # [A]
    policy: jax.Array  # [A], the search's improved policy
    value: jax.Array  # the search's value of the position
    action_value: jax.Array  # the search's value of the action that was played
    action_probability: jax.Array  # that action's probability under `policy`
    reward: jax.Array
    discount: jax.Array


class Example(NamedTuple):
    """A position, and what the network should predict for it."""

    observation: jax.Array
    legal: jax.Array
    policy: jax.Array
    value: jax.Array


def play_move(env, args, network, states, key):
    """Search and play one move in each game. A finished game is replaced by a new one."""
    search_key, explore_key, random_key, step_key, restart_key = jax.random.split(key, 5)
    found = search(env, args, network, states, search_key, args.simulations, gumbel_scale=1.0)

    explores = jax.random.uniform(explore_key, [args.num_envs]) < args.epsilon
    random_actions = jax.random.categorical(random_key, jnp.log(states.legal_action_mask))
    actions = jnp.where(explores, random_actions, found.action)
    next_states = jax.vmap(env.step)(states, actions, jax.random.split(step_key, args.num_envs))

    # An action that the search did not try is given the value of the whole position.
    root = found.search_tree.summary()
    q_values = jnp.where(root.visit_counts > 0, root.qvalues, root.value[:, None])  # [B, A]
    games = jnp.arange(args.num_envs)
    reward, discount = jax.vmap(partial(reward_and_discount, args))(states, next_states)
    move = Move(
        observation=states.observation,
        legal=states.legal_action_mask,
        policy=found.action_weights,
        value=(found.action_weights * q_values).sum(axis=1),
        action_value=q_values[games, actions],
        action_probability=found.action_weights[games, actions],
        reward=reward,
        discount=discount,
    )
    return restart_finished(env, args, next_states, restart_key), move


def restart_finished(env, args, states, key):
    """Replace each finished game, either with a new deal or with a copy of another game.

    Most games end early, but most positions, and most of the network's mistakes, lie in the late
    part of close games. Copying games that are under way spends more of the moves there.
    """
    deal_key, coin_key, original_key = jax.random.split(key, 3)
    games = jnp.arange(args.num_envs)
    originals = jax.random.randint(original_key, games.shape, 0, args.num_envs)
    is_copy = states.terminated & (jax.random.uniform(coin_key, games.shape) < args.branching)
    states = jax.tree.map(lambda array: array[jnp.where(is_copy, originals, games)], states)

    def deal_if_finished(state, key):
        return jax.lax.cond(state.terminated, lambda: env.init(key), lambda: state)

    return jax.vmap(deal_if_finished)(states, jax.random.split(deal_key, args.num_envs))


def value_targets(moves, td_lambda):
    """Return the Tree Backup(λ) return of each of `[T, B]` moves, working back from the last.

    AlphaZero's usual target is the game's result. But that would include the effect of the random
    moves, and on the full pack it comes hundreds of moves later. So a target starts from the
    search's value, and is corrected by how the move turned out. The correction is weighted by the
    probability that the search gave to that move, so a bad random move counts for almost nothing.
    """

    def step_back(next_target, move):
        surprise = move.reward + move.discount * next_target - move.action_value
        target = move.value + td_lambda * move.action_probability * surprise
        return target, target

    all_but_last = jax.tree.map(lambda array: array[:-1], moves)
    _, targets = jax.lax.scan(step_back, moves.value[-1], all_but_last, reverse=True)
    return jnp.concatenate([targets, moves.value[-1:]])


@partial(jax.jit, static_argnames=("env", "args"))
def self_play(env, args, network, states, key):
    """Play on from `states`. Return the new states, and `T * B` examples."""
    keys = jax.random.split(key, args.rollout_steps)
    states, moves = jax.lax.scan(partial(play_move, env, args, network), states, keys)
    targets = value_targets(moves, args.td_lambda)
    examples = Example(moves.observation, moves.legal, moves.policy, targets)
    return states, jax.tree.map(lambda array: array.reshape(-1, *array.shape[2:]), examples)


# Training.

VALUE_WEIGHT = 2.0


def loss_of(env, network, batch):
    logits, values = jax.vmap(partial(predict, env, network))(batch.observation, batch.legal)
    policy_loss = optax.softmax_cross_entropy(logits, batch.policy).mean()
    value_loss = jnp.square(values - batch.value).mean()
    return policy_loss + VALUE_WEIGHT * value_loss


@partial(jax.jit, static_argnames=("env", "args", "optimizer"))
def learn(env, args, optimizer, network, optimizer_state, replay, key):
    """Take some gradient steps, each on a random batch of the examples in `replay`."""

    def update(carry, rows):
        network, optimizer_state = carry
        batch = jax.tree.map(lambda array: array[rows], replay)
        loss, gradients = jax.value_and_grad(partial(loss_of, env))(network, batch)
        changes, optimizer_state = optimizer.update(gradients, optimizer_state, network)
        return (optax.apply_updates(network, changes), optimizer_state), loss

    rows = jax.random.randint(key, (args.updates, args.batch_size), 0, len(replay.value))
    (network, optimizer_state), losses = jax.lax.scan(update, (network, optimizer_state), rows)
    return network, optimizer_state, losses.mean()


def train(env, args):
    """Train a network by self-play, and return its weights."""
    key, network_key, deal_key = jax.random.split(jax.random.key(args.seed), 3)
    network = new_network(env, args, network_key)
    states = jax.jit(jax.vmap(env.init))(jax.random.split(deal_key, args.num_envs))
    schedule = optax.linear_schedule(args.learning_rate, 0, args.iterations * args.updates)
    optimizer = optax.contrib.muon(schedule, ns_steps=3)  # It learns faster here than Adam.
    optimizer_state = optimizer.init(network)

    recent = []  # The examples of the last few iterations.
    for iteration in range(1, args.iterations + 1):
        key, play_key, learn_key = jax.random.split(key, 3)
        states, examples = self_play(env, args, network, states, play_key)

        # The replay buffer starts as copies of the first examples, so that its shape never changes.
        recent = [*recent[1:], examples] if recent else [examples] * args.replay_iterations
        replay = jax.tree.map(lambda *arrays: jnp.concatenate(arrays), *recent)
        network, optimizer_state, loss = learn(
            env, args, optimizer, network, optimizer_state, replay, learn_key
        )
        loss = float(loss)  # This waits for JAX, which would otherwise queue up work.
        if iteration % 20 == 0 or iteration in (1, args.iterations):
            print(f"iteration {iteration} of {args.iterations}: loss {loss:.3f}", flush=True)
    return network


# The trained agent as a bot.

GAMES_PER_CALL = 256


def in_equal_batches(function, inputs):
    """Call `function` on `GAMES_PER_CALL` rows at a time. JAX compiles again for each new size."""
    answers = []
    for start in range(0, len(inputs), GAMES_PER_CALL):
        rows = np.arange(start, start + GAMES_PER_CALL).clip(max=len(inputs) - 1)
        answers.append(function(inputs[rows]))
    return np.concatenate(answers)[: len(inputs)]


def network_bot(env, network):
    """Return a bot that plays the policy's favourite action, with no search."""

    @jax.jit
    def logits_of(observations):
        logits, _ = jax.vmap(lambda row: predict(env, network, row, legal=True))(observations)
        return logits

    def policy(observations, masks):
        # No mask is needed, because `bot_from_policy` plays the best of the legal actions.
        return in_equal_batches(logits_of, observations)

    return bot_from_policy(policy, env.rules, view="recall", name="the network alone")


class SearchBot:
    """A bot that searches from each view. It always plays the same move in the same position."""

    name = "the network with search"
    view = "recall"

    def __init__(self, env, args, network):
        @jax.jit
        def best_actions(states):
            key = jax.random.key(0)
            found = search(env, args, network, states, key, args.eval_simulations, gumbel_scale=0)
            return found.action

        self.choose = lambda view: best_actions(env.from_view(view))

    def act(self, view, rng):
        return in_equal_batches(self.choose, view)


def main(args: Annotated[Args | None, cyclopts.Parameter(name="*")] = None):
    """Train an agent by self-play, and measure it against a fixed bot and against perfect play."""
    args = args or Args()
    env = Splunk(args.rules, view="recall")
    opponent = load_bot(args.opponent, env.rules)
    network = train(env, args)

    alone, with_search = network_bot(env, network), SearchBot(env, args, network)
    for bot in (alone, with_search):
        result = match(bot, opponent, env.rules, args.eval_games, seed=args.seed)
        low, high = result.interval
        score = f"{result.score:.3f} (95% interval {low:.3f} to {high:.3f})"
        print(f"{bot.name}, against {args.opponent}: {score}", flush=True)

    for bot in (alone, with_search) if args.exploit_search else (alone,):
        try:
            response = exploit_exactly(bot, env.rules)
        except InputError as error:  # Only a small pack can be solved.
            print(f"The distance from perfect play is not known: {error}")
            return
        print(
            f"{bot.name}: a best response scores {response.score:.4f}, "
            f"so it is {response.exploitability:.4f} from perfect play"
        )


if __name__ == "__main__":
    try:
        cyclopts.run(main)
    except InputError as error:
        sys.exit(f"error: {error}")
