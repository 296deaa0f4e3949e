"""The agents that come with the package.

`NAME-PRESET.safetensors` is the last checkpoint of `experiments/configs/train-NAME-PRESET.toml`.
"""

from pathlib import Path

from splunk_agents.networks.policy import Agent, load_agent
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.rules import Rules
from splunk_env.support.errors import check_names

__all__ = ["PRETRAINED", "pretrained_bot"]

PRETRAINED = ("ppo", "ppo-recall")


def pretrained_bot(name: str, rules: Rules) -> Agent:
    """The bot `ppo` or `ppo-recall`. House rules get the nearest preset's agent, and a warning."""
    kind = bot_kind(name)
    check_names("pretrained bot", [kind], PRETRAINED)
    bot_options(name, known=[])
    # Who calls decides where to place, while the features already allow for face-down bases.
    preset = "open" if rules.caller == "placer" else "hidden"
    return load_agent(Path(__file__).with_name(f"{kind}-{preset}.safetensors"), rules, name)
