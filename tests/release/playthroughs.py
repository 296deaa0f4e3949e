"""The games and positions that hold each released bot to its moves."""

import tempfile
from pathlib import Path

import numpy as np

from splunk_agents import load_bot, win_chances
from splunk_agents.search.expectiminimax.evaluation import _BLIND_WEIGHTS, _WEIGHTS
from splunk_env import BatchEngine, Rules, read_records
from splunk_experiments import match

PRESETS = [Rules.preset(name, max_turns=150) for name in ("open", "hidden")]
EVERY_WAY = [
    preset.changed({"after_call": after_call, "draws": draws})
    for preset in PRESETS
    for after_call in ("new_base", "empty")
    for draws in ("deck", "independent")
]
SMALL = [rules.changed({"deck": "AA2233445566", "stacks": 2, "limit": 9}) for rules in PRESETS]
WITH_JOKERS = [rules.changed({"jokers": True, "stacks": 6}) for rules in PRESETS]
# Under these rules, unlike the small ones above, the solver finds that card values matter.
UNEVEN_PACK = PRESETS[1].changed({"deck": "AA22TTTT5566", "stacks": 2, "limit": 12})
TD_RULES = EVERY_WAY + [rules.changed({"jokers": True}) for rules in PRESETS]

BOTS = {
    "random": PRESETS,
    "honest": PRESETS + WITH_JOKERS,
    "honest:noise=0.1": PRESETS,
    "threshold:at=17": PRESETS,
    "solver": SMALL,
    "solver:precision=3": PRESETS,
    "search": EVERY_WAY + WITH_JOKERS,
    "search:depth=1": PRESETS,
    "search:depth=5": PRESETS,
    "search:depth=2,forget=0.8": PRESETS,
    "ppo": PRESETS,
    "ppo-recall": PRESETS,
    "counter": EVERY_WAY + WITH_JOKERS,
    "counter:cards=mine": PRESETS,
    "counter:cards=theirs": PRESETS,
    "solver:draws=deck": [UNEVEN_PACK, SMALL[0]],
    "td": TD_RULES,
    "td:depth=1": PRESETS,
    "td:depth=3": PRESETS,
    "td:nodes=4000": PRESETS,
    "td:depth=2,forget=0.8": PRESETS,
}


def playthroughs(bot):
    """The actions of four games against `honest`, under each of the bot's rules."""
    games = {}
    with tempfile.TemporaryDirectory() as folder:
        for rules in BOTS[bot]:
            match(bot, "honest", rules, 4, seed=1, records=(file := Path(folder, "games.jsonl")))
            games[str(rules)] = [record.actions for record in read_records(file)]
    return games


def positions(rules):
    """Three batches of 16 recall views: one early in the game and two late in it."""
    engine, rng = BatchEngine(rules, 16, seed=1, view="recall"), np.random.default_rng(1)
    player = load_bot("honest:noise=0.3")
    engine.reset()
    for move in range(202):
        if move in (4, 200, 201):
            yield engine.view(), rng
        engine.step(player.act(engine.view(), rng))


def search_values(rules):
    """What `search` makes of 48 positions. A small change of a weight shows here first."""
    bot, values = load_bot("search:depth=2", rules), []
    for view, rng in positions(rules):
        values += bot.analyse(view, rng)["value"].round(12).tolist()
    return values


def td_values(rules):
    """What `td` makes of 48 positions. A small change to its search shows here first."""
    bot, values = load_bot("td", rules), []
    for view, _ in positions(rules):
        values += bot.analyse(view)["value"].round(12).tolist()
    return values


def judge_values(rules):
    """The `td` judge's win chance for every legal action in 48 positions."""
    values = []
    for view, _ in positions(rules):
        chances = win_chances(view, "td")
        values += chances[~np.isnan(chances)].round(12).tolist()
    return values


def fingerprints():
    """Each bot's fingerprint, by which a stored tournament knows that its games still stand."""
    return {
        f"{bot} on {rules}": load_bot(bot, rules).fingerprint
        for bot, rule_sets in BOTS.items()
        for rules in rule_sets[:2]
    }


def search_weights():
    """Every weight of the formula by which `search` values a position."""
    tables = {"usual": _WEIGHTS, "blind": _BLIND_WEIGHTS}
    return {
        " ".join([name, *rules]): list(weights)
        for name, table in tables.items()
        for rules, weights in table.items()
    }
