"""What TD learning learns, and the sums by which it does."""

import numba
import numpy as np
import pytest

from splunk_agents import load_bot, win_chances
from splunk_agents.search.features import BIAS
from splunk_agents.search.td_bot import TdBot
from splunk_env import BatchEngine, Rules, View
from splunk_experiments import match
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.td.gradients import descend, predict
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import Recipe
from support import random_actions

value_of = numba.njit(lambda d, towers, units, samples: predict(d[0], towers, units, samples[0, 0]))


def learned(rules, turns, **recipe):
    learner = Learner(rules, Recipe(**recipe), seed=0, total=turns)
    learner.learn_until(turns)
    return learner


def test_the_gradient_agrees_with_finite_differences():
    learner, rng = learned(Rules(), 40_000, width=128), np.random.default_rng(0)
    d, towers, units = learner._descent, learner._floats, learner._units
    d["row_rates"] = d["worth_rate"] = d["upper_rate"] = 1
    sample = learner._samples[:1, :1].copy()
    sample["target"] = value_of(d, towers, units, sample) + 1  # so that a step is the gradient
    moved_d, moved = d.copy(), towers.copy()
    descend(moved_d, moved, units, sample, 1.0)

    assert moved["first"][:, BIAS].any()
    layers = [(towers[name], moved[name]) for name in towers.dtype.names]
    for weights, stepped in [*layers, (d["worths"], moved_d["worths"])]:
        gradient, differences, expected = stepped - weights, [], []
        anywhere = rng.integers(weights.size, size=10)
        for flat in [*rng.choice(np.flatnonzero(gradient), 40), *anywhere]:
            at, values = np.unravel_index(flat, weights.shape), []
            kept = weights[at]
            for change in (2e-3, -2e-3):
                weights[at] = kept + change
                values.append(value_of(d, towers, units, sample))
            weights[at] = kept
            differences.append((values[0] - values[1]) / 4e-3)
            expected.append(gradient[at])
        # A nudge may cross the kink of a ReLU.
        assert np.isclose(differences, expected, rtol=0.01, atol=1e-3).mean() >= 0.9


@pytest.mark.parametrize(
    "rules",
    [Rules(), Rules.preset("hidden", jokers=True), Rules(after_call="empty", stacks=6, limit=30)],
    ids=str,
)
def test_a_short_run_learns(rules):
    untrained, trained = (TdBot(learned(rules, turns).network(), 1) for turns in (0, 300_000))
    assert match(untrained, "search:depth=1", rules, games=60).score < 0.3
    assert match(trained, "search:depth=1", rules, games=60).score > 0.7


@pytest.mark.parametrize("preset", ["open", "hidden"])
def test_with_independent_draws_it_comes_close_to_the_exact_solver(preset):
    rules = Rules.preset(preset, deck="A23456" * 2, stacks=2, limit=9, draws="independent")
    engine, rng, views = BatchEngine(rules, 200, view="recall"), np.random.default_rng(0), []
    step = engine.reset()
    for _ in range(12):
        views += engine.view()
        step = engine.step(random_actions(step.action_mask, rng))
    view = View.of(views)
    chances = win_chances(view, "solver:precision=exact")

    def mean_loss(bot):
        return (np.nanmax(chances, 1) - chances[np.arange(len(view)), bot.act(view, rng)]).mean()

    loss = mean_loss(TdBot(learned(rules, 500_000).network(), depth=1))
    assert loss < 0.001
    assert loss < mean_loss(load_bot("honest", rules)) / 10


def test_too_long_a_step_diverges():
    with pytest.raises(Diverged):
        learned(Rules(), 500_000, learning_rate=1.0)
