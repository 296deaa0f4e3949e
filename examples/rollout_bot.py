"""A Splunk bot that holds no rule of the game: it tries each action in short random rollouts.

Try it with: splunk match rollout_bot.py threshold:at=19 --games 200
"""

import numpy as np

from splunk_env import BatchEngine

view = "recall"
ROLLOUTS = 64  # for each legal action
STEPS = 3  # random actions in a rollout
AT_ONCE = 256  # games, which bounds the memory
WIN = 50  # in cards


def act(view, rng):
    """In each game, the action whose rollouts end best."""
    batches = [view[first : first + AT_ONCE] for first in range(0, len(view), AT_ONCE)]
    return np.concatenate([action_values(batch, rng).argmax(axis=1) for batch in batches])


def action_values(view, rng):
    """The mean lead in cards after each action, or minus infinity where it is illegal."""
    games, actions = view.action_mask.nonzero()
    seed = rng.integers(2**63)
    engine = BatchEngine.from_view(view[games], ROLLOUTS, seed, shows="table", copy=False)
    step = engine.step(actions.repeat(ROLLOUTS))
    won = step.rewards[:, 0].copy()  # whoever acts in the view is seat 0
    for _ in range(STEPS):
        draws = rng.random(step.action_mask.shape, np.float32)
        step = engine.step((step.action_mask + draws).argmax(axis=1))
        won += step.rewards[:, 0]

    end = engine.view(seat=0)
    leads = end.opponent_stock - end.stock + WIN * won
    values = np.full(view.action_mask.shape, -np.inf)
    values[games, actions] = leads.reshape(-1, ROLLOUTS).mean(axis=1)
    return values
