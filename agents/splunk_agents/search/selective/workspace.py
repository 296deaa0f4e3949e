"""The working memory of the selective search, and the settings that make it selective."""

from typing import Annotated

import numpy as np

from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.bounds import Budget
from splunk_agents.search.position.state import MAX_STACKS, Position
from splunk_agents.search.selective.encoder import encoder_for
from splunk_agents.search.selective.evaluation import Evaluator
from splunk_env.rules import Rules
from splunk_env.support.structs import Array, Struct, array_of, new_structs

REDUCTION = 0.7
"""A line loses this many turns of depth for each card by which its value is outside the window."""

EASY_MOVE_MARGIN = 0.7
"""A move that is this many cards better than every other is *easy*, and ends the search early."""

EASY_MOVE_MIN_BUDGET_SHARE = 0.15
"""An easy move is played only once this share of the budget is spent. Most moves are easy, so for
the same mean time the budget can be several times larger, and close decisions get all of it."""


class Workspace(Struct):
    """Everything that one search changes. Searches on different threads need one each."""

    evaluator: Evaluator  # This comes first, so that it starts on a cache line.
    position: Position
    budget: Budget
    reduction: float  # `REDUCTION`, or 0 to search every line to the same depth.
    easy_move_margin: float  # `EASY_MOVE_MARGIN`, or 0 never to stop early.
    turns_left: int  # How many turns may follow the one being searched before the game is drawn.
    action_values: Annotated[Array, array_of(np.float64, MAX_STACKS)]  # Scratch space.


def new_workspaces(network: ValueNetwork, rules: Rules, selective: bool = True) -> Array:
    """Return an array of one `Workspace`, for searching with `network` under `rules`."""
    workspaces = new_structs(Workspace, 1)
    if selective:
        workspaces["reduction"] = REDUCTION
        workspaces["easy_move_margin"] = EASY_MOVE_MARGIN
    evaluator = workspaces["evaluator"]
    evaluator["encoder"] = encoder_for(rules)
    evaluator["win_value"] = len(rules.pack)
    # With independent draws nobody holds any particular card, so all cards weigh the same.
    evaluator["card_weights"] = network.card_weights if rules.draws == "deck" else 1
    return workspaces
