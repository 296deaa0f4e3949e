"""`python tests/release/record.py FOLDER`, run on a release, writes what later ones must keep.

A bot's games are left out if the folder of an earlier release, beside `FOLDER`, already has them.
"""

import gzip
import json
import os
import pickle
import sys
from pathlib import Path

import gymnasium
import playthroughs
from playthroughs import BOTS, PRESETS, TD_RULES, UNEVEN_PACK
from surface import surface

from splunk_agents import load_bot
from splunk_env import Rules

TD_RUN = Path(__file__).parent.parent / "data" / "run-2"
TD_RUN_RULES = Rules(stacks=2, limit=5, deck="AAAAA333")


def write(path, table):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def environments():
    """Environments with each kind of view and opponent, each with a legal first action."""
    yield gymnasium.make("Splunk-v0").unwrapped, 0
    yield gymnasium.make_vec("Splunk-v0", 2), [0, 0]
    yield gymnasium.make_vec("Splunk-v0", 2, view="recall"), [0, 0]
    yield gymnasium.make_vec("Splunk-v0", 2, view="recall", backend="numpy"), [0, 0]
    yield gymnasium.make("Splunk-v0", view="moves").unwrapped, 0
    for name in ("search:depth=1", "counter:noise=0.1", "ppo", "ppo-recall"):
        yield gymnasium.make("Splunk-v0", opponent=load_bot(name)).unwrapped, 0
    solver = load_bot("solver:draws=deck", UNEVEN_PACK)
    yield gymnasium.make("Splunk-v0", rules=UNEVEN_PACK, opponent=solver).unwrapped, 0
    td_bot = load_bot(os.path.relpath(TD_RUN), TD_RUN_RULES)
    yield gymnasium.make("Splunk-v0", rules=TD_RUN_RULES, opponent=td_bot).unwrapped, 0


def pickled_environments():
    """Pickles of environments in mid-game, each with its observation after one more step."""
    for env, action in environments():
        env.reset(seed=1)
        env.step(action)
        yield pickle.dumps(env), action, env.step(action)[0].tolist()


def bots_of_earlier_releases(folder):
    earlier = [path for path in folder.parent.glob("release-*/moves.json") if path.parent != folder]
    return {bot for path in earlier for bot in json.loads(path.read_text(encoding="utf-8"))}


def for_each(rule_sets, measure):
    return {str(rules): measure(rules) for rules in rule_sets}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    new_bots = [bot for bot in BOTS if bot not in bots_of_earlier_releases(folder)]
    write(folder / "surface.json", surface())
    write(folder / "moves.json", {bot: playthroughs.playthroughs(bot) for bot in new_bots})
    write(folder / "fingerprints.json", playthroughs.fingerprints())
    write(folder / "td_values.json", for_each(TD_RULES, playthroughs.td_values))
    write(folder / "judge_values.json", for_each(PRESETS, playthroughs.judge_values))
    pickles = pickle.dumps(list(pickled_environments()))
    (folder / "environments.pickle.gz").write_bytes(gzip.compress(pickles, mtime=0))
