"""The memory benchmark shows every card, and remembers none."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from hypothesis import given, settings
from hypothesis import strategies as st
from stable_baselines3.common import env_checker

from splunk_env import GameRecall, InputError, Rules
from splunk_env.envs.sb3 import SplunkVecEnv
from support import BACKENDS, IDS, any_rules, random_actions, seeds

pytestmark = pytest.mark.filterwarnings("error")


class Card:
    def __init__(self, points=-1):
        self.points = points


class Onlooker:
    """Rebuilds the recall view from the observations of one game, and from nothing else."""

    def __init__(self, rules, seat):
        self.rules = rules
        self.stocks = [[Card() for _ in range(len(rules.pack) // 2)] for _ in range(2)]
        layers = [2 * stack // rules.stacks ^ seat for stack in range(rules.stacks)]
        self.stacks = [[self.stocks[layer].pop(0)] for layer in layers]

    def see(self, observation):
        rules, stacks = self.rules, self.rules.stacks
        table, slots = np.split(observation, [4 * stacks + 2])
        for slot in slots.reshape(3, -1):
            _, theirs, placed, called, _, they_lose = slot[:6].astype(int)
            stack, (card, base, new_base) = self.stacks[slot[6:-3].argmax()], slot[-3:]
            if placed:
                stack.append(self.shown(self.stocks[theirs].pop(0), card))
            if called:
                self.shown(stack[0], base)
                self.stocks[they_lose] += stack
                stack.clear()
                if rules.after_call == "new_base" and (winner := self.stocks[1 - they_lose]):
                    stack.append(self.shown(winner.pop(0), new_base))
        if rules.bases == "up" and table.any():
            for stack, total in zip(self.stacks, table[:stacks] * rules.limit, strict=True):
                if stack:
                    stack[0].points = round(total) - sum(card.points for card in stack[1:])

    def shown(self, card, entry):
        if entry >= 0:
            card.points = round(entry * 10)
        return card

    def recall(self):
        piles = [[card.points for card in pile] for pile in (*self.stocks, *self.stacks)]
        return GameRecall.of(self.rules, *piles[:2], piles[2:])


@settings(max_examples=40)
@given(any_rules(draws="deck"), seeds, st.sampled_from(["random", "threshold:at=0"]))
def test_one_game_s_recall_can_be_rebuilt(rules, seed, opponent):
    env = gym.make("Splunk-v0", rules=rules, view="moves", opponent=opponent, on_illegal="raise")
    (observation, info), rng, over = env.reset(seed=seed), np.random.default_rng(seed), [False]
    onlooker = Onlooker(rules, info["seat"])
    for _ in range(80):
        assert observation in env.observation_space
        onlooker.see(observation)
        if info["action_mask"].sum() > 1:
            assert onlooker.recall() == env._game.view(info["seat"], "recall").recall
        if any(over):
            break
        observation, _, *over, info = env.step(random_actions(info["action_mask"], rng))


@pytest.mark.parametrize("backend", BACKENDS)
@settings(max_examples=15)
@given(any_rules(draws="deck", stacks=4), seeds, st.sampled_from(["random", "threshold:at=0"]))
def test_a_batch_s_recall_can_be_rebuilt(backend, rules, seed, opponent):
    envs = SplunkVecEnv(rules, 3, opponent, seed, "moves", "raise", backend=backend)
    observations, rng = envs.reset(), np.random.default_rng(seed)
    onlookers, dones = [None] * 3, [True] * 3
    for _ in range(40):
        masks, seats = envs.action_masks(), envs.duels.seats
        truth = envs.duels._engine.view_of(np.arange(3), "recall")
        for game, observation in enumerate(observations):
            assert observation in envs.observation_space
            if dones[game]:
                onlookers[game] = Onlooker(rules, seats[game])
            onlookers[game].see(observation)
            if masks[game].sum() > 1:
                assert onlookers[game].recall() == truth[game].recall
        observations, _, dones, _ = envs.step(random_actions(masks, rng))


def watching(on_illegal, make):
    """An environment whose opponent has placed and called wrongly, twice over."""
    env = make("Splunk-v0", view="moves", opponent="threshold:at=0", on_illegal=on_illegal)
    for seed in range(20):
        observation, info = env.reset(seed=seed, options={"deal": Rules().pack})
        if info["seat"]:
            return env, observation.ravel(), info["action_mask"].ravel()
    raise AssertionError("the learner never had seat 1")


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
def test_the_learner_watches_a_long_run_of_the_opponent_s(make):
    env, observation, mask = watching("raise", make)
    assert mask.tolist() == [0, 0, 0, 0, 0, 1]
    assert not observation[:18].any()
    # The bases are A, 2, A and 2. Seat 0 puts a 3 on stack 0 and calls, and seat 1 lays a 3.
    assert (observation[18:].reshape(3, 13) * 10).round().tolist() == [
        [0, 10, 10, 0, 0, 0, 10, 0, 0, 0, 3, -1, -1],
        [0, 10, 0, 10, 0, 10, 10, 0, 0, 0, -1, 1, 3],
        [0, 10, 10, 0, 0, 0, 0, 0, 10, 0, 4, -1, -1],
    ]
    call, passing = (np.full(env.action_space.shape, action) for action in (4, 5))
    with pytest.raises(InputError, match="opponent goes on"):
        env.step(call)
    substituted, *_, info = watching("substitute", make)[0].step(call)
    assert info["illegal"]
    assert np.array_equal(substituted, env.step(passing)[0])
    assert watching("lose", make)[0].step(call)[1:3] == (-1, True)


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("env_id", IDS)
def test_against_honest_the_steps_are_those_of_the_table_view(env_id, make):
    moves, table = make(env_id, view="moves"), make(env_id)
    moves.reset(seed=0)
    (_, info), rng = table.reset(seed=0), np.random.default_rng(0)
    for _ in range(30):
        action = random_actions(info["action_mask"], rng)
        observation, *_, info = table.step(action)
        assert np.array_equal(moves.step(action)[0][..., :18], observation)


@pytest.mark.parametrize("check", [check_env, env_checker.check_env])
def test_the_libraries_checkers_pass(check):
    check(gym.make("SplunkHidden-v0", view="moves"))
