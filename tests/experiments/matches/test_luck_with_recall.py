"""Luck, as measured by a judge that reads the recall view."""

import numpy as np
import pytest

from branching import outcomes_of, reward_of
from splunk_env import Game, Record, Rules, View
from splunk_experiments.matches.luck import luck_of
from support import TINY, random_actions


class UnseenCardsJudge:
    """Values a position by nothing but the counts of its unseen cards."""

    view = "recall"

    def win_chances(self, view):
        chances = np.sin(view.recall.unseen @ np.arange(11)) ** 2
        return np.where(view.action_mask, chances[:, None], np.nan)


def seat_0_value(game):
    if game.done:
        return (1 + reward_of(game, 0)) / 2
    value = np.nanmax(UnseenCardsJudge().win_chances(View.of([game.view(view="recall")])))
    return value if game.player == 0 else 1 - value


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_the_judge_is_told_which_cards_would_remain_unseen(preset):
    game = Game(Rules.preset(preset, **TINY), seed=0)
    rng = np.random.default_rng(0)
    luck = 0
    while not game.done:
        action = int(random_actions(np.array(game.view().action_mask), rng))
        expected = sum(p * seat_0_value(child) for p, child in outcomes_of(game, action))
        game.step(action)
        luck += seat_0_value(game) - expected
    assert luck_of([Record.of(game)], UnseenCardsJudge()) == pytest.approx([luck])
