"""Views are joined and indexed without losing anything, and bad ones are refused."""

from dataclasses import replace

import numpy as np
import pytest

from splunk_env import Game, GameRecall, InputError, Rules, View, observe
from splunk_env.render import render_text

TABLE = Game().view()
RECALL = Game().view(view="recall")


def views_in_mid_game(count, view):
    """Return views of `count` different games, in each of which a stack has been picked up."""
    games = [Game("hidden", seed) for seed in range(count)]
    for game in games:
        game.step(0)
        game.step(game.rules.call_action)
    return [game.view(view=view) for game in games]


@pytest.mark.parametrize("view", ["table", "recall"])
def test_batches_and_single_games_are_joined_in_order(view):
    games = views_in_mid_game(9, view)
    batch = View.of(games)
    # A batch of four games has as many rows as there are stacks, which can hide a transposition.
    parts = [batch[:4], games[4], batch[:0], batch[5:8], games[8]]
    joined = View.of(parts)
    assert list(joined) == games
    assert joined.totals.dtype == np.int32
    assert list(View.of(iter(parts))) == games
    assert list(View.of(batch)) == games


def test_a_joined_batch_has_arrays_of_its_own():
    batch = View.of([RECALL])
    joined = View.of([batch])
    joined.totals[:] = 0
    joined.recall.stacks[:] = 0
    assert batch[0] == RECALL


@pytest.mark.parametrize(
    ("views", "message"),
    [
        ([], "no views to join"),
        (TABLE, r"as in View.of\(\[view\]\)"),
        ([TABLE, Game()], "item 1: .* not a view"),
        ([[TABLE]], "item 0: .* not a view"),
        ([TABLE, Game(Rules(limit=10)).view()], "view 1 has the rules open with limit=10"),
        ([View.of([TABLE]), Game(Rules(max_turns=9)).view()], "separate batch"),
        ([TABLE, View.of([Game(Rules(stacks=6)).view()])], "separate batch"),
        ([View.of([TABLE]), RECALL], "all or to none"),
        ([View.of([RECALL]), View.of([TABLE])], "all or to none"),
        ([replace(TABLE, totals=(1, 2, 3), tops=(1, 2, 3, 4, 5))], "have 4 stacks"),
        ([replace(TABLE, stock=2.5)], "whole numbers"),
        ([replace(TABLE, stock=None)], "whole numbers"),
        ([replace(TABLE, turns_left=2**40)], "whole numbers"),
        ([replace(View.of([TABLE]), rules=Rules(stacks=2))], "rules that it was made for"),
        ([replace(View.of([RECALL]), rules=Rules(jokers=True))], "rules that it was made for"),
    ],
)
def test_what_cannot_share_a_batch_is_refused(views, message):
    with pytest.raises(InputError, match=message):
        View.of(views)


@pytest.mark.parametrize("use", [observe, render_text, lambda view: View.of([view])])
@pytest.mark.parametrize(
    ("view", "message"),
    [(Game(), r"not a view; .* game.view\(\)"), (replace(TABLE, rules="open"), "Rules.preset")],
)
def test_whatever_takes_a_view_refuses_anything_else(use, view, message):
    with pytest.raises(InputError, match=message):
        use(view)


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda: observe(replace(TABLE, totals=(1, 2, 3), tops=(1,) * 5)), "have 4 stacks"),
        (lambda: observe(replace(View.of([TABLE]), rules=Rules(stacks=2))), "made for"),
        (lambda: observe(replace(View.of([RECALL]), rules=Rules(jokers=True))), "made for"),
        (lambda: render_text(View.of([TABLE])), r"view\[0\]"),
        (lambda: View.from_columns(View.of([TABLE]).to_columns(), Rules(stacks=2)), r"\(10, games"),
        (lambda: View.of([TABLE])[[[0]]], "flat list"),
        (lambda: GameRecall.of(Rules(), [], [], [4, 8]), "list of cards"),
    ],
)
def test_a_view_of_the_wrong_shape_is_refused(misuse, message):
    with pytest.raises(InputError, match=message):
        misuse()


def test_a_recall_can_be_made_from_a_preset_and_any_iterables():
    recall = RECALL.recall
    piles = iter(recall.stock), iter(recall.opponent_stock), iter(recall.stacks)
    assert GameRecall.of("open", *piles) == recall
