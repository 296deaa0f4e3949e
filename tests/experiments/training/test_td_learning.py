"""TD learning: its gradients, its targets, and the strength of what it learns."""

import numba
import numpy as np
import pytest

from splunk_agents import load_bot, win_chances
from splunk_agents.search.selective.features import BIAS
from splunk_agents.search.td_bot import TdBot
from splunk_env import BatchEngine, InputError, Rules, View
from splunk_env.support.structs import new_structs
from splunk_experiments import match
from splunk_experiments.training.learner import Diverged
from splunk_experiments.training.td.gradients import learn_from, predict
from splunk_experiments.training.td.learner import Learner
from splunk_experiments.training.td.settings import Recipe
from splunk_experiments.training.td.targets import (
    OTHER_PLACER,
    SAME_PLACER,
    TRACE_CUT,
    Sample,
    add_lambda_returns,
)
from support import random_actions

NUDGE = 2e-3

# Python cannot call an inlined function, so these wrap two of them.
compiled_predict = numba.njit(lambda *arguments: predict(*arguments))
compiled_lambda_returns = numba.njit(lambda *arguments: add_lambda_returns(*arguments))


def learned(rules, turns, **recipe):
    learner = Learner(rules, Recipe(**recipe), seed=0, total_steps=turns)
    learner.learn_until(turns)
    return learner


def test_the_gradient_agrees_with_finite_differences():
    learner = learned(Rules(), 40_000, width=128)
    subnetworks = learner._float_subnetworks
    material = learner._material
    activations = learner._activations
    samples = learner._samples[:1, :1].copy()

    def value():
        return compiled_predict(samples[0, 0], subnetworks, material, activations)

    # With an error of 1 and every rate at 1, one step of SGD is the gradient itself.
    samples["target"] = value() + 1
    rates = learner._rates
    rates.features = rates.material = rates.upper_layers = 1
    stepped_subnetworks = subnetworks.copy()
    stepped_material = material.copy()
    learn_from(samples, stepped_subnetworks, stepped_material, activations, rates, 1.0)
    assert stepped_subnetworks["first"][:, BIAS].any()

    rng = np.random.default_rng(0)
    layers = [(subnetworks[name], stepped_subnetworks[name]) for name in subnetworks.dtype.names]
    for weights, stepped in [*layers, (material.offsets, stepped_material.offsets)]:
        gradient = stepped - weights
        differences = []
        expected = []
        anywhere = rng.integers(weights.size, size=10)
        for flat_index in [*rng.choice(np.flatnonzero(gradient), 40), *anywhere]:
            index = np.unravel_index(flat_index, weights.shape)
            original = weights[index]
            weights[index] = original + NUDGE
            above = value()
            weights[index] = original - NUDGE
            below = value()
            weights[index] = original
            differences.append((above - below) / (2 * NUDGE))
            expected.append(gradient[index])
        # A nudge may cross the kink of a ReLU.
        assert np.isclose(differences, expected, rtol=0.01, atol=1e-3).mean() >= 0.9


def test_lambda_returns_follow_the_placer_and_stop_where_the_trace_is_cut():
    trajectory = new_structs(Sample, 5)
    trajectory["target"] = [1, 2, 3, 4, 5]
    trajectory["one_step_error"] = [64, 8, 4, 16, 32]
    trajectory["next_sign"] = [SAME_PLACER, OTHER_PLACER, TRACE_CUT, OTHER_PLACER, SAME_PLACER]
    compiled_lambda_returns(trajectory, 0.5)
    assert trajectory["target"].tolist() == [1 + 8 / 2 - 4 / 4, 2 - 4 / 2, 3, 4 - 32 / 2, 5]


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


def test_a_bad_trainer_state_is_refused():
    state = learned(Rules(), 1).state()
    learner = Learner(Rules(), Recipe(), seed=0, total_steps=10_000)
    for name, tensor in state.items():
        without = {other: state[other] for other in state if other != name}
        for bad_state in (
            without,
            state | {name: tensor * np.nan},
            state | {name: tensor[..., 1:]},
        ):
            with pytest.raises(InputError, match=f'the tensor "{name}"'):
                learner.restore(bad_state)
