"""Data and strategies that several test files use."""

import textwrap
import time
from pathlib import Path

import numpy as np
import psutil
from hypothesis import strategies as st

from splunk_env import Game, Rules
from splunk_env.cards import RANKS
from splunk_env.records import action_letters

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
GOLDEN = DATA / "games.jsonl"
BACKENDS = ["numba", "numpy"]
IDS = ["Splunk-v0", "SplunkHidden-v0"]
TINY = {"deck": "AA2233445566", "stacks": 2, "limit": 9, "max_turns": 10}

seeds = st.integers(0, 2**64 - 1)


@st.composite
def any_rules(draw, **fixed):
    stacks = fixed.get("stacks") or draw(st.sampled_from([2, 4, 6, 8]))
    jokers = draw(st.booleans())
    pairs = draw(st.integers(stacks // 2 + 1, stacks // 2 + 6) | st.integers(stacks // 2 + 1, 64))
    size = 2 * pairs - 2 * jokers
    options = {
        "bases": draw(st.sampled_from(["up", "down"])),
        "caller": draw(st.sampled_from(["placer", "opponent"])),
        "after_call": draw(st.sampled_from(["new_base", "empty"])),
        "jokers": jokers,
        "stacks": stacks,
        "limit": draw(st.integers(1, 25) | st.integers(1, 100)),
        "deck": draw(st.text(RANKS, min_size=size, max_size=size)),
        "draws": draw(st.sampled_from(["deck", "independent"])),
        "max_turns": draw(st.sampled_from([1, 2, 7, 30, 300])),
    }
    return Rules(**options | fixed)


PLACE = "def place(view):\n    return view.totals.index(max(view.totals))\n"
CALL = "def call(view):\n    return view.totals[view.pending] > view.rules.limit\n"


def write_bot(path, *parts):
    """A bot's file of these pieces of code. Later definitions replace earlier ones."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(map(textwrap.dedent, parts)), encoding="utf-8")
    return path


def assert_same_tables(first, second):
    for name in ("standings", "cross_table", "pairings", "forfeits", "lengths"):
        assert getattr(first, name).equals(getattr(second, name)), name


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def is_gone(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def play(game, actions):
    for letter in actions:
        game.step(action_letters(game.rules).index(letter))
    return game


def random_actions(masks, rng):
    return (masks * rng.uniform(1, 2, masks.shape)).argmax(axis=-1)


def with_unseen_cards_shuffled(game, rng):
    """Another deal, in which every card that the players have seen is where it was."""
    rules, half = game.rules, len(game.deal) // 2
    stocks = [list(range(half)), list(range(half, 2 * half))]  # of places in the deal
    stacks = [[stocks[2 * s // rules.stacks].pop(0)] for s in range(rules.stacks)]
    seen, replayed = set(), Game(rules, deal=game.deal)
    for action in game.actions:
        player, pending = replayed.player, replayed.pending
        replayed.step(action)
        if action < rules.stacks:
            stacks[action].append(stocks[player].pop(0))
        elif action == rules.call_action:
            seen.update(stacks[pending])
            loser = int(len(replayed.stocks[1]) > len(stocks[1]))
            stocks[loser] += stacks[pending]
            stacks[pending] = [stocks[1 - loser].pop(0)] if replayed.stacks[pending] else []
    for stack in stacks:
        seen.update(stack[rules.bases == "down" :])
    deal, unseen = np.array(list(game.deal)), sorted(set(range(2 * half)) - seen)
    deal[unseen] = rng.permutation(deal[unseen])
    return "".join(deal)


def reward_shown(last_observation):
    """The reward that belongs with a game's last observation: whose stock is empty?"""
    own, opponents = last_observation[-2:]
    return int(own == 0) - int(opponents == 0)
