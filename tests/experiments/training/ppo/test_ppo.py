"""The lean learner is stock `MaskablePPO`, to within rounding."""

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

from splunk_agents.networks.layouts import DEFAULT_LAYOUTS
from splunk_env import Rules
from splunk_experiments.bench import training as bench
from splunk_experiments.bench.training import time_to_score
from splunk_experiments.training.ppo import algorithm as ppo
from splunk_experiments.training.ppo.arena import Arena
from splunk_experiments.training.ppo.learner import borrowed_globals
from splunk_experiments.training.ppo.settings import PpoSettings
from support import TINY

# Games end and are cut short within a rollout, the last batch is short, and the steps are large
# enough for the ratios to be clipped.
SMALL = {
    "rules": TINY,
    "num_envs": 20,
    "rollout_steps": 15,
    "batch_size": 128,
    "epochs": 3,
    "learning_rate": 0.03,
}
COLUMNS = "observations action_masks actions episode_starts rewards values log_probs advantages"


@pytest.fixture
def _one_thread():
    with borrowed_globals():
        yield


def started(algorithm, settings):
    model = algorithm(Arena(settings, DEFAULT_LAYOUTS[settings.view]), settings, 5)
    model.set_logger(Logger(folder=None, output_formats=[]))
    _, callback = model._setup_learn(1)
    return model, lambda: model.collect_rollouts(
        model.env, callback, model.rollout_buffer, model.n_steps
    )


def flat(model):
    return torch.nn.utils.parameters_to_vector(model.policy.parameters()).detach().numpy()


@pytest.mark.usefixtures("_one_thread")
@pytest.mark.parametrize(
    "changes", [{"layers": [16, 8]}, {"layers": [], "view": "recall", "shaping": 1.0}]
)
def test_rollouts_and_updates_give_the_stock_numbers(changes, monkeypatch):
    settings = PpoSettings().changed(SMALL | changes)
    stock, stock_rollout = started(ppo.stock_ppo, settings)
    lean, lean_rollout = started(ppo.LeanPPO, settings)
    assert isinstance(lean, MaskablePPO)
    for update in range(3):
        stock_rollout()
        drawn = iter(stock.rollout_buffer.actions[:, :, 0].astype(int))
        monkeypatch.setattr(ppo, "_sample_actions", lambda *_, drawn=drawn: next(drawn))
        lean_rollout()
        for name in COLUMNS.split():
            ours, theirs = (getattr(model.rollout_buffer, name) for model in (lean, stock))
            np.testing.assert_allclose(ours, theirs, atol=1e-4, err_msg=name)

        before = flat(stock)
        for model in (stock, lean):
            np.random.seed(update)  # noqa: NPY002 - SB3 draws its batches from this one
            model.train()
        assert np.abs(flat(stock) - before).max() > 0.05
        assert stock.logger.name_to_value["train/clip_fraction"] > 0
        np.testing.assert_allclose(flat(lean), flat(stock), atol=1e-4)
        for name, value in lean.logger.name_to_value.items():
            assert value == pytest.approx(stock.logger.name_to_value[name], rel=1e-3), name
    assert lean.num_timesteps == stock.num_timesteps


def test_actions_are_drawn_by_their_chances():
    chances = np.array([0, 0.7, 0, 0.1, 0.2, 0], np.float32)
    drawn = ppo._sample_actions(np.tile(chances[:, None], 50_000), np.random.default_rng(0))
    shares = np.bincount(drawn, minlength=6) / len(drawn)
    assert shares == pytest.approx(chances, abs=0.01)
    assert np.array_equal(shares == 0, chances == 0)


@pytest.mark.parametrize("stock", [False, True])
def test_the_benchmarks_do_equal_work(monkeypatch, stock):
    made, make = [], bench._make_learner
    monkeypatch.setattr(
        bench, "_make_learner", lambda *given: made.append(make(*given)) or made[-1]
    )
    work, defaults = bench.rollouts(Rules(**TINY), 0, stock), PpoSettings()
    assert next(work) == 0
    (learner,) = made
    before = learner.network().weights

    assert next(work) == learner.steps == bench._ROLLOUTS_PER_TIMING * defaults.rollout_size
    updates = {float(count) for name, count in learner.state().items() if name.endswith("/step")}
    assert updates == {defaults.epochs * learner.steps / defaults.batch_size}
    assert not any(
        np.array_equal(before[name], new) for name, new in learner.network().weights.items()
    )


def test_a_race_times_both_sides(monkeypatch):
    monkeypatch.setattr("splunk_experiments.bench.training._FIRST_TEST_STEP", 1)
    race = time_to_score(0.0, seeds=[1], progress=False)
    assert 0 < race.ratio == race.ours[0] / race.stock[0]
