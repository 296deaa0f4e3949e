"""The moves view and stacked frames, in `TrainingEnv` and in the runs that `train` writes."""

import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from stable_baselines3 import A2C
from stable_baselines3.common.vec_env import VecFrameStack

from splunk_agents import bot_from_policy, load_bot
from splunk_agents.networks.layouts import DEFAULT_LAYOUTS, LAYOUTS
from splunk_agents.networks.policy import Agent
from splunk_agents.user.file_bot.saved_model import read_model
from splunk_agents.user.model_inputs import layout_of_unbounded
from splunk_env import Game, InputError, Rules, View
from splunk_env.bots.notes import OneGame, keeps_notes
from splunk_env.bots.protocol import act_in_one
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import (
    SelfPlayCallback,
    TrainingEnv,
    exploit,
    exploit_exactly,
    match,
    rate_checkpoints,
    train,
)
from splunk_experiments.training.ppo.relay import Relay
from support import DATA, random_actions

RULES = Rules(deck="A23456" * 2, stacks=2, limit=11, max_turns=20)
OPPONENT = "threshold:at=5"  # It often calls wrongly and places again, so that the learner watches.
WATCHING = -2  # The index of the feature that marks such a step.
QUICK = {"steps": 256, "num_envs": 16, "layers": [8], "eval_games": 2, "progress": False}
QUICK |= {"batch_size": 32, "snapshot_every": 64}
SAMPLE_ACTIONS = [0, 2, 0, 2, 1, 2, 0, 2, 0, 2]


def random_agent(view, frames, seed=0):
    layout = DEFAULT_LAYOUTS[view]
    shape = (frames * LAYOUTS[layout].count(RULES), RULES.num_actions)
    weight = np.random.default_rng(seed).normal(size=shape).astype(np.float32)
    weights = {"0.weight": weight, "0.bias": np.zeros(RULES.num_actions, np.float32)}
    return Agent(weights, RULES, layout=layout, frames=frames)


def played_as_bot(bot, deal, seat):
    game = Game(RULES, deal=deal)
    seated = OneGame(bot, RULES, seat)
    opponent = load_bot(OPPONENT)
    while not game.done:
        mover = seated if game.player == seat else opponent
        seated.see(game.step(act_in_one(mover, game.view(view=seated.view), None)))
    return game


@pytest.mark.parametrize("view", DEFAULT_LAYOUTS)
def test_frames_are_stacked_as_stable_baselines3_stacks_them(view):
    own = TrainingEnv(RULES, 8, view=view, frames=3, opponent=OPPONENT, seed=0)
    reference = VecFrameStack(TrainingEnv(RULES, 8, view=view, opponent=OPPONENT, seed=0), 3)
    rng = np.random.default_rng(0)
    finished = 0
    for _ in range(2):
        assert np.array_equal(own.reset(), reference.reset())
        for _ in range(30):
            choices = rng.integers(RULES.num_actions, size=8)
            *step, infos = own.step(choices)
            *expected, expected_infos = reference.step(choices)
            assert all(map(np.array_equal, step, expected))
            for game in np.flatnonzero(step[2]):
                last = infos[game]["terminal_observation"]
                assert np.array_equal(last, expected_infos[game]["terminal_observation"])
                finished += 1
    assert finished > 8


@pytest.mark.parametrize(
    ("view", "frames"), [("moves", 1), ("moves", 4), ("table", 3), ("recall", 2)]
)
def test_the_bot_gets_the_inputs_of_training(view, frames, monkeypatch):
    agent = random_agent(view, frames)
    logits = agent.logits
    given = []
    monkeypatch.setitem(vars(agent), "logits", lambda x: given.append(x.copy()) or logits(x))
    env = TrainingEnv(RULES, 1, view=view, frames=frames, opponent=OPPONENT, seed=0)
    watched = 0
    for seed in range(10):
        deal = Game(RULES, seed=seed).deal
        env.set_options({"deal": deal})
        inputs = env.reset()
        seat = int(env.duels.seats[0])
        at_decisions = []
        dones = [False]
        while not dones[0]:
            if view == "moves" and inputs[0, WATCHING]:
                watched += 1
            else:
                at_decisions.append(inputs)
            choices = np.where(env.action_masks(), logits(inputs), -np.inf).argmax(axis=1)
            inputs, _, dones, _ = env.step(choices)
        given.clear()
        played_as_bot(agent, deal, seat)
        assert np.array_equal(given, at_decisions)
    assert watched > 0 or view != "moves"


def test_a_frame_is_a_function_of_what_the_moves_view_shows():
    rules = Rules.preset("hidden", deck="AAAAAATTTTTT", stacks=2, limit=11)
    env = TrainingEnv(rules, 256, view="moves", opponent="random", seed=0)
    frames = env.reset()
    rng = np.random.default_rng(0)
    frame_by_observation = {}
    for _ in range(30):
        for observation, frame in zip(env.duels.observations(), frames, strict=True):
            earlier = frame_by_observation.setdefault(observation.tobytes(), frame)
            assert np.array_equal(frame, earlier)
        frames, *_ = env.step(random_actions(env.action_masks(), rng))
    assert len(frame_by_observation) < 256 * 30 / 2  # Most observations came up more than once.


def test_watching_neither_adds_nor_loses_shaped_reward():
    env = TrainingEnv(RULES, 64, view="moves", opponent=OPPONENT, shaping=1, seed=0)
    frames = env.reset()
    rng = np.random.default_rng(0)
    rewarded_while_watching = 0
    for _ in range(30):
        watching = frames[:, WATCHING] == 1
        before = env.duels.view()
        choices = rng.integers(RULES.num_actions, size=64)
        is_legal = env.action_masks()[np.arange(64), choices]
        frames, rewards, dones, infos = env.step(choices)
        after = env.duels.view()
        gains = (after.opponent_stock - after.stock) - (before.opponent_stock - before.stock)
        assert np.array_equal(rewards[~dones], gains[~dones])
        assert [info["illegal"] for info in infos] == (~is_legal).tolist()
        rewarded_while_watching += np.count_nonzero(rewards[watching & ~dones])
    assert rewarded_while_watching > 0


def test_the_relay_changes_the_player_in_mid_game_and_keeps_the_frames():
    players = [random_agent("moves", 3, seed=0), load_bot("honest"), random_agent("moves", 3, 1)]

    class ByHand:
        """Takes the notes at every decision, and lets `player` choose."""

        new_notes = staticmethod(players[0].new_notes)

        def act(self, view, rng, notes, events):
            if isinstance(self.player, Agent):
                return self.player.act(view, rng, notes, events)
            players[0].act(view, rng, notes, events)
            return self.player.act(view, rng)

    relay = Relay(players[0])
    by_hand = ByHand()
    by_hand.player = players[0]
    env = SplunkVecEnv(RULES, 16, relay, seed=0)
    reference = SplunkVecEnv(RULES, 16, by_hand, seed=0)
    assert np.array_equal(env.reset(), reference.reset())
    rng = np.random.default_rng(0)
    for step in range(30):
        by_hand.player = players[step % 3]
        env.set_opponent(relay.hand_over(by_hand.player))
        actions = random_actions(env.action_masks(), rng)
        assert np.array_equal(env.step(actions)[0], reference.step(actions)[0])

    with_other_notes = random_agent("moves", 2)
    assert relay.hand_over(with_other_notes) is with_other_notes


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames") / "run"
    train(folder, RULES, view="moves", frames=3, pool_bots=["honest"], **QUICK)
    return folder


def test_a_run_plays_with_notes_and_only_with_them(run):
    bot = load_bot(run, RULES)
    assert (bot.view, bot.layout, bot.frames, keeps_notes(bot)) == ("table", "moves-1", 3, True)
    copied = pickle.loads(pickle.dumps(bot))  # This is how a worker gets it.
    assert match(copied, f"{run}:noise=0.1", RULES, 20).games == 20
    with pytest.raises(InputError, match="remembers each game"):
        bot.act(View.of([Game(RULES, seed=0).view()]), None)
    with pytest.raises(InputError, match="keeps notes"):
        exploit_exactly(bot, RULES.changed({"deck": "AA2233"}))
    rate_checkpoints(run, games=2, progress=False)
    assert (run / "ratings" / "elo.png").exists()


def test_a_run_starts_another_with_its_view_and_frames(run, tmp_path):
    train(tmp_path / "next", RULES, init=run, **QUICK)
    assert load_bot(f"{tmp_path / 'next'}@0", RULES).fingerprint == load_bot(run, RULES).fingerprint
    with pytest.raises(InputError, match="it has frames = 3, not 2"):
        train(tmp_path / "other", RULES, init=run, frames=2, **QUICK)


def test_a_best_response_can_have_frames_and_so_can_its_target(run, tmp_path):
    quick = {key: value for key, value in QUICK.items() if key != "snapshot_every"}
    quick |= {"steps": 128, "games": 20, "review_games": 0}
    result = exploit(run, tmp_path / "out", RULES, view="moves", frames=2, **quick)
    assert (result.view, load_bot(result.folder, RULES).frames) == ("moves", 2)


def test_the_stored_sample_plays_and_resumes(tmp_path):
    folder = shutil.copytree(DATA / "run-3-frames", tmp_path / "run")
    game = played_as_bot(load_bot(folder, RULES), Game(RULES, seed=0).deal, seat=0)
    assert list(game.actions) == SAMPLE_ACTIONS
    with pytest.raises(InputError, match="the run has frames = 3, not 4"):
        train(folder, resume=True, frames=4)
    assert train(folder, resume=True, steps=320, progress=False).steps == 320


@pytest.mark.parametrize("wrapped", [False, True])
def test_a_saved_model_plays_from_its_archive(tmp_path, wrapped):
    if wrapped:
        env = VecFrameStack(TrainingEnv(RULES, 2, view="moves"), 3)
    else:
        env = TrainingEnv(RULES, 2, view="moves", frames=3)
    callback = SelfPlayCallback(eval_games=2, progress=False)
    model = A2C("MlpPolicy", env, seed=0).learn(10, callback=callback)
    model.save(tmp_path / "model.zip")
    assert read_model(tmp_path / "model.zip", RULES).keeps_notes
    loaded = bot_from_policy(A2C.load(tmp_path / "model.zip"), RULES)
    assert (loaded.inputs.layout, loaded.inputs.frames) == ("moves-1", 3)
    assert loaded.fingerprint == callback.bot().fingerprint

    # With the weights of an `Agent`, whose inputs are checked above, it plays the same games.
    agent = random_agent("moves", 3)

    class Linear:
        def predict(self, inputs, deterministic, action_masks):
            return np.where(action_masks, agent.logits(inputs), -np.inf).argmax(axis=1), None

    as_model = replace(loaded, policy=Linear(), takes_masks=True)
    for seed in range(3):
        deal = Game(RULES, seed=seed).deal
        assert played_as_bot(as_model, deal, 1).actions == played_as_bot(agent, deal, 1).actions


@pytest.mark.parametrize("stacks", [2, 4, 6, 8])
def test_a_stack_of_moves_is_not_mistaken_for_another_view(stacks):
    rules = Rules(stacks=stacks)
    for frames in range(2, 33):
        shape = (frames * LAYOUTS["moves-1"].count(rules),)
        assert layout_of_unbounded(shape, rules) == "moves-1"


@pytest.mark.parametrize("frames", [0, 2.5, "6", 10**6])
def test_bad_frames_are_refused(frames, tmp_path):
    with pytest.raises(InputError, match="frames must be"):
        TrainingEnv(RULES, 2, frames=frames)
    with pytest.raises(InputError, match="frames must be"):
        train(tmp_path / "run", RULES, frames=frames)
