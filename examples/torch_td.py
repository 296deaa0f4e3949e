"""TD learning of a small torch network by self-play, in one file.

    python examples/torch_td.py

As in TD-Gammon, the network values the start of a turn, and there is no policy network. A player
looks to the end of the turn with `successors`, and plays the action with the best expected value.
That same value is the target for the position in which the turn began. So this is TD(0), with an
expectation over the cards in place of a single sample.

A win comes hundreds of turns after the moves that earned it, which is too late to learn from. So
values are measured in cards, and the lead in cards is built in:

    value = the opponent's cards - the player's own cards + what the network says

The network then only has to predict how the lead will change over the next few turns. So its own
target is the best expected value minus the present lead, discounted by `gamma`. This is equivalent
to potential-based reward shaping. A win is worth as many cards as the pack has.
"""

from dataclasses import dataclass
from typing import Annotated

import cyclopts
import numpy as np
import torch
from torch import nn

from splunk_agents import bot_from_value
from splunk_env import BatchEngine, successors
from splunk_experiments import match


@dataclass
class Args:
    rules: str = "open"
    """A preset (open or hidden), or a TOML file of options."""
    seed: int = 0
    """Fixes the deals, the first weights and all other randomness."""
    updates: int = 1000
    """How many gradient steps to take. Each one learns from one turn of every game."""
    num_envs: int = 256
    """How many games are played at once."""
    width: int = 32
    """How many units each hidden layer has."""
    learning_rate: float = 1e-2
    """Adam's step size at the start. It falls to 0 in a straight line."""
    gamma: float = 0.95
    """The discount, for each turn, on changes in the lead."""
    epsilon: float = 0.03
    """The share of actions that are chosen at random, to explore."""
    restart: float = 0.003
    """The probability of abandoning a game after a turn, which keeps openings common."""
    opponent: str = "threshold:at=19"
    """The bot to play at the end. This one is the best threshold on open."""
    eval_games: int = 1000
    """How many games to play against it."""


class ValueNetwork(nn.Module):
    """Predicts how many cards the player who is to place will gain on the opponent.

    One point more on a stack can change everything, so the inputs are one-hot rather than numbers.
    The first layer is therefore a sum of embeddings, which is the same as a linear layer on one-hot
    inputs but much faster. For each of the next few cards, there is an embedding for:

    - the card itself, and
    - each stack's height, together with the total that it would have with that card on it. All the
      stacks share these embeddings, because their order makes no difference.
    """

    CARDS_AHEAD = 2  # from each stock
    CARD_KINDS = 12  # 0 to 10 points, or not known
    MAX_HEIGHT = 7

    def __init__(self, rules, width):
        super().__init__()
        num_cards = 2 * self.CARDS_AHEAD
        max_total = rules.limit + 1
        self.card_shape = (num_cards, self.CARD_KINDS)
        # The axes are: which card, whether it is known, the total with it, and the height.
        self.stack_shape = (num_cards, 2, max_total + 1, self.MAX_HEIGHT + 1)
        self.card_embedding = nn.EmbeddingBag(np.prod(self.card_shape), width, mode="sum")
        self.stack_embedding = nn.EmbeddingBag(np.prod(self.stack_shape), width, mode="sum")
        nn.init.normal_(self.card_embedding.weight, std=0.05)
        nn.init.normal_(self.stack_embedding.weight, std=0.05)
        self.head = nn.Sequential(
            nn.ReLU(), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, 1)
        )

    def forward(self, view):
        """Return the predicted gain in each of the B positions of `view`, `[B]`."""
        own_cards = view.recall.stock[:, : self.CARDS_AHEAD]
        opponents_cards = view.recall.opponent_stock[:, : self.CARDS_AHEAD]
        cards = np.concatenate([own_cards, opponents_cards], axis=1)  # [B, C], -1 if not known
        which_card = np.arange(cards.shape[1])

        # `ravel_multi_index` gives each combination of its inputs a number of its own.
        card_features = np.ravel_multi_index((which_card, cards + 1), self.card_shape)

        # These broadcast to [B, C, S], for C cards and S stacks. Large numbers are clipped.
        is_known = cards[:, :, None] >= 0
        totals = view.totals[:, None, :] + cards[:, :, None] * is_known
        heights = view.heights[:, None, :]
        parts = (which_card[:, None], is_known, totals, heights)
        stack_features = np.ravel_multi_index(parts, self.stack_shape, mode="clip")

        hidden = self.card_embedding(torch.from_numpy(card_features))
        hidden = hidden + self.stack_embedding(torch.from_numpy(stack_features).flatten(1))
        return self.head(hidden).squeeze(-1)


def lead(view):
    """How many cards fewer than the opponent the acting player has, `[B]`."""
    return view.opponent_stock - view.stock


@torch.no_grad()
def value(network, view):
    """The value, in cards, of positions at the start of a turn, `[B]`."""
    return lead(view) + network(view).numpy()


def action_values(network, view):
    """The expected value of each action at the end of this turn, `[B, actions]`."""
    children = successors(view)

    # Value each outcome for whoever acts in it. In mid-turn, look ahead again.
    mid_turn = children.view.pending >= 0
    new_turn = ~mid_turn & ~children.done
    values = np.zeros(len(children))
    if mid_turn.any():
        values[mid_turn] = action_values(network, children.view[mid_turn]).max(axis=1)
    if new_turn.any():
        values[new_turn] = value(network, children.view[new_turn])

    # A player often acts twice in a row, so the sign does not change at every step.
    signs = np.where(children.same_player, 1, -1)
    returns = children.reward * len(view.rules.pack) + signs * values

    # Average each action's returns over the cards that it may show.
    expected = np.zeros(view.action_mask.shape)
    np.add.at(expected, (children.parent, children.action), children.probability * returns)
    return np.where(view.action_mask, expected, -np.inf)


def epsilon_greedy(q_values, epsilon, rng):
    """Choose the best action in each game, or sometimes a random legal one, `[B]`."""
    # Only legal actions have finite values, so adding 1 to their scores puts one of them on top.
    random_scores = rng.random(q_values.shape) + np.isfinite(q_values)
    explores = rng.random(len(q_values)) < epsilon
    return np.where(explores, random_scores.argmax(axis=1), q_values.argmax(axis=1))


def train(args):
    """Train a network by self-play, and return it as a bot."""
    torch.manual_seed(args.seed)
    torch.set_num_threads(1)
    rng = np.random.default_rng(args.seed)
    engine = BatchEngine(args.rules, args.num_envs, args.seed, view="recall")
    engine.reset()
    network = ValueNetwork(engine.rules, args.width)
    optimizer = torch.optim.Adam(network.parameters(), args.learning_rate)

    for update in range(args.updates):
        optimizer.param_groups[0]["lr"] = args.learning_rate * (1 - update / args.updates)

        # Every game is at the start of a turn. Look to the end of it.
        view = engine.view()
        q_values = action_values(network, view)

        # Learn. The target is the discounted gain on the present lead, under the best action.
        td_target = args.gamma * (q_values.max(axis=1) - lead(view))
        loss = nn.functional.huber_loss(network(view), torch.from_numpy(td_target).float())
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

        # Play the turn: place a card, and then call or pass. The engine replaces a finished game.
        engine.step(epsilon_greedy(q_values, args.epsilon, rng))
        view = engine.view()
        q_values = action_values(network, view)
        engine.step(epsilon_greedy(q_values, args.epsilon, rng), where=view.pending >= 0)
        engine.reset(where=rng.random(args.num_envs) < args.restart)

        if (update + 1) % 100 == 0:
            print(f"update {update + 1} of {args.updates}: loss {loss.item():.3f}", flush=True)

    def scaled_value(view):
        """`bot_from_value` takes values from -1 to 1."""
        return np.clip(value(network, view) / len(view.rules.pack), -1, 1)

    return bot_from_value(scaled_value, engine.rules, depth=1, name="torch_td")


def main(args: Annotated[Args | None, cyclopts.Parameter(name="*")] = None):
    """Train a value network by self-play, and measure it against a fixed opponent."""
    args = args or Args()
    bot = train(args)
    # Another seed gives deals that the network has not learned from.
    result = match(bot, args.opponent, args.rules, args.eval_games, seed=args.seed + 1)
    low, high = result.interval
    print(f"against {args.opponent}: {result.score:.3f} (95% interval {low:.3f} to {high:.3f})")


if __name__ == "__main__":
    cyclopts.run(main)
