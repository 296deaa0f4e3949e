"""A Splunk bot that holds no rule of the game: it tries each action in short random rollouts.

Try it with: splunk match rollout_bot.py threshold:at=19 --games 200
"""

import numpy as np

from splunk_env import BatchEngine

view = "recall"
ROLLOUTS, STEPS = 256, 4  # for each legal action; random actions in each
AT_ONCE = 64  # games, which bounds the memory
WIN = 50  # in cards


def act(view, rng):
    batches = [view[first : first + AT_ONCE] for first in range(0, len(view), AT_ONCE)]
    return np.concatenate([action_values(batch, rng).argmax(axis=1) for batch in batches])


def action_values(view, rng):
    """The mean lead in cards after each action and the best reply to it."""
    games, actions = view.action_mask.nonzero()
    engine = BatchEngine.from_view(view[games], ROLLOUTS, rng.integers(2**63), shows="table")
    step = engine.step(actions.repeat(ROLLOUTS))  # whoever acts in the view is seat 0
    won, i_reply, played = step.rewards[:, 0], step.player[::ROLLOUTS] == 0, []
    for _ in range(STEPS):
        played.append((step.action_mask + rng.random(step.action_mask.shape)).argmax(axis=1))
        step = engine.step(played[-1])
        won = won + step.rewards[:, 0]

    end = engine.view(seat=0)
    leads = (end.opponent_stock - end.stock + WIN * won).reshape(-1, ROLLOUTS, 1)
    other_reply = played[0].reshape(leads.shape) != np.arange(view.rules.num_actions)
    by_reply = np.ma.masked_where(*np.broadcast_arrays(other_reply, leads)).mean(axis=1)
    values = np.full(view.action_mask.shape, -np.inf)
    values[games, actions] = np.where(i_reply, by_reply.max(axis=1), by_reply.min(axis=1))
    return values
