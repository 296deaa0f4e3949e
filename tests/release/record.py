"""`python tests/release/record.py FOLDER`, run on a release, writes what later ones must keep."""

import json
import pickle
import sys
from pathlib import Path

import gymnasium
from playthroughs import BOTS, EVERY_WAY, playthroughs, search_values, search_weights
from surface import surface


def write(path, table):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in table.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


def environments():
    """Pickles of environments in mid-game, each with its observation after one more step."""
    single, vector = gymnasium.make("Splunk-v0").unwrapped, gymnasium.make_vec("Splunk-v0", 2)
    for env, action in ((single, 0), (vector, [0, 0])):
        env.reset(seed=1)
        env.step(action)
        yield pickle.dumps(env), action, env.step(action)[0].tolist()


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write(folder / "surface.json", surface())
    write(folder / "moves.json", {bot: playthroughs(bot) for bot in BOTS})
    write(folder / "search_values.json", {str(rules): search_values(rules) for rules in EVERY_WAY})
    write(folder / "search_weights.json", search_weights())
    (folder / "environments.pickle").write_bytes(pickle.dumps(list(environments())))
