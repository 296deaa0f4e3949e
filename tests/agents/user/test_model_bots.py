"""A Stable-Baselines3 model plays as it was trained, or is refused."""

import copy
import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

from splunk_agents import bot_from_policy, load_bot
from splunk_agents.user.model_inputs import view_of_model
from splunk_env import BatchEngine, Game, InputError, Record, Rules, read_records
from splunk_env.bots.notes import OneGame, keeps_notes
from splunk_env.bots.protocol import act_in_one
from splunk_env.envs.sb3 import SplunkVecEnv
from splunk_experiments import TrainingEnv, export_games, match, tournament
from support import TINY

pytestmark = pytest.mark.filterwarnings("error", "ignore:Evaluation environment is not wrapped")
torch.set_num_threads(1)

RULES = Rules(deck="A23456" * 4, stacks=2, limit=11, max_turns=30)
OPPONENT = "threshold:at=5"
QUICK = {"n_steps": 8, "batch_size": 8, "n_epochs": 1}
recurrent = partial(RecurrentPPO, "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 16}, **QUICK)
plain, maskable = (partial(kind, "MlpPolicy", **QUICK) for kind in (PPO, MaskablePPO))
dqn = partial(DQN, "MlpPolicy", buffer_size=100, learning_starts=4)


def environment(view="table", inner=lambda env: env, outer=lambda env: env):
    """One game, against an opponent that draws no chance and often acts many times running."""
    options = {"rules": RULES, "view": view, "opponent": OPPONENT}
    return outer(DummyVecEnv([lambda: inner(gym.make("Splunk-v0", **options))]))


def trained(algorithm, env):
    """A model that has run, with weights so large that each input and memory sways it."""
    model = algorithm(env, seed=0, device="cpu").learn(32)
    with torch.no_grad():
        for weights in model.policy.parameters():
            weights.normal_(std=1.0 if weights.ndim > 1 else 0.1)
    for wrapper in (env, getattr(env, "venv", env)):
        wrapper.training = False
    return model


def played_alone(bot, deal, seat):
    """The finished game of `bot` against the environment's opponent."""
    game, seated, opponent = Game(RULES, deal=deal), OneGame(bot, RULES, seat), load_bot(OPPONENT)
    while not game.done:
        mover = seated if game.player == seat else opponent
        seated.see(game.step(act_in_one(mover, game.view(view=seated.view), None)))
    return game


def assert_plays_as_in(env, model, bot):
    """The bot, in each game that the model plays in `env`, makes the same moves."""
    inner, played = env.unwrapped.envs[0].unwrapped, set()
    observation = env.reset()
    for _ in range(6):
        game, seat, state, done = inner._game, inner._seat, None, False
        while not done:
            masks = {"action_masks": inner.action_masks()} if type(model) is MaskablePPO else {}
            action, state = model.predict(observation, state, deterministic=True, **masks)
            observation, _, (done,), _ = env.step(action)
        assert played_alone(bot, game.deal, seat).actions == game.actions
        played.add(tuple(game.actions))
    assert len(played) > 3


def stacked(env):
    return VecFrameStack(env, 3)


def frames(env, **options):
    return wrappers.FrameStackObservation(env, 3, **options)


@pytest.mark.parametrize(
    ("algorithm", "view", "wrapping"),
    [
        (recurrent, "table", {}),
        (recurrent, "moves", {}),
        (recurrent, "recall", {"outer": VecNormalize}),
        (plain, "moves", {}),
        (maskable, "moves", {"outer": stacked}),
        (dqn, "table", {"outer": lambda env: VecNormalize(stacked(env))}),
        (plain, "table", {"outer": lambda env: stacked(VecNormalize(env))}),
        (plain, "table", {"inner": frames}),
        (plain, "table", {"inner": partial(frames, padding_type="zero")}),
        (plain, "table", {"inner": lambda env: wrappers.FlattenObservation(frames(env))}),
    ],
)
def test_a_bot_makes_the_moves_of_its_model(algorithm, view, wrapping):
    model = trained(algorithm, env := environment(view, **wrapping))
    bot = bot_from_policy(model, RULES, view=view)
    assert keeps_notes(bot)
    assert_plays_as_in(env, model, pickle.loads(pickle.dumps(bot)))


@pytest.mark.parametrize("view", ["table", "recall", "moves"])
def test_a_loaded_model_tells_its_view_and_its_frames(view, tmp_path):
    model = trained(recurrent, env := environment(view, outer=stacked))
    model.save(tmp_path / "model")
    loaded = RecurrentPPO.load(tmp_path / "model")
    assert view_of_model(loaded, RULES) == view
    bot = bot_from_policy(loaded, RULES, view=view)
    assert bot.fingerprint == bot_from_policy(model, RULES, view=view).fingerprint
    assert_plays_as_in(env, model, bot)
    with pytest.raises(InputError, match=f'view="{view}"'):
        bot_from_policy(loaded, RULES, view="recall" if view == "table" else "table")


def test_a_function_of_the_moves_is_shown_what_a_model_is():
    model = trained(plain, env := environment("moves"))

    def scores(observations, masks):
        actions = model.predict(observations, deterministic=True)[0]
        return np.where(masks[np.arange(len(masks)), actions], actions, 3 * masks[:, 3])

    assert_plays_as_in(env, model, bot_from_policy(scores, RULES, view="moves"))


@pytest.mark.parametrize(("algorithm", "view"), [(recurrent, "moves"), (plain, "table")])
def test_a_game_among_many_goes_as_it_would_alone(algorithm, view, tmp_path):
    model = trained(algorithm, environment(view, outer=stacked))
    bot = bot_from_policy(model, RULES, view=view)

    deals = [Game(RULES, seed).deal for seed in range(8)]
    envs = gym.make_vec("Splunk-v0", 8, rules=RULES, opponent=bot)
    seats = envs.reset(seed=0, options={"deal": deals})[1]["seat"]
    games, playing = list(map(partial(played_alone, bot), deals, 1 - seats)), np.ones(8, bool)
    while playing.any():
        _, _, *endings, _ = envs.step(load_bot(OPPONENT).act(envs._duels.view(), None))
        for slot in np.flatnonzero(playing & np.any(endings, axis=0)):
            assert envs._duels._engine.stacks(slot) == games[slot].stacks
            playing[slot] = False

    match(bot, OPPONENT, RULES, 12, records=tmp_path / "games.jsonl")
    cup = tournament([bot, OPPONENT], RULES, 12, out=tmp_path / "cup")
    export_games(cup.folder, tmp_path / "cup.jsonl")
    for file in ("games.jsonl", "cup.jsonl"):
        records = list(read_records(tmp_path / file))
        assert len(records) == 12
        for record in records:
            alone = played_alone(bot, record.deal, record.players.index("policy"))
            assert Record.of(alone, record.players).actions == record.actions


def test_a_recurrent_model_scores_the_same_in_a_match_as_in_sb3_s_evaluation():
    model = trained(recurrent, environment("moves"))
    envs = VecMonitor(SplunkVecEnv(RULES, 1000, "random", seed=0, view="moves"))
    mean, deviation = evaluate_policy(model, envs, 1000)
    low, high = match(bot_from_policy(model, RULES, view="moves"), "random", RULES, 1000).interval
    margin = 1.96 * deviation / 2 / 1000**0.5
    assert low - margin < (mean + 1) / 2 < high + margin


@pytest.mark.parametrize("algorithm", [maskable, recurrent, dqn])
def test_an_environment_is_copied_with_a_model_for_an_opponent(algorithm):
    envs = VecNormalize(VecMonitor(SplunkVecEnv(num_envs=2)))
    model = algorithm(envs, learning_rate=lambda left: 1e-3, seed=0).learn(32)
    bot = bot_from_policy(model)
    envs.set_opponent(bot)
    before = bot.fingerprint
    model.learn(32)
    assert bot.fingerprint != before

    single = wrappers.Autoreset(gym.make("Splunk-v0", opponent=bot))
    for env in (single, gym.make_vec("Splunk-v0", opponent=bot)):
        env.reset(seed=0)
        action = np.zeros(env.action_space.shape, int)
        env.step(action)
        twin = copy.deepcopy(pickle.loads(pickle.dumps(copy.deepcopy(env))))
        for _ in range(5):
            assert np.array_equal(env.step(action)[0], twin.step(action)[0])


def test_a_model_with_its_own_predict_keeps_it():
    class Passive(PPO):
        def predict(self, observation, *rest, **options):
            return np.full(len(observation), 5), None

    model = Passive("MlpPolicy", VecMonitor(SplunkVecEnv(num_envs=2)), **QUICK).learn(8)
    bot, engine = copy.deepcopy(bot_from_policy(model)), BatchEngine(num_games=2)
    engine.reset()
    engine.step([0, 1])
    assert bot.act(engine.view(), None).tolist() == [5, 5]
    assert bot.fingerprint is None


@pytest.mark.parametrize(
    ("inner", "message"),
    [
        (wrappers.NormalizeObservation, "ObservationWrapper"),
        (
            lambda env: wrappers.FlattenObservation(wrappers.NormalizeObservation(env)),
            "ObservationWrapper",
        ),
        (lambda env: wrappers.TransformAction(env, lambda a: 3 - a, None), "ActionWrapper"),
        (wrappers.TimeAwareObservation, "shape"),
        (lambda env: frames(env, padding_type=np.full(10, 0.5, np.float32)), "padding"),
    ],
)
def test_a_wrapper_that_cannot_be_followed_is_refused(inner, message):
    env = environment(inner=lambda env: inner(wrappers.TimeLimit(env, 50)))
    with pytest.raises(InputError, match=message):
        bot_from_policy(plain(env), RULES)


@pytest.mark.parametrize("algorithm", [plain, dqn])
def test_a_model_that_was_saved_without_its_normalizer_is_refused(algorithm, tmp_path):
    model = trained(algorithm, env := environment(outer=VecNormalize))
    model.save(path := tmp_path / "model")
    with pytest.raises(InputError, match="VecNormalize.load"):
        bot_from_policy(type(model).load(path), RULES)
    assert_plays_as_in(env, model, bot_from_policy(type(model).load(path, env), RULES))


def test_what_may_differ_from_training_warns(tmp_path):
    class Doubled(VecMonitor):
        pass

    trained(plain, environment(outer=VecNormalize)).save(tmp_path / "normalized")
    plain(environment(inner=frames)).save(tmp_path / "frames")
    for model, rules, message in [
        (plain(environment(outer=Doubled)), RULES, "Doubled"),
        (plain(environment()), Rules(**TINY), "other bounds"),
        (PPO.load(tmp_path / "normalized", environment()), RULES, "VecNormalize"),
        (PPO.load(tmp_path / "normalized", environment(outer=VecNormalize)), RULES, "seen no"),
        (PPO.load(tmp_path / "frames"), RULES, "padding_type"),
    ]:
        with pytest.warns(UserWarning, match=message):
            bot_from_policy(model, rules)


def test_a_recurrent_model_is_not_asked_about_a_position_alone():
    engine = BatchEngine(RULES, 2)
    engine.reset()
    with pytest.raises(InputError, match="remembers each game"):
        bot_from_policy(recurrent(environment()), RULES).act(engine.view(), None)


@pytest.mark.parametrize("inner", [None, lambda env: wrappers.FlattenObservation(frames(env))])
def test_frames_that_were_stacked_twice_are_refused(inner):
    stacked_once = environment(inner=inner) if inner else environment(outer=stacked)
    with pytest.raises(InputError, match="stacked twice"):
        bot_from_policy(plain(stacked(stacked_once)), RULES)


@pytest.mark.parametrize("algorithm", [plain, dqn])
def test_a_wrapper_of_the_user_s_own_is_not_taken_for_a_normalizer(algorithm):
    class Shifted(VecMonitor):
        def step_wait(self):
            features, *rest = super().step_wait()
            return features + 0.01, *rest

    model = algorithm(Shifted(TrainingEnv(RULES, 2))).learn(8)
    with pytest.warns(UserWarning, match="its Shifted|a wrapper changed its observations"):
        bot_from_policy(model, RULES)


@pytest.mark.parametrize("algorithm", [plain, dqn])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_model_that_has_diverged_is_refused(algorithm, value):
    model = algorithm(envs := environment(outer=VecNormalize))
    envs.obs_rms.var[0] = value
    with pytest.raises(InputError, match="statistics that are NaN or infinite"):
        bot_from_policy(model, RULES)
    envs.obs_rms.var[0] = 1
    next(model.policy.parameters()).data[0, 0] = value
    with pytest.raises(InputError, match="weights .* are NaN or infinite"):
        bot_from_policy(model, RULES)


class Regressor:
    def predict(self, observations):
        return observations


@pytest.mark.parametrize(
    ("policy", "options", "message"),
    [
        (PPO, {}, "give an instance"),
        ("model.zip", {}, "use load_bot"),
        (None, {}, "is no policy"),
        (Regressor(), {}, "no observation_space"),
        (lambda observation: 0, {}, r"takes \(observation\)"),
        (lambda observation, mask: mask, {"name": None}, "name must be a string"),
    ],
)
def test_what_is_no_policy_is_refused_at_once(policy, options, message):
    with pytest.raises(InputError, match=message):
        bot_from_policy(policy, RULES, **options)


@pytest.mark.parametrize(
    ("policy", "view", "message"),
    [
        (lambda _, mask: mask[:, 1:], "table", r"shape \(2, 3\).*scores of shape \(2, 4\)"),
        (lambda _, mask: mask[0], "table", r"shape \(4,\).*actions of shape \(2,\)"),
        (lambda _, mask: mask.astype(str), "table", "real numbers"),
        (lambda _, mask: (mask.argmax(axis=1), None), "table", "one array"),
        (lambda _, mask: mask, "moves", "a position alone"),
    ],
)
def test_a_function_s_bad_answer_is_explained(policy, view, message):
    engine = BatchEngine(RULES, 2)
    engine.reset()
    with pytest.raises(InputError, match=message):
        bot_from_policy(policy, RULES, view=view).act(engine.view(), None)


def test_a_model_s_action_out_of_range_is_not_replaced():
    class Negative(PPO):
        def predict(self, observation, *rest, **options):
            return np.full(len(observation), -1), None

    bot = bot_from_policy(Negative("MlpPolicy", environment()), RULES)
    with pytest.raises(InputError, match="from 0 to 3, not -1"):
        match(bot, OPPONENT, RULES, 2)
