"""Filling a new `State` with games that show a given view, for `BatchEngine.from_view`.

`splunk_env.sampling` decides where the unseen cards lie. This module stores the result in the
engine's arrays. Whoever acts in a view becomes seat 0.
"""

import numpy as np
from numpy.typing import NDArray

from splunk_env.deals import game_keys
from splunk_env.engine.backend import Backend
from splunk_env.engine.state import DRAWN, PILE, PLAYING, PileArray, State
from splunk_env.observation import observe
from splunk_env.sampling import STACK_PILES, STOCK_PILES, Samples, sample
from splunk_env.view import PLACING, View, as_table


def load_view(state: State, backend: Backend, view: View, seed: int) -> None:
    """Fill `state` with equally many samples of each game in `view`, a `checked_batch`."""
    rules = view.rules
    num_games = len(state.numbers)
    copies = num_games // len(view)

    state.numbers[:] = np.arange(num_games)
    state.keys[:] = game_keys(seed, state.numbers)
    if rules.draws == "independent":
        state.draw_counts[:] = rules.stacks  # A game's first draws are its bases.

    state.pending[:] = view.pending.repeat(copies)
    state.turns[:] = rules.max_turns - view.turns_left.repeat(copies)
    state.outcome[:] = _outcomes(view).repeat(copies)
    state.truncated[:] = state.outcome == DRAWN
    state.terminated[:] = (state.outcome != PLAYING) & ~state.truncated

    if not backend.deal_samples(state, view):
        _store_samples(state, view, sample(view, state.keys), copies)


def _outcomes(view: View) -> NDArray[np.int8]:
    """Work out the `outcome` of each game. Each line takes priority over the lines above it."""
    outcomes = np.full(len(view), PLAYING, np.int8)
    outcomes[view.turns_left == 0] = DRAWN
    outcomes[view.opponent_stock == 0] = 1  # An empty stock wins, and the opponent is seat 1.
    outcomes[view.stock == 0] = 0
    outcomes[view.pending != PLACING] = PLAYING  # A game ends only at the end of a turn.
    return outcomes


def _store_samples(state: State, view: View, samples: Samples, copies: int) -> None:
    """Store the cards and piles of the samples, with their observations and masks."""
    # A sample lists its piles one after another, so every card links to its neighbour.
    state.cards["face"] = samples.faces
    state.cards["next"] = np.arange(1, len(view.rules.pack) + 1, dtype=np.uint8)

    # NumPy copies plain bytes much faster than it copies records.
    piles = _piles_of(view, samples)
    state.piles.view(np.uint8)[:] = piles.view(np.uint8).repeat(copies, axis=0)

    state.observation[:] = observe(as_table(view)).repeat(copies, axis=0)
    state.action_mask[:] = view.action_mask.repeat(copies, axis=0)


def _piles_of(view: View, samples: Samples) -> PileArray:
    """Return the piles of each game in `view`, `[len(view), S + 2]`, which its samples share."""
    ends = samples.sizes.cumsum(axis=1)
    piles = np.zeros(samples.sizes.shape, PILE)
    piles["first"] = ends - samples.sizes
    piles["last"] = ends - 1
    piles["size"] = samples.sizes
    piles["total"][:, STACK_PILES] = view.totals
    piles["top"][:, STACK_PILES] = view.tops
    piles["known"][:, STACK_PILES] = samples.hidden[:, STACK_PILES] == 0
    piles["known"][:, STOCK_PILES] = samples.sizes[:, STOCK_PILES] - samples.hidden[:, STOCK_PILES]
    return piles
