"""Data and strategies that several test files use."""

from pathlib import Path

from hypothesis import strategies as st

from splunk_env import Rules
from splunk_env.cards import RANKS
from splunk_env.records import action_letters

ROOT = Path(__file__).parent.parent
DATA = ROOT / "tests" / "data"
GOLDEN = DATA / "games.jsonl"
BACKENDS = ["numba", "numpy"]
IDS = ["Splunk-v0", "SplunkHidden-v0"]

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


def play(game, actions):
    for letter in actions:
        game.step(action_letters(game.rules).index(letter))
    return game


def random_actions(masks, rng):
    return (masks * rng.uniform(1, 2, masks.shape)).argmax(axis=-1)
