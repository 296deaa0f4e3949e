"""Frame stacking: a network's input is the features of a game's latest steps, oldest first.

A *frame* is the features of one step, and a *history* is a game's latest frames in one row. Zeros
stand in for the steps before a game's first, as in Stable-Baselines3's `VecFrameStack`.
"""

from collections.abc import Iterator

import numpy as np

from splunk_agents.networks.layouts import Layout
from splunk_env.envs.moves import steps_to_decision
from splunk_env.events import Events
from splunk_env.observation import Floats
from splunk_env.support.arrays import Indices
from splunk_env.view import Ints, View

Step = tuple[Indices, Floats]
"""The N games that take a step, and their frames, `[N, F]`."""


def with_frame(histories: Floats, frames: Floats) -> Floats:
    """Drop the oldest of the K frames in `histories`, `[B, K * F]`, and add `frames`, `[B, F]`."""
    frame_size = frames.shape[1]
    return np.concatenate([histories[:, frame_size:], frames], axis=1)


def frames_to_decision(
    layout: Layout, view: View, events: Events | None
) -> tuple[Iterator[Step], Ints]:
    """Make the frames that a `TrainingEnv` would have shown since a bot's last decision.

    Args:
        layout: Which features a frame holds.
        view: B games, each at a decision of the bot.
        events: The moves since the bot's last decision. Only the moves view needs them.

    Returns:
        The steps in order, and the order of the stacks at the decision, `[B, S]`. A game's last
        step is its decision. Only the moves view has earlier ones, in which the learner watches.
    """
    features, stack_order = layout.features(view)

    def steps() -> Iterator[Step]:
        if layout.add_moves is None:
            yield np.arange(len(view)), features
            return
        assert events is not None
        for games, observations in steps_to_decision(view, events):
            frames = layout.add_moves(features[games], stack_order[games], observations, view.rules)
            yield games, frames

    return steps(), stack_order
