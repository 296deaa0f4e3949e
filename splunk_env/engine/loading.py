"""Filling a new state with samples of the games in a view."""

import numpy as np

from splunk_env.deals import game_keys
from splunk_env.engine.state import DRAWN, PILE, PLAYING, Backend, State
from splunk_env.observation import observe
from splunk_env.sampling import Samples, sample
from splunk_env.view import PLACING, View, as_table


def load(state: State, backend: Backend, view: View, seed: int) -> None:
    """Fill `state` with equally many samples of each game in a checked `view`. Seat 0 acts."""
    rules, copies = view.rules, len(state.numbers) // len(view)
    state.numbers[:] = np.arange(len(state.numbers))
    state.keys[:] = game_keys(seed, state.numbers)
    state.drawn[:] = rules.stacks * (rules.draws == "independent")  # as after a set-up
    ways_to_end = [view.stock == 0, view.opponent_stock == 0, view.turns_left == 0]
    outcome = np.select([view.pending != PLACING, *ways_to_end], [PLAYING, 0, 1, DRAWN], PLAYING)
    state.outcome[:], state.pending[:] = outcome.repeat(copies), view.pending.repeat(copies)
    state.turns[:] = rules.max_turns - view.turns_left.astype(np.int32).repeat(copies)
    state.truncated[:] = state.outcome == DRAWN
    state.terminated[:] = (state.outcome != PLAYING) & ~state.truncated
    if not backend.sample(state, view):
        _set_cards(state, view, sample(view, state.keys), copies)


def _set_cards(state: State, view: View, samples: Samples, copies: int) -> None:
    faces, sizes, hidden = samples
    state.cards["face"], state.cards["next"] = faces, np.arange(1, faces.shape[1] + 1, dtype="u1")
    piles, ends = np.zeros(sizes.shape, PILE), sizes.cumsum(axis=1)
    piles["first"], piles["last"], piles["size"] = ends - sizes, ends - 1, sizes
    piles["total"][:, :-2], piles["top"][:, :-2] = view.totals, view.tops
    piles["known"][:, :-2], piles["known"][:, -2:] = hidden[:, :-2] == 0, (sizes - hidden)[:, -2:]
    state.piles.view(np.uint8)[:] = piles.view(np.uint8).repeat(copies, axis=0)
    state.observation[:] = observe(as_table(view)).repeat(copies, axis=0)
    state.action_mask[:] = view.action_mask.repeat(copies, axis=0)
