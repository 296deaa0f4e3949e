"""The agents that come with the package.

`NAME-RULES.safetensors` is the last checkpoint of `experiments/configs/train-NAME-RULES.toml`.
"""

from functools import cache
from pathlib import Path

from splunk_agents.networks.policy import Agent, check_trained_for, load_agent
from splunk_agents.networks.value import ValueNetwork
from splunk_agents.search.td_bot import TdBot, td_bot
from splunk_env.bots.names import bot_kind, bot_options
from splunk_env.recall import pack_counts
from splunk_env.rules import Rules
from splunk_env.support.errors import InputError, check_names

__all__ = ["PRETRAINED", "pretrained_bot", "pretrained_td"]

PRETRAINED = ("ppo", "ppo-recall")


def pretrained_bot(name: str, rules: Rules) -> Agent:
    """The bot `ppo` or `ppo-recall`. House rules get the nearest preset's agent, and a warning."""
    kind = bot_kind(name)
    check_names("pretrained bot", [kind], PRETRAINED)
    bot_options(name, known=[])
    return load_agent(_path(f"{kind}-{_preset(rules)}"), rules, name)


def pretrained_td(name: str, rules: Rules) -> TdBot:
    """The bot `td`, with its options. House rules get the nearest network, and a warning."""
    network = _value_network(f"td-{_preset(rules)}{'-jokers' * (pack_counts(rules)[0] > 0)}")
    bot = td_bot(name, network)
    if rules.stacks != network.rules.stacks:
        raise InputError(
            f'bot "{name}" was made for {network.rules.stacks} stacks and cannot play with '
            f"{rules.stacks}; train one, and play its folder: "
            "splunk train --method td --rules YOURS.toml --out runs/td"
        )
    check_trained_for(name, network.rules, rules)
    return bot


def _preset(rules: Rules) -> str:
    # Who calls decides where to place, while the features already allow for face-down bases.
    return "open" if rules.caller == "placer" else "hidden"


def _path(stem: str) -> Path:
    return Path(__file__).with_name(f"{stem}.safetensors")


@cache
def _value_network(stem: str) -> ValueNetwork:
    return ValueNetwork.load(_path(stem))
