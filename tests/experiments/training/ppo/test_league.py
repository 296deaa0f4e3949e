"""The league of opponents, and agents with recall."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings

from splunk_agents import load_bot
from splunk_agents.networks.policy import Agent
from splunk_agents.networks.recall_features import recall_feature_count, recall_features
from splunk_env import BatchEngine, InputError, Rules, View
from splunk_env.recall import GameRecall
from splunk_env.view import GameView
from splunk_experiments import train
from splunk_experiments.training.planning import plan_run
from splunk_experiments.training.ppo.league import League
from splunk_experiments.training.ppo.learner import Learner, borrowed_globals
from splunk_experiments.training.ppo.settings import PpoSettings
from splunk_experiments.training.run_folder import RunFolder
from splunk_experiments.training.user_settings import UserSettings
from support import CALL, PLACE, TINY, any_rules, random_actions, seeds, write_bot

QUICK = {"rules": TINY, "steps": 1024, "num_envs": 16, "snapshot_every": 512, "eval_games": 2}


class Counting:
    """Plays as `honest`, and counts its decisions."""

    name, view, decisions = "counting", "recall", 0

    def act(self, view, rng):
        self.decisions += len(view.recall.stock)
        return load_bot("honest").act(view, rng)


def test_opponents_are_drawn_more_often_the_more_they_gain():
    league = League([load_bot(name) for name in ("random", "honest", "threshold:at=19")], 2)
    for place, edge in enumerate([-1.0, 0.2, 0.1]):
        league.record(place, edge)
    rng = np.random.default_rng(0)
    names = [league.draw(rng)[1].name for _ in range(3000)]
    shares = [names.count(bot.name) / len(names) for bot in league.bots]
    assert shares == pytest.approx([2 / 11, 6 / 11, 3 / 11], abs=0.03)


def test_old_snapshots_leave_with_their_edges_and_fixed_bots_stay():
    league = League([load_bot("honest")], 2)
    league.record(0, 8.0)
    for edge, name in enumerate("abc", start=1):
        league.add(Agent({}, Rules(), name))
        league.record(len(league.snapshots), 2.0 * edge)
    assert [snapshot.name for snapshot in league.snapshots] == ["b", "c"]
    assert league.edges.tolist() == [4, 2, 3]


def test_the_learner_finds_out_who_beats_it():
    frozen = {"num_envs": 64, "learning_rate": 0, "final_learning_rate": 0}
    with borrowed_globals():
        learner = Learner(
            PpoSettings().changed(frozen), None, bots=[load_bot("random"), load_bot("honest")]
        )
        for _ in range(20):
            learner.learn_rollout()
    assert learner.league.probabilities().argmax() == 1


def test_fixed_bots_play_and_resuming_restores_the_edges(tmp_path):
    bot = Counting()
    train(tmp_path, pool_bots=["random", bot], **QUICK)
    saved = RunFolder(tmp_path).read()
    assert (saved.settings.pool_bots, bot.decisions > 0) == (("random", "counting"), True)
    edges = saved.tensors["pool/edges"]
    assert (len(edges), edges[1] != 0) == (2 + 3, True)
    train(tmp_path, resume=True, pool_bots=["random", bot])
    assert np.array_equal(RunFolder(tmp_path).read().tensors["pool/edges"], edges)
    with pytest.raises(InputError, match="the run has pool_bots"):
        train(tmp_path, resume=True, pool_bots=["random"])


def test_self_play_with_recall_beats_the_best_threshold(splunk, tmp_path):
    flags = ["--view", "recall", "--steps", 400_000, "--eval-games", 40, "--json"]
    assert splunk("train", "--out", tmp_path, *flags).json["scores"]["threshold:at=19"] > 0.9
    with pytest.raises(InputError, match="given the table alone"):
        load_bot(tmp_path).act(View.of([GameView((1,) * 4, (1,) * 4, (1,) * 4, 24, 24)]), None)


def test_recall_features_say_what_the_next_cards_would_do():
    rules = Rules.preset("hidden", deck="AA2233445566", stacks=2, limit=9)
    recall = GameRecall.of(rules, [3, 1, 2], [4, -1, -1, -1, -1], [[-1, 6], [5, 2]])
    view = GameView((6, 2), (6, 2), (2, 2), 3, 5, pending=0, rules=rules, recall=recall)
    (inputs,), (order,) = recall_features(View.of([view]))
    now, after_mine, after_theirs, _, after_my_second = inputs[:10].reshape(5, 2)
    assert order.tolist() == [0, 1]
    assert now.tolist() == [0.5, 0]  # a base of 4, 5 or 6 takes the first stack over
    assert after_mine.tolist() == after_theirs.tolist() == [1, 1]
    assert after_my_second == pytest.approx([4 / 6, 0])


@settings(max_examples=30)
@given(any_rules(), seeds)
def test_recall_features_ignore_the_order_of_the_stacks(rules, seed):
    engine, rng = BatchEngine(rules, 32, seed, view="recall"), np.random.default_rng(seed)
    step = engine.reset()
    for _ in range(40):
        step = engine.step(random_actions(step.action_mask, rng), rng.random(32) < 0.8)
    view = engine.view()
    flipped = {name: getattr(view, name)[:, ::-1] for name in ("totals", "tops", "heights")}
    flipped["pending"] = np.where(view.pending < 0, -1, rules.stacks - 1 - view.pending)
    flipped["recall"] = replace(view.recall, stacks=view.recall.stacks[:, ::-1])
    inputs, order = recall_features(view)
    assert inputs.shape == (32, recall_feature_count(rules))
    assert np.array_equal(inputs, recall_features(replace(view, **flipped))[0])
    assert ((order[:, 0] == view.pending) | (view.pending < 0)).all()
    assert (np.sort(order) == np.arange(rules.stacks)).all()


def test_a_configs_bots_lie_beside_it_and_its_jokers_outlast_other_rules(tmp_path):
    file = write_bot(tmp_path / "bot.py", PLACE, CALL)
    (config := tmp_path / "train.toml").write_text(
        'jokers = true\npool_bots = ["bot.py", "honest"]'
    )
    settings = plan_run(UserSettings.read(config, rules="hidden")).settings
    assert (settings.pool_bots, str(settings.rules)) == (
        (str(file), "honest"),
        "hidden with jokers=True",
    )
