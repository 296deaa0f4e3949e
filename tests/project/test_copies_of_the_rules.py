"""No fast or approximate copy of the rules ignores an option that is added to them."""

from dataclasses import dataclass

import numpy as np
import pytest

from splunk_agents import load_bot
from splunk_agents.solver import solution
from splunk_env import BatchEngine, Game, InputError, Rules, View
from splunk_env.envs.open_spiel import load_game
from splunk_env.envs.pgx import Splunk


@dataclass(frozen=True)
class WithHighAces(Rules):
    high_aces: bool = False


def search(rules):
    view = View.of([Game(rules).view(view="recall")])
    return load_bot("search:depth=1", rules).act(view, np.random.default_rng(0))


COPIES = {
    "numba": lambda rules: BatchEngine(rules, 1, backend="numba").reset(),
    "numpy": lambda rules: BatchEngine(rules, 1, backend="numpy").reset(),
    "search": search,
    "solver": solution,
    "OpenSpiel": load_game,
    "Pgx": Splunk,
}


@pytest.mark.parametrize("copy", COPIES)
def test_a_new_option_is_refused_unless_it_is_at_its_default(copy):
    small = {"deck": "A2345678", "stacks": 2, "limit": 9}
    assert COPIES[copy](WithHighAces(**small)) is not None
    with pytest.raises(InputError, match="does not model high_aces=True"):
        COPIES[copy](WithHighAces(**small, high_aces=True))
