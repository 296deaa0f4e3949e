from pathlib import Path

import pytest

from splunk_agents import pretrained
from splunk_agents.pretrained import pretrained_bot
from splunk_env import InputError, Rules
from splunk_experiments import match
from splunk_experiments.training.ppo.settings import PpoSettings
from support import ROOT


@pytest.mark.parametrize(
    ("name", "preset", "threshold", "games", "goal"),
    [
        ("ppo", "open", 19, 3000, 0.54),
        ("ppo", "hidden", 12, 2000, 0.49),
        ("ppo-recall", "open", 19, 1000, 0.98),
        ("ppo-recall", "hidden", 12, 1000, 0.98),
    ],
)
def test_each_agent_is_small_strong_and_has_its_recipe(name, preset, threshold, games, goal):
    bot = pretrained_bot(name, Rules.preset(preset))
    recipe = PpoSettings().changed_by_file(ROOT / f"experiments/configs/train-{name}-{preset}.toml")
    widths = [len(bias) for key, bias in sorted(bot.weights.items()) if key.endswith("bias")]
    assert (bot.name, bot.rules, bot.view) == (name, recipe.rules, recipe.view)
    assert widths[:-1] == list(recipe.layers)
    assert Path(pretrained.__file__).with_name(f"{name}-{preset}.safetensors").stat().st_size < 1e6
    # So few games can only show that the goal is not missed by much; the docs have the full figure.
    assert match(bot, f"threshold:at={threshold}", preset, games).interval[1] > goal


@pytest.mark.parametrize("name", pretrained.PRETRAINED)
@pytest.mark.parametrize(
    ("changes", "preset"), [({"jokers": True}, "open"), ({"caller": "opponent"}, "hidden")]
)
def test_house_rules_get_the_nearest_agent(name, changes, preset):
    with pytest.warns(UserWarning, match=f"was trained on {preset}, and"):
        bot = pretrained_bot(name, Rules(**changes))
    assert match(bot, "random", changes, 100).score > 0.95


@pytest.mark.parametrize(
    ("name", "rules", "message"),
    [
        ("ppo", Rules(stacks=6), "made for 4 stacks"),
        ("ppo:depth=2", Rules(), 'unknown option "depth"'),
        ("ppo-recal", Rules(), 'did you mean "ppo-recall"'),
    ],
)
def test_what_does_not_fit_is_refused(name, rules, message):
    with pytest.raises(InputError, match=message):
        pretrained_bot(name, rules)
