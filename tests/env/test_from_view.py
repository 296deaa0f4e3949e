"""The forward model: games made from views, by `Game` and by both back ends."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from splunk_env import BatchEngine, Game, InputError, Record, Rules, View, observe
from support import BACKENDS, any_rules, play, random_actions, seeds

SMALL = Rules.preset("hidden", deck="A234567K", stacks=2, limit=9)
compiled_rules = any_rules(stacks=2) | any_rules(stacks=4)  # each number of stacks compiles anew


def any_action(game, rng):
    return random_actions(np.array(game.view().action_mask), rng)


def played(rules, seed, length, number=0):
    game, rng = Game(rules, seed, number), np.random.default_rng(seed)
    while not game.done and len(game.actions) < length:
        game.step(any_action(game, rng))
    return game


def recalled(game):
    return game.view(view="recall")


def set_true_cards(sample, game, later_draws):
    """Rewrite the cards that have not been seen in `sample` as those of `game`."""
    half, view, true = len(game.rules.pack) // 2, recalled(game), {}
    for stack, place in enumerate(sample.base_places):
        if place is not None:
            true[place] = game.stacks[stack][0]
    if game.rules.draws == "independent":
        true |= dict(enumerate(later_draws, start=game.rules.stacks))
    else:
        for side, listed in enumerate((view.recall.stock, view.recall.opponent_stock)):
            unseen = game.stocks[side ^ game.player][: listed.count(-1)]
            true |= dict(enumerate(unseen, start=(side + 1) * half - len(unseen)))
    sample.rewrite(true)


@settings(max_examples=150)
@given(any_rules(), seeds, st.integers(0, 80))
def test_a_game_shows_its_view_and_with_the_true_cards_goes_on_as_the_original(rules, seed, length):
    game, whole = played(rules, seed, length), played(rules, seed, length + 40)
    sample, first = Game.from_view(recalled(game), seed), game.player
    assert sample.player == 0
    assert rules.draws != "deck" or sorted("".join(sample.stocks + sample.stacks)) == sorted(
        rules.pack
    )
    set_true_cards(sample, game, whole.deal[len(game.deal) :])
    for action in [*whole.actions[length:], None]:
        assert recalled(sample) == recalled(game)
        assert (sample.player ^ first, sample.done) == (game.player, game.done)
        assert sample.winner == (None if game.winner is None else game.winner ^ first)
        if action is not None:
            sample.step(action)
            game.step(action)


@settings(max_examples=60)
@given(compiled_rules, seeds, st.integers(0, 80))
def test_both_back_ends_deal_and_play_as_game_does(rules, seed, length):
    views = [recalled(played(rules, seed, length + n, n)) for n in range(3)]
    engines = [BatchEngine.from_view(View.of(views), 2, seed, backend=b) for b in BACKENDS]
    game, rng = Game.from_view(views[0], seed), np.random.default_rng(seed)
    for engine in engines:
        assert list(engine.view()) == [view for view in views for _ in range(2)]
    actions, moving = np.zeros(6, int), np.zeros(6, bool)
    for _ in range(30):
        step, other = (engine.step(actions, moving) for engine in engines)
        assert all(np.array_equal(value, vars(other)[name]) for name, value in vars(step).items())
        assert np.array_equal(step.observation[0], observe(recalled(game)))
        assert (step.player[0], step.terminated[0] | step.truncated[0]) == (game.player, game.done)
        assert (engines[0].stocks(0), engines[0].stacks(0)) == (game.stocks, game.stacks)
        assert len({engine.stocks(5) + engine.stacks(5) for engine in engines}) == 1
        actions, moving = random_actions(step.action_mask, rng), None
        if not game.done:
            game.step(actions[0])


def test_unseen_cards_are_dealt_uniformly():
    view = recalled(play(Game(SMALL, deal="3A26K457"), "0c1p"))
    engine = BatchEngine.from_view(view, copies=12_000)
    orders = Counter(engine.stocks(g) + engine.stacks(g) for g in range(engine.num_games))
    assert (sum(view.recall.unseen), len(orders)) == (5, 120)
    assert chisquare(list(orders.values())).pvalue > 0.001


@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_a_face_down_base_is_any_card_and_tells_nothing_of_the_real_one(draws):
    rules = Rules.preset("hidden", draws=draws)
    real, engine = BatchEngine(rules, 2600), BatchEngine.from_view(recalled(Game(rules)), 2600)
    real.reset()
    bases = [engine.stacks(g)[0] for g in range(2600)]
    assert chisquare([bases.count(rank) for rank in "A23456789TJQK"]).pvalue > 0.001
    assert sum(base == real.stacks(g)[0] for g, base in enumerate(bases)) < 260  # 200 by chance


def test_with_independent_draws_the_table_is_enough():
    view = played(Rules.preset("hidden", draws="independent"), 0, 50).view()
    assert (
        Game.from_view(view).view() == BatchEngine.from_view(view, shows="table").view()[0] == view
    )


def changed(view, **changes):
    recall = {key: changes.pop(key) for key in list(changes) if key in ("stacks", "unseen")}
    recall |= {key[7:]: changes.pop(key) for key in list(changes) if key.startswith("listed_")}
    return replace(view, **{"recall": replace(view.recall, **recall)} | changes)


# The stocks are ???3A and ?, the stacks are ? and ?, and seat 1 is to place.
CALLED = recalled(play(Game(SMALL, deal="3A26K457"), "0c"))
DRAWN = recalled(play(Game(SMALL.changed({"draws": "independent"}), deal="3A2"), "0p"))


@pytest.mark.parametrize(
    ("view", "reason"),
    [
        (changed(CALLED, recall=None), 'ask for view="recall"'),
        (changed(CALLED, stock=4, listed_stock=(-1, -1, 3, 1)), "do not add up to 8"),
        (changed(CALLED, pending=2), "`pending` is no stack"),
        (changed(CALLED, pending=0), "no card has been placed"),
        (changed(CALLED, turns_left=5001), "turns_left"),
        (changed(CALLED, totals=(3, 0)), "total is not that of its cards"),
        (changed(CALLED, tops=(3, -1)), "top is not its last card"),
        (changed(CALLED, totals=(0, 0, 0)), "have 2 stacks"),
        (changed(CALLED, listed_stock=(3, -1, -1, -1, 1)), "one before it is"),
        (changed(CALLED, listed_stock=(-1, -1, -1, 3, 3)), "more cards of one value"),
        (changed(CALLED, listed_stock=(-1, -1, -1, 3, 2)), "not the rest of the pack"),
        (changed(CALLED, listed_stock=(-1, -1, -1, -1, 1)), "more unseen cards than the 3"),
        (changed(CALLED, rules=SMALL.changed({"bases": "up"})), "lies face up is not known"),
        (changed(CALLED, heights=(2, 0), stacks=((-1, -1), ())), "has no base"),
        (changed(DRAWN, totals=(8, 0), tops=(8, -1)), "no cards of the pack give"),
        (changed(DRAWN, totals=(3, 0)), "no cards of the pack give"),
        (changed(DRAWN, stacks=((-1, 2), (-1,))), "none is known"),
        (changed(CALLED, totals=(0.5, 0)), "whole numbers"),
        (changed(CALLED, stock=float("nan")), "whole numbers"),
        (changed(CALLED, rules="hidden"), "must be a Rules"),
        ("open", "is not a view"),
    ],
)
def test_an_impossible_view_is_refused_with_the_reason(view, reason):
    with pytest.raises(InputError, match=reason):
        Game.from_view(view)
    for backend in BACKENDS:
        with pytest.raises(InputError, match=reason):
            BatchEngine.from_view(view, backend=backend)


@settings(max_examples=150)
@given(compiled_rules, seeds, st.integers(0, 80))
def test_a_damaged_view_is_refused_or_shown_and_the_back_ends_agree(rules, seed, length):
    view, rng = View.of([recalled(played(rules, seed, length))] * 2), np.random.default_rng(seed)
    fields = [f for f in [*vars(view).values(), *vars(view.recall).values()] if np.ndim(f)]
    field = fields[rng.integers(len(fields))][1:]
    field[tuple(rng.integers(np.minimum(field.shape, 5)))] = rng.choice([-128, *range(-2, 12), 127])

    def outcome(backend):
        try:
            shown = BatchEngine.from_view(view, backend=backend).view()
        except InputError as error:
            assert str(error).startswith("game 1: no game could show this view: ")  # noqa: PT017
            return str(error)
        assert list(shown) == list(view)
        assert np.array_equal(observe(shown), observe(view))
        return None

    assert outcome("numba") == outcome("numpy")


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("dtype", [np.int8, np.int64])
def test_a_table_may_have_any_signed_integer_type(backend, dtype):
    # Ten times this stack's height does not fit in an int8.
    game = play(Game(Rules(deck="A" * 40, stacks=2)), "0p" * 14)
    view = View.of([recalled(game)])
    converted = replace(view, heights=view.heights.astype(dtype), totals=view.totals.astype(dtype))
    assert BatchEngine.from_view(converted, backend=backend).view()[0] == recalled(game)


def test_other_misuse_is_refused():
    batch = View.of([CALLED])
    with pytest.raises(InputError, match=r"view\[0\]"):
        Game.from_view(batch)
    with pytest.raises(InputError, match="has no deal"):
        Record.of(Game.from_view(CALLED))
    for arguments, message in [
        ((batch[:0],), "no games"),
        ((replace(batch, rules=Rules()),), "rules that it was made for"),
        ((replace(batch, pending=-1),), "not signed integer arrays"),
        ((replace(batch, recall=CALLED.recall),), "must be a Recall"),
        ((replace(batch, turns_left=np.array([2**32 + 5])),), "turns_left"),
        ((batch, 0), "copies"),
        ((batch, 10**13), "GB of memory"),
        ((batch, 1, -1), "seed"),
    ]:
        with pytest.raises(InputError, match=message):
            BatchEngine.from_view(*arguments)
