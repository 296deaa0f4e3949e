"""Bots that keep notes, as the opponent in each environment."""

import copy
import pickle

import gymnasium as gym
import numpy as np
import pyspiel
import pytest

from splunk_env import Rules
from splunk_env.envs.open_spiel import SpielBot, load_game
from splunk_env.envs.sb3 import SplunkVecEnv
from support import TINY

LONGER = TINY | {"max_turns": 25}


class Bookkeeper:
    """Plays at random, and checks each view against what the moves add up to."""

    def __init__(self):
        self.decisions = 0

    def new_notes(self, games, rules):
        start = (len(rules.pack) - rules.stacks) // 2
        return [
            {"stocks": [start] * 2, "stacks": [[None] for _ in range(rules.stacks)]}
            for _ in range(games)
        ]

    def act(self, view, rng, notes, events):
        for game, note, moves in zip(view, notes, np.stack(events, axis=2), strict=True):
            stocks, stacks = note["stocks"], note["stacks"]
            for move in map(events._make, moves[moves[:, 0] >= 0]):
                if move.loser >= 0:
                    stocks[move.loser] += len(stacks[move.stack])
                    stocks[1 - move.loser] -= 1
                    stacks[move.stack] = [None]
                elif move.action < len(stacks):
                    stocks[move.seat] -= 1
                    stacks[move.stack].append(int(move.card))
            assert stocks == [game.stock, game.opponent_stock]
            assert tuple(map(len, stacks)) == game.heights
            if game.rules.bases == "down":
                assert tuple(sum(stack[1:]) for stack in stacks) == game.totals
            self.decisions += 1
        return (view.action_mask * rng.uniform(1, 2, view.action_mask.shape)).argmax(axis=1)


MAKERS = {
    "single": lambda **options: gym.wrappers.Autoreset(gym.make("Splunk-v0", **options)),
    "vector": lambda **options: gym.make_vec("Splunk-v0", 6, max_episode_steps=12, **options),
    "sb3": lambda **options: SplunkVecEnv(num_envs=6, **options),
}


def started(kind, **options):
    env = MAKERS[kind](**options, **LONGER)
    env.seed(0) if kind == "sb3" else None
    env.reset() if kind == "sb3" else env.reset(seed=0)
    return env


def play(env, steps, seed=0):
    """The observations of random actions, of which about half are illegal."""
    shape = () if isinstance(env, gym.Env) else (env.num_envs,)
    actions = np.random.default_rng(seed).integers(4, size=(steps, *shape))
    return [env.step(action)[0] for action in actions]


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize(
    "options",
    [
        {"rules": "open"},
        {"rules": "hidden", "on_illegal": "lose"},
        {"rules": "open", "view": "moves"},
        {"rules": "hidden", "draws": "independent", "view": "recall"},
    ],
)
def test_the_opponent_sees_each_game_whole(kind, options):
    play(started(kind, opponent=(bot := Bookkeeper()), **options), 100)
    assert bot.decisions > 20


@pytest.mark.parametrize("kind", MAKERS)
def test_a_newcomer_waits_for_the_next_deal(kind):
    env = started(kind, opponent="random")
    for bot in (Bookkeeper(), Bookkeeper(), Bookkeeper()):
        play(env, 3)
        env.unwrapped.set_opponent(bot)
    play(env, 60)
    assert (asked := bot.decisions) > 0
    env.unwrapped.set_opponent("random")
    play(env, 20)
    assert bot.decisions == asked


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_has_its_own_notes(kind, clone):
    env = started(kind, opponent=Bookkeeper(), view="moves")
    play(env, 3)
    twin = clone(env)
    assert np.array_equal(play(env, 20), play(twin, 20))


@pytest.mark.parametrize("preset", ["open", "hidden"])
@pytest.mark.parametrize("draws", ["deck", "independent"])
def test_in_open_spiel_one_bot_plays_both_seats_of_many_games(preset, draws):
    game, bot = load_game(Rules.preset(preset, draws=draws, **LONGER)), Bookkeeper()
    wrapped, rng = SpielBot(bot, 0), np.random.default_rng(0)
    pyspiel.evaluate_bots(game.new_initial_state(), [wrapped, SpielBot("random", 0)], 0)
    for _ in range(5):
        state = game.new_initial_state()
        while not state.is_terminal():
            chance = state.is_chance_node()
            state.apply_action(rng.choice(state.legal_actions()) if chance else wrapped.step(state))
    assert bot.decisions > 20
