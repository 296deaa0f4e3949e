"""A Splunk bot that holds no rule of the game: it tries each action in short random rollouts.

Try it with: splunk match rollout_bot.py threshold:at=19 --games 200

For each legal action, `BatchEngine.from_view` makes many copies of the game, each with its own
guess at the unseen cards. Every copy plays the action and then a few random moves.
"""

import numpy as np

from splunk_env import BatchEngine

view = "recall"

ROLLOUTS = 256  # for each legal action
RANDOM_MOVES = 4  # in each rollout
GAMES_AT_ONCE = 64  # which bounds the memory
WIN = 50  # what a win is worth, in cards


def act(view, rng):
    actions = []
    for first in range(0, len(view), GAMES_AT_ONCE):
        games = view[first : first + GAMES_AT_ONCE]
        actions.append(action_values(games, rng).argmax(axis=1))
    return np.concatenate(actions)


def action_values(view, rng):
    """The mean lead in cards after each action and the best reply to it, `[games, actions]`."""
    games, actions = view.action_mask.nonzero()  # one row for each legal action of each game
    engine = BatchEngine.from_view(view[games], ROLLOUTS, rng.integers(2**63), shows="table")

    # In the new engine, we are seat 0.
    step = engine.step(actions.repeat(ROLLOUTS))
    rewards = step.rewards[:, 0]
    we_reply = step.player[::ROLLOUTS] == 0  # A player often acts twice in a row.

    random_moves = []
    for _ in range(RANDOM_MOVES):
        move = (step.action_mask + rng.random(step.action_mask.shape)).argmax(axis=1)
        random_moves.append(move)
        step = engine.step(move)
        rewards = rewards + step.rewards[:, 0]

    end = engine.view(seat=0)
    leads = end.opponent_stock - end.stock + WIN * rewards
    by_reply = mean_by_reply(leads, random_moves[0], view.rules.num_actions)

    values = np.full(view.action_mask.shape, -np.inf)
    values[games, actions] = np.where(we_reply, by_reply.max(axis=1), by_reply.min(axis=1))
    return values


def mean_by_reply(leads, replies, num_actions):
    """For each row's rollouts, the mean lead after each reply. Replies never tried are masked."""
    leads = leads.reshape(-1, ROLLOUTS, 1)
    is_other_reply = replies.reshape(leads.shape) != np.arange(num_actions)
    is_other_reply, leads = np.broadcast_arrays(is_other_reply, leads)
    return np.ma.masked_where(is_other_reply, leads).mean(axis=1)
